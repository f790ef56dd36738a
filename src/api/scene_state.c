// scene_state.c: the public calls that read and replace a scene's state. One that fails changes nothing.
#include "api/field.h"
#include "api/port.h"
#include "api/scene.h"

static bool reset(void *call) {
    api_scene_call *c = call;
    scene_reset(c->self->placed);
    return true;
}

isobit_status isobit_scene_reset(isobit_scene *scene) {
    return api_scene_enter(reset, &(api_scene_call){.self = scene});
}

static bool save_state(void *call) {
    api_scene_call *c = call;
    return api_require(call, c->name, "path") && scene_save(c->self->placed, c->name, &c->call.diags);
}

isobit_status isobit_scene_save_state(isobit_scene *scene, const char *path) {
    return api_scene_enter(save_state, &(api_scene_call){.self = scene, .name = path});
}

static bool load_state(void *call) {
    api_scene_call *c = call;
    return api_require(call, c->name, "path") && scene_load(c->self->placed, c->name, &c->call.diags);
}

isobit_status isobit_scene_load_state(isobit_scene *scene, const char *path) {
    return api_scene_enter(load_state, &(api_scene_call){.self = scene, .name = path});
}

typedef struct {
    api_scene_call on;
    isobit_field **field;
} get_call;

static bool get_state(void *call) {
    get_call *c = call;
    const scene_cell *cell = api_require(call, c->field, "field") ? api_find_cell(call) : NULL;
    if (!cell) return false;
    if (!cell->value->memory) return true;
    api_program *program = c->on.self->program;
    *c->field =
        api_field_new(program, &program->info.states[cell->index], cell->shape, *cell->value, &c->on.call.diags);
    return *c->field != NULL;
}

isobit_status isobit_scene_state(isobit_scene *scene, const char *name, isobit_field **field) {
    if (field) *field = NULL;
    return api_scene_enter(get_state, &(get_call){{.self = scene, .name = name}, field}.on);
}

typedef struct {
    api_scene_call on;
    int64_t frame;
    const isobit_named_array *fields;
    size_t count;
    job_field *values; // by cell
} set_call;

static void release_value(void *value) { buffer_release(((job_field *)value)->memory); }

static bool convert_field(set_call *c, const isobit_named_array *given) {
    api_call *call = &c->on.call;
    c->on.name = given->name;
    const scene_cell *cell = api_find_cell(&c->on);
    if (!cell) return false;
    api_label what = api_label_of("state", cell->name);
    job_field *value = &c->values[cell->index];
    if (value->memory) return diag_fail(&call->diags, DIAG_ARGUMENT, "%s is given twice", what.text);
    arena_defer(api_scratch(call), release_value, value);
    const scene *placed = c->on.self->placed;
    return api_array_extent(call, given->array, &c->on.self->program->info.states[cell->index], what.text,
                            &value->extent)
           && api_copy_array(call, placed->owner, given->array, cell->shape->layout, what.text, value);
}

static bool set_state(void *call) {
    set_call *c = call;
    scene *placed = c->on.self->placed;
    if (c->count && !api_require(call, c->fields, "fields")) return false;
    if (c->frame < 0 || c->frame > SCENE_MAX_FRAME)
        return diag_fail(&c->on.call.diags, DIAG_ARGUMENT, "`frame` cannot be %lld", (long long)c->frame);
    c->values = NEW_ARRAY(api_scratch(call), job_field, placed->cells.count);
    for (size_t i = 0; i < c->count; i++)
        if (!convert_field(c, &c->fields[i])) return false;
    scene_set_state(placed, c->frame, c->values);
    return true;
}

isobit_status isobit_scene_set_state(isobit_scene *scene, int64_t frame, const isobit_named_array *fields,
                                     size_t count) {
    return api_scene_enter(set_state, &(set_call){.on = {.self = scene}, frame, fields, count}.on);
}
