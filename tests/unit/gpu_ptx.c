// gpu_ptx.c: which PTX is kept from NVIDIA's optimiser.
#include "backend/gpu/drivers/ptx.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static bool is_kept(const char *target, const char *inner, const char *outer) {
    arena *memory = arena_new(NULL);
    const char *text = text_format(memory, ".target %s\n\tneg.s32 \t%%r1, %%r9;\n\t%s;\n\t%s;\n", target, inner, outer);
    bool found = ptx_must_stay_unoptimised(memory, (gpu_bytes){text, strlen(text)});
    arena_free(memory);
    return found;
}

static void finds_chains_of_one_kind(void **state) {
    (void)state;
    assert_true(is_kept("sm_90", "max.s32 \t%r2, %r8, %r1", "max.s32 \t%r3, %r2, %r7"));
    assert_true(is_kept("sm_100a, texmode_independent", "min.u32 \t%r3, 5, %r2", "min.u32 \t%r2, %r1, %r8"));
}

static void leaves_the_rest(void **state) {
    (void)state;
    assert_false(is_kept("sm_89", "max.s32 \t%r2, %r8, %r1", "max.s32 \t%r3, %r2, %r7"));
    assert_false(is_kept("sm_90", "max.s32 \t%r2, %r1, 0", "min.s32 \t%r3, %r2, %r7"));
    assert_false(is_kept("sm_90", "max.s32 \t%r2, %r8, %r10", "max.s32 \t%r3, %r2, %r1"));
}

static void finds_floats_that_are_lost(void **state) {
    (void)state;
    assert_true(is_kept("sm_75", "mov.f32 \t%f1, 0f80000000", "selp.f32 \t%f2, 0fBF800000, %f1, %p1"));
    assert_true(is_kept("sm_75", "mov.f32 \t%f1, 0f80000000", "mov.f32 \t%f1, 0f3F800000"));
    assert_true(is_kept("sm_90", "min.f32 %f2, %f1, 0f3F800000", "max.f32 %f3, 0f00000000, %f2"));
    assert_true(is_kept("sm_90", "max.f32 %f2, %f1, 0f80000000", "min.f32 %f3, %f2, 0f3F800000"));
    const char *capped = "min.f32 %f2, %f1, 0f3F800000;\n\tsetp.gtu.f32 \t%p1, %f2, 0f00000000";
    assert_true(is_kept("sm_90", capped, "selp.f32 \t%f3, 0f00000000, %f2, %p1"));
    assert_false(is_kept("sm_90", capped, "selp.f32 \t%f3, %f2, 0f00000000, %p1"));
    assert_false(is_kept("sm_90", "max.f32 %f2, %f1, 0f00000000", "min.f32 %f3, %f2, 0f3F800000"));
    assert_false(is_kept("sm_90", "mov.f32 \t%f1, 0f3F800000", "selp.f32 \t%f2, 0f40000000, 0f80000000, %p1"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_chains_of_one_kind), cmocka_unit_test(leaves_the_rest),
                                       cmocka_unit_test(finds_floats_that_are_lost)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
