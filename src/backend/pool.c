// pool.c: each worker thread watches a seat of its own. A run offers the seats, works, withdraws the offers that are
// still open and waits for those that were taken, so it never waits for a thread that has not begun.
#include "backend/pool.h"

#include "base/arena.h"
#include "base/float_mode.h"
#include "base/thread.h"

#include <linux/futex.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MOST_WORKERS = 1024, STACK_BYTES = 16 << 20, SPIN_NANOSECONDS = 200000, PAUSES_PER_YIELD = 128 };

// SLEEPER is added to IDLE by a worker that sleeps until an offer, and to TAKEN by a caller that sleeps until the end.
enum { IDLE, OFFERED, TAKEN, SLEEPER = 4 };

typedef struct {
    alignas(128) atomic_uint state; // alone in the pair of cache lines that a core fetches together
    void (*work)(void *, unsigned);
    void *context;
} seat;

static seat seats[MOST_WORKERS]; // by worker; the caller needs none
static atomic_flag busy = ATOMIC_FLAG_INIT;
static unsigned thread_count; // changed by whoever set `busy`

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void pause_core(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

// Returns whether the state changed in time. It yields often, since the thread that it waits for may need this core.
static bool spin_while(seat *place, unsigned state) {
    for (int64_t deadline = 0;; sched_yield()) {
        for (int pauses = 0; pauses < PAUSES_PER_YIELD; pauses++) {
            if (atomic_load_explicit(&place->state, memory_order_acquire) != state) return true;
            pause_core();
        }
        int64_t now = nanoseconds();
        if (!deadline) deadline = now + SPIN_NANOSECONDS;
        if (now > deadline) return false;
    }
}

static void wait_while(seat *place, unsigned state) {
    if (spin_while(place, state) || !atomic_compare_exchange_strong(&place->state, &state, state | SLEEPER)) return;
    while (place->state == (state | SLEEPER))
        syscall(SYS_futex, &place->state, FUTEX_WAIT_PRIVATE, state | SLEEPER, NULL, NULL, 0);
}

// Wakes all, because the other side may have seen the new state and already be asleep on a later one.
static void set_state(seat *place, unsigned state) {
    if (atomic_exchange(&place->state, state) & SLEEPER)
        syscall(SYS_futex, &place->state, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

static bool close_offer(seat *place, unsigned state) {
    unsigned offered = OFFERED;
    return atomic_compare_exchange_strong(&place->state, &offered, state);
}

static void *serve(void *argument) {
    seat *place = argument;
    pthread_setname_np(pthread_self(), "isobit worker");
    float_mode_enter();
    for (;;) {
        wait_while(place, IDLE);
        if (!close_offer(place, TAKEN)) continue;
        place->work(place->context, (unsigned)(place - seats));
        set_state(place, IDLE);
    }
    return NULL;
}

static void forget_threads(void) {
    thread_count = 0;
    atomic_flag_clear(&busy);
}

static void watch_for_fork(void) { pthread_atfork(NULL, NULL, forget_threads); }

static void start_threads(unsigned wanted) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    for (pthread_t thread; thread_count < wanted; thread_count++) {
        seats[thread_count + 1].state = IDLE;
        if (thread_start(&thread, &attributes, serve, &seats[thread_count + 1])) break;
    }
    pthread_attr_destroy(&attributes);
}

static bool claim_pool(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_fork);
    return !atomic_flag_test_and_set_explicit(&busy, memory_order_acquire);
}

static void run_together(unsigned helpers, void (*work)(void *, unsigned), void *context) {
    if (thread_count < helpers) start_threads(helpers);
    const seat *last = &seats[MIN(helpers, thread_count)];
    for (seat *place = &seats[1]; place <= last; place++) {
        place->work = work;
        place->context = context;
        set_state(place, OFFERED);
    }
    work(context, 0);
    for (seat *place = &seats[1]; place <= last; place++) close_offer(place, IDLE);
    for (seat *place = &seats[1]; place <= last; place++) wait_while(place, TAKEN);
}

void pool_run(unsigned workers, void (*work)(void *context, unsigned worker), void *context) {
    uint64_t mode = float_mode_enter();
    if (workers > 1 && claim_pool()) {
        run_together(MIN(workers, MOST_WORKERS) - 1, work, context);
        atomic_flag_clear_explicit(&busy, memory_order_release);
    } else {
        work(context, 0);
    }
    float_mode_restore(mode);
}
