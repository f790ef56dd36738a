// split_records.c: a blur or a blend treats all the channels of a pixel alike. Such a foreach runs over the scalars of
// its records instead, which then need not be taken apart and put together again.
#include "analysis/uniform.h"
#include "lower/variant.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

enum { LARGEST_BODY = 4000 }; // which bounds the depth of comparing

typedef struct {
    const bool *varies;
    const ir_value **twins;   // by id: what the value was found to match in the first channel
    uint32_t *channels;       // by id: the channel of a value that has a twin
    const ir_array **scalars; // by an array's id: the same buffer, with a record for each scalar
    uint32_t count;           // of the scalars of every record in the current foreach
    ir_value *position;       // set while that is copied: the number of its scalar, an I64
} splitter;

static bool has_alike_scalars(splitter *self, const ir_value *access) {
    ir_layout layout = access->array->layout;
    if (!self->count) self->count = layout.count;
    for (uint32_t i = 0; i < layout.count; i++)
        if (layout.parts[i].storage != layout.parts[0].storage) return false;
    return access->array->space == IR_SPACE_BUFFER && layout.count == self->count && layout.count > 1
           && ir_is_consecutive(self->varies, access->operands[0]);
}

static bool match(splitter *self, const ir_value *first, const ir_value *own, uint32_t channel) {
    if (ir_is_const(first) && ir_is_const(own)) return first->type == own->type && first->constant.u == own->constant.u;
    if (!self->varies[first->id] || !self->varies[own->id]) return first == own;
    if (self->twins[own->id] == first && self->channels[own->id] == channel) return true;
    if (first->op != own->op || first->type != own->type || first->op == IR_ARG) return false;
    if (first->op == IR_LOAD)
        return first->array == own->array && first->operands[0] == own->operands[0] && first->part == 0
               && own->part == channel;
    for (size_t i = 0; i < first->operand_count; i++)
        if (!match(self, first->operands[i], own->operands[i], channel)) return false;
    self->twins[own->id] = first;
    self->channels[own->id] = channel;
    return true;
}

static bool treats_channels_alike(splitter *self, const ir_block *body) {
    bool has_floats = false, has_only_words = true;
    self->count = 0;
    VEC_EACH (item, body->code) {
        const ir_value *op = *item;
        has_floats |= ir_is_float(op->type);
        if (ir_is_pure(op->op) || (op->op == IR_LOAD && !self->varies[op->id])) continue;
        if ((op->op != IR_LOAD && op->op != IR_STORE) || !has_alike_scalars(self, op)) return false;
        has_only_words &= op->array->layout.bytes == 4;
        for (uint32_t channel = 1; op->op == IR_STORE && channel < self->count; channel++)
            if (!match(self, op->operands[1], op->operands[1 + channel], channel)) return false;
    }
    return self->count && !(has_floats && has_only_words); // a lane of floats takes a word apart cheaply
}

static bool is_split(const ir_value *op, void *context) {
    return op->op == IR_FOREACH && op->index != IR_IN_ORDER && op->blocks[0]->code.count <= LARGEST_BODY
           && treats_channels_alike(context, op->blocks[0]);
}

static ir_value *scaled(const splitter *self, ir_builder *b, ir_value *records) {
    return ir_binary_int(b, IR_MUL, ir_convert(b, IR_I64, records), self->count);
}

// A constant stays outermost, where it shows that a stencil's loads share a row.
static ir_value *scalar_index(const splitter *self, ir_builder *b, ir_value *records) {
    if (records->op != IR_ADD || !ir_is_const(records->operands[1]))
        return ir_binary(b, IR_ADD, scaled(self, b, records), self->position);
    return ir_binary(b, IR_ADD, scalar_index(self, b, records->operands[0]), scaled(self, b, records->operands[1]));
}

// The element is copied as 0, so an index is only what it adds to that.
static bool access_scalar(splitter *self, rewriter *r, const ir_value *op) {
    const ir_array **scalars = &self->scalars[op->array->id];
    if (!*scalars) {
        ir_array shape = *op->array;
        shape.layout = ir_layout_new(r->b->memory, &shape.layout.parts[0].storage, 1);
        *scalars = ir_array_new(r->b, shape);
    }
    ir_value *index = scalar_index(self, r->b, rewrite_get(r, op->operands[0]));
    if (op->op == IR_STORE) {
        ir_store(r->b, *scalars, index, rewrite_get(r, op->operands[1]));
        return true;
    }
    ir_value *load = ir_load(r->b, *scalars, index, 0);
    load->index = op->index == IR_STREAMED ? IR_STREAMED : 0;
    return rewrite_set(r, op, load);
}

static bool split_op(rewriter *r, const ir_value *op) {
    splitter *self = r->context;
    if (self->position) return ir_has_array(op->op) && self->varies[op->id] && access_scalar(self, r, op);
    if (!is_split(op, self)) return false;
    ir_value *bounds[] = {scaled(self, r->b, rewrite_get(r, op->operands[0])),
                          scaled(self, r->b, rewrite_get(r, op->operands[1]))};
    ir_region each = rewrite_open_with(r, op, bounds);
    const ir_value *element = op->blocks[0]->args.items[0];
    rewrite_set(r, element, ir_int(r->b, element->type, 0));
    self->position = ir_region_index(each);
    rewrite_block(r, op->blocks[0]);
    self->position = NULL;
    rewrite_close(r, op, each);
    return true;
}

const ir_function *lower_split_records(arena *memory, const ir_function *code) {
    splitter self = {.varies = ir_find_varying(memory, code),
                     .twins = NEW_ARRAY(memory, const ir_value *, code->value_count),
                     .channels = NEW_ARRAY(memory, uint32_t, code->value_count),
                     .scalars = NEW_ARRAY(memory, const ir_array *, code->arrays.count)};
    if (!ir_any(&code->body, is_split, &self)) return code;
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, split_op, &self);
    return ir_optimize(memory, rewrite_whole(&r));
}
