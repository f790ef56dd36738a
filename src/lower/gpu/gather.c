// gather.c: the array of scalars that a run passes through.
#include "lower/gpu/gather.h"

#include "lower/gpu/team.h"

enum { SECTOR_BYTES = 32, WIDEST_WORD = 16, MOST_VISITS = 2 /* to a sector, that memory keeps up with */ };

bool gather_pays(ir_layout layout, uint32_t records_a_thread) {
    ir_storage_info first = ir_storages[layout.parts[0].storage];
    for (size_t i = 0; i < layout.count; i++) {
        ir_storage_info other = ir_storages[layout.parts[i].storage];
        if (other.bytes != first.bytes || (other.stored == IR_BOOL) != (first.stored == IR_BOOL)) return false;
    }
    uint32_t word = MIN(layout.bytes & -layout.bytes, WIDEST_WORD);
    return MIN(layout.bytes * records_a_thread, SECTOR_BYTES) > MOST_VISITS * word;
}

gathering gather_begin(lowering *lowered, uint32_t field, uint32_t records, uint32_t records_a_thread) {
    ir_layout layout = lowered->planned->shapes[field].layout;
    gathering self = {lowered, field, layout, .scalar = ir_layout_new(lowered->memory, &layout.parts[0].storage, 1)};
    // Threads that are further apart than their widest stores, by a power of two, would meet in banks.
    self.is_padded = self.scalar.bytes >= sizeof(int32_t) && layout.bytes * records_a_thread % (2 * WIDEST_WORD) == 0;
    uint32_t length = records * layout.count;
    length += self.is_padded ? length / TEAM_SUBGROUP : 0;
    self.held = ir_array_new(&lowered->code, (ir_array){IR_SPACE_SHARED, self.scalar, .length = length});
    lower_note(lowered, "stores are gathered in workgroup memory");
    return self;
}

static int64_t constant_in(const ir_value *sum) {
    return sum->op == IR_ADD && ir_is_const(sum->operands[1]) ? sum->operands[1]->constant.i : 0;
}

// Constants are added last, so that they join the offsets of addresses which are otherwise the same.
static ir_value *held_index(const gathering *self, ir_value *record, ir_value *nth) {
    ir_builder *b = &self->lowered->code;
    int64_t later = constant_in(record);
    ir_value *first = lower_scaled(b, lower_sum(b, record, ir_i32(b, -later)), self->layout.count,
                                   ir_i32(b, later * self->layout.count));
    ir_value *index = lower_sum(b, first, nth);
    if (!self->is_padded) return index;
    int64_t whole = constant_in(index) & -TEAM_SUBGROUP;
    ir_value *rest = lower_padded(b, lower_sum(b, index, ir_i32(b, -whole)), TEAM_SUBGROUP_BITS);
    return ir_binary_int(b, IR_ADD, rest, whole + whole / TEAM_SUBGROUP);
}

void gather_put(const gathering *self, ir_value *record, ir_value *const *scalars) {
    ir_builder *b = &self->lowered->code;
    ir_type type = ir_stored_type(self->scalar, 0);
    for (uint32_t i = 0; i < self->layout.count; i++)
        ir_store(b, self->held, held_index(self, record, ir_i32(b, i)),
                 scalars[i]->type == type ? scalars[i] : ir_cast(b, IR_BITCAST, type, scalars[i]));
}

void gather_store(const gathering *self, ir_value *record, ir_value *element, ir_value *own, int64_t step,
                  ir_value *is_wanted) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *first = ir_binary_int(b, IR_MUL, ir_convert(b, IR_I64, element), self->layout.count);
    ir_value *index = ir_binary(b, IR_ADD, first, ir_convert(b, IR_I64, own));
    ir_value *scalar = ir_load(b, self->held, held_index(self, record, ir_binary_int(b, IR_ADD, own, step)), 0);
    index = ir_binary_int(b, IR_ADD, index, step);
    ir_region if_wanted = ir_begin_if(b, is_wanted);
    ir_store(b, lower_buffer_array(lowered, lower_field_buffer(lowered, self->field), self->scalar), index, scalar);
    ir_end(b, if_wanted);
}
