// rewrite.h: copies one function into another, op by op. Every pass, and all inlining, is this copy plus a hook.
#pragma once

#include "ir/builder.h"

typedef struct rewriter rewriter;

// Returns false to have the op copied. Otherwise it has dealt with the op, and has set whatever values the op gives.
typedef bool rewrite_hook(rewriter *r, const ir_value *op);

struct rewriter {
    ir_builder *b;
    const ir_function *source;
    rewrite_hook *hook; // may be NULL
    void *context;
    ir_value **values;       // by the source's ids
    const ir_array **arrays; // likewise; one that is not set is declared at its first use
};

rewriter rewrite_begin(ir_builder *b, const ir_function *source, rewrite_hook *hook, void *context);
rewriter rewrite_fork(const rewriter *r); // for a further copy of some ops, which starts with the values so far
// Copies the source's body where the builder stands, with `args` for its arguments. Returns what it yields.
ir_list rewrite_call(rewriter *r, ir_value *const *args);
// A new function with the source's arguments and results, on the rewriter's own, still empty, builder.
ir_function *rewrite_whole(rewriter *r);

ir_value *rewrite_get(rewriter *r, const ir_value *old);
ir_value **rewrite_operands(rewriter *r, const ir_value *op);
const ir_array *rewrite_array(rewriter *r, const ir_array *old);
// These return true, for a hook to pass on.
static inline bool rewrite_set(rewriter *r, const ir_value *old, ir_value *value) {
    r->values[old->id] = value;
    return true;
}
bool rewrite_set_all(rewriter *r, ir_list old, ir_value *const *values);

void rewrite_op(rewriter *r, const ir_value *op);      // through the hook
void rewrite_code(rewriter *r, const ir_block *block); // each op through the hook, without the yields
void rewrite_copy(rewriter *r, const ir_value *op);    // this op as it is; nested ops through the hook
void rewrite_as_is(rewriter *r, const ir_value *op);   // those too as they are
// An op without blocks, with other operands.
ir_value *rewrite_with(rewriter *r, const ir_value *op, ir_value *const *operands);

// A region in three steps, for hooks that add to it.
ir_region rewrite_open(rewriter *r, const ir_value *op);
ir_region rewrite_open_with(rewriter *r, const ir_value *op, ir_value *const *operands);
// A loop over `count` of that loop's trips, from `first` on. The caller copies the body, and ends it.
ir_region rewrite_open_trips(rewriter *r, const ir_value *loop, ir_value *first, ir_value *count,
                             ir_value *const *carried);
void rewrite_block(rewriter *r, const ir_block *block); // with its yields
ir_value **rewrite_close(rewriter *r, const ir_value *op, ir_region region);
