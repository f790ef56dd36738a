
// ---- Evaluating a scene. A frame writes only what it can drop again, and commits when nothing is left to fail ----

typedef struct {
    size_t references;
    i64 side[AXES];
    _Alignas(8) u8 data[];
} field;

// An input of a graph, or a port of a node. Numbers of ports are those of the whole scene, or NONE.
typedef struct {
    const char *name, *full_name, *place; // the last is its wire's
    int axes;
    i64 bytes, scalars; // of an element
    zero_test test;
    bool is_output, is_given, sets_domain;
    int source, previous, carried;
    int last_reader;                           // a node's number
    bool is_read, is_held, is_kept, is_needed; // at all; to the frame's end; after it; by the caller or a later frame
} port;

typedef struct {
    field *now, *kept;      // in this frame, and after the last that succeeded
    field *in, *out, *next; // while its node runs
    field *saved;           // the caller's input, or that of an `async` run
} cell;

typedef struct {
    routine *formula;
    int first;
} setting;

typedef struct graph graph;

typedef struct {
    const char *name, *place, *domain_place, *times_place;
    int number, first_port, port_count, first_scalar;
    const kernel *code;
    const graph *inner;
    const setting *settings; // up to one with no formula
    const int *ambient;      // up to NONE: the values that a kernel takes, from this param on:
    int first_ambient;
    routine *domain, *times, *awake_row, *until_row;
    int awake, until; // the ports that those watch
    int ticket;       // the first scalar of an `async` run's values, or NONE
    bool awake_is_input;
} node;

typedef struct {
    routine *formula;
    site broken;
} requirement;

struct graph {
    const char *name, *path;
    int first_input, input_count, first_value, value_count, step_count;
    const node *steps;
    const requirement *requirements; // up to one with no formula
    const int *outputs;              // up to NONE
};

// An `async` run is a pure function of its ticket, so it can wait until the frame that takes it.
typedef struct {
    node_outcome outcome;
    bool has_ticket;
    i64 ticket_frame;
} progress;

typedef struct {
    const port *ports;
    cell *cells;
    u8 **buffers; // what a formula gives, the values that it takes, and the data of each port
    scalar *scalars;
    progress *nodes;
    report out;
    i64 pass; // of the nearest node with `times`
} evaluator;

static void hold(field **place, field *value) {
    if (value) value->references++;
    if (*place && !--(*place)->references) free(*place);
    *place = value;
}

static i64 count_of(const i64 *side) { return side[0] * side[1] * side[2]; }

static bool make_field(report *out, field **place, const i64 *side, i64 bytes, const void *from) {
    i64 count = count_of(side);
    field *made = take_memory(out, sizeof *made + (u64)((count ? count : 1) * bytes));
    if (!made) return false;
    memcpy(made->side, side, sizeof made->side);
    if (from) memcpy(made->data, from, (size_t)(count * bytes));
    hold(place, made);
    return true;
}

// The caller may go on to say the detail.
static bool complain(evaluator *e, const char *place, const char *message) {
    return say_failure(&e->out, &(isobit_status){.at = &(site){message, place, "", false}}, NULL, NULL);
}

static bool evaluate(evaluator *e, routine *formula, const scalar *params, const scalar *values, scalar *results) {
    isobit_status status = {.key = INT64_MAX};
    e->buffers[0] = (u8 *)results;
    e->buffers[1] = (u8 *)values;
    formula(&status, params, e->buffers, 0, NULL);
    return !status.at || say_failure(&e->out, &status, NULL, NULL);
}

static void say_double(report *out, double value) {
    if (append_sign_or_name(out, isnan(value), isinf(value), signbit(value)))
        append_decimal(out, shortest_decimal(fabs(value), false));
}

static bool say_input(evaluator *e, int at) {
    append_port_extent(&e->out, e->ports[at].name, e->cells[at].in->side, e->ports[at].axes);
    return false;
}

static bool refuse_domain(evaluator *e, const node *n, const double *sides, const char *reason) {
    complain(e, n->domain_place, FRAME_BAD_DOMAIN);
    append_bad_domain(&e->out, sides, n->code->axes, reason, say_double);
    return false;
}

#define EACH_PORT(at, n) for (int at = (n)->first_port; at < (n)->first_port + (n)->port_count; at++)
#define EACH_STEP(n, g) for (const node *n = (g)->steps; n < (g)->steps + (g)->step_count; n++)

static bool find_written_domain(evaluator *e, const node *n, const scalar *values, i64 *side) {
    scalar results[AXES] = {{0}};
    if (!evaluate(e, n->domain, e->scalars + n->first_scalar, values, results)) return false;
    const double sides[] = {results[0].d, results[1].d, results[2].d};
    const char *fault = domain_fault(sides, n->code->axes, side);
    if (fault) return refuse_domain(e, n, sides, fault);
    EACH_PORT(at, n)
    if (n->code->walks_input && e->ports[at].sets_domain && memcmp(side, e->cells[at].in->side, sizeof(i64[AXES])))
        return refuse_domain(e, n, sides, "") || say_input(e, at);
    return true;
}

static bool find_default_domain(evaluator *e, const node *n, i64 *side) {
    int first = n->first_port;
    while (!e->ports[first].sets_domain) first++;
    memcpy(side, e->cells[first].in->side, sizeof(i64[AXES]));
    EACH_PORT(at, n)
    if (e->ports[at].sets_domain && memcmp(side, e->cells[at].in->side, sizeof(i64[AXES])))
        return complain(e, n->place, FRAME_EXTENTS_DIFFER) || say_input(e, first) || say(&e->out, " and ")
               || say_input(e, at);
    return !n->code->is_reduce || count_of(side) || complain(e, n->place, FRAME_NOTHING_TO_REDUCE)
           || say_input(e, first);
}

static void bind_port(evaluator *e, const node *n, int at, field *value) {
    const i64 flat[AXES] = {count_of(value->side) * e->ports[at].scalars, 1, 1};
    set_sides(n->code, e->scalars + n->first_scalar, at - n->first_port, n->code->threads ? flat : value->side);
    e->buffers[2 + at - n->first_port] = value->data;
}

static bool make_output(evaluator *e, const node *n, int at, const i64 *domain) {
    const field *memory = e->cells[at].in;
    const i64 rows[AXES] = {n->code->is_reduce ? 1 : count_of(domain), 1, 1};
    const i64 *side = memory                    ? memory->side
                      : n->code->target != NONE ? e->cells[n->first_port + n->code->target].in->side
                      : e->ports[at].axes == 1  ? rows
                                                : domain;
    if (!make_field(&e->out, &e->cells[at].out, side, e->ports[at].bytes, memory ? memory->data : NULL)) return false;
    bind_port(e, n, at, e->cells[at].out);
    return true;
}

static bool run_kernel_pass(evaluator *e, const node *n, const scalar *values) {
    scalar *scalars = e->scalars + n->first_scalar;
    i64 domain[AXES] = {1, 1, 1};
    for (int i = 0; n->ambient[i] != NONE; i++) {
        int which = n->ambient[i];
        scalar own = {.i = which == AMBIENT_FRAME ? e->out.frame & INT32_MAX : e->pass};
        scalars[n->first_ambient + i] = which < AMBIENT_COUNT ? values[which] : own;
    }
    EACH_PORT(at, n)
    if (e->cells[at].in) bind_port(e, n, at, e->cells[at].in);
    if (n->code->threads) {
        if (!find_threads(&e->out, n->code, scalars)) return false;
    } else {
        if (!(n->domain ? find_written_domain(e, n, values, domain) : find_default_domain(e, n, domain))) return false;
        for (int axis = 0; axis < AXES; axis++) sides_of_domain(n->code, scalars)[axis].i = domain[axis];
    }
    EACH_PORT(at, n)
    if (e->ports[at].is_output && !make_output(e, n, at, domain)) return false;
    return run_job(&e->out, n->code, scalars, e->buffers + 2);
}

static bool run_graph(evaluator *e, const graph *g, const node *placer);

static bool run_pass(evaluator *e, const node *n, const scalar *values) {
    e->out.node = n->name;
    if (n->code) return run_kernel_pass(e, n, values);
    memcpy(e->scalars + n->first_scalar, values, AMBIENT_COUNT * sizeof *values);
    return run_graph(e, n->inner, n);
}

static void carry(evaluator *e, const node *n) {
    EACH_PORT(at, n) {
        int from = e->ports[at].carried;
        if (from != NONE) hold(&e->cells[at].next, e->ports[from].is_output ? e->cells[from].out : e->cells[from].in);
    }
    EACH_PORT(at, n) {
        if (e->ports[at].carried != NONE) hold(&e->cells[at].in, e->cells[at].next);
        hold(&e->cells[at].next, NULL);
        hold(&e->cells[at].out, NULL);
    }
}

static bool is_zero_at(const port *shape, const field *value, i64 row) {
    return row_is_zero(shape->test, value->data, count_of(value->side), row);
}

static bool run_passes(evaluator *e, const node *n, const scalar *values, i64 times) {
    for (const setting *set = n->settings; set->formula; set++)
        if (!evaluate(e, set->formula, NULL, values, e->scalars + n->first_scalar + set->first)) return false;
    scalar row = {0};
    if (n->until_row && !evaluate(e, n->until_row, NULL, values, &row)) return false;
    i64 outer = e->pass;
    bool ok = true;
    for (i64 pass = 0; ok && pass < times; pass++) {
        if (pass && n->until_row && !is_zero_at(&e->ports[n->until], e->cells[n->until].out, row.i)) break;
        if (pass) carry(e, n);
        if (n->times) e->pass = pass;
        ok = run_pass(e, n, values);
    }
    e->pass = outer;
    return ok;
}

static bool run_node(evaluator *e, const node *n, const scalar *values) {
    scalar times = {.i = 1};
    if (n->times && !evaluate(e, n->times, NULL, values, &times)) return false;
    if (times.i < 0)
        return complain(e, n->times_place, FRAME_BAD_TIMES) || say(&e->out, FRAME_BAD_TIMES_DETAIL, times.i);
    for (int at = n->first_port + n->port_count; !times.i && at-- > n->first_port;)
        if (e->ports[at].carried != NONE && e->ports[e->ports[at].carried].is_output)
            hold(&e->cells[e->ports[at].carried].out, e->cells[at].in);
    if (times.i && !run_passes(e, n, values, times.i)) return false;
    EACH_PORT(at, n) hold(&e->cells[at].in, NULL);
    e->out.node = n->name;
    return true;
}

static void drop_ticket(evaluator *e, const node *n) {
    e->nodes[n->number].has_ticket = false;
    EACH_PORT(at, n) hold(&e->cells[at].saved, NULL);
}

static bool run_ticket(evaluator *e, const node *n) {
    i64 frame = e->out.frame;
    e->out.frame = e->nodes[n->number].ticket_frame;
    EACH_PORT(at, n) hold(&e->cells[at].in, e->cells[at].saved);
    bool ok = run_node(e, n, e->scalars + n->ticket);
    e->out.frame = frame;
    if (!ok) drop_ticket(e, n);
    return ok;
}

static bool check_present(evaluator *e, const char *place, int at) {
    return e->cells[at].now || complain(e, place, FRAME_NEVER_COMPUTED)
           || say(&e->out, FRAME_NEVER_COMPUTED_DETAIL, e->ports[at].full_name);
}

static bool gather_inputs(evaluator *e, const node *n) {
    EACH_PORT(at, n) {
        const port *wire = &e->ports[at];
        if (wire->source == NONE) continue;
        field *past = wire->previous == NONE ? NULL : e->cells[wire->previous].kept;
        if (!past && !check_present(e, wire->place, wire->source)) return false;
        hold(&e->cells[at].in, past ? past : e->cells[wire->source].now);
    }
    return true;
}

static bool has_run(const evaluator *e, const node *n) {
    bool has_any = false;
    EACH_PORT(at, n) {
        if (!e->cells[at].kept && e->ports[at].is_read) return false;
        has_any |= e->cells[at].kept != NULL;
    }
    return has_any;
}

static bool choose_outcome(evaluator *e, const node *n, const scalar *values) {
    progress *own = &e->nodes[n->number];
    own->outcome = NODE_RAN;
    if ((!n->awake_row && n->ticket == NONE) || !has_run(e, n)) return true;
    const field *gate = !n->awake_row ? NULL : n->awake_is_input ? e->cells[n->awake].now : e->cells[n->awake].kept;
    scalar row = {0};
    if (gate && !evaluate(e, n->awake_row, NULL, values, &row)) return false;
    if (gate && is_zero_at(&e->ports[n->awake], gate, row.i))
        own->outcome = NODE_RESTED;
    else if (n->ticket != NONE)
        own->outcome = own->has_ticket ? NODE_TAKES_RUN : NODE_STARTS_RUN;
    return true;
}

static bool run_step(evaluator *e, const node *n, const scalar *values) {
    e->out.node = n->name;
    if (!choose_outcome(e, n, values)) return false;
    node_outcome outcome = e->nodes[n->number].outcome;
    if (takes_inputs(outcome) && !gather_inputs(e, n)) return false;
    EACH_PORT(at, n) {
        int from = e->ports[at].source;
        if (from != NONE && e->ports[from].last_reader == n->number && !e->ports[from].is_held)
            hold(&e->cells[from].now, NULL);
    }
    if (outcome == NODE_RAN ? !run_node(e, n, values) : outcome == NODE_TAKES_RUN && !run_ticket(e, n)) return false;
    EACH_PORT(at, n) {
        cell *own = &e->cells[at];
        if (e->ports[at].last_reader != NONE || e->ports[at].is_held)
            hold(&own->now, has_new_outputs(outcome) ? own->out : own->kept);
        hold(&own->out, NULL);
        if (e->ports[at].is_needed && !check_present(e, n->place, at)) return false;
    }
    return true;
}

static bool run_graph(evaluator *e, const graph *g, const node *placer) {
    const scalar *values = e->scalars + g->first_value;
    for (int i = 0, at = g->first_input; i < g->input_count; i++, at++) {
        if (!e->ports[at].is_read) continue;
        if (e->ports[at].is_given && !e->cells[at].saved)
            return say(&e->out, FRAME_INPUT_MISSING, e->ports[at].name, g->path);
        hold(&e->cells[at].now, e->ports[at].is_given ? e->cells[at].saved : e->cells[placer->first_port + i].in);
    }
    e->out.node = g->name;
    for (const requirement *next = g->requirements; next->formula; next++) {
        scalar holds;
        if (!evaluate(e, next->formula, NULL, values, &holds)) return false;
        if (!holds.i) return say_failure(&e->out, &(isobit_status){.at = &next->broken}, NULL, NULL);
    }
    EACH_STEP(n, g)
    if (!run_step(e, n, values)) return false;
    for (int i = 0; placer && g->outputs[i] != NONE; i++)
        hold(&e->cells[placer->first_port + g->input_count + i].out, e->cells[g->outputs[i]].now);
    return true;
}

static void commit_port(evaluator *e, int at) {
    if (e->ports[at].is_kept) hold(&e->cells[at].kept, e->cells[at].now);
}

static void commit(evaluator *e, const graph *g) {
    for (int i = 0; i < g->input_count; i++) commit_port(e, g->first_input + i);
    EACH_STEP(n, g) {
        progress *own = &e->nodes[n->number];
        EACH_PORT(at, n) commit_port(e, at);
        if (n->inner && has_new_outputs(own->outcome)) commit(e, n->inner);
        if (own->outcome == NODE_TAKES_RUN) drop_ticket(e, n);
        if (own->outcome != NODE_STARTS_RUN) continue;
        *own = (progress){NODE_STARTS_RUN, true, e->out.frame};
        EACH_PORT(at, n) hold(&e->cells[at].saved, e->cells[at].in);
        memcpy(e->scalars + n->ticket, e->scalars + g->first_value, (size_t)g->value_count * sizeof(scalar));
    }
}
