// port.c: checks the shapes of arrays against ports, and words the refusals.
#include "api/port.h"

#include "api/array.h"
#include "base/table.h"

#include <string.h>

api_label api_label_of(const char *kind, const char *name) {
    api_label made;
    char *end = stpcpy(stpcpy(made.text, kind), " `");
    end = mempcpy(end, name, strnlen(name, sizeof made.text / 2));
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

// Such an array would be taken in silence, with its members exchanged.
static bool has_shuffled_members(api_call *call, const char *names, const isobit_type *type) {
    while (type->item) type = type->item;
    if (!names || type->kind != ISOBIT_TYPE_STRUCT) return false;
    table members = {0};
    for (const char *const *name = type->member_names; name < type->member_names + type->length; name++)
        *table_slot(api_scratch(call), &members, *name, strlen(*name)) = (void *)name;
    bool is_moved = false;
    for (size_t i = 0; i < type->length; i++) {
        size_t length = strcspn(names, ",");
        const char *const *member = table_find(&members, names, length);
        if (!member) return false;
        is_moved |= member != type->member_names + i;
        names += length + (names[length] == ',');
    }
    return is_moved;
}

bool api_check_shape(api_call *call, const isobit_array *array, const isobit_port *port, const char *what) {
    static const char *const axes[] = {"", "n", "height, width", "depth, height, width"};
    if (!api_array_check(array, what, &(size_t){0}, &call->diags)) return false;
    if (has_shuffled_members(call, array->member_names, port->element->type))
        return diag_fail(&call->diags, DIAG_ARGUMENT,
                         "%s is %s, so its members must come in the order of %s, and not as %s", what, port->type,
                         port->element->dtype, array->member_names);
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

bool api_check_extent(api_call *call, ir_extent extent, uint32_t axes, const char *what) {
    const char *fault = scene_extent_fault(extent, axes);
    return !fault
           || diag_fail(&call->diags, DIAG_ARGUMENT, "%s is given as %lld x %lld x %lld, but %s", what,
                        (long long)extent.side[0], (long long)extent.side[1], (long long)extent.side[2], fault);
}

bool api_array_extent(api_call *call, const isobit_array *array, const isobit_port *port, const char *what,
                      ir_extent *extent) {
    if (!api_check_shape(call, array, port, what)) return false;
    for (unsigned axis = 0; axis < IR_MAX_AXES; axis++)
        extent->side[axis] = axis < port->axes ? array->shape[port->axes - 1 - axis] : 1;
    return api_check_extent(call, *extent, port->axes, what);
}

bool api_refuse_extent(api_call *call, const isobit_array *array, const isobit_port *port, const char *what,
                       ir_extent wanted) {
    text_buffer text = {.memory = api_scratch(call)};
    text_printf(&text, "%s needs an array of shape [", what);
    for (unsigned axis = port->axes; axis--;) append_sides(&text, &wanted.side[axis], 1, axis + 1 < port->axes);
    append_sides(&text, port->element->shape, port->element->rank, true);
    text_append(&text, "], not [");
    append_sides(&text, array->shape, array->rank, false);
    return diag_fail(&call->diags, DIAG_ARGUMENT, "%s]", text_string(&text));
}

bool api_copy_array(api_call *call, runtime *owner, const isobit_array *array, ir_layout layout, const char *what,
                    job_field *value) {
    if (!(array = api_array_on_host(call, owner, array))) return false;
    value->memory = buffer_new(owner, (size_t)ir_extent_count(value->extent) * layout.bytes, &call->diags);
    void *elements = value->memory ? buffer_host(value->memory, BUFFER_WRITE, &call->diags) : NULL;
    return elements && api_array_convert(array, layout, elements, what, &call->diags);
}
