// stage.c: in a loop that a whole tile runs together, a load whose index depends on the column but not on the row, or
// the other way round, or in a flat tile on neither, is made once by the workgroup. Trips go in batches: while one is
// computed from workgroup memory, the next is on its way into registers. Only a load that every trip makes is staged,
// so nothing new is read.
#include "lower/gpu/gpu.h"
#include "lower/gpu/jam.h"

enum {
    LONGEST_BATCH = 16,
    SHORTEST_BATCH = 4,      // which still gives each thread something to load
    MOST_BATCH_OPS = 1024,   // of a thread, on floats
    MOST_UNROLLED_OPS = 256, // likewise, in a flat tile
    PADDING = 4,             // of a trip's values, so that neighbouring trips fall in different banks
    DEEPEST_INDEX = 8,
    ON_TRIP = 4,
    ON_OTHERS = 8,
};

typedef struct {
    const ir_value *load;
    jam_axis axis;
    uint32_t side, pitch; // of one trip's values
    const ir_array *held; // two batches
} staged_load;

typedef struct {
    jam *tile;
    ir_builder *b;
    const ir_value *loop;
    bool is_flat;   // the tile is one row, and shares what depends on the trip alone
    uint32_t batch; // trips
    VEC(staged_load) loads;
    ir_value *half;    // of the arrays, which the current batch is in
    ir_value *done;    // of its trips
    uint32_t unrolled; // trips of a flat tile
} staging;

static bool is_from_outside(const staging *self, const ir_value *value) {
    return ir_is_const(value) || self->tile->outer->values[value->id];
}

static bool defines(const ir_value *op, void *value) {
    return op == value || (((ir_value *)value)->op == IR_RESULT && ((ir_value *)value)->owner == op);
}

static unsigned dependence(const staging *self, const ir_value *value, int depth) {
    if (is_from_outside(self, value)) return 0;
    if (jam_axis_of(self->tile, value)) return jam_axis_of(self->tile, value);
    if (value->op == IR_ARG && value->owner == self->loop) return value->index ? ON_OTHERS : ON_TRIP;
    if (!ir_is_pure(value->op))
        return self->tile->varies[value->id] || ir_any(self->loop->blocks[0], defines, (void *)value) ? ON_OTHERS : 0;
    unsigned found = depth == DEEPEST_INDEX ? ON_OTHERS : 0;
    for (size_t i = 0; i < value->operand_count && !(found & ON_OTHERS); i++)
        found |= dependence(self, value->operands[i], depth + 1);
    return found;
}

// The value at another column or row, and in another trip.
static ir_value *evaluate(const staging *self, const ir_value *value, ir_value *position, ir_value *trip) {
    if (jam_axis_of(self->tile, value)) return position;
    if (value == self->loop->blocks[0]->args.items[0]) return trip;
    if (is_from_outside(self, value) || !ir_is_pure(value->op))
        return rewrite_get(&self->tile->copies.items[0].copying, value);
    ir_value *operands[3];
    for (size_t i = 0; i < value->operand_count; i++) operands[i] = evaluate(self, value->operands[i], position, trip);
    return ir_emit(self->b, *value, operands, value->operand_count);
}

// Whether neighbouring trips, rather than neighbouring positions, load neighbouring records.
static bool runs_along_trips(const staging *self, const ir_value *index) {
    while (!self->is_flat
           && (index->op == IR_ADD || index->op == IR_MIN || index->op == IR_MAX || index->op == IR_CONVERT))
        index = index->operands[!(dependence(self, index->operands[0], 0) & ON_TRIP)];
    return self->is_flat || index->op == IR_ARG;
}

// Returns whether there is room for all that could be staged.
static bool find_loads(staging *self) {
    self->loads.count = 0;
    uint32_t bytes = 0;
    VEC_EACH (item, self->loop->blocks[0]->code) {
        const ir_value *op = *item;
        if (op->op == IR_UNTIL) {
            self->loads.count = 0;
            return true;
        }
        if (op->op != IR_LOAD) continue;
        unsigned axis = dependence(self, op->operands[0], 0) ^ ON_TRIP;
        if ((self->is_flat ? axis != 0 : axis != JAM_COLUMN && axis != JAM_ROW)
            || !lower_only_reads(&self->tile->outer->source->body, op->array))
            continue;
        uint32_t side = self->is_flat ? 1 : axis == JAM_COLUMN ? self->tile->width : self->tile->height;
        staged_load load = {op, axis, side, self->is_flat ? 1 : side + PADDING, NULL};
        bytes += 2 * self->batch * load.pitch * ir_type_bits(op->type) / 8;
        if (bytes <= self->tile->launch->block.staged_bytes) VEC_PUSH(self->b->memory, &self->loads, load);
    }
    return bytes <= self->tile->launch->block.staged_bytes;
}

static void choose_batch(staging *self) {
    size_t ops = 0;
    VEC_EACH (op, self->loop->blocks[0]->code)
        ops += ir_is_pure((*op)->op) && ir_is_float((*op)->type) ? self->tile->copies.count : 0;
    self->batch = self->is_flat                           ? self->tile->launch->lanes
                  : ops * LONGEST_BATCH <= MOST_BATCH_OPS ? LONGEST_BATCH
                                                          : LONGEST_BATCH / 2;
    for (self->unrolled = LONGEST_BATCH; self->unrolled > 1 && self->unrolled * ops > MOST_UNROLLED_OPS;)
        self->unrolled /= 2;
    while (!find_loads(self) && !self->is_flat && self->batch > SHORTEST_BATCH) self->batch /= 2;
}

typedef struct {
    ir_value *position, *trip;
} batch_cell;

static uint32_t cells_a_thread(const staging *self, const staged_load *load) {
    return load->side * self->batch / self->tile->launch->lanes;
}

static batch_cell nth_cell(const staging *self, const staged_load *load, uint32_t nth) {
    ir_builder *b = self->b;
    bool along_trips = runs_along_trips(self, load->load->operands[0]);
    uint32_t run = along_trips ? self->batch : load->side;
    ir_value *along = ir_binary_int(b, IR_UREM, self->tile->thread, run);
    ir_value *across = ir_binary_int(b, IR_ADD, ir_binary_int(b, IR_UDIV, self->tile->thread, run),
                                     nth * self->tile->launch->lanes / run);
    return along_trips ? (batch_cell){across, along} : (batch_cell){along, across};
}

static ir_value *held_index(const staging *self, const staged_load *load, batch_cell cell) {
    int64_t pitch = load->pitch;
    ir_value *start = ir_binary_int(self->b, IR_MUL, self->half, self->batch * pitch);
    return lower_sum(self->b, lower_sum(self->b, start, cell.position),
                     ir_binary_int(self->b, IR_MUL, cell.trip, pitch));
}

static ir_list fetch_batch(const staging *self, ir_value *batch) {
    ir_builder *b = self->b;
    ir_list fetched = {0};
    VEC_EACH (load, self->loads) {
        const ir_array *array = rewrite_array(self->tile->outer, load->load->array);
        for (uint32_t nth = 0; nth < cells_a_thread(self, load); nth++) {
            batch_cell cell = nth_cell(self, load, nth);
            ir_value *trip = lower_scaled(b, batch, self->batch, ir_convert(b, batch->type, cell.trip));
            ir_value *index = evaluate(self, load->load->operands[0], cell.position, trip);
            VEC_PUSH(b->memory, &fetched, ir_load(b, array, index, load->load->part));
        }
    }
    return fetched;
}

static void hold_batch(const staging *self, ir_list fetched) {
    size_t next = 0;
    VEC_EACH (load, self->loads)
        for (uint32_t nth = 0; nth < cells_a_thread(self, load) && next < fetched.count; nth++)
            ir_store(self->b, load->held, held_index(self, load, nth_cell(self, load, nth)), fetched.items[next++]);
    lower_barrier(self->b);
}

static void staged_step(jam *tile, const ir_value *op, ir_value *trip, void *context) {
    const staging *self = context;
    trip = ir_binary(self->b, IR_ADD, self->done, ir_convert(self->b, IR_I32, trip));
    VEC_EACH (load, self->loads) {
        if (load->load != op) continue;
        for (size_t i = 0; i < tile->copies.count; i++) {
            jam_copy *copy = &tile->copies.items[i];
            uint32_t columns = tile->launch->block.columns;
            jam_copy *first = &tile->copies.items[load->axis == JAM_COLUMN ? i % columns : i - i % columns];
            batch_cell cell = {self->is_flat              ? ir_i32(self->b, 0)
                               : load->axis == JAM_COLUMN ? copy->column
                                                          : copy->row,
                               trip};
            rewrite_set(&copy->copying, op,
                        first == copy ? ir_load(self->b, load->held, held_index(self, load, cell), 0)
                                      : rewrite_get(&first->copying, op));
        }
        return;
    }
    jam_op(tile, op);
}

static ir_list run_trips(staging *self, ir_value *batch, ir_value *done, uint32_t count, ir_list carried) {
    ir_builder *b = self->b;
    self->done = done;
    ir_value *first = lower_scaled(b, batch, self->batch, ir_convert(b, batch->type, done));
    return jam_trips(self->tile, self->loop, first, ir_int(b, batch->type, count), carried, staged_step, self);
}

// A block's trips are long, so the compiler would not unroll them, and a flat tile's too few at a time.
static ir_list run_batch(staging *self, ir_value *batch, ir_list carried) {
    ir_builder *b = self->b;
    if (!self->is_flat) {
        for (uint32_t done = 0; done < self->batch; done++)
            carried = run_trips(self, batch, ir_i32(b, done), 1, carried);
        return carried;
    }
    ir_region each = ir_begin_loop(b, ir_i32(b, self->batch / self->unrolled));
    VEC_EACH (value, carried) ir_carry(b, each, *value);
    carried.items = b->block->args.items + 1;
    carried = run_trips(self, batch, ir_binary_int(b, IR_MUL, ir_region_index(each), self->unrolled), self->unrolled,
                        carried);
    VEC_EACH (value, carried) ir_yield(b, *value);
    carried.items = ir_end(b, each);
    return carried;
}

static ir_list run_batches(staging *self, ir_value *batches, ir_list carried) {
    ir_builder *b = self->b;
    lower_barrier(b); // an earlier run of this loop may still be reading
    self->half = ir_i32(b, 0);
    hold_batch(self, fetch_batch(self, ir_int(b, batches->type, 0)));
    ir_region each = ir_begin_loop(b, batches);
    VEC_EACH (value, carried) ir_carry(b, each, *value);
    carried.items = b->block->args.items + 1;
    ir_value *batch = ir_region_index(each), *last = ir_binary_int(b, IR_SUB, batches, 1);
    ir_list next = fetch_batch(self, ir_binary(b, IR_MIN, ir_binary_int(b, IR_ADD, batch, 1), last));
    self->half = ir_binary_int(b, IR_AND, ir_convert(b, IR_I32, batch), 1);
    carried = run_batch(self, batch, carried);
    self->half = ir_binary_int(b, IR_XOR, self->half, 1);
    hold_batch(self, next);
    VEC_EACH (value, carried) ir_yield(b, *value);
    carried.items = ir_end(b, each);
    return carried;
}

ir_value *jam_stage_loop(jam *tile, const ir_value *loop, ir_list *carried) {
    ir_builder *b = tile->outer->b;
    staging self = {.tile = tile, .b = b, .loop = loop, .is_flat = tile->height == 1};
    ir_value *count = rewrite_get(&tile->copies.items[0].copying, loop->operands[0]);
    if (!tile->has_staged) choose_batch(&self);
    if (!self.loads.count) return ir_int(b, count->type, 0);
    tile->has_staged = true;
    VEC_EACH (load, self.loads)
        load->held = ir_array_new(b, (ir_array){.space = IR_SPACE_SHARED,
                                                .layout = ir_layout_of(load->load->type),
                                                .length = 2 * self.batch * load->pitch});
    ir_value *batches = ir_binary_int(b, IR_UDIV, ir_binary_int(b, IR_MAX, count, 0), self.batch);
    ir_region if_any = ir_begin_if(b, ir_binary_int(b, IR_NE, batches, 0));
    ir_list after = run_batches(&self, batches, *carried);
    VEC_EACH (value, after) ir_yield(b, *value);
    ir_else(b, if_any);
    VEC_EACH (value, *carried) ir_yield(b, *value);
    carried->items = ir_end(b, if_any);
    return ir_binary_int(b, IR_MUL, batches, self.batch);
}
