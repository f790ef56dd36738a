// machine.h: runs compiled host code. Frames lie on the heap, so the depth of a script's recursion does not depend on
// the thread that runs it.
#pragma once

#include "script/code.h"
#include "script/script.h"
#include "script/walk.h"

// One run of `main` or of a test. Everything in it ends with its arena.
typedef struct {
    const script_program *program;
    script_device *device;
    script_output output;
    diag_list *diags;
    script_heap heap;
    script_walker walker;
    script_value *stack;
    size_t stack_size, depth;
} script_machine;

struct script_program {
    script_checked *checked;
    script_code code;
};

// machine.c

script_machine *script_machine_new(arena *memory, const script_program *program, script_device *device,
                                   script_output output, diag_list *diags);
// Consumes the arguments. After a failure the machine can only be freed.
bool script_machine_run(script_machine *self, const script_routine *routine, const script_value *arguments,
                        size_t count, script_value *result);

// machine_trap.c: each returns false

script_place script_place_of(const script_machine *self, const script_instruction *at);
bool script_trap_index(script_machine *self, const script_instruction *at, int64_t index, size_t length);
// For an op on Ints that has no result. A unary op ignores `right`.
bool script_trap_arithmetic(script_machine *self, const script_instruction *at, int64_t left, int64_t right);

// machine_device.c: the ops of their names

bool script_run_sum(script_machine *self, const script_instruction *at, script_value *frame);
bool script_run_launch(script_machine *self, const script_instruction *at, script_value *frame);
bool script_run_download(script_machine *self, const script_instruction *at, script_value *frame);
bool script_run_peek(script_machine *self, const script_instruction *at, script_value *frame);
bool script_run_allocate(script_machine *self, const script_instruction *at, script_value *frame);
bool script_run_put(script_machine *self, script_object *handle, const script_value *values, size_t count);
bool script_run_seal(script_machine *self, const script_instruction *at, const script_value *frame);
bool script_run_fill(script_machine *self, const script_instruction *at, script_value *frame, bool *filled);

static inline size_t script_range_length(script_value first, script_value end) {
    return end.i > first.i ? end.scalar.u - first.scalar.u : 0;
}
