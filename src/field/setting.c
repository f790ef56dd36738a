// setting.c: `name = value;` in a node: the params of what it places, its domain, and its options.
#include "field/placing.h"

#include <string.h>

enum { OPTION_DOMAIN, OPTION_TIMES, OPTION_UNTIL, OPTION_AWAKE, OPTION_ASYNC, OPTION_COUNT };

typedef struct {
    field_scene_builder *s;
    field_placing *placing;
    field_site site;
    field_formula *settings;
    bool has_option[OPTION_COUNT];
} setter;

static void set_domain(setter *self, const field_item *item) {
    const field_placeable *placed = self->placing->placed;
    const char *refusal = placed->graph                    ? "a graph node has no domain; its own nodes have theirs"
                          : placed->mode == IR_MODE_REDUCE ? "a reduce walks all of its input, so it takes no domain"
                          : placed->mode == IR_MODE_GRID
                              ? "a grid kernel says itself how many threads it has, so it takes no domain"
                              : NULL;
    if (refusal)
        diag_error(self->s->diags, item->where, "E_MODE", "%s", refusal);
    else
        field_set_domain(self->s, self->placing, item->value);
}

static void set_times(setter *self, const field_item *item) {
    field_compiler *compiler = self->s->compiler;
    field_node *node = self->placing->node;
    field_literal written = {0};
    if (field_is_number(item->value) && !field_read_number(compiler->scratch, item->value, &written, compiler->diags))
        return;
    if (written.integer > INT32_MAX) {
        diag_error(compiler->diags, item->value->where, "E_LIMIT", "`times` is past its limit of 2^31 - 1");
        return;
    }
    node->times = field_make_formula(compiler, self->site, item->value, field_scalar_type(IR_I32), "`times`");
    ir_scalar count;
    if (node->times.function && !node->times.uses.count && field_run_formula(compiler, node->times, &count)
        && count.i < 0)
        diag_error(compiler->diags, item->value->where, "E_TYPE", "`times` must be 0 or more, not %lld",
                   (long long)count.i);
    if (node->graph && node->graph->remembers)
        diag_error(compiler->diags, item->where, "E_MODE",
                   "%s has state, `awake` or `async` in it, so it cannot be repeated",
                   self->placing->item->kind == ITEM_INLINE_GRAPH ? "this graph" : node->graph->path);
}

static bool is_source(const field_syntax *node) {
    return node->kind == SYNTAX_NAME
           || (node->kind == SYNTAX_CHAIN && node->count == 2 && node->first->kind == SYNTAX_NAME
               && node->last->op == TOKEN_DOT);
}

static bool is_watch(const field_syntax *call) {
    return call->kind == SYNTAX_CALL && !strcmp(call->name, "value") && call->count >= 1 && call->count <= 2;
}

static field_formula watched_row(const setter *self, const field_syntax *call) {
    if (call->count > 1)
        return field_make_formula(self->s->compiler, self->site, call->last, field_scalar_type(IR_I32), "the row");
    ir_builder b = ir_builder_new(self->s->compiler->memory);
    ir_yield(&b, ir_i32(&b, 0));
    return (field_formula){.function = b.function, .where = call->where};
}

static void set_until(setter *self, const field_item *item) {
    const field_syntax *call = item->value;
    field_node *node = self->placing->node;
    if (!is_watch(call) || call->first->kind != SYNTAX_NAME) {
        diag_error(self->s->diags, call->where, "E_SYNTAX",
                   "`until` takes `value(port)` or `value(port, row)`, of one of the node's own outputs");
        return;
    }
    field_find_port(self->s, self->placing, call->first->name, call->first->where, true, &node->until);
    node->until_row = watched_row(self, call);
}

static void set_awake(setter *self, const field_item *item) {
    const field_syntax *call = item->value;
    field_node *node = self->placing->node;
    self->s->scene->remembers = true;
    if (!is_watch(call) || !is_source(call->first)) {
        diag_error(self->s->diags, call->where, "E_SYNTAX",
                   "`awake` takes `value(source)` or `value(source, row)`, of an input or a node's output");
        return;
    }
    const field_syntax *head = call->first->first ? call->first->first : call->first;
    field_syntax source = {
        .kind = SYNTAX_BINDING, .name = head->name, .where = head->where, .first = call->first->last};
    field_find_source(self->s, &source, &node->awake);
    node->awake_row = watched_row(self, call);
}

static void set_async(setter *self, const field_item *item) {
    field_compiler *compiler = self->s->compiler;
    field_formula value = field_make_formula(compiler, self->site, item->value, field_scalar_type(IR_BOOL), "`async`");
    ir_scalar is_async = {0};
    if (value.uses.count)
        diag_error(compiler->diags, item->value->where, "E_TYPE", "`async` is `true` or `false`, whatever the params");
    else if (value.function)
        field_run_formula(compiler, value, &is_async);
    self->placing->node->async = is_async.i;
    self->s->scene->remembers |= self->placing->node->async;
}

static const struct {
    const char *name;
    void (*set)(setter *, const field_item *);
} options[OPTION_COUNT] = {
    [OPTION_DOMAIN] = {"domain", set_domain}, [OPTION_TIMES] = {"times", set_times},
    [OPTION_UNTIL] = {"until", set_until},    [OPTION_AWAKE] = {"awake", set_awake},
    [OPTION_ASYNC] = {"async", set_async},
};

static void set_param(setter *self, const field_param *param, const field_item *item) {
    field_formula *setting = &self->settings[param - self->placing->placed->params];
    if (setting->where.file) diag_error(self->s->diags, item->where, "E_NAME", "`%s` is set twice", item->name);
    const char *role = text_format(self->s->compiler->scratch, "`%s`", param->name);
    *setting = field_make_formula(self->s->compiler, self->site, item->value, param->type, role);
}

static void hand_over_captured(setter *self) {
    const field_placeable *placed = self->placing->placed;
    field_site site = field_scene_site(self->s->file);
    for (size_t i = 0; i < placed->param_count; i++) {
        const field_param *param = &placed->params[i];
        field_syntax name = {.kind = SYNTAX_NAME, .name = param->name, .where = param->where};
        if (param->origin == FIELD_CAPTURED)
            self->settings[i] = field_make_formula(self->s->compiler, site, &name, param->type, "the param");
    }
}

static void refuse_setting(const setter *self, const field_item *item) {
    const field_placeable *placed = self->placing->placed;
    if (table_find(&placed->ports_by_name[0], item->name, strlen(item->name))) {
        diag_error(self->s->diags, item->where, "E_WIRE", "`%s` is a port, which is wired with `<-`", item->name);
        return;
    }
    text_suggestion near = {.wanted = item->name};
    for (size_t i = 0; i < OPTION_COUNT; i++) text_suggest(&near, options[i].name);
    for (size_t i = 0; i < placed->param_count && diag_wants_hints(self->s->diags); i++)
        text_suggest(&near, placed->params[i].name);
    diag_error(self->s->diags, item->where, "E_NAME", "node `%s` has no param or option `%s`",
               self->placing->node->name, item->name);
    diag_suggest(self->s->diags, &near);
}

static void apply_setting(setter *self, const field_item *item) {
    const field_param *param = field_find_param(self->placing, item->name);
    if (param && param->origin == FIELD_CAPTURED) param = NULL;
    size_t option = 0;
    while (option < OPTION_COUNT && strcmp(options[option].name, item->name) != 0) option++;
    // A param hides the option of its name, except in place, where params are set as they are declared.
    if (param && (option == OPTION_COUNT || !field_is_in_place(self->placing->item))) {
        set_param(self, param, item);
    } else if (option == OPTION_COUNT) {
        refuse_setting(self, item);
    } else if (self->has_option[option]) {
        diag_error(self->s->diags, item->where, "E_NAME", "`%s` is set twice", item->name);
    } else {
        self->has_option[option] = true;
        options[option].set(self, item);
    }
}

static void check_complete(const setter *self) {
    const field_placeable *placed = self->placing->placed;
    const field_node *node = self->placing->node;
    diag_list *diags = self->s->diags;
    if (node->until_row.where.file && !self->has_option[OPTION_TIMES])
        diag_error(diags, node->until_row.where, "E_MODE",
                   "`until` needs `times` beside it, as the most passes to run");
    if (placed->kernel && !placed->is_built) return;
    for (size_t i = 0; i < placed->param_count; i++) {
        const field_param *param = &placed->params[i];
        if (param->initial || self->settings[i].where.file || param->type == &field_unknown) continue;
        diag_error(diags, node->where, "E_WIRE", "node `%s` must set the param `%s`, which has no default", node->name,
                   param->name);
    }
    if (!placed->kernel || !field_is_mapped(placed->mode) || self->has_option[OPTION_DOMAIN]
        || placed->kernel->domain_ports.count)
        return;
    diag_error(diags, node->where, "E_WIRE", "node `%s` needs a domain: it has no %s input to take its extent from",
               node->name, field_axes_name(placed->axes));
    diag_hint(diags, "write `domain = %s;`", field_domain_example(placed->axes));
}

static const bool *find_fixed(const setter *self) {
    const field_kernel *kernel = self->placing->placed->kernel;
    bool *fixed = NEW_ARRAY(self->s->compiler->memory, bool, kernel->code->params.count);
    for (size_t i = 0; i < kernel->params.count; i++) {
        const field_param *param = &kernel->params.items[i];
        memset(fixed + param->first, !self->settings[i].uses.count, param->type->scalar_count);
    }
    return fixed;
}

field_site field_setting_site(const field_scene_builder *s, const field_placing *placing) {
    field_site site = field_scene_site(s->file);
    *(field_is_in_place(placing->item) ? &site.types.scope : &site.types.fallback) = placing->placed->scope;
    return site;
}

void field_set_node(field_scene_builder *s, field_placing *placing) {
    const field_placeable *placed = placing->placed;
    bool is_inline = field_is_in_place(placing->item);
    setter self = {.s = s, .placing = placing, .site = field_setting_site(s, placing)};
    placing->node->settings = self.settings = NEW_ARRAY(s->compiler->memory, field_formula, placed->param_count);
    hand_over_captured(&self);
    FIELD_EACH_ITEM (item, placing->item->items) {
        const field_param *declared =
            is_inline && item->kind == ITEM_PARAM && item->value ? field_find_param(placing, item->name) : NULL;
        if (declared) set_param(&self, declared, item);
        if (item->kind == ITEM_SETTING) apply_setting(&self, item);
    }
    check_complete(&self);
    if (placed->is_built) placing->node->fixed = find_fixed(&self);
}
