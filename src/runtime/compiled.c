// compiled.c: runs a batch where it belongs. Fast code only raises a flag; since a batch overwrites none of its inputs,
// the plain plan can then run it again on the CPU, node by node, to find the first failure or the exact result.
#include "runtime/compiled.h"

#include "lower/failure_key.h"
#include "runtime/interpret.h"
#include "runtime/offload.h"
#include "runtime/placement.h"

static const char after_flag[] = "rerun after a flag";

static bool report_failure(session *self, const step *failed, const variant *flagged, int64_t key, diag_list *diags) {
    const plan_node *node = &self->jobs.graph.nodes.items[failed->lowered->node];
    ir_failure failure = lower_failure_at(failed->lowered, self->jobs.extents.items[node->domain], key);
    if (flagged->checking == LOWER_IN_PLACE) return interpret_trap(self, &self->jobs, failure.element, diags);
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
        if (!step_prepare(self, next, diags) || !step_run(self, next, reason, &flagged, diags)) return false;
        int64_t key = atomic_load(&self->status.key);
        if (key == LOWER_KEY_CANCELLED) return session_report_cancelled(diags);
        if (key == LOWER_KEY_FLAGGED) break;
        if (flagged) return report_failure(self, next, flagged, key, diags);
    }
    return true;
}

static bool run_plainly(session *self, compiled_graph *graph, diag_list *diags) {
    return session_clear_flag(self, diags)
           && run_schedule(self, schedule_find(self, graph, SCHEDULE_PLAIN), after_flag, diags);
}

static bool run_on_cpu(session *self, compiled_graph *graph, const char *reason, diag_list *diags) {
    if (!offload_settle(self, diags)) return false;
    schedule *steps = schedule_find(self, graph, SCHEDULE_FAST);
    bool is_timed = placement_wants_time(graph, false);
    if (is_timed && !schedule_prepare(self, steps, diags)) return false;
    double start = is_timed ? session_clock() : 0;
    if (!run_schedule(self, steps, reason, diags)) return false;
    if (is_timed) placement_note_time(graph, false, session_clock() - start);
    return atomic_load(&self->status.key) == LOWER_KEY_CLEAN || run_plainly(self, graph, diags);
}

static bool run_on_gpu(session *self, compiled_graph *graph, diag_list *diags) {
    const char *reason = NULL;
    switch (offload_run(self, graph, &reason, diags)) {
    case OFFLOAD_DONE: return true;
    case OFFLOAD_FAILED: return false;
    case OFFLOAD_FLAGGED:
        return graph->works_in_place ? run_on_cpu(self, graph, after_flag, diags) : run_plainly(self, graph, diags);
    case OFFLOAD_DECLINED: return session_clear_flag(self, diags) && run_on_cpu(self, graph, reason, diags);
    }
    UNREACHABLE();
}

bool compiled_run_batch(session *self, diag_list *diags) {
    if (schedule_is_crowded(self) && !offload_settle(self, diags)) return false;
    compiled_graph *graph = schedule_find_graph(self);
    return placement_prefers_gpu(self, graph) ? run_on_gpu(self, graph, diags) : run_on_cpu(self, graph, NULL, diags);
}
