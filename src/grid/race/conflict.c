// conflict.c: which atomics may meet, and the words for two accesses that may not.
#include "grid/race/access.h"

bool race_atomics_agree(race_peers peers, const race_access *a, const race_access *b) {
    if (a->effect.op != IR_ATOMIC || b->effect.op != IR_ATOMIC || a->effect.combine != b->effect.combine) return false;
    if (a->effect.combine != IR_COMBINE_CAS) return true;
    return a->effect.expected == b->effect.expected && a->effect.replacement == b->effect.replacement
           && race_is_shared(peers, a->effect.expected) && race_is_shared(peers, a->effect.replacement);
}

static const char *noun(const race_access *access) {
    return access->effect.op == IR_LOAD ? "read" : access->effect.op == IR_STORE ? "write" : "atomic";
}

static bool has_unknown_index(const race_access *access) {
    return race_spread_of(polynomial_highest(access->effect.index)) == RACE_UNKNOWN;
}

static const char *advise(race_checker *c, race_peers peers, const race_access *first, const race_access *second) {
    if (first->effect.op == IR_ATOMIC || second->effect.op == IR_ATOMIC) {
        if (first->effect.op == second->effect.op && first->effect.combine == second->effect.combine)
            return "every `atomic_cas` must have the same uniform `expected` and `new`";
        return peers.in_group ? "put a barrier between them"
                              : "a slice with atomics gets one kind, and no other access";
    }
    if (has_unknown_index(first) || has_unknown_index(second))
        return "nothing is known of an index that comes from a `var` or an element";
    const char *witness = diag_wants_hints(c->diags) ? race_find_witness(c, peers, first, second) : NULL;
    if (witness) return witness;
    if (first == second && race_is_shared(peers, first->effect.index))
        return peers.in_group
                   ? "even under a guard the index must be the lane's own: write `lid` under `if lid == 0`"
                   : "even under a guard the index must be the thread's own: write `gid` under `if gid == 0`";
    if (!peers.in_group)
        return "give each thread elements of its own, like `gid + c`, or `gid * s + j` with `j` in `0..s`";
    return first == second ? "write each lane's own element, like `lid + c`" : "put a barrier between them";
}

void race_report(race_checker *c, race_peers peers, const race_access *first, const race_access *second) {
    const ir_array *array = second->effect.array;
    const char *peer = peers.in_group ? "lane" : "thread";
    c->is_reported[array->id] = true;
    if (first == second)
        diag_error(c->diags, second->op->where, "E_KERNEL_RACE", "`%s` may have a race between two %ss in this %s",
                   array->name, peer, noun(second));
    else
        diag_error(c->diags, second->op->where, "E_KERNEL_RACE",
                   "`%s` may have a race between this %s and another %s's %s", array->name, noun(second), peer,
                   noun(first));
    diag_hint(c->diags, "%s", advise(c, peers, first, second));
    if (first != second) diag_note(c->diags, first->op->where, "that %s is here", noun(first));
}
