// math_test.c: the library functions against MPFR and C99, run on the interpreter's machine.
// Samples are made with exact arithmetic only, so that the digests do not depend on the host's libm.
#include "ir/machine.h"
#include "ir/math/math.h"

#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <mpfr.h>

enum { FMOD = IR_MATH_COUNT, ROUND_AWAY, FUNCTION_COUNT };
enum { SAMPLES = 12000, WORKING_BITS = 96 };

// One function in one format, ready to call.
typedef struct {
    int function;
    const char *name;
    ir_type type;
    int precision, bias;
    ir_function *code;
    ir_machine *machine;
    uint64_t seed, digest;
} subject;

static const char *name_of(int function) {
    return function == FMOD ? "fmod" : function == ROUND_AWAY ? "round" : ir_math_functions[function].name;
}

static subject build(arena *memory, int function, ir_type type) {
    ir_builder b = ir_builder_new(memory);
    ir_value *x = ir_arg(&b, type), *y = ir_arg(&b, type);
    ir_yield(&b, function == FMOD         ? ir_fmod(&b, x, y)
                 : function == ROUND_AWAY ? ir_round_away(&b, x)
                                          : ir_math(&b, function, (ir_value *[]){x, y}));
    assert_null(ir_verify(memory, b.function, IR_LEVEL_ELEMENT));
    return (subject){
        .function = function,
        .name = name_of(function),
        .type = type,
        .precision = type == IR_F32 ? 24 : 53,
        .bias = type == IR_F32 ? 127 : 1023,
        .code = b.function,
        .machine = ir_machine_new(memory, b.function),
        .seed = 1,
    };
}

static void for_each_subject(void (*check)(subject *)) {
    arena *memory = arena_new(NULL);
    for (int function = 0; function < FUNCTION_COUNT; function++)
        for (ir_type type = IR_F32; type <= IR_F64; type++) {
            subject s = build(memory, function, type);
            check(&s);
        }
    arena_free(memory);
}

static double narrow(const subject *s, double x) { return s->type == IR_F32 ? (float)x : x; }
static uint64_t bits_of(double x) { return isnan(x) ? UINT64_MAX : (ir_scalar){.d = x}.u; }

static uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 31) * 0x9E3779B97F4A7C15;
    x = (x ^ x >> 29) * 0x9E3779B97F4A7C15;
    return x ^ x >> 32;
}

static double call(subject *s, double x, double y) {
    ir_scalar args[] = {ir_make_real(s->type, x), ir_make_real(s->type, y)}, result;
    ir_failure failure;
    assert_true(ir_machine_call(s->machine, NULL, args, &result, &failure));
    double value = s->type == IR_F32 ? result.f : result.d;
    s->digest = scramble(s->digest + bits_of(value) + 1);
    return value;
}

static void expect_exactly(subject *s, double x, double y, double wanted) {
    double found = call(s, x, y);
    if (bits_of(found) != bits_of(narrow(s, wanted)))
        fail_msg("%s %s(%a, %a) is %a, not %a", ir_type_name(s->type), s->name, x, y, found, wanted);
}

static void reference(int function, mpfr_t result, const mpfr_t x, const mpfr_t y) {
    static int (*const unary[FUNCTION_COUNT])(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = {
        [IR_MATH_SIN] = mpfr_sin,       [IR_MATH_COS] = mpfr_cos,
        [IR_MATH_TAN] = mpfr_tan,       [IR_MATH_ASIN] = mpfr_asin,
        [IR_MATH_ACOS] = mpfr_acos,     [IR_MATH_ATAN] = mpfr_atan,
        [IR_MATH_SINH] = mpfr_sinh,     [IR_MATH_COSH] = mpfr_cosh,
        [IR_MATH_TANH] = mpfr_tanh,     [IR_MATH_EXP] = mpfr_exp,
        [IR_MATH_EXP2] = mpfr_exp2,     [IR_MATH_LOG] = mpfr_log,
        [IR_MATH_LOG2] = mpfr_log2,     [IR_MATH_INVERSESQRT] = mpfr_rec_sqrt,
        [ROUND_AWAY] = mpfr_rint_round,
    };
    static int (*const binary[FUNCTION_COUNT])(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t) = {
        [IR_MATH_ATAN2] = mpfr_atan2, [IR_MATH_POW] = mpfr_pow, [FMOD] = mpfr_fmod};
    if (unary[function])
        unary[function](result, x, MPFR_RNDN);
    else
        binary[function](result, x, y, MPFR_RNDN);
    if (function == IR_MATH_INVERSESQRT && mpfr_zero_p(x)) mpfr_copysign(result, result, x, MPFR_RNDN); // as 1 / -0
}

static double bound_of(int function) {
    return function >= FMOD ? 0 : function == IR_MATH_POW || function == IR_MATH_TAN ? 4 : 2;
}

// Infinity counts as the number after the largest.
static void saturate(const subject *s, mpfr_t x) {
    if (mpfr_inf_p(x) || (mpfr_regular_p(x) && mpfr_get_exp(x) > s->bias + 1))
        mpfr_set_si_2exp(x, mpfr_sgn(x), s->bias + 1, MPFR_RNDN);
}

// In last places of `wanted`, which it spoils. A NaN, a sign, a true zero and a true infinity must match.
static double error_of(const subject *s, double found, mpfr_t wanted) {
    if (!mpfr_regular_p(wanted)) return bits_of(found) == bits_of(mpfr_get_d(wanted, MPFR_RNDN)) ? 0 : INFINITY;
    if (isnan(found) || !signbit(found) != !mpfr_signbit(wanted)) return INFINITY;
    MPFR_DECL_INIT(result, 53);
    mpfr_set_d(result, found, MPFR_RNDN);
    saturate(s, result);
    saturate(s, wanted);
    long exponent = MIN(MAX(mpfr_get_exp(wanted), 2 - s->bias), s->bias + 1);
    mpfr_sub(wanted, wanted, result, MPFR_RNDN);
    mpfr_mul_2si(wanted, wanted, s->precision - exponent, MPFR_RNDN);
    return fabs(mpfr_get_d(wanted, MPFR_RNDN));
}

static void expect_near(subject *s, double x, double y) {
    x = narrow(s, x), y = narrow(s, y);
    MPFR_DECL_INIT(first, 53);
    MPFR_DECL_INIT(second, 53);
    MPFR_DECL_INIT(wanted, WORKING_BITS);
    mpfr_set_d(first, x, MPFR_RNDN);
    mpfr_set_d(second, y, MPFR_RNDN);
    reference(s->function, wanted, first, second);
    double found = call(s, x, y), error = error_of(s, found, wanted);
    if (error > bound_of(s->function))
        fail_msg("%s %s(%a, %a) is %a, off by %g ULP", ir_type_name(s->type), s->name, x, y, found, error);
}

// No two draws are operands of one expression, since C leaves their order open.
static uint64_t draw(subject *s) { return scramble(s->seed++); }
static int draw_below(subject *s, int end) { return (int)(draw(s) % end); }
static double uniform(subject *s, double low, double high) { return low + (high - low) * ldexp(draw(s) >> 11, -53); }

// Of either sign, with every exponent in the range as likely.
static double spread(subject *s, int low, int high) {
    double mantissa = uniform(s, 1, 2);
    mantissa *= draw(s) % 2 ? 1 : -1;
    return narrow(s, ldexp(mantissa, low + draw_below(s, high - low + 1)));
}

static int least_exponent(const subject *s) { return 2 - s->bias - s->precision; }
static double anything(subject *s) { return spread(s, least_exponent(s), s->bias); }
static double near(subject *s, double x) { return narrow(s, x + x * spread(s, -s->precision, -3)); }

// Where some function changes its method or its result's binade, cancels, overflows or underflows.
static double near_a_seam(subject *s) {
    double top = s->bias + 1, bottom = least_exponent(s);
    double seams[] = {M_LN2 / 2,
                      0.5,
                      0.5625,
                      M_SQRT1_2,
                      M_PI_4,
                      0.8125,
                      1,
                      M_SQRT2,
                      20,
                      0x1p17,
                      0x1p30,
                      top,
                      bottom,
                      top * M_LN2,
                      bottom * M_LN2,
                      ldexp(1, 1 - s->bias),
                      ldexp(1, s->precision - 1)};
    double x = near(s, seams[draw_below(s, COUNT_OF(seams))]);
    return draw(s) % 4 ? x : -x;
}

static double first_operand(subject *s) {
    switch (draw(s) % 8) {
    case 0: return anything(s);
    case 1: return spread(s, -12, 32);
    case 2: return uniform(s, least_exponent(s), s->bias + 1);
    case 3: return near(s, M_PI_2 * round(spread(s, 0, 20)));
    case 4: return uniform(s, -2, 2);
    case 5: return round(spread(s, 0, s->precision)) + 0.5;
    default: return near_a_seam(s);
    }
}

// One that takes the power anywhere from underflow to overflow.
static double large_exponent(subject *s, double base) {
    MPFR_DECL_INIT(logarithm, 53);
    mpfr_set_d(logarithm, fabs(base), MPFR_RNDN);
    mpfr_log2(logarithm, logarithm, MPFR_RNDN);
    double y = uniform(s, least_exponent(s) - 4, s->bias + 4) / mpfr_get_d(logarithm, MPFR_RNDN);
    return base < 0 ? round(y) : y;
}

static double second_operand(subject *s, double x) {
    switch (draw(s) % 6) {
    case 0: return anything(s);
    case 1: return uniform(s, -3, 3);
    case 2: return x / round(spread(s, 0, s->precision + 2)); // nearly divides x
    case 3: return s->function == IR_MATH_POW ? draw_below(s, 41) - 20 : near(s, x);
    default: return s->function == IR_MATH_POW ? large_exponent(s, x) : x * spread(s, -4, 4);
    }
}

// Of F32 and F64. Users rely on these bits from one release to the next.
static const uint64_t digests[FUNCTION_COUNT][2] = {
    [IR_MATH_SIN] = {0xb6cbecb319cdce23, 0xc78ec9e63713a8b5},
    [IR_MATH_COS] = {0x3cfcc6802991e5bc, 0x940e84d91a68c732},
    [IR_MATH_TAN] = {0x6ec5e8ff74c0cd7a, 0x358210002ac358e8},
    [IR_MATH_ASIN] = {0xb0e75d3ff44b7b12, 0xf9fd3011508e01e0},
    [IR_MATH_ACOS] = {0x458beac41b4a7698, 0xef637129d62149d4},
    [IR_MATH_ATAN] = {0xe4c8171da6561d24, 0xf2c5a15c220cf22d},
    [IR_MATH_ATAN2] = {0x7e8d21938a528cfe, 0x517bf7523d8fc75},
    [IR_MATH_SINH] = {0xadd9e3a5e85a0a4a, 0x8540273d35e338d2},
    [IR_MATH_COSH] = {0x6cc19bbe04e01359, 0xabe099667f85f06},
    [IR_MATH_TANH] = {0xf8db6ed60749687a, 0xf8c34ce17f912eb1},
    [IR_MATH_EXP] = {0x379d8208d89ea89d, 0xd5f30a42793c5734},
    [IR_MATH_EXP2] = {0x83032d352e049541, 0x3d4de4647023082e},
    [IR_MATH_LOG] = {0xa78165f8116a83b, 0xdd8c203e6d1a2ad},
    [IR_MATH_LOG2] = {0x5dd18cab4e9c3544, 0xc64781171933492c},
    [IR_MATH_POW] = {0x1f51f0d1feee2461, 0x5d208189a0ee6f08},
    [IR_MATH_INVERSESQRT] = {0xdedfaa3cd756d1b7, 0x5541a43fd4dc876d},
    [FMOD] = {0xe48eb0cdba854b9f, 0xe8051a4871709ef5},
    [ROUND_AWAY] = {0x23f76ce2b480008c, 0x2d31cfc9b1605d0c},
};

static void check_samples(subject *s) {
    bool binary = s->function == IR_MATH_ATAN2 || s->function == IR_MATH_POW || s->function == FMOD;
    for (int i = 0; i < (binary ? 3 * SAMPLES : SAMPLES); i++) {
        double x = narrow(s, first_operand(s));
        expect_near(s, x, binary ? second_operand(s, x) : 0);
    }
    if (s->digest != digests[s->function][s->type == IR_F64])
        fail_msg("the bits of %s %s have changed: digest %#" PRIx64, ir_type_name(s->type), s->name, s->digest);
}

static void samples_are_in_bounds_and_keep_their_bits(void **state) {
    (void)state;
    for_each_subject(check_samples);
}

static void check_edges(subject *s) {
    double least = ldexp(1, least_exponent(s)), normal = ldexp(1, 1 - s->bias), step = ldexp(1, -s->precision);
    double largest = ldexp(2 - 2 * step, s->bias);
    double edges[] = {0,       least,    3 * least, normal - least,   normal,       0.5 - step / 2,
                      0.5,     1 - step, 1,         1 + 2 * step,     1.5,          2,
                      2.5,     3,        4,         0.5 / step - 0.5, 1 / step - 1, 1 / step,
                      largest, INFINITY, NAN};
    for (size_t i = 0; i < 2 * COUNT_OF(edges); i++)
        for (size_t j = 0; j < 2 * COUNT_OF(edges); j++)
            expect_near(s, i % 2 ? -edges[i / 2] : edges[i / 2], j % 2 ? -edges[j / 2] : edges[j / 2]);
}

static void every_pair_of_edge_values_is_in_bounds(void **state) {
    (void)state;
    for_each_subject(check_edges);
}

// The multiple of 2^exponent that is nearest to a multiple of pi / 2, by the continued fraction of their ratio.
static double worst_angle(const subject *s, int exponent) {
    MPFR_DECL_INIT(rest, 1300);
    mpfr_const_pi(rest, MPFR_RNDN);
    mpfr_d_div(rest, ldexp(2, exponent), rest, MPFR_RNDN);
    for (double previous = 0, denominator = 1;;) {
        mpfr_frac(rest, rest, MPFR_RNDN);
        mpfr_d_div(rest, 1, rest, MPFR_RNDN);
        double next = floor(mpfr_get_d(rest, MPFR_RNDZ)) * denominator + previous;
        if (next >= ldexp(1, s->precision)) return ldexp(denominator, exponent);
        previous = denominator, denominator = next;
    }
}

static void check_worst_angles(subject *s) {
    if (s->function != IR_MATH_SIN && s->function != IR_MATH_COS && s->function != IR_MATH_TAN) return;
    for (int exponent = 1 - s->precision; exponent <= s->bias + 1 - s->precision; exponent++) {
        double x = worst_angle(s, exponent);
        expect_near(s, x, 0);
        expect_near(s, -x, 0);
    }
}

static void the_worst_angle_of_each_binade_is_in_bounds(void **state) {
    (void)state;
    for_each_subject(check_worst_angles);
}

#define INF INFINITY
// clang-format off
static const double special_operands[] = {0.0,    -0.0,   INF,    -INF,    NAN};
static const double special_results[FUNCTION_COUNT][COUNT_OF(special_operands)] = {
    [IR_MATH_SIN] =                      {0.0,    -0.0,   NAN,    NAN,     NAN},
    [IR_MATH_COS] =                      {1,      1,      NAN,    NAN,     NAN},
    [IR_MATH_TAN] =                      {0.0,    -0.0,   NAN,    NAN,     NAN},
    [IR_MATH_ASIN] =                     {0.0,    -0.0,   NAN,    NAN,     NAN},
    [IR_MATH_ACOS] =                     {M_PI_2, M_PI_2, NAN,    NAN,     NAN},
    [IR_MATH_ATAN] =                     {0.0,    -0.0,   M_PI_2, -M_PI_2, NAN},
    [IR_MATH_SINH] =                     {0.0,    -0.0,   INF,    -INF,    NAN},
    [IR_MATH_COSH] =                     {1,      1,      INF,    INF,     NAN},
    [IR_MATH_TANH] =                     {0.0,    -0.0,   1,      -1,      NAN},
    [IR_MATH_EXP] =                      {1,      1,      INF,    0.0,     NAN},
    [IR_MATH_EXP2] =                     {1,      1,      INF,    0.0,     NAN},
    [IR_MATH_LOG] =                      {-INF,   -INF,   INF,    NAN,     NAN},
    [IR_MATH_LOG2] =                     {-INF,   -INF,   INF,    NAN,     NAN},
    [IR_MATH_INVERSESQRT] =              {INF,    -INF,   0.0,    NAN,     NAN},
    [ROUND_AWAY] =                       {0.0,    -0.0,   INF,    -INF,    NAN},
    // With a second operand of +0:
    [IR_MATH_ATAN2] =                    {0.0,    -0.0,   M_PI_2, -M_PI_2, NAN},
    [IR_MATH_POW] =                      {1,      1,      1,      1,       1},
    [FMOD] =                             {NAN,    NAN,    NAN,    NAN,     NAN},
};

static const struct {
    int function;
    double x, y, result;
} special_points[] = {
    {IR_MATH_ASIN, 1, 0, M_PI_2},       {IR_MATH_ASIN, -1, 0, -M_PI_2},          {IR_MATH_ASIN, 1.5, 0, NAN},
    {IR_MATH_ACOS, 1, 0, 0.0},          {IR_MATH_ACOS, -1, 0, M_PI},             {IR_MATH_ACOS, -1.5, 0, NAN},
    {IR_MATH_LOG, 1, 0, 0.0},           {IR_MATH_LOG, -1, 0, NAN},               {IR_MATH_LOG2, 1, 0, 0.0},
    {IR_MATH_ATAN, 1, 0, M_PI_4},       {IR_MATH_ATAN, -1, 0, -M_PI_4},          {IR_MATH_ATAN2, 1, 1, M_PI_4},
    {IR_MATH_ATAN2, 0.0, -0.0, M_PI},   {IR_MATH_ATAN2, -0.0, -0.0, -M_PI},      {IR_MATH_ATAN2, 0.0, -1, M_PI},
    {IR_MATH_ATAN2, -0.0, -1, -M_PI},   {IR_MATH_ATAN2, -0.0, 1, -0.0},          {IR_MATH_ATAN2, 1, -0.0, M_PI_2},
    {IR_MATH_ATAN2, -1, 0.0, -M_PI_2},  {IR_MATH_ATAN2, 1, -INF, M_PI},          {IR_MATH_ATAN2, -1, INF, -0.0},
    {IR_MATH_ATAN2, INF, -1, M_PI_2},   {IR_MATH_ATAN2, INF, -INF, 3 * M_PI_4},  {IR_MATH_ATAN2, -INF, INF, -M_PI_4},
    {IR_MATH_POW, 1, NAN, 1},           {IR_MATH_POW, 1, INF, 1},                {IR_MATH_POW, 1, 1e30, 1},
    {IR_MATH_POW, -1, INF, 1},          {IR_MATH_POW, -1, -INF, 1},              {IR_MATH_POW, -1, NAN, NAN},
    {IR_MATH_POW, -1, 1e30, 1},         {IR_MATH_POW, -1, 7, -1},                {IR_MATH_POW, -8, 0.5, NAN},
    {IR_MATH_POW, -0.0, -3, -INF},      {IR_MATH_POW, -0.0, -2, INF},            {IR_MATH_POW, 0.0, -INF, INF},
    {IR_MATH_POW, -0.0, 3, -0.0},       {IR_MATH_POW, -0.0, 0.5, 0.0},           {IR_MATH_POW, 0.0, 0.4545, 0.0},
    {IR_MATH_POW, 0.5, -INF, INF},      {IR_MATH_POW, -2, -INF, 0.0},            {IR_MATH_POW, -0.5, INF, 0.0},
    {IR_MATH_POW, 2, INF, INF},         {IR_MATH_POW, -INF, -3, -0.0},           {IR_MATH_POW, -INF, -0.5, 0.0},
    {IR_MATH_POW, -INF, 3, -INF},       {IR_MATH_POW, -INF, 0.5, INF},           {IR_MATH_POW, INF, -1, 0.0},
    {IR_MATH_POW, NAN, -0.0, 1},        {IR_MATH_POW, NAN, 1, NAN},              {IR_MATH_POW, 0.0, NAN, NAN},
    {FMOD, -0.0, 1, -0.0},              {FMOD, -6, 3, -0.0},                     {FMOD, -5, INF, -5},
    {FMOD, INF, 1, NAN},                {FMOD, INF, INF, NAN},                   {FMOD, 1, 0.0, NAN},
    {ROUND_AWAY, -0.25, 0, -0.0},       {ROUND_AWAY, -0.5, 0, -1},               {ROUND_AWAY, 2.5, 0, 3},
};
// clang-format on

static void check_special_cases(subject *s) {
    for (size_t i = 0; i < COUNT_OF(special_operands); i++)
        expect_exactly(s, special_operands[i], 0, special_results[s->function][i]);
    for (size_t i = 0; i < COUNT_OF(special_points); i++)
        if (special_points[i].function == s->function)
            expect_exactly(s, special_points[i].x, special_points[i].y, special_points[i].result);
}

static void special_cases_are_those_of_c99(void **state) {
    (void)state;
    for_each_subject(check_special_cases);
}

static void check_exact_results(subject *s) {
    for (int n = least_exponent(s); n <= s->bias; n++) {
        double x = anything(s);
        if (s->function == IR_MATH_EXP2) expect_exactly(s, n, 0, ldexp(1, n));
        if (s->function == IR_MATH_LOG2) expect_exactly(s, ldexp(1, n), 0, n);
        if (s->function == IR_MATH_INVERSESQRT) expect_exactly(s, x, 0, 1 / narrow(s, sqrt(x)));
        if (s->function != IR_MATH_POW) continue;
        expect_exactly(s, 2, n, ldexp(1, n));
        expect_exactly(s, x, 1, x);
        expect_exactly(s, x, 2, x * x);
    }
}

static void promised_results_are_exact(void **state) {
    (void)state;
    for_each_subject(check_exact_results);
}

static bool is_wide(const ir_value *op, void *context) {
    (void)context;
    return ir_type_bits(op->type) == 64;
}

// Outside rare blocks: no loads, no loops, and none of the ops that take several instructions.
static bool is_cheap(const ir_block *block) {
    VEC_EACH (each, block->code) {
        const ir_value *op = *each;
        if (op->op == IR_IF) {
            if (!(op->rare || is_cheap(op->blocks[0])) || !is_cheap(op->blocks[1])) return false;
        } else if (!ir_is_pure(op->op) || op->op == IR_FMIN || op->op == IR_FMAX
                   || (op->op == IR_CONVERT && ir_is_float(op->operands[0]->type))) {
            return false;
        }
    }
    return true;
}

static void check_ops(subject *s) {
    assert_true(is_cheap(&s->code->body));
    if (s->type == IR_F32) assert_false(ir_any(&s->code->body, is_wide, NULL));
}

static void common_paths_are_cheap_and_f32_needs_no_doubles(void **state) {
    (void)state;
    for_each_subject(check_ops);
}

static void calls_share_one_table(void **state) {
    (void)state;
    arena *memory = arena_new(NULL);
    ir_builder b = ir_builder_new(memory);
    ir_value *x = ir_arg(&b, IR_F32);
    for (int i = 0; i < 100; i++) x = ir_math(&b, i % 2 ? IR_MATH_SIN : IR_MATH_COS, &x);
    assert_int_equal(b.function->arrays.count, 1);
    arena_free(memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_in_bounds_and_keep_their_bits),
        cmocka_unit_test(every_pair_of_edge_values_is_in_bounds),
        cmocka_unit_test(the_worst_angle_of_each_binade_is_in_bounds),
        cmocka_unit_test(special_cases_are_those_of_c99),
        cmocka_unit_test(promised_results_are_exact),
        cmocka_unit_test(common_paths_are_cheap_and_f32_needs_no_doubles),
        cmocka_unit_test(calls_share_one_table),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    mpfr_free_cache();
    return failures;
}
