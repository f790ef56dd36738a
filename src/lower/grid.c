// grid.c: a grid kernel. Without shared arrays or barriers its threads are a map's elements; with them it runs group by
// group. A float atomic rounds in the order of running, so a slice that has one is left to a single task.
#include "analysis/cost.h"
#include "lower/failure_key.h"
#include "lower/group.h"
#include "lower/updates.h"

enum { THREADS_PER_TALLY = 4 };   // for each of its elements: fewer would not repay a copy
enum { THREADS_PER_MERGED = 64 }; // likewise, for the locked adds of a merge to be lost among them
enum { LONGEST_GPU_TALLY = 3 << 10 };

typedef struct {
    bool in_slice, in_loop;
    size_t count;
} float_atomics;

typedef struct {
    const plan_stage *stage;
    float_atomics ordered;
    ir_value *lanes[IR_MAX_AXES], *groups[IR_MAX_AXES];
    const ir_array **shared;           // by the body's ids
    const ir_array *tally, *own_tally; // a slice of the body, and what stands in for it
    update_list *updates;              // of that, or NULL if they are made at once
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

// A thread that has failed runs on, so its index must be made harmless.
static bool list_update(rewriter *r, const grid *self, const ir_value *atomic) {
    ir_value **operands = rewrite_operands(r, atomic);
    ir_value *address = ir_binary_int(r->b, IR_UREM, ir_convert(r->b, IR_I32, operands[0]), self->own_tally->length);
    update_list_add(self->updates, ir_bool(r->b, true), address, (ir_list){operands + 1, 1, 1});
    return true;
}

static bool lower_grid_op(rewriter *r, const ir_value *op) {
    const grid *self = ((const lower_place *)r->context)->context;
    if (op->op == IR_LANE) return rewrite_set(r, op, self->lanes[op->index]);
    if (op->op == IR_GROUP) return rewrite_set(r, op, self->groups[op->index]);
    if (op->op == IR_STEP) {
        // A step matters only to the order of float atomics and of traps. checks.c drops it where neither shows.
        ir_emit(r->b, (ir_value){.op = IR_BARRIER, .index = !self->ordered.count}, NULL, 0);
        return true;
    }
    if (op->op == IR_ATOMIC && op->array == self->tally) {
        if (self->updates) return list_update(r, self, op);
        r->arrays[op->array->id] = self->own_tally;
        return rewrite_with(r, op, rewrite_operands(r, op));
    }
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
    run_thread(self, place, place->element);
}

static void clear_shared(lowering *lowered, grid *self) {
    ir_builder *b = &lowered->code;
    const ir_function *body = self->stage->body;
    self->shared = NEW_ARRAY(lowered->memory, const ir_array *, body->arrays.count);
    VEC_EACH (item, body->arrays) {
        if ((*item)->space != IR_SPACE_SHARED) continue;
        const ir_array *array = self->shared[(*item)->id] = ir_array_new(b, **item);
        ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, array->length));
        ir_store(b, array, ir_region_index(each), ir_int(b, ir_storages[array->layout.parts[0].storage].stored, 0));
        ir_end(b, each);
    }
}

static void place_in_group(lowering *lowered, grid *self, lower_place *place, ir_value *group, ir_value *lane) {
    ir_builder *b = &lowered->code;
    ir_value *stride = ir_i64(b, 1);
    place->element = ir_i64(b, 0);
    for (uint32_t axis = 0; axis < place->axes; axis++) {
        uint32_t size = self->stage->kernel->group[axis];
        ir_value *side = lower_side(lowered, self->stage->domain, axis, IR_I64),
                 *across = ir_binary_int(b, IR_DIV, side, size);
        bool is_last = axis + 1 == place->axes;
        self->lanes[axis] = is_last ? lane : ir_binary_int(b, IR_UREM, lane, size);
        self->groups[axis] = is_last ? group : ir_binary(b, IR_REM, group, across);
        lane = ir_binary_int(b, IR_UDIV, lane, size);
        group = ir_binary(b, IR_DIV, group, across);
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
    ir_region each = ir_begin_foreach(b, ir_i64(b, 0), ir_i64(b, size));
    each.op->index = runs_thread_by_thread(self) ? IR_IN_ORDER : IR_AT_ONCE;
    lower_place place = {.lowered = lowered, .extent = PLAN_NONE, .axes = kernel->axes};
    place_in_group(lowered, self, &place, number, ir_region_index(each));
    run_thread(self, &place, ir_binary(b, IR_ADD, first_rank, ir_region_index(each)));
    ir_end(b, each);
}

static void lower_lockstep(lowering *lowered, grid *self) {
    ir_builder *host = &lowered->host;
    int64_t size = group_size(self->stage->kernel);
    ir_value *all = ir_binary_int(host, IR_DIV, lower_host_count(lowered, self->stage->domain), size), *number;
    if (lowered->target->is_gpu) {
        lowered->lanes = (uint32_t)size;
        run_group(lowered, self, lower_task(lowered, IR_I64));
        lower_end_launch(lowered, all);
        return;
    }
    uint64_t cost = (ir_block_cost(&self->stage->body->body) + 1) * (uint64_t)size;
    ir_value *share = self->ordered.in_slice ? ir_binary_int(host, IR_MAX, all, 1)
                                             : lower_host_share(lowered, all, cost, ir_i64(host, 1));
    ir_region groups = lower_begin_groups(lowered, all, share, &number);
    run_group(lowered, self, number);
    ir_end(&lowered->code, groups);
    lower_end_launch(lowered, lower_divide_up(host, all, share));
}

// The slice of a kernel's integer atomics, if all of them are sums, minima or maxima on one.
static bool find_tally(const ir_value *op, void *context) {
    const ir_value **found = context;
    if (op->op != IR_ATOMIC || op->array->space != IR_SPACE_BUFFER) return false;
    bool is_other = op->index == IR_COMBINE_CAS || (*found && (*found)->array != op->array);
    *found = is_other ? NULL : op;
    return is_other;
}

ir_value *lower_host_slice_length(lowering *self, const plan_stage *stage, const ir_array *slice) {
    const plan_graph *graph = self->planned->graph;
    const plan_port *port = plan_ports(graph, &graph->nodes.items[stage->node]);
    while (port->out != slice->index) port++;
    return lower_host_side(self, port->out_extent, 0);
}

static ir_value *share_of_tally(lowering *lowered, ir_value *count, ir_value *length, uint64_t cost) {
    ir_builder *host = &lowered->host;
    ir_value *share = lower_host_share(lowered, count, cost, ir_i64(host, LOWER_GRANULE));
    if (!lowered->target->is_gpu) {
        ir_value *each = lower_divide_up(host, count, ir_i64(host, lowered->target->workers));
        ir_value *rounds = ir_binary(host, IR_DIV, each, ir_binary_int(host, IR_MUL, length, THREADS_PER_MERGED));
        share = ir_binary(host, IR_MAX, share, lower_divide_up(host, each, ir_binary_int(host, IR_MAX, rounds, 1)));
    }
    return ir_binary(host, IR_MAX, share, ir_binary_int(host, IR_MUL, length, THREADS_PER_TALLY));
}

static void fill_tally(grid *self, const lower_walk *walk, ir_combine how, lower_range threads) {
    update_list updates = {.walk = *walk,
                           .target = self->own_tally,
                           .how = how,
                           .most_pairs = update_list_count(walk->body, IR_ATOMIC),
                           .sharers = 1};
    if (walk->lowered->target->is_gpu) {
        lower_walk_range(walk, threads.first, threads.end);
        return;
    }
    update_list_begin(self->updates = &updates);
    update_list_run(&updates, threads);
    self->updates = NULL;
}

// While a tally is short, each task keeps its own in a shared array, with no lock, and adds it to the slice at the end.
static ir_value *launch_private_tally(lowering *lowered, grid *self, const lower_walk *walk, const ir_value *atomic) {
    ir_builder *b = &lowered->code, *host = &lowered->host;
    ir_value *host_length = lower_host_slice_length(lowered, self->stage, atomic->array),
             *count = lower_host_count(lowered, self->stage->domain);
    ir_value *share = share_of_tally(lowered, count, host_length, walk->cost);
    ir_value *repaying = ir_binary_int(host, IR_MUL, host_length, THREADS_PER_TALLY);
    uint32_t longest = lowered->target->is_gpu ? LONGEST_GPU_TALLY : PLAN_SMALL_ELEMENTS;
    ir_value *applies = ir_binary(host, IR_AND, ir_binary_int(host, IR_LE, host_length, longest),
                                  ir_binary(host, IR_LE, repaying, count));
    ir_layout layout = atomic->array->layout;
    self->tally = atomic->array;
    self->own_tally = ir_array_new(b, (ir_array){.space = IR_SPACE_SHARED, .layout = layout, .length = longest});
    bool is_unsigned = layout.parts[0].storage == IR_AS_U32 && atomic->index != IR_COMBINE_SUM;
    ir_value *length = lower_pass(lowered, host_length, IR_I32),
             *nothing = lower_identities(lowered, layout, atomic->index).items[0];
    if (is_unsigned) nothing = ir_binary_int(b, IR_XOR, nothing, INT32_MIN);

    lower_note(lowered, "each task keeps a private tally");
    ir_region clear = ir_begin_foreach(b, ir_i32(b, 0), length);
    ir_store(b, self->own_tally, ir_region_index(clear), nothing);
    ir_end(b, clear);
    lower_range mine = lower_task_range(lowered, share, count, IR_I64);
    lower_origin(lowered, ir_i32(b, 0), mine.first);
    fill_tally(self, walk, atomic->index, mine);
    ir_region add = ir_begin_foreach(b, ir_i32(b, 0), length);
    ir_value *operands[] = {ir_region_index(add), ir_load(b, self->own_tally, ir_region_index(add), 0)};
    ir_region if_touched = ir_begin_if(b, ir_binary(b, IR_NE, operands[1], nothing));
    const ir_array *slice = lower_buffer_array(lowered, lower_field_buffer(lowered, atomic->array->index), layout);
    ir_emit(b, (ir_value){.op = IR_ATOMIC, .index = atomic->index, .array = slice}, operands, 2);
    ir_end(b, if_touched);
    ir_end(b, add);
    lower_end_launch(lowered, ir_select(host, applies, lower_divide_up(host, count, share), ir_i64(host, 0)));
    self->tally = NULL;
    return applies;
}

void lower_grid(lowering *self, const plan_stage *stage) {
    grid kernel = {.stage = stage};
    ir_any(&stage->body->body, note_float_atomic, &kernel.ordered);
    if (stage->kernel->in_lockstep) {
        lower_lockstep(self, &kernel);
        return;
    }
    lower_walk walk = lower_walk_for(self, stage->body, stage->domain, stage->kernel->axes, IR_I64);
    walk.splits_rows = false; // its indices are not clamped, so it has no border
    walk.is_one_task = kernel.ordered.in_slice;
    walk.in_order = runs_thread_by_thread(&kernel);
    walk.visit = visit_thread;
    walk.context = &kernel;
    const ir_value *atomic = NULL;
    ir_any(&stage->body->body, find_tally, &atomic);
    if (atomic && !kernel.ordered.count) walk.is_done = launch_private_tally(self, &kernel, &walk, atomic);
    lower_walk_all(&walk);
}

// In lockstep, failures are ranked by group and then by lane.
static int64_t thread_of_rank(const ir_kernel *kernel, ir_extent domain, int64_t rank) {
    int64_t group = rank / group_size(kernel), lane = rank % group_size(kernel), thread = 0, stride = 1;
    for (size_t axis = 0; axis < IR_MAX_AXES; axis++) {
        int64_t size = kernel->group[axis], across = domain.side[axis] / size;
        thread += (group % across * size + lane % size) * stride;
        group /= across, lane /= size, stride *= domain.side[axis];
    }
    return thread;
}

ir_failure lower_failure_at(const lower_step *step, ir_extent domain, int64_t key) {
    const ir_kernel *kernel = step->kernel;
    int64_t element = lower_key_element(key);
    if (ir_scans_lines(kernel)) element = ir_scanned_element(domain, kernel->along, element);
    return (ir_failure){.element = kernel->in_lockstep ? thread_of_rank(kernel, domain, element) : element,
                        .in_target = kernel->mode == IR_MODE_SCATTER && lower_key_level(key) > 0};
}
