// specialize.c: rewrites a function into one that is the same wherever the given facts hold.
// A narrowed op is an I32 op between two conversions; ir_simplify() then cancels those that meet.
#include "passes/passes.h"
#include "passes/rewrite.h"

static ir_value *narrow(ir_builder *b, ir_value *x) { return x->type == IR_I64 ? ir_convert(b, IR_I32, x) : x; }

// x - y unless that is negative.
static ir_value *reduce_once(ir_builder *b, ir_value *x, ir_value *y) {
    return ir_select(b, ir_binary(b, IR_LT, x, y), x, ir_binary(b, IR_SUB, x, y));
}

static ir_value *specialize_pure(ir_builder *b, const ir_value *op, ir_fact facts, ir_value **operands) {
    if (facts & (IR_FACT_FALSE | IR_FACT_TRUE)) return ir_bool(b, facts & IR_FACT_TRUE);
    if (facts & (IR_FACT_IS_FIRST | IR_FACT_IS_SECOND)) return operands[!(facts & IR_FACT_IS_FIRST)];
    ir_value shape = {.op = op->op, .type = op->type};
    if (facts & (IR_FACT_FITS_32 | IR_FACT_SATURATES)) {
        for (size_t i = 0; i < op->operand_count; i++) {
            bool is_direct = (facts & IR_FACT_SATURATES) && ir_is_long_from_float(operands[i]);
            operands[i] = is_direct ? ir_convert(b, IR_I32, operands[i]->operands[0]) : narrow(b, operands[i]);
        }
        if (shape.type == IR_I64) shape.type = IR_I32;
    }
    if (facts & IR_FACT_QUOTIENT_IS_1)
        shape.op = IR_SUB;
    else if (facts & IR_FACT_QUOTIENT_BELOW_3)
        return ir_convert(b, op->type, reduce_once(b, reduce_once(b, operands[0], operands[1]), operands[1]));
    else if ((facts & IR_FACT_UNSIGNED) && ir_is_const(operands[1]))
        shape.op = op->op == IR_DIV ? IR_UDIV : IR_UREM;
    return ir_convert(b, op->type, ir_emit(b, shape, operands, op->operand_count));
}

static void widen_all(rewriter *r, ir_list old, ir_value *const *values) {
    for (size_t i = 0; i < old.count; i++)
        rewrite_set(r, old.items[i], ir_convert(r->b, old.items[i]->type, values[i]));
}

static void specialize_repetition(rewriter *r, const ir_value *op, const ir_fact *all) {
    ir_builder *b = r->b;
    ir_fact facts = all[op->id];
    ir_value **operands = rewrite_operands(r, op);
    if (facts & IR_FACT_NEVER_RUNS) {
        rewrite_set_all(r, op->results, operands + 1);
        return;
    }
    for (size_t i = 0; i < (op->op == IR_FOREACH ? 2 : 1) && (facts & IR_FACT_FITS_32); i++)
        operands[i] = narrow(b, operands[i]);
    const ir_block *body = op->blocks[0];
    for (size_t i = 1; i < body->args.count; i++)
        if (all[body->args.items[i]->id] & IR_FACT_FITS_32) operands[i] = narrow(b, operands[i]);
    ir_region region = rewrite_open_with(r, op, operands);
    if (op->op == IR_LOOP) region.op->index = (facts & IR_FACT_BRIEF) != 0;
    if ((facts & IR_FACT_MANY_TRIPS) && !op->part) region.op->part = IR_MANY_TRIPS;
    widen_all(r, body->args, region.op->blocks[0]->args.items);
    rewrite_code(r, body);
    for (size_t i = 0; i < body->yields.count; i++)
        ir_yield(b, ir_convert(b, operands[i + 1]->type, rewrite_get(r, body->yields.items[i])));
    widen_all(r, op->results, ir_end(b, region));
}

typedef struct {
    const ir_fact *facts;
    bool *is_doubted; // by id: an operand of a check that remains
    bool doubts_constants, doubts_all;
} specializer;

// Checks that always fail have been merged, whatever their operands.
static bool note_doubt(const ir_value *op, void *context) {
    specializer *self = context;
    if (op->op != IR_CHECK || self->facts[op->id]) return false;
    self->doubts_all |= ir_is_const(op->operands[0]);
    if (op->operand_count == 1) return false;
    self->doubts_constants |= ir_is_const(op->operands[1]);
    self->is_doubted[op->operands[1]->id] = true;
    return false;
}

static void specialize_access(rewriter *r, const ir_value *op, ir_fact facts) {
    const specializer *self = r->context;
    const ir_value *index = op->operands[0];
    ir_value **operands = rewrite_operands(r, op);
    if (facts & IR_FACT_FITS_32) operands[0] = narrow(r->b, operands[0]);
    ir_value *access = rewrite_with(r, op, operands);
    access->is_inside =
        !self->doubts_all && !(ir_is_const(index) ? self->doubts_constants : self->is_doubted[index->id]);
    if (op->op == IR_LOAD && (facts & IR_FACT_BY_BYTE)) access->index = IR_BY_BYTE;
}

static bool specialize_op(rewriter *r, const ir_value *op) {
    const specializer *self = r->context;
    ir_fact facts = self->facts[op->id];
    if (ir_has_array(op->op))
        specialize_access(r, op, facts);
    else if (op->op == IR_LOOP || op->op == IR_FOREACH)
        specialize_repetition(r, op, self->facts);
    else if (!facts)
        return false;
    else if (ir_is_pure(op->op))
        rewrite_set(r, op, specialize_pure(r->b, op, facts, rewrite_operands(r, op)));
    return true; // the only other op with a fact is a check that cannot fail
}

ir_function *ir_specialize(arena *memory, const ir_function *function, const ir_fact *facts) {
    specializer self = {.facts = facts, .is_doubted = NEW_ARRAY(memory, bool, function->value_count)};
    ir_any(&function->body, note_doubt, &self);
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, function, specialize_op, &self);
    return rewrite_whole(&r);
}
