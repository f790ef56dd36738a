// failure.h: the text of a failure, which is the same whichever back end found it.
#pragma once

#include "base/diag.h"
#include "ir/kernel.h"

// What was running.
typedef struct {
    const char *node; // NULL for a grid kernel launched by itself
    int64_t frame;
} ir_occasion;

// Reports the message, then "  at FILE:LINE:COLUMN, in node N, element E (x = X, y = Y), frame F: DETAIL" or
// "  at FILE:LINE:COLUMN, in kernel K, thread T: DETAIL"; a grid kernel in a scene has its node and frame as well.
// `walked` is the extent that the element counts through, on `axes` axes. `kernel` may be NULL if there is a node.
// Returns false.
bool ir_report_failure(diag_list *diags, const ir_failure *failure, const ir_kernel *kernel, ir_occasion occasion,
                       ir_extent walked, uint32_t axes);
// The message alone, with its operands filled in.
void ir_append_failure_message(text_buffer *out, const ir_failure *failure);
// "at FILE:LINE:COLUMN, ", or nothing for a span of no file.
void ir_append_place(text_buffer *out, source_span where);
