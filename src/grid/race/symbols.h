// symbols.h: the values of a kernel as polynomials. What is no sum or product of integers is an atom: a variable that
// stands for one op on given operands. Polynomials are interned, so equal values have one pointer.
#pragma once

#include "analysis/polynomial.h"
#include "grid/emitter.h"

// How widely a value may differ. Atoms are numbered in this order, so a polynomial's highest variable has its spread.
typedef enum {
    RACE_UNIFORM,
    RACE_BY_GROUP, // or from trip to trip
    RACE_BY_LANE,
    RACE_UNKNOWN, // from a `var` or an element
} race_spread;

enum {
    RACE_OTHER_THREAD = 1, // set in the variable of an atom as a second thread has it
    RACE_SPREAD_SHIFT = 30,
};

typedef struct {
    ir_op op; // pure, or CONST, PARAM, EXTENT, LANE, GROUP, LOAD, or ARG for a loop's trip
    ir_type type, from;
    uint32_t index;                // the op's; for a LOAD or a trip, its id
    const polynomial *operands[3]; // of a trip, its loop's count
    ir_scalar constant;
} race_meaning;

typedef struct {
    race_meaning meaning;
    uint32_t variable;
    uint32_t loop_depth; // of the innermost loop whose trip it depends on
} race_atom;

typedef struct {
    arena *memory;
    const ir_kernel *kernel;
    VEC(const race_atom *) atoms;
    table polynomials, meanings;
    const polynomial *counts[IR_MAX_AXES], *lanes[IR_MAX_AXES], *groups[IR_MAX_AXES], *positions[IR_MAX_AXES];
    const polynomial *thread;
    const polynomial **of_launch, **of_body; // by id; NULL until asked for
} race_symbols;

race_symbols race_symbols_new(arena *memory, const ir_kernel *kernel, const grid_contract *contract);
// `known` is `of_launch` or `of_body`, whichever function has the value. Never NULL.
const polynomial *race_symbol(race_symbols *s, const polynomial **known, const ir_value *value);
void race_enter_loop(race_symbols *s, const ir_value *loop, uint32_t loop_depth); // before asking about its body

static inline race_spread race_spread_of(uint32_t variable) { return (race_spread)(variable >> RACE_SPREAD_SHIFT); }
const race_atom *race_atom_of(const race_symbols *s, uint32_t variable);

// The threads that are compared: all of a launch, or the lanes of a group on the same trips of their outermost loops.
typedef struct {
    const race_symbols *symbols;
    bool in_group;
    uint32_t loop_depth;
} race_peers;

bool race_peers_share(race_peers peers, uint32_t variable); // whether the atom has one value in all of them
const polynomial *race_shared_part(arena *memory, race_peers peers, const polynomial *p);
bool race_is_shared(race_peers peers, const polynomial *p);
