// scene.c: the public calls that make a scene, set its surroundings and give its results.
#include "api/scene.h"

#include "api/field.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

_Static_assert(ISOBIT_KEY_COUNT == 32 * FIELD_KEY_WORDS && ISOBIT_BUTTON_COUNT == 32, "one bit for each");

static const isobit_environment first_environment = {.fps = 60, .rate = 48000, .scale = 1};

static ir_scalar pack_word(const bool flags[32]) {
    uint32_t bits = 0;
    for (int i = 0; i < 32; i++) bits |= (uint32_t)flags[i] << i;
    return (ir_scalar){.i = (int32_t)bits};
}

static void apply_environment(isobit_scene *self, const isobit_environment *environment) {
    ir_scalar *ambient = self->ambient;
    self->environment = *environment;
    ambient[FIELD_RATE] = api_float_scalar(environment->rate);
    ambient[FIELD_SCALE] = api_float_scalar(environment->scale);
    for (int axis = 0; axis < 2; axis++) {
        ambient[FIELD_WINDOW_X + axis] = api_float_scalar(environment->window[axis]);
        ambient[FIELD_POINTER_X + axis] = api_float_scalar(environment->pointer[axis]);
        ambient[FIELD_WHEEL_X + axis] = api_float_scalar(environment->wheel[axis]);
    }
    ambient[FIELD_POINTER_DOWN].i = environment->pointer_down;
    ambient[FIELD_BUTTONS] = pack_word(environment->buttons);
    for (int word = 0; word < FIELD_KEY_WORDS; word++)
        ambient[FIELD_KEYS + word] = pack_word(environment->keys + 32 * word);
}

// What it has made is freed when the call ends, unless the handle has taken it.
typedef struct {
    api_call call;
    isobit_context *context;
    const char *path, *text;
    isobit_scene **handle;
    api_program *program;
    scene *placed;
} load_call;

static bool load(load_call *c) {
    runtime *owner = api_runtime(c->context, &c->call.diags);
    if (!owner || !(c->program = api_program_compile(&c->call, c->context, c->path, c->text))) return false;
    const field_scene *source = c->program->compiled->scene;
    if (!source)
        return diag_fail(&c->call.diags, DIAG_ARGUMENT, "%s holds kernels and no scene; `use` it from a .esn file",
                         c->path);
    if (!(c->placed = scene_new(source, owner, &c->call.diags))) return false;
    api_program_describe(c->program, c->placed);
    return true;
}

// Exchanges the handle's program and scene with the call's.
static void install(load_call *c) {
    isobit_scene *self = *c->handle;
    api_program *old = self->program;
    self->program = c->program;
    c->program = old;
    c->placed = atomic_exchange(&self->placed, c->placed);
    if (self->cancelled) scene_cancel(self->placed);
    while (self->cancelling) sched_yield();
    isobit_scene_observe(self, self->observer.observe, self->observer.user);
}

static bool create(void *call) {
    load_call *c = call;
    if (!api_require(call, c->handle, "scene") || !load(c)) return false;
    isobit_scene *self = *c->handle = calloc(1, sizeof *self);
    if (!self) return diag_out_of_memory(&c->call.diags, sizeof *self);
    self->context = c->context;
    self->from_text = c->text != NULL;
    apply_environment(self, &first_environment);
    install(c);
    return true;
}

static bool reload(void *call) {
    load_call *c = call;
    isobit_scene *self = *c->handle;
    if (!c->path && !c->text && self->from_text)
        return diag_fail(&c->call.diags, DIAG_ARGUMENT, "the scene was given as text, so it has no file to read again");
    if (!c->path) c->path = self->program->compiled->scene->path;
    if (!load(c)) return false;
    scene_adopt(c->placed, self->placed);
    self->from_text = c->text != NULL;
    install(c);
    return true;
}

static isobit_status enter_load(bool (*body)(void *), load_call *c) {
    isobit_status status = api_enter(c->context, body, &c->call);
    scene_free(c->placed);
    api_program_release(c->program);
    return status;
}

isobit_status isobit_scene_new(isobit_context *context, const char *path, const char *text, isobit_scene **scene) {
    if (scene) *scene = NULL;
    return enter_load(create, &(load_call){.context = context, .path = path, .text = text, .handle = scene});
}

isobit_status isobit_scene_reload(isobit_scene *scene, const char *path, const char *text) {
    isobit_context *context = scene ? scene->context : NULL;
    return enter_load(reload, &(load_call){.context = context, .path = path, .text = text, .handle = &scene});
}

void isobit_scene_free(isobit_scene *scene) {
    if (!scene) return;
    buffer_pool *pool = runtime_buffer_pool(atomic_load(&scene->placed)->owner);
    scene_free(scene->placed);
    buffer_pool_trim(pool); // or a result that outlives the scene would keep all the memory that its frames used
    api_program_release(scene->program);
    free(scene);
}

const isobit_scene_info *isobit_scene_describe(const isobit_scene *scene) {
    return scene ? &scene->program->info : NULL;
}

isobit_environment isobit_scene_environment(const isobit_scene *scene) {
    return scene ? scene->environment : first_environment;
}

typedef struct {
    api_scene_call on;
    const isobit_environment *environment;
} environment_call;

static bool check_positive(api_call *call, double value, const char *name) {
    return (isfinite(value) && value > 0)
           || diag_fail(&call->diags, DIAG_ARGUMENT, "`%s` must be finite and above 0", name);
}

static bool set_environment(void *call) {
    environment_call *c = call;
    if (!api_require(call, c->environment, "environment") || !check_positive(call, c->environment->fps, "fps")
        || !check_positive(call, c->environment->rate, "rate"))
        return false;
    apply_environment(c->on.self, c->environment);
    return true;
}

isobit_status isobit_scene_set_environment(isobit_scene *scene, const isobit_environment *environment) {
    return api_scene_enter(set_environment, &(environment_call){{.self = scene}, environment}.on);
}

static bool request(void *call) {
    api_scene_call *c = call;
    scene_result *result = api_find_result(c);
    if (result) scene_request(c->self->placed, result);
    return result != NULL;
}

isobit_status isobit_scene_request(isobit_scene *scene, const char *name) {
    return api_scene_enter(request, &(api_scene_call){.self = scene, .name = name});
}

int64_t isobit_scene_frame(const isobit_scene *scene) { return scene ? atomic_load(&scene->placed)->frame : 0; }

typedef struct {
    api_scene_call on;
    isobit_field **field;
} result_call;

static bool get_result(void *call) {
    result_call *c = call;
    diag_list *diags = &c->on.call.diags;
    const scene_result *result = api_require(call, c->field, "field") ? api_find_result(call) : NULL;
    if (!result) return false;
    if (!result->requested) return diag_fail(diags, DIAG_ARGUMENT, "`%s` has not been requested", result->name);
    job_field value = scene_result_value(result);
    if (!value.memory) return diag_fail(diags, DIAG_ARGUMENT, "no frame has computed `%s` yet", result->name);
    api_program *program = c->on.self->program;
    *c->field = api_field_new(program, &program->results[result->index], result->shape, value, diags);
    return *c->field != NULL;
}

isobit_status isobit_scene_result(isobit_scene *scene, const char *name, isobit_field **field) {
    if (field) *field = NULL;
    return api_scene_enter(get_result, &(result_call){{.self = scene, .name = name}, field}.on);
}

void isobit_scene_forget_results(isobit_scene *scene) {
    if (scene) scene_forget_results(scene->placed);
}

void isobit_scene_cancel(isobit_scene *scene) {
    if (!scene) return;
    scene->cancelling++;
    scene->cancelled = true;
    scene_cancel(scene->placed);
    scene->cancelling--;
}

void isobit_scene_resume(isobit_scene *scene) {
    if (!scene) return;
    scene->cancelled = false;
    scene_resume(scene->placed);
}

void isobit_scene_observe(isobit_scene *scene, isobit_observer *observe, void *user) {
    if (!scene) return;
    scene->observer = (api_observer){observe, user};
    queue_observe(atomic_load(&scene->placed)->jobs, observe ? api_report_launch : NULL, &scene->observer);
}
