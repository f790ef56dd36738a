// compile_call.c: calls, launches, builtins and function values.
#include "script/compiler.h"

void script_compile_closure(script_compiler *self, const grid_node *node, uint32_t into) {
    script_closure closure = {node, NEW(self->memory, script_routine)};
    VEC_PUSH(self->memory, &self->closures, closure);
    script_variables captures =
        node->kind == GRID_NODE_LAMBDA ? *script_noted(self, node)->captures : (script_variables){0};
    script_type *layout = script_type_new(&self->checked->types, SCRIPT_CLOSURE, NULL, 1 + captures.count);
    uint32_t first = script_slots(self, layout->count);
    layout->parts[0] = self->checked->types.plain[SCRIPT_INT];
    EMIT(CONSTANT, first, .routine = closure.routine);
    for (uint32_t i = 1; i <= captures.count; i++) {
        const script_variable *variable = captures.items[i - 1];
        layout->parts[i] = script_resolve(variable->type);
        script_pass(self, (script_operand){variable->slot, layout->parts[i], false}, first + i);
    }
    EMIT(PACK, into, first, .type = layout);
}

void script_compile_apply(script_compiler *self, const grid_node *node, script_operand callee, uint32_t into) {
    uint32_t frame = script_slots(self, 3);
    script_pass(self, callee, frame + 1);
    script_compile_tuple(self, node->items, callee.type->parts[0], frame + 2);
    EMIT(APPLY, into, frame, .node = node);
}

static void compile_function_call(script_compiler *self, const grid_node *node, uint32_t into) {
    uint32_t frame = script_slots(self, 1 + node->items.count);
    for (uint32_t i = 0; i < node->items.count; i++) script_compile(self, node->items.items[i], frame + 1 + i);
    EMIT(CALL, into, frame, .node = node, .routine = script_noted(self, node)->function->routine);
}

static void compile_launch(script_compiler *self, const grid_node *node, const grid_kernel *kernel) {
    uint32_t first = script_slots(self, node->items.count);
    for (uint32_t i = 0; i < node->items.count; i++) {
        const grid_node *argument = node->items.items[i];
        script_compile(self, argument->kind == GRID_NODE_BORROW ? argument->value : argument, first + i);
    }
    EMIT(LAUNCH, first, .node = node, .kernel = kernel);
    for (uint32_t i = 0; i < node->items.count; i++) {
        const grid_node *borrow = node->items.items[i];
        if (borrow->kind != GRID_NODE_BORROW) continue;
        bool is_returned = borrow->is_mutable && script_type_of(self, borrow->value)->kind == SCRIPT_LIST;
        uint32_t stale = is_returned ? script_noted(self, borrow->value)->variable->slot : first + i;
        EMIT(RELEASE, stale);
        if (is_returned) EMIT(MOVE, stale, first + i);
    }
}

static void compile_output(script_compiler *self, const grid_node *node, script_op op) {
    script_operand text = script_compile_operand(self, node->items.items[0], node);
    script_emit(self, (script_instruction){op, .a = text.slot});
    script_drop(self, text);
}

void script_compile_call(script_compiler *self, const grid_node *node, uint32_t into) {
    const script_note *note = script_noted(self, node);
    switch (note->builtin) {
    case SCRIPT_BUILTIN_LOG: compile_output(self, node, SCRIPT_OP_LOG); return;
    case SCRIPT_BUILTIN_EPRINT: compile_output(self, node, SCRIPT_OP_EPRINT); return;
    case SCRIPT_BUILTIN_MONO_NS: EMIT(CLOCK, into); return;
    case SCRIPT_BUILTIN_GPU_SYNC: EMIT(SYNC, 0); return;
    case SCRIPT_BUILTIN_DEV: script_compile_buffer(self, node, into); return;
    case SCRIPT_BUILTIN_NONE: break;
    }
    const script_variable *callee = note->variable;
    if (callee)
        script_compile_apply(self, node, (script_operand){callee->slot, script_resolve(callee->type), false}, into);
    else if (note->kernel)
        compile_launch(self, node, note->kernel);
    else
        compile_function_call(self, node, into);
}
