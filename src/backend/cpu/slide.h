// slide.h: a stencil's loads along a row, as a window that slides with the foreach. Each trip loads only the vectors
// that enter it, and shuffles the rest out of those that it carries.
#pragma once

#include "backend/cpu/emit.h"

typedef VEC(struct cpu_window) cpu_windows;

// Before a loop of unmasked trips, the first of which starts at `first` and runs only if `runs` holds.
cpu_windows cpu_find_windows(cpu_emitter *e, const ir_block *body, LLVMValueRef first, LLVMValueRef runs);
void cpu_carry_windows(const cpu_emitter *e, cpu_windows windows, cpu_cycle *cycle); // among its phis
bool cpu_load_from_window(cpu_emitter *e, const ir_value *load);                     // unless it is in none
void cpu_close_windows(const cpu_emitter *e, cpu_windows windows);
