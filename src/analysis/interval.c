// interval.c: each op's meaning on intervals. It follows the wrapping of the ops, so it holds even for an element that
// runs on after a failed check.
#include "analysis/interval.h"

#include <math.h>

typedef __int128 wide;
typedef struct {
    wide low, high;
} exact;

enum { LONGEST_SCANNED_TABLE = 256, DEEPEST_LOOK = 5 };

interval interval_fit(ir_type type, wide low, wide high) {
    interval whole = interval_of_type(type);
    return low >= whole.low && high <= whole.high ? (interval){(int64_t)low, (int64_t)high} : whole;
}

static exact hull(wide a, wide b, wide c, wide d) {
    return (exact){MIN(MIN(a, b), MIN(c, d)), MAX(MAX(a, b), MAX(c, d))};
}

static exact exact_result(ir_op op, interval x, interval y) {
    if (op == IR_ADD || op == IR_ADD_OVERFLOWS) return (exact){(wide)x.low + y.low, (wide)x.high + y.high};
    if (op == IR_SUB || op == IR_SUB_OVERFLOWS) return (exact){(wide)x.low - y.high, (wide)x.high - y.low};
    return hull((wide)x.low * y.low, (wide)x.low * y.high, (wide)x.high * y.low, (wide)x.high * y.high);
}

static interval truth(bool always, bool never) { return (interval){always, !never}; }

static interval compare(ir_op op, interval x, interval y) {
    bool apart = x.high < y.low || y.high < x.low, same = x.low == y.high && x.high == y.low;
    if (op == IR_EQ) return truth(same, apart);
    if (op == IR_NE) return truth(apart, same);
    if ((op == IR_ULT || op == IR_ULE) && (x.low < 0 || y.low < 0)) return truth(false, false);
    if (op == IR_LT || op == IR_ULT) return truth(x.high < y.low, x.low >= y.high);
    return truth(x.high <= y.low, x.low > y.high);
}

static interval divide(const ir_value *op, interval x, interval y) {
    bool is_unsigned = op->op == IR_UDIV || op->op == IR_UREM, is_remainder = op->op == IR_REM || op->op == IR_UREM;
    if (y.low <= 0) return interval_of_type(op->type);
    if (is_unsigned && x.low < 0) return is_remainder ? (interval){0, y.high - 1} : interval_of_type(op->type);
    if (is_remainder) return (interval){MAX(MIN(x.low, 0), 1 - y.high), MIN(MAX(x.high, 0), y.high - 1)};
    exact corners = hull(x.low / y.low, x.low / y.high, x.high / y.low, x.high / y.high);
    return interval_fit(op->type, corners.low, corners.high);
}

static interval shift(const ir_value *op, interval x, interval y) {
    int width = ir_type_bits(op->type);
    if (y.low < 0 || y.high >= width) y = (interval){0, width - 1};
    if (op->op == IR_USHR && x.low < 0) return interval_fit(op->type, 0, (((wide)1 << width) - 1) >> y.low);
    wide least = (wide)1 << (y.low & 63), most = (wide)1 << (y.high & 63);
    exact corners = op->op == IR_SHL ? hull(x.low * least, x.low * most, x.high * least, x.high * most)
                                     : hull(x.low >> y.low, x.low >> y.high, x.high >> y.low, x.high >> y.high);
    return interval_fit(op->type, corners.low, corners.high);
}

static interval bitwise(const ir_value *op, interval x, interval y) {
    if (op->type == IR_BOOL) {
        if (op->op == IR_AND) return (interval){x.low & y.low, x.high & y.high};
        return op->op == IR_OR ? (interval){x.low | y.low, x.high | y.high} : compare(IR_NE, x, y);
    }
    if (op->op == IR_AND && y.low == y.high && y.low < 0 && !(-(uint64_t)y.low & ~(uint64_t)y.low)) // rounding down
        return (interval){x.low & y.low, x.high & y.low};
    if (op->op == IR_AND && (x.low >= 0 || y.low >= 0))
        return (interval){0, MIN(x.low >= 0 ? x.high : INT64_MAX, y.low >= 0 ? y.high : INT64_MAX)};
    if (x.low < 0 || y.low < 0) return interval_of_type(op->type);
    return (interval){0, (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)(x.high | y.high | 1)))};
}

// max(x, 0 - x), where that cannot wrap.
static bool is_magnitude(const ir_value *max, interval x) {
    const ir_value *other = max->operands[1];
    return other->op == IR_SUB && ir_is_int(other->operands[0], 0) && other->operands[1] == max->operands[0]
           && x.low > ir_type_min(max->type);
}

interval interval_of_op(const ir_value *op, interval x, interval y, interval z) {
    ir_type from = op->operands[0]->type;
    exact result;
    switch (op->op) {
    case IR_ADD:
    case IR_SUB:
    case IR_MUL: result = exact_result(op->op, x, y); return interval_fit(op->type, result.low, result.high);
    case IR_ADD_OVERFLOWS:
    case IR_SUB_OVERFLOWS:
    case IR_MUL_OVERFLOWS:
        result = exact_result(op->op, x, y);
        return truth(false, result.low >= interval_of_type(from).low && result.high <= interval_of_type(from).high);
    case IR_DIV:
    case IR_REM:
    case IR_UDIV:
    case IR_UREM: return divide(op, x, y);
    case IR_MIN: return (interval){MIN(x.low, y.low), MIN(x.high, y.high)};
    case IR_MAX: return (interval){MAX(MAX(x.low, y.low), is_magnitude(op, x) ? 0 : INT64_MIN), MAX(x.high, y.high)};
    case IR_AND:
    case IR_OR:
    case IR_XOR: return bitwise(op, x, y);
    case IR_SHL:
    case IR_SHR:
    case IR_USHR: return shift(op, x, y);
    case IR_POPCOUNT:
    case IR_CLZ:
    case IR_CTZ: return (interval){0, ir_type_bits(from)};
    case IR_EQ:
    case IR_NE:
    case IR_LT:
    case IR_LE:
    case IR_ULT:
    case IR_ULE: return compare(op->op, x, y);
    case IR_SELECT: return x.low ? y : x.high ? interval_union(y, z) : z;
    case IR_CONVERT: return ir_is_float(from) ? interval_of_type(op->type) : interval_fit(op->type, x.low, x.high);
    case IR_ZERO_EXTEND: return x.low >= 0 ? x : (interval){0, UINT32_MAX};
    case IR_TO_HALF: return (interval){0, UINT16_MAX};
    default: return interval_of_type(op->type);
    }
}

interval interval_of_load(const ir_value *load) {
    const ir_array *array = load->array;
    if (!ir_is_integer(load->type)) return interval_of_type(load->type);
    if (array->space == IR_SPACE_TABLE && array->length <= LONGEST_SCANNED_TABLE) {
        interval found = {INT64_MAX, INT64_MIN};
        for (size_t i = 0; i < array->length; i++)
            found = interval_union(found, (interval){array->table[i].i, array->table[i].i});
        return found;
    }
    return interval_of_storage(array->layout.parts[load->part].storage);
}

interval interval_of_storage(ir_storage storage) {
    const ir_storage_info *info = &ir_storages[storage];
    if (info->bytes >= 4 || info->stored == IR_BOOL) return interval_of_type(info->stored);
    int64_t values = (int64_t)1 << (8 * info->bytes);
    return info->is_signed ? (interval){-values / 2, values / 2 - 1} : (interval){0, values - 1};
}

static interval look_back(const ir_value *value, int depth) {
    if (ir_is_float(value->type) || depth > DEEPEST_LOOK) return interval_of_type(value->type);
    if (ir_is_const(value)) return (interval){value->constant.i, value->constant.i};
    if (value->op == IR_RESULT && value->owner->op == IR_IF)
        return interval_union(look_back(value->owner->blocks[0]->yields.items[value->index], depth + 1),
                              look_back(value->owner->blocks[1]->yields.items[value->index], depth + 1));
    if (!ir_is_pure(value->op)) return interval_of_type(value->type);
    interval operands[3] = {0};
    for (size_t i = 0; i < value->operand_count; i++) operands[i] = look_back(value->operands[i], depth + 1);
    return interval_of_op(value, operands[0], operands[1], operands[2]);
}

interval interval_at_best(const ir_value *value) { return look_back(value, 0); }

// Adding what is not negative never rounds a sum below its other term.
static double find_floor(const ir_value *value, int depth) {
    if (ir_is_const(value)) return fmax(value->type == IR_F32 ? value->constant.f : value->constant.d, -INFINITY);
    if (value->op == IR_FABS || value->op == IR_SQRT
        || (value->op == IR_FMUL && value->operands[0] == value->operands[1]))
        return 0;
    if (value->op != IR_FADD || depth > DEEPEST_LOOK) return -INFINITY;
    double x = find_floor(value->operands[0], depth + 1), y = find_floor(value->operands[1], depth + 1);
    return x >= 0 && y >= 0 ? MAX(x, y) : -INFINITY;
}

double interval_float_floor(const ir_value *value) { return find_floor(value, 0); }
