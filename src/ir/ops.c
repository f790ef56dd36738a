// ops.c: the op table as data, and the evaluator that folding and the interpreter share.
#include "ir/ops.h"

#include "base/arena.h"
#include "ir/meaning.h"

#define AS_PURE_INFO(id, text, arity, operands, result, meaning) \
    [IR_##id] = {text, arity, IR_OPERANDS_##operands, IR_RESULT_##result, IR_LEVEL_BOTH, false},
#define AS_OTHER_INFO(id, text, level, acts) \
    [IR_##id] = {text, 0, IR_OPERANDS_ANY, IR_RESULT_GIVEN, IR_LEVEL_##level, acts},
const ir_op_info ir_ops[IR_OP_COUNT] = {IR_PURE_OPS(AS_PURE_INFO) IR_OTHER_OPS(AS_OTHER_INFO)};

const char *ir_type_name(ir_type type) {
    static const char *const names[] = {
        [IR_VOID] = "void", [IR_BOOL] = "bool", [IR_I32] = "i32", [IR_I64] = "i64", [IR_F32] = "f32", [IR_F64] = "f64",
    };
    return names[type];
}

#define AS_CASE(id, ...) \
    case IR_##id: return ir_meaning_##id(from, to, a, b, c);

ir_scalar ir_eval(ir_op op, ir_type from, ir_type to, ir_scalar a, ir_scalar b, ir_scalar c) {
    switch (op) {
        IR_PURE_OPS(AS_CASE)
    default: UNREACHABLE();
    }
}

ir_scalar ir_make_int(ir_type type, int64_t value) { return ir_convert_scalar((ir_scalar){.i = value}, IR_I64, type); }

ir_scalar ir_make_real(ir_type type, double value) { return ir_convert_scalar((ir_scalar){.d = value}, IR_F64, type); }

ir_scalar ir_canonical_nan(ir_type type) { return (ir_scalar){.u = type == IR_F32 ? 0x7FC00000 : 0x7FF8000000000000}; }
