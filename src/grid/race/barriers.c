// barriers.c: refuses a barrier under a condition or a bound that is not group-uniform. The language decides that by
// what a value is built from, so a `var` is never uniform, and nothing cancels.
#include "grid/race/access.h"

typedef struct {
    diag_list *diags;
    bool *varies; // by id
} barrier_walk;

static bool operands_vary(const barrier_walk *w, const ir_value *op) {
    for (size_t i = 0; i < op->operand_count; i++)
        if (w->varies[op->operands[i]->id]) return true;
    return false;
}

static bool is_source_of_variation(const ir_value *op) {
    return op->op == IR_ELEMENT || op->op == IR_COORD || op->op == IR_LANE
           || (op->op == IR_LOAD && op->array->space != IR_SPACE_TABLE);
}

static void refuse(const barrier_walk *w, const ir_value *barrier, const ir_value *region) {
    diag_error(w->diags, barrier->where, "E_KERNEL_BARRIER", "some lanes of a group may not reach this barrier");
    diag_note(w->diags, region->where, "%s not group-uniform: lanes, `var`s and elements may all differ",
              region->op == IR_LOOP ? "these bounds are" : "this condition is");
}

// `divergent` is the outermost region around the block that lanes may run differently, or NULL.
static void walk(barrier_walk *w, const ir_block *block, const ir_value *divergent) {
    VEC_EACH (each, block->code) {
        const ir_value *op = *each;
        bool varies = w->varies[op->id] = is_source_of_variation(op) || operands_vary(w, op);
        if (op->op == IR_BARRIER && divergent) refuse(w, op, divergent);
        for (size_t i = 0; i < COUNT_OF(op->blocks) && op->blocks[i]; i++) {
            const ir_block *inner = op->blocks[i];
            VEC_EACH (trip, inner->args) w->varies[(*trip)->id] = varies;
            walk(w, inner, divergent || !varies ? divergent : op);
            VEC_EACH (result, op->results)
                w->varies[(*result)->id] |= varies || w->varies[inner->yields.items[(*result)->index]->id];
        }
    }
}

bool race_check_barriers(arena *memory, const ir_function *body, diag_list *diags) {
    size_t errors = diags->count;
    walk(&(barrier_walk){diags, NEW_ARRAY(memory, bool, body->value_count)}, &body->body, NULL);
    return diags->count == errors;
}
