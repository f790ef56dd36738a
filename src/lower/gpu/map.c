// map.c: each element by itself. In a tile, outputs of an awkward size leave through workgroup memory, row by row.
#include "lower/gpu/gather.h"

static bool is_gathered(const lowering *lowered, uint32_t field) {
    return gather_pays(lowered->planned->shapes[field].layout, 1);
}

static void store_gathered(const gathering *run, const lower_tile_place *tile, ir_value *element) {
    ir_builder *b = &run->lowered->code;
    for (uint32_t i = 0; i < run->layout.count; i++)
        gather_store(run, ir_binary_int(b, IR_MUL, tile->row, tile->width), ir_binary(b, IR_SUB, element, tile->column),
                     tile->column, (int64_t)i * tile->width, ir_bool(b, true));
}

static void visit(const lower_walk *walk, lower_place *place) {
    lowering *lowered = walk->lowered;
    ir_builder *b = &lowered->code;
    const plan_stage *stage = walk->context;
    const lower_tile_place *tile = place->context;
    lower_origin(lowered, ir_i32(b, 0), place->element);
    ir_value **scalars = lower_inline(place, stage->body, NULL).items;
    VEC(gathering) runs = {0};
    VEC_EACH (field, stage->outputs) {
        if (tile && is_gathered(lowered, *field)) {
            VEC_PUSH(lowered->memory, &runs, gather_begin(lowered, *field, tile->width * tile->height, 1));
            gather_put(&runs.items[runs.count - 1], lower_scaled(b, tile->row, tile->width, tile->column), scalars);
        } else {
            lower_store_field(lowered, *field, place->element, scalars);
        }
        scalars += lowered->planned->shapes[*field].layout.count;
    }
    if (runs.count) lower_barrier(b);
    VEC_EACH (run, runs) store_gathered(run, tile, place->element);
}

void lower_gpu_map(lowering *lowered, const plan_stage *stage) {
    lower_walk walk = lower_walk_for(lowered, stage->body, stage->domain, stage->kernel->axes, IR_I32);
    walk.visit = visit;
    walk.context = (void *)stage;
    VEC_EACH (field, stage->outputs)
        walk.gathered_bytes += is_gathered(lowered, *field) ? lowered->planned->shapes[*field].layout.bytes : 0;
    lower_walk_all(&walk);
}
