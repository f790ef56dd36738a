// symbols.c: finds the polynomial of a value on demand. It relies on the emitter's promise that the integer sums and
// products which the source can see are exact.
#include "grid/race/symbols.h"

static const polynomial *intern(race_symbols *s, const polynomial *p) {
    if (!p) return NULL;
    void **slot = table_slot(s->memory, &s->polynomials, p, polynomial_bytes(p));
    if (!*slot) *slot = (void *)p;
    return *slot;
}

const race_atom *race_atom_of(const race_symbols *s, uint32_t variable) {
    return s->atoms.items[(variable & ((1U << RACE_SPREAD_SHIFT) - 1)) / 2 - 1];
}

// An atom has the spread and the loop depth that are given, or its operands' if those are greater.
static const polynomial *atom(race_symbols *s, race_meaning meaning, race_spread spread, uint32_t loop_depth) {
    const polynomial *known = table_find(&s->meanings, &meaning, sizeof meaning);
    if (known) return known;
    for (size_t i = 0; i < COUNT_OF(meaning.operands) && meaning.operands[i]; i++) {
        POLYNOMIAL_EACH (factor, meaning.operands[i]) {
            spread = MAX(spread, race_spread_of(*factor));
            loop_depth = MAX(loop_depth, race_atom_of(s, *factor)->loop_depth);
        }
    }
    if (meaning.op == IR_ARG) spread = MIN(spread, RACE_BY_LANE); // a trip is below its count, whatever that is
    race_atom *fresh = NEW(s->memory, race_atom);
    VEC_PUSH(s->memory, &s->atoms, fresh);
    *fresh = (race_atom){meaning, (uint32_t)spread << RACE_SPREAD_SHIFT | (uint32_t)s->atoms.count * 2, loop_depth};
    const polynomial *p = intern(s, polynomial_variable(s->memory, fresh->variable));
    *table_slot(s->memory, &s->meanings, &meaning, sizeof meaning) = (void *)p;
    return p;
}

// The values that decide this one: its operands or, for the result of an `if`, those of the same choice as a SELECT.
static size_t find_inputs(const ir_value *value, const ir_value *inputs[3]) {
    if (value->op == IR_RESULT && value->owner->op == IR_IF) {
        inputs[0] = value->owner->operands[0];
        for (size_t i = 0; i < 2; i++) inputs[i + 1] = value->owner->blocks[i]->yields.items[value->index];
        return 3;
    }
    if (!ir_is_pure(value->op) && !(value->op == IR_LOAD && value->array->space == IR_SPACE_TABLE)) return 0;
    for (size_t i = 0; i < value->operand_count; i++) inputs[i] = value->operands[i];
    return value->operand_count;
}

static const polynomial *quotient(race_symbols *s, race_meaning division) {
    int64_t divisor;
    if (polynomial_is_constant(division.operands[1], &divisor) && divisor == 1) return division.operands[0];
    division.op = IR_DIV;
    return atom(s, division, RACE_UNIFORM, 0);
}

// A choice between two constants is linear in its condition, which is 0 or 1.
static const polynomial *choice(arena *memory, race_meaning select) {
    int64_t gap, otherwise;
    const polynomial *const *operands = select.operands;
    bool is_linear = select.type == IR_I64 && polynomial_is_constant(operands[2], &otherwise)
                     && polynomial_is_constant(polynomial_subtract(memory, operands[1], operands[2]), &gap);
    return is_linear ? polynomial_affine(memory, operands[0], gap, otherwise) : NULL;
}

// NULL if the op is not arithmetic, or if its polynomial is too large.
static const polynomial *arithmetic(race_symbols *s, race_meaning meaning) {
    arena *m = s->memory;
    const polynomial *x = meaning.operands[0], *y = meaning.operands[1];
    switch (meaning.op) {
    case IR_CONST: return ir_is_float(meaning.type) ? NULL : polynomial_constant(m, meaning.constant.i);
    case IR_ADD: return polynomial_add(m, x, y);
    case IR_SUB: return polynomial_subtract(m, x, y);
    case IR_MUL: return polynomial_multiply(m, x, y);
    case IR_DIV: return quotient(s, meaning);
    case IR_REM: return polynomial_subtract(m, x, polynomial_multiply(m, y, quotient(s, meaning)));
    case IR_SELECT: return choice(m, meaning);
    case IR_CONVERT: return meaning.from == IR_I32 && meaning.type == IR_I64 ? x : NULL;
    case IR_ELEMENT: return s->thread;
    case IR_COORD: return s->positions[meaning.index];
    case IR_DOMAIN: return s->counts[meaning.index];
    default: return NULL;
    }
}

static const polynomial *translate(race_symbols *s, const ir_value *value, race_meaning meaning) {
    if (value->op == IR_CONST) meaning.constant = value->constant;
    if (value->op == IR_RESULT && meaning.operands[0]) meaning.op = IR_SELECT;
    if (!ir_is_pure(meaning.op)) meaning.index = value->index;
    const polynomial *exact = intern(s, arithmetic(s, meaning));
    if (exact) return exact;
    if (ir_is_pure(meaning.op) || meaning.op == IR_CONST || meaning.op == IR_PARAM || meaning.op == IR_EXTENT)
        return atom(s, meaning, RACE_UNIFORM, 0);
    if (meaning.op == IR_LANE) return s->lanes[meaning.index];
    if (meaning.op == IR_GROUP) return s->groups[meaning.index];
    meaning.op = IR_LOAD; // like no other value, in either function
    meaning.index = (uint32_t)s->atoms.count;
    return atom(s, meaning, meaning.operands[0] ? RACE_UNIFORM : RACE_UNKNOWN, 0);
}

// A chain of values may be as long as the kernel, so those that wait are kept in a list.
const polynomial *race_symbol(race_symbols *s, const polynomial **known, const ir_value *value) {
    VEC(const ir_value *) waiting = {0};
    if (!known[value->id]) VEC_PUSH(s->memory, &waiting, value);
    while (waiting.count) {
        size_t before = waiting.count;
        const ir_value *top = waiting.items[before - 1], *inputs[3];
        race_meaning meaning = {.op = top->op, .type = top->type};
        for (size_t i = find_inputs(top, inputs); i-- > 0;) {
            meaning.from = inputs[i]->type;
            meaning.operands[i] = known[inputs[i]->id];
            if (!meaning.operands[i]) VEC_PUSH(s->memory, &waiting, inputs[i]);
        }
        if (waiting.count > before) continue;
        if (!known[top->id]) known[top->id] = translate(s, top, meaning);
        waiting.count--;
    }
    return known[value->id];
}

// The count of `for i in a..b` is max(b, a) - a, saturated. In the loop's body, b - a is at least that.
static const polynomial *count_in_body(race_symbols *s, const ir_value *count) {
    if (count->op == IR_SELECT && count->operands[0]->op == IR_SUB_OVERFLOWS) count = count->operands[2];
    const polynomial *difference = NULL;
    if (count->op == IR_SUB && count->operands[0]->op == IR_MAX
        && count->operands[0]->operands[1] == count->operands[1]) {
        const polynomial *end = race_symbol(s, s->of_body, count->operands[0]->operands[0]);
        difference = intern(s, polynomial_subtract(s->memory, end, race_symbol(s, s->of_body, count->operands[1])));
        if (!difference)
            return atom(s, (race_meaning){.op = IR_LOAD, .index = (uint32_t)s->atoms.count}, RACE_UNKNOWN, 0);
    }
    return difference ? difference : race_symbol(s, s->of_body, count);
}

void race_enter_loop(race_symbols *s, const ir_value *loop, uint32_t loop_depth) {
    const ir_value *trip = loop->blocks[0]->args.items[0];
    race_meaning meaning = {IR_ARG, IR_I64, IR_I64, trip->id, {count_in_body(s, loop->operands[0])}, {0}};
    s->of_body[trip->id] = atom(s, meaning, RACE_BY_GROUP, loop_depth);
}

race_symbols race_symbols_new(arena *memory, const ir_kernel *kernel, const grid_contract *contract) {
    race_symbols s = {.memory = memory, .kernel = kernel, .thread = polynomial_constant(memory, 0)};
    s.of_launch = NEW_ARRAY(memory, const polynomial *, kernel->launch->value_count);
    s.of_body = NEW_ARRAY(memory, const polynomial *, kernel->body->value_count);
    for (uint32_t axis = 0; axis < kernel->axes; axis++) {
        s.counts[axis] = race_symbol(&s, s.of_launch, contract->counts[axis]);
        s.groups[axis] = atom(&s, (race_meaning){.op = IR_GROUP, .type = IR_I64, .index = axis}, RACE_BY_GROUP, 0);
        s.lanes[axis] = atom(&s, (race_meaning){.op = IR_LANE, .type = IR_I64, .index = axis}, RACE_BY_LANE, 0);
        s.positions[axis] =
            polynomial_add(memory, polynomial_affine(memory, s.groups[axis], kernel->group[axis], 0), s.lanes[axis]);
    }
    for (uint32_t axis = kernel->axes; axis-- > 0;)
        s.thread = polynomial_add(memory, polynomial_multiply(memory, s.thread, s.counts[axis]), s.positions[axis]);
    return s;
}

bool race_peers_share(race_peers peers, uint32_t variable) {
    if (!peers.in_group) return race_spread_of(variable) == RACE_UNIFORM;
    return race_spread_of(variable) <= RACE_BY_GROUP
           && race_atom_of(peers.symbols, variable)->loop_depth <= peers.loop_depth;
}

static uint32_t keep_shared(uint32_t variable, const void *peers) {
    return race_peers_share(*(const race_peers *)peers, variable) ? variable : 0;
}

const polynomial *race_shared_part(arena *memory, race_peers peers, const polynomial *p) {
    return polynomial_rename(memory, p, keep_shared, &peers);
}

bool race_is_shared(race_peers peers, const polynomial *p) {
    if (!p) return false;
    POLYNOMIAL_EACH (factor, p)
        if (!race_peers_share(peers, *factor)) return false;
    return true;
}
