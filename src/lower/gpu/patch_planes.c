// patch_planes.c: a patch moves through a volume, a plane at a time. Each stage runs as far ahead of the last as its
// readers look, and each field is a ring of its latest planes, in registers. A field from memory is loaded one plane
// further ahead still, so that no stage waits for it. Away from the ends, a steady loop takes two planes a trip and
// tests nothing.
#include "lower/gpu/patch_cells.h"

enum { MOST_WAVES = 8 };

typedef struct {
    uint32_t field;
    bool is_loaded;
    patch_ring span;
    held_field **planes; // the newest first
} ring;

typedef struct {
    patch *whole;
    VEC(ring) rings;
    bool is_steady;                   // all stages run, and no plane stands in for another
    uint32_t side;                    // which of two sets of workgroup arrays this plane has
    ir_value *depth, *first, *length; // of the volume; of the planes that the task owns
    ir_value *owned_rows[PATCH_MOST_ROWS];
} mover;

static ring *ring_of(const mover *self, uint32_t field) {
    VEC_EACH (known, self->rings)
        if (known->field == field) return known;
    return NULL;
}

static size_t kept_planes(const ring *own) { return (size_t)(own->span.newest - own->span.oldest); }

static void add_ring(mover *self, uint32_t field, bool is_loaded) {
    patch *whole = self->whole;
    ring own = {field, is_loaded, whole->shape->planes[field], NULL};
    own.span.newest += is_loaded;
    own.planes = NEW_ARRAY(whole->lowered->memory, held_field *, kept_planes(&own) + 1);
    VEC_PUSH(whole->lowered->memory, &self->rings, own);
}

static void add_rings(mover *self) {
    const patch_shape *shape = self->whole->shape;
    for (size_t nth = 0; nth < shape->count; nth++) {
        VEC_EACH (field, shape->stages[nth]->reads)
            if (shape->is_held[*field] && !ring_of(self, *field)) add_ring(self, *field, true);
        VEC_EACH (field, shape->stages[nth]->outputs)
            if (nth + 1 < shape->count) add_ring(self, *field, false);
    }
}

static ir_region begin_ring_loop(const mover *self, ir_value *trips) {
    ir_region loop = lower_begin_bounded_loop(self->whole->b, trips);
    VEC_EACH (own, self->rings)
        for (size_t age = 1; age <= kept_planes(own); age++)
            own->planes[age] = patch_carry(self->whole, loop, own->field, own->planes[age]);
    return loop;
}

static void end_ring_loop(const mover *self, ir_region loop) {
    VEC_EACH (own, self->rings)
        for (size_t age = 1; age <= kept_planes(own); age++) patch_yield(self->whole, own->planes[age]);
    ir_value **results = ir_end(self->whole->b, loop);
    VEC_EACH (own, self->rings)
        for (size_t age = 1; age <= kept_planes(own); age++)
            own->planes[age] = patch_take(self->whole, own->field, &results);
}

static void move_to(const mover *self, ir_value *last_plane, int32_t ahead) {
    patch *whole = self->whole;
    ir_builder *b = whole->b;
    ir_value *plane = ir_binary_int(b, IR_ADD, last_plane, ahead);
    ir_value *is_owned = self->is_steady && !ahead
                             ? ir_bool(b, true)
                             : ir_binary(b, IR_ULT, ir_binary(b, IR_SUB, plane, self->first), self->length);
    for (size_t row = 0; row < whole->shape->rows; row++)
        whole->rows[row].is_owned = ir_binary(b, IR_AND, self->owned_rows[row], is_owned);
    if (whole->shape->wraps[2]) {
        int64_t periods = 2 * whole->shape->halo[2] / PLAN_THIN_WIDTH + 1;
        plane = ir_binary(b, IR_UREM, lower_scaled(b, self->depth, periods, plane), self->depth);
    }
    whole->plane = lower_clamp(b, plane, self->depth);
    ir_value *height = lower_side(whole->lowered, whole->shape->stages[0]->domain, 1, IR_I32);
    whole->plane_start = ir_binary(b, IR_MUL, whole->plane, ir_binary(b, IR_MUL, height, whole->width));
}

static held_field *choose(const patch *whole, ir_value *condition, const held_field *yes, const held_field *no) {
    held_field *chosen = NEW(whole->lowered->memory, held_field);
    for (size_t row = 0; row < whole->shape->rows; row++)
        chosen->rows[row] = lower_select_all(whole->lowered, condition, yes->rows[row], no->rows[row]);
    return chosen;
}

// Where reads are clamped, the first plane stands in for those before it.
static void turn_ring(const mover *self, ring *own, ir_value *last_plane) {
    const patch *whole = self->whole;
    bool is_filled = !self->is_steady && !own->is_loaded && !whole->shape->wraps[2];
    ir_value *is_first = ir_binary_int(whole->b, IR_LE, last_plane, -own->span.newest);
    for (size_t age = kept_planes(own); age--;) {
        own->planes[age + 1] =
            is_filled && age ? choose(whole, is_first, own->planes[0], own->planes[age]) : own->planes[age];
        own->planes[age + 1]->is_shown = false;
    }
    own->planes[0] = NULL;
}

// Fills the slots that a stage reads. Returns how far ahead of the last it is.
static int32_t begin_stage(const mover *self, size_t nth) {
    patch *whole = self->whole;
    const plan_stage *stage = whole->shape->stages[nth];
    int32_t ahead = stage->outputs.count ? whole->shape->planes[stage->outputs.items[0]].newest : 0;
    int32_t halo = (int32_t)whole->shape->halo[2];
    whole->ghost_set = (uint32_t)(self->side * whole->shape->count + nth);
    VEC_EACH (field, stage->reads) {
        const ring *read = ring_of(self, *field);
        for (int32_t offset = -halo; read && offset <= halo; offset++) {
            size_t age = (size_t)(read->span.newest - ahead - offset);
            whole->fields[patch_slot(whole, *field, offset)] = age <= kept_planes(read) ? read->planes[age] : NULL;
        }
    }
    return ahead;
}

// Stages mostly look sideways only in planes of earlier trips, so they can share one wait for each other's edges.
static void show_old_planes(const mover *self) {
    patch *whole = self->whole;
    if (!self->is_steady) lower_barrier(whole->b); // others may still be reading the same arrays
    for (size_t nth = 0; nth < whole->shape->count; nth++) {
        begin_stage(self, nth);
        patch_show_early(whole, whole->shape->stages[nth]);
    }
    lower_barrier(whole->b);
    VEC_EACH (own, self->rings)
        for (size_t age = 1; age <= kept_planes(own); age++) own->planes[age]->is_shown = true;
}

// Any plane will do where none is kept, since only the same plane of a later stage would read it.
static void yield_stand_in(const patch *whole, const ring *own) {
    if (kept_planes(own)) {
        patch_yield(whole, own->planes[1]);
        return;
    }
    for (size_t row = 0; row < whole->shape->rows; row++)
        VEC_EACH (value, whole->fields[own->field]->rows[row]) ir_yield(whole->b, ir_int(whole->b, (*value)->type, 0));
}

// A stage skips the planes that no later one needs. Where reads are clamped, the last stands in for those after it.
static void compute_plane(const mover *self, size_t nth, ir_value *last_plane) {
    patch *whole = self->whole;
    ir_builder *b = whole->b;
    const plan_stage *stage = whole->shape->stages[nth];
    plan_numbers kept = nth + 1 == whole->shape->count ? (plan_numbers){0} : stage->outputs;
    int32_t ahead = begin_stage(self, nth);
    ir_value *plane = ir_binary_int(b, IR_ADD, last_plane, ahead);
    move_to(self, last_plane, ahead);
    ir_value *is_needed = ir_binary(b, IR_LE, ir_binary_int(b, IR_SUB, self->first, ahead), plane);
    if (!whole->shape->wraps[2]) is_needed = ir_binary(b, IR_AND, is_needed, ir_binary(b, IR_ULT, plane, self->depth));
    ir_region if_needed = ir_begin_if(b, self->is_steady ? ir_bool(b, true) : is_needed);
    patch_compute_stage(whole, stage, patch_stores(whole->shape, nth));
    VEC_EACH (field, kept) patch_yield(whole, whole->fields[*field]);
    ir_else(b, if_needed);
    VEC_EACH (field, kept) yield_stand_in(whole, ring_of(self, *field));
    ir_value **results = ir_end(b, if_needed);
    VEC_EACH (field, kept) ring_of(self, *field)->planes[0] = patch_take(whole, *field, &results);
}

static void advance(const mover *self, ir_value *last_plane) {
    patch *whole = self->whole;
    VEC_EACH (own, self->rings) {
        if (!own->is_loaded) continue;
        move_to(self, last_plane, own->span.newest);
        own->planes[0] = patch_load(whole, own->field);
        for (size_t row = 0; row < whole->shape->rows; row++) lower_load_early(own->planes[0]->rows[row]);
    }
    show_old_planes(self);
    for (size_t i = 0; i < whole->shape->count; i++) compute_plane(self, i, last_plane);
    VEC_EACH (own, self->rings) turn_ring(self, own, last_plane);
}

// The planes by which a task starts early.
static int64_t lead_of(const patch_shape *shape) { return 2 * (int64_t)shape->halo[2] + 1; }

// Tasks run in waves that fill the device. Each pays for its lead, and a wave takes as long if it is not full.
static ir_value *host_planes_a_task(const patch *whole, ir_value *depth, ir_value *patches) {
    ir_builder *b = &whole->lowered->host;
    int64_t running =
        (int64_t)whole->lowered->target->workers * PATCH_RESIDENTS * PATCH_SUBGROUPS / whole->shape->subgroups;
    ir_value *best = depth, *least = ir_i64(b, INT64_MAX);
    for (int64_t waves = 1; waves <= MOST_WAVES; waves++) {
        ir_value *cuts = ir_binary_int(b, IR_MAX, ir_binary(b, IR_DIV, ir_i64(b, running * waves), patches), 1);
        ir_value *share = lower_divide_up(b, depth, cuts);
        ir_value *tasks = ir_binary(b, IR_MUL, patches, lower_divide_up(b, depth, share));
        ir_value *time = ir_binary(b, IR_MUL, lower_divide_up(b, tasks, ir_i64(b, running)),
                                   ir_binary_int(b, IR_ADD, share, lead_of(whole->shape)));
        best = ir_select(b, ir_binary(b, IR_LT, time, least), share, best);
        least = ir_binary(b, IR_MIN, time, least);
    }
    return best;
}

static void run_carefully(mover *self, ir_value *first, ir_value *count) {
    ir_region loop = begin_ring_loop(self, count);
    advance(self, ir_binary(self->whole->b, IR_ADD, first, ir_region_index(loop)));
    end_ring_loop(self, loop);
}

// It starts on the other side than the careful loop's, whose arrays may still be being read.
static void run_steadily(mover *self, ir_value *first, ir_value *pairs) {
    ir_builder *b = self->whole->b;
    ir_region loop = begin_ring_loop(self, pairs);
    self->is_steady = true;
    for (int64_t nth = 0; nth < 2; nth++) {
        self->side = !nth;
        advance(self, lower_scaled(b, ir_region_index(loop), 2, ir_binary_int(b, IR_ADD, first, nth)));
    }
    self->is_steady = false;
    end_ring_loop(self, loop);
}

// The careful loop runs before and after the steady one, but is written once.
static void run_in_phases(mover *self, int64_t lead) {
    ir_builder *b = self->whole->b;
    ir_value *second = ir_binary_int(b, IR_ADD, self->first, 1), *end = ir_binary(b, IR_ADD, self->first, self->length);
    ir_value *steady_end =
        ir_binary(b, IR_MIN, end, ir_binary_int(b, IR_SUB, self->depth, self->whole->shape->halo[2]));
    ir_value *pairs =
        ir_binary_int(b, IR_SHR, ir_binary_int(b, IR_MAX, ir_binary(b, IR_SUB, steady_end, second), 0), 1);
    ir_region phases = begin_ring_loop(self, lower_opaque(self->whole->lowered, 2));
    ir_value *is_lead = ir_binary_int(b, IR_EQ, ir_region_index(phases), 0);
    ir_value *from =
        ir_select(b, is_lead, ir_binary_int(b, IR_SUB, self->first, lead), lower_scaled(b, pairs, 2, second));
    run_carefully(self, from, ir_binary(b, IR_SUB, ir_select(b, is_lead, second, end), from));
    run_steadily(self, second, ir_select(b, is_lead, pairs, ir_i32(b, 0)));
    end_ring_loop(self, phases);
    lower_note(self->whole->lowered, "a steady loop takes two planes a trip");
}

ir_value *patch_run_planes(patch *whole, ir_value *nth, ir_value *host_patches) {
    lowering *lowered = whole->lowered;
    ir_builder *b = whole->b;
    const patch_shape *shape = whole->shape;
    ir_value *host_depth = lower_host_side(lowered, shape->stages[0]->domain, 2);
    ir_value *host_share = host_planes_a_task(whole, host_depth, host_patches),
             *share = lower_pass(lowered, host_share, IR_I32);
    mover self = {whole, .depth = lower_pass(lowered, host_depth, IR_I32), .first = ir_binary(b, IR_MUL, nth, share)};
    self.length = ir_binary(b, IR_MIN, ir_binary(b, IR_SUB, self.depth, self.first), share);
    for (size_t row = 0; row < shape->rows; row++) self.owned_rows[row] = whole->rows[row].is_owned;

    int64_t lead = lead_of(shape);
    add_rings(&self);
    if (shape->has_steady_loop)
        run_in_phases(&self, lead);
    else
        run_carefully(&self, ir_binary_int(b, IR_SUB, self.first, lead), ir_binary_int(b, IR_ADD, self.length, lead));
    lower_note(lowered, "patches move through the volume");
    return lower_divide_up(&lowered->host, host_depth, host_share);
}
