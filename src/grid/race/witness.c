// witness.c: looks for two threads that do collide, by trying small launches. It only improves a message, and gives up
// on whatever depends on data.
#include "grid/race/access.h"

enum { LAUNCHES = 96, SAMPLES = 48, MOST_EVALUATED_ATOMS = 256 };

typedef struct {
    race_checker *checker;
    race_peers peers;
    uint32_t launch, sample;       // seeds
    VEC(const race_atom *) inputs; // the params and lengths that have mattered
    int fuel;                      // negative once a value is unknown
} trial;

typedef struct {
    bool runs;
    int64_t thread, element;
} sample;

static uint32_t scramble(uint32_t seed, uint32_t salt) {
    uint64_t mixed = (seed + ((uint64_t)salt << 32)) * 0x9E3779B97F4A7C15U;
    return (uint32_t)((mixed ^ (mixed >> 29)) * 0xBF58476D1CE4E5B9U >> 32);
}

// The first launches give all inputs one value, which meets most `pre` lines.
static int64_t choose_input(trial *t, const race_atom *atom) {
    const uint32_t *group = t->checker->kernel->code->group;
    int64_t size = (int64_t)group[0] * group[1] * group[2];
    const int64_t choices[] = {2, 3, 4, 6, 8, 16, size, 2 * size, 4 * size, group[0] + 1, 1, 0};
    bool is_new = true;
    VEC_EACH (input, t->inputs) is_new &= *input != atom;
    if (is_new) VEC_PUSH(t->checker->memory, &t->inputs, atom);
    uint32_t choice = t->launch < COUNT_OF(choices) ? t->launch : scramble(t->launch, atom->variable);
    return atom->meaning.type == IR_BOOL ? choice % 2 : choices[choice % COUNT_OF(choices)];
}

// A number below `count`, mostly from its ends.
static int64_t choose_below(trial *t, const race_atom *atom, int64_t count) {
    if (count <= 0) {
        t->fuel = -1;
        return 0;
    }
    uint32_t random =
        scramble(scramble(t->launch, race_peers_share(t->peers, atom->variable) ? 0 : t->sample), atom->variable);
    const int64_t choices[] = {0, 0, 0, 1, 1, 2, count - 1, random / 8};
    return choices[random % COUNT_OF(choices)] % count;
}

static int64_t evaluate(trial *t, const polynomial *p);

static int64_t evaluate_atom(trial *t, const race_atom *atom) {
    const race_meaning *meaning = &atom->meaning;
    if (meaning->op == IR_LOAD || (meaning->op == IR_PARAM && ir_is_float(meaning->type))) t->fuel = 0;
    if (--t->fuel < 0) return 0;
    ir_scalar operands[3] = {0};
    for (size_t i = 0; i < COUNT_OF(operands) && meaning->operands[i]; i++)
        operands[i].i = evaluate(t, meaning->operands[i]);
    const race_symbols *s = t->peers.symbols;
    switch (meaning->op) {
    case IR_CONST: return meaning->constant.i;
    case IR_PARAM:
    case IR_EXTENT: return choose_input(t, atom);
    case IR_ARG: return choose_below(t, atom, operands[0].i);
    case IR_LANE: return choose_below(t, atom, s->kernel->group[meaning->index]);
    case IR_GROUP: {
        int64_t threads = evaluate(t, s->counts[meaning->index]);
        return choose_below(t, atom, threads > 0 ? (threads - 1) / s->kernel->group[meaning->index] + 1 : 0);
    }
    default:
        if (meaning->op == IR_DIV && operands[1].i == 0) t->fuel = -1;
        return ir_eval(meaning->op, meaning->from, meaning->type, operands[0], operands[1], operands[2]).i;
    }
}

static int64_t evaluate(trial *t, const polynomial *p) {
    int64_t sum = 0;
    if (!p) t->fuel = -1;
    for (size_t i = 0; p && i < p->count; i++) {
        const polynomial_term *term = &p->terms[i];
        int64_t product = term->coefficient;
        for (size_t j = 0; j < POLYNOMIAL_MAX_DEGREE && term->factors[j]; j++) {
            int64_t factor = evaluate_atom(t, race_atom_of(t->peers.symbols, term->factors[j]));
            if (__builtin_mul_overflow(product, factor, &product)) t->fuel = -1;
        }
        if (__builtin_add_overflow(sum, product, &sum)) t->fuel = -1;
    }
    return sum;
}

// A quotient can cancel out of an index, as in `gid / n * n + gid % n`, and still trap.
static bool divides_by_zero(trial *t) {
    VEC_EACH (atom, t->checker->symbols.atoms) {
        const polynomial *divisor = (*atom)->meaning.operands[1];
        if ((*atom)->meaning.op != IR_DIV || race_spread_of(polynomial_highest(divisor)) != RACE_UNIFORM) continue;
        if (evaluate(t, divisor) == 0) return true;
    }
    return false;
}

static bool can_launch(trial *t) {
    race_symbols *s = &t->checker->symbols;
    t->fuel = MOST_EVALUATED_ATOMS;
    VEC_EACH (condition, t->checker->contract->preconditions)
        if (!evaluate(t, race_symbol(s, s->of_launch, *condition))) return false;
    for (uint32_t axis = 0; s->kernel->in_lockstep && axis < s->kernel->axes; axis++)
        if (evaluate(t, s->counts[axis]) % s->kernel->group[axis]) return false;
    return !divides_by_zero(t) && t->fuel >= 0;
}

static bool passes_guards(trial *t, const race_guard *guard) {
    race_symbols *s = &t->checker->symbols;
    for (; guard->region; guard = guard->outer) {
        bool is_loop = guard->region->op == IR_LOOP;
        const ir_value *decider = is_loop ? guard->region->blocks[0]->args.items[0] : guard->region->operands[0];
        int64_t value = evaluate(t, race_symbol(s, s->of_body, decider));
        if (t->fuel < 0 || (!is_loop && value != guard->holds)) return false;
    }
    for (uint32_t axis = 0; axis < s->kernel->axes; axis++)
        if (evaluate(t, s->positions[axis]) >= evaluate(t, s->counts[axis])) return false;
    return true;
}

static bool is_inside(trial *t, const ir_array *array, int64_t element) {
    if (element < 0 || array->space == IR_SPACE_SHARED) return element >= 0 && element < array->length;
    VEC_EACH (input, t->inputs)
        if ((*input)->meaning.op == IR_EXTENT && (*input)->meaning.index == array->index)
            return element < choose_input(t, *input);
    return true; // its length is free, so it may be large enough
}

static sample take_sample(trial *t, const race_access *access) {
    t->sample++;
    t->fuel = MOST_EVALUATED_ATOMS;
    if (!passes_guards(t, access->effect.guard)) return (sample){0};
    sample taken = {.thread = evaluate(t, t->peers.symbols->thread)};
    taken.element = evaluate(t, access->effect.index);
    taken.runs = t->fuel >= 0;
    return taken;
}

static void append_inputs(text_buffer *text, trial *t) {
    const char *separator = ", given ";
    VEC_EACH (parameter, t->checker->kernel->parameters) {
        VEC_EACH (input, t->inputs) {
            const race_meaning *meaning = &(*input)->meaning;
            if (meaning->index != parameter->index || (meaning->op == IR_EXTENT) != parameter->is_slice) continue;
            int value = (int)choose_input(t, *input);
            text_printf(text, "%s%s%s = ", separator, parameter->name, parameter->is_slice ? ".len" : "");
            if (meaning->type == IR_BOOL)
                text_append(text, value ? "true" : "false");
            else
                text_printf(text, "%d", value);
            separator = ", ";
        }
    }
}

static const char *try_launch(trial *t, const race_access *first, const race_access *second) {
    sample samples[2][SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        samples[0][i] = take_sample(t, first);
        samples[1][i] = take_sample(t, second);
    }
    int64_t low = 0, high = INT64_MAX, element = -1;
    for (const sample *a = samples[0]; a < samples[0] + SAMPLES; a++) {
        for (const sample *b = samples[1]; a->runs && b < samples[1] + SAMPLES; b++) {
            if (!b->runs || a->element != b->element || a->thread == b->thread) continue;
            if (MAX(a->thread, b->thread) >= high || !is_inside(t, first->effect.array, a->element)) continue;
            low = MIN(a->thread, b->thread);
            high = MAX(a->thread, b->thread);
            element = a->element;
        }
    }
    if (element < 0) return NULL;
    text_buffer text = {.memory = t->checker->memory};
    text_printf(&text, "threads %lld and %lld both reach element %lld", (long long)low, (long long)high,
                (long long)element);
    append_inputs(&text, t);
    return text_string(&text);
}

const char *race_find_witness(race_checker *c, race_peers peers, const race_access *first, const race_access *second) {
    trial t = {.checker = c, .peers = peers};
    for (t.launch = 0; t.launch < LAUNCHES; t.launch++) {
        t.inputs.count = 0;
        const char *witness = can_launch(&t) ? try_launch(&t, first, second) : NULL;
        if (witness) return witness;
    }
    return NULL;
}
