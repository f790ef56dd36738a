// compile_statement.c: blocks, branches, loops, assignments and `with`.
#include "script/compiler.h"

void script_compile_statement(script_compiler *self, const grid_node *node) {
    if (node->kind == GRID_NODE_LET) {
        script_bind(self, node->target, script_compile_temporary(self, node->value));
        return;
    }
    script_operand value = script_compile_temporary(self, node);
    script_drop(self, value);
    self->top = value.slot;
}

// A body whose value goes into a slot, if the whole has one.
static void compile_body(script_compiler *self, const grid_node *body, const grid_node *whole, uint32_t into) {
    if (!whole || script_type_of(self, whole)->kind == SCRIPT_UNIT)
        script_compile_statement(self, body);
    else
        script_compile(self, body, into);
}

static void compile_block(script_compiler *self, const grid_node *node, uint32_t into) {
    script_scope scope = script_open_scope(self);
    for (size_t i = 0; i < node->items.count; i++)
        compile_body(self, node->items.items[i], i + 1 == node->items.count ? node : NULL, into);
    script_close_scope(self, scope);
}

// Gives the jump that is taken when the condition is false.
static size_t compile_condition(script_compiler *self, const grid_node *condition) {
    uint32_t top = self->top;
    script_operand value = script_compile_operand(self, condition, condition);
    self->top = top;
    return EMIT(JUMP_UNLESS, value.slot);
}

static void compile_if(script_compiler *self, const grid_node *node, uint32_t into) {
    VEC(size_t) exits = {0};
    for (size_t i = 0; i < node->items.count; i++) {
        const grid_node *arm = node->items.items[i];
        size_t skip = compile_condition(self, arm->value);
        compile_body(self, arm->body, node, into);
        if (node->body || i + 1 < node->items.count) VEC_PUSH(self->memory, &exits, EMIT(JUMP, 0));
        script_land(self, skip);
    }
    if (node->body) compile_body(self, node->body, node, into);
    VEC_EACH (jump, exits) script_land(self, *jump);
}

static void compile_while(script_compiler *self, const grid_node *node) {
    size_t start = self->code.count, leave = compile_condition(self, node->value);
    script_compile_statement(self, node->body);
    EMIT(JUMP, 0, .jump = -(int32_t)(self->code.count - start));
    script_land(self, leave);
}

static void compile_for(script_compiler *self, const grid_node *node) {
    script_loop loop = node->value->kind == GRID_NODE_RANGE
                           ? script_loop_over_range(self, node->value)
                           : script_loop_over_list(self, script_compile_operand(self, node->value, node));
    script_begin_trips(self, &loop);
    script_scope scope = script_open_scope(self);
    script_bind(self, node->target, loop.item);
    script_compile_statement(self, node->body);
    script_close_scope(self, scope);
    script_end_trips(self, &loop);
}

// Whether the node's code ends in a PUSH or a JOIN that every path reaches.
static bool ends_by_appending(const script_compiler *self, const grid_node *node) {
    if (node->kind == GRID_NODE_CHAIN) return script_is_object(script_type_of(self, node));
    if (node->kind != GRID_NODE_POSTFIX) return false;
    const grid_node *last = node->items.items[node->items.count - 1];
    return last->kind == GRID_NODE_MEMBER && script_noted(self, last)->member == SCRIPT_MEMBER_PUSH;
}

// Stores at the end of a path into `source`, and leaves the result in `whole`. The indices come first, then the value,
// and only then the checks. A final append, which cannot trap, waits until the place has let go of its old value:
// so `p.xs := p.xs.push(v)` appends to a list that nothing else holds.
static void compile_update(script_compiler *self, const grid_node *update, script_operand source, uint32_t whole) {
    grid_nodes path = update->items;
    uint32_t cursor = script_slots(self, 1), indices = script_slots(self, path.count);
    for (uint32_t i = 0; i < path.count; i++) {
        const grid_node *step = path.items[i];
        if (step->kind == GRID_NODE_INDEX)
            script_compile(self, step->value, indices + i);
        else
            EMIT(CONSTANT, indices + i, .constant.i = script_noted(self, step)->field);
    }
    script_operand value = script_compile_temporary(self, update->value);
    bool appends = ends_by_appending(self, update->value);
    script_instruction append = appends ? self->code.items[--self->code.count] : (script_instruction){0};

    script_pass(self, source, whole);
    uint32_t holder = whole, last = (uint32_t)path.count - 1;
    for (uint32_t i = 0; i < last; i++, holder = cursor)
        EMIT(ENTER, cursor, holder, indices + i, .node = path.items[i]);
    if (script_is_object(value.type)) EMIT(CLEAR, holder, indices + last, .node = path.items[last]);
    if (appends) script_emit(self, append);
    EMIT(SET, holder, indices + last, value.slot, .node = path.items[last]);
    self->top = cursor;
}

static void compile_with(script_compiler *self, const grid_node *node, uint32_t into) {
    script_operand source = script_compile_operand(self, node->value, node);
    VEC_EACH (update, node->items) {
        compile_update(self, *update, source, into);
        source = (script_operand){into, source.type, true};
    }
}

static void compile_assign(script_compiler *self, const grid_node *node) {
    script_operand held = {script_noted(self, node->target)->variable->slot, script_type_of(self, node->target), true};
    if (node->items.count) {
        compile_update(self, node, held, held.slot);
        return;
    }
    script_operand value = script_compile_temporary(self, node->value);
    script_drop(self, held);
    script_pass(self, value, held.slot);
}

void script_compile_control(script_compiler *self, const grid_node *node, uint32_t into) {
    switch (node->kind) {
    case GRID_NODE_BLOCK: compile_block(self, node, into); break;
    case GRID_NODE_IF: compile_if(self, node, into); break;
    case GRID_NODE_WHILE: compile_while(self, node); break;
    case GRID_NODE_FOR: compile_for(self, node); break;
    case GRID_NODE_WITH: compile_with(self, node, into); break;
    case GRID_NODE_ASSIGN: compile_assign(self, node); break;
    default: UNREACHABLE();
    }
}
