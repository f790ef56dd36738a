// knowledge.c: the inequalities that hold wherever an access runs: from the grid and its `pre` lines, from the
// conditions and loops around the access, and from what the atoms in them mean.
#include "grid/race/access.h"

enum { MOST_CONDITION_PARTS = 256, MOST_DESCRIBED = 1024, MOST_ATOM_DEPTH = 16 };

typedef struct race_described {
    uint32_t variable, count;
    const struct race_described *older;
} race_described;

typedef struct {
    arena *memory;
    race_symbols *symbols;
    race_knowledge known;
    int parts; // of the condition in hand, that may still be looked at
} learner;

static void learn(learner *l, const polynomial *nonnegative) {
    l->known.facts = race_assume(l->memory, l->known.facts, nonnegative);
}

// low + gap <= high
static void learn_order(learner *l, const polynomial *low, int64_t gap, const polynomial *high) {
    learn(l, polynomial_affine(l->memory, polynomial_subtract(l->memory, high, low), 1, -gap));
}

static bool follows(const learner *l, const polynomial *nonnegative) {
    return race_prove(l->memory, l->known.facts, nonnegative);
}

// That a group's number is below a quotient takes rounding to see, which a proof about their products cannot do.
static void bound_groups(learner *l, const polynomial *quotient) {
    for (uint32_t axis = 0; axis < l->symbols->kernel->axes; axis++) {
        const polynomial *room = polynomial_subtract(l->memory, quotient, l->symbols->groups[axis]);
        const polynomial *strict = polynomial_affine(l->memory, room, 1, -1);
        if (follows(l, strict))
            learn(l, strict);
        else if (follows(l, room))
            learn(l, room);
    }
}

static void describe_quotient(learner *l, const polynomial *quotient, const polynomial *x, const polynomial *y) {
    if (!follows(l, x) || !follows(l, polynomial_affine(l->memory, y, 1, -1))) return;
    const polynomial *remainder = polynomial_subtract(l->memory, x, polynomial_multiply(l->memory, y, quotient));
    learn(l, quotient);
    learn(l, remainder);
    learn_order(l, remainder, 1, y);
    if (race_spread_of(polynomial_highest(quotient)) == RACE_UNIFORM) bound_groups(l, quotient);
}

// The emitter writes a shift as a SHL or a USHR or, unless the count is a constant, as a choice between that and zero.
static const race_atom *find_shift(const learner *l, const race_atom *atom) {
    const polynomial *const *operands = atom->meaning.operands;
    if (atom->meaning.op == IR_SELECT && !operands[2]->count && polynomial_highest(operands[1])) {
        atom = race_atom_of(l->symbols, polynomial_highest(operands[1]));
        if (!polynomial_equal(operands[1], polynomial_variable(l->memory, atom->variable))) return NULL;
    }
    return atom->meaning.op == IR_SHL || atom->meaning.op == IR_USHR ? atom : NULL;
}

// A constant stays positive until it reaches the sign bit.
static void describe_left_shift(learner *l, const polynomial *shifted, const polynomial *x, const polynomial *count) {
    int64_t value;
    if (!polynomial_is_constant(x, &value) || value <= 0) return;
    int64_t most = __builtin_clzll((uint64_t)value) - 1;
    if (follows(l, count) && follows(l, polynomial_affine(l->memory, count, -1, most))) learn(l, shifted);
}

static void describe_right_shift(learner *l, const polynomial *shifted, const polynomial *x, const polynomial *count) {
    if (!follows(l, x)) return;
    bool halves = follows(l, polynomial_affine(l->memory, count, 1, -1));
    learn(l, shifted);
    learn_order(l, polynomial_affine(l->memory, shifted, halves ? 2 : 1, 0), 0, x);
}

static void describe_atom(learner *l, const race_atom *atom) {
    const polynomial *self = polynomial_variable(l->memory, atom->variable);
    const polynomial *const *operands = atom->meaning.operands;
    ir_op op = atom->meaning.op;
    bool is_truth = atom->meaning.type == IR_BOOL;
    if (op == IR_EXTENT || op == IR_ZERO_EXTEND || is_truth) learn(l, self);
    if (is_truth) learn_order(l, self, 0, polynomial_constant(l->memory, 1));
    const race_atom *shift = find_shift(l, atom);
    if (shift)
        (shift->meaning.op == IR_SHL ? describe_left_shift : describe_right_shift)(l, self, shift->meaning.operands[0],
                                                                                   shift->meaning.operands[1]);
    if (op == IR_DIV) describe_quotient(l, self, operands[0], operands[1]);
    if (op == IR_MIN && follows(l, operands[0]) && follows(l, operands[1])) learn(l, self);
    for (size_t i = 0; i < 2; i++) {
        bool is_mask = op == IR_AND && follows(l, operands[i]);
        if (is_mask) learn(l, self);
        if (is_mask || op == IR_MIN) learn_order(l, self, 0, operands[i]);
        if (op == IR_MAX) learn_order(l, operands[i], 0, self);
    }
}

static bool mark_described(learner *l, uint32_t variable) {
    const race_described *latest = l->known.described;
    if (latest && latest->count == MOST_DESCRIBED) return false;
    for (const race_described *each = latest; each; each = each->older)
        if (each->variable == variable) return false;
    race_described mark = {variable, latest ? latest->count + 1 : 1, latest};
    l->known.described = COPY_ARRAY(l->memory, race_described, &mark, 1);
    return true;
}

// Goes down only through ops whose operands have surely run, so that their polynomials are exact.
static void describe(learner *l, const polynomial *p, int depth) {
    POLYNOMIAL_EACH (factor, p) {
        const race_atom *atom = race_atom_of(l->symbols, *factor);
        ir_op op = atom->meaning.op;
        bool is_binary = op == IR_DIV || op == IR_MIN || op == IR_MAX || op == IR_AND;
        bool has_bounds = is_binary || op == IR_EXTENT || op == IR_ZERO_EXTEND || atom->meaning.type == IR_BOOL
                          || find_shift(l, atom);
        if (!has_bounds || !mark_described(l, *factor)) continue;
        for (size_t i = 0; is_binary && depth < MOST_ATOM_DEPTH && i < 2; i++)
            describe(l, atom->meaning.operands[i], depth + 1);
        describe_atom(l, atom);
    }
}

static void learn_comparison(learner *l, ir_op op, bool holds, const polynomial *x, const polynomial *y) {
    describe(l, x, 0);
    describe(l, y, 0);
    if (op == IR_LT || op == IR_LE) {
        learn_order(l, holds ? x : y, (op == IR_LT) == holds, holds ? y : x);
    } else if ((op == IR_EQ) == holds) {
        learn_order(l, x, 0, y);
        learn_order(l, y, 0, x);
    } else if (follows(l, polynomial_subtract(l->memory, y, x))) {
        learn_order(l, x, 1, y);
    } else if (follows(l, polynomial_subtract(l->memory, x, y))) {
        learn_order(l, y, 1, x);
    }
}

static void learn_condition(learner *l, const polynomial **symbols, const ir_value *condition, bool holds);

// `and` and `or` are `if`s. A result that one branch cannot give comes from the other.
static bool learn_choice(learner *l, const polynomial **symbols, const ir_value *result, bool holds) {
    const ir_value *choice = result->owner;
    for (size_t branch = 0; branch < 2; branch++) {
        if (!ir_is_int(choice->blocks[!branch]->yields.items[result->index], !holds)) continue;
        learn_condition(l, symbols, choice->operands[0], branch == 0);
        learn_condition(l, symbols, choice->blocks[branch]->yields.items[result->index], holds);
        return true;
    }
    return false;
}

static void learn_condition(learner *l, const polynomial **symbols, const ir_value *condition, bool holds) {
    if (l->parts-- <= 0) return;
    ir_op op = condition->op;
    ir_value *const *operands = condition->operands;
    if (op == IR_XOR && ir_is_int(operands[1], true)) {
        learn_condition(l, symbols, operands[0], !holds);
    } else if (op == IR_LT || op == IR_LE || op == IR_EQ || op == IR_NE) {
        const polynomial *x = race_symbol(l->symbols, symbols, operands[0]);
        learn_comparison(l, op, holds, x, race_symbol(l->symbols, symbols, operands[1]));
    } else if (op != IR_RESULT || !learn_choice(l, symbols, condition, holds)) {
        learn(l, polynomial_affine(l->memory, race_symbol(l->symbols, symbols, condition), holds ? 1 : -1, -holds));
    }
}

static void learn_whole_condition(learner *l, const polynomial **symbols, const ir_value *condition, bool holds) {
    l->parts = MOST_CONDITION_PARTS;
    learn_condition(l, symbols, condition, holds);
}

static void learn_launch(learner *l, const grid_contract *contract) {
    const race_symbols *s = l->symbols;
    for (uint32_t axis = 0; axis < s->kernel->axes; axis++) {
        int64_t size = s->kernel->group[axis];
        learn(l, s->groups[axis]);
        learn(l, s->lanes[axis]);
        learn_order(l, s->lanes[axis], 1, polynomial_constant(l->memory, size));
        learn_order(l, s->positions[axis], 1, s->counts[axis]);
        if (s->kernel->in_lockstep)
            learn_order(l, polynomial_affine(l->memory, s->groups[axis], size, 0), size, s->counts[axis]);
    }
    VEC_EACH (condition, contract->preconditions) learn_whole_condition(l, s->of_launch, *condition, true);
    for (uint32_t axis = 0; axis < s->kernel->axes; axis++) describe(l, s->counts[axis], 0);
}

static void learn_trip(learner *l, const ir_value *loop) {
    const polynomial *trip = l->symbols->of_body[loop->blocks[0]->args.items[0]->id];
    const polynomial *count = race_atom_of(l->symbols, polynomial_highest(trip))->meaning.operands[0];
    describe(l, count, 0);
    learn(l, trip);
    learn_order(l, trip, 1, count);
}

static learner learn_guard(race_checker *c, race_guard *guard) {
    learner l = {.memory = c->memory, .symbols = &c->symbols, .known = guard->knowledge};
    if (guard->is_known) return l;
    if (guard->outer) l = learn_guard(c, guard->outer);
    if (!guard->outer)
        learn_launch(&l, c->contract);
    else if (guard->region->op == IR_LOOP)
        learn_trip(&l, guard->region);
    else
        learn_whole_condition(&l, c->symbols.of_body, guard->region->operands[0], guard->holds);
    guard->knowledge = l.known;
    guard->is_known = true;
    return l;
}

const race_fact *race_facts_at(race_checker *c, race_access *access) {
    if (access->facts) return access->facts;
    learner l = learn_guard(c, access->effect.guard);
    describe(&l, access->effect.index, 0);
    return access->facts = l.known.facts;
}

static bool mentions(const polynomial *p, uint32_t variable) {
    POLYNOMIAL_EACH (factor, p)
        if (*factor == variable) return true;
    return false;
}

static bool is_kept(const polynomial *fact, const race_access *access, race_detail detail) {
    uint32_t bounded = polynomial_highest(fact);
    if (!bounded) return true; // the access never runs
    race_spread spread = race_spread_of(bounded);
    if (detail == RACE_INDEX_FACTS) return spread == RACE_BY_GROUP && mentions(access->effect.index, bounded);
    return spread == RACE_BY_GROUP || spread == RACE_BY_LANE;
}

race_guard *race_outline_guard(race_checker *c, const race_access *access, race_detail detail) {
    race_guard *guard = access->effect.guard, *launch = guard;
    while (launch->outer) launch = launch->outer;
    learner l = learn_guard(c, launch);
    VEC(const polynomial *) kept = {0};
    text_buffer key = {.memory = c->memory};
    for (const race_fact *fact = learn_guard(c, guard).known.facts; fact != l.known.facts; fact = fact->older) {
        if (!is_kept(fact->nonnegative, access, detail)) continue;
        VEC_PUSH(c->memory, &kept, fact->nonnegative);
        text_append_bytes(&key, fact->nonnegative, polynomial_bytes(fact->nonnegative));
    }
    void **slot = table_slot(c->memory, &c->outline_guards, key.data, key.length);
    if (*slot) return *slot;
    while (kept.count) learn(&l, kept.items[--kept.count]);
    race_guard outline = {.is_known = true, .knowledge = l.known};
    return *slot = COPY_ARRAY(c->memory, race_guard, &outline, 1);
}
