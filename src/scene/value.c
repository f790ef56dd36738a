// value.c: what a frame does on the host between its jobs: formulas, reading and copying fields, and its own failures.
#include "scene/graph.h"

bool scene_evaluate(scene_frame *frame, const char *node, const scene_formula *formula, const scene_values *values,
                    const ir_bindings *bindings, ir_scalar *results) {
    const field_indices *uses = &formula->source->uses;
    for (size_t i = 0; i < uses->count; i++) formula->arguments[i] = values->scalars[uses->items[i]];
    ir_failure failure;
    return ir_machine_call(formula->machine, bindings, formula->arguments, results, &failure)
           || scene_report(frame, node, NULL, &failure);
}

bool scene_report(scene_frame *frame, const char *node, const ir_kernel *kernel, const ir_failure *failure) {
    return ir_report_failure(frame->diags, failure, kernel, (ir_occasion){node, frame->number}, (ir_extent){{1, 1, 1}},
                             1);
}

bool scene_fail(scene_frame *frame, const char *node, source_span where, const char *message, const char *detail) {
    return scene_report(frame, node, NULL, &(ir_failure){.site = &(ir_site){message, detail, where}, .element = -1});
}

bool scene_check_cancelled(scene_frame *frame) {
    return !atomic_load_explicit(frame->cancelled, memory_order_relaxed)
           || diag_fail(frame->diags, DIAG_CANCELLED, "cancelled");
}

arena *scene_scratch(scene_frame *frame) {
    if (!frame->scratch) frame->scratch = arena_new(NULL);
    return frame->scratch;
}

const void *scene_read(scene_frame *frame, job_field value, bool may_be_queued) {
    if (may_be_queued && !queue_finish(frame->jobs, frame->diags)) return NULL;
    return buffer_host(value.memory, BUFFER_READ, frame->diags);
}

zero_test scene_zero_test(ir_layout layout) {
    ir_storage storage = layout.parts[0].storage;
    bool has_sign_bit = storage == IR_AS_F16 || storage == IR_AS_F32 || storage == IR_AS_F64;
    int bytes = (int)ir_storages[storage].bytes;
    return (zero_test){layout.bytes, bytes, UINT64_MAX >> (64 - 8 * bytes + has_sign_bit)};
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
