// pure.c: a run of pure ops. Each is computed once if it does not vary; otherwise for each part, as a constant or a
// pattern where it is one.
#include "backend/cpu/floats.h"

static LLVMValueRef compute_part(const cpu_emitter *e, const ir_value *op, LLVMValueRef *v) {
    if (e->narrow_bits) return cpu_compute_narrow(e, op, v);
    if (op->op == IR_FMIN || op->op == IR_FMAX)
        return cpu_bound(e, op->op == IR_FMIN, op->type, v,
                         (bool[]){cpu_is_quiet(e, op->operands[0]), cpu_is_quiet(e, op->operands[1])});
    return cpu_compute(e, op->op, op->operands[0]->type, op->type, v);
}

static bool stays_scalar(const cpu_emitter *e, const ir_value *op, size_t operand) {
    bool is_division = op->op == IR_DIV || op->op == IR_REM || op->op == IR_UDIV || op->op == IR_UREM;
    return !cpu_varies(e, op->operands[operand]) && (operand ? is_division : op->op == IR_SELECT);
}

static void emit_parts(const cpu_emitter *e, const ir_value *op, unsigned first, unsigned end) {
    LLVMValueRef v[3] = {0};
    ir_type from = op->operands[0]->type;
    if (!cpu_varies(e, op)) {
        if (first) return;
        for (size_t i = 0; i < op->operand_count; i++) v[i] = cpu_scalar(e, op->operands[i]);
        cpu_value *result = &e->values[op->id];
        result->scalar = result->is_idle_clamp ? cpu_clamp_by_branch(e, op) : cpu_compute(e, op->op, from, op->type, v);
        return;
    }
    cpu_lanes *parts = first ? e->values[op->id].parts : cpu_define_parts(e, op);
    for (unsigned part = first; part < end; part++) {
        if (cpu_emit_known(e, op, part, &parts[part]) || cpu_find_pattern(e, op, part, &parts[part])) continue;
        for (size_t i = 0; i < op->operand_count; i++)
            v[i] = stays_scalar(e, op, i) ? cpu_scalar(e, op->operands[i]) : cpu_vector(e, op->operands[i], part);
        parts[part].vector = compute_part(e, op, v);
    }
}

// A few parts at a time: enough to overlap their latencies, and not so many that their temporaries leave the registers.
size_t cpu_emit_pure_run(const cpu_emitter *e, ir_value *const *ops, size_t count) {
    enum { PARTS_TOGETHER = 4 };
    size_t run = 0;
    while (run < count && ir_is_pure(ops[run]->op) && !cpu_is_agreed_test(e, ops[run])) run++;
    for (unsigned first = 0; first < e->parts; first += PARTS_TOGETHER)
        for (size_t i = 0; i < run; i++) emit_parts(e, ops[i], first, MIN(first + PARTS_TOGETHER, e->parts));
    return run;
}
