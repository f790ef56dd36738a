// lines.h: what the ways of lowering a scan along an axis share. Each gives a line to a lane.
#pragma once

#include "lower/walk.h"

typedef struct {
    lowering *lowered;
    const plan_stage *stage;
    uint32_t along;
    ir_layout state;      // what a step hands to the next
    ir_value *host_lines; // none if they are empty
    plan_numbers walked;  // the fields that a step reads at or beside its own place
    rewrite_hook *hook;   // for the steps; see lower_place
    void *context;
} line_scan;

// A line by its number, and by its coordinates on the first other axis and, in a volume, on the second.
typedef struct {
    ir_value *number, *first, *second;
} scan_line;

scan_line lines_find(const line_scan *self, ir_value *number);
ir_value *lines_length(const line_scan *self);
lower_place lines_place(const line_scan *self, scan_line line, ir_value *step);
ir_list lines_start(const line_scan *self, scan_line line);
// Replaces `state` with the next, and returns the stored scalars of the outputs.
ir_list lines_step(const line_scan *self, scan_line line, ir_value *step, ir_list *state);
// Asks for `count` elements of each walked field, from this one.
void lines_prefetch(const line_scan *self, ir_value *element, uint32_t count);

// For lines along x, on a CPU and on a GPU. Each returns false, with nothing written, if its stretches would be too
// large or hold nothing.
bool lines_in_blocks(line_scan *scan);
bool lines_in_squares(line_scan *scan);
