// busy.c: one task looks at a sample of an ordered sum's pairs, for the cells that have a good share of them. Which it
// finds depends on races, and changes only the time that the sum takes.
#include "lower/gpu/busy.h"

enum {
    SAMPLES = 4096,
    BUSY_SAMPLES = SAMPLES / MOST_BUSY_CELLS,
    CROWDED_SAMPLES = 3 * SAMPLES / BANDS, // of a band
    BUCKET_BITS = 10,
    BUCKETS = 1 << BUCKET_BITS,
    FEWEST_PAIRS = 64 * SAMPLES,             // unless the cells are so few that some must be busy
    FEWEST_PAIRS_WITH_LOOPS = 512 * SAMPLES, // whose sample does not take one task long, beside all of them
};

enum { BUSY_COUNT, GRANULE, FINDINGS };

#define TABLE_FACTOR 0x9E3779B1
#define SIEVE_FACTOR 0x85EBCA6B

typedef struct {
    const bands *all;
    const busy_cells *cells;
    lowering *lowered;
    ir_builder *b;
    const ir_array *samples;                     // addresses, or NO_CELL
    const ir_array *sieve, *candidates, *counts; // by bucket
    const ir_array *loads;                       // by band
    const ir_array *findings;
} sampler;

static ir_value *bucket_of(ir_builder *b, ir_value *address, int64_t factor) {
    return ir_binary_int(b, IR_USHR, ir_binary_int(b, IR_MUL, address, factor), 32 - BUCKET_BITS);
}

static const ir_array *integers_in(lowering *lowered, uint32_t buffer) {
    return lower_buffer_array(lowered, buffer, ir_layout_of(IR_I32));
}

static ir_layout entry_layout(lowering *lowered) {
    return ir_layout_new(lowered->memory, (ir_storage[]){IR_AS_I32, IR_AS_I32}, 2);
}

static lower_records table_of(lowering *lowered, const busy_cells *cells) {
    return lower_records_in(lowered, lower_buffer_array(lowered, cells->table, entry_layout(lowered)));
}

static ir_value *finding_or(const bands *all, int which, ir_value *otherwise) {
    ir_builder *b = &all->lowered->code;
    ir_region if_sought =
        ir_begin_if(b, ir_binary_int(b, IR_NE, lower_pass(all->lowered, all->busy->host_are_sought, IR_I32), 0));
    ir_yield(b, ir_load(b, integers_in(all->lowered, all->busy->findings), ir_i32(b, which), 0));
    ir_else(b, if_sought);
    ir_yield(b, otherwise);
    return ir_end(b, if_sought)[0];
}

ir_value *busy_count(const bands *all) { return finding_or(all, BUSY_COUNT, ir_i32(&all->lowered->code, 0)); }
ir_value *busy_granule(const bands *all, ir_value *planned) { return finding_or(all, GRANULE, planned); }

ir_value *busy_band_or(const bands *all, ir_value *address, ir_value *band) {
    ir_builder *b = &all->lowered->code;
    ir_list entry =
        lower_load_all(all->lowered, table_of(all->lowered, all->busy), bucket_of(b, address, TABLE_FACTOR));
    return ir_select(b, ir_binary(b, IR_EQ, entry.items[0], address), ir_binary_int(b, IR_ADD, entry.items[1], BANDS),
                     band);
}

// Each is from its own stretch of the pairs, at a place that no period of theirs is likely to share.
static void take_samples(const sampler *self) {
    ir_builder *b = self->b, *host = &self->lowered->host;
    const ordered_sum *sum = self->all->sum;
    ir_value *stretch = lower_pass(self->lowered, ir_binary_int(host, IR_DIV, sum->host_pairs, SAMPLES), IR_I64);
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, SAMPLES));
    ir_value *nth = ir_region_index(each), *phase = bucket_of(b, ir_binary(b, IR_MUL, nth, nth), TABLE_FACTOR);
    ir_value *place = ir_convert(b, IR_I64, lower_scaled(b, nth, BUCKETS, phase));
    lower_pair pair = sum->pair_at(sum, ir_binary_int(b, IR_USHR, ir_binary(b, IR_MUL, place, stretch), BUCKET_BITS));
    ir_store(b, self->samples, nth, ir_select(b, pair.inside, ir_convert(b, IR_I32, pair.address), ir_i32(b, NO_CELL)));
    ir_end(b, each);
}

static void visit_samples(const sampler *self, void (*visit)(const sampler *, ir_value *address)) {
    ir_builder *b = self->b;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, SAMPLES));
    ir_value *address = ir_load(b, self->samples, ir_region_index(each), 0);
    ir_region if_inside = ir_begin_if(b, ir_binary_int(b, IR_NE, address, NO_CELL));
    visit(self, address);
    ir_end(b, if_inside);
    ir_end(b, each);
}

static ir_value *count_in(const sampler *self, ir_type result, const ir_array *counters, ir_value *index) {
    return lower_atomic(self->b, result, IR_COMBINE_SUM, counters, index, ir_i32(self->b, 1));
}

static ir_value *is_high(const sampler *self, const ir_array *counters, ir_value *bucket) {
    return lower_is_at_least(self->b, ir_load(self->b, counters, bucket, 0), BUSY_SAMPLES);
}

static ir_value *is_candidate(const sampler *self, ir_value *address) {
    ir_builder *b = self->b;
    return ir_binary(b, IR_EQ, ir_load(b, self->candidates, bucket_of(b, address, TABLE_FACTOR), 0), address);
}

static void sift(const sampler *self, ir_value *address) {
    count_in(self, IR_VOID, self->sieve, bucket_of(self->b, address, SIEVE_FACTOR));
}

// The sieve keeps most rare cells from taking a busy one's bucket.
static void nominate(const sampler *self, ir_value *address) {
    ir_builder *b = self->b;
    ir_region if_likely = ir_begin_if(b, is_high(self, self->sieve, bucket_of(b, address, SIEVE_FACTOR)));
    ir_store(b, self->candidates, bucket_of(b, address, TABLE_FACTOR), address);
    ir_end(b, if_likely);
}

static void confirm(const sampler *self, ir_value *address) {
    ir_region if_candidate = ir_begin_if(self->b, is_candidate(self, address));
    count_in(self, IR_VOID, self->counts, bucket_of(self->b, address, TABLE_FACTOR));
    ir_end(self->b, if_candidate);
}

// Where the other pairs still crowd a band, neighbouring cells had better not share one.
static void weigh_band(const sampler *self, ir_value *address) {
    ir_builder *b = self->b;
    ir_value *is_busy = ir_binary(b, IR_AND, is_candidate(self, address),
                                  is_high(self, self->counts, bucket_of(b, address, TABLE_FACTOR)));
    ir_region if_left = ir_begin_if(b, ir_not(b, is_busy));
    ir_value *load = count_in(self, IR_I32, self->loads, bands_locate(b, address, bands_granule(self->all)).band);
    ir_region if_crowded = ir_begin_if(b, ir_binary_int(b, IR_EQ, load, CROWDED_SAMPLES));
    ir_store(b, self->findings, ir_i32(b, GRANULE), ir_i32(b, 0));
    ir_end(b, if_crowded);
    ir_end(b, if_left);
}

static void give_slots(const sampler *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    const ordered_sum *sum = self->all->sum;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, BUCKETS));
    ir_value *bucket = ir_region_index(each);
    ir_region if_busy = ir_begin_if(b, is_high(self, self->counts, bucket));
    ir_value *address = ir_load(b, self->candidates, bucket, 0);
    ir_value *slot = count_in(self, IR_I32, self->findings, ir_i32(b, BUSY_COUNT));
    ir_store(b, integers_in(lowered, self->cells->addresses), slot, address);
    lower_store_all(lowered, lower_records_in(lowered, lower_buffer_array(lowered, self->cells->totals, sum->totals)),
                    slot, sum->start(sum, ir_convert(b, IR_I64, address)).items);
    ir_yield(b, address);
    ir_yield(b, slot);
    ir_else(b, if_busy);
    ir_yield(b, ir_i32(b, NO_CELL));
    ir_yield(b, ir_i32(b, 0));
    lower_store_all(lowered, table_of(lowered, self->cells), bucket, ir_end(b, if_busy));
    ir_end(b, each);
}

static const ir_array *filled(lowering *lowered, uint32_t length, int32_t value) {
    const ir_array *array = lower_shared(lowered, IR_I32, length);
    lower_fill(lowered, array, ir_i32(&lowered->code, length), ir_i32(&lowered->code, value));
    return array;
}

static ir_value *host_is_worth_it(const ordered_sum *sum) {
    ir_builder *host = &sum->lowered->host;
    ir_value *fewest = ir_select(host, ir_binary_int(host, IR_LE, sum->host_cells, MOST_BUSY_CELLS),
                                 ir_i64(host, SAMPLES), ir_i64(host, FEWEST_PAIRS));
    ir_value *pays =
        ir_binary(host, IR_LE, sum->has_loop ? ir_i64(host, FEWEST_PAIRS_WITH_LOOPS) : fewest, sum->host_pairs);
    return ir_binary(host, IR_AND, pays, ir_binary_int(host, IR_LE, sum->host_cells, INT32_MAX));
}

// The bands have no busy cells yet, so their granule is the planned one.
const busy_cells *busy_find(const bands *all) {
    lowering *lowered = all->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    busy_cells *cells = NEW(lowered->memory, busy_cells);
    cells->host_are_sought = ir_convert(host, IR_I64, host_is_worth_it(all->sum));
    cells->findings = lower_temporary(lowered, ir_layout_of(IR_I32), ir_i64(host, FINDINGS));
    cells->table = lower_temporary(lowered, entry_layout(lowered), ir_i64(host, BUCKETS));
    cells->addresses = lower_temporary(lowered, ir_layout_of(IR_I32), ir_i64(host, MOST_BUSY_CELLS));
    cells->totals = lower_temporary(lowered, all->sum->totals, ir_i64(host, MOST_BUSY_CELLS));
    ir_value *pairs =
        ir_binary(host, IR_MUL, all->host_tiles, ir_binary_int(host, IR_MUL, cells->host_are_sought, all->tile));
    for (ir_type type = IR_I32; type <= IR_F64; type++) {
        uint32_t scalars = bands_count_of_type(all->sum->totals, all->sum->totals.count, type);
        if (scalars)
            cells->amounts[type] =
                lower_temporary(lowered, ir_layout_of(type), ir_binary_int(host, IR_MUL, pairs, scalars));
    }
    lowered->lanes = MIN(BUCKETS, lowered->target->most_lanes);
    sampler self = {all, cells, lowered, b, .samples = lower_shared(lowered, IR_I32, SAMPLES)};
    self.sieve = filled(lowered, BUCKETS, 0);
    self.candidates = filled(lowered, BUCKETS, NO_CELL);
    self.counts = filled(lowered, BUCKETS, 0);
    self.loads = filled(lowered, BANDS, 0);
    self.findings = lower_shared(lowered, IR_I32, FINDINGS);
    ir_region single = lower_begin_single(lowered);
    ir_store(b, self.findings, ir_i32(b, BUSY_COUNT), ir_i32(b, 0));
    ir_store(b, self.findings, ir_i32(b, GRANULE), bands_granule(all));
    ir_end(b, single);

    take_samples(&self);
    visit_samples(&self, sift);
    visit_samples(&self, nominate);
    visit_samples(&self, confirm);
    visit_samples(&self, weigh_band);
    give_slots(&self);

    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, FINDINGS));
    ir_store(b, integers_in(lowered, cells->findings), ir_region_index(each),
             ir_load(b, self.findings, ir_region_index(each), 0));
    ir_end(b, each);
    lower_note(lowered, "the totals of busy cells leap over pieces of their pairs");
    lower_end_launch(lowered, cells->host_are_sought);
    lowered->lanes = GPU_LANES;
    return cells;
}
