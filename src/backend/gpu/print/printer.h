// printer.h: what the parts of the printer share. Each value is a C variable, v and its id, so operands are names or
// literals, and an expression may repeat them.
#pragma once

#include "backend/gpu/print/print.h"
#include "base/table.h"

typedef struct {
    arena *memory;
    text_buffer *out;
    const gpu_style *style;
    const ir_function *code;
    gpu_entry *entry;
    unsigned depth;
    bool in_foreach, uses_ballot;
    const bool *waits;           // by id: whether a barrier comes before the op
    const bool *is_written;      // by buffer
    uint32_t *arguments;         // by buffer: its place among the entry's, which names it
    uint32_t *members;           // by the id of a param: likewise
    const ir_value **names;      // by id: the value whose variable this one shares, or NULL
    struct gpu_word **words;     // by the id of a load: the wide load that it is part of, or NULL
    const ir_value **doubted_by; // by id: the first division of the run from whose quotients it comes, or NULL
} gpu_printer;

const char *gpu_type_name(ir_type type);
const char *gpu_literal(arena *memory, ir_type type, ir_scalar value);
const char *gpu_name(const gpu_printer *p, const ir_value *value);
void gpu_line(gpu_printer *p, const char *format, ...) PRINTF_LIKE(2);
void gpu_define(gpu_printer *p, const ir_value *value, const char *expression);

const char *gpu_pure_expression(const gpu_printer *p, const ir_value *op);
const char *gpu_canonical(const gpu_printer *p, ir_type type, const char *name);

void gpu_find_words(gpu_printer *p, const ir_block *block); // before its ops are printed
void gpu_print_load(gpu_printer *p, const ir_value *op);
void gpu_print_store(gpu_printer *p, const ir_value *op);
void gpu_print_atomic(gpu_printer *p, const ir_value *op);
void gpu_print_accumulate(gpu_printer *p, const ir_value *op);

// By id, the ops outside a foreach that must wait for the workgroup, since they could meet an earlier foreach's
// accesses.
const bool *gpu_find_waits(arena *memory, const ir_function *code);
// Adds the flags of a device that flushes subnormals.
const ir_function *gpu_flag_subnormals(arena *memory, const ir_function *code);

// The first ops, from one division to another, if their divisions can share a branch. Otherwise none.
ir_list gpu_run_of_quotients(const gpu_printer *p, ir_list ops);
void gpu_print_quotients(gpu_printer *p, ir_list run);

void gpu_print_op(gpu_printer *p, const ir_value *op);
void gpu_print_body(gpu_printer *p);
