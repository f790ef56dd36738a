// Handles to bytes.
#include "runtime/buffer.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static diag_list diags;

static int open_runtime(void **state) {
    return !(*state = runtime_open(&(runtime_options){.backend = "interp"}, &diags));
}

static int close_runtime(void **state) {
    if (*state) runtime_close(*state);
    return 0;
}

static void memory_is_taken_only_when_needed(void **state) {
    buffer *vast = buffer_new(*state, (size_t)1 << 60, &diags);
    assert_int_equal(buffer_bytes(vast), (size_t)1 << 60);
    assert_int_equal(diags.count, 0);
    assert_null(buffer_host(vast, BUFFER_WRITE, &diags));
    assert_int_equal(diags.kind, DIAG_MEMORY);
    diag_clear(&diags);
    buffer_release(vast);
}

static void discarded_memory_serves_the_next_buffer(void **state) {
    buffer *first = buffer_new(*state, 1000, &diags), *second = buffer_new(*state, 1000, &diags);
    void *memory = buffer_host(first, BUFFER_WRITE, &diags);
    assert_ptr_equal(buffer_host(first, BUFFER_READ, &diags), memory);
    buffer_discard(first);
    assert_ptr_equal(buffer_host(second, BUFFER_WRITE, &diags), memory);
    assert_ptr_not_equal(buffer_host(first, BUFFER_WRITE, &diags), memory);
    buffer_release(first);
    buffer_release(second);
}

static void count_release(void *count) { ++*(int *)count; }

static void borrowed_memory_is_released_with_the_last_reference(void **state) {
    int releases = 0;
    char bytes[3];
    buffer *borrowed = buffer_retain(buffer_borrow(*state, bytes, sizeof bytes, count_release, &releases, &diags));
    assert_true(buffer_is_borrowed(borrowed));
    assert_int_equal(buffer_references(borrowed), 2);
    buffer_discard(borrowed);
    assert_ptr_equal(buffer_host(borrowed, BUFFER_UPDATE, &diags), bytes);
    buffer_release(borrowed);
    assert_int_equal(releases, 0);
    buffer_release(borrowed);
    assert_int_equal(releases, 1);
}

static void empty_buffers_have_an_address(void **state) {
    buffer *empty[] = {buffer_new(*state, 0, &diags), buffer_borrow(*state, NULL, 0, NULL, NULL, &diags)};
    for (size_t index = 0; index < COUNT_OF(empty); index++) {
        assert_non_null(buffer_host(empty[index], BUFFER_READ, &diags));
        buffer_release(empty[index]);
    }
}

static void buffers_outlive_their_runtime(void **state) {
    buffer *written = buffer_new(*state, 1 << 20, &diags), *untouched = buffer_new(*state, 1 << 20, &diags);
    strcpy(buffer_host(written, BUFFER_WRITE, &diags), "kept");
    runtime_close(*state);
    *state = NULL;
    assert_non_null(buffer_host(untouched, BUFFER_WRITE, &diags));
    assert_string_equal(buffer_host(written, BUFFER_READ, &diags), "kept");
    buffer_release(written);
    buffer_release(untouched);
}

#define RUNTIME_TEST(test) cmocka_unit_test_setup_teardown(test, open_runtime, close_runtime)

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(memory_is_taken_only_when_needed),
        RUNTIME_TEST(discarded_memory_serves_the_next_buffer),
        RUNTIME_TEST(borrowed_memory_is_released_with_the_last_reference),
        RUNTIME_TEST(empty_buffers_have_an_address),
        RUNTIME_TEST(buffers_outlive_their_runtime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
