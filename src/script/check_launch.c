// check_launch.c: the arguments of a kernel, and their borrows.
#include "script/checker.h"

static const char *borrow_text(bool is_mutable) { return is_mutable ? "&mut " : "&"; }

static const grid_node *unborrowed(const grid_node *argument) {
    return argument->kind == GRID_NODE_BORROW ? argument->value : argument;
}

static void check_written_list(script_checker *self, const grid_node *borrow) {
    const grid_node *list = borrow->value;
    const script_variable *variable = list->kind == GRID_NODE_NAME ? script_note_of(self, list)->variable : NULL;
    if (variable && variable->is_mutable) {
        script_check_reach(self, borrow->where, variable);
        return;
    }
    diag_error(self->diags, borrow->where, "E_BORROW_IMMUTABLE", "`&mut` of a list needs a var to put the result in");
    if (variable)
        diag_hint(self->diags, "declare it with `var %s = ...`", variable->name);
    else
        diag_hint(self->diags, "put the list in a var of its own first");
}

static script_type *slice_rule(script_checker *self, const grid_node *borrow, script_type *subject,
                               const void *detail) {
    const grid_parameter *parameter = detail;
    const char *element = grid_type_name(parameter->type);
    if (subject->kind == SCRIPT_LIST) {
        script_type *wanted = script_list_of(self->types, script_host_type(self->types, parameter->type));
        script_expect(self, borrow->value, wanted, "a list for `%s: %s[%s]`", parameter->name,
                      borrow_text(parameter->is_mutable), element);
        if (parameter->is_mutable) check_written_list(self, borrow);
    } else if (subject->kind != SCRIPT_BUFFER || subject->element != parameter->type) {
        diag_error(self->diags, borrow->where, "E_KERNEL_ARG", "`%s` takes a DevBuf[%s] or a list, not %s",
                   parameter->name, element, script_named(self, subject));
    }
    return subject;
}

static void check_argument(script_checker *self, const grid_node *argument, const grid_kernel *kernel,
                           const grid_parameter *parameter) {
    bool is_borrow = argument->kind == GRID_NODE_BORROW;
    if (parameter->type == GRID_INVALID) return;
    if (!parameter->is_slice && !is_borrow) {
        script_expect(self, argument, script_host_type(self->types, parameter->type), "argument `%s` of `%s`",
                      parameter->name, kernel->name);
    } else if (!parameter->is_slice) {
        diag_error(self->diags, argument->where, "E_KERNEL_ARG", "`%s` of `%s` is a scalar, which is not borrowed",
                   parameter->name, kernel->name);
    } else if (!is_borrow || argument->is_mutable != parameter->is_mutable) {
        const char *borrow = borrow_text(parameter->is_mutable);
        const grid_node *value = unborrowed(argument);
        diag_error(self->diags, argument->where, "E_KERNEL_ARG", "`%s` of `%s` is a %s[%s], and needs that borrow",
                   parameter->name, kernel->name, borrow, grid_type_name(parameter->type));
        diag_hint(self->diags, "write %s%s", borrow, value->kind == GRID_NODE_NAME ? value->name : "...");
    } else {
        script_type *subject = script_note_of(self, argument->value)->type;
        script_ask(self, argument, subject, (script_asking){slice_rule, .detail = parameter});
    }
}

static void check_conflicts(script_checker *self, const grid_node *node) {
    table borrows = {0};
    VEC_EACH (each, node->items) {
        const grid_node *borrow = *each;
        if (borrow->kind != GRID_NODE_BORROW || borrow->value->kind != GRID_NODE_NAME) continue;
        const script_variable *variable = script_note_of(self, borrow->value)->variable;
        if (!variable) continue;
        void **slot = table_slot(self->memory, &borrows, &variable, sizeof variable);
        const grid_node *earlier = *slot;
        if (!earlier) {
            *slot = (void *)borrow;
        } else if (earlier->is_mutable || borrow->is_mutable) {
            diag_error(self->diags, borrow->where, "E_BORROW_CONFLICT", "`%s` is passed twice, with a `&mut`",
                       variable->name);
            diag_note(self->diags, earlier->where, "it is also passed here");
        }
    }
}

void script_check_launch(script_checker *self, const grid_node *node, const grid_kernel *kernel) {
    script_note_of(self, node)->kernel = kernel;
    script_perform(self, node->where, node->name, SCRIPT_DEV | SCRIPT_ASSIGNS);
    VEC_EACH (each, node->items) script_check_value(self, unborrowed(*each));
    if (!script_expect_count(self, node, kernel->parameters.count)) return;
    for (size_t i = 0; i < node->items.count; i++)
        check_argument(self, node->items.items[i], kernel, &kernel->parameters.items[i]);
    check_conflicts(self, node);
}
