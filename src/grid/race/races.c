// races.c: gathers the accesses to each array that a kernel changes. Those to a slice must be safe all together,
// and those to a shared array phase by phase.
#include "grid/race/races.h"

#include "grid/race/access.h"

typedef struct {
    race_checker *checker;
    bool *is_changed;        // by the array's id
    race_accesses *accesses; // by the array's id, one for each effect in each segment
    table effects;
    uint32_t segment;
} gathering;

static bool mark_changed(const ir_value *op, void *is_changed) {
    if ((op->op == IR_STORE || op->op == IR_ATOMIC) && op->array->space != IR_SPACE_LOCAL)
        ((bool *)is_changed)[op->array->id] = true;
    return false;
}

static void add_access(gathering *g, const ir_value *op, race_guard *guard) {
    race_checker *c = g->checker;
    race_symbols *s = &c->symbols;
    race_access *access = NEW(c->memory, race_access);
    access->op = op;
    access->segment = g->segment;
    access->effect.array = op->array;
    access->effect.op = op->op;
    access->effect.guard = guard;
    access->effect.index = race_symbol(s, s->of_body, op->operands[0]);
    if (op->op == IR_ATOMIC) access->effect.combine = (ir_combine)op->index;
    if (access->effect.combine == IR_COMBINE_CAS) {
        access->effect.expected = race_symbol(s, s->of_body, op->operands[1]);
        access->effect.replacement = race_symbol(s, s->of_body, op->operands[2]);
    }
    void **slot = table_slot(c->memory, &g->effects, &access->effect, sizeof access->effect);
    race_access *twin = *slot;
    *slot = c->access_of[op->id] = twin && twin->segment == g->segment ? twin : access;
    if (*slot == access) VEC_PUSH(c->memory, &g->accesses[op->array->id], access);
}

static void gather(gathering *g, const ir_block *block, race_guard *guard, uint32_t loop_depth) {
    VEC_EACH (each, block->code) {
        const ir_value *op = *each;
        if ((op->op == IR_LOAD || op->op == IR_STORE || op->op == IR_ATOMIC) && g->is_changed[op->array->id])
            add_access(g, op, guard);
        g->segment += op->op == IR_BARRIER;
        if (op->op == IR_LOOP) race_enter_loop(&g->checker->symbols, op, loop_depth + 1);
        for (size_t i = 0; i < COUNT_OF(op->blocks) && op->blocks[i]; i++) {
            race_guard inner = {.outer = guard, .region = op, .holds = i == 0};
            gather(g, op->blocks[i], COPY_ARRAY(g->checker->memory, race_guard, &inner, 1),
                   loop_depth + (op->op == IR_LOOP));
        }
    }
}

static bool are_safe(race_checker *c, race_peers peers, race_access *const *accesses, size_t count) {
    if (accesses[0]->effect.op != IR_ATOMIC) return race_is_owned(c, peers, accesses, count);
    for (size_t i = 0; i < count; i++)
        if (!race_atomics_agree(peers, accesses[0], accesses[i])) return false;
    return true;
}

// Blames the first access that is unsafe together with those before it, counting the first change as the very first.
static void report_slice(race_checker *c, race_peers peers, race_accesses accesses) {
    race_access **items = accesses.items;
    size_t change = 0;
    while (items[change]->effect.op == IR_LOAD) change++;
    for (race_access *first = items[change]; change > 0; items[--change] = first) items[change] = items[change - 1];
    size_t safe = 0, unsafe = accesses.count;
    while (unsafe - safe > 1) {
        size_t middle = (safe + unsafe) / 2;
        if (are_safe(c, peers, items, middle))
            safe = middle;
        else
            unsafe = middle;
    }
    race_access *culprit = items[safe];
    if (culprit->effect.op != IR_LOAD && !are_safe(c, peers, &culprit, 1)) {
        race_report(c, peers, culprit, culprit);
        return;
    }
    size_t partner = 0;
    while (partner < safe
           && ((items[partner]->effect.op == IR_LOAD && culprit->effect.op == IR_LOAD)
               || are_safe(c, peers, (race_access *[]){items[partner], culprit}, 2)))
        partner++;
    race_report(c, peers, items[partner < safe ? partner : 0], culprit);
}

// One proof for a whole segment saves one for each pair in it.
static void mark_safe_segments(race_checker *c, race_peers peers, race_accesses accesses) {
    for (size_t first = 0, end = 0; first < accesses.count; first = end) {
        while (end < accesses.count && accesses.items[end]->segment == accesses.items[first]->segment) end++;
        bool is_safe = are_safe(c, peers, accesses.items + first, end - first);
        for (size_t i = first; i < end; i++) accesses.items[i]->is_safe_in_segment = is_safe;
    }
}

static void check_arrays(race_checker *c, bool has_uniform_barriers) {
    const ir_function *body = c->kernel->code->body;
    gathering g = {.checker = c,
                   .is_changed = NEW_ARRAY(c->memory, bool, body->arrays.count),
                   .accesses = NEW_ARRAY(c->memory, race_accesses, body->arrays.count)};
    ir_any(&body->body, mark_changed, g.is_changed);
    gather(&g, &body->body, NEW(c->memory, race_guard), 0);
    for (size_t id = 0; id < body->arrays.count; id++) {
        if (!g.is_changed[id]) continue;
        race_peers peers = {.symbols = &c->symbols, .in_group = body->arrays.items[id]->space == IR_SPACE_SHARED};
        if (peers.in_group)
            mark_safe_segments(c, peers, g.accesses[id]);
        else if (!are_safe(c, peers, g.accesses[id].items, g.accesses[id].count))
            report_slice(c, peers, g.accesses[id]);
    }
    if (c->kernel->code->in_lockstep && has_uniform_barriers) race_check_phases(c);
}

bool grid_check_races(arena *memory, const grid_kernel *kernel, const grid_contract *contract, diag_list *diags) {
    size_t errors = diags->count;
    const ir_function *body = kernel->code->body;
    race_checker c = {.memory = arena_new(memory), .diags = diags, .kernel = kernel, .contract = contract};
    c.symbols = race_symbols_new(c.memory, kernel->code, contract);
    c.access_of = NEW_ARRAY(c.memory, race_access *, body->value_count);
    c.is_reported = NEW_ARRAY(c.memory, bool, body->arrays.count);
    check_arrays(&c, !kernel->code->in_lockstep || race_check_barriers(c.memory, body, diags));
    arena_free(c.memory);
    return diags->count == errors;
}
