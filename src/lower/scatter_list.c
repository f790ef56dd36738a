// scatter_list.c: a block's pairs are computed in vectors and listed, and the list is folded one pair at a time.
// Knowing its addresses early lets the processor overlap the updates, which it cannot if each waits for its vector.
#include "lower/scatter.h"

enum { LIST_BYTES = 4 << 10 };

static void add_to_totals(const scatter *self, ir_value *address, ir_list amounts) {
    if (self->how == IR_COMBINE_LAST) {
        lower_store_all(self->lowered, lower_records_in(self->lowered, scatter_totals(self)), address, amounts.items);
        return;
    }
    for (uint32_t i = 0; i < amounts.count; i++)
        lower_accumulate(self->lowered, scatter_totals(self), address, i, self->how, amounts.items[i]);
}

static void take(scatter *self, ir_value *inside, ir_value *address, ir_list amounts) {
    scatter_list *list = self->context;
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    if (list->band) {
        ir_value *band = ir_binary(b, IR_AND, ir_binary_int(b, IR_USHR, address, SCATTER_BAND_SHIFT), list->band_mask);
        inside = ir_binary(b, IR_AND, inside, ir_binary(b, IR_EQ, band, list->band));
    }
    if (list->first_total) address = ir_binary(b, IR_ADD, list->first_total, address);
    ir_region if_mine = ir_begin_if(b, inside);
    if (!self->most_pairs) {
        add_to_totals(self, address, amounts); // no list is long enough, but then the order cannot show either
    } else {
        ir_value *position = lower_append(lowered, list->length);
        ir_store(b, list->addresses, position, address);
        lower_store_all(lowered, list->amounts, position, amounts.items);
        for (size_t i = 0; i < list->given.count; i++)
            if (!ir_is_const(amounts.items[i]) || !ir_is_const(list->given.items[i])
                || amounts.items[i]->constant.u != list->given.items[i]->constant.u)
                list->given.items[i] = position;
        if (!list->given.count) list->given = amounts;
    }
    ir_end(b, if_mine);
}

void scatter_list_begin(scatter *self, scatter_list *list, uint32_t blocks_together) {
    lowering *lowered = self->lowered;
    *list = (scatter_list){
        .block = lower_block_size(blocks_together * LIST_BYTES / (self->totals.bytes + 4) / MAX(self->most_pairs, 1),
                                  self->walk.cost)};
    uint32_t room = list->block * MAX(self->most_pairs, 1);
    list->length = lower_shared(lowered, IR_I32, 1);
    list->addresses = lower_shared(lowered, IR_I32, room);
    list->amounts = lower_shared_records(lowered, self->totals, room);
    self->take = take;
    self->context = list;
}

void scatter_list_pairs(scatter *self, lower_range elements) {
    const scatter_list *list = self->context;
    lower_store_once(self->lowered, list->length, ir_i32(&self->lowered->code, 0));
    lower_walk_range(&self->walk, elements.first, elements.end);
}

void scatter_fold_list(const scatter *self) {
    const scatter_list *list = self->context;
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    if (!list->given.count) return;
    ir_value *length = ir_convert(b, IR_I64, ir_load(b, list->length, ir_i32(b, 0), 0));
    ir_region each = lower_begin_in_order(lowered, ir_i64(b, 0), length);
    ir_list amounts = lower_load_all(lowered, list->amounts, ir_region_index(each));
    for (size_t i = 0; i < amounts.count; i++)
        if (ir_is_const(list->given.items[i])) amounts.items[i] = list->given.items[i]; // so it is never listed
    add_to_totals(self, ir_load(b, list->addresses, ir_region_index(each), 0), amounts);
    ir_end(b, each);
}

void scatter_fold_range(scatter *self, lower_range elements) {
    const scatter_list *list = self->context;
    ir_builder *b = &self->lowered->code;
    ir_value *size = ir_i64(b, list->block), *first = ir_convert(b, IR_I64, elements.first),
             *end = ir_convert(b, IR_I64, elements.end);
    ir_region blocks = ir_begin_loop(b, lower_divide_up(b, ir_binary(b, IR_SUB, end, first), size));
    ir_value *from =
        ir_binary(b, IR_MIN, ir_binary(b, IR_ADD, first, ir_binary(b, IR_MUL, ir_region_index(blocks), size)), end);
    ir_value *to = ir_binary(b, IR_MIN, ir_binary(b, IR_ADD, from, size), end);
    scatter_list_pairs(self, (lower_range){ir_convert(b, IR_I32, from), ir_convert(b, IR_I32, to)});
    scatter_fold_list(self);
    ir_end(b, blocks);
}
