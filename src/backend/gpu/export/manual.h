// manual.h: the comments that say how to call exported code.
#pragma once

#include "backend/gpu/export/export.h"
#include "backend/gpu/print/print.h"
#include "lower/lower.h"

// A kernel as a graph of one node, and what the graph's numbers stand for.
typedef struct {
    plan_graph graph;
    VEC(const char *) field_names, scalar_names;
    const plan_step *planned;
    const lower_step *lowered;
    const char *const *param_names; // of the lowered step: set by gpu_manual_step()
} gpu_subject;

void gpu_manual_start(text_buffer *out, const char *how_to_compile);
void gpu_manual_step(text_buffer *out, gpu_subject *subject);
void gpu_manual_entry(text_buffer *out, const gpu_subject *subject, const lower_launch *launch, const gpu_entry *entry);
