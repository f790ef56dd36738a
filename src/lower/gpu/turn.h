// turn.h: a loop in which each thread walks along a row of its own, so that no two touch one line of the cache. Trips
// go in batches. The workgroup moves a batch of each row in turn, with neighbouring threads at neighbouring trips, and
// the row's owner finds it in workgroup memory. Only what every trip accesses is moved, so nothing new is touched.
#pragma once

#include "lower/gpu/gpu.h"
#include "lower/gpu/shelf.h"

typedef struct {
    const ir_value *access;
    ir_type type;
    bool is_common; // one row for all threads
    shelf starts, block;
    ir_value *start;
} turned_row;

typedef struct {
    const ir_value *loop;
    const ir_value *repeater; // a loop around it that walks the same rows in each trip, or NULL
    VEC(turned_row) rows;
    uint32_t batch; // trips
    ir_value *count, *phase;
    bool is_kept; // in the trips that are being written: the rows are there already, but for common ones
} turned_loop;

// The context of the rewriter.
typedef struct {
    arena *memory;
    uint32_t value_count, lanes, batch_bytes, loops;
    const bool *varies;
    bool *is_inner;      // by id: it is part of an innermost loop
    turned_loop **plans; // by id
    const turned_loop *current;
    ir_value *thread, *is_active;
    shelves room;
} turner;

// turn_batches.c. All threads of the workgroup must reach the loop.
bool turn_loop(rewriter *r, turned_loop *turned);
bool turn_access(rewriter *r, const ir_value *op); // of the current loop; false if it is not one of its rows
