// bytecode.h: an element-level function as flat register code, for the machine alone. Every value has a register of
// its own, and regions are jumps and moves, so a lane's whole state is its registers and its next instruction.
#pragma once

#include "ir/ir.h"

// A pure op has a code for each type of its first operand; another op has the one for IR_VOID.
#define IR_CODE(op, type) ((op) * (IR_F64 + 1) + (type))

enum {
    IR_CODE_MOVE = IR_CODE(IR_OP_COUNT, IR_VOID), // a
    IR_CODE_JUMP,
    IR_CODE_JUMP_IF,     // a
    IR_CODE_JUMP_UNLESS, // a
    IR_CODE_ENTER,       // zeroes the trip a, and jumps unless it is below the count b
    IR_CODE_REPEAT,      // counts the trip a up, and jumps if it is still below the count b
    IR_CODE_RETURN,
};

typedef struct {
    uint32_t code;
    uint32_t to; // the result's register, or the instruction to jump to
    // The registers of the first operands. Register 0 holds zero, and stands for those that are absent.
    uint32_t a, b, c;
    ir_type type; // of the result
    const ir_value *value;
} ir_instruction;

typedef struct {
    const ir_function *function;
    VEC(ir_instruction) instructions;
    VEC(ir_scalar) registers; // as a lane first has them: constants, and zeros. No instruction writes a constant
    uint32_t *register_of;    // by a value's id
    size_t *start_of;         // by an array's id: where it lies among the local, or the shared, scalars
    size_t local_count, shared_count;
} ir_bytecode;

ir_bytecode ir_flatten(arena *memory, const ir_function *function);
