// batch.c: records jobs as a graph.
#include "runtime/batch.h"

#include <string.h>

// The passes of a repeated graph are this far apart at most, if they are to share their params.
enum { REPEAT_DISTANCE = 16 };

static uint32_t add_field(batch *self, buffer *memory) {
    VEC_PUSH(self->memory, &self->graph.fields, (plan_field){0});
    VEC_PUSH(self->memory, &self->buffers, memory);
    buffer_retain(memory);
    return (uint32_t)self->buffers.count - 1;
}

static uint32_t find_field(batch *self, buffer *memory) {
    for (size_t field = self->buffers.count; field--;)
        if (self->buffers.items[field] == memory) return (uint32_t)field;
    return add_field(self, memory);
}

static plan_extent classify(ir_extent extent) {
    int64_t count = ir_extent_count(extent), width = extent.side[0];
    bool has_rows = count > width;
    int64_t shorter = has_rows ? MIN(width, extent.side[1]) : width;
    return (plan_extent){.empty = count == 0,
                         .low = extent.side[1] < PLAN_THIN_WIDTH
                                || (extent.side[2] > 1 && extent.side[2] < PLAN_THIN_WIDTH),
                         .small = count <= PLAN_SMALL_ELEMENTS,
                         .thin = has_rows && width < PLAN_THIN_WIDTH,
                         .wide = has_rows && width > PLAN_WIDE_WIDTH,
                         .narrow = shorter < PLAN_NARROW_SIDE,
                         .slim = shorter < PLAN_SLIM_SIDE};
}

// Nothing is planned around the lengths of slices, so lengths that happen to agree must not make a new graph.
static uint32_t find_extent(batch *self, const ir_kernel *kernel, ir_extent extent) {
    bool is_grid = kernel->mode == IR_MODE_GRID;
    for (size_t known = 0; known < self->extents.count && !is_grid; known++)
        if (ir_extent_equal(self->extents.items[known], extent) && !self->graph.extents.items[known].of_slice)
            return (uint32_t)known;
    VEC_PUSH(self->memory, &self->graph.extents, is_grid ? (plan_extent){.of_slice = true} : classify(extent));
    VEC_PUSH(self->memory, &self->extents, extent);
    return (uint32_t)self->extents.count - 1;
}

// The passes of a repeated node share their params, which lets a plan see that they are the same.
static uint32_t find_params(batch *self, const job *work) {
    plan_graph *graph = &self->graph;
    size_t count = work->kernel->params.count;
    if (!count) return 0;
    for (size_t back = 1; back <= MIN(graph->nodes.count, REPEAT_DISTANCE); back++) {
        const plan_node *earlier = &graph->nodes.items[graph->nodes.count - back];
        if (earlier->kernel == work->kernel && earlier->name == work->occasion.node
            && !memcmp(graph->scalars.items + earlier->first_param, work->params, count * sizeof *work->params))
            return earlier->first_param;
    }
    for (size_t i = 0; i < count; i++) VEC_PUSH(self->memory, &graph->scalars, work->params[i]);
    return (uint32_t)(graph->scalars.count - count);
}

static plan_port add_port(batch *self, const job *work, size_t index) {
    ir_port_kind kind = work->kernel->ports.items[index].kind;
    plan_port port = {PLAN_NONE, PLAN_NONE, PLAN_NONE, PLAN_NONE};
    if (kind != IR_PORT_OUTPUT) {
        port.in = find_field(self, work->in[index].memory);
        port.in_extent = find_extent(self, work->kernel, work->in[index].extent);
    }
    if (kind != IR_PORT_INPUT) {
        const job_field *out = &work->out[index];
        bool is_memory = kind == IR_PORT_MEMORY;
        port.out = is_memory && out->memory == work->in[index].memory ? port.in : add_field(self, out->memory);
        port.out_extent = is_memory ? port.in_extent : find_extent(self, work->kernel, out->extent);
    }
    return port;
}

void batch_add(batch *self, const job *work) {
    plan_node node = {.kernel = work->kernel, .name = work->occasion.node, .fixed = work->fixed};
    node.domain = find_extent(self, work->kernel, work->domain);
    node.first_port = (uint32_t)self->graph.ports.count;
    node.first_param = find_params(self, work);
    for (size_t i = 0; i < work->kernel->ports.count; i++)
        VEC_PUSH(self->memory, &self->graph.ports, add_port(self, work, i));
    VEC_PUSH(self->memory, &self->frames, work->occasion.frame);
    VEC_PUSH(self->memory, &self->graph.nodes, node);
}

static inline void sign(batch *self, uint64_t word) { VEC_PUSH(self->memory, &self->signature, word); }
static inline uint64_t pair(uint32_t low, uint32_t high) { return low | (uint64_t)high << 32; }

static void sign_node(batch *self, const plan_node *node) {
    sign(self, (uintptr_t)node->kernel);
    sign(self, (uintptr_t)node->name);
    sign(self, (uintptr_t)node->fixed);
    sign(self, pair(node->domain, node->first_param));
    for (size_t i = 0; i < node->kernel->ports.count; i++) {
        plan_port port = plan_ports(&self->graph, node)[i];
        sign(self, pair(port.in, port.out));
        sign(self, pair(port.in_extent, port.out_extent));
    }
    for (size_t i = 0; node->fixed && i < node->kernel->params.count; i++)
        if (plan_param_is_constant(node, i)) sign(self, self->graph.scalars.items[node->first_param + i].u);
}

void batch_seal(batch *self) {
    plan_graph *graph = &self->graph;
    graph->param_count = (uint32_t)graph->scalars.count;
    VEC_EACH (node, graph->nodes) sign_node(self, node);
    for (size_t i = 0; i < graph->fields.count; i++) {
        graph->fields.items[i].kept = buffer_references(self->buffers.items[i]) > 1;
        sign(self, graph->fields.items[i].kept);
    }
    for (size_t i = 0; i < graph->extents.count; i++) {
        plan_extent class = graph->extents.items[i];
        sign(self, class.empty | class.small << 1 | class.thin << 2 | class.wide << 3 | class.low << 4
                       | class.narrow << 5 | class.slim << 6);
        for (size_t axis = 0; axis < IR_MAX_AXES; axis++)
            VEC_PUSH(self->memory, &graph->scalars, (ir_scalar){.i = self->extents.items[i].side[axis]});
    }
}

void batch_clear(batch *self) {
    VEC_EACH (memory, self->buffers) buffer_release(*memory);
    plan_graph *graph = &self->graph;
    graph->nodes.count = graph->ports.count = graph->fields.count = graph->extents.count = graph->scalars.count = 0;
    self->buffers.count = self->extents.count = self->frames.count = self->signature.count = 0;
}

bool batch_copy(const batch *self, uint32_t from, uint32_t to, diag_list *diags) {
    const void *bound = buffer_host(self->buffers.items[from], BUFFER_READ, diags);
    void *copy = bound ? buffer_host(self->buffers.items[to], BUFFER_WRITE, diags) : NULL;
    return copy && memcpy(copy, bound, buffer_bytes(self->buffers.items[to]));
}

static void *bind_port(const batch *self, plan_port port, diag_list *diags) {
    if (port.out == PLAN_NONE) return buffer_host(self->buffers.items[port.in], BUFFER_READ, diags);
    if (port.in != PLAN_NONE && port.in != port.out && !batch_copy(self, port.in, port.out, diags)) return NULL;
    return buffer_host(self->buffers.items[port.out], port.in == PLAN_NONE ? BUFFER_WRITE : BUFFER_UPDATE, diags);
}

bool batch_bind(const batch *self, const plan_node *node, arena *memory, ir_bindings *bindings, diag_list *diags) {
    ir_field *fields = NEW_ARRAY(memory, ir_field, node->kernel->ports.count);
    for (size_t i = 0; i < node->kernel->ports.count; i++) {
        plan_port port = plan_ports(&self->graph, node)[i];
        fields[i].extent = self->extents.items[plan_port_extent(port)];
        fields[i].data = bind_port(self, port, diags);
        if (!fields[i].data) return false;
    }
    *bindings = (ir_bindings){.kernel = node->kernel,
                              .params = self->graph.scalars.items + node->first_param,
                              .ports = fields,
                              .domain = self->extents.items[node->domain]};
    return true;
}

bool batch_report_failure(const batch *self, const plan_node *node, const ir_failure *failure, diag_list *diags) {
    const ir_kernel *kernel = node->kernel;
    ir_occasion occasion = {node->name, self->frames.items[node - self->graph.nodes.items]};
    uint32_t walked = failure->in_target ? plan_ports(&self->graph, node)[kernel->target].in_extent : node->domain;
    uint32_t axes = failure->in_target ? kernel->ports.items[kernel->target].axes : kernel->axes;
    return ir_report_failure(diags, failure, kernel, occasion, self->extents.items[walked], axes);
}
