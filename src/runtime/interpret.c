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
    queue_report ran = {.name = node->name ? node->name : node->kernel->name,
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

// Calls visit() on each field of a node that only this batch wants.
static void each_intermediate(batch *jobs, size_t index, void (*visit)(batch *, size_t *, size_t, uint32_t),
                              size_t *last_use) {
    const plan_node *node = &jobs->graph.nodes.items[index];
    for (size_t i = 0; i < node->kernel->ports.count; i++) {
        plan_port port = plan_ports(&jobs->graph, node)[i];
        for (size_t side = 0; side < 2; side++) {
            uint32_t field = side ? port.out : port.in;
            if (field != PLAN_NONE && !jobs->graph.fields.items[field].kept) visit(jobs, last_use, index, field);
        }
    }
}

static void note_use(batch *jobs, size_t *last_use, size_t node, uint32_t field) {
    (void)jobs;
    last_use[field] = node;
}

static void discard_after_last_use(batch *jobs, size_t *last_use, size_t node, uint32_t field) {
    if (last_use[field] == node && !buffer_is_borrowed(jobs->buffers.items[field]))
        buffer_discard(jobs->buffers.items[field]);
}

bool interpret_batch(session *self, diag_list *diags) {
    batch *jobs = &self->jobs;
    arena *scratch = arena_new(self->memory);
    size_t *last_use = NEW_ARRAY(scratch, size_t, jobs->graph.fields.count);
    for (size_t i = 0; i < jobs->graph.nodes.count; i++) each_intermediate(jobs, i, note_use, last_use);
    bool ok = true;
    for (size_t i = 0; ok && i < jobs->graph.nodes.count; i++) {
        ok = interpret_job(self, jobs, &jobs->graph.nodes.items[i], -1, diags);
        each_intermediate(jobs, i, discard_after_last_use, last_use);
    }
    arena_free(scratch);
    return ok;
}

bool interpret_trap(session *self, const batch *only, int64_t thread, diag_list *diags) {
    return interpret_job(self, only, only->graph.nodes.items, thread, diags);
}
