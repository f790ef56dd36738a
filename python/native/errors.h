// errors.h: the package's exceptions. Each function that raises one returns false.
#pragma once

#include <Python.h>

#include "isobit.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef enum { ERROR_BASE, ERROR_COMPILE, ERROR_RUN, ERROR_ARGUMENT, ERROR_MEMORY, ERROR_CANCELLED } error_kind;

bool errors_add(PyObject *module);
bool errors_are_raised(error_kind kind); // whether the current exception is one

// The format is that of PyUnicode_FromFormat().
bool errors_raise(error_kind kind, const char *format, ...);
// Raises this thread's last failure on the context: as the exception that its status stands for, or as `kind`.
bool errors_raise_failure(const isobit_context *context);
bool errors_raise_failure_as(error_kind kind, const isobit_context *context);

// An argument as messages name it, like input `photo`.
typedef struct {
    const char *kind, *name;
} subject;

// Both raise an ArgumentError. The first says "{what} must be {wanted}, not {the value's type}".
bool errors_refuse_type(subject what, const char *wanted, PyObject *value);
// The second takes the current exception as its cause and its text, unless that is one like KeyboardInterrupt.
bool errors_blame(subject what);
