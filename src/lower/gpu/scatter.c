// scatter.c: a sum of floats is ordered. Any other scatter is atomics on integer keys: the wide totals of a sum, the
// values of a minimum or a maximum, or for `last` the greatest element, whose pair is then computed again. While the
// target is small, a task folds into workgroup memory first.
#include "lower/scatter.h"

#include "analysis/cost.h"
#include "lower/gpu/ordered.h"
#include "lower/gpu/team.h"

enum {
    DEEPEST = 8,
    PRIVATE_BYTES = 16 << 10,
    MOST_ROUNDS = 128, // of a task, each with DEEPEST elements a thread
    TASKS_PER_WORKER = 8,
    PAIRS_PER_CELL = 4,    // fewer would not repay a private copy
    MOST_ROUNDS_ALONE = 4, // these two take one task less time than two more launches would
    MOST_CELLS_ALONE = 4 * GPU_LANES,
    MOST_REPEATED_COST = 128, // of a pair
    SMALL_AMOUNT = INT32_MAX / (MOST_ROUNDS * DEEPEST * GPU_LANES),
};

typedef struct {
    scatter *source;
    lowering *lowered;
    ir_combine how; // of the keys
    ir_layout layout;
    uint32_t *buffers; // one for each key
    lower_records own; // in workgroup memory, with sums in 32 bits; or none
    ir_value *element; // whose pairs are being taken
} keys;

static void keep_pair(scatter *self, ir_value *inside, ir_value *address, ir_list amounts) {
    *(lower_pair *)self->context = (lower_pair){inside, address, amounts};
}

// Of a scatter that does not emit.
static lower_pair pair_of(const scatter *self, ir_value *element) {
    lower_pair pair;
    scatter keeping = *self;
    keeping.take = keep_pair;
    keeping.context = &pair;
    keeping.walk.context = &keeping;
    lower_place place = lower_place_at(self->lowered, self->stage->domain, self->walk.axes, element);
    keeping.walk.visit(&keeping.walk, &place);
    return pair;
}

static lower_place target_place(const scatter *self, ir_value *address) {
    return lower_place_at(self->lowered, self->stage->target_extent, self->axes,
                          ir_convert(&self->lowered->code, IR_I32, address));
}

static lower_pair ordered_pair(const ordered_sum *sum, ir_value *number) {
    return pair_of(sum->context, ir_convert(&sum->lowered->code, IR_I32, number));
}

static ir_list ordered_start(const ordered_sum *sum, ir_value *address) {
    lower_place place = target_place(sum->context, address);
    return scatter_start(sum->context, &place);
}

static void ordered_finish(const ordered_sum *sum, ir_value *address, ir_list totals) {
    lower_place place = target_place(sum->context, address);
    scatter_finish(sum->context, &place, totals);
}

static ir_type key_type(const keys *self, size_t part) { return ir_stored_type(self->layout, part); }

static const ir_array *key_array(const keys *self, size_t part) {
    return lower_buffer_array(self->lowered, self->buffers[part], ir_layout_of(key_type(self, part)));
}

static ir_value *no_key(const keys *self, ir_type type) {
    return ir_const(&self->lowered->code, type, ir_combine_identity(self->how, type));
}

static ir_value *key_of(const keys *self, ir_value *amount) {
    ir_builder *b = &self->lowered->code;
    if (!ir_is_float(amount->type)) return amount;
    ir_value *key = ir_flip_negative(b, ir_cast(b, IR_BITCAST, ir_integer_like(amount->type), amount));
    return ir_select(b, ir_binary(b, IR_FEQ, amount, amount), key, no_key(self, key->type));
}

// A sum needs no 64-bit atomics: its halves can go one by one, with the carry.
static void fold_key(const keys *self, size_t part, ir_value *address, ir_value *key) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    if (self->how != IR_COMBINE_SUM || lowered->target->has_wide_atomics) {
        lower_atomic(b, IR_VOID, self->how, key_array(self, part), address, key);
        return;
    }
    const ir_array *halves = lower_buffer_array(lowered, self->buffers[part], ir_layout_of(IR_I32));
    ir_value *index = ir_binary_int(b, IR_MUL, ir_convert(b, IR_I64, address), 2), *low = ir_convert(b, IR_I32, key);
    ir_value *found = lower_atomic(b, IR_I32, IR_COMBINE_SUM, halves, index, low);
    ir_value *carry = ir_convert(b, IR_I32, ir_binary(b, IR_ULT, ir_binary(b, IR_ADD, found, low), low));
    ir_value *high = ir_binary(b, IR_ADD, ir_convert(b, IR_I32, ir_binary_int(b, IR_SHR, key, 32)), carry);
    ir_region if_any = ir_begin_if(b, ir_binary_int(b, IR_NE, high, 0));
    lower_atomic(b, IR_VOID, IR_COMBINE_SUM, halves, ir_binary_int(b, IR_ADD, index, 1), high);
    ir_end(b, if_any);
}

// What 32 bits cannot hold, of the amount or of the sum, goes straight to the wide total.
static void add_privately(const keys *self, size_t part, ir_value *address, ir_value *amount) {
    ir_builder *b = &self->lowered->code;
    ir_value *low = ir_convert(b, IR_I32, amount);
    bool is_safe = !self->source->stage->kernel->emits
                   && interval_within(interval_at_best(amount), (interval){-SMALL_AMOUNT, SMALL_AMOUNT});
    ir_value *found = lower_atomic(b, is_safe ? IR_VOID : IR_I32, IR_COMBINE_SUM, self->own.arrays[part], address, low);
    if (is_safe) return;
    ir_value *exact = ir_binary(b, IR_ADD, ir_convert(b, IR_I64, found), amount);
    ir_value *lost = ir_binary(b, IR_SUB, exact, ir_convert(b, IR_I64, ir_binary(b, IR_ADD, found, low)));
    ir_region if_lost = ir_begin_if(b, ir_binary_int(b, IR_NE, lost, 0));
    if_lost.op->rare = true;
    fold_key(self, part, address, lost);
    ir_end(b, if_lost);
}

static void fold_pair(const keys *self, lower_pair pair, ir_value *element) {
    ir_builder *b = &self->lowered->code;
    ir_region if_inside = ir_begin_if(b, pair.inside);
    for (size_t i = 0; i < self->layout.count; i++) {
        ir_value *key = self->source->how == IR_COMBINE_LAST ? element : key_of(self, pair.amounts.items[i]);
        if (self->own.count && self->how == IR_COMBINE_SUM)
            add_privately(self, i, pair.address, key);
        else if (self->own.count)
            lower_atomic(b, IR_VOID, self->how, self->own.arrays[i], pair.address, key);
        else
            fold_key(self, i, pair.address, key);
    }
    ir_end(b, if_inside);
}

static void take(scatter *source, ir_value *inside, ir_value *address, ir_list amounts) {
    const keys *self = source->context;
    fold_pair(self, (lower_pair){inside, address, amounts}, self->element);
}

static void visit_source(const lower_walk *walk, lower_place *place) {
    const scatter *source = walk->context;
    ((keys *)source->context)->element = place->element;
    source->walk.visit(walk, place);
}

// Without emits, all of a thread's loads come before its first atomic.
static void fold_round(keys *self, ir_value *first, uint32_t depth, ir_value *count) {
    lowering *lowered = self->lowered;
    const scatter *source = self->source;
    ir_builder *b = &lowered->code;
    ir_value *elements[DEEPEST];
    lower_pair pairs[DEEPEST];
    for (uint32_t nth = 0; nth < depth; nth++) {
        ir_value *element = ir_binary_int(b, IR_ADD, first, (int64_t)nth * GPU_LANES);
        ir_value *is_real = ir_binary(b, IR_LT, element, count);
        elements[nth] = ir_convert(b, IR_I32, ir_binary(b, IR_MIN, element, ir_binary_int(b, IR_SUB, count, 1)));
        if (source->stage->kernel->emits) {
            ir_region if_real = ir_begin_if(b, is_real);
            lower_place place = lower_place_at(lowered, source->stage->domain, source->walk.axes, elements[nth]);
            visit_source(&source->walk, &place);
            ir_end(b, if_real);
        } else {
            pairs[nth] = pair_of(source, elements[nth]);
            pairs[nth].inside = ir_binary(b, IR_AND, pairs[nth].inside, is_real);
        }
    }
    for (uint32_t nth = 0; nth < depth && !source->stage->kernel->emits; nth++)
        fold_pair(self, pairs[nth], elements[nth]);
}

static void visit_own_keys(const keys *self, ir_value *cells, bool hands_over) {
    ir_builder *b = &self->lowered->code;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), cells);
    ir_value *cell = ir_region_index(each);
    for (size_t i = 0; i < self->layout.count; i++) {
        ir_value *none = no_key(self, self->how == IR_COMBINE_SUM ? IR_I32 : key_type(self, i));
        if (!hands_over) {
            ir_store(b, self->own.arrays[i], cell, none);
            continue;
        }
        ir_value *key = ir_load(b, self->own.arrays[i], cell, 0);
        ir_region if_touched = ir_begin_if(b, ir_binary(b, IR_NE, key, none));
        fold_key(self, i, cell, ir_convert(b, key_type(self, i), key));
        ir_end(b, if_touched);
    }
    ir_end(b, each);
}

static void clear_keys(const lower_walk *walk, lower_place *place) {
    const keys *self = ((const scatter *)walk->context)->context;
    for (size_t i = 0; i < self->layout.count; i++)
        ir_store(&self->lowered->code, key_array(self, i), place->element, no_key(self, key_type(self, i)));
}

static ir_list last_or_start(const keys *self, ir_value *element, ir_list start) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    if (lowered->planned->graph->extents.items[self->source->stage->domain].empty) return start;
    ir_region if_untouched = ir_begin_if(b, ir_binary_int(b, IR_LT, element, 0));
    lower_yield_all(lowered, start);
    ir_else(b, if_untouched);
    element =
        lower_clamp(b, element, lower_pass(lowered, lower_host_count(lowered, self->source->stage->domain), IR_I32));
    lower_yield_all(lowered, pair_of(self->source, element).amounts);
    start.items = ir_end(b, if_untouched);
    return start;
}

static void finish_keys(const lower_walk *walk, lower_place *place) {
    const scatter *source = walk->context;
    const keys *self = source->context;
    ir_builder *b = &self->lowered->code;
    ir_list totals = scatter_start(source, place);
    for (size_t i = 0; i < self->layout.count; i++) {
        ir_value *key = ir_load(b, key_array(self, i), place->element, 0), **total = &totals.items[i];
        if (source->how == IR_COMBINE_LAST) {
            totals = last_or_start(self, key, totals);
            continue;
        }
        if (ir_is_float((*total)->type)) key = ir_cast(b, IR_BITCAST, (*total)->type, ir_flip_negative(b, key));
        *total = lower_combine(b, self->how, *total, key);
    }
    scatter_finish(source, place, totals);
}

static void visit_cells(const keys *self, ir_value *cells, void (*visit)(const lower_walk *, lower_place *)) {
    ir_builder *b = &self->lowered->code;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), cells);
    lower_place place = target_place(self->source, ir_region_index(each));
    visit(&self->source->walk, &place);
    ir_end(b, each);
}

// Returns, in the setup, whether the launch runs. A task that is alone also clears and finishes the keys.
static ir_value *launch_private(keys *self, ir_value *host_cells, bool is_alone) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    const plan_stage *stage = self->source->stage;
    uint32_t capacity = MIN(PRIVATE_BYTES, lowered->target->shared_bytes / 2) / self->layout.bytes;
    if (self->how == IR_COMBINE_SUM) capacity *= 2;
    if (!capacity) return NULL;
    self->own =
        (lower_records){NEW_ARRAY(lowered->memory, const ir_array *, self->layout.count), self->layout.count, true};
    for (size_t i = 0; i < self->layout.count; i++)
        self->own.arrays[i] = lower_shared(lowered, self->how == IR_COMBINE_SUM ? IR_I32 : key_type(self, i), capacity);
    uint32_t depth = lower_gpu_depth(lowered, DEEPEST, ir_size(&stage->body->body), self->source->totals.bytes);
    int64_t round = (int64_t)depth * GPU_LANES;
    ir_value *count = lower_host_count(lowered, stage->domain);
    // With narrow elements the multiprocessors are busier than memory, and more tasks even out their loads.
    int64_t tasks_each = TASKS_PER_WORKER << (lower_widest_read(lowered, stage->body) < sizeof(float));
    ir_value *share = ir_binary(host, IR_MAX, ir_binary_int(host, IR_MUL, host_cells, PAIRS_PER_CELL),
                                ir_binary_int(host, IR_DIV, count, (int64_t)lowered->target->workers * tasks_each));
    ir_value *host_rounds = lower_divide_up(host, is_alone ? count : share, ir_i64(host, round));
    host_rounds = ir_binary_int(host, IR_MAX, ir_binary_int(host, IR_MIN, host_rounds, MOST_ROUNDS), 1);
    ir_value *tasks = lower_divide_up(host, count, ir_binary_int(host, IR_MUL, host_rounds, round));

    ir_value *cells = lower_pass(lowered, host_cells, IR_I32);
    if (is_alone) visit_cells(self, cells, clear_keys);
    visit_own_keys(self, cells, false);
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, GPU_LANES));
    ir_region rounds = lower_begin_bounded_loop(b, lower_pass(lowered, host_rounds, IR_I32));
    // Tasks take turns, so that they move through memory together.
    ir_value *earlier =
        ir_binary(b, IR_MUL, ir_convert(b, IR_I64, ir_region_index(rounds)), lower_pass(lowered, tasks, IR_I64));
    ir_value *first = lower_scaled(b, ir_binary(b, IR_ADD, earlier, lower_task(lowered, IR_I64)), round,
                                   ir_convert(b, IR_I64, ir_region_index(each)));
    fold_round(self, first, depth, lower_pass(lowered, count, IR_I64));
    ir_end(b, rounds);
    ir_end(b, each);
    visit_own_keys(self, cells, true);
    ir_value *fits = ir_binary_int(host, IR_LE, host_cells, is_alone ? MIN(capacity, MOST_CELLS_ALONE) : capacity);
    if (is_alone) {
        visit_cells(self, cells, finish_keys);
        fits = ir_binary(host, IR_AND, fits, ir_binary_int(host, IR_LE, count, round * MOST_ROUNDS_ALONE));
        lower_note(lowered, "one workgroup runs the whole scatter");
    }
    lower_end_launch(lowered, ir_select(host, fits, tasks, ir_i64(host, 0)));
    self->own = (lower_records){0};
    return fits;
}

static ir_layout layout_of_keys(const scatter *source) {
    if (source->how == IR_COMBINE_LAST) return ir_layout_of(IR_I32);
    ir_storage *storages = NEW_ARRAY(source->lowered->memory, ir_storage, source->totals.count);
    for (size_t i = 0; i < source->totals.count; i++)
        storages[i] = ir_full_storage(ir_integer_like(ir_stored_type(source->totals, i)));
    return ir_layout_new(source->lowered->memory, storages, source->totals.count);
}

static void scatter_by_keys(scatter *source, ir_value *host_cells) {
    lowering *lowered = source->lowered;
    keys self = {.source = source, .lowered = lowered, .layout = layout_of_keys(source)};
    self.how = source->how == IR_COMBINE_LAST ? IR_COMBINE_MAX : source->how;
    self.buffers = NEW_ARRAY(lowered->memory, uint32_t, self.layout.count);
    for (size_t i = 0; i < self.layout.count; i++)
        self.buffers[i] = lower_temporary(lowered, ir_layout_of(key_type(&self, i)), host_cells);
    source->take = take;
    source->context = &self;
    const plan_extent *extents = lowered->planned->graph->extents.items;
    plan_extent domain = extents[source->stage->domain], target = extents[source->stage->target_extent];
    if (target.small && !target.empty && domain.small && !domain.empty
        && !ir_contains(&source->stage->body->body, IR_LOOP))
        lowered->host_is_done = launch_private(&self, host_cells, true);
    scatter_walk_target(source, clear_keys);
    lower_walk direct = source->walk;
    direct.visit = visit_source;
    if (target.small) direct.is_done = launch_private(&self, host_cells, false);
    lower_walk_all(&direct);
    scatter_walk_target(source, finish_keys);
}

void scatter_on_gpu(scatter *self, bool adds_floats) {
    lowering *lowered = self->lowered;
    ir_value *cells = lower_host_count(lowered, self->stage->target_extent);
    if (!adds_floats) {
        scatter_by_keys(self, cells);
        return;
    }
    const ir_block *body = &self->stage->body->body;
    bool is_small = lowered->planned->graph->extents.items[self->stage->domain].small;
    bool has_loop = ir_contains(body, IR_LOOP);
    lower_ordered_sum(&(ordered_sum){.lowered = lowered,
                                     .host_pairs = lower_host_count(lowered, self->stage->domain),
                                     .host_cells = cells,
                                     .totals = self->totals,
                                     .ops = ir_size(body),
                                     .may_be_few = is_small && !has_loop && ir_block_cost(body) <= MOST_REPEATED_COST,
                                     .may_be_many = !is_small,
                                     .has_loop = has_loop,
                                     .pair_at = ordered_pair,
                                     .start = ordered_start,
                                     .finish = ordered_finish,
                                     .context = self});
}
