// The memory behind buffers.
#include "runtime/buffer_pool.h"
#include "sanitizers.h"

#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/resource.h>

#include <cmocka.h>

static diag_list diags;

static int open_pool(void **state) { return !(*state = buffer_pool_new(&diags)); }

static int close_pool(void **state) {
    buffer_pool_close(*state);
    return 0;
}

static void blocks_are_aligned_and_as_large_as_asked(void **state) {
    for (size_t bytes = 0; bytes < 9 << 20; bytes += bytes / 9 + 1) {
        buffer_pool *pool = buffer_pool_new(&diags);
        void *memory = buffer_pool_take(pool, bytes, &diags);
        assert_int_equal((uintptr_t)memory % BUFFER_ALIGNMENT, 0);
        buffer_pool_give(pool, memset(memory, 1, bytes));
        assert_in_range(buffer_pool_idle_bytes(pool), bytes, bytes + bytes / 8 + BUFFER_ALIGNMENT);
        buffer_pool_close(pool);
    }
    (void)state;
}

static long page_faults_of_a_frame(buffer_pool *pool) {
    static const size_t sizes[] = {100, 8 << 20, 70000, 3 << 20, 8 << 20, 20 << 20, 5000, 1 << 20};
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    void *input = NULL;
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        void *output = memset(buffer_pool_take(pool, sizes[index], &diags), 1, sizes[index]);
        buffer_pool_give(pool, input);
        input = output;
    }
    buffer_pool_give(pool, input);
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_minflt - before.ru_minflt;
}

static void a_steady_frame_touches_no_new_page(void **state) {
    SKIP_UNDER_ANY_SANITIZER();
    long fewest = page_faults_of_a_frame(*state);
    size_t idle = buffer_pool_idle_bytes(*state);
    for (int frame = 0; frame < 10; frame++) {
        long faults = page_faults_of_a_frame(*state);
        fewest = MIN(fewest, faults); // the kernel may move pages at any time
    }
    assert_int_equal(fewest, 0);
    assert_int_equal(buffer_pool_idle_bytes(*state), idle);
}

static void large_blocks_are_staggered(void **state) {
    void *blocks[16];
    for (size_t index = 0; index < COUNT_OF(blocks); index++) {
        blocks[index] = buffer_pool_take(*state, 4 << 20, &diags);
        for (size_t other = 0; other < index; other++)
            assert_int_not_equal((uintptr_t)blocks[index] % 4096, (uintptr_t)blocks[other] % 4096);
    }
    for (size_t index = 0; index < COUNT_OF(blocks); index++) buffer_pool_give(*state, blocks[index]);
}

static void changing_sizes_do_not_pile_up(void **state) {
    for (size_t bytes = 1 << 20; bytes < 64 << 20; bytes += 100000) {
        buffer_pool_give(*state, buffer_pool_take(*state, bytes, &diags));
        assert_in_range(buffer_pool_idle_bytes(*state), bytes, 3 * bytes + (32 << 20));
    }
}

static void a_refusal_gives_the_size(void **state) {
    static const size_t sizes[] = {((size_t)1 << 48) - 1, SIZE_MAX};
    static const char *const texts[] = {" 281474976710655 bytes", " 18446744073709551615 bytes"};
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        assert_null(buffer_pool_take(*state, sizes[index], &diags));
        assert_int_equal(diags.kind, DIAG_MEMORY);
        assert_non_null(strstr(diag_text(&diags), texts[index]));
        diag_clear(&diags);
    }
}

static void a_closed_pool_keeps_only_what_is_in_use(void **state) {
    buffer_pool *pool = buffer_pool_retain(*state);
    void *kept = buffer_pool_take(pool, 1 << 20, &diags);
    buffer_pool_give(pool, buffer_pool_take(pool, 1 << 20, &diags));
    buffer_pool_close(pool);
    assert_int_equal(buffer_pool_idle_bytes(pool), 0);
    buffer_pool_give(pool, memset(kept, 1, 1 << 20));
    assert_int_equal(buffer_pool_idle_bytes(pool), 0);
}

// Returns NULL unless another thread wrote to a block of this one's.
static void *churn(void *pool) {
    for (size_t round = 0; round < 20000; round++) {
        void *volatile *memory = buffer_pool_take(pool, 8 + round % 500, &diags);
        *memory = &round;
        buffer_pool_give(pool, buffer_pool_take(pool, 8 + round % 500, &diags));
        if (*memory != &round) return pool;
        buffer_pool_give(pool, (void *)memory);
    }
    return NULL;
}

static void threads_share_a_pool(void **state) {
    pthread_t threads[4];
    for (size_t index = 0; index < COUNT_OF(threads); index++) pthread_create(&threads[index], NULL, churn, *state);
    for (size_t index = 0; index < COUNT_OF(threads); index++) {
        void *clash;
        pthread_join(threads[index], &clash);
        assert_null(clash);
    }
}

#define POOL_TEST(test) cmocka_unit_test_setup_teardown(test, open_pool, close_pool)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_aligned_and_as_large_as_asked),
        POOL_TEST(a_steady_frame_touches_no_new_page),
        POOL_TEST(large_blocks_are_staggered),
        POOL_TEST(changing_sizes_do_not_pile_up),
        POOL_TEST(a_refusal_gives_the_size),
        POOL_TEST(a_closed_pool_keeps_only_what_is_in_use),
        POOL_TEST(threads_share_a_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
