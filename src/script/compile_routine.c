// compile_routine.c: whole functions, tests and closures. A closure is compiled after the code around it, so each
// variable that it captures can simply be given a new slot.
#include "script/compiler.h"

static script_scope begin_routine(script_compiler *self, script_routine *routine) {
    self->routine = routine;
    routine->entry = self->code.count;
    self->top = 1;
    return script_open_scope(self);
}

static void end_routine(script_compiler *self, script_scope scope, uint32_t result) {
    script_close_scope(self, scope);
    EMIT(RETURN, result);
}

static void compile_function(script_compiler *self, const script_function *function) {
    script_scope scope = begin_routine(self, function->routine);
    VEC_EACH (parameter, function->declaration->parameters)
        script_bind_variable(self, script_noted(self, *parameter)->variable, script_slots(self, 1));
    script_operand result = script_compile_temporary(self, function->declaration->body);
    if (function->result->kind == SCRIPT_UNIT) script_drop(self, result);
    end_routine(self, scope, result.slot);
}

static bool is_comparison(const grid_node *node) {
    return node->kind == GRID_NODE_CHAIN && grid_is_comparison(node->items.items[0]->op);
}

static void compile_test(script_compiler *self, const script_function *test) {
    script_scope scope = begin_routine(self, test->routine);
    const grid_node *body = test->declaration->body;
    for (; body->kind == GRID_NODE_BLOCK; body = body->items.items[body->items.count - 1])
        for (size_t i = 0; i + 1 < body->items.count; i++) script_compile_statement(self, body->items.items[i]);
    uint32_t reason = script_constant(self, 0), holds = script_slots(self, 1);
    script_operand left = {0}, right = {0};
    if (is_comparison(body)) {
        left = script_compile_temporary(self, body->value);
        right = script_compile_temporary(self, body->items.items[0]->value);
        script_compare_slots(self, body->items.items[0]->op, left, right, holds);
    } else {
        script_compile(self, body, holds);
    }
    size_t passed = EMIT(JUMP_IF, holds);
    EMIT(EMPTY, reason, .type = self->checked->types.plain[SCRIPT_STR]);
    EMIT(APPEND_TEXT, reason, .text = left.slot ? "left " : "evaluated to false");
    if (left.slot) {
        EMIT(APPEND_VALUE, reason, left.slot, .type = left.type);
        EMIT(APPEND_TEXT, reason, .text = ", right ");
        EMIT(APPEND_VALUE, reason, right.slot, .type = right.type);
    }
    script_land(self, passed);
    end_routine(self, scope, reason); // the operands go with the test's heap
}

static uint32_t compile_lambda(script_compiler *self, const grid_node *node, uint32_t closure,
                               script_operand argument) {
    script_variables captures = *script_noted(self, node)->captures;
    for (size_t i = 0; i < captures.count; i++) {
        uint32_t slot = script_slots(self, 1);
        script_get_part(self, slot, closure, 1 + i, script_resolve(captures.items[i]->type));
        script_bind_variable(self, captures.items[i], slot);
    }
    EMIT(RELEASE, closure);
    script_bind(self, node->target, argument);
    return script_compile_temporary(self, node->body).slot;
}

// A function as a value takes its arguments as one.
static uint32_t compile_relay(script_compiler *self, const grid_node *node, uint32_t closure, script_operand argument) {
    const script_function *function = script_noted(self, node)->function;
    size_t count = function->declaration->parameters.count;
    uint32_t frame = script_slots(self, 1 + count);
    if (count == 1) {
        script_pass(self, argument, frame + 1);
    } else {
        for (uint32_t i = 0; i < count; i++)
            script_get_part(self, frame + 1 + i, argument.slot, i, argument.type->parts[i]);
        script_drop(self, argument);
    }
    EMIT(RELEASE, closure);
    EMIT(CALL, closure, frame, .node = node, .routine = function->routine);
    return closure;
}

static void compile_closure(script_compiler *self, script_closure closure) {
    script_scope scope = begin_routine(self, closure.routine);
    uint32_t value = script_slots(self, 1);
    script_operand argument = script_temporary(self, script_type_of(self, closure.node)->parts[0]);
    end_routine(self, scope,
                closure.node->kind == GRID_NODE_LAMBDA ? compile_lambda(self, closure.node, value, argument)
                                                       : compile_relay(self, closure.node, value, argument));
}

script_code script_compile_code(arena *memory, script_checked *checked) {
    script_compiler self = {.memory = memory, .checked = checked};
    VEC_EACH (function, checked->functions) (*function)->routine = NEW(memory, script_routine);
    VEC_EACH (function, checked->functions) compile_function(&self, *function);
    VEC_EACH (test, checked->tests) {
        (*test)->routine = NEW(memory, script_routine);
        compile_test(&self, *test);
    }
    for (size_t i = 0; i < self.closures.count; i++) compile_closure(&self, self.closures.items[i]);
    script_find_moves(memory, self.code);
    return self.code;
}
