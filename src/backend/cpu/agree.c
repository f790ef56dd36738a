// agree.c: a loop that tests its position, as in `if x >= k`, first runs for as long as all lanes agree on such tests.
// There they are scalar branches, and loads need no masks. The trip in which lanes differ is left, having changed
// nothing, for the general loop to start from.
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
    if (!e->in_vectors || e->narrow_bits || e->parts == 1 || e->loop != e->outer_loop
        || e->value_count > LARGEST_FUNCTION)
        return NULL;
    if (ir_size(body) > LARGEST_BODY || ir_any(body, has_effect, NULL)) return NULL;
    search self = {.e = e, .is_agreed = NEW_ARRAY(e->memory, bool, e->value_count)};
    ir_any(body, note_test, &self);
    bool *varies = COPY_ARRAY(e->memory, bool, e->varies, e->value_count);
    self.varies = varies;
    ir_find_varying_again(loop, e->uses, self.is_agreed, varies);
    return !varies[loop->id] && ir_any(body, stops_diverging, &self) ? varies : NULL;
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
