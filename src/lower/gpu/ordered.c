// ordered.c: the hash, and the launch that sorts tiles by band.
#include "lower/gpu/busy.h"

enum { DEEPEST = 16, RESIDENTS = 2, SECTOR_BITS = 3 };

ir_value *bands_granule(const bands *self) {
    ir_value *planned = lower_pass(self->lowered, self->host_granule, IR_I32);
    return self->busy ? busy_granule(self, planned) : planned;
}

static ir_value *mix(ir_builder *b, ir_value *low, ir_value *high) {
    ir_value *folded = ir_binary(b, IR_XOR, high, ir_binary_int(b, IR_USHR, high, BAND_BITS));
    return ir_binary_int(b, IR_AND, ir_binary(b, IR_XOR, low, folded), BANDS - 1);
}

static ir_value *low_bits(ir_builder *b, ir_value *x, ir_value *bits) {
    return ir_binary(b, IR_AND, x, ir_binary_int(b, IR_SUB, ir_binary(b, IR_SHL, ir_int(b, x->type, 1), bits), 1));
}

band_place bands_locate(ir_builder *b, ir_value *address, ir_value *granule) {
    ir_value *run = ir_binary(b, IR_USHR, address, ir_convert(b, address->type, granule));
    ir_value *high = ir_convert(b, IR_I32, ir_binary_int(b, IR_USHR, run, BAND_BITS));
    ir_value *low = low_bits(b, ir_convert(b, IR_I32, address), granule);
    return (band_place){mix(b, ir_convert(b, IR_I32, run), high),
                        ir_binary(b, IR_OR, ir_binary(b, IR_SHL, high, granule), low)};
}

ir_value *bands_address(const bands *self, ir_value *band, ir_value *cell) {
    ir_builder *b = &self->lowered->code;
    ir_value *granule = bands_granule(self), *high = ir_binary(b, IR_USHR, cell, granule);
    ir_value *run = lower_scaled(b, ir_convert(b, IR_I64, high), BANDS, ir_convert(b, IR_I64, mix(b, band, high)));
    return ir_binary(b, IR_ADD, ir_binary(b, IR_SHL, run, ir_convert(b, IR_I64, granule)),
                     ir_convert(b, IR_I64, low_bits(b, cell, granule)));
}

typedef struct {
    ir_value *band; // or BIN_NONE
    ir_value *address, *rank;
    ir_list record;
} sorted_pair;

static sorted_pair find_pair(const bands *self, ir_value *number, ir_value *granule) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *count = lower_pass(lowered, self->sum->host_pairs, IR_I64);
    size_t earlier_ops = b->block->code.count;
    lower_pair given = self->sum->pair_at(self->sum, ir_binary(b, IR_MIN, number, ir_binary_int(b, IR_SUB, count, 1)));
    // The amounts are wanted only after the sort, by when they should have arrived.
    lower_load_early((ir_list){b->block->code.items + earlier_ops, b->block->code.count - earlier_ops, 0});
    band_place place = bands_locate(b, given.address, granule);
    ir_value *is_real = ir_binary(b, IR_AND, given.inside, ir_binary(b, IR_LT, number, count));
    sorted_pair pair = {.band = ir_select(b, is_real, place.band, ir_i32(b, BIN_NONE)),
                        .address = ir_convert(b, IR_I32, given.address),
                        .record = lower_list_of(lowered, place.cell)};
    VEC_EACH (amount, given.amounts) VEC_PUSH(b->memory, &pair.record, *amount);
    return pair;
}

static ir_value *is_real(ir_builder *b, const sorted_pair *pair) {
    return ir_binary_int(b, IR_NE, pair->band, BIN_NONE);
}

static void set_busy_pairs_apart(const bands *self, sorted_pair *pairs, uint32_t count) {
    ir_builder *b = &self->lowered->code;
    ir_region if_any = ir_begin_if(b, ir_binary_int(b, IR_NE, busy_count(self), 0));
    for (const sorted_pair *pair = pairs; pair < pairs + count; pair++)
        ir_yield(b, ir_select(b, is_real(b, pair), busy_band_or(self, pair->address, pair->band), pair->band));
    ir_else(b, if_any);
    for (uint32_t nth = 0; nth < count; nth++) ir_yield(b, pairs[nth].band);
    ir_value **bands_now = ir_end(b, if_any);
    for (uint32_t nth = 0; nth < count; nth++) pairs[nth].band = bands_now[nth];
}

// Of the thread's lower bin or its upper one.
static void record_segment(const bands *self, const team *threads, bins_segment both, bool is_upper) {
    lowering *lowered = self->lowered;
    ir_builder *b = threads->b;
    ir_value *band = ir_convert(b, IR_I64, ir_binary_int(b, IR_ADD, threads->thread, is_upper ? BANDS : 0));
    ir_value *row = ir_binary(b, IR_MUL, band, lower_pass(lowered, self->host_tiles, IR_I64));
    ir_value *start = ir_binary_int(b, IR_USHR, both.start, is_upper ? BIN_HALF_BITS : 0);
    ir_value *length = ir_binary_int(b, IR_USHR, both.length, is_upper ? BIN_HALF_BITS : 0);
    ir_store(b, lower_buffer_array(lowered, self->segments, ir_layout_of(IR_I32)),
             ir_binary(b, IR_ADD, row, lower_task(lowered, IR_I64)),
             lower_scaled(b, start, 1 << SEGMENT_BITS, ir_binary_int(b, IR_AND, length, (1 << SEGMENT_BITS) - 1)));
}

static void store_pair(const bands *self, ir_value *position, ir_list pair, ir_value *is_busy) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_region if_busy = ir_begin_if(b, is_busy);
    if (self->busy) busy_store(self, position, (ir_list){pair.items + 1, pair.count - 1, 0});
    ir_else(b, if_busy);
    lower_store_all(lowered, lower_records_in(lowered, lower_buffer_array(lowered, self->pairs, self->pair)),
                    lower_scaled(b, lower_task(lowered, IR_I64), self->tile, ir_convert(b, IR_I64, position)),
                    pair.items);
    ir_end(b, if_busy);
}

static void write_tile(const bands *self, team *threads, lower_records sorted, bins_segment all) {
    ir_builder *b = threads->b;
    for (uint32_t first = 0; first < self->tile; first += GPU_LANES) {
        ir_value *position = ir_binary_int(b, IR_ADD, threads->thread, first);
        ir_region if_real = ir_begin_if(b, ir_binary(b, IR_LT, position, all.total));
        store_pair(self, position, lower_load_all(self->lowered, sorted, position),
                   self->busy ? ir_binary(b, IR_LE, all.in_lower_bins, position) : ir_bool(b, false));
        ir_end(b, if_real);
    }
}

static void sort_tiles(const bands *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    team threads = team_begin(lowered, GPU_LANES);
    team_share_with(&threads, RESIDENTS);
    uint32_t depth = self->tile / GPU_LANES;
    sorted_pair pairs[DEEPEST];
    ir_value *granule = bands_granule(self);
    for (uint32_t nth = 0; nth < depth; nth++)
        pairs[nth] = find_pair(self, team_element(&threads, depth, nth), granule);
    bins by_band = bins_begin(&threads, true); // whose barrier keeps the loads above it
    if (self->busy) set_busy_pairs_apart(self, pairs, depth);
    for (uint32_t nth = 0; nth < depth; nth++) pairs[nth].rank = bins_take(&by_band, pairs[nth].band);
    bins_segment segment = bins_place(&by_band);
    record_segment(self, &threads, segment, false);
    if (self->busy) {
        ir_region if_taken = ir_begin_if(b, ir_binary(b, IR_LT, threads.thread, busy_count(self)));
        record_segment(self, &threads, segment, true);
        ir_end(b, if_taken);
    }
    lower_barrier(b);
    // Records that are too large to be gathered in workgroup memory go straight to their places.
    bool is_gathered =
        self->tile * self->pair.bytes + 2 * by_band.counters->length * sizeof(int32_t) <= lowered->target->shared_bytes;
    lower_records sorted = is_gathered ? lower_shared_records(lowered, self->pair, self->tile) : (lower_records){0};
    for (const sorted_pair *pair = pairs; pair < pairs + depth; pair++) {
        ir_region if_real = ir_begin_if(b, is_real(b, pair));
        ir_value *position = ir_binary(b, IR_ADD, bins_counter(&by_band, pair->band), pair->rank);
        if (is_gathered)
            lower_store_all(lowered, sorted, position, pair->record.items);
        else
            store_pair(self, position, pair->record, lower_is_at_least(b, pair->band, BANDS));
        ir_end(b, if_real);
    }
    lower_barrier(b);
    if (is_gathered) write_tile(self, &threads, sorted, segment);
    team_end(&threads, self->host_tiles);
}

uint32_t bands_count_of_type(ir_layout layout, size_t end, ir_type type) {
    uint32_t count = 0;
    for (size_t part = 0; part < end; part++) count += ir_stored_type(layout, part) == type;
    return count;
}

void lower_ordered_sum(const ordered_sum *sum) {
    lowering *lowered = sum->lowered;
    ir_builder *host = &lowered->host;
    ir_storage *storages = NEW_ARRAY(lowered->memory, ir_storage, sum->totals.count + 1);
    storages[0] = IR_AS_I32;
    for (size_t i = 0; i < sum->totals.count; i++) storages[i + 1] = sum->totals.parts[i].storage;
    bands self = {
        .sum = sum, .lowered = lowered, .pair = ir_layout_new(lowered->memory, storages, sum->totals.count + 1)};
    self.tile = lower_gpu_depth(lowered, DEEPEST, sum->ops, self.pair.bytes) * GPU_LANES;
    self.host_tiles = lower_divide_up(host, sum->host_pairs, ir_i64(host, self.tile));
    ir_value *is_small = ir_binary_int(host, IR_LE, sum->host_cells, PLAN_SMALL_ELEMENTS);
    self.host_granule = ir_select(host, is_small, ir_i64(host, 0), ir_i64(host, SECTOR_BITS));
    self.pairs = lower_temporary(lowered, self.pair, ir_binary_int(host, IR_MUL, self.host_tiles, self.tile));
    self.segments = lower_temporary(lowered, ir_layout_of(IR_I32),
                                    ir_binary_int(host, IR_MUL, self.host_tiles, BANDS + MOST_BUSY_CELLS));
    if (sum->may_be_few) lowered->host_is_done = ordered_add_few(sum, self.pair);
    bool has_integers = bands_count_of_type(sum->totals, sum->totals.count, IR_I64);
    if (sum->may_be_many && (lowered->target->has_wide_atomics || !has_integers)) self.busy = busy_find(&self);
    sort_tiles(&self);
    if (self.busy) busy_add(&self);
    bands_fold(&self);
    lowered->host_is_done = NULL;
}
