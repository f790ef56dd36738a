// tally.h: counts the parts of one declaration while it is read, so that one which is far past the limit on operations
// is refused before its tree fills memory. Each kind has the limit to itself, since one operation may be several parts.
#pragma once

#include "base/diag.h"

enum { TALLY_MOST = 1000000 };

typedef enum { TALLY_OPERATORS, TALLY_CALLS, TALLY_SUFFIXES, TALLY_ENTRIES, TALLY_STATEMENTS, TALLY_KINDS } tally_kind;

typedef struct {
    uint32_t counts[TALLY_KINDS];
    bool is_past_limit;
} tally;

// False past the limit.
static inline bool tally_add(tally *parts, tally_kind kind) {
    parts->is_past_limit |= ++parts->counts[kind] > TALLY_MOST;
    return !parts->is_past_limit;
}

static inline bool tally_refuse(diag_list *diags, source_span where) {
    diag_error(diags, where, "E_LIMIT", "this declaration is past the limit of 1,000,000 operations");
    return diag_hint(diags, "that holds for its operators, calls, members and indices, list entries and statements");
}
