// interrupt.h: lets Ctrl-C cancel a long call that the main thread makes without the GIL.
#pragma once

#include "errors.h"

typedef struct {
    void (*cancel)(void *work); // called on another thread
    void *work;
    bool is_watched, has_cancelled;
} interrupt_watch;

void interrupt_set_up(void);
// Needs the GIL, and does nothing on other threads. False if a signal came just before and its handler has raised.
bool interrupt_begin(interrupt_watch *watch);
// Afterwards `has_cancelled` is settled.
void interrupt_end(interrupt_watch *watch);
