// lines_stretch.h: a scan along x, a stretch at a time. A task copies a stretch of each of its lines into shared
// arrays, takes the steps from those, and copies the results out: memory is touched only along rows. How the arrays are
// laid out, and who copies, is the target's own.
#pragma once

#include "lower/lines.h"

enum { STRETCH_MOST_READS = 32 };

// A read at a constant offset from the element.
typedef struct {
    uint32_t field, part;
    int64_t offsets[IR_MAX_AXES];
} staged_read;

typedef struct {
    line_scan *scan;
    lowering *lowered;
    uint32_t side; // the number of a task's lines
    staged_read reads[STRETCH_MOST_READS];
    size_t read_count, output_count;
    ir_type *types; // of the reads, then of the outputs
    size_t bytes;   // of all of those, for one element
    lower_range lines;
    lower_records states;
    ir_value *first_step, *steps;
    ir_value *const *given; // the current step's reads
} stretch;

// The foreach over a task's lines, and the loop in it that carries their state.
typedef struct {
    ir_region each, trips;
    scan_line line;
    ir_value *lane;
    ir_list state;
} stretch_walk;

// Returns false if there is nothing to copy.
bool stretch_find(stretch *self, line_scan *scan, uint32_t side);
// Starts the task's lines, and opens the loop over stretches of at most `length` steps.
ir_region stretch_begin(stretch *self, uint32_t length);
void stretch_end(stretch *self, ir_region stretches); // and the launch

ir_value *stretch_line_count(const stretch *self);
lower_place stretch_place(const stretch *self, ir_value *row, ir_value *step);
ir_value *stretch_load(const stretch *self, size_t nth, lower_place place); // what that read gives there

stretch_walk stretch_begin_walk(const stretch *self);
// Returns the first of the trip's steps.
ir_value *stretch_begin_trips(const stretch *self, stretch_walk *walk, uint32_t steps_a_trip);
// Returns the stored scalars of the outputs. A step that is not real changes nothing, and gives zeros.
ir_value **stretch_step(stretch *self, stretch_walk *walk, ir_value *step, ir_value *is_real, ir_value *const *given);
void stretch_end_walk(const stretch *self, stretch_walk walk);
