// job.c: one pass of a kernel node as a job: the extent that it walks, and the extents of its outputs.
#include "scene/graph.h"

#include "portable/frames.h"

static const ir_extent single = {{1, 1, 1}};

const char *scene_extent_fault(ir_extent extent, uint32_t axes) { return extent_fault(extent.side, (int)axes); }

static const char *describe_input(scene_frame *frame, const scene_node *node, uint32_t port) {
    text_buffer text = {.memory = scene_scratch(frame)};
    const field_port *source = &node->source->ports[port];
    append_port_extent(&text, source->name, node->in[port].extent.side, (int)source->shape.axes);
    return text_string(&text);
}

static bool fail_domain(scene_frame *frame, const scene_node *node, const double *sides, const char *reason) {
    text_buffer detail = {.memory = scene_scratch(frame)};
    append_bad_domain(&detail, sides, (int)node->source->kernel->code->axes, reason, text_append_double);
    return scene_fail(frame, node->name, node->source->domain.where, FRAME_BAD_DOMAIN, text_string(&detail));
}

static ir_bindings bind_extents(scene_node *node, const job_field *in) {
    for (uint32_t i = 0; i < node->source->port_count; i++) node->bound[i] = (ir_field){NULL, in[i].extent};
    return (ir_bindings){node->source->kernel->code, node->params, node->bound, single};
}

static bool is_from_caller(const scene_node *node, const field_wire *wire) {
    return !node->graph->name && wire->kind == FIELD_WIRE && !wire->carried && wire->source.node == FIELD_SCENE_INPUT;
}

static bool evaluate_domain(scene_frame *frame, scene_node *node, const scene_values *values, ir_scalar *sides) {
    ir_bindings bindings = bind_extents(node, node->in);
    VEC_EACH (port, node->source->domain_reads) {
        const void *data = scene_read(frame, node->in[*port], !is_from_caller(node, &node->source->wires[*port]));
        if (!data) return false;
        node->bound[*port].data = (void *)data;
    }
    return scene_evaluate(frame, node->name, &node->domain, values, &bindings, sides);
}

static bool written_domain(scene_frame *frame, scene_node *node, const scene_values *values, ir_extent *domain) {
    const field_kernel *kernel = node->source->kernel;
    ir_scalar results[IR_MAX_AXES] = {0};
    if (!evaluate_domain(frame, node, values, results)) return false;
    const double sides[] = {results[0].d, results[1].d, results[2].d};
    const char *fault = domain_fault(sides, (int)kernel->code->axes, domain->side);
    if (fault) return fail_domain(frame, node, sides, fault);
    if (!ir_walks_whole_input(kernel->code->mode)) return true;
    uint32_t over = kernel->domain_ports.items[0];
    return ir_extent_equal(*domain, node->in[over].extent)
           || fail_domain(frame, node, sides, describe_input(frame, node, over));
}

static bool default_domain(scene_frame *frame, const scene_node *node, ir_extent *domain) {
    const field_kernel *kernel = node->source->kernel;
    uint32_t first = kernel->domain_ports.items[0];
    *domain = node->in[first].extent;
    VEC_EACH (port, kernel->domain_ports)
        if (!ir_extent_equal(*domain, node->in[*port].extent))
            return scene_fail(frame, node->name, node->source->where, FRAME_EXTENTS_DIFFER,
                              text_format(scene_scratch(frame), "%s and %s", describe_input(frame, node, first),
                                          describe_input(frame, node, *port)));
    if (kernel->code->mode == IR_MODE_REDUCE && !ir_extent_count(*domain))
        return scene_fail(frame, node->name, node->source->where, FRAME_NOTHING_TO_REDUCE,
                          describe_input(frame, node, first));
    return true;
}

static void flatten(const scene_node *node, const job_field *fields, job_field *slices) {
    for (uint32_t i = 0; i < node->source->port_count; i++) {
        int64_t length = ir_extent_count(fields[i].extent) * node->source->ports[i].shape.layout.count;
        slices[i] = (job_field){fields[i].memory, {{length, 1, 1}}};
    }
}

static bool grid_domain(scene_frame *frame, scene_node *node, ir_extent *domain) {
    flatten(node, node->in, node->slices);
    ir_bindings bindings = bind_extents(node, node->slices);
    ir_scalar counts[IR_MAX_AXES];
    ir_failure failure;
    if (!ir_machine_call(node->launch, &bindings, NULL, counts, &failure))
        return scene_report(frame, node->name, bindings.kernel, &failure);
    for (int axis = 0; axis < IR_MAX_AXES; axis++) domain->side[axis] = MAX(counts[axis].i, 0);
    return true;
}

static bool find_domain(scene_frame *frame, scene_node *node, const scene_values *values, ir_extent *domain) {
    if (node->launch) return grid_domain(frame, node, domain);
    return node->domain.machine ? written_domain(frame, node, values, domain) : default_domain(frame, node, domain);
}

static ir_extent output_extent(const scene_node *node, uint32_t port, ir_extent domain) {
    const ir_kernel *code = node->source->kernel->code;
    if (node->source->ports[port].kind == IR_PORT_MEMORY) return node->in[port].extent;
    if (code->mode == IR_MODE_SCATTER) return node->in[code->target].extent;
    if (code->mode == IR_MODE_RANK) return (ir_extent){{ir_extent_count(domain), 1, 1}};
    return code->mode == IR_MODE_REDUCE ? single : domain;
}

static bool make_outputs(scene_frame *frame, scene_node *node, ir_extent domain) {
    for (uint32_t i = 0; i < node->source->port_count; i++) {
        if (!scene_port_is_output(node, i)) continue;
        ir_extent extent = output_extent(node, i, domain);
        size_t bytes = (size_t)ir_extent_count(extent) * node->source->ports[i].shape.layout.bytes;
        scene_move(&node->out[i], &(job_field){buffer_new(frame->owner, bytes, frame->diags), extent});
        if (!node->out[i].memory) return false;
    }
    return true;
}

bool scene_submit(scene_frame *frame, scene_node *node, const scene_values *values) {
    job work = {
        .kernel = node->source->kernel->code,
        .occasion = {node->name, frame->number},
        .params = node->params,
        .fixed = scene_fixed_params(node),
        .in = node->in,
        .out = node->out,
    };
    if (!find_domain(frame, node, values, &work.domain) || !make_outputs(frame, node, work.domain)) return false;
    if (node->launch) {
        job_field *outputs = node->slices + node->source->port_count;
        flatten(node, node->out, outputs);
        work.in = node->slices;
        work.out = outputs;
    }
    return queue_submit(frame->jobs, &work, frame->diags);
}
