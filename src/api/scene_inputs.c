// scene_inputs.c: what the caller gives a scene: inputs and params. A call that fails leaves the old value in place.
#include "api/array.h"
#include "api/field.h"
#include "api/port.h"
#include "api/scene.h"

#include <string.h>

// A param of up to this many scalars is set without allocating.
enum { SMALL_PARAM = 32 };

typedef struct {
    api_scene_call on;
    const isobit_owner *owner; // NULL once a buffer has taken it over
    job_field value;           // released when the call ends
    union {
        const void *data;
        const isobit_array *array;
        const isobit_field *field;
    };
} bind_call;

static size_t bytes_of(const bind_call *c, const scene_input *input) {
    return (size_t)ir_extent_count(c->value.extent) * input->source->shape.layout.bytes;
}

static bool borrow(bind_call *c, const scene_input *input, const void *data, bool on_device) {
    const scene *placed = c->on.self->placed;
    isobit_owner owner = c->owner ? *c->owner : (isobit_owner){0};
    c->value.memory = (on_device ? buffer_borrow_from_device : buffer_borrow)(
        placed->owner, (void *)data, bytes_of(c, input), owner.release, owner.data, &c->on.call.diags);
    if (c->value.memory) c->owner = NULL;
    return c->value.memory != NULL;
}

static bool bind_memory(void *call) {
    bind_call *c = call;
    scene_input *input = api_find_input(call);
    if (!input) return false;
    api_label what = api_label_of("input", input->name);
    if (!api_check_extent(call, c->value.extent, input->source->shape.axes, what.text)) return false;
    if (bytes_of(c, input) && !api_require(call, c->data, "data")) return false;
    size_t alignment = api_layout_alignment(input->source->shape.layout);
    if ((uintptr_t)c->data % alignment)
        return diag_fail(&c->on.call.diags, DIAG_ARGUMENT, "the memory for input `%s` is not aligned to %zu bytes",
                         input->name, alignment);
    return borrow(c, input, c->data, false) && scene_bind(c->on.self->placed, input, c->value, &c->on.call.diags);
}

static bool bind_array(void *call) {
    bind_call *c = call;
    scene_input *input = api_find_input(call);
    if (!input) return false;
    const isobit_port *port = &c->on.self->program->info.inputs[input->index];
    api_label what = api_label_of("input", input->name);
    if (!api_array_extent(call, c->array, port, what.text, &c->value.extent)) return false;
    scene *placed = c->on.self->placed;
    ir_layout layout = input->source->shape.layout;
    bool ok = api_array_is_dense(c->array, layout)
                  ? borrow(c, input, c->array->data, c->array->on_device)
                  : api_copy_array(call, placed->owner, c->array, layout, what.text, &c->value);
    return ok && scene_bind(placed, input, c->value, &c->on.call.diags);
}

static bool bind_field(void *call) {
    bind_call *c = call;
    scene_input *input = api_find_input(call);
    if (!input || !api_require(call, c->field, "field")) return false;
    if (field_shapes_match(&input->source->shape, c->field->shape))
        return scene_bind(c->on.self->placed, input, c->field->value, &c->on.call.diags);
    return diag_fail(&c->on.call.diags, DIAG_ARGUMENT, "input `%s` is %s, and the field is %s", input->name,
                     c->on.self->program->info.inputs[input->index].type,
                     field_shape_text(api_scratch(call), c->field->shape));
}

static isobit_status bind(bool (*body)(void *), bind_call *c) {
    isobit_status status = api_scene_enter(body, &c->on);
    buffer_release(c->value.memory);
    if (c->owner && c->owner->release) c->owner->release(c->owner->data);
    return status;
}

isobit_status isobit_scene_bind(isobit_scene *scene, const char *input, const void *data, isobit_extent extent,
                                const isobit_owner *owner) {
    job_field value = {.extent = {{extent.width, extent.height, extent.depth}}};
    return bind(bind_memory, &(bind_call){{.self = scene, .name = input}, owner, value, .data = data});
}

isobit_status isobit_scene_bind_array(isobit_scene *scene, const char *input, const isobit_array *array,
                                      const isobit_owner *owner) {
    return bind(bind_array, &(bind_call){{.self = scene, .name = input}, owner, .array = array});
}

isobit_status isobit_scene_bind_field(isobit_scene *scene, const char *input, isobit_field *field) {
    return bind(bind_field, &(bind_call){{.self = scene, .name = input}, .field = field});
}

static bool freeze(void *call) {
    const scene_input *input = api_find_input(call);
    if (input && input->bound.memory && buffer_is_borrowed(input->bound.memory)) buffer_freeze(input->bound.memory);
    return input;
}

isobit_status isobit_scene_freeze(isobit_scene *scene, const char *input) {
    return api_scene_enter(freeze, &(api_scene_call){.self = scene, .name = input});
}

typedef struct {
    api_scene_call on;
    union {
        const void *value;
        void *copy;
        const char *text;
        const isobit_array *array;
    };
    size_t bytes;
} param_call;

// Room for a param's scalars, and so for its record.
static ir_scalar *room_for(param_call *c, const scene_param *param, ir_scalar small[SMALL_PARAM]) {
    size_t count = param->layout.count;
    return count <= SMALL_PARAM ? small : NEW_ARRAY(api_scratch(&c->on.call), ir_scalar, count);
}

static bool set_from_record(param_call *c, scene_param *param, const char *record) {
    ir_scalar small[SMALL_PARAM], *scalars = room_for(c, param, small);
    for (uint32_t i = 0; i < param->layout.count; i++)
        scalars[i] = ir_load_scalar(param->layout.parts[i].storage, record + param->layout.parts[i].offset);
    scene_set_param(c->on.self->placed, param, scalars);
    return true;
}

// The param, if the caller's memory is just one element of it.
static scene_param *find_param_of_size(param_call *c) {
    scene_param *param = api_find_param(&c->on);
    if (!param || !api_require(&c->on.call, c->value, "value")) return NULL;
    if (c->bytes == param->layout.bytes) return param;
    diag_fail(&c->on.call.diags, DIAG_ARGUMENT, "param `%s` is %s, which takes %u bytes, not %zu", c->on.name,
              c->on.self->program->info.params[param->index].type, param->layout.bytes, c->bytes);
    return NULL;
}

static bool set_param(void *call) {
    param_call *c = call;
    scene_param *param = find_param_of_size(c);
    return param && set_from_record(c, param, c->value);
}

static bool get_param(void *call) {
    param_call *c = call;
    const scene_param *param = find_param_of_size(c);
    const ir_scalar *scalars = param ? scene_param_value(c->on.self->placed, param, &c->on.call.diags) : NULL;
    if (!scalars) return false;
    memset(c->copy, 0, c->bytes);
    for (uint32_t i = 0; i < param->layout.count; i++)
        ir_store_scalar(param->layout.parts[i].storage, (char *)c->copy + param->layout.parts[i].offset, scalars[i]);
    return true;
}

static bool set_param_text(void *call) {
    param_call *c = call;
    scene_param *param = api_find_param(call);
    if (!param || !api_require(call, c->text, "text")) return false;
    ir_scalar small[SMALL_PARAM], *scalars = room_for(c, param, small);
    const char *place = text_format(api_scratch(call), "<param %s>", c->on.name);
    const field_scene *source = c->on.self->program->compiled->scene;
    if (!field_evaluate(source, param->source->type, place, c->text, scalars, &c->on.call.diags)) return false;
    scene_set_param(c->on.self->placed, param, scalars);
    return true;
}

static bool set_param_array(void *call) {
    param_call *c = call;
    scene_param *param = api_find_param(call);
    if (!param) return false;
    api_label what = api_label_of("param", c->on.name);
    ir_scalar small[SMALL_PARAM], *record = room_for(c, param, small);
    if (!api_check_shape(call, c->array, &c->on.self->program->info.params[param->index], what.text)) return false;
    const isobit_array *array = api_array_on_host(call, c->on.self->placed->owner, c->array);
    return array && api_array_convert(array, param->layout, record, what.text, &c->on.call.diags)
           && set_from_record(c, param, (const char *)record);
}

isobit_status isobit_scene_set_param(isobit_scene *scene, const char *param, const void *value, size_t bytes) {
    return api_scene_enter(set_param, &(param_call){{.self = scene, .name = param}, .value = value, .bytes = bytes}.on);
}

isobit_status isobit_scene_set_param_text(isobit_scene *scene, const char *param, const char *text) {
    return api_scene_enter(set_param_text, &(param_call){{.self = scene, .name = param}, .text = text}.on);
}

isobit_status isobit_scene_set_param_array(isobit_scene *scene, const char *param, const isobit_array *array) {
    return api_scene_enter(set_param_array, &(param_call){{.self = scene, .name = param}, .array = array}.on);
}

isobit_status isobit_scene_param(isobit_scene *scene, const char *param, void *value, size_t bytes) {
    return api_scene_enter(get_param, &(param_call){{.self = scene, .name = param}, .copy = value, .bytes = bytes}.on);
}
