// checks.c: turns checks into a flag that each element carries, so that back ends need know nothing of them.
// The flag is a variable, which ir_promote() makes a value. A flagged element runs on, harmlessly: it is reported at
// the end of its foreach, or on entering a loop that may be long. Only the exact form branches at every check,
// and scalar code, for which a branch is the cheaper way. Where nothing depends on the flag, a CPU reports a few
// checks at a time instead, and so carries no flags through loops.
#include "lower/failure_key.h"
#include "lower/variant.h"
#include "passes/rewrite.h"

enum { MOST_PENDING = 8 }; // their operands stay in registers until they are reported

typedef struct {
    lower_variant *variant;
    bool guards_accesses; // whose indices are safe only once checked
    bool guards_shared;   // not if they are all a CPU lowering's own, which keeps its indices inside
    bool has_checks, on_gpu;
    bool may_leave, leaves;      // a task can end at a failure; it does, in this foreach
    bool in_foreach, may_be_bad; // here, in the order of writing
    const bool *is_loaded;       // per array
    bool needs_no_flag;          // nothing that follows a failed check has to know of it
    ir_list pending;             // then, what has been tested in the current block and not yet reported
    ir_value *floor;             // no failure of this task has a lesser key
    const ir_array *bad, *key;
    const ir_array *dead; // whether a lane of the group had failed by the last barrier
} checker;

static ir_value *get(ir_builder *b, const ir_array *variable) { return ir_load(b, variable, ir_i32(b, 0), 0); }
static void set(ir_builder *b, const ir_array *variable, ir_value *value) {
    ir_store(b, variable, ir_i32(b, 0), value);
}

static void fail_if(const checker *self, ir_builder *b, ir_value *condition, size_t site, ir_value *const *details) {
    ir_value *zero = ir_i64(b, 0);
    ir_value *key = self->variant->checking == LOWER_FLAG ? ir_i64(b, LOWER_KEY_FLAGGED) : get(b, self->key);
    ir_region failed = ir_begin_if(b, condition);
    failed.op->rare = true;
    ir_value *operands[] = {key, ir_i64(b, (int64_t)site), details[0] ? details[0] : zero,
                            details[1] ? details[1] : zero};
    ir_emit(b, (ir_value){.op = IR_FAIL, .index = self->leaves ? IR_ENDS_TASK : 0}, operands, COUNT_OF(operands));
    ir_end(b, failed);
}

static void report_flag(const checker *self, ir_builder *b) {
    if (self->may_be_bad && self->variant->checking != LOWER_EXACT)
        fail_if(self, b, get(b, self->bad), 0, (ir_value *[]){NULL, NULL});
}

static void report_pending(checker *self, ir_builder *b) {
    if (!self->pending.count) return;
    ir_value *failed = self->pending.items[0];
    for (size_t i = 1; i < self->pending.count; i++) failed = ir_binary(b, IR_OR, failed, self->pending.items[i]);
    fail_if(self, b, ir_emit(b, (ir_value){.op = IR_ANY, .type = IR_BOOL}, &failed, 1), 0, (ir_value *[]){NULL, NULL});
    self->pending.count = 0;
}

static void lower_and_report(rewriter *r, const ir_block *block) {
    checker *self = r->context;
    ir_list pending = self->pending;
    self->pending = (ir_list){0};
    rewrite_block(r, block);
    report_pending(self, r->b);
    self->pending = pending;
}

static void lower_if(rewriter *r, const ir_value *op) {
    checker *self = r->context;
    if (self->pending.count && (ir_contains(op->blocks[0], IR_LOOP) || ir_contains(op->blocks[1], IR_LOOP)))
        report_pending(self, r->b); // the loop may be long
    ir_region choice = rewrite_open(r, op);
    lower_and_report(r, op->blocks[0]);
    ir_else(r->b, choice);
    lower_and_report(r, op->blocks[1]);
    rewrite_close(r, op, choice);
}

static void lower_check(rewriter *r, const ir_value *op) {
    checker *self = r->context;
    ir_builder *b = r->b;
    ir_value *failed = rewrite_get(r, op->operands[0]), *was_bad = get(b, self->bad), *details[2] = {0};
    if (self->variant->checking == LOWER_EXACT || self->leaves) {
        for (size_t i = 1; self->variant->checking == LOWER_EXACT && i < op->operand_count; i++)
            details[i - 1] = rewrite_get(r, op->operands[i]);
        fail_if(self, b, ir_binary(b, IR_AND, failed, ir_not(b, was_bad)), self->variant->checks.count, details);
    }
    VEC_PUSH(b->memory, &self->variant->checks, op);
    if (self->leaves) return;
    if (self->needs_no_flag) {
        VEC_PUSH(b->memory, &self->pending, failed);
        if (self->pending.count == MOST_PENDING) report_pending(self, b);
        return;
    }
    set(b, self->bad, ir_binary(b, IR_OR, was_bad, failed));
    self->may_be_bad = true;
}

static void lower_foreach(rewriter *r, const ir_value *op) {
    checker *self = r->context;
    ir_region each = rewrite_open(r, op);
    self->in_foreach = true;
    self->may_be_bad = false;
    self->leaves = self->may_leave && op->index == IR_IN_ORDER;
    self->bad = ir_local(r->b, IR_BOOL, 1);
    self->dead = ir_local(r->b, IR_BOOL, 1);
    self->key = ir_local(r->b, IR_I64, 1);
    set(r->b, self->bad, ir_bool(r->b, false));
    set(r->b, self->dead, ir_bool(r->b, false));
    set(r->b, self->key, self->floor);
    lower_and_report(r, op->blocks[0]);
    report_flag(self, r->b);
    self->in_foreach = self->may_be_bad = false;
    rewrite_close(r, op, each);
}

// Whether the work has been cancelled, or something has failed that comes before `key`.
static ir_value *is_superseded(ir_builder *b, ir_value *key) {
    return ir_binary(b, IR_LT, ir_query(b, IR_LEAST, IR_I64, 0, 0), key);
}

static ir_value *vote(ir_builder *b, ir_value *own) {
    return ir_emit(b, (ir_value){.op = IR_BARRIER, .type = IR_BOOL}, &own, 1);
}

// All lanes must leave a loop with barriers together, so they go by what the group has agreed on.
static void poll(const checker *self, ir_builder *b, bool has_barriers) {
    lower_checking checking = self->variant->checking;
    if (has_barriers) {
        ir_until(b, ir_binary(b, IR_OR, get(b, self->dead), vote(b, is_superseded(b, self->floor))));
        return;
    }
    report_flag(self, b);
    if (self->may_be_bad && checking != LOWER_FLAG) ir_until(b, get(b, self->bad));
    ir_until(b, is_superseded(b, checking != LOWER_FLAG && self->in_foreach ? get(b, self->key) : self->floor));
}

static void lower_loop(rewriter *r, const ir_value *op) {
    checker *self = r->context;
    const ir_block *body = op->blocks[0];
    bool has_barriers =
        self->in_foreach && (ir_contains(body, IR_BARRIER) || (self->on_gpu && ir_contains(body, IR_SHUFFLE)));
    bool is_brief = ir_is_brief_loop(op);
    report_pending(self, r->b);
    self->may_be_bad |= self->in_foreach && !self->leaves && !self->needs_no_flag
                        && (has_barriers ? self->has_checks : ir_contains(body, IR_CHECK));
    self->variant->has_long_loops |= self->in_foreach && !is_brief;
    ir_value *floor = self->floor;
    ir_region loop = rewrite_open(r, op);
    loop.op->index = 0;
    if (op->part == IR_MANY_TRIPS || (op->part == IR_FOLDS && self->variant->checking == LOWER_EXACT))
        loop.op->part = 0;
    if (!is_brief) poll(self, r->b, has_barriers);
    lower_and_report(r, body);
    rewrite_close(r, op, loop);
    self->floor = floor;
}

// No lane may go on from a stretch in which one has failed: that one comes first, whatever its number.
static void lower_barrier(rewriter *r, const ir_value *op) {
    checker *self = r->context;
    ir_builder *b = r->b;
    bool only_orders_traps = op->index;
    if (only_orders_traps && (self->variant->checking != LOWER_EXACT || !self->may_be_bad)) return;
    if (!self->may_be_bad) {
        ir_emit(b, (ir_value){.op = IR_BARRIER}, NULL, 0);
        return;
    }
    ir_value *any_bad = vote(b, get(b, self->bad));
    set(b, self->dead, any_bad);
    set(b, self->bad, any_bad);
}

static bool guard_access(rewriter *r, const ir_value *op) {
    const checker *self = r->context;
    if (!self->guards_accesses || !self->may_be_bad || (op->op == IR_LOAD && op->index == IR_GUARDED)) return false;
    if (op->array->space != IR_SPACE_BUFFER && (op->array->space != IR_SPACE_SHARED || !self->guards_shared))
        return false;
    // A failed thread that is to be run again must leave its inputs as they were.
    bool spoils_replay =
        op->op == IR_STORE && self->variant->checking == LOWER_IN_PLACE && self->is_loaded[op->array->id];
    if (op->is_inside && !self->on_gpu && !spoils_replay) return false;
    ir_region if_good = ir_begin_if(r->b, ir_not(r->b, get(r->b, self->bad)));
    ir_value *access = rewrite_with(r, op, rewrite_operands(r, op));
    if (op->op == IR_LOAD) {
        ir_yield(r->b, access);
        ir_else(r->b, if_good);
        ir_yield(r->b, ir_int(r->b, op->type, 0));
    }
    ir_value **loaded = ir_end(r->b, if_good);
    return op->op != IR_LOAD || rewrite_set(r, op, loaded[0]);
}

static void set_origin(checker *self, ir_builder *b, ir_value *key) {
    if (self->variant->checking == LOWER_FLAG) return;
    report_flag(self, b); // under the key of the lane's last element, if it has several
    if (self->in_foreach)
        set(b, self->key, key);
    else
        self->floor = key;
}

static bool lower_op(rewriter *r, const ir_value *op) {
    switch (op->op) {
    case IR_CHECK: lower_check(r, op); return true;
    case IR_FOREACH: lower_foreach(r, op); return true;
    case IR_LOOP: lower_loop(r, op); return true;
    case IR_IF: lower_if(r, op); return true;
    case IR_UNTIL: report_pending(r->context, r->b); return false;
    case IR_BARRIER:
        if (!op->operand_count) lower_barrier(r, op);
        return !op->operand_count;
    case IR_ORIGIN: set_origin(r->context, r->b, rewrite_get(r, op->operands[0])); return true;
    default: return ir_has_array(op->op) && guard_access(r, op);
    }
}

typedef struct {
    bool *is_loaded;    // per array
    bool changed_input; // by the ops so far
    bool in_lockstep;
} replay;

static bool note_load(const ir_value *op, void *context) {
    replay *self = context;
    if (op->op == IR_LOAD) self->is_loaded[op->array->id] = true;
    self->in_lockstep |= op->op == IR_BARRIER;
    return false;
}

static bool changes_input(const ir_value *op, void *context) {
    return op->op == IR_STORE && op->array->space == IR_SPACE_BUFFER && ((replay *)context)->is_loaded[op->array->id];
}

static bool checks_after_change(const ir_value *op, void *context) {
    replay *self = context;
    if (op->op == IR_FOREACH) self->changed_input = false;
    self->changed_input |= changes_input(op, self) || (op->op == IR_LOOP && ir_any(op->blocks[0], changes_input, self));
    return op->op == IR_CHECK && self->changed_input;
}

// Whether a failed thread, or its group, has left what it read as it was.
static bool can_replay(replay *self, const ir_function *code) {
    return !ir_any(&code->body, self->in_lockstep ? changes_input : checks_after_change, self);
}

// Not if other tasks or lanes wait for this one, or if its later elements could still hold the first failure.
static bool may_leave_at_failure(const ir_function *code, ir_mode mode, const lower_launch *launch,
                                 lower_checking checking) {
    if (launch->lanes || ir_contains(&code->body, IR_WAIT_TURN) || ir_contains(&code->body, IR_BARRIER)) return false;
    return checking == LOWER_FLAG || (!launch->is_out_of_order && (mode == IR_MODE_GRID || mode == IR_MODE_SCAN));
}

ir_function *lower_checks(arena *memory, const ir_function *code, const ir_kernel *kernel, const lower_launch *launch,
                          lower_variant *variant) {
    ir_builder b = ir_builder_new(memory);
    replay again = {.is_loaded = NEW_ARRAY(memory, bool, code->arrays.count)};
    ir_any(&code->body, note_load, &again);
    checker self = {.variant = variant,
                    .is_loaded = again.is_loaded,
                    .guards_accesses = kernel->mode == IR_MODE_GRID,
                    .guards_shared = kernel->in_lockstep || launch->lanes,
                    .may_leave = may_leave_at_failure(code, kernel->mode, launch, variant->checking),
                    .has_checks = ir_contains(&code->body, IR_CHECK),
                    .on_gpu = launch->lanes,
                    .floor = ir_i64(&b, LOWER_KEY_NO_ELEMENT)};
    if (variant->checking == LOWER_IN_PLACE && !can_replay(&again, code)) variant->checking = LOWER_EXACT;
    if (!self.has_checks) variant->checking = LOWER_FLAG;
    self.needs_no_flag = variant->checking == LOWER_FLAG && !self.on_gpu && !self.guards_accesses && !again.in_lockstep;
    rewriter r = rewrite_begin(&b, code, lower_op, &self);
    return rewrite_whole(&r);
}
