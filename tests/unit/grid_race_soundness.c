// grid_race_soundness.c: makes random kernels near the shapes that the race checker proves, and runs each under a
// detector of collisions. None that is accepted may collide, and two threads that a refusal names must.
#include "grid/checker.h"
#include "grid/emitter.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#ifndef KERNELS
#define KERNELS 4000
#endif
enum { LAUNCHES = 10, MOST_THREADS = 400, MOST_TRIPS = 40, MOST_REPLAYED_TRIPS = 100000 };

static uint64_t seed;

static uint32_t below(size_t count) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((seed >> 33) % count);
}

static bool one_in(size_t count) { return below(count) == 0; }

// ---- The generator: a grammar whose rules are `|`-separated choices, in which `$X` is rule X.

// A rule that is `kept` is chosen once for each kernel, and only now and then afresh: so accesses mostly agree.
typedef struct {
    const char *choices[IR_MAX_AXES]; // for each number of axes, where they differ
    bool kept;
} rule;

static const rule rules['z' + 1] = {
    ['1'] = {{"1|2|2|3|4|4|8"}, true},
    ['2'] = {{"1|2|2|3"}, true},
    ['3'] = {{"1|2"}, true},
    ['W'] = {{"a|a|a|y.len|(a + 1)|(a * b)|(2 * a)|4|8|6"}, true},
    ['H'] = {{"b|b|a|2|3|(b + 1)"}, true},
    ['D'] = {{"2|b|c"}, true},
    ['P'] = {{"c|c|$W|$H|($W + 1)|8"}, true},
    ['S'] = {{"1|2|2|3|4|b|c|(c + 1)|(b * c)"}, true},
    ['C'] = {{"0|0|0|1|3|c|(0 - b)|(a / 2)|a.min(b)|(if flag then 1 else c)"}, true},
    ['K'] = {{"0|0|1|c"}, true},
    ['@'] = {{"@grid($W, $1)", "@grid2($W, $H, $1, $2)", "@grid3($W, $H, $D, $1, $2, $3)"}, false},
    ['p'] = {{"true|true|$W <= $P|$H <= $P|$S > 0|$W % $1 == 0|a == c|c >= 2 and b < c|not (c < a or flag)"}, false},
    ['T'] = {{"gid|gid|(group_id * group_size + lid)|(gid / b * b + gid % b)|($W - 1 - gid)",
              "(gid.y * $W + gid.x)|(gid.y * grid_size.x + gid.x)|(gid.y * $P + gid.x)|(gid.x * $P + gid.y)",
              "((gid.z * $H + gid.y) * $W + gid.x)|((gid.z * $H + gid.y) * $P + gid.x)"},
             true},
    ['N'] = {{"$W|grid_size|$P", "($W * $H)|($P * $H)", "($W * $H * $D)"}, true},
    ['R'] = {{"(($W + $1 - 1) / $1)|(($W + $1 - 1) / $1)|($W / $1)|(($W - 1) / $1 + 1)"}, true},
    ['G'] = {{"group_id", "(group_id.y * $R + group_id.x)",
              "((group_id.z * (($H + $2 - 1) / $2) + group_id.y) * $R + group_id.x)"},
             false},
    ['L'] = {{"lid|lid|lid|($1 - 1 - lid)", "(lid.y * $1 + lid.x)|(lid.y * 5 + lid.x)|(lid.x * $2 + lid.y)",
              "((lid.z * $2 + lid.y) * $1 + lid.x)"},
             true},
    ['O'] = {{"lid == $K", "lid.x == $K and lid.y == 0", "lid.x == $K and lid.y == 0 and lid.z == 0"}, true},
    ['x'] = {{"gid|lid|group_id", "gid.x|gid.x|gid.y|lid.x|lid.y|group_id.x", "gid.x|gid.y|gid.z|lid.x|lid.z"}, false},
    ['j'] = {{"j|j|j|0|1|($S - 1 - j)|k"}, false},
    ['m'] = {{"$S|$S|$S|2|3|b"}, false},
    ['I'] = {{"$T + $C|$T + $C|$T * $S + $j + $C|$T * $S + $j + $C|$j * $N + $T + $C|(k * $N + $T) * $S + $j|"
              "$G + $C|$G * $S + $j|$G * 16 + $L + $j * 8|$T * 2 + $x % 2"},
             true},
    ['e'] = {{"$x|$j|$C|v|x[$x]|($e + $e)|($e - $e)|($e * $S)|($e / 2)|($e % 3)|$e.min($e)|$e.max($e)|$e.band(1)|"
              "$e.shr($j)|1|2"},
             false},
    ['i'] = {{"$I|$I|$I|$I|$I|$I|$I|$I|$I|$I|$I + $e|$e"}, false},
    ['s'] = {{"1|2|4|b|8.shr(j + 1)|$1.shr(j)|1.shl(j)|$h|(j + 1)|group_id$.|$C"}, true},
    ['h'] = {{"(j % 2 * $1)|(if $f then 0 else $1)|(if $x % 2 == 0 then 4 else 1)"}, true},
    ['.'] = {{"", ".x", ".y"}, false},
    ['U'] = {{"$L|$L|$L|$L + $C|$L + $s|$L * 2 + $j|$L + $j * 8"}, true},
    ['u'] = {{"$U|$U|$U|$U|$U + $s|$U + $s|$U - $s|$U + 8|$L + $1 - $s|$j|$e"}, false},
    ['g'] = {{"$O|$O|$x < $W|$x < $P|$L < $s|$L < $s|$L >= $s|$L != 0|flag|$x % 2 == 0|$e < $e|$g and $g|not ($g)|"
              "($g or $g)"},
             true},
    ['f'] = {{"flag|not flag|j == 0|a < b|group_id$. == 0|j < k"}, false},
    ['a'] = {{"atomic_add($e, 1)|atomic_min($e, 1)|atomic_cas($e, 0, 1)|atomic_cas($e, 0, $j.to_i32)"}, true},
    ['A'] = {{"y[$i] := 1|y[$i] := y[$i]|y[$i] := 2|r := y[$i]"}, false},
    ['B'] = {{"t[$u] := 1|t[$U] := t[$u]|t[$U] := t[$u]|t[$U] := 2|t[$U] := 3|r := t[$u]|r := t[$u]|t.$a"}, false},
    ['b'] = {{"barrier()|barrier()|barrier()|if $f then barrier()"}, false},
};

typedef struct {
    text_buffer text;
    uint32_t axes;
    bool has_shared;
    const char *kept[COUNT_OF(rules)];
    int depth;
    bool in_loop[2]; // of j and of k
} generator;

static const char *choose(const generator *g, char name) {
    const char *const *choices = rules[(size_t)name].choices;
    const char *choice = choices[g->axes - 1] ? choices[g->axes - 1] : choices[0];
    size_t count = 1;
    for (const char *c = choice; *c; c++) count += *c == '|';
    for (size_t skip = g->depth > 7 ? 0 : below(count); skip; skip--) choice = strchr(choice, '|') + 1;
    return choice;
}

static bool is_word_character(char c) { return c == '_' || c == '.' || (c >= 'a' && c <= 'z'); }

// Outside its loop, a loop's variable is written as 0.
static void expand(generator *g, const char *choice) {
    g->depth++;
    for (const char *c = choice; *c && *c != '|'; c++) {
        if (*c != '$') {
            bool is_variable = (*c == 'j' || *c == 'k') && (c == choice || !is_word_character(c[-1]));
            text_append_bytes(&g->text, is_variable && !g->in_loop[*c - 'j'] ? "0" : c, 1);
            continue;
        }
        char name = *++c;
        const char **kept = &g->kept[(size_t)name];
        bool is_kept = rules[(size_t)name].kept && !(name == 'g' && g->depth > 1);
        if (is_kept && !*kept) *kept = choose(g, name);
        expand(g, is_kept && !one_in(name == 'g' ? 3 : 40) ? *kept : choose(g, name));
    }
    g->depth--;
}

static void write_line(generator *g, int indent, const char *pattern) {
    text_printf(&g->text, "%*s", indent, "");
    expand(g, pattern);
    text_append(&g->text, "\n");
}

static void write_block(generator *g, int indent, bool is_uniform);

static void write_loop(generator *g, int indent, bool is_uniform) {
    size_t variable = g->in_loop[0];
    text_printf(&g->text, "%*sfor %c in ", indent, "", (char)('j' + variable));
    bool may_vary = one_in(4);
    write_line(g, 0, !may_vary ? "0..$m" : one_in(2) ? "0..$e" : "$e..$m");
    g->in_loop[variable] = true;
    write_block(g, indent + 2, is_uniform && !may_vary);
    g->in_loop[variable] = false;
}

// Barriers stand only where they are allowed.
static void write_block(generator *g, int indent, bool is_uniform) {
    for (size_t left = 1 + below(g->has_shared ? 3 : 2); left; left--) {
        uint32_t kind = indent > 6 ? 0 : below(6);
        if (g->has_shared && is_uniform && one_in(2)) write_line(g, indent, "$b");
        if (kind < 3) {
            write_line(g, indent, g->has_shared ? "$B" : one_in(30) ? "y.$a" : "$A");
        } else if (kind == 3 && !g->in_loop[1]) {
            write_loop(g, indent, is_uniform);
        } else {
            bool may_vary = !g->has_shared || one_in(2);
            write_line(g, indent, may_vary ? "if $g then" : "if $f then");
            write_block(g, indent + 2, is_uniform && !may_vary);
            if (!one_in(5)) continue;
            write_line(g, indent, "else");
            write_block(g, indent + 2, is_uniform && !may_vary);
        }
    }
}

static const char *generate(arena *memory, bool has_shared) {
    generator g = {.text.memory = memory, .axes = one_in(2) ? 1 : one_in(4) ? 3 : 2, .has_shared = has_shared};
    text_append(&g.text, "kernel fn f(a: Int, b: Int, c: Int, flag: Bool, x: &[Int], y: &mut [I32]) ");
    write_line(&g, 0, "$@\n  pre $p\n= do\n  var v = $x\n  var r = 0.to_i32");
    if (has_shared) write_line(&g, 2, "t = shared[I32](64)");
    write_block(&g, 2, true);
    return text_string(&g.text);
}

// ---- The detector. Each thread runs alone: it reads noise, its indices are not checked, and a trap ends only itself.

enum { INTEGERS = 3, FLAG = 3, SLICES = 2 };

typedef struct {
    int64_t params[INTEGERS + 1], lengths[SLICES];
} inputs;

typedef struct {
    int64_t array, group, phase, element; // a slice has one group and one phase
    int64_t thread, op, combine, expected, replacement;
} touch;

typedef struct {
    arena *memory;
    const ir_kernel *kernel;
    inputs given;
    bool is_replay; // of a refusal's two threads, which no trap stops
    int64_t trips;
    int64_t counts[IR_MAX_AXES], position[IR_MAX_AXES], thread, group, phase;
    ir_scalar *values, *variables;
    VEC(touch) touches;
} run;

static ir_scalar value_of(const run *r, const ir_value *value) {
    return ir_is_const(value) ? value->constant : r->values[value->id];
}

static ir_scalar operand(const run *r, const ir_value *op, size_t index) {
    return index < op->operand_count ? value_of(r, op->operands[index]) : (ir_scalar){0};
}

static int64_t access_array(run *r, const ir_value *op) {
    const ir_array *array = op->array;
    if (array->space == IR_SPACE_LOCAL) {
        if (op->op == IR_STORE) r->variables[array->id] = operand(r, op, 1);
        return r->variables[array->id].i;
    }
    bool is_shared = array->space == IR_SPACE_SHARED, is_swap = op->op == IR_ATOMIC && op->index == IR_COMBINE_CAS;
    VEC_PUSH(r->memory, &r->touches,
             (touch){array->id, is_shared ? r->group : 0, is_shared ? r->phase : 0, operand(r, op, 0).i, r->thread,
                     op->op, op->index, is_swap ? operand(r, op, 1).i : 0, operand(r, op, 2).i});
    return below(4);
}

static int64_t query(run *r, const ir_value *op) {
    switch (op->op) {
    case IR_PARAM: return r->given.params[op->index];
    case IR_EXTENT: return r->given.lengths[op->index];
    case IR_ELEMENT: return r->thread;
    case IR_COORD: return r->position[op->index];
    case IR_LANE: return r->position[op->index] % r->kernel->group[op->index];
    case IR_GROUP: return r->position[op->index] / r->kernel->group[op->index];
    case IR_DOMAIN: return r->counts[op->index];
    case IR_STEP: return 0;
    case IR_BARRIER: return r->phase++;
    default: return access_array(r, op);
    }
}

static bool run_block(run *r, const ir_block *block) {
    VEC_EACH (each, block->code) {
        const ir_value *op = *each;
        ir_scalar first = operand(r, op, 0);
        if (ir_is_pure(op->op)) {
            r->values[op->id] =
                ir_eval(op->op, op->operands[0]->type, op->type, first, operand(r, op, 1), operand(r, op, 2));
        } else if (op->op == IR_IF) {
            const ir_block *taken = op->blocks[!first.i];
            if (!run_block(r, taken)) return false;
            VEC_EACH (result, op->results)
                r->values[(*result)->id] = value_of(r, taken->yields.items[(*result)->index]);
        } else if (op->op == IR_LOOP) {
            for (int64_t trip = 0; trip < first.i; trip++) {
                if (r->is_replay ? r->trips++ >= MOST_REPLAYED_TRIPS : trip == MOST_TRIPS) break;
                r->values[op->blocks[0]->args.items[0]->id].i = trip;
                if (!run_block(r, op->blocks[0])) return false;
            }
        } else if (op->op == IR_CHECK) {
            if (first.i && !r->is_replay && strncmp(op->site->message, "index", 5) != 0) return false;
        } else {
            r->values[op->id].i = query(r, op);
        }
    }
    return true;
}

static void run_thread(run *r, int64_t thread) {
    int64_t rest = r->thread = thread;
    r->group = r->phase = 0;
    for (size_t axis = 0; axis < IR_MAX_AXES; axis++) {
        r->position[axis] = rest % r->counts[axis];
        rest /= r->counts[axis];
        r->group = r->group * r->counts[axis] + r->position[axis] / r->kernel->group[axis];
    }
    run_block(r, &r->kernel->body->body);
}

// Returns the number of threads, which is 0 if the launch fails its checks.
static int64_t launch(run *r) {
    const ir_kernel *kernel = r->kernel;
    r->values = NEW_ARRAY(r->memory, ir_scalar, MAX(kernel->launch->value_count, kernel->body->value_count));
    r->variables = NEW_ARRAY(r->memory, ir_scalar, kernel->body->arrays.count);
    r->touches.count = 0;
    if (!run_block(r, &kernel->launch->body)) return 0;
    int64_t threads = 1;
    for (size_t axis = 0; axis < IR_MAX_AXES; axis++)
        threads *= r->counts[axis] = value_of(r, kernel->launch->body.yields.items[axis]).i;
    return threads;
}

static int compare_places(const void *a, const void *b) { return memcmp(a, b, offsetof(touch, thread)); }

static bool commute(const touch *a, const touch *b) {
    return a->op != IR_STORE && memcmp(&a->op, &b->op, sizeof *a - offsetof(touch, op)) == 0;
}

static bool has_collision(run *r) {
    if (r->touches.count) qsort(r->touches.items, r->touches.count, sizeof(touch), compare_places);
    bool has_two_threads = false, all_commute = true;
    const touch *first = NULL;
    VEC_EACH (next, r->touches) {
        if (!first || compare_places(first, next)) {
            first = next;
            has_two_threads = false;
            all_commute = true;
        }
        has_two_threads |= next->thread != first->thread;
        all_commute &= commute(first, next);
        if (has_two_threads && !all_commute) return true;
    }
    return false;
}

static bool finds_collision(run *r, size_t launches) {
    for (size_t tried = 0, launched = 0; launched < launches && tried < 10 * launches; tried++) {
        for (size_t i = 0; i < INTEGERS; i++) r->given.params[i] = (int64_t)below(10) - 1;
        for (size_t i = 0; i < SLICES; i++) r->given.lengths[i] = below(13);
        r->given.params[FLAG] = below(2);
        int64_t threads = launch(r);
        for (int64_t thread = 0; thread < MIN(threads, MOST_THREADS); thread++) run_thread(r, thread);
        launched += threads > 0;
        if (has_collision(r)) return true;
    }
    return false;
}

// ---- The test.

// The kernel's IR, whether or not it has races.
static const ir_kernel *emit(arena *memory, const grid_module *module, diag_list *diags) {
    grid_checker checker = {.memory = memory, .diags = diags, .module = module};
    grid_routine *routine = grid_check_kernel(&checker, module->file->declarations.items[0]);
    return grid_emit_kernel(memory, routine, &(grid_contract){0}, diags)->code;
}

static int64_t read_input(const char *witness, const char *name) {
    const char *found = strstr(witness, name);
    return found ? strtol(found + strlen(name), NULL, 10) : 1;
}

// Whether both threads that a refusal names reach its element, with its inputs, if nothing traps before.
static bool witness_holds(run *r, const char *hint) {
    const char *witness = text_copy(r->memory, hint, strcspn(hint, "\n"));
    int64_t low = read_input(witness, "threads "), high = read_input(witness, " and ");
    r->given = (inputs){{read_input(witness, " a = "), read_input(witness, " b = "), read_input(witness, " c = "),
                         strstr(witness, "flag = true") != NULL},
                        {1, read_input(witness, " y.len = ")}};
    if (launch(r) <= high) return false;
    r->is_replay = true;
    run_thread(r, low);
    run_thread(r, high);
    int reached = 0;
    VEC_EACH (each, r->touches)
        if (each->element == read_input(witness, "element "))
            reached |= (each->thread == low) | (each->thread == high) << 1;
    return reached == 3 || r->trips >= MOST_REPLAYED_TRIPS;
}

static bool changes_array(const ir_value *op, void *context) {
    (void)context;
    return (op->op == IR_STORE || op->op == IR_ATOMIC) && op->array->space != IR_SPACE_LOCAL;
}

typedef struct {
    size_t accepted, refused, colliding, witnessed;
} tally;

// cmocka would cut a kernel short.
static void fail_on(const char *kernel, const char *why) {
    fprintf(stderr, "%s\n%s\n", kernel, why);
    fail();
}

static void judge(arena *memory, const char *text, tally *seen) {
    diag_list diags = {0}, other = {0};
    const grid_module *module =
        grid_compile(memory, source_from_text(memory, "f.ssp", text, strlen(text), &diags), &diags);
    run r = {.memory = memory, .kernel = module ? emit(memory, module, &other) : NULL};
    if (!r.kernel) fail_on(text, diag_text(&diags));
    const char *witness = strstr(diag_text(&diags), "^ threads ");
    if (!module->refused) {
        seen->accepted += ir_any(&r.kernel->body->body, changes_array, NULL);
        if (finds_collision(&r, LAUNCHES)) fail_on(text, "it is accepted, but collides");
    } else if (strstr(diag_text(&diags), "E_KERNEL_RACE")) {
        seen->refused++;
        seen->colliding += finds_collision(&r, 2);
        seen->witnessed += witness != NULL;
        if (witness && !witness_holds(&r, witness)) fail_on(text, diag_text(&diags));
    }
    diag_clear(&diags);
}

static void check_kernels(bool has_shared) {
    tally seen = {0};
    for (uint64_t number = 0; number < KERNELS; number++) {
        seed = number * 0x9E3779B97F4A7C15U;
        arena *memory = arena_new(NULL);
        judge(memory, generate(memory, has_shared), &seen);
        arena_free(memory);
    }
    print_message("%zu accepted; %zu refused, of which %zu were seen to collide and %zu named two threads\n",
                  seen.accepted, seen.refused, seen.colliding, seen.witnessed);
    assert_true(seen.accepted > KERNELS / 6);
    assert_true(seen.colliding > KERNELS / 10);
    assert_true(seen.witnessed > KERNELS / 20);
}

static void slices(void **state) {
    (void)state;
    check_kernels(false);
}

static void shared_arrays(void **state) {
    (void)state;
    check_kernels(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(slices), cmocka_unit_test(shared_arrays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
