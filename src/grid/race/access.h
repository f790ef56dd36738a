// access.h: what the parts of the race checker share: a kernel's accesses to arrays, and what is known at each.
#pragma once

#include "grid/race/prover.h"
#include "grid/race/symbols.h"

typedef struct {
    const race_fact *facts;
    const struct race_described *described; // the atoms whose own bounds are among the facts
} race_knowledge;

// One branch of an `if`, or the body of a loop. The outermost has no region, and stands for the launch.
typedef struct race_guard {
    struct race_guard *outer;
    const ir_value *region;
    bool holds; // the condition, in this branch
    bool is_known;
    race_knowledge knowledge;
} race_guard;

// How much of what holds at an access is kept. With less, more accesses look alike.
typedef enum {
    RACE_INDEX_FACTS, // the bounds of the groups and trips in its index
    RACE_LANE_FACTS,  // all that bounds a lane, a group or a trip
    RACE_ALL_FACTS,
    RACE_DETAILS,
} race_detail;

typedef struct race_access {
    const ir_value *op; // a LOAD, STORE or ATOMIC
    // Two accesses with equal `effect`s do the same thing.
    struct {
        const ir_array *array;
        ir_op op;
        ir_combine combine;
        const polynomial *index, *expected, *replacement;
        race_guard *guard;
    } effect;
    uint32_t segment;                           // how many barriers stand before it in the text
    bool is_safe_in_segment;                    // together with all accesses to its array there
    const race_fact *facts;                     // for race_facts_at()
    struct race_access *outlines[RACE_DETAILS]; // of an access to a shared array: the same, with that much known
} race_access;
typedef VEC(race_access *) race_accesses;

typedef struct {
    arena *memory;
    diag_list *diags;
    const grid_kernel *kernel;
    const grid_contract *contract;
    race_symbols symbols;
    race_access **access_of; // by the op's id; NULL unless its array is a written slice or a written shared array
    bool *is_reported;       // by the array's id
    table outline_guards;    // by their facts
} race_checker;

// knowledge.c
const race_fact *race_facts_at(race_checker *c, race_access *access);
// A guard that knows only that much of what holds at the access. Accesses that agree on it get the same one.
race_guard *race_outline_guard(race_checker *c, const race_access *access, race_detail detail);

// ownership.c: whether, among all of these accesses by all of the peers, an element belongs to one thread.
bool race_is_owned(race_checker *c, race_peers peers, race_access *const *accesses, size_t count);

// conflict.c: whether they are atomics whose order does not matter, or is kept by every back end.
bool race_atomics_agree(race_peers peers, const race_access *a, const race_access *b);
void race_report(race_checker *c, race_peers peers, const race_access *first, const race_access *second);

// witness.c: "threads 0 and 1 both reach element 1", or NULL if a short search finds no such two.
const char *race_find_witness(race_checker *c, race_peers peers, const race_access *first, const race_access *second);

// barriers.c
bool race_check_barriers(arena *memory, const ir_function *body, diag_list *diags);

// phases.c: checks the shared arrays.
void race_check_phases(race_checker *c);
