// machine_trap.c: the words of the host's traps, which are those of a kernel's.
#include "script/machine.h"

#include <inttypes.h>
#include <stdio.h>

script_place script_place_of(const script_machine *self, const script_instruction *at) {
    const grid_file *file = self->program->checked->module->file;
    const grid_declaration *around = file->declarations.items[0];
    VEC_EACH (each, file->declarations)
        if ((*each)->where.offset <= at->node->where.offset) around = *each;
    return (script_place){at->node->where, around->kind == GRID_TEST ? "test" : "fn", around->name, NULL};
}

bool script_trap_index(script_machine *self, const script_instruction *at, int64_t index, size_t length) {
    return script_trap(self->device, self->diags, script_place_of(self, at),
                       "index %" PRId64 " out of bounds for list of length %zu", index, length);
}

bool script_trap_arithmetic(script_machine *self, const script_instruction *at, int64_t left, int64_t right) {
    char detail[64];
    if (at->op == SCRIPT_OP_NEGATE || at->op == SCRIPT_OP_ABS)
        snprintf(detail, sizeof detail, at->op == SCRIPT_OP_ABS ? "(%" PRId64 ").abs" : "-(%" PRId64 ")", left);
    else
        snprintf(detail, sizeof detail, "%" PRId64 " %s %" PRId64, left,
                 grid_operator_texts[at->op == SCRIPT_OP_SUM ? GRID_ADD : at->node->op], right);
    script_place place = script_place_of(self, at);
    place.detail = detail;
    bool divides = at->op == SCRIPT_OP_DIVIDE || at->op == SCRIPT_OP_REMAINDER;
    return script_trap(self->device, self->diags, place, divides && !right ? "division by zero" : "integer overflow");
}
