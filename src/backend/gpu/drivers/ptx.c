// ptx.c: patterns for which the assembler of CUDA 13.0 picks an instruction that does something else. The printer
// avoids the common ones, but the compiler can make any of them by itself, out of other code.
#include "backend/gpu/drivers/ptx.h"

#include "base/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_JOINING_TARGET = 90, LONGEST_LINE = 80 };

// What a float operand may be.
enum { ZERO = 1, MINUS_ZERO = 2, ONE = 4, MINUS_ONE = 8, CAPPED_AT_ONE = 16 };

typedef struct {
    char op[16], result[16], operands[2][16];
    unsigned traits; // of the result, in all its definitions; kept by the last of them
} instruction;

typedef struct {
    VEC(instruction) code; // only what matters here
    table defined;
    long target;
} listing;

static bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }
static bool is(const instruction *each, const char *op) { return !strcmp(each->op, op); }
static bool is_negation(const instruction *each) { return starts_with(each->op, "neg.") && each->op[4] != 'f'; }
static bool is_extremum(const instruction *each) {
    return starts_with(each->op, "min.") || starts_with(each->op, "max.");
}

static bool matters(const instruction *each) {
    return (is_negation(each) || is_extremum(each) || is(each, "mov.f32") || is(each, "selp.f32"))
           && !strstr(each->op, "64");
}

static listing read_listing(arena *memory, gpu_bytes code) {
    listing self = {0};
    for (const char *line = code.bytes, *end = line + code.size, *next; line < end; line = next + 1) {
        if (!(next = memchr(line, '\n', (size_t)(end - line)))) break;
        char text[LONGEST_LINE] = "";
        memcpy(text, line, MIN((size_t)(next - line), sizeof text - 1));
        instruction each = {0};
        if (sscanf(text, "%15s %15[^,], %15[^,;], %15[^,;]", each.op, each.result, each.operands[0], each.operands[1])
            < 2)
            continue;
        if (is(&each, ".target") && starts_with(each.result, "sm_"))
            self.target = strtol(each.result + strlen("sm_"), NULL, 10);
        if (self.target && matters(&each)) VEC_PUSH(memory, &self.code, each);
    }
    VEC_EACH (each, self.code) *table_slot(memory, &self.defined, each->result, strlen(each->result)) = each;
    return self;
}

static instruction *source_of(const listing *self, const char *name) {
    return table_find(&self->defined, name, strlen(name));
}

static bool takes_negation(const listing *self, const instruction *user) {
    for (size_t i = 0; i < COUNT_OF(user->operands); i++) {
        const instruction *source = source_of(self, user->operands[i]);
        if (source && is_negation(source)) return true;
    }
    return false;
}

// max(max(a, -b), c) of integers becomes one instruction, which can lose the sign. So it is with minima.
static bool is_joined_wrongly(const listing *self, const instruction *outer) {
    if (self->target < FIRST_JOINING_TARGET || !is_extremum(outer)) return false;
    for (size_t i = 0; i < COUNT_OF(outer->operands); i++) {
        const instruction *inner = source_of(self, outer->operands[i]);
        if (inner && is(inner, outer->op) && takes_negation(self, inner)) return true;
    }
    return false;
}

static unsigned traits_of(const listing *self, const char *name) {
    static const char *const constants[] = {"0f00000000", "0f80000000", "0f3F800000", "0fBF800000"};
    for (unsigned i = 0; i < COUNT_OF(constants); i++)
        if (!strcmp(name, constants[i])) return 1U << i;
    const instruction *source = source_of(self, name);
    return source ? source->traits : 0;
}

static bool pairs(const listing *self, const instruction *each, unsigned one, unsigned other) {
    unsigned first = traits_of(self, each->operands[0]), second = traits_of(self, each->operands[1]);
    return (first & one && second & other) || (first & other && second & one);
}

static void spread_traits(const listing *self) {
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        VEC_EACH (each, self->code) {
            unsigned given = traits_of(self, each->operands[0]) | traits_of(self, each->operands[1]);
            unsigned own = is(each, "mov.f32") ? given : is(each, "min.f32") && given & ONE ? CAPPED_AT_ONE : 0;
            instruction *last = source_of(self, each->result);
            has_grown |= (own & ~last->traits) != 0;
            last->traits |= own;
        }
    }
}

// A choice between -0 and 1 or -1 gives +0. A clamp from either zero to 1 saturates, which gives +0 for -0, and for a
// NaN even where the minimum comes first.
static bool loses_float(const listing *self, const instruction *each) {
    unsigned given = traits_of(self, each->operands[0]) | traits_of(self, each->operands[1]);
    if (is(each, "max.f32")) return given & MINUS_ZERO || pairs(self, each, ZERO, CAPPED_AT_ONE);
    if (is(each, "selp.f32")) return pairs(self, each, MINUS_ZERO, ONE | MINUS_ONE);
    return each->traits & MINUS_ZERO && each->traits & (ONE | MINUS_ONE); // a choice by branching
}

bool ptx_must_stay_unoptimised(arena *memory, gpu_bytes code) {
    listing self = read_listing(memory, code);
    spread_traits(&self);
    VEC_EACH (each, self.code)
        if (is_joined_wrongly(&self, each) || loses_float(&self, each)) return true;
    return false;
}
