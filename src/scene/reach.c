// reach.c: which nodes a frame runs, and which is the last to read each slot.
// A sub-scene is one node: if it runs at all, it computes every one of its outputs.
#include "scene/graph.h"

// A slot that is wanted for its own sake makes its node run, and with it the nodes that place its graph.
static bool is_wanted(const scene_slot *slot) { return slot->shown || slot->watched; }

static void plan_reads(scene_graph *graph, const scene_node *node, field_source source) {
    scene_slot *slot = scene_slot_of(graph, source);
    if (!slot->last_reader) slot->last_reader = node;
}

static void plan_step(scene_graph *graph, scene_node *node) {
    const field_node *source = node->source;
    for (uint32_t i = 0; i < source->port_count; i++) {
        if (scene_port_is_input(node, i)) plan_reads(graph, node, source->wires[i].source);
        if (scene_slot_is_kept(&node->slots[i])) graph->kept.items[graph->kept.count++] = &node->slots[i];
    }
    if (node->awake_row.machine && source->awake.node == FIELD_SCENE_INPUT) plan_reads(graph, node, source->awake);
}

static void forget_plan(scene_graph *graph) {
    graph->steps.count = graph->kept.count = 0;
    for (size_t i = 0; i < graph->source->inputs.count; i++) graph->inputs[i].last_reader = NULL;
    for (scene_node *node = graph->nodes; node < graph->nodes + graph->source->nodes.count; node++)
        for (uint32_t i = 0; i < node->source->port_count; i++) node->slots[i].last_reader = NULL;
}

// Returns whether anything in the graph is wanted. Nodes are taken last first, so that readers come before what they
// read.
static bool plan_graph(scene_graph *graph) {
    const field_scene *source = graph->source;
    bool has_wanted = false;
    forget_plan(graph);
    for (size_t step = source->nodes.count; step--;) {
        scene_node *node = &graph->nodes[source->order[step]];
        bool wanted = node->inner && plan_graph(node->inner), read = false;
        for (uint32_t i = 0; i < node->source->port_count; i++) {
            wanted |= is_wanted(&node->slots[i]);
            read |= scene_slot_is_read(&node->slots[i]);
        }
        has_wanted |= wanted;
        node->reached = wanted || read;
        if (node->reached) plan_step(graph, node);
    }
    for (scene_slot *slot = graph->inputs; slot < graph->inputs + source->inputs.count; slot++) {
        has_wanted |= is_wanted(slot);
        if (scene_slot_is_kept(slot)) graph->kept.items[graph->kept.count++] = slot;
    }
    for (size_t step = 0; step < source->nodes.count; step++) {
        scene_node *node = &graph->nodes[source->order[step]];
        if (node->reached) graph->steps.items[graph->steps.count++] = node;
    }
    return has_wanted;
}

void scene_plan(scene_graph *top) { plan_graph(top); }
