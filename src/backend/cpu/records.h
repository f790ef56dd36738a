// records.h: records as the vectoriser moves them: cut into words of one size, whatever scalars they hold.
#pragma once

#include "backend/cpu/emit.h"

// One part's access to an array.
typedef struct {
    LLVMValueRef base; // the array's address
    ir_layout layout;
    bool may_be_long, is_scratch;
    LLVMTypeRef word;
    unsigned word_bytes, words; // of a record
    cpu_lanes index;
    LLVMValueRef mask;
} cpu_access;

cpu_access cpu_access_to(cpu_emitter *e, const ir_array *array); // without its index
cpu_access cpu_access_of(cpu_emitter *e, const ir_value *op, unsigned part);
// The address of a record, or those of a vector of them.
LLVMValueRef cpu_record_at(const cpu_emitter *e, const cpu_access *access, LLVMValueRef index);
LLVMValueRef cpu_word_at(const cpu_emitter *e, const cpu_access *access, LLVMValueRef index, unsigned word);

// The address of each lane's record. An idle lane gets `idle` or, if that is NULL, the first record's.
void cpu_find_records(const cpu_emitter *e, const cpu_access *access, LLVMValueRef idle, LLVMValueRef *records);
LLVMValueRef cpu_load_words(const cpu_emitter *e, const cpu_access *access, LLVMValueRef address, size_t count,
                            LLVMValueRef condition); // which may be NULL

void cpu_store_where(const cpu_emitter *e, LLVMValueRef words, LLVMValueRef address, LLVMValueRef condition);
LLVMValueRef *cpu_words_to_store(cpu_emitter *e, const ir_value *store, unsigned part); // padding too

// These work on scalars and vectors alike. `words` has a place for each word of a record.
LLVMValueRef cpu_unpack(const cpu_emitter *e, const cpu_access *access, ir_part part, const LLVMValueRef *words);
void cpu_pack(const cpu_emitter *e, const cpu_access *access, ir_part part, LLVMValueRef stored, LLVMValueRef *words);

void cpu_want_part(const cpu_access *access, uint32_t part, bool *is_wanted); // marks the words that hold it
// loads.c: the wanted words of the load's array at another index, with all lanes active.
void cpu_load_lanes(cpu_emitter *e, const ir_value *op, cpu_lanes index, const bool *is_wanted, LLVMValueRef *words);

// The consecutive records that the lanes of a pattern fall in.
typedef struct {
    LLVMValueRef address;
    int32_t first; // the least offset
    unsigned records;
    const int32_t *lane_of;   // per record: the lane at it, or -1
    bool is_in_order;         // the lanes are at consecutive records
    bool is_shared, is_dense; // some record by two lanes; every record is some lane's
} cpu_span;
bool cpu_find_span(const cpu_emitter *e, const cpu_access *access, cpu_span *span);
LLVMValueRef cpu_span_address(const cpu_emitter *e, const cpu_access *access, int32_t offset);
// The length of a condition for so many words. LLVM would hand one of any length but a power of two from block to
// block bit by bit, as when it is hoisted out of a loop.
unsigned cpu_condition_length(unsigned words);
// For each word, and false from there up to that length.
LLVMValueRef cpu_span_condition(const cpu_emitter *e, const cpu_access *access, const cpu_span *span);
// Narrow words are moved several to an I32.
static inline unsigned cpu_words_packed(unsigned word_bytes) { return MAX(4 / word_bytes, 1); }
// Whether a masked access to its words is one instruction.
bool cpu_masks_words(const cpu_emitter *e, const cpu_access *access);

bool cpu_can_permute(const cpu_emitter *e);
LLVMValueRef cpu_permute(const cpu_emitter *e, LLVMValueRef words, LLVMValueRef lanes); // by a vector of I32s
LLVMValueRef cpu_permute_among(const cpu_emitter *e, const LLVMValueRef *vectors, unsigned count, LLVMValueRef index);

// transpose.c. In place, between a vector for each word of the lanes' records and the vectors that those records fill
// in memory.
void cpu_deinterleave(const cpu_emitter *e, LLVMValueRef *vectors, unsigned words);
void cpu_interleave(const cpu_emitter *e, LLVMValueRef *vectors, unsigned words);
// The lanes at `sources`, counted through all the vectors. Each further vector that is needed costs one shuffle.
LLVMValueRef cpu_pick_lanes(const cpu_emitter *e, const LLVMValueRef *vectors, unsigned count, const int32_t *sources);
// Cuts a long vector into those of the usual length.
LLVMValueRef *cpu_cut(const cpu_emitter *e, LLVMValueRef all, unsigned count);

// spread.c: a word for each part, or NULL unless the load is one that they had better make together.
LLVMValueRef *cpu_load_spread(cpu_emitter *e, const ir_value *load);
// columns.c: the words of each part, or NULL unless the load walks along rows.
LLVMValueRef *cpu_load_column(cpu_emitter *e, const ir_value *load);
bool cpu_store_column(cpu_emitter *e, const ir_value *store); // likewise

// stores.c: each lane's words to its address. Spoils `words`.
void cpu_store_records(const cpu_emitter *e, const cpu_access *access, LLVMValueRef *words,
                       const LLVMValueRef *records);
// runs.c. `ops` are an access and what follows it. Each deals with it and with those beside it, or returns false.
bool cpu_load_run(cpu_emitter *e, ir_value *const *ops, size_t count);
bool cpu_store_run(cpu_emitter *e, ir_value *const *ops, size_t count);
