// barriers.c: for a device whose lanes are vectors. A foreach with barriers becomes one foreach for each stretch, and
// the ifs and loops around the barriers, which all lanes take alike, move out to the task. A value that outlives its
// stretch is computed again if that is cheap, and otherwise kept in a shared array.
#include "analysis/cost.h"
#include "lower/variant.h"
#include "passes/rewrite.h"

enum { DEEPEST_RECOMPUTED = 5, DEAREST_RECOMPUTED = 5, DEEPEST_ADDRESS = 48 };

typedef struct {
    ir_region each;
    ir_value *lane;
} stretch;

typedef struct {
    const stretch *holder; // where the rewriter's value is valid; NULL if in the whole task
    const stretch *maker;  // where it was first computed, as `made`
    ir_value *made;
    const ir_array *kept;
} lifetime;

typedef struct {
    const ir_value *foreach;
    uint32_t lanes;
    stretch *open;
    lifetime *lives;         // by id
    uint32_t *store_count;   // per array
    uint32_t *lane_depths;   // by id: of an integer that depends on nothing but the lane; else 0
    const stretch **readers; // per array: the latest in which a lane loaded from another's place
    ir_block *prologue;
} splitter;

static const stretch between_stretches;

static bool holds_barrier(const ir_value *op) {
    return op->blocks[0]
           && (ir_contains(op->blocks[0], IR_BARRIER) || (op->blocks[1] && ir_contains(op->blocks[1], IR_BARRIER)));
}

static const ir_value *lane_of(const splitter *self) { return self->foreach->blocks[0]->args.items[0]; }

static void enter_stretch(rewriter *r) {
    splitter *self = r->context;
    if (self->open) return;
    self->open = NEW(r->b->memory, stretch);
    self->open->each = rewrite_open(r, self->foreach);
    self->open->lane = ir_region_index(self->open->each);
}

static void leave_stretch(rewriter *r) {
    splitter *self = r->context;
    if (self->open) ir_end(r->b, self->open->each);
    self->open = NULL;
}

static const ir_array *new_shared(ir_builder *b, ir_type type, uint32_t length) {
    return ir_shared(b, ir_layout_of(type), length);
}

// The store is added at the end of the stretch that made the value, which may be long closed.
static const ir_array *keep(rewriter *r, const ir_value *value) {
    splitter *self = r->context;
    lifetime *life = &self->lives[value->id];
    if (life->kept) return life->kept;
    ir_builder there = *r->b;
    there.block = life->maker->each.op->blocks[0];
    life->kept = new_shared(r->b, value->type, self->lanes);
    ir_store(&there, life->kept, life->maker->lane, life->made);
    return life->kept;
}

static bool is_recomputed(const splitter *self, const ir_value *value, int depth) {
    if (!self->lives[value->id].holder) return true;
    if (!ir_is_pure(value->op) || depth > DEEPEST_RECOMPUTED || ir_op_cost(value) > DEAREST_RECOMPUTED) return false;
    for (size_t i = 0; i < value->operand_count; i++)
        if (!is_recomputed(self, value->operands[i], depth + 1)) return false;
    return true;
}

// Makes the value valid in the open stretch. An address that stays in sight can become shuffles instead of a gather.
static ir_value *bring_for(rewriter *r, const ir_value *value, bool is_address) {
    splitter *self = r->context;
    lifetime *life = &self->lives[value->id];
    if (life->holder && life->holder != self->open) {
        if ((is_address && self->lane_depths[value->id]) || is_recomputed(self, value, 0)) {
            for (size_t i = 0; i < value->operand_count; i++) bring_for(r, value->operands[i], is_address);
            rewrite_copy(r, value);
        } else {
            rewrite_set(r, value, ir_load(r->b, keep(r, value), self->open->lane, 0));
        }
        life->holder = self->open;
    }
    return rewrite_get(r, value);
}

static ir_value *bring(rewriter *r, const ir_value *value) { return bring_for(r, value, false); }

static bool bring_operands(const ir_value *op, void *context) {
    for (size_t i = 0; i < op->operand_count; i++) bring_for(context, op->operands[i], op->op == IR_LOAD);
    for (size_t i = 0; i < 2 && op->blocks[i]; i++)
        VEC_EACH (yielded, op->blocks[i]->yields) bring(context, *yielded);
    return false;
}

// A value that all lanes agree on, outside any stretch.
static ir_value *agreed(rewriter *r, const ir_value *value) {
    splitter *self = r->context;
    leave_stretch(r);
    return self->lives[value->id].holder ? ir_load(r->b, keep(r, value), ir_i32(r->b, 0), 0) : rewrite_get(r, value);
}

static void note_made(rewriter *r, const ir_value *value) {
    splitter *self = r->context;
    self->lives[value->id] = (lifetime){self->open, self->open, r->values[value->id], NULL};
}

// An exchange in a loop leaves it to the loop's end to part one trip's loads from the next one's stores. Once the loop
// has been unrolled, nothing else would.
static bool overtakes_readers(const splitter *self, const ir_value *op) {
    return op->op == IR_STORE && op->array->space == IR_SPACE_SHARED && op->array->length == self->lanes
           && self->readers[op->array->id] == self->open;
}

static void copy_into_stretch(rewriter *r, const ir_value *op) {
    splitter *self = r->context;
    if (overtakes_readers(self, op)) leave_stretch(r);
    enter_stretch(r);
    if (op->op == IR_LOAD && op->operands[0] != lane_of(self)) self->readers[op->array->id] = self->open;
    ir_any_in(op, bring_operands, r);
    rewrite_op(r, op);
    note_made(r, op);
    VEC_EACH (result, op->results) note_made(r, *result);
    // What an exchange stores at the lane's own place is already kept.
    if (op->op != IR_STORE || op->array->space != IR_SPACE_SHARED || op->operands[0] != lane_of(self)) return;
    lifetime *life = &self->lives[op->operands[1]->id];
    if (self->store_count[op->array->id] == 1 && life->maker == self->open && !life->kept)
        life->kept = rewrite_array(r, op->array);
}

static void hand_over(rewriter *r, ir_value *const *values, ir_list receivers) {
    splitter *self = r->context;
    if (!receivers.count) return;
    enter_stretch(r);
    for (size_t i = 0; i < receivers.count; i++) bring(r, values[i]);
    for (size_t i = 0; i < receivers.count; i++)
        ir_store(r->b, self->lives[receivers.items[i]->id].kept, self->open->lane, rewrite_get(r, values[i]));
}

static void split_block(rewriter *r, const ir_block *block);

// A loop's carried values and its results share their arrays.
static void move_out(rewriter *r, const ir_value *op) {
    splitter *self = r->context;
    for (size_t i = 0; i < op->results.count; i++) {
        lifetime life = {.holder = &between_stretches,
                         .kept = new_shared(r->b, op->results.items[i]->type, self->lanes)};
        self->lives[op->results.items[i]->id] = life;
        if (op->op == IR_LOOP) self->lives[op->blocks[0]->args.items[i + 1]->id] = life;
    }
    if (op->op == IR_LOOP) hand_over(r, op->operands + 1, op->results);
    ir_value *control = agreed(r, op->operands[0]);
    ir_region region = op->op == IR_LOOP ? ir_begin_loop(r->b, control) : ir_begin_if(r->b, control);
    if (op->op == IR_LOOP) rewrite_set(r, op->blocks[0]->args.items[0], ir_region_index(region));
    for (size_t arm = 0; arm < 2 && op->blocks[arm]; arm++) {
        if (arm) ir_else(r->b, region);
        split_block(r, op->blocks[arm]);
        hand_over(r, op->blocks[arm]->yields.items, op->results);
        leave_stretch(r);
    }
    ir_end(r->b, region);
}

// A vote is never taken back, so its cell is cleared once, before the first stretch.
static void take_vote(rewriter *r, const ir_value *barrier) {
    splitter *self = r->context;
    ir_builder before = *r->b;
    before.block = self->prologue;
    const ir_array *cell = new_shared(r->b, IR_BOOL, 1);
    ir_value *zero = ir_i32(r->b, 0);
    ir_store(&before, cell, zero, ir_bool(r->b, false));
    enter_stretch(r);
    ir_region if_voted = ir_begin_if(r->b, bring(r, barrier->operands[0]));
    if_voted.op->rare = true;
    ir_store(r->b, cell, zero, ir_bool(r->b, true));
    ir_end(r->b, if_voted);
    leave_stretch(r);
    rewrite_set(r, barrier, ir_load(r->b, cell, zero, 0));
}

static bool is_task_wide(const splitter *self, const ir_value *op) {
    for (size_t i = 0; i < op->operand_count; i++)
        if (self->lives[op->operands[i]->id].holder || op->operands[i] == lane_of(self)) return false;
    return ir_is_pure(op->op) || op->op == IR_LEAST;
}

static void compute_for_task(rewriter *r, const ir_value *op) {
    const splitter *self = r->context;
    ir_block *here = r->b->block;
    if (self->open) r->b->block = self->open->each.outer;
    rewrite_copy(r, op);
    r->b->block = here;
}

static void split_block(rewriter *r, const ir_block *block) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        if (op->op == IR_BARRIER) {
            if (op->operand_count) take_vote(r, op);
            leave_stretch(r);
        } else if (op->op == IR_UNTIL) {
            ir_until(r->b, agreed(r, op->operands[0]));
        } else if (holds_barrier(op)) {
            move_out(r, op);
        } else if (is_task_wide(r->context, op)) {
            compute_for_task(r, op);
        } else {
            copy_into_stretch(r, op);
        }
    }
}

// Each lane has its own column of what was a local array.
static bool share_local(rewriter *r, const ir_value *op) {
    const splitter *self = r->context;
    if (!r->arrays[op->array->id])
        r->arrays[op->array->id] =
            new_shared(r->b, ir_stored_type(op->array->layout, 0), op->array->length * self->lanes);
    ir_value **operands = rewrite_operands(r, op), *lane = self->open->lane;
    operands[0] = ir_binary(r->b, IR_ADD,
                            ir_binary_int(r->b, IR_MUL, ir_convert(r->b, lane->type, operands[0]), self->lanes), lane);
    return rewrite_with(r, op, operands);
}

static bool split_op(rewriter *r, const ir_value *op) {
    splitter *self = r->context;
    if (self->open) return ir_has_array(op->op) && op->array->space == IR_SPACE_LOCAL && share_local(r, op);
    if (op->op != IR_FOREACH || !holds_barrier(op)) return false;
    self->foreach = op;
    self->lanes = (uint32_t)op->operands[1]->constant.u;
    ir_region prologue = ir_begin_foreach(r->b, ir_i32(r->b, 0), ir_i32(r->b, 1));
    prologue.op->index = IR_IN_ORDER;
    self->prologue = r->b->block;
    ir_end(r->b, prologue);
    split_block(r, op->blocks[0]);
    leave_stretch(r);
    return true;
}

static bool survey_op(const ir_value *op, void *context) {
    splitter *self = context;
    if (ir_writes_array(op)) self->store_count[op->array->id]++;
    if (op->op == IR_FOREACH) self->lane_depths[op->blocks[0]->args.items[0]->id] = 1;
    if (!ir_is_pure(op->op) || ir_is_float(op->type)) return false;
    uint32_t depth = 0;
    for (size_t i = 0; i < op->operand_count; i++) {
        uint32_t own = ir_is_const(op->operands[i]) ? 1 : self->lane_depths[op->operands[i]->id];
        if (!own || own == DEEPEST_ADDRESS) return false;
        depth = MAX(depth, own);
    }
    self->lane_depths[op->id] = depth + 1;
    return false;
}

ir_function *lower_split_at_barriers(arena *memory, const ir_function *code) {
    splitter self = {.lives = NEW_ARRAY(memory, lifetime, code->value_count),
                     .lane_depths = NEW_ARRAY(memory, uint32_t, code->value_count),
                     .readers = NEW_ARRAY(memory, const stretch *, code->arrays.count),
                     .store_count = NEW_ARRAY(memory, uint32_t, code->arrays.count)};
    ir_any(&code->body, survey_op, &self);
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, split_op, &self);
    return rewrite_whole(&r);
}
