// shelf.h: runs of values in one array of workgroup memory, which each loop of a launch takes anew from its start.
#pragma once

#include "ir/builder.h"

typedef struct {
    ir_array *words;
    uint32_t used;
} shelves;

// Values of one type. Those of 64 bits have their high halves apart from their low ones.
typedef struct {
    const ir_array *words;
    ir_type type;
    uint32_t first, length;
} shelf;

static inline uint32_t shelf_bytes(ir_type type) { return ir_type_bits(type) == 64 ? 8 : 4; } // of a value
shelves shelves_new(ir_builder *b);
shelf shelf_take(shelves *from, ir_type type, uint32_t length);
ir_value *shelf_load(ir_builder *b, shelf from, ir_value *cell);
void shelf_store(ir_builder *b, shelf to, ir_value *cell, ir_value *value);
