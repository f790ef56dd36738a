// loads.h: the ways to load one part, each of which returns false if it does not apply. None touches a byte outside a
// buffer, whatever inactive lanes hold.
#pragma once

#include "backend/cpu/records.h"

typedef struct {
    cpu_access access;
    const bool *is_wanted; // per word
    LLVMValueRef *words;   // which get a vector each, if wanted
    bool looks_ahead;
} cpu_loading;

bool cpu_load_span(const cpu_emitter *e, cpu_loading *load);
bool cpu_load_by_permuting(const cpu_emitter *e, const cpu_loading *load, const ir_array *array); // a short one
bool cpu_look_up_bytes(const cpu_emitter *e, const cpu_loading *load, const ir_value *op);        // in a table of 256
bool cpu_load_at_offsets(const cpu_emitter *e, const cpu_loading *load);
bool cpu_load_near(const cpu_emitter *e, const cpu_loading *load);
void cpu_gather(const cpu_emitter *e, const cpu_loading *load, bool is_rare);                 // then in the least code
void cpu_fetch_records(const cpu_emitter *e, const cpu_loading *load, LLVMValueRef *records); // from their addresses

// `ops` are a load and what follows it. These are the loads from its array that come before anything could change that.
ir_list cpu_loads_ahead(const cpu_emitter *e, ir_value *const *ops, size_t count);
// Unlike the ways above it loads all parts, and marks what it has loaded for later ops as early.
bool cpu_load_pair(cpu_emitter *e, ir_value *const *ops, size_t count);
