// ir_ops.c: the meanings of pure ops at their edges, binary16, and records in memory.
#include "ir/builder.h"
#include "ir/machine.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static ir_scalar eval(ir_op op, ir_type from, ir_type to, ir_scalar a, ir_scalar b) {
    return ir_eval(op, from, to, a, b, b);
}
static ir_scalar integer(int64_t value) { return (ir_scalar){.i = value}; }
static ir_scalar single(double value) { return ir_make_real(IR_F32, value); }

static void integer_ops_are_total(void **state) {
    (void)state;
    static const struct {
        ir_op op;
        ir_type type;
        int64_t a, b, expected;
    } rows[] = {
        {IR_ADD, IR_I32, INT32_MAX, 1, INT32_MIN},
        {IR_SUB, IR_I64, INT64_MIN, 1, INT64_MAX},
        {IR_MUL, IR_I32, 65536, 32768, INT32_MIN},
        {IR_DIV, IR_I32, -7, 2, -3},
        {IR_DIV, IR_I32, 7, 0, 7},
        {IR_DIV, IR_I32, INT32_MIN, -1, INT32_MIN},
        {IR_DIV, IR_I64, INT64_MIN, -1, INT64_MIN},
        {IR_REM, IR_I32, -7, 2, -1},
        {IR_REM, IR_I64, INT64_MIN, -1, 0},
        {IR_REM, IR_I64, 5, 0, 0},
        {IR_UDIV, IR_I32, -1, 2, INT32_MAX},
        {IR_UDIV, IR_I64, -1, 2, INT64_MAX},
        {IR_UREM, IR_I32, -1, 10, 5},
        {IR_MULHI, IR_I32, -1, 1, -1},
        {IR_MULHI, IR_I64, INT64_MIN, INT64_MIN, INT64_C(1) << 62},
        {IR_UMULHI, IR_I32, -1, -1, -2},
        {IR_UMULHI, IR_I64, -1, -1, -2},
        {IR_SHL, IR_I32, 1, 33, 2},
        {IR_SHL, IR_I32, 1, -1, INT32_MIN},
        {IR_SHL, IR_I64, 1, 64, 1},
        {IR_SHR, IR_I32, -8, 1, -4},
        {IR_USHR, IR_I32, -8, 28, 15},
        {IR_USHR, IR_I32, -8, 32, -8},
        {IR_POPCOUNT, IR_I32, -1, 0, 32},
        {IR_CLZ, IR_I32, 0, 0, 32},
        {IR_CLZ, IR_I32, -1, 0, 0},
        {IR_CLZ, IR_I64, 1, 0, 63},
        {IR_CTZ, IR_I64, 0, 0, 64},
        {IR_CTZ, IR_I32, INT32_MIN, 0, 31},
        {IR_ULT, IR_I32, 1, -1, true},
        {IR_LT, IR_I32, 1, -1, false},
        {IR_XOR, IR_BOOL, 1, 1, false},
        {IR_ADD_OVERFLOWS, IR_I32, INT32_MAX, 1, true},
        {IR_ADD_OVERFLOWS, IR_I64, INT32_MAX, 1, false},
        {IR_SUB_OVERFLOWS, IR_I64, 0, INT64_MIN, true},
        {IR_SUB_OVERFLOWS, IR_I64, -1, INT64_MIN, false},
        {IR_MUL_OVERFLOWS, IR_I32, -65536, 32768, false},
        {IR_MUL_OVERFLOWS, IR_I64, INT64_MIN, -1, true},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        ir_type to = ir_ops[rows[i].op].result == IR_RESULT_BOOL ? IR_BOOL : rows[i].type;
        assert_int_equal(eval(rows[i].op, rows[i].type, to, integer(rows[i].a), integer(rows[i].b)).i,
                         rows[i].expected);
    }
}

static void float_ops_keep_zeros_and_subnormals(void **state) {
    (void)state;
    static const struct {
        ir_op op;
        double a, b, expected;
    } rows[] = {
        {IR_FMIN, NAN, 1, 1},
        {IR_FMIN, 1, NAN, 1},
        {IR_FMIN, 0.0, -0.0, -0.0},
        {IR_FMIN, -0.0, 0.0, -0.0},
        {IR_FMAX, NAN, -1, -1},
        {IR_FMAX, -1, NAN, -1},
        {IR_FMAX, 0.0, -0.0, 0.0},
        {IR_FMAX, -0.0, 0.0, 0.0},
        {IR_RINT, 2.5, 0, 2},
        {IR_RINT, -0.5, 0, -0.0},
        {IR_CEIL, -0.5, 0, -0.0},
        {IR_SQRT, -0.0, 0, -0.0},
        {IR_FMUL, 0x1p-149, 2, 0x1p-148},
        {IR_FDIV, -1, 0, -INFINITY},
        {IR_FNEG, 0.0, 0, -0.0},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        for (ir_type type = IR_F32; type <= IR_F64; type++) {
            ir_scalar result =
                eval(rows[i].op, type, type, ir_make_real(type, rows[i].a), ir_make_real(type, rows[i].b));
            assert_int_equal(result.u, ir_make_real(type, rows[i].expected).u);
        }
    }
    assert_int_equal(eval(IR_CANONICAL, IR_F32, IR_F32, integer(0xFF800001), integer(0)).u, 0x7FC00000);
    assert_int_equal(eval(IR_CANONICAL, IR_F64, IR_F64, integer(-1), integer(0)).u, 0x7FF8000000000000);
}

static void single_precision_rounds_once(void **state) {
    (void)state;
    // In doubles each of these would first round to a tie, and then to even.
    ir_scalar a = single(1 + 0x1p-12);
    assert_int_equal(ir_eval(IR_FMA, IR_F32, IR_F32, a, a, single(0x1p-80)).u, single(1 + 0x1p-11 + 0x1p-23).u);
    ir_scalar large = integer((INT64_C(1) << 60) + (INT64_C(1) << 36) + 1);
    assert_int_equal(eval(IR_CONVERT, IR_I64, IR_F32, large, large).u, single(0x1p60 + 0x1p37).u);
}

static int64_t truncated(double value, ir_type to) {
    return eval(IR_CONVERT, IR_F64, to, (ir_scalar){.d = value}, integer(0)).i;
}

static void conversions_saturate_or_keep_bits(void **state) {
    (void)state;
    assert_int_equal(truncated(NAN, IR_I32), 0);
    assert_int_equal(truncated(-1.9, IR_I32), -1);
    assert_int_equal(truncated(0x1p31, IR_I32), INT32_MAX);
    assert_int_equal(truncated(-INFINITY, IR_I32), INT32_MIN);
    assert_int_equal(truncated(0x1p63, IR_I64), INT64_MAX);
    assert_int_equal(truncated(0x1p63 - 1024, IR_I64), INT64_MAX - 1023);
    assert_int_equal(eval(IR_CONVERT, IR_I64, IR_I32, integer(0x1FFFFFFFF), integer(0)).i, -1);
    assert_int_equal(eval(IR_ZERO_EXTEND, IR_I32, IR_I64, integer(-1), integer(0)).i, UINT32_MAX);
    assert_int_equal(eval(IR_BITCAST, IR_F32, IR_I32, single(-0.0), integer(0)).i, INT32_MIN);
    assert_int_equal(eval(IR_BITCAST, IR_I32, IR_F32, integer(INT32_MIN), integer(0)).u, 0x80000000);
}

static int64_t to_half(double value) { return eval(IR_TO_HALF, IR_F32, IR_I32, single(value), integer(0)).i; }

// By the format's definition, with infinity in the place of 2^16.
static double half_magnitude(int bits) {
    int exponent = bits >> 10, fraction = bits & 1023;
    return exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
}

static void every_half_converts_both_ways(void **state) {
    (void)state;
    for (int bits = 0; bits < 65536; bits++) {
        int magnitude = bits & 0x7FFF;
        double sign = bits == magnitude ? 1 : -1;
        ir_scalar value = eval(IR_FROM_HALF, IR_I32, IR_F32, integer(bits), integer(0));
        assert_int_equal(to_half(value.f), magnitude > 0x7C00 ? 0x7E00 : bits);
        if (magnitude >= 0x7C00) {
            assert_true(magnitude == 0x7C00 ? value.f == sign * INFINITY : isnan(value.f));
            continue;
        }
        assert_int_equal(value.u, single(sign * half_magnitude(magnitude)).u);
        float tie = (float)(sign * (half_magnitude(magnitude) + half_magnitude(magnitude + 1)) / 2);
        assert_int_equal(to_half(tie), bits + (bits & 1));
        assert_int_equal(to_half(nextafterf(tie, 0)), bits);
        assert_int_equal(to_half(nextafterf(tie, 2 * tie)), bits + 1);
    }
}

static ir_scalar canonical(ir_type type, ir_scalar value) {
    return ir_is_float(type) ? eval(IR_CANONICAL, type, type, value, value) : value;
}

// Returns whether the op takes and gives these types.
static bool machine_agrees(ir_op op, ir_type from, ir_type to) {
    static const double samples[] = {0, -0.0, 1, -1, 2.5, 33, 0x1p-149, 0x1p31, -0x1p63, INFINITY, NAN};
    arena *memory = arena_new(NULL);
    ir_builder b = ir_builder_new(memory);
    ir_type others = op == IR_SELECT ? to : from;
    ir_value *operands[3] = {ir_arg(&b, from)};
    for (size_t i = 1; i < COUNT_OF(operands); i++) operands[i] = ir_arg(&b, others);
    ir_yield(&b, ir_emit(&b, (ir_value){.op = op, .type = to}, operands, (size_t)ir_ops[op].arity));
    bool valid = !ir_verify(memory, b.function, IR_LEVEL_ELEMENT);
    ir_machine *machine = valid ? ir_machine_new(memory, b.function) : NULL;
    for (size_t i = 0; valid && i < COUNT_OF(samples); i++) {
        for (size_t j = 0; j < COUNT_OF(samples); j++) {
            ir_scalar args[] = {from == IR_BOOL ? integer(i & 1) : ir_make_real(from, samples[i]),
                                others == IR_BOOL ? integer(j & 1) : ir_make_real(others, samples[j]),
                                ir_make_int(others, 3)};
            ir_scalar result;
            assert_true(ir_machine_call(machine, NULL, args, &result, NULL));
            assert_int_equal(canonical(to, result).u,
                             canonical(to, ir_eval(op, from, to, args[0], args[1], args[2])).u);
        }
    }
    arena_free(memory);
    return valid;
}

static void the_machine_runs_every_op_as_it_folds(void **state) {
    (void)state;
    for (ir_op op = 0; ir_is_pure(op); op++) {
        int signatures = 0;
        for (ir_type from = IR_BOOL; from <= IR_F64; from++)
            for (ir_type to = IR_BOOL; to <= IR_F64; to++) signatures += machine_agrees(op, from, to);
        assert_true(signatures > 0);
    }
}

static void records_lie_as_c_structs(void **state) {
    (void)state;
    arena *memory = arena_new(NULL);
    ir_layout layout = ir_layout_new(memory, (ir_storage[]){IR_AS_BOOL, IR_AS_F16, IR_AS_F64, IR_AS_U8}, 4);
    assert_int_equal(layout.parts[1].offset, 2);
    assert_int_equal(layout.parts[2].offset, 8);
    assert_int_equal(layout.bytes, 24);
    assert_true(ir_layout_equal(ir_layout_new(memory, (ir_storage[]){IR_AS_I32}, 1), ir_layout_of(IR_I32)));
    assert_false(ir_layout_equal(ir_layout_new(memory, (ir_storage[]){IR_AS_U32}, 1), ir_layout_of(IR_I32)));
    arena_free(memory);
}

static void loads_extend_and_stores_truncate(void **state) {
    (void)state;
    unsigned char bytes[] = {0, 0xFE, 0xFF, 0xFF, 0xFF, 0x55};
    static const int64_t expected[] = {
        [IR_AS_BOOL] = 1,     [IR_AS_I32] = -2,        [IR_AS_F32] = 0xFFFFFFFE, [IR_AS_U32] = -2,
        [IR_AS_U8] = 254,     [IR_AS_I8] = -2,         [IR_AS_U16] = 65534,      [IR_AS_I16] = -2,
        [IR_AS_UNORM8] = 254, [IR_AS_UNORM16] = 65534, [IR_AS_F16] = 65534};
    for (ir_storage storage = 0; storage < COUNT_OF(expected); storage++)
        if (ir_storages[storage].bytes <= 4) assert_int_equal(ir_load_scalar(storage, bytes + 1).i, expected[storage]);
    ir_store_scalar(IR_AS_I16, bytes + 1, integer(0x30201));
    assert_memory_equal(bytes, "\0\1\2\xFF", 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_ops_are_total),         cmocka_unit_test(float_ops_keep_zeros_and_subnormals),
        cmocka_unit_test(single_precision_rounds_once),  cmocka_unit_test(conversions_saturate_or_keep_bits),
        cmocka_unit_test(every_half_converts_both_ways), cmocka_unit_test(the_machine_runs_every_op_as_it_folds),
        cmocka_unit_test(records_lie_as_c_structs),      cmocka_unit_test(loads_extend_and_stores_truncate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
