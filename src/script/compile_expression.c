// compile_expression.c: literals, operators and the values that are built from others.
#include "script/compiler.h"

script_operand script_compile_temporary(script_compiler *self, const grid_node *node) {
    script_operand operand = script_temporary(self, script_type_of(self, node));
    script_compile(self, node, operand.slot);
    return operand;
}

script_operand script_compile_operand(script_compiler *self, const grid_node *node, const grid_node *whole) {
    const script_variable *variable = node->kind == GRID_NODE_NAME ? script_noted(self, node)->variable : NULL;
    if (!variable || (variable->is_mutable && script_noted(self, whole)->effects & SCRIPT_ASSIGNS))
        return script_compile_temporary(self, node);
    return (script_operand){variable->slot, script_type_of(self, node), false};
}

static void compile_name(script_compiler *self, const grid_node *node, uint32_t into) {
    if (script_noted(self, node)->variable)
        script_pass(self, script_compile_operand(self, node, node), into);
    else
        script_compile_closure(self, node, into);
}

static void compile_string(script_compiler *self, const grid_node *node, uint32_t into) {
    EMIT(EMPTY, into, .type = script_type_of(self, node));
    uint32_t top = self->top;
    VEC_EACH (piece, node->items) {
        if ((*piece)->kind == GRID_NODE_TEXT) {
            EMIT(APPEND_TEXT, into, .text = (*piece)->name);
            continue;
        }
        script_operand value = script_compile_operand(self, *piece, *piece);
        EMIT(APPEND_VALUE, into, value.slot, .type = value.type);
        script_drop(self, value);
        self->top = top;
    }
}

void script_compile_tuple(script_compiler *self, grid_nodes items, const script_type *type, uint32_t into) {
    if (items.count == 1) script_compile(self, items.items[0], into);
    if (items.count <= 1) return;
    uint32_t first = script_slots(self, items.count);
    for (uint32_t i = 0; i < items.count; i++) script_compile(self, items.items[i], first + i);
    EMIT(PACK, into, first, .type = type);
}

static void compile_record(script_compiler *self, const grid_node *node, uint32_t into) {
    uint32_t first = script_slots(self, node->items.count);
    VEC_EACH (field, node->items) script_compile(self, (*field)->value, first + script_noted(self, *field)->field);
    EMIT(PACK, into, first, .type = script_type_of(self, node));
}

static void compile_list(script_compiler *self, const grid_node *node, uint32_t into) {
    uint32_t item = script_constant(self, 0), count = script_constant(self, (int64_t)node->items.count);
    EMIT(EMPTY, into, item, count, .type = script_type_of(self, node));
    VEC_EACH (each, node->items) {
        script_compile(self, *each, item);
        EMIT(PUSH, into, item);
    }
}

static void compile_range(script_compiler *self, const grid_node *node, uint32_t into) {
    script_loop loop = script_loop_over_range(self, node);
    EMIT(EMPTY, into, loop.index, loop.end, .type = script_type_of(self, node));
    script_begin_trips(self, &loop);
    EMIT(PUSH, into, loop.item.slot);
    script_end_trips(self, &loop);
}

static void compile_unary(script_compiler *self, const grid_node *node, uint32_t into) {
    script_operand value = script_compile_operand(self, node->value, node);
    if (node->kind == GRID_NODE_NOT)
        EMIT(NOT, into, value.slot);
    else if (value.type->kind == SCRIPT_F64)
        EMIT(FNEGATE, into, value.slot);
    else
        EMIT(NEGATE, into, value.slot, .node = node);
}

void script_compare_slots(script_compiler *self, grid_operator op, script_operand left, script_operand right,
                          uint32_t into) {
    uint32_t x = left.slot, y = right.slot;
    if (left.type->kind != SCRIPT_INT && left.type->kind != SCRIPT_BOOL) {
        EMIT(ORDER, into, x, y, .type = left.type);
        x = into;
        y = script_constant(self, 0);
    }
    switch (op) {
    case GRID_EQUAL: EMIT(EQUAL, into, x, y); break;
    case GRID_NOT_EQUAL: EMIT(NOT_EQUAL, into, x, y); break;
    case GRID_LESS: EMIT(LESS, into, x, y); break;
    case GRID_LESS_EQUAL: EMIT(LESS_EQUAL, into, x, y); break;
    case GRID_GREATER: EMIT(LESS, into, y, x); break;
    case GRID_GREATER_EQUAL: EMIT(LESS_EQUAL, into, y, x); break;
    default: UNREACHABLE();
    }
}

static void compile_comparison(script_compiler *self, const grid_node *node, uint32_t into) {
    const grid_node *operation = node->items.items[0];
    script_operand left = script_compile_operand(self, node->value, node);
    script_operand right = script_compile_operand(self, operation->value, node);
    script_compare_slots(self, operation->op, left, right, into);
    script_drop(self, left);
    script_drop(self, right);
}

static void compile_logic(script_compiler *self, const grid_node *node, uint32_t into) {
    script_compile(self, node->value, into);
    VEC_EACH (each, node->items) {
        size_t skip = (*each)->op == GRID_AND ? EMIT(JUMP_UNLESS, into) : EMIT(JUMP_IF, into);
        script_compile(self, (*each)->value, into);
        script_land(self, skip);
    }
}

static void compile_arithmetic(script_compiler *self, const grid_node *node, uint32_t into) {
    static const script_op whole[] = {
        [GRID_ADD] = SCRIPT_OP_ADD, SCRIPT_OP_SUBTRACT, SCRIPT_OP_MULTIPLY, SCRIPT_OP_DIVIDE, SCRIPT_OP_REMAINDER};
    static const script_op real[] = {
        [GRID_ADD] = SCRIPT_OP_FADD, SCRIPT_OP_FSUBTRACT, SCRIPT_OP_FMULTIPLY, SCRIPT_OP_FDIVIDE};
    script_operand left = script_compile_operand(self, node->value, node);
    uint32_t top = self->top;
    VEC_EACH (each, node->items) {
        script_op op = (left.type->kind == SCRIPT_F64 ? real : whole)[(*each)->op];
        if (script_is_object(left.type)) {
            script_operand right = script_compile_temporary(self, (*each)->value);
            script_pass(self, left, into); // as late as can be, so that `xs + [xs[0]]` may still take xs
            EMIT(JOIN, into, right.slot);
        } else {
            script_operand right = script_compile_operand(self, (*each)->value, node);
            script_emit(self, (script_instruction){op, into, left.slot, right.slot, .node = *each});
        }
        left = (script_operand){into, left.type, true};
        self->top = top;
    }
}

static void compile_chain(script_compiler *self, const grid_node *node, uint32_t into) {
    grid_operator op = node->items.items[0]->op;
    if (grid_is_logical(op))
        compile_logic(self, node, into);
    else if (grid_is_comparison(op))
        compile_comparison(self, node, into);
    else
        compile_arithmetic(self, node, into);
}

void script_compile(script_compiler *self, const grid_node *node, uint32_t into) {
    uint32_t top = self->top;
    switch (node->kind) {
    case GRID_NODE_INTEGER:
    case GRID_NODE_BOOL: EMIT(CONSTANT, into, .constant.i = (int64_t)node->integer); break;
    case GRID_NODE_FLOAT: EMIT(CONSTANT, into, .constant.d = node->real); break;
    case GRID_NODE_STRING: compile_string(self, node, into); break;
    case GRID_NODE_NAME: compile_name(self, node, into); break;
    case GRID_NODE_TUPLE:
    case GRID_NODE_PAR: script_compile_tuple(self, node->items, script_type_of(self, node), into); break;
    case GRID_NODE_LIST: compile_list(self, node, into); break;
    case GRID_NODE_RECORD: compile_record(self, node, into); break;
    case GRID_NODE_CALL: script_compile_call(self, node, into); break;
    case GRID_NODE_NEGATE:
    case GRID_NODE_NOT: compile_unary(self, node, into); break;
    case GRID_NODE_RANGE: compile_range(self, node, into); break;
    case GRID_NODE_CHAIN: compile_chain(self, node, into); break;
    case GRID_NODE_POSTFIX: script_compile_postfix(self, node, into); break;
    case GRID_NODE_LAMBDA: script_compile_closure(self, node, into); break;
    default: script_compile_control(self, node, into);
    }
    self->top = top;
}
