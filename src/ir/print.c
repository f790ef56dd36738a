// print.c: a function as text, for dumps and for the cache's key. It is on the path of every start, so it formats
// numbers itself. An op reads `%7:f32 = read#1.2 %5 3:i32`: its results, its name, its index and its part unless they
// are 0, and its operands. A float that is not a small whole number is shown by its bits.
#include "ir/ir.h"

#include "ir/meaning.h"

enum { DEEPEST_INDENT = 32 }; // so that the text grows in proportion to the function

typedef struct {
    text_buffer *out;
    uint32_t *number_of; // by id, plus one; 0 until the value has appeared
    uint32_t count;
} printer;

static void print_digits(printer *p, const char *prefix, uint64_t number, unsigned base) {
    char digits[20], *end = digits + sizeof digits, *start = end;
    do *--start = "0123456789abcdef"[number % base];
    while (number /= base);
    text_append(p->out, prefix);
    text_append_bytes(p->out, start, (size_t)(end - start));
}

static void print_number(printer *p, const char *prefix, uint64_t number) { print_digits(p, prefix, number, 10); }

static void print_word(printer *p, const char *prefix, const char *word) {
    text_append(p->out, prefix);
    text_append(p->out, word);
}

static void print_scalar(printer *p, ir_type type, ir_scalar scalar) {
    int64_t whole = ir_is_float(type) ? ir_convert_scalar(scalar, type, IR_I32).i : scalar.i;
    if (ir_make_int(type, whole).u != scalar.u)
        print_digits(p, " 0x", scalar.u, 16);
    else
        print_number(p, whole < 0 ? " -" : " ", whole < 0 ? -(uint64_t)whole : (uint64_t)whole);
}

static void print_name(printer *p, const char *prefix, const ir_value *value) {
    uint32_t *number = &p->number_of[value->id];
    if (!*number) *number = ++p->count;
    print_number(p, prefix, *number - 1);
}

static void print_uses(printer *p, ir_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (ir_is_const(values[i])) {
            print_scalar(p, values[i]->type, values[i]->constant);
            print_word(p, ":", ir_type_name(values[i]->type));
        } else {
            print_name(p, " %", values[i]);
        }
    }
}

static void print_definitions(printer *p, ir_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        print_name(p, i ? " %" : "%", values[i]);
        print_word(p, ":", ir_type_name(values[i]->type));
    }
}

static void indent(printer *p, size_t depth) {
    for (size_t i = 0; i < MIN(depth, DEEPEST_INDENT); i++) text_append_bytes(p->out, "  ", 2);
}

static void print_members(printer *p, const ir_value *value) {
    static const char *const combines[] = {[IR_COMBINE_SUM] = "sum",
                                           [IR_COMBINE_MIN] = "min",
                                           [IR_COMBINE_MAX] = "max",
                                           [IR_COMBINE_LAST] = "last",
                                           [IR_COMBINE_CAS] = "cas"};
    bool combining = value->op == IR_ATOMIC || value->op == IR_ACCUMULATE;
    if (combining)
        print_word(p, "#", combines[value->index]);
    else if (value->index)
        print_number(p, "#", value->index);
    if (value->part) print_number(p, ".", value->part);
    if (value->rare) text_append(p->out, " rare");
    if (value->is_in_row) text_append(p->out, " in row");
    if (ir_has_array(value->op)) print_number(p, " @", value->array->id);
}

static void print_block(printer *p, const ir_block *block, size_t depth);

static void print_op(printer *p, ir_value *value, size_t depth) {
    indent(p, depth);
    if (value->type != IR_VOID) print_definitions(p, &value, 1);
    print_definitions(p, value->results.items, value->results.count);
    print_word(p, value->type != IR_VOID || value->results.count ? " = " : "", ir_ops[value->op].text);
    print_members(p, value);
    print_uses(p, value->operands, value->operand_count);
    if (value->blocks[0]) print_block(p, value->blocks[0], depth);
    const ir_block *otherwise = value->blocks[1];
    if (otherwise && (otherwise->code.count || otherwise->yields.count)) {
        text_append(p->out, " else");
        print_block(p, otherwise, depth);
    }
    text_append(p->out, "\n");
}

static void print_block(printer *p, const ir_block *block, size_t depth) {
    if (block->args.count) {
        text_append(p->out, " (");
        print_definitions(p, block->args.items, block->args.count);
        text_append(p->out, ")");
    }
    text_append(p->out, " {\n");
    VEC_EACH (value, block->code) print_op(p, *value, depth + 1);
    if (block->yields.count) {
        indent(p, depth + 1);
        text_append(p->out, "yield");
        print_uses(p, block->yields.items, block->yields.count);
        text_append(p->out, "\n");
    }
    indent(p, depth);
    text_append(p->out, "}");
}

// @2 = buffer#1[0] f32+0 u8+4 /8: the space, the index, the length, each part with its offset, and a record's size.
static void print_array(printer *p, const ir_array *array) {
    static const char *const spaces[] = {[IR_SPACE_LOCAL] = "local",
                                         [IR_SPACE_TABLE] = "table",
                                         [IR_SPACE_PARAMS] = "params",
                                         [IR_SPACE_SHARED] = "shared",
                                         [IR_SPACE_BUFFER] = "buffer"};
    ir_layout layout = array->layout;
    print_number(p, "@", array->id);
    print_word(p, " = ", spaces[array->space]);
    if (array->index) print_number(p, "#", array->index);
    print_number(p, "[", array->length);
    text_append(p->out, "]");
    for (uint32_t i = 0; i < layout.count; i++) {
        print_word(p, " ", ir_storages[layout.parts[i].storage].text);
        print_number(p, "+", layout.parts[i].offset);
    }
    print_number(p, " /", layout.bytes);
    for (uint32_t i = 0; array->space == IR_SPACE_TABLE && i < array->length; i++)
        print_scalar(p, ir_stored_type(layout, 0), array->table[i]);
    text_append(p->out, "\n");
}

void ir_print(text_buffer *out, const ir_function *function) {
    arena *scratch = arena_new(out->memory);
    printer p = {out, NEW_ARRAY(scratch, uint32_t, function->value_count), 0};
    VEC_EACH (array, function->arrays) print_array(&p, *array);
    text_append(out, "function");
    print_block(&p, &function->body, 0);
    text_append(out, "\n");
    arena_free(scratch);
}
