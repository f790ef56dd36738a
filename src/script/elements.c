// elements.c: each loop is written once, and compiled for each element type.
#include "script/elements.h"

#include "ir/meaning.h"

#define FOR_TYPE(type, function, ...)                     \
    (type == GRID_F32   ? function(GRID_F32, __VA_ARGS__) \
     : type == GRID_F64 ? function(GRID_F64, __VA_ARGS__) \
     : type == GRID_I32 ? function(GRID_I32, __VA_ARGS__) \
     : type == GRID_U32 ? function(GRID_U32, __VA_ARGS__) \
                        : function(GRID_INT, __VA_ARGS__))

IR_INLINE bool narrow_to(grid_type type, ir_scalar value, ir_scalar *narrow) {
    switch (type) {
    case GRID_F32: *narrow = ir_round(IR_F32, value.d); return true;
    case GRID_I32: *narrow = ir_wrap(IR_I32, value.u); return narrow->i == value.i;
    case GRID_U32: *narrow = ir_wrap(IR_I32, value.u); return value.u <= UINT32_MAX;
    case GRID_BOOL: *narrow = value; return value.u <= 1;
    default: *narrow = value; return true;
    }
}

bool script_narrow(grid_type type, ir_scalar value, ir_scalar *narrow) { return narrow_to(type, value, narrow); }

IR_INLINE size_t store_all(grid_type type, void *elements, const ir_scalar *values, size_t count) {
    size_t bytes = script_element_bytes(type);
    for (size_t i = 0; i < count; i++) {
        ir_scalar narrow;
        if (!narrow_to(type, values[i], &narrow)) return i;
        __builtin_memcpy((char *)elements + i * bytes, &narrow, bytes);
    }
    return count;
}

size_t script_store_elements(grid_type type, void *elements, const ir_scalar *values, size_t count) {
    return FOR_TYPE(type, store_all, elements, values, count);
}

IR_INLINE ir_scalar load_one(grid_type type, const void *elements, size_t index) {
    switch (type) {
    case GRID_F32: return (ir_scalar){.d = ((const float *)elements)[index]};
    case GRID_I32: return (ir_scalar){.i = ((const int32_t *)elements)[index]};
    case GRID_U32: return (ir_scalar){.u = ((const uint32_t *)elements)[index]};
    default: return ((const ir_scalar *)elements)[index];
    }
}

IR_INLINE void load_all(grid_type type, const void *elements, ir_scalar *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = load_one(type, elements, i);
}

void script_load_elements(grid_type type, const void *elements, ir_scalar *values, size_t count) {
    FOR_TYPE(type, load_all, elements, values, count);
}

IR_INLINE size_t sum_all(grid_type type, const void *elements, size_t count, ir_scalar *total) {
    double real = 0;
    int64_t whole = 0;
    size_t index = 0;
    for (int64_t next; index < count; index++) {
        ir_scalar value = load_one(type, elements, index);
        if (script_is_real(type))
            real += value.d;
        else if (__builtin_add_overflow(whole, value.i, &next))
            break;
        else
            whole = next;
    }
    *total = script_is_real(type) ? (ir_scalar){.d = real} : (ir_scalar){.i = whole};
    return index;
}

size_t script_sum_elements(grid_type type, const void *elements, size_t count, ir_scalar *total) {
    return FOR_TYPE(type, sum_all, elements, count, total);
}
