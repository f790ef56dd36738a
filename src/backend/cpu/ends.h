// ends.h: tests in which one operand varies, made in scalars.
#pragma once

#include "backend/cpu/emit.h"

typedef struct {
    LLVMValueRef low, high;
} cpu_ends;

typedef struct {
    LLVMValueRef outcome, is_agreed; // the first means nothing unless the second holds
} cpu_verdict;

cpu_ends cpu_ends_of(const cpu_emitter *e, const cpu_lanes *pattern, unsigned part); // in all parts
// With a scalar in place of the operand that varies.
LLVMValueRef cpu_test_at(const cpu_emitter *e, const ir_value *test, LLVMValueRef position);
cpu_verdict cpu_test_ends(const cpu_emitter *e, const ir_value *test, cpu_ends ends); // of a comparison
// False unless the condition joins comparisons of patterns, or of likely ones.
bool cpu_guess_verdict(const cpu_emitter *e, const ir_value *test, unsigned part, cpu_verdict *verdict);
