// text.c: names, literals, and the frame of both files.
#include "backend/gpu/print/dialect.h"
#include "export/exporter.h"
#include "ir/failure.h"
#include "lower/failure_key.h"

#include <ctype.h>
#include <string.h>

#define EMBED(name, includes)                                                                  \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" includes \
            ".byte 0\n.popsection");                                                           \
    extern const char name[]
#define SUPPORT(file) ".incbin \"export/support/" file "\"\n"
#define PORTABLE(file) ".incbin \"portable/" file "\"\n"
EMBED(export_prelude_support, SUPPORT("prelude.h"));
EMBED(export_kernels_support, SUPPORT("report.h") PORTABLE("failure.h") PORTABLE("order.h") SUPPORT("kernels.h"));
EMBED(export_slices_support, SUPPORT("slices.h"));
EMBED(export_scenes_support, PORTABLE("decimal.h") SUPPORT("scene_types.h") PORTABLE("placed.h") PORTABLE("domain.h")
                                 PORTABLE("passes.h") PORTABLE("steps.h") SUPPORT("scene_host.h"));
EMBED(export_scene_header, SUPPORT("scene_header.h"));
EMBED(export_scene_calls, SUPPORT("scene_calls.h"));

// A message has no more strings than this, and no more other text.
enum { STRINGS_PER_MESSAGE = 6, MESSAGE_FILLING_BYTES = 512 };

static char *as_identifier(char *text) {
    for (char *letter = text; *letter; letter++)
        if (!isascii(*letter) || !isalnum(*letter)) *letter = '_';
    return text;
}

bool export_begin(exporter *self, arena *memory, const char *name, diag_list *diags) {
    text_buffer empty = {.memory = memory};
    const char *prefix = as_identifier(text_copy(memory, name, strlen(name)));
    *self = (exporter){memory, name, prefix, empty, empty, empty, .names = 0};
    bool is_fit = isalpha(*prefix);
    for (size_t i = 0; name[i]; i++) is_fit &= name[i] == prefix[i] || strchr("-. ", name[i]);
    return is_fit
           || diag_fail(diags, DIAG_ARGUMENT,
                        "`%s` cannot start names in C: it must be a letter and then letters, digits, `_`, `-` or `.`",
                        name);
}

void export_append_support(const exporter *self, text_buffer *out, const char *support) {
    static const char mark[] = "PREFIX";
    for (const char *found; (found = strstr(support, mark)); support = found + strlen(mark)) {
        text_append_bytes(out, support, (size_t)(found - support));
        text_append(out, self->prefix);
    }
    text_append(out, support);
}

export_files export_finish(const exporter *self, const char *before, const char *after) {
    export_files files = {{.memory = self->memory}, {.memory = self->memory}};
    const char *prefix = self->prefix;
    text_printf(&files.header,
                "// Written by `isobit export-c`. Compile %s.c as C11 or later, and link with -lm.\n"
                "#ifndef %s_ISOBIT_H\n#define %s_ISOBIT_H\n\n"
                "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n"
                "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                "enum { %s_ERROR_SIZE = %zu }; // holds any message\n\n"
                "%s\n#ifdef __cplusplus\n}\n#endif\n#endif\n",
                self->name, prefix, prefix, prefix, self->longest_string * STRINGS_PER_MESSAGE + MESSAGE_FILLING_BYTES,
                text_string(&self->declarations));
    text_printf(&files.source,
                "// Written by `isobit export-c`.\n#include \"%s.h\"\n\n"
                "enum { ERROR_BYTES = %s_ERROR_SIZE, KEY_LEVEL_SHIFT = %d };\n"
                "enum { FIELD_AMBIENT_COUNT = %d, FIELD_FRAME = %d, FIELD_PASS = %d };\n\n",
                self->name, prefix, LOWER_KEY_LEVEL_SHIFT, FIELD_AMBIENT_COUNT, FIELD_FRAME, FIELD_PASS);
    text_printf(&files.source, "%s%s%s%s\n// ---- The program ----\n%s", export_prelude_support, gpu_half_prelude,
                export_kernels_support, before, text_string(&self->code));
    if (after) export_append_support(self, &files.source, after);
    text_append(&files.source, text_string(&self->calls));
    return files;
}

// Question marks are escaped, since two of them may start a trigraph.
const char *export_string(exporter *self, const char *text) {
    if (!text) return "NULL";
    self->longest_string = MAX(self->longest_string, strlen(text));
    text_buffer out = {.memory = self->memory};
    text_append(&out, "\"");
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        text_printf(&out, *next < ' ' || *next > '~' ? "\\%03o" : strchr("\"\\?", *next) ? "\\%c" : "%c", *next);
    text_append(&out, "\"");
    return out.data;
}

const char *export_place(exporter *self, source_span where) {
    text_buffer place = {.memory = self->memory};
    ir_append_place(&place, where);
    return export_string(self, text_string(&place));
}

const char *export_fresh_name(exporter *self, const char *stem) {
    return text_format(self->memory, "%s%u", stem, self->names++);
}

// `a.b` and `a_b` would meet.
const char *export_public_name(exporter *self, const char *verb, const char *name) {
    char *made = as_identifier(text_format(self->memory, "%s_%s_%s", self->prefix, verb, name));
    while (table_find(&self->public_names, made, strlen(made))) made = text_format(self->memory, "%s_", made);
    return *table_slot(self->memory, &self->public_names, made, strlen(made)) = made;
}

const char *export_array(exporter *self, const char *type, const text_buffer *items, const char *last) {
    const char *name = export_fresh_name(self, "list");
    text_printf(&self->code, "static const %s %s[] = {%s%s};\n", type, name, text_string(items), last);
    return name;
}

const char *export_c_type(ir_storage storage) {
    switch (storage) {
    case IR_AS_BOOL: return "bool";
    case IR_AS_I32: return "int32_t";
    case IR_AS_I64: return "int64_t";
    case IR_AS_F32: return "float";
    case IR_AS_F64: return "double";
    case IR_AS_U32: return "uint32_t";
    case IR_AS_I8: return "int8_t";
    case IR_AS_I16: return "int16_t";
    case IR_AS_U8:
    case IR_AS_UNORM8: return "uint8_t";
    case IR_AS_U16:
    case IR_AS_UNORM16:
    case IR_AS_F16: return "uint16_t";
    }
    UNREACHABLE();
}
