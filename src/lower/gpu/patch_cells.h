// patch_cells.h: what the parts of a patch's launch share. A thread holds its cells of a field in a slot: the field's
// number, plus in a volume a multiple of the number of fields that says which plane it is, from the one being computed.
#pragma once

#include "lower/gpu/gather.h"
#include "lower/gpu/patch.h"

typedef uint32_t patch_margin[PLAN_TILED_AXES];

// A row of a field is one list, with a record for each column.
typedef struct {
    ir_list rows[PATCH_MOST_ROWS];
    bool is_shown; // by patch_show_early()
} held_field;

typedef struct {
    ir_value *coord, *is_owned;
} position;

typedef struct {
    lowering *lowered;
    ir_builder *b;
    const patch_shape *shape;
    team threads;
    bool is_aligned; // the width is a multiple of a thread's columns, so its row is one access
    ir_value *width;
    position columns[PATCH_MOST_COLUMNS], rows[PATCH_MOST_ROWS];
    ir_value *firsts[PLAN_TILED_AXES], *lengths[PLAN_TILED_AXES]; // of what the task owns
    ir_value *origins[PLAN_TILED_AXES];                           // of the whole patch

    // In a volume:
    ir_value *plane, *plane_start; // being computed or loaded, and its first element

    held_field **fields; // per slot
    table ghost_arrays;
    uint32_t ghost_set; // in a volume each stage has its own, for each plane of a trip
    bool ghosts_are_in_use;

    table borrowed;         // rows and records of other threads, in the stage that is being written
    patch_margin *margins;  // per slot, likewise
    plan_numbers slots;     // that it reads
    const bool *is_settled; // by the id of a check, likewise
    lower_run *run;         // that it stands for, or NULL
    int32_t row, column;
} patch;

static inline bool patch_is_volume(const patch *self) { return self->shape->planes; }
static inline uint32_t patch_fields(const patch *self) { return (uint32_t)self->lowered->planned->graph->fields.count; }
static inline uint32_t patch_slot(const patch *self, uint32_t field, int32_t plane) {
    return field + patch_fields(self) * (uint32_t)(plane > 0 ? 2 * plane - 1 : -2 * plane);
}
static inline ir_layout patch_layout(const patch *self, uint32_t slot) {
    return self->lowered->planned->shapes[slot % patch_fields(self)].layout;
}
static inline ir_list patch_record(const patch *self, uint32_t slot, ir_list row, size_t column) {
    size_t count = patch_layout(self, slot).count;
    return (ir_list){row.items + column * count, count, 0};
}
static inline void patch_append(const patch *self, ir_list *list, ir_list more) {
    VEC_EACH (value, more) VEC_PUSH(self->lowered->memory, list, *value);
}
ir_value *patch_element(const patch *self, size_t column, size_t row);
held_field *patch_load(const patch *self, uint32_t field);
held_field *patch_hold(patch *self, uint32_t field); // loads it unless it is held
// Asks for what the patch this many rows further down will load.
void patch_prefetch(const patch *self, uint32_t field, ir_value *rows);

typedef struct {
    uint32_t rows;   // of a subgroup, that are gathered at a time
    gathering *runs; // per output; without an array for one that is stored directly
} patch_outputs;
patch_outputs patch_begin_outputs(const patch *self, const plan_stage *stage);
void patch_store_row(const patch *self, const plan_stage *stage, patch_outputs outputs, size_t row); // each in turn

void patch_hold_inputs(patch *self, const plan_stage *stage);
void patch_show_early(patch *self, const plan_stage *stage); // the edges of those of its slots that are held
void patch_write_stage(patch *self, const plan_stage *stage, bool is_stored); // `is_settled` must be set
void patch_compute_stage(patch *self, const plan_stage *stage, bool is_stored);
// Without an initial value, any will do.
held_field *patch_carry(const patch *self, ir_region loop, uint32_t field, const held_field *initial);
void patch_yield(const patch *self, const held_field *held);
held_field *patch_take(const patch *self, uint32_t field, ir_value ***results); // what was yielded, and moves past it

// Moves through the task's planes. Returns, in the setup, how many tasks share each patch's planes.
ir_value *patch_run_planes(patch *whole, ir_value *nth, ir_value *host_patches);
