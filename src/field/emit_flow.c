// emit_flow.c: blocks, matches and loops as regions. However many arms a choice has, its regions nest only a little:
// a match is a balanced tree, and a long run of guards is a flat sequence that passes on whether one has held.
#include "field/emit.h"

enum { MOST_NESTED_GUARDS = 64, MOST_SELECTED_CASES = 8, MOST_TABLED_VALUES = 4096 };

typedef struct {
    ir_block *block;
    const field_view *const *views;
} arrival;

// Where the arms of one choice meet. Their loose scalars, then `broke` if it can be, are results of the regions; their
// long arrays are copied to a common place once all arms are known, unless all have the same.
typedef struct {
    const field_term *term;
    field_tally tally;
    uint32_t width; // of the lists that arms yield
    VEC(arrival) arrivals;
} junction;

static junction new_junction(const field_term *term) {
    field_tally tally = field_tally_of(term->type);
    return (junction){.term = term, .tally = tally, .width = tally.loose + term->breaks};
}

static ir_value *const *arrive(field_emitter *e, junction *meeting, const field_term *arm) {
    field_value value = field_emit(e, arm);
    VEC_PUSH(e->memory, &meeting->arrivals, (arrival){e->b->block, value.views});
    if (!meeting->term->breaks) return value.scalars;
    ir_value **list = field_new_scalars(e, meeting->width);
    for (uint32_t i = 0; i < meeting->tally.loose; i++) list[i] = value.scalars[i];
    list[meeting->tally.loose] = value.broke ? value.broke : ir_bool(e->b, false);
    return list;
}

static const field_view *merge_views(field_emitter *e, const junction *meeting, uint32_t which) {
    const field_view *first = meeting->arrivals.items->views[which];
    bool is_shared = meeting->arrivals.count == 1 || field_view_is_anchored(first);
    VEC_EACH (arm, meeting->arrivals) is_shared &= arm->views[which] == first;
    if (is_shared) return first;
    const field_view *common = field_new_view(e, first->type);
    ir_block *after = e->b->block;
    VEC_EACH (arm, meeting->arrivals) {
        e->b->block = arm->block;
        field_copy_view(e, common, arm->views[which]);
    }
    e->b->block = after;
    return common;
}

static field_value meet(field_emitter *e, const junction *meeting, ir_value *const *list) {
    const field_view **views = NEW_ARRAY(e->memory, const field_view *, meeting->tally.long_arrays);
    for (uint32_t i = 0; i < meeting->tally.long_arrays; i++) views[i] = merge_views(e, meeting, i);
    return (field_value){meeting->term->type, list, views, {meeting->term->breaks ? list[meeting->tally.loose] : NULL}};
}

static void yield_list(field_emitter *e, ir_value *const *list, size_t count) {
    field_spend(e, count);
    for (size_t i = 0; i < count; i++) ir_yield(e->b, list[i]);
}

// Runs statements from `next` on, and gives the place of the guard or the value that stops it.
static uint32_t emit_statements(field_emitter *e, const field_term *block, uint32_t next) {
    for (; next + 1 < block->count && block->operands[next]->kind != TERM_GUARD; next++)
        field_emit(e, block->operands[next]);
    return next;
}

// Opens the guard's region, and leaves the builder in its `else`.
static ir_region begin_guard(field_emitter *e, junction *meeting, const field_term *guard) {
    ir_region choice = ir_begin_if(e->b, field_emit(e, guard->operands[0]).scalars[0]);
    yield_list(e, arrive(e, meeting, guard->operands[1]), meeting->width);
    ir_else(e->b, choice);
    return choice;
}

static ir_value *const *emit_nested(field_emitter *e, junction *meeting, uint32_t next) {
    const field_term *block = meeting->term;
    next = emit_statements(e, block, next);
    if (next + 1 == block->count) return arrive(e, meeting, block->operands[next]);
    ir_region choice = begin_guard(e, meeting, block->operands[next]);
    yield_list(e, emit_nested(e, meeting, next + 1), meeting->width);
    return ir_end(e->b, choice);
}

static ir_value **zeros_like(field_emitter *e, ir_value *const *list, size_t count) {
    ir_value **zeros = field_new_scalars(e, count);
    for (size_t i = 0; i < count; i++) zeros[i] = ir_int(e->b, list[i]->type, 0);
    return zeros;
}

// Yields the scalars of the `let`s among these statements, and anchors their views, so that they outlive the region.
static void export_lets(field_emitter *e, const field_term *block, uint32_t first, uint32_t end) {
    for (field_term *const *statement = block->operands + first; statement < block->operands + end; statement++) {
        if ((*statement)->kind != TERM_LET) continue;
        field_value *value = &e->slots[(*statement)->slot];
        field_tally tally = field_tally_of(value->type);
        yield_list(e, value->scalars, tally.loose);
        const field_view **views = NEW_ARRAY(e->memory, const field_view *, tally.long_arrays);
        for (uint32_t i = 0; i < tally.long_arrays; i++)
            views[i] = field_view_is_anchored(value->views[i]) ? value->views[i] : field_clone_view(e, value->views[i]);
        value->views = views;
    }
}

static void import_lets(field_emitter *e, const field_term *block, uint32_t first, uint32_t end,
                        ir_value *const *results) {
    for (field_term *const *statement = block->operands + first; statement < block->operands + end; statement++) {
        if ((*statement)->kind != TERM_LET) continue;
        field_value *value = &e->slots[(*statement)->slot];
        value->scalars = results;
        results += field_tally_of(value->type).loose;
    }
}

// Yields whether the step gives the block's value, then that value or zeros.
static void emit_step(field_emitter *e, junction *meeting, const field_term *step) {
    if (step->kind != TERM_GUARD) {
        ir_yield(e->b, ir_bool(e->b, true));
        yield_list(e, arrive(e, meeting, step), meeting->width);
        return;
    }
    ir_region choice = begin_guard(e, meeting, step);
    yield_list(e, zeros_like(e, choice.op->blocks[0]->yields.items, meeting->width), meeting->width);
    ir_value **results = ir_end(e->b, choice);
    ir_yield(e->b, choice.op->operands[0]);
    yield_list(e, results, meeting->width);
}

// For each guard: if not done { its statements; the guard } else { what there is }, yielding done, the value and lets.
static ir_value *const *emit_flat(field_emitter *e, junction *meeting) {
    const field_term *block = meeting->term;
    ir_value **state = NULL;
    for (uint32_t first = 0, end;; first = end + 1) {
        ir_region step = ir_begin_if(e->b, state ? ir_not(e->b, state[0]) : ir_bool(e->b, true));
        end = emit_statements(e, block, first);
        emit_step(e, meeting, block->operands[end]);
        export_lets(e, block, first, end);
        const ir_list *yields = &e->b->block->yields;
        ir_else(e->b, step);
        uint32_t kept = state ? 1 + meeting->width : 0;
        yield_list(e, state, kept);
        yield_list(e, zeros_like(e, yields->items + kept, yields->count - kept), yields->count - kept);
        state = ir_end(e->b, step);
        import_lets(e, block, first, end, state + 1 + meeting->width);
        if (end + 1 == block->count) return state + 1;
    }
}

field_value field_emit_block(field_emitter *e, const field_term *term) {
    uint32_t guards = 0;
    for (uint32_t i = 0; i < term->count; i++) guards += term->operands[i]->kind == TERM_GUARD;
    if (!guards) return field_emit(e, term->operands[emit_statements(e, term, 0)]);
    bool is_flat = guards > 2 && e->nesting + guards > MOST_NESTED_GUARDS;
    uint32_t levels = is_flat ? 2 : guards;
    field_emit_deeper(e, levels);
    junction meeting = new_junction(term);
    ir_value *const *list = is_flat ? emit_flat(e, &meeting) : emit_nested(e, &meeting, 0);
    e->nesting -= levels;
    return meet(e, &meeting, list);
}

static ir_value *search_cases(ir_builder *b, ir_value *subject, const field_case *cases, size_t count) {
    if (count == 1) return ir_i32(b, cases->arm);
    size_t half = count / 2;
    ir_value *is_low = ir_binary_int(b, IR_LT, subject, cases[half].first);
    if (count <= MOST_SELECTED_CASES) {
        ir_value *low = search_cases(b, subject, cases, half);
        return ir_select(b, is_low, low, search_cases(b, subject, cases + half, count - half));
    }
    ir_region choice = ir_begin_if(b, is_low);
    ir_yield(b, search_cases(b, subject, cases, half));
    ir_else(b, choice);
    ir_yield(b, search_cases(b, subject, cases + half, count - half));
    return ir_end(b, choice)[0];
}

// An arm may have many patterns, so its number is found first, and its code is emitted once.
static ir_value *find_arm(field_emitter *e, ir_value *subject, const field_cases *cases) {
    field_spend(e, cases->count);
    if (cases->count <= MOST_SELECTED_CASES) return search_cases(e->b, subject, cases->items, cases->count);
    int64_t low = (int64_t)cases->items[1].first - 1, high = cases->items[cases->count - 1].first;
    if (high - low >= MOST_TABLED_VALUES) return search_cases(e->b, subject, cases->items, cases->count);
    field_spend(e, (size_t)(high - low));
    ir_scalar *arms = NEW_ARRAY(e->memory, ir_scalar, (size_t)(high - low + 1));
    const field_case *current = cases->items;
    for (int64_t value = low; value <= high; value++) {
        if (value == current[1].first) current++;
        arms[value - low].i = current->arm;
    }
    ir_value *least = ir_i32(e->b, low), *inside = field_clamp(e->b, subject, least, ir_i32(e->b, high));
    return ir_load(e->b, ir_table(e->b, IR_I32, arms, (uint32_t)(high - low + 1)),
                   ir_binary(e->b, IR_SUB, inside, least), 0);
}

static ir_value *const *emit_arms(field_emitter *e, junction *meeting, ir_value *arm, uint32_t first, uint32_t end) {
    if (first + 1 == end) return arrive(e, meeting, meeting->term->operands[1 + first]);
    uint32_t middle = (first + end) / 2;
    field_emit_deeper(e, 1);
    ir_region choice = ir_begin_if(e->b, ir_binary_int(e->b, IR_LT, arm, middle));
    yield_list(e, emit_arms(e, meeting, arm, first, middle), meeting->width);
    ir_else(e->b, choice);
    yield_list(e, emit_arms(e, meeting, arm, middle, end), meeting->width);
    e->nesting--;
    return ir_end(e->b, choice);
}

field_value field_emit_match(field_emitter *e, const field_term *term) {
    ir_value *arm = find_arm(e, field_emit(e, term->operands[0]).scalars[0], term->cases);
    junction meeting = new_junction(term);
    return meet(e, &meeting, emit_arms(e, &meeting, arm, 0, term->count - 1));
}

// The long arrays that a loop carries, and the ids of the IR arrays that hold them.
typedef struct {
    const field_view **views;
    uint32_t count;
    size_t first_id, end_id;
} homes;

static homes find_homes(field_emitter *e, field_value initial, bool may_overwrite) {
    homes carried = {.count = field_tally_of(initial.type).long_arrays, .first_id = SIZE_MAX};
    carried.views = NEW_ARRAY(e->memory, const field_view *, carried.count);
    for (uint32_t i = 0; i < carried.count; i++) {
        const field_view *home = may_overwrite ? initial.views[i] : field_clone_view(e, initial.views[i]);
        carried.views[i] = home;
        for (ir_type scalar = IR_BOOL; scalar <= IR_F64; scalar++) {
            if (!home->arrays[scalar]) continue;
            carried.first_id = MIN(carried.first_id, home->arrays[scalar]->id);
            carried.end_id = MAX(carried.end_id, home->arrays[scalar]->id + 1);
        }
    }
    return carried;
}

static bool lies_in(const field_view *view, homes carried) {
    for (ir_type scalar = IR_BOOL; scalar <= IR_F64; scalar++)
        if (view->arrays[scalar] && view->arrays[scalar]->id >= carried.first_id
            && view->arrays[scalar]->id < carried.end_id)
            return true;
    return false;
}

static void carry_views(field_emitter *e, homes carried, const field_view *const *next) {
    // Arrays that change places must all be read before one is written.
    const field_view **sources = NEW_ARRAY(e->memory, const field_view *, carried.count);
    for (uint32_t i = 0; i < carried.count; i++)
        sources[i] = next[i] != carried.views[i] && lies_in(next[i], carried) ? field_clone_view(e, next[i]) : next[i];
    for (uint32_t i = 0; i < carried.count; i++)
        if (sources[i] != carried.views[i]) field_copy_view(e, carried.views[i], sources[i]);
}

// Opens a loop whose trips index() counts. Gives the enclosing index, for end_trips().
static ir_value *begin_trips(field_emitter *e, ir_region *loop, ir_value *count) {
    field_emit_deeper(e, 1);
    ir_value *outer = e->index;
    *loop = ir_begin_loop(e->b, count);
    e->index = ir_region_index(*loop);
    return outer;
}

static ir_value **end_trips(field_emitter *e, ir_region loop, ir_value *outer) {
    e->nesting--;
    e->index = outer;
    return ir_end(e->b, loop);
}

field_value field_emit_loop(field_emitter *e, const field_term *term) {
    const field_term *body = term->operands[2];
    ir_value *count = field_emit(e, term->operands[0]).scalars[0];
    field_value initial = field_emit(e, term->operands[1]);
    homes carried = find_homes(e, initial, term->may_overwrite);
    uint32_t loose = field_tally_of(term->type).loose;
    ir_value **scalars = field_new_scalars(e, loose);

    ir_region loop;
    ir_value *outer = begin_trips(e, &loop, count);
    for (uint32_t i = 0; i < loose; i++) scalars[i] = ir_carry(e->b, loop, initial.scalars[i]);
    e->slots[term->slot] = (field_value){.type = term->type, .scalars = scalars, .views = carried.views};
    if (body->breaks) ir_until(e->b, ir_carry(e->b, loop, ir_bool(e->b, false)));
    if (term->count > 3) ir_until(e->b, field_emit(e, term->operands[3]).scalars[0]);
    field_value next = field_emit(e, body);
    carry_views(e, carried, next.views);
    yield_list(e, next.scalars, loose);
    if (body->breaks) ir_yield(e->b, next.broke);
    return (field_value){.type = term->type, .scalars = end_trips(e, loop, outer), .views = carried.views};
}

field_value field_emit_each(field_emitter *e, const field_term *term) {
    const field_view *view = field_new_view(e, term->type);
    ir_region loop;
    ir_value *outer = begin_trips(e, &loop, ir_i32(e->b, term->type->length));
    field_store_item(e, view, ir_region_index(loop), field_emit(e, term->operands[0]));
    end_trips(e, loop, outer);
    return field_view_value(e, view);
}
