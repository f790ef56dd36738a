// prefix.c: one pass. A task combines its own block, takes its turn to learn and pass on the total so far, and then
// adds that to what it has. Sums wrap: the first total that overflows is found because all before it are right.
#include "lower/walk.h"

enum { BLOCK_BYTES = 128 << 10 };

typedef struct {
    lowering *lowered;
    const plan_stage *stage;
    ir_layout layout;
    lower_range block;
    lower_records total;   // of the block so far
    lower_records running; // the total before each element of the block, and after the last
} prefix;

static void visit(const lower_walk *walk, lower_place *place) {
    const prefix *self = walk->context;
    ir_builder *b = &self->lowered->code;
    lower_origin(self->lowered, ir_i32(b, 0), place->element);
    ir_list value = lower_inline(place, self->stage->body, NULL);
    for (size_t i = 0; i < value.count; i++)
        value.items[i] = lower_accumulate(self->lowered, self->total.arrays[i], ir_i32(b, 0), 0,
                                          self->stage->kernel->combine, value.items[i]);
    ir_value *before = ir_binary(b, IR_SUB, place->element, self->block.first);
    lower_store_all(self->lowered, self->running, ir_binary_int(b, IR_ADD, before, 1), value.items);
}

static void finish_block(const prefix *self, ir_list earlier) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const ir_kernel *kernel = self->stage->kernel;
    ir_region each = ir_begin_foreach(b, self->block.first, self->block.end);
    lower_place place = {.lowered = lowered, .extent = PLAN_NONE, .element = ir_region_index(each)};
    lower_origin(lowered, ir_i32(b, 1), place.element);
    ir_value *position = ir_binary(b, IR_SUB, place.element, self->block.first);
    ir_list before = lower_load_all(lowered, self->running, position);
    ir_list totals = lower_load_all(lowered, self->running, ir_binary_int(b, IR_ADD, position, 1));
    for (size_t i = 0; i < totals.count; i++) {
        if (kernel->combine == IR_COMBINE_SUM) {
            ir_value *previous = ir_binary(b, IR_ADD, earlier.items[i], before.items[i]);
            ir_value *value = ir_binary(b, IR_SUB, totals.items[i], before.items[i]);
            ir_check(b, ir_binary(b, IR_ADD_OVERFLOWS, previous, value), ir_prefix_total_site(kernel), previous, value);
        }
        totals.items[i] = lower_combine(b, kernel->combine, earlier.items[i], totals.items[i]);
    }
    lower_store_outputs(lowered, self->stage, place.element,
                        lower_inline(&place, self->stage->encode, totals.items).items);
    ir_end(b, each);
}

ir_list lower_pass_total_on(lowering *self, uint32_t buffer, ir_layout layout, ir_combine how, ir_list own) {
    ir_builder *b = &self->code;
    ir_value *zero = ir_i32(b, 0), *is_first = ir_binary_int(b, IR_EQ, lower_task(self, IR_I64), 0);
    lower_records total = lower_records_in(self, lower_buffer_array(self, buffer, layout));
    ir_emit(b, (ir_value){.op = IR_WAIT_TURN}, NULL, 0);
    ir_list earlier = lower_load_all(self, total, zero), later = lower_identities(self, layout, how);
    for (size_t i = 0; i < layout.count; i++) {
        earlier.items[i] = ir_select(b, is_first, later.items[i], earlier.items[i]);
        later.items[i] = lower_combine(b, how, earlier.items[i], own.items[i]);
    }
    ir_region single = lower_begin_single(self);
    lower_store_all(self, total, zero, later.items);
    ir_end(b, single);
    ir_emit(b, (ir_value){.op = IR_PASS_TURN}, NULL, 0);
    return earlier;
}

void lower_prefix(lowering *self, const plan_stage *stage) {
    ir_builder *b = &self->code;
    ir_combine how = stage->kernel->combine;
    lower_walk walk = lower_walk_for(self, stage->body, stage->domain, 1, IR_I32);
    prefix scan = {.lowered = self, .stage = stage, .layout = plan_layout_of(self->memory, stage->body->body.yields)};
    uint32_t block = lower_block_size(BLOCK_BYTES / scan.layout.bytes, walk.cost);
    ir_value *count = lower_host_count(self, stage->domain), *share = lower_host_turn(self, count, block, walk.cost),
             *zero = ir_i32(b, 0);
    scan.block = lower_task_range(self, share, count, IR_I32);
    scan.total = lower_shared_records(self, scan.layout, 1);
    scan.running = lower_shared_records(self, scan.layout, block + 1);

    ir_region single = lower_begin_single(self);
    ir_list nothing = lower_identities(self, scan.layout, how);
    lower_store_all(self, scan.total, zero, nothing.items);
    lower_store_all(self, scan.running, zero, nothing.items);
    ir_end(b, single);
    walk.visit = visit;
    walk.context = &scan;
    lower_walk_range(&walk, scan.block.first, scan.block.end);
    uint32_t total = lower_temporary(self, scan.layout, ir_i64(&self->host, 1));
    finish_block(&scan, lower_pass_total_on(self, total, scan.layout, how, lower_load_all(self, scan.total, zero)));
    lower_end_launch(self, lower_divide_up(&self->host, count, share));
}
