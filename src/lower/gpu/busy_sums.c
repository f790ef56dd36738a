// busy_sums.c: adds the pairs of the busy cells, each scalar by itself. Integers may go in any order. Floats are cut
// into pieces, whose leaps all tasks measure at once. Then one task for each total takes it through the leaps, and adds
// one after another only the floats of a piece whose leap does not hold.
#include "lower/gpu/band_run.h"
#include "lower/gpu/busy.h"
#include "lower/gpu/leap.h"
#include "lower/gpu/runs.h"

enum {
    PIECE_BYTES = 4096,
    PIECES_A_BLOCK = GPU_LANES / TEAM_SUBGROUP,
    LOADS_AT_ONCE = 8,
    TASKS_PER_WORKER = 6,
    SHARES_PER_TASK = 4, // or so, which evens out their loads
};

typedef struct {
    const bands *all;
    lowering *lowered;
    ir_builder *b;
    ir_type type;
    uint32_t piece;           // pairs
    VEC(ir_scalar) in_totals; // where the scalars of that type are, among such scalars
    uint32_t leaps;           // a buffer

    // In a launch:
    team threads;
    band_run listed;
    ir_value *slot, *scalar; // which of that type
    const ir_array *held;
} adder;

typedef void block_visitor(adder *self, ir_value *piece);

static uint32_t bytes_of(ir_type type) { return (uint32_t)ir_type_bits(type) / 8; }
static uint32_t scalars_of(const adder *self) { return (uint32_t)self->in_totals.count; }

static const ir_array *scalars_in(const adder *self, uint32_t buffer) {
    return lower_buffer_array(self->lowered, buffer, ir_layout_of(self->type));
}

static ir_value *total_index(const adder *self) {
    ir_builder *b = self->b;
    ir_value *place = ir_load(b, ir_table(b, IR_I32, self->in_totals.items, scalars_of(self)), self->scalar, 0);
    return lower_scaled(b, self->slot, self->all->sum->totals.bytes / bytes_of(self->type), place);
}

static ir_value *amount_index(const bands *all, ir_value *scalar, ir_value *pair) {
    ir_builder *b = &all->lowered->code;
    ir_value *tiles =
        ir_binary(b, IR_MUL, ir_convert(b, IR_I64, scalar), lower_pass(all->lowered, all->host_tiles, IR_I64));
    return lower_scaled(b, tiles, all->tile, pair);
}

void busy_store(const bands *all, ir_value *position, ir_list amounts) {
    lowering *lowered = all->lowered;
    ir_builder *b = &lowered->code;
    ir_value *pair = lower_scaled(b, lower_task(lowered, IR_I64), all->tile, ir_convert(b, IR_I64, position));
    for (size_t part = 0; part < amounts.count; part++) {
        ir_type type = amounts.items[part]->type;
        ir_value *scalar = ir_i32(b, bands_count_of_type(all->sum->totals, part, type));
        ir_store(b, lower_buffer_array(lowered, all->busy->amounts[type], ir_layout_of(type)),
                 amount_index(all, scalar, pair), amounts.items[part]);
    }
}

static ir_value *nothing(const adder *self) {
    return ir_const(self->b, self->type, ir_combine_identity(IR_COMBINE_SUM, self->type));
}

static ir_value *fetch(const adder *self, ir_value *number) {
    ir_builder *b = self->b;
    ir_value *pair = band_run_find(&self->listed, lower_clamp(b, number, self->listed.count));
    ir_value *amount = ir_load(b, scalars_in(self, self->all->busy->amounts[self->type]),
                               amount_index(self->all, self->scalar, pair), 0);
    return ir_select(b, ir_binary(b, IR_LT, number, self->listed.count), amount, nothing(self));
}

static ir_value *count_pieces(const adder *self) {
    return lower_divide_up(self->b, self->listed.count, ir_i32(self->b, self->piece));
}

static ir_value *is_real(const adder *self, ir_value *piece) {
    return ir_binary(self->b, IR_LT, piece, count_pieces(self));
}

// Each slot may end with a short piece.
static int64_t pieces_a_run(const adder *self) {
    return (int64_t)GPU_LANES * self->all->tile / self->piece + MOST_BUSY_CELLS;
}

static lower_records leaps_of(const adder *self) {
    lowering *lowered = self->lowered;
    return lower_records_in(lowered,
                            lower_buffer_array(lowered, self->leaps, leap_layout(lowered->memory, self->type)));
}

static ir_value *leap_index(const adder *self, ir_value *piece, ir_value *lane) {
    ir_builder *b = self->b;
    ir_value *first = ir_binary(b, IR_ADD, ir_binary_int(b, IR_UDIV, self->listed.skipped, self->piece), self->slot);
    ir_value *own = lower_scaled(b, ir_convert(b, IR_I64, self->listed.run), pieces_a_run(self),
                                 ir_convert(b, IR_I64, ir_binary(b, IR_ADD, first, piece)));
    return lower_scaled(b, own, (int64_t)scalars_of(self) * TEAM_SUBGROUP,
                        ir_convert(b, IR_I64, lower_scaled(b, self->scalar, TEAM_SUBGROUP, lane)));
}

static void begin_launch(adder *self) {
    self->threads = team_begin(self->lowered, GPU_LANES);
    self->listed = band_run_begin(self->all, &self->threads);
    self->listed.counts_skipped = ir_is_float(self->type);
}

static void end_launch(adder *self, int64_t tasks) {
    team_end(&self->threads, ir_binary_int(&self->lowered->host, IR_MUL, self->all->busy->host_are_sought, tasks));
}

static ir_value *count_totals(const adder *self) {
    return ir_binary_int(self->b, IR_MUL, busy_count(self->all), scalars_of(self));
}

static void choose_total(adder *self, ir_value *nth) {
    self->slot = ir_binary_int(self->b, IR_UDIV, nth, scalars_of(self));
    self->scalar = ir_binary_int(self->b, IR_UREM, nth, scalars_of(self));
}

static void list_run(adder *self, ir_value *run) {
    band_run_list(&self->listed, ir_binary_int(self->b, IR_ADD, self->slot, BANDS), run);
}

// A loop over first, first + step... below `end`.
static ir_region begin_steps(ir_builder *b, ir_value *first, ir_value *step, ir_value *end, ir_value **now) {
    ir_region loop = lower_begin_bounded_loop(b, lower_divide_up(b, ir_binary(b, IR_SUB, end, first), step));
    *now = ir_binary(b, IR_ADD, first, ir_binary(b, IR_MUL, ir_region_index(loop), step));
    return loop;
}

// A block has a piece for each subgroup. The blocks of a total in a run are dealt out in a few shares.
static void launch_over_blocks(adder *self, block_visitor *visit) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    int64_t task_count = (int64_t)lowered->target->workers * TASKS_PER_WORKER;
    begin_launch(self);
    ir_value *tasks = lower_opaque(lowered, task_count), *runs = band_run_total(&self->listed), *share, *block;
    ir_value *lists = ir_binary(b, IR_MUL, count_totals(self), runs);
    ir_value *shares =
        lower_divide_up(b, ir_binary_int(b, IR_MUL, tasks, SHARES_PER_TASK), ir_binary_int(b, IR_MAX, lists, 1));
    ir_region each_share =
        begin_steps(b, lower_task(lowered, IR_I32), tasks, ir_binary(b, IR_MUL, lists, shares), &share);
    ir_value *list = ir_binary(b, IR_UREM, share, lists);
    choose_total(self, ir_binary(b, IR_UDIV, list, runs));
    list_run(self, ir_binary(b, IR_UREM, list, runs));
    ir_value *blocks = lower_divide_up(b, count_pieces(self), ir_i32(b, PIECES_A_BLOCK));
    ir_region each_block = begin_steps(b, ir_binary(b, IR_UDIV, share, lists), shares, blocks, &block);
    visit(self, lower_scaled(b, block, PIECES_A_BLOCK, self->threads.subgroup));
    ir_end(b, each_block);
    ir_end(b, each_share);
    end_launch(self, task_count);
}

// Combines what `take` makes of each amount of the subgroup's piece. Its last lane has the result.
static ir_list combine_piece(adder *self, ir_value *piece, ir_combine how, ir_list initial,
                             ir_list (*take)(adder *, ir_value *amount, ir_value *place)) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_value *trips = ir_i32(b, self->piece / TEAM_SUBGROUP / LOADS_AT_ONCE);
    ir_region each = lower_begin_bounded_loop(b, ir_select(b, is_real(self, piece), trips, ir_i32(b, 0)));
    ir_list own = lower_carry_all(lowered, each, initial);
    ir_value *places[LOADS_AT_ONCE], *amounts[LOADS_AT_ONCE];
    for (int64_t i = 0; i < LOADS_AT_ONCE; i++) {
        places[i] = lower_scaled(b, ir_region_index(each), (int64_t)LOADS_AT_ONCE * TEAM_SUBGROUP,
                                 ir_binary_int(b, IR_ADD, self->threads.lane, i * TEAM_SUBGROUP));
        amounts[i] = fetch(self, lower_scaled(b, piece, self->piece, places[i]));
    }
    for (size_t i = 0; i < LOADS_AT_ONCE; i++)
        own = lower_combine_all(lowered, how, own, take(self, amounts[i], places[i]));
    lower_yield_all(lowered, own);
    own.items = ir_end(b, each);
    return team_running_totals(&self->threads, how, own);
}

static ir_list take_integer(adder *self, ir_value *amount, ir_value *place) {
    (void)place;
    return lower_list_of(self->lowered, amount);
}

static void add_integers(adder *self, ir_value *piece) {
    ir_builder *b = self->b;
    ir_list sum = combine_piece(self, piece, IR_COMBINE_SUM, lower_list_of(self->lowered, nothing(self)), take_integer);
    ir_region if_last = ir_begin_if(b, ir_binary_int(b, IR_EQ, self->threads.lane, TEAM_SUBGROUP - 1));
    lower_atomic(b, IR_VOID, IR_COMBINE_SUM, scalars_in(self, self->all->busy->totals), total_index(self),
                 sum.items[0]);
    ir_end(b, if_last);
}

static ir_list hold_float(adder *self, ir_value *amount, ir_value *place) {
    ir_store(self->b, self->held, lower_scaled(self->b, self->threads.subgroup, self->piece, place), amount);
    return leap_extremes_of(self->lowered, amount);
}

static void measure_piece(adder *self, ir_value *piece) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    team *threads = &self->threads;
    self->held = lower_shared(lowered, self->type, PIECES_A_BLOCK * self->piece);
    lower_barrier(b);
    ir_list extremes = combine_piece(self, piece, IR_COMBINE_MAX, leap_extremes_of(lowered, nothing(self)), hold_float);
    extremes = team_shuffle(threads, extremes, ir_i32(b, TEAM_SUBGROUP - 1));
    lower_barrier(b);
    ir_region if_real = ir_begin_if(b, is_real(self, piece));
    ir_list leap = leap_measure(threads, self->held, ir_binary_int(b, IR_MUL, threads->subgroup, self->piece),
                                self->piece, extremes);
    lower_store_all(lowered, leaps_of(self), leap_index(self, piece, threads->lane), leap.items);
    ir_end(b, if_real);
}

// Record k of the result has the moves of the first k threads together.
static lower_records chain_moves(adder *self, ir_list own) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_layout layout = plan_layout_of(lowered->memory, own);
    lower_records chained = lower_shared_records(lowered, layout, GPU_LANES + 1);
    ir_value *place = ir_binary_int(b, IR_ADD, self->threads.thread, 1);
    lower_store_all(lowered, chained, ir_i32(b, 0), lower_identities(lowered, layout, IR_COMBINE_SUM).items);
    for (int64_t span = 1;; span *= 2) {
        lower_store_all(lowered, chained, place, own.items);
        lower_barrier(b);
        if (span == GPU_LANES) return chained;
        ir_value *earlier = ir_binary_int(b, IR_MAX, ir_binary_int(b, IR_SUB, place, span), 0);
        own = leap_chain(lowered, lower_load_all(lowered, chained, earlier), own);
        lower_barrier(b);
    }
}

// Tries the leaps of a piece for each thread, from `first` on. Returns how many hold, and updates the total.
static ir_value *take_leaps(adder *self, ir_value *first, ir_value **total) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_value *own = self->threads.thread, *piece = ir_binary(b, IR_ADD, first, own), *pieces = count_pieces(self);
    ir_list leap =
        lower_load_all(lowered, leaps_of(self), leap_index(self, lower_clamp(b, piece, pieces), leap_lane(b, *total)));
    const ir_array *first_stop = lower_shared(lowered, IR_I32, 1);
    lower_barrier(b);
    ir_store(b, first_stop, ir_i32(b, 0), ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, pieces, first), GPU_LANES));
    lower_records chained = chain_moves(self, leap_moves(lowered, leap, *total));
    ir_region if_stopped =
        ir_begin_if(b, ir_not(b, leap_holds(b, leap, leap_apply(b, lower_load_all(lowered, chained, own), *total))));
    lower_atomic(b, IR_VOID, IR_COMBINE_MIN, first_stop, ir_i32(b, 0), own);
    ir_end(b, if_stopped);
    lower_barrier(b);
    ir_value *taken = ir_load(b, first_stop, ir_i32(b, 0), 0);
    *total = leap_apply(b, lower_load_all(lowered, chained, taken), *total);
    return taken;
}

// Every thread adds the same, which takes no longer than passing the total on.
static ir_value *add_piece(adder *self, ir_value *piece, ir_value *total) {
    ir_builder *b = self->b;
    const ir_array *held = lower_shared(self->lowered, self->type, self->piece + RUNS_STRIDE);
    ir_list amounts = {0};
    for (uint32_t first = 0; first < self->piece; first += GPU_LANES)
        VEC_PUSH(
            b->memory, &amounts,
            fetch(self, lower_scaled(b, piece, self->piece, ir_binary_int(b, IR_ADD, self->threads.thread, first))));
    for (size_t i = 0; i < amounts.count; i++)
        ir_store(b, held, ir_binary_int(b, IR_ADD, self->threads.thread, (int64_t)i * GPU_LANES), amounts.items[i]);
    lower_barrier(b);
    return runs_add_strides(self->lowered, total, held, ir_i32(b, 0),
                            lower_opaque(self->lowered, self->piece / RUNS_STRIDE));
}

static ir_value *add_run(adder *self, ir_value *total) {
    ir_builder *b = self->b;
    ir_value *pieces = count_pieces(self);
    ir_region rounds = lower_begin_bounded_loop(b, pieces);
    total = ir_carry(b, rounds, total);
    ir_value *done = ir_carry(b, rounds, ir_i32(b, 0));
    ir_until(b, ir_binary(b, IR_EQ, done, pieces));
    ir_value *taken = take_leaps(self, done, &total);
    done = ir_binary(b, IR_ADD, done, taken);
    ir_region if_stopped = ir_begin_if(
        b, ir_binary(b, IR_AND, ir_binary_int(b, IR_LT, taken, GPU_LANES), ir_binary(b, IR_LT, done, pieces)));
    ir_yield(b, add_piece(self, done, total));
    ir_yield(b, ir_binary_int(b, IR_ADD, done, 1));
    ir_else(b, if_stopped);
    ir_yield(b, total);
    ir_yield(b, done);
    lower_yield_all(self->lowered, (ir_list){ir_end(b, if_stopped), 2, 0});
    return ir_end(b, rounds)[0];
}

static void launch_over_totals(adder *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    begin_launch(self);
    ir_region if_real = ir_begin_if(b, ir_binary(b, IR_LT, lower_task(lowered, IR_I32), count_totals(self)));
    choose_total(self, lower_task(lowered, IR_I32));
    const ir_array *totals = scalars_in(self, self->all->busy->totals);
    ir_value *total = ir_load(b, totals, total_index(self), 0);
    ir_region runs = lower_begin_bounded_loop(b, band_run_total(&self->listed));
    total = ir_carry(b, runs, total);
    list_run(self, ir_region_index(runs));
    ir_yield(b, add_run(self, total));
    total = ir_end(b, runs)[0];
    ir_region leader = team_begin_leader(&self->threads);
    ir_store(b, totals, total_index(self), total);
    ir_end(b, leader);
    ir_end(b, if_real);
    end_launch(self, (int64_t)MOST_BUSY_CELLS * scalars_of(self));
}

static void add_floats(adder *self) {
    lowering *lowered = self->lowered;
    ir_builder *host = &lowered->host;
    ir_value *runs = lower_divide_up(host, self->all->host_tiles, ir_i64(host, GPU_LANES));
    self->leaps =
        lower_temporary(lowered, leap_layout(lowered->memory, self->type),
                        ir_binary_int(host, IR_MUL, runs, pieces_a_run(self) * scalars_of(self) * TEAM_SUBGROUP));
    launch_over_blocks(self, measure_piece);
    launch_over_totals(self);
}

void busy_add(const bands *all) {
    lowering *lowered = all->lowered;
    ir_layout totals = all->sum->totals;
    bool has_room = lowered->target->shared_bytes > (PIECES_A_BLOCK + 3) * PIECE_BYTES;
    for (ir_type type = IR_I32; type <= IR_F64; type++) {
        adder self = {all, lowered, &lowered->code, type, .piece = PIECE_BYTES / bytes_of(type) / (has_room ? 1 : 2)};
        for (size_t i = 0; i < totals.count; i++)
            if (ir_stored_type(totals, i) == type)
                VEC_PUSH(lowered->memory, &self.in_totals, (ir_scalar){.i = totals.parts[i].offset / bytes_of(type)});
        if (!scalars_of(&self)) continue;
        if (ir_is_float(type))
            add_floats(&self);
        else
            launch_over_blocks(&self, add_integers);
    }
}
