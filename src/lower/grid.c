// grid.c: a grid kernel. Without shared arrays or barriers its threads are a map's elements; with them it runs group by
// group. A float atomic rounds in the order of running, so a slice that has one is left to a single task.
#include "analysis/cost.h"
#include "lower/failure_key.h"
#include "lower/gpu/gpu.h"
#include "lower/group.h"
#include "lower/guards.h"
#include "lower/tally.h"

enum { GPU_DEEPEST_GROUP = 4, GPU_LEAST_LANES = 64 };

typedef struct {
    bool in_slice, in_loop;
    size_t count;
} float_atomics;

typedef struct {
    const plan_stage *stage;
    float_atomics ordered;
    ir_value *lanes[IR_MAX_AXES], *groups[IR_MAX_AXES];
    const ir_array **shared; // by the body's ids
    tally tally;
} grid;

static bool is_float_atomic(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_ATOMIC && ir_is_float(op->operands[1]->type);
}

static bool note_float_atomic(const ir_value *op, void *context) {
    float_atomics *found = context;
    found->in_loop |= op->op == IR_LOOP && ir_any(op->blocks[0], is_float_atomic, NULL);
    if (!is_float_atomic(op, NULL)) return false;
    found->count++;
    found->in_slice |= op->array->space == IR_SPACE_BUFFER;
    return false;
}

// The lanes of a vector take an atomic in order, which is the threads' order if each thread has only one.
static bool runs_thread_by_thread(const grid *self) { return self->ordered.count > 1 || self->ordered.in_loop; }

static uint32_t slice_extent(const lowering *lowered, const plan_stage *stage, const ir_array *slice) {
    const plan_graph *graph = lowered->planned->graph;
    const plan_port *port = plan_ports(graph, &graph->nodes.items[stage->node]);
    while (port->in != slice->index && port->out != slice->index) port++;
    return plan_port_extent(*port);
}

// A load that waited for every earlier check would also wait for the loads that those depend on, a trip to a GPU's
// memory each. This one looks only at its own index.
static bool load_guarded(rewriter *r, lowering *lowered, const plan_stage *stage, const ir_value *op) {
    ir_builder *b = r->b;
    ir_value *index = rewrite_get(r, op->operands[0]);
    ir_value *length = lower_side(lowered, slice_extent(lowered, stage, op->array), 0, index->type);
    ir_region if_outside = ir_begin_if(b, ir_binary(b, IR_ULE, length, index));
    ir_yield(b, ir_int(b, op->type, 0));
    ir_else(b, if_outside);
    const ir_array *slice =
        lower_buffer_array(lowered, lower_field_buffer(lowered, op->array->index), op->array->layout);
    ir_value *load = ir_load(b, slice, index, op->part);
    load->index = IR_GUARDED;
    ir_yield(b, load);
    return rewrite_set(r, op, ir_end(b, if_outside)[0]);
}

static bool lower_grid_op(rewriter *r, const ir_value *op) {
    const lower_place *place = r->context;
    const grid *self = place->context;
    bool is_from_slice = op->op == IR_LOAD && op->array->space == IR_SPACE_BUFFER;
    if (is_from_slice && (place->lowered->target->is_gpu || op->index == IR_GUARDED))
        return load_guarded(r, place->lowered, self->stage, op);
    if (op->op == IR_LANE) return rewrite_set(r, op, self->lanes[op->index]);
    if (op->op == IR_GROUP) return rewrite_set(r, op, self->groups[op->index]);
    if (op->op == IR_STEP) {
        // A step matters only to the order of float atomics and of traps. checks.c drops it where neither shows.
        ir_emit(r->b, (ir_value){.op = IR_BARRIER, .index = !self->ordered.count}, NULL, 0);
        return true;
    }
    if (tally_take(&self->tally, r, op)) return true;
    if (ir_has_array(op->op) && op->array->space == IR_SPACE_SHARED)
        r->arrays[op->array->id] = self->shared[op->array->id];
    return false;
}

static void run_thread(grid *self, lower_place *place, ir_value *rank) {
    place->hook = lower_grid_op;
    place->context = self;
    lower_origin(place->lowered, ir_i32(&place->lowered->code, 0), rank);
    lower_inline(place, self->stage->body, NULL);
}

static void visit_thread(const lower_walk *walk, lower_place *place) {
    grid *self = walk->context;
    ir_builder *b = &walk->lowered->code;
    for (uint32_t axis = 0; axis < place->axes; axis++) {
        self->lanes[axis] = ir_binary_int(b, IR_UREM, place->coords[axis], self->stage->kernel->group[axis]);
        self->groups[axis] = ir_binary_int(b, IR_UDIV, place->coords[axis], self->stage->kernel->group[axis]);
    }
    if (walk->extent != self->stage->domain)
        place->element = lower_address(walk->lowered, self->stage->domain, place->coords, place->axes, NULL);
    run_thread(self, place, place->element);
}

static void clear_shared(lowering *lowered, grid *self) {
    ir_builder *b = &lowered->code;
    const ir_function *body = self->stage->body;
    self->shared = NEW_ARRAY(lowered->memory, const ir_array *, body->arrays.count);
    VEC_EACH (item, body->arrays) {
        if ((*item)->space != IR_SPACE_SHARED) continue;
        const ir_array *array = self->shared[(*item)->id] = ir_array_new(b, **item);
        lower_fill(lowered, array, ir_i32(b, array->length), ir_int(b, ir_stored_type(array->layout, 0), 0));
    }
}

// Returns the group's place on an axis, and leaves its number among the axes that remain.
static ir_value *split_group(lowering *lowered, const grid *self, uint32_t axis, ir_value **group) {
    ir_builder *b = &lowered->code;
    uint32_t size = self->stage->kernel->group[axis];
    if (lowered->block.rows) { // then their numbers fit an I32
        ir_value *host_across =
            ir_binary_int(&lowered->host, IR_DIV, lower_host_side(lowered, self->stage->domain, axis), size);
        lower_cell cell = lower_cell_of(lowered, ir_convert(b, IR_I32, *group), host_across);
        *group = ir_convert(b, IR_I64, cell.row);
        return ir_convert(b, IR_I64, cell.column);
    }
    ir_value *across = ir_binary_int(b, IR_DIV, lower_side(lowered, self->stage->domain, axis, IR_I64), size);
    ir_value *place = ir_binary(b, IR_REM, *group, across);
    *group = ir_binary(b, IR_DIV, *group, across);
    return place;
}

static void place_in_group(lowering *lowered, grid *self, lower_place *place, ir_value *group, ir_value *lane) {
    ir_builder *b = &lowered->code;
    ir_value *stride = ir_i64(b, 1);
    place->element = ir_i64(b, 0);
    for (uint32_t axis = 0; axis < place->axes; axis++) {
        uint32_t size = self->stage->kernel->group[axis];
        ir_value *side = lower_side(lowered, self->stage->domain, axis, IR_I64);
        bool is_last = axis + 1 == place->axes;
        self->lanes[axis] = is_last ? lane : ir_binary_int(b, IR_UREM, lane, size);
        lane = ir_binary_int(b, IR_UDIV, lane, size);
        self->groups[axis] = is_last ? group : split_group(lowered, self, axis, &group);
        place->coords[axis] =
            ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, self->groups[axis], size), self->lanes[axis]);
        place->element = ir_binary(b, IR_ADD, place->element, ir_binary(b, IR_MUL, place->coords[axis], stride));
        stride = ir_binary(b, IR_MUL, stride, side);
    }
}

static int64_t group_size(const ir_kernel *kernel) {
    return (int64_t)kernel->group[0] * kernel->group[1] * kernel->group[2];
}

static void run_group(lowering *lowered, grid *self, ir_value *number) {
    ir_builder *b = &lowered->code;
    const ir_kernel *kernel = self->stage->kernel;
    int64_t size = group_size(kernel);
    ir_value *first_rank = ir_binary_int(b, IR_MUL, number, size);
    lower_origin(lowered, ir_i32(b, 0), first_rank);
    clear_shared(lowered, self);
    ir_type type = lowered->block.rows ? IR_I32 : IR_I64;
    ir_region each = ir_begin_foreach(b, ir_int(b, type, 0), ir_int(b, type, size));
    each.op->part = lowered->block.rows ? lowered->lanes : 0;
    ir_value *lane = ir_convert(b, IR_I64, ir_region_index(each));
    each.op->index = runs_thread_by_thread(self) ? IR_IN_ORDER : IR_AT_ONCE;
    lower_place place = {.lowered = lowered, .extent = PLAN_NONE, .axes = kernel->axes};
    place_in_group(lowered, self, &place, number, lane);
    run_thread(self, &place, ir_binary(b, IR_ADD, first_rank, lane));
    ir_end(b, each);
}

static uint32_t lanes_a_thread(const lowering *lowered, const grid *self) {
    int64_t size = group_size(self->stage->kernel);
    uint32_t depth = lower_gpu_depth(lowered, GPU_DEEPEST_GROUP, ir_size(&self->stage->body->body), 0);
    while (depth > 1 && (size % depth || size / depth % GPU_LEAST_LANES)) depth /= 2;
    return depth;
}

// Where there are groups enough to fill the device, a thread runs several lanes. It then has more loads under way, and
// more groups fit a multiprocessor to cover each other's barriers.
static void launch_groups_on_gpu(lowering *lowered, grid *self, ir_value *host_groups) {
    ir_builder *host = &lowered->host;
    uint32_t size = (uint32_t)group_size(self->stage->kernel), depth = lanes_a_thread(lowered, self);
    if (depth > 1) {
        int64_t least = (int64_t)lowered->target->workers * GPU_RESIDENT_LANES / size;
        ir_value *suits = ir_binary(host, IR_AND, ir_binary(host, IR_LE, ir_i64(host, least), host_groups),
                                    ir_binary_int(host, IR_LE, host_groups, INT32_MAX));
        lowered->lanes = size / depth;
        lowered->block = (lower_block){.columns = 1, .rows = depth};
        run_group(lowered, self, lower_task(lowered, IR_I64));
        lower_note(lowered, "each thread runs several lanes");
        lower_end_launch(lowered, ir_select(host, suits, host_groups, ir_i64(host, 0)));
        lowered->block = (lower_block){0};
        host_groups = ir_select(host, suits, ir_i64(host, 0), host_groups);
    }
    lowered->lanes = size;
    run_group(lowered, self, lower_task(lowered, IR_I64));
    lower_end_launch(lowered, host_groups);
}

static void run_groups(const lower_walk *walk, lower_range threads) {
    grid *self = walk->context;
    lowering *lowered = walk->lowered;
    ir_builder *b = &lowered->code;
    int64_t size = group_size(self->stage->kernel);
    ir_value *all = ir_binary_int(&lowered->host, IR_DIV, lower_host_count(lowered, self->stage->domain), size),
             *number;
    lower_range mine = {ir_binary_int(b, IR_UDIV, threads.first, size), ir_binary_int(b, IR_UDIV, threads.end, size)};
    ir_region groups = lower_begin_groups(lowered, all, mine, &number);
    run_group(lowered, self, number);
    ir_end(b, groups);
}

static void lower_lockstep(const lower_walk *walk, grid *self) {
    lowering *lowered = walk->lowered;
    ir_builder *host = &lowered->host;
    ir_value *count = lower_host_count(lowered, self->stage->domain), *size = ir_i64(host, self->tally.granule);
    if (lowered->target->is_gpu) {
        launch_groups_on_gpu(lowered, self, ir_binary(host, IR_DIV, count, size));
        return;
    }
    ir_value *is_done = self->ordered.in_slice ? ir_bool(host, false) : tally_launch(&self->tally);
    ir_value *least = walk->is_one_task ? count : lower_host_least(lowered, walk->cost, walk->body, 1);
    ir_value *share = lower_host_share(lowered, count, walk->cost, ir_binary_int(host, IR_MAX, least, 1), size);
    run_groups(walk, lower_task_range(lowered, share, count, IR_I64));
    lower_end_launch(lowered, ir_select(host, is_done, ir_i64(host, 0), lower_divide_up(host, count, share)));
}

ir_value *lower_host_slice_length(lowering *self, const plan_stage *stage, const ir_array *slice) {
    return lower_host_side(self, slice_extent(self, stage, slice), 0);
}

void lower_grid(lowering *self, const plan_stage *stage) {
    plan_stage own = *stage;
    own.body = lower_hoist_fixed_loads(self->memory, stage->body);
    lower_walk walk = own.kernel->in_lockstep ? lower_walk_for(self, own.body, own.domain, own.kernel->axes, IR_I64)
                                              : lower_walk_within_guards(self, &own);
    stage = &own;
    grid kernel = {.stage = stage, .tally = {.stage = stage, .walk = &walk, .granule = LOWER_GRANULE}};
    ir_any(&stage->body->body, note_float_atomic, &kernel.ordered);
    walk.splits_rows = false; // its indices are not clamped, so it has no border
    walk.is_one_task = kernel.ordered.in_slice;
    walk.in_order = runs_thread_by_thread(&kernel);
    walk.visit = visit_thread;
    walk.context = &kernel;
    if (stage->kernel->in_lockstep) {
        kernel.tally.run_groups = run_groups;
        kernel.tally.granule = group_size(stage->kernel);
        lower_lockstep(&walk, &kernel);
        return;
    }
    walk.is_done = tally_launch(&kernel.tally);
    lower_walk_all(&walk);
}

ir_failure lower_failure_at(const lower_step *step, ir_extent domain, int64_t key) {
    const ir_kernel *kernel = step->kernel;
    int64_t element = lower_key_element(key);
    if (ir_scans_lines(kernel)) element = scanned_element(domain.side, kernel->along, element);
    return (ir_failure){.element = kernel->in_lockstep ? lockstep_thread(domain.side, kernel->group, element) : element,
                        .in_target = kernel->mode == IR_MODE_SCATTER && lower_key_level(key) > 0};
}
