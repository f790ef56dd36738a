// vectorize.c: a launch as an LLVM function: its arrays' addresses, and the walk over its ops.
// A worker's scratch holds its local and shared arrays.
#include "analysis/facts.h"
#include "analysis/uniform.h"
#include "backend/cpu/emit.h"

static size_t scratch_bytes_of(const ir_array *array, const cpu_target *target) {
    if (!cpu_is_scratch(array)) return 0;
    size_t copies = array->space == IR_SPACE_LOCAL ? (size_t)CPU_MOST_PARTS * target->lanes : 1;
    size_t bytes =
        array->length * copies * array->layout.bytes + CPU_SLOT_BYTES; // an append may spill over by a vector
    return (bytes + CPU_CACHE_LINE - 1) / CPU_CACHE_LINE * CPU_CACHE_LINE;
}

size_t cpu_scratch_bytes(const ir_function *function, const cpu_target *target) {
    size_t bytes = 2 * (size_t)CPU_SLACK_BYTES;
    VEC_EACH (array, function->arrays) bytes += scratch_bytes_of(*array, target);
    return bytes;
}

LLVMValueRef cpu_spill(const cpu_emitter *e, LLVMValueRef vector, unsigned slot) {
    LLVMValueRef place = cpu_byte_offset(e, e->scratch, (int64_t)slot * CPU_SLOT_BYTES);
    cpu_store(e, vector, place);
    return place;
}

LLVMValueRef cpu_spilled_lane(const cpu_emitter *e, LLVMValueRef spilled, LLVMTypeRef type, LLVMValueRef lane) {
    return cpu_load(e, type, LLVMBuildGEP2(e->b, type, spilled, &lane, 1, ""));
}

static LLVMTypeRef pointer_type(const cpu_emitter *e) { return LLVMPointerTypeInContext(e->context, 0); }

static LLVMValueRef load_pointer(const cpu_emitter *e, LLVMValueRef from, size_t offset) {
    LLVMValueRef pointer = cpu_load(e, pointer_type(e), cpu_byte_offset(e, from, (int64_t)offset));
    cpu_annotate(e, pointer, "invariant.load", NULL, 0);
    return pointer;
}

void cpu_call_back(const cpu_emitter *e, size_t member, LLVMValueRef *args, size_t count) {
    LLVMValueRef all[1 + CPU_SPILL_SLOTS] = {e->call};
    LLVMTypeRef types[1 + CPU_SPILL_SLOTS] = {pointer_type(e)};
    for (size_t i = 0; i < count; i++) all[i + 1] = args[i], types[i + 1] = LLVMTypeOf(args[i]);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(e->context), types, (unsigned)count + 1, false);
    LLVMBuildCall2(e->b, type, load_pointer(e, e->call, member), all, (unsigned)count + 1, "");
}

static LLVMValueRef param_address(const cpu_emitter *e, uint32_t index) {
    return cpu_byte_offset(e, load_pointer(e, e->call, offsetof(cpu_call, params)),
                           (int64_t)(index * sizeof(ir_scalar)));
}

static LLVMValueRef buffer_address(const cpu_emitter *e, uint32_t index) {
    return load_pointer(e, load_pointer(e, e->call, offsetof(cpu_call, buffers)), index * sizeof(void *));
}

static LLVMValueRef load_least(const cpu_emitter *e) {
    LLVMValueRef key = LLVMBuildLoad2(e->b, cpu_int_type(e, 64), e->least, "");
    LLVMSetOrdering(key, LLVMAtomicOrderingMonotonic);
    return key;
}

static void prefetch(const cpu_emitter *e, const ir_value *op) {
    LLVMValueRef offset = cpu_scalar(e, op->operands[0]);
    cpu_prefetch(e, LLVMBuildGEP2(e->b, cpu_int_type(e, 8), buffer_address(e, op->index), &offset, 1, ""),
                 op->part == IR_SOON);
}

// LLVM turns the lanes that are picked one by one into a permutation, where the target has one.
static LLVMValueRef shuffle_part(const cpu_emitter *e, LLVMValueRef values, LLVMValueRef sources) {
    if (LLVMIsConstant(sources)) return LLVMBuildShuffleVector(e->b, values, values, sources, "");
    LLVMValueRef picked = values;
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        LLVMValueRef source = LLVMBuildExtractElement(e->b, sources, cpu_i32(e, lane), "");
        picked = LLVMBuildInsertElement(e->b, picked, LLVMBuildExtractElement(e->b, values, source, ""),
                                        cpu_i32(e, lane), "");
    }
    return picked;
}

static void shuffle(const cpu_emitter *e, const ir_value *op) {
    for (unsigned slot = 0; slot < cpu_slot_count(e, op); slot++) {
        LLVMValueRef own = cpu_get_slot(e, op, op->operands[0], slot);
        cpu_set_slot(e, op, slot, cpu_varies(e, op) ? shuffle_part(e, own, cpu_vector(e, op->operands[1], slot)) : own);
    }
}

static void emit_op(cpu_emitter *e, ir_value *const *ops, size_t count) {
    const ir_value *op = ops[0];
    LLVMValueRef *scalar = &e->values[op->id].scalar;
    switch (op->op) {
    case IR_IF: cpu_emit_if(e, op); break;
    case IR_LOOP: cpu_emit_loop(e, op); break;
    case IR_UNTIL: cpu_emit_until(e, op); break;
    case IR_FOREACH: cpu_emit_foreach(e, op); break;
    case IR_PARAM: *scalar = cpu_load_stored(e, ir_full_storage(op->type), param_address(e, op->index)); break;
    case IR_TASK: *scalar = e->task; break;
    case IR_LEAST: *scalar = load_least(e); break;
    case IR_LOAD: cpu_emit_loads(e, ops, count); break;
    case IR_STORE: cpu_emit_store(e, ops, count); break;
    case IR_ATOMIC:
    case IR_ACCUMULATE: cpu_emit_update(e, op); break;
    case IR_ANY: *scalar = cpu_holds_for_any(e, op->operands[0]); break;
    case IR_SHUFFLE: shuffle(e, op); break;
    case IR_PREFETCH: prefetch(e, op); break;
    case IR_FAIL: cpu_emit_fail(e, op); break;
    case IR_WAIT_TURN: cpu_call_back(e, offsetof(cpu_call, wait_turn), &e->task, 1); break;
    case IR_PASS_TURN: cpu_call_back(e, offsetof(cpu_call, pass_turn), &e->task, 1); break;
    default: UNREACHABLE(); // lowering has replaced the others
    }
}

void cpu_emit_block(cpu_emitter *e, const ir_block *block) {
    for (size_t i = 0; i < block->code.count; i++) {
        i += cpu_emit_pure_run(e, block->code.items + i, block->code.count - i);
        if (i == block->code.count) break;
        if (cpu_is_agreed_test(e, block->code.items[i]))
            cpu_emit_agreed_test(e, block->code.items[i]);
        else
            emit_op(e, block->code.items + i, block->code.count - i);
    }
}

static LLVMValueRef define_table(const cpu_emitter *e, const ir_array *array) {
    size_t padded = (size_t)(array->length + e->lanes - 1) / e->lanes * e->lanes; // so that it loads in whole vectors
    LLVMValueRef *entries = NEW_ARRAY(e->memory, LLVMValueRef, padded);
    for (size_t i = 0; i < padded; i++)
        entries[i] =
            LLVMConstInt(cpu_int_type(e, 8 * array->layout.bytes), i < array->length ? array->table[i].u : 0, false);
    return cpu_constant_array(e, "table", entries, padded);
}

static void place_arrays(cpu_emitter *e, const ir_function *function) {
    size_t used = CPU_SLACK_BYTES;
    VEC_EACH (item, function->arrays) {
        const ir_array *array = *item;
        e->arrays[array->id] = array->space == IR_SPACE_BUFFER   ? buffer_address(e, array->index)
                               : array->space == IR_SPACE_PARAMS ? param_address(e, array->index)
                               : array->space == IR_SPACE_TABLE  ? define_table(e, array)
                               : !cpu_is_scratch(array)
                                   ? LLVMBuildAlloca(e->b, cpu_int_type(e, 8 * array->layout.bytes), "")
                                   : cpu_byte_offset(e, e->scratch, (int64_t)used);
        used += scratch_bytes_of(array, e->target);
    }
}

static bool survey_op(const ir_value *op, void *context) {
    cpu_emitter *e = context;
    e->foreach_count += op->op == IR_FOREACH;
    if (ir_has_array(op->op) && op->op != IR_STORE) e->is_loaded[op->array->id] = true;
    if (ir_writes_array(op)) e->is_written[op->array->id] = true;
    return false;
}

static void begin_function(cpu_emitter *e, const char *entry) {
    LLVMTypeRef params[] = {pointer_type(e), cpu_int_type(e, 64), pointer_type(e)};
    e->function = LLVMAddFunction(e->module, entry,
                                  LLVMFunctionType(LLVMVoidTypeInContext(e->context), params, COUNT_OF(params), false));
    e->call = LLVMGetParam(e->function, 0);
    e->task = LLVMGetParam(e->function, 1);
    e->scratch = LLVMGetParam(e->function, 2);
    LLVMPositionBuilderAtEnd(e->b, cpu_new_block(e));
    e->least = cpu_byte_offset(e, load_pointer(e, e->call, offsetof(cpu_call, status)), offsetof(launch_status, key));
    e->streaming_bits =
        cpu_load(e, cpu_int_type(e, 64), cpu_byte_offset(e, e->call, offsetof(cpu_call, streaming_bits)));
}

static void dispose_builder(void *builder) { LLVMDisposeBuilder(builder); }

void cpu_vectorize(arena *parent, const ir_function *function, const cpu_target *target, LLVMModuleRef module,
                   const char *entry) {
    arena *memory = arena_new(parent);
    cpu_emitter e = {.memory = memory,
                     .target = target,
                     .lanes = target->lanes,
                     .parts = 1,
                     .context = LLVMGetModuleContext(module),
                     .module = module,
                     .value_count = function->value_count,
                     .varies = ir_find_varying(memory, function),
                     .uses = ir_count_uses(memory, function),
                     .intervals = ir_find_intervals(memory, function),
                     .values = NEW_ARRAY(memory, cpu_value, function->value_count),
                     .arrays = NEW_ARRAY(memory, LLVMValueRef, function->arrays.count),
                     .is_loaded = NEW_ARRAY(memory, bool, function->arrays.count),
                     .is_written = NEW_ARRAY(memory, bool, function->arrays.count)};
    arena_defer(memory, dispose_builder, e.b = LLVMCreateBuilderInContext(e.context));
    ir_any(&function->body, survey_op, &e);
    begin_function(&e, entry);
    place_arrays(&e, function);
    cpu_emit_block(&e, &function->body);
    LLVMBuildRetVoid(e.b);
    arena_free(memory);
}
