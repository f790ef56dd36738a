// bytecode.c: flattens a verified function, in one pass and without changing the order of its ops.
#include "ir/bytecode.h"

#include <assert.h>

typedef struct {
    arena *memory;
    ir_bytecode code;
    uint32_t *variable_of; // by an array's id: the register of a local of one whole scalar, else 0
} flattener;

typedef VEC(uint32_t) jump_list;

static uint32_t new_register(flattener *f, ir_scalar initial) {
    VEC_PUSH(f->memory, &f->code.registers, initial);
    return (uint32_t)f->code.registers.count - 1;
}

static uint32_t register_of(flattener *f, const ir_value *value) {
    uint32_t *known = &f->code.register_of[value->id];
    if (!*known) *known = new_register(f, ir_is_const(value) ? value->constant : (ir_scalar){0});
    return *known;
}

static uint32_t append(flattener *f, ir_instruction instruction) {
    VEC_PUSH(f->memory, &f->code.instructions, instruction);
    return (uint32_t)f->code.instructions.count - 1;
}

static void move(flattener *f, uint32_t to, uint32_t from) {
    if (to != from) append(f, (ir_instruction){.code = IR_CODE_MOVE, .to = to, .a = from});
}

// Makes an earlier jump go to the instruction that comes next.
static void land(flattener *f, uint32_t jump) {
    f->code.instructions.items[jump].to = (uint32_t)f->code.instructions.count;
}

static void flatten_block(flattener *f, const ir_block *block, jump_list *exits);

static void flatten_arm(flattener *f, const ir_value *choice, const ir_block *arm) {
    flatten_block(f, arm, NULL);
    for (size_t i = 0; i < arm->yields.count; i++)
        move(f, register_of(f, choice->results.items[i]), register_of(f, arm->yields.items[i]));
}

static void flatten_if(flattener *f, const ir_value *choice) {
    uint32_t skip = append(f, (ir_instruction){.code = IR_CODE_JUMP_UNLESS, .a = register_of(f, choice->operands[0])});
    flatten_arm(f, choice, choice->blocks[0]);
    if (choice->blocks[1]->code.count || choice->results.count) {
        uint32_t leave = append(f, (ir_instruction){.code = IR_CODE_JUMP});
        land(f, skip);
        flatten_arm(f, choice, choice->blocks[1]);
        skip = leave;
    }
    land(f, skip);
}

// All carried values change at once, so one that is yielded in a later place is set aside before it is overwritten.
static void carry_over(flattener *f, const ir_value *loop) {
    const ir_block *body = loop->blocks[0];
    uint32_t *sources = NEW_ARRAY(f->memory, uint32_t, body->yields.count);
    for (size_t i = 0; i < body->yields.count; i++) {
        const ir_value *next = body->yields.items[i];
        sources[i] = register_of(f, next);
        if (next->op != IR_ARG || next->owner != loop || next->index > i) continue;
        uint32_t spare = new_register(f, (ir_scalar){0});
        move(f, spare, sources[i]);
        sources[i] = spare;
    }
    for (size_t i = 0; i < body->yields.count; i++) move(f, register_of(f, body->args.items[i + 1]), sources[i]);
}

// A result shares its carried value's register, so every way out of the loop is a bare jump.
static void flatten_loop(flattener *f, const ir_value *loop) {
    const ir_block *body = loop->blocks[0];
    for (size_t i = 0; i < loop->results.count; i++) {
        uint32_t carried = register_of(f, body->args.items[i + 1]);
        f->code.register_of[loop->results.items[i]->id] = carried;
        move(f, carried, register_of(f, loop->operands[i + 1]));
    }
    uint32_t trip = register_of(f, body->args.items[0]), count = register_of(f, loop->operands[0]);
    uint32_t entry = append(f, (ir_instruction){.code = IR_CODE_ENTER, .a = trip, .b = count});
    jump_list exits = {0};
    flatten_block(f, body, &exits);
    carry_over(f, loop);
    append(f, (ir_instruction){.code = IR_CODE_REPEAT, .to = entry + 1, .a = trip, .b = count});
    land(f, entry);
    VEC_EACH (jump, exits) land(f, *jump);
}

static ir_instruction translate(flattener *f, const ir_value *value) {
    uint32_t first[3] = {0};
    for (uint32_t i = 0; i < value->operand_count; i++) {
        uint32_t operand = register_of(f, value->operands[i]);
        if (i < COUNT_OF(first)) first[i] = operand;
    }
    VEC_EACH (result, value->results) register_of(f, *result);
    uint32_t to = value->type == IR_VOID ? 0 : register_of(f, value);
    uint32_t variable = value->op == IR_LOAD || value->op == IR_STORE ? f->variable_of[value->array->id] : 0;
    if (variable && value->op == IR_LOAD) return (ir_instruction){.code = IR_CODE_MOVE, .to = to, .a = variable};
    if (variable) return (ir_instruction){.code = IR_CODE_MOVE, .to = variable, .a = first[1]};
    uint32_t code = IR_CODE(value->op, ir_is_pure(value->op) ? value->operands[0]->type : IR_VOID);
    return (ir_instruction){code, to, first[0], first[1], first[2], value->type, value};
}

static void flatten_block(flattener *f, const ir_block *block, jump_list *exits) {
    VEC_EACH (item, block->code) {
        const ir_value *value = *item;
        if (value->op == IR_IF) {
            flatten_if(f, value);
        } else if (value->op == IR_LOOP) {
            flatten_loop(f, value);
        } else if (value->op == IR_UNTIL) {
            assert(exits);
            ir_instruction leave = {.code = IR_CODE_JUMP_IF, .a = register_of(f, value->operands[0])};
            VEC_PUSH(f->memory, exits, append(f, leave));
        } else {
            append(f, translate(f, value));
        }
    }
}

static bool is_variable(const ir_array *array) {
    ir_type stored = ir_stored_type(array->layout, 0);
    return array->length == 1 && ir_layout_equal(array->layout, ir_layout_of(stored));
}

static void place_array(flattener *f, const ir_array *array) {
    if (array->space == IR_SPACE_LOCAL && is_variable(array)) {
        f->variable_of[array->id] = new_register(f, (ir_scalar){0});
    } else if (array->space == IR_SPACE_LOCAL || array->space == IR_SPACE_SHARED) {
        size_t *used = array->space == IR_SPACE_LOCAL ? &f->code.local_count : &f->code.shared_count;
        f->code.start_of[array->id] = *used;
        *used += array->length;
    }
}

ir_bytecode ir_flatten(arena *memory, const ir_function *function) {
    flattener f = {memory, {.function = function}, NEW_ARRAY(memory, uint32_t, function->arrays.count)};
    f.code.register_of = NEW_ARRAY(memory, uint32_t, function->value_count);
    f.code.start_of = NEW_ARRAY(memory, size_t, function->arrays.count);
    f.code.instructions.capacity = function->value_count; // nearly always enough, so no smaller list is left behind
    f.code.instructions.items = NEW_ARRAY(memory, ir_instruction, function->value_count);
    new_register(&f, (ir_scalar){0});
    VEC_EACH (array, function->arrays) place_array(&f, *array);
    VEC_EACH (arg, function->body.args) register_of(&f, *arg);
    flatten_block(&f, &function->body, NULL);
    VEC_EACH (result, function->body.yields) register_of(&f, *result);
    append(&f, (ir_instruction){.code = IR_CODE_RETURN});
    return f.code;
}
