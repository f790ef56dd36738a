// uniform.c: spreads "varies" from the indices of elements, until nothing changes.
#include "analysis/uniform.h"

enum { SHORTEST_STRIDE = 8, DEEPEST_SUM = 6 };

typedef struct {
    bool *varies;
    const uint32_t *uses;
    const bool *is_agreed; // may be NULL
    bool in_order, changed;
} spreading;

static void count_uses(const ir_block *block, uint32_t *uses) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        for (size_t i = 0; i < op->operand_count; i++) uses[op->operands[i]->id]++;
        for (size_t i = 0; i < 2 && op->blocks[i]; i++) count_uses(op->blocks[i], uses);
    }
    VEC_EACH (yielded, block->yields) uses[(*yielded)->id]++;
}

bool ir_is_consecutive(const bool *varies, const ir_value *index) {
    if (index->op != IR_ADD && index->op != IR_SUB) return index->op == IR_ARG && index->owner->op == IR_FOREACH;
    bool is_first = varies[index->operands[0]->id];
    return is_first != varies[index->operands[1]->id] && (is_first || index->op == IR_ADD)
           && ir_is_consecutive(varies, index->operands[!is_first]);
}

static bool has_stride(const bool *varies, const ir_value *index, int depth) {
    if (!varies[index->id]) return false;
    if (index->op == IR_MUL)
        return !ir_is_const(index->operands[1]) || index->operands[1]->constant.i >= SHORTEST_STRIDE;
    if (index->op == IR_CONVERT && ir_is_integer(index->operands[0]->type))
        return depth < DEEPEST_SUM && has_stride(varies, index->operands[0], depth + 1);
    if (index->op != IR_ADD && index->op != IR_MIN && index->op != IR_MAX)
        return index->op == IR_LOAD || index->op == IR_READ;
    return depth < DEEPEST_SUM
           && (has_stride(varies, index->operands[0], depth + 1) || has_stride(varies, index->operands[1], depth + 1));
}

bool ir_has_stride(const bool *varies, const ir_value *index) { return has_stride(varies, index, 0); }

const uint32_t *ir_count_uses(arena *memory, const ir_function *function) {
    uint32_t *uses = NEW_ARRAY(memory, uint32_t, function->value_count);
    count_uses(&function->body, uses);
    return uses;
}

static bool varies(const spreading *self, const ir_value *value) { return self->varies[value->id]; }
static bool is_agreed(const spreading *self, const ir_value *op) { return self->is_agreed && self->is_agreed[op->id]; }
static void mark(spreading *self, const ir_value *value, bool does) { self->varies[value->id] |= does; }

static void spread(spreading *self, const ir_block *block);

static void spread_if(spreading *self, const ir_value *op) {
    mark(self, op, varies(self, op->operands[0]));
    for (size_t arm = 0; arm < 2; arm++) {
        spread(self, op->blocks[arm]);
        for (size_t i = 0; i < op->results.count; i++)
            mark(self, op->results.items[i], varies(self, op) || varies(self, op->blocks[arm]->yields.items[i]));
    }
}

// Where elements leave a loop at different trips, each keeps its own copy of what is used afterwards.
static void spread_loop(spreading *self, const ir_value *op) {
    const ir_block *body = op->blocks[0];
    for (size_t i = 0; i < op->results.count; i++)
        mark(self, body->args.items[i + 1], varies(self, op->operands[i + 1]));
    spread(self, body);
    mark(self, op, varies(self, op->operands[0]) && !is_agreed(self, op));
    VEC_EACH (inner, body->code) mark(self, op, (*inner)->op == IR_UNTIL && varies(self, *inner));
    for (size_t i = 0; i < op->results.count; i++) {
        const ir_value *carried = body->args.items[i + 1], *result = op->results.items[i];
        bool does = varies(self, body->yields.items[i]) || (varies(self, op) && self->uses[result->id]);
        self->changed |= does && !varies(self, carried);
        mark(self, carried, does);
        mark(self, result, varies(self, carried));
    }
}

static bool is_source(const spreading *self, const ir_value *op) {
    if (op->op == IR_LOAD) return op->array->space == IR_SPACE_LOCAL && !self->in_order;
    if ((op->op == IR_ACCUMULATE && op->type != IR_VOID) || op->op == IR_ATOMIC) return !self->in_order;
    return op->op == IR_ELEMENT || op->op == IR_COORD || op->op == IR_LANE || op->op == IR_GROUP;
}

static void spread(spreading *self, const ir_block *block) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        if (op->op == IR_IF) {
            spread_if(self, op);
        } else if (op->op == IR_LOOP) {
            spread_loop(self, op);
        } else if (op->op == IR_FOREACH) {
            self->in_order = op->index == IR_IN_ORDER;
            mark(self, op->blocks[0]->args.items[0], !self->in_order);
            spread(self, op->blocks[0]);
        } else if (op->op != IR_ANY && !is_agreed(self, op)) {
            mark(self, op, is_source(self, op));
            for (size_t i = 0; i < op->operand_count; i++) mark(self, op, varies(self, op->operands[i]));
            VEC_EACH (result, op->results) mark(self, *result, true);
        }
    }
}

const bool *ir_find_varying(arena *memory, const ir_function *function) {
    spreading self = {.varies = NEW_ARRAY(memory, bool, function->value_count),
                      .uses = ir_count_uses(memory, function)};
    do {
        self.changed = false;
        spread(&self, &function->body);
    } while (self.changed);
    return self.varies;
}

static bool forget(const ir_value *op, void *context) {
    bool *varies = context;
    varies[op->id] = false;
    VEC_EACH (result, op->results) varies[(*result)->id] = false;
    if (op->op == IR_LOOP)
        VEC_EACH (arg, op->blocks[0]->args) varies[(*arg)->id] = false;
    return false;
}

void ir_find_varying_again(const ir_value *loop, const uint32_t *uses, const bool *is_agreed, bool *varies) {
    ir_any_in(loop, forget, varies);
    spreading self = {.varies = varies, .uses = uses, .is_agreed = is_agreed};
    do {
        self.changed = false;
        spread_loop(&self, loop);
    } while (self.changed);
}

void ir_vary_trips(const ir_value *loop, bool *varies) {
    VEC_EACH (arg, loop->blocks[0]->args) varies[(*arg)->id] = true;
    spread(&(spreading){.varies = varies}, loop->blocks[0]);
}

static bool has_varying_part(const ir_value *op, void *context) {
    const bool *varies = context;
    VEC_EACH (result, op->results)
        if (varies[(*result)->id]) return true;
    return varies[op->id];
}

bool ir_varies_within(const bool *varies, const ir_value *region) {
    return ir_any_in(region, has_varying_part, (void *)varies);
}
