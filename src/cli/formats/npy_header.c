// npy_header.c: parses a .npy header. A structured dtype is flattened to its scalars and the outermost names.
// Nesting and the size of an item are bounded, so any text is dealt with in time proportional to its length.
#include "cli/formats/npy_header.h"

#include "cli/system/report.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 256, MAX_ITEM_SCALARS = 1 << 16, MAX_ITEM_BYTES = 1 << 24 };

typedef struct {
    const char *path, *start, *at;
    dataset *out;
    bool fortran_order;
} parser;

typedef struct {
    const char *text;
    size_t length;
} quoted;

typedef struct {
    int64_t sides[DATASET_MAX_RANK];
    size_t rank;
} axes;

static bool expected(const parser *self, const char *what) {
    return report_file_error(self->path, "the .npy header is damaged: expected %s at character %td", what,
                             self->at - self->start + 1);
}

static bool item_too_large(const parser *self) {
    return report_file_error(self->path, "its dtype is past the limit of 64 KiB an element");
}

static char peek(parser *self) {
    while (isspace((unsigned char)*self->at)) self->at++;
    return *self->at;
}

static bool accept(parser *self, const char *token) {
    if (!peek(self) || strncmp(self->at, token, strlen(token)) != 0) return false;
    self->at += strlen(token);
    return true;
}

static bool expect(parser *self, const char *token) {
    char what[16];
    snprintf(what, sizeof what, "`%s`", token);
    return accept(self, token) || expected(self, what);
}

// After an item of a list: a comma, unless the list ends here.
static bool expect_separator(parser *self, char closer) { return peek(self) == closer || expect(self, ","); }

static bool is_word(quoted string, const char *word) {
    return string.length == strlen(word) && memcmp(string.text, word, string.length) == 0;
}

// string = "u"? quote characters quote
static bool parse_string(parser *self, quoted *out) {
    accept(self, "u"); // as Python 2 wrote them
    char quote = peek(self);
    if (quote != '\'' && quote != '"') return expected(self, "a string");
    out->text = ++self->at;
    for (; *self->at != quote; self->at++) {
        if (*self->at == '\\') self->at++;
        if (!*self->at) return expected(self, "the end of a string");
    }
    out->length = (size_t)(self->at++ - out->text);
    return true;
}

// axes = "(" { digits "L"? "," } ")"
static bool parse_axes(parser *self, axes *out) {
    out->rank = 0;
    if (!expect(self, "(")) return false;
    while (!accept(self, ")")) {
        if (out->rank == DATASET_MAX_RANK) return expected(self, "at most 64 axes");
        if (!isdigit((unsigned char)peek(self))) return expected(self, "the length of an axis");
        char *end;
        out->sides[out->rank++] = strtoll(self->at, &end, 10); // one that saturates is refused for its size
        self->at = end;
        accept(self, "L");
        if (!expect_separator(self, ')')) return false;
    }
    return true;
}

static bool refuse_type(const parser *self, quoted type, char kind) {
    const char *held = "unknown values";
    if (kind == 'c')
        held = "complex numbers";
    else if (kind == 'O')
        held = "Python objects";
    else if (kind == 'S' || kind == 'U')
        held = "text";
    else if (kind == 'M' || kind == 'm')
        held = "times";
    return report_file_error(self->path, "its dtype '%.*s' holds %s; only booleans, integers and floats can be read",
                             (int)(type.length < 16 ? type.length : 16), type.text, held);
}

// A type is like '<f4': a byte order, a kind and a size.
static bool add_scalar(parser *self, quoted type) {
    static const struct {
        char kind;
        isobit_scalar scalar;
    } types[] = {{'b', ISOBIT_BOOL}, {'i', ISOBIT_I8},  {'i', ISOBIT_I16},        {'i', ISOBIT_I32}, {'i', ISOBIT_I64},
                 {'u', ISOBIT_U8},   {'u', ISOBIT_U16}, {'u', ISOBIT_U32},        {'u', ISOBIT_U64}, {'f', ISOBIT_F16},
                 {'f', ISOBIT_F32},  {'f', ISOBIT_F64}, {'f', ISOBIT_LONG_DOUBLE}};
    const char *kind = type.text + (strchr("<>|=", type.text[0]) != NULL);
    char *end = NULL;
    size_t bytes =
        isalpha((unsigned char)kind[0]) && isdigit((unsigned char)kind[1]) ? strtoull(kind + 1, &end, 10) : 0;
    if (end != type.text + type.length) return refuse_type(self, type, *kind);
    if (bytes > MAX_ITEM_BYTES || self->out->array.part_count == MAX_ITEM_SCALARS) return item_too_large(self);
    if (*kind == 'V') { // padding
        self->out->array.item_bytes += bytes;
        return true;
    }
    char other_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<';
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (types[i].kind != *kind || isobit_scalar_bytes(types[i].scalar) != bytes) continue;
        dataset_add_part(self->out, types[i].scalar, bytes > 1 && type.text[0] == other_order);
        return true;
    }
    return refuse_type(self, type, *kind);
}

// Turns the member that starts at this part and offset into an array of them.
static bool repeat_member(parser *self, size_t first_part, size_t first_byte, const axes *shape) {
    isobit_array *array = &self->out->array;
    size_t parts = array->part_count - first_part, bytes = array->item_bytes - first_byte, copies = 1;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        if (shape->sides[axis] == 0) return expected(self, "a member that is not empty");
        if (shape->sides[axis] > MAX_ITEM_BYTES || copies > MAX_ITEM_BYTES) return item_too_large(self);
        copies *= (size_t)shape->sides[axis];
    }
    if (copies > MAX_ITEM_BYTES || first_part + copies * parts > MAX_ITEM_SCALARS) return item_too_large(self);
    for (size_t i = 0; i < (copies - 1) * parts; i++) {
        isobit_part earlier = array->parts[first_part + i];
        array->item_bytes = earlier.offset + bytes;
        dataset_add_part(self->out, earlier.scalar, earlier.swapped);
    }
    array->item_bytes = first_byte + copies * bytes;
    return true;
}

// name = string | "(" string "," string ")"
static bool parse_name(parser *self, quoted *name) {
    if (!accept(self, "(")) return parse_string(self, name);
    return parse_string(self, name) && expect(self, ",") && parse_string(self, name) && expect(self, ")");
}

static bool parse_dtype(parser *self, unsigned depth);

// member = "(" name "," dtype [ "," axes ] ")"
static bool parse_member(parser *self, unsigned depth) {
    size_t first_part = self->out->array.part_count, first_byte = self->out->array.item_bytes;
    quoted name = {0};
    if (!expect(self, "(") || !parse_name(self, &name) || !expect(self, ",") || !parse_dtype(self, depth + 1))
        return false;
    if (depth == 0 && name.length > 0) dataset_add_name(self->out, name.text, name.length); // padding has none
    if (accept(self, ",") && peek(self) == '(') {
        axes shape;
        if (!parse_axes(self, &shape) || !repeat_member(self, first_part, first_byte, &shape)) return false;
    }
    if (self->out->array.item_bytes > MAX_ITEM_BYTES) return item_too_large(self);
    return expect(self, ")");
}

// dtype = string | "[" { member "," } "]"
static bool parse_dtype(parser *self, unsigned depth) {
    if (depth > MAX_NESTING) return report_file_error(self->path, "its dtype is past the limit of nesting 256 deep");
    if (!accept(self, "[")) {
        quoted type;
        return parse_string(self, &type) && add_scalar(self, type);
    }
    while (!accept(self, "]"))
        if (!parse_member(self, depth) || !expect_separator(self, ']')) return false;
    return true;
}

static bool parse_descr(parser *self) {
    if (!parse_dtype(self, 0)) return false;
    return self->out->array.part_count > 0 || report_file_error(self->path, "its dtype holds no numbers");
}

static bool parse_order(parser *self) {
    self->fortran_order = accept(self, "True");
    return self->fortran_order || accept(self, "False") || expected(self, "`True` or `False`");
}

static bool parse_shape(parser *self) {
    axes shape;
    if (!parse_axes(self, &shape)) return false;
    for (size_t axis = 0; axis < shape.rank; axis++) dataset_add_axis(self->out, shape.sides[axis]);
    return true;
}

// header = "{" { string ":" value "," } "}", with each of the three keys once
static bool parse_dictionary(parser *self) {
    enum { KEY_COUNT = 3 };
    struct {
        const char *name;
        bool (*parse)(parser *);
        bool seen;
    } keys[KEY_COUNT] = {
        {"descr", parse_descr, false}, {"fortran_order", parse_order, false}, {"shape", parse_shape, false}};
    if (!expect(self, "{")) return false;
    for (size_t count = 0; count < KEY_COUNT; count++) {
        quoted name = {0};
        if (peek(self) != '}' && !parse_string(self, &name)) return false;
        size_t i = 0;
        while (i < KEY_COUNT && (keys[i].seen || !is_word(name, keys[i].name))) i++;
        if (i == KEY_COUNT) return expected(self, "each of 'descr', 'fortran_order' and 'shape' once");
        keys[i].seen = true;
        if (!expect(self, ":") || !keys[i].parse(self) || !expect_separator(self, '}')) return false;
    }
    return expect(self, "}");
}

static void lay_out_by_columns(dataset *out) {
    int64_t stride = (int64_t)out->array.item_bytes;
    for (size_t axis = 0; axis < out->array.rank; axis++) {
        out->strides[axis] = stride;
        stride *= out->shape[axis];
    }
    out->array.strides = out->strides;
}

bool npy_header_parse(const char *path, const char *text, dataset *out) {
    parser self = {.path = path, .start = text, .at = text, .out = out};
    if (!parse_dictionary(&self)) return false;
    if (dataset_bytes(out) == SIZE_MAX)
        return report_file_error(path, "the .npy header is damaged: its shape is too large");
    if (self.fortran_order) lay_out_by_columns(out);
    return true;
}
