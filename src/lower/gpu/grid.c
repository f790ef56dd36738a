// grid.c: takes the float atomics out of a grid kernel, since they round in the order of running. A thread lists its
// pairs instead. Those for a slice are an ordered sum after the launch; those for a shared array are added by the
// group's first lane when their step ends. The kernel's race rules let nothing see the array in between.
#include "analysis/interval.h"
#include "lower/gpu/ordered.h"
#include "passes/passes.h"

enum { MOST_REPEATS = 256 }; // of an atomic in a thread; the list has room for them all
enum { NEIGHBOURS = 8 };

typedef struct nest {
    const ir_value *loop; // NULL for the whole body
    const struct nest *outer;
    int64_t times; // that its block may run in a thread
} nest;

typedef struct {
    const ir_value *op;
    const nest *around;
    bool is_sure; // to run that many times, unless a check fails
    uint32_t step;
    const ir_array *list, *amounts; // where its pairs go; in a buffer the list has both
    ir_value *slot;                 // of its first pair
    int64_t pairs_a_thread;         // in a slice's list
} float_atomic;

typedef struct {
    lowering *lowered;
    const plan_stage *stage;
    uint32_t size; // of what runs in lockstep
    VEC(float_atomic) atomics;
    uint32_t steps;
    bool repeats;       // one of them may run too often before its pairs are added
    size_t next, added; // atomics that have been rewritten, and that have been added
    ir_value *lane;
} lister;

// A pair's address is kept plus one, so that 0 is no pair.
static ir_layout listed_pair(arena *memory) { return ir_layout_new(memory, (ir_storage[]){IR_AS_I64, IR_AS_F32}, 2); }

static bool is_float_atomic(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_ATOMIC && ir_is_float(op->operands[1]->type);
}

static bool is_slice_atomic(const ir_value *op, void *context) {
    return is_float_atomic(op, context) && op->array->space == IR_SPACE_BUFFER;
}

static bool is_shared_atomic(const ir_value *op, void *context) {
    return is_float_atomic(op, context) && op->array->space == IR_SPACE_SHARED;
}

static void note_atomics(lister *self, const ir_block *code, const nest *around, bool is_sure);

static void note_loop(lister *self, const ir_value *loop, const nest *around, bool is_sure) {
    const ir_block *body = loop->blocks[0];
    interval trips = interval_at_best(loop->operands[0]);
    nest inner = {loop, around, around->times};
    if (ir_contains(body, IR_BARRIER)) {
        self->repeats |= ir_any(body, is_slice_atomic, NULL);
    } else if (ir_any(body, is_float_atomic, NULL)) {
        bool is_short = trips.high <= MOST_REPEATS / around->times;
        self->repeats |= !is_short || ir_any(body, is_shared_atomic, NULL);
        if (is_short) inner.times *= MAX(trips.high, 1);
    }
    note_atomics(self, body, COPY_ARRAY(self->lowered->memory, nest, &inner, 1),
                 is_sure && trips.low == MAX(trips.high, 1) && !ir_ends_early(body));
}

static void note_atomics(lister *self, const ir_block *code, const nest *around, bool is_sure) {
    VEC_EACH (each, code->code) {
        const ir_value *op = *each;
        self->steps += op->op == IR_STEP || op->op == IR_BARRIER;
        if (is_float_atomic(op, NULL))
            VEC_PUSH(self->lowered->memory, &self->atomics, (float_atomic){op, around, is_sure, .step = self->steps});
        if (op->op == IR_LOOP) note_loop(self, op, around, is_sure);
        for (size_t arm = 0; op->op == IR_IF && arm < 2; arm++) note_atomics(self, op->blocks[arm], around, false);
    }
}

static bool is_within(const nest *inner, const nest *outer) {
    while (inner && inner != outer) inner = inner->outer;
    return inner;
}

typedef struct {
    int64_t all, in_earlier_steps, in_step;
    int64_t earlier_in_step; // than its first pair
    bool are_sure;           // those in its step
} pair_counts;

// Of a thread's pairs for the same array.
static pair_counts count_around(const lister *self, const float_atomic *own) {
    pair_counts counts = {.are_sure = true};
    VEC_EACH (other, self->atomics) {
        if (other->op->array != own->op->array) continue;
        counts.all += other->around->times;
        if (other->step < own->step) counts.in_earlier_steps += other->around->times;
        if (other->step != own->step) continue;
        counts.in_step += other->around->times;
        counts.are_sure &= other->is_sure;
        const nest *common = own->around;
        while (!is_within(other->around, common)) common = common->outer;
        if (other < own) counts.earlier_in_step += other->around->times / common->times;
    }
    return counts;
}

// How far the trips of its loops have taken a slice's atomic from its first slot.
static ir_value *slot_now(rewriter *r, const lister *self, const float_atomic *own) {
    ir_value *slot = own->slot;
    for (const nest *loop = own->around; loop->outer && !own->amounts; loop = loop->outer) {
        int64_t pairs_a_trip = 0;
        VEC_EACH (other, self->atomics)
            if (other->op->array == own->op->array && is_within(other->around, loop))
                pairs_a_trip += other->around->times / loop->times;
        ir_value *trip = rewrite_get(r, loop->loop->blocks[0]->args.items[0]);
        slot = lower_scaled(r->b, ir_convert(r->b, IR_I64, trip), pairs_a_trip, slot);
    }
    return slot;
}

// The number of a field that the graph lacks, for a slice's list.
static uint32_t list_field(const lister *self, const ir_array *slice) {
    return (uint32_t)self->lowered->planned->graph->fields.count + slice->id;
}

// Sets the lane's number, and gives the group's.
static ir_value *find_rank(lister *self, ir_builder *b) {
    const ir_kernel *kernel = self->stage->kernel;
    ir_value *group = self->lane = ir_i64(b, 0);
    if (!kernel->in_lockstep) return ir_query(b, IR_ELEMENT, IR_I64, 0, 0);
    for (uint32_t axis = kernel->axes; axis--;) {
        ir_value *side = ir_query(b, IR_PARAM, IR_I64,
                                  plan_side_scalar(self->lowered->planned->graph, self->stage->domain, axis), 0);
        ir_value *across = ir_binary_int(b, IR_DIV, side, kernel->group[axis]);
        group = ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, group, across), ir_query(b, IR_GROUP, IR_I64, axis, 0));
        self->lane = lower_scaled(b, self->lane, kernel->group[axis], ir_query(b, IR_LANE, IR_I64, axis, 0));
    }
    return group;
}

// Neighbouring threads list their first pairs side by side, then their second ones, so that their stores fill lines.
static ir_value *place_in_list(ir_builder *b, ir_value *slot, int64_t pairs_a_thread) {
    if (pairs_a_thread == 1) return slot;
    ir_value *own = ir_binary_int(b, IR_UREM, slot, NEIGHBOURS * pairs_a_thread), *nth = ir_convert(b, IR_I32, own);
    ir_value *place = lower_scaled(b, ir_binary_int(b, IR_UREM, nth, pairs_a_thread), NEIGHBOURS,
                                   ir_binary_int(b, IR_UDIV, nth, pairs_a_thread));
    return ir_binary(b, IR_ADD, ir_binary(b, IR_SUB, slot, own), ir_convert(b, IR_I64, place));
}

static void list_pair(ir_builder *b, const float_atomic *atomic, ir_value *slot, ir_value *address, ir_value *amount) {
    if (atomic->amounts) {
        ir_store(b, atomic->list, slot, ir_convert(b, IR_I32, address));
        ir_store(b, atomic->amounts, slot, amount);
    } else {
        ir_value *operands[] = {place_in_list(b, slot, atomic->pairs_a_thread), ir_convert(b, IR_I64, address), amount};
        ir_emit(b, (ir_value){.op = IR_STORE, .array = atomic->list}, operands, COUNT_OF(operands));
    }
}

static void clear_slots(ir_builder *b, const float_atomic *first, int64_t count) {
    ir_region each = lower_begin_bounded_loop(b, ir_i64(b, count));
    list_pair(b, first, ir_binary(b, IR_ADD, first->slot, ir_region_index(each)), ir_i64(b, 0), ir_real(b, IR_F32, 0));
    ir_end(b, each);
}

// A slice's list goes by group, then step, then lane.
static void make_slots(lister *self, ir_builder *b) {
    ir_value *group = find_rank(self, b);
    VEC_EACH (atomic, self->atomics) {
        if (atomic->op->array->space == IR_SPACE_SHARED) {
            atomic->list = ir_array_new(b, (ir_array){IR_SPACE_SHARED, ir_layout_of(IR_I32), .length = self->size});
            atomic->amounts = ir_array_new(b, (ir_array){IR_SPACE_SHARED, ir_layout_of(IR_F32), .length = self->size});
            atomic->slot = self->lane;
            continue;
        }
        pair_counts counts = count_around(self, atomic);
        ir_value *step = lower_scaled(b, group, counts.all, ir_i64(b, counts.in_earlier_steps));
        ir_value *own = lower_scaled(b, self->lane, counts.in_step, ir_i64(b, counts.earlier_in_step));
        atomic->pairs_a_thread = counts.all;
        atomic->slot = lower_scaled(b, step, self->size, own);
        atomic->list = ir_array_new(
            b, (ir_array){IR_SPACE_BUFFER, listed_pair(b->memory), .index = list_field(self, atomic->op->array)});
        if (!counts.earlier_in_step && !counts.are_sure) clear_slots(b, atomic, counts.in_step);
    }
}

static void add_listed(rewriter *r, const float_atomic *atomic, ir_value *lane) {
    ir_builder *b = r->b;
    const ir_array *array = rewrite_array(r, atomic->op->array);
    ir_value *address = ir_binary_int(b, IR_SUB, ir_load(b, atomic->list, lane, 0), 1);
    ir_region if_listed = ir_begin_if(b, ir_binary(b, IR_LE, ir_i32(b, 0), address));
    ir_value *total = ir_load(b, array, address, 0);
    total = ir_binary(b, IR_FADD, total, ir_load(b, atomic->amounts, lane, 0));
    ir_store(b, array, address, ir_unary(b, IR_CANONICAL, total));
    ir_store(b, atomic->list, lane, ir_i32(b, 0));
    ir_end(b, if_listed);
}

static void end_step(rewriter *r, lister *self) {
    ir_builder *b = r->b;
    while (self->added < self->next && !self->atomics.items[self->added].amounts) self->added++;
    if (self->added == self->next) return;
    lower_barrier(b);
    ir_region if_first = ir_begin_if(b, ir_binary_int(b, IR_EQ, self->lane, 0));
    ir_region lanes = lower_begin_bounded_loop(b, ir_i32(b, self->size));
    for (; self->added < self->next; self->added++)
        if (self->atomics.items[self->added].amounts)
            add_listed(r, &self->atomics.items[self->added], ir_region_index(lanes));
    ir_end(b, lanes);
    ir_end(b, if_first);
    lower_barrier(b);
}

static bool list_op(rewriter *r, const ir_value *op) {
    lister *self = r->context;
    if (op->op == IR_STEP || op->op == IR_BARRIER) end_step(r, self);
    if (!is_float_atomic(op, NULL)) return false;
    ir_value **operands = rewrite_operands(r, op);
    const float_atomic *atomic = &self->atomics.items[self->next++];
    list_pair(r->b, atomic, slot_now(r, self, atomic), ir_binary_int(r->b, IR_ADD, operands[0], 1), operands[1]);
    return true;
}

typedef struct {
    const ir_array *slice;
    uint32_t list;
    int64_t pairs_a_thread;
} listed_sum;

static const ir_array *slice_of(const ordered_sum *sum) {
    const ir_array *slice = ((const listed_sum *)sum->context)->slice;
    return lower_buffer_array(sum->lowered, lower_field_buffer(sum->lowered, slice->index), slice->layout);
}

static lower_pair read_pair(const ordered_sum *sum, ir_value *number) {
    lowering *lowered = sum->lowered;
    ir_builder *b = &lowered->code;
    const listed_sum *listed = sum->context;
    const ir_array *list = lower_buffer_array(lowered, listed->list, listed_pair(lowered->memory));
    ir_value *place = place_in_list(b, number, listed->pairs_a_thread);
    ir_value *address = ir_binary_int(b, IR_SUB, ir_load(b, list, place, 0), 1);
    // The list is whole only if no thread has failed.
    ir_value *inside = ir_binary(b, IR_ULT, address, lower_pass(lowered, sum->host_cells, IR_I64));
    return (lower_pair){inside, address, lower_list_of(lowered, ir_load(b, list, place, 1))};
}

static ir_list read_total(const ordered_sum *sum, ir_value *address) {
    return lower_list_of(sum->lowered, ir_load(&sum->lowered->code, slice_of(sum), address, 0));
}

static void write_total(const ordered_sum *sum, ir_value *address, ir_list totals) {
    ir_store(&sum->lowered->code, slice_of(sum), address, totals.items[0]);
}

static ordered_sum prepare_sum(const lister *self, const ir_array *slice, int64_t pairs_a_thread) {
    lowering *lowered = self->lowered;
    ir_value *pairs =
        ir_binary_int(&lowered->host, IR_MUL, lower_host_count(lowered, self->stage->domain), pairs_a_thread);
    ir_value *room = ir_binary_int(&lowered->host, IR_ADD, pairs, NEIGHBOURS * pairs_a_thread);
    listed_sum listed = {slice, lower_temporary(lowered, listed_pair(lowered->memory), room), pairs_a_thread};
    lower_bind_field(lowered, list_field(self, slice), listed.list);
    return (ordered_sum){.lowered = lowered,
                         .host_pairs = pairs,
                         .host_cells = lower_host_slice_length(lowered, self->stage, slice),
                         .totals = slice->layout,
                         .is_stored = true,
                         .may_be_few = true,
                         .may_be_many =
                             pairs_a_thread > 1 || !lowered->planned->graph->extents.items[self->stage->domain].small,
                         .pair_at = read_pair,
                         .start = read_total,
                         .finish = write_total,
                         .context = COPY_ARRAY(lowered->memory, listed_sum, &listed, 1)};
}

void lower_gpu_grid(lowering *lowered, const plan_stage *stage) {
    const uint32_t *group = stage->kernel->group;
    lister self = {lowered, stage, .size = stage->kernel->in_lockstep ? group[0] * group[1] * group[2] : 1};
    note_atomics(&self, &stage->body->body, &(nest){.times = 1}, true);
    if (self.repeats) {
        lowered->step->refusal = "a float atomic in this loop has to be added in order, by one thread";
        return;
    }
    VEC(ordered_sum) sums = {0};
    VEC_EACH (atomic, self.atomics) {
        pair_counts counts = count_around(&self, atomic);
        if (atomic->op->array->space == IR_SPACE_BUFFER && !counts.in_earlier_steps && !counts.earlier_in_step)
            VEC_PUSH(lowered->memory, &sums, prepare_sum(&self, atomic->op->array, counts.all));
    }
    plan_stage listing = *stage;
    if (self.atomics.count) {
        ir_builder b = ir_builder_new(lowered->memory);
        rewriter r = rewrite_begin(&b, stage->body, list_op, &self);
        make_slots(&self, &b);
        listing.body = ir_optimize(lowered->memory, rewrite_whole(&r));
    }
    listing.body = lower_gpu_pad_shared(lowered, listing.body);
    lower_grid(lowered, &listing);
    VEC_EACH (sum, sums) lower_ordered_sum(sum);
}
