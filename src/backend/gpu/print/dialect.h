// dialect.h: what differs between the targets of the printer. Printed code is plain C but for these names, which each
// prelude defines:
//
//     u8 i8 u16 i16 u32 i32 u64 i64 f32 f64, u32x2 u32x4    numbers, and words with members x y z w
//     u32x2_of() u32x4_of()                                 make such words
//     KERNEL(name, lanes, residents)                        an entry's head; 0 residents leaves their number open
//     PARAMS(type), SLOT(n), POSITION                       its params, an argument's number, the rest
//     GROUP, THREAD                                         the numbers of the workgroup and of the thread in it
//     GLOBAL, SHARED, ONLY_READ                             qualify pointers
//     SHARED_ARRAY, TABLE, FUNCTION                         start declarations
//     BARRIER(), LAST_BARRIER(), ANY(vote)                  of the workgroup; ANY may use the shared word `ballot`
//     ATOMIC(how, ...), ATOMIC_CAS(...), PEEK(place)        `how` is add, min or max; all are relaxed
//     fadd_T fsub_T fmul_T fdiv_T sqrt_T bits_T T_of_bits   correctly rounded, and never contracted
//     PIN(constraint, x)                                    keeps the compiler from making x any later
//     OPAQUE(type, x)                                       keeps it from knowing where x comes from
//     HIDDEN(x)                                             an integer, without the compiler knowing how it was made
//     PREFETCH(place)                                       a hint, safe anywhere
//     mulhi_T popcount_T clz_T
//     shuffle_T ballot_of lanes_alike                       of a subgroup, on a device that has shuffles
#pragma once

#include "ir/ir.h"

typedef struct {
    const char *prelude;
    // A faster expression for a pure op than the portable one, in the same notation, or NULL. May itself be NULL.
    const char *(*spell)(const ir_value *op);
    const char *(*spell_in_haste)(const ir_value *op); // the same, and tried first in a brief entry
    // Above this many bytes, shared arrays are parts of `shared_memory`, which the launch must size. 0 for never.
    size_t most_static_shared_bytes;
    const char *keeps_branch; // a statement that stops its arm from running in threads that skip it; may be NULL
    bool has_quick_quotients; // the prelude defines quick_quotient()
    // One thread runs a launch that was lowered for a CPU, task by task, and is given `shared_memory` as an argument.
    // A failure goes to note_failure() with its operands and its entry in the table ENTRY_sites.
    bool is_sequential;
} gpu_dialect;

extern const gpu_dialect gpu_cuda_dialect, gpu_opencl_dialect, gpu_metal_dialect;
extern const char gpu_flag_prelude[], gpu_half_prelude[]; // follow the dialect's
