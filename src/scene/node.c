// node.c: one run of a node: its params, and a pass for each of its `times`.
// It touches only the node's working members and its sub-scene, so an `async` run can do it on another thread.
#include "scene/graph.h"

#include "portable/frames.h"

#include <string.h>

static bool evaluate_settings(scene_frame *frame, scene_node *node, const scene_values *values) {
    const field_node *source = node->source;
    const field_param *params = field_node_params(source);
    size_t count = field_node_param_count(source);
    ir_scalar *scalars = source->kernel ? node->params : node->inner->values.scalars;
    node->version = 0;
    if (node->inner) node->inner->values.version++;
    for (size_t i = 0; i < count; i++)
        if (node->settings[i].machine
            && !scene_evaluate(frame, node->name, &node->settings[i], values, NULL, scalars + params[i].first))
            return false;
    node->version = values->version;
    return true;
}

static ir_scalar ambient_value(const scene_frame *frame, const scene_values *values, field_ambient which) {
    if (which == FIELD_FRAME) return (ir_scalar){.i = frame->number & INT32_MAX};
    return which == FIELD_PASS ? (ir_scalar){.i = frame->pass} : values->scalars[which];
}

static void pass_on_ambient(const scene_frame *frame, scene_node *node, const scene_values *values) {
    if (node->inner) {
        memcpy(node->inner->values.scalars, values->scalars, FIELD_AMBIENT_COUNT * sizeof *values->scalars);
        return;
    }
    const field_kernel *kernel = node->source->kernel;
    ir_scalar *next = node->params + kernel->code->params.count - kernel->ambient.count;
    VEC_EACH (ambient, kernel->ambient) *next++ = ambient_value(frame, values, *ambient);
}

static bool count_times(scene_frame *frame, const scene_node *node, const scene_values *values, int64_t *times) {
    ir_scalar count = {.i = 1};
    if (node->times.machine && !scene_evaluate(frame, node->name, &node->times, values, NULL, &count)) return false;
    *times = count.i;
    return count.i >= 0
           || scene_fail(frame, node->name, node->source->times.where, FRAME_BAD_TIMES,
                         text_format(scene_scratch(frame), FRAME_BAD_TIMES_DETAIL, count.i));
}

// With no pass at all, a carried output is what its first port was bound to, and the others have no value.
static void skip_passes(scene_node *node) {
    for (uint32_t i = node->source->port_count; i--;) {
        const field_wire *wire = &node->source->wires[i];
        if (wire->carried && scene_port_is_output(node, wire->carried_from))
            scene_hold(&node->out[wire->carried_from], node->in[i]);
    }
}

// All ports change at once, so one may take what another is giving up.
void scene_carry(scene_node *node) {
    const field_wire *wires = node->source->wires;
    uint32_t count = node->source->port_count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t from = wires[i].carried_from;
        if (wires[i].carried)
            scene_hold(&node->carried[i], (scene_port_is_output(node, from) ? node->out : node->in)[from]);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (wires[i].carried) scene_move(&node->in[i], &node->carried[i]);
        scene_drop(&node->out[i]);
    }
}

bool scene_run_pass(scene_frame *frame, scene_node *node, const scene_values *values, int64_t pass) {
    if (!scene_check_cancelled(frame)) return false;
    int64_t outer = frame->pass;
    if (node->times.machine) frame->pass = pass;
    pass_on_ambient(frame, node, values);
    bool ok = node->inner ? scene_run_graph(frame, node->inner, node) : scene_submit(frame, node, values);
    frame->pass = outer;
    return ok;
}

static bool run_passes(scene_frame *frame, scene_node *node, const scene_values *values, int64_t times) {
    bool settings_hold = values->version && node->version == values->version;
    if (!settings_hold && !evaluate_settings(frame, node, values)) return false;
    if (node->until) return scene_run_until(frame, node, values, times);
    for (int64_t pass = 0; pass < times; pass++) {
        if (pass) scene_carry(node);
        if (!scene_run_pass(frame, node, values, pass)) return false;
    }
    return true;
}

bool scene_run_node(scene_frame *frame, scene_node *node, const scene_values *values) {
    int64_t times;
    if (!count_times(frame, node, values, &times)) return false;
    if (!times) skip_passes(node);
    if (times && !run_passes(frame, node, values, times)) return false;
    for (uint32_t i = 0; i < node->source->port_count; i++) scene_drop(&node->in[i]);
    return true;
}
