// lane.h: one element's or thread's run on a machine. A lane stops wherever it needs the others, or its mode, and
// can be resumed; so a group runs on one host thread, lane by lane and stretch by stretch.
#pragma once

#include "ir/machine.h"

#include <stdatomic.h>

typedef struct ir_lane ir_lane;

typedef enum {
    IR_STOP_DONE,
    IR_STOP_FAILED,
    IR_STOP_CANCELLED,
    IR_STOP_WAITING, // at an EXCHANGE, a BARRIER or a STEP
    IR_STOP_EMITTED,
} ir_stop;

// The lanes of one machine have its shared arrays in common. `cancelled` is polled at each resumption and each trip.
ir_lane *ir_lane_new(arena *memory, ir_machine *machine, const ir_bindings *bindings, const atomic_bool *cancelled);
void ir_machine_clear_shared(ir_machine *machine);

// Goes back to the function's start. All of the lane's positions follow from `element` and the bindings.
void ir_lane_start(ir_lane *lane, int64_t element, const ir_scalar *args);
ir_stop ir_lane_resume(ir_lane *lane);
// Completes the exchange or the vote that all the lanes of a group are waiting at.
void ir_lanes_meet(ir_lane *const *lanes, size_t count);

void ir_lane_results(const ir_lane *lane, ir_scalar *results); // once it is done
ir_failure ir_lane_failure(const ir_lane *lane);               // once it has failed
// Once it has emitted: gives the pair's values and its element of the target, which is -1 for an address outside.
int64_t ir_lane_pair(const ir_lane *lane, ir_scalar *values);
