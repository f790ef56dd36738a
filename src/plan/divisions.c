// divisions.c: a grid kernel often takes its thread's number apart by several lengths, as in gid / (w * h) and gid % w.
// Each such division is made to start from the one by the shortest, so that all but that one are the same along a row.
// It needs the products to be exact, as the grid language's are in any thread that does not fail.
#include "analysis/counts.h"
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "plan/planner.h"

enum { DEEPEST = 4, MOST_LENGTHS = 16 };

typedef struct {
    const ir_value *lengths[MOST_LENGTHS];
    size_t count;
    const ir_value *row; // its length
} divisions;

static bool has_factor(const ir_value *product, const ir_value *factor, int depth) {
    return product == factor
           || (product->op == IR_MUL && depth < DEEPEST
               && (has_factor(product->operands[0], factor, depth + 1)
                   || has_factor(product->operands[1], factor, depth + 1)));
}

static bool is_division(const ir_value *op) { return op->op == IR_DIV || op->op == IR_REM; }

// Whether the op divides, by a multiple of `row`, the thread's number or a remainder of that by such multiples.
static bool divides_place(const ir_value *op, const ir_value *row, int depth) {
    if (!is_division(op) || depth == DEEPEST || !has_factor(op->operands[1], row, 0)) return false;
    const ir_value *place = op->operands[0];
    return place->op == IR_COORD || (place->op == IR_REM && divides_place(place, row, depth + 1));
}

static bool note_length(const ir_value *op, void *context) {
    divisions *self = context;
    if (is_division(op) && ir_is_from_params(op->operands[1])) self->lengths[self->count++] = op->operands[1];
    return self->count == MOST_LENGTHS;
}

static ir_value *without_factor(rewriter *r, const ir_value *product, const ir_value *factor, int depth) {
    if (product == factor) return ir_int(r->b, product->type, 1);
    size_t side = !has_factor(product->operands[0], factor, depth + 1);
    return ir_binary(r->b, IR_MUL, without_factor(r, product->operands[side], factor, depth + 1),
                     rewrite_get(r, product->operands[!side]));
}

// Of a place, or of a division of one.
static ir_value *in_rows(rewriter *r, const ir_value *value, ir_value **column) {
    const ir_value *row = ((const divisions *)r->context)->row;
    if (value->op != IR_COORD)
        return ir_binary(r->b, value->op, in_rows(r, value->operands[0], column),
                         without_factor(r, value->operands[1], row, 0));
    *column = ir_binary(r->b, IR_REM, rewrite_get(r, value), rewrite_get(r, row));
    return ir_binary(r->b, IR_DIV, rewrite_get(r, value), rewrite_get(r, row));
}

static bool divide_rows(rewriter *r, const ir_value *op) {
    const ir_value *row = ((const divisions *)r->context)->row;
    if (!divides_place(op, row, 0)) return false;
    ir_value *column, *rows = in_rows(r, op, &column);
    if (op->op == IR_DIV) return rewrite_set(r, op, rows);
    return rewrite_set(r, op, ir_binary(r->b, IR_ADD, ir_binary(r->b, IR_MUL, rows, rewrite_get(r, row)), column));
}

const ir_function *plan_share_divisions(arena *memory, const ir_function *body) {
    divisions self = {0};
    ir_any(&body->body, note_length, &self);
    for (size_t i = 0; i < self.count; i++)
        for (size_t j = 0; j < self.count; j++) {
            const ir_value *shorter = self.lengths[i], *longer = self.row ? self.row : self.lengths[j];
            if (shorter != longer && !ir_is_const(shorter) && has_factor(longer, shorter, 0)) self.row = shorter;
        }
    if (!self.row) return body;
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, body, divide_rows, &self);
    return ir_optimize(memory, rewrite_whole(&r));
}
