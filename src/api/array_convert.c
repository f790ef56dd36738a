// array_convert.c: walks an array's items in logical order, whatever its strides, and converts them scalar by scalar.
#include "api/array.h"
#include "api/number.h"

#include <math.h>
#include <string.h>

typedef struct {
    const isobit_array *array;
    ir_layout layout;
    int64_t strides[API_MAX_RANK], index[API_MAX_RANK];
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
    int64_t shape[API_MAX_RANK], strides[API_MAX_RANK];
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
    int64_t items = api_array_strides(array, c.strides);
    if (!items || !array->part_count) return true;
    if (convert_quickly(&c)) return true;
    if (padding_of(layout)) memset(elements, 0, items * array->part_count / layout.count * layout.bytes);
    if (convert_axis(&c, 0, array->data)) return true;
    diag_guard(diags, report_misfit, &c);
    arena_free(c.scratch);
    return false;
}
