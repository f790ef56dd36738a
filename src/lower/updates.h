// updates.h: pairs of an address and amounts are computed in vectors and listed, and the list is folded into its target
// one pair at a time, in order.
#pragma once

#include "lower/walk.h"

typedef struct {
    lower_walk walk; // whose visits call update_list_add()
    const ir_array *target;
    ir_combine how;
    uint32_t most_pairs; // of one element; 0 if there may be too many to list, which needs an order that cannot show
    bool is_far;         // the target may not fit the nearest cache

    ir_value *first_record, *way_mask, *way_pitch; // if set, where the target's ways are; see ways.h
    ir_value *own_way;                             // the first record of the current element's

    uint32_t most_bands;
    ir_value *band, *band_mask; // if set, only the pairs of this band of the target are taken
    uint32_t block;             // the most elements whose pairs it holds
    const ir_array *length, *folded, *addresses;
    lower_records amounts;
    ir_list given; // for each amount, a constant if all pairs have that one
} update_list;

// The most ops like `op` that an element runs, or 0 if they are too many to list.
uint32_t update_list_count(const ir_function *body, ir_op op);
// A list in the current launch.
update_list update_list_new(const lower_walk *walk, const ir_array *target, ir_combine how, uint32_t most_pairs);
void update_list_add(update_list *self, ir_value *is_wanted, ir_value *address, ir_list amounts);

void update_list_fill(update_list *self, lower_range elements); // at most a block of them
void update_list_fold(const update_list *self);                 // what is not folded yet
void update_list_run(update_list *self, lower_range elements);  // fills and folds by turns
// Writes a launch that deals the target out in bands. Each task runs every element, and keeps its own band's pairs.
void update_list_launch_bands(update_list *self, ir_value *host_cells, ir_value *host_runs);

enum {
    UPDATE_LIST_FEWEST_BANDED_CELLS = 4096,
    UPDATE_LIST_HEAVY_BODY = 400, // the cost, for each pair, of one that every band should not repeat
};
