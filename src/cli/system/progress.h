// progress.h: one line on standard error that says how far a long run has come. It appears only on a terminal.
#pragma once

#include <stdint.h>

// The line reads "frame 3 of 100, 2 s, 65 s left", with `done` units finished; a total of 0 or 1 leaves the count out.
// `unit` must outlive the process.
void progress_show(const char *unit, int64_t done, int64_t total);
// Wipes the line and keeps it away until the next progress_show(). Call it before writing to the terminal.
void progress_hide(void);
// Brings back what progress_hide() took away.
void progress_restore(void);
void progress_forgo(void); // before the first progress_show(): nothing is ever drawn
