// fixing.c: which of a node's params are compiled in. A small loop count, such as a filter's radius, is worth it even
// when the caller sets it: the loop unrolls, and its reads become a stencil. One that keeps changing stays a param.
#include "scene/graph.h"

enum { LARGEST_FIXED_COUNT = 16, MOST_CHANGES = 4 };

struct scene_fixing {
    bool *fixed;
    ir_scalar *last;
    uint32_t changes;
};

scene_fixing *scene_fixing_new(arena *memory, const field_node *source) {
    const field_kernel *kernel = source->kernel;
    if (!kernel->counts_loops) return NULL;
    size_t count = kernel->code->params.count;
    scene_fixing *self = NEW(memory, scene_fixing);
    *self = (scene_fixing){NEW_ARRAY(memory, bool, count), NEW_ARRAY(memory, ir_scalar, count), 0};
    for (size_t i = 0; i < count; i++) self->fixed[i] = source->fixed[i] || kernel->counts_loops[i];
    return self;
}

const bool *scene_fixed_params(const scene_node *node) {
    scene_fixing *self = node->kernel->fixing;
    const bool *always = node->source->fixed;
    if (!self || self->changes > MOST_CHANGES) return always;
    bool has_changed = false;
    for (size_t i = 0; i < node->source->kernel->code->params.count; i++) {
        if (self->fixed[i] == always[i]) continue;
        if (node->params[i].u > LARGEST_FIXED_COUNT) return always;
        has_changed |= node->params[i].u != self->last[i].u;
        self->last[i] = node->params[i];
    }
    self->changes += has_changed;
    return self->changes > MOST_CHANGES ? always : self->fixed;
}
