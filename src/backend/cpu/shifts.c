// shifts.c: a float address such as coord() + offset. Each lane rounds its own sum, but the lanes still floor to
// consecutive integers if no sum is rounded at all, or if none comes near a whole number. Scalars can tell.
#include "analysis/affine.h"
#include "backend/cpu/emit.h"

enum {
    MOST_STEPS = 6,
    LARGEST_TERM = 1 << 14, // of the position, and of all offsets together: sums keep 8 bits after the point
    EXACT_FRACTIONS = 256,
};
static const double MARGIN = 1.0 / 64; // more than all the roundings add up to

// While `guard` holds, each lane is position + offset, exactly or else within the margin.
typedef struct {
    cpu_lanes position;
    LLVMValueRef offset, magnitude, is_exact; // the sum of the offsets; that of their sizes
    LLVMValueRef guard;
} shifted;

static LLVMValueRef real(const cpu_emitter *e, ir_op op, LLVMValueRef x, LLVMValueRef y) {
    return cpu_compute(e, op, IR_F32, op == IR_FEQ || op == IR_FLT ? IR_BOOL : IR_F32, (LLVMValueRef[]){x, y});
}

static LLVMValueRef number(const cpu_emitter *e, double value) {
    return cpu_constant(e, IR_F32, ir_make_real(IR_F32, value));
}

static void require(const cpu_emitter *e, shifted *self, LLVMValueRef condition) {
    self->guard = LLVMBuildAnd(e->b, self->guard, condition, "");
}

static bool start_at(const cpu_emitter *e, const ir_value *integer, unsigned part, shifted *self) {
    if (integer->type != IR_I32 || !e->values[integer->id].parts[part].offsets) return false;
    LLVMValueRef yes = LLVMConstAllOnes(cpu_int_type(e, 1));
    *self = (shifted){e->values[integer->id].parts[part], number(e, 0), number(e, 0), yes, yes};
    require(e, self, cpu_lies_between(e, &self->position, part, cpu_i32(e, -LARGEST_TERM), cpu_i32(e, LARGEST_TERM)));
    return true;
}

static void shift_by(const cpu_emitter *e, shifted *self, ir_op op, LLVMValueRef term) {
    LLVMValueRef scaled = real(e, IR_FMUL, term, number(e, EXACT_FRACTIONS));
    self->is_exact = LLVMBuildAnd(e->b, self->is_exact, real(e, IR_FEQ, real(e, IR_FLOOR, scaled, NULL), scaled), "");
    self->magnitude = real(e, IR_FADD, self->magnitude, real(e, IR_FABS, term, NULL));
    self->offset = real(e, op, self->offset, term);
}

// What the guard lets through is small, so that this conversion need not saturate.
static LLVMValueRef floor_to_int(const cpu_emitter *e, LLVMValueRef value) {
    return LLVMBuildFreeze(e->b, LLVMBuildFPToSI(e->b, real(e, IR_FLOOR, value, NULL), cpu_int_type(e, 32), ""), "");
}

// A bound that all lanes stay a whole step away from changes nothing.
static void keep_clear_of(const cpu_emitter *e, shifted *self, unsigned part, LLVMValueRef bound, bool is_upper) {
    LLVMValueRef room = real(e, IR_FSUB, bound, self->offset);
    require(e, self, real(e, IR_FLT, real(e, IR_FABS, room, NULL), number(e, 4 * LARGEST_TERM)));
    LLVMValueRef limit = LLVMBuildAdd(e->b, floor_to_int(e, room), cpu_i32(e, is_upper ? -1 : 2), "");
    require(e, self, cpu_lies_between(e, &self->position, part, is_upper ? NULL : limit, is_upper ? limit : NULL));
}

static bool follow(const cpu_emitter *e, const ir_value *op, unsigned part, int steps, shifted *self) {
    if (op->type != IR_F32 || !ir_is_pure(op->op) || !cpu_varies(e, op) || steps > MOST_STEPS) return false;
    if (op->op == IR_CONVERT) return start_at(e, op->operands[0], part, self);
    bool is_select = ir_is_lower_bound(op), adds = op->op == IR_FADD || op->op == IR_FSUB;
    if (!is_select && !adds && op->op != IR_FMIN && op->op != IR_FMAX) return false;
    ir_value *const *pair = op->operands + is_select;
    size_t side = !cpu_varies(e, pair[0]);
    if (cpu_varies(e, pair[!side]) || (side && op->op == IR_FSUB) || !follow(e, pair[side], part, steps + 1, self))
        return false;
    if (adds)
        shift_by(e, self, op->op, cpu_scalar(e, pair[!side]));
    else
        keep_clear_of(e, self, part, cpu_scalar(e, pair[!side]), op->op == IR_FMIN);
    return true;
}

void cpu_guess_shift(const cpu_emitter *e, const ir_value *op, unsigned part, cpu_lanes *result) {
    shifted self;
    const ir_value *floored = op->operands[0];
    if (op->op != IR_CONVERT || op->type != IR_I32 || floored->op != IR_FLOOR
        || !follow(e, floored->operands[0], part, 0, &self))
        return;
    LLVMValueRef fraction = real(e, IR_FSUB, self.offset, real(e, IR_FLOOR, self.offset, NULL));
    LLVMValueRef from_half = real(e, IR_FABS, real(e, IR_FSUB, fraction, number(e, 0.5)), NULL);
    require(e, &self, LLVMBuildOr(e->b, self.is_exact, real(e, IR_FLT, from_half, number(e, 0.5 - MARGIN)), ""));
    require(e, &self, real(e, IR_FLT, self.magnitude, number(e, LARGEST_TERM)));
    cpu_lanes *likely = NEW(e->memory, cpu_lanes);
    *likely = cpu_moved_by(e, self.position, floor_to_int(e, self.offset));
    result->likely = likely;
    result->guard = self.guard;
}
