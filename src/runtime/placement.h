// placement.h: whether a batch runs on the GPU. One that is named gets them all; `auto` weighs each.
#pragma once

#include "runtime/schedule.h"

bool placement_prefers_gpu(session *self, compiled_graph *graph); // may start one; sets the session's `choice`

// What then happened corrects the estimates. Times leave out compiling, and copies to the GPU.
bool placement_wants_time(const compiled_graph *graph, bool on_gpu);
void placement_note_time(compiled_graph *graph, bool on_gpu, double seconds);
void placement_note_no_room(compiled_graph *graph);
