// chain_model.c: what consecutive stages of a chain would cost as one launch. A longer run moves fewer bytes but
// computes a wider halo, and one with more fields has room for fewer rows.
#include "lower/gpu/chain_model.h"

#include "analysis/affine.h"
#include "analysis/cost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    HELD_WORDS = 96, // of a thread's registers, such that two workgroups fit a multiprocessor
    OPS_PER_BYTE = 8,
    OPS_PER_BORROWED_WORD = 3, // of a cell whose neighbours read it: shuffles, selects and waits
    HIDDEN_SHARE = 4,          // one task moves bytes while another computes, which hides a part of the lesser
    OPS_PER_LOAD = 10,         // a scalar from the cache, with its address
    OPS_PER_GATHER = 16,       // a scalar that a patch does not hold: its few threads are left waiting for it
    OPS_PER_PASS = 32,         // for each cell: addresses, tests of who owns it, and waits at both ends
    SMALL_LAUNCH_OPS = 700,    // for each cell of a small field, which take as long as one more launch
    LARGE_LONE_OPS = 200,
    LARGEST_LONE_OPS = 600,
    MOST_WRITTEN_OPS = 24000,
    MOST_SHOWN_BYTES = 64 << 10,
};

typedef struct {
    uint32_t field;
    uint32_t margin[IR_MAX_AXES];
    bool wraps[IR_MAX_AXES], clamps[IR_MAX_AXES];
    uint32_t reads;          // of scalars, at addresses that are not constant
    uint32_t shifted_planes; // a bit for each in which it reads other cells than its own
} field_use;

typedef struct {
    VEC(field_use) uses;
    uint64_t ops;  // on what it reads, rather than on positions
    bool *on_data; // by id
} stage_summary;

struct chain_model {
    lowering *lowered;
    const plan_step *step;
    plan_extent class;
    stage_summary *summaries;
    size_t current;
    size_t *last_reader; // per field
    bool *is_held;
    uint32_t (*reach)[IR_MAX_AXES]; // per field, in the pass that is being tried
    patch_ring *planes;             // likewise
};

static field_use *use_of(chain_model *self, uint32_t field) {
    stage_summary *summary = &self->summaries[self->current];
    VEC_EACH (use, summary->uses)
        if (use->field == field) return use;
    VEC_PUSH(self->lowered->memory, &summary->uses, (field_use){.field = field});
    return &summary->uses.items[summary->uses.count - 1];
}

static void note_read(chain_model *self, const ir_value *read) {
    const plan *planned = self->lowered->planned;
    uint32_t domain = self->step->stages.items[0]->domain, axes = self->step->stages.items[0]->kernel->axes;
    field_use *use = use_of(self, read->index);
    bool *is_held = &self->is_held[read->index], moves = false;
    for (size_t axis = 0; axis < read->operand_count; axis++) moves |= !ir_is_const(read->operands[axis]);
    use->reads += moves;
    self->last_reader[read->index] = self->current;
    *is_held &= planned->shapes[read->index].extent == domain && read->operand_count == axes;
    int64_t offsets[IR_MAX_AXES] = {0};
    for (uint32_t axis = 0; axis < axes && *is_held; axis++) {
        ir_shift shift = {0};
        *is_held = ir_match_shift(read->operands[axis], &shift) && shift.axis == axis
                   && llabs(shift.offset) <= PATCH_LARGEST_OFFSET;
        if (shift.period)
            *is_held &=
                shift.period->op == IR_PARAM && shift.period->index == plan_side_scalar(planned->graph, domain, axis);
        use->margin[axis] = MAX(use->margin[axis], (uint32_t)llabs(shift.offset));
        (shift.period ? use->wraps : use->clamps)[axis] |= shift.offset != 0;
        offsets[axis] = shift.offset;
    }
    if (*is_held && (offsets[0] || offsets[1])) use->shifted_planes |= 1U << (offsets[2] + PATCH_LARGEST_OFFSET);
}

static bool summarize_op(const ir_value *op, void *context) {
    chain_model *self = context;
    stage_summary *summary = &self->summaries[self->current];
    bool on_data = op->op == IR_READ;
    for (size_t i = 0; i < op->operand_count; i++)
        on_data |= summary->on_data[op->operands[i]->id] || op->operands[i]->op == IR_RESULT;
    summary->on_data[op->id] = on_data;
    if (op->op == IR_READ) note_read(self, op);
    if (on_data && ir_is_pure(op->op)) summary->ops += ir_op_cost(op);
    return false;
}

static uint32_t words_of(const chain_model *self, uint32_t field) {
    ir_layout layout = self->lowered->planned->shapes[field].layout;
    return MAX(layout.count, layout.bytes / 4);
}

// Whether one of the first stages of the pass has made or read it.
static bool is_known(const chain_model *self, const patch_shape *pass, size_t stages, uint32_t field) {
    for (size_t i = 0; i < stages; i++) {
        VEC_EACH (output, pass->stages[i]->outputs)
            if (*output == field) return true;
        VEC_EACH (use, self->summaries[pass->first + i].uses)
            if (use->field == field) return true;
    }
    return false;
}

static bool is_read_after(const chain_model *self, const patch_shape *pass, size_t nth, uint32_t field) {
    for (size_t i = nth + 1; i < pass->count; i++)
        VEC_EACH (use, self->summaries[pass->first + i].uses)
            if (use->field == field) return true;
    return false;
}

// Sets the halo and the borders. Returns false if the stages cannot share a patch.
static bool find_halo(chain_model *self, patch_shape *pass) {
    bool clamps[IR_MAX_AXES] = {0};
    for (size_t i = 0; i < pass->count; i++) {
        VEC_EACH (use, self->summaries[pass->first + i].uses) memset(self->reach[use->field], 0, sizeof *self->reach);
        VEC_EACH (field, pass->stages[i]->outputs) {
            memset(self->reach[*field], 0, sizeof *self->reach);
            if (i + 1 < pass->count && !self->is_held[*field]) return false;
        }
    }
    for (size_t axis = 0; axis < IR_MAX_AXES; axis++) {
        for (size_t i = pass->count; i--;) {
            uint32_t own = 0;
            VEC_EACH (field, pass->stages[i]->outputs) own = MAX(own, self->reach[*field][axis]);
            VEC_EACH (use, self->summaries[pass->first + i].uses) {
                if (!self->is_held[use->field]) continue;
                uint32_t *reach = &self->reach[use->field][axis];
                *reach = MAX(*reach, own + use->margin[axis]);
                pass->halo[axis] = MAX(pass->halo[axis], *reach);
                pass->wraps[axis] |= use->wraps[axis];
                clamps[axis] |= use->clamps[axis];
            }
        }
        if (pass->wraps[axis] && clamps[axis]) return false;
    }
    pass->halo[0] = (pass->halo[0] + pass->columns - 1) / pass->columns * pass->columns;
    return true;
}

static uint32_t keep_plane(const chain_model *self, uint32_t field, int32_t plane) {
    uint32_t more = (uint32_t)MAX(self->planes[field].oldest - plane, 0);
    self->planes[field].oldest -= (int32_t)more;
    return more * words_of(self, field);
}

// Follows find_halo(). Returns the words of each cell that are kept from one plane to the next.
static uint32_t find_planes(chain_model *self, patch_shape *pass) {
    uint32_t words = 0;
    pass->planes = self->planes;
    for (size_t i = 0; i < pass->count; i++) {
        int32_t own = 0;
        VEC_EACH (field, pass->stages[i]->outputs) own = MAX(own, (int32_t)self->reach[*field][2]);
        VEC_EACH (field, pass->stages[i]->outputs) self->planes[*field] = (patch_ring){own, own};
        VEC_EACH (use, self->summaries[pass->first + i].uses) {
            if (!self->is_held[use->field]) continue;
            if (!is_known(self, pass, i, use->field)) {
                int32_t newest = (int32_t)self->reach[use->field][2];
                self->planes[use->field] = (patch_ring){newest, newest};
                words += words_of(self, use->field); // on its way from memory
            }
            words += keep_plane(self, use->field, own - (int32_t)use->margin[2]);
        }
    }
    return words;
}

typedef struct {
    uint32_t live_words, ghost_words; // the most at any stage: for each cell, and for each column
    uint32_t shifted_words;           // for each cell, of the fields that are read at an offset
    uint32_t shown_words;             // whichever of those two is in workgroup memory, for all stages together
    uint32_t margin;                  // between rows
    uint64_t bytes, stored_bytes, ops, written_ops, held_reads, gathers, borrowed_words; // for each cell
} pass_needs;

// Such stages show their rows in the same arrays.
static bool read_alike(const chain_model *self, const stage_summary *first, const stage_summary *second) {
    const plan_shape *shapes = self->lowered->planned->shapes;
    bool alike = first->uses.count == second->uses.count;
    for (size_t i = 0; alike && i < first->uses.count; i++) {
        const field_use *a = &first->uses.items[i], *b = &second->uses.items[i];
        alike = a->margin[0] == b->margin[0] && a->margin[1] == b->margin[1] && a->shifted_planes == b->shifted_planes
                && self->is_held[a->field] == self->is_held[b->field]
                && ir_layout_equal(shapes[a->field].layout, shapes[b->field].layout);
    }
    return alike;
}

static void count_stage(const chain_model *self, const patch_shape *pass, size_t nth, uint32_t *live,
                        pass_needs *needs) {
    const stage_summary *summary = &self->summaries[pass->first + nth];
    uint32_t ghosts = 0, shifted = 0, freed = 0;
    VEC_EACH (use, summary->uses) {
        bool is_new = !is_known(self, pass, nth, use->field);
        if (is_new) needs->bytes += self->lowered->planned->shapes[use->field].layout.bytes;
        if (!self->is_held[use->field]) needs->gathers += use->reads;
        if (!self->is_held[use->field]) continue;
        needs->held_reads += use->reads;
        *live += is_new ? words_of(self, use->field) : 0;
        freed += is_read_after(self, pass, nth, use->field) ? 0 : words_of(self, use->field);
        uint32_t words = (uint32_t)__builtin_popcount(use->shifted_planes) * words_of(self, use->field);
        ghosts += 2 * use->margin[1] * words;
        shifted += words;
        needs->margin = MAX(needs->margin, use->margin[1]);
    }
    needs->live_words = MAX(needs->live_words, *live);
    needs->ghost_words = MAX(needs->ghost_words, ghosts);
    needs->shifted_words = MAX(needs->shifted_words, shifted);
    const stage_summary *alike = &self->summaries[pass->first];
    while (!read_alike(self, alike, summary)) alike++;
    if (alike == summary || pass->stages[0]->kernel->axes == IR_MAX_AXES)
        needs->shown_words += self->lowered->target->has_shuffles ? ghosts : shifted;
    *live -= freed;
    VEC_EACH (field, pass->stages[nth]->outputs) {
        if (is_read_after(self, pass, nth, *field)) *live += words_of(self, *field);
        uint32_t stored = patch_stores(pass, nth) ? self->lowered->planned->shapes[*field].layout.bytes : 0;
        needs->bytes += stored;
        needs->stored_bytes += stored;
    }
    needs->ops += summary->ops;
    needs->borrowed_words += shifted;
    if (!nth || !pass->stages[nth]->resembles || pass->stages[0]->kernel->axes == IR_MAX_AXES)
        needs->written_ops += ir_size(&pass->stages[nth]->body->body);
}

static uint32_t rows_for(const chain_model *self, pass_needs needs, const patch_shape *pass) {
    uint32_t subgroups = pass->subgroups;
    const lower_target *target = self->lowered->target;
    // A ghost row also has what is borrowed for it, and computed from it.
    uint32_t spare = HELD_WORDS / pass->columns - MIN(needs.ghost_words * 3 / 2, HELD_WORDS / pass->columns);
    uint64_t rows = MIN(spare / MAX(needs.live_words, 1), MOST_WRITTEN_OPS / pass->columns / (needs.written_ops + 1));
    size_t row_bytes = sizeof(int32_t) * subgroups * patch_width(pass);
    size_t room = target->shared_bytes * 3 / 4 / row_bytes, fitting = MIN(room, MOST_SHOWN_BYTES / row_bytes);
    if (!target->has_shuffles)
        rows = MIN(rows, MIN(fitting / MAX(needs.shifted_words, 1), room / MAX(needs.shown_words, 1)));
    else if (needs.ghost_words > fitting || needs.shown_words > room)
        rows = 0;
    return (uint32_t)MIN(rows, patch_width(pass) / subgroups);
}

// One stage has little halo to save, so its rows are only as many as compile quickly.
static uint32_t useful_rows(pass_needs needs, const patch_shape *pass) {
    if (patch_is_strip(pass)) return 1;
    if (pass->count > 1) return PATCH_MOST_ROWS;
    if (needs.written_ops > LARGEST_LONE_OPS) return 0;
    return needs.written_ops > LARGE_LONE_OPS ? MAX(PATCH_LONE_ROWS / 2, needs.margin) : PATCH_LONE_ROWS;
}

// Each of its two planes has its own code and workgroup memory, of which two fifths may be for gathering stores.
static bool fits_steady_loop(const chain_model *self, pass_needs needs, const patch_shape *pass) {
    const lower_target *target = self->lowered->target;
    size_t shown = sizeof(int32_t) * pass->subgroups * patch_width(pass) * needs.shown_words
                   * (target->has_shuffles ? 1 : pass->rows);
    return 2 * shown <= target->shared_bytes / 5 * 3
           && 3 * needs.written_ops * pass->columns * pass->rows <= MOST_WRITTEN_OPS;
}

// Returns how many cells it computes for each that it keeps, which is infinite if the stages fit no patch.
static double shape_patch(chain_model *self, pass_needs needs, patch_shape *pass) {
    const plan_stage *stage = pass->stages[0];
    plan_extent class = self->class;
    // Small patches fit a narrow field, and spread a small one over more multiprocessors.
    bool is_small = stage->kernel->axes == PLAN_TILED_AXES && pass->count > 1 && (class.narrow || class.small);
    if (is_small) pass->columns = PLAN_SLIM_SIDE / TEAM_SUBGROUP;
    if ((is_small ? class.slim : class.narrow) || (class.low && !patch_is_strip(pass)) || !find_halo(self, pass))
        return INFINITY;
    pass->subgroups = PATCH_SUBGROUPS;
    if (stage->kernel->axes == IR_MAX_AXES) {
        needs.live_words += find_planes(self, pass);
        pass->subgroups *= self->lowered->target->most_lanes >= 2 * GPU_LANES ? 2 : 1;
    }
    pass->rows = MIN(rows_for(self, needs, pass), useful_rows(needs, pass));
    pass->has_steady_loop = fits_steady_loop(self, needs, pass);
    uint32_t width = patch_width(pass), height = pass->rows * pass->subgroups;
    if (pass->rows < MAX(needs.margin, 1) || 2 * pass->halo[0] >= width || 2 * pass->halo[1] >= height) return INFINITY;
    return (double)width / (width - 2 * pass->halo[0]) * height / (height - 2 * pass->halo[1]);
}

// A halo is not stored, and the cache has it at about half the price.
static double cost_in_patch(pass_needs needs, double overlap) {
    uint64_t for_halo = (needs.bytes - needs.stored_bytes) * OPS_PER_BYTE / 2;
    uint64_t ops =
        OPS_PER_PASS + needs.ops + needs.borrowed_words * OPS_PER_BORROWED_WORD + needs.gathers * OPS_PER_GATHER;
    double moving = (double)(needs.bytes * OPS_PER_BYTE) + (double)for_halo * (overlap - 1);
    return moving + (double)ops * overlap - MIN(moving, (double)ops * overlap) / HIDDEN_SHARE;
}

double chain_model_try(chain_model *self, size_t first, size_t count, patch_shape *pass) {
    *pass = (patch_shape){.stages = self->step->stages.items + first,
                          .count = count,
                          .tiling = self->step->tiling,
                          .last_reader = self->last_reader,
                          .first = first,
                          .is_held = self->is_held,
                          .columns = PATCH_MOST_COLUMNS,
                          .is_last = first + count == self->step->stages.count};
    pass_needs needs = {0};
    uint32_t live = 0;
    for (size_t i = 0; i < count; i++) count_stage(self, pass, i, &live, &needs);
    uint64_t moving = needs.bytes * OPS_PER_BYTE, loading = needs.held_reads * OPS_PER_LOAD;
    double overlap = shape_patch(self, needs, pass);
    double in_patch = isinf(overlap) ? overlap : cost_in_patch(needs, overlap);
    double as_map = count == 1 ? (double)(MAX(moving, loading) + needs.ops + OPS_PER_PASS) : INFINITY;
    if (as_map <= in_patch) pass->rows = 0;
    return MIN(as_map, in_patch) + (self->class.small ? SMALL_LAUNCH_OPS : 0);
}

chain_model *chain_model_new(lowering *lowered, const plan_step *step) {
    size_t fields = lowered->planned->graph->fields.count, count = step->stages.count;
    chain_model *self = NEW(lowered->memory, chain_model);
    *self = (chain_model){.lowered = lowered,
                          .step = step,
                          .class = lowered->planned->graph->extents.items[step->stages.items[0]->domain],
                          .summaries = NEW_ARRAY(lowered->memory, stage_summary, count),
                          .last_reader = NEW_ARRAY(lowered->memory, size_t, fields),
                          .is_held = NEW_ARRAY(lowered->memory, bool, fields),
                          .reach = (void *)NEW_ARRAY(lowered->memory, uint32_t, fields *IR_MAX_AXES),
                          .planes = NEW_ARRAY(lowered->memory, patch_ring, fields)};
    for (size_t field = 0; field < fields; field++) self->is_held[field] = true;
    for (; self->current < count; self->current++) {
        const ir_function *body = step->stages.items[self->current]->body;
        self->summaries[self->current].on_data = NEW_ARRAY(lowered->memory, bool, body->value_count);
        ir_any(&body->body, summarize_op, self);
    }
    return self;
}

const size_t *chain_model_last_readers(const chain_model *self) { return self->last_reader; }
