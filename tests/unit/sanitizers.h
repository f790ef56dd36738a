// sanitizers.h: for the few tests that a sanitizer upsets. Each function is NULL unless its runtime is linked in.
#pragma once

__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);
__attribute__((weak)) void __tsan_acquire(void *address);

// ThreadSanitizer cannot follow a child that starts threads after a fork.
#define SKIP_UNDER_THREAD_SANITIZER() \
    if (__tsan_acquire) skip()
// Sanitizers keep freed memory, and touch pages of their own.
#define SKIP_UNDER_ANY_SANITIZER() \
    if (__tsan_acquire || __lsan_disable) skip()
