// print.c: an entry's arguments and arrays, around its body.
#include "backend/gpu/print/printer.h"

#include <stdlib.h>

enum { POINTER_BYTES = 8 };

void gpu_print_prelude(text_buffer *out, const gpu_dialect *dialect) {
    text_append(out, dialect->prelude);
    text_append(out, gpu_flag_prelude);
    text_append(out, gpu_half_prelude);
}

static ir_type item_type(const ir_array *array) { return ir_stored_type(array->layout, 0); }
static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
static size_t array_bytes(const ir_array *array) {
    return round_up(MAX(array->length, 1) * (size_t)array->layout.bytes, GPU_ALIGNMENT);
}

// What the ops of a function touch.
typedef struct {
    arena *memory;
    bool *has_array; // by id
    VEC(const ir_value *) params;
    VEC(uint32_t) buffers; // in order of use
    bool *has_buffer, *is_written, *is_early;
    uint32_t buffer_limit;
    uint32_t residents;
    gpu_needs needs;
} usage;

static void note_op(usage *self, const ir_value *op) {
    gpu_needs *needs = &self->needs;
    needs->has_doubles |= op->type == IR_F64;
    for (size_t i = 0; i < op->operand_count; i++) needs->has_doubles |= op->operands[i]->type == IR_F64;
    VEC_EACH (result, op->results) needs->has_doubles |= (*result)->type == IR_F64;
    needs->divides_floats |= (op->op == IR_FDIV || op->op == IR_SQRT) && op->type == IR_F32;
    if (op->op == IR_FOREACH) self->residents = MAX(self->residents, op->part);
    if (op->op == IR_PARAM) VEC_PUSH(self->memory, &self->params, op);
    if (!ir_has_array(op->op)) return;
    self->has_array[op->array->id] = true;
    if (op->array->space != IR_SPACE_BUFFER) return;
    if (!self->has_buffer[op->array->index]) VEC_PUSH(self->memory, &self->buffers, op->array->index);
    needs->buffers = self->buffers.count;
    self->has_buffer[op->array->index] = true;
    self->is_written[op->array->index] |= op->op != IR_LOAD;
    self->is_early[op->array->index] |= op->op == IR_LOAD && op->index == IR_EARLY;
}

static void note_block(usage *self, const ir_block *block, unsigned depth) {
    self->needs.depth = MAX(self->needs.depth, depth);
    VEC_EACH (op, block->code) {
        note_op(self, *op);
        for (size_t i = 0; i < 2 && (*op)->blocks[i]; i++) note_block(self, (*op)->blocks[i], depth + 1);
    }
}

static usage find_usage(arena *memory, const ir_function *code) {
    usage self = {.memory = memory, .has_array = NEW_ARRAY(memory, bool, code->arrays.count)};
    VEC_EACH (array, code->arrays)
        if ((*array)->space == IR_SPACE_BUFFER) self.buffer_limit = MAX(self.buffer_limit, (*array)->index + 1);
    self.has_buffer = NEW_ARRAY(memory, bool, self.buffer_limit);
    self.is_written = NEW_ARRAY(memory, bool, self.buffer_limit);
    self.is_early = NEW_ARRAY(memory, bool, self.buffer_limit);
    note_block(&self, &code->body, 0);
    VEC_EACH (item, code->arrays) {
        const ir_array *array = *item;
        if (!self.has_array[array->id]) continue;
        if (array->space == IR_SPACE_SHARED) self.needs.shared_bytes += array_bytes(array);
        if (array->space == IR_SPACE_TABLE) self.needs.table_bytes += array_bytes(array);
        if (array->space == IR_SPACE_LOCAL && array->length > 1) self.needs.private_bytes += array_bytes(array);
    }
    return self;
}

gpu_needs gpu_needs_of(arena *memory, const ir_function *code) {
    arena *scratch = arena_new(memory);
    gpu_needs needs = find_usage(scratch, code).needs;
    arena_free(scratch);
    return needs;
}

static void print_member(gpu_printer *p, arena *memory, gpu_member member, const char *declarator) {
    gpu_entry *entry = p->entry;
    uint32_t size = gpu_member_bytes(member.type);
    member.offset = (uint32_t)round_up(entry->params_bytes, size);
    entry->params_bytes = member.offset + size * member.count;
    VEC_PUSH(memory, &entry->members, member);
    gpu_line(p, "    %s %s;", gpu_type_name(member.type == IR_BOOL ? IR_I32 : member.type), declarator);
}

static int by_index(const void *a, const void *b) {
    uint32_t left = (*(const ir_value *const *)a)->index, right = (*(const ir_value *const *)b)->index;
    return (left > right) - (left < right);
}

static void print_params(gpu_printer *p, arena *memory, const usage *used) {
    gpu_entry *entry = p->entry;
    gpu_line(p, "typedef struct {\n    i64 first_task;\n    u32 launch;");
    if (p->style->has_receipts) gpu_line(p, "    u32 ticket;");
    entry->params_bytes = p->style->has_receipts ? sizeof(gpu_params_head) : offsetof(gpu_params_head, ticket);
    if (used->params.count) qsort(used->params.items, used->params.count, sizeof *used->params.items, by_index);
    VEC_EACH (op, used->params) {
        if (op == used->params.items || op[-1]->index != (*op)->index)
            print_member(p, memory, (gpu_member){(*op)->index, 1, 0, (*op)->type},
                         text_format(p->memory, "p%zu", entry->members.count));
        p->members[(*op)->id] = (uint32_t)entry->members.count - 1;
    }
    VEC_EACH (array, p->code->arrays)
        if ((*array)->space == IR_SPACE_PARAMS && used->has_array[(*array)->id])
            print_member(p, memory, (gpu_member){(*array)->index, (*array)->length, 0, item_type(*array)},
                         text_format(p->memory, "a%u[%u]", (*array)->id, (*array)->length));
    gpu_line(p, "} %s_params;", entry->name);
    entry->params_bytes = (uint32_t)round_up(entry->params_bytes, _Alignof(gpu_params_head));
    entry->params_in_memory =
        entry->params_bytes + (used->needs.buffers + 1) * POINTER_BYTES > p->style->most_argument_bytes;
}

static void print_table(gpu_printer *p, const ir_array *array) {
    enum { ITEMS_PER_LINE = 8 };
    ir_type type = ir_integer_like(item_type(array));
    text_printf(p->out, "TABLE %s %s_t%u[] = {", gpu_type_name(type), p->entry->name, array->id);
    for (uint32_t i = 0; i < array->length; i++)
        text_printf(p->out, "%s%s,", i % ITEMS_PER_LINE ? " " : "\n    ",
                    gpu_literal(p->memory, type, ir_make_int(type, array->table[i].i)));
    text_append(p->out, "\n};\n");
}

static void list_buffers(gpu_printer *p, arena *memory, const usage *used) {
    if (p->style->lists_buffers_by_use)
        VEC_EACH (buffer, used->buffers) VEC_PUSH(memory, &p->entry->buffers, *buffer);
    else
        for (uint32_t buffer = 0; buffer < used->buffer_limit; buffer++)
            if (used->has_buffer[buffer]) VEC_PUSH(memory, &p->entry->buffers, buffer);
}

static void print_head(gpu_printer *p, arena *memory, const usage *used) {
    gpu_entry *entry = p->entry;
    text_printf(p->out, "KERNEL(%s, %u, %u)(\n    GLOBAL isobit_status *status SLOT(0),\n    ", entry->name,
                entry->lanes, used->residents);
    text_printf(p->out, entry->params_in_memory ? "GLOBAL const %s_params *p SLOT(1)" : "PARAMS(%s_params) p SLOT(1)",
                entry->name);
    list_buffers(p, memory, used);
    for (uint32_t i = 0; i < entry->buffers.count; i++) {
        uint32_t buffer = entry->buffers.items[i];
        // An assembler that knows a buffer to be only read moves its early loads down, past barriers.
        bool may_change = used->is_written[buffer] || used->is_early[buffer];
        text_printf(p->out, ",\n    GLOBAL %sb%u SLOT(%u)", may_change ? "u8 *" : "const u8 *ONLY_READ ", i, i + 2);
        p->arguments[buffer] = i;
    }
    text_append(p->out, " POSITION) {\n");
}

static void print_shared(gpu_printer *p, const ir_array *array, bool is_dynamic) {
    size_t *offset = &p->entry->dynamic_shared_bytes;
    if (is_dynamic) {
        if (!*offset && !p->style->dialect->is_sequential) gpu_line(p, "extern SHARED_ARRAY u32x4 shared_memory[];");
        gpu_line(p, "SHARED u8 *s%u = (SHARED u8 *)shared_memory + %zu;", array->id, *offset);
        *offset += array_bytes(array);
        return;
    }
    gpu_line(p, "SHARED_ARRAY u32x4 words%u[%zu];", array->id, array_bytes(array) / GPU_ALIGNMENT);
    gpu_line(p, "SHARED u8 *s%u = (SHARED u8 *)words%u;", array->id, array->id);
}

static void print_arrays(gpu_printer *p, const usage *used) {
    size_t most_static = p->style->dialect->most_static_shared_bytes;
    if (p->uses_ballot) gpu_line(p, "SHARED_ARRAY u32 ballot[1];");
    VEC_EACH (item, p->code->arrays) {
        const ir_array *array = *item;
        if (!used->has_array[array->id]) continue;
        if (array->space == IR_SPACE_LOCAL)
            gpu_line(p, "%s a%u[%u];", gpu_type_name(item_type(array)), array->id, MAX(array->length, 1));
        if (array->space == IR_SPACE_SHARED)
            print_shared(p, array, most_static && used->needs.shared_bytes >= most_static);
    }
}

static bool needs_tuning(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_TASK
           || (op->op == IR_LOOP && op->part != IR_BOUNDED && !ir_contains(op->blocks[0], IR_BARRIER));
}

gpu_entry gpu_print(arena *memory, text_buffer *out, const gpu_style *style, const char *name, unsigned lanes,
                    const ir_function *code) {
    arena *scratch = arena_new(memory);
    const ir_function *given = code;
    if (style->flushes_subnormals) code = gpu_flag_subnormals(scratch, code);
    gpu_entry entry = {.name = name,
                       .lanes = lanes,
                       .is_brief = !ir_any(&code->body, needs_tuning, NULL),
                       .may_flag = ir_contains(&code->body, IR_FAIL),
                       .doubts = code != given};
    usage used = find_usage(scratch, code);
    gpu_printer p = {.memory = scratch,
                     .out = out,
                     .style = style,
                     .code = code,
                     .entry = &entry,
                     .waits = style->dialect->is_sequential ? NEW_ARRAY(scratch, bool, code->value_count)
                                                            : gpu_find_waits(scratch, code),
                     .is_written = used.is_written,
                     .arguments = NEW_ARRAY(scratch, uint32_t, used.buffer_limit),
                     .members = NEW_ARRAY(scratch, uint32_t, code->value_count),
                     .names = NEW_ARRAY(scratch, const ir_value *, code->value_count),
                     .doubted_by = NEW_ARRAY(scratch, const ir_value *, code->value_count),
                     .words = NEW_ARRAY(scratch, struct gpu_word *, code->value_count)};
    print_params(&p, memory, &used);
    VEC_EACH (array, code->arrays)
        if ((*array)->space == IR_SPACE_TABLE && used.has_array[(*array)->id]) print_table(&p, *array);
    print_head(&p, memory, &used);

    text_buffer body = {.memory = scratch}; // first, to learn what it needs declared
    p.depth = 1;
    p.out = &body;
    gpu_print_body(&p);
    p.out = out;
    print_arrays(&p, &used);
    text_append_bytes(out, body.data, body.length);
    text_append(out, "}\n");
    arena_free(scratch);
    return entry;
}
