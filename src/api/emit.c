// emit.c: gathers a file's kernels, with a name for each scalar that they take, for export as device code.
#include "api/compile.h"
#include "backend/gpu/export/export.h"

typedef struct {
    api_call call;
    const char *path, *text, *format;
    isobit_writer *write;
    void *user;
    VEC(gpu_named_kernel) kernels;
} emitting;

static const char **add_kernel(emitting *c, const ir_kernel *code) {
    arena *memory = api_scratch(&c->call);
    const char **names = NEW_ARRAY(memory, const char *, code->params.count);
    VEC_PUSH(memory, &c->kernels, (gpu_named_kernel){code, names});
    return names;
}

static bool gather_grid_kernels(emitting *c) {
    const grid_module *module = api_compile_grid_file(&c->call, c->path, c->text);
    if (!module || module->refused) return false;
    VEC_EACH (kernel, module->kernels) {
        const char **names = add_kernel(c, (*kernel)->code);
        VEC_EACH (parameter, (*kernel)->parameters)
            if (!parameter->is_slice) names[parameter->index] = parameter->name;
    }
    return true;
}

static const char *name_ambient(arena *memory, field_ambient ambient) {
    static const char *const names[FIELD_KEYS] = {"time()",    "rate()",         "window().x",           "window().y",
                                                  "scale()",   "pointer().x",    "pointer().y",          "wheel().x",
                                                  "wheel().y", "pointer_down()", "a bit for each button"};
    if (ambient >= FIELD_FRAME) return ambient == FIELD_FRAME ? "frame()" : "pass()";
    return ambient < FIELD_KEYS ? names[ambient]
                                : text_format(memory, "a bit for each key from %d", (ambient - FIELD_KEYS) * 32);
}

static bool gather_field_kernels(emitting *c) {
    arena *memory = api_scratch(&c->call);
    const field_program *program = api_compile_field_file(&c->call, c->path, c->text);
    if (!program) return false;
    VEC_EACH (kernel, program->kernels) {
        const char **names = add_kernel(c, (*kernel)->code);
        VEC_EACH (param, (*kernel)->params)
            for (size_t i = 0, count = param->type->scalar_count; i < count; i++)
                names[param->first + i] = count == 1 ? param->name : text_format(memory, "%s[%zu]", param->name, i);
        names += (*kernel)->code->params.count - (*kernel)->ambient.count;
        VEC_EACH (ambient, (*kernel)->ambient) *names++ = name_ambient(memory, *ambient);
    }
    return true;
}

static bool emit(void *call) {
    emitting *c = call;
    if (!api_require(call, c->format, "format") || !api_require(call, c->write, "write")) return false;
    if (!(api_names_script(c->path) ? gather_grid_kernels(c) : gather_field_kernels(c))) return false;
    text_buffer code = {.memory = api_scratch(call)};
    if (!gpu_export(&code, c->format, c->kernels.items, c->kernels.count, &c->call.diags)) return false;
    c->write(c->user, code.data, code.length);
    return true;
}

isobit_status isobit_emit(isobit_context *context, const char *path, const char *text, const char *format,
                          isobit_writer *write, void *user) {
    return api_enter(context, emit,
                     &(emitting){.path = path, .text = text, .format = format, .write = write, .user = user}.call);
}
