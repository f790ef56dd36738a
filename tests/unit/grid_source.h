// grid_source.h: compiles the text of a .ssp file for a test, in an arena that the test's fixture owns.
#pragma once

#include "grid/module.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static inline int open_arena(void **state) {
    *state = arena_new(NULL);
    return 0;
}

static inline int close_arena(void **state) {
    arena_free(*state);
    return 0;
}

#define TEST_IN_ARENA(test) cmocka_unit_test_setup_teardown(test, open_arena, close_arena)

typedef struct {
    const grid_module *module;
    const char *errors;
    size_t error_count;
} compiled;

static inline compiled compile(arena *memory, const char *text) {
    diag_list diags = {0};
    const source_file *source = source_from_text(memory, "t.ssp", text, strlen(text), &diags);
    compiled result = {.module = grid_compile(memory, source, &diags)};
    result.errors = text_format(memory, "%s", diag_text(&diags));
    result.error_count = diags.count;
    diag_clear(&diags);
    return result;
}

// The text must have exactly one error, whose message contains `wanted`; or none, if that is NULL.
static inline void expect_error(arena *memory, const char *text, const char *wanted) {
    arena *scratch = arena_new(memory);
    compiled result = compile(scratch, text);
    if (result.error_count != (wanted != NULL) || (wanted && !strstr(result.errors, wanted)))
        fail_msg("wanted %s, got:\n%.500s\nfor:\n%.400s", wanted ? wanted : "no error", result.errors, text);
    for (size_t i = 0; !wanted && i < result.module->kernels.count; i++) {
        const ir_kernel *code = result.module->kernels.items[i]->code;
        assert_null(ir_verify(scratch, code->launch, IR_LEVEL_ELEMENT));
        assert_null(ir_verify(scratch, code->body, IR_LEVEL_ELEMENT));
    }
    arena_free(scratch);
}
