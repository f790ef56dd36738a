// emit.h: from terms to IR. Calls are inlined and values become scalars, except that a long array stays in memory, so
// that its cost does not grow with its length. Nothing is simplified here.
#pragma once

#include "field/draft.h"
#include "ir/builder.h"

#include <setjmp.h>

// A long array. For each type of scalar in it, those scalars lie side by side, in order, from an offset in an IR array.
typedef struct {
    const field_type *type;
    const ir_array *arrays[IR_F64 + 1];
    ir_value *offsets[IR_F64 + 1]; // NULL for 0
} field_view;

// Its lists are as long as its type's field_tally says. A value, and the memory of its views, never changes while it is
// visible.
typedef struct {
    const field_type *type;
    ir_value *const *scalars;
    const field_view *const *views;
    union {
        ir_value *broke; // whether it comes from a `break`; NULL if it cannot
        uint32_t port;   // of a field, which has nothing else
    };
} field_value;

typedef struct {
    field_compiler *compiler;
    arena *memory; // for values; it goes when the function is finished
    ir_builder builder, *b;
    source_span where;

    field_draft *draft;  // NULL in a constant expression
    const char *outside; // what is being emitted, if it is not the body for an element: "`merge`"
    field_indices *uses; // where the scene's params may be used, those that are
    table params;        // from each field_param that has been used to its value

    field_value *slots;
    ir_value *index;
    source_span call; // the outermost that is being inlined
    uint32_t nesting;
    size_t work;
    jmp_buf escape;
} field_emitter;

// emit.c

// Calls build(e, context) on a new function. `e` needs its compiler and place, and whichever of `draft`, `outside` and
// `uses` apply. Gives NULL after an error.
const ir_function *field_emit_function(field_emitter *e, void (*build)(field_emitter *, const void *),
                                       const void *context);
// Leaves build() if the body is flawed or too large. `arguments` fill its first slots.
field_value field_emit_body(field_emitter *e, const field_body *body, const field_value *arguments, size_t count);
field_value field_emit(field_emitter *e, const field_term *term);
// Both leave build() past a limit. `amount` is in scalars handled or kept.
void field_spend(field_emitter *e, size_t amount);
void field_emit_deeper(field_emitter *e, uint32_t levels); // the caller lowers `nesting` again
// Reports what cannot be done in this place, with the call that leads there. Returns false.
bool field_refuse_here(field_emitter *e, source_span where, const char *code, const char *format, ...) PRINTF_LIKE(4);
field_value field_param_value(field_emitter *e, const field_param *param, bool of_scene);
ir_value *field_use_scene_value(field_emitter *e, ir_type type, uint32_t place);

// value.c
ir_value **field_new_scalars(field_emitter *e, size_t count);
ir_type *field_scalar_types(field_emitter *e, const field_type *type);
field_value field_scalar_value(field_emitter *e, ir_value *scalar);
// Between a value and all of its scalars.
field_value field_gather(field_emitter *e, const field_type *type, ir_value *const *scalars);
ir_value *const *field_flatten(field_emitter *e, field_value value);
field_value field_zeros(field_emitter *e, const field_type *type);
field_value field_argument(field_emitter *e, const field_type *type); // more arguments of the function
void field_yield(field_emitter *e, field_value value);                // all of its scalars

field_value field_member_value(field_value whole, const field_member *member);
// The index must be inside wherever this runs.
field_value field_item_value(field_emitter *e, field_value list, ir_value *index);
// A long array is changed where it lies, so it must be the caller's own.
field_value field_replace_item(field_emitter *e, field_value array, ir_value *index, field_value item);
field_value field_compose(field_emitter *e, const field_type *type, const field_value *parts, size_t count);
field_value field_repeat(field_emitter *e, const field_type *type, field_value item);
ir_value *field_equal(field_emitter *e, field_value a, field_value b);

// view.c
const field_view *field_new_view(field_emitter *e, const field_type *type); // of new local arrays
// The view of these scalars if they are constants or params side by side, and so need no copy; else NULL.
const field_view *field_view_in_place(field_emitter *e, const field_type *type, ir_value *const *scalars);
const field_view *field_params_view(field_emitter *e, const field_type *type, uint32_t first);
bool field_view_is_constant(const field_view *view);
bool field_view_is_anchored(const field_view *view); // whether its offsets are visible everywhere
field_value field_load_item(field_emitter *e, const field_view *view, ir_value *index);
void field_store_item(field_emitter *e, const field_view *view, ir_value *index, field_value item);
void field_load_all(field_emitter *e, const field_view *view, ir_value **scalars);
void field_store_all(field_emitter *e, const field_view *view, ir_value *const *scalars);
void field_copy_view(field_emitter *e, const field_view *to, const field_view *from);
const field_view *field_clone_view(field_emitter *e, const field_view *view);
ir_value *field_views_equal(field_emitter *e, const field_view *a, const field_view *b);
field_value field_view_value(field_emitter *e, const field_view *view); // of a short array too

// emit_flow.c
field_value field_emit_block(field_emitter *e, const field_term *term);
field_value field_emit_match(field_emitter *e, const field_term *term);
field_value field_emit_loop(field_emitter *e, const field_term *term);
field_value field_emit_each(field_emitter *e, const field_term *term);

// emit_math.c and emit_geometry.c
field_value field_emit_operator(field_emitter *e, const field_term *term, const field_value *operands);
field_value field_emit_math(field_emitter *e, const field_term *term, const field_value *arguments);
field_value field_emit_geometry(field_emitter *e, const field_term *term, const field_value *arguments);
field_value field_emit_product(field_emitter *e, const field_type *type, field_value left, field_value right);
ir_value *field_scalars_equal(ir_builder *b, ir_value *x, ir_value *y);
ir_value *field_clamp(ir_builder *b, ir_value *x, ir_value *low, ir_value *high);
ir_value *field_mix(ir_builder *b, ir_value *from, ir_value *to, ir_value *t);
ir_value *field_bits(ir_builder *b, ir_value *real);
ir_value *field_floored_remainder(ir_builder *b, ir_value *remainder, ir_value *divisor);

// A scalar stands for every component.
static inline ir_value *field_component(field_value value, uint32_t i) {
    return value.scalars[value.type->length ? i : 0];
}

// emit_field.c
field_value field_emit_access(field_emitter *e, const field_term *term, const field_value *arguments);
void field_emit_pair(field_emitter *e, field_value pair, source_span where);
// Scalar `part`, as computed, of the element at these coordinates.
ir_value *field_read(ir_builder *b, const field_shape *shape, uint32_t port, uint32_t part,
                     ir_value *const *coordinates);
ir_value *field_count(ir_builder *b, const field_shape *shape, uint32_t port);

// uniform.c: refuses each exchange that some lanes of a group might not reach.
bool field_check_uniform(arena *memory, const ir_function *body, diag_list *diags);
