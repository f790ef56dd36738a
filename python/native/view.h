// view.h: a Python object's numbers as an isobit_array, without a copy. An open view needs nothing of Python, and stays
// valid whatever other threads do to the object's shape or references.
#pragma once

#include "errors.h"

enum { VIEW_MAX_RANK = 64 };
// DLPack's number for CUDA's legacy stream. A context's stream keeps in order with that one, where most producers are
// and need then record no event.
enum { VIEW_STREAM = 1 };

// A zeroed view is closed. It remembers the last dtype and producer, so keep one for each place where an array is
// passed.
typedef struct {
    isobit_array array;
    bool is_writable;
    bool has_changed;       // `array` may differ from what it was when the user of the view cleared this
    PyObject *holder;       // of the memory, while the view is open
    PyObject *dtype;        // that `parts` describe, if they came from NumPy
    PyObject *names;        // of its members, as bytes
    uint64_t tensor_kind;   // the type and device that `array` describes, if they came by DLPack; else 0
    PyTypeObject *producer; // of the last array that came by DLPack
    const void *exchange;   // its table of C functions, or NULL
    isobit_part *parts;
    int64_t shape[VIEW_MAX_RANK], strides[VIEW_MAX_RANK];
} view;

// A view that fails to open is closed.
// The context's stream is made to wait for an array on a GPU.
bool view_open(view *self, PyObject *value, subject what, isobit_context *context);
bool view_open_writable(view *self, PyObject *value, subject what, isobit_context *context);
static inline void view_close(view *self) { Py_CLEAR(self->holder); }
void view_free(view *self);

// A short cut for a NumPy array with the view's last dtype: if that is `scalar` and the array is dense, aligned and, if
// need be, writable, gives its memory as an argument. The view stays closed, so the caller must hold the array.
bool view_peek(const view *self, PyObject *value, const isobit_parameter *slice, isobit_argument *argument);

// For the readers of each protocol. `kind` is NumPy's letter, or 'B' for bfloat16. Each raises an exception if it
// fails.
bool view_set_place(view *self, void *data, int rank, bool has_strides);
static inline void view_set_axis(view *self, int axis, int64_t side, int64_t stride) {
    self->has_changed |= self->shape[axis] != side || self->strides[axis] != stride;
    self->shape[axis] = side;
    self->strides[axis] = stride;
}
bool view_set_part_count(view *self, size_t count);
bool view_find_scalar(int kind, size_t bytes, isobit_scalar *scalar);
// The capsule of a value whose type is the view's `producer`, with no Python code of ours. NULL with no exception
// leaves the value, and the wording of its faults, to the general way.
PyObject *view_export_again(const view *self, PyObject *value);
bool view_note_producer(view *self, PyObject *value);
bool view_read_dlpack(view *self, PyObject *capsule);
