// folds.c: follows each carried value forward. It may take terms, be chosen between, and be tested for overflow.
#include "analysis/folds.h"

#include "analysis/order_free.h"

// Stands for a total by pointing at its op.
static ir_op *total_of(const ir_fold *fold, const ir_value *value) {
    return table_find(&fold->depends, &value->id, sizeof value->id);
}

static bool follow(arena *memory, ir_fold *fold, const ir_value *value, ir_op *total) {
    if (total) *table_slot(memory, &fold->depends, &value->id, sizeof value->id) = total;
    return true;
}

static bool follow_either(arena *memory, ir_fold *fold, const ir_value *chosen, const ir_value *yes,
                          const ir_value *no) {
    return total_of(fold, yes) == total_of(fold, no) && follow(memory, fold, chosen, total_of(fold, yes));
}

// The total that an op with two operands joins a term to, or NULL. A total cannot be subtracted.
static ir_op *joined_total(const ir_fold *fold, const ir_value *op) {
    ir_op *first = total_of(fold, op->operands[0]), *second = total_of(fold, op->operands[1]);
    if (!second) return first;
    return first || op->op == IR_SUB || op->op == IR_SUB_OVERFLOWS ? NULL : second;
}

const ir_value *ir_fold_summand(const ir_fold *fold, const ir_value *op, size_t *total) {
    bool sums = op->op == IR_ADD || op->op == IR_SUB || op->op == IR_ADD_OVERFLOWS || op->op == IR_SUB_OVERFLOWS;
    const ir_op *joined = sums ? joined_total(fold, op) : NULL;
    if (!joined) return NULL;
    *total = (size_t)(joined - fold->ops);
    return op->operands[total_of(fold, op->operands[0]) != NULL];
}

static bool takes_term(ir_op *total, ir_op by) {
    if (!total || (*total != IR_CONST && *total != by)) return false;
    *total = by;
    return true;
}

static bool is_overflow(const ir_fold *fold, const ir_value *condition) {
    return condition->type == IR_BOOL && ir_fold_summand(fold, ir_unguarded(condition), &(size_t){0});
}

static bool follow_block(arena *memory, ir_fold *fold, const ir_block *block);

static bool acts(const ir_value *op, void *context) {
    (void)context;
    return ir_ops[op->op].acts;
}

// `total || term` or `total && term`, where it makes no difference whether the term is skipped.
static bool follow_short_circuit(arena *memory, ir_fold *fold, const ir_value *op, ir_op *total) {
    if (op->results.count != 1 || op->results.items[0]->type != IR_BOOL || ir_any_in(op, acts, NULL)) return false;
    bool is_or = ir_is_int(op->blocks[0]->yields.items[0], true);
    const ir_block *term = op->blocks[is_or], *skipping = op->blocks[!is_or];
    return !skipping->code.count && ir_is_int(skipping->yields.items[0], is_or) && follow_block(memory, fold, term)
           && !total_of(fold, term->yields.items[0]) && takes_term(total, is_or ? IR_OR : IR_AND)
           && follow(memory, fold, op->results.items[0], total);
}

static bool follow_if(arena *memory, ir_fold *fold, const ir_value *op) {
    ir_op *tested = total_of(fold, op->operands[0]);
    if (tested) return follow_short_circuit(memory, fold, op, tested);
    bool follows = follow_block(memory, fold, op->blocks[0]) && follow_block(memory, fold, op->blocks[1]);
    for (size_t i = 0; follows && i < op->results.count; i++)
        follows = follow_either(memory, fold, op->results.items[i], op->blocks[0]->yields.items[i],
                                op->blocks[1]->yields.items[i]);
    return follows;
}

static bool follow_op(arena *memory, ir_fold *fold, const ir_value *op) {
    if (op->op == IR_CHECK && is_overflow(fold, op->operands[0])) return true;
    size_t totals = 0, overflows = 0;
    for (size_t i = 0; i < op->operand_count; i++) {
        totals += total_of(fold, op->operands[i]) != NULL;
        overflows += is_overflow(fold, op->operands[i]);
    }
    if (overflows) return !totals && overflows == 1 && is_overflow(fold, op);
    if (op->op == IR_IF) return follow_if(memory, fold, op);
    if (op->op == IR_LOOP) return false;
    if (!totals) return true;
    if (op->op == IR_SELECT)
        return !total_of(fold, op->operands[0]) && follow_either(memory, fold, op, op->operands[1], op->operands[2]);
    size_t total;
    if (op->type == IR_BOOL && ir_fold_summand(fold, op, &total)) {
        fold->can_fail[total] = true;
        return takes_term(&fold->ops[total], IR_ADD);
    }
    ir_op by = op->op == IR_SUB ? IR_ADD : op->op;
    return ir_is_order_free(by) && takes_term(joined_total(fold, op), by)
           && follow(memory, fold, op, joined_total(fold, op));
}

static bool follow_block(arena *memory, ir_fold *fold, const ir_block *block) {
    VEC_EACH (op, block->code)
        if (!follow_op(memory, fold, *op)) return false;
    VEC_EACH (yielded, block->yields)
        if (is_overflow(fold, *yielded)) return false;
    return true;
}

bool ir_find_fold(arena *memory, const ir_value *loop, ir_fold *fold) {
    const ir_block *body = loop->blocks[0];
    *fold = (ir_fold){.ops = NEW_ARRAY(memory, ir_op, loop->results.count),
                      .can_fail = NEW_ARRAY(memory, bool, loop->results.count)};
    for (size_t i = 0; i < loop->results.count; i++) {
        fold->ops[i] = IR_CONST; // until it takes a term
        follow(memory, fold, body->args.items[i + 1], &fold->ops[i]);
    }
    bool folds = follow_block(memory, fold, body);
    for (size_t i = 0; folds && i < loop->results.count; i++)
        folds = total_of(fold, body->yields.items[i]) == &fold->ops[i] && fold->ops[i] != IR_CONST;
    return folds;
}
