// plan.c: the order of the planner's phases, and the steps that come out of them.
#include "analysis/affine.h"
#include "base/table.h"
#include "plan/planner.h"

bool plan_reads_own_element(const plan *self, const ir_value *read, const ir_kernel *kernel, uint32_t domain) {
    // A group's extra lanes are beyond the domain.
    return kernel->mode != IR_MODE_GROUP && self->shapes[read->index].extent == domain
           && read->operand_count == kernel->axes && ir_reads_own_position(read);
}

typedef struct {
    const plan_stage *stage;
    const ir_function *function;
    plan_read_visitor *visit;
    void *context;
} read_walk;

static bool visit_if_read(const ir_value *op, void *context) {
    const read_walk *walk = context;
    if (op->op == IR_READ) walk->visit(walk->context, walk->stage, walk->function, op);
    return false;
}

void plan_each_read(const plan_stage *stage, plan_read_visitor *visit, void *context) {
    if (stage->ranking) plan_each_read(stage->ranking, visit, context);
    const ir_function *functions[] = {stage->body, stage->merge, stage->initial, stage->start, stage->encode};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (functions[i]) ir_any(&functions[i]->body, visit_if_read, &(read_walk){stage, functions[i], visit, context});
}

void plan_each_whole_input(const planner *self, const plan_stage *stage, plan_field_visitor *visit, void *context) {
    for (size_t i = 0; i < stage->kernel->ports.count; i++)
        if (stage->kernel->mode == IR_MODE_GRID || stage->kernel->ports.items[i].kind == IR_PORT_MEMORY)
            visit(context, plan_ports(self->graph, &self->graph->nodes.items[stage->node])[i].in);
}

size_t plan_first_yield(const plan *self, const plan_stage *stage, uint32_t field) {
    size_t first = 0;
    for (const uint32_t *output = stage->outputs.items; *output != field; output++)
        first += self->shapes[*output].layout.count;
    return first;
}

ir_layout plan_layout_of(arena *memory, ir_list values) {
    ir_storage *storages = NEW_ARRAY(memory, ir_storage, values.count);
    for (size_t i = 0; i < values.count; i++) storages[i] = ir_full_storage(values.items[i]->type);
    return ir_layout_new(memory, storages, values.count);
}

static void find_shapes(plan *self) {
    const plan_graph *graph = self->graph;
    self->shapes = NEW_ARRAY(self->memory, plan_shape, graph->fields.count);
    VEC_EACH (node, graph->nodes) {
        for (size_t i = 0; node->kernel->mode != IR_MODE_GRID && i < node->kernel->ports.count; i++) {
            const ir_port *declared = &node->kernel->ports.items[i];
            plan_port port = plan_ports(graph, node)[i];
            if (port.in != PLAN_NONE)
                self->shapes[port.in] = (plan_shape){declared->layout, declared->axes, port.in_extent};
            if (port.out != PLAN_NONE)
                self->shapes[port.out] = (plan_shape){declared->layout, declared->axes, port.out_extent};
        }
    }
}

// The passes of a repeated node are named once.
static const char *name_step(const planner *self, const plan_step *step) {
    text_buffer name = {.memory = self->memory};
    table named = {0};
    VEC_EACH (stage, step->stages) {
        VEC_EACH (node, (*stage)->nodes) {
            const char *own = plan_node_name(&self->graph->nodes.items[*node]);
            void **seen = table_slot(self->memory, &named, &own, sizeof own);
            if (!*seen) text_printf(&name, "%s%s", name.length ? "+" : "", own);
            *seen = node;
        }
    }
    return text_string(&name);
}

static const char *explain_step(const planner *self, const plan_step *step) {
    static const char *const modes[] = {"map", "group", "reduce", "scan", "prefix", "scatter", "rank", "grid kernel"};
    const plan_stage *last = step->stages.items[step->stages.count - 1];
    text_buffer notes = {.memory = self->memory};
    text_append(&notes, modes[last->kernel->mode]);
    size_t fused = 0;
    VEC_EACH (stage, step->stages) fused += (*stage)->nodes.count > 1 ? (*stage)->nodes.count : 0;
    if (fused) text_printf(&notes, ", %zu nodes fused", fused);
    if (step->stages.count > 1) text_printf(&notes, ", %zu stages tiled", step->stages.count);
    if (last->obstacle) text_printf(&notes, "\nnot fused into its reader: %s", last->obstacle);
    if (last->obstacle && last->untiled) text_printf(&notes, "\nnot tiled: %s", last->untiled);
    return text_string(&notes);
}

// Returns how many of the stages the step has taken.
static size_t add_step(planner *self, plan_stage **stages, size_t count) {
    plan_step step = {.stages = {stages, 1, 1}};
    if (!self->made->is_plain) step.stages.count = plan_tile(self, stages, count, &step.tiling);
    const ir_kernel *kernel = stages[0]->kernel;
    for (size_t i = 0; i < kernel->ports.count; i++) {
        plan_port port = plan_ports(self->graph, &self->graph->nodes.items[stages[0]->node])[i];
        if (kernel->ports.items[i].kind == IR_PORT_MEMORY && port.in != port.out)
            VEC_PUSH(self->memory, &step.copies, (plan_copy){port.in, port.out});
    }
    step.name = name_step(self, &step);
    step.notes = explain_step(self, &step);
    VEC_PUSH(self->memory, &self->made->steps, step);
    return step.stages.count;
}

plan *plan_new(arena *memory, const plan_graph *graph, plan_kind kind) {
    plan *made = NEW(memory, plan);
    *made =
        (plan){.memory = memory, .graph = graph, .is_plain = kind == PLAN_PLAIN, .is_for_gpu = kind == PLAN_FOR_GPU};
    find_shapes(made);
    planner self = {made, memory, graph, NEW_ARRAY(memory, plan_stage *, graph->nodes.count),
                    NEW_ARRAY(memory, plan_stage *, graph->fields.count)};
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        plan_stage *stage = self.stages[node] = plan_bind(&self, node);
        VEC_EACH (field, stage->outputs) self.producers[*field] = stage;
    }
    plan_fuse(&self);
    size_t count = 0;
    for (size_t node = 0; node < graph->nodes.count; node++)
        if (self.stages[node]) self.stages[count++] = self.stages[node];
    for (size_t done = 0; done < count;) done += add_step(&self, self.stages + done, count - done);
    return made;
}
