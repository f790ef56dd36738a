// variants.c: keeps the number of variants small. A launch that proves more than a variant needs can still run it, and
// gets one of its own only if it is long enough to repay compiling. Past a few, each new variant assumes less than the
// last.
#include "runtime/variants.h"

#include <string.h>

enum { MOST_TAILORED = 4, TASKS_THAT_REPAY = 16 };

static bool serves(const variant *candidate, const ir_fact *facts, size_t count) {
    ir_fact unproven = 0;
    for (size_t i = 0; i < count; i++) unproven |= candidate->facts[i] & ~facts[i];
    return !unproven;
}

static bool verify(arena *memory, const ir_function *code, diag_list *diags) {
    const char *fault = backend_is_verifying() ? ir_verify(memory, code, IR_LEVEL_LAUNCH) : NULL;
    return !fault || diag_fail(diags, DIAG_BACKEND, "a fault in the compiler: %s", fault);
}

// Launches with the same text share one program, whatever steps they belong to.
static const program *find_program(session *owner, const variant_set *set, arena *scratch, const ir_function *code,
                                   diag_list *diags) {
    text_buffer text = {.memory = scratch};
    if (set->launch->lanes) text_printf(&text, "%u lanes\n", set->launch->lanes);
    ir_print(&text, code);
    program *known = table_find(&owner->programs, text.data, text.length);
    if (known) return known;
    if (!verify(scratch, code, diags)) return NULL;
    launch_source source = {code, set->launch->lanes, &text};
    known = set->place->driver->compile(set->place->handle, owner->compiled, &source, diags);
    if (known) *table_slot(owner->compiled, &owner->programs, text.data, text.length) = known;
    return known;
}

static bool has_wide_index(const ir_value *op, void *context) {
    (void)context;
    return ir_has_array(op->op) && op->array->space == IR_SPACE_BUFFER && op->operands[0]->type == IR_I64;
}

static const variant *compile(session *owner, variant_set *set, diag_list *diags) {
    arena *scratch = arena_new(set->memory);
    lower_variant lowered = lower_variant_new(scratch, set->step, set->launch, set->facts, set->checking);
    if (set->place->target.is_gpu && lowered.checking == LOWER_EXACT) // a GPU keeps no site: the CPU will find it
        lowered = lower_variant_new(scratch, set->step, set->launch, set->facts, LOWER_FLAG);
    variant *made = NEW(set->memory, variant);
    made->facts = COPY_ARRAY(set->memory, ir_fact, set->facts, set->launch->code->value_count);
    made->checking = lowered.checking;
    made->has_long_loops = lowered.has_long_loops;
    made->has_wide_indices = ir_any(&lowered.code->body, has_wide_index, NULL);
    VEC_EACH (check, lowered.checks)
        VEC_PUSH(set->memory, &made->sites,
                 (ir_failure){.site = (*check)->site, .has_operands = (*check)->operand_count > 1});
    made->compiled = find_program(owner, set, scratch, lowered.code, diags);
    arena_free(scratch);
    if (!made->compiled) return NULL;
    VEC_PUSH(set->memory, &set->known, made);
    return made;
}

const variant *variant_choose(session *owner, variant_set *set, const ir_scalar *params, diag_list *diags) {
    const ir_function *code = set->launch->code;
    size_t count = code->value_count;
    if (!set->facts) {
        set->intervals = NEW_ARRAY(set->memory, interval, count);
        set->facts = NEW_ARRAY(set->memory, ir_fact, count);
    }
    int64_t tasks = params[set->launch->tasks].i;
    ir_find_facts(code, params, tasks, set->intervals, set->facts);

    const variant *best = NULL;
    VEC_EACH (known, set->known)
        if (serves(*known, set->facts, count) && (!best || serves(best, (*known)->facts, count))) best = *known;
    bool has_room = set->known.count < MOST_TAILORED;
    if (best && (!has_room || tasks < TASKS_THAT_REPAY || !memcmp(best->facts, set->facts, count * sizeof(ir_fact))))
        return best;
    for (size_t i = 0; !has_room && i < count; i++) set->facts[i] &= set->known.items[set->known.count - 1]->facts[i];
    return compile(owner, set, diags);
}
