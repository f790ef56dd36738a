// layout.h: how the scalars of one element lie in memory.
#pragma once

#include "base/arena.h"
#include "ir/ops.h"

// A load gives the stored type, by extending the bytes; a kernel works on the computed type (ir_decode, ir_encode).
// clang-format off
//    id       text       bytes  stored   computed  signed
#define IR_STORAGES(X)                                   \
    X(BOOL,    "bool",    1,     IR_BOOL, IR_BOOL,  false) \
    X(I32,     "i32",     4,     IR_I32,  IR_I32,   true)  \
    X(I64,     "i64",     8,     IR_I64,  IR_I64,   true)  \
    X(F32,     "f32",     4,     IR_F32,  IR_F32,   true)  \
    X(F64,     "f64",     8,     IR_F64,  IR_F64,   true)  \
    X(U32,     "u32",     4,     IR_I32,  IR_I32,   false) \
    X(U8,      "u8",      1,     IR_I32,  IR_I32,   false) \
    X(I8,      "i8",      1,     IR_I32,  IR_I32,   true)  \
    X(U16,     "u16",     2,     IR_I32,  IR_I32,   false) \
    X(I16,     "i16",     2,     IR_I32,  IR_I32,   true)  \
    X(UNORM8,  "unorm8",  1,     IR_I32,  IR_F32,   false) \
    X(UNORM16, "unorm16", 2,     IR_I32,  IR_F32,   false) \
    X(F16,     "f16",     2,     IR_I32,  IR_F32,   false)
// clang-format on

#define IR_AS_STORAGE(id, ...) IR_AS_##id,
typedef enum { IR_STORAGES(IR_AS_STORAGE) } ir_storage;

typedef struct {
    const char *text;
    uint32_t bytes;
    ir_type stored, computed;
    bool is_signed;
} ir_storage_info;
extern const ir_storage_info ir_storages[];

typedef struct {
    ir_storage storage;
    uint32_t offset;
} ir_part;

// Each scalar is aligned to its size, and the whole to the largest. Whoever writes a record zeroes its padding.
typedef struct {
    const ir_part *parts;
    uint32_t count, bytes;
} ir_layout;

ir_layout ir_layout_new(arena *memory, const ir_storage *scalars, size_t count);
ir_layout ir_layout_of(ir_type type); // one scalar at full width
bool ir_layout_equal(ir_layout a, ir_layout b);
ir_storage ir_full_storage(ir_type type);
static inline ir_type ir_stored_type(ir_layout layout, size_t part) {
    return ir_storages[layout.parts[part].storage].stored;
}

// Stored scalars at any alignment. Any byte but 0 is a true Bool. A store keeps a NaN as it is given.
ir_scalar ir_load_scalar(ir_storage storage, const void *from);
void ir_store_scalar(ir_storage storage, void *to, ir_scalar value);
