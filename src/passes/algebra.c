// algebra.c: the identities. No float op is reassociated or contracted; a NaN may become another NaN.
#include "passes/algebra.h"

#include <math.h>

static ir_value *make(algebra *self, ir_op op, ir_value *x, ir_value *y) {
    return self->make(self, (algebra_term){op, ir_ops[op].result == IR_RESULT_BOOL ? IR_BOOL : x->type, x, y, NULL});
}

static ir_value *make_select(algebra *self, ir_value *condition, ir_value *yes, ir_value *no) {
    return self->make(self, (algebra_term){IR_SELECT, yes->type, condition, yes, no});
}

static ir_value *make_not(algebra *self, ir_value *x) { return make(self, IR_XOR, x, ir_bool(self->b, true)); }

static double real_of(const ir_value *constant) {
    return constant->type == IR_F32 ? constant->constant.f : constant->constant.d;
}

static bool commutes(ir_op op) {
    static const bool table[IR_OP_COUNT] = {
        [IR_ADD] = true,  [IR_MUL] = true,  [IR_MIN] = true,           [IR_MAX] = true,
        [IR_AND] = true,  [IR_OR] = true,   [IR_XOR] = true,           [IR_EQ] = true,
        [IR_NE] = true,   [IR_FADD] = true, [IR_FMUL] = true,          [IR_FMIN] = true,
        [IR_FMAX] = true, [IR_FEQ] = true,  [IR_ADD_OVERFLOWS] = true, [IR_MUL_OVERFLOWS] = true,
    };
    return table[op];
}

algebra_term algebra_normalize(algebra_term term) {
    if (!commutes(term.op) || !ir_is_const(term.x)) return term;
    return (algebra_term){term.op, term.type, term.y, term.x, NULL};
}

static ir_value *with_itself(algebra *self, algebra_term term) {
    switch (term.op) {
    case IR_MIN:
    case IR_MAX:
    case IR_AND:
    case IR_OR:
    case IR_FMIN:
    case IR_FMAX: return term.x;
    case IR_SUB:
    case IR_XOR:
    case IR_NE:
    case IR_LT:
    case IR_ULT:
    case IR_SUB_OVERFLOWS: return ir_int(self->b, term.type, 0);
    case IR_EQ:
    case IR_LE:
    case IR_ULE: return ir_bool(self->b, true);
    default: return NULL;
    }
}

// (x op c) op d is x op (c op d).
static ir_value *regroup(algebra *self, algebra_term term) {
    if (term.x->op != term.op || !ir_is_const(term.x->operands[1])) return NULL;
    return make(self, term.op, term.x->operands[0], make(self, term.op, term.x->operands[1], term.y));
}

// Adding or subtracting a constant can overflow at only one end.
static ir_value *passes_limit(algebra *self, algebra_term term) {
    bool adds = term.op == IR_ADD_OVERFLOWS, rises = (term.y->constant.i > 0) == adds;
    ir_value *end = ir_int(self->b, term.x->type, rises ? ir_type_max(term.x->type) : ir_type_min(term.x->type));
    ir_value *limit = make(self, adds ? IR_SUB : IR_ADD, end, term.y);
    return rises ? make(self, IR_LT, limit, term.x) : make(self, IR_LT, term.x, limit);
}

static ir_value *leaves_range(algebra *self, algebra_term term) {
    ir_type type = term.x->type;
    ir_value *below = make(self, IR_LT, term.x, ir_int(self->b, type, ir_type_min(type) / term.y->constant.i));
    return make(self, IR_OR, below,
                make(self, IR_LT, ir_int(self->b, type, ir_type_max(type) / term.y->constant.i), term.x));
}

static ir_value *with_integer(algebra *self, algebra_term term) {
    int64_t y = term.y->constant.i, ones = term.x->type == IR_BOOL ? 1 : -1;
    switch (term.op) {
    case IR_ADD:
    case IR_XOR: return y == 0 ? term.x : regroup(self, term);
    case IR_SUB: return make(self, IR_ADD, term.x, make(self, IR_SUB, ir_int(self->b, term.type, 0), term.y));
    case IR_MUL: return y == 0 ? term.y : y == 1 ? term.x : regroup(self, term);
    case IR_AND: return y == 0 ? term.y : y == ones ? term.x : regroup(self, term);
    case IR_OR: return y == 0 ? term.x : y == ones ? term.y : regroup(self, term);
    case IR_MIN:
    case IR_MAX: return regroup(self, term);
    case IR_NE:
        return y == 0 && term.x->op == IR_CONVERT && term.x->operands[0]->type == IR_BOOL ? term.x->operands[0] : NULL;
    case IR_DIV: return y == 1 ? term.x : NULL;
    case IR_REM: return y == 1 ? ir_int(self->b, term.type, 0) : NULL;
    case IR_UDIV:
        if (y <= 0 || (y & (y - 1))) return NULL;
        return make(self, IR_USHR, term.x, ir_int(self->b, term.type, __builtin_ctzll((uint64_t)y)));
    case IR_UREM: return y <= 0 || (y & (y - 1)) ? NULL : make(self, IR_AND, term.x, ir_int(self->b, term.type, y - 1));
    case IR_SHL:
    case IR_SHR:
    case IR_USHR: return y == 0 ? term.x : NULL;
    case IR_ADD_OVERFLOWS:
    case IR_SUB_OVERFLOWS: return y == 0 ? ir_bool(self->b, false) : passes_limit(self, term);
    case IR_MUL_OVERFLOWS: return y == 0 || y == 1 ? ir_bool(self->b, false) : y > 0 ? leaves_range(self, term) : NULL;
    default: return NULL;
    }
}

// One comparison does, because it hands over to the constant both for a NaN and for the zero that loses.
static ir_value *bound_by_real(algebra *self, algebra_term term) {
    double y = real_of(term.y);
    if (isnan(y)) return term.x;
    bool is_min = term.op == IR_FMIN, x_wins_ties = y == 0 && is_min != (signbit(y) != 0);
    ir_op order = x_wins_ties ? IR_FLE : IR_FLT;
    return make_select(self, is_min ? make(self, order, term.x, term.y) : make(self, order, term.y, term.x), term.x,
                       term.y);
}

static ir_value *with_real(algebra *self, algebra_term term) {
    double y = real_of(term.y);
    int exponent;
    switch (term.op) {
    case IR_FADD: return y == 0 && signbit(y) ? term.x : NULL;
    case IR_FSUB: return y == 0 && !signbit(y) ? term.x : NULL;
    case IR_FMUL: return y == 1 ? term.x : y == -1 ? make(self, IR_FNEG, term.x, NULL) : NULL;
    case IR_FDIV:
        if (fabs(frexp(y, &exponent)) != 0.5 || exponent < -100 || exponent > 100) return NULL;
        return make(self, IR_FMUL, term.x, ir_real(self->b, term.type, 1 / y));
    case IR_FMIN:
    case IR_FMAX: return bound_by_real(self, term);
    default: return NULL;
    }
}

static ir_value *simplify_select(algebra *self, ir_value *condition, ir_value *yes, ir_value *no) {
    if (yes == no) return yes;
    if (condition->op == IR_XOR && ir_is_int(condition->operands[1], true))
        return make_select(self, condition->operands[0], no, yes);
    if (yes->op == IR_SELECT && yes->operands[0] == condition)
        return make_select(self, condition, yes->operands[1], no);
    if (no->op == IR_SELECT && no->operands[0] == condition) return make_select(self, condition, yes, no->operands[2]);
    if (yes->type != IR_BOOL)
        return ir_is_int(yes, 1) && ir_is_int(no, 0)
                   ? self->make(self, (algebra_term){IR_CONVERT, yes->type, condition, NULL, NULL})
                   : NULL;
    if (ir_is_const(no))
        return no->constant.i ? make(self, IR_OR, make_not(self, condition), yes) : make(self, IR_AND, condition, yes);
    if (ir_is_const(yes))
        return yes->constant.i ? make(self, IR_OR, condition, no) : make(self, IR_AND, make_not(self, condition), no);
    return NULL;
}

static ir_value *simplify_convert(algebra *self, ir_type to, ir_value *x) {
    if (x->type == to) return x;
    if (x->op != IR_CONVERT && x->op != IR_ZERO_EXTEND) return NULL;
    ir_value *source = x->operands[0];
    if (x->op == IR_ZERO_EXTEND) return to == IR_I32 ? source : NULL;
    bool was_exact = source->type == IR_BOOL || (source->type == IR_I32 && x->type == IR_I64);
    return was_exact ? self->make(self, (algebra_term){IR_CONVERT, to, source, NULL, NULL}) : NULL;
}

static bool is_never_nan(const ir_value *x) { return x->op == IR_CONVERT && !ir_is_float(x->operands[0]->type); }

static bool is_whole(const ir_value *x) {
    if (ir_is_const(x)) return real_of(x) == floor(real_of(x));
    if (x->op == IR_SELECT)
        return x->operands[1]->op != IR_SELECT && x->operands[2]->op != IR_SELECT && is_whole(x->operands[1])
               && is_whole(x->operands[2]);
    return x->op == IR_FLOOR || x->op == IR_CEIL || x->op == IR_TRUNC || x->op == IR_RINT || is_never_nan(x);
}

static ir_value *simplify_unary(algebra *self, algebra_term term) {
    ir_value *x = term.x;
    switch (term.op) {
    case IR_CONVERT: return simplify_convert(self, term.type, x);
    case IR_BITCAST: return x->op == IR_BITCAST ? x->operands[0] : NULL;
    case IR_FNEG: return x->op == IR_FNEG ? x->operands[0] : NULL;
    case IR_CANONICAL: return x->op == IR_CANONICAL || is_never_nan(x) ? x : NULL;
    case IR_FLOOR:
    case IR_TRUNC: return is_whole(x) ? x : NULL;
    default: return NULL;
    }
}

ir_value *algebra_simplify(algebra *self, algebra_term term) {
    if (term.op == IR_SELECT) return simplify_select(self, term.x, term.y, term.z);
    if (ir_ops[term.op].arity == 1) return simplify_unary(self, term);
    if (ir_ops[term.op].arity != 2) return NULL;
    if (term.x == term.y) return with_itself(self, term);
    if (!ir_is_const(term.y)) return NULL;
    return ir_is_float(term.y->type) ? with_real(self, term) : with_integer(self, term);
}
