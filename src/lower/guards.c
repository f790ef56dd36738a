// guards.c: walks only the threads that pass the guards around a whole body, so that all take its loops alike.
// Checks may stand before a guard. The setup then leaves threads out only if none can fail there, and the guard stays
// in the body, for intervals to prove idle.
#include "lower/guards.h"

#include "analysis/counts.h"

enum { DEEPEST = 8, INDEX_BITS = 60 };

typedef struct {
    lowering *lowered;
    const plan_stage *stage;
    ir_value *sides[IR_MAX_AXES], *is_safe; // in the setup
} narrowing;

static void require(narrowing *self, ir_value *condition) {
    self->is_safe = ir_binary(&self->lowered->host, IR_AND, self->is_safe, condition);
}

// Positions and params are required to be so small that an index made of one for each axis cannot overflow.
static interval usual_range(narrowing *self, const ir_value *value, int depth) {
    lowering *lowered = self->lowered;
    if (ir_is_float(value->type) || depth == DEEPEST) return interval_of_type(value->type);
    if (ir_is_const(value)) return (interval){value->constant.i, value->constant.i};
    if ((value->op == IR_PARAM || value->op == IR_COORD) && ir_is_integer(value->type)) {
        int64_t most = (int64_t)1 << INDEX_BITS / MAX(self->stage->kernel->axes, 2);
        ir_value *number = value->op == IR_PARAM ? lower_host_number(lowered, value)
                                                 : lower_host_side(lowered, self->stage->domain, value->index);
        require(self, ir_binary_int(&lowered->host, IR_ULE, number, most));
        return (interval){0, most};
    }
    if (!ir_is_pure(value->op)) return interval_of_type(value->type);
    interval operands[3] = {0};
    for (size_t i = 0; i < value->operand_count; i++) operands[i] = usual_range(self, value->operands[i], depth + 1);
    return interval_of_op(value, operands[0], operands[1], operands[2]);
}

static bool may_act(const ir_value *op, void *context) {
    narrowing *self = context;
    if (op->op != IR_CHECK) return ir_ops[op->op].acts;
    const ir_value *failed = op->operands[0];
    if (!ir_is_from_params(failed)) return usual_range(self, failed, 0).high;
    require(self, ir_binary_int(&self->lowered->host, IR_EQ, lower_host_number(self->lowered, failed), 0));
    return false;
}

// Returns whether the condition has that outcome in just those threads that are within the new sides.
static bool cut_sides(narrowing *self, const ir_value *condition, bool holds, int depth) {
    if (!ir_is_pure(condition->op) || condition->operand_count != 2 || depth == DEEPEST) return false;
    const ir_value *x = condition->operands[0], *y = condition->operands[1];
    if (condition->op == IR_XOR) return ir_is_int(y, true) && cut_sides(self, x, !holds, depth + 1);
    if (condition->op == (holds ? IR_AND : IR_OR))
        return cut_sides(self, x, holds, depth + 1) && cut_sides(self, y, holds, depth + 1);
    if (condition->op != IR_LT && condition->op != IR_LE) return false;
    const ir_value *position = holds ? x : y, *bound = holds ? y : x;
    if (position->op != IR_COORD || !ir_is_from_params(bound)) return false;
    ir_builder *b = &self->lowered->host;
    int64_t included = (condition->op == IR_LE) == holds;
    ir_value **side = &self->sides[position->index];
    ir_value *end =
        ir_binary(b, IR_MIN, lower_host_number(self->lowered, bound), ir_binary_int(b, IR_SUB, *side, included));
    *side = ir_binary_int(b, IR_MAX, ir_binary_int(b, IR_ADD, end, included), 0);
    return true;
}

// The arm of the block's last op, if that is a guard and nothing else in the block matters outside it. Else NULL.
static const ir_block *enter_guard(narrowing *self, const ir_block *block) {
    const ir_value *guard = block->code.count ? block->code.items[block->code.count - 1] : NULL;
    if (!guard || guard->op != IR_IF) return NULL;
    bool holds = guard->blocks[0]->code.count;
    ir_block before = {.code = {block->code.items, block->code.count - 1, 0}};
    narrowing within = *self;
    if (guard->blocks[holds]->code.count || !cut_sides(&within, guard->operands[0], holds, 0)
        || ir_any(&before, may_act, &within))
        return NULL;
    *self = within;
    return guard->blocks[!holds];
}

// It has the very ops of the body, so that what is known of one is known of the other.
static const ir_function *without_guards(narrowing *self) {
    arena *memory = self->lowered->memory;
    ir_function *inner = COPY_ARRAY(memory, ir_function, self->stage->body, 1);
    inner->body = (ir_block){0};
    for (const ir_block *block = &self->stage->body->body, *arm; block; block = arm) {
        arm = enter_guard(self, block);
        if (!arm && block == &self->stage->body->body) return NULL;
        for (size_t i = 0; i + (arm != NULL) < block->code.count; i++)
            VEC_PUSH(memory, &inner->body.code, block->code.items[i]);
    }
    return inner;
}

lower_walk lower_walk_within_guards(lowering *lowered, plan_stage *stage) {
    narrowing self = {lowered, stage, .is_safe = ir_bool(&lowered->host, true)};
    for (uint32_t axis = 0; axis < IR_MAX_AXES; axis++)
        self.sides[axis] = lower_host_side(lowered, stage->domain, axis);
    const ir_function *inner = without_guards(&self);
    lower_walk walk = lower_walk_for(lowered, inner ? inner : stage->body, stage->domain, stage->kernel->axes, IR_I64);
    if (!inner) return walk;
    for (uint32_t axis = 0; axis < IR_MAX_AXES; axis++)
        lowered->own_sides[axis] =
            ir_select(&lowered->host, self.is_safe, self.sides[axis], lower_host_side(lowered, stage->domain, axis));
    walk.extent = LOWER_OWN_EXTENT;
    lowered->step->notes = "threads outside the guard are left out";
    if (ir_is_int(self.is_safe, true)) stage->body = inner;
    return walk;
}
