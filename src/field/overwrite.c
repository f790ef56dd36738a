// overwrite.c: finds the long arrays that may be changed in place. A loop owns its copy of what it carries, and a trip
// that ends in `[..carried, i: v]`, or in a loop that starts from it, has no more use for the old one.
#include "field/check.h"

static bool names_long_array(const field_term *term, uint32_t first_slot, uint32_t end_slot) {
    if (term->kind == TERM_LOCAL)
        return term->slot >= first_slot && term->slot < end_slot && term->type
               && field_tally_of(term->type).long_arrays;
    for (uint32_t i = 0; i < term->count; i++)
        if (names_long_array(term->operands[i], first_slot, end_slot)) return true;
    return false;
}

// Any name from `carried` up to the inner loop's own might stand for the same array.
static bool can_take_over(const field_term *loop, uint32_t carried) {
    const field_term *initial = loop->operands[1];
    if (initial->kind != TERM_LOCAL || initial->slot != carried || !names_long_array(initial, carried, carried + 1))
        return false;
    for (uint32_t i = 2; i < loop->count; i++)
        if (names_long_array(loop->operands[i], carried, loop->slot)) return false;
    return true;
}

void field_allow_overwriting(field_term *value, uint32_t carried) {
    for (uint32_t i = 0; i < value->count; i++) {
        field_term *part = value->operands[i];
        if (value->kind == TERM_BLOCK && part->kind == TERM_GUARD) field_allow_overwriting(part->operands[1], carried);
        if (value->kind == TERM_MATCH ? i > 0 : value->kind == TERM_BLOCK && i + 1 == value->count)
            field_allow_overwriting(part, carried);
    }
    if (value->kind == TERM_LOOP) value->may_overwrite = can_take_over(value, carried);
    if (value->kind != TERM_REPLACE || value->operands[0]->kind != TERM_LOCAL) return;
    // An item that is a view might lie in the array.
    value->may_overwrite = value->operands[0]->slot == carried && !field_tally_of(value->type->item).long_arrays;
}
