// phases.c: checks each pair of accesses to a shared array that no barrier separates. A stretch of code is summed up by
// the accesses that can be reached from its start, and those that can reach its end, without passing a barrier. Pairs
// meet where two stretches are joined, where lanes part at an `if`, and over a loop's back edge.
// Many accesses have one outline, and two outlines that are safe together make all their accesses so. Each outline is
// compared with another only once where stretches are joined, so a long phase takes time in proportion.
// Needs every barrier to be uniform.
#include "grid/race/access.h"

typedef struct {
    race_accesses reads, changes;
    table effects;
} access_list;

// How many of a set's outlines are known to be safe beside another.
typedef struct {
    size_t reads, changes;
} progress;

typedef struct {
    access_list accesses, outlines;
    table progress; // by that other outline and the depth of loops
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

// Whether two lanes, one at each access, cannot both exist or cannot have the same index.
static bool are_apart(race_checker *c, race_peers peers, race_access *a, race_access *b) {
    const race_fact *of_a = race_facts_at(c, a), *of_b = race_facts_at(c, b);
    arena *memory = arena_new(c->memory);
    const race_fact *facts = assume_for_other(memory, peers, of_a, of_b);
    const polynomial *x = a->effect.index, *y = polynomial_rename(memory, b->effect.index, as_other_thread, &peers);
    bool apart = facts->is_absurd || race_prove_less(memory, facts, x, y) || race_prove_less(memory, facts, y, x)
                 || is_one_lane(memory, peers, facts);
    arena_free(memory);
    return apart;
}

static bool may_meet(race_checker *c, race_peers peers, race_access *a, race_access *b) {
    if (a->effect.op == IR_ATOMIC || b->effect.op == IR_ATOMIC) return race_atomics_agree(peers, a, b);
    return race_is_owned(c, peers, (race_access *[]){a, b}, 2) || (a != b && are_apart(c, peers, a, b));
}

static bool is_safe_pair(race_checker *c, uint32_t loop_depth, race_access *a, race_access *b) {
    if (a->segment == b->segment && a->is_safe_in_segment && b->is_safe_in_segment) return true;
    return a->effect.array != b->effect.array || c->is_reported[a->effect.array->id]
           || may_meet(c, (race_peers){&c->symbols, true, loop_depth}, a, b);
}

static void check_pair(race_checker *c, uint32_t loop_depth, race_access *a, race_access *b) {
    if (!is_safe_pair(c, loop_depth, a, b)) race_report(c, (race_peers){&c->symbols, true, loop_depth}, a, b);
}

// `outlines` are those of `earlier`, and the first `safe` of them are known to be safe beside the access's.
static void check_access(race_checker *c, uint32_t loop_depth, race_accesses outlines, size_t *safe,
                         race_accesses earlier, race_access *access) {
    while (*safe < outlines.count && is_safe_pair(c, loop_depth, outlines.items[*safe], access->outline)) ++*safe;
    if (*safe == outlines.count) return;
    VEC_EACH (other, earlier) check_pair(c, loop_depth, *other, access);
}

static progress *progress_of(race_checker *c, uint32_t loop_depth, access_set *set, const race_access *access) {
    const uintptr_t key[] = {(uintptr_t)access->outline, loop_depth};
    void **slot = table_slot(c->memory, &set->progress, key, sizeof key);
    if (!*slot) *slot = NEW(c->memory, progress);
    return *slot;
}

static void check_sets(race_checker *c, uint32_t loop_depth, access_set *earlier, const access_set *later) {
    const access_list *outlines = &earlier->outlines, *accesses = &earlier->accesses;
    VEC_EACH (read, later->accesses.reads) {
        progress *safe = progress_of(c, loop_depth, earlier, *read);
        check_access(c, loop_depth, outlines->changes, &safe->changes, accesses->changes, *read);
    }
    VEC_EACH (change, later->accesses.changes) {
        progress *safe = progress_of(c, loop_depth, earlier, *change);
        check_access(c, loop_depth, outlines->reads, &safe->reads, accesses->reads, *change);
        check_access(c, loop_depth, outlines->changes, &safe->changes, accesses->changes, *change);
    }
}

static void add_to_list(race_checker *c, access_list *list, race_access *access) {
    void **slot = table_slot(c->memory, &list->effects, &access->effect, sizeof access->effect);
    if (*slot) return;
    *slot = access;
    VEC_PUSH(c->memory, access->effect.op == IR_LOAD ? &list->reads : &list->changes, access);
}

static void add_to_set(race_checker *c, access_set *set, race_access *access) {
    add_to_list(c, &set->accesses, access);
    add_to_list(c, &set->outlines, access->outline);
}

static void add_set(race_checker *c, access_set *set, const access_set *more) {
    VEC_EACH (access, more->accesses.reads) add_to_set(c, set, *access);
    VEC_EACH (access, more->accesses.changes) add_to_set(c, set, *access);
}

static stretch walk_block(race_checker *c, const ir_block *block, uint32_t loop_depth);

static stretch walk_if(race_checker *c, const ir_value *choice, uint32_t loop_depth) {
    stretch both = walk_block(c, choice->blocks[0], loop_depth), other = walk_block(c, choice->blocks[1], loop_depth);
    race_peers peers = {&c->symbols, true, loop_depth};
    if (both.heads.accesses.effects.count && other.heads.accesses.effects.count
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
    if (op->op != IR_LOAD) check_pair(c, loop_depth, access, access);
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

static void find_outline(race_checker *c, table *outlines, race_access *access) {
    race_access *wanted = COPY_ARRAY(c->memory, race_access, access, 1);
    wanted->effect.guard = race_outline_guard(c, access->effect.guard);
    wanted->facts = NULL;
    void **slot = table_slot(c->memory, outlines, &wanted->effect, sizeof wanted->effect);
    if (!*slot) *slot = wanted;
    access->outline = *slot;
    access->outline->is_safe_in_segment &= access->outline->segment == access->segment;
}

void race_check_phases(race_checker *c) {
    const ir_function *body = c->kernel->code->body;
    table outlines = {0};
    for (size_t id = 0; id < body->value_count; id++) {
        race_access *access = c->access_of[id];
        if (access && !access->outline && access->effect.array->space == IR_SPACE_SHARED)
            find_outline(c, &outlines, access);
    }
    walk_block(c, &body->body, 0);
}
