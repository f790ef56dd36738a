// layout.c: places the scalars of a record as a C struct would, and moves them to and from memory.
#include "ir/layout.h"

#include <string.h>

#define AS_INFO(id, text, bytes, stored, computed, is_signed) [IR_AS_##id] = {text, bytes, stored, computed, is_signed},
const ir_storage_info ir_storages[] = {IR_STORAGES(AS_INFO)};

static uint32_t round_up(uint32_t size, uint32_t alignment) { return (size + alignment - 1) / alignment * alignment; }

ir_layout ir_layout_new(arena *memory, const ir_storage *scalars, size_t count) {
    ir_part *parts = NEW_ARRAY(memory, ir_part, count);
    uint32_t end = 0, alignment = 1;
    for (size_t i = 0; i < count; i++) {
        uint32_t bytes = ir_storages[scalars[i]].bytes;
        parts[i] = (ir_part){scalars[i], round_up(end, bytes)};
        end = parts[i].offset + bytes;
        alignment = MAX(alignment, bytes);
    }
    return (ir_layout){parts, (uint32_t)count, round_up(end, alignment)};
}

#define AS_PART(id, ...) [IR_AS_##id] = {IR_AS_##id, 0},

ir_layout ir_layout_of(ir_type type) {
    static const ir_part lone_parts[] = {IR_STORAGES(AS_PART)};
    ir_storage storage = ir_full_storage(type);
    return (ir_layout){&lone_parts[storage], 1, ir_storages[storage].bytes};
}

bool ir_layout_equal(ir_layout a, ir_layout b) {
    if (a.count != b.count || a.bytes != b.bytes) return false;
    for (uint32_t i = 0; i < a.count; i++)
        if (a.parts[i].storage != b.parts[i].storage || a.parts[i].offset != b.parts[i].offset) return false;
    return true;
}

ir_storage ir_full_storage(ir_type type) {
    switch (type) {
    case IR_BOOL: return IR_AS_BOOL;
    case IR_I32: return IR_AS_I32;
    case IR_I64: return IR_AS_I64;
    case IR_F32: return IR_AS_F32;
    case IR_F64: return IR_AS_F64;
    case IR_VOID: break;
    }
    UNREACHABLE();
}

// Inlined once for each storage, so that every copy has a constant size.
static inline ir_scalar load_extended(const void *from, size_t bytes, ir_type stored, bool is_signed) {
    uint64_t bits = 0;
    memcpy(&bits, from, bytes);
    if (stored == IR_BOOL) return (ir_scalar){.i = bits != 0};
    if (stored != IR_I32) return (ir_scalar){.u = bits};
    size_t spare = is_signed ? 32 - 8 * bytes : 0;
    return (ir_scalar){.i = (int32_t)(bits << spare) >> spare};
}

#define AS_LOAD(id, text, bytes, stored, computed, is_signed) \
    case IR_AS_##id: return load_extended(from, bytes, stored, is_signed);

ir_scalar ir_load_scalar(ir_storage storage, const void *from) {
    switch (storage) { IR_STORAGES(AS_LOAD) }
    UNREACHABLE();
}

void ir_store_scalar(ir_storage storage, void *to, ir_scalar value) {
    switch (ir_storages[storage].bytes) {
    case 1: memcpy(to, &value, 1); break;
    case 2: memcpy(to, &value, 2); break;
    case 4: memcpy(to, &value, 4); break;
    default: memcpy(to, &value, 8); break;
    }
}
