// checker.h: turns kernels and helpers into terms. What is refused gets the type GRID_INVALID, which fits everywhere,
// so that checking goes on and each fault is reported once.
#pragma once

#include "grid/term.h"

typedef enum { GRID_IN_BODY, GRID_IN_LAUNCH, GRID_IN_HELPER } grid_place;

typedef struct {
    arena *memory;
    diag_list *diags;
    const grid_module *module;
    bool has_host_rules;
    table helpers_by_name;
    VEC(grid_routine *) helpers; // in order of discovery

    // The routine in hand.
    grid_routine *routine;
    grid_place place;
    grid_type default_float;
    table names;
    VEC(grid_local *) scope;
    const grid_host_scope *host; // while it is a lambda
    size_t barriers;
} grid_checker;

// routines.c
bool grid_is_device_only(const grid_declaration *function);
grid_routine *grid_check_kernel(grid_checker *c, const grid_declaration *kernel);
grid_routine *grid_check_lambda(grid_checker *c, const grid_node *lambda, const grid_host_scope *host);
// Checks the signature of a function the first time that it is wanted, and leaves its body to grid_check_helpers().
grid_routine *grid_want_helper(grid_checker *c, const grid_declaration *function, source_span called_at);
void grid_check_helpers(grid_checker *c);

// link.c: refuses recursion, and adds the size and the refusals of its helpers to a routine's.
void grid_link(grid_checker *c, grid_routine *routine);

// scope.c
grid_local *grid_new_local(grid_checker *c, const grid_node *name, grid_local_kind kind, grid_type type);
void grid_enter_local(grid_checker *c, grid_local *local);
void grid_leave_locals(grid_checker *c, size_t count_to_keep);
grid_local *grid_find_local(grid_checker *c, const char *name);
bool grid_is_intrinsic(const char *name);
grid_term *grid_check_intrinsic(grid_checker *c, const grid_node *name, const grid_node *axis); // `axis` may be NULL
grid_term *grid_refuse_name(grid_checker *c, const grid_node *name);

// typing.c
grid_term *grid_new_term(grid_checker *c, grid_term_kind kind, grid_type type, source_span where);
grid_term *grid_refused(grid_checker *c, source_span where);
grid_term *grid_check_literal(grid_checker *c, const grid_node *literal);
void grid_settle(grid_checker *c, grid_term *term, grid_type type); // does nothing unless the term is flexible
// `role` is what the term is for: "an index".
grid_term *grid_expect_type(grid_checker *c, grid_term *term, grid_type type, const char *role);
grid_term *grid_as_value(grid_checker *c, grid_term *term); // refuses a statement
void grid_join_branches(grid_checker *c, grid_term *choice);
// Appends a step to a STEPS term.
void grid_add_step(grid_checker *c, grid_term *steps, grid_operation operation, grid_terms arguments,
                   source_span where);
bool grid_is_method(const char *name);
bool grid_find_method(grid_checker *c, const grid_node *member, grid_operation *found); // reports if there is none
bool grid_check_arity(grid_checker *c, const grid_node *call, size_t wanted);

// check_expression.c
grid_term *grid_check(grid_checker *c, const grid_node *node);
grid_term *grid_check_as(grid_checker *c, const grid_node *node, grid_type type, const char *role);
bool grid_is_shared_array(const grid_node *node);

// check_statement.c
grid_term *grid_check_block(grid_checker *c, const grid_node *block);
grid_term *grid_check_assignment(grid_checker *c, const grid_node *assignment);
grid_term *grid_check_loop(grid_checker *c, const grid_node *loop);
grid_term *grid_check_atomic(grid_checker *c, grid_local *array, const grid_node *member, source_span where);
bool grid_is_atomic(const char *method);
grid_term *grid_as_statement(grid_checker *c, grid_term *term); // drops its value
