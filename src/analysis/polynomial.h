// polynomial.h: exact polynomials with integer coefficients, in variables that are numbered from 1. Equal polynomials
// have equal bytes. One that would be too large is NULL, and every operation on a NULL gives NULL.
#pragma once

#include "base/arena.h"

enum { POLYNOMIAL_MAX_DEGREE = 8, POLYNOMIAL_MAX_TERMS = 32 };

typedef struct {
    int64_t coefficient;                     // never 0 or INT64_MIN
    uint32_t factors[POLYNOMIAL_MAX_DEGREE]; // in falling order, then zeros
} polynomial_term;

typedef struct {
    size_t count;
    polynomial_term terms[]; // in falling order of their factors: the highest variable first, the constant last
} polynomial;

const polynomial *polynomial_constant(arena *memory, int64_t value);
const polynomial *polynomial_variable(arena *memory, uint32_t variable);
const polynomial *polynomial_add(arena *memory, const polynomial *a, const polynomial *b);
const polynomial *polynomial_subtract(arena *memory, const polynomial *a, const polynomial *b);
const polynomial *polynomial_multiply(arena *memory, const polynomial *a, const polynomial *b);
const polynomial *polynomial_affine(arena *memory, const polynomial *p, int64_t scale, int64_t offset);

// The sum of the terms that have the variable, each without one factor of it.
const polynomial *polynomial_coefficient(arena *memory, const polynomial *p, uint32_t variable);
// The quotient of a long division that passes over the terms which it cannot divide. A constant's is rounded down.
const polynomial *polynomial_quotient(arena *memory, const polynomial *p, const polynomial *divisor);
// The polynomial with the smallest coefficients that is negative at the same integer points.
const polynomial *polynomial_tighten(arena *memory, const polynomial *p);
// Puts rename(variable) for each variable. It must keep their order, or give 0 to make the variable zero.
const polynomial *polynomial_rename(arena *memory, const polynomial *p, uint32_t (*rename)(uint32_t, const void *),
                                    const void *context);

bool polynomial_equal(const polynomial *a, const polynomial *b);  // false if either is NULL
bool polynomial_is_constant(const polynomial *p, int64_t *value); // false for NULL
int polynomial_compare_factors(const polynomial_term *a, const polynomial_term *b);
static inline size_t polynomial_bytes(const polynomial *p) { return sizeof *p + p->count * sizeof *p->terms; }
static inline uint32_t polynomial_highest(const polynomial *p) { return p->count ? p->terms[0].factors[0] : 0; }

// Declares `factor`, a pointer to each factor of each term in turn. `break` leaves only the term.
#define POLYNOMIAL_EACH(factor, p)                                                                                \
    for (const polynomial_term *term_ = (p)->terms; term_ < (p)->terms + (p)->count; term_++)                     \
        for (const uint32_t *factor = term_->factors; factor < term_->factors + POLYNOMIAL_MAX_DEGREE && *factor; \
             factor++)
