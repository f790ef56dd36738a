// job.c: one pass of a kernel node as a job for the queue.
#include "scene/graph.h"

#include "portable/domain.h"

const char *scene_extent_fault(ir_extent extent, uint32_t axes) { return extent_fault(extent, axes); }

static ir_bindings bind_extents(scene_node *node, const job_field *in) {
    for (uint32_t i = 0; i < node->port_count; i++) node->kernel->bound[i] = (ir_field){NULL, in[i].extent};
    return (ir_bindings){node->source->kernel->code, node->params, node->kernel->bound, {{1, 1, 1}}};
}

static bool is_from_caller(const scene_port *port) {
    return port->source->given && !port->previous && !port->is_carried;
}

static bool evaluate_domain(scene_frame *frame, scene_node *node, const scene_values *values, ir_scalar *sides) {
    ir_bindings bindings = bind_extents(node, node->in);
    VEC_EACH (port, node->source->domain_reads) {
        const void *data = scene_read(frame, node->in[*port], !is_from_caller(&node->ports[*port]));
        if (!data) return false;
        node->kernel->bound[*port].data = (void *)data;
    }
    return scene_call(frame, node->name, node->domain.written.code, values, &bindings, sides);
}

static const job_field *flatten(const scene_node *node, const job_field *fields, job_field *slices) {
    for (uint32_t i = 0; i < node->port_count; i++)
        slices[i] = (job_field){fields[i].memory, slice_extent(&node->ports[i], fields[i].extent)};
    return slices;
}

static bool grid_domain(scene_frame *frame, scene_node *node, ir_extent *domain) {
    ir_bindings bindings = bind_extents(node, flatten(node, node->in, node->kernel->slices));
    ir_scalar counts[IR_MAX_AXES];
    ir_failure failure;
    if (!ir_machine_call(node->kernel->launch, &bindings, NULL, counts, &failure))
        return scene_report(frame, node->name, bindings.kernel, &failure);
    for (int axis = 0; axis < IR_MAX_AXES; axis++) domain->side[axis] = MAX(counts[axis].i, 0);
    return true;
}

static bool find_domain(scene_frame *frame, scene_node *node, const scene_values *values, ir_extent *domain) {
    if (node->kernel->launch) return grid_domain(frame, node, domain);
    if (!node->domain.written.code) return default_domain(frame, node, domain);
    ir_scalar written[IR_MAX_AXES] = {0};
    return evaluate_domain(frame, node, values, written) && written_domain(frame, node, written, domain);
}

static bool make_outputs(scene_frame *frame, scene_node *node, ir_extent domain) {
    for (uint32_t i = 0; i < node->port_count; i++) {
        if (!node->ports[i].is_output) continue;
        ir_extent extent = output_extent(node, i, domain);
        size_t bytes = (size_t)ir_extent_count(extent) * node->ports[i].bytes;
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
    if (node->kernel->launch) {
        work.in = node->kernel->slices;
        work.out = flatten(node, node->out, node->kernel->slices + node->port_count);
    }
    return queue_submit(frame->jobs, &work, frame->diags);
}
