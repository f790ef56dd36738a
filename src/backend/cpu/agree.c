// agree.c: a loop that tests its position, as in `if x >= k`, first runs for as long as all lanes agree on such tests.
// There they are scalar branches, and loads need no masks. The trip in which lanes differ is left, having changed
// nothing, for the general loop to start from. A count that follows from the position, as that of a window cut at the
// ends does, is such a test too.
#include "analysis/uniform.h"
#include "backend/cpu/ends.h"
#include "lower/failure_key.h"

enum { DEEPEST_POSITION = 6, LARGEST_BODY = 200, LARGEST_FUNCTION = 4096 };

typedef struct {
    const cpu_emitter *e;
    bool *is_agreed;
    const bool *varies;
} search;

static bool is_position(const cpu_emitter *e, const ir_value *value, int depth) {
    if (!cpu_varies(e, value) || value == e->element) return true;
    bool is_linear = value->op == IR_ADD || value->op == IR_SUB || value->op == IR_MUL || value->op == IR_SHL;
    return is_linear && depth < DEEPEST_POSITION && is_position(e, value->operands[0], depth + 1)
           && is_position(e, value->operands[1], depth + 1);
}

// Of the ops that bounds are made of, none takes neighbours far apart.
static bool makes_bounds(ir_op op) {
    return op == IR_ADD || op == IR_SUB || op == IR_MUL || op == IR_MIN || op == IR_MAX || op == IR_CONVERT
           || op == IR_SELECT || ir_compares_integers(op) || ir_tests_overflow(op);
}

static bool follows_position(const cpu_emitter *e, const ir_value *value, int depth) {
    if (!cpu_varies(e, value) || value == e->element) return true;
    bool follows = makes_bounds(value->op) && depth < DEEPEST_POSITION;
    for (size_t i = 0; follows && i < value->operand_count; i++)
        follows = follows_position(e, value->operands[i], depth + 1);
    return follows;
}

bool cpu_counts_by_position(const cpu_emitter *e, const ir_value *loop) {
    VEC_EACH (op, loop->blocks[0]->code)
        if ((*op)->op == IR_UNTIL && cpu_varies(e, *op)) return false;
    return cpu_varies(e, loop->operands[0]) && follows_position(e, loop->operands[0], 0);
}

static bool note_test(const ir_value *op, void *context) {
    search *self = context;
    if (op->op != IR_LT && op->op != IR_LE && op->op != IR_ULT && op->op != IR_ULE) return false;
    const ir_value *left = op->operands[0], *right = op->operands[1];
    self->is_agreed[op->id] = cpu_varies(self->e, left) != cpu_varies(self->e, right) && is_position(self->e, left, 0)
                              && is_position(self->e, right, 0);
    return false;
}

// A flag may as well be raised twice.
static bool has_effect(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_FAIL ? !ir_is_int(op->operands[0], LOWER_KEY_FLAGGED) : ir_ops[op->op].acts;
}

static bool stops_diverging(const ir_value *op, void *context) {
    const search *self = context;
    const ir_value *condition = op->op == IR_IF || op->op == IR_SELECT ? op->operands[0] : NULL;
    return condition && cpu_varies(self->e, condition) && !self->varies[condition->id];
}

const bool *cpu_varying_in_agreement(const cpu_emitter *e, const ir_value *loop) {
    const ir_block *body = loop->blocks[0];
    if (!e->in_vectors || e->narrow_bits || e->parts == 1 || e->agreeing || e->value_count > LARGEST_FUNCTION)
        return NULL;
    bool counts_by_position = cpu_counts_by_position(e, loop);
    if (e->loop != e->outer_loop && !counts_by_position) return NULL;
    if (ir_size(body) > LARGEST_BODY || ir_any(body, has_effect, NULL)) return NULL;
    search self = {.e = e, .is_agreed = NEW_ARRAY(e->memory, bool, e->value_count)};
    ir_any(body, note_test, &self);
    self.is_agreed[loop->id] = counts_by_position;
    bool *varies = COPY_ARRAY(e->memory, bool, e->varies, e->value_count);
    self.varies = varies;
    ir_find_varying_again(loop, e->uses, self.is_agreed, varies);
    return !varies[loop->id] && (counts_by_position || ir_any(body, stops_diverging, &self)) ? varies : NULL;
}

LLVMValueRef cpu_agreed_count(const cpu_emitter *e, const ir_value *count) {
    if (!cpu_varies(e, count)) return cpu_scalar(e, count);
    LLVMValueRef most = cpu_int_like(cpu_vector(e, count, 0), ir_type_max(count->type)), least = most;
    for (unsigned part = 0; part < e->parts; part++) {
        LLVMValueRef operands[] = {least, cpu_blend(e, e->mask.parts[part], cpu_vector(e, count, part), most)};
        least = cpu_compute(e, IR_MIN, count->type, count->type, operands);
    }
    return cpu_overloaded(e, "llvm.vector.reduce.smin", &least, 1);
}

void cpu_emit_agreed_test(cpu_emitter *e, const ir_value *op) {
    const cpu_lanes *parts = e->values[op->operands[cpu_varies(e, op->operands[1])]->id].parts;
    LLVMValueRef agree = LLVMConstAllOnes(cpu_int_type(e, 1)), outcome = NULL;
    for (unsigned part = 0; part < e->parts; part++) {
        if (!parts[part].offsets) {
            agree = outcome = LLVMConstNull(cpu_int_type(e, 1));
            break;
        }
        cpu_verdict own = cpu_test_ends(e, op, cpu_ends_of(e, &parts[part], part));
        if (!outcome) outcome = own.outcome;
        agree = LLVMBuildAnd(e->b, agree, own.is_agreed, "");
        agree = LLVMBuildAnd(e->b, agree, LLVMBuildICmp(e->b, LLVMIntEQ, own.outcome, outcome, ""), "");
    }
    cpu_continue_if(e, e->agreeing, agree);
    e->values[op->id].scalar = outcome;
}
