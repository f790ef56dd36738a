// check_mode.c: what each mode asks of a kernel's ports, and so what it walks and what its body must give.
#include "field/draft.h"

#include <string.h>

typedef struct {
    field_compiler *compiler;
    diag_list *diags;
    field_draft *draft;
    const field_port *ports;
    const field_port *output; // the first
    uint32_t output_count;
} mode_checker;

static const char *const mode_names[] = {
    [IR_MODE_MAP] = "map",       [IR_MODE_GROUP] = "group",     [IR_MODE_REDUCE] = "reduce", [IR_MODE_SCAN] = "scan",
    [IR_MODE_PREFIX] = "prefix", [IR_MODE_SCATTER] = "scatter", [IR_MODE_RANK] = "rank",
};

static ir_mode mode_of(const field_draft *draft) {
    switch (draft->mode->kind) {
    case ITEM_GROUP: return IR_MODE_GROUP;
    case ITEM_SCAN: return IR_MODE_SCAN;
    case ITEM_PREFIX: return IR_MODE_PREFIX;
    case ITEM_RANK: return IR_MODE_RANK;
    case ITEM_SCATTER: return IR_MODE_SCATTER;
    default: return draft->merge || draft->mode->over ? IR_MODE_REDUCE : IR_MODE_MAP;
    }
}

static const char *shape_text(const mode_checker *m, const field_port *port) {
    return field_shape_text(m->compiler->scratch, &port->shape);
}

static bool check_merge(const mode_checker *m) {
    const field_draft *draft = m->draft;
    if (draft->code->mode != IR_MODE_REDUCE)
        return !draft->merge || diag_error(m->diags, draft->merge->where, "E_MODE", "`merge` goes only with `compute`");
    return draft->merge
           || diag_error(m->diags, draft->mode->where, "E_MODE",
                         "`compute over` makes a reduce, which needs a `merge(a, b) { ... }`");
}

static bool check_ports(mode_checker *m) {
    ir_mode mode = m->draft->code->mode;
    size_t errors = m->diags->count;
    VEC_EACH (port, m->draft->kernel->ports) {
        if (port->kind == IR_PORT_MEMORY && mode != IR_MODE_SCAN)
            diag_error(m->diags, port->where, "E_MODE", "only a scan has memory, and this kernel is a %s",
                       mode_names[mode]);
        if (port->kind == IR_PORT_MEMORY && m->draft->mode->along)
            diag_error(m->diags, port->where, "E_MODE",
                       "a scan along an axis has no memory, since its lines run at once");
        if (port->kind != IR_PORT_OUTPUT) continue;
        if (m->output_count++ && !field_is_mapped(mode))
            diag_error(m->diags, port->where, "E_MODE", "a %s has one output; only a map or a group may have several",
                       mode_names[mode]);
        if (!m->output) m->output = port;
    }
    if (!m->output) diag_error(m->diags, m->draft->item->where, "E_MODE", "this kernel has no output");
    return m->diags->count == errors;
}

static bool check_outputs(const mode_checker *m) {
    field_member *members = NEW_ARRAY(m->compiler->scratch, field_member, m->output_count), *member = members;
    bool agree = true;
    VEC_EACH (port, m->draft->kernel->ports) {
        if (port->kind != IR_PORT_OUTPUT) continue;
        *member++ = (field_member){.name = port->name, .type = port->shape.element};
        if (port->shape.axes && m->output->shape.axes && port->shape.axes != m->output->shape.axes)
            agree = diag_error(m->diags, port->where, "E_TYPE",
                               "a kernel's outputs have one shape, but `%s` is %s and `%s` is %s", m->output->name,
                               field_axes_name(m->output->shape.axes), port->name, field_axes_name(port->shape.axes));
    }
    m->draft->code->axes = m->output->shape.axes;
    if (m->output_count > 1)
        m->draft->value = m->draft->record = field_struct_type(m->compiler->scratch, "record of the outputs", members,
                                                               m->output_count, m->draft->item->where, m->diags);
    return agree;
}

static bool check_group(const mode_checker *m) {
    const field_syntax *size = m->draft->mode->value;
    int64_t lanes;
    if (!field_read_integer(m->compiler, (field_type_site){.scope = m->draft->scope}, size, "a group's size", &lanes))
        return false;
    m->draft->code->group[0] = (uint32_t)lanes;
    return (lanes >= 1 && lanes <= IR_MAX_GROUP)
           || diag_error(m->diags, size->where, "E_LIMIT", "a group has 1 to %d lanes, not %lld", IR_MAX_GROUP,
                         (long long)lanes);
}

static bool find_input(const mode_checker *m, const field_syntax *name, uint32_t *port) {
    const field_definition *found = field_find_own(m->draft->scope, SPACE_VALUE, name->name);
    if (!found) {
        field_refuse_unknown(m->compiler, m->draft->scope, SPACE_VALUE, "input", name->where,
                             (text_suggestion){.wanted = name->name});
        return false;
    }
    *port = (uint32_t)found->number;
    return found->item->kind == ITEM_INPUT
           || diag_error(m->diags, name->where, "E_MODE", "`%s` is not an input", name->name);
}

static bool find_walked(const mode_checker *m) {
    field_draft *draft = m->draft;
    if (draft->mode->over) return find_input(m, draft->mode->over, &draft->over);
    uint32_t candidates = 0;
    for (uint32_t port = 0; port < draft->kernel->ports.count; port++) {
        if (m->ports[port].kind != IR_PORT_INPUT
            || (draft->code->mode == IR_MODE_SCATTER && port == draft->code->target))
            continue;
        draft->over = port;
        candidates++;
    }
    if (candidates == 1) return true;
    diag_error(m->diags, draft->mode->where, "E_MODE", "a %s walks one input, and this kernel has %s",
               mode_names[draft->code->mode], candidates ? "several" : "none for that");
    return candidates && diag_hint(m->diags, "name it, as in `over %s`", m->ports[draft->over].name);
}

static bool check_lines(const mode_checker *m, const field_port *walked) {
    ir_kernel *code = m->draft->code;
    const field_syntax *axis = m->draft->mode->along;
    if (axis->name[0] < 'x' || axis->name[1])
        return diag_error(m->diags, axis->where, "E_SYNTAX", "expected the axis `x`, `y` or `z`, found `%s`",
                          axis->name);
    code->along = (uint32_t)(axis->name[0] - 'x');
    if (code->axes == 1)
        return diag_error(m->diags, axis->where, "E_MODE", "`along` needs a Grid or a Volume, but `%s` is %s",
                          walked->name, shape_text(m, walked));
    if (code->along >= code->axes)
        return diag_error(m->diags, axis->where, "E_MODE", "`%s` is %s, which has no axis `%s`", walked->name,
                          shape_text(m, walked), axis->name);
    return m->output->shape.axes == code->axes
           || diag_error(m->diags, m->output->where, "E_TYPE", "a scan along an axis of a %s gives one, but `%s` is %s",
                         field_axes_name(code->axes), m->output->name, shape_text(m, m->output));
}

static bool check_ranks(const mode_checker *m) {
    const field_shape *shape = &m->output->shape;
    return (shape->axes == 1 && ir_layout_equal(shape->layout, ir_layout_of(IR_I32)))
           || diag_error(m->diags, m->output->where, "E_TYPE", "a rank gives Rows<Int>, but `%s` is %s",
                         m->output->name, shape_text(m, m->output));
}

static bool check_walk(const mode_checker *m) {
    ir_kernel *code = m->draft->code;
    if ((code->mode == IR_MODE_SCATTER && !find_input(m, m->draft->mode->into, &code->target)) || !find_walked(m))
        return false;
    const field_port *walked = &m->ports[m->draft->over], *target = &m->ports[code->target];
    code->axes = walked->shape.axes;
    if (m->draft->is_refused) return false;
    if (code->mode == IR_MODE_SCATTER)
        return field_shapes_match(&m->output->shape, &target->shape)
               || diag_error(m->diags, m->output->where, "E_TYPE",
                             "a scatter's output has the type of its target, %s, but `%s` is %s", shape_text(m, target),
                             m->output->name, shape_text(m, m->output));
    if (code->mode == IR_MODE_RANK) return check_ranks(m);
    if (m->draft->mode->along) return check_lines(m, walked);
    if (code->mode != IR_MODE_REDUCE && code->axes != 1) {
        diag_error(m->diags, m->draft->mode->where, "E_MODE", "a %s walks Rows, but `%s` is %s", mode_names[code->mode],
                   walked->name, shape_text(m, walked));
        return code->mode == IR_MODE_SCAN && diag_hint(m->diags, "to scan each line, add `along x` or another axis");
    }
    return m->output->shape.axes == 1
           || diag_error(m->diags, m->output->where, "E_TYPE", "a %s gives Rows, but `%s` is %s",
                         mode_names[code->mode], m->output->name, shape_text(m, m->output));
}

static bool check_combine(const mode_checker *m) {
    static const char *const names[] = {
        [IR_COMBINE_SUM] = "sum", [IR_COMBINE_MIN] = "min", [IR_COMBINE_MAX] = "max", [IR_COMBINE_LAST] = "last"};
    ir_kernel *code = m->draft->code;
    const field_syntax *word = m->draft->mode->combine;
    for (code->combine = 0; code->combine < COUNT_OF(names) && strcmp(names[code->combine], word->name) != 0;)
        code->combine++;
    if (code->combine == COUNT_OF(names))
        return diag_error(m->diags, word->where, "E_SYNTAX", "expected `sum`, `min`, `max` or `last`, found `%s`",
                          word->name);
    const field_type *element = m->output->shape.element;
    bool is_prefix = code->mode == IR_MODE_PREFIX;
    if (code->combine != IR_COMBINE_LAST && field_tally_of(element).of_type[IR_BOOL])
        return diag_error(m->diags, word->where, "E_MODE", "`%s` does not work on Bools; use Ints%s", word->name,
                          is_prefix ? ", or a scan" : "");
    if (is_prefix && code->combine == IR_COMBINE_LAST)
        return diag_error(m->diags, word->where, "E_MODE", "a prefix has no `last`; use a scan");
    if (is_prefix && code->combine == IR_COMBINE_SUM && field_has_floats(element))
        return diag_error(m->diags, word->where, "E_MODE",
                          "a prefix cannot sum floats, since their order would show; use a scan");
    return true;
}

bool field_check_mode(field_compiler *compiler, field_draft *draft) {
    mode_checker m = {
        .compiler = compiler, .diags = compiler->diags, .draft = draft, .ports = draft->kernel->ports.items};
    if (!draft->mode)
        return diag_error(m.diags, draft->item->where, "E_MODE",
                          "this kernel has no body: `compute`, `scan`, `scatter`, `prefix`, `rank` or `group`");
    ir_mode mode = draft->code->mode = mode_of(draft);
    bool is_valid = check_merge(&m);
    is_valid &= check_ports(&m);
    draft->value = draft->record = &field_unknown;
    if (!m.output || (m.output_count > 1 && !field_is_mapped(mode))) return false;
    draft->value = mode == IR_MODE_SCATTER || mode == IR_MODE_RANK ? NULL : m.output->shape.element;
    draft->record = NULL;
    is_valid &= field_is_mapped(mode) ? check_outputs(&m) : check_walk(&m);
    if (mode == IR_MODE_GROUP) is_valid &= check_group(&m);
    if (draft->mode->combine) is_valid &= check_combine(&m);
    return is_valid;
}
