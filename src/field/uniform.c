// uniform.c: whether every lane of a group reaches every exchange. What varies by lane spreads along a graph whose
// vertices are the values and the arrays; the vertex of an if or a loop stands for whether its blocks run.
// This is the language's rule, not an optimiser's: every read of an element varies, even at a fixed address.
#include "field/emit.h"

typedef struct edge {
    uint32_t to;
    const struct edge *next;
} edge;

typedef struct {
    const ir_value *op, *region; // the innermost; NULL for none
} exchange;

typedef struct {
    arena *memory;
    const ir_function *function;
    const edge **edges;
    bool *varies;
    VEC(uint32_t) pending;
    VEC(exchange) exchanges;
} graph;

static void connect_vertices(graph *g, uint32_t from, uint32_t to) {
    g->edges[from] = COPY_ARRAY(g->memory, edge, (&(edge){to, g->edges[from]}), 1);
}

static void mark(graph *g, uint32_t vertex) {
    if (g->varies[vertex]) return;
    g->varies[vertex] = true;
    VEC_PUSH(g->memory, &g->pending, vertex);
}

static void add_block(graph *g, const ir_block *block, const ir_value *region);

static void add_region(graph *g, const ir_value *op, const ir_value *outer) {
    if (outer) connect_vertices(g, outer->id, op->id);
    connect_vertices(g, op->operands[0]->id, op->id);
    const ir_block *otherwise = op->blocks[1]; // NULL in a loop
    add_block(g, op->blocks[0], op);
    if (otherwise) add_block(g, otherwise, op);
    for (size_t i = 0; i < op->results.count; i++) {
        uint32_t result = op->results.items[i]->id;
        connect_vertices(g, op->id, result);
        connect_vertices(g, op->blocks[0]->yields.items[i]->id, result);
        connect_vertices(g, (otherwise ? otherwise->yields.items[i] : op->operands[1 + i])->id, result);
        if (!otherwise) connect_vertices(g, result, op->blocks[0]->args.items[1 + i]->id);
    }
}

static void add_op(graph *g, const ir_value *op, const ir_value *region) {
    for (uint32_t i = 0; i < op->operand_count; i++) connect_vertices(g, op->operands[i]->id, op->id);
    switch (op->op) {
    case IR_LANE:
    case IR_ELEMENT:
    case IR_COORD:
    case IR_READ: mark(g, op->id); break;
    case IR_EXCHANGE:
        VEC_EACH (result, op->results) mark(g, (*result)->id);
        if (region) VEC_PUSH(g->memory, &g->exchanges, (exchange){op, region});
        break;
    case IR_UNTIL:
        if (region) connect_vertices(g, op->id, region->id);
        break;
    case IR_LOAD: connect_vertices(g, g->function->value_count + op->array->id, op->id); break;
    case IR_STORE:
        connect_vertices(g, op->id, g->function->value_count + op->array->id);
        if (region) connect_vertices(g, region->id, op->id);
        break;
    default: break;
    }
}

static void add_block(graph *g, const ir_block *block, const ir_value *region) {
    VEC_EACH (op, block->code) ((*op)->blocks[0] ? add_region : add_op)(g, *op, region);
}

bool field_check_uniform(arena *memory, const ir_function *body, diag_list *diags) {
    size_t vertices = body->value_count + body->arrays.count, errors = diags->count;
    graph g = {.memory = arena_new(memory), .function = body};
    g.edges = NEW_ARRAY(g.memory, const edge *, vertices);
    g.varies = NEW_ARRAY(g.memory, bool, vertices);
    add_block(&g, &body->body, NULL);
    while (g.pending.count)
        for (const edge *out = g.edges[g.pending.items[--g.pending.count]]; out; out = out->next) mark(&g, out->to);
    VEC_EACH (each, g.exchanges) {
        if (!g.varies[each->region->id]) continue;
        diag_error(
            diags, each->op->where, "E_UNIFORM",
            "every lane must reach this `exchange`, but it stands under a condition or in a loop that varies by lane");
        diag_hint(diags, "exchange first, and choose among the values afterwards");
    }
    arena_free(g.memory);
    return diags->count == errors;
}
