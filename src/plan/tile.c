// tile.c: finds chains of maps over one large extent, in which each reads the earlier ones only at constant offsets.
// Such a chain runs as one step, a row of each stage at a time; the fields inside it are rings of a few rows.
#include "analysis/affine.h"
#include "analysis/interval.h"
#include "passes/rewrite.h"
#include "plan/planner.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_BODIES = 8,     // that differ
    LONE_NEIGHBOURS = 4, // scalars, that a single stage reads at an offset
    MOST_REACH = 64,
    MOST_REACH_ACROSS = 3, // on a CPU, a volume's tile is only a few rows thick
    MOST_COLUMN_BYTES = 1024,
    LARGEST_WRAPPED_OFFSET = 4, // a tiled extent has no shorter side, so one period always covers it
};

typedef struct {
    planner *planning;
    plan_stage **stages;
    size_t count;
    plan_tiling *tiling;
    size_t *last_reader; // per field: among all the stages, counted from the chain's first
    bool clamps[IR_MAX_AXES];
    const char *obstacle;
} chain;

static bool is_inside(const chain *self, uint32_t field) { return self->tiling->rings[field].depth > 0; }

static bool match_axis(const chain *self, const plan_stage *stage, const ir_value *read, uint32_t axis,
                       ir_shift *shift) {
    if (!ir_match_shift(read->operands[axis], shift) || shift->axis != axis) return false;
    if (!shift->period) return true;
    uint32_t side = plan_side_scalar(self->planning->graph, stage->domain, axis);
    bool is_wide = self->planning->graph->extents.items[stage->domain].wide || stage->kernel->axes == 1;
    return shift->period->op == IR_PARAM && shift->period->index == side
           && llabs(shift->offset) <= LARGEST_WRAPPED_OFFSET && (!is_wide || self->planning->made->is_for_gpu);
}

static void note_border(chain *self, plan_ring *ring, ir_shift shift) {
    if (!shift.offset) return;
    bool wraps = shift.period, mixes;
    if (shift.axis == PLAN_ALONG) {
        mixes = ring->margin && ring->wraps != wraps;
        ring->wraps = wraps;
        ring->margin = MAX(ring->margin, (uint32_t)llabs(shift.offset));
        self->tiling->whole_rows |= wraps;
    } else {
        bool *all_wrap = shift.axis == PLAN_DOWN ? &self->tiling->wraps_rows : &self->tiling->wraps_across;
        *all_wrap |= wraps;
        self->clamps[shift.axis] |= !wraps;
        mixes = *all_wrap && self->clamps[shift.axis];
    }
    if (mixes) self->obstacle = "its readers both clamp and wrap";
}

// A clamped read may fall back as far as the reader's own position, so that is always within reach.
static void note_read(void *context, const plan_stage *stage, const ir_function *function, const ir_value *read) {
    (void)function;
    chain *self = context;
    if (!is_inside(self, read->index)) return;
    plan_ring *ring = &self->tiling->rings[read->index];
    plan_stage *producer = self->planning->producers[read->index];
    for (uint32_t axis = 0; axis < read->operand_count; axis++) {
        ir_shift shift;
        if (!match_axis(self, stage, read, axis, &shift)) {
            self->obstacle = "it is read at an address that is no constant offset";
            return;
        }
        shift.axis = plan_tile_axis(read->operand_count, axis);
        note_border(self, ring, shift);
        plan_reach *reach = &producer->reach[shift.axis], readers = stage->reach[shift.axis];
        reach->low = MIN(reach->low, readers.low + (int32_t)MIN(shift.offset, 0));
        reach->high = MAX(reach->high, readers.high + (int32_t)MAX(shift.offset, 0));
        if (shift.axis == PLAN_DOWN) ring->oldest = MIN(ring->oldest, readers.high + (int32_t)MIN(shift.offset, 0));
    }
}

// Integers whose range is known take less room, and keep that range for the stage that loads them.
static ir_storage narrowest_storage(const ir_value *scalar, ir_storage declared) {
    static const ir_storage narrow[] = {IR_AS_U8, IR_AS_I8, IR_AS_U16, IR_AS_I16};
    for (size_t i = 0; scalar->type == IR_I32 && i < COUNT_OF(narrow); i++)
        if (interval_within(interval_at_best(scalar), interval_of_storage(narrow[i]))) return narrow[i];
    return declared;
}

static void size_rings(chain *self, arena *memory, const plan_stage *stage) {
    const plan *made = self->planning->made;
    ir_value **scalars = stage->body->body.yields.items;
    VEC_EACH (field, stage->outputs) {
        plan_ring *ring = &self->tiling->rings[*field];
        ring->depth = (uint32_t)(stage->reach[PLAN_DOWN].high - MIN(ring->oldest, stage->reach[PLAN_DOWN].high)) + 1;
        interval all = {0, 1};
        for (size_t i = 0; i < made->shapes[*field].layout.count; i++)
            all = interval_union(all, interval_at_best(scalars[i]));
        if (all.low == 0 && all.high < INT8_MAX)
            ring->mask = (int32_t)(UINT32_MAX >> __builtin_clz((uint32_t)all.high));
        ir_storage *storages = NEW_ARRAY(memory, ir_storage, made->shapes[*field].layout.count);
        for (size_t i = 0; i < made->shapes[*field].layout.count; i++)
            storages[i] = narrowest_storage(*scalars++, made->shapes[*field].layout.parts[i].storage);
        ring->layout = ir_layout_new(memory, storages, made->shapes[*field].layout.count);
        self->tiling->column_bytes += ring->depth * ring->layout.bytes;
    }
}

static bool escapes(const chain *self, uint32_t field) {
    return self->planning->graph->fields.items[field].kept || self->last_reader[field] >= self->count;
}

// Lays out the first `count` stages as one chain, or sets the obstacle.
static void lay_out(chain *self, arena *memory) {
    plan_ring *rings = NEW_ARRAY(memory, plan_ring, self->planning->graph->fields.count);
    self->tiling = NEW(memory, plan_tiling);
    *self->tiling = (plan_tiling){.rings = rings};
    memset(self->clamps, 0, sizeof self->clamps);
    self->obstacle = NULL;
    for (size_t i = 0; i < self->count; i++) {
        memset(self->stages[i]->reach, 0, sizeof self->stages[i]->reach);
        if (i + 1 == self->count) break;
        VEC_EACH (field, self->stages[i]->outputs) {
            if (escapes(self, *field)) self->obstacle = "its output is needed after the chain";
            rings[*field] = (plan_ring){.depth = 1, .oldest = INT32_MAX};
        }
    }
    for (size_t i = self->count; i-- && !self->obstacle;) plan_each_read(self->stages[i], note_read, self);
    for (size_t i = 0; i + 1 < self->count && !self->obstacle; i++) {
        size_rings(self, memory, self->stages[i]);
        for (size_t axis = 0; axis < IR_MAX_AXES; axis++) {
            plan_reach *all = &self->tiling->reach[axis], own = self->stages[i]->reach[axis];
            *all = (plan_reach){MIN(all->low, own.low), MAX(all->high, own.high)};
            bool is_thin = axis == PLAN_ACROSS && !self->planning->made->is_for_gpu;
            if (MAX(-all->low, all->high) > (is_thin ? MOST_REACH_ACROSS : MOST_REACH))
                self->obstacle = "the halo would be too wide";
        }
    }
    if (self->tiling->column_bytes > MOST_COLUMN_BYTES) self->obstacle = "the rows would not fit in the cache";
}

static bool number_by_use(rewriter *r, const ir_value *op) {
    if (op->op != IR_READ && op->op != IR_PARAM) return false;
    plan_stage *stage = r->context;
    plan_numbers *used = op->op == IR_READ ? &stage->reads : &stage->params;
    ir_value numbered = *op;
    numbered.index = plan_place_among(*used, op->index);
    if (numbered.index == used->count) VEC_PUSH(r->source->memory, used, op->index);
    return rewrite_set(r, op, ir_emit(r->b, numbered, rewrite_operands(r, op), op->operand_count));
}

// The body's text with its fields and scalars numbered in order of use, which `reads` and `params` then list.
static const char *text_of_body(arena *memory, plan_stage *stage) {
    ir_builder b = ir_builder_new(memory);
    stage->reads = stage->params = (plan_numbers){0};
    rewriter r = rewrite_begin(&b, stage->body, number_by_use, stage);
    text_buffer text = {.memory = memory};
    ir_print(&text, rewrite_whole(&r));
    return text_string(&text);
}

static bool are_alike(const chain *self, plan_numbers first, plan_numbers second) {
    if (first.count != second.count) return false;
    for (size_t i = 0; i < first.count; i++) {
        const plan_ring *x = &self->tiling->rings[first.items[i]], *y = &self->tiling->rings[second.items[i]];
        if (first.items[i] != second.items[i]
            && !(x->depth && y->depth && x->wraps == y->wraps && x->mask == y->mask
                 && ir_layout_equal(x->layout, y->layout)))
            return false;
    }
    return true;
}

// Marks the stages that can share the code of the one before. Returns how many cannot.
static size_t find_repeats(const chain *self, const char *const *texts) {
    size_t bodies = self->count;
    for (size_t i = 1; i < self->count; i++) {
        plan_stage *stage = self->stages[i], *before = self->stages[i - 1];
        stage->resembles = !strcmp(texts[i], texts[i - 1]) && are_alike(self, stage->reads, before->reads)
                           && are_alike(self, stage->outputs, before->outputs);
        bodies -= stage->resembles;
    }
    self->stages[0]->resembles = false;
    return bodies;
}

// Lanes beside a tile compute on whatever they find, so a body must not have a loop that this could prolong.
static const char *unsuitable(const planner *self, const plan_stage *stage, const plan_stage *first) {
    plan_extent class = self->graph->extents.items[stage->domain];
    if (stage->kernel->mode != IR_MODE_MAP || stage->domain != first->domain
        || stage->kernel->axes != first->kernel->axes)
        return "its reader is no map over the same extent";
    bool is_short = class.small && (stage->kernel->axes > 1 || !self->made->is_for_gpu);
    if (class.empty || class.thin || (class.low && (is_short || stage->kernel->axes == IR_MAX_AXES)))
        return "the field is too thin or short";
    return ir_contains(&stage->body->body, IR_LOOP) ? "a body has a loop" : NULL;
}

typedef struct {
    size_t *last_reader;
    size_t reader;
} reading;

static void note_reader(void *context, uint32_t field) {
    const reading *self = context;
    self->last_reader[field] = self->reader;
}

static void note_reader_of_read(void *context, const plan_stage *stage, const ir_function *function,
                                const ir_value *read) {
    (void)stage, (void)function;
    note_reader(context, read->index);
}

static bool counts_enough_neighbours(const ir_value *op, void *count) {
    ir_shift shift;
    for (size_t axis = 0; op->op == IR_READ && axis < op->operand_count; axis++)
        if (ir_match_shift(op->operands[axis], &shift) && shift.offset) return ++*(size_t *)count == LONE_NEIGHBOURS;
    return false;
}

// A GPU may run it as a chain of one, whose neighbours come from registers.
static const plan_tiling *tile_alone(planner *self, plan_stage *stage) {
    if (!self->made->is_for_gpu || !ir_any(&stage->body->body, counts_enough_neighbours, &(size_t){0})) return NULL;
    chain alone = {.planning = self, .stages = &stage, .count = 1};
    lay_out(&alone, self->memory);
    text_of_body(self->memory, stage);
    return alone.tiling;
}

size_t plan_tile(planner *self, plan_stage **stages, size_t count, const plan_tiling **tiling) {
    size_t longest = 0;
    while (longest < count && !(stages[0]->untiled = unsuitable(self, stages[longest], stages[0]))) longest++;
    if (longest == 1) *tiling = tile_alone(self, stages[0]);
    if (longest < 2) return 1;
    arena *scratch = arena_new(self->memory);
    chain trial = {
        .planning = self, .stages = stages, .last_reader = NEW_ARRAY(scratch, size_t, self->graph->fields.count)};
    for (reading all = {trial.last_reader, 0}; all.reader < count; all.reader++) {
        plan_each_read(stages[all.reader], note_reader_of_read, &all);
        plan_each_whole_input(self, stages[all.reader], note_reader, &all);
    }
    const char **texts = NEW_ARRAY(scratch, const char *, longest);
    for (trial.count = longest; trial.count > 1; trial.count--) {
        lay_out(&trial, scratch);
        for (size_t i = 0; !trial.obstacle && i < trial.count; i++)
            if (!texts[i]) texts[i] = text_of_body(scratch, stages[i]);
        if (!trial.obstacle && find_repeats(&trial, texts) > MOST_BODIES)
            trial.obstacle = "the code would be too large";
        if (!trial.obstacle) break;
    }
    if (!trial.obstacle) lay_out(&trial, self->memory);
    arena_free(scratch);
    stages[0]->untiled = trial.obstacle;
    *tiling = trial.obstacle ? tile_alone(self, stages[0]) : trial.tiling;
    return trial.count;
}
