// updates.c: folding keeps the scalar units busy and listing the vector units, so each vector of elements is followed
// by the fold of about as many pairs. That stays well behind: its addresses are then known early, and its updates
// overlap.
#include "lower/updates.h"

enum {
    MOST_LISTED_PAIRS = 32,
    MOST_INTERLEAVED = 48, // updates of scalars, after one vector
    LAG = 192,             // in pairs, as is the next
    LOOK_AHEAD = 112,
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

void update_list_begin(update_list *self) {
    lowering *lowered = self->walk.lowered;
    uint32_t pairs = MAX(self->most_pairs, 1);
    self->block = lower_block_size(LIST_BYTES / (self->target->layout.bytes + 4) / pairs, self->walk.cost);
    self->length = lower_shared(lowered, IR_I32, 1);
    self->folded = lower_shared(lowered, IR_I32, 1);
    self->addresses = lower_shared(lowered, IR_I32, self->block * pairs);
    self->amounts = lower_shared_records(lowered, self->target->layout, self->block * pairs);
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

static void fold_pair(const update_list *self, ir_value *position) {
    lowering *lowered = self->walk.lowered;
    ir_list amounts = lower_load_all(lowered, self->amounts, position);
    for (size_t i = 0; i < amounts.count; i++)
        if (ir_is_const(self->given.items[i])) amounts.items[i] = self->given.items[i]; // so it is never listed
    update_target(self, ir_load(&lowered->code, self->addresses, position, 0), amounts, true);
}

static void ask_for_target(const update_list *self, ir_value *position) {
    ir_builder *b = &self->walk.lowered->code;
    ir_value *address = ir_convert(b, IR_I64, ir_load(b, self->addresses, position, 0));
    ir_value *offset = ir_binary_int(b, IR_MUL, address, self->target->layout.bytes);
    ir_emit(b, (ir_value){.op = IR_PREFETCH, .index = self->target->index, .part = IR_SOON}, &offset, 1);
}

// Nothing in the fold varies, so it happens once for all the elements that run at once.
static void visit_and_fold(const lower_walk *walk, lower_place *place) {
    update_list *self = walk->context;
    ir_builder *b = &walk->lowered->code;
    self->walk.visit(&self->walk, place);
    uint32_t turn = MAX(walk->lowered->target->lanes * self->most_pairs / self->sharers, 1);
    if (!self->given.count || turn * self->given.count > MOST_INTERLEAVED) return;
    ir_value *first = read_cell(self, self->folded);
    ir_region if_ready =
        ir_begin_if(b, ir_binary(b, IR_LE, ir_binary_int(b, IR_ADD, first, turn + LAG), read_cell(self, self->length)));
    for (uint32_t i = 0; i < turn; i++) {
        if (self->is_far) ask_for_target(self, ir_binary_int(b, IR_ADD, first, i + LOOK_AHEAD));
        fold_pair(self, ir_binary_int(b, IR_ADD, first, i));
    }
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
    ir_value *first = read_cell(self, self->folded);
    ir_region each = lower_begin_in_order(self->walk.lowered, first, read_cell(self, self->length));
    fold_pair(self, ir_region_index(each));
    ir_end(&self->walk.lowered->code, each);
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
