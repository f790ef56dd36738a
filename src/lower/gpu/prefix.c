// prefix.c: running totals, and compactions. Both are sweeps that keep their elements in registers.
// Sums wrap: the first total that overflows is found because all before it are right.
#include "lower/gpu/sweep.h"

enum { DEEPEST = 16 };

typedef struct {
    ir_list values[DEEPEST], totals[DEEPEST]; // within the subgroup
} prefix;

static ir_list measure_prefix(sweep *all) {
    prefix *self = all->context;
    lowering *lowered = all->lowered;
    ir_value *is_real;
    for (uint32_t nth = 0; nth < all->depth; nth++) {
        lower_place place = sweep_place(all, nth, &is_real);
        self->values[nth] = lower_inline(&place, all->stage->body, NULL);
    }
    ir_list so_far = lower_identities(lowered, all->layout, all->how);
    for (uint32_t nth = 0; nth < all->depth; nth++) {
        ir_list run = team_running_totals(&all->threads, all->how, self->values[nth]);
        self->totals[nth] = lower_combine_all(lowered, all->how, so_far, run);
        so_far = team_shuffle(&all->threads, self->totals[nth], ir_i32(&lowered->code, TEAM_SUBGROUP - 1));
    }
    return so_far;
}

static void finish_prefix(sweep *all, ir_list earlier) {
    const prefix *self = all->context;
    lowering *lowered = all->lowered;
    ir_builder *b = &lowered->code;
    for (uint32_t nth = 0; nth < all->depth; nth++) {
        ir_value *is_real;
        lower_place place = sweep_place(all, nth, &is_real);
        ir_region if_real = ir_begin_if(b, is_real);
        ir_list totals = lower_combine_all(lowered, all->how, earlier, self->totals[nth]);
        for (size_t i = 0; i < totals.count && all->how == IR_COMBINE_SUM; i++) {
            ir_value *value = self->values[nth].items[i], *previous = ir_binary(b, IR_SUB, totals.items[i], value);
            ir_check(b, ir_binary(b, IR_ADD_OVERFLOWS, previous, value), ir_prefix_total_site(all->stage->kernel),
                     previous, value);
        }
        lower_store_outputs(lowered, all->stage, place.element,
                            lower_inline(&place, all->stage->encode, totals.items).items);
        ir_end(b, if_real);
    }
}

void lower_gpu_prefix(lowering *lowered, const plan_stage *stage) {
    sweep all = {.lowered = lowered,
                 .stage = stage,
                 .layout = plan_layout_of(lowered->memory, stage->body->body.yields),
                 .how = stage->kernel->combine,
                 .is_steady = !ir_contains(&stage->body->body, IR_LOOP),
                 .measure = measure_prefix,
                 .finish = finish_prefix,
                 .context = NEW(lowered->memory, prefix)};
    all.depth = lower_gpu_depth(lowered, DEEPEST, ir_size(&stage->body->body), 2 * (size_t)all.layout.bytes);
    sweep_all(&all);
}

typedef struct {
    const plan_stage *stage;
    uint32_t total;  // the buffer for how many are kept
    bool fills_rest; // of the target, which is as long as the source
    ir_value *is_kept[DEEPEST];
    ir_value *rank;
    ir_value **pair;
} compaction;

static ir_list count_kept(sweep *all) {
    compaction *self = all->context;
    ir_builder *b = all->threads.b;
    ir_value *count = ir_i32(b, 0), *is_real;
    for (uint32_t nth = 0; nth < all->depth; nth++) {
        lower_place place = sweep_place(all, nth, &is_real);
        ir_value *holds = ir_binary_int(b, IR_NE, lower_inline(&place, all->stage->ranking->body, NULL).items[0], 0);
        self->is_kept[nth] = ir_binary(b, IR_AND, is_real, holds);
        count = ir_binary(b, IR_ADD, count, ir_convert(b, IR_I32, self->is_kept[nth]));
    }
    return team_running_totals(&all->threads, IR_COMBINE_SUM, lower_list_of(all->lowered, count));
}

static bool take_pair(rewriter *r, const ir_value *op) {
    compaction *self = ((const lower_place *)r->context)->context;
    if (op->op == IR_READ) return op->index == self->stage->ranking->outputs.items[0] && rewrite_set(r, op, self->rank);
    if (op->op == IR_EMIT) self->pair = rewrite_operands(r, op);
    return op->op == IR_EMIT;
}

// Behind the kept values there is a place for each element that is dropped. Those take them from the end.
static ir_value **keep_or_fill(sweep *all, ir_value *element, ir_value *is_kept, ir_value **address) {
    const compaction *self = all->context;
    lowering *lowered = all->lowered;
    ir_builder *b = &lowered->code;
    ir_value *count = lower_side(lowered, self->stage->domain, 0, IR_I32);
    ir_value *spare = ir_binary(b, IR_SUB, ir_binary(b, IR_ADD, count, *address), element);
    *address = lower_clamp(b, ir_select(b, is_kept, *address, spare), count);
    ir_region if_kept = ir_begin_if(b, is_kept);
    lower_yield_all(lowered, (ir_list){self->pair + 1, self->stage->start->body.yields.count, 0});
    ir_else(b, if_kept);
    lower_place place = lower_place_at(lowered, self->stage->target_extent, 1, *address);
    lower_yield_all(lowered, lower_inline(&place, self->stage->start, NULL));
    return ir_end(b, if_kept);
}

static void pack_element(sweep *all, uint32_t nth) {
    compaction *self = all->context;
    lowering *lowered = all->lowered;
    ir_builder *b = &lowered->code;
    ir_value *is_real;
    lower_place place = sweep_place(all, nth, &is_real);
    place.hook = take_pair;
    place.context = self;
    lower_inline(&place, self->stage->body, NULL);
    ir_value *address = ir_binary_int(b, IR_ADD, self->rank, self->stage->rank_offset);
    ir_value *inside = ir_binary(b, IR_ULT, address, lower_side(lowered, self->stage->target_extent, 0, IR_I32));
    ir_region if_stored = ir_begin_if(b, self->fills_rest ? is_real : ir_binary(b, IR_AND, self->is_kept[nth], inside));
    ir_value **value =
        self->fills_rest ? keep_or_fill(all, place.element, self->is_kept[nth], &address) : self->pair + 1;
    lower_store_outputs(lowered, self->stage, address, lower_inline(&place, self->stage->encode, value).items);
    ir_end(b, if_stored);
}

static void pack_kept(sweep *all, ir_list earlier) {
    compaction *self = all->context;
    team *threads = &all->threads;
    ir_builder *b = threads->b;
    ir_value *so_far = earlier.items[0];
    for (uint32_t nth = 0; nth < all->depth; nth++) {
        ir_value *kept = team_ballot(threads, self->is_kept[nth]);
        ir_value *own =
            ir_binary(b, IR_ADD, team_count_before(threads, kept), ir_convert(b, IR_I32, self->is_kept[nth]));
        // The bound says nothing new, but it lets intervals drop the checks on the rank.
        self->rank = ir_binary_int(b, IR_MAX, ir_binary(b, IR_ADD, so_far, own), 0);
        pack_element(all, nth);
        so_far = ir_binary(b, IR_ADD, so_far, ir_unary(b, IR_POPCOUNT, kept));
    }
    if (self->fills_rest) return;
    ir_value *after = ir_binary_int(b, IR_ADD, team_element(threads, all->depth, all->depth - 1), 1);
    ir_value *ends_task = ir_binary_int(b, IR_EQ, threads->thread, all->lanes - 1);
    ir_value *ends_all = ir_binary(b, IR_LE, lower_side(all->lowered, all->stage->domain, 0, IR_I64), after);
    ir_region if_last = ir_begin_if(b, ir_binary(b, IR_AND, ends_task, ends_all));
    ir_store(b, lower_buffer_array(all->lowered, self->total, all->layout), ir_i32(b, 0), so_far);
    ir_end(b, if_last);
}

void lower_gpu_compaction(lowering *lowered, const plan_stage *stage) {
    compaction self = {.stage = stage,
                       .total = lower_temporary(lowered, ir_layout_of(IR_I32), ir_i64(&lowered->host, 1))};
    size_t ops = ir_size(&stage->ranking->body->body) + ir_size(&stage->body->body);
    self.fills_rest = stage->target_extent == stage->domain && stage->rank_offset == -1;
    if (self.fills_rest) ops += ir_size(&stage->start->body);
    ir_layout values = plan_layout_of(lowered->memory, stage->start->body.yields);
    sweep all = {.lowered = lowered,
                 .stage = stage,
                 .layout = ir_layout_of(IR_I32),
                 .how = IR_COMBINE_SUM,
                 .depth = lower_gpu_depth(lowered, DEEPEST, ops, values.bytes),
                 .is_steady = !ir_contains(&stage->ranking->body->body, IR_LOOP),
                 .measure = count_kept,
                 .finish = pack_kept,
                 .context = &self};
    sweep_all(&all);
    if (!self.fills_rest) lower_compaction_rest(lowered, stage, self.total);
}
