// compact.c: recognises a compaction: a prefix counts the elements that meet a condition, and a `last` scatter sends
// just those to their count plus a constant. No two addresses are then equal, and the pair of nodes can run in one
// pass.
#include "analysis/uniform.h"
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "plan/planner.h"

enum { LARGEST_RANK_OFFSET = 1 << 20 };

typedef struct {
    uint32_t field;
    ir_value *rank;
} ranking;

static bool read_rank(rewriter *r, const ir_value *op) {
    const ranking *self = r->context;
    return op->op == IR_READ && op->index == self->field && rewrite_set(r, op, self->rank);
}

static bool is_negative(const ir_value *value) { return ir_is_const(value) && value->constant.i < 0; }

// Whether the address is `rank + offset` where the condition holds, and outside elsewhere.
static bool match_address(const ir_value *address, const ir_value *condition, const ir_value *rank, int32_t *offset) {
    if (address->op != IR_SELECT) return false;
    bool is_negated = condition->op == IR_XOR && condition->operands[0] == address->operands[0]
                      && ir_is_int(condition->operands[1], true);
    if ((address->operands[0] != condition && !is_negated) || !is_negative(address->operands[is_negated ? 1 : 2]))
        return false;
    const ir_value *kept = address->operands[is_negated ? 2 : 1];
    *offset = 0;
    if (kept == rank) return true;
    if (kept->op != IR_ADD || kept->operands[0] != rank || !ir_is_const(kept->operands[1])) return false;
    *offset = (int32_t)kept->operands[1]->constant.i;
    return *offset >= -LARGEST_RANK_OFFSET && *offset <= 0;
}

typedef struct {
    const ir_value *rank;
    uint32_t uses; // that do not show the rank
} rank_uses;

// A check's operands beyond the first are only for its text, and no count is below 0.
static bool count_harmless_uses(const ir_value *op, void *context) {
    rank_uses *self = context;
    for (size_t i = 0; i < op->operand_count; i++)
        self->uses +=
            op->operands[i] == self->rank && (op->op == IR_CHECK || (op->op == IR_LT && is_negative(op->operands[1])));
    return false;
}

// Then a block can be packed before the count of those before it is known.
static bool only_addresses(arena *memory, const ir_function *both, const ir_value *address) {
    const uint32_t *uses = ir_count_uses(memory, both);
    rank_uses harmless = {both->body.args.items[0], 1};
    ir_any(&both->body, count_harmless_uses, &harmless);
    const ir_value *kept = address->operands[is_negative(address->operands[1]) ? 2 : 1];
    return uses[harmless.rank->id] == harmless.uses && uses[address->id] == 1
           && (kept == harmless.rank || uses[kept->id] == 1);
}

// Optimised together, the two bodies share the condition if they have the same one.
static bool packs(arena *memory, const plan_stage *prefix, plan_stage *scatter) {
    ir_builder b = ir_builder_new(memory);
    ranking ranks = {prefix->outputs.items[0], ir_arg(&b, IR_I32)};
    rewriter counting = rewrite_begin(&b, prefix->body, NULL, NULL),
             sending = rewrite_begin(&b, scatter->body, read_rank, &ranks);
    ir_yield(&b, rewrite_call(&counting, NULL).items[0]);
    rewrite_call(&sending, NULL);
    const ir_function *optimized = ir_optimize(memory, b.function);
    const ir_block *both = &optimized->body;
    const ir_value *counted = both->yields.items[0];
    if (counted->op != IR_CONVERT || counted->operands[0]->type != IR_BOOL) return false;
    VEC_EACH (op, both->code)
        if ((*op)->op == IR_EMIT)
            return match_address((*op)->operands[0], counted->operands[0], both->args.items[0], &scatter->rank_offset)
                   && only_addresses(memory, optimized, (*op)->operands[0]);
    return false;
}

bool plan_compact(planner *self, plan_stage *prefix, plan_stage *scatter) {
    if (!plan_replaces_rows(scatter)) return false;
    ir_layout ranks = self->made->shapes[prefix->outputs.items[0]].layout;
    if (prefix->kernel->combine != IR_COMBINE_SUM || !ir_layout_equal(ranks, ir_layout_of(IR_I32))) return false;
    if (!ir_layout_equal(self->made->shapes[scatter->outputs.items[0]].layout,
                         plan_layout_of(self->memory, scatter->start->body.yields)))
        return false;
    arena *scratch = arena_new(self->memory);
    if (packs(scratch, prefix, scatter)) scatter->ranking = prefix;
    arena_free(scratch);
    return scatter->ranking;
}
