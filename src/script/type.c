// type.c: unification. Types share their parts, so each walk links or marks what it has seen and stays linear.
#include "script/type.h"

enum { LONGEST_NAME = 200 };

script_type *script_type_new(script_types *types, script_kind kind, script_type *const *parts, size_t count) {
    script_type *type = NEW(types->memory, script_type);
    type->kind = kind;
    type->is_closed = kind == SCRIPT_RECORD; // its fields are declared, and may lead back to it
    type->count = count;
    if (!count) return type;
    type->parts =
        parts ? COPY_ARRAY(types->memory, script_type *, parts, count) : NEW_ARRAY(types->memory, script_type *, count);
    VEC_PUSH(types->memory, &types->all, type);
    return type;
}

void script_types_open(script_types *types, arena *memory) {
    *types = (script_types){.memory = memory};
    for (script_kind kind = SCRIPT_INVALID; kind <= SCRIPT_STR; kind++)
        types->plain[kind] = script_type_new(types, kind, NULL, 0);
}

void script_types_settle(script_types *types) {
    VEC_EACH (each, types->all)
        for (size_t i = 0; i < (*each)->count; i++) (*each)->parts[i] = script_resolve((*each)->parts[i]);
}

script_type *script_unknown(script_types *types) { return script_type_new(types, SCRIPT_UNKNOWN, NULL, 0); }

script_type *script_list_of(script_types *types, script_type *element) {
    return script_type_new(types, SCRIPT_LIST, &element, 1);
}

script_type *script_buffer_of(script_types *types, grid_type element) {
    script_type *type = script_type_new(types, SCRIPT_BUFFER, NULL, 0);
    type->element = element;
    return type;
}

script_type *script_function_of(script_types *types, script_type *parameter, script_type *result, unsigned effects) {
    script_type *type = script_type_new(types, SCRIPT_FUNCTION, (script_type *[]){parameter, result}, 2);
    type->effects = effects;
    return type;
}

script_type *script_tuple_of(script_types *types, script_type *const *items, size_t count) {
    if (count == 0) return types->plain[SCRIPT_UNIT];
    return count == 1 ? items[0] : script_type_new(types, SCRIPT_TUPLE, items, count);
}

script_type *script_host_type(script_types *types, grid_type type) {
    static const script_kind kinds[] = {
        [GRID_INVALID] = SCRIPT_INVALID, [GRID_UNIT] = SCRIPT_UNIT, [GRID_BOOL] = SCRIPT_BOOL, [GRID_INT] = SCRIPT_INT,
        [GRID_I32] = SCRIPT_INT,         [GRID_U32] = SCRIPT_INT,   [GRID_F32] = SCRIPT_F64,   [GRID_F64] = SCRIPT_F64,
    };
    return types->plain[kinds[type]];
}

script_type *script_resolve(script_type *type) {
    for (; type->link; type = type->link)
        if (type->link->link) type->link = type->link->link;
    return type;
}

static void join_waiters(script_waiters *to, script_waiters more) {
    if (!more.first) return;
    *(to->first ? &to->last->next : &to->first) = more.first;
    to->last = more.last;
}

void script_wait(script_type *unknown, script_waiter *waiter) {
    join_waiters(&unknown->waiters, (script_waiters){waiter, waiter});
}

script_waiter *script_next_woken(script_types *types) {
    script_waiter *waiter = types->woken.first;
    if (waiter) types->woken.first = waiter->next;
    return waiter;
}

// Whether `unknown` may stand for `type`, which must not hold it.
static script_unity check_occurrence(script_types *types, const script_type *unknown, script_type *type, int depth) {
    if (type == unknown) return SCRIPT_ENDLESS;
    if (type->is_closed || type->visit == types->visit) return SCRIPT_UNIFIED;
    if (depth > SOURCE_MAX_NESTING) return SCRIPT_TOO_DEEP;
    type->visit = types->visit;
    bool is_closed = type->kind != SCRIPT_UNKNOWN;
    for (size_t i = 0; i < type->count; i++) {
        script_type *part = script_resolve(type->parts[i]);
        script_unity unity = check_occurrence(types, unknown, part, depth + 1);
        if (unity != SCRIPT_UNIFIED) return unity;
        is_closed &= part->is_closed;
    }
    type->is_closed = is_closed;
    return SCRIPT_UNIFIED;
}

static script_unity bind(script_types *types, script_type *unknown, script_type *type) {
    types->visit++;
    script_unity unity = check_occurrence(types, unknown, type, 0);
    unknown->link = unity == SCRIPT_UNIFIED ? type : types->plain[SCRIPT_INVALID];
    join_waiters(unknown->link->kind == SCRIPT_UNKNOWN ? &type->waiters : &types->woken, unknown->waiters);
    return unity;
}

static script_unity unify(script_types *types, script_type *first, script_type *second, int depth) {
    first = script_resolve(first);
    second = script_resolve(second);
    if (first == second) return SCRIPT_UNIFIED;
    if (first->kind == SCRIPT_UNKNOWN) return bind(types, first, second);
    if (second->kind == SCRIPT_UNKNOWN) return bind(types, second, first);
    if (first->kind == SCRIPT_INVALID || second->kind == SCRIPT_INVALID) return SCRIPT_UNIFIED;
    if (first->kind != second->kind || first->count != second->count || first->kind == SCRIPT_RECORD)
        return SCRIPT_DIFFERENT;
    if (first->kind == SCRIPT_BUFFER && first->element != second->element) return SCRIPT_DIFFERENT;
    if (depth > SOURCE_MAX_NESTING) return SCRIPT_TOO_DEEP;
    for (size_t i = 0; i < first->count; i++) {
        script_unity unity = unify(types, first->parts[i], second->parts[i], depth + 1);
        if (unity != SCRIPT_UNIFIED) return unity;
    }
    if (first->kind == SCRIPT_FUNCTION) second->effects |= first->effects;
    first->link = second;
    return SCRIPT_UNIFIED;
}

script_unity script_unify(script_types *types, script_type *first, script_type *second) {
    return unify(types, first, second, 0);
}

static void append_name(text_buffer *out, script_type *type);

static void append_parts(text_buffer *out, const script_type *type, const char *open, const char *between,
                         const char *close) {
    text_append(out, open);
    for (size_t i = 0; i < type->count; i++) {
        if (i) text_append(out, between);
        if (out->length > LONGEST_NAME) {
            text_append(out, "...");
            break;
        }
        append_name(out, type->parts[i]);
    }
    text_append(out, close);
}

static void append_name(text_buffer *out, script_type *type) {
    type = script_resolve(type);
    switch (type->kind) {
    case SCRIPT_UNKNOWN:
    case SCRIPT_INVALID: text_append(out, "_"); break;
    case SCRIPT_UNIT: text_append(out, "Unit"); break;
    case SCRIPT_BOOL: text_append(out, "Bool"); break;
    case SCRIPT_INT: text_append(out, "Int"); break;
    case SCRIPT_F64: text_append(out, "F64"); break;
    case SCRIPT_STR: text_append(out, "Str"); break;
    case SCRIPT_BUFFER: text_printf(out, "DevBuf[%s]", grid_type_name(type->element)); break;
    case SCRIPT_LIST: append_parts(out, type, "List[", "", "]"); break;
    case SCRIPT_TUPLE: append_parts(out, type, "(", ", ", ")"); break;
    case SCRIPT_RECORD: text_append(out, type->record->name); break;
    case SCRIPT_FUNCTION: append_parts(out, type, "(", " => ", ")"); break;
    case SCRIPT_CLOSURE: UNREACHABLE();
    }
}

const char *script_type_name(arena *memory, script_type *type) {
    text_buffer name = {.memory = memory};
    append_name(&name, type);
    return text_string(&name);
}
