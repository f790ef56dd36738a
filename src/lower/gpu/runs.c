// runs.c: a round for cells that have many pairs in a batch. Each subgroup has a slot, and each slot takes one of the
// cells that hash to it. The pairs of those cells are sorted stably into runs, behind their totals so far. One lane
// then adds each scalar of a run with nothing between its adds, which is as fast as their order allows.
#include "lower/gpu/runs.h"

enum {
    STRIDE = RUNS_STRIDE,
    COUNTS_PITCH = TEAM_SUBGROUP + 1,
    LONG_RUN = 16,
    PADDING = 4, // so that the scalars of a run lie in different banks
};

static uint32_t pitch_of(uint32_t lanes) { return lanes + (lanes / TEAM_SUBGROUP + 1) * STRIDE + PADDING; }

size_t runs_bytes(ir_layout totals, uint32_t lanes) {
    return (size_t)pitch_of(lanes) * totals.bytes + sizeof(int32_t) * lanes / TEAM_SUBGROUP * (COUNTS_PITCH + 4);
}

cell_runs runs_begin(team *threads, ir_layout totals) {
    lowering *lowered = threads->lowered;
    cell_runs self = {.threads = threads,
                      .totals = totals,
                      .cells = lower_shared(lowered, IR_I32, threads->subgroups + 1),
                      .bounds = lower_shared(lowered, IR_I32, threads->subgroups),
                      .counts = lower_shared(lowered, IR_I32, threads->subgroups * COUNTS_PITCH),
                      .top = lower_shared(lowered, IR_I32, 1)};
    for (ir_type type = IR_I32; type <= IR_F64; type++) {
        uint32_t count = bands_count_of_type(totals, totals.count, type);
        if (count) self.scalars[type] = lower_shared(lowered, type, count * pitch_of(lowered->lanes));
    }
    return self;
}

static ir_value *scalar_index(const cell_runs *self, size_t part, ir_value *position) {
    int64_t earlier = bands_count_of_type(self->totals, part, ir_stored_type(self->totals, part));
    return ir_binary_int(self->threads->b, IR_ADD, position, earlier * pitch_of(self->threads->lowered->lanes));
}

static void put_if(const cell_runs *self, ir_value *condition, ir_value *position, ir_list scalars) {
    ir_builder *b = self->threads->b;
    ir_region if_wanted = ir_begin_if(b, condition);
    for (size_t part = 0; part < scalars.count; part++)
        ir_store(b, self->scalars[ir_stored_type(self->totals, part)], scalar_index(self, part, position),
                 scalars.items[part]);
    ir_end(b, if_wanted);
}

static void store_if(ir_builder *b, ir_value *condition, const ir_array *array, ir_value *index, ir_value *value) {
    ir_region if_wanted = ir_begin_if(b, condition);
    ir_store(b, array, index, value);
    ir_end(b, if_wanted);
}

// Returns whether the pair's cell has got its slot. Any of the cells that race for one will do.
static ir_value *claim_slot(const cell_runs *self, ir_value *slot, ir_value *cell, ir_value *waits) {
    const team *threads = self->threads;
    ir_builder *b = threads->b;
    store_if(b, waits, self->cells, slot, cell);
    store_if(b, ir_binary_int(b, IR_EQ, threads->thread, 0), self->cells, ir_i32(b, threads->subgroups), cell);
    ir_store(b, self->counts, lower_scaled(b, threads->subgroup, COUNTS_PITCH, threads->lane), ir_i32(b, 0));
    store_if(b, ir_binary_int(b, IR_EQ, threads->thread, 0), self->top, ir_i32(b, 0), ir_i32(b, 0));
    lower_barrier(b);
    return ir_binary(b, IR_AND, waits, ir_binary(b, IR_EQ, ir_load(b, self->cells, slot, 0), cell));
}

// Each subgroup finds room for the run of its slot, turns the slot's counts into positions, and writes the run's two
// ends. Returns how many pairs it has.
static ir_value *lay_out_run(const cell_runs *self) {
    team *threads = self->threads;
    lowering *lowered = threads->lowered;
    ir_builder *b = threads->b;
    ir_value *own = lower_scaled(b, threads->subgroup, COUNTS_PITCH, threads->lane);
    ir_value *count = ir_load(b, self->counts, own, 0), *last = ir_i32(b, TEAM_SUBGROUP - 1);
    ir_list end = team_running_totals(threads, IR_COMBINE_SUM, lower_list_of(lowered, count));
    ir_value *length = team_shuffle(threads, end, last).items[0];
    ir_value *is_used = ir_binary_int(b, IR_NE, length, 0);
    ir_value *strides = ir_binary(b, IR_ADD, ir_binary_int(b, IR_UDIV, length, STRIDE), ir_convert(b, IR_I32, is_used));
    ir_region if_last = ir_begin_if(b, ir_binary(b, IR_EQ, threads->lane, last));
    ir_value *first = lower_atomic(b, IR_I32, IR_COMBINE_SUM, self->top, ir_i32(b, 0), strides);
    ir_store(b, self->bounds, threads->subgroup, lower_scaled(b, first, 1 << SEGMENT_BITS, strides));
    ir_region if_used = ir_begin_if(b, is_used);
    put_if(self, is_used, ir_binary_int(b, IR_MUL, first, STRIDE),
           self->load(self->context, ir_load(b, self->cells, threads->subgroup, 0)));
    ir_end(b, if_used);
    ir_yield(b, first);
    ir_else(b, if_last);
    ir_yield(b, ir_i32(b, 0));
    first = team_shuffle(threads, lower_list_of(lowered, ir_end(b, if_last)[0]), last).items[0];

    ir_value *start = lower_scaled(b, first, STRIDE, ir_i32(b, 1)),
             *beyond = ir_binary(b, IR_ADD, length, threads->lane);
    ir_store(b, self->counts, own, ir_binary(b, IR_ADD, start, ir_binary(b, IR_SUB, end.items[0], count)));
    put_if(self, ir_binary(b, IR_LT, beyond, lower_scaled(b, strides, STRIDE, ir_i32(b, -1))),
           ir_binary(b, IR_ADD, start, beyond), lower_identities(lowered, self->totals, IR_COMBINE_SUM));
    return length;
}

// Each load is made a window ahead of its add, so the last ones are of what follows the run.
ir_value *runs_add_strides(lowering *lowered, ir_value *total, const ir_array *scalars, ir_value *start,
                           ir_value *strides) {
    ir_builder *b = &lowered->code;
    int64_t window = scalars->layout.bytes > sizeof(float) ? STRIDE / 2 : STRIDE;
    ir_list held = {0};
    for (int64_t i = 0; i < window; i++)
        VEC_PUSH(b->memory, &held, ir_load(b, scalars, ir_binary_int(b, IR_ADD, start, i), 0));
    lower_load_early(held); // or the compiler would carry their addresses instead
    ir_region each = lower_begin_bounded_loop(b, ir_binary_int(b, IR_MUL, strides, STRIDE / window));
    held = lower_carry_all(lowered, each, held);
    total = ir_carry(b, each, total);
    ir_value *next = lower_scaled(b, ir_region_index(each), window, start);
    VEC_EACH (scalar, held) {
        total = lower_combine(b, IR_COMBINE_SUM, total, *scalar);
        ir_yield(b, ir_load(b, scalars, ir_binary_int(b, IR_ADD, next, window + (scalar - held.items)), 0));
    }
    ir_yield(b, total);
    return ir_end(b, each)[window];
}

// Integers may be added in any order, so a lane takes one place of every stride.
static ir_value *add_column(lowering *lowered, ir_value *total, const ir_array *scalars, ir_value *start,
                            ir_value *strides) {
    ir_builder *b = &lowered->code;
    ir_region each = lower_begin_bounded_loop(b, strides);
    total = ir_carry(b, each, total);
    ir_yield(
        b, ir_binary(b, IR_ADD, total, ir_load(b, scalars, lower_scaled(b, ir_region_index(each), STRIDE, start), 0)));
    return ir_end(b, each)[0];
}

static uint32_t lanes_a_scalar(ir_type type) { return ir_is_float(type) ? 1 : STRIDE; }

// Each lane leaves its sum where it began. Each turn goes to another subgroup, so that a long run takes no longer for
// having several.
static void add_scalars(const cell_runs *self, ir_type type, uint32_t first_scalar, uint32_t turn) {
    const team *threads = self->threads;
    ir_builder *b = threads->b;
    ir_value *slot =
        ir_binary_int(b, IR_AND, ir_binary_int(b, IR_ADD, threads->subgroup, turn), threads->subgroups - 1);
    ir_value *bounds = ir_load(b, self->bounds, slot, 0);
    ir_value *scalar =
        ir_binary_int(b, IR_ADD, ir_binary_int(b, IR_UDIV, threads->lane, lanes_a_scalar(type)), first_scalar);
    ir_value *strides = ir_binary_int(b, IR_AND, bounds, (1 << SEGMENT_BITS) - 1);
    ir_value *is_real = ir_binary_int(b, IR_LT, scalar, bands_count_of_type(self->totals, self->totals.count, type));
    ir_region if_real = ir_begin_if(b, ir_binary(b, IR_AND, is_real, ir_binary_int(b, IR_NE, strides, 0)));
    ir_value *start = lower_scaled(b, ir_binary_int(b, IR_USHR, bounds, SEGMENT_BITS), STRIDE,
                                   ir_binary_int(b, IR_UREM, threads->lane, lanes_a_scalar(type)));
    start = lower_scaled(b, scalar, pitch_of(threads->lowered->lanes), start);
    ir_value *none = ir_const(b, type, ir_combine_identity(IR_COMBINE_SUM, type));
    ir_value *sum = (ir_is_float(type) ? runs_add_strides : add_column)(threads->lowered, none, self->scalars[type],
                                                                        start, strides);
    ir_store(b, self->scalars[type], start, sum);
    ir_end(b, if_real);
}

static void add_runs(const cell_runs *self) {
    uint32_t turn = 0;
    for (ir_type type = IR_I32; type <= IR_F64; type++)
        for (uint32_t first = 0; first < bands_count_of_type(self->totals, self->totals.count, type);
             first += TEAM_SUBGROUP / lanes_a_scalar(type))
            add_scalars(self, type, first, turn++);
}

static ir_value *get(const cell_runs *self, size_t part, ir_value *position) {
    return ir_load(self->threads->b, self->scalars[ir_stored_type(self->totals, part)],
                   scalar_index(self, part, position), 0);
}

static ir_list get_all(const cell_runs *self, ir_value *position) {
    ir_list scalars = {0};
    for (size_t part = 0; part < self->totals.count; part++)
        VEC_PUSH(self->threads->b->memory, &scalars, get(self, part, position));
    return scalars;
}

static void store_sums(const cell_runs *self, ir_value *length) {
    const team *threads = self->threads;
    ir_builder *b = threads->b;
    ir_region if_used = ir_begin_if(
        b, ir_binary(b, IR_AND, ir_binary_int(b, IR_EQ, threads->lane, 0), ir_binary_int(b, IR_NE, length, 0)));
    ir_value *first = ir_binary_int(b, IR_USHR, ir_load(b, self->bounds, threads->subgroup, 0), SEGMENT_BITS);
    ir_list sums = get_all(self, ir_binary_int(b, IR_MUL, first, STRIDE));
    for (size_t part = 0; part < sums.count; part++)
        for (uint32_t lane = 1; lane < lanes_a_scalar(sums.items[part]->type); lane++)
            sums.items[part] = ir_binary(b, IR_ADD, sums.items[part],
                                         get(self, part, lower_scaled(b, first, STRIDE, ir_i32(b, lane))));
    self->store(self->context, ir_load(b, self->cells, threads->subgroup, 0), sums);
    ir_end(b, if_used);
}

// These two give the number of pairs in the subgroup's run.
static ir_value *sort_pairs(const cell_runs *self, ir_value *slot, ir_value *is_served, ir_list amounts) {
    team *threads = self->threads;
    ir_builder *b = threads->b;
    ir_value *peers = team_peers(threads, ir_select(b, is_served, slot, ir_i32(b, threads->subgroups)),
                                 __builtin_ctz(threads->subgroups) + 1);
    ir_value *counter = lower_scaled(b, slot, COUNTS_PITCH, threads->subgroup);
    ir_value *rank = team_count_before(threads, peers);
    store_if(b, ir_binary(b, IR_AND, is_served, ir_binary_int(b, IR_EQ, rank, 0)), self->counts, counter,
             ir_unary(b, IR_POPCOUNT, peers));
    lower_barrier(b);
    ir_value *length = lay_out_run(self);
    lower_barrier(b);
    put_if(self, is_served, ir_binary(b, IR_ADD, ir_load(b, self->counts, counter, 0), rank), amounts);
    return length;
}

static ir_value *list_one_cell(const cell_runs *self, ir_value *slot, ir_value *cell, ir_list amounts) {
    const team *threads = self->threads;
    lowering *lowered = threads->lowered;
    ir_builder *b = threads->b;
    put_if(self, ir_bool(b, true), ir_binary_int(b, IR_ADD, threads->thread, STRIDE), amounts);
    ir_region if_first = ir_begin_if(b, ir_binary_int(b, IR_LT, threads->thread, TEAM_SUBGROUP));
    ir_list opening =
        lower_select_all(lowered, ir_binary_int(b, IR_EQ, threads->thread, 0), self->load(self->context, cell),
                         lower_identities(lowered, self->totals, IR_COMBINE_SUM));
    put_if(self, ir_binary_int(b, IR_LT, threads->thread, STRIDE), threads->thread, opening);
    store_if(
        b, ir_binary_int(b, IR_LT, threads->thread, threads->subgroups), self->bounds, threads->thread,
        ir_select(b, ir_binary(b, IR_EQ, threads->thread, slot), ir_i32(b, lowered->lanes / STRIDE + 1), ir_i32(b, 0)));
    ir_end(b, if_first);
    return ir_select(b, ir_binary(b, IR_EQ, threads->subgroup, slot), ir_i32(b, lowered->lanes), ir_i32(b, 0));
}

ir_value *runs_add(const cell_runs *self, ir_value *cell, ir_list amounts, ir_value **waits) {
    team *threads = self->threads;
    ir_builder *b = threads->b;
    ir_value *slot = ir_binary_int(b, IR_AND, cell, threads->subgroups - 1);
    ir_value *is_served = claim_slot(self, slot, cell, *waits);
    ir_value *differs = ir_binary(b, IR_NE, ir_load(b, self->cells, ir_i32(b, threads->subgroups), 0), cell);
    ir_region if_mixed = ir_begin_if(b, lower_vote(b, ir_binary(b, IR_OR, differs, ir_not(b, *waits))));
    ir_yield(b, sort_pairs(self, slot, is_served, amounts));
    ir_else(b, if_mixed);
    ir_yield(b, list_one_cell(self, slot, cell, amounts));
    ir_value *length = ir_end(b, if_mixed)[0];
    lower_barrier(b);
    add_runs(self);
    ir_value *is_crowded = lower_vote(b, ir_binary(b, IR_LE, ir_i32(b, LONG_RUN), length));
    store_sums(self, length);
    *waits = ir_binary(b, IR_AND, *waits, ir_not(b, is_served));
    return is_crowded;
}

void runs_show(const cell_runs *self, ir_value *cell, ir_list amounts) {
    ir_builder *b = self->threads->b;
    ir_store(b, self->counts, self->threads->thread, cell);
    put_if(self, ir_bool(b, true), self->threads->thread, amounts);
}

ir_value *runs_shown_cell(const cell_runs *self, ir_value *thread) {
    return ir_load(self->threads->b, self->counts, thread, 0);
}

ir_value *runs_add_neighbours(const cell_runs *self, ir_value *cell) {
    const team *threads = self->threads;
    lowering *lowered = threads->lowered;
    ir_builder *b = threads->b;
    ir_list totals = self->load(self->context, cell);
    ir_value *left = ir_binary(b, IR_SUB, ir_i32(b, lowered->lanes), threads->thread);
    ir_region each = lower_begin_bounded_loop(b, ir_binary_int(b, IR_MIN, left, LONG_RUN * 2));
    totals = lower_carry_all(lowered, each, totals);
    ir_carry(b, each, ir_i32(b, 0));
    ir_value *other = ir_binary(b, IR_ADD, threads->thread, ir_region_index(each));
    ir_list amounts = get_all(self, other);
    ir_until(b, ir_binary(b, IR_NE, runs_shown_cell(self, other), cell));
    ir_store(b, self->counts, other, ir_i32(b, NO_CELL));
    lower_yield_all(lowered, lower_combine_all(lowered, IR_COMBINE_SUM, totals, amounts));
    ir_yield(b, ir_binary_int(b, IR_ADD, ir_region_index(each), 1));
    totals.items = ir_end(b, each);
    self->store(self->context, cell, totals);
    return totals.items[totals.count];
}
