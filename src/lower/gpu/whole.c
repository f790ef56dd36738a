// whole.c: a chain over so few elements that launches would be its cost. One workgroup runs all of it, with the inner
// fields in its memory. A stage stores only once all its elements have been computed, so it may overwrite what it read,
// and the passes of a repeated node are then one loop.
#include "lower/gpu/patch.h"

enum { MOST_LANES = 1024, DEPTH = 4, MOST_STAGE_OPS = 500, MOST_RUNS = 8, MANY_STAGES = 8 };

typedef struct {
    lower_records records;
    ir_layout layout;
    size_t last_reader;
} room;

typedef struct {
    lowering *lowered;
    const plan_step *step;
    room **rooms; // per field; NULL outside the chain
    uint32_t lanes;
    lower_place places[DEPTH];
    ir_value *slots[DEPTH];
} whole;

// Returns the bytes that they take for each element.
static size_t assign_rooms(whole *self, const size_t *last_reader) {
    arena *memory = self->lowered->memory;
    VEC(room *) all = {0};
    size_t bytes = 0;
    for (size_t nth = 0; nth + 1 < self->step->stages.count; nth++) {
        VEC_EACH (field, self->step->stages.items[nth]->outputs) {
            ir_layout layout = self->step->tiling->rings[*field].layout;
            room **own = &self->rooms[*field];
            VEC_EACH (known, all)
                if (!*own && (*known)->last_reader <= nth && ir_layout_equal((*known)->layout, layout)) *own = *known;
            if (!*own) {
                VEC_PUSH(memory, &all, *own = NEW(memory, room));
                bytes += layout.bytes;
            }
            **own = (room){.layout = layout, .last_reader = MAX(last_reader[*field], nth + 1)};
        }
    }
    return bytes;
}

static lower_records records_of(const whole *self, uint32_t field) {
    lowering *lowered = self->lowered;
    room *own = self->rooms[field];
    if (own->records.count) return own->records;
    own->records =
        (lower_records){NEW_ARRAY(lowered->memory, const ir_array *, own->layout.count), own->layout.count, true};
    for (size_t i = 0; i < own->layout.count; i++) {
        ir_layout scalar = ir_layout_new(lowered->memory, &own->layout.parts[i].storage, 1);
        own->records.arrays[i] =
            ir_array_new(&lowered->code, (ir_array){IR_SPACE_SHARED, scalar, .length = self->lanes * DEPTH});
    }
    return own->records;
}

static bool read_inner(rewriter *r, const ir_value *op) {
    const lower_place *place = r->context;
    const whole *self = place->context;
    if (op->op != IR_READ || !self->rooms[op->index]) return false;
    ir_value **coords = rewrite_operands(r, op);
    for (uint32_t axis = 0; axis < op->operand_count; axis++)
        coords[axis] = lower_clamp(r->b, coords[axis], lower_side(self->lowered, place->extent, axis, IR_I32));
    ir_value *address = lower_address(self->lowered, place->extent, coords, op->operand_count, NULL);
    return rewrite_set(r, op, ir_load(r->b, records_of(self, op->index).arrays[op->part], address, 0));
}

static void run_inner_stage(const whole *self, lower_run *run) {
    lowering *lowered = self->lowered;
    const plan_stage *stage = run->stages[0];
    ir_list results[DEPTH];
    for (size_t i = 0; i < DEPTH; i++) {
        lower_place place = self->places[i];
        place.run = run;
        results[i] = lower_inline(&place, stage->body, NULL);
    }
    lower_barrier(&lowered->code);
    for (size_t i = 0; i < DEPTH; i++) {
        VEC_EACH (scalar, results[i]) *scalar = plan_unstored(*scalar);
        VEC_EACH (field, stage->outputs) {
            lower_store_all(lowered, records_of(self, *field), self->slots[i], results[i].items);
            results[i].items += self->rooms[*field]->layout.count;
        }
    }
    lower_barrier(&lowered->code);
}

static bool have_same_rooms(const whole *self, plan_numbers first, plan_numbers second) {
    for (size_t i = 0; i < first.count; i++)
        if (self->rooms[first.items[i]] != self->rooms[second.items[i]]) return false;
    return true;
}

static bool continues_run(const whole *self, const plan_stage *before, const plan_stage *stage) {
    return stage->resembles && have_same_rooms(self, before->reads, stage->reads)
           && have_same_rooms(self, before->outputs, stage->outputs);
}

// Threads beyond the last element compute it again.
static lower_place place_of(whole *self, ir_value *slot, ir_value *host_count) {
    lowering *lowered = self->lowered;
    const plan_stage *stage = self->step->stages.items[0];
    ir_value *element = lower_clamp(&lowered->code, slot, lower_pass(lowered, host_count, IR_I32));
    lower_place place = lower_place_within(lowered, stage->domain, stage->kernel->axes, element);
    place.hook = read_inner;
    place.context = self;
    return place;
}

static void store_element(const whole *self, const lower_place *place) {
    const plan_stage *last = self->step->stages.items[self->step->stages.count - 1];
    lower_store_outputs(self->lowered, last, place->element, lower_inline(place, last->body, NULL).items);
}

// After many stages its time hardly counts, and a loop compiles sooner.
static void run_last_stage(whole *self, ir_value *host_count) {
    ir_builder *b = &self->lowered->code;
    if (self->step->stages.count < MANY_STAGES) {
        for (size_t i = 0; i < DEPTH; i++) store_element(self, &self->places[i]);
        return;
    }
    ir_region each = lower_begin_bounded_loop(b, lower_opaque(self->lowered, DEPTH));
    lower_place place = place_of(self, lower_scaled(b, ir_region_index(each), self->lanes, self->slots[0]), host_count);
    store_element(self, &place);
    ir_end(b, each);
}

ir_value *lower_whole_chain(lowering *lowered, const plan_step *step, const size_t *last_reader) {
    plan_stage *const *stages = step->stages.items, *last = stages[step->stages.count - 1];
    whole self = {.lowered = lowered,
                  .step = step,
                  .rooms = NEW_ARRAY(lowered->memory, room *, lowered->planned->graph->fields.count),
                  .lanes = MIN(MOST_LANES, lowered->target->most_lanes)};
    if (assign_rooms(&self, last_reader) * self.lanes * DEPTH > lowered->target->shared_bytes / 2) return NULL;
    size_t runs = 1;
    for (size_t i = 1; i < step->stages.count; i++) runs += !continues_run(&self, stages[i - 1], stages[i]);
    if (runs > MOST_RUNS) return NULL;
    VEC_EACH (stage, step->stages)
        if (ir_size(&(*stage)->body->body) > MOST_STAGE_OPS) return NULL;

    ir_value *count = lower_host_count(lowered, last->domain);
    team threads = team_begin(lowered, self.lanes);
    for (uint32_t i = 0; i < DEPTH; i++) {
        self.slots[i] = ir_binary_int(threads.b, IR_ADD, threads.thread, (int64_t)i * self.lanes);
        self.places[i] = place_of(&self, self.slots[i], count);
    }
    for (size_t first = 0, end = 1; end < step->stages.count; first = end++) {
        while (end + 1 < step->stages.count && continues_run(&self, stages[end - 1], stages[end])) end++;
        ir_value *passes = end - first > 1 ? lower_opaque(lowered, (int64_t)(end - first)) : ir_i32(threads.b, 1);
        lower_run run = {stages + first, end - first, .loop = lower_begin_bounded_loop(threads.b, passes)};
        run_inner_stage(&self, &run);
        ir_end(threads.b, run.loop);
    }
    run_last_stage(&self, count);
    ir_value *fits = ir_binary_int(&lowered->host, IR_LE, count, (int64_t)self.lanes * DEPTH);
    lower_note(lowered, "one workgroup runs the whole chain");
    team_end(&threads, ir_convert(&lowered->host, IR_I64, fits));
    return fits;
}
