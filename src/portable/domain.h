// domain.h: the extent that one pass of a field kernel walks, and the extents of its outputs.

#include <inttypes.h>
#include <math.h>

// Why no field can have this extent, or NULL.
static const char *extent_fault(ir_extent extent, uint32_t axes) {
    const int64_t *side = extent.side;
    for (uint32_t axis = 0; axis < 3; axis++) {
        if (side[axis] < 0) return "no side may be negative";
        if (axis >= axes && side[axis] != 1) return "the sides that its shape lacks must be 1";
        if (axes > 1 && side[axis] > 1 << 24) return "the limit is 16777216 (2^24) a side";
    }
    bool fits = !side[2] || side[0] * side[1] <= INT32_MAX / side[2];
    return fits ? NULL : "the limit is 2147483647 (2^31 - 1) elements a field";
}

// Gives the domain whose formula gave `written`, or returns why there is none.
static const char *domain_fault(const ir_scalar *written, uint32_t axes, ir_extent *domain) {
    for (uint32_t axis = 0; axis < 3; axis++) {
        double length = axis < axes ? written[axis].d : 1;
        if (!isfinite(length) || length < 0 || length != trunc(length))
            return "each side must be whole and not negative";
        domain->side[axis] = length > INT32_MAX ? (int64_t)INT32_MAX + 1 : (int64_t)length;
    }
    return extent_fault(*domain, axes);
}

static void append_input(text_buffer *out, const scene_node *node, uint32_t port) {
    uint32_t axes = node->ports[port].axes;
    text_printf(out, "`%s` is ", node->ports[port].name);
    for (uint32_t axis = 0; axis < axes; axis++)
        text_printf(out, "%s%" PRId64, axis ? " x " : "", node->in[port].extent.side[axis]);
    if (axes == 1) text_printf(out, " long");
}

// `written` is what the node's formula gave.
static bool written_domain(scene_frame *frame, const scene_node *node, const ir_scalar *written, ir_extent *domain) {
    const scene_domain *rule = &node->domain;
    const char *fault = domain_fault(written, rule->axes, domain);
    if (!fault && (!rule->walks_input || ir_extent_equal(*domain, node->in[rule->ports[0]].extent))) return true;
    text_buffer detail = scene_text(frame);
    for (uint32_t axis = 0; axis < 3 && axis < rule->axes; axis++) {
        text_printf(&detail, axis ? " x " : "it is ");
        text_append_double(&detail, written[axis].d);
    }
    text_printf(&detail, ", but %s", fault ? fault : "");
    if (!fault) append_input(&detail, node, rule->ports[0]);
    return scene_fail(frame, node->name, rule->written.where, "bad domain", text_string(&detail));
}

static bool default_domain(scene_frame *frame, const scene_node *node, ir_extent *domain) {
    const scene_domain *rule = &node->domain;
    *domain = node->in[rule->ports[0]].extent;
    for (uint32_t i = 1; i < rule->port_count; i++) {
        if (ir_extent_equal(*domain, node->in[rule->ports[i]].extent)) continue;
        text_buffer detail = scene_text(frame);
        append_input(&detail, node, rule->ports[0]);
        text_printf(&detail, " and ");
        append_input(&detail, node, rule->ports[i]);
        return scene_fail(frame, node->name, node->where, "inputs differ in extent; set a domain",
                          text_string(&detail));
    }
    if (!rule->is_reduce || ir_extent_count(*domain)) return true;
    text_buffer detail = scene_text(frame);
    append_input(&detail, node, rule->ports[0]);
    return scene_fail(frame, node->name, node->where, "nothing to reduce", text_string(&detail));
}

static ir_extent output_extent(const scene_node *node, uint32_t port, ir_extent domain) {
    if (node->ports[port].source) return node->in[port].extent; // a memory
    if (node->domain.is_scatter) return node->in[node->domain.target].extent;
    if (node->ports[port].axes > 1) return domain;
    return (ir_extent){{node->domain.is_reduce ? 1 : ir_extent_count(domain), 1, 1}};
}

// A grid kernel sees a field as a slice of its scalars.
static ir_extent slice_extent(const scene_port *port, ir_extent extent) {
    return (ir_extent){{ir_extent_count(extent) * port->scalars, 1, 1}};
}
