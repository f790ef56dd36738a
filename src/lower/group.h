// group.h: the loop over a task's groups.
#pragma once

#include "lower/walk.h"

// Sets `number` to the group's, an I64.
ir_region lower_begin_groups(lowering *self, ir_value *host_groups, lower_range mine, ir_value **number);
void lower_store_if_real(const lower_place *place, const plan_stage *stage, ir_list computed, ir_value *count);
// Whether an exchange's lane differs from the element's own only in the bits below `span`, a power of two.
bool lower_stays_within(const ir_value *lane, uint32_t group_size, uint32_t span);
