// interp.c: the eight modes, each written to be plainly in the order that decides which failure is first.
// Every step returns whether to go on; one that does not has set the outcome.
#include "backend/interp/interp.h"

#include "ir/lane.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    arena *scratch;
    const ir_bindings *bindings;
    const ir_kernel *kernel;
    const atomic_bool *cancelled;
    int64_t count; // of the elements or threads that are walked
    ir_lane *encode;
    ir_scalar *stored; // what `encode` gives
    interp_outcome outcome;
    ir_failure failure;
} interpreter;

static ir_lane *new_lane(interpreter *in, const ir_function *function) {
    return ir_lane_new(in->scratch, ir_machine_new(in->scratch, function), in->bindings, in->cancelled);
}

static ir_scalar *room_for_results(interpreter *in, const ir_function *function) {
    return NEW_ARRAY(in->scratch, ir_scalar, function->body.yields.count);
}

static bool fail(interpreter *in, ir_failure failure) {
    in->outcome = INTERP_FAILED;
    in->failure = failure;
    return false;
}

// Runs a lane to its next stop.
static bool advance(interpreter *in, ir_lane *lane, ir_stop *stop) {
    *stop = ir_lane_resume(lane);
    if (*stop == IR_STOP_FAILED) return fail(in, ir_lane_failure(lane));
    if (*stop == IR_STOP_CANCELLED) in->outcome = INTERP_CANCELLED;
    return *stop != IR_STOP_CANCELLED;
}

// Runs a function that has no other lanes to wait for. `results` may be `args`.
static bool call(interpreter *in, ir_lane *lane, int64_t element, const ir_scalar *args, ir_scalar *results) {
    ir_lane_start(lane, element, args);
    for (ir_stop stop = IR_STOP_WAITING; stop != IR_STOP_DONE;)
        if (!advance(in, lane, &stop)) return false;
    ir_lane_results(lane, results);
    return true;
}

// Encodes one element of every output, and writes it.
static bool write_element(interpreter *in, int64_t element, const ir_scalar *computed) {
    if (!call(in, in->encode, element, computed, in->stored)) return false;
    const ir_scalar *scalar = in->stored;
    for (size_t i = 0; i < in->kernel->ports.count; i++) {
        const ir_port *port = &in->kernel->ports.items[i];
        if (port->kind != IR_PORT_OUTPUT || !port->layout.count) continue;
        char *record = (char *)in->bindings->ports[i].data + element * port->layout.bytes;
        memset(record, 0, port->layout.bytes);
        for (const ir_part *part = port->layout.parts; part < port->layout.parts + port->layout.count; part++)
            ir_store_scalar(part->storage, record + part->offset, *scalar++);
    }
    return true;
}

// A map, or a scan from the value `current`.
static bool run_in_order(interpreter *in, ir_scalar *current) {
    ir_lane *body = new_lane(in, in->kernel->body);
    for (int64_t element = 0; element < in->count; element++)
        if (!call(in, body, element, current, current) || !write_element(in, element, current)) return false;
    return true;
}

static bool run_scan(interpreter *in) {
    ir_scalar *current = room_for_results(in, in->kernel->initial);
    if (call(in, new_lane(in, in->kernel->initial), 0, NULL, current)) return run_in_order(in, current);
    in->failure.element = -1;
    return false;
}

static bool run_lines(interpreter *in) {
    const ir_kernel *kernel = in->kernel;
    ir_lane *initial = new_lane(in, kernel->initial), *body = new_lane(in, kernel->body);
    ir_scalar *current = room_for_results(in, kernel->initial);
    for (int64_t steps = 0; steps < in->count; steps++) {
        int64_t element = scanned_element(in->bindings->domain.side, kernel->along, steps);
        if (steps % in->bindings->domain.side[kernel->along] == 0 && !call(in, initial, element, NULL, current))
            return false;
        if (!call(in, body, element, current, current) || !write_element(in, element, current)) return false;
    }
    return true;
}

typedef struct {
    ir_scalar key;
    int64_t element;
} keyed;

static int compare_keyed(const void *first, const void *second) {
    const keyed *a = first, *b = second;
    if (a->key.i != b->key.i) return a->key.i < b->key.i ? -1 : 1;
    return (a->element > b->element) - (a->element < b->element);
}

static bool run_rank(interpreter *in) {
    ir_lane *body = new_lane(in, in->kernel->body);
    keyed *order = NEW_ARRAY(in->scratch, keyed, in->count + 1);
    for (int64_t element = 0; element < in->count; element++) {
        order[element].element = element;
        if (!call(in, body, element, NULL, &order[element].key)) return false;
    }
    qsort(order, (size_t)in->count, sizeof *order, compare_keyed);
    for (int64_t place = 0; place < in->count; place++)
        if (!write_element(in, order[place].element, &(ir_scalar){.i = place})) return false;
    return true;
}

// Reduce and prefix go through their input once, though a failure after the bodies must yield to that of any body.
// So such a failure is held back while the other bodies run.
typedef struct {
    bool held;
    ir_failure failure;
} late_failure;

static bool hold_back(interpreter *in, late_failure *late) {
    if (in->outcome != INTERP_FAILED) return false;
    *late = (late_failure){true, in->failure};
    in->outcome = INTERP_DONE;
    return true;
}

// The roots of the finished subtrees, tallest first: one for each bit that is set in the number of elements so far.
typedef struct {
    ir_lane *merge;
    size_t width;      // of a value, in scalars
    ir_scalar *values; // side by side, so that two neighbours are a merge's arguments
    int levels[64];
    int64_t firsts[64]; // the first element under each
    size_t count;
    late_failure late;
    int failed_level;
} forest;

// Merges come in order of position within each level. So once one has failed, only a lower one can come before it,
// and no lower one needs a value that is missing.
static bool merge_last_two(interpreter *in, forest *trees) {
    size_t left = --trees->count - 1;
    int level = trees->levels[left]++;
    if (trees->late.held && level >= trees->failed_level) return true;
    ir_scalar *pair = trees->values + left * trees->width;
    if (call(in, trees->merge, trees->firsts[left], pair, pair)) return true;
    trees->failed_level = level;
    return hold_back(in, &trees->late);
}

static bool run_reduce(interpreter *in) {
    ir_lane *body = new_lane(in, in->kernel->body);
    forest trees = {.merge = new_lane(in, in->kernel->merge), .width = in->kernel->body->body.yields.count};
    trees.values = NEW_ARRAY(in->scratch, ir_scalar, COUNT_OF(trees.levels) * trees.width);
    for (int64_t element = 0; element < in->count; element++) {
        if (!call(in, body, element, NULL, trees.values + trees.count * trees.width)) return false;
        trees.levels[trees.count] = 0;
        trees.firsts[trees.count++] = element;
        while (trees.count > 1 && trees.levels[trees.count - 2] == trees.levels[trees.count - 1])
            if (!merge_last_two(in, &trees)) return false;
    }
    // An odd last value moves up until it meets its left neighbour, on that one's level.
    while (trees.count > 1)
        if (!merge_last_two(in, &trees)) return false;
    return trees.late.held ? fail(in, trees.late.failure) : write_element(in, 0, trees.values);
}

static bool sum_overflows(const interpreter *in, ir_type type, ir_scalar total, ir_scalar value) {
    return in->kernel->combine == IR_COMBINE_SUM && ir_is_integer(type)
           && ir_eval(IR_ADD_OVERFLOWS, type, IR_BOOL, total, value, value).i;
}

static ir_scalar combine(const interpreter *in, ir_type type, ir_scalar total, ir_scalar value) {
    ir_combine how = in->kernel->combine;
    return how == IR_COMBINE_LAST ? value : ir_eval(ir_combine_op(how, type), type, type, total, value, value);
}

static const ir_site *keep_site(interpreter *in, ir_site site) { return COPY_ARRAY(in->scratch, ir_site, &site, 1); }

static bool extend_totals(interpreter *in, int64_t element, ir_scalar *totals, const ir_scalar *values) {
    const ir_list *yields = &in->kernel->body->body.yields;
    for (size_t i = 0; i < yields->count; i++) {
        ir_type type = yields->items[i]->type;
        if (element > 0 && sum_overflows(in, type, totals[i], values[i])) {
            const ir_site *site = keep_site(in, ir_prefix_total_site(in->kernel));
            return fail(in, (ir_failure){site, {totals[i], values[i]}, .has_operands = true, .element = element});
        }
        totals[i] = element > 0 ? combine(in, type, totals[i], values[i]) : values[i];
    }
    return write_element(in, element, totals);
}

static bool run_prefix(interpreter *in) {
    ir_lane *body = new_lane(in, in->kernel->body);
    ir_scalar *values = room_for_results(in, in->kernel->body), *totals = room_for_results(in, in->kernel->body);
    late_failure late = {0};
    for (int64_t element = 0; element < in->count; element++) {
        if (!call(in, body, element, NULL, values)) return false;
        if (!late.held && !extend_totals(in, element, totals, values) && !hold_back(in, &late)) return false;
    }
    return !late.held || fail(in, late.failure);
}

// A scatter's target while it is folded. An integer sum is exact: its total plus 2^width times its wraps.
typedef struct {
    ir_layout layout;
    int64_t count;
    ir_scalar *totals;
    int64_t *wraps; // for a sum; upward ones less downward ones
} target;

static bool decode_target(interpreter *in, target *into) {
    ir_lane *decode = new_lane(in, in->kernel->decode);
    const char *record = in->bindings->ports[in->kernel->target].data;
    for (int64_t element = 0; element < into->count; element++, record += into->layout.bytes) {
        ir_scalar *totals = into->totals + element * into->layout.count;
        for (uint32_t i = 0; i < into->layout.count; i++)
            totals[i] = ir_load_scalar(into->layout.parts[i].storage, record + into->layout.parts[i].offset);
        if (!call(in, decode, element, totals, totals)) return false;
    }
    return true;
}

static void fold_pair(const interpreter *in, target *into, int64_t element, const ir_scalar *values) {
    for (uint32_t i = 0; i < into->layout.count; i++) {
        ir_type type = ir_storages[into->layout.parts[i].storage].computed;
        int64_t place = element * into->layout.count + i;
        if (into->wraps && sum_overflows(in, type, into->totals[place], values[i]))
            into->wraps[place] += values[i].i > 0 ? 1 : -1;
        into->totals[place] = combine(in, type, into->totals[place], values[i]);
    }
}

static bool fold_pairs(interpreter *in, target *into) {
    ir_lane *body = new_lane(in, in->kernel->body);
    ir_scalar *values = room_for_results(in, in->kernel->decode);
    for (int64_t element = 0; element < in->count; element++) {
        ir_lane_start(body, element, NULL);
        for (ir_stop stop = IR_STOP_EMITTED; stop != IR_STOP_DONE;) {
            if (!advance(in, body, &stop)) return false;
            int64_t addressed = stop == IR_STOP_EMITTED ? ir_lane_pair(body, values) : -1;
            if (addressed >= 0) fold_pair(in, into, addressed, values);
        }
    }
    return true;
}

static bool write_totals(interpreter *in, const target *into) {
    for (int64_t element = 0; element < into->count; element++) {
        int64_t first = element * into->layout.count;
        for (uint32_t i = 0; into->wraps && i < into->layout.count; i++)
            if (into->wraps[first + i])
                return fail(in,
                            (ir_failure){.site = keep_site(in, ir_scatter_total_site(in->kernel)), .element = element});
        if (!write_element(in, element, into->totals + first)) return false;
    }
    return true;
}

static bool run_scatter(interpreter *in) {
    uint32_t port = in->kernel->target;
    target into = {.layout = in->kernel->ports.items[port].layout,
                   .count = ir_extent_count(in->bindings->ports[port].extent)};
    size_t scalars = (size_t)into.count * into.layout.count;
    into.totals = NEW_ARRAY(in->scratch, ir_scalar, scalars);
    if (in->kernel->combine == IR_COMBINE_SUM) into.wraps = NEW_ARRAY(in->scratch, int64_t, scalars);
    if (!decode_target(in, &into) || !fold_pairs(in, &into)) return false;
    if (write_totals(in, &into)) return true;
    in->failure.in_target = true;
    return false;
}

typedef struct {
    ir_machine *machine;
    ir_lane **lanes;
    int64_t size;
    ir_scalar *computed;
} group;

static group new_group(interpreter *in) {
    const ir_kernel *kernel = in->kernel;
    group g = {.machine = ir_machine_new(in->scratch, kernel->body), .size = kernel->group[0]};
    if (kernel->mode == IR_MODE_GRID) g.size *= kernel->group[1] * kernel->group[2];
    g.lanes = NEW_ARRAY(in->scratch, ir_lane *, g.size);
    for (int64_t i = 0; i < g.size; i++) g.lanes[i] = ir_lane_new(in->scratch, g.machine, in->bindings, in->cancelled);
    g.computed = room_for_results(in, kernel->body);
    return g;
}

// Runs lanes that have been started. The first `written` of them give the outputs' elements from `first` on.
static bool run_stretches(interpreter *in, const group *g, int64_t first, int64_t written) {
    for (ir_stop stop = IR_STOP_DONE;;) {
        for (int64_t i = 0; i < g->size; i++) {
            if (!advance(in, g->lanes[i], &stop)) return false;
            if (stop != IR_STOP_DONE || i >= written) continue;
            ir_lane_results(g->lanes[i], g->computed);
            if (!write_element(in, first + i, g->computed)) return false;
        }
        if (stop == IR_STOP_DONE) return true;
        ir_lanes_meet(g->lanes, (size_t)g->size);
    }
}

static bool run_groups(interpreter *in) {
    group g = new_group(in);
    for (int64_t first = 0; first < in->count; first += g.size) {
        for (int64_t i = 0; i < g.size; i++) ir_lane_start(g.lanes[i], first + i, NULL);
        if (!run_stretches(in, &g, first, in->count - first)) return false;
    }
    return true;
}

// The group of a grid kernel whose first lane is at (x, y, z).
static bool run_grid_group(interpreter *in, const group *g, int64_t x, int64_t y, int64_t z) {
    const int64_t *sides = in->bindings->domain.side;
    const uint32_t *size = in->kernel->group;
    for (int64_t i = 0; i < g->size; i++) {
        int64_t row = (z + i / size[0] / size[1]) * sides[1] + y + i / size[0] % size[1];
        ir_lane_start(g->lanes[i], row * sides[0] + x + i % size[0], NULL);
    }
    ir_machine_clear_shared(g->machine);
    return run_stretches(in, g, 0, 0);
}

static bool run_in_lockstep(interpreter *in) {
    const int64_t *sides = in->bindings->domain.side;
    const uint32_t *size = in->kernel->group;
    group g = new_group(in);
    for (int64_t z = 0; z < sides[2]; z += size[2])
        for (int64_t y = 0; y < sides[1]; y += size[1])
            for (int64_t x = 0; x < sides[0]; x += size[0])
                if (!run_grid_group(in, &g, x, y, z)) return false;
    return true;
}

static bool run_group_of(interpreter *in, int64_t thread) {
    const int64_t *sides = in->bindings->domain.side;
    const uint32_t *size = in->kernel->group;
    int64_t x = thread % sides[0], y = thread / sides[0] % sides[1], z = thread / sides[0] / sides[1];
    group g = new_group(in);
    return run_grid_group(in, &g, x - x % size[0], y - y % size[1], z - z % size[2]);
}

static bool run_threads(interpreter *in, int64_t first, int64_t end) {
    ir_lane *body = new_lane(in, in->kernel->body);
    for (int64_t thread = first; thread < end; thread++)
        if (!call(in, body, thread, NULL, NULL)) return false;
    return true;
}

static bool run_mode(interpreter *in) {
    switch (in->kernel->mode) {
    case IR_MODE_MAP: return run_in_order(in, room_for_results(in, in->kernel->body));
    case IR_MODE_GROUP: return run_groups(in);
    case IR_MODE_REDUCE: return run_reduce(in);
    case IR_MODE_SCAN: return ir_scans_lines(in->kernel) ? run_lines(in) : run_scan(in);
    case IR_MODE_RANK: return run_rank(in);
    case IR_MODE_PREFIX: return run_prefix(in);
    case IR_MODE_SCATTER: return run_scatter(in);
    case IR_MODE_GRID:
        return in->kernel->in_lockstep && in->count ? run_in_lockstep(in) : run_threads(in, 0, in->count);
    }
    UNREACHABLE();
}

// A grid's sides may be negative, or too large to multiply: such a grid runs until it traps or is cancelled.
static int64_t count_walked(ir_extent domain) {
    int64_t count = 1;
    for (int axis = 0; axis < IR_MAX_AXES; axis++)
        if (__builtin_mul_overflow(count, MAX(domain.side[axis], 0), &count)) count = INT64_MAX;
    return count;
}

static interpreter new_interpreter(arena *scratch, const ir_bindings *bindings, const atomic_bool *cancelled) {
    const ir_kernel *kernel = bindings->kernel;
    interpreter in = {scratch, bindings, kernel, cancelled, count_walked(bindings->domain), .outcome = INTERP_DONE};
    if (kernel->mode != IR_MODE_GRID) {
        in.encode = new_lane(&in, kernel->encode);
        in.stored = room_for_results(&in, kernel->encode);
    }
    return in;
}

interp_outcome interp_run(arena *scratch, const ir_bindings *bindings, const atomic_bool *cancelled,
                          ir_failure *failure) {
    interpreter in = new_interpreter(scratch, bindings, cancelled);
    if (!run_mode(&in)) *failure = in.failure;
    return in.outcome;
}

interp_outcome interp_run_thread(arena *scratch, const ir_bindings *bindings, int64_t thread,
                                 const atomic_bool *cancelled, ir_failure *failure) {
    interpreter in = new_interpreter(scratch, bindings, cancelled);
    bool finished = in.kernel->in_lockstep ? run_group_of(&in, thread) : run_threads(&in, thread, thread + 1);
    if (!finished) *failure = in.failure;
    return in.outcome;
}
