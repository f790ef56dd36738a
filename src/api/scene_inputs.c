// scene_inputs.c: what the caller gives a scene: inputs and params. A call that fails leaves the old value in place.
#include "api/array.h"
#include "api/field.h"
#include "api/scene.h"

#include <string.h>

// A param of up to this many scalars is set without allocating.
enum { SMALL_PARAM = 32, LABEL_BYTES = 128 };

// "input `photo`", for messages.
typedef struct {
    char text[LABEL_BYTES];
} label;

static label label_of(const char *kind, const char *name) {
    label made;
    char *end = stpcpy(stpcpy(made.text, kind), " `");
    end = mempcpy(end, name, strnlen(name, LABEL_BYTES / 2));
    memcpy(end, "`", sizeof "`");
    return made;
}

// After the port's own axes come those of the element, of which the last may stand for all that are left.
static bool fits_port(const isobit_array *array, const isobit_port *port) {
    const isobit_element *element = port->element;
    if (array->rank < port->axes) return false;
    size_t scalars = array->part_count;
    for (size_t axis = port->axes, inner = 0; axis < array->rank; axis++, inner++) {
        bool is_elements = inner < element->rank && array->shape[axis] == element->shape[inner];
        if (!is_elements && axis + 1 < array->rank) return false;
        scalars *= array->shape[axis];
    }
    return scalars == element->part_count;
}

static void append_sides(text_buffer *out, const int64_t *sides, size_t count, bool continues) {
    for (size_t i = 0; i < count; i++) text_printf(out, "%s%lld", i || continues ? ", " : "", (long long)sides[i]);
}

static size_t scalars_per_item(const isobit_element *element) {
    size_t scalars = element->part_count;
    for (size_t axis = 0; axis < element->rank; axis++) scalars /= element->shape[axis];
    return scalars;
}

static bool check_array(api_call *call, const isobit_array *array, const isobit_port *port, const char *what) {
    static const char *const axes[] = {"", "n", "height, width", "depth, height, width"};
    if (!api_array_check(array, what, &(size_t){0}, &call->diags)) return false;
    if (fits_port(array, port)) return true;
    text_buffer text = {.memory = api_scratch(call)};
    text_printf(&text, "%s is %s, so it needs an array of shape [%s", what, port->type, axes[port->axes]);
    append_sides(&text, port->element->shape, port->element->rank, port->axes > 0);
    text_append(&text, "]");
    if (*port->element->dtype == '[') text_printf(&text, " of records of %zu scalars", scalars_per_item(port->element));
    text_append(&text, ", not [");
    append_sides(&text, array->shape, array->rank, false);
    text_append(&text, "]");
    if (array->part_count != 1) text_printf(&text, " of records of %zu scalars", array->part_count);
    return diag_fail(&call->diags, DIAG_ARGUMENT, "%s", text_string(&text));
}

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

static bool check_extent(bind_call *c, const scene_input *input) {
    const char *fault = scene_extent_fault(c->value.extent, input->source->shape.axes);
    const int64_t *side = c->value.extent.side;
    return !fault
           || diag_fail(&c->on.call.diags, DIAG_ARGUMENT, "input `%s` is given as %lld x %lld x %lld, but %s",
                        input->name, (long long)side[0], (long long)side[1], (long long)side[2], fault);
}

static size_t bytes_of(const bind_call *c, const scene_input *input) {
    return (size_t)ir_extent_count(c->value.extent) * input->source->shape.layout.bytes;
}

static bool borrow(bind_call *c, const scene_input *input, const void *data) {
    const scene *placed = c->on.self->placed;
    isobit_owner owner = c->owner ? *c->owner : (isobit_owner){0};
    c->value.memory =
        buffer_borrow(placed->owner, (void *)data, bytes_of(c, input), owner.release, owner.data, &c->on.call.diags);
    if (c->value.memory) c->owner = NULL;
    return c->value.memory != NULL;
}

static bool convert(bind_call *c, const scene_input *input, const char *what) {
    const scene *placed = c->on.self->placed;
    diag_list *diags = &c->on.call.diags;
    c->value.memory = buffer_new(placed->owner, bytes_of(c, input), diags);
    void *elements = c->value.memory ? buffer_host(c->value.memory, BUFFER_WRITE, diags) : NULL;
    return elements && api_array_convert(c->array, input->source->shape.layout, elements, what, diags);
}

static bool bind_memory(void *call) {
    bind_call *c = call;
    scene_input *input = api_find_input(call);
    if (!input || !check_extent(c, input)) return false;
    if (bytes_of(c, input) && !api_require(call, c->data, "data")) return false;
    size_t alignment = api_layout_alignment(input->source->shape.layout);
    if ((uintptr_t)c->data % alignment)
        return diag_fail(&c->on.call.diags, DIAG_ARGUMENT, "the memory for input `%s` is not aligned to %zu bytes",
                         input->name, alignment);
    return borrow(c, input, c->data) && scene_bind(c->on.self->placed, input, c->value, &c->on.call.diags);
}

static bool bind_array(void *call) {
    bind_call *c = call;
    scene_input *input = api_find_input(call);
    if (!input) return false;
    const isobit_port *port = &c->on.self->program->info.inputs[input->index];
    label what = label_of("input", input->name);
    if (!check_array(call, c->array, port, what.text)) return false;
    for (unsigned axis = 0; axis < IR_MAX_AXES; axis++)
        c->value.extent.side[axis] = axis < port->axes ? c->array->shape[port->axes - 1 - axis] : 1;
    if (!check_extent(c, input)) return false;
    bool is_dense = api_array_is_dense(c->array, input->source->shape.layout);
    return (is_dense ? borrow(c, input, c->array->data) : convert(c, input, what.text))
           && scene_bind(c->on.self->placed, input, c->value, &c->on.call.diags);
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

typedef struct {
    api_scene_call on;
    union {
        const void *value;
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

static bool set_param(void *call) {
    param_call *c = call;
    scene_param *param = api_find_param(call);
    if (!param || !api_require(call, c->value, "value")) return false;
    if (c->bytes == param->layout.bytes) return set_from_record(c, param, c->value);
    return diag_fail(&c->on.call.diags, DIAG_ARGUMENT, "param `%s` is %s, which takes %u bytes, not %zu", c->on.name,
                     c->on.self->program->info.params[param->index].type, param->layout.bytes, c->bytes);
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
    label what = label_of("param", c->on.name);
    ir_scalar small[SMALL_PARAM], *record = room_for(c, param, small);
    return check_array(call, c->array, &c->on.self->program->info.params[param->index], what.text)
           && api_array_convert(c->array, param->layout, record, what.text, &c->on.call.diags)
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
