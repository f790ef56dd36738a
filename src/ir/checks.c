// checks.c: the part of the builder that writes what can fail, as a total op and its checks. Conditions are plain
// comparisons of the operands, so that intervals can prove them false.
#include "ir/builder.h"

static const char overflow[] = "integer overflow";

void ir_check(ir_builder *b, ir_value *failed, ir_site site, ir_value *first, ir_value *second) {
    if (ir_is_int(failed, false)) return;
    ir_value *operands[] = {failed, first, second};
    ir_value shape = {.op = IR_CHECK, .site = COPY_ARRAY(b->memory, ir_site, &site, 1)};
    ir_emit(b, shape, operands, second ? 3 : first ? 2 : 1);
}

static bool may_equal(const ir_value *value, int64_t number) { return !ir_is_const(value) || ir_is_int(value, number); }

static void check_overflow(ir_builder *b, source_span where, ir_op test, const char *detail, ir_value *x, ir_value *y) {
    ir_check(b, ir_binary(b, test, x, y), (ir_site){overflow, detail, where}, x, y);
}

static void check_divisor(ir_builder *b, source_span where, const char *detail, ir_value *x, ir_value *y) {
    ir_check(b, ir_binary_int(b, IR_EQ, y, 0), (ir_site){"division by zero", detail, where}, x, y);
}

static void check_signed_division(ir_builder *b, source_span where, const char *detail, ir_value *x, ir_value *y) {
    check_divisor(b, where, detail, x, y);
    int64_t least = ir_type_min(x->type);
    if (!may_equal(x, least) || !may_equal(y, -1)) return;
    ir_value *is_least = ir_binary_int(b, IR_EQ, x, least);
    ir_value *negates = ir_binary_int(b, IR_EQ, y, -1);
    ir_check(b, ir_binary(b, IR_AND, is_least, negates), (ir_site){overflow, detail, where}, x, y);
}

ir_value *ir_checked(ir_builder *b, source_span where, ir_op op, ir_value *x, ir_value *y) {
    switch (op) {
    case IR_ADD: check_overflow(b, where, IR_ADD_OVERFLOWS, "{0} + {1}", x, y); break;
    case IR_SUB: check_overflow(b, where, IR_SUB_OVERFLOWS, "{0} - {1}", x, y); break;
    case IR_MUL: check_overflow(b, where, IR_MUL_OVERFLOWS, "{0} * {1}", x, y); break;
    case IR_DIV: check_signed_division(b, where, "{0} / {1}", x, y); break;
    case IR_REM: check_signed_division(b, where, "{0} % {1}", x, y); break;
    case IR_UDIV: check_divisor(b, where, "udiv({0}, {1})", x, y); break;
    case IR_UREM: check_divisor(b, where, "urem({0}, {1})", x, y); break;
    default: UNREACHABLE();
    }
    return ir_binary(b, op, x, y);
}

void ir_check_index(ir_builder *b, source_span where, ir_value *index, ir_value *length) {
    ir_site site = {"index {0} out of bounds for list of length {1}", NULL, where};
    ir_check(b, ir_binary(b, IR_ULE, length, index), site, index, length);
}

void ir_check_range(ir_builder *b, source_span where, ir_value *x, int64_t low, int64_t high, const char *target) {
    // A bound that x's type cannot pass is not tested: it might not even be a value of that type.
    ir_value *below = low > ir_type_min(x->type) ? ir_binary_int(b, IR_LT, x, low) : NULL;
    ir_value *above = high < ir_type_max(x->type) ? ir_binary(b, IR_LT, ir_int(b, x->type, high), x) : NULL;
    ir_value *failed = below ? below : above;
    if (!failed) return;
    if (below && above) failed = ir_binary(b, IR_OR, below, above);
    ir_check(b, failed, (ir_site){overflow, text_format(b->memory, "{0} does not fit %s", target), where}, x, NULL);
}

static int64_t greatest_stored(ir_storage storage) {
    const ir_storage_info *info = &ir_storages[storage];
    return ((int64_t)1 << (8 * info->bytes - info->is_signed)) - 1;
}

ir_value *ir_decode(ir_builder *b, ir_storage storage, ir_value *stored) {
    if (storage == IR_AS_F16) return ir_cast(b, IR_FROM_HALF, IR_F32, stored);
    if (storage != IR_AS_UNORM8 && storage != IR_AS_UNORM16) return stored;
    ir_value *whole = ir_convert(b, IR_F32, stored);
    if (storage == IR_AS_UNORM16) return ir_binary_int(b, IR_FDIV, whole, greatest_stored(storage));
    // For each of the 256 values this is the very quotient by 255, which one multiplication is not.
    return ir_binary(b, IR_FMUL, ir_binary_int(b, IR_FMUL, whole, 3), ir_real(b, IR_F32, 1.0 / (3 * 255)));
}

static ir_value *encode_unorm(ir_builder *b, ir_storage storage, ir_value *computed) {
    ir_value *saturated = ir_binary_int(b, IR_FMIN, ir_binary_int(b, IR_FMAX, computed, 0), 1);
    ir_value *scaled = ir_binary_int(b, IR_FMUL, saturated, greatest_stored(storage));
    return ir_convert(b, IR_I32, ir_unary(b, IR_RINT, scaled));
}

ir_value *ir_encode(ir_builder *b, source_span where, ir_storage storage, ir_value *computed) {
    switch (storage) {
    case IR_AS_BOOL:
    case IR_AS_I32:
    case IR_AS_I64:
    case IR_AS_U32: return computed;
    case IR_AS_F32:
    case IR_AS_F64: return ir_unary(b, IR_CANONICAL, computed);
    case IR_AS_F16: return ir_cast(b, IR_TO_HALF, IR_I32, computed);
    case IR_AS_UNORM8:
    case IR_AS_UNORM16: return encode_unorm(b, storage, computed);
    case IR_AS_U8:
    case IR_AS_I8:
    case IR_AS_U16:
    case IR_AS_I16: {
        int64_t high = greatest_stored(storage);
        ir_check_range(b, where, computed, ir_storages[storage].is_signed ? -high - 1 : 0, high,
                       ir_storages[storage].text);
        return computed;
    }
    }
    UNREACHABLE();
}

// A test against a constant has become a comparison.
static const ir_value *find_overflow_test(const ir_value *test, int depth) {
    enum { DEEPEST_GUARD = 4, LEAST_LIMIT = 1 << 24 };
    if (ir_tests_overflow(test->op)) return test;
    for (size_t i = 0; i < test->operand_count; i++) {
        const ir_value *operand = test->operands[i];
        if (test->op == IR_LT && ir_is_const(operand) && operand->constant.u + LEAST_LIMIT > 2 * LEAST_LIMIT)
            return test;
        const ir_value *found =
            test->op == IR_AND && depth < DEEPEST_GUARD ? find_overflow_test(operand, depth + 1) : NULL;
        if (found) return found;
    }
    return NULL;
}

const ir_value *ir_unguarded(const ir_value *failed) {
    const ir_value *test = find_overflow_test(failed, 0);
    return test ? test : failed;
}
