// shelf.c: every value as one I32 or two.
#include "lower/gpu/shelf.h"

#include "lower/gpu/gpu.h"

shelves shelves_new(ir_builder *b) { return (shelves){ir_shared(b, ir_layout_of(IR_I32), 1), 0}; }

shelf shelf_take(shelves *from, ir_type type, uint32_t length) {
    shelf taken = {from->words, type, from->used, length};
    from->used += length * shelf_bytes(type) / 4;
    from->words->length = MAX(from->words->length, from->used);
    return taken;
}

static ir_value *word_of(ir_builder *b, shelf self, ir_value *cell, uint32_t half) {
    return lower_sum(b, cell, ir_i32(b, self.first + half * self.length));
}

ir_value *shelf_load(ir_builder *b, shelf from, ir_value *cell) {
    ir_value *bits = ir_load(b, from.words, word_of(b, from, cell, 0), 0);
    if (shelf_bytes(from.type) == 8) {
        ir_value *high = ir_convert(b, IR_I64, ir_load(b, from.words, word_of(b, from, cell, 1), 0));
        bits = ir_binary(b, IR_OR, ir_cast(b, IR_ZERO_EXTEND, IR_I64, bits), ir_binary_int(b, IR_SHL, high, 32));
    }
    if (from.type == IR_BOOL) return ir_binary_int(b, IR_NE, bits, 0);
    return ir_is_float(from.type) ? ir_cast(b, IR_BITCAST, from.type, bits) : bits;
}

void shelf_store(ir_builder *b, shelf to, ir_value *cell, ir_value *value) {
    if (ir_is_float(to.type)) value = ir_cast(b, IR_BITCAST, ir_integer_like(to.type), value);
    ir_store(b, to.words, word_of(b, to, cell, 0), ir_convert(b, IR_I32, value));
    if (shelf_bytes(to.type) == 8)
        ir_store(b, to.words, word_of(b, to, cell, 1), ir_convert(b, IR_I32, ir_binary_int(b, IR_USHR, value, 32)));
}
