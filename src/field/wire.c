// wire.c: what each port of a node is bound to, and whether the two ends of every wire match.
#include "field/placing.h"

#include <string.h>

static bool hint_first_output(field_scene_builder *s, const field_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++)
        if (node->ports[i].kind != IR_PORT_INPUT)
            return diag_hint(s->diags, "write it as `%s.%s`", node->name, node->ports[i].name);
    return false;
}

static bool refuse_input(field_scene_builder *s, const field_syntax *name) {
    if (field_find_own(s->file, SPACE_VALUE, name->name))
        return diag_error(s->diags, name->where, "E_WIRE", "`%s` is a param, and only fields are wired", name->name);
    const field_definition *node = field_find_own(s->file, SPACE_NODE, name->name);
    if (node) {
        diag_error(s->diags, name->where, "E_WIRE", "`%s` is a node, so one of its outputs must be named", name->name);
        return hint_first_output(s, &s->scene->nodes.items[node->number]);
    }
    field_refuse_unknown(s->compiler, s->file, SPACE_VALUE, "input", name->where,
                         (text_suggestion){.wanted = name->name});
    return false;
}

bool field_find_source(field_scene_builder *s, const field_syntax *name, field_source *source) {
    const field_definition *found = field_find_own(s->file, name->first ? SPACE_NODE : SPACE_VALUE, name->name);
    if (!name->first) {
        if (!found || found->item->kind != ITEM_INPUT) return refuse_input(s, name);
        *source = (field_source){FIELD_SCENE_INPUT, (uint32_t)found->number};
        return true;
    }
    if (!found) {
        field_refuse_unknown(s->compiler, s->file, SPACE_NODE, "node", name->where,
                             (text_suggestion){.wanted = name->name});
        return false;
    }
    source->node = (uint32_t)found->number;
    return field_find_port(s, &s->placings[source->node], name->first->name, name->first->where, true, &source->port);
}

const field_shape *field_shape_of(const field_scene_builder *s, field_source source) {
    if (source.node == FIELD_SCENE_INPUT) return &s->scene->inputs.items[source.port].shape;
    return &s->scene->nodes.items[source.node].ports[source.port].shape;
}

// A wire whose source has been refused keeps its place and stays FIELD_UNWIRED. Returns whether the port is known.
static bool add_wire(field_scene_builder *s, field_placing *placing, const field_item *item) {
    uint32_t port;
    if (!field_find_port(s, placing, item->name, item->where, false, &port)) return false;
    field_wire *wire = &placing->wires[port];
    if (wire->where.file) {
        diag_error(s->diags, item->where, "E_WIRE", "`%s` is wired twice", item->name);
        diag_note(s->diags, wire->where, "it is also wired here");
        return true;
    }
    wire->where = item->where;
    bool has_previous = !item->previous || field_find_source(s, item->previous, &wire->previous);
    if (field_find_source(s, item->source, &wire->source) && has_previous)
        wire->kind = item->previous ? FIELD_STATE : FIELD_WIRE;
    s->scene->remembers |= item->previous != NULL;
    return true;
}

static void add_carry(field_scene_builder *s, field_placing *placing, const field_item *item) {
    const field_syntax *from = item->source;
    uint32_t port, output;
    if (from->first) {
        diag_error(s->diags, from->where, "E_WIRE",
                   "`carry` takes an output or an input of its own node, without a node's name");
        return;
    }
    const table *ports = placing->placed->ports_by_name;
    size_t length = strlen(from->name);
    bool is_input = table_find(&ports[0], from->name, length) && !table_find(&ports[1], from->name, length);
    if (!field_find_port(s, placing, item->name, item->where, false, &port)
        || !field_find_port(s, placing, from->name, from->where, !is_input, &output))
        return;
    field_wire *wire = &placing->wires[port];
    if (wire->carried) diag_error(s->diags, item->where, "E_WIRE", "`%s` is carried twice", item->name);
    wire->carried = true;
    wire->carried_from = output;
    VEC_PUSH(s->compiler->scratch, &placing->carries, (field_carry){port, item->where});
}

static void check_all_wired(field_scene_builder *s, const field_placing *placing) {
    const field_node *node = placing->node;
    for (uint32_t i = 0; i < node->port_count; i++) {
        const field_port *port = &node->ports[i];
        if (port->kind == IR_PORT_OUTPUT || node->wires[i].where.file
            || (node->graph && node->graph->inputs.items[i].path))
            continue;
        bool is_inline = field_is_in_place(placing->item);
        diag_error(s->diags, is_inline ? port->where : node->where, "E_WIRE", "the port `%s` of node `%s` is not wired",
                   port->name, node->name);
        diag_hint(s->diags, "write `%s <- source;`", is_inline ? "..." : port->name);
        if (!is_inline) return; // the next would be at the same place
    }
}

// An input that is left to its file is the same in every pass, and its node never holds it.
static void check_carries(field_scene_builder *s, const field_placing *placing) {
    const field_node *node = placing->node;
    VEC_EACH (carry, placing->carries) {
        const uint32_t ends[] = {carry->port, node->wires[carry->port].carried_from};
        for (size_t i = 0; node->graph && i < COUNT_OF(ends); i++)
            if (ends[i] < node->graph->inputs.count && node->graph->inputs.items[ends[i]].path
                && !node->wires[ends[i]].where.file)
                diag_error(s->diags, carry->where, "E_WIRE", "`%s` is in a `carry`, so it must be wired",
                           node->ports[ends[i]].name);
    }
}

void field_wire_node(field_scene_builder *s, field_placing *placing) {
    bool knows_ports = true;
    FIELD_EACH_ITEM (item, placing->item->items) {
        if (item->kind == ITEM_CARRY)
            add_carry(s, placing, item);
        else if (item->source && item->kind != ITEM_OUTPUT)
            knows_ports &= add_wire(s, placing, item);
    }
    if (knows_ports) check_all_wired(s, placing);
    check_carries(s, placing);
}

static const char *shape_text(const field_scene_builder *s, const field_shape *shape) {
    return field_shape_text(s->compiler->scratch, shape);
}

static void match_ends(field_scene_builder *s, const field_port *port, const field_shape *given, source_span where) {
    if (field_is_refused(&port->shape) || field_is_refused(given) || field_shapes_match(&port->shape, given)) return;
    diag_error(s->diags, where, "E_WIRE", "`%s` is %s, but it is wired to %s", port->name, shape_text(s, &port->shape),
               shape_text(s, given));
}

// A slice takes any field whose scalars all have its type, and then has that field's shape.
static void shape_slice(field_scene_builder *s, field_port *slice, const field_shape *given, source_span where) {
    const field_type *scalar = slice->shape.element;
    bool is_unsigned = slice->shape.layout.parts[0].storage == IR_AS_U32;
    slice->shape = *given;
    if (field_is_refused(given)
        || (!is_unsigned && given->element->scalar == scalar->scalar && !field_is_narrowed(given)))
        return;
    if (is_unsigned)
        diag_error(s->diags, where, "E_WIRE", "the slice `%s` is of U32, which no field holds", slice->name);
    else
        diag_error(s->diags, where, "E_WIRE",
                   "the slice `%s` takes a field of %ss at their full width, but it is wired to %s", slice->name,
                   scalar->name, shape_text(s, given));
    slice->shape.element = &field_unknown;
}

static void shape_slices(field_scene_builder *s, const field_placing *placing) {
    for (uint32_t i = 0; placing->slices && i < placing->node->port_count; i++) {
        const field_wire *wire = &placing->wires[i];
        if (wire->kind != FIELD_UNWIRED && s->scene->order)
            shape_slice(s, &placing->slices[i], field_shape_of(s, wire->source), wire->where);
        else
            placing->slices[i].shape.element = &field_unknown;
    }
}

void field_match_wires(field_scene_builder *s) {
    const field_scene *scene = s->scene;
    for (size_t i = 0; i < scene->nodes.count; i++) shape_slices(s, &s->placings[scene->order ? scene->order[i] : i]);
    for (size_t i = 0; i < scene->nodes.count; i++) {
        const field_node *node = &scene->nodes.items[i];
        for (uint32_t port = 0; port < node->port_count; port++) {
            const field_wire *wire = &node->wires[port];
            if (wire->kind != FIELD_UNWIRED)
                match_ends(s, &node->ports[port], field_shape_of(s, wire->source), wire->where);
            if (wire->kind == FIELD_STATE)
                match_ends(s, &node->ports[port], field_shape_of(s, wire->previous), wire->where);
        }
        VEC_EACH (carry, s->placings[i].carries)
            match_ends(s, &node->ports[carry->port], &node->ports[node->wires[carry->port].carried_from].shape,
                       carry->where);
    }
}
