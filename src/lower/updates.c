// updates.c: folding keeps the scalar units busy and listing the vector units, so each vector of elements is followed
// by the fold of about as many pairs. That stays well behind: its addresses are then known early, and its updates
// overlap.
#include "lower/updates.h"

enum {
    MOST_LISTED_PAIRS = 32,
    MOST_INTERLEAVED = 48, // updates of scalars, after one vector
    LAG = 192,             // in pairs, as is the next
    LOOK_AHEAD = 112,
    BAND_SHIFT = 10, // bands alternate in runs of 2^10 cells, so that skewed addresses still spread
    MOST_BANDS = 8,
    FEWEST_BANDED_PAIRS = 1 << 15, // fewer would not repay moving the target to other caches
    RUN = 16,
    MOST_RUN_SCALARS = 4,
    LIST_BYTES = 32 << 10,
};

typedef struct {
    ir_op op;
    uint32_t count;
} census;

static bool count_pairs(const ir_value *op, void *context) {
    census *found = context;
    found->count += op->op == found->op;
    return found->count > MOST_LISTED_PAIRS || (op->op == IR_LOOP && ir_contains(op->blocks[0], found->op));
}

uint32_t update_list_count(const ir_function *body, ir_op op) {
    census found = {op, 0};
    return ir_any(&body->body, count_pairs, &found) ? 0 : found.count;
}

update_list update_list_new(const lower_walk *walk, const ir_array *target, ir_combine how, uint32_t most_pairs) {
    lowering *lowered = walk->lowered;
    update_list self = {.walk = *walk, .target = target, .how = how, .most_pairs = most_pairs, .most_bands = 1};
    uint32_t pairs = MAX(most_pairs, 1);
    self.block = lower_block_size(LIST_BYTES / (target->layout.bytes + 4) / pairs, walk->cost);
    self.length = lower_shared(lowered, IR_I32, 1);
    self.folded = lower_shared(lowered, IR_I32, 1);
    self.addresses = lower_shared(lowered, IR_I32, self.block * pairs);
    self.amounts = lower_shared_records(lowered, target->layout, self.block * pairs);
    return self;
}

static void update_target(const update_list *self, ir_value *address, ir_list amounts, bool is_once) {
    lowering *lowered = self->walk.lowered;
    if (self->how == IR_COMBINE_LAST) {
        lower_store_all(lowered, lower_records_in(lowered, self->target), address, amounts.items);
        return;
    }
    for (uint32_t i = 0; i < amounts.count; i++) {
        ir_value *update = lower_accumulate(lowered, self->target, address, i, self->how, amounts.items[i]);
        if (is_once) update->type = IR_VOID;
    }
}

static bool is_same_constant(const ir_value *a, const ir_value *b) {
    return ir_is_const(a) && ir_is_const(b) && a->constant.u == b->constant.u;
}

void update_list_add(update_list *self, ir_value *is_wanted, ir_value *address, ir_list amounts) {
    lowering *lowered = self->walk.lowered;
    ir_builder *b = &lowered->code;
    if (self->band) {
        ir_value *band = ir_binary(b, IR_AND, ir_binary_int(b, IR_USHR, address, BAND_SHIFT), self->band_mask);
        is_wanted = ir_binary(b, IR_AND, is_wanted, ir_binary(b, IR_EQ, band, self->band));
    }
    if (self->own_way) address = ir_binary(b, IR_ADD, self->own_way, address);
    ir_region if_wanted = ir_begin_if(b, is_wanted);
    if (!self->most_pairs) {
        update_target(self, address, amounts, false);
    } else {
        ir_value *position = lower_append(lowered, self->length);
        ir_store(b, self->addresses, position, address);
        lower_store_all(lowered, self->amounts, position, amounts.items);
        for (size_t i = 0; i < self->given.count; i++)
            if (!is_same_constant(amounts.items[i], self->given.items[i])) self->given.items[i] = position;
        if (!self->given.count) self->given = amounts;
    }
    ir_end(b, if_wanted);
}

static ir_value *read_cell(const update_list *self, const ir_array *cell) {
    ir_builder *b = &self->walk.lowered->code;
    return ir_convert(b, IR_I64, ir_load(b, cell, ir_i32(b, 0), 0));
}

static ir_list load_amounts(const update_list *self, ir_value *position) {
    ir_list amounts = lower_load_all(self->walk.lowered, self->amounts, position);
    for (size_t i = 0; i < amounts.count; i++)
        if (ir_is_const(self->given.items[i])) amounts.items[i] = self->given.items[i]; // so it is never listed
    return amounts;
}

static ir_value *load_address(const update_list *self, ir_value *first, int64_t later) {
    ir_builder *b = &self->walk.lowered->code;
    return ir_load(b, self->addresses, ir_binary_int(b, IR_ADD, first, later), 0);
}

static void fold_pair(const update_list *self, ir_value *position) {
    update_target(self, load_address(self, position, 0), load_amounts(self, position), true);
}

// Through memory, each addition to one cell would wait five times as long for the one before.
static bool watches_for_runs(const update_list *self) {
    bool adds_floats = self->how == IR_COMBINE_SUM && self->given.count <= MOST_RUN_SCALARS;
    VEC_EACH (amount, self->given) adds_floats &= ir_is_float((*amount)->type);
    return adds_floats;
}

static ir_value *is_one_run(const update_list *self, ir_value *first, uint32_t count) {
    ir_builder *b = &self->walk.lowered->code;
    ir_value *address = load_address(self, first, 0), *all = ir_bool(b, true);
    ir_region if_ends_agree = ir_begin_if(b, ir_binary(b, IR_EQ, address, load_address(self, first, count - 1)));
    if_ends_agree.op->rare = true;
    for (uint32_t i = 1; i + 1 < count; i++)
        all = ir_binary(b, IR_AND, all, ir_binary(b, IR_EQ, address, load_address(self, first, i)));
    ir_yield(b, all);
    ir_else(b, if_ends_agree);
    ir_yield(b, ir_bool(b, false));
    return ir_end(b, if_ends_agree)[0];
}

static void fold_run(const update_list *self, ir_value *first, uint32_t count) {
    lowering *lowered = self->walk.lowered;
    ir_builder *b = &lowered->code;
    ir_value *address = load_address(self, first, 0);
    ir_list totals = lower_load_all(lowered, lower_records_in(lowered, self->target), address);
    for (uint32_t i = 0; i < count; i++) {
        ir_list amounts = load_amounts(self, ir_binary_int(b, IR_ADD, first, i));
        for (size_t k = 0; k < totals.count; k++)
            totals.items[k] = ir_binary(b, IR_FADD, totals.items[k], amounts.items[k]);
    }
    VEC_EACH (total, totals) *total = ir_unary(b, IR_CANONICAL, *total);
    lower_store_all(lowered, lower_records_in(lowered, self->target), address, totals.items);
}

static void ask_for_target(const update_list *self, ir_value *address) {
    ir_builder *b = &self->walk.lowered->code;
    ir_value *offset = ir_binary_int(b, IR_MUL, ir_convert(b, IR_I64, address), self->target->layout.bytes);
    ir_emit(b, (ir_value){.op = IR_PREFETCH, .index = self->target->index, .part = IR_SOON}, &offset, 1);
}

static void fold_pairs(const update_list *self, ir_value *first, uint32_t count, bool looks_ahead) {
    ir_builder *b = &self->walk.lowered->code;
    ir_region if_run = {0};
    if (count > 2 && watches_for_runs(self)) {
        if_run = ir_begin_if(b, is_one_run(self, first, count));
        fold_run(self, first, count);
        ir_else(b, if_run);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (looks_ahead) ask_for_target(self, load_address(self, first, i + LOOK_AHEAD));
        fold_pair(self, ir_binary_int(b, IR_ADD, first, i));
    }
    if (if_run.op) ir_end(b, if_run);
}

// Nothing in the fold varies, so it happens once for all the elements that run at once.
static void visit_and_fold(const lower_walk *walk, lower_place *place) {
    update_list *self = walk->context;
    ir_builder *b = &walk->lowered->code;
    if (self->way_mask) {
        ir_value *way = ir_binary(b, IR_AND, ir_convert(b, IR_I32, place->element), self->way_mask);
        self->own_way = ir_binary(b, IR_ADD, self->first_record, ir_binary(b, IR_MUL, way, self->way_pitch));
    }
    self->walk.visit(&self->walk, place);
    uint32_t turn = MAX(walk->lowered->target->lanes * self->most_pairs / self->most_bands, 1);
    if (!self->given.count || turn * self->given.count > MOST_INTERLEAVED) return;
    ir_value *first = read_cell(self, self->folded);
    ir_region if_ready =
        ir_begin_if(b, ir_binary(b, IR_LE, ir_binary_int(b, IR_ADD, first, turn + LAG), read_cell(self, self->length)));
    fold_pairs(self, first, turn, self->is_far);
    ir_store(b, self->folded, ir_i32(b, 0), ir_convert(b, IR_I32, ir_binary_int(b, IR_ADD, first, turn)));
    ir_end(b, if_ready);
}

static void fill_by(update_list *self, const lower_walk *walk, lower_range elements) {
    lower_store_once(walk->lowered, self->length, ir_i32(&walk->lowered->code, 0));
    lower_store_once(walk->lowered, self->folded, ir_i32(&walk->lowered->code, 0));
    lower_walk_range(walk, elements.first, elements.end);
}

void update_list_fill(update_list *self, lower_range elements) { fill_by(self, &self->walk, elements); }

void update_list_fold(const update_list *self) {
    if (!self->given.count) return;
    lowering *lowered = self->walk.lowered;
    ir_builder *b = &lowered->code;
    ir_value *first = read_cell(self, self->folded), *end = read_cell(self, self->length);
    if (watches_for_runs(self)) {
        ir_value *runs = ir_binary_int(b, IR_UDIV, ir_binary(b, IR_SUB, end, first), RUN);
        ir_region each = lower_begin_in_order(lowered, ir_i64(b, 0), runs);
        fold_pairs(self, ir_binary(b, IR_ADD, first, ir_binary_int(b, IR_MUL, ir_region_index(each), RUN)), RUN, false);
        ir_end(b, each);
        first = ir_binary(b, IR_ADD, first, ir_binary_int(b, IR_MUL, runs, RUN));
    }
    ir_region each = lower_begin_in_order(lowered, first, end);
    fold_pair(self, ir_region_index(each));
    ir_end(b, each);
}

void update_list_run(update_list *self, lower_range elements) {
    ir_builder *b = &self->walk.lowered->code;
    lower_walk folding = self->walk;
    folding.visit = visit_and_fold;
    folding.context = self;
    ir_value *size = ir_i64(b, self->block), *first = ir_convert(b, IR_I64, elements.first),
             *end = ir_convert(b, IR_I64, elements.end);
    ir_region blocks = ir_begin_loop(b, lower_divide_up(b, ir_binary(b, IR_SUB, end, first), size));
    ir_value *from =
        ir_binary(b, IR_MIN, ir_binary(b, IR_ADD, first, ir_binary(b, IR_MUL, ir_region_index(blocks), size)), end);
    ir_value *to = ir_binary(b, IR_MIN, ir_binary(b, IR_ADD, from, size), end);
    fill_by(self, &folding, (lower_range){ir_convert(b, folding.type, from), ir_convert(b, folding.type, to)});
    update_list_fold(self);
    ir_end(b, blocks);
}

void update_list_launch_bands(update_list *self, ir_value *host_cells, ir_value *host_runs) {
    lowering *lowered = self->walk.lowered;
    ir_builder *host = &lowered->host, *b = &lowered->code;
    self->most_bands = 1U << (31 - __builtin_clz(MIN(lowered->target->workers, MOST_BANDS)));
    ir_value *count = lower_host_count(lowered, self->walk.extent);
    ir_value *is_short =
        ir_binary(host, IR_OR, ir_binary_int(host, IR_LT, count, FEWEST_BANDED_PAIRS / MAX(self->most_pairs, 1)),
                  ir_binary_int(host, IR_LT, host_cells, UPDATE_LIST_FEWEST_BANDED_CELLS));
    ir_value *bands = ir_select(host, is_short, ir_i64(host, 1), ir_i64(host, self->most_bands));
    self->band = lower_task(lowered, IR_I32);
    self->band_mask = ir_binary_int(b, IR_SUB, lower_pass(lowered, bands, IR_I32), 1);
    update_list_run(self, (lower_range){ir_int(b, self->walk.type, 0), lower_pass(lowered, count, self->walk.type)});
    lower_note(lowered, "the target is dealt out in bands");
    lower_end_launch(lowered, ir_select(host, host_runs, bands, ir_i64(host, 0)));
}
