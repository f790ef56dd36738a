// simplify.c: one walk that folds, shares, hoists, unrolls and flattens, so that each sees what the others expose.
// Pure ops are total, which is what lets them move out of loops and ifs. Checks and accesses keep their order.
#include "analysis/affine.h"
#include "analysis/cost.h"
#include "base/table.h"
#include "passes/algebra.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

enum {
    MOST_UNROLLED_TRIPS = 64,
    MOST_UNROLLED_OPS = 1200, // of one loop, once they are folded
    MOST_WALKED_OPS = 40000,  // and before
    WALKED_PER_KEPT = 8,      // that take as long to compile
    UNROLLING_BUDGET = 20000, // of one function
    FLATTENED_COST = 14,      // of both arms: about that of the masks and branches which they would need
    NEIGHBOUR_COST = 2,       // of a read at a constant offset, which is one plain load
    USUAL_ARM_COST = 160,     // of one that nearly every trip takes: without the branch, trips overlap
    SKIPPED_ROOT_COST = 11,   // of an arm with a root, from which a search would rather branch around it
    MOST_SHARED_OPERANDS = 3,
};

typedef struct scope {
    struct scope *parent;
    ir_block *block;
    uint32_t depth;
    bool repeats, rare, closed;
    bool in_loop, in_search; // in any loop; in one that may end early
} scope;

typedef struct {
    algebra rules; // first, so that make() can find the rest
    arena *memory;
    scope *root, *here;
    VEC(scope *) homes; // by the new function's ids
    table known;
    bool *is_written; // per array of the source
    bool has_puts;
    ir_value *guard;                // the condition of the arms that are being flattened, or NULL
    size_t unrolled_ops, unrolling; // so far; how many of the loops around here are being unrolled
    bool *is_known;                 // by the source's ids: a constant if the loop in question is unrolled
} simplifier;

typedef struct {
    uint32_t op, type, index, part;
    uint64_t detail;
    ir_value *operands[MOST_SHARED_OPERANDS];
} value_key;

// Gives a home to the values made since the last call.
static void settle(simplifier *self, scope *home) {
    while (self->homes.count < self->rules.b->function->value_count) VEC_PUSH(self->memory, &self->homes, home);
}

static scope *home_of(const simplifier *self, const ir_value *value) {
    return ir_is_const(value) ? self->root : self->homes.items[value->id];
}

static ir_value *intern(simplifier *self, ir_value *value) {
    if (!value || !ir_is_const(value)) return value;
    value_key key = {.op = IR_CONST, .type = value->type, .detail = value->constant.u};
    void **slot = table_slot(self->memory, &self->known, &key, sizeof key);
    if (!*slot) *slot = value;
    return *slot;
}

// Just outside the outermost loop that the operands do not depend on. What seldom runs stays where it is.
static scope *hoist(const simplifier *self, ir_value *const *operands, size_t count) {
    uint32_t depth = 0;
    for (size_t i = 0; i < count; i++) depth = MAX(depth, home_of(self, operands[i])->depth);
    scope *target = self->here;
    for (scope *inner = self->here; inner->depth > depth && !inner->rare; inner = inner->parent)
        if (inner->repeats) target = inner->parent;
    return target;
}

static ir_value *share(simplifier *self, ir_value shape, ir_value *const *operands, size_t count, scope *home) {
    value_key key = {.op = shape.op, .type = shape.type, .index = shape.index, .part = shape.part};
    if (shape.op == IR_LOAD) key.detail = shape.array->id;
    for (size_t i = 0; i < (shape.op == IR_CHECK ? 1 : count); i++) key.operands[i] = operands[i];
    ir_value *value = table_find(&self->known, &key, sizeof key);
    if (value && !home_of(self, value)->closed) return value;

    ir_builder there = *self->rules.b;
    there.block = home->block;
    settle(self, self->here);
    value = ir_emit(&there, shape, operands, count);
    settle(self, home);
    *table_slot(self->memory, &self->known, &key, sizeof key) = value;
    return value;
}

static ir_value *make(algebra *rules, algebra_term term) {
    simplifier *self = (simplifier *)rules;
    term = (algebra_term){term.op, term.type, intern(self, term.x), intern(self, term.y), intern(self, term.z)};
    term = algebra_normalize(term);
    ir_value shape = {.op = term.op, .type = term.type}, *operands[] = {term.x, term.y, term.z};
    size_t count = (size_t)ir_ops[term.op].arity;
    bool folds = ir_is_const(term.x);
    for (size_t i = 1; i < count && term.op != IR_SELECT; i++) folds &= ir_is_const(operands[i]);
    ir_value *value = folds ? ir_emit(rules->b, shape, operands, count) : algebra_simplify(rules, term);
    return value ? intern(self, value) : share(self, shape, operands, count, hoist(self, operands, count));
}

static ir_value *both(simplifier *self, ir_value *guard, ir_value *condition) {
    return guard ? make(&self->rules, (algebra_term){IR_AND, IR_BOOL, guard, condition, NULL}) : condition;
}

static ir_value **interned_operands(rewriter *r, const ir_value *op) {
    ir_value **operands = rewrite_operands(r, op);
    for (size_t i = 0; i < op->operand_count; i++) operands[i] = intern(r->context, operands[i]);
    return operands;
}

static ir_value *copy_region(rewriter *r, const ir_value *op) {
    simplifier *self = r->context;
    settle(self, self->here);
    ir_region region = rewrite_open(r, op);
    for (size_t arm = 0; arm < 2 && op->blocks[arm]; arm++) {
        if (arm) ir_else(r->b, region);
        scope *inner = NEW(self->memory, scope);
        *inner = (scope){.parent = self->here,
                         .block = r->b->block,
                         .depth = self->here->depth + 1,
                         .repeats = op->op != IR_IF,
                         .rare = op->op == IR_IF && op->rare && !arm,
                         .in_loop = self->here->in_loop || op->op == IR_LOOP,
                         .in_search = self->here->in_search || ir_ends_early(op->blocks[arm])};
        settle(self, self->here = inner);
        rewrite_block(r, op->blocks[arm]);
        inner->closed = true;
        self->here = inner->parent;
    }
    rewrite_close(r, op, region);
    settle(self, self->here);
    return region.op;
}

// Results that a region cannot change are the values themselves.
static void forward_results(rewriter *r, const ir_value *op) {
    for (size_t i = 0; i < op->results.count; i++) {
        const ir_value *yielded = op->blocks[0]->yields.items[i];
        if (op->op == IR_IF && yielded == op->blocks[1]->yields.items[i])
            rewrite_set(r, op->results.items[i], rewrite_get(r, yielded));
        if (op->op == IR_LOOP && yielded == op->blocks[0]->args.items[i + 1])
            rewrite_set(r, op->results.items[i], rewrite_get(r, op->operands[i + 1]));
    }
}

static ir_value **inline_block(rewriter *r, const ir_block *block) {
    simplifier *self = r->context;
    rewrite_code(r, block);
    settle(self, self->here); // its last op may have been copied as it was
    ir_value **yields = NEW_ARRAY(r->b->memory, ir_value *, block->yields.count);
    for (size_t i = 0; i < block->yields.count; i++) yields[i] = rewrite_get(r, block->yields.items[i]);
    return yields;
}

static bool reads_neighbour(const ir_value *read) {
    for (uint32_t axis = 0; axis < read->operand_count; axis++)
        if (!ir_reads_at_offset(read, axis, &(int64_t){0})) return false;
    return true;
}

// Such ops and their checks all but vanish once a row is split into its interior and its borders.
static bool moves_position(const ir_value *op) {
    if (op->op == IR_CHECK) op = op->operands[0];
    bool adds = op->op == IR_ADD || op->op == IR_SUB || op->op == IR_ADD_OVERFLOWS || op->op == IR_SUB_OVERFLOWS;
    return op->op == IR_COORD || (adds && op->operands[0]->op == IR_COORD && ir_is_const(op->operands[1]));
}

typedef struct {
    uint64_t cost, most;
    bool reads_anywhere, has_root;
} arm_survey;

static bool exceeds_flattening(const ir_value *op, void *context) {
    arm_survey *found = context;
    bool is_cheap_read = op->op == IR_READ && (found->reads_anywhere || reads_neighbour(op));
    bool is_query = op->op == IR_PARAM || op->op == IR_COORD;
    if (!ir_is_pure(op->op) && !is_cheap_read && !is_query && op->op != IR_CHECK && (op->op != IR_IF || op->rare))
        return true;
    found->cost += is_cheap_read ? NEIGHBOUR_COST : moves_position(op) ? 0 : ir_op_cost(op);
    found->has_root |= op->op == IR_SQRT;
    return found->cost > found->most;
}

static bool flattens_usual_arm(const ir_value *op, const ir_value *condition) {
    ir_odds odds = ir_odds_in_loop(condition);
    return odds != IR_EVEN_ODDS
           && !ir_any(op->blocks[odds == IR_NEARLY_NEVER], exceeds_flattening,
                      &(arm_survey){.most = USUAL_ARM_COST, .reads_anywhere = true})
           && !ir_any(op->blocks[odds != IR_NEARLY_NEVER], exceeds_flattening, &(arm_survey){.most = FLATTENED_COST});
}

typedef enum { FLATTENS, STAYS, SKIPS_ROOT } if_fate;

// The trips of a search cannot overlap, so there a branch costs no more than its instructions.
static if_fate fate_of(const scope *here, const ir_value *op, const ir_value *condition) {
    if (op->rare) return STAYS;
    if (here->in_loop && flattens_usual_arm(op, condition)) return FLATTENS;
    arm_survey both = {.most = FLATTENED_COST};
    if (ir_any(op->blocks[0], exceeds_flattening, &both) || ir_any(op->blocks[1], exceeds_flattening, &both))
        return STAYS;
    return here->in_search && both.has_root && both.cost >= SKIPPED_ROOT_COST ? SKIPS_ROOT : FLATTENS;
}

static void flatten(rewriter *r, const ir_value *op, ir_value *condition) {
    simplifier *self = r->context;
    ir_value *outer = self->guard;
    self->guard = both(self, outer, condition);
    ir_value **yes = inline_block(r, op->blocks[0]);
    ir_value *otherwise = make(&self->rules, (algebra_term){IR_XOR, IR_BOOL, condition, ir_bool(r->b, true), NULL});
    self->guard = both(self, outer, otherwise);
    ir_value **no = inline_block(r, op->blocks[1]);
    self->guard = outer;
    for (size_t i = 0; i < op->results.count; i++)
        rewrite_set(r, op->results.items[i],
                    make(&self->rules, (algebra_term){IR_SELECT, yes[i]->type, condition, yes[i], no[i]}));
}

static bool simplify_if(rewriter *r, const ir_value *op) {
    ir_value *condition = rewrite_get(r, op->operands[0]);
    if (ir_is_const(condition))
        return rewrite_set_all(r, op->results, inline_block(r, op->blocks[!condition->constant.i]));
    if_fate fate = fate_of(((simplifier *)r->context)->here, op, condition);
    if (fate == FLATTENS)
        flatten(r, op, condition);
    else
        copy_region(r, op)->index = fate == SKIPS_ROOT ? IR_BRANCHES : op->index;
    forward_results(r, op);
    return true;
}

typedef struct {
    size_t walked, left; // ops
} unrolled_size;

// Whether the op is a constant, or chooses by one, once the trips are: an item of an array, say.
static bool folds_away(const rewriter *r, const ir_value *op) {
    bool *is_known = ((simplifier *)r->context)->is_known;
    bool chooses = op->op == IR_SELECT || (ir_has_array(op->op) && op->array->space == IR_SPACE_LOCAL);
    bool all_known = ir_is_pure(op->op) || op->op == IR_CHECK;
    for (size_t i = 0; i < op->operand_count; i++)
        all_known &= is_known[op->operands[i]->id] || ir_is_const(op->operands[i]);
    is_known[op->id] = all_known;
    return all_known || (chooses && is_known[op->operands[0]->id]);
}

// The size of a loop's body once the loops in it that have constant counts are unrolled too.
static unrolled_size size_when_unrolled(const rewriter *r, const ir_block *block) {
    unrolled_size size = {block->code.count, 0};
    VEC_EACH (item, block->code) {
        const ir_value *op = *item, *count = op->op == IR_LOOP ? op->operands[0] : NULL;
        bool unrolls_too = count && ir_is_const(count) && count->constant.u <= MOST_UNROLLED_TRIPS;
        if (count) ((simplifier *)r->context)->is_known[op->blocks[0]->args.items[0]->id] = unrolls_too;
        size.left += !folds_away(r, op);
        for (size_t i = 0; i < 2 && op->blocks[i] && size.walked <= MOST_WALKED_OPS; i++) {
            unrolled_size inner = size_when_unrolled(r, op->blocks[i]);
            size.walked += (unrolls_too ? count->constant.u : 1) * inner.walked;
            size.left += (unrolls_too ? count->constant.u : 1) * inner.left;
        }
    }
    return size;
}

static bool uses_value(const ir_value *op, void *context) {
    for (size_t i = 0; i < op->operand_count; i++)
        if (op->operands[i] == context) return true;
    return false;
}

static bool forget(const ir_value *op, void *is_known) { return ((bool *)is_known)[op->id] = false; }

// Unrolling pays by making the trip's number a constant, so a loop that ignores it has to be tiny.
static bool unrolls(const rewriter *r, const ir_block *body, int64_t trips) {
    simplifier *self = r->context;
    if (trips <= 0) return true;
    if (trips > MOST_UNROLLED_TRIPS || ir_ends_early(body)) return false;
    if (trips == 1) return true;
    self->is_known[body->args.items[0]->id] = true;
    unrolled_size size = size_when_unrolled(r, body);
    size = (unrolled_size){size.walked * (size_t)trips, size.left * (size_t)trips};
    size_t most = ir_any(body, uses_value, body->args.items[0]) ? MOST_UNROLLED_OPS : MOST_UNROLLED_TRIPS;
    size_t cost = size.left + size.walked / WALKED_PER_KEPT;
    bool fits = size.left <= most && size.walked <= MOST_WALKED_OPS && self->unrolled_ops + cost <= UNROLLING_BUDGET;
    if (!fits || ir_contains(body, IR_FOREACH)) {
        self->is_known[body->args.items[0]->id] = false;
        ir_any(body, forget, self->is_known);
        return false;
    }
    self->unrolled_ops += self->unrolling ? 0 : cost;
    return true;
}

static bool simplify_loop(rewriter *r, const ir_value *op) {
    ir_value **operands = rewrite_operands(r, op), *count = operands[0], **carried = operands + 1;
    const ir_block *body = op->blocks[0];
    if (!ir_is_const(count) || !unrolls(r, body, count->constant.i)) {
        copy_region(r, op);
        forward_results(r, op);
        return true;
    }
    simplifier *self = r->context;
    self->unrolling += count->constant.i > 1;
    for (int64_t trip = 0; trip < count->constant.i; trip++) {
        rewrite_set(r, body->args.items[0], ir_int(r->b, count->type, trip));
        for (size_t i = 0; i < op->results.count; i++) rewrite_set(r, body->args.items[i + 1], carried[i]);
        carried = inline_block(r, body);
    }
    self->unrolling -= count->constant.i > 1;
    return rewrite_set_all(r, op->results, carried);
}

static bool simplify_load(rewriter *r, const ir_value *op) {
    simplifier *self = r->context;
    if (self->is_written[op->array->id]) return false;
    ir_value *index = intern(self, rewrite_get(r, op->operands[0]));
    bool is_known = ir_is_const(index) && index->constant.u < op->array->length;
    if (is_known && op->array->space == IR_SPACE_TABLE)
        return rewrite_set(r, op, ir_const(r->b, op->type, op->array->table[index->constant.u]));
    ir_value shape = *op;
    shape.array = rewrite_array(r, op->array);
    return rewrite_set(r, op, share(self, shape, &index, 1, self->here));
}

// A check that an earlier one repeats could only fail after that one has.
static bool simplify_check(rewriter *r, const ir_value *op) {
    simplifier *self = r->context;
    ir_value **operands = interned_operands(r, op);
    operands[0] = both(self, self->guard, operands[0]);
    share(self, *op, operands, op->operand_count, self->here);
    return true;
}

static bool simplify_op(rewriter *r, const ir_value *op) {
    simplifier *self = r->context;
    settle(self, self->here);
    if (ir_is_pure(op->op)) {
        ir_value *operands[3] = {0};
        for (size_t i = 0; i < op->operand_count; i++) operands[i] = rewrite_get(r, op->operands[i]);
        return rewrite_set(r, op,
                           make(&self->rules, (algebra_term){op->op, op->type, operands[0], operands[1], operands[2]}));
    }
    switch (op->op) {
    case IR_IF: return simplify_if(r, op);
    case IR_LOOP: return simplify_loop(r, op);
    case IR_FOREACH: copy_region(r, op); return true;
    case IR_UNTIL: return ir_is_int(rewrite_get(r, op->operands[0]), false);
    case IR_CHECK: return simplify_check(r, op);
    case IR_LOAD: return simplify_load(r, op);
    case IR_READ:
        return !self->has_puts
               && rewrite_set(r, op, share(self, *op, interned_operands(r, op), op->operand_count, self->here));
    case IR_PARAM:
    case IR_ELEMENT:
    case IR_COORD:
    case IR_LANE:
    case IR_GROUP:
    case IR_DOMAIN:
    case IR_EXTENT:
    case IR_TASK: return rewrite_set(r, op, share(self, *op, NULL, 0, self->root));
    default: return false;
    }
}

static bool note_write(const ir_value *op, void *context) {
    simplifier *self = context;
    if (ir_writes_array(op)) self->is_written[op->array->id] = true;
    self->has_puts |= op->op == IR_PUT;
    return false;
}

ir_function *ir_simplify(arena *memory, const ir_function *function) {
    arena *scratch = arena_new(memory);
    ir_builder b = ir_builder_new(memory);
    scope root = {.block = b.block};
    simplifier self = {.rules = {&b, make},
                       .memory = scratch,
                       .root = &root,
                       .here = &root,
                       .is_known = NEW_ARRAY(scratch, bool, function->value_count),
                       .is_written = NEW_ARRAY(scratch, bool, function->arrays.count)};
    ir_any(&function->body, note_write, &self);
    rewriter r = rewrite_begin(&b, function, simplify_op, &self);
    ir_function *simple = rewrite_whole(&r);
    arena_free(scratch);
    return simple;
}
