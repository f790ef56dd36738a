// facts.c: a walk over a launch, in the order of running. A condition narrows its operands within its arm.
// Of the ops outside a foreach, only some clamps get facts: the others' would only multiply variants.
#include "analysis/facts.h"

enum {
    MOST_JOINED_PARAMS = 128,
    BRIEF_OPS = 1 << 20,
    FEW_TRIPS = 128,    // of a loop around foreaches, whose own loops look at the flag
    MOST_NARROWED = 16, // by one condition
    DEEPEST_STEP = 4,
    DEEPEST_SUM = 5, // in loops, each of which may double the time
    MANY_TRIPS = 32,
};

typedef struct {
    const ir_scalar *params;
    int64_t tasks;
    interval *intervals;
    ir_fact *facts;
    bool in_foreach, holds_clamps;
    ir_fact useless;    // in this foreach
    int carrying_loops; // around here
} prover;

static interval range(const prover *self, const ir_value *value) {
    if (!ir_is_const(value)) return self->intervals[value->id];
    return ir_is_float(value->type) ? interval_of_type(value->type) : (interval){value->constant.i, value->constant.i};
}

static bool fits_32(interval values) { return interval_within(values, interval_of_type(IR_I32)); }

static ir_fact facts_of_division(const ir_value *op, interval x, interval y) {
    if (x.low < 0 || y.low <= 0) return 0;
    if (op->op == IR_DIV) return IR_FACT_UNSIGNED;
    int64_t most = x.high / y.low;
    return IR_FACT_UNSIGNED | (most == 0 ? IR_FACT_IS_FIRST : 0)
           | (most == 1 && x.low >= y.high ? IR_FACT_QUOTIENT_IS_1 : 0) | (most < 3 ? IR_FACT_QUOTIENT_BELOW_3 : 0);
}

static bool narrows(const ir_value *op, interval x, interval y, interval result) {
    if (op->operands[op->operand_count - 1]->type != IR_I64) return false;
    if (interval_op_is_modular(op->op)) return fits_32(result);
    switch (op->op) {
    case IR_SHL: return fits_32(result) && interval_within(y, (interval){0, 31});
    case IR_SHR:
    case IR_USHR: return fits_32(x) && x.low >= 0 && interval_within(y, (interval){0, 31});
    case IR_MIN:
    case IR_MAX:
    case IR_EQ:
    case IR_NE:
    case IR_LT:
    case IR_LE:
    case IR_ULT:
    case IR_ULE: return fits_32(x) && fits_32(y);
    case IR_DIV:
    case IR_REM: return fits_32(x) && fits_32(y) && x.low > INT32_MIN;
    case IR_CONVERT: return fits_32(x) && ir_is_float(op->type);
    default: return false;
    }
}

// Compared with something well inside an I32, a conversion may as well saturate at that type's ends.
static bool saturates(const ir_value *op, interval x, interval y) {
    if (op->operand_count != 2 || !(ir_is_long_from_float(op->operands[0]) || ir_is_long_from_float(op->operands[1])))
        return false;
    bool compares = op->op == IR_EQ || op->op == IR_NE || op->op == IR_LT || op->op == IR_LE;
    interval well_inside = {INT32_MIN + 1, INT32_MAX - 1};
    return (fits_32(x) && fits_32(y))
           || (compares && interval_within(x, well_inside) && ir_is_long_from_float(op->operands[1]))
           || (compares && interval_within(y, well_inside) && ir_is_long_from_float(op->operands[0]));
}

static ir_fact facts_of_pure(const ir_value *op, interval x, interval y, interval result) {
    ir_fact facts = narrows(op, x, y, result) ? IR_FACT_FITS_32 : 0;
    if ((facts || op->type == IR_BOOL) && saturates(op, x, y)) facts |= IR_FACT_SATURATES;
    if (op->type == IR_BOOL) return facts | (result.low ? IR_FACT_TRUE : 0) | (result.high ? 0 : IR_FACT_FALSE);
    if (op->op == IR_DIV || op->op == IR_REM) return facts | facts_of_division(op, x, y);
    if (op->op != IR_MIN && op->op != IR_MAX) return facts;
    bool below = x.high <= y.low, above = y.high <= x.low, is_min = op->op == IR_MIN;
    return facts | ((is_min ? below : above) ? IR_FACT_IS_FIRST : 0)
           | ((is_min ? above : below) ? IR_FACT_IS_SECOND : 0);
}

// As of a constant address to its field's last element.
static bool clamps_constant(const ir_value *op) {
    if (op->op != IR_MIN || !ir_is_const(op->operands[1])) return false;
    const ir_value *last = op->operands[0];
    return last->op == IR_ADD && last->operands[0]->op == IR_PARAM && ir_is_int(last->operands[1], -1);
}

static void prove_pure(prover *self, const ir_value *op) {
    interval operands[3] = {0};
    for (size_t i = 0; i < op->operand_count; i++) operands[i] = range(self, op->operands[i]);
    interval result = self->intervals[op->id] = interval_of_op(op, operands[0], operands[1], operands[2]);
    ir_fact wanted = self->in_foreach      ? (ir_fact)~self->useless
                     : self->holds_clamps  ? IR_FACT_IS_FIRST
                     : clamps_constant(op) ? IR_FACT_IS_SECOND
                                           : 0;
    self->facts[op->id] = wanted ? facts_of_pure(op, operands[0], operands[1], result) & wanted : 0;
}

typedef struct {
    size_t count;
    struct {
        uint32_t id;
        interval before;
    } changes[MOST_NARROWED];
} narrowing;

static void restrict_to(prover *self, narrowing *undo, const ir_value *value, __int128 low, __int128 high) {
    interval before = range(self, value);
    low = MAX(low, before.low), high = MIN(high, before.high);
    if (ir_is_const(value) || low > high || undo->count == MOST_NARROWED) return;
    undo->changes[undo->count].id = value->id;
    undo->changes[undo->count++].before = before;
    self->intervals[value->id] = (interval){(int64_t)low, (int64_t)high};
}

static void assume(prover *self, narrowing *undo, const ir_value *condition, bool holds, int depth) {
    ir_op op = condition->op;
    if (!ir_is_pure(op) || condition->operand_count != 2 || depth > DEEPEST_STEP) return;
    const ir_value *x = condition->operands[0], *y = condition->operands[1];
    if (op == IR_XOR && ir_is_int(y, true)) {
        assume(self, undo, x, !holds, depth + 1);
    } else if (op == (holds ? IR_AND : IR_OR)) {
        assume(self, undo, x, holds, depth + 1);
        assume(self, undo, y, holds, depth + 1);
    } else if (op == IR_LT || op == IR_LE) {
        const ir_value *lesser = holds ? x : y, *greater = holds ? y : x;
        int gap = (op == IR_LT) == holds;
        restrict_to(self, undo, lesser, INT64_MIN, (__int128)range(self, greater).high - gap);
        restrict_to(self, undo, greater, (__int128)range(self, lesser).low + gap, INT64_MAX);
    } else if (op == IR_EQ || op == IR_NE) {
        interval left = range(self, x), right = range(self, y);
        if ((op == IR_EQ) == holds)
            restrict_to(self, undo, x, right.low, right.high);
        else if (right.low == right.high)
            restrict_to(self, undo, x, (__int128)left.low + (left.low == right.low),
                        (__int128)left.high - (left.high == right.low));
    }
}

// These return the most ops that an element runs before it next looks at the flag.
static uint64_t prove_block(prover *self, const ir_block *block);

static uint64_t prove_if(prover *self, const ir_value *op) {
    uint64_t ops = 0;
    for (size_t arm = 0; arm < 2; arm++) {
        narrowing undo;
        undo.count = 0;
        assume(self, &undo, op->operands[0], !arm, 0);
        ops += prove_block(self, op->blocks[arm]);
        for (size_t i = 0; i < op->results.count; i++) {
            interval *result = &self->intervals[op->results.items[i]->id];
            interval yielded = range(self, op->blocks[arm]->yields.items[i]);
            *result = arm ? interval_union(*result, yielded) : yielded;
        }
        while (undo.count--) self->intervals[undo.changes[undo.count].id] = undo.changes[undo.count].before;
    }
    return ops;
}

static interval interval_sum(interval a, interval b) {
    return interval_fit(IR_I64, (__int128)a.low + b.low, (__int128)a.high + b.high);
}

static uint64_t width_of(interval values) { return (uint64_t)values.high - (uint64_t)values.low; }

static bool find_growth(const prover *self, const ir_value *loop, size_t index, int depth, interval *growth);

// Whether `next` is `carried` plus something within `step`, whatever happens in the trip. Of two terms, the one that
// may be anything is taken for the sum so far.
static bool find_step(const prover *self, const ir_value *next, const ir_value *carried, int depth, interval *step) {
    *step = (interval){0, 0};
    while (next->op == IR_ADD || next->op == IR_SUB) {
        size_t sum =
            next->op == IR_ADD && width_of(range(self, next->operands[0])) < width_of(range(self, next->operands[1]));
        interval term = range(self, next->operands[!sum]);
        if (next->op == IR_SUB) term = interval_fit(IR_I64, -(__int128)term.high, -(__int128)term.low);
        *step = interval_sum(*step, term);
        next = next->operands[sum];
    }
    const ir_value *region = next->op == IR_RESULT ? next->owner : next;
    if (next == carried || depth > DEEPEST_STEP) return next == carried;
    interval first, second;
    if (region->op == IR_LOOP) {
        if (!find_step(self, region->operands[next->index + 1], carried, depth + 1, &first)
            || !find_growth(self, region, next->index, depth + 1, &second))
            return false;
        *step = interval_sum(*step, interval_sum(first, second));
        return true;
    }
    if (region->op != IR_IF && region->op != IR_SELECT) return false;
    for (size_t arm = 0; arm < 2; arm++) {
        const ir_value *given =
            region == next ? next->operands[arm + 1] : region->blocks[arm]->yields.items[next->index];
        if (!find_step(self, given, carried, depth + 1, arm ? &second : &first)) return false;
    }
    *step = interval_sum(*step, interval_union(first, second));
    return true;
}

// What any number of the trips of a loop that has been proved may add to a carried value.
static bool find_growth(const prover *self, const ir_value *loop, size_t index, int depth, interval *growth) {
    const ir_block *body = loop->blocks[0];
    __int128 trips = range(self, loop->operands[0]).high;
    interval step = {0, 0};
    if (!(self->facts[loop->id] & IR_FACT_NEVER_RUNS)
        && !find_step(self, body->yields.items[index], body->args.items[index + 1], depth, &step))
        return false;
    *growth = interval_fit(IR_I64, MIN(step.low, 0) * trips, MAX(step.high, 0) * trips);
    return true;
}

static void bound_carried(prover *self, const ir_value *loop, size_t index, interval values) {
    const ir_value *carried = loop->blocks[0]->args.items[index + 1];
    self->intervals[carried->id] = self->intervals[loop->results.items[index]->id] = values;
    bool narrows = self->in_foreach && carried->type == IR_I64 && fits_32(values);
    self->facts[carried->id] = narrows ? IR_FACT_FITS_32 & ~self->useless : 0;
}

// Returns whether it found any.
static bool bound_sums(prover *self, const ir_value *loop) {
    bool found = false;
    for (size_t i = 0; i < loop->results.count; i++) {
        ir_type type = loop->results.items[i]->type;
        interval initial = range(self, loop->operands[i + 1]), growth;
        if (!ir_is_integer(type) || !find_growth(self, loop, i, 0, &growth)) continue;
        interval values = interval_fit(type, (__int128)initial.low + growth.low, (__int128)initial.high + growth.high);
        if (interval_within(interval_of_type(type), values)) continue;
        bound_carried(self, loop, i, values);
        found = true;
    }
    return found;
}

static bool prove_anything(const ir_value *op, void *context) {
    prover *self = context;
    self->facts[op->id] = UINT16_MAX; // IR_FACT_NEVER_RUNS, and with it every other
    for (size_t i = 0; op->op == IR_LOOP && i < op->results.count; i++)
        self->facts[op->blocks[0]->args.items[i + 1]->id] = UINT16_MAX;
    return false;
}

// Returns false if the block never runs.
static bool prove_bounds(prover *self, const ir_value *op, interval first, interval end) {
    const ir_value *index = op->blocks[0]->args.items[0];
    if (first.low >= end.high) {
        ir_any_in(op, prove_anything, self);
        return false;
    }
    self->intervals[index->id] = (interval){first.low, end.high - 1};
    self->facts[op->id] =
        index->type == IR_I64 && fits_32(first) && fits_32(end) ? IR_FACT_FITS_32 & ~self->useless : 0;
    return true;
}

static bool carries_only_exact_values(const ir_value *loop) {
    VEC_EACH (next, loop->blocks[0]->yields)
        if (ir_is_float((*next)->type) && (*next)->op != IR_FMIN && (*next)->op != IR_FMAX) return false;
    return true;
}

// The body is proved for any carried values, which bounds the terms of its sums, and then again for those sums.
static uint64_t prove_loop(prover *self, const ir_value *op) {
    interval count = range(self, op->operands[0]);
    for (size_t i = 0; i < op->results.count; i++)
        bound_carried(self, op, i,
                      count.high > 0 ? interval_of_type(op->results.items[i]->type) : range(self, op->operands[i + 1]));
    if (!prove_bounds(self, op, (interval){0, 0}, count)) return 0;
    self->holds_clamps = op->part == IR_HOLDS_CLAMPS;
    self->carrying_loops += op->results.count > 0;
    uint64_t trip = prove_block(self, op->blocks[0]) + 1;
    if (self->carrying_loops <= DEEPEST_SUM && bound_sums(self, op)) trip = prove_block(self, op->blocks[0]) + 1;
    self->holds_clamps = false;
    self->carrying_loops -= op->results.count > 0;
    if (self->in_foreach && count.high >= MANY_TRIPS && carries_only_exact_values(op))
        self->facts[op->id] |= IR_FACT_MANY_TRIPS;
    if (!self->in_foreach)
        self->facts[op->id] = ir_is_const(op->operands[0]) && count.high <= FEW_TRIPS ? IR_FACT_BRIEF : 0;
    if (!self->in_foreach || (uint64_t)count.high > BRIEF_OPS / trip) return trip;
    self->facts[op->id] |= IR_FACT_BRIEF;
    return trip * (uint64_t)count.high;
}

static void prove_foreach(prover *self, const ir_value *op) {
    // A scalar is no cheaper for being narrow.
    self->useless = op->index == IR_IN_ORDER ? IR_FACT_FITS_32 | IR_FACT_SATURATES : 0;
    if (!prove_bounds(self, op, range(self, op->operands[0]), range(self, op->operands[1]))) return;
    self->in_foreach = true;
    prove_block(self, op->blocks[0]);
    self->in_foreach = false;
}

static interval range_of_params(const prover *self, uint32_t first, uint32_t count) {
    interval all = {self->params[first].i, self->params[first].i};
    for (uint32_t i = first + 1; i < first + count; i++)
        all = interval_union(all, (interval){self->params[i].i, self->params[i].i});
    return all;
}

static void prove_other(prover *self, const ir_value *op) {
    interval *result = &self->intervals[op->id];
    *result = op->op == IR_LOAD ? interval_of_load(op) : interval_of_type(op->type);
    if (op->op == IR_SHUFFLE) *result = range(self, op->operands[0]);
    if (op->op == IR_TASK) *result = (interval){0, self->tasks - 1};
    bool knows_params = self->params && !ir_is_float(op->type);
    if (op->op == IR_PARAM && knows_params) *result = range_of_params(self, op->index, 1);
    if (op->op == IR_LOAD && knows_params && op->array->space == IR_SPACE_PARAMS
        && op->array->length <= MOST_JOINED_PARAMS)
        *result = range_of_params(self, op->array->index, op->array->length);
    self->facts[op->id] = 0;
    if (op->op == IR_CHECK && !range(self, op->operands[0]).high) self->facts[op->id] = IR_FACT_FALSE;
    if (op->op == IR_LOAD && op->index == IR_CLAMPED && op->array->layout.bytes == 1) {
        interval index = range(self, op->operands[0]);
        if (index.low == 0 && index.high == UINT8_MAX) self->facts[op->id] = IR_FACT_BY_BYTE;
    }
    if (ir_has_array(op->op) && op->operands[0]->type == IR_I64 && fits_32(range(self, op->operands[0])))
        self->facts[op->id] = IR_FACT_FITS_32 & ~self->useless;
}

static uint64_t prove_block(prover *self, const ir_block *block) {
    uint64_t ops = block->code.count;
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        if (ir_is_pure(op->op)) {
            prove_pure(self, op);
        } else if (op->op == IR_IF) {
            self->facts[op->id] = 0;
            ops += prove_if(self, op);
        } else if (op->op == IR_LOOP) {
            ops += prove_loop(self, op);
        } else if (op->op == IR_FOREACH) {
            prove_foreach(self, op);
        } else {
            prove_other(self, op);
        }
    }
    return ops;
}

void ir_find_facts(const ir_function *function, const ir_scalar *params, int64_t tasks, interval *intervals,
                   ir_fact *facts) {
    prove_block(&(prover){.params = params, .tasks = tasks, .intervals = intervals, .facts = facts}, &function->body);
}

const interval *ir_find_intervals(arena *memory, const ir_function *function) {
    interval *intervals = NEW_ARRAY(memory, interval, function->value_count);
    ir_find_facts(function, NULL, INT64_MAX, intervals, NEW_ARRAY(memory, ir_fact, function->value_count));
    return intervals;
}
