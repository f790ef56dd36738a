// field_source.h: for tests of the field front end, a source that is written piece by piece and then compiled.
#pragma once

#include "field/program.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    arena *memory;
    text_buffer text;
    diag_list diags;
} field_source_test;

static inline int open_source(void **state) {
    arena *memory = arena_new(NULL);
    field_source_test *test = *state = NEW(memory, field_source_test);
    test->memory = test->text.memory = memory;
    return 0;
}

static inline int close_source(void **state) {
    field_source_test *test = *state;
    diag_clear(&test->diags);
    arena_free(test->memory);
    return 0;
}

#define SOURCE_TEST(name) cmocka_unit_test_setup_teardown(name, open_source, close_source)

static inline void write_text(field_source_test *test, const char *text) { text_append(&test->text, text); }

// Writes the pattern `count` times, with `#` as the time's number from 0, and `$` as the next number.
static inline void write_times(field_source_test *test, int count, const char *pattern) {
    for (int i = 0; i < count; i++) {
        for (const char *at = pattern; *at; at++) {
            if (*at == '#' || *at == '$')
                text_printf(&test->text, "%d", i + (*at == '$'));
            else
                text_append_bytes(&test->text, at, 1);
        }
    }
}

// Compiles what has been written, and starts a new source.
static inline const field_program *compile_as(field_source_test *test, field_request request) {
    request.text = text_string(&test->text);
    request.length = test->text.length;
    test->text = (text_buffer){.memory = test->memory};
    diag_clear(&test->diags);
    return field_compile(test->memory, &request, &test->diags);
}

static inline const field_program *accepted_as(field_source_test *test, field_request request) {
    const field_program *program = compile_as(test, request);
    assert_string_equal(diag_text(&test->diags), "");
    assert_non_null(program);
    VEC_EACH (kernel, program->kernels) assert_null(ir_verify(test->memory, (*kernel)->code->body, IR_LEVEL_ELEMENT));
    return program;
}

static inline const field_program *accepted(field_source_test *test) {
    return accepted_as(test, (field_request){.path = "test.esn"});
}

// It has one error, whose text has `part` in it.
static inline void refused_once(field_source_test *test, const char *part) {
    assert_null(compile_as(test, (field_request){.path = "test.esn"}));
    const char *text = diag_text(&test->diags), *first = strstr(text, "error[");
    if (!first || strstr(first + 1, "error[") || !strstr(text, part))
        fail_msg("wanted one error with `%s`, not: %s", part, text);
}
