// outputs.h: all that --out, --print, --digest and --save-state ask for. For a script these functions do nothing.
#pragma once

#include "cli/run/program.h"

typedef struct {
    program *source;
    struct destination *destinations; // one for each --out
    size_t count;
} outputs;

// Refuses bad names, types and places before any work is done. Close it even after a failure.
bool outputs_open(outputs *self, program *source);
// Drops the files that have not been published.
void outputs_close(outputs *self);
// The part of outputs_open() that concerns --save-state.
bool outputs_check_state_file(const outputs *self);
// Makes a program keep each "node.port" that the options name. outputs_open() does so for its own.
bool outputs_request(program *source);

// After each successful frame.
bool outputs_deliver(outputs *self, bool is_last);
// Runs all the frames, delivering each.
bool outputs_run(outputs *self);
