// check_match.c: turns the patterns of a `match` into sorted cases that give an arm for every Int.
#include "field/check.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t first, last;
    uint32_t arm;
    source_span where;
    const field_definition *variant; // if it is just that
} pattern;

typedef struct {
    VEC(pattern) patterns;
    bool has_rest;
    bool is_refused;
} pattern_set;

static bool read_bound(field_checker *c, const field_syntax *node, int64_t *value, const field_definition **variant) {
    *variant = NULL;
    if (node->kind == SYNTAX_CHAIN && node->count == 2 && field_find_variant(c, node, variant)) {
        if (*variant) *value = (*variant)->number;
        return *variant;
    }
    if (node->kind == SYNTAX_CHAIN && node->last->op == TOKEN_DOT && field_is_unknown(field_check(c, node)))
        return false;
    return field_read_integer(c->compiler, c->site.types, node, "a pattern that is no variant or `_`", value);
}

static bool read_pattern(field_checker *c, const field_syntax *node, pattern *out) {
    if (node->kind == SYNTAX_RANGE) {
        const field_definition *bound;
        if (!read_bound(c, node->first, &out->first, &bound) || !read_bound(c, node->last, &out->last, &bound))
            return false;
        bool is_closed = node->op == TOKEN_THROUGH;
        if (is_closed ? out->last < out->first : out->last <= out->first)
            return diag_error(c->diags, node->where, "E_TYPE", "this range is empty");
        out->last -= !is_closed;
    } else {
        if (!read_bound(c, node, &out->first, &out->variant)) return false;
        out->last = out->first;
    }
    return (out->first >= INT32_MIN && out->last <= INT32_MAX)
           || diag_error(c->diags, node->where, "E_TYPE", "this pattern does not fit an Int");
}

static void add_patterns(field_checker *c, pattern_set *set, const field_syntax *arm, uint32_t number) {
    for (const field_syntax *node = arm->first; node != arm->last; node = node->next) {
        pattern found = {.arm = number, .where = node->where};
        if (node->kind == SYNTAX_NAME && !strcmp(node->name, "_")) {
            set->has_rest = true;
            if (arm->next || arm->count > 2)
                set->is_refused = !diag_error(c->diags, node->where, "E_TYPE", "`_` stands alone, in the last arm");
        } else if (read_pattern(c, node, &found)) {
            VEC_PUSH(c->memory, &set->patterns, found);
        } else {
            set->is_refused = true;
        }
    }
}

static int compare_patterns(const void *a, const void *b) {
    const pattern *x = a, *y = b;
    return x->first != y->first ? (x->first > y->first) - (x->first < y->first)
                                : (x->where.offset > y->where.offset) - (x->where.offset < y->where.offset);
}

static bool refuse_overlap(field_checker *c, const pattern *low, const pattern *high) {
    bool in_order = low->where.offset < high->where.offset;
    diag_error(c->diags, (in_order ? high : low)->where, "E_TYPE", "%lld is in two arms", (long long)high->first);
    return diag_note(c->diags, (in_order ? low : high)->where, "it is also in this one");
}

static void add_case(field_checker *c, field_cases *cases, int64_t first, uint32_t arm) {
    if (!cases->count || cases->items[cases->count - 1].arm != arm)
        VEC_PUSH(c->memory, cases, (field_case){(int32_t)first, arm});
}

static bool make_cases(field_checker *c, pattern_set *set, uint32_t last_arm, field_cases *cases) {
    if (set->patterns.count) qsort(set->patterns.items, set->patterns.count, sizeof(pattern), compare_patterns);
    int64_t next = INT32_MIN;
    const pattern *furthest = NULL;
    VEC_EACH (each, set->patterns) {
        if (furthest && each->first < next && each->arm != furthest->arm) return refuse_overlap(c, furthest, each);
        if (each->last < next) continue;
        if (each->first > next) add_case(c, cases, next, last_arm);
        add_case(c, cases, each->first, each->arm);
        next = each->last + 1;
        furthest = each;
    }
    if (next <= INT32_MAX) add_case(c, cases, next, last_arm);
    return true;
}

// The first variant of the enum that is not a key of `named`, or NULL.
static const field_definition *first_unnamed(const table *named, const field_scope *variants) {
    VEC_EACH (variant, variants->known)
        if (!table_find(named, variant, sizeof *variant)) return *variant;
    return NULL;
}

static bool check_complete(field_checker *c, const pattern_set *set, source_span where) {
    table named = {0}, tried = {0};
    VEC_EACH (each, set->patterns) *table_slot(c->memory, &named, &each->variant, sizeof each->variant) = each;
    const field_definition *missing = NULL;
    VEC_EACH (each, set->patterns) {
        if (!each->variant) continue;
        void **is_tried = table_slot(c->memory, &tried, &each->variant->scope, sizeof each->variant->scope);
        if (!*is_tried && !(missing = first_unnamed(&named, each->variant->scope))) return true;
        *is_tried = each;
    }
    if (missing)
        return diag_error(c->diags, where, "E_TYPE", "this `match` has no arm for the variant `%s`, and no `_`",
                          missing->name);
    return diag_error(c->diags, where, "E_TYPE", "this `match` needs a last arm `_` for all other values");
}

field_term *field_check_match(field_checker *c, const field_syntax *node, field_position position) {
    field_term **operands = NEW_ARRAY(c->memory, field_term *, node->count);
    operands[0] = field_check_as(c, node->first, field_scalar_type(IR_I32), "the subject of `match`");
    pattern_set set = {0};
    uint32_t arms = 0;
    bool breaks = false;
    for (const field_syntax *arm = node->first->next; arm; arm = arm->next) {
        add_patterns(c, &set, arm, arms++);
        operands[arms] = field_check_at(c, arm->last, position);
        breaks |= operands[arms]->breaks;
    }
    field_cases *cases = NEW(c->memory, field_cases);
    if (set.is_refused || !make_cases(c, &set, arms - 1, cases)
        || (!set.has_rest && !check_complete(c, &set, node->where)))
        return field_invalid(c, node->where);
    field_term *term = field_new_term(c, TERM_MATCH, field_join(c, operands + 1, arms, "this arm"), node->where,
                                      operands, node->count);
    term->cases = cases;
    term->breaks = breaks;
    return term;
}
