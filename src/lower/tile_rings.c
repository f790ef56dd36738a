// tile_rings.c: a chain's inner fields, read and written in their rings. A ring's rows have ghost cells beyond the
// field's edges, so a read from it needs no clamp or wrap along the row.
#include "analysis/affine.h"
#include "lower/tile.h"

ir_value *tile_look_up(tile *self, tile_property *property, size_t which) {
    ir_builder b = self->lowered->code;
    uintptr_t key[] = {(uintptr_t)property, which, (uintptr_t)self->run.stages};
    void **known = table_slot(b.memory, &self->numbers, key, sizeof key);
    if (*known) return *known;
    ir_scalar *values = NEW_ARRAY(b.memory, ir_scalar, self->run.count);
    bool differ = false;
    for (size_t i = 0; i < self->run.count; i++) {
        values[i].i = property(self, self->run.stages[i], which);
        differ |= values[i].i != values[0].i;
    }
    if (!differ) return *known = ir_i32(&b, values[0].i);
    b.block = self->run.loop.op->blocks[0];
    return *known =
               ir_load(&b, ir_table(&b, IR_I32, values, (uint32_t)self->run.count), ir_region_index(self->run.loop), 0);
}

// The fields of a stage are numbered: first those that it reads, then its outputs.
static uint32_t field_of(const plan_stage *stage, size_t which) {
    return which < stage->reads.count ? stage->reads.items[which] : stage->outputs.items[which - stage->reads.count];
}

static const plan_ring *ring_of(const tile *self, const plan_stage *stage, size_t which) {
    return &self->tiling->rings[field_of(stage, which)];
}

static int64_t first_row_of(const tile *self, const plan_stage *stage, size_t which) {
    return self->cut.rings.places[field_of(stage, which)].first_row;
}
static int64_t depth_of(const tile *self, const plan_stage *stage, size_t which) {
    return self->cut.rings.places[field_of(stage, which)].depth;
}
static int64_t margin_of(const tile *self, const plan_stage *stage, size_t which) {
    return ring_of(self, stage, which)->margin;
}

// Each scalar of a ring has an array, which all rings share whose scalar in that place is stored alike.
static lower_records ring_records(tile *self, size_t which) {
    lowering *lowered = self->lowered;
    ir_layout layout = ring_of(self, self->run.stages[0], which)->layout;
    lower_records records = {NEW_ARRAY(lowered->memory, const ir_array *, layout.count), layout.count, true};
    for (uint32_t i = 0; i < layout.count; i++) {
        uint32_t key[] = {i, layout.parts[i].storage};
        void **array = table_slot(lowered->memory, &self->arrays, key, sizeof key);
        if (!*array)
            *array = ir_shared(&lowered->code, ir_layout_new(lowered->memory, &layout.parts[i].storage, 1),
                               self->cut.rings.rows * self->cut.most_slot);
        records.arrays[i] = *array;
    }
    return records;
}

static ir_value *ring_address(tile *self, size_t which, ir_value *const *at, ir_value *column) {
    ir_builder *b = &self->lowered->code;
    ir_value *slot =
        ir_binary(b, IR_AND, at[PLAN_DOWN], ir_binary_int(b, IR_SUB, tile_look_up(self, depth_of, which), 1));
    ir_value *start =
        ir_binary(b, IR_MUL, ir_binary(b, IR_ADD, tile_look_up(self, first_row_of, which), slot), self->cut.slot);
    start = ir_binary(b, IR_ADD, start, ir_binary(b, IR_MUL, at[PLAN_ACROSS], self->cut.pitch));
    return ir_binary(b, IR_ADD, ir_binary(b, IR_SUB, start, self->cut.origin), column);
}

bool tile_read_ring(rewriter *r, tile *self, const lower_place *place, const ir_value *read) {
    if (!self->tiling->rings[read->index].depth) return false;
    size_t which = plan_place_among(self->run.stages[0]->reads, read->index);
    ir_shift shifts[IR_MAX_AXES] = {0};
    for (uint32_t axis = 0; axis < self->cut.axes; axis++)
        ir_match_shift(read->operands[axis], &shifts[plan_tile_axis(self->cut.axes, axis)]);
    ir_value *at[IR_MAX_AXES] = {0};
    for (uint32_t axis = PLAN_DOWN; axis < IR_MAX_AXES; axis++) {
        at[axis] = ir_binary_int(r->b, IR_ADD, self->at[axis], shifts[axis].offset);
        if (!tile_wraps(self, axis))
            at[axis] = lower_clamp_moved(r->b, at[axis], shifts[axis].offset, self->cut.sides[axis]);
    }
    ir_value *address =
        ir_binary_int(r->b, IR_ADD, ring_address(self, which, at, place->coords[0]), shifts[PLAN_ALONG].offset);
    ir_value *scalar = ir_load(r->b, ring_records(self, which).arrays[read->part], address, 0);
    // The mask tells intervals the range, and makes that true of stale lanes too.
    int32_t mask = scalar->type == IR_I32 ? self->tiling->rings[read->index].mask : 0;
    return rewrite_set(r, read, mask ? ir_binary_int(r->b, IR_AND, scalar, mask) : scalar);
}

void tile_store_rings(tile *self, const lower_place *place, ir_list scalars) {
    const plan_stage *stage = self->run.stages[0];
    VEC_EACH (scalar, scalars) *scalar = plan_unstored(*scalar);
    for (size_t which = stage->reads.count; which < stage->reads.count + stage->outputs.count; which++) {
        lower_records ring = ring_records(self, which);
        lower_store_all(self->lowered, ring, ring_address(self, which, self->at, place->coords[0]), scalars.items);
        scalars.items += ring.count;
    }
}

static void fill_ghosts(tile *self, size_t which, bool on_left, ir_value *at_edge) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *zero = ir_i32(b, 0), *margin = tile_look_up(self, margin_of, which);
    if (ir_is_int(margin, 0)) return;
    ir_region if_at_edge = ir_begin_if(b, at_edge), each = lower_begin_in_order(lowered, zero, margin);
    ir_value *ghost = ir_binary(b, IR_ADD, on_left ? ir_binary(b, IR_SUB, zero, margin) : self->cut.sides[PLAN_ALONG],
                                ir_region_index(each));
    ir_value *source = on_left ? zero : ir_binary_int(b, IR_SUB, self->cut.sides[PLAN_ALONG], 1);
    if (ring_of(self, self->run.stages[0], which)->wraps)
        source = ir_binary(b, on_left ? IR_ADD : IR_SUB, ghost, self->cut.sides[PLAN_ALONG]);
    lower_records ring = ring_records(self, which);
    lower_store_all(lowered, ring, ring_address(self, which, self->at, ghost),
                    lower_load_all(lowered, ring, ring_address(self, which, self->at, source)).items);
    ir_end(b, each);
    ir_end(b, if_at_edge);
}

void tile_fill_ghosts(tile *self, lower_range columns) {
    ir_builder *b = &self->lowered->code;
    const plan_stage *stage = self->run.stages[0];
    for (size_t i = 0; i < stage->outputs.count; i++) {
        fill_ghosts(self, stage->reads.count + i, true, ir_binary_int(b, IR_EQ, columns.first, 0));
        fill_ghosts(self, stage->reads.count + i, false, ir_binary(b, IR_EQ, columns.end, self->cut.sides[PLAN_ALONG]));
    }
}
