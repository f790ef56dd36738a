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
    char op[16], result[16], operands[2][16], predicate[16];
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

static bool is_order(const instruction *each) {
    return (starts_with(each->op, "setp.l") || starts_with(each->op, "setp.g")) && strstr(each->op, "f32");
}

static bool matters(const instruction *each) {
    return (is_negation(each) || is_extremum(each) || is(each, "mov.f32") || is(each, "selp.f32") || is_order(each))
           && !strstr(each->op, "64");
}

static listing read_listing(arena *memory, gpu_bytes code) {
    listing self = {0};
    for (const char *line = code.bytes, *end = line + code.size, *next; line < end; line = next + 1) {
        if (!(next = memchr(line, '\n', (size_t)(end - line)))) break;
        char text[LONGEST_LINE] = "";
        memcpy(text, line, MIN((size_t)(next - line), sizeof text - 1));
        instruction each = {0};
        int fields = sscanf(text, "%15s %15[^,], %15[^,;], %15[^,;], %15[^;]", each.op, each.result, each.operands[0],
                            each.operands[1], each.predicate);
        if (fields < 2) continue;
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

static unsigned given_to(const listing *self, const instruction *each) {
    return traits_of(self, each->operands[0]) | traits_of(self, each->operands[1]);
}

static bool pairs(const listing *self, const instruction *each, unsigned one, unsigned other) {
    unsigned first = traits_of(self, each->operands[0]), second = traits_of(self, each->operands[1]);
    return (first & one && second & other) || (first & other && second & one);
}

// Whether it may be `extremum` with such a constant, or a choice that gives way to it for a NaN as that does.
static bool bounds_by(const listing *self, const instruction *each, const char *extremum, unsigned constant) {
    if (is(each, extremum)) return given_to(self, each) & constant;
    const instruction *test = is(each, "selp.f32") ? source_of(self, each->predicate) : NULL;
    return test && given_to(self, test) & (constant == ONE ? ONE : ZERO | MINUS_ZERO)
           && traits_of(self, each->operands[!strstr(test->op, "u.")]) & constant;
}

static void spread_traits(const listing *self) {
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        VEC_EACH (each, self->code) {
            unsigned own = is(each, "mov.f32")                     ? given_to(self, each)
                           : bounds_by(self, each, "min.f32", ONE) ? CAPPED_AT_ONE
                                                                   : 0;
            instruction *last = source_of(self, each->result);
            has_grown |= (own & ~last->traits) != 0;
            last->traits |= own;
        }
    }
}

// A clamp from either zero to 1 saturates, which gives +0 for -0, and for a NaN even where the minimum comes first.
static bool is_saturated_wrongly(const listing *self, const instruction *each) {
    return bounds_by(self, each, "max.f32", MINUS_ZERO)
           || (bounds_by(self, each, "max.f32", ZERO) && given_to(self, each) & CAPPED_AT_ONE);
}

// A choice between -0 and 1 or -1, by an instruction or by branching, gives +0.
static bool loses_sign(const listing *self, const instruction *each) {
    if (is(each, "selp.f32")) return pairs(self, each, MINUS_ZERO, ONE | MINUS_ONE);
    return each->traits & MINUS_ZERO && each->traits & (ONE | MINUS_ONE);
}

bool ptx_must_stay_unoptimised(arena *memory, gpu_bytes code) {
    listing self = read_listing(memory, code);
    spread_traits(&self);
    VEC_EACH (each, self.code)
        if (is_joined_wrongly(&self, each) || is_saturated_wrongly(&self, each) || loses_sign(&self, each)) return true;
    return false;
}
