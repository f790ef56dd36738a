// field.h: a result in the caller's hands. Its buffer is never borrowed, and no job writes it again.
#pragma once

#include "api/program.h"

struct isobit_field {
    atomic_size_t references;
    api_program *program;
    const field_shape *shape;
    job_field value;
    isobit_field_info info;
    atomic_bool is_exposed; // the caller has its address on a device
};

// Takes references of its own to the program and the value. NULL after reporting why.
isobit_field *api_field_new(api_program *program, const isobit_port *port, const field_shape *shape, job_field value,
                            diag_list *diags);
