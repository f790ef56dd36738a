// interrupt.c: Python runs a signal's handler only between instructions, so a handler of ours in front of its own notes
// each SIGINT, and a watchdog thread cancels a call that goes on for a while after one. A call pays two atomic
// operations and no system call, and one that is about to end anyway is never torn. signal.signal() removes our handler
// unseen, so the watchdog puts it back whenever it finds a call under way.
#include "interrupt.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { TICK_MICROSECONDS = 25 * 1000, TICKS_OF_GRACE = 4, TICKS_UNTIL_EXIT = 80 };

// `current` is the main thread's watch, or one of these. The main thread cannot end a call that is being inspected.
static interrupt_watch no_watchdog, no_call, inspected;
static interrupt_watch *_Atomic current = &no_watchdog;

static atomic_bool signalled; // since the last call began
static struct sigaction displaced;
static _Thread_local enum { THREAD_UNKNOWN, THREAD_MAIN, THREAD_OTHER } this_thread;

static void note_signal(int number, siginfo_t *info, void *context) {
    static atomic_flag inside = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&inside)) { // what we displaced had displaced us, and calls us in turn
        PyErr_SetInterruptEx(number);
        return;
    }
    if (displaced.sa_flags & SA_SIGINFO)
        displaced.sa_sigaction(number, info, context);
    else
        displaced.sa_handler(number);
    atomic_flag_clear(&inside);
    signalled = true;
}

static void install_handler(void) {
    struct sigaction action;
    sigaction(SIGINT, NULL, &action);
    if (action.sa_sigaction == note_signal || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
    displaced = action;
    action.sa_sigaction = note_signal;
    action.sa_flags |= SA_SIGINFO;
    sigaction(SIGINT, &action, NULL);
}

static bool replace(interrupt_watch *expected, interrupt_watch *next) {
    return atomic_compare_exchange_strong(&current, &expected, next);
}

static void inspect(interrupt_watch *watch, int *signalled_ticks) {
    install_handler();
    *signalled_ticks = signalled ? *signalled_ticks + 1 : 0;
    if (*signalled_ticks < TICKS_OF_GRACE || watch->has_cancelled) return;
    watch->cancel(watch->work);
    watch->has_cancelled = true;
}

static void *keep_watch(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "isobit watchdog");
    for (int idle_ticks = 0, signalled_ticks = 0; idle_ticks < TICKS_UNTIL_EXIT || !replace(&no_call, &no_watchdog);) {
        usleep(TICK_MICROSECONDS);
        interrupt_watch *watch = current;
        if (watch != &no_call && replace(watch, &inspected)) {
            inspect(watch, &signalled_ticks);
            current = watch;
            idle_ticks = 0;
        } else {
            idle_ticks++;
            signalled_ticks = 0;
        }
    }
    return NULL;
}

// If no thread can be had, the next call tries again.
static void start_watchdog(void) {
    sigset_t signals;
    sigfillset(&signals);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &signals);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    current = &no_call;
    if (pthread_create(&(pthread_t){0}, &attributes, keep_watch, NULL)) current = &no_watchdog;
    pthread_attr_destroy(&attributes);
}

static void reset_in_child(void) {
    current = &no_watchdog;
    this_thread = THREAD_MAIN;
}

void interrupt_set_up(void) { pthread_atfork(NULL, NULL, reset_in_child); }

static bool is_main_thread(void) {
    if (this_thread == THREAD_UNKNOWN) this_thread = gettid() == getpid() ? THREAD_MAIN : THREAD_OTHER;
    return this_thread == THREAD_MAIN;
}

// A call that a finalizer makes inside another is left unwatched.
bool interrupt_begin(interrupt_watch *watch) {
    watch->is_watched = watch->has_cancelled = false;
    if (!is_main_thread()) return true;
    if (signalled) {
        signalled = false;
        if (PyErr_CheckSignals()) return false;
    }
    watch->is_watched = replace(&no_call, watch);
    if (watch->is_watched || current != &no_watchdog) return true;
    install_handler();
    start_watchdog();
    if (PyErr_CheckSignals()) return false;
    watch->is_watched = replace(&no_call, watch);
    return true;
}

void interrupt_end(interrupt_watch *watch) {
    if (!watch->is_watched) return;
    // In a child that was forked inside the call, `current` is neither of the two.
    for (interrupt_watch *seen = watch;
         !atomic_compare_exchange_strong(&current, &seen, &no_call) && seen == &inspected; seen = watch)
        sched_yield();
}
