// ptx.c: from sm_90 on, the assembler of CUDA 13.0 joins max(max(a, -b), c) of integers into one instruction, and can
// lose the sign. So it does with minima. No way of writing the source avoids that, since the compiler makes such
// chains of its own out of clamped coordinates in a loop.
#include "backend/gpu/drivers/ptx.h"

#include "base/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_FAULTY_TARGET = 90, LONGEST_LINE = 80 };

typedef struct {
    char op[16], result[16], operands[2][16];
} instruction;
typedef VEC(instruction) instructions;

static bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }
static bool is_negation(const instruction *each) { return starts_with(each->op, "neg."); }

static bool matters(const instruction *each) {
    return (is_negation(each) || starts_with(each->op, "min.") || starts_with(each->op, "max.")) && each->op[4] != 'f'
           && !strstr(each->op, "64");
}

static instructions find_those_that_matter(arena *memory, gpu_bytes code) {
    instructions found = {0};
    bool is_faulty = false;
    for (const char *line = code.bytes, *end = line + code.size, *next; line < end; line = next + 1) {
        if (!(next = memchr(line, '\n', (size_t)(end - line)))) break;
        char text[LONGEST_LINE] = "";
        memcpy(text, line, MIN((size_t)(next - line), sizeof text - 1));
        instruction each = {0};
        if (sscanf(text, "%15s %15[^,], %15[^,;], %15[^;]", each.op, each.result, each.operands[0], each.operands[1])
            < 2)
            continue;
        if (!strcmp(each.op, ".target") && starts_with(each.result, "sm_"))
            is_faulty = strtol(each.result + strlen("sm_"), NULL, 10) >= FIRST_FAULTY_TARGET;
        if (is_faulty && matters(&each)) VEC_PUSH(memory, &found, each);
    }
    return found;
}

static const instruction *source_of(const table *defined, const instruction *user, size_t operand) {
    return table_find(defined, user->operands[operand], strlen(user->operands[operand]));
}

static bool takes_negation(const table *defined, const instruction *user) {
    for (size_t i = 0; i < COUNT_OF(user->operands); i++) {
        const instruction *source = source_of(defined, user, i);
        if (source && is_negation(source)) return true;
    }
    return false;
}

bool ptx_must_stay_unoptimised(arena *memory, gpu_bytes code) {
    instructions found = find_those_that_matter(memory, code);
    table defined = {0};
    VEC_EACH (each, found) *table_slot(memory, &defined, each->result, strlen(each->result)) = each;
    VEC_EACH (outer, found) {
        for (size_t i = 0; i < COUNT_OF(outer->operands) && !is_negation(outer); i++) {
            const instruction *inner = source_of(&defined, outer, i);
            if (inner && !strcmp(inner->op, outer->op) && takes_negation(&defined, inner)) return true;
        }
    }
    return false;
}
