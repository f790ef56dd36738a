// checker.h: what the parts of the checker share. Each node is visited once, in order. A rule that needs a type which
// only later code settles waits for it, and until then its own result is an unknown.
#pragma once

#include "script/checked.h"

typedef enum {
    SCRIPT_REGION_CLOSURE, // a lambda that becomes a value, with copies of the variables that it uses
    SCRIPT_REGION_MAPPED,  // a lambda written in .map or .filter, which runs in place like the body of a loop
    SCRIPT_REGION_TASK,    // an argument of `par`
} script_region_kind;

typedef struct script_region {
    const struct script_region *outer; // NULL directly in a declaration
    script_region_kind kind;
    script_variables *captures;
} script_region;

typedef struct {
    arena *memory;
    diag_list *diags;
    script_checked *checked;
    script_types *types;
    script_function **functions; // by declaration; NULL until the host is known to reach it
    table records, fields;

    // Within one declaration.
    const script_function *function;
    table names, captured;
    script_variables scope;
    const script_region *region;
    unsigned effects; // of the node being checked, so far
    VEC(struct script_question *) questions;
    bool is_answering;
} script_checker;

static inline script_note *script_note_of(const script_checker *self, const grid_node *node) {
    return &self->checked->notes[node->id];
}
static inline script_type *script_plain(const script_checker *self, script_kind kind) {
    return self->types->plain[kind];
}
static inline script_type *script_refused(const script_checker *self) { return script_plain(self, SCRIPT_INVALID); }
static inline const char *script_named(const script_checker *self, script_type *type) {
    return script_type_name(self->memory, type);
}

// checker.c

// Unifies. False if the types differ, which the caller reports; it reports other faults itself.
bool script_agree(script_checker *self, source_span where, script_type *first, script_type *second);
// Reports "`what` must be WANTED, not FOUND" unless the node, which has been checked, has that type.
bool script_expect(script_checker *self, const grid_node *node, script_type *wanted, const char *what, ...)
    PRINTF_LIKE(4);
void script_hint_conversion(script_checker *self, script_type *found, script_type *wanted);
bool script_expect_count(script_checker *self, const grid_node *call, size_t count);

// Gives the type of `node` once `subject` is known and valid.
typedef script_type *script_rule(script_checker *self, const grid_node *node, script_type *subject, const void *detail);
typedef struct {
    script_rule *rule;
    const void *detail;
    script_type *fallback; // for a subject that nothing settles; with NULL that is an error
} script_asking;
script_type *script_ask(script_checker *self, const grid_node *node, script_type *subject, script_asking asking);
void script_finish_questions(script_checker *self);

script_variable *script_declare(script_checker *self, const grid_node *name, script_type *type, bool is_mutable);
void script_leave_scope(script_checker *self, size_t count); // back to that many variables
script_variable *script_find_variable(const script_checker *self, const char *name);
void script_use_variable(script_checker *self, script_variable *variable);
// For a `var`: reports if the code here may not change it.
void script_check_reach(script_checker *self, source_span where, const script_variable *variable);
void script_enter_region(script_checker *self, script_region_kind kind);
unsigned script_effect_named(const char *name); // 0 if there is none
void script_perform(script_checker *self, source_span where, const char *what, unsigned effects);

// check_declaration.c

// The function, whose body will be checked in its turn. NULL, reported, if it is for the device only.
script_function *script_reach_function(script_checker *self, source_span where, const grid_function *function);
script_type *script_find_record(script_checker *self, source_span where, const char *name); // invalid if reported
// Sets the node's `field` to the one that it names, and gives its type.
script_type *script_find_field(script_checker *self, const grid_node *node, const script_type *record);

// check_expression.c

script_type *script_check_value(script_checker *self, const grid_node *node);
void script_check_as(script_checker *self, const grid_node *node, script_kind kind, const char *what);
void script_check_values(script_checker *self, grid_nodes nodes);
script_type *script_tuple_of_nodes(script_checker *self, grid_nodes checked);
script_type *script_check_lambda(script_checker *self, const grid_node *node, script_type *parameter,
                                 script_region_kind kind);
script_type *script_element_of(script_checker *self, source_span where, script_type *list, const char *use);

// check_statement.c

void script_check_statement(script_checker *self, const grid_node *node); // anything whose value is not used
script_type *script_check_control(script_checker *self, const grid_node *node, bool is_used);
void script_check_pattern(script_checker *self, const grid_node *pattern, script_type *type, bool is_mutable);
void script_check_update(script_checker *self, const grid_node *update, script_type *whole);

// check_call.c

script_type *script_check_name(script_checker *self, const grid_node *node);
script_type *script_check_call(script_checker *self, const grid_node *node);
// A call of a function value, on the node's items.
script_type *script_check_apply(script_checker *self, const grid_node *node, script_type *callee);

// check_launch.c

void script_check_launch(script_checker *self, const grid_node *node, const grid_kernel *kernel);

// check_member.c

script_type *script_check_postfix(script_checker *self, const grid_node *node);
script_type *script_check_path_step(script_checker *self, const grid_node *step, script_type *subject);
