// failure.c: words a failure from its site, its operands and its element alone.
#include "ir/failure.h"

#include <inttypes.h>
#include <string.h>

static int64_t operand_named(const ir_failure *failure, char name) {
    int64_t operand = failure->operands[name == '1'].i;
    return name == 'L' ? (int32_t)operand : name == 'H' ? operand >> 32 : operand;
}

static void append_filled(text_buffer *out, const char *text, const ir_failure *failure) {
    while (*text) {
        if (failure->has_operands && text[0] == '{' && text[1] && strchr("01LH", text[1]) && text[2] == '}') {
            text_printf(out, "%" PRId64, operand_named(failure, text[1]));
            text += 3;
        } else {
            text_append_bytes(out, text++, 1);
        }
    }
}

void ir_append_failure_message(text_buffer *out, const ir_failure *failure) {
    append_filled(out, failure->site->message, failure);
}

void ir_append_place(text_buffer *out, source_span where) {
    if (!where.file) return;
    source_position position = source_locate(where);
    text_printf(out, "at %s:%zu:%zu, ", where.file->path, position.line, position.column);
}

static void append_element(text_buffer *out, int64_t element, ir_extent walked, uint32_t axes) {
    text_printf(out, ", element %" PRId64, element);
    if (axes < 2 || ir_extent_count(walked) == 0) return;
    int64_t row = element / walked.side[0];
    text_printf(out, " (x = %" PRId64 ", y = %" PRId64, element % walked.side[0],
                axes == 2 ? row : row % walked.side[1]);
    if (axes == 3) text_printf(out, ", z = %" PRId64, row / walked.side[1]);
    text_append(out, ")");
}

typedef struct {
    diag_list *diags;
    arena *scratch;
    const ir_failure *failure;
    const ir_kernel *kernel;
    ir_occasion occasion;
    ir_extent walked;
    uint32_t axes;
} report;

static void append_culprit(text_buffer *out, const report *r) {
    const char *node = r->occasion.node;
    int64_t element = r->failure->element;
    bool is_grid = r->kernel && r->kernel->mode == IR_MODE_GRID;
    if (node || r->kernel) text_append(out, "in ");
    if (node) text_printf(out, "node %s%s", node, is_grid ? ", " : "");
    if (r->kernel && (is_grid || !node)) text_printf(out, "kernel %s", r->kernel->name);
    if (element >= 0 && is_grid) text_printf(out, ", thread %" PRId64, element);
    if (element >= 0 && !is_grid) append_element(out, element, r->walked, r->axes);
    if (node) text_printf(out, ", frame %" PRId64, r->occasion.frame);
    if (!node && !r->kernel) text_printf(out, "before frame %" PRId64, r->occasion.frame);
}

static bool write_report(void *context) {
    report *r = context;
    r->scratch = arena_new(NULL);
    const ir_site *site = r->failure->site;
    text_buffer out = {.memory = r->scratch};
    ir_append_failure_message(&out, r->failure);
    text_append(&out, "\n  ");
    ir_append_place(&out, site->where);
    append_culprit(&out, r);
    if (site->detail) {
        text_append(&out, ": ");
        append_filled(&out, site->detail, r->failure);
    }
    return diag_fail(r->diags, DIAG_RUN, "%s", text_string(&out));
}

bool ir_report_failure(diag_list *diags, const ir_failure *failure, const ir_kernel *kernel, ir_occasion occasion,
                       ir_extent walked, uint32_t axes) {
    report r = {diags, NULL, failure, kernel, occasion, walked, axes};
    diag_guard(diags, write_report, &r);
    arena_free(r.scratch);
    return false;
}
