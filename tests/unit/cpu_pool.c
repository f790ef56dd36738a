// The worker threads.
#include "backend/pool.h"
#include "base/arena.h"
#include "sanitizers.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { ITEMS = 64, MOST = 7 };

typedef struct {
    atomic_uint next;
    unsigned done[ITEMS], calls[MOST];
} supply;

static void take_items(void *context, unsigned worker) {
    supply *self = context;
    self->calls[worker]++;
    for (unsigned item; (item = self->next++) < ITEMS;) self->done[item]++;
}

static bool each_item_is_done_once(unsigned workers) {
    supply self = {0};
    pool_run(workers, take_items, &self);
    bool right = self.calls[0] == 1;
    for (unsigned item = 0; item < ITEMS; item++) right &= self.done[item] == 1;
    for (unsigned worker = 0; worker < MOST; worker++) right &= self.calls[worker] <= (worker < workers);
    return right;
}

// Returns NULL if all went well.
static void *run_many(void *failure) {
    for (unsigned round = 0; round < 20000; round++)
        if (!each_item_is_done_once(1 + round % MOST)) return failure;
    return NULL;
}

static void callers_on_several_threads_get_all_their_work_done(void **state) {
    assert_null(run_many(state));
    pthread_t threads[3];
    for (size_t index = 0; index < COUNT_OF(threads); index++) pthread_create(&threads[index], NULL, run_many, state);
    for (size_t index = 0; index < COUNT_OF(threads); index++) {
        void *failure;
        pthread_join(threads[index], &failure);
        assert_null(failure);
    }
}

typedef struct {
    atomic_uint arrived, finished, faults;
} meeting;

// Ends only once every worker has come. The helpers then linger, so that the caller falls asleep.
static void meet(void *context, unsigned worker) {
    meeting *self = context;
    for (self->arrived++; self->arrived < MOST;) sched_yield();
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    self->faults += sigismember(&blocked, SIGINT) != (worker > 0);
    self->faults += fegetround() != FE_TONEAREST;
    self->faults += !each_item_is_done_once(2);
    if (worker) usleep(2000);
    self->finished++;
}

static bool all_workers_meet(void) {
    meeting self = {0};
    pool_run(MOST, meet, &self);
    return self.finished == MOST && !self.faults;
}

static void sleepers_wake_in_the_standard_mode_with_signals_blocked(void **state) {
    (void)state;
    fesetround(FE_UPWARD);
    for (int round = 0; round < 10; round++) {
        assert_true(all_workers_meet());
        usleep(2000);
    }
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
}

static void fork_and_meet(void *status, unsigned worker) {
    if (worker) return;
    pid_t child = fork();
    if (!child) {
        alarm(60);
        _exit(!all_workers_meet());
    }
    waitpid(child, status, 0);
}

static void a_child_forked_from_a_busy_pool_has_workers(void **state) {
    (void)state;
    SKIP_UNDER_THREAD_SANITIZER();
    SKIP_UNDER_EMULATOR();
    int status = -1;
    pool_run(MOST, fork_and_meet, &status);
    assert_int_equal(status, 0);
}

static void the_cores_follow_the_affinity(void **state) {
    (void)state;
    cpu_set_t all, one;
    sched_getaffinity(0, sizeof all, &all);
    assert_in_range(pool_available_cores(), 1, CPU_COUNT(&all));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    assert_int_equal(pool_available_cores(), 1);
    sched_setaffinity(0, sizeof all, &all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sleepers_wake_in_the_standard_mode_with_signals_blocked),
        cmocka_unit_test(callers_on_several_threads_get_all_their_work_done),
        cmocka_unit_test(a_child_forked_from_a_busy_pool_has_workers),
        cmocka_unit_test(the_cores_follow_the_affinity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
