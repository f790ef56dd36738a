// prover.c: Fourier-Motzkin elimination, with multipliers that may be polynomials. A fact bounds its highest variable.
// A goal is proved by replacing its highest variable with such a bound, until a constant is left. Two opposite bounds
// also say something of lower variables, which is worked out when the second is assumed.
#include "grid/race/prover.h"

#include <stdlib.h>

enum { MOST_FACTS = 1024, MOST_CONSEQUENCES = 32, MOST_STEPS = 2000, MOST_DEPTH = 64 };

static int64_t lead(const polynomial *p) { return p->terms[0].coefficient; }

static bool is_implied(arena *memory, const race_fact *facts, const polynomial *p) {
    int64_t slack;
    if (polynomial_is_constant(p, &slack)) return slack >= 0;
    for (; facts; facts = facts->older)
        if (polynomial_highest(facts->nonnegative) == polynomial_highest(p) && lead(facts->nonnegative) == lead(p)
            && polynomial_is_constant(polynomial_subtract(memory, p, facts->nonnegative), &slack) && slack >= 0)
            return true;
    return false;
}

static bool are_opposite(const polynomial *a, const polynomial *b) {
    return polynomial_compare_factors(a->terms, b->terms) == 0 && (lead(a) < 0) != (lead(b) < 0);
}

static const race_fact *assume(arena *memory, const race_fact *facts, const polynomial *p, int *consequences) {
    p = polynomial_tighten(memory, p);
    if (!p || (facts && facts->count >= MOST_FACTS) || is_implied(memory, facts, p)) return facts;
    race_fact *fact = NEW(memory, race_fact);
    *fact = (race_fact){p, facts, facts ? facts->count + 1 : 1, !polynomial_highest(p) || (facts && facts->is_absurd)};
    const race_fact *result = fact;
    for (; facts && *consequences > 0; facts = facts->older) {
        const polynomial *other = facts->nonnegative;
        if (!are_opposite(p, other)) continue;
        --*consequences;
        const polynomial *sum = polynomial_add(memory, polynomial_affine(memory, p, llabs(lead(other)), 0),
                                               polynomial_affine(memory, other, llabs(lead(p)), 0));
        result = assume(memory, result, sum, consequences);
    }
    return result;
}

const race_fact *race_assume(arena *memory, const race_fact *facts, const polynomial *nonnegative) {
    int consequences = MOST_CONSEQUENCES;
    return assume(memory, facts, nonnegative, &consequences);
}

typedef struct {
    arena *memory;
    const race_fact *facts;
    int steps;
} search;

static bool prove(search *s, const polynomial *goal, int depth);

// An integer g is not negative if k * g + (k - 1) is not. So it is enough that this exceeds a multiple m >= 0 of the
// fact, where k and m are chosen so that the difference lacks the variable.
static bool prove_from(search *s, const polynomial *goal, const polynomial *fact, int depth) {
    arena *m = s->memory;
    const polynomial *wanted = polynomial_coefficient(m, goal, polynomial_highest(goal));
    const polynomial *given = polynomial_coefficient(m, fact, polynomial_highest(goal));
    int64_t scale = lead(goal) % lead(fact) ? llabs(lead(fact)) : 1;
    wanted = polynomial_affine(m, wanted, scale, 0);
    const polynomial *multiple = polynomial_quotient(m, wanted, given);
    if (!polynomial_equal(polynomial_multiply(m, multiple, given), wanted) || !prove(s, multiple, depth)) return false;
    goal = polynomial_affine(m, goal, scale, scale - 1);
    return prove(s, polynomial_subtract(m, goal, polynomial_multiply(m, multiple, fact)), depth);
}

// Only a constant factor of the variable shows its sign at a glance.
static bool faces_away(const polynomial *bound, const polynomial *goal) {
    return !goal->terms[0].factors[1] && (lead(bound) < 0) != (lead(goal) < 0);
}

static bool prove(search *s, const polynomial *goal, int depth) {
    int64_t value;
    if (polynomial_is_constant(goal, &value)) return value >= 0;
    goal = polynomial_tighten(s->memory, goal);
    if (!goal || depth == MOST_DEPTH) return false;
    for (const race_fact *fact = s->facts; fact && s->steps > 0; fact = fact->older) {
        const polynomial *bound = fact->nonnegative;
        if (polynomial_highest(bound) != polynomial_highest(goal) || faces_away(bound, goal)) continue;
        s->steps--;
        if (prove_from(s, goal, bound, depth + 1)) return true;
    }
    return false;
}

bool race_prove(arena *memory, const race_fact *facts, const polynomial *nonnegative) {
    search s = {arena_new(memory), facts, MOST_STEPS};
    bool proved = prove(&s, nonnegative, 0);
    arena_free(s.memory);
    return proved;
}

bool race_prove_less(arena *memory, const race_fact *facts, const polynomial *low, const polynomial *high) {
    return race_prove(memory, facts, polynomial_affine(memory, polynomial_subtract(memory, high, low), 1, -1));
}

bool race_prove_equal(arena *memory, const race_fact *facts, const polynomial *a, const polynomial *b) {
    return race_prove(memory, facts, polynomial_subtract(memory, a, b))
           && race_prove(memory, facts, polynomial_subtract(memory, b, a));
}
