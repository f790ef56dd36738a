// reach.c: which nodes a frame runs, and which is the last to read each slot.
// A sub-scene is one node: if it runs at all, it computes every one of its outputs.
#include "scene/graph.h"

// A slot that is wanted for its own sake makes its node run, and with it the nodes that place its graph.
static bool is_wanted(const scene_slot *slot) { return slot->shown || slot->watched; }

static void plan_read(const scene_node *node, scene_slot *slot) {
    if (slot && !slot->last_reader) slot->last_reader = node;
}

static void plan_keeping(scene_graph *graph, scene_slot *slot) {
    if (!scene_slot_is_kept(slot)) return;
    slot->next_kept = graph->first_kept;
    graph->first_kept = slot;
}

static void prepend_step(scene_graph *graph, scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++) {
        plan_read(node, node->ports[i].source);
        plan_keeping(graph, &node->slots[i]);
    }
    if (node->gate_is_input) plan_read(node, node->gate);
    node->next_step = graph->first_step;
    graph->first_step = node;
}

static void forget_plan(scene_graph *graph) {
    graph->first_step = NULL;
    graph->first_kept = NULL;
    for (uint32_t i = 0; i < graph->input_count; i++) graph->inputs[i].last_reader = NULL;
    SCENE_EACH_NODE (node, graph)
        for (uint32_t i = 0; i < node->port_count; i++) node->slots[i].last_reader = NULL;
}

// Returns whether anything in the graph is wanted. Nodes are taken last first, so that readers come before what they
// read.
static bool plan_graph(scene_graph *graph) {
    bool has_wanted = false;
    forget_plan(graph);
    for (size_t step = graph->source->nodes.count; step--;) {
        scene_node *node = &graph->nodes[graph->source->order[step]];
        bool wanted = node->inner && plan_graph(node->inner), read = false;
        for (uint32_t i = 0; i < node->port_count; i++) {
            wanted |= is_wanted(&node->slots[i]);
            read |= scene_slot_is_read(&node->slots[i]);
        }
        has_wanted |= wanted;
        node->reached = wanted || read;
        if (node->reached) prepend_step(graph, node);
    }
    for (uint32_t i = 0; i < graph->input_count; i++) {
        has_wanted |= is_wanted(&graph->inputs[i]);
        plan_keeping(graph, &graph->inputs[i]);
    }
    return has_wanted;
}

void scene_plan(scene_graph *top) { plan_graph(top); }
