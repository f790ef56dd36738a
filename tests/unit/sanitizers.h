// sanitizers.h: for the few tests that a sanitizer or an emulator upsets.
#pragma once

#include <stdlib.h>

// Each is NULL unless its runtime is linked in.
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);
__attribute__((weak)) void __tsan_acquire(void *address);

// ThreadSanitizer cannot follow a child that starts threads after a fork.
#define SKIP_UNDER_THREAD_SANITIZER() \
    if (__tsan_acquire) skip()
// Sanitizers keep freed memory, and touch pages of their own.
#define SKIP_UNDER_ANY_SANITIZER() \
    if (__tsan_acquire || __lsan_disable) skip()

// qemu ignores a cap on address space, and fails when a forked child starts threads.
#define SKIP_UNDER_EMULATOR() \
    if (getenv("ISOBIT_TEST_COMMAND")) skip()
