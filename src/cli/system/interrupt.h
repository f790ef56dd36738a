// interrupt.h: Ctrl-C, SIGTERM and SIGHUP. Each removes unfinished output files and ends the process by that signal.
#pragma once

void interrupt_install(void);

// Between these two an interrupt only calls cancel(work), if that is not NULL, from the signal handler. The process
// ends in interrupt_release(), or a second later if it does not get there.
void interrupt_hold(void (*cancel)(void *work), void *work);
void interrupt_release(void);
