// ir_functions.c: building, verifying, printing and running one function, and the text of its failures.
#include "ir/builder.h"
#include "ir/failure.h"
#include "ir/machine.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const source_span nowhere;

static int set_up(void **state) {
    ir_builder b = ir_builder_new(arena_new(NULL));
    *state = COPY_ARRAY(b.memory, ir_builder, &b, 1);
    return 0;
}

static int tear_down(void **state) {
    arena_free(((ir_builder *)*state)->memory);
    return 0;
}

// Starts another function, and returns its one argument.
static ir_value *restart(ir_builder *b, ir_type type) {
    *b = ir_builder_new(b->memory);
    return ir_arg(b, type);
}

// The function's integer results for one argument, or its failure's message.
static const char *run(ir_builder *b, int64_t argument) {
    assert_null(ir_verify(b->memory, b->function, IR_LEVEL_ELEMENT));
    ir_scalar results[8];
    ir_failure failure;
    text_buffer text = {.memory = b->memory};
    if (ir_machine_call(ir_machine_new(b->memory, b->function), NULL, &(ir_scalar){.i = argument}, results, &failure)) {
        for (size_t i = 0; i < b->function->body.yields.count; i++)
            text_printf(&text, i ? " %ld" : "%ld", (long)results[i].i);
    } else {
        assert_int_equal(failure.element, -1);
        ir_append_failure_message(&text, &failure);
    }
    return text_string(&text);
}

static void constants_fold_and_idle_checks_vanish(void **state) {
    ir_builder *b = *state;
    ir_value *x = ir_arg(b, IR_I32);
    assert_true(ir_is_int(ir_checked(b, nowhere, IR_MUL, ir_i32(b, 6), ir_i32(b, 7)), 42));
    assert_ptr_equal(ir_select(b, ir_bool(b, false), ir_i32(b, 1), x), x);
    ir_check_range(b, nowhere, x, INT64_MIN, UINT32_MAX, "wider");
    assert_int_equal(ir_size(b->block), 0);
    ir_checked(b, nowhere, IR_DIV, x, ir_i32(b, 3));
    assert_int_equal(ir_size(b->block), 1);
    assert_false(ir_contains(b->block, IR_CHECK));
    ir_checked(b, nowhere, IR_ADD, ir_i32(b, INT32_MAX), ir_i32(b, 1));
    assert_string_equal(run(b, 0), "integer overflow");
}

static void checks_fail_exactly_at_the_edges(void **state) {
    ir_builder *b = *state;
    ir_value *x = restart(b, IR_I64);
    ir_yield(b, ir_checked(b, nowhere, IR_REM, ir_i64(b, INT64_MIN), x));
    assert_string_equal(run(b, 0), "division by zero");
    assert_string_equal(run(b, -1), "integer overflow");
    assert_string_equal(run(b, -3), "-2");

    x = restart(b, IR_I32);
    ir_check_index(b, nowhere, x, ir_i32(b, 4));
    assert_string_equal(run(b, 3), "");
    assert_string_equal(run(b, 4), "index 4 out of bounds for list of length 4");
    assert_string_equal(run(b, -1), "index -1 out of bounds for list of length 4");

    x = restart(b, IR_I32);
    ir_yield(b, ir_encode(b, nowhere, IR_AS_I8, x));
    assert_string_equal(run(b, -128), "-128");
    assert_string_equal(run(b, 127), "127");
    assert_string_equal(run(b, -129), "integer overflow");
    assert_string_equal(run(b, 128), "integer overflow");
}

static void unorms_saturate_and_survive_a_round_trip(void **state) {
    ir_builder *b = *state;
    assert_true(ir_is_int(ir_encode(b, nowhere, IR_AS_UNORM8, ir_real(b, IR_F32, NAN)), 0));
    assert_true(ir_is_int(ir_encode(b, nowhere, IR_AS_UNORM8, ir_real(b, IR_F32, 0.5)), 128));
    assert_true(ir_is_int(ir_encode(b, nowhere, IR_AS_UNORM16, ir_real(b, IR_F32, 7)), 65535));
    for (int n = 0; n < 256; n++)
        assert_true(ir_is_int(ir_encode(b, nowhere, IR_AS_UNORM8, ir_decode(b, IR_AS_UNORM8, ir_i32(b, n))), n));
}

static void carried_values_move_at_once(void **state) {
    ir_builder *b = *state;
    ir_region loop = ir_begin_loop(b, ir_arg(b, IR_I32));
    ir_value *carried[5];
    for (int i = 0; i < 5; i++) carried[i] = ir_carry(b, loop, ir_i32(b, 10 + i));
    ir_value *next[] = {carried[1], carried[2], carried[0], carried[3], ir_region_index(loop)};
    for (int i = 0; i < 5; i++) ir_yield(b, next[i]);
    ir_value **results = ir_end(b, loop);
    for (int i = 0; i < 5; i++) ir_yield(b, results[i]);
    assert_string_equal(run(b, -5), "10 11 12 13 14");
    assert_string_equal(run(b, 1), "11 12 10 13 0");
    assert_string_equal(run(b, 5), "12 10 11 13 4");
}

static void until_ends_with_the_values_carried_in(void **state) {
    ir_builder *b = *state;
    ir_value *limit = ir_arg(b, IR_I32);
    ir_region outer = ir_begin_loop(b, ir_i32(b, 2));
    ir_value *start = ir_carry(b, outer, ir_i32(b, 1));
    ir_region inner = ir_begin_loop(b, ir_i32(b, 4));
    ir_value *doubled = ir_binary_int(b, IR_MUL, ir_carry(b, inner, start), 2);
    ir_until(b, ir_binary(b, IR_LT, limit, doubled));
    ir_yield(b, doubled);
    ir_yield(b, ir_binary_int(b, IR_ADD, ir_end(b, inner)[0], 1));
    ir_yield(b, ir_end(b, outer)[0]);
    assert_string_equal(run(b, 0), "3");
    assert_string_equal(run(b, 40), "35");
    assert_string_equal(run(b, 1000), "273");
}

static void arrays_hold_their_own_scalars(void **state) {
    ir_builder *b = *state;
    ir_value *index = ir_arg(b, IR_I32), *zero = ir_i32(b, 0);
    ir_array *squares = ir_table(b, IR_I32, (ir_scalar[]){{.i = 0}, {.i = -1}, {.i = -4}}, 3);
    ir_array *variable = ir_local(b, IR_I32, 1), *first = ir_local(b, IR_I32, 3), *second = ir_local(b, IR_I32, 3);
    ir_store(b, variable, zero, ir_load(b, squares, index, 0));
    ir_value *before = ir_load(b, variable, zero, 0);
    ir_store(b, variable, zero, index);
    ir_store(b, first, index, before);
    ir_store(b, second, index, ir_load(b, variable, zero, 0));
    ir_yield(b, before);
    ir_yield(b, ir_load(b, first, index, 0));
    ir_yield(b, ir_load(b, second, index, 0));
    assert_string_equal(run(b, 2), "-4 -4 2");
}

static void assert_refused(ir_builder *b, ir_level level, const char *fault) {
    const char *found = ir_verify(b->memory, b->function, level);
    assert_non_null(found);
    if (!strstr(found, fault)) fail_msg("\"%s\" lacks \"%s\"", found, fault);
}

static void the_verifier_refuses_wrong_ops(void **state) {
    ir_builder *b = *state;
    static const struct {
        ir_op op;
        ir_type result, operands[3];
        const char *fault;
    } rows[] = {
        {IR_ADD, IR_I32, {IR_I32, IR_I64}, "add (id 2): an operand of the wrong type"},
        {IR_ADD, IR_F32, {IR_F32, IR_F32}, "an operand"},
        {IR_ADD, IR_I32, {IR_I32}, "number of operands"},
        {IR_LT, IR_I32, {IR_I32, IR_I32}, "a result"},
        {IR_SELECT, IR_I32, {IR_BOOL, IR_F32, IR_I32}, "an operand"},
        {IR_BITCAST, IR_F64, {IR_I32}, "a result"},
        {IR_CONVERT, IR_BOOL, {IR_I32}, "a result"},
        {IR_READ, IR_F32, {IR_I32, IR_I64}, "an operand"},
        {IR_READ, IR_F32, {IR_VOID}, "number of operands"},
        {IR_STEP, IR_VOID, {IR_I32}, "number of operands"},
        {IR_BARRIER, IR_VOID, {IR_BOOL}, "a result"},
        {IR_UNTIL, IR_VOID, {IR_BOOL}, "not directly in a loop"},
        {IR_CHECK, IR_VOID, {IR_BOOL}, "no site"},
        {IR_IF, IR_VOID, {IR_BOOL}, "number of blocks"},
        {IR_TASK, IR_I64, {IR_VOID}, "the other level"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        *b = ir_builder_new(b->memory);
        ir_value *operands[3];
        size_t count = 0;
        for (; count < 3 && rows[i].operands[count]; count++) operands[count] = ir_arg(b, rows[i].operands[count]);
        ir_emit(b, (ir_value){.op = rows[i].op, .type = rows[i].result}, operands, count);
        assert_refused(b, IR_LEVEL_ELEMENT, rows[i].fault);
    }
}

static void the_verifier_refuses_wrong_regions(void **state) {
    ir_builder *b = *state;
    ir_value *x = restart(b, IR_BOOL);
    ir_region choice = ir_begin_if(b, x);
    ir_value *inside = ir_not(b, x);
    ir_else(b, choice);
    ir_not(b, inside);
    ir_end(b, choice);
    assert_refused(b, IR_LEVEL_ELEMENT, "not visible");

    x = restart(b, IR_BOOL);
    choice = ir_begin_if(b, x);
    ir_yield(b, x);
    ir_end(b, choice);
    assert_refused(b, IR_LEVEL_ELEMENT, "yields that differ");

    x = restart(b, IR_BOOL);
    ir_region loop = ir_begin_loop(b, ir_i32(b, 3));
    choice = ir_begin_if(b, x);
    ir_until(b, x);
    ir_end(b, choice);
    ir_end(b, loop);
    assert_refused(b, IR_LEVEL_ELEMENT, "not directly in a loop");

    x = restart(b, IR_I32);
    loop = ir_begin_loop(b, x);
    ir_carry(b, loop, x);
    ir_end(b, loop);
    assert_refused(b, IR_LEVEL_ELEMENT, "yields that differ");

    x = restart(b, IR_I64);
    ir_end(b, ir_begin_foreach(b, x, x));
    assert_null(ir_verify(b->memory, b->function, IR_LEVEL_LAUNCH));
    loop = ir_begin_foreach(b, x, x);
    ir_end(b, ir_begin_foreach(b, x, x));
    ir_end(b, loop);
    assert_refused(b, IR_LEVEL_LAUNCH, "a foreach inside another");
}

static void the_verifier_refuses_wrong_accesses(void **state) {
    ir_builder *b = *state;
    ir_value *x = restart(b, IR_I32), *foreign_constant = ir_i32(b, 1);
    ir_array *foreign = ir_local(b, IR_F32, 2);
    ir_store(b, foreign, x, x);
    assert_refused(b, IR_LEVEL_ELEMENT, "an operand");

    x = restart(b, IR_I32);
    ir_load(b, foreign, x, 0);
    assert_refused(b, IR_LEVEL_ELEMENT, "not the function's");

    x = restart(b, IR_I32);
    ir_store(b, ir_table(b, IR_I32, &(ir_scalar){0}, 1), x, x);
    assert_refused(b, IR_LEVEL_ELEMENT, "a write to constants");

    x = restart(b, IR_I32);
    ir_binary(b, IR_ADD, x, foreign_constant);
    assert_refused(b, IR_LEVEL_ELEMENT, "already taken");
}

static void the_printer_numbers_by_appearance(void **state) {
    ir_builder *b = *state;
    ir_i32(b, 99);
    ir_value *count = ir_arg(b, IR_I32);
    ir_array *weights = ir_table(b, IR_F32, (ir_scalar[]){{.f = -2}, {.f = 0.5f}, {.f = -0.0f}}, 3);
    ir_layout pair = ir_layout_new(b->memory, (ir_storage[]){IR_AS_U8, IR_AS_F32}, 2);
    ir_array *pairs = ir_array_new(b, (ir_array){.space = IR_SPACE_BUFFER, .layout = pair, .index = 2});
    ir_region loop = ir_begin_loop(b, count);
    ir_value *carried = ir_carry(b, loop, ir_real(b, IR_F32, 1));
    ir_region choice = ir_begin_if(b, ir_query(b, IR_PARAM, IR_BOOL, 3, 0));
    choice.op->rare = true;
    ir_yield(b, ir_load(b, weights, ir_region_index(loop), 0));
    ir_else(b, choice);
    ir_yield(b, carried);
    ir_yield(b, ir_end(b, choice)[0]);
    ir_value *operands[] = {ir_i64(b, INT64_MIN), ir_end(b, loop)[0]};
    ir_emit(b, (ir_value){.op = IR_ATOMIC, .index = IR_COMBINE_MAX, .part = 1, .array = pairs}, operands, 2);
    assert_null(ir_verify(b->memory, b->function, IR_LEVEL_LAUNCH));
    text_buffer text = {.memory = b->memory};
    ir_print(&text, b->function);
    assert_string_equal(text_string(&text), "@0 = table[3] f32+0 /4 -2 0x3f000000 0x80000000\n"
                                            "@1 = buffer#2[0] u8+0 f32+4 /8\n"
                                            "function (%0:i32) {\n"
                                            "  %1:f32 = loop %0 1:f32 (%2:i32 %3:f32) {\n"
                                            "    %4:bool = param#3\n"
                                            "    %5:f32 = if rare %4 {\n"
                                            "      %6:f32 = load @0 %2\n"
                                            "      yield %6\n"
                                            "    } else {\n"
                                            "      yield %3\n"
                                            "    }\n"
                                            "    yield %5\n"
                                            "  }\n"
                                            "  atomic#max.1 @1 -9223372036854775808:i64 %1\n"
                                            "}\n");
}

static void assert_report(ir_mode mode, const char *node, int64_t element, uint32_t axes, const char *culprit) {
    source_file file = {"life.ent", "a\n + b", 6};
    ir_site site = {"integer overflow", "{0} + {1}", {&file, 3, 1}};
    ir_failure failure = {&site, {{.i = INT32_MAX}, {.i = 1}}, .has_operands = true, .element = element};
    diag_list diags = {0};
    ir_kernel kernel = {.name = "k", .mode = mode};
    assert_false(ir_report_failure(&diags, &failure, &kernel, (ir_occasion){node, 3}, (ir_extent){{10, 5, 4}}, axes));
    arena *memory = arena_new(NULL);
    assert_string_equal(
        diag_text(&diags),
        text_format(memory, "runtime error: integer overflow\n  at life.ent:2:2, in %s: 2147483647 + 1", culprit));
    arena_free(memory);
    diag_clear(&diags);
}

static void a_report_names_the_place_and_the_element(void **state) {
    (void)state;
    assert_report(IR_MODE_MAP, "n", 7, 1, "node n, element 7, frame 3");
    assert_report(IR_MODE_GROUP, "n", 53, 2, "node n, element 53 (x = 3, y = 5), frame 3");
    assert_report(IR_MODE_MAP, "n", 173, 3, "node n, element 173 (x = 3, y = 2, z = 3), frame 3");
    assert_report(IR_MODE_SCAN, "n", -1, 1, "node n, frame 3");
    assert_report(IR_MODE_GRID, NULL, 23, 2, "kernel k, thread 23");
    assert_report(IR_MODE_GRID, NULL, -1, 1, "kernel k");
    assert_report(IR_MODE_GRID, "n", 23, 1, "node n, kernel k, thread 23, frame 3");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(constants_fold_and_idle_checks_vanish),    TEST(checks_fail_exactly_at_the_edges),
        TEST(unorms_saturate_and_survive_a_round_trip), TEST(carried_values_move_at_once),
        TEST(until_ends_with_the_values_carried_in),    TEST(arrays_hold_their_own_scalars),
        TEST(the_verifier_refuses_wrong_ops),           TEST(the_verifier_refuses_wrong_regions),
        TEST(the_verifier_refuses_wrong_accesses),      TEST(the_printer_numbers_by_appearance),
        TEST(a_report_names_the_place_and_the_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
