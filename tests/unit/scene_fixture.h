// scene_fixture.h: a cmocka fixture for tests of the public scene calls: one context, one scene and an empty folder.
#pragma once

#include "base/text.h"
#include "isobit.h"
#include "scratch_folder.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static isobit_context *context;
static isobit_scene *scene;
static arena *memory;

static int scene_enter(void **state) {
    int failed = scratch_enter(state);
    memory = *state;
    return failed || isobit_context_new(NULL, 2, &context);
}

static int scene_leave(void **state) {
    isobit_scene_free(scene);
    isobit_context_free(context);
    scene = NULL;
    return scratch_leave(state);
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, scene_enter, scene_leave)
#define TEST(name) static void name(void **state __attribute__((unused)))

#define OK(call)                                         \
    do {                                                 \
        if (call) fail_msg("%s", isobit_error(context)); \
    } while (0)

// The call must fail with that status, and with a message that contains `part`.
#define REFUSED(call, status, part)                                                                  \
    do {                                                                                             \
        assert_int_equal(call, status);                                                              \
        assert_int_equal(isobit_error_status(context), status);                                      \
        if (!strstr(isobit_error(context), part)) fail_msg("unexpected: %s", isobit_error(context)); \
    } while (0)

static inline void compile(const char *text) {
    isobit_scene_free(scene);
    OK(isobit_scene_new(context, "test.esn", text, &scene));
}

static inline void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static inline void write_text(const char *path, const char *text) { write_file(path, text, strlen(text)); }

static inline void collect(void *out, const char *text, size_t length) { text_append_bytes(out, text, length); }

static inline const char *text_of(isobit_field *field) {
    text_buffer text = {.memory = memory};
    OK(isobit_field_print(field, collect, &text));
    return text_string(&text);
}

static inline const char *result(const char *name) {
    isobit_field *field;
    OK(isobit_scene_result(scene, name, &field));
    const char *text = text_of(field);
    isobit_field_release(field);
    return text;
}

// Runs frames, and joins what `result` is after each.
static inline const char *frames(int count) {
    text_buffer text = {.memory = memory};
    for (int i = 0; i < count; i++) {
        OK(isobit_scene_run(scene));
        text_append(&text, result("result"));
    }
    return text_string(&text);
}

static inline isobit_extent rows(int64_t count) { return (isobit_extent){count, 1, 1}; }

// Makes time() the frame's number.
static inline void count_seconds(bool realtime) {
    isobit_environment environment = isobit_scene_environment(scene);
    environment.fps = 1;
    environment.realtime = realtime;
    OK(isobit_scene_set_environment(scene, &environment));
}
