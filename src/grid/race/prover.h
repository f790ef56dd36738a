// prover.h: proves that a polynomial is not negative at any integer point where some others are not. Its effort is
// bounded, so "no" means only that it found no proof.
#pragma once

#include "analysis/polynomial.h"

// A list that shares its tail with the one that it was made from. NULL is the empty list.
typedef struct race_fact {
    const polynomial *nonnegative;
    const struct race_fact *older;
    uint32_t count;
    bool is_absurd; // the list contradicts itself
} race_fact;

// Adds `nonnegative >= 0`. A fact that is NULL, or one too many, is left out.
const race_fact *race_assume(arena *memory, const race_fact *facts, const polynomial *nonnegative);
bool race_prove(arena *memory, const race_fact *facts, const polynomial *nonnegative); // keeps nothing in `memory`
bool race_prove_less(arena *memory, const race_fact *facts, const polynomial *low, const polynomial *high);
bool race_prove_equal(arena *memory, const race_fact *facts, const polynomial *a, const polynomial *b);
