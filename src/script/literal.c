// literal.c: the text is parsed as the body of a test, so it is read exactly as in a program.
#include "script/literal.h"

#include <math.h>
#include <string.h>

static const grid_node *parse(arena *memory, const char *text) {
    const char *program = text_format(memory, "test value = %s", text);
    diag_list ignored = {0};
    const source_file *source = source_from_text(memory, "", program, strlen(program), &ignored);
    const grid_file *file = source ? grid_parse(memory, source, &ignored) : NULL;
    diag_clear(&ignored);
    return file && file->declarations.count == 1 ? file->declarations.items[0]->body : NULL;
}

static script_value text_value(script_heap *heap, const script_type *type, const char *text) {
    script_value value = {.object = script_object_new(heap, type, strlen(text))};
    script_append_bytes(heap, &value, text, strlen(text));
    return value;
}

static bool read_node(script_heap *heap, const grid_node *node, const script_type *type, script_value *value);

// The node of a record's field, or of any other item.
static const grid_node *find_item(const grid_node *node, const script_type *type, size_t index) {
    if (type->kind != SCRIPT_RECORD) return node->items.items[index];
    VEC_EACH (field, node->items)
        if (!strcmp((*field)->name, type->record->parameters.items[index]->name)) return (*field)->value;
    return NULL;
}

static bool read_items(script_heap *heap, const grid_node *node, const script_type *type, script_value *value) {
    if (type->kind != SCRIPT_LIST && node->items.count != type->count) return false;
    script_object *object = value->object = script_object_new(heap, type, node->items.count);
    for (size_t i = 0; i < node->items.count; i++, object->count++)
        if (!read_node(heap, find_item(node, type, i), script_item_type(object, i), &object->items[i])) return false;
    return true;
}

static bool read_string(script_heap *heap, const grid_node *node, const script_type *type, script_value *value) {
    grid_nodes pieces = node->items;
    if (pieces.count > 1 || (pieces.count && pieces.items[0]->kind != GRID_NODE_TEXT)) return false;
    *value = text_value(heap, type, pieces.count ? pieces.items[0]->name : "");
    return true;
}

static bool read_node(script_heap *heap, const grid_node *node, const script_type *type, script_value *value) {
    if (!node) return false;
    switch (node->kind) {
    case GRID_NODE_BOOL: value->i = (int64_t)node->integer; return type->kind == SCRIPT_BOOL;
    case GRID_NODE_INTEGER:
        if (node->integer < INT64_MIN || node->integer > INT64_MAX) return false;
        value->i = (int64_t)node->integer;
        if (type->kind == SCRIPT_F64) value->scalar.d = (double)value->i;
        return type->kind == SCRIPT_INT || type->kind == SCRIPT_F64;
    case GRID_NODE_FLOAT: value->scalar.d = node->real; return type->kind == SCRIPT_F64 && !isinf(node->real);
    case GRID_NODE_STRING: return type->kind == SCRIPT_STR && read_string(heap, node, type, value);
    case GRID_NODE_LIST: return type->kind == SCRIPT_LIST && read_items(heap, node, type, value);
    case GRID_NODE_TUPLE: return type->kind == SCRIPT_TUPLE && read_items(heap, node, type, value);
    case GRID_NODE_RECORD:
        return type->kind == SCRIPT_RECORD && !strcmp(node->name, type->record->name)
               && read_items(heap, node, type, value);
    default: return false;
    }
}

bool script_read_literal(arena *memory, script_heap *heap, const char *text, const script_type *type,
                         script_value *value) {
    if (read_node(heap, parse(memory, text), type, value)) return true;
    if (type->kind == SCRIPT_STR) *value = text_value(heap, type, text);
    return type->kind == SCRIPT_STR;
}
