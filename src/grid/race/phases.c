// phases.c: checks each pair of accesses to a shared array that no barrier separates. A stretch of code is summed up by
// the accesses that can be reached from its start, and those that can reach its end, without passing a barrier. Pairs
// meet where two stretches are joined, where lanes part at an `if`, and over a loop's back edge.
// Two outlines that are safe together make all their accesses so. Those with the least detail are tried first, and a
// set remembers how far each has been compared, so a long phase takes time in proportion unless every detail matters.
// Needs every barrier to be uniform.
#include "grid/race/access.h"

typedef enum { READS, CHANGES, KINDS } access_kind;

typedef struct {
    race_accesses outlines[RACE_DETAILS][KINDS];
    table effects[RACE_DETAILS];
    table progress; // by another outline, a kind and a depth of loops: how many of these are known to be safe beside it
} access_set;

typedef struct {
    access_set heads, tails;
    bool is_closed; // every path through it has a barrier
} stretch;

static uint32_t as_other_thread(uint32_t variable, const void *peers) {
    return race_peers_share(*(const race_peers *)peers, variable) ? variable : variable | RACE_OTHER_THREAD;
}

static const race_fact *assume_for_other(arena *memory, race_peers peers, const race_fact *facts,
                                         const race_fact *other) {
    if (!other) return facts;
    facts = assume_for_other(memory, peers, facts, other->older);
    return race_assume(memory, facts, polynomial_rename(memory, other->nonnegative, as_other_thread, &peers));
}

static bool is_one_lane(arena *memory, race_peers peers, const race_fact *facts) {
    for (uint32_t axis = 0; axis < peers.symbols->kernel->axes; axis++) {
        const polynomial *lane = peers.symbols->lanes[axis];
        if (!race_prove_equal(memory, facts, lane, polynomial_rename(memory, lane, as_other_thread, &peers)))
            return false;
    }
    return true;
}

static bool differ(arena *memory, const race_fact *facts, const polynomial *x, const polynomial *y) {
    return facts->is_absurd || race_prove_less(memory, facts, x, y) || race_prove_less(memory, facts, y, x);
}

// Which offset is the higher may change from trip to trip, as with the two halves of a double buffer.
static bool differ_either_way(arena *memory, race_peers peers, const race_fact *facts, const polynomial *x,
                              const polynomial *y) {
    const polynomial *gap = race_shared_part(memory, peers, polynomial_subtract(memory, x, y));
    return gap && polynomial_highest(gap) && differ(memory, race_assume(memory, facts, gap), x, y)
           && differ(memory, race_assume(memory, facts, polynomial_affine(memory, gap, -1, -1)), x, y);
}

// Whether two lanes, one at each access, cannot both exist or cannot have the same index.
static bool are_apart(race_checker *c, race_peers peers, race_access *a, race_access *b) {
    const race_fact *of_a = race_facts_at(c, a), *of_b = race_facts_at(c, b);
    arena *memory = arena_new(c->memory);
    const race_fact *facts = assume_for_other(memory, peers, of_a, of_b);
    const polynomial *x = a->effect.index, *y = polynomial_rename(memory, b->effect.index, as_other_thread, &peers);
    bool apart = differ(memory, facts, x, y) || is_one_lane(memory, peers, facts)
                 || differ_either_way(memory, peers, facts, x, y);
    arena_free(memory);
    return apart;
}

static bool may_meet(race_checker *c, race_peers peers, race_access *a, race_access *b) {
    if (a->effect.op == IR_ATOMIC || b->effect.op == IR_ATOMIC) return race_atomics_agree(peers, a, b);
    return race_is_owned(c, peers, (race_access *[]){a, b}, 2) || (a != b && are_apart(c, peers, a, b));
}

static bool is_safe_pair(race_checker *c, race_peers peers, race_access *a, race_access *b) {
    if (a->segment == b->segment && a->is_safe_in_segment && b->is_safe_in_segment) return true;
    return a->effect.array != b->effect.array || c->is_reported[a->effect.array->id] || may_meet(c, peers, a, b);
}

// The first of the set's outlines of that kind and detail that is not safe beside the access's, or NULL.
static race_access *find_conflict(race_checker *c, race_peers peers, access_set *set, access_kind kind,
                                  const race_access *access, race_detail detail) {
    race_accesses others = set->outlines[detail][kind];
    if (!others.count) return NULL;
    const uintptr_t key[] = {(uintptr_t)access->outlines[detail], kind, peers.loop_depth};
    void **slot = table_slot(c->memory, &set->progress, key, sizeof key);
    if (!*slot) *slot = NEW(c->memory, size_t);
    for (size_t *safe = *slot; *safe < others.count; ++*safe)
        if (!is_safe_pair(c, peers, others.items[*safe], access->outlines[detail])) return others.items[*safe];
    return NULL;
}

static void check_access(race_checker *c, race_peers peers, access_set *earlier, access_kind kind,
                         race_access *access) {
    for (race_detail detail = 0; detail < RACE_ALL_FACTS; detail++)
        if (!find_conflict(c, peers, earlier, kind, access, detail)) return;
    const race_access *other = find_conflict(c, peers, earlier, kind, access, RACE_ALL_FACTS);
    if (other) race_report(c, peers, other, access);
}

static void check_sets(race_checker *c, uint32_t loop_depth, access_set *earlier, const access_set *later) {
    race_peers peers = {&c->symbols, true, loop_depth};
    const race_accesses *accesses = later->outlines[RACE_ALL_FACTS];
    VEC_EACH (read, accesses[READS]) check_access(c, peers, earlier, CHANGES, *read);
    for (access_kind kind = 0; kind < KINDS; kind++)
        VEC_EACH (change, accesses[CHANGES]) check_access(c, peers, earlier, kind, *change);
}

static void add_to_set(race_checker *c, access_set *set, const race_access *access) {
    for (race_detail detail = 0; detail < RACE_DETAILS; detail++) {
        race_access *outline = access->outlines[detail];
        void **slot = table_slot(c->memory, &set->effects[detail], &outline->effect, sizeof outline->effect);
        if (!*slot)
            VEC_PUSH(c->memory, &set->outlines[detail][access->effect.op == IR_LOAD ? READS : CHANGES], outline);
        *slot = outline;
    }
}

static void add_set(race_checker *c, access_set *set, const access_set *more) {
    for (access_kind kind = 0; kind < KINDS; kind++)
        VEC_EACH (access, more->outlines[RACE_ALL_FACTS][kind]) add_to_set(c, set, *access);
}

static bool is_empty(const access_set *set) { return !set->effects[RACE_ALL_FACTS].count; }

static stretch walk_block(race_checker *c, const ir_block *block, uint32_t loop_depth);

static stretch walk_if(race_checker *c, const ir_value *choice, uint32_t loop_depth) {
    stretch both = walk_block(c, choice->blocks[0], loop_depth), other = walk_block(c, choice->blocks[1], loop_depth);
    race_peers peers = {&c->symbols, true, loop_depth};
    if (!is_empty(&both.heads) && !is_empty(&other.heads)
        && !race_is_shared(peers, race_symbol(&c->symbols, c->symbols.of_body, choice->operands[0])))
        check_sets(c, loop_depth, &both.heads, &other.heads);
    add_set(c, &both.heads, &other.heads);
    add_set(c, &both.tails, &other.tails);
    both.is_closed &= other.is_closed;
    return both;
}

static stretch walk_loop(race_checker *c, const ir_value *loop, uint32_t loop_depth) {
    stretch body = walk_block(c, loop->blocks[0], loop_depth + 1);
    check_sets(c, loop_depth, &body.tails, &body.heads);
    body.is_closed = false; // it may make no trip
    return body;
}

static stretch walk_op(race_checker *c, const ir_value *op, uint32_t loop_depth) {
    if (op->op == IR_IF) return walk_if(c, op, loop_depth);
    if (op->op == IR_LOOP) return walk_loop(c, op, loop_depth);
    stretch single = {.is_closed = op->op == IR_BARRIER};
    race_access *access = c->access_of[op->id];
    if (!access || access->effect.array->space != IR_SPACE_SHARED) return single;
    race_peers peers = {&c->symbols, true, loop_depth};
    if (op->op != IR_LOAD && !is_safe_pair(c, peers, access, access)) race_report(c, peers, access, access);
    add_to_set(c, &single.heads, access);
    add_to_set(c, &single.tails, access);
    return single;
}

static stretch walk_block(race_checker *c, const ir_block *block, uint32_t loop_depth) {
    stretch so_far = {0};
    VEC_EACH (op, block->code) {
        stretch next = walk_op(c, *op, loop_depth);
        check_sets(c, loop_depth, &so_far.tails, &next.heads);
        if (!so_far.is_closed) add_set(c, &so_far.heads, &next.heads);
        if (next.is_closed)
            so_far.tails = next.tails;
        else
            add_set(c, &so_far.tails, &next.tails);
        so_far.is_closed |= next.is_closed;
    }
    return so_far;
}

// `known` has a table for each detail.
static void find_outlines(race_checker *c, table *known, race_access *access) {
    access->outlines[RACE_ALL_FACTS] = access;
    for (race_detail detail = 0; detail < RACE_ALL_FACTS; detail++) {
        race_access *wanted = COPY_ARRAY(c->memory, race_access, access, 1);
        wanted->effect.guard = race_outline_guard(c, access, detail);
        wanted->facts = NULL;
        void **slot = table_slot(c->memory, &known[detail], &wanted->effect, sizeof wanted->effect);
        if (!*slot) *slot = wanted;
        race_access *outline = access->outlines[detail] = *slot;
        outline->is_safe_in_segment &= outline->segment == access->segment;
    }
}

void race_check_phases(race_checker *c) {
    const ir_function *body = c->kernel->code->body;
    table known[RACE_DETAILS] = {0};
    for (size_t id = 0; id < body->value_count; id++) {
        race_access *access = c->access_of[id];
        if (access && !access->outlines[0] && access->effect.array->space == IR_SPACE_SHARED)
            find_outlines(c, known, access);
    }
    walk_block(c, &body->body, 0);
}
