// module.c: a C function for each grid kernel of a file. Its host code is left out.
#include "export/exporter.h"

static void append_parameter(text_buffer *out, const grid_parameter *parameter) {
    const char *type = export_c_type(grid_type_storage(parameter->type)), *name = parameter->name;
    if (parameter->is_slice)
        text_printf(out, "%s%s *arg_%s, size_t len_%s, ", parameter->is_mutable ? "" : "const ", type, name, name);
    else
        text_printf(out, "%s arg_%s, ", type, name);
}

static void append_scalar(text_buffer *out, const grid_parameter *parameter) {
    const char *member = parameter->type == GRID_F32   ? "f = "
                         : parameter->type == GRID_F64 ? "d = "
                         : parameter->type == GRID_U32 ? "i = (i32)"
                                                       : "i = ";
    text_printf(out, "    scalars[%u].%sarg_%s;\n", parameter->index, member, parameter->name);
}

static void add_function(exporter *self, const grid_kernel *kernel) {
    text_buffer head = {.memory = self->memory}, scalars = head, slices = head, data = head, lengths = head;
    const char *code = export_kernel(self, kernel->code, NULL);
    text_printf(&head, "bool %s(", export_public_name(self, "run", kernel->name));
    VEC_EACH (parameter, kernel->parameters) {
        append_parameter(&head, parameter);
        if (!parameter->is_slice) {
            append_scalar(&scalars, parameter);
            continue;
        }
        text_printf(&slices, "{%s, sizeof(%s), %d}, ", export_string(self, parameter->name),
                    export_c_type(grid_type_storage(parameter->type)), parameter->is_mutable);
        text_printf(&data, "(u8 *)arg_%s, ", parameter->name);
        text_printf(&lengths, "len_%s, ", parameter->name);
    }
    text_printf(&self->declarations, "%schar *error);\n", head.data);
    text_printf(&self->calls,
                "\n%schar *error) {\n    scalar scalars[%u] = {{0}};\n%s"
                "    return call_on_slices(&%s, scalars, %s, (u8 *[]){%sNULL}, (size_t[]){%s0}, error);\n}\n",
                head.data, export_scalar_count(kernel->code), text_string(&scalars), code,
                export_array(self, "slice", &slices, "{0}"), text_string(&data), text_string(&lengths));
}

bool export_c_kernels(arena *memory, const char *name, const grid_module *module, export_files *out, diag_list *diags) {
    exporter self;
    if (!export_begin(&self, memory, name, diags)) return false;
    export_append_support(
        &self, &self.declarations,
        "// Each runs a kernel in place, and may be called from any thread. After a trap it returns false, what it\n"
        "// could write is unspecified, and the message is in `error`: NULL, or room for PREFIX_ERROR_SIZE bytes.\n");
    VEC_EACH (kernel, module->kernels) add_function(&self, *kernel);
    *out = export_finish(&self, export_slices_support, NULL);
    return true;
}
