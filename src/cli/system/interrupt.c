// interrupt.c: Ctrl-C, SIGTERM and SIGHUP. The process dies by the signal itself, so a shell's loop stops as well.
#include "cli/system/interrupt.h"

#include "cli/system/output_file.h"
#include "cli/system/progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 1 };

static atomic_int caught;
static atomic_bool held;
static void (*cancel_work)(void *); // these two are published by `held`
static void *held_work;

static void die(void) {
    output_file_remove_unfinished(); // NOLINT(bugprone-signal-handler): it only calls unlink()
    signal(caught, SIG_DFL);
    raise(caught);
}

static void on_alarm(int number) {
    (void)number;
    die();
}

static void on_interrupt(int number) {
    int none = 0;
    if (!atomic_compare_exchange_strong(&caught, &none, number)) return;
    if (!held) {
        die();
        return;
    }
    if (cancel_work) cancel_work(held_work);
    signal(SIGALRM, on_alarm);
    alarm(PATIENCE_SECONDS);
}

void interrupt_install(void) {
    signal(SIGINT, on_interrupt);
    signal(SIGTERM, on_interrupt);
    if (signal(SIGHUP, on_interrupt) == SIG_IGN) signal(SIGHUP, SIG_IGN); // under nohup
    // A closed pipe or a file past its size limit is then a failed write, which gets a message.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void interrupt_hold(void (*cancel)(void *work), void *work) {
    cancel_work = cancel;
    held_work = work;
    held = true;
}

void interrupt_release(void) {
    held = false;
    if (!caught) return;
    progress_hide();
    fflush(stdout);
    fputs("interrupted\n", stderr);
    die();
}
