// polynomial.c: polynomials as sorted lists of terms. Multiplying by a term keeps that order, so all of the arithmetic
// is one merge.
#include "analysis/polynomial.h"

#include <stdlib.h>
#include <string.h>

static const polynomial zero = {0};

// A polynomial that is being made, a term at a time and in order.
typedef struct {
    size_t count;
    bool too_large;
    polynomial_term terms[POLYNOMIAL_MAX_TERMS];
} draft;

static void start(draft *d) {
    d->count = 0;
    d->too_large = false;
}

static void append(draft *d, polynomial_term term) {
    if (term.coefficient == 0) return;
    d->too_large |= d->count == POLYNOMIAL_MAX_TERMS || term.coefficient == INT64_MIN;
    if (!d->too_large) d->terms[d->count++] = term;
}

static const polynomial *finish(arena *memory, const draft *d) {
    if (d->too_large) return NULL;
    polynomial *p = arena_alloc(memory, 1, sizeof *p + d->count * sizeof *d->terms);
    p->count = d->count;
    memcpy(p->terms, d->terms, d->count * sizeof *d->terms);
    return p;
}

static const polynomial *from_term(arena *memory, polynomial_term term) {
    draft d;
    start(&d);
    append(&d, term);
    return finish(memory, &d);
}

const polynomial *polynomial_constant(arena *memory, int64_t value) {
    return from_term(memory, (polynomial_term){.coefficient = value});
}

const polynomial *polynomial_variable(arena *memory, uint32_t variable) {
    return from_term(memory, (polynomial_term){1, {variable}});
}

int polynomial_compare_factors(const polynomial_term *a, const polynomial_term *b) {
    for (size_t i = 0; i < POLYNOMIAL_MAX_DEGREE; i++)
        if (a->factors[i] != b->factors[i]) return a->factors[i] < b->factors[i] ? -1 : 1;
    return 0;
}

static size_t degree(const polynomial_term *term) {
    size_t count = 0;
    while (count < POLYNOMIAL_MAX_DEGREE && term->factors[count]) count++;
    return count;
}

static bool multiply_terms(const polynomial_term *a, const polynomial_term *b, polynomial_term *product) {
    size_t left = degree(a), right = degree(b);
    *product = (polynomial_term){0};
    if (left + right > POLYNOMIAL_MAX_DEGREE) return false;
    for (size_t i = 0, j = 0; i + j < left + right;) {
        uint32_t *next = &product->factors[i + j];
        *next = j == right || (i < left && a->factors[i] > b->factors[j]) ? a->factors[i++] : b->factors[j++];
    }
    return !__builtin_mul_overflow(a->coefficient, b->coefficient, &product->coefficient);
}

// a + factor * b
static const polynomial *add_multiple(arena *memory, const polynomial *a, polynomial_term factor, const polynomial *b) {
    if (!a || !b) return NULL;
    draft sum;
    start(&sum);
    size_t next = 0;
    for (size_t i = 0; i < b->count; i++) {
        polynomial_term term;
        if (!multiply_terms(&factor, &b->terms[i], &term)) return NULL;
        while (next < a->count && polynomial_compare_factors(&a->terms[next], &term) > 0)
            append(&sum, a->terms[next++]);
        bool is_like = next < a->count && polynomial_compare_factors(&a->terms[next], &term) == 0;
        int64_t addend = is_like ? a->terms[next++].coefficient : 0;
        if (__builtin_add_overflow(term.coefficient, addend, &term.coefficient)) return NULL;
        append(&sum, term);
    }
    while (next < a->count) append(&sum, a->terms[next++]);
    return finish(memory, &sum);
}

const polynomial *polynomial_add(arena *memory, const polynomial *a, const polynomial *b) {
    return add_multiple(memory, a, (polynomial_term){.coefficient = 1}, b);
}

const polynomial *polynomial_subtract(arena *memory, const polynomial *a, const polynomial *b) {
    return add_multiple(memory, a, (polynomial_term){.coefficient = -1}, b);
}

const polynomial *polynomial_multiply(arena *memory, const polynomial *a, const polynomial *b) {
    if (!a || !b) return NULL;
    const polynomial *product = &zero;
    for (size_t i = 0; i < a->count; i++) product = add_multiple(memory, product, a->terms[i], b);
    return product;
}

const polynomial *polynomial_affine(arena *memory, const polynomial *p, int64_t scale, int64_t offset) {
    return add_multiple(memory, polynomial_constant(memory, offset), (polynomial_term){.coefficient = scale}, p);
}

// Whether the term has all of the divisor's factors. If so, takes them out.
static bool remove_factors(polynomial_term *term, const polynomial_term *divisor) {
    polynomial_term rest = {.coefficient = term->coefficient};
    size_t wanted = degree(divisor), found = 0;
    for (size_t i = 0; i < POLYNOMIAL_MAX_DEGREE; i++) {
        if (found < wanted && term->factors[i] == divisor->factors[found])
            found++;
        else
            rest.factors[i - found] = term->factors[i];
    }
    if (found == wanted) *term = rest;
    return found == wanted;
}

const polynomial *polynomial_coefficient(arena *memory, const polynomial *p, uint32_t variable) {
    if (!p) return NULL;
    draft d;
    start(&d);
    for (size_t i = 0; i < p->count; i++) {
        polynomial_term term = p->terms[i];
        if (remove_factors(&term, &(polynomial_term){1, {variable}})) append(&d, term);
    }
    return finish(memory, &d);
}

static int64_t divide_down(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

// Finds the first term that `lead` divides, and gives that quotient.
static bool next_quotient_term(const polynomial *p, const polynomial_term *lead, polynomial_term *quotient) {
    for (size_t i = 0; i < p->count; i++) {
        *quotient = p->terms[i];
        bool is_constant = !quotient->factors[0];
        if (!remove_factors(quotient, lead) || (!is_constant && quotient->coefficient % lead->coefficient)) continue;
        quotient->coefficient = divide_down(quotient->coefficient, lead->coefficient);
        if (quotient->coefficient) return true;
    }
    return false;
}

const polynomial *polynomial_quotient(arena *memory, const polynomial *p, const polynomial *divisor) {
    if (!divisor || !divisor->count) return NULL;
    draft quotient;
    start(&quotient);
    polynomial_term term;
    while (p && !quotient.too_large && next_quotient_term(p, &divisor->terms[0], &term)) {
        append(&quotient, term);
        term.coefficient = -term.coefficient;
        p = add_multiple(memory, p, term, divisor);
    }
    return p ? finish(memory, &quotient) : NULL;
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : llabs(a); }

const polynomial *polynomial_tighten(arena *memory, const polynomial *p) {
    int64_t divisor = 0;
    for (size_t i = 0; p && i < p->count && p->terms[i].factors[0]; i++)
        divisor = common_divisor(divisor, p->terms[i].coefficient);
    return divisor > 1 ? polynomial_quotient(memory, p, polynomial_constant(memory, divisor)) : p;
}

const polynomial *polynomial_rename(arena *memory, const polynomial *p, uint32_t (*rename)(uint32_t, const void *),
                                    const void *context) {
    if (!p) return NULL;
    draft d;
    start(&d);
    for (size_t i = 0; i < p->count; i++) {
        polynomial_term term = p->terms[i];
        for (size_t j = 0; j < degree(&p->terms[i]); j++) {
            term.factors[j] = rename(term.factors[j], context);
            if (!term.factors[j]) term.coefficient = 0;
        }
        append(&d, term);
    }
    return finish(memory, &d);
}

bool polynomial_equal(const polynomial *a, const polynomial *b) {
    return a && b && a->count == b->count && memcmp(a->terms, b->terms, a->count * sizeof *a->terms) == 0;
}

bool polynomial_is_constant(const polynomial *p, int64_t *value) {
    if (!p || polynomial_highest(p)) return false;
    *value = p->count ? p->terms[0].coefficient : 0;
    return true;
}
