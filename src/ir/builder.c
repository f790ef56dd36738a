// builder.c: makes values, arrays and regions. Every value gets the function's next id, and every op without blocks
// passes through ir_emit(), which alone decides what is folded or left out.
#include "ir/builder.h"

static ir_value *new_value(ir_builder *b, ir_value shape, ir_value *const *operands, size_t count) {
    ir_value *value = NEW(b->memory, ir_value);
    *value = shape;
    value->id = b->function->value_count++;
    value->operand_count = (uint32_t)count;
    value->operands = count ? COPY_ARRAY(b->memory, ir_value *, operands, count) : NULL;
    return value;
}

// One more arg of a block, or result of an op.
static ir_value *add_member(ir_builder *b, ir_list *members, ir_op op, ir_type type, ir_value *owner) {
    ir_value shape = {.op = op, .type = type, .index = (uint32_t)members->count, .owner = owner};
    ir_value *member = new_value(b, shape, NULL, 0);
    VEC_PUSH(b->memory, members, member);
    return member;
}

ir_builder ir_builder_new(arena *memory) {
    ir_function *function = NEW(memory, ir_function);
    function->memory = memory;
    return (ir_builder){memory, function, &function->body};
}

ir_value *ir_arg(ir_builder *b, ir_type type) { return add_member(b, &b->function->body.args, IR_ARG, type, NULL); }

void ir_yield(ir_builder *b, ir_value *value) { VEC_PUSH(b->memory, &b->block->yields, value); }

// Equal constants must have equal bits, and C leaves those above a union's float open.
static ir_scalar tidy(ir_type type, ir_scalar value) {
    return type == IR_F32 ? (ir_scalar){.u = (uint32_t)value.u} : value;
}

ir_value *ir_const(ir_builder *b, ir_type type, ir_scalar value) {
    return new_value(b, (ir_value){.op = IR_CONST, .type = type, .constant = tidy(type, value)}, NULL, 0);
}

ir_value *ir_int(ir_builder *b, ir_type type, int64_t value) { return ir_const(b, type, ir_make_int(type, value)); }

ir_value *ir_real(ir_builder *b, ir_type type, double value) { return ir_const(b, type, ir_make_real(type, value)); }

// What a pure op is known to give, or NULL.
static ir_value *fold(ir_builder *b, ir_op op, ir_type type, ir_value *const *operands, size_t count) {
    if (op == IR_SELECT && ir_is_const(operands[0])) return operands[operands[0]->constant.i ? 1 : 2];
    ir_scalar known[3] = {0};
    for (size_t i = 0; i < count; i++) {
        if (!ir_is_const(operands[i])) return NULL;
        known[i] = operands[i]->constant;
    }
    return ir_const(b, type, ir_eval(op, operands[0]->type, type, known[0], known[1], known[2]));
}

ir_value *ir_emit(ir_builder *b, ir_value shape, ir_value *const *operands, size_t count) {
    if (shape.op == IR_CONST) return ir_const(b, shape.type, shape.constant);
    ir_value *value = count && ir_is_pure(shape.op) ? fold(b, shape.op, shape.type, operands, count) : NULL;
    if (value) return value;
    shape.results = (ir_list){0}; // the shape may be another function's op
    value = new_value(b, shape, operands, count);
    if (count && shape.op == IR_CHECK && ir_is_int(operands[0], false)) return value;
    if (shape.op == IR_EXCHANGE)
        for (size_t i = 1; i < count; i++) add_member(b, &value->results, IR_RESULT, operands[i]->type, value);
    VEC_PUSH(b->memory, &b->block->code, value);
    return value;
}

static ir_value *emit_pure(ir_builder *b, ir_op op, ir_value *const *operands, size_t count) {
    ir_type type = ir_ops[op].result == IR_RESULT_BOOL ? IR_BOOL : operands[count - 1]->type;
    return ir_emit(b, (ir_value){.op = op, .type = type}, operands, count);
}

ir_value *ir_unary(ir_builder *b, ir_op op, ir_value *x) { return emit_pure(b, op, &x, 1); }

ir_value *ir_binary(ir_builder *b, ir_op op, ir_value *x, ir_value *y) {
    return emit_pure(b, op, (ir_value *[]){x, y}, 2);
}

ir_value *ir_binary_int(ir_builder *b, ir_op op, ir_value *x, int64_t y) {
    return ir_binary(b, op, x, ir_int(b, x->type, y));
}

ir_value *ir_fma(ir_builder *b, ir_value *x, ir_value *y, ir_value *z) {
    return emit_pure(b, IR_FMA, (ir_value *[]){x, y, z}, 3);
}

ir_value *ir_select(ir_builder *b, ir_value *condition, ir_value *yes, ir_value *no) {
    return emit_pure(b, IR_SELECT, (ir_value *[]){condition, yes, no}, 3);
}

ir_value *ir_not(ir_builder *b, ir_value *condition) { return ir_binary_int(b, IR_XOR, condition, true); }

ir_value *ir_cast(ir_builder *b, ir_op op, ir_type to, ir_value *x) {
    return ir_emit(b, (ir_value){.op = op, .type = to}, &x, 1);
}

ir_value *ir_convert(ir_builder *b, ir_type to, ir_value *x) {
    return x->type == to ? x : ir_cast(b, IR_CONVERT, to, x);
}

ir_value *ir_flip_negative(ir_builder *b, ir_value *bits) {
    ir_value *signs = ir_binary_int(b, IR_SHR, bits, ir_type_bits(bits->type) - 1);
    return ir_binary(b, IR_XOR, bits, ir_binary_int(b, IR_USHR, signs, 1));
}

ir_value *ir_query(ir_builder *b, ir_op op, ir_type type, uint32_t index, uint32_t part) {
    return ir_emit(b, (ir_value){.op = op, .type = type, .index = index, .part = part}, NULL, 0);
}

ir_array *ir_array_new(ir_builder *b, ir_array shape) {
    shape.id = (uint32_t)b->function->arrays.count;
    ir_array *array = COPY_ARRAY(b->memory, ir_array, &shape, 1);
    VEC_PUSH(b->memory, &b->function->arrays, array);
    return array;
}

ir_array *ir_local(ir_builder *b, ir_type type, uint32_t length) {
    return ir_array_new(b, (ir_array){.space = IR_SPACE_LOCAL, .layout = ir_layout_of(type), .length = length});
}

ir_array *ir_shared(ir_builder *b, ir_layout layout, uint32_t length) {
    return ir_array_new(b, (ir_array){.space = IR_SPACE_SHARED, .layout = layout, .length = length});
}

ir_array *ir_table(ir_builder *b, ir_type type, const ir_scalar *values, uint32_t length) {
    ir_scalar *copy = COPY_ARRAY(b->memory, ir_scalar, values, length);
    for (uint32_t i = 0; i < length; i++) copy[i] = tidy(type, copy[i]);
    return ir_array_new(
        b, (ir_array){.space = IR_SPACE_TABLE, .layout = ir_layout_of(type), .length = length, .table = copy});
}

ir_value *ir_load(ir_builder *b, const ir_array *array, ir_value *index, uint32_t part) {
    ir_type type = ir_stored_type(array->layout, part);
    return ir_emit(b, (ir_value){.op = IR_LOAD, .type = type, .part = part, .array = array}, &index, 1);
}

ir_value *ir_store(ir_builder *b, const ir_array *array, ir_value *index, ir_value *value) {
    return ir_emit(b, (ir_value){.op = IR_STORE, .array = array}, (ir_value *[]){index, value}, 2);
}

static ir_region begin_region(ir_builder *b, ir_op op, ir_value *const *operands, size_t count) {
    ir_region region = {new_value(b, (ir_value){.op = op}, operands, count), b->block};
    b->block = region.op->blocks[0] = NEW(b->memory, ir_block);
    return region;
}

ir_region ir_begin_if(ir_builder *b, ir_value *condition) {
    ir_region choice = begin_region(b, IR_IF, &condition, 1);
    choice.op->blocks[1] = NEW(b->memory, ir_block);
    return choice;
}

void ir_else(ir_builder *b, ir_region choice) { b->block = choice.op->blocks[1]; }

ir_region ir_begin_loop(ir_builder *b, ir_value *count) {
    ir_region loop = begin_region(b, IR_LOOP, &count, 1);
    add_member(b, &b->block->args, IR_ARG, count->type, loop.op);
    return loop;
}

ir_value *ir_carry(ir_builder *b, ir_region loop, ir_value *initial) {
    ir_value *op = loop.op;
    uint32_t count = op->operand_count++;
    // The operands' room is the next power of two, so it needs no member of its own.
    if ((count & (count - 1)) == 0) {
        ir_value **larger = NEW_ARRAY(b->memory, ir_value *, 2 * (size_t)count);
        for (uint32_t i = 0; i < count; i++) larger[i] = op->operands[i];
        op->operands = larger;
    }
    op->operands[count] = initial;
    return add_member(b, &op->blocks[0]->args, IR_ARG, initial->type, op);
}

void ir_until(ir_builder *b, ir_value *done) { ir_emit(b, (ir_value){.op = IR_UNTIL}, &done, 1); }

ir_region ir_begin_foreach(ir_builder *b, ir_value *first, ir_value *end) {
    ir_region each = begin_region(b, IR_FOREACH, (ir_value *[]){first, end}, 2);
    add_member(b, &b->block->args, IR_ARG, first->type, each.op);
    return each;
}

ir_value **ir_end(ir_builder *b, ir_region region) {
    ir_value *op = region.op;
    VEC_EACH (yielded, op->blocks[0]->yields) add_member(b, &op->results, IR_RESULT, (*yielded)->type, op);
    b->block = region.outer;
    VEC_PUSH(b->memory, &b->block->code, op);
    return op->results.items;
}

ir_value **ir_exchange(ir_builder *b, source_span where, ir_value *lane, ir_value *const *values, size_t count) {
    ir_value **operands = NEW_ARRAY(b->memory, ir_value *, count + 1);
    operands[0] = lane;
    for (size_t i = 0; i < count; i++) operands[i + 1] = values[i];
    return ir_emit(b, (ir_value){.op = IR_EXCHANGE, .where = where}, operands, count + 1)->results.items;
}
