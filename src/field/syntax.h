// syntax.h: a file as it is written. Whatever the source can repeat without brackets (operators, `else if`, statements)
// is a list, so that a tree is only as deep as the source is nested.
#pragma once

#include "base/diag.h"
#include "field/lexer.h"

// With each kind, its children.
typedef enum {
    SYNTAX_NUMBER,
    SYNTAX_STRING, // `name` is its contents
    SYNTAX_BOOL,   // `op` is the word
    SYNTAX_NAME,
    SYNTAX_BINDING,    // what is given for `name`: a type, a value, another name or nothing
    SYNTAX_CALL,       // the arguments of `name`
    SYNTAX_UNARY,      // the operand of `op`
    SYNTAX_CHAIN,      // a value, then the links that apply to it in turn
    SYNTAX_LINK,       // the right operand of `op`; the index after `[`; nothing after `.name`
    SYNTAX_ARRAY,      // the items
    SYNTAX_REPEAT,     // the value, the length
    SYNTAX_EACH,       // the length, the block
    SYNTAX_REPLACE,    // the array, then an index and an item for each that is replaced
    SYNTAX_STRUCT,     // bindings; one with no name is `..value`. A record has no `name`
    SYNTAX_BLOCK,      // the statements
    SYNTAX_LET,        // the value of `name`
    SYNTAX_UNPACK,     // bindings of members to names, then the value
    SYNTAX_IF,         // a condition and a block for each arm, then the `else` block if there is one
    SYNTAX_MATCH,      // the subject, then the arms
    SYNTAX_ARM,        // the patterns, then the value
    SYNTAX_RANGE,      // two bounds; `op` is the symbol between them
    SYNTAX_LOOP,       // the count, the initial value of `name`, the `until` condition if there is one, the block
    SYNTAX_RETURN,     // the value
    SYNTAX_BREAK,      // the value
    SYNTAX_TYPE,       // what follows `name` in angle brackets: nothing, or a type and maybe the name of a storage
    SYNTAX_ARRAY_TYPE, // the item's type, the length
} field_syntax_kind;

typedef struct field_syntax {
    field_syntax_kind kind;
    field_token_kind op;
    bool terminated; // a statement that ends in `;`
    uint32_t count;  // of children
    const char *name;
    source_span where; // all of it; of a link, just its operator or name
    struct field_syntax *first, *last, *next;
} field_syntax;

#define SYNTAX_EACH_CHILD(child, parent) for (const field_syntax *child = (parent)->first; child; child = child->next)

// With each kind, the members that it sets besides `name`.
typedef enum {
    ITEM_USE,          // path
    ITEM_STRUCT,       // list
    ITEM_ALIAS,        // type
    ITEM_ENUM,         // list
    ITEM_CONSTANT,     // type, value
    ITEM_FUNCTION,     // generics, list, type (NULL if it gives no value), body
    ITEM_KERNEL,       // items
    ITEM_NODE,         // type, which names a kernel or a field; items
    ITEM_INLINE_NODE,  // items
    ITEM_GRAPH_NODE,   // path, items
    ITEM_INLINE_GRAPH, // items
    ITEM_INPUT,        // type; maybe path, or source and previous
    ITEM_MEMORY,       // as an input
    ITEM_OUTPUT,       // type or source
    ITEM_PARAM,        // type, maybe value
    ITEM_REQUIRE,      // value
    ITEM_CAPABILITIES, // list
    ITEM_SETTING,      // value
    ITEM_WIRE,         // source, maybe previous
    ITEM_CARRY,        // source
    ITEM_COMPUTE,      // body, as do all that follow; maybe over
    ITEM_SCAN,         // maybe over and along; list, the one name of the previous result; value
    ITEM_SCATTER,      // maybe over; into, combine
    ITEM_PREFIX,       // maybe over; combine
    ITEM_RANK,         // maybe over
    ITEM_GROUP,        // value
    ITEM_MERGE,        // list
} field_item_kind;

typedef struct field_item {
    field_item_kind kind;
    bool broken; // it has a syntax error, so only its kind and name may be used
    const char *name;
    source_span where;            // of its name, or else of its first word
    const field_syntax *list;     // whose children are bindings
    const field_syntax *generics; // likewise
    const field_syntax *type, *value, *body, *path, *over, *along, *into, *combine;
    const field_syntax *source, *previous; // each binds a node to a port's name, or an input to nothing
    const struct field_item *items, *next;
} field_item;

static inline bool field_is_of_node(const field_item *item) {
    return item->kind == ITEM_SETTING || item->kind == ITEM_WIRE || item->kind == ITEM_CARRY;
}

#define FIELD_EACH_ITEM(item, first) for (const field_item *item = (first); item; item = item->next)

// Reports every syntax error that does not follow from another. `lost` is set if an item was dropped for want of a
// name.
const field_item *field_parse_file(arena *memory, const source_file *file, diag_list *diags, bool *lost);
// The whole text as one expression. NULL after an error.
const field_syntax *field_parse_value(arena *memory, const source_file *file, diag_list *diags);
