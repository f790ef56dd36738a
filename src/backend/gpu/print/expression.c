// expression.c: values and pure ops as C expressions that are defined for all operands. Integers wrap as unsigned ones.
//
// In a pattern, $0 $1 $2 are the operands; $T and $R the types of the first operand and of the result; $U the unsigned
// type of the first operand's width, and $M that width less one. $3 is the first operand of $1; $4 and $5 are those of
// $0.
#include "backend/gpu/print/printer.h"

#include <inttypes.h>
#include <math.h>

const char *gpu_type_name(ir_type type) { return type == IR_BOOL ? "bool" : ir_type_name(type); }

// The least integer has no literal of its own type.
static const char *integer_literal(arena *memory, ir_type type, int64_t value) {
    const char *cast = type == IR_I64 ? "(i64)" : "";
    if (value == ir_type_min(type)) return text_format(memory, "(%s%" PRId64 " - 1)", cast, value + 1);
    return text_format(memory, value < 0 || *cast ? "(%s%" PRId64 ")" : "%s%" PRId64, cast, value);
}

const char *gpu_literal(arena *memory, ir_type type, ir_scalar value) {
    if (type == IR_BOOL) return value.i ? "true" : "false";
    if (ir_is_integer(type)) return integer_literal(memory, type, value.i);
    bool is_narrow = type == IR_F32;
    int class = is_narrow ? fpclassify(value.f) : fpclassify(value.d);
    if (class != FP_NORMAL && class != FP_ZERO)
        return text_format(memory, "%s_of_bits((%s)0x%" PRIx64 ")", ir_type_name(type), is_narrow ? "i32" : "i64",
                           value.u);
    text_buffer digits = {.memory = memory};
    if (is_narrow)
        text_append_float(&digits, value.f);
    else
        text_append_double(&digits, value.d);
    return text_format(memory, *digits.data == '-' ? "(%s%s)" : "%s%s", digits.data, is_narrow ? "f" : "");
}

const char *gpu_name(const gpu_printer *p, const ir_value *value) {
    if (ir_is_const(value)) return gpu_literal(p->memory, value->type, value->constant);
    return text_format(p->memory, "v%u", (p->names[value->id] ? p->names[value->id] : value)->id);
}

// In integers, since a compiler may take one NaN for another.
const char *gpu_canonical(const gpu_printer *p, ir_type type, const char *name) {
    if (type == IR_F32)
        return text_format(p->memory,
                           "f32_of_bits((bits_f32(%s) & 0x7fffffff) > 0x7f800000 ? 0x%" PRIx64 " : bits_f32(%s))", name,
                           ir_canonical_nan(type).u, name);
    return text_format(p->memory,
                       "f64_of_bits((bits_f64(%s) & 0x7fffffffffffffff) > 0x7ff0000000000000 ? (i64)0x%" PRIx64
                       " : bits_f64(%s))",
                       name, ir_canonical_nan(type).u, name);
}

static const char *conversion(ir_type from, ir_type to) {
    if (to == IR_BOOL) return "($0 & 1) != 0";
    if (!ir_is_float(from) || ir_is_float(to)) return "($R)$0";
    if (to == IR_I32)
        return "$0 != $0 ? 0 : $0 <= -2147483648.0f ? -2147483647 - 1 : $0 >= 2147483648.0f ? 2147483647 : (i32)$0";
    return "$0 != $0 ? 0 : $0 <= -9223372036854775808.0f ? -0x7fffffffffffffff - 1 "
           ": $0 >= 9223372036854775808.0f ? 0x7fffffffffffffff : (i64)$0";
}

static const char *reinterpretation(ir_type from, ir_type to) {
    if (ir_is_float(from) == ir_is_float(to)) return "($R)$0";
    return ir_is_float(from) ? "bits_$T($0)" : "$R_of_bits($0)";
}

static bool is_plain_divisor(const ir_value *divisor) {
    return ir_is_const(divisor) && divisor->constant.i != 0 && divisor->constant.i != -1;
}

static const char *division(const ir_value *op) {
    bool is_plain = is_plain_divisor(op->operands[1]);
    switch (op->op) {
    case IR_DIV: return is_plain ? "$0 / $1" : "$1 == -1 ? ($T)(0 - ($U)$0) : $0 / (($U)$1 + 1 > 1 ? $1 : 1)";
    case IR_REM: return is_plain ? "$0 % $1" : "$0 % (($U)$1 + 1 > 1 ? $1 : 1)";
    case IR_UDIV: return is_plain ? "($T)(($U)$0 / ($U)$1)" : "($T)(($U)$0 / ($U)($1 ? $1 : 1))";
    default: return is_plain ? "($T)(($U)$0 % ($U)$1)" : "($T)(($U)$0 % ($U)($1 ? $1 : 1))";
    }
}

// NVIDIA's compiler takes x < y ? x : y and its kin for a minimum, even where a -0 or a NaN tells them apart. So it
// must not see that the comparison and the choice have the same operands. Its assembler still finds the true minima.
static const char *order_of_floats(const gpu_printer *p, const ir_value *op) {
    const char *pattern = p->style->dialect->is_sequential ? "$0 %s $1"
                          : ir_is_const(op->operands[0])   ? "OPAQUE($T, $0) %s $1"
                                                           : "$0 %s OPAQUE($T, $1)";
    return text_format(p->memory, pattern, op->op == IR_FLT ? "<" : "<=");
}

#define AS_CASE(id, ...) case IR_##id:

static const char *portable_pattern(const gpu_printer *p, const ir_value *op) {
    switch (op->op) {
    case IR_ADD: return "($T)(($U)$0 + ($U)$1)";
    case IR_SUB: return "($T)(($U)$0 - ($U)$1)";
    case IR_MUL: return "($T)(($U)$0 * ($U)$1)";
    case IR_DIV:
    case IR_REM:
    case IR_UDIV:
    case IR_UREM: return division(op);
    case IR_MULHI: return "mulhi_$T($0, $1)";
    case IR_UMULHI: return "($T)mulhi_$U(($U)$0, ($U)$1)";
    case IR_MIN: return "$0 < $1 ? $0 : $1";
    case IR_MAX: return "$0 > $1 ? $0 : $1";
    case IR_AND: return "$0 & $1";
    case IR_OR: return "$0 | $1";
    case IR_XOR: return "$0 ^ $1";
    case IR_SHL: return "($T)(($U)$0 << ($1 & $M))";
    case IR_SHR: return "$0 >> ($1 & $M)";
    case IR_USHR: return "($T)(($U)$0 >> ($1 & $M))";
    case IR_POPCOUNT: return "($T)popcount_$U(($U)$0)";
    case IR_CLZ: return "($T)clz_$U(($U)$0)";
    case IR_CTZ: return "($T)popcount_$U(~($U)$0 & (($U)$0 - 1))";
    case IR_EQ:
    case IR_FEQ: return "$0 == $1";
    case IR_NE:
    case IR_FNE: return "$0 != $1";
    case IR_LT: return "$0 < $1";
    case IR_LE: return "$0 <= $1";
    case IR_FLT:
    case IR_FLE: return order_of_floats(p, op);
    case IR_ULT: return "($U)$0 < ($U)$1";
    case IR_ULE: return "($U)$0 <= ($U)$1";
    case IR_ADD_OVERFLOWS: return "(~($0 ^ $1) & ($0 ^ ($T)(($U)$0 + ($U)$1))) < 0";
    case IR_SUB_OVERFLOWS: return "(($0 ^ $1) & ($0 ^ ($T)(($U)$0 - ($U)$1))) < 0";
    case IR_MUL_OVERFLOWS: return "mulhi_$T($0, $1) != ($T)(($U)$0 * ($U)$1) >> $M";
    case IR_FADD: return "fadd_$T($0, $1)";
    case IR_FSUB: return "fsub_$T($0, $1)";
    case IR_FMUL: return "fmul_$T($0, $1)";
    case IR_FDIV: return "fdiv_$T($0, $1)";
    case IR_FMA: return "fma($0, $1, $2)";
    case IR_FMIN: return "($1 != $1) | ($0 < $1) | (($0 == $1) & (bits_$T($0) < 0)) ? $0 : $1";
    case IR_FMAX: return "($1 != $1) | ($0 > $1) | (($0 == $1) & (bits_$T($1) < 0)) ? $0 : $1";
    case IR_FNEG: return "-$0";
    case IR_FABS: return "fabs($0)";
    case IR_SQRT: return "sqrt_$T($0)";
    case IR_FLOOR: return "floor($0)";
    case IR_CEIL: return "ceil($0)";
    case IR_TRUNC: return "trunc($0)";
    case IR_RINT: return "rint($0)";
    case IR_CANONICAL: return gpu_canonical(p, op->type, "$0");
    case IR_SELECT: return "$0 ? $1 : $2";
    case IR_CONVERT: return conversion(op->operands[0]->type, op->type);
    case IR_ZERO_EXTEND: return "($R)($U)$0";
    case IR_BITCAST: return reinterpretation(op->operands[0]->type, op->type);
    case IR_TO_HALF: return "to_half($0)";
    case IR_FROM_HALF: return "from_half($0)"; IR_OTHER_OPS(AS_CASE) break;
    }
    UNREACHABLE();
}

static const char *substitute(const gpu_printer *p, const ir_value *op, char letter) {
    ir_type from = op->operands[0]->type;
    bool is_wide = ir_type_bits(from) == 64;
    switch (letter) {
    case 'T': return gpu_type_name(from);
    case 'R': return gpu_type_name(op->type);
    case 'U': return is_wide ? "u64" : "u32";
    case 'M': return is_wide ? "63" : "31";
    case '3': return gpu_name(p, op->operands[1]->operands[0]);
    case '4':
    case '5': return gpu_name(p, op->operands[0]->operands[letter - '4']);
    default: return gpu_name(p, op->operands[letter - '0']);
    }
}

// Whether the value is a constant less some other value; if so, gives that constant.
static bool subtracts_from_constant(const ir_value *value, int depth, uint64_t *constant) {
    enum { DEEPEST = 3 };
    if ((value->op != IR_ADD && value->op != IR_SUB) || depth > DEEPEST) return false;
    const ir_value *left = value->operands[0], *right = value->operands[1];
    if (value->op == IR_SUB && ir_is_const(left)) {
        bool is_offset = right->op == IR_ADD && ir_is_const(right->operands[1]);
        *constant = left->constant.u - (is_offset ? right->operands[1]->constant.u : 0);
        return true;
    }
    if (!ir_is_const(right) || !subtracts_from_constant(left, depth + 1, constant)) return false;
    *constant += value->op == IR_ADD ? right->constant.u : -right->constant.u;
    return true;
}

// NVIDIA's compiler never finishes max(max(a + 1, -b), ~c) and its kin, so it must not see that a value is a ~c.
static bool is_complement(const ir_value *op) {
    uint64_t constant;
    if (op->op == IR_XOR) return ir_is_int(op->operands[1], -1);
    return subtracts_from_constant(op, 0, &constant) && ir_make_int(op->type, (int64_t)constant).i == -1;
}

const char *gpu_pure_expression(const gpu_printer *p, const ir_value *op) {
    const gpu_dialect *dialect = p->style->dialect;
    const char *pattern = p->entry->is_brief && dialect->spell_in_haste ? dialect->spell_in_haste(op) : NULL;
    if (!pattern && dialect->spell) pattern = dialect->spell(op);
    text_buffer out = {.memory = p->memory};
    for (const char *next = pattern ? pattern : portable_pattern(p, op); *next; next++) {
        if (*next == '$')
            text_append(&out, substitute(p, op, *++next));
        else
            text_append_bytes(&out, next, 1);
    }
    return is_complement(op) && !dialect->is_sequential ? text_format(p->memory, "HIDDEN(%s)", out.data) : out.data;
}
