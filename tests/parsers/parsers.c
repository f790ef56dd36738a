// parsers.c: libFuzzer's entry to each parser that isobit has of its own. ISOBIT_PARSER names the one to try.
// Any input may be refused; a finding is a crash, a leak, undefined behaviour, or a refusal that gives no reason.
#include "base/arena.h"
#include "cli/formats/format.h"
#include "cli/system/report.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static isobit_context *context;
static isobit_scene *with_state, *with_params, *with_input;
static isobit_module *script;
static int file;
static char path[32];

static bool accepted(isobit_status status) {
    assert(!status || *isobit_error(context));
    return !status;
}

static void fill_file(const void *bytes, size_t size) {
    if (ftruncate(file, 0) || pwrite(file, bytes, size, 0) != (ssize_t)size) abort();
}

static void try_field(const char *text, size_t size) {
    (void)size;
    accepted(isobit_check(context, "input.esn", text));
}

static void try_grid(const char *text, size_t size) {
    (void)size;
    accepted(isobit_check(context, "input.ssp", text));
}

static void try_npy(const char *bytes, size_t size) {
    if (*bytes != '\x93') return; // other formats are their libraries' work
    fill_file(bytes, size);
    const isobit_scene_info *info = isobit_scene_describe(with_input);
    dataset *data = format_load(path, info->inputs);
    for (size_t i = 0; data && i < info->input_count; i++) {
        isobit_owner owner = dataset_lend(data);
        accepted(isobit_scene_bind_array(with_input, info->inputs[i].name, &data->array, &owner));
    }
    if (data) dataset_release(data);
}

// The checksum is put right, or no change would get past it.
static void try_state(const char *bytes, size_t size) {
    uint64_t checksum;
    size_t body = size - MIN(size, sizeof checksum);
    checksum = XXH3_64bits(bytes, body);
    fill_file(bytes, body);
    if (pwrite(file, &checksum, size - body, (off_t)body) < 0) abort();
    if (accepted(isobit_scene_load_state(with_state, path))) accepted(isobit_scene_run(with_state));
}

static void try_param(const char *text, size_t size) {
    (void)size;
    const isobit_scene_info *info = isobit_scene_describe(with_params);
    for (size_t i = 0; i < info->param_count; i++)
        accepted(isobit_scene_set_param_text(with_params, info->params[i].name, text));
    for (char name[] = "a"; *name <= 'd'; ++*name) accepted(isobit_module_set_param_text(script, name, text));
}

static const struct {
    const char *name;
    void (*attempt)(const char *bytes, size_t size); // a NUL follows the bytes
} parsers[] = {{"field", try_field}, {"grid", try_grid}, {"npy", try_npy}, {"state", try_state}, {"param", try_param}};
static size_t chosen;

static bool prepare(void) {
    static const char params[] = "struct Hit { t: Float; id: Int; }\n"
                                 "param a: Int = 0; param b: Double = 0; param c: Vec2 = vec2(0, 0);\n"
                                 "param d: [Bool; 2] = [true, false]; param e: Hit = Hit { t: 0, id: 0 };\n"
                                 "input x: Rows<Int>; output result <- x;";
    static const char inputs[] = "struct Hit { t: Float; id: Int; }\n"
                                 "input x: Rows<Int>; input y: Grid<Vec2>; input z: Rows<Hit>; output result <- x;";
    static const char main_text[] = "fn main(a: Int, b: F64, c: Str, d: (Bool, List[Str])) ! log\n= log(c)\n";
    return !isobit_context_new("interp", 1, &context)
           && !isobit_scene_new(context, "tests/state/everything.esn", NULL, &with_state)
           && !isobit_scene_new(context, NULL, params, &with_params)
           && !isobit_scene_new(context, NULL, inputs, &with_input)
           && !isobit_module_new(context, NULL, main_text, &script);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    const char *name = getenv("ISOBIT_PARSER");
    while (chosen < COUNT_OF(parsers) && (!name || strcmp(name, parsers[chosen].name) != 0)) chosen++;
    if (chosen == COUNT_OF(parsers)) exit(!report_error("set ISOBIT_PARSER to field, grid, npy, state or param"));
    if (!prepare()) exit(!report_message(isobit_error(context)));
    file = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    report_divert(fopen("/dev/null", "w"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *copy = calloc(size + 1, 1);
    parsers[chosen].attempt(memcpy(copy, bytes, size), size);
    free(copy);
    return 0;
}
