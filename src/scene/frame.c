// frame.c: a frame as an attempt: the portable rules walk the graphs, and here a walk is finished or undone.
#include "scene/graph.h"

#include "portable/passes.h"
#include "portable/steps.h"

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

void scene_roll_back_node(scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++) {
        scene_drop(&node->in[i]);
        scene_drop(&node->out[i]);
    }
    if (node->window) scene_window_drop(node);
    if (node->inner) scene_roll_back(node->inner);
}

void scene_roll_back(scene_graph *graph) {
    for (uint32_t i = 0; i < graph->input_count; i++) scene_drop(&graph->inputs[i].now);
    SCENE_EACH_NODE (node, graph) {
        for (uint32_t i = 0; i < node->port_count; i++) scene_drop(&node->slots[i].now);
        if (node->async) scene_drop(&node->async->next_setting);
        if (!node->async || node->async->status == ASYNC_IDLE) scene_roll_back_node(node);
    }
}
