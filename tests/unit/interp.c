// interp.c: each mode's results and its order of failures, on kernels built by hand.
#include "backend/interp/interp.h"
#include "ir/builder.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { INPUT, OUTPUT, EXTRA, ROOM = 128 };
static const source_span nowhere;

// A kernel with an input and an output of I32 rows, a third port if a test adds it, and one job.
typedef struct {
    arena *memory;
    ir_kernel kernel;
    ir_builder body;
    int32_t data[3][ROOM];
    ir_field ports[3];
    ir_bindings bindings;
    atomic_bool cancelled;
    ir_failure failure;
} rig;

static int set_up(void **state) {
    arena *memory = arena_new(NULL);
    rig *r = *state = NEW(memory, rig);
    r->memory = memory;
    return 0;
}

static int tear_down(void **state) {
    arena_free(((rig *)*state)->memory);
    return 0;
}

static ir_builder begin_function(rig *r, const ir_function **function) {
    ir_builder b = ir_builder_new(r->memory);
    *function = b.function;
    return b;
}

static void add_port(rig *r, ir_port_kind kind, ir_storage storage, ir_extent extent) {
    size_t port = r->kernel.ports.count;
    VEC_PUSH(
        r->memory, &r->kernel.ports,
        (ir_port){.kind = kind, .axes = extent.side[1] > 1 ? 2 : 1, .layout = ir_layout_new(r->memory, &storage, 1)});
    r->ports[port] = (ir_field){r->data[port], extent};
}

static void store_as(rig *r, const ir_storage *scalars, size_t count) {
    r->kernel.ports.items[OUTPUT].layout = ir_layout_new(r->memory, scalars, count);
    ir_builder b = begin_function(r, &r->kernel.encode);
    for (size_t i = 0; i < count; i++)
        ir_yield(&b, ir_encode(&b, nowhere, scalars[i], ir_arg(&b, ir_storages[scalars[i]].computed)));
}

static ir_builder *begin(rig *r, ir_mode mode, int64_t count) {
    r->kernel = (ir_kernel){.mode = mode, .axes = 1, .group = {1, 1, 1}};
    r->bindings = (ir_bindings){.kernel = &r->kernel, .ports = r->ports, .domain = {{count, 1, 1}}};
    memset(r->data, 0, sizeof r->data);
    add_port(r, IR_PORT_INPUT, IR_AS_I32, r->bindings.domain);
    add_port(r, mode == IR_MODE_GRID ? IR_PORT_MEMORY : IR_PORT_OUTPUT, IR_AS_I32, r->bindings.domain);
    store_as(r, (ir_storage[]){IR_AS_I32}, 1);
    r->body = begin_function(r, &r->kernel.body);
    return &r->body;
}

static ir_value *element(ir_builder *b) { return ir_query(b, IR_ELEMENT, IR_I32, 0, 0); }

static ir_value *read_rows(ir_builder *b, uint32_t port, ir_value *address) {
    return ir_emit(b, (ir_value){.op = IR_READ, .type = IR_I32, .index = port}, &address, 1);
}

static void fail_if_equal(ir_builder *b, ir_value *value, int64_t number, const char *message) {
    ir_check(b, ir_binary_int(b, IR_EQ, value, number), (ir_site){.message = message}, NULL, NULL);
}

// This element of the input; the body fails on a -1.
static ir_value *sample(ir_builder *b) {
    ir_value *value = read_rows(b, INPUT, element(b));
    fail_if_equal(b, value, -1, "body");
    return value;
}

static interp_outcome run(rig *r) {
    assert_null(ir_verify(r->memory, r->kernel.body, IR_LEVEL_ELEMENT));
    return interp_run(r->memory, &r->bindings, &r->cancelled, &r->failure);
}

static void assert_fails(rig *r, const char *message, int64_t at) {
    assert_int_equal(run(r), INTERP_FAILED);
    assert_string_equal(r->failure.site->message, message);
    assert_int_equal(r->failure.element, at);
}

#define SET(r, port, ...) memcpy((r)->data[port], (int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__}))
#define ASSERT_HOLDS(r, port, ...) \
    assert_memory_equal((r)->data[port], ((int32_t[]){__VA_ARGS__}), sizeof((int32_t[]){__VA_ARGS__}))
#define ASSERT_GIVES(r, ...) (assert_int_equal(run(r), INTERP_DONE), ASSERT_HOLDS(r, OUTPUT, __VA_ARGS__))

static void a_map_encodes_each_element_before_the_next(void **state) {
    rig *r = *state;
    ir_builder *b = begin(r, IR_MODE_MAP, 2);
    store_as(r, (ir_storage[]){IR_AS_U8, IR_AS_I32}, 2);
    ir_yield(b, sample(b));
    ir_yield(b, element(b));
    SET(r, INPUT, 255, 7);
    SET(r, OUTPUT, -1, -1, -1, -1, -1);
    ASSERT_GIVES(r, 255, 0, 7, 1, -1);
    SET(r, INPUT, 256, -1);
    assert_fails(r, "integer overflow", 0);
}

static void reads_clamp_each_axis(void **state) {
    rig *r = *state;
    ir_builder *b = begin(r, IR_MODE_MAP, 0);
    r->kernel.axes = 2;
    r->bindings.domain = (ir_extent){{4, 3, 1}};
    add_port(r, IR_PORT_INPUT, IR_AS_I32, (ir_extent){{2, 2, 1}});
    ir_value *address[] = {ir_binary_int(b, IR_SUB, ir_query(b, IR_COORD, IR_I32, 0, 0), 1),
                           ir_query(b, IR_COORD, IR_I32, 1, 0)};
    ir_yield(b, ir_emit(b, (ir_value){.op = IR_READ, .type = IR_I32, .index = EXTRA}, address, 2));
    SET(r, EXTRA, 1, 2, 3, 4);
    ASSERT_GIVES(r, 1, 1, 2, 2, 3, 3, 4, 4, 3, 3, 4, 4);
    r->ports[EXTRA] = (ir_field){NULL, {{2, 0, 1}}};
    ASSERT_GIVES(r, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
}

// Neither associative nor commutative, so that the result shows the tree.
static int32_t merged(int32_t a, int32_t b) { return (3 * a + b + 1) % 23; }

// Level by level, as the mode is defined. A merge fails when it gives `bad`. Returns the failing element, or -1.
static int64_t reduce_by_levels(int32_t *values, int64_t count, int32_t bad) {
    for (int64_t span = 1; span < count; span *= 2)
        for (int64_t i = 0; i + span < count; i += 2 * span)
            if ((values[i] = merged(values[i], values[i + span])) == bad) return i;
    return -1;
}

static void check_reduce(rig *r, int64_t count, int32_t bad) {
    ir_builder *b = begin(r, IR_MODE_REDUCE, count);
    ir_yield(b, sample(b));
    ir_builder merge = begin_function(r, &r->kernel.merge);
    ir_value *tripled = ir_binary_int(&merge, IR_MUL, ir_arg(&merge, IR_I32), 3);
    ir_value *sum = ir_binary_int(&merge, IR_ADD, ir_binary(&merge, IR_ADD, tripled, ir_arg(&merge, IR_I32)), 1);
    ir_value *result = ir_binary_int(&merge, IR_REM, sum, 23);
    fail_if_equal(&merge, result, bad, "merge");
    ir_yield(&merge, result);

    int32_t values[ROOM];
    for (int64_t i = 0; i < count; i++) values[i] = r->data[INPUT][i] = (int32_t)(i * i * count % 101);
    int64_t failing = reduce_by_levels(values, count, bad);
    if (failing >= 0)
        assert_fails(r, "merge", failing);
    else
        ASSERT_GIVES(r, values[0]);
    r->data[INPUT][count - 1] = -1;
    assert_fails(r, "body", count - 1);
}

static void a_reduce_fails_in_bodies_then_level_by_level(void **state) {
    for (int64_t count = 1; count <= 70; count++)
        for (int32_t bad = 0; bad <= 23; bad++) check_reduce(*state, count, bad);
}

static void a_scan_sees_its_writes_and_starts_even_when_empty(void **state) {
    rig *r = *state;
    ir_builder *b = begin(r, IR_MODE_SCAN, 4);
    add_port(r, IR_PORT_MEMORY, IR_AS_I32, (ir_extent){{2, 1, 1}});
    ir_builder initial = begin_function(r, &r->kernel.initial);
    ir_value *first = read_rows(&initial, EXTRA, ir_i32(&initial, 0));
    fail_if_equal(&initial, first, -1, "initial");
    ir_yield(&initial, first);
    ir_value *previous = ir_arg(b, IR_I32), *address = sample(b);
    ir_emit(b, (ir_value){.op = IR_PUT, .index = EXTRA}, (ir_value *[]){address, previous}, 2);
    ir_yield(b, ir_binary(b, IR_ADD, previous, read_rows(b, EXTRA, ir_i32(b, 1))));
    SET(r, INPUT, 1, 2, -2, 1);
    SET(r, EXTRA, 5, 100, 9);
    ASSERT_GIVES(r, 10, 15, 20, 40);
    ASSERT_HOLDS(r, EXTRA, 5, 20, 9);
    r->data[INPUT][2] = -1;
    assert_fails(r, "body", 2);
    r->bindings.domain.side[0] = 0;
    r->data[EXTRA][0] = -1;
    assert_fails(r, "initial", -1);
}

static void a_prefix_fails_in_bodies_then_element_by_element(void **state) {
    rig *r = *state;
    ir_builder *b = begin(r, IR_MODE_PREFIX, 4);
    ir_yield(b, sample(b));
    SET(r, INPUT, 3, 1, 300, INT32_MAX);
    r->kernel.combine = IR_COMBINE_MIN;
    ASSERT_GIVES(r, 3, 1, 1, 1);
    r->kernel.combine = IR_COMBINE_SUM;
    assert_fails(r, "integer overflow", 3);
    assert_int_equal(r->failure.operands[0].i, 304);
    assert_int_equal(r->failure.operands[1].i, INT32_MAX);
    store_as(r, (ir_storage[]){IR_AS_U8}, 1);
    assert_fails(r, "integer overflow", 2);
    r->data[INPUT][3] = -1;
    assert_fails(r, "body", 3);
}

// Emits each input outside a target of two, and then at its element over `run_length`.
static void begin_scatter(rig *r, int64_t count, int64_t run_length, ir_combine combine) {
    ir_builder *b = begin(r, IR_MODE_SCATTER, count);
    add_port(r, IR_PORT_INPUT, IR_AS_I32, (ir_extent){{2, 1, 1}});
    r->kernel.target = EXTRA;
    r->kernel.combine = combine;
    ir_builder decode = begin_function(r, &r->kernel.decode);
    ir_yield(&decode, ir_arg(&decode, IR_I32));
    ir_value *value = sample(b);
    ir_emit(b, (ir_value){.op = IR_EMIT}, (ir_value *[]){ir_i32(b, -1), value}, 2);
    ir_emit(b, (ir_value){.op = IR_EMIT}, (ir_value *[]){ir_binary_int(b, IR_DIV, element(b), run_length), value}, 2);
}

static void a_scatter_sums_exactly_and_fails_in_bodies_first(void **state) {
    rig *r = *state;
    begin_scatter(r, 7, 3, IR_COMBINE_LAST);
    SET(r, INPUT, 1, 2, 3, 4, 5, 6, 7);
    ASSERT_GIVES(r, 3, 6, 0);
    r->kernel.combine = IR_COMBINE_SUM;
    SET(r, EXTRA, 10, 2);
    SET(r, INPUT, INT32_MAX, INT32_MIN, 5, INT32_MIN, INT32_MIN, INT32_MAX);
    ASSERT_GIVES(r, 14, INT32_MIN + 1);
    SET(r, INPUT, 300, 0, 0, INT32_MAX, INT32_MAX, 0);
    assert_fails(r, "integer overflow", 1);
    assert_true(r->failure.in_target);
    store_as(r, (ir_storage[]){IR_AS_U8}, 1);
    assert_fails(r, "integer overflow", 0);
    assert_true(r->failure.in_target);
    r->data[INPUT][6] = -1;
    assert_fails(r, "body", 6);
    assert_false(r->failure.in_target);
}

static void a_group_fails_by_group_then_stretch_then_lane(void **state) {
    rig *r = *state;
    ir_builder *b = begin(r, IR_MODE_GROUP, 6);
    r->kernel.group[0] = 4;
    ir_value *own = ir_binary(b, IR_ADD, sample(b), element(b));
    ir_value *mirror = ir_binary_int(b, IR_XOR, ir_query(b, IR_LANE, IR_I32, 0, 0), 3);
    ir_value *theirs = ir_exchange(b, nowhere, mirror, &own, 1)[0];
    fail_if_equal(b, theirs, 100, "after");
    ir_yield(b, theirs);
    ASSERT_GIVES(r, 3, 2, 1, 0, 7, 6, 0);
    SET(r, INPUT, 0, 0, 98, 0, -1);
    assert_fails(r, "after", 1);
    SET(r, INPUT, 0, 0, 98, -1);
    assert_fails(r, "body", 3);
    SET(r, INPUT, 0, 0, 0, 0, 96);
    assert_fails(r, "after", 7);
    store_as(r, (ir_storage[]){IR_AS_U8}, 1);
    SET(r, INPUT, 0, 0, 0, 0, 300);
    assert_int_equal(run(r), INTERP_DONE);
    SET(r, INPUT, 0, 0, 98, 300);
    assert_fails(r, "integer overflow", 0);
}

static ir_array *slice(rig *r, uint32_t port) {
    ir_array shape = {.space = IR_SPACE_BUFFER, .layout = r->kernel.ports.items[port].layout, .index = port};
    return ir_array_new(&r->body, shape);
}

static void atomic(ir_builder *b, ir_combine combine, const ir_array *array, int64_t index, ir_value *value) {
    ir_value shape = {.op = IR_ATOMIC, .index = combine, .array = array};
    ir_emit(b, shape, (ir_value *[]){ir_i64(b, index), value, ir_int(b, value->type, 42)},
            combine == IR_COMBINE_CAS ? 3 : 2);
}

static void atomics_follow_their_storage(void **state) {
    rig *r = *state;
    ir_builder *b = begin(r, IR_MODE_GRID, 2);
    add_port(r, IR_PORT_MEMORY, IR_AS_U32, r->bindings.domain);
    r->kernel.ports.items[INPUT] = (ir_port){.kind = IR_PORT_MEMORY, .axes = 1, .layout = ir_layout_of(IR_F32)};
    atomic(b, IR_COMBINE_SUM, slice(r, INPUT), 0, ir_real(b, IR_F32, 1));
    for (uint32_t port = OUTPUT; port <= EXTRA; port++) {
        SET(r, port, INT32_MAX, 5, 5, -3);
        for (ir_combine combine = IR_COMBINE_SUM; combine <= IR_COMBINE_MAX; combine++)
            atomic(b, combine, slice(r, port), combine, ir_i32(b, combine == IR_COMBINE_SUM ? 1 : -3));
        atomic(b, IR_COMBINE_CAS, slice(r, port), 3, ir_i32(b, -3));
    }
    SET(r, INPUT, -1);
    ASSERT_GIVES(r, INT32_MIN + 1, -3, 5, 42);
    ASSERT_HOLDS(r, EXTRA, INT32_MIN + 1, 5, -3, 42);
    ASSERT_HOLDS(r, INPUT, 0x7FC00000);
}

// On 4 x 2 threads in groups of 2 x 2: traps on an input of 1, sums a group's threads, then traps on a 2.
static void begin_grid(rig *r, bool in_lockstep) {
    ir_builder *b = begin(r, IR_MODE_GRID, 8);
    r->kernel.axes = r->kernel.group[0] = r->kernel.group[1] = 2;
    r->kernel.in_lockstep = in_lockstep;
    r->bindings.domain = (ir_extent){{4, 2, 1}};
    ir_value *thread = ir_query(b, IR_ELEMENT, IR_I64, 0, 0), *value = ir_load(b, slice(r, INPUT), thread, 0);
    fail_if_equal(b, value, 1, "first");
    ir_value *result = ir_binary_int(b, IR_MUL, ir_query(b, IR_GROUP, IR_I64, 0, 0), 10);
    result = ir_convert(b, IR_I32, ir_binary(b, IR_ADD, result, ir_query(b, IR_LANE, IR_I64, 1, 0)));
    if (in_lockstep) {
        ir_array *total =
            ir_array_new(b, (ir_array){.space = IR_SPACE_SHARED, .layout = ir_layout_of(IR_I32), .length = 1});
        ir_emit(b, (ir_value){.op = IR_STEP}, NULL, 0);
        atomic(b, IR_COMBINE_SUM, total, 0, ir_convert(b, IR_I32, thread));
        ir_value *vote = ir_binary_int(b, IR_EQ, thread, 3);
        ir_value *any = ir_emit(b, (ir_value){.op = IR_BARRIER, .type = IR_BOOL}, &vote, 1);
        result =
            ir_binary(b, IR_ADD, ir_load(b, total, ir_i64(b, 0), 0), ir_select(b, any, ir_i32(b, 100), ir_i32(b, 0)));
    }
    fail_if_equal(b, value, 2, "second");
    ir_store(b, slice(r, OUTPUT), thread, result);
}

static void grid_threads_run_in_order_of_number(void **state) {
    rig *r = *state;
    begin_grid(r, false);
    assert_int_equal(interp_run_thread(r->memory, &r->bindings, 6, &r->cancelled, &r->failure), INTERP_DONE);
    ASSERT_HOLDS(r, OUTPUT, 0, 0, 0, 0, 0, 0, 11, 0);
    ASSERT_GIVES(r, 0, 0, 10, 10, 1, 1, 11, 11);
    SET(r, INPUT, 0, 0, 0, 2, 1);
    assert_fails(r, "second", 3);
    r->bindings.domain = (ir_extent){{-4, -2, 1}};
    assert_int_equal(run(r), INTERP_DONE);
}

static void lockstep_runs_group_by_group_and_step_by_step(void **state) {
    rig *r = *state;
    begin_grid(r, true);
    assert_int_equal(interp_run_thread(r->memory, &r->bindings, 7, &r->cancelled, &r->failure), INTERP_DONE);
    ASSERT_HOLDS(r, OUTPUT, 0, 0, 118, 118, 0, 0, 118, 118);
    ASSERT_GIVES(r, 10, 10, 118, 118, 10, 10, 118, 118);
    SET(r, INPUT, 0, 0, 1, 0, 2);
    assert_fails(r, "second", 4);
    SET(r, INPUT, 2, 0, 1, 0, 0, 1);
    assert_fails(r, "first", 5);
}

static void *cancel_soon(void *cancelled) {
    usleep(20000);
    atomic_store((atomic_bool *)cancelled, true);
    return NULL;
}

static void one_endless_element_can_be_cancelled(void **state) {
    rig *r = *state;
    ir_builder *b = begin(r, IR_MODE_MAP, 1);
    ir_end(b, ir_begin_loop(b, ir_i64(b, INT64_MAX)));
    ir_yield(b, element(b));
    pthread_t canceller;
    assert_int_equal(pthread_create(&canceller, NULL, cancel_soon, &r->cancelled), 0);
    assert_int_equal(run(r), INTERP_CANCELLED);
    pthread_join(canceller, NULL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_map_encodes_each_element_before_the_next),
        TEST(reads_clamp_each_axis),
        TEST(a_reduce_fails_in_bodies_then_level_by_level),
        TEST(a_scan_sees_its_writes_and_starts_even_when_empty),
        TEST(a_prefix_fails_in_bodies_then_element_by_element),
        TEST(a_scatter_sums_exactly_and_fails_in_bodies_first),
        TEST(a_group_fails_by_group_then_stretch_then_lane),
        TEST(atomics_follow_their_storage),
        TEST(grid_threads_run_in_order_of_number),
        TEST(lockstep_runs_group_by_group_and_step_by_step),
        TEST(one_endless_element_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
