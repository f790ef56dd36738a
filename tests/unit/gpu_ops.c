// gpu_ops.c: launches that are built by hand, on each GPU present: every pure op against the evaluator, records of
// awkward layouts, where barriers go, and the flags of a device that flushes subnormals.
#include "backend/gpu/print/print.h"
#include "gpu_fixture.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ir_op op;
    ir_type from, to;
} form;
typedef VEC(form) forms;

static bool is_form(form each) {
    ir_op_info info = ir_ops[each.op];
    switch (each.op) {
    case IR_SELECT: return false;
    case IR_CONVERT: return each.to != IR_BOOL && each.to != each.from;
    case IR_ZERO_EXTEND: return each.from == IR_I32 && each.to == IR_I64;
    case IR_BITCAST:
        return ir_is_integer(each.from) && ir_is_float(each.to) && ir_type_bits(each.from) == ir_type_bits(each.to);
    case IR_TO_HALF: return each.from == IR_F32 && each.to == IR_I32;
    case IR_FROM_HALF: return each.from == IR_I32 && each.to == IR_F32;
    default:
        return each.to == (info.result == IR_RESULT_BOOL ? IR_BOOL : each.from)
               && (info.operands == IR_OPERANDS_FLOAT) == ir_is_float(each.from)
               && (each.from != IR_BOOL || info.operands == IR_OPERANDS_BITS);
    }
}

static ir_value *apply(ir_builder *b, form each, ir_value *const *operands) {
    return ir_emit(b, (ir_value){.op = each.op, .type = each.to}, operands, (size_t)ir_ops[each.op].arity);
}

static ir_value *from_bits(ir_builder *b, ir_type type, ir_value *bits) {
    if (type == IR_BOOL) return ir_binary_int(b, IR_NE, bits, 0);
    if (ir_type_bits(type) == 32) bits = ir_convert(b, IR_I32, bits);
    return ir_is_float(type) ? ir_cast(b, IR_BITCAST, type, bits) : bits;
}

static ir_value *to_bits(ir_builder *b, ir_value *value) {
    if (!ir_is_float(value->type)) return ir_convert(b, IR_I64, value);
    value = ir_cast(b, IR_BITCAST, value->type == IR_F32 ? IR_I32 : IR_I64, ir_unary(b, IR_CANONICAL, value));
    return value->type == IR_I32 ? ir_cast(b, IR_ZERO_EXTEND, IR_I64, value) : value;
}

static ir_scalar meaning(form each, const ir_scalar *operands) {
    ir_scalar result = ir_eval(each.op, each.from, each.to, operands[0], operands[1], operands[2]);
    return ir_is_float(each.to) ? ir_eval(IR_CANONICAL, each.to, each.to, result, result, result) : result;
}

// Each element has three operands in buffer 0, and a result for each form in buffer 1.
static const program *compile_forms(bench *self, const form *all, size_t count) {
    ir_builder b = ir_builder_new(self->memory);
    const ir_array *in = array_of(&b, IR_SPACE_BUFFER, 0, ir_layout_of(IR_I64)),
                   *out = array_of(&b, IR_SPACE_BUFFER, 1, in->layout);
    ir_region each = begin_elements(&b);
    ir_value *first_in = ir_binary_int(&b, IR_MUL, ir_region_index(each), 3), *operands[3];
    ir_value *first_out = ir_binary_int(&b, IR_MUL, ir_region_index(each), (int64_t)count);
    for (int i = 0; i < 3; i++)
        operands[i] = from_bits(&b, all->from, ir_load(&b, in, ir_binary_int(&b, IR_ADD, first_in, i), 0));
    for (size_t i = 0; i < count; i++)
        ir_store(&b, out, ir_binary_int(&b, IR_ADD, first_out, (int64_t)i), to_bits(&b, apply(&b, all[i], operands)));
    ir_end(&b, each);
    return compile(self, &b);
}

static uint64_t draw(void) {
    static uint64_t state = 88172645463325252;
    state ^= state << 13, state ^= state >> 7;
    return state ^= state << 17;
}

static ir_scalar awkward(ir_type type) {
    static const double reals[] = {0,       0.5,     1,         1.5,       2.5,     3,          1 + 0x1p-12, 65504,
                                   65520,   0x1p-14, 0x1p-25,   0x1.8p-24, 0x1p31,  0x1p31 - 1, 0x1p63,      0x1p-149,
                                   FLT_MIN, FLT_MAX, 0x1p-1074, DBL_MIN,   DBL_MAX, INFINITY,   NAN};
    static const int64_t integers[] = {0,
                                       1,
                                       2,
                                       7,
                                       31,
                                       32,
                                       33,
                                       63,
                                       64,
                                       0x3ff,
                                       0x7c00,
                                       0x7e01,
                                       65536,
                                       0x1000001,
                                       INT32_MAX,
                                       0x80000000,
                                       0x1000001000000001,
                                       INT64_MAX,
                                       INT64_MIN};
    bool is_negated = draw() & 1;
    if (draw() % 3 == 0)
        return type == IR_F32   ? (ir_scalar){.u = (uint32_t)draw()}
               : type == IR_F64 ? (ir_scalar){.u = draw()}
                                : ir_make_int(type, (int64_t)draw() >> draw() % 64);
    if (ir_is_float(type)) return ir_make_real(type, reals[draw() % COUNT_OF(reals)] * (is_negated ? -1 : 1));
    uint64_t integer = (uint64_t)integers[draw() % COUNT_OF(integers)];
    return ir_make_int(type, (int64_t)(is_negated ? -integer : integer));
}

static void check_type(bench *self, ir_type from) {
    enum { ELEMENTS = 256 * LANES };
    forms all = {0};
    for (ir_op op = 0; ir_is_pure(op); op++)
        for (ir_type to = IR_BOOL; to <= IR_F64; to++)
            if (is_form((form){op, from, to})) VEC_PUSH(self->memory, &all, (form){op, from, to});
    ir_scalar *in = NEW_ARRAY(self->memory, ir_scalar, 3 * ELEMENTS),
              *out = NEW_ARRAY(self->memory, ir_scalar, all.count * ELEMENTS);
    for (size_t i = 0; i < 3 * ELEMENTS; i++) in[i] = awkward(from);
    assert_false(run(self, compile_forms(self, all.items, all.count), ELEMENTS / LANES, in, 3 * ELEMENTS * sizeof *in,
                     out, all.count * ELEMENTS * sizeof *out));
    for (const ir_scalar *operands = in; operands < in + 3 * ELEMENTS; operands += 3)
        VEC_EACH (each, all)
            if (out++->u != meaning(*each, operands).u)
                fail_msg("%s: %s from %s to %s of %#lx %#lx %#lx gives %#lx", self->driver->name, ir_ops[each->op].text,
                         ir_type_name(from), ir_type_name(each->to), operands[0].u, operands[1].u, operands[2].u,
                         out[-1].u);
}

static void check_all_types(bench *self) {
    for (ir_type from = IR_BOOL; from <= IR_F64; from++) check_type(self, from);
}

static void pure_ops_have_the_evaluators_bits(void **state) {
    (void)state;
    on_each_gpu(check_all_types);
}

// Through a shared array and back to front, so that a missing barrier shows too.
static void check_layout(bench *self, const ir_storage *storages, size_t count) {
    ir_layout layout = ir_layout_new(self->memory, storages, count);
    ir_builder b = ir_builder_new(self->memory);
    const ir_array *stops[] = {array_of(&b, IR_SPACE_BUFFER, 0, layout), array_of(&b, IR_SPACE_SHARED, 0, layout),
                               array_of(&b, IR_SPACE_BUFFER, 1, layout)};
    for (int leg = 0; leg < 2; leg++) {
        ir_region each = begin_elements(&b);
        ir_value *operands[16] = {ir_region_index(each)},
                 *from = ir_binary_int(&b, IR_XOR, operands[0], leg * (LANES - 1));
        for (uint32_t part = 0; part < count; part++) operands[part + 1] = ir_load(&b, stops[leg], from, part);
        ir_emit(&b, (ir_value){.op = IR_STORE, .array = stops[leg + 1]}, operands, count + 1);
        ir_end(&b, each);
    }
    size_t bytes = LANES * layout.bytes;
    char *in = NEW_ARRAY(self->memory, char, bytes), *out = NEW_ARRAY(self->memory, char, bytes + 1),
         *wanted = NEW_ARRAY(self->memory, char, bytes + 1);
    for (size_t i = 0; i < bytes; i++) in[i] = (char)(draw() % 4 ? draw() : 0);
    memset(out, wanted[bytes] = 0x55, bytes + 1);
    for (size_t i = 0; i < LANES; i++)
        for (const ir_part *part = layout.parts; part < layout.parts + count; part++)
            ir_store_scalar(part->storage, wanted + i * layout.bytes + part->offset,
                            ir_load_scalar(part->storage, in + (LANES - 1 - i) * layout.bytes + part->offset));
    assert_false(run(self, compile(self, &b), 1, in, bytes, out, bytes + 1));
    assert_memory_equal(out, wanted, bytes + 1);
}

#define CHECK_LAYOUT(self, ...) check_layout(self, (ir_storage[]){__VA_ARGS__}, COUNT_OF(((ir_storage[]){__VA_ARGS__})))

static void check_layouts(bench *self) {
    CHECK_LAYOUT(self, IR_AS_U8, IR_AS_I8, IR_AS_BOOL);
    CHECK_LAYOUT(self, IR_AS_I8, IR_AS_U8, IR_AS_BOOL, IR_AS_I16);
    CHECK_LAYOUT(self, IR_AS_BOOL, IR_AS_F32, IR_AS_I16, IR_AS_I8);
    CHECK_LAYOUT(self, IR_AS_U8, IR_AS_F64, IR_AS_F16, IR_AS_I32);
    CHECK_LAYOUT(self, IR_AS_F32, IR_AS_I64, IR_AS_F64, IR_AS_I8, IR_AS_U16, IR_AS_I32);
}

static void records_keep_their_scalars_and_zero_their_padding(void **state) {
    (void)state;
    on_each_gpu(check_layouts);
}

static ir_scalar tiny(void) {
    static const int powers[] = {-149, -140, -127, -126, -126, -125, -124, -103, -80,
                                 -64,  -63,  -62,  -46,  -24,  0,    0,    1,    30};
    double fraction = draw() % 2 ? 1 + (double)(draw() % 4) * 0x1p-23 : 1 + (double)(draw() % 0x800000) * 0x1p-23;
    return ir_make_real(IR_F32,
                        draw() % 8 ? ldexp(draw() % 2 ? fraction : -fraction, powers[draw() % COUNT_OF(powers)]) : 0);
}

// Returns whether the launch was flagged; if it was not, it must be exact.
static bool try_flushing(bench *self, const program *compiled, form tried, ir_scalar a, ir_scalar b, ir_scalar c) {
    ir_scalar in[3 * LANES], out[LANES] = {0};
    for (size_t i = 0; i < LANES; i++) memcpy(in + 3 * i, (ir_scalar[]){a, b, c}, 3 * sizeof *in);
    if (run(self, compiled, 1, in, sizeof in, out, sizeof out)) return true;
    if (out->u != meaning(tried, in).u)
        fail_msg("%s of %a %a %a gives %a unflagged", ir_ops[tried.op].text, a.f, b.f, c.f, out->f);
    return false;
}

static void check_flushing(bench *self) {
    static const ir_op ops[] = {IR_FADD, IR_FSUB, IR_FMUL, IR_FDIV, IR_FMA};
    ir_scalar zero = {0}, two = ir_make_real(IR_F32, 2);
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        form tried = {ops[i], IR_F32, IR_F32};
        const program *compiled = compile_forms(self, &tried, 1);
        assert_false(try_flushing(self, compiled, tried, two, two, ir_make_real(IR_F32, -4)));
        assert_false(try_flushing(self, compiled, tried, zero, two, zero));
        assert_true(try_flushing(self, compiled, tried, (ir_scalar){.u = 1}, two, two));
        for (int round = 0; round < 300; round++) {
            ir_scalar a = tiny(), b = tiny();
            try_flushing(self, compiled, tried, a, b, round % 2 ? tiny() : ir_make_real(IR_F32, -a.f * b.f));
        }
    }
}

static void what_flushing_could_change_is_flagged(void **state) {
    (void)state;
    setenv("ISOBIT_GPU_LACKS", "subnormals", true);
    on_each_gpu(check_flushing);
}

static int restore_subnormals(void **state) {
    (void)state;
    return unsetenv("ISOBIT_GPU_LACKS");
}

// Each letter is a foreach that loads one of three shared arrays or, in upper case, stores to it; brackets are a loop.
static size_t count_barriers(const char *accesses) {
    arena *memory = arena_new(NULL);
    ir_builder b = ir_builder_new(memory);
    const ir_array *arrays[3];
    for (size_t i = 0; i < COUNT_OF(arrays); i++) arrays[i] = array_of(&b, IR_SPACE_SHARED, 0, ir_layout_of(IR_I32));
    ir_region loop = {0};
    for (const char *next = accesses; *next; next++) {
        if (*next == '[') loop = ir_begin_loop(&b, ir_query(&b, IR_PARAM, IR_I32, 0, 0));
        if (*next == ']') ir_end(&b, loop);
        if (*next == '[' || *next == ']') continue;
        ir_region each = begin_elements(&b);
        if (*next >= 'a')
            ir_load(&b, arrays[*next - 'a'], ir_region_index(each), 0);
        else
            ir_store(&b, arrays[*next - 'A'], ir_region_index(each), ir_i32(&b, 1));
        ir_end(&b, each);
    }
    text_buffer text = {.memory = memory};
    gpu_print(memory, &text, &(gpu_style){&gpu_cuda_dialect, .most_argument_bytes = 4096}, "tried", LANES, b.function);
    size_t count = 0;
    for (const char *found = text.data; (found = strstr(found, " BARRIER()")); found++) count++;
    arena_free(memory);
    return count;
}

static void barriers_stand_only_between_accesses_that_meet(void **state) {
    (void)state;
    static const struct {
        const char *accesses;
        size_t barriers;
    } rows[] = {{"ABc", 0},  {"aab", 0},  {"Aa", 1},   {"aA", 1},   {"AA", 1},    {"ABab", 1},
                {"AaBb", 2}, {"[ab]", 0}, {"[Aa]", 2}, {"[A]a", 2}, {"A[Bb]a", 3}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (count_barriers(rows[i].accesses) != rows[i].barriers) fail_msg("%s", rows[i].accesses);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pure_ops_have_the_evaluators_bits),
        cmocka_unit_test(records_keep_their_scalars_and_zero_their_padding),
        cmocka_unit_test_teardown(what_flushing_could_change_is_flagged, restore_subnormals),
        cmocka_unit_test(barriers_stand_only_between_accesses_that_meet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
