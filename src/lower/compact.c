// compact.c: a prefix and the scatter that packs by it, in one pass. A task lists the values of its block, takes its
// turn to learn where they go, and copies the list out. A second launch fills the rest of the target.
#include "analysis/cost.h"
#include "lower/walk.h"

enum { BLOCK_BYTES = 128 << 10 };

typedef struct {
    lowering *lowered;
    const plan_stage *stage;
    const ir_array *listed; // a cell
    lower_records list;
    ir_value *earlier; // how many the blocks before have kept
    ir_value *is_kept;
} compaction;

// The rank serves only the address, so any will do.
static bool list_pair(rewriter *r, const ir_value *op) {
    const compaction *self = ((const lower_place *)r->context)->context;
    if (op->op == IR_READ)
        return op->index == self->stage->ranking->outputs.items[0] && rewrite_set(r, op, ir_i32(r->b, 0));
    if (op->op != IR_EMIT) return false;
    ir_region if_kept = ir_begin_if(r->b, self->is_kept);
    lower_store_all(self->lowered, self->list, lower_append(self->lowered, self->listed), rewrite_operands(r, op) + 1);
    ir_end(r->b, if_kept);
    return true;
}

static void list_element(const lower_walk *walk, lower_place *place) {
    compaction *self = place->context = walk->context;
    ir_builder *b = &self->lowered->code;
    self->is_kept = ir_binary_int(b, IR_NE, lower_inline(place, self->stage->ranking->body, NULL).items[0], 0);
    place->hook = list_pair;
    lower_inline(place, self->stage->body, NULL);
}

static void store_computed(const compaction *self, const lower_place *place, ir_list computed) {
    lower_store_outputs(self->lowered, self->stage, place->element,
                        lower_inline(place, self->stage->encode, computed.items).items);
}

// The address of the value that has `before` kept ones before it, within the target.
static ir_value *address_after(const compaction *self, ir_value *before) {
    ir_builder *b = &self->lowered->code;
    ir_value *address = ir_binary_int(
        b, IR_MAX, ir_binary_int(b, IR_ADD, ir_convert(b, IR_I64, before), self->stage->rank_offset + 1), 0);
    return ir_convert(b, IR_I32,
                      ir_binary(b, IR_MIN, address, lower_side(self->lowered, self->stage->target_extent, 0, IR_I64)));
}

static void copy_element(const lower_walk *walk, lower_place *place) {
    const compaction *self = walk->context;
    ir_builder *b = &self->lowered->code;
    ir_value *position =
        ir_binary(b, IR_SUB, place->element, ir_binary_int(b, IR_ADD, self->earlier, self->stage->rank_offset + 1));
    store_computed(self, place, lower_load_all(self->lowered, self->list, position));
}

static void fill_element(const lower_walk *walk, lower_place *place) {
    const compaction *self = walk->context;
    store_computed(self, place, lower_inline(place, self->stage->start, NULL));
}

static lower_walk walk_of(compaction *self, const ir_function *body, uint32_t extent,
                          void (*visit)(const lower_walk *, lower_place *)) {
    lower_walk walk = lower_walk_for(self->lowered, body, extent, 1, IR_I32);
    walk.visit = visit;
    walk.context = self;
    return walk;
}

static void launch_packing(compaction *self, uint32_t total) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const plan_stage *stage = self->stage;
    lower_walk listing = walk_of(self, stage->body, stage->domain, list_element);
    lower_walk copying = walk_of(self, stage->start, stage->target_extent, copy_element);
    copying.splits_rows = true; // for aligned stores
    listing.cost += ir_block_cost(&stage->ranking->body->body);
    ir_layout layout = plan_layout_of(lowered->memory, stage->start->body.yields);
    uint32_t size = lower_block_size(BLOCK_BYTES / layout.bytes, listing.cost);
    ir_value *count = lower_host_count(lowered, stage->domain),
             *share = lower_host_turn(lowered, count, size, listing.cost), *zero = ir_i32(b, 0);
    lower_range block = lower_task_range(lowered, share, count, IR_I32);
    self->list = lower_shared_records(lowered, layout, size);
    lower_store_once(lowered, self->listed = lower_shared(lowered, IR_I32, 1), zero);

    lower_note(lowered, "compacted in one pass");
    lower_walk_range(&listing, block.first, block.end);
    ir_value *own = ir_load(b, self->listed, zero, 0);
    self->earlier =
        lower_pass_total_on(lowered, total, ir_layout_of(IR_I32), IR_COMBINE_SUM, (ir_list){&own, 1, 1}).items[0];
    lower_walk_range(&copying, address_after(self, self->earlier),
                     address_after(self, ir_binary(b, IR_ADD, self->earlier, own)));
    lower_end_launch(lowered, lower_divide_up(&lowered->host, count, share));
}

static void launch_filling(compaction *self, uint32_t total) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    lower_walk filling = walk_of(self, self->stage->start, self->stage->target_extent, fill_element);
    ir_value *count = lower_host_count(lowered, self->stage->target_extent), *zero = ir_i32(b, 0);
    ir_value *share = lower_host_share(lowered, count, filling.cost, lower_guessed_least(lowered, filling.cost),
                                       ir_i64(host, LOWER_GRANULE));
    lower_range mine = lower_task_range(lowered, share, count, IR_I32);
    ir_value *kept = ir_load(b, lower_buffer_array(lowered, total, ir_layout_of(IR_I32)), zero, 0);
    if (self->stage->rank_offset == 0)
        lower_walk_range(&filling, mine.first, ir_binary(b, IR_MIN, mine.end, address_after(self, zero)));
    lower_walk_range(&filling, ir_binary(b, IR_MAX, mine.first, address_after(self, kept)), mine.end);
    lower_end_launch(lowered, lower_divide_up(host, count, share));
}

void lower_compaction_rest(lowering *lowered, const plan_stage *stage, uint32_t total) {
    launch_filling(&(compaction){.lowered = lowered, .stage = stage}, total);
}

void lower_compaction(lowering *lowered, const plan_stage *stage) {
    compaction self = {.lowered = lowered, .stage = stage};
    uint32_t total = lower_temporary(lowered, ir_layout_of(IR_I32), ir_i64(&lowered->host, 1));
    launch_packing(&self, total);
    launch_filling(&self, total);
}
