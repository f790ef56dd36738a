// draft.h: a kernel between its syntax and its IR. Every kernel is checked; its IR is built when it is first needed.
#pragma once

#include "field/term.h"

struct field_draft {
    field_kernel *kernel; // its ports and params are known at once, even after errors; its `code` is set last
    ir_kernel *code;
    field_scope *scope;
    const field_item *item; // the kernel, or the node that it is written in
    const field_item *mode, *merge, *capabilities;
    bool is_refused, is_built;

    const field_type *value;  // of the body; NULL for a scatter's pair and a rank's key
    const field_type *record; // the same, if it is a record of several outputs
    uint32_t over;            // the port that is walked, outside a map and a group
    const field_body *body, *merging, *initial;
    bool has_capability[CAPABILITY_NONE + 1];
    bool *is_sampled; // for each port
};

static inline bool field_is_mapped(ir_mode mode) { return mode == IR_MODE_MAP || mode == IR_MODE_GROUP; }

// check_kernel.c. `item` is a kernel, or a node that is written in place.
field_draft *field_check_kernel(field_compiler *compiler, field_scope *file, const field_item *item);
// Resolves the types and constants and checks the functions that the scope defines.
void field_check_definitions(field_compiler *compiler, const field_scope *scope);
field_draft *field_new_draft(field_compiler *compiler, const field_item *item);
void field_add_port(field_compiler *compiler, field_draft *draft, field_port port);
int64_t field_add_param(field_compiler *compiler, field_draft *draft, field_param param); // gives its place
// The param's type, or field_unknown after refusing it for ending too far from the start of its list.
const field_type *field_limit_params(field_compiler *compiler, field_param param);

// check_mode.c: the mode, and what it asks of the ports. Returns whether the bodies may be emitted.
bool field_check_mode(field_compiler *compiler, field_draft *draft);

// emit_kernel.c. Both set draft->kernel->code, unless there is an error.
void field_build_kernel(field_compiler *compiler, field_draft *draft);
field_draft *field_build_fill(field_compiler *compiler, const field_item *node, field_shape shape);

// formula.c. `role` names the expression in messages.

// An expression over the params of the scene in site.values. It has no function after an error.
field_formula field_make_formula(field_compiler *compiler, field_site site, const field_syntax *code,
                                 const field_type *type, const char *role);
// The scalars of an expression that may use no param, in the program's arena; NULL after an error.
const ir_scalar *field_evaluate_constant(field_compiler *compiler, field_site site, const field_syntax *code,
                                         const field_type *type, const char *role);
// Runs a formula that uses nothing. Reports a failure as an error in the program.
bool field_run_formula(field_compiler *compiler, field_formula formula, ir_scalar *results);
