// gather.h: stores that go through workgroup memory. Where neighbouring threads store far apart, as with records of an
// odd size, memory takes each of their words as a transaction. So a run of neighbouring records is gathered first, and
// then leaves scalar by scalar, with neighbouring threads storing neighbouring scalars.
#pragma once

#include "lower/gpu/gpu.h"

typedef struct {
    lowering *lowered;
    uint32_t field;
    ir_layout layout, scalar;
    const ir_array *held;
    bool is_padded;
} gathering;

// Whether it pays, if each thread has this many neighbouring records and would store them one by one.
bool gather_pays(ir_layout layout, uint32_t records_a_thread);
gathering gather_begin(lowering *lowered, uint32_t field, uint32_t records, uint32_t records_a_thread);
void gather_put(const gathering *self, ir_value *record, ir_value *const *scalars);
// After a barrier, stores scalar `own + step` of a run, which starts at this record and belongs at this element.
void gather_store(const gathering *self, ir_value *record, ir_value *element, ir_value *own, int64_t step,
                  ir_value *is_wanted);
