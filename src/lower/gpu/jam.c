// jam.c: each op is copied for all of a thread's elements before the next, so their loads are under way together and
// ir_optimize() shares what is equal. They go through an if or a loop together if all take it alike, else one by one.
// Elements are independent but for barriers, and no check is left, so the order cannot show.
#include "lower/gpu/jam.h"

#include "analysis/uniform.h"
#include "lower/gpu/gpu.h"
#include "lower/variant.h"

#include <string.h>

enum { STAGED_RESIDENTS = 2, MOST_EARLY_LOADS = 16, DEEPEST_POSITION = 8 };
enum { STAGED_RUN = 4 }; // neighbouring columns, which a thread takes from workgroup memory with one load

jam_axis jam_axis_of(const jam *self, const ir_value *op) {
    if (!ir_is_pure(op->op) || op->operand_count != 2 || op->operands[0] != self->slot) return 0;
    const ir_value *by = op->operands[1];
    if (self->width & (self->width - 1))
        return !ir_is_int(by, self->width) ? 0 : op->op == IR_UREM ? JAM_COLUMN : op->op == IR_UDIV ? JAM_ROW : 0;
    if (op->op == IR_AND && ir_is_int(by, self->width - 1)) return JAM_COLUMN;
    return op->op == IR_USHR && ir_is_int(by, __builtin_ctz(self->width)) ? JAM_ROW : 0;
}

// This is what simplifying leaves of a mask on the column.
static bool takes_column_bits(const jam *self, const ir_value *op) {
    return op->op == IR_AND && op->operands[0] == self->slot && !(self->width & (self->width - 1))
           && ir_is_const(op->operands[1]) && op->operands[1]->constant.u < self->width;
}

// Of a row divided by the rows of a block, the quotient is the thread's and the remainder a constant. Else NULL.
static ir_value *split_row(const jam_copy *copy, const ir_value *op) {
    const jam *self = copy->whole;
    ir_builder *b = self->outer->b;
    lower_block block = self->launch->block;
    if ((op->op != IR_AND && op->op != IR_USHR) || jam_axis_of(self, op->operands[0]) != JAM_ROW) return NULL;
    if (!ir_is_int(op->operands[1], op->op == IR_AND ? block.rows - 1 : (uint32_t)__builtin_ctz(block.rows)))
        return NULL;
    return op->op == IR_AND ? ir_i32(b, (copy - self->copies.items) / block.columns)
                            : ir_binary_int(b, IR_UDIV, self->thread, self->width / block.columns);
}

static bool writes_buffer(const ir_value *op, void *context) {
    const ir_array *array = context;
    return ir_writes_array(op) && op->array->space == IR_SPACE_BUFFER && op->array->index == array->index;
}

bool lower_only_reads(const ir_block *code, const ir_array *array) {
    return array->space == IR_SPACE_BUFFER && !ir_any(code, writes_buffer, (void *)array);
}

static bool copy_op(rewriter *r, const ir_value *op) {
    const jam_copy *copy = r->context;
    jam_axis axis = jam_axis_of(copy->whole, op);
    if (axis) return rewrite_set(r, op, axis == JAM_COLUMN ? copy->column : copy->row);
    if (ir_has_array(op->op) && op->array->space != IR_SPACE_LOCAL)
        r->arrays[op->array->id] = rewrite_array(copy->whole->outer, op->array);
    if (takes_column_bits(copy->whole, op))
        return rewrite_set(r, op, ir_binary(r->b, IR_AND, copy->column, rewrite_get(r, op->operands[1])));
    ir_value *part = split_row(copy, op);
    if (part) return rewrite_set(r, op, part);
    if (op->op != IR_ADD) return false;
    // Positions differ between the copies by constants, so this lets them share the rest.
    return rewrite_set(r, op, lower_sum(r->b, rewrite_get(r, op->operands[0]), rewrite_get(r, op->operands[1])));
}

// The values that all the copies have for these, copy by copy.
static ir_list get_all(jam *self, ir_value *const *old, size_t count) {
    ir_list values = {0};
    VEC_EACH (copy, self->copies)
        for (size_t i = 0; i < count; i++)
            VEC_PUSH(self->outer->b->memory, &values, rewrite_get(&copy->copying, old[i]));
    return values;
}

static void set_all(jam *self, ir_value *const *old, size_t count, ir_value *const *values) {
    VEC_EACH (copy, self->copies)
        for (size_t i = 0; i < count; i++) rewrite_set(&copy->copying, old[i], *values++);
}

static void set_alike(jam *self, const ir_value *old, ir_value *value) {
    VEC_EACH (copy, self->copies) rewrite_set(&copy->copying, old, value);
}

static ir_value *get_alike(jam *self, const ir_value *old) { return rewrite_get(&self->copies.items[0].copying, old); }

static void yield_all(jam *self, const ir_block *block) {
    ir_list yields = get_all(self, block->yields.items, block->yields.count);
    VEC_EACH (value, yields) ir_yield(self->outer->b, *value);
}

ir_list jam_trips(jam *self, const ir_value *loop, ir_value *first, ir_value *count, ir_list carried,
                  void (*step)(jam *, const ir_value *op, ir_value *trip, void *context), void *context) {
    ir_builder *b = self->outer->b;
    const ir_block *body = loop->blocks[0];
    ir_region trips = ir_begin_loop(b, count);
    VEC_EACH (value, carried) ir_carry(b, trips, *value);
    set_all(self, body->args.items + 1, loop->results.count, b->block->args.items + 1);
    set_alike(self, body->args.items[0], ir_binary(b, IR_ADD, first, ir_region_index(trips)));
    VEC_EACH (op, body->code) step(self, *op, ir_region_index(trips), context);
    yield_all(self, body);
    carried.items = ir_end(b, trips);
    return carried;
}

static void plain_step(jam *self, const ir_value *op, ir_value *trip, void *context) {
    (void)trip, (void)context;
    jam_op(self, op);
}

static void jam_loop(jam *self, const ir_value *op) {
    ir_builder *b = self->outer->b;
    ir_value *count = get_alike(self, op->operands[0]), *first = ir_int(b, count->type, 0);
    ir_list carried = get_all(self, op->operands + 1, op->results.count);
    if (self->launch->block.staged_bytes) first = jam_stage_loop(self, op, &carried);
    carried = jam_trips(self, op, first, ir_binary(b, IR_SUB, count, first), carried, plain_step, NULL);
    set_all(self, op->results.items, op->results.count, carried.items);
}

static void jam_if(jam *self, const ir_value *op) {
    ir_builder *b = self->outer->b;
    ir_region choice = rewrite_open(&self->copies.items[0].copying, op);
    for (size_t arm = 0; arm < 2; arm++) {
        if (arm) ir_else(b, choice);
        VEC_EACH (inner, op->blocks[arm]->code) jam_op(self, *inner);
        yield_all(self, op->blocks[arm]);
    }
    set_all(self, op->results.items, op->results.count, ir_end(b, choice));
}

static ir_value *holds_in_any(jam *self, ir_value *condition) {
    ir_builder *b = self->outer->b;
    ir_value *any = ir_bool(b, false);
    VEC_EACH (copy, self->copies) any = ir_binary(b, IR_OR, any, rewrite_get(&copy->copying, condition));
    return any;
}

// Whatever the analysis can see, all elements take a region alike if they meet in it.
static bool is_taken_alike(const jam *self, const ir_value *op) {
    for (size_t arm = 0; arm < 2 && op->blocks[arm]; arm++)
        if (ir_contains(op->blocks[arm], IR_BARRIER) || ir_contains(op->blocks[arm], IR_SHUFFLE)) return true;
    return !self->varies[op->id];
}

void jam_op(jam *self, const ir_value *op) {
    ir_builder *b = self->outer->b;
    if (op->op == IR_BARRIER && op->operand_count) {
        set_alike(self, op, lower_vote(b, holds_in_any(self, op->operands[0])));
    } else if (op->op == IR_BARRIER) {
        lower_barrier(b);
    } else if (op->op == IR_UNTIL && self->launch->block.staged_bytes) {
        lower_leave_together(&self->copies.items[0].copying, op);
    } else if (op->op == IR_UNTIL) {
        ir_until(b, get_alike(self, op->operands[0]));
    } else if (op->blocks[0] && is_taken_alike(self, op)) {
        (op->op == IR_LOOP ? jam_loop : jam_if)(self, op);
    } else {
        VEC_EACH (copy, self->copies) rewrite_op(&copy->copying, op);
    }
}

static void place_copies(jam *self) {
    ir_builder *b = self->outer->b;
    const ir_function *source = self->outer->source;
    lower_block block = self->launch->block;
    uint32_t across = self->width / block.columns, run = block.staged_bytes ? MIN(STAGED_RUN, block.columns) : 1;
    ir_value *left = ir_binary_int(b, IR_MUL, ir_binary_int(b, IR_UREM, self->thread, across), run);
    ir_value *top = ir_binary_int(b, IR_MUL, ir_binary_int(b, IR_UDIV, self->thread, across), block.rows);
    self->copies.count = (size_t)block.columns * block.rows;
    self->copies.items = NEW_ARRAY(b->memory, jam_copy, self->copies.count);
    for (uint32_t i = 0; i < self->copies.count; i++) {
        jam_copy *copy = &self->copies.items[i];
        uint32_t nth = i % block.columns;
        *copy = (jam_copy){rewrite_begin(b, source, copy_op, copy), self,
                           ir_binary_int(b, IR_ADD, left, nth / run * run * across + nth % run),
                           ir_binary_int(b, IR_ADD, top, i / block.columns)};
        memcpy((void *)copy->copying.values, (void *)self->outer->values, source->value_count * sizeof(ir_value *));
        rewrite_set(&copy->copying, self->slot, lower_scaled(b, copy->row, self->width, copy->column));
    }
}

static bool is_from_position(const jam *self, const ir_value *value, int depth) {
    if (ir_is_const(value) || self->outer->values[value->id] || value == self->slot) return true;
    bool is = ir_is_pure(value->op) && depth < DEEPEST_POSITION;
    for (size_t i = 0; i < value->operand_count && is; i++) is = is_from_position(self, value->operands[i], depth + 1);
    return is;
}

static void jam_once(jam *self, const ir_value *op) {
    if (ir_is_const(op) || self->copies.items[0].copying.values[op->id]) return;
    for (size_t i = 0; i < op->operand_count && (ir_is_pure(op->op) || op->op == IR_LOAD); i++)
        jam_once(self, op->operands[i]);
    jam_op(self, op);
}

// A compiler moves no load above a branch, and every division has one.
static void load_early(jam *self, const ir_block *body) {
    size_t loads = 0;
    VEC_EACH (item, body->code) {
        const ir_value *op = *item;
        if (op->op != IR_LOAD || loads >= MOST_EARLY_LOADS || !is_from_position(self, op->operands[0], 0)
            || !lower_only_reads(&self->outer->source->body, op->array))
            continue;
        jam_once(self, op);
        VEC_EACH (copy, self->copies) rewrite_get(&copy->copying, op)->index = IR_EARLY;
        loads += self->copies.count;
    }
}

static bool jam_tile(rewriter *r, const ir_value *op) {
    if (op->op != IR_FOREACH || !op->part) return false;
    jam *self = r->context;
    self->slot = op->blocks[0]->args.items[0];
    self->width = op->part;
    self->height = (uint32_t)op->operands[1]->constant.u / op->part;
    ir_region each = ir_begin_foreach(r->b, ir_i32(r->b, 0), ir_i32(r->b, self->launch->lanes));
    each.op->part = self->launch->block.staged_bytes ? STAGED_RESIDENTS : 0;
    self->thread = ir_region_index(each);
    place_copies(self);
    load_early(self, op->blocks[0]);
    VEC_EACH (inner, op->blocks[0]->code) jam_once(self, *inner);
    ir_end(r->b, each);
    return true;
}

ir_function *lower_jam(arena *memory, const ir_function *code, const lower_launch *launch) {
    ir_builder b = ir_builder_new(memory);
    jam self = {.launch = launch, .varies = ir_find_varying(memory, code)};
    rewriter r = rewrite_begin(&b, code, jam_tile, &self);
    self.outer = &r;
    return rewrite_whole(&r);
}
