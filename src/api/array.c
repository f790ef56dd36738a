// array.c: what the description of an array says: whether it is valid, whether it is dense, and where its items lie.
#include "api/array.h"

#include "api/number.h"

#define AS_SCALAR(id, ...) [IR_AS_##id] = ISOBIT_##id,

isobit_scalar api_scalar_of(ir_storage storage) {
    static const isobit_scalar scalars[] = {IR_STORAGES(AS_SCALAR)};
    return scalars[storage];
}

static const char *parts_fault(const isobit_array *array) {
    if (array->part_count && !array->parts) return "its `parts` is NULL";
    for (const isobit_part *part = array->parts; part != array->parts + array->part_count; part++) {
        if (!api_is_scalar(part->scalar)) return "it has an unknown type of scalar";
        if (part->offset > array->item_bytes || api_numbers[part->scalar].bytes > array->item_bytes - part->offset)
            return "a scalar lies outside its `item_bytes`";
    }
    return NULL;
}

// No array in memory is this large, and any conversion of one that is smaller has a size that fits.
static bool is_too_large(int64_t count, size_t each) { return (unsigned __int128)count * each > INT64_MAX / 16; }

static const char *shape_fault(const isobit_array *array, size_t *scalar_count) {
    if (array->rank > API_MAX_RANK) return "it has more than 64 axes";
    if (array->rank && !array->shape) return "its `shape` is NULL";
    int64_t items = 1; // leaving out any side of 0
    bool is_empty = false;
    for (size_t axis = 0; axis < array->rank; axis++) {
        int64_t side = array->shape[axis];
        if (side < 0) return "it has a negative side";
        if (is_too_large(side, items)) return "it is too large";
        is_empty |= !side;
        items *= MAX(side, 1);
    }
    if (is_too_large(items, MAX(array->part_count, array->item_bytes))) return "it is too large";
    *scalar_count = is_empty ? 0 : items * array->part_count;
    return *scalar_count && !array->data ? "its `data` is NULL" : NULL;
}

bool api_array_check(const isobit_array *array, const char *what, size_t *scalar_count, diag_list *diags) {
    const char *fault = array ? parts_fault(array) : "it is NULL";
    if (!fault) fault = shape_fault(array, scalar_count);
    return !fault || diag_fail(diags, DIAG_ARGUMENT, "the array for %s is not valid: %s", what, fault);
}

static bool has_dense_strides(const isobit_array *array) {
    int64_t stride = (int64_t)array->item_bytes;
    for (size_t axis = array->rank; array->strides && axis--; stride *= array->shape[axis])
        if (array->shape[axis] != 1 && array->strides[axis] != stride) return false;
    return true;
}

// Whether the bytes can be taken as they are. A UNORM is stored as its integer.
static bool is_stored_as(isobit_part part, ir_storage storage) {
    const api_number_info *given = &api_numbers[part.scalar], *wanted = &api_numbers[api_scalar_of(storage)];
    if (part.swapped && given->bytes > 1) return false;
    return given == wanted || (!given->is_float && given->least == wanted->least && given->most == wanted->most);
}

size_t api_layout_alignment(ir_layout layout) {
    size_t alignment = 1;
    for (uint32_t i = 0; i < layout.count; i++) alignment = MAX(alignment, ir_storages[layout.parts[i].storage].bytes);
    return alignment;
}

bool api_array_is_dense(const isobit_array *array, ir_layout layout) {
    if (!array->part_count || layout.count % array->part_count) return false;
    if (layout.count / array->part_count * array->item_bytes != layout.bytes) return false;
    for (size_t item = 0, next = 0; next < layout.count; item++) {
        for (size_t i = 0; i < array->part_count; i++, next++) {
            isobit_part part = array->parts[i];
            if (!is_stored_as(part, layout.parts[next].storage)) return false;
            if (item * array->item_bytes + part.offset != layout.parts[next].offset) return false;
        }
    }
    return (uintptr_t)array->data % api_layout_alignment(layout) == 0 && has_dense_strides(array);
}

int64_t api_array_strides(const isobit_array *array, int64_t strides[API_MAX_RANK]) {
    int64_t items = 1;
    for (size_t axis = array->rank; axis--; items *= array->shape[axis])
        strides[axis] = array->strides ? array->strides[axis] : items * (int64_t)array->item_bytes;
    return items;
}

typedef struct {
    const isobit_array *array;
    int64_t strides[API_MAX_RANK];
    const void *data;
    size_t bytes;
} overlap_search;

// From the start of an item to the least byte that the axes from `axis` on reach; gives how many they span.
static size_t find_span(const isobit_array *array, const int64_t *strides, size_t axis, int64_t *lowest) {
    int64_t highest = *lowest = 0;
    for (; axis < array->rank; axis++)
        *(strides[axis] < 0 ? lowest : &highest) += (array->shape[axis] - 1) * strides[axis];
    return (size_t)(highest - *lowest) + array->item_bytes;
}

const isobit_array *api_array_on_host(api_call *call, runtime *owner, const isobit_array *array) {
    int64_t strides[API_MAX_RANK], lowest;
    if (!array->on_device || !api_array_strides(array, strides)) return array;
    size_t bytes = find_span(array, strides, 0, &lowest);
    isobit_array *copy = COPY_ARRAY(api_scratch(call), isobit_array, array, 1);
    buffer *span = buffer_borrow_from_device(owner, (char *)array->data + lowest, bytes, NULL, NULL, &call->diags);
    char *fetched = api_hold(call, span) ? buffer_host(span, BUFFER_READ, &call->diags) : NULL;
    if (!fetched) return NULL;
    copy->data = fetched - lowest;
    copy->on_device = false;
    return copy;
}

// Looks inside a part of the array only if the memory from its lowest to its highest item overlaps.
static bool axis_overlaps(const overlap_search *search, size_t axis, const char *start) {
    const isobit_array *array = search->array;
    int64_t lowest;
    size_t bytes = find_span(array, search->strides, axis, &lowest);
    if (!bytes_overlap(start + lowest, bytes, search->data, search->bytes)) return false;
    if (axis == array->rank) return true;
    for (int64_t i = 0; i < (search->strides[axis] ? array->shape[axis] : 1); i++)
        if (axis_overlaps(search, axis + 1, start + i * search->strides[axis])) return true;
    return false;
}

bool api_array_overlaps(const isobit_array *array, const void *data, size_t bytes) {
    overlap_search search = {.array = array, .data = data, .bytes = bytes};
    return api_array_strides(array, search.strides) && axis_overlaps(&search, 0, array->data);
}
