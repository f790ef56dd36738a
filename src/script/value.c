// value.c: the heap. Nothing here recurses, because records and closures can nest to any depth.
#include "script/value.h"

#include <stdlib.h>
#include <string.h>

static size_t item_bytes(const script_type *type) { return type->kind == SCRIPT_STR ? 1 : sizeof(script_value); }

static size_t object_bytes(const script_type *type, size_t capacity) {
    size_t bytes;
    if (__builtin_mul_overflow(capacity, item_bytes(type), &bytes)) memory_exhausted(SIZE_MAX);
    if (bytes > PTRDIFF_MAX / 2) memory_exhausted(bytes);
    return sizeof(script_object) + bytes;
}

// Points an object's neighbours at it.
static script_object *attach(script_object *object) {
    *object->link = object;
    if (object->older) object->older->link = &object->older;
    return object;
}

static void detach(script_object *object) {
    *object->link = object->older;
    if (object->older) object->older->link = object->link;
}

script_object *script_object_new(script_heap *heap, const script_type *type, size_t capacity) {
    size_t bytes = object_bytes(type, capacity);
    script_object *object = malloc(bytes);
    if (!object) memory_exhausted(bytes);
    *object = (script_object){heap->newest, &heap->newest, 1, type, 0, capacity};
    return attach(object);
}

static void free_object(script_object *object) {
    if (object->type->kind == SCRIPT_BUFFER) buffer_release(script_storage_of(object)->memory);
    free(object);
}

void script_heap_clear(script_heap *heap) {
    for (script_object *each = heap->newest, *older; each; each = older) {
        older = each->older;
        free_object(each);
    }
    heap->newest = NULL;
}

static bool may_hold_objects(const script_type *type) {
    return type->kind == SCRIPT_LIST ? script_is_object(type->parts[0]) : type->kind > SCRIPT_LIST;
}

// The objects that have yet to be freed are chained through `older`.
void script_destroy(script_object *object) {
    detach(object);
    object->older = NULL;
    while (object) {
        script_object *next = object->older;
        size_t count = may_hold_objects(object->type) ? object->count : 0;
        for (size_t i = 0; i < count; i++) {
            script_object *item = object->items[i].object;
            if (!script_is_object(script_item_type(object, i)) || --item->references) continue;
            detach(item);
            item->older = next;
            next = item;
        }
        free_object(object);
        object = next;
    }
}

static void copy_items(script_object *to, const script_object *from, size_t count) {
    size_t size = item_bytes(from->type);
    memcpy(script_bytes(to) + to->count * size, from->items, count * size);
    to->count += count;
    if (!may_hold_objects(from->type)) return;
    for (size_t i = 0; i < count; i++)
        if (script_is_object(script_item_type(from, i))) script_retain(from->items[i].object);
}

script_object *script_regrow(script_heap *heap, script_object *object, size_t extra) {
    size_t capacity = object->count + extra;
    if (object->references > 1) {
        script_object *copy = script_object_new(heap, object->type, capacity);
        copy_items(copy, object, object->count);
        object->references--;
        return copy;
    }
    capacity = MAX(capacity, object->count + object->count / 2 + 4);
    size_t bytes = object_bytes(object->type, capacity);
    script_object *grown = realloc(object, bytes);
    if (!grown) memory_exhausted(bytes);
    grown->capacity = capacity;
    return attach(grown);
}

void script_append_bytes(script_heap *heap, script_value *text, const char *bytes, size_t size) {
    script_object *object = script_own(heap, text, size);
    memcpy(script_bytes(object) + object->count, bytes, size);
    object->count += size;
}

void script_append_items(script_heap *heap, script_value *to, const script_object *from, size_t count) {
    copy_items(script_own(heap, to, count), from, count);
}
