// link.c: walks the graph of calls, callees first and without recursing. It finds the size of a kernel after inlining
// without inlining anything, so that one which doubles with each helper is refused at once.
#include "grid/checker.h"

static const size_t saturated = SIZE_MAX / 2;

typedef struct {
    grid_routine *routine;
    size_t next_call;
} visit;

static void add_callee(grid_checker *c, grid_routine *caller, const grid_term *call) {
    const grid_routine *callee = call->callee;
    if (callee->state == GRID_LINKING)
        diag_error(c->diags, call->where, "E_KERNEL", "a helper cannot be recursive, and this call leads back to `%s`",
                   caller->name);
    caller->refused |= callee->refused || callee->state == GRID_LINKING;
    caller->operations = MIN(caller->operations + callee->operations, saturated);
    caller->terms = MIN(caller->terms + callee->terms, saturated);
}

void grid_link(grid_checker *c, grid_routine *routine) {
    if (routine->state == GRID_LINKED) return;
    VEC(visit) path = {0};
    VEC_PUSH(c->memory, &path, (visit){routine, 0});
    while (path.count) {
        visit *top = &path.items[path.count - 1];
        top->routine->state = GRID_LINKING;
        if (top->next_call == top->routine->calls.count) {
            top->routine->state = GRID_LINKED;
            path.count--;
            continue;
        }
        const grid_term *call = top->routine->calls.items[top->next_call];
        if (call->callee->state == GRID_UNLINKED) {
            VEC_PUSH(c->memory, &path, (visit){call->callee, 0});
        } else {
            add_callee(c, top->routine, call);
            top->next_call++;
        }
    }
}
