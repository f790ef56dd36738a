// fuse.c: runs a map inside its readers' stage, when they all read just the element that they are at.
// The map's body is inlined whole and unconditionally, so it still fails at elements whose value nobody uses.
// Nodes are visited last to first: by then every reader of a node has found its own stage.
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "plan/planner.h"

enum { MOST_FUSED_OPS = 20000 };

#define SEVERAL_READERS (PLAN_NONE - 1)

typedef struct {
    uint32_t reader;     // the node whose stage reads it, SEVERAL_READERS or PLAN_NONE
    bool read_elsewhere; // than at the reader's own element
} usage;

typedef struct {
    planner *planning;
    usage *usages;     // per field
    uint32_t *hosts;   // per node: the node whose stage runs it
    size_t *sizes;     // per host
    ir_value ***given; // per field: its scalars, inside the stage that is being put together
    uint32_t current;  // the host whose reads are being noted
} fusion;

static void note_reader(fusion *self, uint32_t field, bool elsewhere) {
    usage *use = &self->usages[field];
    use->reader = use->reader == PLAN_NONE || use->reader == self->current ? self->current : SEVERAL_READERS;
    use->read_elsewhere |= elsewhere;
}

static void note_read(void *context, const plan_stage *stage, const ir_function *function, const ir_value *read) {
    fusion *self = context;
    bool is_own = plan_reads_own_element(self->planning->made, read, stage->kernel, stage->domain);
    note_reader(self, read->index, function != stage->body || !is_own);
}

static void note_whole_input(void *context, uint32_t field) { note_reader(context, field, true); }

static void note_reads(fusion *self, const plan_stage *stage) {
    self->current = self->hosts[stage->node];
    plan_each_read(stage, note_read, self);
    plan_each_whole_input(self->planning, stage, note_whole_input, self);
}

static bool is_kept(const fusion *self, uint32_t field) { return self->planning->graph->fields.items[field].kept; }

// NULL if the map can run in the stage of `*host`, and otherwise why not: "" if nothing reads it.
static const char *find_host(const fusion *self, const plan_stage *map, uint32_t *host) {
    bool keeps = false;
    *host = PLAN_NONE;
    VEC_EACH (field, map->outputs) {
        usage use = self->usages[*field];
        keeps |= is_kept(self, *field);
        if (use.reader == PLAN_NONE) continue;
        if (use.read_elsewhere) return "it is read at other elements than the reader's own";
        if (use.reader == SEVERAL_READERS || (*host != PLAN_NONE && *host != use.reader))
            return "it has several readers";
        *host = use.reader;
    }
    if (*host == PLAN_NONE) return "";
    ir_mode mode = self->planning->stages[*host]->kernel->mode;
    if (mode == IR_MODE_SCAN && !ir_scans_lines(self->planning->stages[*host]->kernel))
        return "a scan would run it on one lane";
    if (keeps && mode != IR_MODE_MAP) return "its output is kept, and its reader is no map";
    return self->sizes[*host] + self->sizes[map->node] > MOST_FUSED_OPS ? "the code would be too large" : NULL;
}

static bool is_needed(const fusion *self, uint32_t field) {
    return is_kept(self, field) || self->usages[field].reader != PLAN_NONE;
}

static bool is_idle(const fusion *self, const plan_stage *map) {
    VEC_EACH (field, map->outputs)
        if (is_needed(self, *field)) return false;
    return !ir_contains(&map->body->body, IR_CHECK);
}

static void place(fusion *self, plan_stage *stage) {
    planner *planning = self->planning;
    self->hosts[stage->node] = stage->node;
    self->sizes[stage->node] = ir_size(&stage->body->body);
    if (stage->kernel->mode == IR_MODE_MAP && is_idle(self, stage)) {
        planning->stages[stage->node] = NULL;
        return;
    }
    if (stage->kernel->mode == IR_MODE_MAP && !planning->made->is_plain) {
        uint32_t host;
        const char *obstacle = find_host(self, stage, &host);
        if (!obstacle) {
            self->hosts[stage->node] = host;
            self->sizes[host] += self->sizes[stage->node];
        }
        stage->obstacle = obstacle && *obstacle ? obstacle : NULL;
    }
    note_reads(self, stage);
}

// Cutting a narrow integer to its bytes changes nothing once its check has passed, but it shows intervals the range.
static bool read_given(rewriter *r, const ir_value *op) {
    const fusion *self = r->context;
    if (op->op != IR_READ || !self->given[op->index]) return false;
    ir_value *scalar = plan_unstored(self->given[op->index][op->part]);
    ir_storage storage = self->planning->made->shapes[op->index].layout.parts[op->part].storage;
    if (storage == IR_AS_U8 || storage == IR_AS_U16)
        scalar = ir_binary_int(r->b, IR_AND, scalar, interval_of_storage(storage).high);
    return rewrite_set(r, op, scalar);
}

static ir_value **args_like(ir_builder *b, const ir_function *function) {
    ir_list args = {0};
    VEC_EACH (arg, function->body.args) VEC_PUSH(b->memory, &args, ir_arg(b, (*arg)->type));
    return args.items;
}

static void inline_member(fusion *self, ir_builder *b, const plan_stage *member, plan_stage *fused) {
    rewriter r = rewrite_begin(b, member->body, read_given, self);
    ir_list yields = rewrite_call(&r, args_like(b, member->body));
    VEC_PUSH(b->memory, &fused->nodes, member->node);
    if (member->kernel->mode != IR_MODE_MAP) {
        VEC_EACH (yielded, yields) ir_yield(b, *yielded);
        fused->outputs = member->outputs;
        return;
    }
    VEC_EACH (field, member->outputs) {
        ir_value **scalars = yields.items + plan_first_yield(self->planning->made, member, *field);
        bool is_guest = member->node != fused->node;
        if (is_guest) self->given[*field] = scalars;
        if (is_guest ? !is_kept(self, *field) : !is_needed(self, *field)) continue;
        VEC_PUSH(b->memory, &fused->outputs, *field);
        for (size_t i = 0; i < self->planning->made->shapes[*field].layout.count; i++) ir_yield(b, scalars[i]);
    }
}

static void assemble(fusion *self, plan_stage *host) {
    planner *planning = self->planning;
    plan_stage fused = *host;
    fused.nodes = fused.outputs = (plan_numbers){0};
    ir_builder b = ir_builder_new(planning->memory);
    for (uint32_t node = 0; node <= host->node; node++) {
        if (!planning->stages[node] || self->hosts[node] != host->node) continue;
        inline_member(self, &b, planning->stages[node], &fused);
        if (node != host->node) planning->stages[node] = NULL;
    }
    fused.body = ir_optimize(planning->memory, b.function);
    *host = fused;
    VEC_EACH (field, host->outputs) planning->producers[*field] = host;
}

static bool changes(const fusion *self, const plan_stage *host) {
    VEC_EACH (field, host->outputs)
        if (host->kernel->mode == IR_MODE_MAP && !is_needed(self, *field)) return true;
    for (uint32_t node = 0; node < host->node; node++)
        if (self->hosts[node] == host->node) return true;
    return false;
}

// A prefix or a rank may become part of the scatter to which it gives addresses.
static void absorb_ranking(const fusion *self, plan_stage *ranking) {
    planner *planning = self->planning;
    ir_mode mode = ranking->kernel->mode;
    if ((mode != IR_MODE_PREFIX && mode != IR_MODE_RANK) || planning->graph->extents.items[ranking->domain].empty)
        return;
    usage use = self->usages[ranking->outputs.items[0]];
    if (is_kept(self, ranking->outputs.items[0]) || use.reader >= SEVERAL_READERS) return;
    plan_stage *reader = planning->stages[use.reader];
    if (mode == IR_MODE_RANK ? !plan_sort(planning, ranking, reader)
                             : use.read_elsewhere || !plan_compact(planning, ranking, reader))
        return;
    plan_numbers nodes = ranking->nodes;
    VEC_EACH (node, reader->nodes) VEC_PUSH(planning->memory, &nodes, *node);
    reader->nodes = nodes;
    planning->stages[ranking->node] = NULL;
}

// A line's state is often more than its one reader wants. That map becomes part of how the scan stores its results.
static void absorb_reader(fusion *self, plan_stage *scan) {
    planner *planning = self->planning;
    uint32_t field = scan->outputs.items[0];
    usage use = self->usages[field];
    if (is_kept(self, field) || use.reader >= SEVERAL_READERS || use.read_elsewhere) return;
    plan_stage *map = planning->stages[use.reader];
    if (!map || map->kernel->mode != IR_MODE_MAP || self->sizes[scan->node] + self->sizes[map->node] > MOST_FUSED_OPS)
        return;
    ir_builder b = ir_builder_new(planning->memory);
    rewriter storing = rewrite_begin(&b, scan->encode, NULL, NULL),
             reading = rewrite_begin(&b, map->body, read_given, self);
    self->given[field] = rewrite_call(&storing, args_like(&b, scan->encode)).items;
    ir_list stored = rewrite_call(&reading, NULL);
    VEC_EACH (scalar, stored) ir_yield(&b, *scalar);
    scan->encode = ir_optimize(planning->memory, b.function);
    scan->outputs = map->outputs;
    VEC_EACH (node, map->nodes) VEC_PUSH(planning->memory, &scan->nodes, *node);
    planning->stages[scan->node] = NULL;
    *map = *scan;
}

void plan_fuse(planner *self) {
    size_t nodes = self->graph->nodes.count, fields = self->graph->fields.count;
    fusion fusing = {.planning = self,
                     .usages = NEW_ARRAY(self->memory, usage, fields),
                     .hosts = NEW_ARRAY(self->memory, uint32_t, nodes),
                     .sizes = NEW_ARRAY(self->memory, size_t, nodes),
                     .given = NEW_ARRAY(self->memory, ir_value **, fields)};
    for (size_t field = 0; field < fields; field++) fusing.usages[field].reader = PLAN_NONE;
    for (size_t node = nodes; node--;) place(&fusing, self->stages[node]);
    for (uint32_t node = 0; node < nodes; node++)
        if (self->stages[node] && fusing.hosts[node] == node && changes(&fusing, self->stages[node]))
            assemble(&fusing, self->stages[node]);
    for (uint32_t node = 0; node < nodes && !self->made->is_plain; node++)
        if (self->stages[node]) absorb_ranking(&fusing, self->stages[node]);
    for (uint32_t node = 0; node < nodes && !self->made->is_plain; node++)
        if (self->stages[node]) self->stages[node]->permutes = plan_permutes(self, self->stages[node]);
    for (size_t node = nodes; node-- && !self->made->is_plain;)
        if (self->stages[node] && ir_scans_lines(self->stages[node]->kernel))
            absorb_reader(&fusing, self->stages[node]);
}
