// rank.c: a stable radix sort, lowest digit first. Keys are taken from the least of them, and passes above the highest
// bit that is left do nothing, so binning by small keys takes one. Which pass it is lies in device memory: the passes
// share their programs, and the host waits for none.
#include "lower/rank.h"

#include "analysis/cost.h"
#include "lower/gpu/team.h"
#include "lower/permute.h"

enum { MOST_REPEATED_COST = 48 };

static int64_t digits(const radix_sort *self) { return (int64_t)1 << self->method->digit_bits; }

static const ir_array *integers(const radix_sort *self, uint32_t buffer) {
    return lower_buffer_array(self->lowered, buffer, ir_layout_of(IR_I32));
}

static lower_records records(const radix_sort *self) {
    return lower_records_in(self->lowered, lower_buffer_array(self->lowered, self->records, self->record));
}

static ir_layout extremes_layout(const radix_sort *self) {
    ir_storage key = ir_full_storage(self->key);
    return ir_layout_new(self->lowered->memory, (ir_storage[]){key, key}, 2);
}

lower_records rank_extremes(const radix_sort *self) {
    return lower_records_in(self->lowered, lower_buffer_array(self->lowered, self->extremes, extremes_layout(self)));
}

ir_list rank_no_extremes(const radix_sort *self) {
    return lower_identities(self->lowered, extremes_layout(self), IR_COMBINE_MIN);
}

ir_list rank_widen(const radix_sort *self, ir_list extremes, ir_value *key) {
    ir_value *own[] = {key, ir_binary_int(&self->lowered->code, IR_XOR, key, -1)};
    return lower_combine_all(self->lowered, IR_COMBINE_MIN, extremes, (ir_list){own, 2, 2});
}

const ir_array *rank_counts(const radix_sort *self) { return integers(self, self->counts); }

ir_value *rank_row_of_all(const radix_sort *self) { return lower_pass(self->lowered, self->host_tasks, IR_I32); }

ir_value *rank_slot(const radix_sort *self, ir_value *row, ir_value *digit) {
    return lower_scaled(&self->lowered->code, row, digits(self), digit);
}

static radix_pass begin_first_pass(const radix_sort *self) {
    ir_builder *b = &self->lowered->code;
    ir_value *zero = ir_int(b, self->key, 0);
    return (radix_pass){.base = zero, .shift = zero, .needed = ir_begin_if(b, ir_bool(b, true))};
}

// The base is a whole number of digits, so the first count was right without it.
static radix_pass begin_pass(const radix_sort *self, ir_value *number) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_list extremes = lower_load_all(lowered, rank_extremes(self), rank_row_of_all(self));
    radix_pass pass = {.has_checked = true,
                       .is_first = ir_binary_int(b, IR_EQ, number, 0),
                       .base = ir_binary_int(b, IR_AND, extremes.items[0], -digits(self))};
    ir_value *span = ir_binary(b, IR_SUB, ir_binary_int(b, IR_XOR, extremes.items[1], -1), pass.base);
    ir_value *unused = ir_convert(b, IR_I32, ir_unary(b, IR_CLZ, ir_binary_int(b, IR_OR, span, 1)));
    ir_value *bits = ir_binary(b, IR_SUB, ir_i32(b, ir_type_bits(self->key)), unused);
    ir_value *shift = ir_binary_int(b, IR_MUL, number, self->method->digit_bits);
    ir_value *half = lower_pass(lowered, self->host_half, IR_I32);
    pass.from = ir_binary(b, IR_MUL, ir_binary_int(b, IR_AND, number, 1), half);
    pass.to = ir_binary(b, IR_SUB, half, pass.from);
    pass.shift = ir_convert(b, self->key, shift);
    pass.is_last = ir_binary(b, IR_LE, bits, ir_binary_int(b, IR_ADD, shift, self->method->digit_bits));
    pass.needed = ir_begin_if(b, ir_binary(b, IR_LT, shift, bits));
    return pass;
}

// A launch never writes the cell from which it learns its pass.
static ir_value *pass_in(const radix_sort *self, uint32_t cell) {
    return ir_load(&self->lowered->code, integers(self, cell), ir_i32(&self->lowered->code, 0), 0);
}

static void set_pass(const radix_sort *self, uint32_t cell, ir_value *number) {
    ir_builder *b = &self->lowered->code;
    ir_value *is_first = ir_binary_int(b, IR_EQ, lower_task(self->lowered, IR_I32), 0);
    ir_region once = lower_begin_in_order(self->lowered, ir_i32(b, 0), ir_convert(b, IR_I32, is_first));
    ir_store(b, integers(self, cell), ir_i32(b, 0), number);
    ir_end(b, once);
}

radix_pass rank_begin_count(const radix_sort *self, bool is_first) {
    ir_value *number = is_first ? ir_i32(&self->lowered->code, 0) : pass_in(self, self->to_count);
    set_pass(self, self->to_move, number);
    return is_first ? begin_first_pass(self) : begin_pass(self, number);
}

radix_pass rank_begin_places(const radix_sort *self, bool is_first) {
    return is_first ? begin_first_pass(self) : begin_pass(self, pass_in(self, self->to_move));
}

radix_pass rank_begin_move(const radix_sort *self) {
    ir_value *number = pass_in(self, self->to_move);
    set_pass(self, self->to_count, ir_binary_int(&self->lowered->code, IR_ADD, number, 1));
    return begin_pass(self, number);
}

void rank_end_launch(const radix_sort *self, const radix_pass *pass, ir_value *host_tasks) {
    ir_end(&self->lowered->code, pass->needed);
    lower_end_launch(self->lowered, host_tasks);
}

static ir_list evaluate(const radix_sort *self, const lower_place *place) {
    lower_origin(self->lowered, ir_i32(&self->lowered->code, 0), place->element);
    ir_list record = lower_inline(place, self->body, NULL);
    if (!self->stage->packing) VEC_PUSH(self->lowered->memory, &record, place->element);
    return record;
}

static bool skip_check(rewriter *r, const ir_value *op) {
    (void)r;
    return op->op == IR_CHECK;
}

static ir_list listed_record(const radix_sort *self, ir_value *element, rewrite_hook *hook) {
    if (self->is_listed) return lower_load_all(self->lowered, records(self), element);
    lower_place place = lower_place_at(self->lowered, self->stage->domain, self->stage->kernel->axes, element);
    place.hook = hook;
    return evaluate(self, &place);
}

ir_list rank_first_record(const radix_sort *self, const radix_pass *pass, ir_value *element) {
    ir_list record = listed_record(self, element, pass->has_checked ? skip_check : NULL);
    record.items[0] = ir_binary(&self->lowered->code, IR_SUB, record.items[0], pass->base);
    return record;
}

// Both halves together have at most 2^32 records.
static ir_value *in_half(const radix_sort *self, ir_value *half, ir_value *place) {
    ir_builder *b = &self->lowered->code;
    return ir_cast(b, IR_ZERO_EXTEND, IR_I64, ir_binary(b, IR_ADD, half, place));
}

ir_list rank_load(const radix_sort *self, const radix_pass *pass, ir_value *place, int64_t ahead) {
    ir_value *index = ir_binary_int(&self->lowered->code, IR_ADD, in_half(self, pass->from, place), ahead);
    return lower_load_all(self->lowered, records(self), index);
}

void rank_store(const radix_sort *self, const radix_pass *pass, ir_list record, ir_value *place) {
    lower_store_all(self->lowered, records(self), in_half(self, pass->to, place), record.items);
}

ir_value *rank_digit(const radix_sort *self, const radix_pass *pass, ir_value *key) {
    ir_builder *b = &self->lowered->code;
    ir_value *shifted = ir_binary(b, IR_USHR, key, pass->shift);
    return ir_binary_int(b, IR_AND, ir_convert(b, IR_I32, shifted), digits(self) - 1);
}

void rank_deliver(const radix_sort *self, const radix_pass *pass, ir_list record, ir_value *place) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const plan_stage *stage = self->stage;
    ir_value *is_real = ir_binary(b, IR_ULT, place, lower_pass(lowered, self->host_count, IR_I32));
    ir_region if_real = ir_begin_if(b, self->tile > 1 ? is_real : ir_bool(b, true));
    if (stage->packing) {
        ir_value **args = COPY_ARRAY(lowered->memory, ir_value *, record.items, record.count);
        args[0] = ir_binary(b, IR_ADD, args[0], pass->base);
        rewriter unpacking = rewrite_begin(b, stage->unpacking, NULL, NULL);
        permute_store(lowered, stage, place, rewrite_call(&unpacking, args).items);
    } else if (stage->ranking) {
        ir_store(b, integers(self, self->order), place, record.items[1]);
    } else {
        lower_store_outputs(lowered, stage, record.items[1], &place);
    }
    ir_end(b, if_real);
}

static void list_element(const lower_walk *walk, lower_place *place) {
    const radix_sort *self = walk->context;
    lower_store_all(self->lowered, records(self), place->element, evaluate(self, place).items);
}

static void launch_listing(radix_sort *self) {
    lower_walk walk = lower_walk_for(self->lowered, self->body, self->stage->domain, self->stage->kernel->axes, IR_I32);
    walk.visit = list_element;
    walk.context = self;
    lower_walk_all(&walk);
}

static void repeat_launches(lowering *self, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        lower_launch launch = self->step->launches.items[i];
        VEC_PUSH(self->memory, &self->step->launches, launch);
    }
}

static void launch_passes(radix_sort *self) {
    lowering *lowered = self->lowered;
    const radix_method *method = self->method;
    lower_note(lowered,
               text_format(lowered->memory, "a radix sort, %u bits a pass while keys differ", method->digit_bits));
    if (self->stage->ranking)
        lower_note(lowered, self->stage->packing ? "sorted without storing ranks: values travel with their keys"
                                                 : "sorted without storing ranks: values are gathered");
    method->launch_counting(self, true);
    method->launch_move(self);
    size_t second = lowered->step->launches.count;
    method->launch_counting(self, false);
    repeat_launches(lowered, second - 1, second);
    size_t end = lowered->step->launches.count;
    for (int done = 2 * (int)method->digit_bits; done < ir_type_bits(self->key); done += (int)method->digit_bits)
        repeat_launches(lowered, second, end);
}

static void take_memory(radix_sort *self) {
    lowering *lowered = self->lowered;
    ir_builder *host = &lowered->host;
    ir_layout integer = ir_layout_of(IR_I32);
    self->host_tasks = lower_divide_up(host, self->host_count, self->host_share);
    self->host_half = lower_round_up(host, self->host_count, ir_i64(host, self->tile));
    self->records = lower_temporary(lowered, self->record, ir_binary_int(host, IR_MUL, self->host_half, 2));
    ir_value *rows = ir_binary_int(host, IR_ADD, self->host_tasks, 1);
    self->counts = lower_temporary(lowered, integer, ir_binary_int(host, IR_MUL, rows, digits(self)));
    self->extremes = lower_temporary(lowered, extremes_layout(self), rows);
    self->to_count = lower_temporary(lowered, integer, ir_i64(host, 1));
    self->to_move = lower_temporary(lowered, integer, ir_i64(host, 1));
    if (self->stage->ranking && !self->stage->packing)
        self->order = lower_temporary(lowered, integer, self->host_count);
}

void lower_rank(lowering *self, const plan_stage *stage) {
    const ir_function *body = stage->packing ? stage->packing : stage->ranking ? stage->ranking->body : stage->body;
    radix_sort sort = {.lowered = self,
                       .method = self->target->is_gpu ? &rank_by_tiles : &rank_by_ranges,
                       .stage = stage,
                       .body = body,
                       .key = body->body.yields.items[0]->type,
                       .is_listed =
                           ir_contains(&body->body, IR_LOOP) || ir_block_cost(&body->body) > MOST_REPEATED_COST,
                       .host_count = lower_host_count(self, stage->domain)};
    sort.record = stage->packing ? plan_layout_of(self->memory, body->body.yields)
                                 : ir_layout_new(self->memory, (ir_storage[]){ir_full_storage(sort.key), IR_AS_I32}, 2);
    sort.method->divide(&sort);
    take_memory(&sort);
    if (sort.is_listed) launch_listing(&sort);
    if (self->target->is_gpu && self->planned->graph->extents.items[stage->domain].small)
        self->host_is_done = rank_few_keys(&sort);
    launch_passes(&sort);
    self->host_is_done = NULL;
    if (stage->ranking && !stage->packing) permute_by_order(self, stage, sort.order);
    if (stage->ranking) permute_rest(self, stage);
}
