// check_member.c: fields, methods and indices.
#include "script/checker.h"

#include <string.h>

enum {
    ON_LIST = 1 << SCRIPT_LIST,
    ON_BUFFER = 1 << SCRIPT_BUFFER,
    ON_F64 = 1 << SCRIPT_F64,
    ON_NUMBER = 1 << SCRIPT_INT | ON_F64,
};

typedef struct {
    const char *name;
    script_member member;
    unsigned subjects;
    size_t arity;
} method_row;

static const method_row methods[] = {
    {"len", SCRIPT_MEMBER_LEN, ON_LIST | ON_BUFFER, 0},
    {"map", SCRIPT_MEMBER_MAP, ON_LIST, 1},
    {"filter", SCRIPT_MEMBER_FILTER, ON_LIST, 1},
    {"sum", SCRIPT_MEMBER_SUM, ON_LIST, 0},
    {"take", SCRIPT_MEMBER_TAKE, ON_LIST, 1},
    {"push", SCRIPT_MEMBER_PUSH, ON_LIST, 1},
    {"to_list", SCRIPT_MEMBER_TO_LIST, ON_BUFFER, 0},
    {"to_f64", SCRIPT_MEMBER_TO_F64, ON_NUMBER, 0},
    {"sqrt", SCRIPT_MEMBER_SQRT, ON_F64, 0},
    {"abs", SCRIPT_MEMBER_ABS, ON_NUMBER, 0},
    {"min", SCRIPT_MEMBER_MIN, ON_NUMBER, 1},
    {"max", SCRIPT_MEMBER_MAX, ON_NUMBER, 1},
};

static const method_row *find_method(const char *name) {
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (!strcmp(name, methods[i].name)) return &methods[i];
    return NULL;
}

static void hint_methods(script_checker *self, const script_type *subject) {
    text_buffer known = {.memory = self->memory};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (methods[i].subjects >> subject->kind & 1) text_printf(&known, " .%s", methods[i].name);
    if (known.length) diag_hint(self->diags, "on the host it has%s", text_string(&known));
}

static script_type *sum_rule(script_checker *self, const grid_node *node, script_type *element, const void *unused) {
    (void)unused;
    if (!(ON_NUMBER >> element->kind & 1))
        diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "`.sum` adds numbers, not %s",
                   script_named(self, element));
    return element;
}

// The type of the function's results.
static script_type *check_mapped(script_checker *self, const grid_node *node, script_type *element,
                                 script_type *result) {
    const grid_node *mapped = node->items.items[0];
    script_type *wanted = script_function_of(self->types, element, result, 0);
    if (!script_expect(self, mapped, wanted, "the function of `.%s`", node->name)) return script_refused(self);
    script_perform(self, mapped->where, mapped->name ? mapped->name : node->name, script_resolve(wanted)->effects);
    return result;
}

static void expect_argument(script_checker *self, const grid_node *node, script_type *wanted) {
    script_expect(self, node->items.items[0], wanted, "the argument of `.%s`", node->name);
}

static script_type *check_method(script_checker *self, const grid_node *node, script_type *subject) {
    script_type *element = subject->kind == SCRIPT_LIST ? subject->parts[0] : NULL;
    script_type *integer = script_plain(self, SCRIPT_INT);
    switch (script_note_of(self, node)->member) {
    case SCRIPT_MEMBER_LEN: return integer;
    case SCRIPT_MEMBER_MAP:
        return script_list_of(self->types, check_mapped(self, node, element, script_unknown(self->types)));
    case SCRIPT_MEMBER_FILTER: check_mapped(self, node, element, script_plain(self, SCRIPT_BOOL)); return subject;
    case SCRIPT_MEMBER_SUM:
        script_ask(self, node, element, (script_asking){sum_rule, .fallback = integer});
        return element;
    case SCRIPT_MEMBER_TAKE: expect_argument(self, node, integer); return subject;
    case SCRIPT_MEMBER_PUSH: expect_argument(self, node, element); return subject;
    case SCRIPT_MEMBER_TO_LIST:
        script_perform(self, node->where, ".to_list", SCRIPT_DEV);
        return script_list_of(self->types, script_host_type(self->types, subject->element));
    case SCRIPT_MEMBER_TO_F64: return script_plain(self, SCRIPT_F64);
    case SCRIPT_MEMBER_SQRT:
    case SCRIPT_MEMBER_ABS: return subject;
    case SCRIPT_MEMBER_MIN:
    case SCRIPT_MEMBER_MAX: expect_argument(self, node, subject); return subject;
    case SCRIPT_MEMBER_FIELD: break;
    }
    UNREACHABLE();
}

static script_type *field_rule(script_checker *self, const grid_node *node, script_type *subject, const void *unused) {
    (void)unused;
    if (subject->kind == SCRIPT_RECORD) return script_find_field(self, node, subject);
    diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "%s is not a record, so it has no field `%s` to update",
               script_named(self, subject), node->name);
    return script_refused(self);
}

static script_type *member_rule(script_checker *self, const grid_node *node, script_type *subject, const void *unused) {
    if (subject->kind == SCRIPT_RECORD && !node->has_arguments) return field_rule(self, node, subject, unused);
    const method_row *method = find_method(node->name);
    if (!method || !(method->subjects >> subject->kind & 1)) {
        diag_error(self->diags, node->where, method ? "E_TYPE_MISMATCH" : "E_NAME", "%s has no method `.%s`",
                   script_named(self, subject), node->name);
        hint_methods(self, subject);
        return script_refused(self);
    }
    script_note_of(self, node)->member = method->member;
    return script_expect_count(self, node, method->arity) ? check_method(self, node, subject) : script_refused(self);
}

static void check_mapped_argument(script_checker *self, const grid_node *mapped, script_type *subject) {
    self->effects |= SCRIPT_REPEATS;
    if (mapped->kind != GRID_NODE_LAMBDA) {
        script_check_value(self, mapped);
        self->effects |= SCRIPT_APPLIES;
        return;
    }
    subject = script_resolve(subject);
    script_type *parameter = subject->kind == SCRIPT_LIST      ? subject->parts[0]
                             : subject->kind == SCRIPT_UNKNOWN ? script_unknown(self->types)
                                                               : script_refused(self);
    script_check_lambda(self, mapped, parameter, SCRIPT_REGION_MAPPED);
}

static script_type *check_member(script_checker *self, const grid_node *node, script_type *subject) {
    const method_row *method = find_method(node->name);
    bool maps = method && (method->member == SCRIPT_MEMBER_MAP || method->member == SCRIPT_MEMBER_FILTER);
    if (maps && node->items.count == 1)
        check_mapped_argument(self, node->items.items[0], subject);
    else
        script_check_values(self, node->items);
    return script_ask(self, node, subject, (script_asking){.rule = member_rule});
}

static script_type *check_index(script_checker *self, const grid_node *node, script_type *subject) {
    script_check_as(self, node->value, SCRIPT_INT, "an index");
    return script_element_of(self, node->where, subject, "an index");
}

script_type *script_check_path_step(script_checker *self, const grid_node *step, script_type *subject) {
    return script_note_of(self, step)->type =
               step->kind == GRID_NODE_INDEX ? check_index(self, step, subject)
                                             : script_ask(self, step, subject, (script_asking){.rule = field_rule});
}

script_type *script_check_postfix(script_checker *self, const grid_node *node) {
    script_type *type = script_check_value(self, node->value);
    VEC_EACH (each, node->items) {
        const grid_node *suffix = *each;
        if (suffix->kind == GRID_NODE_MEMBER)
            type = check_member(self, suffix, type);
        else if (suffix->kind == GRID_NODE_INDEX)
            type = check_index(self, suffix, type);
        else
            type = script_check_apply(self, suffix, type);
        script_note_of(self, suffix)->type = type;
    }
    return type;
}
