// grid_front.c: the grid language's syntax, its limits, and lambdas compiled under the host's rules.
#include "grid_source.h"

#include "backend/interp/interp.h"

#include <math.h>

#define KERNEL "kernel fn f(n: Int, y: &mut [Int]) @grid(n, 4)\n"

// ---- Syntax

static void show(text_buffer *out, const grid_node *node) {
    static const char *const labels[] = {
        [GRID_NODE_STRING] = "string", [GRID_NODE_TUPLE] = "tuple",   [GRID_NODE_LIST] = "list",
        [GRID_NODE_PAR] = "par",       [GRID_NODE_NEGATE] = "negate", [GRID_NODE_NOT] = "not",
        [GRID_NODE_BORROW] = "&",      [GRID_NODE_RANGE] = "..",      [GRID_NODE_INDEX] = "at",
        [GRID_NODE_APPLY] = "apply",   [GRID_NODE_LAMBDA] = "=>",     [GRID_NODE_IF] = "if",
        [GRID_NODE_BLOCK] = "do",      [GRID_NODE_WITH] = "with",     [GRID_NODE_UPDATE] = ":=",
        [GRID_NODE_LET] = "=",         [GRID_NODE_ASSIGN] = ":=",     [GRID_NODE_FOR] = "for",
        [GRID_NODE_WHILE] = "while",   [GRID_NODE_TYPE] = NULL,
    };
    if (!node) return;
    bool is_literal = node->kind == GRID_NODE_INTEGER || node->kind == GRID_NODE_FLOAT || node->kind == GRID_NODE_BOOL;
    const grid_node *target = is_literal ? NULL : node->target, *body = is_literal ? NULL : node->body;
    bool has_parts = target || node->value || node->items.count;
    if (out->length && out->data[out->length - 1] != '(') text_append(out, " ");
    if (has_parts) text_append(out, "(");
    if (node->kind == GRID_NODE_INTEGER) text_printf(out, "%lld", (long long)node->integer);
    if (node->kind == GRID_NODE_FLOAT) text_append_double(out, node->real);
    if (node->kind == GRID_NODE_OPERATION) text_append(out, grid_operator_texts[node->op]);
    if (node->name || labels[node->kind]) text_append(out, node->name ? node->name : labels[node->kind]);
    if (node->is_mutable) text_append(out, "mut");
    show(out, target);
    show(out, node->value);
    VEC_EACH (item, node->items) show(out, *item);
    show(out, body);
    if (has_parts) text_append(out, ")");
}

static void bodies_parse_as_written(void **state) {
    static const char *const examples[][2] = {
        {"a or b and not c < d..e + f * -g.h",
         "(a (or (b (and (not (c (< (.. d (e (+ (f (* (negate (g h))))))))))))))"},
        {"a - b -1", "(a (- b) (- 1))"},
        {"-2.0.abs - -(1)", "((-2.0 abs) (- (negate 1)))"},
        {"[0..8, 0xF_F, 1_0e-3, 1.sqrt,]", "(list (.. 0 8) 255 0.01 (1 sqrt))"},
        {"f(&mut, &mut x, &[1])", "(f (& mut) (&mut x) (& (list 1)))"},
        {"f(p with a := 1, b[0].c := 2, d, e)", "(f (with p (:= 1 a) (:= 2 b (at 0) c)) d e)"},
        {"\"a\\{{g(\"{P{x}}\")}// b}\"", "(string a{ (g (string (P (x x)))) // b})"},
        {"xs.map((a, b) => if a then b\n\n else 0)", "(xs (map (=> (tuple a b) (if (a b) 0))))"},
        {"do\n\tpre = 1\n    var (type, kernel)\n  = pre\n\t// no line\n",
         "(do (= pre 1) (=mut (tuple type kernel) pre))"},
        {"do\n  if a then\n    if b then x := 1\n  else y := 2", "(do (if (a (do (if (b (:= x 1))))) (:= y 2)))"},
        {"do\n  if a then\n    if b then x := 1\n    else y := 2", "(do (if (a (do (if (b (:= x 1)) (:= y 2))))))"},
        {"if a then 1\nelse if b then 2\n  else 3", "(if (a 1) (b 2) 3)"},
        {"do\n  v =\n    g\n    (1)\n  for i in v do ()", "(do (= v (do g 1)) (for i v tuple))"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        compiled result = compile(*state, text_format(*state, "fn f() = %s", examples[i][0]));
        assert_string_equal(result.errors, "");
        text_buffer tree = {.memory = *state};
        show(&tree, result.module->file->declarations.items[0]->body);
        assert_string_equal(text_string(&tree), examples[i][1]);
    }
}

static void a_syntax_error_names_its_place_and_cause(void **state) {
    static const char *const examples[][2] = {
        {"fn f() = 1 +\n  2", "1:13: error[E_SYNTAX]: expected an expression, found the end of the line"},
        {"fn f() = do\n  a\n    + b", "3:5: error[E_SYNTAX]: this line's indent matches no open block"},
        {"fn f() = do\nfn g() = 1", "expected an indented block"},
        {"fn f() = g(1,\nfn h() = 2", "1:11: note: line ends are ignored until this bracket is closed"},
        {"fn f() = a < b < c", "comparisons do not chain"},
        {"fn f() = a && b", "write `and`"},
        {"fn f() = y[0] = 1", "to assign, write `:=`"},
        {"fn f() = if a then b = 1", "to assign, write `:=`"},
        {"fn f() = g() := 1", "only a variable"},
        {"fn f() = 12ab", "`12ab` is not a number"},
        {"fn f() = 0x", "`0x` is not a number"},
        {"fn f() = \"a\\q\"", "`\\q` is not an escape"},
        {"fn f() = \"a{1\nfn g() = 1", "the line ends inside a string"},
        {"fn f() = 2 \xC3\x97 3", "`\xC3\x97` is no part of the language"},
        {"fn f(test: Int) = 1", "`test` is a keyword"},
        {"fn f(n: Int)\n  pre n > 0\n= n", "only a `kernel fn`"},
        {"fn f() = 1\nprofile sys", "expected `fn`, `kernel fn`, `type` or `test`"},
        {"", NULL},
        {"// nothing", NULL},
        {"\xEF\xBB\xBF// c\r\nprofile sys\r\n  " KERNEL "  = do\r\n\ty[gid] := 1", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) expect_error(*state, examples[i][0], examples[i][1]);
}

static void checking_goes_on_after_an_error(void **state) {
    assert_int_equal(
        compile(*state, "fn f() = (1\ntest t = 1 +\ntype P = {x}\nkernel fn k( = 1\nfn g() = 1").error_count, 4);
    compiled result = compile(*state, KERNEL "= do\n  a = [1]\n  b = a + a[0].abs\n  n := b\n  y[gid] := gdi\n"
                                             "kernel fn g(y: &mut [Int]) @grid(4, 4) = y[0] := 1\n"
                                             "kernel fn h(y: &mut [Int]) @grid(4, 4) = y[gid] := 1");
    assert_int_equal(result.error_count, 4);
    assert_non_null(strstr(result.errors, "did you mean `gid`?"));
    assert_true(result.module->refused);
    assert_null(grid_find_function(result.module, "g")->kernel->code);
    assert_non_null(grid_find_function(result.module, "h")->kernel->code);
}

static void no_cut_or_deletion_upsets_the_compiler(void **state) {
    const char *text = "type P = {x: List[F64]}\nfn h(a: F32, n: Int) -> F32 = if n > 0 then a.fma(2, -1e-3) else -a\n"
                       "kernel fn f(y: &mut [F32], c: &mut [U32]) ! dev @grid2(y.len, 2, 4, 2)\n  pre y.len > 0\n= do\n"
                       "  t = shared[F32](8)\n  var l = lid.y * 4 + lid.x\n  for i in 1..3\n"
                       "    t[lid.y * 4 + lid.x] := h(t[8 + i], l)\n    barrier()\n    l := l.shr(i)\n"
                       "  if not (l == 0 or l > 3) then c.atomic_cas(l, 0, 1)\n"
                       "test t = \"{(P{x: [1.0]} with x[0] := 2.0).x.map(v => v)}\" == \"\"\n";
    expect_error(*state, text, NULL);
    for (size_t at = 0; text[at]; at++) {
        for (size_t gap = 1; gap < 2 * strlen(text); gap *= 2) {
            arena *memory = arena_new(*state);
            compiled result =
                compile(memory, text_format(memory, "%.*s%s", (int)at, text, text + MIN(at + gap, strlen(text))));
            assert_int_equal(result.error_count > 0, !result.module || result.module->refused);
            for (size_t i = 0; !result.error_count && i < result.module->kernels.count; i++)
                assert_null(ir_verify(memory, result.module->kernels.items[i]->code->body, IR_LEVEL_ELEMENT));
            arena_free(memory);
        }
    }
}

// ---- Limits

// In the pattern, `#` stands for the number of the repetition and `^` for the next.
static const char *repeat(arena *memory, const char *pattern, size_t count) {
    text_buffer text = {.memory = memory};
    for (size_t i = 0; i < count; i++) {
        for (const char *c = pattern; *c; c++) {
            if (*c == '#' || *c == '^')
                text_printf(&text, "%zu", i + (*c == '^'));
            else
                text_append_bytes(&text, c, 1);
        }
    }
    return text_string(&text);
}

static void nesting_has_a_limit(void **state) {
    static const char *const levels[][2] = {
        {"(1 + 2 * ", ")"}, {"- ", ""}, {"n.min(", ")"}, {"if n > 0 then ", " else 0"}, {"do ", ""}, {"g(", ")"},
    };
    arena *m = *state;
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        for (size_t depth = SOURCE_MAX_NESTING; depth < 100000; depth = depth % 2 ? depth * 301 : depth + 1)
            expect_error(m,
                         text_format(m, "fn g(v: Int) -> Int = v\n" KERNEL "= y[gid] := %sn%s",
                                     repeat(m, levels[i][0], depth), repeat(m, levels[i][1], depth)),
                         depth > SOURCE_MAX_NESTING ? "error[E_LIMIT]: nesting is more than 256 deep" : NULL);
    }
    text_buffer loops = {.memory = m};
    for (int depth = 1; depth < SOURCE_MAX_NESTING; depth++)
        text_printf(&loops, "%*sfor i%d in 0..n\n", depth, "", depth);
    expect_error(m,
                 text_format(m, KERNEL "= do\n t = shared[Int](4)\n%s%*sif n > 0 then barrier()", loops.data, 300, ""),
                 "E_LIMIT");
    expect_error(m, text_format(m, KERNEL "= do\n t = shared[Int](8)\n%s%*st[lid] := t[4] + n", loops.data, 300, ""),
                 NULL);
}

static void long_chains_are_not_nesting(void **state) {
    static const char *const chains[][3] = {
        {"= y[gid", " + n", "] := 1"},
        {"= y[gid] := 1", " * 1", ""},
        {"= y[gid] := n", ".abs", ""},
        {"= if lid == 0", " or n == #", " then y[gid] := 1"},
        {"= y[gid] := ", "if n == # then ^ else ", "0"},
        {"= ", "if n == # then y[gid] := ^ else ", "()"},
        {"= do\n  v0 = n\n", "  v^ = v# / 2\n", "  y[gid + v20000] := 1"},
        {"= do\n  t = shared[Int](4)\n", "  t[lid] := y[gid]\n  barrier()\n  y[gid] := t[# % 4]\n  barrier()\n", ""},
        {"= do\n  t = shared[Int](8)\n", "  if lid < 2 and y[gid] > # then t[lid] := t[lid + 2 + #]\n", ""},
        {"= do\n  t = shared[Int](8)\n", "  if n == # then barrier()\n  if n > # then t[lid] := t[lid] + 1\n", ""},
        {"= do\n  t = shared[Int](8)\n", "  for i in 0..n\n    if gid > # then t[lid] := t[4 + i]\n", ""},
        {"", "  pre n > #\n", "= y[gid] := 1"},
    };
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        expect_error(
            *state,
            text_format(*state, KERNEL "%s%s%s", chains[i][0], repeat(*state, chains[i][1], 20000), chains[i][2]),
            NULL);
}

static void expect_helpers(arena *m, const char *link, size_t count, const char *last, const char *error) {
    const char *links = repeat(m, text_format(m, "fn h#(v: F32) -> F32 = %s\n", link), count);
    expect_error(
        m,
        text_format(m, "%sfn h%zu(v: F32) -> F32 = %s\n" KERNEL "= y[gid] := h0(n.to_f32).to_int", links, count, last),
        error);
}

static void inlining_has_limits(void **state) {
    const char *too_large = "error[E_LIMIT]: `f` has more than 1,000,000 operations";
    expect_helpers(*state, "h^(h^(v))", 15, "v + 1", NULL);
    expect_helpers(*state, "h^(h^(v))", 20, "v + 1", too_large);
    expect_helpers(*state, "h^(h^(v))", 200, "v", too_large);
    expect_helpers(*state, "h^(h^(v))", 15, "v.sin", too_large);
    expect_helpers(*state, "if v > 0 then h^(v) + 1 else 0", SOURCE_MAX_NESTING - 1, "v", NULL);
    expect_helpers(*state, "h^(v)", 20000, "v", "error[E_LIMIT]: nesting is more than 256 deep after inlining");
    expect_helpers(*state, "h^(v)", 20000, "h0(v)", "cannot be recursive");
}

// ---- Mapped lambdas

static bool find_local(void *context, const char *name, grid_type *type) {
    (void)context;
    *type = strcmp(name, "scale") == 0 ? GRID_F64 : GRID_INVALID;
    return *type == GRID_F64 || strcmp(name, "list") == 0;
}

static const grid_kernel *compile_fill(arena *memory, const char *mapped, grid_type element) {
    compiled result = compile(memory, text_format(memory,
                                                  "test t = %s\nfn tenth(i: Int) -> F64 = i.to_f64 * 0.1\n"
                                                  "fn odd(i: Int) -> Int = if i < 2 then i else odd(i - 2)\n"
                                                  "fn list(i: Int) -> Int = i",
                                                  mapped));
    assert_string_equal(result.errors, "");
    const grid_node *body = result.module->file->declarations.items[0]->body;
    return grid_compile_fill(memory, result.module, body, (grid_host_scope){.find = find_local}, element);
}

// Fills three elements, from 1, with a `scale` of -0.0.
static interp_outcome fill(arena *memory, const char *mapped, grid_type element, void *out) {
    const grid_kernel *kernel = compile_fill(memory, mapped, element);
    assert_non_null(kernel);
    assert_null(ir_verify(memory, kernel->code->body, IR_LEVEL_ELEMENT));
    ir_extent three = {{3, 1, 1}};
    ir_bindings bindings = {kernel->code, (ir_scalar[]){{.i = 1}, {.d = -0.0}}, &(ir_field){out, three}, three};
    atomic_bool cancelled = false;
    return interp_run(memory, &bindings, &cancelled, &(ir_failure){0});
}

static void a_mapped_lambda_follows_the_hosts_rules(void **state) {
    double doubles[3];
    assert_int_equal(fill(*state, "tenth", GRID_F64, doubles), INTERP_DONE);
    assert_true(doubles[2] == 3 * 0.1);
    assert_int_equal(fill(*state, "i => scale.min(0.0).max(-1.0)", GRID_F64, doubles), INTERP_DONE);
    assert_true(doubles[0] == 0 && signbit(doubles[0]));

    float floats[3];
    assert_int_equal(fill(*state, "gid => do\n  gid = gid + 1\n  tenth(gid) + 1e-9", GRID_F32, floats), INTERP_DONE);
    assert_true(floats[1] == (float)(3 * 0.1 + 1e-9));

    int64_t integers[3];
    const char *ordered =
        "i => do\n  nan = -(scale / scale)\n  if nan == nan and nan > 1.0 / 0.0 and scale < 0.0 then i else 0";
    assert_int_equal(fill(*state, ordered, GRID_INT, integers), INTERP_DONE);
    assert_int_equal(integers[2], 3);
    assert_int_equal(fill(*state, "i => i * 4000000000000000000", GRID_INT, integers), INTERP_FAILED);
    assert_int_equal(fill(*state, "i => 3 - i", GRID_U32, integers), INTERP_DONE);
    assert_int_equal(fill(*state, "i => 2 - i", GRID_U32, integers), INTERP_FAILED);
}

static void a_lambda_that_is_more_than_a_kernel_is_left_to_the_host(void **state) {
    static const char *const lambdas[] = {
        "i => [i][0]",    "i => odd(i)",  "odd",
        "i => list.len",  "i => list(i)", "list",
        "i => mono_ns()", "(i, j) => i",  "i => do\n  while false\n    ()\n  i",
    };
    for (size_t i = 0; i < COUNT_OF(lambdas); i++) assert_null(compile_fill(*state, lambdas[i], GRID_INT));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_IN_ARENA(bodies_parse_as_written),
        TEST_IN_ARENA(a_syntax_error_names_its_place_and_cause),
        TEST_IN_ARENA(checking_goes_on_after_an_error),
        TEST_IN_ARENA(no_cut_or_deletion_upsets_the_compiler),
        TEST_IN_ARENA(nesting_has_a_limit),
        TEST_IN_ARENA(long_chains_are_not_nesting),
        TEST_IN_ARENA(inlining_has_limits),
        TEST_IN_ARENA(a_mapped_lambda_follows_the_hosts_rules),
        TEST_IN_ARENA(a_lambda_that_is_more_than_a_kernel_is_left_to_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
