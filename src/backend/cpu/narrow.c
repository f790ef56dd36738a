// narrow.c: integers that intervals show to be small are computed in 8 or 16 bits, in vectors of more lanes.
// Only the ops themselves change: each cuts its operands and widens its result, and LLVM drops the pairs that meet.
#include "analysis/uniform.h"
#include "backend/cpu/emit.h"

static bool fits(const cpu_emitter *e, const ir_value *value, unsigned bits, bool is_signed) {
    if (value->type != IR_I32) return value->type == IR_BOOL;
    interval values = ir_is_const(value) ? (interval){value->constant.i, value->constant.i} : e->intervals[value->id];
    int64_t count = (int64_t)1 << bits;
    return interval_within(values, is_signed ? (interval){-count / 2, count / 2 - 1} : (interval){0, count - 1});
}

static bool operands_fit(const cpu_emitter *e, const ir_value *op, unsigned bits, bool is_signed) {
    for (size_t i = 0; i < op->operand_count; i++)
        if (!fits(e, op->operands[i], bits, is_signed)) return false;
    return true;
}

static bool can_narrow(const cpu_emitter *e, const ir_value *op, unsigned bits) {
    if (!fits(e, op, bits, true) && !fits(e, op, bits, false)) return false;
    const ir_value *last = op->operands[op->operand_count - 1];
    bool keeps_order = operands_fit(e, op, bits, true) || operands_fit(e, op, bits, false);
    if (interval_op_is_modular(op->op)) return true;
    switch (op->op) {
    case IR_SHL: return ir_is_const(last) && last->constant.u < bits;
    case IR_SHR:
    case IR_USHR:
        return ir_is_const(last) && last->constant.u < bits
               && operands_fit(e, op, bits, op->op == IR_SHR && !operands_fit(e, op, bits, false));
    case IR_UDIV:
    case IR_UREM: return ir_is_const(last) && operands_fit(e, op, bits, false);
    case IR_MIN:
    case IR_MAX:
    case IR_EQ:
    case IR_NE:
    case IR_LT:
    case IR_LE: return keeps_order;
    case IR_CONVERT: return last->type == IR_BOOL;
    default: return false;
    }
}

// Whether the body has nothing but consecutive accesses and ops of that width.
static bool is_narrow(const cpu_emitter *e, const ir_block *body, unsigned bits) {
    bool gains = false;
    VEC_EACH (item, body->code) {
        const ir_value *op = *item;
        if (op->op == IR_LOAD || op->op == IR_STORE) {
            if (op->array->space == IR_SPACE_LOCAL || op->array->layout.bytes > 4) return false;
            if (cpu_varies(e, op) && !(cpu_varies(e, op->operands[0]) && ir_is_consecutive(e->varies, op->operands[0])))
                return false;
            gains |= op->op == IR_LOAD && cpu_varies(e, op)
                     && ir_storages[op->array->layout.parts[op->part].storage].bytes < 4;
        } else if (!ir_is_pure(op->op)
                   || (cpu_varies(e, op) && !ir_is_consecutive(e->varies, op) && !can_narrow(e, op, bits))) {
            return false;
        }
    }
    return gains;
}

unsigned cpu_narrowest_bits(const cpu_emitter *e, const ir_block *body) {
    return is_narrow(e, body, 8) ? 8 : is_narrow(e, body, 16) ? 16 : 32;
}

static LLVMValueRef compute_unsigned(const cpu_emitter *e, ir_op op, LLVMValueRef *v) {
    if (op == IR_MIN || op == IR_MAX) return cpu_overloaded(e, op == IR_MIN ? "llvm.umin" : "llvm.umax", v, 2);
    return cpu_compute(e, op == IR_SHR ? IR_USHR : op == IR_LT ? IR_ULT : op == IR_LE ? IR_ULE : op, IR_I32, IR_I32, v);
}

LLVMValueRef cpu_compute_narrow(const cpu_emitter *e, const ir_value *op, LLVMValueRef *v) {
    unsigned bits = e->narrow_bits;
    LLVMTypeRef narrow = cpu_int_type(e, bits);
    for (size_t i = 0; i < op->operand_count; i++)
        if (op->operands[i]->type == IR_I32) v[i] = LLVMBuildTrunc(e->b, v[i], cpu_like(v[i], narrow), "");
    LLVMValueRef result = op->op == IR_CONVERT
                              ? LLVMBuildZExt(e->b, cpu_to_condition(e, v[0]), cpu_like(v[0], narrow), "")
                          : operands_fit(e, op, bits, false) ? compute_unsigned(e, op->op, v)
                                                             : cpu_compute(e, op->op, IR_I32, op->type, v);
    return op->type == IR_BOOL
               ? result
               : LLVMBuildIntCast2(e->b, result, cpu_vector_type(e, IR_I32), !fits(e, op, bits, false), "");
}
