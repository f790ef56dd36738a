// field.c: the handles of results, and their text.
#include "api/field.h"

#include "api/number.h"

#include <stdlib.h>

enum { PIECE_BYTES = 1 << 16 };

isobit_field *api_field_new(api_program *program, const isobit_port *port, const field_shape *shape, job_field value,
                            diag_list *diags) {
    isobit_field *field = malloc(sizeof *field);
    if (!field) {
        diag_out_of_memory(diags, sizeof *field);
        return NULL;
    }
    const int64_t *side = value.extent.side;
    *field = (isobit_field){
        .references = 1,
        .program = api_program_retain(program),
        .shape = shape,
        .value = {buffer_retain(value.memory), value.extent},
        .info = {port->element,
                 port->axes,
                 {side[0], side[1], side[2]},
                 ir_extent_count(value.extent),
                 buffer_bytes(value.memory)},
    };
    return field;
}

isobit_field *isobit_field_retain(isobit_field *field) {
    if (field) atomic_fetch_add_explicit(&field->references, 1, memory_order_relaxed);
    return field;
}

void isobit_field_release(isobit_field *field) {
    if (!field || atomic_fetch_sub_explicit(&field->references, 1, memory_order_acq_rel) > 1) return;
    buffer_release(field->value.memory);
    api_program_release(field->program);
    free(field);
}

const isobit_field_info *isobit_field_describe(const isobit_field *field) { return field ? &field->info : NULL; }

bool isobit_field_is_shared(const isobit_field *field) {
    return !field || field->references > 1 || buffer_references(field->value.memory) > 1;
}

static isobit_context *context_of(const isobit_field *field) { return field ? field->program->context : NULL; }

typedef struct {
    api_call call;
    isobit_field *field;
    const void **data;
} data_call;

// The caller may write to a field that it alone holds, so no other copy of that may be trusted again.
static bool get_data(void *call) {
    data_call *c = call;
    buffer *memory = c->field->value.memory;
    if (!api_require(call, c->data, "data") || !(*c->data = buffer_host(memory, BUFFER_READ, &c->call.diags)))
        return false;
    if (!isobit_field_is_shared(c->field) && !c->field->is_exposed) buffer_leave_devices(memory);
    return true;
}

static bool get_device_data(void *call) {
    data_call *c = call;
    diag_list *diags = &c->call.diags;
    if (!api_require(call, c->data, "data")) return false;
    const runtime_device *cuda = runtime_start_cuda(api_runtime(context_of(c->field), diags), diags);
    buffer_access access = isobit_field_is_shared(c->field) ? BUFFER_READ : BUFFER_UPDATE;
    c->field->is_exposed = true;
    gpu_block *block = cuda ? buffer_device(c->field->value.memory, cuda->handle, access, diags) : NULL;
    return block && (*c->data = gpu_expose(block));
}

isobit_status isobit_field_device_data(isobit_field *field, const void **data) {
    if (data) *data = NULL;
    return api_enter(context_of(field), get_device_data, &(data_call){.field = field, .data = data}.call);
}

isobit_status isobit_field_data(isobit_field *field, const void **data) {
    if (data) *data = NULL;
    return api_enter(context_of(field), get_data, &(data_call){.field = field, .data = data}.call);
}

typedef struct {
    api_call call;
    const isobit_field *field;
    isobit_writer *write;
    void *user;
    text_buffer text;
    const char *element; // the one being printed
} printer;

static void flush(printer *p) {
    if (p->text.length) p->write(p->user, p->text.data, p->text.length);
    p->text.length = 0;
}

static void print_scalar(text_buffer *out, isobit_scalar scalar, const char *data) {
    bool is_unorm = scalar == ISOBIT_UNORM8 || scalar == ISOBIT_UNORM16;
    if (scalar == ISOBIT_BOOL)
        text_append(out, *data ? "true" : "false");
    else if (scalar == ISOBIT_F64)
        text_append_double(out, isobit_scalar_value(scalar, data));
    else if (api_numbers[scalar].is_float || is_unorm)
        text_append_float(out, (float)isobit_scalar_value(scalar, data));
    else
        text_printf(out, "%lld", (long long)api_load_number(scalar, data, false));
}

static void print_value(printer *p, const isobit_type *type, const isobit_part *parts) {
    if (type->kind == ISOBIT_TYPE_SCALAR) {
        print_scalar(&p->text, parts->scalar, p->element + parts->offset);
        return;
    }
    text_append(&p->text, type->item ? "[" : "{");
    for (size_t i = 0; i < type->length; i++) {
        const isobit_type *item = type->item ? type->item : type->members[i];
        if (i) text_append(&p->text, ", ");
        if (!type->item) text_printf(&p->text, "%s: ", type->member_names[i]);
        print_value(p, item, parts);
        parts += item->scalar_count;
    }
    text_append(&p->text, type->item ? "]" : "}");
}

static void print_axes(printer *p, uint32_t axes) {
    const isobit_element *element = p->field->info.element;
    if (p->text.length >= PIECE_BYTES) flush(p);
    if (!axes) {
        print_value(p, element->type, element->parts);
        p->element += element->bytes;
        return;
    }
    text_append(&p->text, "[");
    for (int64_t i = 0; i < p->field->value.extent.side[axes - 1]; i++) {
        if (i) text_append(&p->text, ", ");
        print_axes(p, axes - 1);
    }
    text_append(&p->text, "]");
}

static bool print_field(void *call) {
    printer *p = call;
    if (!api_require(call, p->write, "write")) return false;
    p->element = buffer_host(p->field->value.memory, BUFFER_READ, &p->call.diags);
    if (!p->element) return false;
    p->text.memory = api_scratch(call);
    print_axes(p, p->field->info.axes);
    flush(p);
    return true;
}

isobit_status isobit_field_print(isobit_field *field, isobit_writer *write, void *user) {
    return api_enter(context_of(field), print_field, &(printer){.field = field, .write = write, .user = user}.call);
}
