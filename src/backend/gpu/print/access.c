// access.c: loads, stores and atomics. Buffers and shared arrays are bytes, aligned to GPU_ALIGNMENT, so a record is
// made of words as wide as the largest power of two that divides its size. A store writes whole words, and loads of
// several scalars from one word share a load.
#include "backend/gpu/print/printer.h"

#include <inttypes.h>

struct gpu_word {
    uint32_t loads;
    const ir_value *first;
};

static bool is_bytes(const ir_array *array) {
    return array->space == IR_SPACE_BUFFER || array->space == IR_SPACE_SHARED;
}

static uint32_t word_bytes(ir_layout layout) { return MIN(layout.bytes & -layout.bytes, GPU_ALIGNMENT); }

static const char *word_type(uint32_t bytes) {
    return bytes == 16 ? "u32x4" : bytes == 8 ? "u32x2" : bytes == 4 ? "u32" : bytes == 2 ? "u16" : "u8";
}

static const char *scalar_type(ir_storage storage) {
    ir_storage_info info = ir_storages[storage];
    if (info.bytes == 1) return info.is_signed ? "i8" : "u8";
    if (info.bytes == 2) return info.is_signed ? "i16" : "u16";
    return gpu_type_name(info.stored);
}

static const char *space_of(const ir_array *array) { return array->space == IR_SPACE_SHARED ? "SHARED" : "GLOBAL"; }

// An access that is sure to be outside stands behind a check that fails, but a compiler would still object to it.
static const char *index_name(const gpu_printer *p, const ir_array *array, const ir_value *index) {
    uint64_t end = array->space == IR_SPACE_BUFFER ? (uint64_t)INT64_MAX / 2 / array->layout.bytes : array->length;
    return ir_is_const(index) && index->constant.u >= end ? "0" : gpu_name(p, index);
}

// An index is not negative, so adding a positive constant has not wrapped it, and that constant can join the offset.
static const char *address(const gpu_printer *p, const ir_value *op, int64_t offset) {
    const ir_array *array = op->array;
    const ir_value *index = op->operands[0], *step = index->op == IR_ADD ? index->operands[1] : NULL;
    if (step && ir_is_const(step) && step->constant.i > 0 && step->constant.i <= INT32_MAX / array->layout.bytes / 2) {
        offset += step->constant.i * array->layout.bytes;
        index = index->operands[0];
    }
    bool is_shared = array->space == IR_SPACE_SHARED;
    const char *record = text_format(p->memory, is_shared ? "s%u + (i32)%s * %u" : "b%u + (i64)%s * %u",
                                     is_shared ? array->id : p->arguments[array->index], index_name(p, array, index),
                                     array->layout.bytes);
    return offset ? text_format(p->memory, "%s + %" PRId64, record, offset) : record;
}

static const char *place(const gpu_printer *p, const ir_value *op, const char *type, uint32_t offset) {
    return text_format(p->memory, "*(%s %s *)(%s)", space_of(op->array), type, address(p, op, offset));
}

static const char *element(const gpu_printer *p, const ir_value *op) {
    const ir_array *array = op->array;
    const char *index = index_name(p, array, op->operands[0]);
    if (array->space == IR_SPACE_TABLE) return text_format(p->memory, "%s_t%u[%s]", p->entry->name, array->id, index);
    if (array->space == IR_SPACE_PARAMS)
        return text_format(p->memory, "%sa%u[%s]", p->entry->params_in_memory ? "p->" : "p.", array->id, index);
    return text_format(p->memory, "a%u[%s]", array->id, array->length == 1 ? "0" : index);
}

void gpu_find_words(gpu_printer *p, const ir_block *block) {
    table found = {0};
    uint32_t stretch = 0; // within one, no memory changes
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        stretch += ir_ops[op->op].acts || op->blocks[0] || p->waits[op->id];
        if (op->op != IR_LOAD || !is_bytes(op->array) || op->array->layout.count == 1) continue;
        const ir_array *array = op->array;
        const ir_value *index = op->operands[0];
        bool may_change = array->space == IR_SPACE_SHARED || p->is_written[array->index];
        uint64_t key[] = {array->id, ir_is_const(index) ? ~index->constant.u : index->id,
                          array->layout.parts[op->part].offset / word_bytes(array->layout), may_change ? stretch : 0};
        void **word = table_slot(p->memory, &found, key, sizeof key);
        if (!*word) *word = COPY_ARRAY(p->memory, struct gpu_word, &(struct gpu_word){.first = op}, 1);
        p->words[op->id] = *word;
        p->words[op->id]->loads++;
    }
}

static const char *extract(const gpu_printer *p, const char *word, uint32_t width, ir_part part) {
    uint32_t offset = part.offset % width;
    ir_storage_info info = ir_storages[part.storage];
    const char *bits = width > 4 ? text_format(p->memory, "%s.%c", word, "xyzw"[offset / 4]) : word;
    if (info.bytes == 8) bits = text_format(p->memory, "((u64)%s.%c << 32 | %s)", word, "xyzw"[offset / 4 + 1], bits);
    if (offset % 4) bits = text_format(p->memory, "(%s >> %u)", bits, offset % 4 * 8);
    if (!ir_is_float(info.stored)) return text_format(p->memory, "(%s)%s", scalar_type(part.storage), bits);
    return text_format(p->memory, "%s_of_bits((i%u)%s)", gpu_type_name(info.stored), info.bytes * 8, bits);
}

static const char *load_from_word(gpu_printer *p, const ir_value *op, const struct gpu_word *word) {
    ir_part part = op->array->layout.parts[op->part];
    uint32_t width = word_bytes(op->array->layout);
    const char *name = text_format(p->memory, "w%u", word->first->id), *type = word_type(width);
    if (word->first == op) gpu_line(p, "%s %s = %s;", type, name, place(p, op, type, part.offset / width * width));
    return extract(p, name, width, part);
}

// NVIDIA's compiler makes one load of two in different arms. If either buffer is only read, that load may then pass
// stores to the other.
static const char *kept_apart(const gpu_printer *p, const ir_array *array, ir_type type, const char *loaded) {
    if (array->space != IR_SPACE_BUFFER || !p->is_written[array->index] || p->style->dialect->is_sequential)
        return loaded;
    return text_format(p->memory, "OPAQUE(%s, %s)", gpu_type_name(type == IR_BOOL ? IR_I32 : type), loaded);
}

// A table holds its floats as bits, since not every float has a literal.
void gpu_print_load(gpu_printer *p, const ir_value *op) {
    const struct gpu_word *word = p->words[op->id];
    ir_part part = op->array->layout.parts[op->part];
    const char *type = text_format(p->memory, op->index == IR_FRESH ? "volatile %s" : "%s", scalar_type(part.storage));
    const char *loaded = !is_bytes(op->array)      ? element(p, op)
                         : word && word->loads > 1 ? load_from_word(p, op, word)
                                                   : place(p, op, type, part.offset);
    loaded = kept_apart(p, op->array, op->type, loaded);
    if (op->array->space == IR_SPACE_TABLE && ir_is_float(op->type))
        loaded = text_format(p->memory, "%s_of_bits(%s)", gpu_type_name(op->type), loaded);
    gpu_define(p, op, op->type == IR_BOOL ? text_format(p->memory, "%s != 0", loaded) : loaded);
    static const char constraints[] = {[IR_I32] = 'r', [IR_I64] = 'l', [IR_F32] = 'f', [IR_F64] = 'd'};
    if (op->index == IR_EARLY && constraints[op->type])
        gpu_line(p, "PIN(\"+%c\", v%u);", constraints[op->type], op->id);
}

// Adds a scalar to the 32-bit pieces of its word.
static void insert(const gpu_printer *p, text_buffer *pieces, uint32_t offset, ir_storage storage, const char *value) {
    ir_storage_info info = ir_storages[storage];
    text_buffer *piece = &pieces[offset / 4];
    if (ir_is_float(info.stored)) value = text_format(p->memory, "bits_%s(%s)", gpu_type_name(info.stored), value);
    if (piece->length) text_append(piece, " | ");
    if (info.bytes >= 4)
        text_printf(piece, "(u32)%s", value);
    else
        text_printf(piece, "(u32)(%s)%s << %u", word_type(info.bytes), value, offset % 4 * 8);
    if (info.bytes == 8) text_printf(piece + 1, "(u32)(%s >> 32)", value);
}

// Stores the word at `offset`, which holds the scalars from `first` up to `end`.
static void store_word(gpu_printer *p, const ir_value *op, uint32_t offset, uint32_t first, uint32_t end) {
    ir_layout layout = op->array->layout;
    uint32_t width = word_bytes(layout);
    if (end == first + 1 && ir_storages[layout.parts[first].storage].bytes == width) {
        const char *type = scalar_type(layout.parts[first].storage);
        gpu_line(p, "%s = (%s)%s;", place(p, op, type, offset), type, gpu_name(p, op->operands[first + 1]));
        return;
    }
    text_buffer pieces[GPU_ALIGNMENT / 4], word = {.memory = p->memory};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) pieces[i] = word;
    for (uint32_t i = first; i < end; i++)
        insert(p, pieces, layout.parts[i].offset - offset, layout.parts[i].storage, gpu_name(p, op->operands[i + 1]));
    for (uint32_t i = 0; i * 4 < width; i++)
        text_printf(&word, "%s%s", i ? ", " : "", pieces[i].length ? pieces[i].data : "0u");
    const char *type = word_type(width);
    gpu_line(p, width > 4 ? "%s = %s_of(%s);" : "%s = (%s)(%s);", place(p, op, type, offset), type, word.data);
}

void gpu_print_store(gpu_printer *p, const ir_value *op) {
    if (!is_bytes(op->array)) {
        gpu_line(p, "%s = %s;", element(p, op), gpu_name(p, op->operands[1]));
        return;
    }
    ir_layout layout = op->array->layout;
    uint32_t width = word_bytes(layout), end = 0;
    for (uint32_t offset = 0; offset < layout.bytes; offset += width) {
        uint32_t first = end;
        while (end < layout.count && layout.parts[end].offset < offset + width) end++;
        store_word(p, op, offset, first, end);
    }
}

// Only one thread ever adds floats to a place, in the order that the result depends on.
static void add_float(gpu_printer *p, const ir_value *op, uint32_t offset) {
    ir_type type = op->operands[1]->type;
    const char *name = gpu_type_name(type), *cell = place(p, op, name, offset);
    gpu_line(p, "%s w%u = fadd_%s(%s, %s);", name, op->id, name, kept_apart(p, op->array, type, cell),
             gpu_name(p, op->operands[1]));
    gpu_line(p, "%s = %s;", cell, gpu_canonical(p, type, text_format(p->memory, "w%u", op->id)));
}

void gpu_print_atomic(gpu_printer *p, const ir_value *op) {
    static const char *const openings[] = {[IR_COMBINE_SUM] = "ATOMIC(add, ",
                                           [IR_COMBINE_MIN] = "ATOMIC(min, ",
                                           [IR_COMBINE_MAX] = "ATOMIC(max, ",
                                           [IR_COMBINE_CAS] = "ATOMIC_CAS("};
    ir_part part = op->array->layout.parts[op->part];
    if (ir_is_float(op->operands[1]->type)) {
        add_float(p, op, part.offset);
        return;
    }
    bool is_signed = !ir_orders_unsigned(op) && (op->index == IR_COMBINE_MIN || op->index == IR_COMBINE_MAX);
    const char *type = text_format(p->memory, "%c%d", is_signed ? 'i' : 'u', ir_type_bits(op->operands[1]->type));
    text_buffer call = {.memory = p->memory};
    text_printf(&call, "%s%s, %s, %s", openings[op->index], space_of(op->array), type, address(p, op, part.offset));
    for (size_t i = 1; i < op->operand_count; i++) text_printf(&call, ", (%s)%s", type, gpu_name(p, op->operands[i]));
    text_append(&call, ")");
    gpu_define(p, op, call.data);
}

void gpu_print_accumulate(gpu_printer *p, const ir_value *op) {
    ir_value typed = *op; // one that gives nothing still needs a variable for its total
    typed.type = op->operands[1]->type;
    op = &typed;
    ir_part part = op->array->layout.parts[op->part];
    const char *cell = is_bytes(op->array) ? place(p, op, scalar_type(part.storage), part.offset) : element(p, op);
    const char *total = gpu_name(p, op);
    gpu_define(p, op,
               op->index == IR_COMBINE_LAST ? gpu_name(p, op->operands[1]) : kept_apart(p, op->array, op->type, cell));
    if (ir_orders_unsigned(op)) {
        const char *given = gpu_name(p, op->operands[1]);
        gpu_line(p, "if ((u32)%s %c (u32)%s) %s = %s;", given, op->index == IR_COMBINE_MIN ? '<' : '>', total, total,
                 given);
    } else if (op->index != IR_COMBINE_LAST) {
        ir_value *operands[] = {(ir_value *)op, op->operands[1]};
        ir_value combined = {ir_combine_op(op->index, op->type), op->type, .operand_count = 2, .operands = operands};
        gpu_line(p, "%s = %s;", total, gpu_pure_expression(p, &combined));
    }
    bool makes_nans = op->index == IR_COMBINE_SUM && ir_is_float(op->type);
    gpu_line(p, "%s = %s;", cell, makes_nans ? gpu_canonical(p, op->type, total) : total);
}
