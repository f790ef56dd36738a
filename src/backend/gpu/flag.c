// flag.c: waits for launches and reads their flag. A signal handler cannot call a driver, so the waiting thread polls,
// and passes a cancellation on to the device itself.
#include "backend/gpu/device.h"

#include <sched.h>
#include <time.h>

enum {
    BUSY_NANOSECONDS = 50000,       // of waiting, before other threads get the core
    WAKEFUL_NANOSECONDS = 20000000, // before sleeping, which wakes up late
    LONGEST_SLEEP_NANOSECONDS = 2000000,
    WAITED_PER_SLEEP = 64,
};

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

// An emulator needs the core.
static void pause_after(const device *self, int64_t waited) {
    if (waited > WAKEFUL_NANOSECONDS || self->traits.is_emulated)
        nanosleep(&(struct timespec){.tv_nsec = MIN(waited / WAITED_PER_SLEEP, LONGEST_SLEEP_NANOSECONDS)}, NULL);
    else if (waited > BUSY_NANOSECONDS)
        sched_yield();
}

static gpu_fault lower_flag(gpu_flag *flag) {
    const device *self = flag->owner;
    return self->driver->upload(self->link, flag->status, &(gpu_status){GPU_CLEAN, GPU_CLEAN}, sizeof(gpu_status));
}

// A receipt arrives some microseconds before a driver would report the same. None comes after a failure of any kind.
static bool await_receipt(gpu_flag *flag) {
    if (!flag->ticket || flag->was_interrupted) return false;
    for (int64_t start = nanoseconds(); !flag->owner->driver->has_receipt(flag->signal, flag->ticket);)
        if (nanoseconds() - start > BUSY_NANOSECONDS) return false;
    flag->is_busy = false;
    return true;
}

static gpu_fault wait_for_mark(gpu_flag *flag, const atomic_bool *cancelled, const gpu_status **status) {
    if (await_receipt(flag)) return NULL;
    const device *self = flag->owner;
    gpu_fault fault = self->driver->mark(self->link, flag->signal, status);
    bool passed = false;
    for (int64_t start = nanoseconds(); !fault && !passed;) {
        if (!flag->was_interrupted && atomic_load(cancelled)) {
            flag->was_interrupted = true;
            fault = self->driver->interrupt(self->link, flag->signal);
        }
        if (!fault) fault = self->driver->has_passed(self->link, flag->signal, &passed);
        if (fault || passed) break;
        int64_t waited = nanoseconds() - start;
        pause_after(self, waited);
        passed = waited < WAKEFUL_NANOSECONDS && await_receipt(flag);
    }
    flag->is_busy = flag->has_shared_memory = false;
    return fault;
}

static bool conclude(const gpu_flag *flag, gpu_fault fault, bool was_interrupted, diag_list *diags) {
    return gpu_check(flag->owner, fault, "finish its launches", diags)
           && (!was_interrupted || diag_fail(diags, DIAG_CANCELLED, "cancelled"));
}

bool gpu_wait(gpu_flag *flag, const atomic_bool *cancelled, diag_list *diags) {
    if (!gpu_check_usable(diags)) return false;
    gpu_fault fault = flag->is_busy ? wait_for_mark(flag, cancelled, NULL) : NULL;
    return conclude(flag, fault, flag->was_interrupted, diags);
}

bool gpu_collect(gpu_flag *flag, const atomic_bool *cancelled, gpu_verdict *verdict, diag_list *diags) {
    *verdict = (gpu_verdict){0};
    if (!flag->launches && !flag->is_busy && !flag->was_interrupted) return true;
    if (!gpu_check_usable(diags)) return false;
    const gpu_status *status = NULL;
    gpu_fault fault = NULL;
    if (flag->is_busy || flag->may_be_raised)
        fault = wait_for_mark(flag, cancelled, flag->may_be_raised ? &status : NULL);
    if (!fault && status && status->launch != GPU_CLEAN)
        *verdict = (gpu_verdict){status->launch, (int64_t)status->least - GPU_KEY_BIAS};
    bool was_interrupted = flag->was_interrupted;
    if (!fault && (verdict->launch || was_interrupted)) fault = lower_flag(flag);
    flag->launches = flag->last_checked = flag->ticket = 0;
    flag->may_be_raised = flag->was_interrupted = false;
    return conclude(flag, fault, was_interrupted, diags);
}

uint32_t gpu_launch_count(const gpu_flag *flag) { return flag->launches; }

static void free_flag(void *resource) {
    gpu_flag *flag = resource;
    if (gpu_is_inherited()) return;
    atomic_bool is_cancelled = true;
    if (flag->is_busy) wait_for_mark(flag, &is_cancelled, NULL);
    arena_free(flag->memory);
}

gpu_flag *gpu_flag_new(arena *memory, device *self, diag_list *diags) {
    if (!gpu_check_usable(diags)) return NULL;
    gpu_flag *flag = NEW(memory, gpu_flag);
    arena_defer(memory, free_flag, flag);
    flag->owner = self;
    flag->memory = arena_new(NULL); // not a child, which a forked process would free
    gpu_fault fault = self->driver->signal_new(self->link, flag->memory, &flag->signal, &flag->status);
    return gpu_check(self, fault ? fault : lower_flag(flag), "make a flag", diags) ? flag : NULL;
}
