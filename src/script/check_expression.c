// check_expression.c: literals, operators, lambdas and the values that are built from others.
#include "script/checker.h"

#include <math.h>

static script_type *check_integer(script_checker *self, const grid_node *node) {
    if (node->integer < INT64_MIN || node->integer > INT64_MAX)
        diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "this number is out of range for Int");
    return script_plain(self, SCRIPT_INT);
}

static script_type *check_float(script_checker *self, const grid_node *node) {
    if (isinf(node->real))
        diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "this number is out of range for F64");
    return script_plain(self, SCRIPT_F64);
}

void script_check_as(script_checker *self, const grid_node *node, script_kind kind, const char *what) {
    script_check_value(self, node);
    script_expect(self, node, script_plain(self, kind), "%s", what);
}

void script_check_values(script_checker *self, grid_nodes nodes) {
    VEC_EACH (node, nodes) script_check_value(self, *node);
}

script_type *script_tuple_of_nodes(script_checker *self, grid_nodes checked) {
    script_type **items = NEW_ARRAY(self->memory, script_type *, checked.count);
    for (size_t i = 0; i < checked.count; i++) items[i] = script_note_of(self, checked.items[i])->type;
    return script_tuple_of(self->types, items, checked.count);
}

script_type *script_element_of(script_checker *self, source_span where, script_type *list, const char *use) {
    list = script_resolve(list);
    if (list->kind == SCRIPT_LIST) return list->parts[0];
    if (list->kind == SCRIPT_INVALID) return list;
    script_type *wanted = script_list_of(self->types, script_unknown(self->types));
    if (script_agree(self, where, list, wanted)) return wanted->parts[0];
    diag_error(self->diags, where, "E_TYPE_MISMATCH", "%s needs a list, not %s", use, script_named(self, list));
    script_hint_conversion(self, list, wanted);
    return script_refused(self);
}

static script_type *check_list(script_checker *self, const grid_node *node) {
    script_type *element = NULL;
    VEC_EACH (item, node->items) {
        script_type *type = script_check_value(self, *item);
        if (element)
            script_expect(self, *item, element, "an element of this list");
        else
            element = type;
    }
    return script_list_of(self->types, element ? element : script_unknown(self->types));
}

static void check_fields(script_checker *self, const grid_node *node, const script_type *record) {
    size_t errors = self->diags->count;
    table given = {0};
    VEC_EACH (each, node->items) {
        const grid_node *field = *each;
        script_type *type = script_find_field(self, field, record);
        if (type->kind == SCRIPT_INVALID) continue;
        script_expect(self, field->value, type, "field `%s` of %s", field->name, node->name);
        const uint32_t *index = &script_note_of(self, field)->field;
        void **seen = table_slot(self->memory, &given, index, sizeof *index);
        if (*seen) diag_error(self->diags, field->where, "E_NAME", "field `%s` is given twice", field->name);
        *seen = self;
    }
    if (self->diags->count > errors || node->items.count >= record->count) return;
    uint32_t missing = 0;
    while (table_find(&given, &missing, sizeof missing)) missing++;
    diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "this %s lacks its field `%s`", node->name,
               record->record->parameters.items[missing]->name);
}

static script_type *check_record(script_checker *self, const grid_node *node) {
    script_type *record = script_find_record(self, node->where, node->name);
    VEC_EACH (field, node->items) script_check_value(self, (*field)->value);
    if (record->kind == SCRIPT_RECORD) check_fields(self, node, record);
    return record;
}

static script_type *check_par(script_checker *self, const grid_node *node) {
    VEC_EACH (task, node->items) {
        script_enter_region(self, SCRIPT_REGION_TASK);
        script_check_value(self, *task);
        self->region = self->region->outer;
    }
    return script_tuple_of_nodes(self, node->items);
}

static bool has_operator(script_kind kind, grid_operator op) {
    if (kind == SCRIPT_STR) return op == GRID_ADD || grid_is_comparison(op);
    if (kind == SCRIPT_LIST) return op == GRID_ADD;
    return kind == SCRIPT_INT || (kind == SCRIPT_F64 && op != GRID_REMAINDER);
}

static script_type *operator_rule(script_checker *self, const grid_node *node, script_type *subject,
                                  const void *unused) {
    (void)unused;
    grid_operator op = node->kind == GRID_NODE_NEGATE ? GRID_SUBTRACT : node->op;
    if (has_operator(subject->kind, op)) return subject;
    diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "`%s` does not work on %s", grid_operator_texts[op],
               script_named(self, subject));
    return script_refused(self);
}

// The result is the subject itself, so what is learnt of the one is known of the other.
static script_type *require_operator(script_checker *self, const grid_node *node, script_type *subject) {
    script_asking asking = {operator_rule, .fallback = script_plain(self, SCRIPT_INT)};
    return script_ask(self, node, subject, asking)->kind == SCRIPT_INVALID ? script_refused(self) : subject;
}

static script_type *check_operation(script_checker *self, const grid_node *node, script_type *left) {
    script_type *right = script_check_value(self, node->value), *operands = left;
    if (!script_agree(self, node->where, left, right)) {
        diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "`%s` has %s on the left and %s on the right",
                   grid_operator_texts[node->op], script_named(self, left), script_named(self, right));
        script_hint_conversion(self, left, right);
        script_hint_conversion(self, right, left);
        operands = script_refused(self);
    }
    if (node->op != GRID_EQUAL && node->op != GRID_NOT_EQUAL) operands = require_operator(self, node, operands);
    return grid_is_comparison(node->op) ? script_plain(self, SCRIPT_BOOL) : operands;
}

static script_type *check_chain(script_checker *self, const grid_node *node) {
    grid_operator first = node->items.items[0]->op;
    if (grid_is_logical(first)) {
        const char *what = first == GRID_AND ? "an operand of `and`" : "an operand of `or`";
        script_check_as(self, node->value, SCRIPT_BOOL, what);
        VEC_EACH (each, node->items) script_check_as(self, (*each)->value, SCRIPT_BOOL, what);
        return script_plain(self, SCRIPT_BOOL);
    }
    script_type *type = script_check_value(self, node->value);
    VEC_EACH (each, node->items) type = script_note_of(self, *each)->type = check_operation(self, *each, type);
    return type;
}

static script_type *check_range(script_checker *self, const grid_node *node) {
    script_check_as(self, node->value, SCRIPT_INT, "the start of a range");
    script_check_as(self, node->end, SCRIPT_INT, "the end of a range");
    return script_list_of(self->types, script_plain(self, SCRIPT_INT));
}

static script_type *refuse_borrow(script_checker *self, const grid_node *node) {
    diag_error(self->diags, node->where, "E_KERNEL_ARG", "only a kernel's slice argument can be borrowed");
    diag_hint(self->diags, "leave out the `%s`", node->is_mutable ? "&mut" : "&");
    return script_check_value(self, node->value);
}

script_type *script_check_lambda(script_checker *self, const grid_node *node, script_type *parameter,
                                 script_region_kind kind) {
    size_t scope = self->scope.count;
    script_enter_region(self, kind);
    script_check_pattern(self, node->target, parameter, false);
    script_type *result = script_check_value(self, node->body);
    script_note *note = script_note_of(self, node);
    note->captures = self->region->captures;
    self->region = self->region->outer;
    script_leave_scope(self, scope);
    // A mapped lambda has just performed its effects, here; a closure does again wherever it is called.
    unsigned effects = kind == SCRIPT_REGION_CLOSURE ? script_note_of(self, node->body)->effects & SCRIPT_LOG : 0;
    return note->type = script_function_of(self->types, parameter, result, effects);
}

static script_type *check_with(script_checker *self, const grid_node *node) {
    script_type *whole = script_check_value(self, node->value);
    VEC_EACH (update, node->items) script_check_update(self, *update, whole);
    return whole;
}

static script_type *check_node(script_checker *self, const grid_node *node) {
    switch (node->kind) {
    case GRID_NODE_INTEGER: return check_integer(self, node);
    case GRID_NODE_FLOAT: return check_float(self, node);
    case GRID_NODE_BOOL: return script_plain(self, SCRIPT_BOOL);
    case GRID_NODE_TEXT:
    case GRID_NODE_STRING: script_check_values(self, node->items); return script_plain(self, SCRIPT_STR);
    case GRID_NODE_NAME: return script_check_name(self, node);
    case GRID_NODE_TUPLE: script_check_values(self, node->items); return script_tuple_of_nodes(self, node->items);
    case GRID_NODE_LIST: return check_list(self, node);
    case GRID_NODE_RECORD: return check_record(self, node);
    case GRID_NODE_CALL: return script_check_call(self, node);
    case GRID_NODE_PAR: return check_par(self, node);
    case GRID_NODE_NEGATE: return require_operator(self, node, script_check_value(self, node->value));
    case GRID_NODE_NOT:
        script_check_as(self, node->value, SCRIPT_BOOL, "the operand of `not`");
        return script_plain(self, SCRIPT_BOOL);
    case GRID_NODE_BORROW: return refuse_borrow(self, node);
    case GRID_NODE_RANGE: return check_range(self, node);
    case GRID_NODE_CHAIN: return check_chain(self, node);
    case GRID_NODE_POSTFIX: return script_check_postfix(self, node);
    case GRID_NODE_LAMBDA: return script_check_lambda(self, node, script_unknown(self->types), SCRIPT_REGION_CLOSURE);
    case GRID_NODE_WITH: return check_with(self, node);
    default: return script_check_control(self, node, true);
    }
}

script_type *script_check_value(script_checker *self, const grid_node *node) {
    unsigned earlier = self->effects;
    self->effects = 0;
    script_note *note = script_note_of(self, node);
    note->type = check_node(self, node);
    note->effects = self->effects;
    self->effects |= earlier;
    return note->type;
}
