// chain.c: cuts a chain of stencils into launches, where its model says that they cost the least in all. Fields between
// the launches are temporaries, which are used again. A chain may have just one stage.
#include "lower/gpu/chain_model.h"

#include <math.h>

enum { LONGEST_PASS = 24 };

// For each stage, the length of the pass that starts with it in the best way to run the rest.
static size_t *choose_cuts(arena *memory, chain_model *model, size_t count) {
    size_t *lengths = NEW_ARRAY(memory, size_t, count);
    double *costs = NEW_ARRAY(memory, double, count + 1);
    for (size_t first = count; first--;) {
        costs[first] = INFINITY;
        for (size_t length = 1; length <= MIN(count - first, LONGEST_PASS); length++) {
            double cost = chain_model_try(model, first, length, &(patch_shape){0}) + costs[first + length];
            if (cost < costs[first]) costs[first] = cost, lengths[first] = length;
        }
    }
    return lengths;
}

typedef struct {
    uint32_t buffer, bytes;
    size_t last_reader;
} spare_field;
typedef VEC(spare_field) spare_fields;

static void bind_temporary(lowering *lowered, spare_fields *spares, const patch_shape *pass, uint32_t field) {
    plan_shape shape = lowered->planned->shapes[field];
    spare_field *found = NULL;
    VEC_EACH (spare, *spares)
        if (spare->bytes == shape.layout.bytes && spare->last_reader < pass->first) found = spare;
    if (!found) {
        uint32_t buffer = lower_temporary(lowered, shape.layout, lower_host_count(lowered, shape.extent));
        VEC_PUSH(lowered->memory, spares, (spare_field){buffer, shape.layout.bytes, 0});
        found = &spares->items[spares->count - 1];
    }
    found->last_reader = MAX(pass->last_reader[field], pass->first);
    lower_bind_field(lowered, field, found->buffer);
}

// Patches need a field that has some for every multiprocessor.
static void lower_alone(lowering *lowered, const patch_shape *pass) {
    uint32_t domain = pass->stages[0]->domain;
    if (!pass->rows || lowered->planned->graph->extents.items[domain].small) {
        lower_gpu_map(lowered, pass->stages[0]);
        return;
    }
    ir_builder *host = &lowered->host;
    ir_value *count = lower_host_count(lowered, domain);
    int64_t least =
        (int64_t)lowered->target->workers * PATCH_RESIDENTS * GPU_LANES * PATCH_MOST_COLUMNS * PATCH_LONE_ROWS;
    lowered->host_is_done = ir_binary_int(host, IR_LT, count, least);
    lower_patches(lowered, pass);
    lowered->host_is_done = ir_binary(host, IR_LE, ir_i64(host, least), count);
    lower_gpu_map(lowered, pass->stages[0]);
    lowered->host_is_done = NULL;
}

void lower_gpu_chain(lowering *lowered, const plan_step *step) {
    size_t count = step->stages.count;
    chain_model *model = chain_model_new(lowered, step);
    if (count > 1 && lowered->planned->graph->extents.items[step->stages.items[0]->domain].small)
        lowered->host_is_done = lower_whole_chain(lowered, step, chain_model_last_readers(model));
    size_t *lengths = choose_cuts(lowered->memory, model, count);
    spare_fields spares = {0};
    for (size_t first = 0; first < count; first += lengths[first]) {
        patch_shape pass;
        chain_model_try(model, first, lengths[first], &pass);
        for (size_t nth = 0; nth < pass.count && !pass.is_last; nth++)
            VEC_EACH (field, pass.stages[nth]->outputs)
                if (patch_stores(&pass, nth)) bind_temporary(lowered, &spares, &pass, *field);
        if (pass.count == 1)
            lower_alone(lowered, &pass);
        else
            lower_patches(lowered, &pass);
    }
}
