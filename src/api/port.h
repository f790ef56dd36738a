// port.h: the caller's arrays as the values of a scene's ports. `what` is the text of a label.
#pragma once

#include "api/program.h"

// "input `photo`", for messages.
typedef struct {
    char text[128];
} api_label;

api_label api_label_of(const char *kind, const char *name);

// Whether the array is valid, and has the port's axes and then those of its element.
bool api_check_shape(api_call *call, const isobit_array *array, const isobit_port *port, const char *what);
bool api_check_extent(api_call *call, ir_extent extent, uint32_t axes, const char *what);
// Makes both checks, and gives the extent of the field that the array holds.
bool api_array_extent(api_call *call, const isobit_array *array, const isobit_port *port, const char *what,
                      ir_extent *extent);
bool api_refuse_extent(api_call *call, const isobit_array *array, const isobit_port *port, const char *what,
                       ir_extent wanted);

// Converts the array into a new buffer for `value`, which has its extent. The caller drops it even after a failure.
bool api_copy_array(api_call *call, runtime *owner, const isobit_array *array, ir_layout layout, const char *what,
                    job_field *value);
