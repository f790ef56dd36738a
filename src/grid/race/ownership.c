// ownership.c: proves that an element's index tells which thread has it, by reading the index as a number in a mixed
// radix. If every index is `c + S * q + r` with the same c and S and with 0 <= r < |S|, then equal indices have equal
// q and equal r. So digits are peeled off from the top: either q is a coordinate of the thread, which is then known,
// or it is something free, like the `j` of `j * N + gid`. A coordinate that is no digit must be pinned by a guard.
#include "grid/race/access.h"

#include <stdlib.h>

enum { MOST_FREE_DIGITS = 8, MOST_RADICES = 16 };

typedef struct {
    const polynomial *coordinate, *stride;
} digit;

typedef struct {
    race_checker *checker;
    arena *memory;
    race_peers peers;
    race_access *const *accesses;
    size_t count;
    digit digits[2 * IR_MAX_AXES]; // those that are not yet peeled off
    size_t digit_count;
    const polynomial **rests; // for each access, what is left of its index beside those digits
} reading;

static const race_fact *facts_of(const reading *r, size_t access) {
    return race_facts_at(r->checker, r->accesses[access]);
}

// The coordinate's factor, if that is the same in every index and for all peers.
static const polynomial *common_stride(const reading *r, const polynomial *coordinate) {
    uint32_t variable = polynomial_highest(coordinate);
    const polynomial *stride = polynomial_coefficient(r->memory, r->accesses[0]->effect.index, variable);
    for (size_t i = 1; i < r->count; i++)
        if (!polynomial_equal(stride, polynomial_coefficient(r->memory, r->accesses[i]->effect.index, variable)))
            return NULL;
    return race_is_shared(r->peers, stride) ? stride : NULL;
}

static bool always_equals(const reading *r, const polynomial *coordinate, const polynomial *value) {
    for (size_t i = 0; i < r->count; i++)
        if (!race_prove_equal(r->memory, facts_of(r, i), coordinate, value)) return false;
    return true;
}

// If the coordinate has one value, that is one of its lower bounds.
static bool is_pinned(const reading *r, const polynomial *coordinate) {
    for (const race_fact *fact = facts_of(r, 0); fact; fact = fact->older) {
        if (polynomial_highest(fact->nonnegative) != polynomial_highest(coordinate)) continue;
        const polynomial *bound = polynomial_subtract(r->memory, coordinate, fact->nonnegative);
        if (race_is_shared(r->peers, bound) && always_equals(r, coordinate, bound)) return true;
    }
    return false;
}

static bool add_digit(reading *r, const polynomial *coordinate, const polynomial *stride) {
    if (!stride || !stride->count) return is_pinned(r, coordinate);
    r->digits[r->digit_count++] = (digit){coordinate, stride};
    const polynomial *term = polynomial_multiply(r->memory, stride, coordinate);
    for (size_t i = 0; i < r->count; i++) r->rests[i] = polynomial_subtract(r->memory, r->rests[i], term);
    return true;
}

static bool add_axis(reading *r, uint32_t axis) {
    const race_symbols *s = r->peers.symbols;
    const polynomial *by_lane = common_stride(r, s->lanes[axis]);
    if (r->peers.in_group) return add_digit(r, s->lanes[axis], by_lane);
    const polynomial *by_group = common_stride(r, s->groups[axis]);
    if (polynomial_equal(by_group, polynomial_affine(r->memory, by_lane, s->kernel->group[axis], 0)) && by_group->count)
        return add_digit(r, s->positions[axis], by_lane);
    return add_digit(r, s->lanes[axis], by_lane) && add_digit(r, s->groups[axis], by_group);
}

static const polynomial *sum_digits(const reading *r, const digit *except) {
    const polynomial *sum = polynomial_constant(r->memory, 0);
    for (const digit *each = r->digits; each < r->digits + r->digit_count; each++)
        if (each != except)
            sum = polynomial_add(r->memory, sum, polynomial_multiply(r->memory, each->stride, each->coordinate));
    return sum;
}

static bool is_remainder(const reading *r, size_t access, const polynomial *p, const polynomial *radix) {
    const race_fact *facts = facts_of(r, access);
    return race_prove(r->memory, facts, p)
           && (race_prove_less(r->memory, facts, p, radix)
               || race_prove_less(r->memory, facts, p, polynomial_affine(r->memory, radix, -1, 0)));
}

// Takes `offset` from every rest and, without a digit, the rest's multiples of the radix too.
static bool peel_at(reading *r, const digit *top, const polynomial *radix, const polynomial *offset) {
    const polynomial *lower_digits = sum_digits(r, top);
    const polynomial **rests = NEW_ARRAY(r->memory, const polynomial *, r->count);
    bool changed = top != NULL;
    for (size_t i = 0; i < r->count; i++) {
        rests[i] = polynomial_subtract(r->memory, r->rests[i], offset);
        if (!top) {
            const polynomial *multiple =
                polynomial_multiply(r->memory, polynomial_quotient(r->memory, rests[i], radix), radix);
            rests[i] = polynomial_subtract(r->memory, rests[i], multiple);
            changed |= multiple && multiple->count;
        }
        if (!is_remainder(r, i, polynomial_add(r->memory, rests[i], lower_digits), radix)) return false;
    }
    if (changed) r->rests = rests;
    return changed;
}

// The least of the parts that all peers share, taking each variable to be large.
static const polynomial *lowest_offset(const reading *r) {
    const polynomial *lowest = race_shared_part(r->memory, r->peers, r->rests[0]);
    for (size_t i = 1; i < r->count; i++) {
        const polynomial *offset = race_shared_part(r->memory, r->peers, r->rests[i]);
        const polynomial *rise = polynomial_subtract(r->memory, offset, lowest);
        if (rise && rise->count && rise->terms[0].coefficient < 0) lowest = offset;
    }
    return lowest;
}

static bool peel(reading *r, const digit *top, const polynomial *radix) {
    const polynomial *lowest = lowest_offset(r);
    if (!lowest) return false;
    return peel_at(r, top, radix, lowest)
           || (lowest->count && peel_at(r, top, radix, polynomial_constant(r->memory, 0)));
}

static bool peel_coordinate(reading *r) {
    for (size_t i = r->digit_count; i-- > 0;) {
        if (!peel(r, &r->digits[i], r->digits[i].stride)) continue;
        r->digits[i] = r->digits[--r->digit_count];
        return true;
    }
    return false;
}

// A grid of one thread has no races, but the language still refuses a neighbour's element, and a block that is wider
// than its stride. So a constant radix must span this many steps of each digit below it.
static bool spans_digits(const reading *r, const polynomial *radix, int64_t steps) {
    int64_t size, stride;
    if (!polynomial_is_constant(radix, &size)) return true;
    for (size_t i = 0; i < r->digit_count; i++)
        if (!polynomial_is_constant(r->digits[i].stride, &stride) || llabs(size) / steps < llabs(stride)) return false;
    return true;
}

typedef struct {
    const polynomial *items[MOST_RADICES];
    size_t count;
} radices;

static void offer_radix(const reading *r, radices *offered, const polynomial *radix, int64_t steps) {
    if (offered->count == MOST_RADICES || !race_is_shared(r->peers, radix) || !radix->count) return;
    for (size_t i = 0; i < offered->count; i++)
        if (polynomial_equal(offered->items[i], radix)) return;
    if (spans_digits(r, radix, steps)) offered->items[offered->count++] = radix;
}

// The radix of a free digit is the factor of something that varies, or the distance between two accesses.
static bool peel_free_digit(reading *r) {
    radices offered = {0};
    const polynomial *lowest = lowest_offset(r);
    for (size_t i = 0; i < r->count && r->rests[i]; i++) {
        POLYNOMIAL_EACH (factor, r->rests[i])
            if (!race_peers_share(r->peers, *factor))
                offer_radix(r, &offered, polynomial_coefficient(r->memory, r->rests[i], *factor), 1);
        const polynomial *offset = race_shared_part(r->memory, r->peers, r->rests[i]);
        offer_radix(r, &offered, polynomial_subtract(r->memory, offset, lowest), r->peers.in_group ? 1 : 2);
    }
    for (size_t i = 0; i < offered.count; i++)
        if (peel(r, NULL, offered.items[i])) return true;
    return false;
}

static bool read_indices(reading *r) {
    for (size_t i = 0; i < r->count; i++) {
        r->rests[i] = r->accesses[i]->effect.index;
        if (r->accesses[i]->op->op == IR_ATOMIC || race_spread_of(polynomial_highest(r->rests[i])) == RACE_UNKNOWN)
            return false;
    }
    for (uint32_t axis = 0; axis < r->peers.symbols->kernel->axes; axis++)
        if (!add_axis(r, axis)) return false;
    if (!r->digit_count) return false; // the language refuses a constant index, even under a guard that makes it safe
    for (size_t free_digits = 0; r->digit_count;)
        if (!peel_coordinate(r) && (free_digits++ == MOST_FREE_DIGITS || !peel_free_digit(r))) return false;
    return true;
}

bool race_is_owned(race_checker *c, race_peers peers, race_access *const *accesses, size_t count) {
    reading r = {.checker = c, .memory = arena_new(c->memory), .peers = peers, .accesses = accesses, .count = count};
    r.rests = NEW_ARRAY(r.memory, const polynomial *, count);
    bool is_owned = read_indices(&r);
    arena_free(r.memory);
    return is_owned;
}
