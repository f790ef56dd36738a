// failure.c: words a failure from its site, its operands and its element alone.
#include "ir/failure.h"

#include "portable/failure.h"

static const int64_t *operands_of(const ir_failure *failure, int64_t room[2]) {
    for (int i = 0; i < 2; i++) room[i] = failure->operands[i].i;
    return failure->has_operands ? room : NULL;
}

void ir_append_failure_message(text_buffer *out, const ir_failure *failure) {
    append_filled(out, failure->site->message, operands_of(failure, (int64_t[2]){0}));
}

void ir_append_place(text_buffer *out, source_span where) {
    if (!where.file) return;
    source_position position = source_locate(where);
    text_printf(out, "at %s:%zu:%zu, ", where.file->path, position.line, position.column);
}

typedef struct {
    diag_list *diags;
    arena *scratch;
    source_span where;
    failure_facts facts;
} report;

static bool write_report(void *context) {
    report *r = context;
    r->scratch = arena_new(NULL);
    text_buffer place = {.memory = r->scratch}, out = place;
    ir_append_place(&place, r->where);
    r->facts.place = text_string(&place);
    append_failure(&out, &r->facts);
    return diag_fail(r->diags, DIAG_RUN, "%s", text_string(&out));
}

bool ir_report_failure(diag_list *diags, const ir_failure *failure, const ir_kernel *kernel, ir_occasion occasion,
                       ir_extent walked, uint32_t axes) {
    failure_facts facts = {
        .message = failure->site->message,
        .detail = failure->site->detail,
        .operands = operands_of(failure, (int64_t[2]){0}),
        .node = occasion.node,
        .kernel = kernel ? kernel->name : NULL,
        .is_grid = kernel && kernel->mode == IR_MODE_GRID,
        .frame = occasion.frame,
        .element = failure->element,
        .walked = walked.side,
        .axes = (int)axes,
    };
    report r = {diags, NULL, failure->site->where, facts};
    diag_guard(diags, write_report, &r);
    arena_free(r.scratch);
    return false;
}
