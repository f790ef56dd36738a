// patch_planes.c: a patch moves through a volume, a plane at a time. Each stage runs as far ahead of the last as its
// readers look, and each field is a ring of its latest planes, in registers. A field from memory is loaded one plane
// further ahead still, so that no stage waits for it.
#include "lower/gpu/patch_cells.h"

enum { WAVES = 3, PLANES_PER_HALO = 8 }; // fewer of either would leave the device idle, or computing halos

typedef struct {
    uint32_t field;
    bool is_loaded;
    patch_ring span;
    held_field **planes; // the newest first
} ring;

typedef struct {
    patch *whole;
    VEC(ring) rings;
    ir_value *depth, *first, *length; // of the volume; of the planes that the task owns
    ir_value *owned_rows[PATCH_MOST_ROWS];
} mover;

static ring *ring_of(const mover *self, uint32_t field) {
    VEC_EACH (known, self->rings)
        if (known->field == field) return known;
    return NULL;
}

static size_t kept_planes(const ring *own) { return (size_t)(own->span.newest - own->span.oldest); }

static void add_ring(mover *self, ir_region loop, uint32_t field, bool is_loaded) {
    patch *whole = self->whole;
    ring own = {field, is_loaded, whole->shape->planes[field], NULL};
    own.span.newest += is_loaded;
    own.planes = NEW_ARRAY(whole->lowered->memory, held_field *, kept_planes(&own) + 1);
    for (size_t age = 1; age <= kept_planes(&own); age++) own.planes[age] = patch_carry(whole, loop, field, NULL);
    VEC_PUSH(whole->lowered->memory, &self->rings, own);
}

static void add_rings(mover *self, ir_region loop) {
    const patch_shape *shape = self->whole->shape;
    for (size_t nth = 0; nth < shape->count; nth++) {
        VEC_EACH (field, shape->stages[nth]->reads)
            if (shape->is_held[*field] && !ring_of(self, *field)) add_ring(self, loop, *field, true);
        VEC_EACH (field, shape->stages[nth]->outputs)
            if (nth + 1 < shape->count) add_ring(self, loop, *field, false);
    }
}

static void move_to(const mover *self, ir_value *plane) {
    patch *whole = self->whole;
    ir_builder *b = whole->b;
    ir_value *is_owned = ir_binary(b, IR_ULT, ir_binary(b, IR_SUB, plane, self->first), self->length);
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

// Where reads are clamped, the last plane stands in for those after it.
static void take_plane(const mover *self, ring *own, ir_value *plane) {
    const patch *whole = self->whole;
    own->planes[0] = whole->fields[own->field];
    if (!whole->shape->wraps[2] && kept_planes(own))
        own->planes[0] = choose(whole, ir_binary(whole->b, IR_LT, plane, self->depth), own->planes[0], own->planes[1]);
}

// And the first for those before it.
static void pass_ring_on(const mover *self, const ring *own, ir_value *last_plane) {
    const patch *whole = self->whole;
    bool is_filled = !own->is_loaded && !whole->shape->wraps[2];
    ir_value *is_first = ir_binary_int(whole->b, IR_LE, last_plane, -own->span.newest);
    for (size_t age = 0; age < kept_planes(own); age++)
        patch_yield(whole,
                    is_filled && age ? choose(whole, is_first, own->planes[0], own->planes[age]) : own->planes[age]);
}

// Fills the slots that a stage reads. Returns how far ahead of the last it is.
static int32_t begin_stage(const mover *self, size_t nth) {
    patch *whole = self->whole;
    const plan_stage *stage = whole->shape->stages[nth];
    int32_t ahead = stage->outputs.count ? whole->shape->planes[stage->outputs.items[0]].newest : 0;
    int32_t halo = (int32_t)whole->shape->halo[2];
    whole->ghost_set = (uint32_t)nth;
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
    lower_barrier(whole->b);
    for (size_t nth = 0; nth < whole->shape->count; nth++) {
        begin_stage(self, nth);
        patch_show_early(whole, whole->shape->stages[nth]);
    }
    lower_barrier(whole->b);
    VEC_EACH (own, self->rings)
        for (size_t age = 1; age <= kept_planes(own); age++) own->planes[age]->is_shown = true;
}

static void compute_plane(const mover *self, size_t nth, ir_value *last_plane) {
    patch *whole = self->whole;
    const plan_stage *stage = whole->shape->stages[nth];
    bool is_stored = nth + 1 == whole->shape->count;
    ir_value *plane = ir_binary_int(whole->b, IR_ADD, last_plane, begin_stage(self, nth));
    move_to(self, plane);
    patch_compute_stage(whole, stage, is_stored);
    VEC_EACH (field, stage->outputs)
        if (!is_stored) take_plane(self, ring_of(self, *field), plane);
}

static ir_value *host_planes_a_task(const patch *whole, ir_value *host_depth, ir_value *host_patches) {
    ir_builder *host = &whole->lowered->host;
    int64_t running =
        (int64_t)whole->lowered->target->workers * PATCH_RESIDENTS * PATCH_SUBGROUPS / whole->shape->subgroups;
    ir_value *cuts =
        ir_binary_int(host, IR_MAX, ir_binary(host, IR_DIV, ir_i64(host, running * WAVES), host_patches), 1);
    return ir_binary_int(host, IR_MAX, lower_divide_up(host, host_depth, cuts),
                         (int64_t)PLANES_PER_HALO * whole->shape->halo[2] + 1);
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

    int64_t lead = 2 * shape->halo[2] + 1;
    ir_region loop = lower_begin_bounded_loop(b, ir_binary_int(b, IR_ADD, self.length, lead));
    ir_value *last_plane = ir_binary(b, IR_ADD, ir_binary_int(b, IR_SUB, self.first, lead), ir_region_index(loop));
    add_rings(&self, loop);
    VEC_EACH (own, self.rings) {
        if (!own->is_loaded) continue;
        move_to(&self, ir_binary_int(b, IR_ADD, last_plane, own->span.newest));
        own->planes[0] = patch_load(whole, own->field);
        for (size_t row = 0; row < shape->rows; row++)
            VEC_EACH (load, own->planes[0]->rows[row]) (*load)->index = IR_EARLY;
    }
    show_old_planes(&self);
    for (size_t i = 0; i < shape->count; i++) compute_plane(&self, i, last_plane);
    VEC_EACH (own, self.rings) pass_ring_on(&self, own, last_plane);
    ir_end(b, loop);
    lower_note(lowered, "patches move through the volume");
    return lower_divide_up(&lowered->host, host_depth, host_share);
}
