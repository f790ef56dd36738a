// diag.h: errors on their way to the caller, as finished text. Every reporter returns false, to be passed on.
#pragma once

#include "base/source.h"
#include "base/text.h"

typedef enum {
    DIAG_NONE,
    DIAG_COMPILE,  // a refused program
    DIAG_RUN,      // a failure or a trap: "runtime error: ..."
    DIAG_ARGUMENT, // the caller's names, types or data
    DIAG_FILE,     // a file that cannot be read or written
    DIAG_MEMORY,   // memory that cannot be had
    DIAG_BACKEND,  // an absent or faulty back end
    DIAG_CANCELLED,
} diag_kind;

// A zeroed list is empty. It owns its memory, which diag_clear() releases.
typedef struct diag_list {
    diag_kind kind; // of the first error
    size_t count;   // rises with every error, also with one that is left out of the text
    struct diag_store *store;
    char last_resort[64]; // the message when there is no memory for another
} diag_list;

// "FILE:LINE:COLUMN: error[CODE]: message", the source line and a caret. The same code at the same place is shown once.
bool diag_error(diag_list *diags, source_span where, const char *code, const char *format, ...) PRINTF_LIKE(4);
// Puts the fix beside the caret of the last diag_error().
bool diag_hint(diag_list *diags, const char *format, ...) PRINTF_LIKE(2);
// Hints at the nearest name, if there is one.
bool diag_suggest(diag_list *diags, const text_suggestion *near);
// Adds a second place, with its source line, to the last diag_error().
bool diag_note(diag_list *diags, source_span where, const char *format, ...) PRINTF_LIKE(3);
// An error with no source line. The text follows "runtime error: " for DIAG_RUN and "error: " otherwise.
bool diag_fail(diag_list *diags, diag_kind kind, const char *format, ...) PRINTF_LIKE(3);
bool diag_out_of_memory(diag_list *diags, size_t bytes); // allocates nothing

// Runs body(context) under a memory_guard(), and reports memory that could not be had.
bool diag_guard(diag_list *diags, bool (*body)(void *), void *context);

bool diag_is_full(const diag_list *diags); // whether further errors will only be counted
// Whether there are still few enough errors to search for a hint, which may mean reading every name.
bool diag_wants_hints(const diag_list *diags);

void diag_move(diag_list *to, diag_list *from); // appends, and clears `from`
const char *diag_text(const diag_list *diags);  // with no final line end; valid until the list changes
void diag_clear(diag_list *diags);
