// short_loops.c: a loop whose count is known only at run time, as over a blur's taps or a row of a sparse matrix, is
// mostly short and in bounds. Where a test before it shows both, a copy runs that does not watch the flag, has no
// checks of what just counts along, and takes from tables what depends only on the trip.
#include "lower/trip_ends.h"
#include "lower/trip_tables.h"
#include "lower/variant.h"

enum {
    LARGEST_BODY = 120,
    LARGEST_WITH_TABLES = 600, // library functions are long, but mostly in arms that seldom run
    MOST_TABLED_TRIPS = 2048,
    MOST_UNWATCHED_OPS = 1 << 20,
    FEW_TRIPS = 4,
    MOST_COPIES = 4,
};

typedef struct {
    bool *is_inner;    // by id: it is part of a loop that may be copied
    bool *is_repeated; // by id: it is part of any loop or foreach
    uint32_t *costs;   // for trip_tables
    ir_block *once;    // around the outermost of those, or NULL outside them
    bool on_gpu, in_foreach, may_stop_watching;
    size_t copies;
} splitter;

static void end_arm(rewriter *r, const ir_value *loop, ir_region copy) {
    VEC_EACH (yielded, loop->blocks[0]->yields) ir_yield(r->b, rewrite_get(r, *yielded));
    ir_value **results = rewrite_close(r, loop, copy);
    for (size_t i = 0; i < loop->results.count; i++) ir_yield(r->b, results[i]);
}

static void copy_whole(rewriter *r, const ir_value *loop) {
    ir_region copy = rewrite_open(r, loop);
    rewrite_code(r, loop->blocks[0]);
    end_arm(r, loop, copy);
}

static void copy_short(rewriter *r, trip_ends ends, const trip_tables *tables) {
    ir_region copy = rewrite_open(r, ends.loop);
    copy.op->index = true;
    VEC_EACH (op, ends.loop->blocks[0]->code) {
        if (!trip_ends_decide(ends, *op))
            rewrite_op(r, *op);
        else if (ends.is_inner[(*op)->operands[0]->id]) // a GPU's load may be guarded by the same test
            rewrite_set(r, (*op)->operands[0], ir_bool(r->b, false));
        trip_tables_load(tables, r, *op);
    }
    end_arm(r, ends.loop, copy);
}

static bool needs_company(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_LOOP || op->op == IR_BARRIER || op->op == IR_SHUFFLE;
}

static bool loses_checks(trip_ends ends) {
    VEC_EACH (op, ends.loop->blocks[0]->code)
        if (trip_ends_decide(ends, *op)) return true;
    return false;
}

// The whole loop is right for any element, so all in a vector take it if one has to, and neither copy is masked.
static bool split_loop(rewriter *r, const ir_value *loop) {
    splitter *self = r->context;
    ir_builder *b = r->b;
    size_t size = ir_size(loop->blocks[0]);
    if (self->copies == MOST_COPIES || size > LARGEST_WITH_TABLES || ir_any(loop->blocks[0], needs_company, NULL))
        return false;
    ir_mark_inside(loop, self->is_inner);
    trip_ends ends = {loop, self->is_inner};
    trip_tables tables =
        self->on_gpu ? (trip_tables){0} : trip_tables_find(b->memory, loop, self->is_repeated, self->costs);
    if (!tables.kept.count && (size > LARGEST_BODY || !loses_checks(ends))) return false;
    int64_t most_trips = tables.kept.count ? MOST_TABLED_TRIPS : MOST_UNWATCHED_OPS / (int64_t)size;
    ir_value *count = rewrite_get(r, loop->operands[0]);
    ir_value *is_long = ir_binary(b, IR_LT, ir_int(b, count->type, most_trips), count);
    if (ir_is_int(is_long, true)) return false;
    self->copies++;
    trip_tables_fill(&tables, r, self->once, MOST_TABLED_TRIPS);
    ir_value *needs_whole = ir_binary(b, IR_OR, is_long, trip_ends_may_fail(ends, r));
    if (!self->on_gpu) needs_whole = ir_emit(b, (ir_value){.op = IR_ANY, .type = IR_BOOL}, &needs_whole, 1);
    ir_region choice = ir_begin_if(b, needs_whole);
    choice.op->rare = true;
    copy_whole(r, loop);
    ir_else(b, choice);
    copy_short(r, ends, &tables);
    return rewrite_set_all(r, loop->results, ir_end(b, choice));
}

// A brief loop counts on those inside it to watch the flag, unless it has only a few trips.
static bool split_op(rewriter *r, const ir_value *op) {
    splitter *self = r->context;
    if (op->op != IR_LOOP && op->op != IR_FOREACH) return false;
    bool may_split = op->op == IR_LOOP && self->in_foreach && (self->may_stop_watching || ir_is_brief_loop(op));
    if (may_split && split_loop(r, op)) return true;
    splitter outside = *self;
    if (!self->once) {
        self->once = r->b->block;
        ir_mark_inside(op, self->is_repeated);
    }
    bool is_few = ir_is_const(op->operands[0]) && op->operands[0]->constant.i <= FEW_TRIPS;
    self->in_foreach |= op->op == IR_FOREACH;
    self->may_stop_watching = op->op == IR_FOREACH || (self->may_stop_watching && (!ir_is_brief_loop(op) || is_few));
    rewrite_copy(r, op);
    outside.copies = self->copies;
    *self = outside;
    return true;
}

ir_function *lower_split_short_loops(arena *memory, const ir_function *code, bool on_gpu) {
    splitter self = {.on_gpu = on_gpu,
                     .is_inner = NEW_ARRAY(memory, bool, code->value_count),
                     .is_repeated = NEW_ARRAY(memory, bool, code->value_count),
                     .costs = NEW_ARRAY(memory, uint32_t, code->value_count)};
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, split_op, &self);
    return rewrite_whole(&r);
}
