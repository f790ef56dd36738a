// context.h: what every entry point of the library shares. A call reports into a list of its own, and only a failure
// touches the context, so handles that share a context work from different threads at once.
#pragma once

#include "isobit.h"
#include "runtime/queue.h"

// Every handle holds a reference, and drops it with isobit_context_free().
isobit_context *api_context_retain(isobit_context *context);
runtime *api_runtime(const isobit_context *context, diag_list *diags); // NULL, reported, if the context did not open

// One call into the library. An entry point's arguments follow it in a struct that starts with it.
typedef struct {
    diag_list diags;
    arena *scratch; // NULL until api_scratch()
} api_call;

// Runs body(call) in isobit's float mode and under a memory guard, and leaves any failure on the context. A NULL
// context, which is what a NULL handle has, gives ISOBIT_ERROR_ARGUMENT.
isobit_status api_enter(isobit_context *context, bool (*body)(void *call), api_call *call);
arena *api_scratch(api_call *call);               // freed when the call returns
buffer *api_hold(api_call *call, buffer *memory); // takes over the reference, if any, until the call returns
// Reports "`name` is NULL" if it is.
bool api_require(api_call *call, const void *argument, const char *name);

// Hands a queue's reports to the caller: pass api_report_launch and one of these to queue_observe().
typedef struct {
    isobit_observer *observe;
    void *user;
} api_observer;
void api_report_launch(void *observer, const queue_report *report);
