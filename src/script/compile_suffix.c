// compile_suffix.c: fields, indices and methods. `.map` and `.filter` are loops, and a range or a buffer that is only
// read through one suffix is never made a list.
#include "script/compiler.h"

script_mapped script_prepare_mapped(script_compiler *self, const grid_node *node) {
    if (node->kind == GRID_NODE_LAMBDA) return (script_mapped){.node = node};
    return (script_mapped){node, script_compile_temporary(self, node)};
}

script_operand script_apply_mapped(script_compiler *self, script_mapped mapped, script_operand argument) {
    script_operand result = script_temporary(self, script_type_of(self, mapped.node)->parts[1]);
    script_scope scope = script_open_scope(self);
    if (mapped.value.slot) {
        uint32_t frame = script_slots(self, 3);
        EMIT(SHARE, frame + 1, mapped.value.slot);
        script_pass(self, argument, frame + 2);
        EMIT(APPLY, result.slot, frame, .node = mapped.node);
    } else {
        if (!argument.is_temporary) {
            script_operand own = script_temporary(self, argument.type);
            script_pass(self, argument, own.slot);
            argument = own;
        }
        script_bind(self, mapped.node->target, argument);
        script_compile(self, mapped.node->body, result.slot);
    }
    script_close_scope(self, scope);
    return result;
}

static void compile_filter_trip(script_compiler *self, script_mapped mapped, script_operand item, uint32_t into) {
    script_operand lent = {item.slot, item.type, false};
    size_t skip = EMIT(JUMP_UNLESS, script_apply_mapped(self, mapped, lent).slot);
    uint32_t kept = script_slots(self, 1);
    script_pass(self, lent, kept);
    EMIT(PUSH, into, kept);
    script_land(self, skip);
    script_drop(self, item);
}

static void compile_mapping(script_compiler *self, const grid_node *node, script_loop loop, uint32_t into) {
    script_mapped mapped = script_prepare_mapped(self, node->items.items[0]);
    bool filters = script_noted(self, node)->member == SCRIPT_MEMBER_FILTER;
    EMIT(EMPTY, into, filters ? 0 : loop.index, filters ? 0 : loop.end, .type = script_type_of(self, node));
    script_begin_trips(self, &loop);
    if (filters)
        compile_filter_trip(self, mapped, loop.item, into);
    else
        EMIT(PUSH, into, script_apply_mapped(self, mapped, loop.item).slot);
    script_end_trips(self, &loop);
    script_drop(self, mapped.value);
}

// a.min(b) is `if a < b then a else b`.
static void compile_extreme(script_compiler *self, grid_operator op, script_operand first, script_operand second,
                            uint32_t into) {
    uint32_t keeps = script_slots(self, 1);
    script_compare_slots(self, op, first, second, keeps);
    script_pass(self, first, into);
    size_t skip = EMIT(JUMP_IF, keeps);
    script_pass(self, second, into);
    script_land(self, skip);
}

// The members that only read their subject.
static void compile_reading(script_compiler *self, const grid_node *node, const grid_node *whole,
                            script_operand subject, uint32_t into) {
    const script_note *note = script_noted(self, node);
    script_operand argument = {0};
    if (node->items.count) argument = script_compile_operand(self, node->items.items[0], whole);
    bool is_real = subject.type->kind == SCRIPT_F64;
    switch (note->member) {
    case SCRIPT_MEMBER_FIELD: script_get_part(self, into, subject.slot, note->field, script_type_of(self, node)); break;
    case SCRIPT_MEMBER_LEN: EMIT(LENGTH, into, subject.slot); break;
    case SCRIPT_MEMBER_SUM: EMIT(SUM, into, subject.slot, .node = node); break;
    case SCRIPT_MEMBER_TAKE: EMIT(PREFIX, into, subject.slot, argument.slot); break;
    case SCRIPT_MEMBER_TO_LIST:
        EMIT(SYNC, 0);
        EMIT(DOWNLOAD, into, subject.slot, .type = script_type_of(self, node));
        break;
    case SCRIPT_MEMBER_TO_F64: is_real ? EMIT(MOVE, into, subject.slot) : EMIT(TO_F64, into, subject.slot); break;
    case SCRIPT_MEMBER_SQRT: EMIT(SQRT, into, subject.slot); break;
    case SCRIPT_MEMBER_ABS:
        is_real ? EMIT(FABS, into, subject.slot) : EMIT(ABS, into, subject.slot, .node = node);
        break;
    case SCRIPT_MEMBER_MIN: compile_extreme(self, GRID_LESS, subject, argument, into); break;
    case SCRIPT_MEMBER_MAX: compile_extreme(self, GRID_GREATER, subject, argument, into); break;
    default: UNREACHABLE();
    }
    script_drop(self, subject);
}

static bool is_member(const script_compiler *self, const grid_node *suffix, script_member member) {
    return suffix->kind == GRID_NODE_MEMBER && script_noted(self, suffix)->member == member;
}

static bool is_mapping(const script_compiler *self, const grid_node *suffix) {
    return is_member(self, suffix, SCRIPT_MEMBER_MAP) || is_member(self, suffix, SCRIPT_MEMBER_FILTER);
}

static void compile_index(script_compiler *self, const grid_node *node, const grid_node *whole, script_operand subject,
                          uint32_t into) {
    uint32_t index = script_compile_operand(self, node->value, whole).slot;
    if (subject.type->kind == SCRIPT_BUFFER)
        EMIT(PEEK, into, subject.slot, index, .node = node);
    else
        EMIT(GET, into, subject.slot, index, .node = node, .is_object = script_is_object(script_type_of(self, node)));
    script_drop(self, subject);
}

static void compile_suffix(script_compiler *self, const grid_node *node, const grid_node *whole, script_operand subject,
                           uint32_t into) {
    if (node->kind == GRID_NODE_INDEX) {
        compile_index(self, node, whole, subject, into);
    } else if (node->kind == GRID_NODE_APPLY) {
        script_compile_apply(self, node, subject, into);
    } else if (is_mapping(self, node)) {
        compile_mapping(self, node, script_loop_over_list(self, subject), into);
    } else if (is_member(self, node, SCRIPT_MEMBER_PUSH)) {
        script_operand item = script_compile_temporary(self, node->items.items[0]);
        script_pass(self, subject, into); // after the item, so that `xs.push(xs.len)` may still take xs
        EMIT(PUSH, into, item.slot);
    } else {
        compile_reading(self, node, whole, subject, into);
    }
}

// Whether the suffix after `.to_list` can read the buffer itself. An index that launches might change it first.
static bool reads_buffer(const script_compiler *self, const grid_node *suffix) {
    if (suffix->kind == GRID_NODE_INDEX)
        return !(script_noted(self, suffix->value)->effects & (SCRIPT_DEV | SCRIPT_APPLIES));
    return is_member(self, suffix, SCRIPT_MEMBER_SUM) || is_member(self, suffix, SCRIPT_MEMBER_LEN);
}

void script_compile_postfix(script_compiler *self, const grid_node *node, uint32_t into) {
    grid_nodes suffixes = node->items;
    bool maps_range = node->value->kind == GRID_NODE_RANGE && is_mapping(self, suffixes.items[0]);
    script_operand subject = maps_range ? (script_operand){0} : script_compile_operand(self, node->value, node);
    uint32_t between = suffixes.count > 1 ? script_slots(self, 2) : 0, top = self->top; // used in turn
    for (size_t i = 0; i < suffixes.count; i++) {
        const grid_node *suffix = suffixes.items[i];
        bool is_last = i + 1 == suffixes.count;
        if (!is_last && is_member(self, suffix, SCRIPT_MEMBER_TO_LIST) && reads_buffer(self, suffixes.items[i + 1])) {
            EMIT(SYNC, 0);
            continue;
        }
        uint32_t result = is_last ? into : between + (subject.slot == between);
        if (i == 0 && maps_range)
            compile_mapping(self, suffix, script_loop_over_range(self, node->value), result);
        else
            compile_suffix(self, suffix, node, subject, result);
        subject = (script_operand){result, script_type_of(self, suffix), true};
        self->top = top;
    }
}
