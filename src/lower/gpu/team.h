// team.h: a launch that is written thread by thread, as one foreach over the workgroup, and what its threads do
// together. They form subgroups of 32. A device without shuffles goes through workgroup memory and barriers, so unless
// it has them, the whole workgroup must reach each of these.
#pragma once

#include "lower/gpu/gpu.h"

enum { TEAM_SUBGROUP = 32, TEAM_SUBGROUP_BITS = 5 };

typedef struct {
    lowering *lowered;
    ir_builder *b;
    ir_region each;
    ir_value *thread, *subgroup, *lane; // I32s; the lane is the thread's place in its subgroup
    uint32_t subgroups;
    table scratch;
} team;

team team_begin(lowering *lowered, uint32_t lanes);
// Has the compiler keep to so few registers that this many workgroups fit a multiprocessor.
static inline void team_share_with(team *self, uint32_t residents) { self->each.op->part = residents; }
void team_end(team *self, ir_value *host_tasks);
ir_region team_begin_leader(team *self); // an if that only the first thread enters
// A task takes `depth` elements for each thread, and each subgroup a run of them, 32 at a time. Gives an I64.
ir_value *team_element(const team *self, uint32_t depth, uint32_t nth);

// Within a subgroup:
ir_list team_shuffle(team *self, ir_list values, ir_value *lane);
ir_value *team_ballot(team *self, ir_value *vote);
ir_value *team_peers(team *self, ir_value *key, uint32_t bits); // a bit for each lane with the same key
ir_value *team_count_before(const team *self, ir_value *ballot);
ir_list team_running_totals(team *self, ir_combine how, ir_list values); // each includes the lane's own

typedef struct {
    ir_list earlier, all;
} team_totals;
// Combines what the last lane of each subgroup holds: of the subgroups before this one, and of all.
team_totals team_combine_subgroups(team *self, ir_combine how, ir_list own);
// The sum of an I32 over the earlier threads of the workgroup.
ir_value *team_sum_before(team *self, ir_value *own, ir_value **total);
