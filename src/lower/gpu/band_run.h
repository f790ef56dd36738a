// band_run.h: a band's pairs in a run of tiles, one tile for each thread.
#pragma once

#include "lower/gpu/bands.h"

typedef struct {
    const bands *all;
    team *threads;
    const ir_array *starts;  // of the segments, among those pairs
    const ir_array *sources; // for each segment, what to add to such a number for the pair's place in the run
    ir_value *run, *count;
    bool counts_skipped;
    ir_value *skipped; // if so, the run's pairs in earlier bands
} band_run;
band_run band_run_begin(const bands *all, team *threads);
ir_value *band_run_total(const band_run *self);                    // how many runs there are
void band_run_list(band_run *self, ir_value *band, ir_value *run); // has barriers
ir_value *band_run_find(const band_run *self, ir_value *number);   // its index among the sorted pairs, an I64
