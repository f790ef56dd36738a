// sort.c: recognises a sort or a binning: a `last` scatter sends each element to its rank. Every place up to their
// count then gets one value, so the value can travel with its key, and no rank need be stored.
// Where the ranks are wanted elsewhere too, the scatter at least has no conflicts to settle.
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "plan/planner.h"

// Beyond these, moving a value in every pass costs more than gathering it once.
enum { MOST_RECORD_BYTES = 16, MOST_VALUE_SCALARS = 8 };

typedef struct {
    const plan *made;
    uint32_t ranks; // the field
    bool is_read_elsewhere;
} survey;

// A target of the keys' own extent is overwritten whole, so it may even be the ranks.
static void survey_read(void *context, const plan_stage *stage, const ir_function *function, const ir_value *read) {
    survey *found = context;
    if (read->index != found->ranks || (function == stage->start && stage->target_extent == stage->domain)) return;
    found->is_read_elsewhere |=
        function != stage->body || !plan_reads_own_element(found->made, read, stage->kernel, stage->domain);
}

static bool reads_ranks(const ir_value *op, void *context) {
    return op->op == IR_READ && op->index == ((const survey *)context)->ranks;
}

// The rank to whose places a `last` scatter sends the elements, or NULL.
static const plan_stage *find_rank(const planner *self, const plan_stage *scatter) {
    if (!plan_replaces_rows(scatter) || scatter->kernel->axes != 1) return NULL;
    VEC_EACH (op, scatter->body->body.code) {
        const ir_value *address = (*op)->op == IR_EMIT ? (*op)->operands[0] : NULL;
        if (!address || address->op != IR_READ) continue;
        const plan_stage *rank = self->producers[address->index];
        if (rank && rank->kernel->mode == IR_MODE_RANK
            && plan_reads_own_element(self->made, address, scatter->kernel, scatter->domain))
            return rank;
    }
    return NULL;
}

bool plan_permutes(const planner *self, const plan_stage *stage) { return find_rank(self, stage); }

static bool keep_value(rewriter *r, const ir_value *op) {
    for (size_t i = 1; op->op == IR_EMIT && i < op->operand_count; i++)
        VEC_PUSH(r->b->memory, (ir_list *)r->context, rewrite_get(r, op->operands[i]));
    return op->op == IR_EMIT;
}

// Yields the key, then the value. Optimised together, the two bodies share what they have in common.
static const ir_function *join(arena *memory, const plan_stage *rank, const plan_stage *scatter) {
    ir_builder b = ir_builder_new(memory);
    ir_list value = {0};
    rewriter keying = rewrite_begin(&b, rank->body, NULL, NULL),
             sending = rewrite_begin(&b, scatter->body, keep_value, &value);
    ir_yield(&b, rewrite_call(&keying, NULL).items[0]);
    rewrite_call(&sending, NULL);
    VEC_EACH (scalar, value) ir_yield(&b, plan_unstored(*scalar));
    return ir_optimize(memory, b.function);
}

static bool is_shift(const ir_value *value, ir_op op, int64_t by) {
    return value->op == op && ir_is_int(value->operands[1], by);
}

// The float that ir_flip_negative() has made a key of, or NULL.
static const ir_value *float_of_key(const ir_value *key) {
    for (size_t side = 0; key->op == IR_XOR && side < 2; side++) {
        const ir_value *bits = key->operands[side], *mask = key->operands[!side];
        if (bits->op == IR_BITCAST && is_shift(mask, IR_USHR, 1)
            && is_shift(mask->operands[0], IR_SHR, ir_type_bits(key->type) - 1)
            && mask->operands[0]->operands[0] == bits)
            return plan_unstored(bits->operands[0]);
    }
    return NULL;
}

// A scalar of the value, from the record that `b` takes as arguments. The record grows if it has to.
static ir_value *unpack(ir_builder *b, ir_list *record, ir_value *scalar) {
    ir_value **args = b->function->body.args.items;
    if (ir_is_const(scalar)) return ir_const(b, scalar->type, scalar->constant);
    if (scalar == float_of_key(record->items[0]))
        return ir_cast(b, IR_BITCAST, scalar->type, ir_flip_negative(b, args[0]));
    for (size_t i = 0; i < record->count; i++)
        if (record->items[i] == scalar) return args[i];
    VEC_PUSH(b->memory, record, scalar);
    return ir_arg(b, scalar->type);
}

static void carry_value(arena *memory, const ir_function *both, plan_stage *scatter) {
    ir_builder unpacking = ir_builder_new(memory);
    ir_list yields = both->body.yields, record = {0};
    VEC_PUSH(memory, &record, yields.items[0]);
    ir_arg(&unpacking, yields.items[0]->type);
    for (size_t i = 1; i < yields.count; i++) ir_yield(&unpacking, unpack(&unpacking, &record, yields.items[i]));
    if (plan_layout_of(memory, record).bytes > MOST_RECORD_BYTES) return;
    ir_function packing = *both;
    packing.body.yields = record;
    scatter->packing = ir_optimize(memory, &packing);
    scatter->unpacking = unpacking.function;
}

bool plan_sort(planner *self, plan_stage *rank, plan_stage *scatter) {
    if (rank->kernel->axes != 1 || find_rank(self, scatter) != rank) return false;
    survey found = {.made = self->made, .ranks = rank->outputs.items[0]};
    plan_each_read(scatter, survey_read, &found);
    if (found.is_read_elsewhere) return false;
    scatter->ranking = rank;
    if (scatter->start->body.yields.count > MOST_VALUE_SCALARS) return true;
    const ir_function *both = join(self->memory, rank, scatter);
    if (!ir_any(&both->body, reads_ranks, &found)) carry_value(self->memory, both, scatter);
    return true;
}
