// emit.c: the IR of a kernel's statements and control flow. Regions, barriers and accesses keep their places in the
// source, for the race checker's messages.
#include "grid/emitter.h"

enum {
    MOST_SHARED_BYTES = 32 << 10,
    MOST_NESTED_ARMS = 8,
    DEEPEST_BOUND = 4,
    MOST_OPEN_TERMS = 10 * SOURCE_MAX_NESTING, // more than one routine can have, and few enough for the stack
};

static ir_value *placeholder(grid_emitter *e, grid_type type) {
    return type == GRID_UNIT ? NULL : ir_int(&e->b, grid_ir_type(type), 0);
}

bool grid_count_operations(grid_emitter *e, size_t count) {
    e->operations += count;
    if (e->operations > IR_MAX_KERNEL_OPS && !e->failed) {
        diag_error(e->diags, e->kernel->where, "E_LIMIT", "`%s` has more than 1,000,000 operations after inlining",
                   e->kernel->name);
        e->failed = true;
    }
    return !e->failed;
}

static ir_value *emit_literal(grid_emitter *e, const grid_term *term) {
    const grid_node *literal = term->literal;
    ir_type type = grid_ir_type(term->type);
    if (literal->kind == GRID_NODE_FLOAT)
        return ir_const(&e->b, type,
                        type == IR_F32 ? (ir_scalar){.f = literal->narrow} : (ir_scalar){.d = literal->real});
    return ir_is_float(type) ? ir_real(&e->b, type, (double)literal->integer)
                             : ir_int(&e->b, type, (int64_t)literal->integer);
}

static ir_value *emit_local(grid_emitter *e, const grid_local *local) {
    return local->kind == GRID_LOCAL_VARIABLE ? ir_load(&e->b, local->array, ir_i32(&e->b, 0), 0) : local->value;
}

static void emit_assignment(grid_emitter *e, const grid_term *term) {
    grid_local *local = term->local;
    ir_value *value = grid_emit(e, term->operands.items[0]);
    local->value = value;
    if (local->kind != GRID_LOCAL_VARIABLE) return;
    if (term->kind == GRID_TERM_LET) local->array = ir_local(&e->b, value->type, 1);
    ir_store(&e->b, local->array, ir_i32(&e->b, 0), value);
}

static ir_value *emit_load(grid_emitter *e, const grid_term *term) {
    ir_value *index = grid_emit(e, term->operands.items[0]);
    ir_check_index(&e->b, term->where, index, term->local->value);
    ir_value *element = ir_load(&e->b, term->local->array, index, 0);
    element->where = term->where;
    return element;
}

void grid_emit_store(grid_emitter *e, const grid_local *array, ir_value *index, ir_value *value, source_span where) {
    ir_check_index(&e->b, where, index, array->value);
    ir_store(&e->b, array->array, index, ir_encode(&e->b, where, grid_type_storage(array->type), value))->where = where;
}

static void emit_write(grid_emitter *e, const grid_term *term) {
    ir_value *operands[3] = {0};
    for (size_t i = 0; i < term->operands.count; i++) operands[i] = grid_emit(e, term->operands.items[i]);
    if (term->kind == GRID_TERM_STORE) {
        grid_emit_store(e, term->local, operands[0], operands[1], term->where);
        return;
    }
    ir_check_index(&e->b, term->where, operands[0], term->local->value);
    ir_value shape = {.op = IR_ATOMIC, .index = term->combine, .array = term->local->array, .where = term->where};
    ir_emit(&e->b, shape, operands, term->operands.count);
}

// The builder folds constants, so a length is constant if it leaves no code.
static int64_t constant_length(grid_emitter *e, const grid_term *length) {
    size_t before = e->b.block->code.count;
    ir_value *value = grid_emit(e, length);
    return ir_is_const(value) && e->b.block->code.count == before ? value->constant.i : 0;
}

static void emit_shared(grid_emitter *e, const grid_term *term) {
    grid_local *local = term->local;
    ir_storage storage = grid_type_storage(local->type);
    int64_t length = constant_length(e, term->operands.items[0]);
    int64_t room = (MOST_SHARED_BYTES - e->shared_bytes) / ir_storages[storage].bytes;
    if (length < 1)
        diag_error(e->diags, term->operands.items[0]->where, "E_KERNEL_SHARED",
                   "a shared array's length must be a positive constant, made of literals and `group_size`");
    else if (length > room)
        diag_error(e->diags, term->where, "E_KERNEL_SHARED",
                   "shared arrays have 32 KiB in all, which leaves room for %d elements of %s", (int)room,
                   grid_type_name(local->type));
    e->failed |= length < 1 || length > room;
    if (e->failed) return;
    e->shared_bytes += (uint32_t)length * ir_storages[storage].bytes;
    local->value = ir_i64(&e->b, length);
    local->array = ir_array_new(&e->b, (ir_array){.space = IR_SPACE_SHARED,
                                                  .layout = ir_layout_new(e->b.memory, &storage, 1),
                                                  .length = (uint32_t)length,
                                                  .name = local->name});
}

static ir_region begin_if(grid_emitter *e, ir_value *condition, source_span where) {
    ir_region choice = ir_begin_if(&e->b, condition);
    choice.op->where = where;
    return choice;
}

static ir_value *emit_logical(grid_emitter *e, const grid_term *step, ir_value *left) {
    bool is_or = step->operation == GRID_DO_OR;
    ir_region choice = begin_if(e, left, step->where);
    ir_yield(&e->b, is_or ? ir_bool(&e->b, true) : grid_emit(e, step->operands.items[0]));
    ir_else(&e->b, choice);
    ir_yield(&e->b, is_or ? grid_emit(e, step->operands.items[0]) : ir_bool(&e->b, false));
    return ir_end(&e->b, choice)[0];
}

static ir_value *emit_steps(grid_emitter *e, const grid_term *term) {
    ir_value *value = grid_emit(e, term->operands.items[0]);
    for (size_t i = 1; i < term->operands.count; i++) {
        const grid_term *step = term->operands.items[i];
        if (e->failed) return placeholder(e, term->type);
        if (step->operation <= GRID_DO_AND) {
            value = emit_logical(e, step, value);
            continue;
        }
        ir_value *operands[3] = {value};
        for (size_t j = 0; j < step->operands.count; j++) operands[j + 1] = grid_emit(e, step->operands.items[j]);
        value = grid_emit_operation(e, step, term->operands.items[i - 1]->type, operands);
    }
    return value;
}

static ir_value *emit_call(grid_emitter *e, const grid_term *call) {
    // An argument may call the same helper, so none is bound until all are known.
    ir_value **arguments = NEW_ARRAY(e->b.memory, ir_value *, call->operands.count);
    for (size_t i = 0; i < call->operands.count; i++) arguments[i] = grid_emit(e, call->operands.items[i]);
    for (size_t i = 0; i < call->operands.count; i++) call->callee->parameters.items[i]->value = arguments[i];
    e->calls++;
    ir_value *result = grid_emit(e, call->callee->body);
    e->calls--;
    return result;
}

// An `if` whose arms are emitted in runs, so that a long `else if` chain does not nest deeply. Every run but the last
// also yields whether one of its arms was taken.
typedef struct {
    const grid_term *term;
    size_t arms;
    size_t arms_in_steps; // those from whose condition on the chain still has a barrier
} chain;

static void yield_arm(grid_emitter *e, ir_value *value, bool yields_taken, bool taken) {
    if (yields_taken) ir_yield(&e->b, ir_bool(&e->b, taken));
    if (value) ir_yield(&e->b, value);
}

static void yield_results(grid_emitter *e, const ir_value *region) {
    VEC_EACH (result, region->results) ir_yield(&e->b, *result);
}

static ir_value *emit_arms(grid_emitter *e, const chain *c, size_t arm, size_t end) {
    grid_term *const *parts = c->term->operands.items + 2 * arm;
    bool in_steps = arm < c->arms_in_steps;
    ir_region choice = begin_if(e, grid_emit(e, parts[0]), parts[0]->where);
    yield_arm(e, grid_emit_body(e, parts[1], in_steps), end < c->arms, true);
    ir_else(&e->b, choice);
    e->depth++;
    if (arm + 1 < end)
        yield_results(e, emit_arms(e, c, arm + 1, end));
    else if (end < c->arms)
        yield_arm(e, placeholder(e, c->term->type), true, false);
    else
        yield_arm(e, grid_emit_body(e, parts[2], in_steps), false, false);
    e->depth--;
    ir_end(&e->b, choice);
    return choice.op;
}

static ir_value *value_of_run(const chain *c, const ir_value *run) {
    return c->term->type == GRID_UNIT ? NULL : run->results.items[run->results.count - 1];
}

static ir_value *emit_if(grid_emitter *e, const grid_term *term) {
    chain c = {.term = term, .arms = term->operands.count / 2};
    for (size_t i = 0; i < term->operands.count; i++)
        if (term->operands.items[i]->has_barrier) c.arms_in_steps = i / 2 + 1;
    ir_value *run = emit_arms(e, &c, 0, MIN(MOST_NESTED_ARMS, c.arms));
    for (size_t arm = MOST_NESTED_ARMS; arm < c.arms; arm += MOST_NESTED_ARMS) {
        size_t end = MIN(arm + MOST_NESTED_ARMS, c.arms);
        ir_region choice = begin_if(e, run->results.items[0], term->where);
        yield_arm(e, value_of_run(&c, run), end < c.arms, true);
        ir_else(&e->b, choice);
        yield_results(e, emit_arms(e, &c, arm, end));
        ir_end(&e->b, choice);
        run = choice.op;
    }
    return value_of_run(&c, run);
}

static bool are_same(const ir_value *x, const ir_value *y, int depth) {
    if (x == y) return true;
    if (x->op != y->op || x->type != y->type || x->index != y->index || depth == DEEPEST_BOUND) return false;
    if (ir_is_const(x)) return x->constant.u == y->constant.u;
    bool same = ir_is_pure(x->op) || x->op == IR_ELEMENT || x->op == IR_COORD;
    for (size_t i = 0; i < x->operand_count && same; i++) same = are_same(x->operands[i], y->operands[i], depth + 1);
    return same;
}

// The n of `a..a + n` or `a * n..(a + 1) * n`, whose ops have been checked and so are exact; else NULL.
static ir_value *stated_length(const ir_value *first, const ir_value *end) {
    for (size_t side = 0; side < 2 && (end->op == IR_ADD || end->op == IR_MUL); side++) {
        ir_value *rest = end->operands[side], *length = end->operands[!side];
        if (end->op == IR_ADD && are_same(rest, first, 0)) return length;
        for (size_t own = 0; own < 2 && end->op == IR_MUL && first->op == IR_MUL && rest->op == IR_ADD; own++)
            if (ir_is_int(rest->operands[1], 1) && are_same(rest->operands[0], first->operands[own], 0)
                && are_same(length, first->operands[!own], 0))
                return length;
    }
    return NULL;
}

// A count that does not fit becomes the largest, which no run can tell from the true one.
static ir_value *count_trips(ir_builder *b, ir_value *first, ir_value *end) {
    if (ir_is_int(first, 0)) return end;
    ir_value *stated = stated_length(first, end);
    if (stated) return stated;
    end = ir_binary(b, IR_MAX, end, first);
    ir_value *count = ir_binary(b, IR_SUB, end, first);
    if (ir_is_const(first) && first->constant.i > 0) return count;
    return ir_select(b, ir_binary(b, IR_SUB_OVERFLOWS, end, first), ir_i64(b, INT64_MAX), count);
}

static void emit_loop(grid_emitter *e, const grid_term *term) {
    ir_value *first = grid_emit(e, term->operands.items[0]);
    ir_value *end = grid_emit(e, term->operands.items[1]);
    ir_region loop = ir_begin_loop(&e->b, count_trips(&e->b, first, end));
    loop.op->where = term->where;
    ir_value *trip = ir_region_index(loop);
    term->local->value = ir_is_int(first, 0) ? trip : ir_binary(&e->b, IR_ADD, first, trip);
    grid_emit_body(e, term->operands.items[2], term->has_barrier);
    ir_end(&e->b, loop);
}

static void end_step(grid_emitter *e) {
    ir_list code = e->b.block->code;
    ir_op last = code.count ? code.items[code.count - 1]->op : IR_STEP;
    if (last != IR_STEP && last != IR_BARRIER) ir_emit(&e->b, (ir_value){.op = IR_STEP}, NULL, 0);
}

ir_value *grid_emit_body(grid_emitter *e, const grid_term *body, bool in_steps) {
    size_t count = body->kind == GRID_TERM_BLOCK ? body->operands.count : 1;
    ir_value *value = NULL;
    for (size_t i = 0; i < count; i++) {
        const grid_term *statement = body->kind == GRID_TERM_BLOCK ? body->operands.items[i] : body;
        if (in_steps && i > 0 && statement->kind != GRID_TERM_BARRIER) end_step(e);
        value = grid_emit(e, statement);
    }
    if (in_steps && e->b.block != &e->b.function->body) end_step(e);
    return body->type == GRID_UNIT ? NULL : value;
}

static ir_value *emit_kind(grid_emitter *e, const grid_term *term) {
    switch (term->kind) {
    case GRID_TERM_REFUSED:
    case GRID_TERM_STEP: UNREACHABLE();
    case GRID_TERM_LITERAL: return emit_literal(e, term);
    case GRID_TERM_LOCAL: return emit_local(e, term->local);
    case GRID_TERM_QUERY: return ir_query(&e->b, term->query, IR_I64, term->axis, 0);
    case GRID_TERM_GROUP_SIZE: return ir_i64(&e->b, e->kernel->group[term->axis]);
    case GRID_TERM_LENGTH: return term->local->value;
    case GRID_TERM_LOAD: return emit_load(e, term);
    case GRID_TERM_STEPS: return emit_steps(e, term);
    case GRID_TERM_CALL: return emit_call(e, term);
    case GRID_TERM_IF: return emit_if(e, term);
    case GRID_TERM_BLOCK: return grid_emit_body(e, term, term->has_barrier);
    case GRID_TERM_LET:
    case GRID_TERM_ASSIGN: emit_assignment(e, term); break;
    case GRID_TERM_SHARED: emit_shared(e, term); break;
    case GRID_TERM_STORE:
    case GRID_TERM_ATOMIC: emit_write(e, term); break;
    case GRID_TERM_FOR: emit_loop(e, term); break;
    case GRID_TERM_BARRIER: ir_emit(&e->b, (ir_value){.op = IR_BARRIER, .where = term->where}, NULL, 0); break;
    }
    return NULL;
}

ir_value *grid_emit(grid_emitter *e, const grid_term *term) {
    if (!e->failed && (e->calls > SOURCE_MAX_NESTING || e->depth > MOST_OPEN_TERMS)) {
        diag_error(e->diags, term->where, "E_LIMIT", "nesting is more than %d deep after inlining into `%s`",
                   SOURCE_MAX_NESTING, e->kernel->name);
        e->failed = true;
    }
    if (e->failed) return placeholder(e, term->type);
    e->depth++;
    ir_value *value = emit_kind(e, term);
    e->depth--;
    return value;
}
