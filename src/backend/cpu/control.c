// control.c: ifs and loops. Where the lanes agree these are plain branches. Where they may not, both arms run under
// masks, and a loop runs until its last lane is done; whatever no lane needs is skipped.
#include "analysis/cost.h"
#include "backend/cpu/emit.h"

enum { CHEAPEST_SKIPPED = 12 }; // a cheaper arm costs less than the branch around it

typedef struct {
    LLVMValueRef *items;
    size_t count;
} slots;

// The values that `given` would put in `holders`, one for each of their slots.
static slots get_slots(const cpu_emitter *e, ir_list holders, ir_value *const *given) {
    slots all = {NEW_ARRAY(e->memory, LLVMValueRef, holders.count * e->parts), 0};
    for (size_t i = 0; i < holders.count; i++)
        for (unsigned slot = 0; slot < cpu_slot_count(e, holders.items[i]); slot++)
            all.items[all.count++] = cpu_get_slot(e, holders.items[i], given[i], slot);
    return all;
}

static void set_slots(const cpu_emitter *e, ir_list holders, slots values) {
    size_t next = 0;
    VEC_EACH (holder, holders)
        for (unsigned slot = 0; slot < cpu_slot_count(e, *holder) && next < values.count; slot++)
            cpu_set_slot(e, *holder, slot, values.items[next++]);
}

static slots emit_arm(cpu_emitter *e, const ir_value *op, size_t arm) {
    cpu_emit_block(e, op->blocks[arm]);
    return get_slots(e, op->results, op->blocks[arm]->yields.items);
}

static void emit_agreed_if(cpu_emitter *e, const ir_value *op) {
    LLVMValueRef condition = cpu_scalar(e, op->operands[0]);
    // LLVM branches on each half of an `and` in turn, and a check's guard may be unpredictable.
    const ir_value *test = op->rare ? ir_unguarded(op->operands[0]) : op->operands[0];
    if (test != op->operands[0])
        condition = LLVMBuildSelect(e->b, cpu_scalar(e, test), condition, cpu_int_like(condition, 0), "");
    cpu_branch branch = cpu_fork(e, condition, op->rare ? CPU_UNLIKELY : CPU_EITHER);
    slots yes = emit_arm(e, op, 0);
    cpu_fork_else(e, &branch);
    slots no = emit_arm(e, op, 1);
    cpu_join(e, &branch);
    for (size_t i = 0; i < yes.count; i++) yes.items[i] = cpu_merge(e, &branch, yes.items[i], no.items[i]);
    set_slots(e, op->results, yes);
}

static bool is_impure(const ir_value *op, void *context) {
    (void)context;
    return !ir_is_pure(op->op) && op->op != IR_IF;
}

static cpu_mask mask_where(const cpu_emitter *e, const cpu_mask *outer, const ir_value *condition, bool holds) {
    cpu_mask mask = {0};
    for (unsigned part = 0; part < e->parts; part++) {
        LLVMValueRef bools = cpu_vector(e, condition, part);
        mask.parts[part] = cpu_mask_and(e, outer->parts[part], holds ? bools : LLVMBuildNot(e->b, bools, ""));
    }
    return mask;
}

// Runs an arm for its lanes. They get its values, and the others keep those of `others`, if there are any yet.
static slots emit_masked_arm(cpu_emitter *e, const ir_value *op, size_t arm, slots others) {
    const ir_block *block = op->blocks[arm];
    bool is_rare = op->rare && !arm, is_usual = op->rare && arm;
    bool skips = is_rare || ir_any(block, is_impure, NULL) || (!is_usual && ir_block_cost(block) >= CHEAPEST_SKIPPED);
    cpu_mask outer = e->mask;
    e->mask = mask_where(e, &outer, op->operands[0], !arm);
    cpu_branch branch = {0};
    if (skips) branch = cpu_fork(e, cpu_any_active(e, &e->mask), is_rare ? CPU_UNLIKELY : CPU_EITHER);
    slots given = emit_arm(e, op, arm);
    for (size_t i = 0; i < others.count; i++)
        given.items[i] = cpu_blend(e, cpu_vector(e, op->operands[0], i % e->parts), given.items[i], others.items[i]);
    if (skips) cpu_join(e, &branch);
    for (size_t i = 0; skips && i < given.count; i++)
        given.items[i] = cpu_merge(e, &branch, given.items[i],
                                   others.count ? others.items[i] : LLVMConstNull(LLVMTypeOf(given.items[i])));
    e->mask = outer;
    return given;
}

// The second arm goes first, so that a rare first arm also keeps its blend off the usual path. No lane runs both.
void cpu_emit_if(cpu_emitter *e, const ir_value *op) {
    if (cpu_varies(e, op))
        set_slots(e, op->results, emit_masked_arm(e, op, 0, emit_masked_arm(e, op, 1, (slots){0})));
    else
        emit_agreed_if(e, op);
}

static void continue_where(cpu_emitter *e, cpu_mask mask) {
    e->mask = mask;
    cpu_continue_if(e, e->loop, cpu_any_active(e, &mask));
}

void cpu_emit_until(cpu_emitter *e, const ir_value *op) {
    if (cpu_varies(e, op))
        continue_where(e, mask_where(e, &e->mask, op->operands[0], false));
    else
        cpu_continue_if(e, e->loop, LLVMBuildNot(e->b, cpu_scalar(e, op->operands[0]), ""));
}

static void test_counts(cpu_emitter *e, const ir_value *count, const ir_value *trip) {
    cpu_mask mask = e->mask;
    for (unsigned part = 0; part < e->parts; part++) {
        LLVMValueRef operands[] = {cpu_vector(e, trip, part), cpu_vector(e, count, part)};
        mask.parts[part] = cpu_mask_and(e, mask.parts[part], cpu_compute(e, IR_LT, count->type, IR_BOOL, operands));
    }
    continue_where(e, mask);
}

// A lane that has left keeps only what is used after the loop; the rest may drift.
static void carry_on(const cpu_emitter *e, const ir_value *op, ir_list carried, const LLVMValueRef *phis) {
    for (size_t i = 0; i < carried.count; i++) {
        bool is_frozen = cpu_varies(e, op) && e->uses[op->results.items[i]->id];
        for (unsigned slot = 0; slot < cpu_slot_count(e, carried.items[i]); slot++, phis++) {
            LLVMValueRef next = cpu_get_slot(e, carried.items[i], op->blocks[0]->yields.items[i], slot);
            cpu_close_phi(e, *phis, is_frozen ? cpu_blend(e, e->mask.parts[slot], next, *phis) : next);
        }
    }
}

// Every way out leaves with what was carried into the trip, so that is what the body's args hold afterwards.
static void emit_trips(cpu_emitter *e, const ir_value *op, LLVMValueRef first, slots phis, bool agrees) {
    const ir_block *body = op->blocks[0];
    const ir_value *trip = body->args.items[0];
    ir_list carried = {body->args.items + 1, op->results.count, 0};
    cpu_mask outer = e->mask, entering = {0};
    const cpu_cycle *enclosing = e->loop;
    LLVMValueRef count = agrees || !cpu_varies(e, op->operands[0]) ? cpu_agreed_count(e, op->operands[0]) : NULL;
    cpu_cycle loop = cpu_begin_cycle(e);
    e->loop = &loop;
    if (agrees) e->agreeing = &loop;
    LLVMValueRef number = e->values[trip->id].scalar = cpu_open_phi(e, &loop, first);
    VEC_EACH (phi, phis) *phi = cpu_open_phi(e, &loop, *phi);
    unsigned masks = cpu_varies(e, op) ? e->parts : 0;
    for (unsigned part = 0; part < masks; part++)
        e->mask.parts[part] = entering.parts[part] = cpu_open_phi(e, &loop, cpu_mask_or_all(e, outer.parts[part]));
    set_slots(e, carried, phis);

    if (count)
        cpu_continue_if(e, &loop, LLVMBuildICmp(e->b, LLVMIntSLT, number, count, ""));
    else
        test_counts(e, op->operands[0], trip);
    cpu_emit_block(e, body);
    carry_on(e, op, carried, phis.items);
    for (unsigned part = 0; part < masks; part++) cpu_close_phi(e, entering.parts[part], e->mask.parts[part]);
    cpu_close_phi(e, number, LLVMBuildNSWAdd(e->b, number, cpu_int_like(number, 1), ""));
    cpu_end_cycle(e, &loop);
    if (agrees) e->agreeing = NULL;
    e->loop = enclosing;
    e->mask = outer;
}

// Gives what the general loop carries into its first trip.
static slots emit_agreed_trips(cpu_emitter *e, const ir_value *op, ir_list carried, LLVMValueRef first,
                               const bool *varies) {
    const bool *general = e->varies;
    e->varies = varies;
    emit_trips(e, op, first, get_slots(e, carried, op->operands + 1), true);
    slots all = {NEW_ARRAY(e->memory, LLVMValueRef, carried.count * e->parts), 0};
    VEC_EACH (arg, carried)
        for (unsigned slot = 0; slot < (general[(*arg)->id] ? e->parts : 1); slot++)
            all.items[all.count++] = general[(*arg)->id] ? cpu_vector(e, *arg, slot) : cpu_scalar(e, *arg);
    e->varies = general;
    return all;
}

void cpu_emit_loop(cpu_emitter *e, const ir_value *op) {
    if (cpu_emit_fold(e, op)) return;
    const ir_value *trip = op->blocks[0]->args.items[0];
    ir_list carried = {op->blocks[0]->args.items + 1, op->results.count, 0};
    LLVMValueRef zero = LLVMConstNull(cpu_scalar_type(e, trip->type));
    const bool *in_agreement = cpu_varying_in_agreement(e, op);
    ir_list columns = e->in_vectors && !in_agreement ? cpu_find_columns(e, op) : (ir_list){0};
    VEC_EACH (access, columns) e->values[(*access)->id].walker = op;
    slots phis =
        in_agreement ? emit_agreed_trips(e, op, carried, zero, in_agreement) : get_slots(e, carried, op->operands + 1);
    emit_trips(e, op, in_agreement ? cpu_scalar(e, trip) : zero, phis, false);
    set_slots(e, op->results, phis);
}
