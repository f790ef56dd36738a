// schedule.c: finds or makes the plans for a batch, and gives each step its device.
#include "runtime/schedule.h"

#include <string.h>

// A program that keeps making new graphs starts afresh after this many, so that its memory stays bounded.
enum { MOST_PLANS = 1024 };

static void find_last_uses(arena *memory, const plan_graph *graph, schedule *steps) {
    bool *may_go = NEW_ARRAY(memory, bool, graph->fields.count);
    VEC_EACH (port, graph->ports)
        if (port->out != PLAN_NONE && port->out != port->in) may_go[port->out] = !graph->fields.items[port->out].kept;
    for (size_t i = steps->count; i--;) {
        step *later = &steps->items[i];
        plan_numbers used = {0};
        VEC_EACH (buffer, later->lowered->buffers) VEC_PUSH(memory, &used, buffer->field);
        for (size_t copy = 0; copy < later->copy_count; copy++) VEC_PUSH(memory, &used, later->copies[copy].from);
        VEC_EACH (field, used) {
            if (*field == PLAN_NONE || !may_go[*field]) continue;
            may_go[*field] = false;
            VEC_PUSH(memory, &later->last_uses, *field);
        }
    }
}

static bool adds_floats_in_order(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_ATOMIC && op->array->space == IR_SPACE_BUFFER && ir_is_float(op->operands[1]->type);
}

static const char *find_obstacle(session *self, const lower_step *lowered, const runtime_device *gpu) {
    if (lowered->refusal) return lowered->refusal;
    bool is_serial = lowered->kernel->mode == IR_MODE_SCAN;
    VEC_EACH (launch, lowered->launches) {
        const char *refusal = gpu_refusal(gpu->handle, self->compiled, launch->code, launch->lanes);
        if (refusal) return refusal;
        is_serial |= ir_any(&launch->code->body, adds_floats_in_order, NULL);
    }
    return is_serial && runtime_is_automatic(self->owner) ? "it works in order, which the CPU does faster" : NULL;
}

static step place_step(session *self, const plan *planned, const plan_step *source, const runtime_device *place,
                       lower_checking checking) {
    const lower_step *lowered = lower(self->compiled, planned, source, &place->target);
    const char *obstacle = place->target.is_gpu ? find_obstacle(self, lowered, place) : NULL;
    if (!obstacle) return step_new(self->compiled, source, lowered, place, checking);
    step left = place_step(self, planned, source, runtime_cpu(self->owner), checking);
    left.obstacle = obstacle;
    return left;
}

schedule *schedule_find(session *self, compiled_graph *graph, schedule_kind kind) {
    if (graph->schedules[kind]) return graph->schedules[kind];
    const runtime_device *place = kind == SCHEDULE_GPU ? runtime_gpu(self->owner) : runtime_cpu(self->owner);
    lower_checking checking = kind == SCHEDULE_PLAIN  ? LOWER_EXACT
                              : graph->works_in_place ? LOWER_IN_PLACE
                                                      : LOWER_FLAG;
    plan_kind fused = kind == SCHEDULE_GPU ? PLAN_FOR_GPU : PLAN_FOR_CPU;
    arena *scratch = arena_new(self->compiled);
    const plan *planned = plan_new(scratch, &self->jobs.graph, kind == SCHEDULE_PLAIN ? PLAN_PLAIN : fused);
    schedule *steps = NEW(self->compiled, schedule);
    VEC_EACH (source, planned->steps)
        VEC_PUSH(self->compiled, steps, place_step(self, planned, source, place, checking));
    if (steps->count) steps->items[steps->count - 1].is_last = true;
    arena_free(scratch);
    find_last_uses(self->compiled, &self->jobs.graph, steps);
    return graph->schedules[kind] = steps;
}

bool schedule_prepare(session *self, schedule *steps, diag_list *diags) {
    VEC_EACH (next, *steps)
        if (!step_prepare(self, next, diags)) return false;
    return true;
}

static void start_afresh(session *self) {
    arena_free(self->compiled);
    self->compiled = NULL;
    self->latest = self->last_on_gpu = NULL;
    self->graphs = self->programs = (table){0};
    self->compiled = arena_new(self->memory);
}

bool schedule_is_crowded(const session *self) { return self->graphs.count == MOST_PLANS; }

compiled_graph *schedule_find_graph(session *self) {
    const uint64_t *signature = self->jobs.signature.items;
    size_t words = self->jobs.signature.count, bytes = words * sizeof *signature;
    compiled_graph *found = self->latest;
    if (found && found->words == words && !memcmp(found->signature, signature, bytes)) return found;
    found = table_find(&self->graphs, signature, bytes);
    if (found) return self->latest = found;

    if (!self->compiled || schedule_is_crowded(self)) start_afresh(self);
    found = NEW(self->compiled, compiled_graph);
    *found = (compiled_graph){.signature = COPY_ARRAY(self->compiled, uint64_t, signature, words), .words = words};
    VEC_EACH (port, self->jobs.graph.ports) found->works_in_place |= port->in == port->out;
    *table_slot(self->compiled, &self->graphs, signature, bytes) = found;
    return self->latest = found;
}
