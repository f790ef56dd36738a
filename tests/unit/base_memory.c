// Arenas, vectors and tables.
#include "base/diag.h"
#include "base/table.h"
#include "base/vec.h"

#include <setjmp.h>
#include <stdalign.h>
#include <string.h>

#include <cmocka.h>

static void allocations_are_zeroed_aligned_and_apart(void **state) {
    (void)state;
    arena *memory = arena_new(NULL);
    for (size_t size = 0; size < 100000; size += size / 8 + 1) {
        unsigned char *bytes = arena_alloc(memory, size, 1), seen = 0;
        assert_non_null(bytes);
        assert_int_equal((uintptr_t)bytes % alignof(max_align_t), 0);
        for (size_t index = 0; index < size; index++) seen |= bytes[index];
        assert_int_equal(seen, 0);
        memset(bytes, 0xff, size);
    }
    arena_free(memory);
}

static char released[8];
static void record(void *letter) { strcat(released, letter); }

static void children_and_releases_end_latest_first(void **state) {
    (void)state;
    arena *parent = arena_new(NULL);
    arena_defer(parent, record, "a");
    arena_defer(arena_new(parent), record, "b");
    arena *early = arena_new(parent);
    arena_defer(early, record, "c");
    arena_defer(parent, record, "d");
    arena_free(early);
    arena_free(parent);
    assert_string_equal(released, "cdba");
}

static void overflow_the_size(void *memory) { arena_alloc(memory, SIZE_MAX / 2, 4); }

static bool fail_after_an_inner_guard(void *memory) {
    assert_true(memory_guard(overflow_the_size, memory) == SIZE_MAX);
    arena_alloc(memory, (size_t)1 << 60, 4);
    return true;
}

static void exhaustion_leaves_through_the_innermost_guard(void **state) {
    (void)state;
    arena *memory = arena_new(NULL);
    diag_list diags = {0};
    assert_false(diag_guard(&diags, fail_after_an_inner_guard, memory));
    assert_int_equal(diags.kind, DIAG_MEMORY);
    assert_string_equal(diag_text(&diags), "error: out of memory: cannot get 4611686018427387904 bytes");
    assert_int_equal(*NEW(memory, int), 0);
    arena_free(memory);
}

static void a_vector_keeps_its_items_as_it_grows(void **state) {
    (void)state;
    arena *memory = arena_new(NULL);
    VEC(int) numbers = {0};
    VEC_EACH (number, numbers) fail();
    for (int each = 0; each < 1000; each++) VEC_PUSH(memory, &numbers, each);
    int expected = 0;
    VEC_EACH (number, numbers) assert_int_equal(*number, expected++);
    assert_int_equal(expected, 1000);
    arena_free(memory);
}

static void a_table_finds_what_was_put_and_nothing_else(void **state) {
    (void)state;
    arena *memory = arena_new(NULL);
    table map = {0};
    assert_null(table_find(&map, "a", 1));
    for (uintptr_t key = 1; key <= 50000; key++) *table_slot(memory, &map, &key, sizeof key) = (void *)key;
    *table_slot(memory, &map, NULL, 0) = memory;
    for (uintptr_t key = 1; key <= 50000; key++) {
        assert_ptr_equal(table_find(&map, &key, sizeof key), key);
        assert_ptr_equal(*table_slot(memory, &map, &key, sizeof key), key);
        assert_null(table_find(&map, &key, sizeof key - 1));
    }
    assert_ptr_equal(table_find(&map, "", 0), memory);
    assert_int_equal(map.count, 50001);
    arena_free(memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_are_zeroed_aligned_and_apart),
        cmocka_unit_test(children_and_releases_end_latest_first),
        cmocka_unit_test(exhaustion_leaves_through_the_innermost_guard),
        cmocka_unit_test(a_vector_keeps_its_items_as_it_grows),
        cmocka_unit_test(a_table_finds_what_was_put_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
