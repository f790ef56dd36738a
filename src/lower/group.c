// group.c: groups of lanes that meet at barriers, of both languages. A task runs its groups one after another.
#include "lower/group.h"

#include "analysis/cost.h"
#include "lower/lane_values.h"

enum { PACKED_LANES = 64 };

ir_region lower_begin_groups(lowering *self, ir_value *host_groups, lower_range mine, ir_value **number) {
    ir_builder *b = &self->code;
    ir_region groups = ir_begin_loop(b, ir_binary(b, IR_SUB, mine.end, mine.first));
    *number = lower_clamp(b, ir_binary(b, IR_ADD, mine.first, ir_region_index(groups)),
                          lower_pass(self, host_groups, IR_I64));
    return groups;
}

bool lower_stays_within(const ir_value *lane, uint32_t group_size, uint32_t span) {
    if (lane->op == IR_AND && ir_is_int(lane->operands[1], group_size - 1) && !(group_size & (group_size - 1)))
        lane = lane->operands[0];
    if (lane->op != IR_XOR) return false;
    for (size_t i = 0; i < 2; i++)
        if (lane->operands[i]->op == IR_LANE
            && interval_within(interval_at_best(lane->operands[!i]), (interval){0, span - 1}))
            return true;
    return false;
}

typedef struct {
    uint32_t size;
    uint32_t width; // the lanes that run together, of one group or of several small ones
    ir_value *slot, *lane;
    lane_values kept;
} lanes;

// Without a barrier, stretches run into each other, so their failures could not be told apart.
static bool stays_in_vector(const lowering *self, const lanes *all, const ir_value *lane) {
    uint32_t span = self->target->lanes;
    return !self->planned->is_plain
           && (span % all->size == 0 || (all->size % span == 0 && lower_stays_within(lane, all->size, span)));
}

static void exchange(rewriter *r, lowering *self, const lanes *all, const ir_value *op) {
    ir_value **operands = rewrite_operands(r, op);
    ir_value *other = ir_binary(r->b, IR_ADD, ir_binary(r->b, IR_SUB, all->slot, all->lane), operands[0]);
    if (stays_in_vector(self, all, op->operands[0])) {
        lower_note(self, "exchanges within a vector are shuffles");
        ir_value *lane = ir_binary_int(r->b, IR_AND, other, self->target->lanes - 1);
        for (size_t i = 0; i < op->results.count; i++) {
            ir_value shape = {.op = IR_SHUFFLE, .type = operands[i + 1]->type};
            rewrite_set(r, op->results.items[i], ir_emit(r->b, shape, (ir_value *[]){operands[i + 1], lane}, 2));
        }
        return;
    }
    lower_records held = lower_shared_records(self, plan_layout_of(self->memory, op->results), all->width);
    lower_store_all(self, held, all->slot, operands + 1);
    ir_emit(r->b, (ir_value){.op = IR_BARRIER}, NULL, 0);
    rewrite_set_all(r, op->results, lower_load_all(self, held, other).items);
}

static bool lower_group_op(rewriter *r, const ir_value *op) {
    const lower_place *place = r->context;
    const lanes *all = place->context;
    if (lane_values_load(&all->kept, r, op, all->slot)) return true;
    if (op->op == IR_EXCHANGE) exchange(r, place->lowered, all, op);
    return op->op == IR_EXCHANGE || (op->op == IR_LANE && rewrite_set(r, op, all->lane));
}

// An extra lane writes nothing, so the checks of its encoding must not run either.
void lower_store_if_real(const lower_place *place, const plan_stage *stage, ir_list computed, ir_value *count) {
    ir_builder *b = &place->lowered->code;
    ir_region if_real = ir_begin_if(b, ir_binary(b, IR_ULT, place->element, count));
    lower_store_outputs(place->lowered, stage, place->element,
                        lower_inline(place, stage->encode, computed.items).items);
    ir_end(b, if_real);
}

void lower_group(lowering *self, const plan_stage *stage) {
    ir_builder *b = &self->code, *host = &self->host;
    uint32_t size = stage->kernel->group[0];
    // Small groups share a vector, unless their failures must be told apart.
    lanes all = {.size = size,
                 .width = self->planned->is_plain || size >= PACKED_LANES ? size : PACKED_LANES / size * size};
    ir_value *count = lower_host_count(self, stage->domain), *number;
    ir_value *runs = lower_divide_up(host, count, ir_i64(host, all.width));
    uint64_t cost = (ir_block_cost(&stage->body->body) + 1) * all.width;
    ir_value *share =
        lower_host_share(self, runs, cost, lower_host_least(self, cost, stage->body, all.width), ir_i64(host, 1));
    all.kept = lane_values_keep(self, stage->body, size, all.width);
    ir_region groups = lower_begin_groups(self, runs, lower_task_range(self, share, runs, IR_I64), &number);
    ir_value *first = ir_convert(b, IR_I32, ir_binary_int(b, IR_MUL, number, all.width));

    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, all.width));
    all.slot = ir_region_index(each);
    all.lane = all.width == size ? all.slot : ir_binary_int(b, IR_UREM, all.slot, size);
    lower_place place = {
        .lowered = self, .extent = PLAN_NONE, .axes = stage->kernel->axes, .hook = lower_group_op, .context = &all};
    place.element = ir_binary(b, IR_ADD, first, all.slot);
    lower_find_coords(&place, stage->domain);
    lower_origin(self, ir_i32(b, 0), place.element);
    lower_store_if_real(&place, stage, lower_inline(&place, stage->body, NULL), lower_pass(self, count, IR_I32));
    ir_end(b, each);
    ir_end(b, groups);
    lower_end_launch(self, lower_divide_up(host, runs, share));
}
