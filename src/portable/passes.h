// passes.h: one run of a node: its params, and a pass for each of its `times`.
// It touches only the node's working members and its sub-scene, so an `async` run can do it on another thread.

#include <inttypes.h>

static bool evaluate_settings(scene_frame *frame, scene_node *node, const scene_values *values) {
    if (values->version && node->version == values->version) return true;
    node->version = 0;
    if (node->inner) node->inner->values.version++;
    for (uint32_t i = 0; i < node->setting_count; i++) {
        const scene_setting *setting = &node->settings[i];
        if (!scene_evaluate(frame, node->name, setting->value, values, node->params + setting->first)) return false;
    }
    node->version = values->version;
    return true;
}

static ir_scalar ambient_value(const scene_frame *frame, const scene_values *values, field_ambient which) {
    if (which == FIELD_FRAME) return (ir_scalar){.i = frame->number & INT32_MAX};
    return which == FIELD_PASS ? (ir_scalar){.i = frame->pass} : values->scalars[which];
}

static void pass_on_ambient(const scene_frame *frame, scene_node *node, const scene_values *values) {
    if (node->inner) memcpy(node->params, values->scalars, FIELD_AMBIENT_COUNT * sizeof *values->scalars);
    for (uint32_t i = 0; i < node->ambient_count; i++)
        node->ambient_params[i] = ambient_value(frame, values, node->ambient[i]);
}

static bool count_times(scene_frame *frame, const scene_node *node, const scene_values *values, int64_t *times) {
    ir_scalar count = {.i = 1};
    if (node->times.code && !scene_evaluate(frame, node->name, node->times, values, &count)) return false;
    *times = count.i;
    if (count.i >= 0) return true;
    text_buffer detail = scene_text(frame);
    text_printf(&detail, "it is %" PRId64 ", but must be 0 or more", count.i);
    return scene_fail(frame, node->name, node->times.where, "bad times", text_string(&detail));
}

// With no pass at all, a carried output is what its first port was bound to, and the others have no value.
static void skip_passes(scene_node *node) {
    for (uint32_t i = node->port_count; i--;) {
        const scene_port *port = &node->ports[i];
        if (port->is_carried && node->ports[port->carried_from].is_output)
            scene_hold(&node->out[port->carried_from], node->in[i]);
    }
}

// All ports change at once, so one may take what another is giving up.
void scene_carry(scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++) {
        uint32_t from = node->ports[i].carried_from;
        if (node->ports[i].is_carried)
            scene_hold(&node->carried[i], node->ports[from].is_output ? node->out[from] : node->in[from]);
    }
    for (uint32_t i = 0; i < node->port_count; i++) {
        if (node->ports[i].is_carried) scene_move(&node->in[i], &node->carried[i]);
        scene_drop(&node->out[i]);
    }
}

bool scene_run_pass(scene_frame *frame, scene_node *node, const scene_values *values, int64_t pass) {
    if (!scene_check_cancelled(frame)) return false;
    int64_t outer = frame->pass;
    if (node->times.code) frame->pass = pass;
    pass_on_ambient(frame, node, values);
    bool ok = node->inner ? scene_run_graph(frame, node->inner) : scene_submit(frame, node, values);
    frame->pass = outer;
    return ok;
}

static bool run_passes(scene_frame *frame, scene_node *node, const scene_values *values, int64_t times) {
    if (!evaluate_settings(frame, node, values)) return false;
    if (node->until.row.code) {
        ir_scalar row;
        return scene_evaluate(frame, node->name, node->until.row, values, &row)
               && scene_run_until(frame, node, values, row.i, times);
    }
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
    for (uint32_t i = 0; i < node->port_count; i++) scene_drop(&node->in[i]);
    return true;
}
