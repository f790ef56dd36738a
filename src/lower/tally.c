// tally.c: while the slice is short, each task keeps a copy of its own and merges it at the end. Otherwise, if threads
// do nothing else, the slice is dealt out in bands like a scatter's target.
#include "lower/tally.h"

#include "lower/gpu/gpu.h"
#include "lower/ways.h"

enum {
    THREADS_PER_COPIED = 4,  // for each element of the slice: fewer would not repay a copy
    THREADS_PER_MERGED = 64, // likewise, for the locked updates of a merge to be lost among them
    GPU_BYTES_A_LANE = 96,   // with more, fewer threads would fit a multiprocessor
    GPU_WAVES = 4,           // of tasks that fill the device
};

// A thread that has failed runs on, so its index may be anything.
bool tally_take(const tally *self, rewriter *r, const ir_value *op) {
    if (op->op != IR_ATOMIC || (!self->copy && !self->updates) || op->array != self->atomic->array) return false;
    ir_value **operands = rewrite_operands(r, op);
    if (!self->updates) {
        r->arrays[op->array->id] = self->copy;
        return rewrite_with(r, op, operands);
    }
    ir_value *address = ir_convert(r->b, IR_I32, operands[0]);
    update_list_add(self->updates, ir_binary(r->b, IR_ULT, address, self->length), address,
                    (ir_list){operands + 1, 1, 1});
    return true;
}

static const ir_array *slice_of(const tally *self) {
    lowering *lowered = self->walk->lowered;
    return lower_buffer_array(lowered, lower_field_buffer(lowered, self->atomic->array->index),
                              self->atomic->array->layout);
}

static ir_value *host_length(const tally *self) {
    return lower_host_slice_length(self->walk->lowered, self->stage, self->atomic->array);
}

static update_list list_for(tally *self, const ir_array *target) {
    self->length = lower_pass(self->walk->lowered, host_length(self), IR_I32);
    return update_list_new(self->walk, target, self->atomic->index, update_list_count(self->walk->body, IR_ATOMIC));
}

static ir_value *host_share(const tally *self, ir_value *count, ir_value *length) {
    lowering *lowered = self->walk->lowered;
    ir_builder *host = &lowered->host;
    ir_value *share;
    if (lowered->target->is_gpu) {
        int64_t threads = (int64_t)lowered->target->workers * GPU_RESIDENT_LANES * GPU_WAVES;
        share = ir_binary_int(host, IR_MUL, lower_divide_up(host, count, ir_i64(host, threads)), lowered->lanes);
    } else {
        ir_value *least = lower_host_least(lowered, self->walk->cost, self->walk->body, 1);
        share = lower_host_share(lowered, count, self->walk->cost, least, ir_i64(host, self->granule));
        ir_value *each = lower_divide_up(host, count, ir_i64(host, lowered->target->workers));
        ir_value *rounds = ir_binary(host, IR_DIV, each, ir_binary_int(host, IR_MUL, length, THREADS_PER_MERGED));
        share = ir_binary(host, IR_MAX, share, lower_divide_up(host, each, ir_binary_int(host, IR_MAX, rounds, 1)));
    }
    share = ir_binary(host, IR_MAX, share, ir_binary_int(host, IR_MUL, length, THREADS_PER_COPIED));
    return lower_round_up(host, share, ir_i64(host, self->granule));
}

// Updates of one place need no list: they are combined across the vector. Nothing guards them, so it must be in the
// copy.
static bool needs_list(const ir_value *op, void *context) {
    const tally *self = context;
    return op->op == IR_ATOMIC && op->array == self->atomic->array
           && !(ir_is_const(op->operands[0]) && op->operands[0]->constant.u < self->copy->length);
}

static void fill_by_list(tally *self, lower_range threads, ir_value *host_threads) {
    lowering *lowered = self->walk->lowered;
    update_list updates = list_for(self, self->copy);
    ways spread =
        ways_choose(lowered, self->copy->layout, updates.how, updates.most_pairs, host_length(self), host_threads);
    ways_run(spread, self->updates = &updates, ir_i32(&lowered->code, 0), threads);
    self->updates = NULL;
}

static void fill_directly(const tally *self, lower_range threads, ir_value *length, ir_value *nothing) {
    lower_fill(self->walk->lowered, self->copy, length, nothing);
    if (self->run_groups)
        self->run_groups(self->walk, threads);
    else
        lower_walk_range(self->walk, threads.first, threads.end);
}

static void merge_copy(const tally *self, ir_value *length, ir_value *nothing) {
    ir_builder *b = &self->walk->lowered->code;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), length);
    ir_value *operands[] = {ir_region_index(each), ir_load(b, self->copy, ir_region_index(each), 0)};
    ir_region if_touched = ir_begin_if(b, ir_binary(b, IR_NE, operands[1], nothing));
    ir_emit(b, (ir_value){.op = IR_ATOMIC, .index = self->atomic->index, .array = slice_of(self)}, operands, 2);
    ir_end(b, if_touched);
    ir_end(b, each);
}

// Returns whether this launch or an earlier one runs.
static ir_value *launch_copies(tally *self, uint32_t longest, ir_value *is_done) {
    lowering *lowered = self->walk->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    ir_value *count = lower_host_count(lowered, self->walk->extent), *length = host_length(self);
    ir_value *share = host_share(self, count, length);
    ir_value *applies =
        ir_binary(host, IR_AND, ir_binary_int(host, IR_LE, length, longest),
                  ir_binary(host, IR_LE, ir_binary_int(host, IR_MUL, length, THREADS_PER_COPIED), count));
    applies = ir_binary(host, IR_AND, applies, ir_not(host, is_done));
    ir_layout layout = self->atomic->array->layout;
    self->copy = ir_shared(b, layout, longest);
    ir_value *nothing = ir_const(b, IR_I32, ir_combine_identity_of(self->atomic->index, layout.parts[0].storage));

    lower_note(lowered, "each task keeps a private tally");
    length = lower_pass(lowered, length, IR_I32);
    lower_range mine = lower_task_range(lowered, share, count, IR_I64);
    lower_origin(lowered, ir_i32(b, 0), mine.first);
    if (!self->run_groups && !lowered->target->is_gpu && ir_any(&self->stage->body->body, needs_list, self))
        fill_by_list(self, mine, share);
    else
        fill_directly(self, mine, length, nothing);
    merge_copy(self, length, nothing);
    lower_end_launch(lowered, ir_select(host, applies, lower_divide_up(host, count, share), ir_i64(host, 0)));
    self->copy = NULL;
    return ir_binary(host, IR_OR, applies, is_done);
}

// Larger workgroups have room for longer copies.
static ir_value *launch_copies_on_gpu(tally *self, ir_value *is_done) {
    lowering *lowered = self->walk->lowered;
    for (lowered->lanes = GPU_LANES; lowered->lanes <= lowered->target->most_lanes; lowered->lanes *= 4) {
        uint32_t bytes = MIN(lowered->lanes * GPU_BYTES_A_LANE, lowered->target->shared_bytes);
        is_done = launch_copies(self, bytes / self->atomic->array->layout.bytes, is_done);
    }
    lowered->lanes = GPU_LANES;
    return is_done;
}

static bool stores_to_slice(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_STORE && op->array->space == IR_SPACE_BUFFER;
}

// Every band runs every thread, which floats had to wait for anyway.
static bool suits_bands(const tally *self) {
    const lower_walk *walk = self->walk;
    uint32_t pairs = update_list_count(walk->body, IR_ATOMIC);
    bool is_light = walk->is_one_task || walk->cost <= (uint64_t)UPDATE_LIST_HEAVY_BODY * pairs;
    return !walk->lowered->target->is_gpu && !self->run_groups && !walk->in_order && pairs && is_light
           && !ir_any(&walk->body->body, stores_to_slice, NULL);
}

static ir_value *launch_bands(tally *self, ir_value *is_done) {
    lowering *lowered = self->walk->lowered;
    ir_builder *host = &lowered->host;
    ir_value *applies =
        ir_binary(host, IR_AND, ir_not(host, is_done), ir_binary_int(host, IR_LE, host_length(self), INT32_MAX));
    update_list updates = list_for(self, slice_of(self));
    updates.is_far = true;
    update_list_launch_bands(self->updates = &updates, host_length(self), applies);
    self->updates = NULL;
    return applies;
}

// The atomics on slices, if all of them are sums, minima or maxima on one.
static bool find_atomic(const ir_value *op, void *context) {
    const ir_value **found = context;
    if (op->op != IR_ATOMIC || op->array->space != IR_SPACE_BUFFER) return false;
    bool is_other = op->index == IR_COMBINE_CAS || (*found && (*found)->array != op->array);
    *found = is_other ? NULL : op;
    return is_other;
}

ir_value *tally_launch(tally *self) {
    ir_builder *host = &self->walk->lowered->host;
    ir_value *is_done = ir_bool(host, false);
    ir_any(&self->stage->body->body, find_atomic, (void *)&self->atomic);
    if (!self->atomic) return is_done;
    if (!ir_is_float(self->atomic->operands[1]->type))
        is_done = self->walk->lowered->target->is_gpu ? launch_copies_on_gpu(self, is_done)
                                                      : launch_copies(self, PLAN_SMALL_ELEMENTS, is_done);
    return suits_bands(self) ? ir_binary(host, IR_OR, is_done, launch_bands(self, is_done)) : is_done;
}
