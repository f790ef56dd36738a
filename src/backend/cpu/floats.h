// floats.h: ops on scalars and vectors alike, with the meaning that ir/ops.h gives them.
#pragma once

#include "backend/cpu/emit.h"

LLVMValueRef cpu_canonical(const cpu_emitter *e, ir_type type, LLVMValueRef x);
// A minimum or maximum. It costs less for an operand that is quiet: known to be no signalling NaN.
LLVMValueRef cpu_bound(const cpu_emitter *e, bool is_min, ir_type type, const LLVMValueRef *v, const bool *is_quiet);
bool cpu_is_quiet(const cpu_emitter *e, const ir_value *value);
LLVMValueRef cpu_saturate(const cpu_emitter *e, ir_type to, LLVMValueRef x); // converts to an integer
LLVMValueRef cpu_to_half(const cpu_emitter *e, LLVMValueRef x);
LLVMValueRef cpu_from_half(const cpu_emitter *e, LLVMValueRef x);
