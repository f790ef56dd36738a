// compiled.c: finds or makes the plan for a batch, and runs it. Fast code only raises a flag; since a batch overwrites
// none of its inputs, the plain plan can then run it again, node by node, to find the first failure.
#include "runtime/compiled.h"

#include "lower/failure_key.h"
#include "runtime/interpret.h"
#include "runtime/step.h"

#include <string.h>

// A program that keeps making new graphs starts afresh after this many, so that its memory stays bounded.
enum { MOST_PLANS = 1024 };

typedef VEC(step) schedule;

struct compiled_graph {
    const uint64_t *signature;
    size_t words;
    schedule *fast, *plain;
};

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

static schedule *make_schedule(session *self, lower_checking checking) {
    const plan *planned = plan_new(self->compiled, &self->jobs.graph, checking == LOWER_EXACT);
    schedule *steps = NEW(self->compiled, schedule);
    VEC_EACH (source, planned->steps)
        VEC_PUSH(self->compiled, steps,
                 step_new(self->compiled, planned, source, &runtime_chosen_device(self->owner)->target, checking));
    find_last_uses(self->compiled, &self->jobs.graph, steps);
    return steps;
}

static void start_afresh(session *self) {
    arena_free(self->compiled);
    self->compiled = NULL;
    self->latest = NULL;
    self->graphs = self->programs = (table){0};
    self->compiled = arena_new(self->memory);
}

static compiled_graph *find_graph(session *self) {
    const uint64_t *signature = self->jobs.signature.items;
    size_t words = self->jobs.signature.count, bytes = words * sizeof *signature;
    compiled_graph *found = self->latest;
    if (found && found->words == words && !memcmp(found->signature, signature, bytes)) return found;
    found = table_find(&self->graphs, signature, bytes);
    if (found) return self->latest = found;

    if (!self->compiled || self->graphs.count == MOST_PLANS) start_afresh(self);
    found = NEW(self->compiled, compiled_graph);
    *found = (compiled_graph){.signature = COPY_ARRAY(self->compiled, uint64_t, signature, words), .words = words};
    bool works_in_place = false;
    VEC_EACH (port, self->jobs.graph.ports) works_in_place |= port->in == port->out;
    found->fast = make_schedule(self, works_in_place ? LOWER_IN_PLACE : LOWER_FLAG);
    *table_slot(self->compiled, &self->graphs, signature, bytes) = found;
    return self->latest = found;
}

static bool report_failure(session *self, const step *failed, const variant *flagged, int64_t key, diag_list *diags) {
    const plan_node *node = &self->jobs.graph.nodes.items[failed->lowered->node];
    ir_failure failure = lower_failure_at(failed->lowered, self->jobs.extents.items[node->domain], key);
    if (flagged->checking == LOWER_IN_PLACE) return interpret_trap(self, failure.element, diags);
    const ir_failure *at_site = &flagged->sites.items[self->status.site];
    failure.site = at_site->site;
    failure.has_operands = at_site->has_operands;
    for (size_t i = 0; i < COUNT_OF(failure.operands); i++) failure.operands[i].i = self->status.operands[i];
    return batch_report_failure(&self->jobs, node, &failure, diags);
}

// Stops, with no error, at a step that only raises the flag.
static bool run_schedule(session *self, schedule *steps, const char *reason, diag_list *diags) {
    VEC_EACH (next, *steps) {
        const variant *flagged = NULL;
        if (!step_run(self, next, reason, &flagged, diags)) return false;
        int64_t key = atomic_load(&self->status.key);
        if (key == LOWER_KEY_CANCELLED) return session_report_cancelled(diags);
        if (key == LOWER_KEY_FLAGGED) break;
        if (flagged) return report_failure(self, next, flagged, key, diags);
    }
    return true;
}

bool compiled_run_batch(session *self, diag_list *diags) {
    compiled_graph *graph = find_graph(self);
    if (!run_schedule(self, graph->fast, NULL, diags)) return false;
    if (atomic_load(&self->status.key) == LOWER_KEY_CLEAN) return true;
    if (!session_clear_flag(self, diags)) return false;
    if (!graph->plain) graph->plain = make_schedule(self, LOWER_EXACT);
    return run_schedule(self, graph->plain, "rerun after a flag", diags);
}
