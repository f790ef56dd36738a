// frame.c: walks a graph's steps, deciding for each node whether it runs, rests or meets its `async` run.
// A frame writes only the `now` of slots. All that can fail comes before scene_commit(), which makes those the `kept`.
#include "scene/graph.h"

#include "portable/frames.h"

static bool check_requirements(scene_frame *frame, scene_graph *graph) {
    if (graph->checked_version == graph->values.version) return true;
    for (size_t i = 0; i < graph->source->requirements.count; i++) {
        const field_requirement *requirement = &graph->source->requirements.items[i];
        ir_scalar holds;
        if (!scene_evaluate(frame, graph->name, &graph->requirements[i], &graph->values, NULL, &holds)) return false;
        if (!holds.i)
            return scene_fail(frame, graph->name, requirement->holds.where,
                              text_format(scene_scratch(frame), FRAME_REQUIREMENT_BROKEN, requirement->name), NULL);
    }
    graph->checked_version = graph->values.version;
    return true;
}

static bool fill_inputs(scene_frame *frame, scene_graph *graph, const scene_node *placer) {
    for (size_t i = 0; i < graph->source->inputs.count; i++) {
        const scene_input *given = graph->given[i];
        if (!scene_slot_is_read(&graph->inputs[i])) continue;
        if (given && !given->bound.memory)
            return diag_fail(frame->diags, DIAG_ARGUMENT, FRAME_INPUT_MISSING, given->name, graph->source->path);
        scene_hold(&graph->inputs[i].now, given ? given->bound : placer->in[i]);
    }
    return true;
}

// Only a node that was placed 0 times leaves a slot without a value.
static bool check_present(scene_frame *frame, const char *reader, source_span where, const scene_slot *slot) {
    return slot->now.memory
           || scene_fail(frame, reader, where, FRAME_NEVER_COMPUTED,
                         text_format(scene_scratch(frame), FRAME_NEVER_COMPUTED_DETAIL, slot->name));
}

static bool gather_inputs(scene_frame *frame, scene_node *node) {
    for (uint32_t i = 0; i < node->source->port_count; i++) {
        const field_wire *wire = &node->source->wires[i];
        if (wire->kind == FIELD_UNWIRED) continue;
        const scene_slot *past = wire->kind == FIELD_STATE ? scene_slot_of(node->graph, wire->previous) : NULL;
        const scene_slot *present = scene_slot_of(node->graph, wire->source);
        bool has_past = past && past->kept.memory;
        if (!has_past && !check_present(frame, node->name, wire->where, present)) return false;
        scene_hold(&node->in[i], has_past ? past->kept : present->now);
    }
    return true;
}

static void release_source(const scene_node *node, field_source source) {
    scene_slot *slot = scene_slot_of(node->graph, source);
    if (slot->last_reader == node && !scene_slot_is_held(slot)) scene_drop(&slot->now);
}

static void release_sources(const scene_node *node) {
    for (uint32_t i = 0; i < node->source->port_count; i++)
        if (scene_port_is_input(node, i)) release_source(node, node->source->wires[i].source);
    if (node->awake_row.machine) release_source(node, node->source->awake);
}

// Whether a node that sleeps or is `async` has last outputs for all its readers.
static bool has_run(const scene_node *node) {
    bool has_any = false;
    for (uint32_t i = 0; i < node->source->port_count; i++) {
        const scene_slot *slot = &node->slots[i];
        if (!slot->kept.memory && scene_slot_is_read(slot)) return false;
        has_any |= slot->kept.memory != NULL;
    }
    return has_any;
}

static bool check_asleep(scene_frame *frame, const scene_node *node, bool *asleep) {
    const scene_graph *graph = node->graph;
    field_source source = node->source->awake;
    bool is_input = source.node == FIELD_SCENE_INPUT;
    job_field gate = is_input ? scene_slot_of(graph, source)->now : scene_slot_of(graph, source)->kept;
    if (!gate.memory) return true;
    ir_scalar row;
    if (!scene_evaluate(frame, node->name, &node->awake_row, &graph->values, NULL, &row)) return false;
    const char *data = scene_read(frame, gate, is_input && graph->name);
    if (!data) return false;
    *asleep =
        row_is_zero(scene_zero_test(scene_shape_of(graph, source)->layout), data, ir_extent_count(gate.extent), row.i);
    return true;
}

static bool choose_outcome(scene_frame *frame, scene_node *node, node_outcome *outcome) {
    *outcome = NODE_RAN;
    if (!node->awake_row.machine && !node->async) return true;
    if (!has_run(node)) {
        if (node->async) scene_async_discard(node); // a reload may have kept a ticket and not the outputs
        return true;
    }
    bool asleep = false, finished = false;
    if (node->awake_row.machine && !check_asleep(frame, node, &asleep)) return false;
    if (asleep) {
        *outcome = NODE_RESTED;
    } else if (node->async && !scene_async_has_ticket(node)) {
        *outcome = NODE_STARTS_RUN;
    } else if (node->async) {
        if (!scene_async_poll(frame, node, &finished)) return false;
        *outcome = finished ? NODE_TAKES_RUN : NODE_RESTED;
    }
    return true;
}

// A run's outputs stay with it until the commit, so that a frame that fails leaves them for the next.
static bool publish_outputs(scene_frame *frame, scene_node *node) {
    bool is_fresh = has_new_outputs(node->outcome);
    for (uint32_t i = 0; i < node->source->port_count; i++) {
        scene_slot *slot = &node->slots[i];
        if (slot->last_reader || scene_slot_is_held(slot)) scene_hold(&slot->now, is_fresh ? node->out[i] : slot->kept);
        if (node->outcome == NODE_RAN) scene_drop(&node->out[i]);
        if (scene_slot_is_needed(slot) && !check_present(frame, node->name, node->source->where, slot)) return false;
    }
    return true;
}

static bool run_step(scene_frame *frame, scene_node *node) {
    node_outcome outcome;
    if (!choose_outcome(frame, node, &outcome)) return false;
    node->outcome = outcome;
    if (takes_inputs(outcome) && !gather_inputs(frame, node)) return false;
    release_sources(node);
    if (outcome == NODE_RAN && !scene_run_node(frame, node, &node->graph->values)) return false;
    if (outcome == NODE_STARTS_RUN && !scene_async_prepare(frame, node)) return false;
    return publish_outputs(frame, node);
}

static void export_outputs(scene_graph *graph, scene_node *placer) {
    job_field *out = placer->out + graph->source->inputs.count;
    VEC_EACH (output, graph->source->outputs) scene_hold(out++, scene_slot_of(graph, output->source)->now);
    VEC_EACH (output, graph->source->outputs) {
        scene_slot *slot = scene_slot_of(graph, output->source);
        if (!scene_slot_is_kept(slot)) scene_drop(&slot->now);
    }
}

bool scene_run_graph(scene_frame *frame, scene_graph *graph, scene_node *placer) {
    if (!fill_inputs(frame, graph, placer) || !check_requirements(frame, graph)) return false;
    VEC_EACH (node, graph->steps)
        if (!run_step(frame, *node)) return false;
    VEC_EACH (slot, graph->kept)
        if (!scene_own(frame->owner, &(*slot)->now, frame->diags)) return false;
    if (placer) export_outputs(graph, placer);
    return true;
}

bool scene_attempt(scene_frame *frame, bool (*body)(void *), void *context) {
    bool ok = diag_guard(frame->diags, body, context);
    arena_free(frame->scratch);
    frame->scratch = NULL;
    diag_list earlier = {0};
    if (queue_finish(frame->jobs, &earlier)) return ok;
    diag_clear(frame->diags);
    diag_move(frame->diags, &earlier);
    frame->failed_run = NULL;
    return false;
}

void scene_commit(const scene_frame *frame, scene_graph *graph) {
    VEC_EACH (slot, graph->kept) scene_move(&(*slot)->kept, &(*slot)->now);
    VEC_EACH (step, graph->steps) {
        scene_node *node = *step;
        if (node->inner && has_new_outputs(node->outcome)) scene_commit(frame, node->inner);
        if (node->outcome == NODE_TAKES_RUN) scene_async_discard(node);
        if (node->outcome == NODE_STARTS_RUN) scene_async_commit_start(frame, node);
    }
}

void scene_roll_back_node(scene_node *node) {
    for (uint32_t i = 0; i < node->source->port_count; i++) {
        scene_drop(&node->in[i]);
        scene_drop(&node->out[i]);
    }
    if (node->until) scene_until_drop(node);
    if (node->inner) scene_roll_back(node->inner);
}

void scene_roll_back(scene_graph *graph) {
    for (size_t i = 0; i < graph->source->inputs.count; i++) scene_drop(&graph->inputs[i].now);
    for (scene_node *node = graph->nodes; node < graph->nodes + graph->source->nodes.count; node++) {
        for (uint32_t i = 0; i < node->source->port_count; i++) scene_drop(&node->slots[i].now);
        if (node->async) scene_drop(&node->async->next_setting);
        if (!node->async || node->async->status == ASYNC_IDLE) scene_roll_back_node(node);
    }
}
