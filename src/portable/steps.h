// steps.h: walks a graph's steps, deciding for each node whether it runs, rests or meets its `async` run.
// A frame writes only the `now` of slots. All that can fail comes before scene_commit(), which makes those the `kept`.

static bool takes_inputs(node_outcome outcome) { return outcome == NODE_RAN || outcome == NODE_STARTS_RUN; }
static bool has_new_outputs(node_outcome outcome) { return outcome == NODE_RAN || outcome == NODE_TAKES_RUN; }

static bool check_requirements(scene_frame *frame, scene_graph *graph) {
    if (graph->checked_version == graph->values.version) return true;
    const char *node = graph->placer ? graph->placer->name : NULL;
    for (uint32_t i = 0; i < graph->requirement_count; i++) {
        const scene_requirement *requirement = &graph->requirements[i];
        ir_scalar holds;
        if (!scene_evaluate(frame, node, requirement->holds, &graph->values, &holds)) return false;
        if (holds.i) continue;
        text_buffer message = scene_text(frame);
        text_printf(&message, "requirement %s does not hold", requirement->name);
        return scene_fail(frame, node, requirement->holds.where, text_string(&message), NULL);
    }
    graph->checked_version = graph->values.version;
    return true;
}

static bool fill_inputs(scene_frame *frame, scene_graph *graph) {
    for (uint32_t i = 0; i < graph->input_count; i++) {
        scene_slot *slot = &graph->inputs[i];
        if (!scene_slot_is_read(slot)) continue;
        if (slot->given && !slot->given->bound.memory) {
            text_buffer message = scene_text(frame);
            text_printf(&message, "input `%s` of %s has not been given", slot->given->name, graph->path);
            return scene_refuse(frame, text_string(&message));
        }
        scene_hold(&slot->now, slot->given ? slot->given->bound : graph->placer->in[i]);
    }
    return true;
}

// Only a node that was placed 0 times leaves a slot without a value.
static bool check_present(scene_frame *frame, const char *reader, source_span where, const scene_slot *slot) {
    if (slot->now.memory) return true;
    text_buffer detail = scene_text(frame);
    text_printf(&detail, "`%s` is not carried, and its node has `times` 0", slot->name);
    return scene_fail(frame, reader, where, "an output that was never computed is read", text_string(&detail));
}

static bool gather_inputs(scene_frame *frame, scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++) {
        const scene_port *port = &node->ports[i];
        if (!port->source) continue;
        bool has_past = port->previous && port->previous->kept.memory;
        if (!has_past && !check_present(frame, node->name, port->where, port->source)) return false;
        scene_hold(&node->in[i], has_past ? port->previous->kept : port->source->now);
    }
    return true;
}

static void release_source(const scene_node *node, scene_slot *slot) {
    if (slot && slot->last_reader == node && !scene_slot_is_held(slot)) scene_drop(&slot->now);
}

static void release_sources(const scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++) release_source(node, node->ports[i].source);
    release_source(node, node->gate);
}

// Whether a node that sleeps or is `async` has last outputs for all its readers.
static bool has_run(const scene_node *node) {
    bool has_any = false;
    for (uint32_t i = 0; i < node->port_count; i++) {
        const scene_slot *slot = &node->slots[i];
        if (!slot->kept.memory && scene_slot_is_read(slot)) return false;
        has_any |= slot->kept.memory != NULL;
    }
    return has_any;
}

static bool check_asleep(scene_frame *frame, const scene_node *node, bool *asleep) {
    job_field gate = node->gate_is_input ? node->gate->now : node->gate->kept;
    if (!gate.memory) return true;
    ir_scalar row;
    if (!scene_evaluate(frame, node->name, node->awake.row, &node->graph->values, &row)) return false;
    const void *data = scene_read(frame, gate, node->gate_is_input && !node->gate->given);
    if (!data) return false;
    *asleep = scene_row_is_zero(&node->awake, data, gate.extent, row.i);
    return true;
}

static bool choose_outcome(scene_frame *frame, scene_node *node) {
    node->outcome = NODE_RAN;
    if (!node->gate && !node->async) return true;
    if (!has_run(node)) {
        if (node->async) scene_async_discard(node); // a reload may have kept a ticket and not the outputs
        return true;
    }
    bool asleep = false, finished = false;
    if (node->gate && !check_asleep(frame, node, &asleep)) return false;
    if (asleep) {
        node->outcome = NODE_RESTED;
    } else if (node->async && !scene_async_has_ticket(node)) {
        node->outcome = NODE_STARTS_RUN;
    } else if (node->async) {
        if (!scene_async_poll(frame, node, &finished)) return false;
        node->outcome = finished ? NODE_TAKES_RUN : NODE_RESTED;
    }
    return true;
}

// A run's outputs stay with it until the commit, so that a frame that fails leaves them for the next.
static bool publish_outputs(scene_frame *frame, scene_node *node) {
    bool is_fresh = has_new_outputs(node->outcome);
    for (uint32_t i = 0; i < node->port_count; i++) {
        scene_slot *slot = &node->slots[i];
        if (slot->last_reader || scene_slot_is_held(slot)) scene_hold(&slot->now, is_fresh ? node->out[i] : slot->kept);
        if (node->outcome == NODE_RAN) scene_drop(&node->out[i]);
        if (scene_slot_is_needed(slot) && !check_present(frame, node->name, node->where, slot)) return false;
    }
    return true;
}

static bool run_step(scene_frame *frame, scene_node *node) {
    if (!choose_outcome(frame, node)) return false;
    if (takes_inputs(node->outcome) && !gather_inputs(frame, node)) return false;
    release_sources(node);
    if (node->outcome == NODE_RAN && !scene_run_node(frame, node, &node->graph->values)) return false;
    if (node->outcome == NODE_STARTS_RUN && !scene_async_prepare(frame, node)) return false;
    return publish_outputs(frame, node);
}

// Two outputs may name one slot.
static void export_outputs(scene_node *placer) {
    uint32_t first = placer->inner->input_count;
    for (uint32_t i = first; i < placer->port_count; i++) scene_hold(&placer->out[i], placer->ports[i].result->now);
    for (uint32_t i = first; i < placer->port_count; i++)
        if (!scene_slot_is_kept(placer->ports[i].result)) scene_drop(&placer->ports[i].result->now);
}

bool scene_run_graph(scene_frame *frame, scene_graph *graph) {
    if (!fill_inputs(frame, graph) || !check_requirements(frame, graph)) return false;
    SCENE_EACH_STEP (node, graph)
        if (!run_step(frame, node)) return false;
    SCENE_EACH_KEPT (slot, graph)
        if (!scene_keep(frame, &slot->now)) return false;
    if (graph->placer) export_outputs(graph->placer);
    return true;
}

void scene_commit(const scene_frame *frame, scene_graph *graph) {
    SCENE_EACH_KEPT (slot, graph) scene_move(&slot->kept, &slot->now);
    SCENE_EACH_STEP (node, graph) {
        if (node->inner && has_new_outputs(node->outcome)) scene_commit(frame, node->inner);
        if (node->outcome == NODE_TAKES_RUN) scene_async_discard(node);
        if (node->outcome == NODE_STARTS_RUN) scene_async_commit_start(frame, node);
    }
}
