// walk.c: each walk keeps the objects that it is inside on a path of its own, not on the stack.
#include "script/walk.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct script_visit {
    const script_object *object, *other;
    size_t next;
} visit;

static void enter(script_walker *walker, const script_object *object, const script_object *other) {
    VEC_PUSH(walker->text.memory, &walker->path, (visit){object, other, 0});
}

// NULL when the walk is over.
static visit *innermost(script_walker *walker) {
    if (atomic_load_explicit(walker->cancelled, memory_order_relaxed)) walker->path.count = 0;
    return walker->path.count ? &walker->path.items[walker->path.count - 1] : NULL;
}

static void print_quoted(text_buffer *out, const script_object *text) {
    text_append(out, "\"");
    for (const char *next = script_bytes(text), *end = next + text->count; next < end; next++) {
        switch (*next) {
        case '\n': text_append(out, "\\n"); break;
        case '\t': text_append(out, "\\t"); break;
        case '"': text_append(out, "\\\""); break;
        case '\\': text_append(out, "\\\\"); break;
        default: text_append_bytes(out, next, 1);
        }
    }
    text_append(out, "\"");
}

// Prints a value, or opens one that has items.
static void begin_printing(script_walker *walker, const script_type *type, script_value value) {
    text_buffer *out = &walker->text;
    switch (type->kind) {
    case SCRIPT_BOOL: text_append(out, value.i ? "true" : "false"); return;
    case SCRIPT_INT: text_printf(out, "%" PRId64, value.i); return;
    case SCRIPT_F64: text_append_double(out, value.scalar.d); return;
    case SCRIPT_STR:
        if (walker->path.count)
            print_quoted(out, value.object);
        else
            text_append_bytes(out, script_bytes(value.object), value.object->count);
        return;
    case SCRIPT_BUFFER:
        text_printf(out, "<DevBuf[%s] of %zu>", grid_type_name(type->element), value.object->count);
        return;
    case SCRIPT_FUNCTION: text_append(out, "<function>"); return;
    case SCRIPT_LIST: text_append(out, "["); break;
    case SCRIPT_TUPLE: text_append(out, "("); break;
    case SCRIPT_RECORD: text_printf(out, "%s{", type->record->name); break;
    default: text_append(out, "()"); return;
    }
    enter(walker, value.object, NULL);
}

void script_print(script_walker *walker, const script_type *type, script_value value) {
    text_buffer *out = &walker->text;
    out->length = 0;
    begin_printing(walker, type, value);
    for (visit *open; (open = innermost(walker));) {
        const script_object *object = open->object;
        script_kind kind = object->type->kind;
        size_t index = open->next++;
        if (index == object->count) {
            text_append(out, kind == SCRIPT_LIST ? "]" : kind == SCRIPT_TUPLE ? ")" : "}");
            walker->path.count--;
            continue;
        }
        if (index) text_append(out, ", ");
        if (kind == SCRIPT_RECORD) text_printf(out, "%s: ", object->type->record->parameters.items[index]->name);
        begin_printing(walker, script_item_type(object, index), object->items[index]);
    }
}

static int64_t rank_of(ir_scalar real) {
    if (isnan(real.d)) return INT64_MAX;
    return real.i < 0 ? real.i ^ INT64_MAX : real.i;
}

static int compare_texts(const script_object *first, const script_object *second) {
    int order = memcmp(first->items, second->items, MIN(first->count, second->count));
    return order ? order : ORDER(first->count, second->count);
}

// Compares two values, or opens two whose items must decide.
static int begin_comparing(script_walker *walker, const script_type *type, script_value first, script_value second) {
    switch (type->kind) {
    case SCRIPT_BOOL:
    case SCRIPT_INT: return ORDER(first.i, second.i);
    case SCRIPT_F64: return ORDER(rank_of(first.scalar), rank_of(second.scalar));
    case SCRIPT_STR: return compare_texts(first.object, second.object);
    case SCRIPT_BUFFER:
    case SCRIPT_FUNCTION: return first.object != second.object;
    case SCRIPT_LIST:
    case SCRIPT_TUPLE:
    case SCRIPT_RECORD:
        if (first.object->count != second.object->count) return 1;
        if (first.object != second.object) enter(walker, first.object, second.object);
        return 0;
    default: return 0;
    }
}

int script_compare(script_walker *walker, const script_type *type, script_value first, script_value second) {
    int order = begin_comparing(walker, type, first, second);
    for (visit *open; !order && (open = innermost(walker));) {
        size_t index = open->next++;
        if (index == open->object->count)
            walker->path.count--;
        else
            order = begin_comparing(walker, script_item_type(open->object, index), open->object->items[index],
                                    open->other->items[index]);
    }
    walker->path.count = 0;
    return order;
}
