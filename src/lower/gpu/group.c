// group.c: a tile with a group in each row. A thread takes the same lane of several groups, which then share their
// barriers and whatever depends on the lane alone. An exchange within a subgroup is a shuffle; the others take turns
// with two sets of arrays, so that one barrier is enough.
#include "lower/group.h"
#include "lower/gpu/team.h"

enum { DEEPEST = 8, MOST_OPS = 3200, MOST_HELD_BYTES = 16 << 10 };

typedef struct {
    lowering *lowered;
    uint32_t size, slots;
    bool has_subgroups; // that hold whole groups, or that groups hold whole
    bool has_two_sets;
    ir_value *lane, *row;
    uint32_t rows_a_thread;
    table arrays;
    uint32_t turn;
    const ir_block *latest; // of the last exchange through memory
} groups;

static void shuffle(rewriter *r, const groups *self, const ir_value *op) {
    ir_builder *b = r->b;
    ir_value **operands = rewrite_operands(r, op);
    ir_value *first = ir_binary_int(b, IR_MUL, ir_binary_int(b, IR_UDIV, self->row, self->rows_a_thread), self->size);
    ir_value *lane = self->size < TEAM_SUBGROUP ? ir_binary(b, IR_ADD, first, operands[0]) : operands[0];
    lane = ir_binary_int(b, IR_AND, lane, TEAM_SUBGROUP - 1);
    for (size_t i = 0; i < op->results.count; i++) {
        ir_value shape = {.op = IR_SHUFFLE, .type = operands[i + 1]->type};
        rewrite_set(r, op->results.items[i], ir_emit(b, shape, (ir_value *[]){operands[i + 1], lane}, 2));
    }
}

static lower_records next_set(groups *self, ir_list values) {
    arena *memory = self->lowered->memory;
    lower_records held = {NEW_ARRAY(memory, const ir_array *, values.count), values.count, true};
    uint32_t counts[IR_F64 + 1] = {0};
    self->turn ^= self->has_two_sets;
    for (size_t i = 0; i < values.count; i++) {
        ir_type type = values.items[i]->type;
        uint32_t key[] = {self->turn, type, counts[type]++};
        void **array = table_slot(memory, &self->arrays, key, sizeof key);
        if (!*array) *array = (void *)lower_shared(self->lowered, type, self->slots);
        held.arrays[i] = *array;
    }
    return held;
}

// Lanes that are a multiple of 32 apart go to different banks.
static ir_value *slot_of(const groups *self, ir_value *lane) {
    ir_builder *b = &self->lowered->code;
    if (self->size % TEAM_SUBGROUP == 0)
        lane = ir_binary(b, IR_XOR, lane, ir_binary_int(b, IR_USHR, lane, TEAM_SUBGROUP_BITS));
    return lower_scaled(b, self->row, self->size, lane);
}

static void pass_through_memory(rewriter *r, groups *self, const ir_value *op) {
    ir_value **operands = rewrite_operands(r, op);
    lower_records held = next_set(self, op->results);
    if (!self->has_two_sets || self->latest != r->b->block) lower_barrier(r->b);
    self->latest = r->b->block;
    lower_store_all(self->lowered, held, slot_of(self, self->lane), operands + 1);
    lower_barrier(r->b);
    ir_value *other = slot_of(self, operands[0]);
    rewrite_set_all(r, op->results, lower_load_all(self->lowered, held, other).items);
}

static bool lower_group_op(rewriter *r, const ir_value *op) {
    groups *self = ((const lower_place *)r->context)->context;
    if (op->op != IR_EXCHANGE) return op->op == IR_LANE && rewrite_set(r, op, self->lane);
    if (self->has_subgroups
        && (self->size <= TEAM_SUBGROUP || lower_stays_within(op->operands[0], self->size, TEAM_SUBGROUP)))
        shuffle(r, self, op);
    else
        pass_through_memory(r, self, op);
    return true;
}

static bool note_exchange(const ir_value *op, void *context) {
    uint32_t *most = context, bytes = 0;
    for (size_t i = 0; op->op == IR_EXCHANGE && i < op->results.count; i++)
        bytes += ir_type_bits(op->results.items[i]->type) / 8;
    *most = MAX(*most, bytes);
    return false;
}

static groups choose_shape(lowering *lowered, const plan_stage *stage) {
    uint32_t size = stage->kernel->group[0], bytes = 0;
    ir_any(&stage->body->body, note_exchange, &bytes);
    uint32_t room = MIN(MOST_HELD_BYTES, lowered->target->shared_bytes / 3), across = MAX(GPU_LANES / size, 1);
    while (across > 1 && across * size * bytes > room) across /= 2;
    lowered->lanes = across * size;
    uint32_t depth =
        lowered->planned->graph->extents.items[stage->domain].small ? 1 : lower_gpu_depth(lowered, DEEPEST, 0, bytes);
    while (depth > 1 && (depth * lowered->lanes * bytes > room || depth * ir_size(&stage->body->body) > MOST_OPS))
        depth /= 2;
    lowered->block = (lower_block){.columns = 1, .rows = depth};
    bool is_regular = lowered->lanes % TEAM_SUBGROUP == 0 && (size % TEAM_SUBGROUP == 0 || TEAM_SUBGROUP % size == 0);
    return (groups){.lowered = lowered,
                    .size = size,
                    .slots = depth * lowered->lanes,
                    .has_subgroups = is_regular && lowered->target->has_shuffles,
                    .has_two_sets = lowered->lanes * bytes <= room,
                    .rows_a_thread = depth};
}

void lower_gpu_group(lowering *lowered, const plan_stage *stage) {
    ir_builder *b = &lowered->code, *host = &lowered->host;
    groups self = choose_shape(lowered, stage);
    ir_value *count = lower_host_count(lowered, stage->domain);
    ir_value *all = lower_divide_up(host, count, ir_i64(host, self.size));
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, self.slots));
    each.op->part = self.size;
    self.latest = b->block;
    self.lane = ir_binary_int(b, IR_UREM, ir_region_index(each), self.size);
    self.row = ir_binary_int(b, IR_UDIV, ir_region_index(each), self.size);
    // Rows beyond the last group run it again.
    ir_value *number = lower_scaled(b, lower_task(lowered, IR_I32), self.slots / self.size, self.row);
    number = lower_clamp(b, number, lower_pass(lowered, all, IR_I32));
    lower_place place =
        lower_place_at(lowered, stage->domain, stage->kernel->axes, lower_scaled(b, number, self.size, self.lane));
    place.extent = PLAN_NONE;
    place.hook = lower_group_op;
    place.context = &self;
    lower_store_if_real(&place, stage, lower_inline(&place, stage->body, NULL), lower_pass(lowered, count, IR_I32));
    ir_end(b, each);
    lower_end_launch(lowered, lower_divide_up(host, count, ir_i64(host, self.slots)));
}
