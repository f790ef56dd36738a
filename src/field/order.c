// order.c: the order in which a frame runs nodes: at each step, the first in the file whose dependencies have run.
#include "field/placing.h"

// The nodes that are ready, least on top.
typedef struct {
    uint32_t *items;
    size_t count;
} heap;

static void push(heap *ready, uint32_t node) {
    size_t place = ready->count++;
    for (; place && ready->items[(place - 1) / 2] > node; place = (place - 1) / 2)
        ready->items[place] = ready->items[(place - 1) / 2];
    ready->items[place] = node;
}

static uint32_t pop(heap *ready) {
    uint32_t least = ready->items[0], moved = ready->items[--ready->count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < ready->count; place = child) {
        if (child + 1 < ready->count && ready->items[child + 1] < ready->items[child]) child++;
        if (moved < ready->items[child]) break;
        ready->items[place] = ready->items[child];
    }
    ready->items[place] = moved;
    return least;
}

static bool waits_for_node(const field_wire *wire) {
    return wire->kind != FIELD_UNWIRED && wire->source.node != FIELD_SCENE_INPUT;
}

// A node that never became ready has a wire from another such node.
static const field_wire *blocking_wire(const field_node *node, const uint32_t *waiting) {
    const field_wire *wire = node->wires;
    while (!waits_for_node(wire) || !waiting[wire->source.node]) wire++;
    return wire;
}

static void refuse_cycle(field_scene_builder *s, const uint32_t *waiting) {
    enum { MOST_NAMED = 8 };
    const field_node *nodes = s->scene->nodes.items;
    bool *is_seen = NEW_ARRAY(s->compiler->scratch, bool, s->scene->nodes.count);
    uint32_t start = 0;
    while (!waiting[start]) start++;
    for (; !is_seen[start]; start = blocking_wire(&nodes[start], waiting)->source.node) is_seen[start] = true;
    text_buffer names = {.memory = s->compiler->scratch};
    uint32_t node = start;
    for (int count = 0; count <= MOST_NAMED && (!count || node != start); count++) {
        text_printf(&names, "%s <- ", count < MOST_NAMED ? nodes[node].name : "...");
        node = blocking_wire(&nodes[node], waiting)->source.node;
    }
    diag_error(s->diags, blocking_wire(&nodes[start], waiting)->where, "E_CYCLE",
               "these nodes wait for each other: %s%s", text_string(&names), nodes[start].name);
    diag_hint(s->diags, "`<~ source from initial` reads the frame before");
}

void field_order_nodes(field_scene_builder *s) {
    arena *scratch = s->compiler->scratch;
    size_t count = s->scene->nodes.count, done = 0;
    field_indices *readers = NEW_ARRAY(scratch, field_indices, count);
    uint32_t *waiting = NEW_ARRAY(scratch, uint32_t, count), *order = NEW_ARRAY(s->compiler->memory, uint32_t, count);
    heap ready = {.items = NEW_ARRAY(scratch, uint32_t, count)};
    for (uint32_t i = 0; i < count; i++) {
        const field_node *node = &s->scene->nodes.items[i];
        for (uint32_t port = 0; port < node->port_count; port++) {
            if (!waits_for_node(&node->wires[port])) continue;
            VEC_PUSH(scratch, &readers[node->wires[port].source.node], i);
            waiting[i]++;
        }
        if (!waiting[i]) push(&ready, i);
    }
    while (ready.count) {
        uint32_t next = order[done++] = pop(&ready);
        VEC_EACH (reader, readers[next])
            if (!--waiting[*reader]) push(&ready, *reader);
    }
    if (done == count)
        s->scene->order = order;
    else
        refuse_cycle(s, waiting);
}
