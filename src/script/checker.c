// checker.c: agreement of types, rules that wait, scopes and effects.
#include "script/checker.h"

#include <string.h>

static const char *const effect_names[] = {"dev", "log", "io", "time"}; // by bit

typedef struct script_question {
    script_waiter waiter;
    script_asking asking;
    const grid_node *node;
    const script_region *region;
    script_type *subject, *result;
} question;

static script_type *apply_rule(script_checker *self, const grid_node *node, script_type *subject,
                               script_asking asking) {
    return subject->kind == SCRIPT_INVALID ? subject : asking.rule(self, node, subject, asking.detail);
}

static void answer(script_checker *self, const question *asked) {
    const script_region *region = self->region;
    self->region = asked->region;
    script_type *result = apply_rule(self, asked->node, script_resolve(asked->subject), asked->asking);
    if (!script_agree(self, asked->node->where, asked->result, result))
        diag_error(self->diags, asked->node->where, "E_TYPE_MISMATCH", "this gives %s, but is used as %s",
                   script_named(self, result), script_named(self, asked->result));
    self->region = region;
}

// An answer can settle more types. Only the outermost call loops, so a long chain of them needs no stack.
static void answer_woken(script_checker *self) {
    if (self->is_answering) return;
    self->is_answering = true;
    for (script_waiter *woken; (woken = script_next_woken(self->types));) answer(self, (question *)woken);
    self->is_answering = false;
}

script_type *script_ask(script_checker *self, const grid_node *node, script_type *subject, script_asking asking) {
    subject = script_resolve(subject);
    if (subject->kind != SCRIPT_UNKNOWN) return apply_rule(self, node, subject, asking);
    question *asked = NEW(self->memory, question);
    *asked = (question){{NULL}, asking, node, self->region, subject, script_unknown(self->types)};
    script_wait(subject, &asked->waiter);
    VEC_PUSH(self->memory, &self->questions, asked);
    return asked->result;
}

void script_finish_questions(script_checker *self) {
    for (size_t i = 0; i < self->questions.count; i++) {
        const question *asked = self->questions.items[i];
        if (script_resolve(asked->subject)->kind != SCRIPT_UNKNOWN) continue;
        script_type *fallback = asked->asking.fallback;
        // After an error, the use that would have settled it is likely to be the one that was refused.
        if (!fallback && !self->diags->count) {
            diag_error(self->diags, asked->node->where, "E_TYPE_MISMATCH", "nothing says what type this works on");
            diag_hint(self->diags, "an empty list or a lambda's parameter takes its type from how it is used");
        }
        script_agree(self, asked->node->where, asked->subject,
                     fallback && !self->diags->count ? fallback : script_refused(self));
    }
    self->questions.count = 0;
}

bool script_agree(script_checker *self, source_span where, script_type *first, script_type *second) {
    script_unity unity = script_unify(self->types, first, second);
    if (unity == SCRIPT_ENDLESS) diag_error(self->diags, where, "E_TYPE_MISMATCH", "this type would contain itself");
    if (unity == SCRIPT_TOO_DEEP)
        diag_error(self->diags, where, "E_LIMIT", "this type nests more than %d deep", SOURCE_MAX_NESTING);
    answer_woken(self);
    return unity != SCRIPT_DIFFERENT;
}

void script_hint_conversion(script_checker *self, script_type *found, script_type *wanted) {
    script_kind from = script_resolve(found)->kind, to = script_resolve(wanted)->kind;
    if (from == SCRIPT_INT && to == SCRIPT_F64) diag_hint(self->diags, "write a float, or convert with .to_f64");
    if (from == SCRIPT_BUFFER && to == SCRIPT_LIST) diag_hint(self->diags, "read the buffer with .to_list");
    if (from != SCRIPT_STR && to == SCRIPT_STR) diag_hint(self->diags, "put it in a string: \"{value}\"");
}

bool script_expect(script_checker *self, const grid_node *node, script_type *wanted, const char *what, ...) {
    script_type *found = script_note_of(self, node)->type;
    while (node->kind == GRID_NODE_BLOCK) node = node->items.items[node->items.count - 1];
    if (script_agree(self, node->where, found, wanted)) return true;
    text_buffer subject = {.memory = self->memory};
    va_list arguments;
    va_start(arguments, what);
    text_vprintf(&subject, what, arguments);
    va_end(arguments);
    diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "%s must be %s, not %s", text_string(&subject),
               script_named(self, wanted), script_named(self, found));
    if (node->kind == GRID_NODE_IF && !node->body)
        return diag_hint(self->diags, "an `if` needs `else` to give a value");
    script_hint_conversion(self, found, wanted);
    return false;
}

bool script_expect_count(script_checker *self, const grid_node *call, size_t count) {
    return call->items.count == count
           || diag_error(self->diags, call->where, "E_ARITY", "`%s` takes %zu argument%s, not %zu", call->name, count,
                         count == 1 ? "" : "s", call->items.count);
}

static void **name_slot(script_checker *self, const char *name) {
    return table_slot(self->memory, &self->names, name, strlen(name));
}

script_variable *script_declare(script_checker *self, const grid_node *name, script_type *type, bool is_mutable) {
    script_variable *variable = NEW(self->memory, script_variable);
    void **slot = name_slot(self, name->name);
    *variable = (script_variable){name->name, name->where, type, is_mutable, .shadowed = *slot, .region = self->region};
    *slot = variable;
    VEC_PUSH(self->memory, &self->scope, variable);
    return script_note_of(self, name)->variable = variable;
}

void script_leave_scope(script_checker *self, size_t count) {
    while (self->scope.count > count) {
        const script_variable *variable = self->scope.items[--self->scope.count];
        *name_slot(self, variable->name) = variable->shadowed;
    }
}

script_variable *script_find_variable(const script_checker *self, const char *name) {
    return table_find(&self->names, name, strlen(name));
}

void script_use_variable(script_checker *self, script_variable *variable) {
    for (const script_region *region = self->region; region != variable->region; region = region->outer) {
        const void *pair[] = {region, variable};
        void **seen = table_slot(self->memory, &self->captured, pair, sizeof pair);
        if (*seen) return;
        *seen = variable;
        VEC_PUSH(self->memory, region->captures, variable);
    }
}

void script_check_reach(script_checker *self, source_span where, const script_variable *variable) {
    for (const script_region *region = self->region; region != variable->region; region = region->outer) {
        if (region->kind == SCRIPT_REGION_MAPPED) continue;
        bool in_task = region->kind == SCRIPT_REGION_TASK;
        diag_error(self->diags, where, "E_BORROW_CONFLICT", "%s cannot change `%s`, which is declared outside it",
                   in_task ? "a task of `par`" : "a lambda that is kept as a value", variable->name);
        diag_hint(self->diags, "give the new value as its result");
        return;
    }
}

void script_enter_region(script_checker *self, script_region_kind kind) {
    script_region *region = NEW(self->memory, script_region);
    *region = (script_region){self->region, kind, NEW(self->memory, script_variables)};
    self->region = region;
}

unsigned script_effect_named(const char *name) {
    for (unsigned bit = 0; bit < COUNT_OF(effect_names); bit++)
        if (!strcmp(name, effect_names[bit])) return 1U << bit;
    return 0;
}

static const char *list_effects(arena *memory, unsigned effects) {
    text_buffer list = {.memory = memory};
    for (unsigned bit = 0; bit < COUNT_OF(effect_names); bit++)
        if (effects >> bit & 1) text_printf(&list, "%s%s", list.length ? ", " : "", effect_names[bit]);
    return text_string(&list);
}

static bool is_in_task(const script_region *region) {
    while (region && region->kind != SCRIPT_REGION_TASK) region = region->outer;
    return region;
}

void script_perform(script_checker *self, source_span where, const char *what, unsigned effects) {
    self->effects |= effects;
    unsigned missing = effects & SCRIPT_EFFECTS & ~self->function->effects;
    if (effects & SCRIPT_LOG && is_in_task(self->region)) {
        diag_error(self->diags, where, "E_EFFECT_MISSING", "`%s` has the effect log, which a task of `par` may not",
                   what);
        diag_hint(self->diags, "log the task's result after the `par`");
    } else if (missing) {
        diag_error(self->diags, where, "E_EFFECT_MISSING", "`%s` needs `! %s`, which `%s` does not declare", what,
                   list_effects(self->memory, missing), self->function->declaration->name);
        diag_hint(self->diags, "end its signature with `! %s`",
                  list_effects(self->memory, missing | self->function->effects));
    }
}
