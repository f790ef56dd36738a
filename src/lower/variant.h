// variant.h: the passes that take a launch from what its mode wrote to what a back end compiles.
#pragma once

#include "lower/lower.h"

// Replaces checks and origins with flags, FAIL and LEAST, and fills in the variant's `checking` and `checks`.
// Loops must say whether they are brief.
ir_function *lower_checks(arena *memory, const ir_function *code, const ir_kernel *kernel, const lower_launch *launch,
                          lower_variant *variant);

// Splits each foreach that holds barriers into one for each stretch between them.
ir_function *lower_split_at_barriers(arena *memory, const ir_function *code);

// Copies shared arrays into the order in which scattered lanes will load them.
ir_function *lower_rearrange(arena *memory, const ir_function *code);

// Runs a foreach in order, and marks its loops as IR_FOLDS, where vectors had better run along those.
const ir_function *lower_turn_folds(arena *memory, const ir_function *code);

// Puts a copy with fewer checks beside each loop that is likely to be short. Needs the loops' marks.
ir_function *lower_split_short_loops(arena *memory, const ir_function *code, bool on_gpu);

// Likewise beside the foreach of a group, for groups that are far from the ends of their data. Needs optimised code.
ir_function *lower_split_inner_groups(arena *memory, const ir_function *code);
// The same for a GPU's tile, and with the positions that its loops reach.
ir_function *lower_split_inner_tiles(arena *memory, const ir_function *code);

// Turns a grid kernel's accesses to neighbouring elements into those of records.
ir_function *lower_join_records(arena *memory, const ir_function *code);

// Runs over scalars instead of records, where all the scalars of a record are treated alike.
const ir_function *lower_split_records(arena *memory, const ir_function *code);

// Moves loads and regions that all the elements of a foreach share out of it.
ir_function *lower_hoist_shared_work(arena *memory, const ir_function *code);

// Marks as in order each foreach that vectors would slow down.
const ir_function *lower_choose_scalar(arena *memory, const ir_function *code);

// For a GPU, where a look at the flag is a trip to memory: cuts each long loop into brief ones. Needs the loops' marks.
ir_function *lower_strip_loops(arena *memory, const ir_function *code);

// Turns each tile into a foreach over the workgroup, whose threads run the elements of their blocks op by op.
ir_function *lower_jam(arena *memory, const ir_function *code, const lower_launch *launch);

// For a GPU: gives a light loop that may end early one branch for several trips. Needs flags that are values.
const ir_function *lower_speculate(arena *memory, const ir_function *code);

// For a GPU: where threads walk stretches of memory of their own, makes the loads of several trips at once.
const ir_function *lower_load_ahead(arena *memory, const ir_function *code, const lower_launch *launch);

// For a GPU: where threads walk along rows of their own, moves those through workgroup memory. The launch must be one
// foreach over the workgroup.
const ir_function *lower_turn_rows(arena *memory, const ir_function *code, const lower_launch *launch);

// For a GPU: shares the trips of a loop among the threads that run one element. Needs the same, and all of them in it.
const ir_function *lower_share_trips(arena *memory, const ir_function *code, const lower_launch *launch);
