// leap.c: leap.h explains the idea.
#include "lower/gpu/leap.h"

#include <float.h>

enum {
    MARGIN = 4, // steps from the ends of a binade; an odd total strays at most one further than an even one
    STRIDE = 16,
};

static int fraction_bits(ir_type type) { return (ir_type_bits(type) == 64 ? DBL_MANT_DIG : FLT_MANT_DIG) - 1; }
static int64_t steps_in_binade(ir_type type) { return (int64_t)1 << fraction_bits(type); }
static int64_t infinite_exponent(ir_type type) {
    return ((int64_t)1 << (ir_type_bits(type) - 1 - fraction_bits(type))) - 1;
}

static ir_value *bits_of(ir_builder *b, ir_value *real) {
    return ir_cast(b, IR_BITCAST, ir_integer_like(real->type), real);
}

static ir_value *exponent_in(ir_builder *b, ir_value *bits) {
    return ir_binary_int(b, IR_AND, ir_binary_int(b, IR_USHR, bits, fraction_bits(bits->type)),
                         infinite_exponent(bits->type));
}

static ir_value *lowest_exponent(ir_builder *b, ir_value *least, ir_value *most) {
    return ir_binary_int(b, IR_ADD, ir_binary(b, IR_MAX, exponent_in(b, least), exponent_in(b, most)), 1);
}

static ir_list list_of(lowering *lowered, ir_value *const *values, size_t count) {
    return (ir_list){COPY_ARRAY(lowered->memory, ir_value *, values, count), count, count};
}

ir_layout leap_layout(arena *memory, ir_type real) {
    ir_storage storages[LEAP_PARTS];
    for (size_t i = 0; i < LEAP_PARTS; i++) storages[i] = ir_full_storage(ir_integer_like(real));
    return ir_layout_new(memory, storages, LEAP_PARTS);
}

// In this order a NaN is extreme, so no leap holds for a piece that has one.
ir_list leap_extremes_of(lowering *lowered, ir_value *real) {
    ir_builder *b = &lowered->code;
    ir_value *key = ir_flip_negative(b, bits_of(b, real));
    return list_of(lowered, (ir_value *[]){ir_binary_int(b, IR_XOR, key, -1), key}, 2);
}

// From these bits, it gives those of the two totals, and the least and the greatest that the even one has had.
static ir_value **try_totals(lowering *lowered, const ir_array *reals, ir_value *start, uint32_t count,
                             ir_value *middle) {
    ir_builder *b = &lowered->code;
    ir_type type = ir_stored_type(reals->layout, 0);
    ir_value *first[] = {middle, ir_binary_int(b, IR_ADD, middle, 1), middle, middle};
    ir_region each = lower_begin_bounded_loop(b, lower_opaque(lowered, count / STRIDE));
    ir_list state = lower_carry_all(lowered, each, (ir_list){first, COUNT_OF(first), 0});
    ir_value **now = state.items, *stride = lower_scaled(b, ir_region_index(each), STRIDE, start);
    for (int64_t i = 0; i < STRIDE; i++) {
        ir_value *real = ir_load(b, reals, ir_binary_int(b, IR_ADD, stride, i), 0);
        for (int parity = LEAP_EVEN; parity <= LEAP_ODD; parity++)
            now[parity] = bits_of(b, ir_binary(b, IR_FADD, ir_cast(b, IR_BITCAST, type, now[parity]), real));
        now[LEAP_LOW] = ir_binary(b, IR_MIN, now[LEAP_LOW], now[LEAP_EVEN]);
        now[LEAP_HIGH] = ir_binary(b, IR_MAX, now[LEAP_HIGH], now[LEAP_EVEN]);
    }
    lower_yield_all(lowered, state);
    return ir_end(b, each);
}

ir_list leap_measure(const team *threads, const ir_array *reals, ir_value *start, uint32_t count, ir_list extremes) {
    ir_builder *b = threads->b;
    ir_value *leap[LEAP_PARTS];
    leap[LEAP_LEAST] = ir_flip_negative(b, ir_binary_int(b, IR_XOR, extremes.items[0], -1));
    leap[LEAP_MOST] = ir_flip_negative(b, extremes.items[1]);
    ir_value *lowest = lowest_exponent(b, leap[LEAP_LEAST], leap[LEAP_MOST]);
    ir_value *above = ir_binary(b, IR_SUB, ir_convert(b, lowest->type, threads->lane), lowest);
    ir_value *exponent = ir_binary(b, IR_ADD, lowest, ir_binary_int(b, IR_AND, above, TEAM_SUBGROUP - 1));
    int64_t steps = steps_in_binade(lowest->type);
    ir_value *middle = lower_scaled(b, exponent, steps, ir_int(b, lowest->type, steps / 2));
    ir_value **ends = try_totals(threads->lowered, reals, start, count, middle);
    ir_value *stays =
        ir_binary(b, IR_AND, ir_binary(b, IR_LE, ir_binary_int(b, IR_SUB, middle, steps / 2 - MARGIN), ends[LEAP_LOW]),
                  ir_binary(b, IR_LE, ends[LEAP_HIGH], ir_binary_int(b, IR_ADD, middle, steps / 2 - MARGIN)));
    for (int part = LEAP_EVEN; part <= LEAP_HIGH; part++) leap[part] = ir_binary(b, IR_SUB, ends[part], middle);
    leap[LEAP_ODD] = ir_binary_int(b, IR_SUB, leap[LEAP_ODD], 1);
    leap[LEAP_HIGH] = ir_select(b, stays, leap[LEAP_HIGH], ir_int(b, lowest->type, steps));
    return list_of(threads->lowered, leap, LEAP_PARTS);
}

ir_value *leap_lane(ir_builder *b, ir_value *total) {
    return ir_binary_int(b, IR_AND, ir_convert(b, IR_I32, exponent_in(b, bits_of(b, total))), TEAM_SUBGROUP - 1);
}

static ir_value *covers(ir_builder *b, ir_list leap, ir_value *bits) {
    ir_value *exponent = exponent_in(b, bits),
             *lowest = lowest_exponent(b, leap.items[LEAP_LEAST], leap.items[LEAP_MOST]);
    return ir_binary(b, IR_AND, ir_binary_int(b, IR_ULT, ir_binary(b, IR_SUB, exponent, lowest), TEAM_SUBGROUP),
                     ir_binary_int(b, IR_NE, exponent, infinite_exponent(bits->type)));
}

// The bits of a negative total go down as it goes up.
static ir_value *in_bits(ir_builder *b, ir_value *steps, ir_value *bits) {
    return ir_binary(b, IR_MUL, steps,
                     ir_binary_int(b, IR_OR, ir_binary_int(b, IR_SHR, bits, ir_type_bits(bits->type) - 1), 1));
}

ir_list leap_moves(lowering *lowered, ir_list leap, ir_value *total) {
    ir_builder *b = &lowered->code;
    ir_value *bits = bits_of(b, total), *moves[2];
    for (int parity = LEAP_EVEN; parity <= LEAP_ODD; parity++)
        moves[parity] =
            ir_select(b, covers(b, leap, bits), in_bits(b, leap.items[parity], bits), ir_int(b, bits->type, 0));
    return list_of(lowered, moves, 2);
}

static ir_value *move_bits(ir_builder *b, ir_list moves, ir_value *bits) {
    ir_value *is_even = ir_binary_int(b, IR_EQ, ir_binary_int(b, IR_AND, bits, 1), 0);
    return ir_binary(b, IR_ADD, bits, ir_select(b, is_even, moves.items[LEAP_EVEN], moves.items[LEAP_ODD]));
}

ir_list leap_chain(lowering *lowered, ir_list earlier, ir_list later) {
    ir_builder *b = &lowered->code;
    ir_value *moves[2];
    for (int parity = LEAP_EVEN; parity <= LEAP_ODD; parity++)
        moves[parity] = ir_binary_int(
            b, IR_SUB, move_bits(b, later, ir_binary_int(b, IR_ADD, earlier.items[parity], parity)), parity);
    return list_of(lowered, moves, 2);
}

ir_value *leap_apply(ir_builder *b, ir_list moves, ir_value *total) {
    return ir_cast(b, IR_BITCAST, total->type, move_bits(b, moves, bits_of(b, total)));
}

// Rounding keeps order, so if neither extreme changes a total, nothing between them does. Its move is then 0.
static ir_value *leaves_alone(ir_builder *b, ir_list leap, ir_value *total) {
    ir_value *is_same = ir_bool(b, true);
    for (int part = LEAP_LEAST; part <= LEAP_MOST; part++) {
        ir_value *sum = ir_binary(b, IR_FADD, total, ir_cast(b, IR_BITCAST, total->type, leap.items[part]));
        is_same = ir_binary(b, IR_AND, is_same, ir_binary(b, IR_EQ, bits_of(b, sum), bits_of(b, total)));
    }
    return ir_binary(b, IR_OR, is_same, ir_binary(b, IR_FNE, total, total));
}

ir_value *leap_holds(ir_builder *b, ir_list leap, ir_value *total) {
    ir_value *bits = bits_of(b, total), *stays = covers(b, leap, bits);
    int64_t steps = steps_in_binade(bits->type);
    ir_value *from_margin = ir_binary_int(b, IR_SUB, ir_binary_int(b, IR_AND, bits, steps - 1), MARGIN);
    for (int part = LEAP_LOW; part <= LEAP_HIGH; part++) {
        ir_value *farthest = ir_binary(b, IR_ADD, from_margin, in_bits(b, leap.items[part], bits));
        stays = ir_binary(b, IR_AND, stays, ir_binary_int(b, IR_ULT, farthest, steps - 2 * MARGIN));
    }
    return ir_binary(b, IR_OR, stays, leaves_alone(b, leap, total));
}
