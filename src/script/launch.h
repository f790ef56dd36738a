// launch.h: one launch of a grid kernel, from its arguments to its job. All that a kernel needs is prepared once, so a
// launch on buffers or on the caller's memory allocates nothing and looks nothing up.
#pragma once

#include "ir/machine.h"
#include "script/device.h"

typedef enum {
    SCRIPT_ARGUMENT_SCALAR, // a Bool, an Int or an F64
    SCRIPT_ARGUMENT_BUFFER, // of the slice's type
    SCRIPT_ARGUMENT_MEMORY, // aligned scalars of the slice's type, which a &mut slice updates
    SCRIPT_ARGUMENT_LIST,   // Ints or F64s, which are converted, and converted back for a &mut slice
} script_argument_kind;

typedef struct {
    script_argument_kind kind;
    union {
        ir_scalar scalar;
        buffer *memory;
        void *data;
    };
    size_t count;   // of a slice's elements
    bool on_device; // the memory is on the CUDA device
} script_argument;

typedef struct {
    script_device *device;
    const grid_kernel *kernel;
    script_argument *arguments; // one for each parameter; the caller sets them before each launch

    ir_machine *prelude;
    ir_scalar *params;
    job work;
    bool has_domain; // whether the prelude has passed for these params and extents
    // By port.
    ir_field *extents;
    job_field *fields;
    buffer **views;  // over whatever memory the launch is given
    buffer **copies; // of lists, and over device memory, during a launch
} script_launcher;

// It lasts as long as the device.
script_launcher *script_launcher_for(script_device *device, const grid_kernel *kernel);

// With buffers alone the run is queued; otherwise it has finished on return. A pending trap wins over a failure of the
// launch's own checks, which name `where`.
bool script_launch(script_launcher *self, source_span where, diag_list *diags);
// Runs to the end whether or not a trap is pending, and leaves that as it is. Every slice is a buffer.
bool script_launch_aside(script_launcher *self, source_span where, diag_list *diags);
// Reports that the memory of two arguments, given by their places, overlaps.
bool script_refuse_overlap(const grid_kernel *kernel, size_t earlier, size_t later, diag_list *diags);
