// bind.c: copies a node's functions into the numbering of its graph, and optimises them for what the graph shows:
// constant params, empty fields, equal extents and fills.
#include "analysis/affine.h"
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "plan/planner.h"

#include <math.h>

enum { LARGEST_FILL_OPS = 64, LARGEST_SIDE = 1 << 24 };

typedef struct {
    planner *planning;
    const plan_node *node;
    const plan_port *ports;
} binding;

static ir_value *side(const binding *self, ir_builder *b, ir_type type, uint32_t extent, uint32_t axis) {
    return ir_query(b, IR_PARAM, type, plan_side_scalar(self->planning->graph, extent, axis), 0);
}

static ir_value *bind_param(const binding *self, ir_builder *b, const ir_value *op) {
    uint32_t scalar = self->node->first_param + op->index;
    if (!plan_param_is_constant(self->node, op->index)) return ir_query(b, IR_PARAM, op->type, scalar, 0);
    return ir_const(b, op->type, self->planning->graph->scalars.items[scalar]);
}

static bool depends_on_element(const ir_value *op, void *context) {
    (void)context;
    return !ir_is_pure(op->op) && op->op != IR_PARAM;
}

// A map that gives every element the same value, cheaply and without fail.
static bool is_fill(const plan_stage *stage) {
    if (!stage || stage->kernel->mode != IR_MODE_MAP) return false;
    return ir_size(&stage->body->body) <= LARGEST_FILL_OPS && !ir_any(&stage->body->body, depends_on_element, NULL);
}

static ir_value *bind_read(const binding *self, ir_builder *b, ir_value read, ir_value *const *coords) {
    plan_port port = self->ports[read.index];
    if (self->planning->graph->extents.items[port.in_extent].empty) return ir_int(b, read.type, 0);
    read.index = plan_port_field(port);
    const plan_stage *producer = self->planning->producers[read.index];
    if (!is_fill(producer)) return ir_emit(b, read, coords, read.operand_count);
    rewriter fill = rewrite_begin(b, producer->body, NULL, NULL);
    size_t first = plan_first_yield(self->planning->made, producer, read.index);
    return plan_unstored(rewrite_call(&fill, NULL).items[first + read.part]);
}

static void bind_array(const binding *self, rewriter *r, const ir_array *old) {
    if (r->arrays[old->id] || (old->space != IR_SPACE_PARAMS && old->space != IR_SPACE_BUFFER)) return;
    ir_array array = *old;
    if (old->space == IR_SPACE_PARAMS)
        array.index += self->node->first_param;
    else
        array.index = plan_port_field(self->ports[old->index]);
    r->arrays[old->id] = ir_array_new(r->b, array);
}

static bool bind_op(rewriter *r, const ir_value *op) {
    const binding *self = r->context;
    ir_value put;
    switch (op->op) {
    case IR_PARAM: return rewrite_set(r, op, bind_param(self, r->b, op));
    case IR_DOMAIN: return rewrite_set(r, op, side(self, r->b, op->type, self->node->domain, op->index));
    case IR_EXTENT:
        return rewrite_set(r, op, side(self, r->b, op->type, plan_port_extent(self->ports[op->index]), op->part));
    case IR_ELEMENT:
        return self->node->kernel->axes == 1 && rewrite_set(r, op, ir_query(r->b, IR_COORD, op->type, 0, 0));
    case IR_READ: return rewrite_set(r, op, bind_read(self, r->b, *op, rewrite_operands(r, op)));
    case IR_PUT:
        put = *op;
        put.index = self->ports[op->index].out;
        ir_emit(r->b, put, rewrite_operands(r, op), op->operand_count);
        return true;
    default:
        if (ir_has_array(op->op)) bind_array(self, r, op->array);
        return false;
    }
}

// The integer that a float was converted from, or that it is, if there is one.
static ir_value *as_integer(ir_builder *b, ir_value *real) {
    if (real->op == IR_CONVERT && real->operands[0]->type == IR_I32) return real->operands[0];
    if (!ir_is_const(real) || real->type != IR_F32) return NULL;
    float value = real->constant.f;
    return value == floorf(value) && fabsf(value) <= LARGEST_SIDE ? ir_i32(b, (int64_t)value) : NULL;
}

// A float address that is a position plus a whole number is exact up to the largest side, and beyond that it is clamped
// like the integer sum.
static ir_value *integer_address(ir_builder *b, ir_value *address) {
    if (address->op != IR_CONVERT || address->operands[0]->type != IR_F32) return address;
    ir_value *real = address->operands[0]->op == IR_FLOOR ? address->operands[0]->operands[0] : address->operands[0];
    bool is_sum = real->op == IR_FADD || real->op == IR_FSUB;
    ir_value *position = as_integer(b, is_sum ? real->operands[0] : real);
    ir_value *offset = is_sum ? as_integer(b, real->operands[1]) : ir_i32(b, 0);
    if (!position || position->op != IR_COORD || !offset) return address;
    offset = ir_binary_int(b, IR_MIN, ir_binary_int(b, IR_MAX, offset, -LARGEST_SIDE), LARGEST_SIDE);
    return ir_binary(b, IR_ADD, position, real->op == IR_FSUB ? ir_binary(b, IR_SUB, ir_i32(b, 0), offset) : offset);
}

// What is wrapped must be exact, and a position plus at most 1 is.
static bool wrap_integer_address(rewriter *r, const ir_value *op) {
    ir_value **operands = rewrite_operands(r, op);
    ir_shift shift;
    operands[0] = integer_address(r->b, operands[0]);
    return op->type == IR_I32 && ir_match_shift(operands[0], &shift) && shift.offset <= 1
           && rewrite_with(r, op, operands);
}

static bool use_integer_addresses(rewriter *r, const ir_value *op) {
    if (op->op == IR_REM) return wrap_integer_address(r, op);
    if (op->op != IR_READ || op->operand_count == 1) return false;
    ir_value **coords = rewrite_operands(r, op);
    for (size_t axis = 0; axis < op->operand_count; axis++) coords[axis] = integer_address(r->b, coords[axis]);
    return rewrite_with(r, op, coords);
}

static bool has_float_address(const ir_value *op, void *context) {
    (void)context;
    for (size_t axis = 0; op->op == IR_READ && axis < op->operand_count; axis++)
        if (op->operands[axis]->op == IR_CONVERT) return true;
    return op->op == IR_REM && op->operands[0]->op == IR_CONVERT;
}

static const ir_function *finish(const binding *self, const ir_function *bound) {
    const ir_kernel *kernel = self->node->kernel;
    bound = ir_optimize(self->planning->memory, bound);
    if (kernel->mode == IR_MODE_GRID && kernel->axes == 1) return plan_share_divisions(self->planning->memory, bound);
    bool positions_are_small = kernel->axes > 1 && kernel->mode != IR_MODE_GROUP;
    if (!positions_are_small || !ir_any(&bound->body, has_float_address, NULL)) return bound;
    ir_builder b = ir_builder_new(self->planning->memory);
    rewriter r = rewrite_begin(&b, bound, use_integer_addresses, NULL);
    return ir_optimize(self->planning->memory, rewrite_whole(&r));
}

static const ir_function *bind_function(binding *self, const ir_function *function) {
    if (!function) return NULL;
    ir_builder b = ir_builder_new(self->planning->memory);
    rewriter r = rewrite_begin(&b, function, bind_op, self);
    return finish(self, rewrite_whole(&r));
}

static void yield_call(binding *self, ir_builder *b, const ir_function *function, ir_value *const *args) {
    rewriter r = rewrite_begin(b, function, bind_op, self);
    ir_list results = rewrite_call(&r, args);
    VEC_EACH (result, results) ir_yield(b, *result);
}

static const ir_function *bind_body_and_encode(binding *self) {
    ir_builder b = ir_builder_new(self->planning->memory);
    rewriter body = rewrite_begin(&b, self->node->kernel->body, bind_op, self);
    yield_call(self, &b, self->node->kernel->encode, rewrite_call(&body, NULL).items);
    return finish(self, b.function);
}

static const ir_function *bind_start(binding *self) {
    const ir_kernel *kernel = self->node->kernel;
    const ir_port *target = &kernel->ports.items[kernel->target];
    ir_builder b = ir_builder_new(self->planning->memory);
    ir_value *coords[IR_MAX_AXES], **stored = NEW_ARRAY(b.memory, ir_value *, target->layout.count);
    for (uint32_t axis = 0; axis < target->axes; axis++) coords[axis] = ir_query(&b, IR_COORD, IR_I32, axis, 0);
    for (uint32_t part = 0; part < target->layout.count; part++) {
        ir_value read = {.op = IR_READ, .index = kernel->target, .part = part, .operand_count = target->axes};
        read.type = ir_stored_type(target->layout, part);
        stored[part] = bind_read(self, &b, read, coords);
    }
    yield_call(self, &b, kernel->decode, stored);
    return ir_optimize(b.memory, b.function);
}

plan_stage *plan_bind(planner *self, uint32_t node) {
    plan_stage *stage = NEW(self->memory, plan_stage);
    const plan_node *source = &self->graph->nodes.items[node];
    const ir_kernel *kernel = source->kernel;
    binding bound = {self, source, plan_ports(self->graph, source)};
    *stage = (plan_stage){.kernel = kernel, .node = node, .domain = source->domain};
    VEC_PUSH(self->memory, &stage->nodes, node);
    for (size_t i = 0; i < kernel->ports.count; i++)
        if (kernel->ports.items[i].kind == IR_PORT_OUTPUT) VEC_PUSH(self->memory, &stage->outputs, bound.ports[i].out);
    if (kernel->mode == IR_MODE_MAP) {
        stage->body = bind_body_and_encode(&bound);
        return stage;
    }
    stage->body = bind_function(&bound, kernel->body);
    stage->merge = bind_function(&bound, kernel->merge);
    stage->initial = bind_function(&bound, kernel->initial);
    stage->encode = bind_function(&bound, kernel->encode);
    if (kernel->mode == IR_MODE_SCATTER) {
        stage->start = bind_start(&bound);
        stage->target_extent = bound.ports[kernel->target].in_extent;
    }
    return stage;
}
