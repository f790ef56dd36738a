// compiler.h: what the parts of the compiler share. Slots are taken and given back like a stack, and code is compiled
// into a slot that nothing else is using, so it may write there early.
#pragma once

#include "script/code.h"

// A function value whose routine has yet to be compiled.
typedef struct {
    const grid_node *node; // a LAMBDA, or the NAME of a function
    script_routine *routine;
} script_closure;

typedef struct {
    arena *memory;
    script_checked *checked;
    script_code code;
    VEC(script_closure) closures;
    script_routine *routine;
    uint32_t top;         // the first free slot
    VEC(uint32_t) to_end; // the slots of the objects that variables in scope hold
} script_compiler;

// A value in a slot. If it is a temporary's object, its user must release it or pass it on.
typedef struct {
    uint32_t slot;
    const script_type *type;
    bool is_temporary;
} script_operand;

typedef struct {
    uint32_t top;
    size_t object_count;
} script_scope;

// A loop over a list or a range, whose item is in `item` during each trip.
typedef struct {
    script_operand list; // slot 0 for a range
    uint32_t index, end; // adjacent, and the last slots that were taken when the loop was prepared
    script_operand item;
    size_t skip;
} script_loop;

static inline const script_note *script_noted(const script_compiler *self, const grid_node *node) {
    return &self->checked->notes[node->id];
}
static inline const script_type *script_type_of(const script_compiler *self, const grid_node *node) {
    return script_resolve(script_noted(self, node)->type);
}

// compiler.c

// Each gives the instruction's place.
size_t script_emit(script_compiler *self, script_instruction instruction);
#define EMIT(name, ...) script_emit(self, (script_instruction){SCRIPT_OP_##name, .a = __VA_ARGS__})
void script_land(script_compiler *self, size_t jump); // makes it jump to the next instruction

uint32_t script_slots(script_compiler *self, size_t count);
uint32_t script_constant(script_compiler *self, int64_t number); // in a new slot
script_operand script_temporary(script_compiler *self, const script_type *type);
void script_pass(script_compiler *self, script_operand operand, uint32_t into);
void script_drop(script_compiler *self, script_operand operand);
void script_get_part(script_compiler *self, uint32_t into, uint32_t whole, size_t index, const script_type *type);

script_scope script_open_scope(const script_compiler *self);
void script_close_scope(script_compiler *self, script_scope scope);
// Makes a temporary the variables of a pattern, until the scope is closed.
void script_bind(script_compiler *self, const grid_node *pattern, script_operand value);
void script_bind_variable(script_compiler *self, script_variable *variable, uint32_t slot);

script_loop script_loop_over_range(script_compiler *self, const grid_node *range);
script_loop script_loop_over_list(script_compiler *self, script_operand list);
void script_begin_trips(script_compiler *self, script_loop *loop);
void script_end_trips(script_compiler *self, const script_loop *loop);

// compile_expression.c

void script_compile(script_compiler *self, const grid_node *node, uint32_t into);
script_operand script_compile_temporary(script_compiler *self, const grid_node *node);
// A variable is used where it is, unless `whole`, which the node is part of, may assign to it meanwhile.
script_operand script_compile_operand(script_compiler *self, const grid_node *node, const grid_node *whole);
void script_compile_tuple(script_compiler *self, grid_nodes items, const script_type *type, uint32_t into);
void script_compare_slots(script_compiler *self, grid_operator op, script_operand left, script_operand right,
                          uint32_t into);

// compile_statement.c

void script_compile_statement(script_compiler *self, const grid_node *node); // drops its value
void script_compile_control(script_compiler *self, const grid_node *node, uint32_t into);

// compile_suffix.c

// A function that is applied to each item of a loop.
typedef struct {
    const grid_node *node;
    script_operand value; // slot 0 for a lambda, which is compiled in place
} script_mapped;
script_mapped script_prepare_mapped(script_compiler *self, const grid_node *node);
script_operand script_apply_mapped(script_compiler *self, script_mapped mapped, script_operand argument);
void script_compile_postfix(script_compiler *self, const grid_node *node, uint32_t into);

// compile_call.c

void script_compile_call(script_compiler *self, const grid_node *node, uint32_t into);
void script_compile_apply(script_compiler *self, const grid_node *node, script_operand callee, uint32_t into);
void script_compile_closure(script_compiler *self, const grid_node *node, uint32_t into);

// compile_buffer.c

void script_compile_buffer(script_compiler *self, const grid_node *node, uint32_t into);
