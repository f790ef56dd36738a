// array.c: walks an array's items in logical order, whatever its strides, and converts them scalar by scalar.
#include "api/array.h"

#include "api/number.h"

#include <math.h>
#include <string.h>

enum { MAX_RANK = 64 }; // NumPy's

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
    if (array->rank > MAX_RANK) return "it has more than 64 axes";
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

// Returns the number of items.
static int64_t find_strides(const isobit_array *array, int64_t strides[MAX_RANK]) {
    int64_t items = 1;
    for (size_t axis = array->rank; axis--; items *= array->shape[axis])
        strides[axis] = array->strides ? array->strides[axis] : items * (int64_t)array->item_bytes;
    return items;
}

typedef struct {
    const isobit_array *array;
    int64_t strides[MAX_RANK];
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
    int64_t strides[MAX_RANK], lowest;
    if (!array->on_device || !find_strides(array, strides)) return array;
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
    return find_strides(array, search.strides) && axis_overlaps(&search, 0, array->data);
}

typedef struct {
    const isobit_array *array;
    ir_layout layout;
    int64_t strides[MAX_RANK], index[MAX_RANK];
    char *element;     // the one being written
    int64_t number;    // of that element
    uint32_t part;     // its next scalar
    long double value; // the one that did not fit
    arena *scratch;
    const char *what;
    diag_list *diags;
} conversion;

static bool convert_item(conversion *c, const char *item) {
    for (const isobit_part *from = c->array->parts; from != c->array->parts + c->array->part_count; from++) {
        ir_part to = c->layout.parts[c->part];
        long double value = api_load_number(from->scalar, item + from->offset, from->swapped);
        if (!api_store_number(api_scalar_of(to.storage), c->element + to.offset, value)) {
            c->value = value;
            return false;
        }
        if (++c->part < c->layout.count) continue;
        c->part = 0;
        c->element += c->layout.bytes;
        c->number++;
    }
    return true;
}

static bool convert_axis(conversion *c, size_t axis, const char *start) {
    if (axis == c->array->rank) return convert_item(c, start);
    for (int64_t i = 0; i < c->array->shape[axis]; i++) {
        if (convert_axis(c, axis + 1, start + i * c->strides[axis])) continue;
        c->index[axis] = i;
        return false;
    }
    return true;
}

// The quick way for a plain array and an element of one type of scalar. Where it gives up, the slow way starts afresh.
typedef struct {
    isobit_part from;
    isobit_scalar to;
    size_t rank;
    int64_t shape[MAX_RANK], strides[MAX_RANK];
    char *next; // to be written
    double block[API_BLOCK_NUMBERS];
    size_t filled;
} block_conversion;

static bool flush_block(block_conversion *c) {
    bool ok = api_store_block(c->to, c->next, c->block, c->filled);
    c->next += c->filled * api_numbers[c->to].bytes;
    c->filled = 0;
    return ok;
}

static bool convert_blocks(block_conversion *c, size_t axis, const char *start) {
    bool is_last = axis + 1 == c->rank;
    for (int64_t i = 0, count = 1; i < c->shape[axis]; i += count) {
        const char *item = start + i * c->strides[axis];
        if (!is_last) {
            if (!convert_blocks(c, axis + 1, item)) return false;
            continue;
        }
        count = MIN(c->shape[axis] - i, (int64_t)(API_BLOCK_NUMBERS - c->filled));
        if (!api_load_block(c->from, item, c->strides[axis], c->block + c->filled, count)) return false;
        c->filled += count;
        if (c->filled == API_BLOCK_NUMBERS && !flush_block(c)) return false;
    }
    return true;
}

// Makes one axis of any that follow each other in memory, so that runs are long.
static void join_axes(block_conversion *c, const conversion *whole) {
    for (size_t axis = 0; axis < whole->array->rank; axis++) {
        int64_t side = whole->array->shape[axis], stride = whole->strides[axis];
        if (side == 1) continue;
        if (c->rank && c->strides[c->rank - 1] == side * stride) side *= c->shape[--c->rank];
        c->shape[c->rank] = side;
        c->strides[c->rank++] = stride;
    }
}

static bool convert_quickly(const conversion *whole) {
    ir_layout layout = whole->layout;
    if (whole->array->part_count != 1) return false;
    for (uint32_t i = 1; i < layout.count; i++)
        if (layout.parts[i].storage != layout.parts[0].storage) return false;
    block_conversion c; // too large to clear for every param
    c.from = whole->array->parts[0];
    c.to = api_scalar_of(layout.parts[0].storage);
    c.next = whole->element;
    c.rank = c.filled = 0;
    join_axes(&c, whole);
    return c.rank && convert_blocks(&c, 0, whole->array->data) && flush_block(&c);
}

static void append_value(text_buffer *out, long double value) {
    if (value >= INT64_MIN && value <= UINT64_MAX && value == truncl(value))
        text_printf(out, "%s%llu", value < 0 ? "-" : "", (unsigned long long)fabsl(value));
    else if ((float)value == value)
        text_append_float(out, (float)value);
    else
        text_append_double(out, (double)value);
}

static bool report_misfit(void *context) {
    conversion *c = context;
    text_buffer text = {.memory = c->scratch = arena_new(NULL)};
    text_printf(&text, "%s: element %lld", c->what, (long long)c->number);
    for (size_t axis = 0; c->array->rank > 1 && axis < c->array->rank; axis++)
        text_printf(&text, "%s%lld%s", axis ? ", " : " (at [", (long long)c->index[axis],
                    axis + 1 == c->array->rank ? "])" : "");
    text_append(&text, c->layout.count > 1 ? " holds " : " is ");
    append_value(&text, c->value);
    const api_number_info *wanted = &api_numbers[api_scalar_of(c->layout.parts[c->part].storage)];
    bool is_fraction = !wanted->is_float && isfinite(c->value) && c->value != truncl(c->value);
    return diag_fail(c->diags, DIAG_ARGUMENT, "%s, which %s %s", text_string(&text),
                     is_fraction ? "is a fraction and does not fit" : "does not fit", wanted->name);
}

static size_t padding_of(ir_layout layout) {
    size_t padding = layout.bytes;
    for (uint32_t i = 0; i < layout.count; i++) padding -= ir_storages[layout.parts[i].storage].bytes;
    return padding;
}

bool api_array_convert(const isobit_array *array, ir_layout layout, void *elements, const char *what,
                       diag_list *diags) {
    conversion c = {.array = array, .layout = layout, .element = elements, .what = what, .diags = diags};
    int64_t items = find_strides(array, c.strides);
    if (!items || !array->part_count) return true;
    if (convert_quickly(&c)) return true;
    if (padding_of(layout)) memset(elements, 0, items * array->part_count / layout.count * layout.bytes);
    if (convert_axis(&c, 0, array->data)) return true;
    diag_guard(diags, report_misfit, &c);
    arena_free(c.scratch);
    return false;
}
