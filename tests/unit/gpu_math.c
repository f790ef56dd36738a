// gpu_math.c: each library function of one Float gives the CPU back end's bits on each GPU present. All 2^32 inputs are
// tried if ISOBIT_TEST_EVERY_FLOAT is set, as `make test-gpu` does for a real GPU, and otherwise one in 4,099.
#include "gpu_fixture.h"
#include "ir/math/math.h"
#include "lower/failure_key.h"
#include "passes/passes.h"

#include <stdlib.h>

enum { SQRT = IR_MATH_COUNT, ROUND, FUNCTIONS, TRIPS = 1024, SAMPLE_STRIDE = 4099 };

static const char *name_of(int function) {
    return function == SQRT ? "sqrt" : function == ROUND ? "round" : ir_math_functions[function].name;
}

static bool takes_one(int function) { return function >= SQRT || ir_math_functions[function].arity == 1; }

static ir_value *apply(ir_builder *b, int function, ir_value *x) {
    return function == SQRT    ? ir_unary(b, IR_SQRT, x)
           : function == ROUND ? ir_round_away(b, x)
                               : ir_math(b, function, &x);
}

// Each step is a bijection of the hash so far and of the result, so no one wrong result can hide.
static ir_value *mix(ir_builder *b, ir_value *hash, ir_value *result) {
    ir_value *bits = ir_cast(b, IR_BITCAST, IR_I32, ir_unary(b, IR_CANONICAL, result));
    hash = ir_binary_int(b, IR_MUL, ir_binary(b, IR_XOR, hash, bits), 0x2C1B3C6D);
    return ir_binary(b, IR_XOR, hash, ir_binary_int(b, IR_USHR, hash, 15));
}

// Each element stores a hash for each function, of a run of inputs.
static ir_builder build_hashes(arena *memory, int64_t stride) {
    ir_builder b = ir_builder_new(memory);
    const ir_array *out = array_of(&b, IR_SPACE_BUFFER, 1, ir_layout_of(IR_I32));
    ir_region each = begin_elements(&b);
    ir_value *element = ir_convert(&b, IR_I32, ir_region_index(each));
    for (int function = 0; function < FUNCTIONS; function++) {
        if (!takes_one(function)) continue;
        ir_region trips = ir_begin_loop(&b, ir_i32(&b, TRIPS));
        ir_value *hash = ir_carry(&b, trips, ir_i32(&b, 1));
        ir_value *number = ir_binary(&b, IR_ADD, ir_binary_int(&b, IR_MUL, element, TRIPS), ir_region_index(trips));
        ir_value *x = ir_cast(&b, IR_BITCAST, IR_F32, ir_binary_int(&b, IR_MUL, number, stride));
        ir_yield(&b, mix(&b, hash, apply(&b, function, x)));
        hash = ir_end(&b, trips)[0];
        ir_store(&b, out, ir_binary_int(&b, IR_ADD, ir_binary_int(&b, IR_MUL, element, FUNCTIONS), function), hash);
    }
    ir_end(&b, each);
    b.function = ir_optimize(memory, b.function);
    return b;
}

static void run_on_cpu(bench *self, const ir_function *code, int64_t tasks, void *out) {
    text_buffer text = {.memory = self->memory};
    ir_print(&text, code);
    device *cpu = cpu_backend.open(self->memory, 0, &(lower_target){0}, &self->diags);
    const program *compiled =
        cpu ? cpu_backend.compile(cpu, self->memory, &(launch_source){code, 0, &text}, &self->diags) : NULL;
    require(self, compiled);
    void *scratch = aligned_alloc(64, cpu_backend.scratch_bytes(cpu, compiled, tasks) + 64);
    launch_args args = {tasks, .buffers = (void *[]){NULL, out}, .scratch = scratch,
                        .status = &(launch_status){.key = LOWER_KEY_CLEAN}};
    require(self, cpu_backend.run(cpu, compiled, &args, &self->diags));
    free(scratch);
}

static void compare(bench *self) {
    static int32_t *wanted; // once for all GPUs
    int64_t stride = getenv("ISOBIT_TEST_EVERY_FLOAT") ? 1 : SAMPLE_STRIDE;
    int64_t tasks = (UINT32_MAX / stride + LANES * TRIPS) / (LANES * TRIPS), count = tasks * LANES * FUNCTIONS;
    ir_builder b = build_hashes(self->memory, stride);
    if (!wanted) run_on_cpu(self, b.function, tasks, wanted = calloc((size_t)count, sizeof *wanted));
    int32_t *found = NEW_ARRAY(self->memory, int32_t, count);
    assert_false(run(self, compile(self, &b), tasks, NULL, 0, found, count * sizeof *found));
    assert_int_not_equal(wanted[0], wanted[FUNCTIONS]);
    for (int64_t i = 0; i < count; i++)
        if (found[i] != wanted[i])
            fail_msg("%s: %s differs in the run from %#lx", self->driver->name, name_of(i % FUNCTIONS),
                     i / FUNCTIONS * TRIPS * stride);
    print_message("%s agrees on %ld inputs\n", self->driver->name, tasks * LANES * TRIPS);
}

static void library_functions_have_the_cpus_bits(void **state) {
    (void)state;
    on_each_gpu(compare);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(library_functions_have_the_cpus_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
