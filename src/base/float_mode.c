// float_mode.c: the control registers of each architecture. A register is written only when it must change, because a
// write stalls the pipeline and most callers are in the right mode already.
#include "base/float_mode.h"

#if defined(__x86_64__)

// MXCSR, and above it the x87 control word, from which the C library's conversions take their rounding.
static const uint64_t standard_mode = 0x037f00001f80;
static const uint64_t status_flags = 0x3f;

static uint64_t read_mode(void) {
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
    return (uint64_t)x87 << 32 | sse;
}

static void write_mode(uint64_t mode) {
    uint32_t sse = (uint32_t)mode;
    uint16_t x87 = (uint16_t)(mode >> 32);
    // A pending x87 flag would trap as soon as the caller's mode unmasks it.
    __asm__ volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(sse), "m"(x87) : "memory");
}

#elif defined(__aarch64__)

// FPCR. The status flags have a register of their own.
static const uint64_t standard_mode = 0;
static const uint64_t status_flags = 0;

static uint64_t read_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void write_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

#else
#error "isobit runs on x86-64 and AArch64"
#endif

static uint64_t change_mode(uint64_t wanted) {
    uint64_t mode = read_mode();
    if ((mode ^ wanted) & ~status_flags) write_mode(wanted);
    return mode;
}

uint64_t float_mode_enter(void) { return change_mode(standard_mode); }
void float_mode_restore(uint64_t mode) { change_mode(mode); }
