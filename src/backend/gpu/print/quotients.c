// quotients.c: a GPU's exact division is a few quick steps, and a branch to a long routine for extreme operands. A run
// of divisions shares one such branch, behind which all that came from its quotients is computed again.
#include "backend/gpu/print/printer.h"

// The operands stay in registers until the branch. A small workgroup has those to spare, and needs its trips to
// overlap. A large one gains only from adjacent divisions by one number.
enum { MOST_ADJACENT = 12, MOST_APART = 24, LONGEST_RUN = 400, SMALL_WORKGROUP = 64 };

static bool is_plain_division(const gpu_printer *p, const ir_value *op) {
    return op->op == IR_FDIV && op->type == IR_F32 && !p->style->dialect->spell(op);
}

// Notes whether the op is, or comes from, a quotient of the run that `first` starts.
static bool mark_doubt(const gpu_printer *p, const ir_value *first, const ir_value *op) {
    bool is_doubted = is_plain_division(p, op);
    for (size_t i = 0; i < op->operand_count; i++) is_doubted |= p->doubted_by[op->operands[i]->id] == first;
    p->doubted_by[op->id] = is_doubted ? first : NULL;
    return is_doubted;
}

ir_list gpu_run_of_quotients(const gpu_printer *p, ir_list ops) {
    ir_list run = {.items = ops.items};
    if (!p->style->dialect->has_quick_quotients || !is_plain_division(p, ops.items[0])) return run;
    bool may_be_apart = p->entry->lanes <= SMALL_WORKGROUP;
    size_t divisions = 0;
    for (size_t i = 0; i < MIN(ops.count, LONGEST_RUN) && divisions < (may_be_apart ? MOST_APART : MOST_ADJACENT);
         i++) {
        const ir_value *op = ops.items[i];
        bool is_doubted = mark_doubt(p, ops.items[0], op), divides = is_plain_division(p, op);
        bool joins = may_be_apart ? ir_is_pure(op->op) || (op->op == IR_LOAD && !is_doubted)
                                  : divides && op->operands[1] == ops.items[0]->operands[1];
        if (!joins) break;
        if (divides && ++divisions > 1) run.count = i + 1;
    }
    return run;
}

void gpu_print_quotients(gpu_printer *p, ir_list run) {
    const ir_value *first = run.items[0];
    gpu_line(p, "u32 doubt%u = 0;", first->id);
    VEC_EACH (op, run) {
        if (is_plain_division(p, *op))
            gpu_define(p, *op,
                       text_format(p->memory, "quick_quotient(%s, %s, &doubt%u)", gpu_name(p, (*op)->operands[0]),
                                   gpu_name(p, (*op)->operands[1]), first->id));
        else
            gpu_print_op(p, *op);
    }
    gpu_line(p, "if (__builtin_expect(doubt%u, 0)) {", first->id);
    VEC_EACH (op, run)
        if (p->doubted_by[(*op)->id] == first)
            gpu_line(p, "    %s = %s;", gpu_name(p, *op), gpu_pure_expression(p, *op));
    gpu_line(p, "}");
}
