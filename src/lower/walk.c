// walk.c: a body that asks where it is runs row by row, so that only x varies; any other runs over the plain range.
// Bounds are written as minima and maxima, from which intervals prove the interior's clamps and wraps idle.
#include "lower/walk.h"

#include "analysis/affine.h"
#include "analysis/cost.h"
#include "analysis/counts.h"
#include "analysis/sharing.h"

enum {
    MEMORY_COST = 12, // of the traffic that any element causes
    LARGEST_SPLIT_BODY = 600,
    SHORTEST_DIVIDED_ROW = 24,
    STACKED_ROWS = 4,
    MOST_TURNED_ROWS = 16,
    MOST_TURNED_OPS = 640, // of all those rows
    LINE_BYTES = 64,
};

typedef struct {
    const lower_walk *walk;
    bool needs_coords, halves_x;
    const ir_value *divisor;
} survey;

static bool halves_x(const ir_value *op) {
    if (!ir_halvings(op)) return false;
    const ir_value *x = op->operands[0];
    if (x->op == IR_ADD && ir_is_const(x->operands[1])) x = x->operands[0];
    return x->op == IR_COORD && x->index == 0;
}

static bool survey_op(const ir_value *op, void *context) {
    survey *found = context;
    const lower_walk *walk = found->walk;
    if (op->op == IR_READ && walk->lowered->planned->shapes[op->index].extent == walk->extent
        && op->operand_count == walk->axes && ir_reads_own_position(op))
        return false;
    found->needs_coords |= op->op == IR_LANE || op->op == IR_GROUP;
    for (size_t i = 0; i < op->operand_count; i++) found->needs_coords |= op->operands[i]->op == IR_COORD;
    for (size_t i = 0; i < 2 && op->blocks[i]; i++)
        VEC_EACH (yielded, op->blocks[i]->yields) found->needs_coords |= (*yielded)->op == IR_COORD;
    found->halves_x |= halves_x(op);
    if (op->op != IR_DIV && op->op != IR_REM) return false;
    const ir_value *by = op->operands[1];
    bool may_be_long = ir_is_const(by) ? by->constant.i >= SHORTEST_DIVIDED_ROW : ir_is_from_params(by);
    if (walk->axes == 1 && op->operands[0]->op == IR_COORD && may_be_long && !found->divisor) found->divisor = by;
    return false;
}

static survey survey_body(const lower_walk *walk, const ir_function *body) {
    survey found = {.walk = walk};
    ir_any(&body->body, survey_op, &found);
    VEC_EACH (yielded, body->body.yields) found.needs_coords |= (*yielded)->op == IR_COORD;
    return found;
}

static int64_t turned_rows(const lower_walk *walk) {
    const ir_function *body = walk->body;
    if (ir_contains(&body->body, IR_LOOP)) return 0;
    const ir_value *access = ir_find_turned_access(walk->lowered->memory, body, walk->divisor);
    if (!access) return 0;
    ir_layout record =
        access->op == IR_READ ? walk->lowered->planned->shapes[access->index].layout : access->array->layout;
    int64_t rows = MOST_TURNED_ROWS, bytes = record.bytes;
    while (rows * bytes > LINE_BYTES || rows * ir_size(&body->body) > MOST_TURNED_OPS) rows /= 2;
    return rows < STACKED_ROWS ? 0 : rows;
}

lower_walk lower_walk_for(lowering *self, const ir_function *body, uint32_t extent, uint32_t axes, ir_type type) {
    plan_extent class = self->planned->graph->extents.items[extent];
    lower_walk walk = {.lowered = self, .body = body, .extent = extent, .axes = axes, .class = class, .type = type};
    survey found = survey_body(&walk, body);
    walk.cost = ir_block_cost(&body->body) + MEMORY_COST;
    walk.by_rows = axes > 1 && found.needs_coords && !class.thin;
    // A constant divides cheaply in vectors, so it takes an address to repay rows.
    walk.divisor =
        found.divisor && (!ir_is_const(found.divisor) || ir_addresses_by_division(self->memory, body, found.divisor))
            ? found.divisor
            : NULL;
    walk.margin = ir_row_margin(body);
    walk.aligns_columns = found.halves_x; // so that a vector starts with the first of a pair
    walk.rows_share_loads = ir_rows_share_loads(self->memory, body, walk.divisor);
    bool is_plane = walk.divisor || (walk.by_rows && axes == 2);
    walk.turned_rows = is_plane && !class.small && !self->planned->is_plain ? turned_rows(&walk) : 0;
    bool has_long_rows = !class.small && (!class.narrow || class.wide); // which repay aligning
    bool streams = walk.by_rows && has_long_rows && !walk.turned_rows && !ir_contains(&body->body, IR_LOOP);
    walk.splits_rows =
        (walk.margin || streams) && ir_size(&body->body) <= LARGEST_SPLIT_BODY && (walk.by_rows || axes == 1);
    return walk;
}

static void visit_element(const lower_walk *walk, lower_place place, ir_value *start, ir_value *x) {
    ir_builder *b = &walk->lowered->code;
    place.element = ir_binary(b, IR_ADD, start, x);
    if (place.divisor) place.remainder = x;
    if (walk->by_rows && !place.divisor)
        place.coords[0] = x;
    else
        lower_find_coords(&place, walk->extent);
    walk->visit(walk, &place);
}

static int64_t stack_width(const lower_walk *walk) {
    return MAX(walk->lowered->target->registers / 2 / STACKED_ROWS, 1) * (int64_t)walk->lowered->target->lanes;
}

typedef enum { ANY_SPAN, BORDER, INTERIOR } span_kind;

static void visit_span(const lower_walk *walk, lower_place place, ir_value *start, lower_range span, span_kind kind) {
    ir_builder *b = &walk->lowered->code;
    ir_region each = ir_begin_foreach(b, span.first, span.end);
    each.op->rare = place.is_at_border = kind == BORDER;
    each.op->is_in_row = walk->by_rows && walk->axes > 1;
    each.op->part = kind == INTERIOR ? walk->lowered->target->lanes : 0;
    each.op->index = walk->in_order ? IR_IN_ORDER : IR_AT_ONCE;
    visit_element(walk, place, start, ir_region_index(each));
    ir_end(b, each);
}

void lower_walk_vectors(const lower_walk *walk, lower_place place, ir_value *start, lower_range span) {
    ir_builder *b = &walk->lowered->code;
    ir_value *spare =
        ir_binary_int(b, IR_AND, ir_binary(b, IR_SUB, span.first, span.end), walk->lowered->target->lanes - 1);
    visit_span(walk, place, start, (lower_range){span.first, ir_binary(b, IR_ADD, span.end, spare)}, INTERIOR);
}

static ir_value *row_length(const lower_walk *walk, const ir_value *divisor) {
    lowering *self = walk->lowered;
    return divisor ? lower_number(self, divisor) : lower_side(self, walk->extent, 0, walk->type);
}

// Both borders share one copy of the body, and the three parts are visited in order.
void lower_walk_row(const lower_walk *walk, lower_place place, ir_value *start, ir_value *first, ir_value *end) {
    ir_builder *b = &walk->lowered->code;
    if (!walk->splits_rows || place.divisor) {
        visit_span(walk, place, start, (lower_range){first, end}, ANY_SPAN);
        return;
    }
    if (walk->margin) lower_note(walk->lowered, "rows are split into an interior and its borders");
    int64_t odd_bits = walk->lowered->target->lanes - 1;
    ir_value *high = ir_binary(b, IR_MIN, end, ir_binary_int(b, IR_SUB, row_length(walk, NULL), walk->margin));
    ir_value *low = ir_binary_int(b, IR_MAX, first, walk->margin);
    ir_value *zero = ir_int(b, walk->type, 0), *phase = walk->aligns_columns ? zero : start;
    ir_value *to_aligned = ir_binary(b, IR_SUB, zero, ir_binary(b, IR_ADD, phase, low));
    low = ir_binary(b, IR_MAX, low, ir_binary(b, IR_ADD, low, ir_binary_int(b, IR_AND, to_aligned, odd_bits)));
    high = ir_binary(b, IR_SUB, high, ir_binary_int(b, IR_AND, ir_binary(b, IR_ADD, phase, high), odd_bits));
    ir_value *left_end = ir_binary(b, IR_MIN, low, end), *right_first = ir_binary(b, IR_MAX, high, low);

    ir_region sides = ir_begin_loop(b, ir_i32(b, 2));
    ir_value *is_left = ir_binary_int(b, IR_EQ, ir_region_index(sides), 0);
    lower_range border = {ir_select(b, is_left, first, right_first), ir_select(b, is_left, left_end, end)};
    visit_span(walk, place, start, border, BORDER);
    ir_region if_left = ir_begin_if(b, is_left);
    visit_span(walk, place, start, (lower_range){low, high}, INTERIOR);
    ir_end(b, if_left);
    ir_end(b, sides);
}

static void place_row(const lower_walk *walk, lower_place *place, ir_value *row) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->code;
    place->quotient = row;
    place->is_in_row = true;
    for (uint32_t axis = 1; axis < walk->axes; axis++) {
        ir_value *side = lower_side(self, walk->extent, axis, walk->type);
        place->coords[axis] = axis + 1 < walk->axes ? ir_binary(b, IR_REM, row, side) : lower_clamp(b, row, side);
        row = ir_binary(b, IR_DIV, row, side);
    }
}

// The first columns of STACKED_ROWS rows, in blocks that take a few vectors from each row. A back end that runs a whole
// block at once then loads only once what the rows have in common.
static void visit_stack(const lower_walk *walk, lower_place place, ir_value *top, ir_value *length, ir_value *columns) {
    ir_builder *b = &walk->lowered->code;
    int64_t across = stack_width(walk), block = across * STACKED_ROWS;
    ir_region each = ir_begin_foreach(b, ir_int(b, walk->type, 0), ir_binary_int(b, IR_MUL, columns, STACKED_ROWS));
    each.op->part = (uint32_t)block;
    ir_value *slot = ir_region_index(each),
             *left = ir_binary_int(b, IR_MUL, ir_binary_int(b, IR_UDIV, slot, block), across);
    ir_value *x = ir_binary(b, IR_ADD, left, ir_binary_int(b, IR_UREM, slot, across));
    ir_value *row =
        ir_binary(b, IR_ADD, top, ir_binary_int(b, IR_UREM, ir_binary_int(b, IR_UDIV, slot, across), STACKED_ROWS));
    place_row(walk, &place, row);
    visit_element(walk, place, ir_binary(b, IR_MUL, row, length), x);
    ir_end(b, each);
}

// Each lane takes a column of the stack, and so reads along a row of what is turned.
static void visit_turned_stack(const lower_walk *walk, lower_place place, ir_value *top, ir_value *length) {
    ir_builder *b = &walk->lowered->code;
    ir_region each = ir_begin_foreach(b, ir_int(b, walk->type, 0), length);
    for (int64_t down = 0; down < walk->stacked_rows; down++) {
        ir_value *row = ir_binary_int(b, IR_ADD, top, down);
        place.quotient = row;
        if (!place.divisor) place.coords[1] = row;
        place.is_in_row = true;
        visit_element(walk, place, ir_binary(b, IR_MUL, row, length), ir_region_index(each));
    }
    ir_end(b, each);
}

// Returns the row before which the stacks have done the first `columns` of each, from the range's first whole row on.
static ir_value *walk_stacks(const lower_walk *walk, lower_place place, lower_range range, ir_value *length,
                             ir_value *columns) {
    ir_builder *b = &walk->lowered->code;
    ir_value *top = lower_divide_up(b, range.first, length), *bottom = ir_binary(b, IR_DIV, range.end, length);
    int64_t rows = walk->stacked_rows;
    ir_value *count = ir_binary_int(b, IR_DIV, ir_binary(b, IR_SUB, bottom, top), rows);
    lower_note(walk->lowered, "rows that share loads run together");
    walk->lowered->is_out_of_order = true;
    ir_region stacks = ir_begin_loop(b, count);
    stacks.op->part = walk->turned_rows ? IR_HOLDS_CLAMPS : 0;
    ir_value *row = ir_binary(b, IR_ADD, top, ir_binary_int(b, IR_MUL, ir_region_index(stacks), rows));
    row = ir_binary_int(b, IR_MAX, ir_binary(b, IR_MIN, row, ir_binary_int(b, IR_SUB, bottom, rows)), 0);
    if (walk->turned_rows)
        visit_turned_stack(walk, place, row, length);
    else
        visit_stack(walk, place, row, length, columns);
    ir_end(b, stacks);
    return ir_binary(b, IR_ADD, top, ir_binary_int(b, IR_MUL, count, rows));
}

static void walk_rows(const lower_walk *walk, lower_place place, ir_value *first, ir_value *end) {
    ir_builder *b = &walk->lowered->code;
    ir_value *length = row_length(walk, place.divisor), *first_row = ir_binary(b, IR_DIV, first, length);
    ir_value *last_row = ir_binary(b, IR_DIV, ir_binary_int(b, IR_SUB, end, 1), length);
    ir_value *stacked_columns = walk->turned_rows ? length : ir_binary_int(b, IR_AND, length, -stack_width(walk)),
             *stacked_end = ir_int(b, walk->type, 0);
    if (walk->stacked_rows) stacked_end = walk_stacks(walk, place, (lower_range){first, end}, length, stacked_columns);
    ir_region rows = ir_begin_loop(b, ir_binary_int(b, IR_ADD, ir_binary(b, IR_SUB, last_row, first_row), 1));
    ir_value *row = ir_binary(b, IR_MIN, ir_binary(b, IR_ADD, first_row, ir_region_index(rows)), last_row);
    row = ir_binary_int(b, IR_MAX, row, 0);
    ir_value *start = ir_binary(b, IR_MUL, row, length);
    place_row(walk, &place, row);
    ir_value *from = ir_binary_int(b, IR_MAX, ir_binary(b, IR_SUB, first, start), 0);
    if (walk->stacked_rows)
        from =
            ir_select(b, ir_binary(b, IR_AND, ir_binary(b, IR_LE, first, start), ir_binary(b, IR_LT, row, stacked_end)),
                      stacked_columns, from);
    lower_walk_row(walk, place, start, from, ir_binary(b, IR_MIN, ir_binary(b, IR_SUB, end, start), length));
    ir_end(b, rows);
}

static void walk_range(const lower_walk *walk, const ir_value *divisor, lower_range range) {
    lower_place place = {.lowered = walk->lowered, .extent = walk->extent, .axes = walk->axes, .divisor = divisor};
    place.spans_rows = walk->axes > 1 && !walk->by_rows && walk->lowered->target->masks_loads;
    if (walk->by_rows || divisor)
        walk_rows(walk, place, range.first, range.end);
    else
        lower_walk_row(walk, place, ir_int(&walk->lowered->code, walk->type, 0), range.first, range.end);
}

void lower_walk_range(const lower_walk *walk, ir_value *first, ir_value *end) {
    walk_range(walk, NULL, (lower_range){first, end});
}

// Where elements prove heavier than was guessed, a task takes fewer. But less than the widest interleaving would waste
// a core's time, so that is only for when other cores would idle.
static ir_value *share_of(const lower_walk *walk, ir_value *count) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->host;
    ir_value *several = ir_i64(b, 4 * LOWER_GRANULE), *granule = ir_i64(b, LOWER_GRANULE);
    ir_value *least = lower_round_up(b, lower_guessed_least(self, walk->cost), granule);
    if (ir_contains(&walk->body->body, IR_LOOP)) {
        ir_value *each = lower_divide_up(b, count, ir_i64(b, self->target->workers));
        ir_value *heavy = lower_host_least(self, walk->cost, walk->body, 1);
        heavy = ir_binary(b, IR_MAX, heavy, ir_binary(b, IR_MIN, each, several));
        granule = ir_select(b, ir_binary(b, IR_EQ, heavy, each), ir_i64(b, 1), granule);
        least = ir_binary(b, IR_MIN, least, heavy);
    }
    ir_value *share = lower_host_share(self, count, walk->cost, least, granule);
    return ir_select(b, ir_binary(b, IR_LT, several, share), lower_round_up(b, share, several), share);
}

static void launch_walk(const lower_walk *walk, const ir_value *divisor, ir_value *host_row, ir_value *runs) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->host;
    ir_value *count = lower_host_count(self, walk->extent);
    ir_value *share = walk->is_one_task ? ir_binary_int(b, IR_MAX, count, 1) : share_of(walk, count);
    if (host_row && walk->stacked_rows) {
        ir_value *stack = ir_binary_int(b, IR_MUL, host_row, walk->stacked_rows);
        share = ir_select(b, ir_binary(b, IR_LE, stack, count), lower_round_up(b, share, stack), share);
    } else if (host_row) {
        share = ir_select(b, ir_binary(b, IR_LE, host_row, share), lower_round_up(b, share, host_row), share);
    }
    lower_range mine = lower_task_range(self, share, count, walk->type);
    lower_origin(self, ir_i32(&self->code, 0), mine.first);
    walk_range(walk, divisor, mine);
    if (walk->is_done) runs = ir_binary(b, IR_AND, runs, ir_not(b, walk->is_done));
    lower_end_launch(self, ir_select(b, runs, lower_divide_up(b, count, share), ir_i64(b, 0)));
}

void lower_walk_all(lower_walk *walk) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->host;
    if (self->target->is_gpu) {
        lower_walk_all_on_gpu(walk);
        return;
    }
    const ir_value *divisor = walk->divisor;
    ir_value *divides = ir_bool(b, false);
    if (!walk->is_one_task && !walk->in_order)
        walk->stacked_rows = walk->rows_share_loads ? STACKED_ROWS : walk->turned_rows;
    if (divisor) {
        ir_value *row = lower_host_number(self, divisor);
        divides = ir_binary(b, IR_LE, ir_i64(b, SHORTEST_DIVIDED_ROW), row);
        launch_walk(walk, divisor, ir_binary_int(b, IR_MAX, row, 1), divides);
    }
    ir_value *row = walk->by_rows ? ir_binary_int(b, IR_MAX, lower_host_side(self, walk->extent, 0), 1) : NULL;
    if (!ir_is_int(divides, true)) launch_walk(walk, NULL, row, ir_not(b, divides));
}
