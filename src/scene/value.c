// value.c: what a frame does on the host between its jobs: formulas, reading and copying fields, and its own failures.
#include "scene/graph.h"

bool scene_call(scene_frame *frame, const char *node, const scene_code *code, const scene_values *values,
                const ir_bindings *bindings, ir_scalar *results) {
    const field_indices *uses = &code->source->uses;
    for (size_t i = 0; i < uses->count; i++) code->arguments[i] = values->scalars[uses->items[i]];
    ir_failure failure;
    return ir_machine_call(code->machine, bindings, code->arguments, results, &failure)
           || scene_report(frame, node, NULL, &failure);
}

bool scene_evaluate(scene_frame *frame, const char *node, scene_formula formula, const scene_values *values,
                    ir_scalar *results) {
    return scene_call(frame, node, formula.code, values, NULL, results);
}

bool scene_report(scene_frame *frame, const char *node, const ir_kernel *kernel, const ir_failure *failure) {
    return ir_report_failure(frame->diags, failure, kernel, (ir_occasion){node, frame->number}, (ir_extent){{1, 1, 1}},
                             1);
}

bool scene_fail(scene_frame *frame, const char *node, source_span where, const char *message, const char *detail) {
    return scene_report(frame, node, NULL, &(ir_failure){.site = &(ir_site){message, detail, where}, .element = -1});
}

bool scene_refuse(scene_frame *frame, const char *message) {
    return diag_fail(frame->diags, DIAG_ARGUMENT, "%s", message);
}

bool scene_check_cancelled(scene_frame *frame) {
    return !atomic_load_explicit(frame->cancelled, memory_order_relaxed)
           || diag_fail(frame->diags, DIAG_CANCELLED, "cancelled");
}

text_buffer scene_text(scene_frame *frame) {
    if (!frame->scratch) frame->scratch = arena_new(NULL);
    return (text_buffer){.memory = frame->scratch};
}

const void *scene_read(scene_frame *frame, job_field value, bool may_be_queued) {
    if (may_be_queued && !queue_finish(frame->jobs, frame->diags)) return NULL;
    return buffer_host(value.memory, BUFFER_READ, frame->diags);
}

bool scene_own(runtime *owner, job_field *value, diag_list *diags) {
    if (!value->memory || !buffer_is_borrowed(value->memory)) return true;
    size_t bytes = buffer_bytes(value->memory);
    job_field copy = {buffer_new(owner, bytes, diags), value->extent};
    if (!copy.memory || !buffer_copy(copy.memory, value->memory, diags)) {
        scene_drop(&copy);
        return false;
    }
    scene_move(value, &copy);
    return true;
}

bool scene_keep(scene_frame *frame, job_field *value) { return scene_own(frame->owner, value, frame->diags); }
