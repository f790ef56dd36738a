// grid_races.c: what the race checker must accept, what it must refuse, and what it says.
#include "grid_source.h"

#define RACE "E_KERNEL_RACE"
#define BARRIER "E_KERNEL_BARRIER"

typedef struct {
    const char *launch, *body, *error;
} example;

// In the body, `;` starts a line, which may go on with an indent.
static void check(arena *memory, example e) {
    text_buffer text = {.memory = memory};
    text_printf(&text,
                "fn twice(v: Int) -> Int = v + v\n"
                "kernel fn f(w: Int, h: Int, s: Int, c: Int, k: I32, on: Bool, x: &[Int], y: &mut [I32]) %s\n= do\n  ",
                e.launch);
    for (const char *c = e.body; *c; c++) text_append_bytes(&text, *c == ';' ? "\n  " : c, *c == ';' ? 3 : 1);
    expect_error(memory, text_string(&text), e.error);
}

#define CHECK_ALL(examples) \
    for (size_t i = 0; i < COUNT_OF(examples); i++) check(*state, (examples)[i])

typedef struct {
    const char *launch, *thread, *count, *group, *leader;
} numbering;

static numbering number_threads(arena *m, size_t axes, const char *w, const char *h, int gw, int gh) {
    const char *row = text_format(m, "((%s + %d - 1) / %d)", w, gw, gw);
    if (axes == 1) return (numbering){text_format(m, "@grid(%s, %d)", w, gw), "gid", w, "group_id", "lid == c"};
    if (axes == 2)
        return (numbering){text_format(m, "@grid2(%s, %s, %d, %d)", w, h, gw, gh),
                           text_format(m, "(gid.y * %s + gid.x)", w), text_format(m, "%s * %s", w, h),
                           text_format(m, "group_id.y * %s + group_id.x", row), "lid.y == 0 and c == lid.x"};
    return (numbering){
        text_format(m, "@grid3(%s, %s, c, %d, %d, 2)", w, h, gw, gh),
        text_format(m, "((gid.z * %s + gid.y) * grid_size.x + gid.x)", h), text_format(m, "%s * %s * c", w, h),
        text_format(m, "(group_id.z * ((%s + %d) / %d) + group_id.y) * %s + group_id.x", h, gh - 1, gh, row),
        "lid.x == 0 and lid.y == 0 and lid.z == 1"};
}

static void check_shapes(arena *m, numbering n, const char *s, const char *c) {
    const char *bodies[] = {
        text_format(m, "y[%s + %s] := y[%s + %s]", n.thread, c, c, n.thread),
        text_format(m, "for j in 0..%s; y[%s * %s + j + %s] := 1;for i in 0..%s; v = y[%s + i + %s * %s]", s, n.thread,
                    s, c, s, c, s, n.thread),
        text_format(m, "y[%s * 3 + 2 + %s] := y[%s * 3 + %s];for j in 0..3; v = y[%s * 3 + j + %s]", n.thread, c,
                    n.thread, c, n.thread, c),
        text_format(m, "if %s then y[%s + %s] := y[%s + %s]", n.leader, n.group, c, n.group, c),
        text_format(m, "for j in 0..%s; y[j * %s + %s + %s] := 1", s, n.count, n.thread, c),
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) check(m, (example){n.launch, bodies[i], NULL});
}

static void every_listed_shape_is_accepted(void **state) {
    static const char *const widths[] = {"w",       "y.len", "(w + 2)", "(w * w)", "(y.len / s)",
                                         "(4 * w)", "1",     "2",       "5",       "64"};
    static const char *const heights[] = {"h", "w", "(h - 1)", "1", "3", "(x.len % w)", "(h * s)"};
    static const char *const strides[] = {"s", "1", "4", "(2 * s + 1)", "x.len", "(s * h)", "k.to_int", "(w / 2)", "w"};
    static const char *const offsets[] = {"0",       "c",       "-3", "(w - s)", "7", "(if on then c else 1)",
                                          "(s * w)", "c.min(9)"};
    static const int sides[] = {1, 2, 3, 4, 16};
    uint64_t seed = 1;
#define PICK(choices) (choices)[((seed = seed * 6364136223846793005U + 1) >> 33) % COUNT_OF(choices)]
    for (size_t round = 0; round < 900; round++) {
        arena *memory = arena_new(*state);
        const char *w = PICK(widths), *h = PICK(heights), *s = PICK(strides), *c = PICK(offsets);
        int gw = PICK(sides), gh = PICK(sides);
        check_shapes(memory, number_threads(memory, round % 3 + 1, w, h, gw, gh), s, c);
        arena_free(memory);
    }
}

static void slices_with_a_proof(void **state) {
    static const example examples[] = {
        {"@grid(w, 4)", "y[group_id * group_size + lid] := y[gid]", NULL},
        {"@grid(w, 4)", "y[twice(gid) + 1] := y[2 * gid]", NULL},
        {"@grid(w, 4)", "y[gid + (c + 1) / 2] := y[(1 + c) / 2 + gid]", NULL},
        {"@grid(w * w, 4)", "y[gid / w * w + gid % w] := 1", NULL},
        {"@grid(w, 4)", "y[w - 1 - gid] := 1", NULL},
        {"@grid(w, 4)", "for j in 1..s; y[gid * s + j] := y[gid * s + j - 1]", NULL},
        {"@grid(w, 4)", "for i in gid * s..(gid + 1) * s; y[i] := 1", NULL},
        {"@grid(w, 4)", "for j in 0..s; y[gid * s + s - 1 - j] := y[gid * s + j]", NULL},
        {"@grid(w, 4)", "for i in 0..h; for j in 0..s;  y[(gid * h + i) * s + j] := 1", NULL},
        {"@grid(w, 4)", "y[gid] := y[gid + w] + y[gid + 2 * w]", NULL},
        {"@grid(w, 4)", "y[group_id * 8 + lid] := y[group_id * 8 + lid + 4]", NULL},
        {"@grid(w, 4)", "for j in 0..x[gid]; i = j * grid_size + gid; if i < y.len then y[i] := 1", NULL},
        {"@grid(w, 4) pre s > 0", "y[gid * s] := 1", NULL},
        {"@grid(y.len, 4) pre y.len == w", "for j in 0..h; y[j * w + gid] := 1", NULL},
        {"@grid(w, 4)", "leads = lid == 0;if not leads then () else y[group_id] := 1", NULL},
        {"@grid2(w, h, 4, 4)", "barrier();if lid.x == 0 and lid.y == 0 then y[group_id.y * (w / 4) + group_id.x] := 1",
         NULL},
        {"@grid2(w, h, 4, 4) pre w % 4 == 0",
         "if lid.x == 0 then; if lid.y == 0 then y[group_id.y * (w / 4) + group_id.x] := 1", NULL},
        {"@grid2(w, h, 4, 4)", "if gid.x < s then y[gid.y * s + gid.x + c] := 1", NULL},
        {"@grid2(w, h, 4, 4) pre s <= c", "if gid.x < s then y[gid.y * c + gid.x] := 1", NULL},
        {"@grid2(w, h, 4, 4) pre c >= s and on", "if gid.y < s and gid.x < 9 then y[gid.x * c + gid.y + w] := 1", NULL},
        {"@grid2(w, h, 4, 4) pre w <= c pre c <= s", "y[gid.y * s + gid.x] := 1", NULL},
        {"@grid2(w, h, 4, 4) pre w <= k.to_int", "y[gid.y * k.to_int + gid.x] := 1", NULL},
        {"@grid2((w + 3) / 4 * 4, (h + 3) / 4 * 4, 4, 4)", "if gid.x < w and gid.y < h then y[gid.x * h + gid.y] := 1",
         NULL},
        {"@grid2(w, h, 4, 4)", "y[(h - 1 - gid.y) * w + gid.x] := 1", NULL},
        {"@grid(w, 4)", "y.atomic_cas(x[gid], k, k + 1);y.atomic_cas(0, k, 1 + k)", NULL},
        {"@grid(w, 4)", "v = y[0] + y[gid + 1]", NULL},
    };
    CHECK_ALL(examples);
}

static void slices_without_one(void **state) {
    static const example examples[] = {
        {"@grid(w, 4)", "y[lid] := 1", "threads 0 and 4 both reach element 0"},
        {"@grid(w, 4)", "y[gid * s] := 1", "s = 0"},
        {"@grid(w, 4)", "y[gid] := y[gid + c]", "t.ssp:4:3: note: that write is here"},
        {"@grid(w, 4)", "v = y[0];y[gid] := v", "t.ssp:4:7: error[E_KERNEL_RACE]"},
        {"@grid(w, 4)", "y[x[gid]] := 1", "comes from a `var` or an element"},
        {"@grid(w, 4)", "y[gid + x[0]] := 1", RACE},
        {"@grid(w, 4)", "var n = 1;y[gid + n] := 1", RACE},
        {"@grid(w, 4)", "y[gid + group_id * c] := 1", RACE},
        {"@grid(w, 4)", "y[gid % s] := 1", RACE},
        {"@grid(w, 4)", "y[gid.shl(63)] := 1", RACE},
        {"@grid(w, 4)", "y[gid + (if gid < c then 1 else 0)] := 1", RACE},
        {"@grid(w, 4)", "for j in 0..s + 1; y[gid * s + j] := 1", RACE},
        {"@grid(w, 4)", "for j in -1..s; y[gid * s + j] := 1", RACE},
        {"@grid(w, 4)", "for j in 0..s; y[gid * s + j] := y[gid * s]; v = y[gid * s + s]", RACE},
        {"@grid(w, 4)", "for j in 0..s; y[j * h + gid] := 1", RACE},
        {"@grid(w, 4)", "if lid == 0 then y[group_id] := 1;if lid == 1 then y[group_id] := 2", RACE},
        {"@grid(w, 4)", "if lid == 0 or on then y[group_id] := 1", RACE},
        {"@grid(w, 4)", "if lid == 0 then () else y[group_id] := 1", RACE},
        {"@grid(w, 4)", "if lid == x[gid] then y[group_id] := 1", RACE},
        {"@grid(w, 4)", "for j in 0..4; if lid == j then y[group_id] := 1", RACE},
        {"@grid(w, 4)", "y[gid] := 1;barrier();v = y[gid + 1]", RACE},
        {"@grid2(w, h, 4, 4)", "y[gid.x] := 1", RACE},
        {"@grid2(w, h, 4, 4)", "y[gid.y * h + gid.x] := 1", RACE},
        {"@grid2(w, h, 4, 4)", "y[gid.y * w + gid.x] := y[gid.x * h + gid.y]", RACE},
        {"@grid2(w, h, 4, 4)", "if gid.x <= s then y[gid.y * s + gid.x] := 1", RACE},
        {"@grid2(w, h, 4, 4) pre w <= s or on", "y[gid.y * s + gid.x] := 1", RACE},
        {"@grid2(w, h, 4, 4)", "if lid.x == 0 then y[group_id.y * ((w + 3) / 4) + group_id.x] := 1", RACE},
        {"@grid(w, 4)", "y.atomic_add(0, 1);y.atomic_min(1, 1)", "one kind"},
        {"@grid(w, 4)", "y.atomic_add(gid, 1);y[gid] := 1", "one kind"},
        {"@grid(w, 4)", "y.atomic_cas(0, 0, gid.to_i32)", "the same uniform `expected` and `new`"},
        {"@grid(w, 4)", "for j in 0..2; y.atomic_cas(0, j.to_i32, 5)", RACE},
    };
    CHECK_ALL(examples);
}

static void some_indices_are_refused_even_where_they_are_safe(void **state) {
    static const example examples[] = {
        {"@grid(1, 1)", "y[0] := 1", RACE},
        {"@grid(w, 4)", "if gid == 0 then y[0] := 1", RACE},
        {"@grid(w, 4)", "if gid == 0 then y[gid] := y[0]", RACE},
        {"@grid(1, 1)", "y[gid / 2] := 1", RACE},
        {"@grid(1, 1)", "var i = gid;y[i] := 1", RACE},
        {"@grid(1, 1)", "y[gid] := y[gid + 1]", RACE},
        {"@grid(1, 1)", "for j in 0..3; y[gid * 2 + j] := 1", RACE},
        {"@grid(w, 4)", "y[gid * 2] := y[gid * 2 + 3]", RACE},
        {"@grid(w, 4)", "t = shared[I32](4);if lid == 0 then t[0] := 1", RACE},
    };
    CHECK_ALL(examples);
}

#define LINE "@grid(w, 8)"
#define TILE "@grid2(w, h, 8, 4)"
#define T "t = shared[I32](64);"

static void shared_arrays_with_a_proof(void **state) {
    static const example examples[] = {
        {LINE, T "t[lid + group_id % 2] := t[group_id % 2 + lid]", NULL},
        {LINE, T "if lid < s then t[lid] := t[lid] + t[lid + s]", NULL},
        {LINE, T "if lid >= s then () else t[lid] := t[lid + s]", NULL},
        {LINE, T "t[lid] := t[lid + 8] + t[63];for j in 8..64; v = t[j]", NULL},
        {LINE, T "t[lid + 8] := t[7 - lid] + t[gid % 8]", NULL},
        {LINE, T "if lid != 0 then t[lid] := t[0]", NULL},
        {LINE, T "i = x[gid];if i >= 8 then t[lid] := t[i]", NULL},
        {LINE, T "if lid == 0 then t[lid] := t[0] + t[1]", NULL},
        {LINE, T "t[lid] := 1;t[lid + 8] := 2;barrier();t[7 - lid] := 3", NULL},
        {LINE, T "for j in 0..8; t[j * 8 + lid] := 1", NULL},
        {LINE, T "for j in 0..s; t[lid + j] := t[lid + j]; barrier()", NULL},
        {LINE, T "for j in 0..s; t[lid] := 1; barrier(); v = t[0]; barrier()", NULL},
        {LINE, T "t[lid] := 1;if on then barrier() else barrier();v = t[0]", NULL},
        {LINE, T "t[lid] := 1;if on then; barrier(); v = t[0]", NULL},
        {LINE, T "if on then t[lid] := 1 else t[7 - lid] := 1", NULL},
        {LINE, T "if on then t[lid] := 1;if not on then t[7 - lid] := 1", NULL},
        {LINE, T "u = shared[I32](8);t[lid] := u[0];barrier();u[lid] := t[0]", NULL},
        {LINE, T "t.atomic_add(0, 1);barrier();t.atomic_max(0, 1);barrier();v = t[0]", NULL},
        {LINE, T "for j in 0..s; t.atomic_cas(0, j.to_i32, group_id.to_i32); barrier()", NULL},
        {TILE, T "t[lid.y * 9 + lid.x] := t[lid.x + 9 * lid.y];barrier();v = t[lid.x * 9 + lid.y]", NULL},
        {TILE, T "t[(lid.y + 1) * 10 + lid.x + 1] := 1", NULL},
        {TILE, T "l = lid.y * group_size.x + lid.x;if l < s then t[l] := t[l] + t[l + s]", NULL},
        {TILE, T "l = lid.y * 8 + lid.x;if lid.y < s then t[l] := t[l] + t[l + 8 * s]", NULL},
        {TILE, T "l = lid.y * 8 + lid.x;if lid.x == 0 then t[l] := t[l + 1] + t[lid.y * 8 + 2]", NULL},
        {TILE,
         T "l = lid.y * 8 + lid.x;for j in 1..4; n = 8.shr(j); if lid.x < n then t[l] := t[l] + t[l + n]; barrier()",
         NULL},
    };
    CHECK_ALL(examples);
}

static void shared_arrays_without_one(void **state) {
    static const example examples[] = {
        {LINE, T "t[lid] := t[lid + 7]", "threads 0 and 7 both reach element 7"},
        {LINE, T "t[lid / 2] := 1", RACE},
        {LINE, T "t[lid] := 1;t[lid + 1] := 2", RACE},
        {LINE, T "v = t[0];t[lid] := v", RACE},
        {LINE, T "if lid <= s then t[lid] := t[lid + s]", RACE},
        {LINE, T "if lid < 4 then t[lid] := 1 else t[lid - 4] := 2", RACE},
        {LINE, T "var n = 4;if lid < n then t[lid] := t[lid + n]", RACE},
        {LINE, T "if lid < x[0] then t[lid] := t[lid + x[0]]", RACE},
        {LINE, T "for j in 0..2; t[lid + j] := 1", RACE},
        {LINE, T "for j in 1..4; n = 8.shr(j); if lid < n then t[lid] := t[lid] + t[lid + n]", RACE},
        {LINE, T "for j in 0..s; t[lid] := 1; barrier(); v = t[0]", RACE},
        {LINE, T "for j in 0..s; t[lid + j] := 1; barrier(); t[lid + j] := 2", RACE},
        {LINE, T "for j in 0..s; t[lid + j] := 1; if on then barrier()", RACE},
        {LINE, T "t[lid] := 1;for j in 0..s; barrier();v = t[0]", RACE},
        {LINE, T "for j in 0..s; barrier(); t[lid] := 1;v = t[0]", RACE},
        {LINE, T "for i in 0..s; for j in 0..s;  v = t[0];  barrier(); t[lid] := 1", RACE},
        {LINE, T "t.atomic_add(0, 1);v = t[1]", "put a barrier between them"},
        {LINE, T "t.atomic_add(0, 1);t.atomic_min(0, 1)", RACE},
        {LINE, T "for j in 0..s; t.atomic_cas(0, j.to_i32, 1)", RACE},
        {TILE, T "t[lid.x] := 1", RACE},
        {TILE, T "t[lid.y * 7 + lid.x] := 1", RACE},
    };
    CHECK_ALL(examples);
}

static void barriers_need_group_uniform_control(void **state) {
    static const example examples[] = {
        {LINE, "n = group_id + x.len;if n > c and on then barrier()", NULL},
        {LINE, "for i in group_id..grid_size; for j in 0..twice(i);  if j % 2 == 0 then barrier()", NULL},
        {LINE, "if on then barrier() else if lid == 0 then y[group_id] := 1", NULL},
        {LINE, "if c.to_f32.sin > 0.0 then barrier()", NULL},
        {LINE, "if lid == 0 then () else if on then barrier()", BARRIER},
        {LINE, "if on and gid < w then barrier()", BARRIER},
        {LINE, "if x[0] > 0 then barrier()", BARRIER},
        {LINE, "var n = 1;if n > 0 then barrier()", BARRIER},
        {LINE, "n = if lid > 0 then 1 else 2;if n > 0 then barrier()", BARRIER},
        {LINE, "for j in 0..lid; barrier()", "these bounds are not group-uniform"},
        {LINE, "for j in lid..lid + 2; barrier()", BARRIER},
    };
    CHECK_ALL(examples);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST_IN_ARENA(every_listed_shape_is_accepted),
        TEST_IN_ARENA(slices_with_a_proof),
        TEST_IN_ARENA(slices_without_one),
        TEST_IN_ARENA(some_indices_are_refused_even_where_they_are_safe),
        TEST_IN_ARENA(shared_arrays_with_a_proof),
        TEST_IN_ARENA(shared_arrays_without_one),
        TEST_IN_ARENA(barriers_need_group_uniform_control),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
