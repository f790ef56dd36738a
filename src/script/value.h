// value.h: values at run time. A value is eight bytes with no tag, because the code knows its type. Objects are
// counted, and one is changed only through its only reference. Their heap lists them all, so that a trap frees them
// without asking who held what. Allocation never returns NULL: it leaves through the memory guard.
#pragma once

#include "runtime/buffer.h"
#include "script/type.h"

typedef struct script_object script_object;

typedef union {
    ir_scalar scalar; // a Bool, an Int or an F64
    int64_t i;
    script_object *object; // NULL once it has been moved away
    void *pointer;
} script_value;

struct script_object {
    script_object *older, **link; // `link` is the heap's pointer to this one
    size_t references;
    const script_type *type;
    size_t count, capacity; // of a Str in bytes, else in items. A DevBuf counts its elements
    script_value items[];   // a Str's bytes; a DevBuf's script_storage
};

typedef struct {
    buffer *memory;
    void *filling;       // the buffer's bytes, while the host writes them
    int64_t misfit;      // the first element that was out of range, or -1
    script_value excess; // its value
} script_storage;

typedef struct {
    script_object *newest;
} script_heap; // a zeroed one is empty

void script_heap_clear(script_heap *heap);

// Empty, with room for `capacity` items or bytes.
script_object *script_object_new(script_heap *heap, const script_type *type, size_t capacity);
void script_destroy(script_object *object);

static inline script_object *script_retain(script_object *object) {
    object->references++;
    return object;
}
static inline void script_release(script_object *object) {
    if (object && !--object->references) script_destroy(object);
}

static inline const script_type *script_item_type(const script_object *object, size_t index) {
    return object->type->parts[object->type->kind == SCRIPT_LIST ? 0 : index];
}
static inline char *script_bytes(const script_object *text) { return (char *)text->items; }
static inline script_storage *script_storage_of(const script_object *handle) { return (script_storage *)handle->items; }

script_object *script_regrow(script_heap *heap, script_object *object, size_t extra);
// Makes *place the only reference to its object, by copying if need be, with room for `extra` more.
static inline script_object *script_own(script_heap *heap, script_value *place, size_t extra) {
    script_object *object = place->object;
    if (object->references == 1 && object->capacity - object->count >= extra) return object;
    return place->object = script_regrow(heap, object, extra);
}

void script_append_bytes(script_heap *heap, script_value *text, const char *bytes, size_t size);
// Appends the first `count` items of a list, or bytes of a Str, to another.
void script_append_items(script_heap *heap, script_value *to, const script_object *from, size_t count);
