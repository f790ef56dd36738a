// interpret.c: the runtime's side of the interpreter.
#include "runtime/interpret.h"

#include "backend/interp/interp.h"

static bool conclude(const batch *jobs, const plan_node *node, interp_outcome outcome, const ir_failure *failure,
                     diag_list *diags) {
    if (outcome == INTERP_CANCELLED) return session_report_cancelled(diags);
    return outcome == INTERP_DONE || batch_report_failure(jobs, node, failure, diags);
}

static void report(session *self, const batch *jobs, const plan_node *node, double start, const char *reason) {
    size_t bytes = 0;
    for (size_t i = 0; i < node->kernel->ports.count; i++) {
        uint32_t out = plan_ports(&jobs->graph, node)[i].out;
        if (out != PLAN_NONE) bytes += buffer_bytes(jobs->buffers.items[out]);
    }
    queue_report ran = {.name = plan_node_name(node),
                        .backend = "interp",
                        .plan = "as written, with every check, on one thread",
                        .bytes_kept = bytes,
                        .seconds = session_clock() - start};
    session_report(self, &ran, reason);
}

// `thread` is negative for the whole job.
static bool interpret_job(session *self, const batch *jobs, const plan_node *node, int64_t thread, diag_list *diags) {
    arena *scratch = arena_new(self->memory);
    ir_bindings bindings;
    bool ok = batch_bind(jobs, node, scratch, &bindings, diags);
    if (ok) {
        double start = session_clock();
        ir_failure failure;
        interp_outcome outcome = thread < 0 ? interp_run(scratch, &bindings, &self->cancelled, &failure)
                                            : interp_run_thread(scratch, &bindings, thread, &self->cancelled, &failure);
        if (session_is_watched(self)) report(self, jobs, node, start, thread < 0 ? NULL : "rerun of a flagged thread");
        ok = conclude(jobs, node, outcome, &failure, diags);
    }
    arena_free(scratch);
    return ok;
}

// For each field, the last node that reads or writes it.
static const plan_node **find_last_uses(arena *memory, const plan_graph *graph) {
    const plan_node **last_uses = NEW_ARRAY(memory, const plan_node *, graph->fields.count);
    VEC_EACH (node, graph->nodes) {
        for (size_t i = 0; i < node->kernel->ports.count; i++) {
            plan_port port = plan_ports(graph, node)[i];
            if (port.in != PLAN_NONE) last_uses[port.in] = node;
            if (port.out != PLAN_NONE) last_uses[port.out] = node;
        }
    }
    return last_uses;
}

bool interpret_batch(session *self, diag_list *diags) {
    const batch *jobs = &self->jobs;
    arena *scratch = arena_new(self->memory);
    const plan_node **last_uses = find_last_uses(scratch, &jobs->graph);
    bool ok = true;
    VEC_EACH (node, jobs->graph.nodes) {
        if (!(ok = interpret_job(self, jobs, node, -1, diags))) break;
        for (size_t field = 0; field < jobs->graph.fields.count; field++)
            if (last_uses[field] == node && !jobs->graph.fields.items[field].kept)
                buffer_discard(jobs->buffers.items[field]);
    }
    arena_free(scratch);
    return ok;
}

bool interpret_trap(session *self, const batch *only, int64_t thread, diag_list *diags) {
    return interpret_job(self, only, only->graph.nodes.items, thread, diags);
}
