// subnormals.c: for a device that flushes subnormals to zero. Each thread notes, without a branch, whenever a subnormal
// comes in, or a result is so small that flushing may have changed it, and raises the flag at its end. So a launch that
// stays clean has the exact bits. All tests are on the bits, which no device flushes.
#include "backend/gpu/print/printer.h"
#include "lower/failure_key.h"
#include "passes/rewrite.h"

typedef struct {
    const ir_array *doubt; // a variable
    bool is_used;
} watcher;

static int fraction_bits(ir_type type) { return type == IR_F32 ? 23 : 52; }

static ir_value *magnitude(ir_builder *b, ir_value *real) {
    ir_type bits = ir_integer_like(real->type);
    return ir_binary_int(b, IR_AND, ir_cast(b, IR_BITCAST, bits, real), ir_type_max(bits));
}

static ir_value *is_nonzero(ir_builder *b, ir_value *real) { return ir_binary_int(b, IR_NE, magnitude(b, real), 0); }

// Whether it is smaller than the least normal number times two to this power.
static ir_value *is_below(ir_builder *b, ir_value *real, int power) {
    return ir_binary_int(b, IR_LT, magnitude(b, real), (int64_t)(power + 1) << fraction_bits(real->type));
}

static ir_value *both(ir_builder *b, ir_value *x, ir_value *y) { return ir_binary(b, IR_AND, x, y); }

static void doubt(rewriter *r, ir_value *condition) {
    watcher *self = r->context;
    if (ir_is_int(condition, 0)) return;
    ir_value *zero = ir_i32(r->b, 0);
    ir_store(r->b, self->doubt, zero, ir_binary(r->b, IR_OR, ir_load(r->b, self->doubt, zero, 0), condition));
    self->is_used = true;
}

static void doubt_if_subnormal(rewriter *r, ir_value *value) {
    if (ir_is_float(value->type)) doubt(r, both(r->b, is_below(r->b, value, 0), is_nonzero(r->b, value)));
}

// Given that no operand is subnormal and that the result is tiny, whether the exact one may be other than zero.
static ir_value *may_be_nonzero(ir_builder *b, ir_op op, ir_value *const *x) {
    ir_type type = x[0]->type;
    switch (op) {
    case IR_FADD:
    case IR_FSUB: return ir_binary(b, IR_NE, magnitude(b, x[0]), magnitude(b, x[1]));
    case IR_FMUL: return both(b, is_nonzero(b, x[0]), is_nonzero(b, x[1]));
    case IR_FDIV:
        return both(b, is_nonzero(b, x[0]),
                    ir_binary(b, IR_NE, magnitude(b, x[1]), magnitude(b, ir_real(b, type, __builtin_inf()))));
    case IR_FMA: // what cancels a larger addend leaves a multiple of twice the least normal number
        return both(b, may_be_nonzero(b, IR_FMUL, x), is_below(b, x[2], 2 * fraction_bits(type) + 4));
    default: return is_nonzero(b, x[0]);
    }
}

static void watch_result(rewriter *r, ir_op op, ir_value *const *operands, ir_value *result) {
    doubt(r, both(r->b, is_below(r->b, result, 1), may_be_nonzero(r->b, op, operands)));
}

static void watch_float_atomic(rewriter *r, const ir_value *op) {
    ir_value *terms[] = {ir_load(r->b, rewrite_array(r, op->array), rewrite_get(r, op->operands[0]), op->part),
                         rewrite_get(r, op->operands[1])};
    doubt_if_subnormal(r, terms[0]);
    watch_result(r, IR_FADD, terms, ir_binary(r->b, IR_FADD, terms[0], terms[1]));
}

static void raise_flag(rewriter *r) {
    const watcher *self = r->context;
    ir_builder *b = r->b;
    ir_region if_doubtful = ir_begin_if(b, ir_load(b, self->doubt, ir_i32(b, 0), 0));
    if_doubtful.op->rare = true;
    ir_value *zero = ir_i64(b, 0), *operands[] = {ir_i64(b, LOWER_KEY_FLAGGED), zero, zero, zero};
    ir_emit(b, (ir_value){.op = IR_FAIL}, operands, COUNT_OF(operands));
    ir_end(b, if_doubtful);
}

static void watch_constants(rewriter *r, ir_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (ir_is_const(values[i])) doubt_if_subnormal(r, rewrite_get(r, values[i]));
}

static bool can_underflow(const ir_value *op) {
    if (op->op == IR_CONVERT) return op->type == IR_F32 && op->operands[0]->type == IR_F64;
    return op->op == IR_FADD || op->op == IR_FSUB || op->op == IR_FMUL || op->op == IR_FDIV || op->op == IR_FMA;
}

static bool comes_in(const ir_value *op) {
    if (op->op == IR_LOAD) return op->array->space != IR_SPACE_LOCAL;
    return op->op == IR_PARAM || op->op == IR_BITCAST;
}

static bool watch_op(rewriter *r, const ir_value *op) {
    watch_constants(r, op->operands, op->operand_count);
    for (size_t i = 0; i < 2 && op->blocks[i]; i++)
        watch_constants(r, op->blocks[i]->yields.items, op->blocks[i]->yields.count);
    if (op->op == IR_ATOMIC && ir_is_float(op->operands[1]->type)) watch_float_atomic(r, op);
    // Flushing may have made a long loop miss its end.
    if (op->op == IR_LEAST && ((watcher *)r->context)->is_used) raise_flag(r);
    rewrite_copy(r, op);
    if (comes_in(op)) doubt_if_subnormal(r, rewrite_get(r, op));
    if (can_underflow(op)) watch_result(r, op->op, rewrite_operands(r, op), rewrite_get(r, op));
    return true;
}

const ir_function *gpu_flag_subnormals(arena *memory, const ir_function *code) {
    ir_builder b = ir_builder_new(memory);
    watcher self = {.doubt = ir_local(&b, IR_BOOL, 1)};
    rewriter r = rewrite_begin(&b, code, watch_op, &self);
    ir_store(&b, self.doubt, ir_i32(&b, 0), ir_bool(&b, false));
    rewrite_whole(&r);
    raise_flag(&r);
    return self.is_used ? b.function : code;
}
