// tile_cut.c: tiles are as large as the cache lets their rings be, and few and even, since each computes its halo
// again.
#include "lower/tile_cut.h"

#include "analysis/cost.h"

enum {
    RING_BYTES = 512 << 10, // of a task
    DEEP_ROW_BYTES = 4 << 10,
    LONGEST_STRIP = 4096,
    LONGEST_STRIP_OF_VOLUME = 256,
    FEWEST_ROWS_ACROSS = 8,
    STRIP_ALIGNMENT = 64,
    SMALL_STRIDE = 8, // short rows come in batches, so that none is loaded while its stores are still under way
    TASKS_PER_WORKER = 4,
    ROWS_PER_HALO_ROW = 12,
};

typedef struct {
    lowering *lowered;
    const plan_step *step;
    tile_cut cut;
    uint32_t fitting, padding;      // the elements of a slot that the cache holds; the columns on each side of a strip
    ir_value *workers, *worthwhile; // in the setup, as are the rest
    ir_value *size[IR_MAX_AXES], *count[IR_MAX_AXES], *pitch;
} cutter;

static int64_t halo_of(const cutter *self, uint32_t axis) {
    return self->step->tiling->reach[axis].high - self->step->tiling->reach[axis].low;
}

static ir_value *host_side(const cutter *self, uint32_t axis) {
    return lower_host_side(self->lowered, self->cut.domain, plan_tile_axis(self->cut.axes, axis));
}

static void find_workers(cutter *self) {
    ir_builder *b = &self->lowered->host;
    uint64_t cost = 1;
    VEC_EACH (stage, self->step->stages) cost += ir_block_cost(&(*stage)->body->body);
    ir_value *least = ir_i64(b, (int64_t)(LOWER_LEAST_TASK_COST / cost) + 1);
    self->worthwhile = lower_divide_up(b, lower_host_count(self->lowered, self->cut.domain), least);
    self->workers = ir_binary_int(b, IR_MIN, self->worthwhile, self->lowered->target->workers);
}

// Into equal pieces of at most `longest`, as many for each worker.
static void cut_evenly(cutter *self, uint32_t axis, ir_value *longest, int64_t alignment) {
    ir_builder *b = &self->lowered->host;
    ir_value *side = host_side(self, axis), *count = lower_divide_up(b, side, longest);
    count = ir_select(b, ir_binary(b, IR_LT, self->workers, count), lower_round_up(b, count, self->workers), count);
    self->size[axis] = lower_round_up(b, lower_divide_up(b, side, count), ir_i64(b, alignment));
    self->count[axis] = lower_divide_up(b, side, self->size[axis]);
}

static uint32_t longest_strip(const cutter *self) {
    if (self->step->tiling->whole_rows) return PLAN_WIDE_WIDTH;
    if (self->cut.axes == IR_MAX_AXES) return LONGEST_STRIP_OF_VOLUME;
    uint32_t longest = MIN(self->fitting, LONGEST_STRIP);
    // In a deep chain, the few rows that a stage touches should still be in the first cache when the next one starts.
    if (self->step->stages.count >= TILE_DEEP_STAGES)
        longest = MIN(longest, DEEP_ROW_BYTES * self->cut.rings.rows / MAX(self->cut.rings.column_bytes, 1));
    return MAX(longest / STRIP_ALIGNMENT, 1) * STRIP_ALIGNMENT;
}

static void cut_along_and_across(cutter *self) {
    ir_builder *b = &self->lowered->host;
    uint32_t longest = longest_strip(self);
    uint32_t spare =
        2 * self->padding + self->lowered->target->lanes; // with one vector to spread rows over the cache's sets
    cut_evenly(self, PLAN_ALONG, ir_i64(b, longest), STRIP_ALIGNMENT);
    self->pitch = ir_binary_int(b, IR_ADD, self->size[PLAN_ALONG], spare);
    self->cut.most_slot = longest + spare;
    self->size[PLAN_ACROSS] = self->count[PLAN_ACROSS] = ir_i64(b, 1);
    if (self->cut.axes < IR_MAX_AXES) return;
    int64_t halo = halo_of(self, PLAN_ACROSS);
    ir_value *rows = ir_binary_int(b, IR_SUB, ir_binary(b, IR_DIV, ir_i64(b, self->fitting), self->pitch), halo);
    cut_evenly(self, PLAN_ACROSS, ir_binary_int(b, IR_MAX, rows, FEWEST_ROWS_ACROSS), 1);
    self->cut.most_slot = MAX(self->fitting, self->cut.most_slot * (uint32_t)(FEWEST_ROWS_ACROSS + halo));
}

static void cut_down(cutter *self) {
    ir_builder *b = &self->lowered->host;
    ir_value *side = host_side(self, PLAN_DOWN),
             *columns = ir_binary(b, IR_MUL, self->count[PLAN_ALONG], self->count[PLAN_ACROSS]);
    ir_value *enough = lower_divide_up(b, self->workers, columns);
    ir_value *rounds = ir_binary(
        b, IR_DIV, side, ir_binary_int(b, IR_MUL, enough, MAX(halo_of(self, PLAN_DOWN), 1) * ROWS_PER_HALO_ROW));
    rounds = ir_binary(b, IR_MIN, rounds, ir_binary(b, IR_DIV, self->worthwhile, self->workers));
    rounds = ir_binary_int(b, IR_MAX, ir_binary_int(b, IR_MIN, rounds, TASKS_PER_WORKER), 1);
    self->size[PLAN_DOWN] = lower_divide_up(b, side, ir_binary(b, IR_MUL, enough, rounds));
    self->count[PLAN_DOWN] = lower_divide_up(b, side, self->size[PLAN_DOWN]);
    self->cut.host_tasks = ir_binary(b, IR_MUL, columns, self->count[PLAN_DOWN]);
}

static void place_task(cutter *self) {
    static const uint32_t order[] = {PLAN_ALONG, PLAN_ACROSS, PLAN_DOWN};
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    tile_cut *cut = &self->cut;
    ir_value *task = lower_task(lowered, IR_I32);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        uint32_t axis = order[i];
        ir_value *count = lower_pass(lowered, self->count[axis], IR_I32),
                 *size = lower_pass(lowered, self->size[axis], IR_I32);
        cut->sides[axis] = lower_side(lowered, cut->domain, plan_tile_axis(cut->axes, axis), IR_I32);
        cut->own[axis] = lower_nth_range(b, ir_binary(b, IR_REM, task, count), size, cut->sides[axis]);
        task = ir_binary(b, IR_DIV, task, count);
    }
    cut->pitch = lower_pass(lowered, self->pitch, IR_I32);
    cut->slot = ir_binary(
        b, IR_MUL, cut->pitch,
        ir_binary_int(b, IR_ADD, lower_pass(lowered, self->size[PLAN_ACROSS], IR_I32), halo_of(self, PLAN_ACROSS)));
    ir_value *first_row =
        ir_binary_int(b, IR_ADD, cut->own[PLAN_ACROSS].first, self->step->tiling->reach[PLAN_ACROSS].low);
    cut->origin = ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, first_row, cut->pitch),
                            ir_binary_int(b, IR_SUB, cut->own[PLAN_ALONG].first, self->padding));
}

tile_cut tile_cut_new(lowering *lowered, const plan_step *step) {
    cutter self = {lowered, step,
                   .cut = {.domain = step->stages.items[0]->domain, .axes = step->stages.items[0]->kernel->axes}};
    tile_cut *cut = &self.cut;
    cut->is_small = lowered->planned->graph->extents.items[cut->domain].small;
    cut->stride = cut->axes != 2 ? 1 : cut->is_small ? SMALL_STRIDE : step->stages.count >= TILE_DEEP_STAGES ? 2 : 1;
    cut->rings = rings_lay_out(lowered->memory, lowered->planned, step, cut->stride);
    plan_reach along = step->tiling->reach[PLAN_ALONG];
    uint32_t lanes = lowered->target->lanes;
    self.fitting = RING_BYTES / MAX(cut->rings.column_bytes, 1);
    self.padding = ((uint32_t)MAX(-along.low, along.high) + lanes - 1) / lanes * lanes + lanes;
    find_workers(&self);
    cut_along_and_across(&self);
    cut_down(&self);
    place_task(&self);
    return self.cut;
}
