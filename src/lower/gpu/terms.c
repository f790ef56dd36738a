// terms.c: follows what a loop carries through its body. A region is early or late as a whole. Only a plan's bodies
// still have checks, most of which will be proved idle, so those count as early.
#include "lower/gpu/terms.h"

#include "analysis/cost.h"
#include "analysis/uniform.h"
#include "lower/gpu/gpu.h"
#include "lower/gpu/shelf.h"

enum { MOST_TERM_BYTES = 32, LARGEST_BODY = 600 };

typedef struct {
    arena *memory;
    const ir_function *code;
    bool *is_late, *is_due; // by id; the second for a value of an early op that no late one has yet been seen to use
    loop_terms found;
    ir_list apart;
} search;

static bool waits(const ir_value *op, void *context) {
    const search *self = context;
    for (size_t i = 0; i < op->operand_count; i++)
        if (self->is_late[op->operands[i]->id]) return true;
    for (size_t arm = 0; arm < 2 && op->blocks[arm]; arm++)
        VEC_EACH (yielded, op->blocks[arm]->yields)
            if (self->is_late[(*yielded)->id]) return true;
    if (op->op != IR_LOAD) return !ir_is_pure(op->op) && op->op != IR_IF && op->op != IR_READ && op->op != IR_CHECK;
    VEC_EACH (load, self->apart)
        if (*load == op) return false;
    return op->array->space != IR_SPACE_TABLE
           && (op->index == IR_FRESH || !lower_only_reads(&self->code->body, op->array));
}

void terms_mark_late(const ir_function *code, const ir_value *loop, ir_list apart, bool *is_late) {
    const ir_block *body = loop->blocks[0];
    for (size_t i = 1; i < body->args.count; i++) is_late[body->args.items[i]->id] = true;
    VEC_EACH (op, body->code) {
        is_late[(*op)->id] = ir_any_in(*op, waits, &(search){.code = code, .is_late = is_late, .apart = apart});
        VEC_EACH (result, (*op)->results) is_late[(*result)->id] = is_late[(*op)->id];
    }
}

static void note_term(search *self, ir_value *value) {
    if (self->is_due[value->id]) VEC_PUSH(self->memory, &self->found.terms, value);
    self->is_due[value->id] = false;
}

static bool note_terms(const ir_value *op, void *context) {
    for (size_t i = 0; i < op->operand_count; i++) note_term(context, op->operands[i]);
    for (size_t arm = 0; arm < 2 && op->blocks[arm]; arm++)
        VEC_EACH (yielded, op->blocks[arm]->yields) note_term(context, *yielded);
    return false;
}

static loop_terms terms_of(search self, const ir_value *loop) {
    self.found = (loop_terms){.loop = loop};
    terms_mark_late(self.code, loop, (ir_list){0}, self.is_late);
    VEC_EACH (item, loop->blocks[0]->code) {
        const ir_value *op = *item;
        bool is_late = self.is_late[op->id];
        *(is_late ? &self.found.late_cost : &self.found.early_cost) += ir_block_cost(&(ir_block){.code = {item, 1, 0}});
        if (is_late) ir_any_in(op, note_terms, &self);
        self.is_due[op->id] = !is_late;
        VEC_EACH (result, op->results) self.is_due[(*result)->id] = !is_late;
    }
    VEC_EACH (yielded, loop->blocks[0]->yields) note_term(&self, *yielded);
    size_t bytes = 0;
    VEC_EACH (term, self.found.terms) bytes += shelf_bytes((*term)->type);
    self.found.late_cost += bytes / 4;
    return bytes <= MOST_TERM_BYTES ? self.found : (loop_terms){0};
}

static bool count_loops(const ir_value *op, void *count) {
    *(size_t *)count += ir_is_innermost_loop(op);
    return false;
}

static const ir_value *find_common_loop(const bool *varies, const ir_block *block) {
    const ir_value *found = NULL;
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        if (varies[op->id]) continue;
        if (ir_is_innermost_loop(op)) return op;
        for (size_t arm = 0; arm < 2 && op->blocks[arm] && !found; arm++)
            found = find_common_loop(varies, op->blocks[arm]);
    }
    return found;
}

loop_terms terms_find(arena *memory, const ir_function *code, bool *is_late) {
    size_t loops = 0;
    ir_any(&code->body, count_loops, &loops);
    const ir_value *loop = loops == 1 ? find_common_loop(ir_find_varying(memory, code), &code->body) : NULL;
    if (!loop || ir_ends_early(loop->blocks[0]) || ir_size(loop->blocks[0]) > LARGEST_BODY) return (loop_terms){0};
    return terms_of((search){memory, code, is_late, NEW_ARRAY(memory, bool, code->value_count), {0}, {0}}, loop);
}
