// quota.h: counts the parts of one declaration while it is read, so that one which is far past the limit on operations
// is refused before its tree fills memory. Each kind has the limit to itself, since one operation may be several parts.
#pragma once

#include "base/diag.h"

enum { QUOTA_MOST = 1000000 };

typedef enum { QUOTA_OPERATORS, QUOTA_CALLS, QUOTA_SUFFIXES, QUOTA_ENTRIES, QUOTA_STATEMENTS, QUOTA_KINDS } quota_kind;

typedef struct {
    uint32_t counts[QUOTA_KINDS];
    bool is_past_limit;
} quota;

// False past the limit.
static inline bool quota_take(quota *parts, quota_kind kind) {
    parts->is_past_limit |= ++parts->counts[kind] > QUOTA_MOST;
    return !parts->is_past_limit;
}

static inline bool quota_refuse(diag_list *diags, source_span where) {
    diag_error(diags, where, "E_LIMIT", "this declaration is past the limit of 1,000,000 operations");
    return diag_hint(diags, "that holds for its operators, calls, members and indices, list entries and statements");
}
