// builder.h: appends ops to a function. A pure op on constants gives a constant and a check that cannot fail is left
// out; nothing else is simplified, so the interpreter runs what the front end wrote.
// C leaves the order of a call's arguments open: build what can act or fail in statements of its own.
#pragma once

#include "ir/ir.h"

typedef struct {
    arena *memory;
    ir_function *function;
    ir_block *block; // where ops go; a caller may save and restore it
} ir_builder;

ir_builder ir_builder_new(arena *memory);      // on a new, empty function
ir_value *ir_arg(ir_builder *b, ir_type type); // one more argument of the function
void ir_yield(ir_builder *b, ir_value *value); // one more value of the current block, or result of the function

ir_value *ir_const(ir_builder *b, ir_type type, ir_scalar value);
ir_value *ir_int(ir_builder *b, ir_type type, int64_t value); // of any type
ir_value *ir_real(ir_builder *b, ir_type type, double value);
static inline ir_value *ir_i32(ir_builder *b, int64_t value) { return ir_int(b, IR_I32, value); }
static inline ir_value *ir_i64(ir_builder *b, int64_t value) { return ir_int(b, IR_I64, value); }
static inline ir_value *ir_bool(ir_builder *b, bool value) { return ir_int(b, IR_BOOL, value); }

// Any op without blocks. `shape` gives the op, the type and the members that ops.h names; operands are copied.
ir_value *ir_emit(ir_builder *b, ir_value shape, ir_value *const *operands, size_t count);

ir_value *ir_unary(ir_builder *b, ir_op op, ir_value *x);
ir_value *ir_binary(ir_builder *b, ir_op op, ir_value *x, ir_value *y);
ir_value *ir_binary_int(ir_builder *b, ir_op op, ir_value *x, int64_t y); // y takes x's type
ir_value *ir_fma(ir_builder *b, ir_value *x, ir_value *y, ir_value *z);
ir_value *ir_select(ir_builder *b, ir_value *condition, ir_value *yes, ir_value *no);
ir_value *ir_not(ir_builder *b, ir_value *condition);
ir_value *ir_cast(ir_builder *b, ir_op op, ir_type to, ir_value *x); // an op whose result type is given
ir_value *ir_convert(ir_builder *b, ir_type to, ir_value *x);        // x itself if it has that type
// Between a float's bits and an integer with the same order, either way. The extreme integers stand for NaNs.
ir_value *ir_flip_negative(ir_builder *b, ir_value *bits);
// PARAM, ELEMENT, COORD and the others without operands. Positions and extents are I64 in a grid kernel, else I32.
ir_value *ir_query(ir_builder *b, ir_op op, ir_type type, uint32_t index, uint32_t part);

ir_array *ir_array_new(ir_builder *b, ir_array shape);
ir_array *ir_local(ir_builder *b, ir_type type, uint32_t length);
ir_array *ir_shared(ir_builder *b, ir_layout layout, uint32_t length);
ir_array *ir_table(ir_builder *b, ir_type type, const ir_scalar *values, uint32_t length); // copies them
ir_value *ir_load(ir_builder *b, const ir_array *array, ir_value *index, uint32_t part);
ir_value *ir_store(ir_builder *b, const ir_array *array, ir_value *index, ir_value *value); // a record of one scalar

// Regions. Each `begin` moves into the region's first block, and ir_end() back out to `outer`. Only then does the op
// join `outer`, so whatever is put there meanwhile comes before it. An if that yields nothing needs no ir_else().
//     choice = ir_begin_if(b, c);  ...ir_yield()...  ir_else(b, choice);  ...ir_yield()...  ir_end(b, choice);
//     loop = ir_begin_loop(b, n);  x = ir_carry(b, loop, initial);  ...ir_yield(b, next)...  ir_end(b, loop);
typedef struct {
    ir_value *op;
    ir_block *outer;
} ir_region;
ir_region ir_begin_if(ir_builder *b, ir_value *condition);
void ir_else(ir_builder *b, ir_region choice);
ir_region ir_begin_loop(ir_builder *b, ir_value *count);              // an I32 or I64; a negative count is 0
ir_value *ir_carry(ir_builder *b, ir_region loop, ir_value *initial); // `initial` must be visible before the loop
void ir_until(ir_builder *b, ir_value *done);
ir_region ir_begin_foreach(ir_builder *b, ir_value *first, ir_value *end);
static inline ir_value *ir_region_index(ir_region region) { return region.op->blocks[0]->args.items[0]; }
ir_value **ir_end(ir_builder *b, ir_region region); // its results, one for each value that its blocks yield
// Appends an exchange and returns its results.
ir_value **ir_exchange(ir_builder *b, source_span where, ir_value *lane, ir_value *const *values, size_t count);

// `first` and `second` may be NULL; the site's texts must live as long as the function.
void ir_check(ir_builder *b, ir_value *failed, ir_site site, ir_value *first, ir_value *second);
// ADD, SUB, MUL, DIV, REM, UDIV or UREM with its checks: "integer overflow", "division by zero".
ir_value *ir_checked(ir_builder *b, source_span where, ir_op op, ir_value *x, ir_value *y);
void ir_check_index(ir_builder *b, source_span where, ir_value *index, ir_value *length);
// "integer overflow" unless low <= x <= high. `target` names the type that x has to fit.
void ir_check_range(ir_builder *b, source_span where, ir_value *x, int64_t low, int64_t high, const char *target);

// Between a stored scalar and a computed one. Encoding checks narrow integers, and makes a NaN canonical.
ir_value *ir_decode(ir_builder *b, ir_storage storage, ir_value *stored);
ir_value *ir_encode(ir_builder *b, source_span where, ir_storage storage, ir_value *computed);
