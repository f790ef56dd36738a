// banks.c: pads a grid kernel's shared arrays. Workgroup memory has 32 banks, and lanes that meet in one take turns. So
// an array that neighbouring lanes walk by a multiple of a large power of two gets a gap after each such stride.
#include "lower/gpu/team.h"

enum { LEAST_PADDED_BITS = 3, DEEPEST_INDEX = 8 };

// What the index mostly gains from one lane to the next, modulo 2^64. It only steers the padding.
static uint64_t stride_of(const ir_value *index, int depth) {
    if (index->op == IR_LANE || index->op == IR_COORD) return index->index == 0;
    if (!ir_is_pure(index->op) || depth == DEEPEST_INDEX) return 0;
    uint64_t first = stride_of(index->operands[0], depth + 1);
    const ir_value *other = index->operands[index->operand_count - 1];
    switch (index->op) {
    case IR_ADD: return first + stride_of(other, depth + 1);
    case IR_SUB: return first - stride_of(other, depth + 1);
    case IR_MUL: return ir_is_const(other) ? first * other->constant.u : 0;
    case IR_SHL: return ir_is_const(other) ? first << (other->constant.u & 63) : 0;
    case IR_REM:
    case IR_UREM:
    case IR_AND:
    case IR_CONVERT: return first;
    default: return 0;
    }
}

static bool note_stride(const ir_value *op, void *context) {
    int *shifts = context;
    uint32_t stride = ir_has_array(op->op) && op->array->space == IR_SPACE_SHARED ? stride_of(op->operands[0], 0) : 0;
    if (stride && __builtin_ctz(stride) >= LEAST_PADDED_BITS)
        shifts[op->array->id] = MAX(__builtin_ctz(stride), TEAM_SUBGROUP_BITS);
    return false;
}

static bool pad_access(rewriter *r, const ir_value *op) {
    const int *shifts = r->context;
    if (!ir_has_array(op->op) || !shifts[op->array->id]) return false;
    ir_value **operands = rewrite_operands(r, op);
    operands[0] = lower_padded(r->b, operands[0], shifts[op->array->id]);
    return rewrite_with(r, op, operands);
}

const ir_function *lower_gpu_pad_shared(lowering *lowered, const ir_function *body) {
    int *shifts = NEW_ARRAY(lowered->memory, int, body->arrays.count); // 0 for no gaps
    ir_any(&body->body, note_stride, shifts);
    ir_builder b = ir_builder_new(lowered->memory);
    rewriter r = rewrite_begin(&b, body, pad_access, shifts);
    size_t bytes = 0, gaps = 0;
    VEC_EACH (item, body->arrays) {
        ir_array array = **item;
        uint32_t own_gaps = shifts[array.id] ? array.length >> shifts[array.id] : 0;
        array.length += own_gaps;
        gaps += own_gaps;
        bytes += array.space == IR_SPACE_SHARED ? (array.length + 4) * (size_t)array.layout.bytes : 0;
        r.arrays[array.id] = ir_array_new(&b, array);
    }
    if (!gaps || bytes > lowered->target->shared_bytes) return body;
    lower_note(lowered, "shared arrays are padded");
    return rewrite_whole(&r);
}
