// machine.c: runs bytecode. Pure ops are the op table's own meanings, specialised by type; the rest is here.
// It trusts verified IR, whose indices are inside their arrays, and it neither recurses nor allocates as it runs.
#include "ir/machine.h"

#include "ir/bytecode.h"
#include "ir/lane.h"
#include "ir/meaning.h"

#include <assert.h>
#include <string.h>

struct ir_machine {
    ir_bytecode code;
    ir_scalar *shared;
    ir_lane *caller; // for ir_machine_call()
};

struct ir_lane {
    const ir_machine *machine;
    const ir_bindings *bindings;
    const atomic_bool *cancelled;
    ir_scalar *registers, *locals;
    int64_t element;
    const ir_instruction *next; // while it is stopped, the one before this is what stopped it
};

static ir_scalar *register_of(const ir_lane *lane, const ir_value *value) {
    return &lane->registers[lane->machine->code.register_of[value->id]];
}

// The last axis is not wrapped, since the extra lanes of a short group lie past the domain's end.
static int64_t coordinate(const ir_lane *lane, uint32_t axis) {
    const int64_t *sides = lane->bindings->domain.side;
    uint32_t axes = lane->bindings->kernel->axes;
    if (axis >= axes) return 0;
    int64_t rest = lane->element;
    for (uint32_t lower = 0; lower < axis; lower++) rest /= sides[lower];
    return axis + 1 < axes ? rest % sides[axis] : rest;
}

static int64_t answer(const ir_lane *lane, const ir_value *query) {
    const ir_bindings *bindings = lane->bindings;
    uint32_t index = query->index;
    switch (query->op) {
    case IR_ELEMENT: return lane->element;
    case IR_COORD: return coordinate(lane, index);
    case IR_DOMAIN: return bindings->domain.side[index];
    case IR_EXTENT: return bindings->ports[index].extent.side[query->part];
    case IR_GROUP: return coordinate(lane, index) / bindings->kernel->group[index];
    case IR_LANE: {
        int64_t position = bindings->kernel->mode == IR_MODE_GRID ? coordinate(lane, index) : lane->element;
        return position % bindings->kernel->group[index];
    }
    default: UNREACHABLE();
    }
}

static ir_scalar load_part(ir_layout layout, const char *record, uint32_t part) {
    return ir_load_scalar(layout.parts[part].storage, record + layout.parts[part].offset);
}

static void store_record(const ir_lane *lane, ir_layout layout, char *record, ir_value *const *scalars) {
    if (layout.count > 1) memset(record, 0, layout.bytes);
    for (uint32_t i = 0; i < layout.count; i++)
        ir_store_scalar(layout.parts[i].storage, record + layout.parts[i].offset, *register_of(lane, scalars[i]));
}

// Outside a buffer, each record is the low bytes of an ir_scalar.
static char *find_record(const ir_lane *lane, const ir_array *array, int64_t index) {
    const ir_machine *machine = lane->machine;
    switch (array->space) {
    case IR_SPACE_LOCAL: return (char *)&lane->locals[machine->code.start_of[array->id] + index];
    case IR_SPACE_SHARED: return (char *)&machine->shared[machine->code.start_of[array->id] + index];
    case IR_SPACE_TABLE: return (char *)&array->table[index];
    case IR_SPACE_PARAMS: return (char *)&lane->bindings->params[array->index + index];
    case IR_SPACE_BUFFER: return (char *)lane->bindings->ports[array->index].data + index * array->layout.bytes;
    }
    UNREACHABLE();
}

static ir_scalar combine_atomically(ir_combine combine, ir_storage storage, ir_scalar old, ir_scalar given,
                                    ir_scalar replacement) {
    if (combine == IR_COMBINE_CAS) return old.i == given.i ? replacement : old;
    if (combine == IR_COMBINE_LAST) return given;
    // Sign extension keeps the order of unsigned values.
    if (storage == IR_AS_U32 && combine != IR_COMBINE_SUM)
        return (given.u < old.u) == (combine == IR_COMBINE_MIN) ? given : old;
    ir_type type = ir_storages[storage].stored;
    ir_scalar result = ir_eval(ir_combine_op(combine, type), type, type, old, given, given);
    return ir_is_float(type) ? ir_meaning_CANONICAL(type, type, result, result, result) : result;
}

static void run_atomic(const ir_lane *lane, const ir_instruction *at) {
    const ir_scalar *r = lane->registers;
    ir_part part = at->value->array->layout.parts[at->value->part];
    char *place = find_record(lane, at->value->array, r[at->a].i) + part.offset;
    ir_scalar old = ir_load_scalar(part.storage, place);
    ir_store_scalar(part.storage, place, combine_atomically(at->value->index, part.storage, old, r[at->b], r[at->c]));
}

static int64_t clamp_to(int64_t position, int64_t side) { return MAX(MIN(position, side - 1), 0); }

static ir_scalar run_read(const ir_lane *lane, const ir_instruction *at) {
    const ir_field *field = &lane->bindings->ports[at->value->index];
    ir_layout layout = lane->bindings->kernel->ports.items[at->value->index].layout;
    const int64_t *sides = field->extent.side;
    if (ir_extent_count(field->extent) == 0) return (ir_scalar){0};
    const ir_scalar *r = lane->registers;
    int64_t x = clamp_to(r[at->a].i, sides[0]), y = clamp_to(r[at->b].i, sides[1]), z = clamp_to(r[at->c].i, sides[2]);
    return load_part(layout, (char *)field->data + ((z * sides[1] + y) * sides[0] + x) * layout.bytes, at->value->part);
}

// The element of a port that the first operands of an op address, or -1 if that is outside.
static int64_t addressed_element(const ir_lane *lane, const ir_value *op, uint32_t port) {
    const int64_t *sides = lane->bindings->ports[port].extent.side;
    int64_t element = 0;
    for (uint32_t axis = lane->bindings->kernel->ports.items[port].axes; axis-- > 0;) {
        int64_t position = register_of(lane, op->operands[axis])->i;
        if (position < 0 || position >= sides[axis]) return -1;
        element = element * sides[axis] + position;
    }
    return element;
}

static void run_put(const ir_lane *lane, const ir_value *put) {
    int64_t element = addressed_element(lane, put, put->index);
    if (element < 0) return;
    const ir_port *port = &lane->bindings->kernel->ports.items[put->index];
    char *record = (char *)lane->bindings->ports[put->index].data + element * port->layout.bytes;
    store_record(lane, port->layout, record, put->operands + port->axes);
}

static bool is_cancelled(const ir_lane *lane) { return atomic_load_explicit(lane->cancelled, memory_order_relaxed); }

static ir_stop stop_at(ir_lane *lane, const ir_instruction *at, ir_stop reason) {
    lane->next = at + 1;
    return reason;
}

// One case for each pure op and each type that its first operand may have.
#define RESULT_SAME(from) from
#define RESULT_BOOL(from) IR_BOOL
#define RESULT_SECOND(from) at->type
#define RESULT_GIVEN(from) at->type
#define CASE(id, result, from)                                                                  \
    case IR_CODE(IR_##id, from):                                                                \
        r[at->to] = ir_meaning_##id(from, RESULT_##result(from), r[at->a], r[at->b], r[at->c]); \
        break;
#define CASES_INTEGER(id, result) CASE(id, result, IR_I32) CASE(id, result, IR_I64)
#define CASES_FLOAT(id, result) CASE(id, result, IR_F32) CASE(id, result, IR_F64)
#define CASES_CHOICE(id, result) CASE(id, result, IR_BOOL)
#define CASES_BITS(id, result) CASE(id, result, IR_BOOL) CASES_INTEGER(id, result)
#define CASES_ANY(id, result) CASES_BITS(id, result) CASES_FLOAT(id, result)
#define AS_CASES(id, text, arity, operands, result, meaning) CASES_##operands(id, result)
#define OTHER(id) IR_CODE(IR_##id, IR_VOID)

ir_stop ir_lane_resume(ir_lane *lane) {
    if (is_cancelled(lane)) return IR_STOP_CANCELLED;
    const ir_instruction *const first = lane->machine->code.instructions.items;
    ir_scalar *const r = lane->registers;
    for (const ir_instruction *next = lane->next;;) {
        const ir_instruction *at = next++;
        switch (at->code) {
            IR_PURE_OPS(AS_CASES)
        case IR_CODE_MOVE: r[at->to] = r[at->a]; break;
        case IR_CODE_JUMP: next = first + at->to; break;
        case IR_CODE_JUMP_IF:
            if (r[at->a].i) next = first + at->to;
            break;
        case IR_CODE_JUMP_UNLESS:
            if (!r[at->a].i) next = first + at->to;
            break;
        case IR_CODE_ENTER:
            r[at->a].i = 0;
            if (r[at->b].i <= 0) next = first + at->to;
            break;
        case IR_CODE_REPEAT:
            if (is_cancelled(lane)) return IR_STOP_CANCELLED;
            if (++r[at->a].i < r[at->b].i) next = first + at->to;
            break;
        case IR_CODE_RETURN: return IR_STOP_DONE;
        case OTHER(CHECK):
            if (r[at->a].i) return stop_at(lane, at, IR_STOP_FAILED);
            break;
        case OTHER(PARAM): r[at->to] = lane->bindings->params[at->value->index]; break;
        case OTHER(LOAD):
            r[at->to] =
                load_part(at->value->array->layout, find_record(lane, at->value->array, r[at->a].i), at->value->part);
            break;
        case OTHER(STORE):
            store_record(lane, at->value->array->layout, find_record(lane, at->value->array, r[at->a].i),
                         at->value->operands + 1);
            break;
        case OTHER(ATOMIC): run_atomic(lane, at); break;
        case OTHER(ELEMENT):
        case OTHER(COORD):
        case OTHER(LANE):
        case OTHER(GROUP):
        case OTHER(DOMAIN):
        case OTHER(EXTENT): r[at->to] = ir_wrap(at->type, (uint64_t)answer(lane, at->value)); break;
        case OTHER(READ): r[at->to] = run_read(lane, at); break;
        case OTHER(PUT): run_put(lane, at->value); break;
        case OTHER(EMIT): return stop_at(lane, at, IR_STOP_EMITTED);
        case OTHER(BARRIER):
        case OTHER(EXCHANGE):
        case OTHER(STEP): return stop_at(lane, at, IR_STOP_WAITING);
        default: UNREACHABLE();
        }
    }
}

ir_lane *ir_lane_new(arena *memory, ir_machine *machine, const ir_bindings *bindings, const atomic_bool *cancelled) {
    const ir_bytecode *code = &machine->code;
    ir_lane *lane = NEW(memory, ir_lane);
    *lane = (ir_lane){.machine = machine, .bindings = bindings, .cancelled = cancelled};
    lane->registers = COPY_ARRAY(memory, ir_scalar, code->registers.items, code->registers.count);
    lane->locals = NEW_ARRAY(memory, ir_scalar, code->local_count);
    return lane;
}

void ir_lane_start(ir_lane *lane, int64_t element, const ir_scalar *args) {
    const ir_bytecode *code = &lane->machine->code;
    VEC_EACH (arg, code->function->body.args) *register_of(lane, *arg) = *args++;
    lane->element = element;
    lane->next = code->instructions.items;
}

static void exchange(ir_lane *const *lanes, size_t count, const ir_instruction *at) {
    const ir_value *op = at->value;
    for (size_t i = 0; i < count; i++) {
        const ir_lane *source = lanes[lanes[i]->registers[at->a].i];
        for (size_t part = 0; part < op->results.count; part++)
            *register_of(lanes[i], op->results.items[part]) = *register_of(source, op->operands[part + 1]);
    }
}

static void count_votes(ir_lane *const *lanes, size_t count, const ir_instruction *at) {
    ir_scalar any = {0};
    for (size_t i = 0; i < count; i++) any.i |= lanes[i]->registers[at->a].i;
    for (size_t i = 0; i < count; i++) lanes[i]->registers[at->to] = any;
}

void ir_lanes_meet(ir_lane *const *lanes, size_t count) {
    const ir_instruction *at = lanes[0]->next - 1;
    for (size_t i = 1; i < count; i++) assert(lanes[i]->next - 1 == at); // the front ends refuse divergence
    if (at->value->op == IR_EXCHANGE) exchange(lanes, count, at);
    if (at->value->op == IR_BARRIER && at->type == IR_BOOL) count_votes(lanes, count, at);
}

void ir_lane_results(const ir_lane *lane, ir_scalar *results) {
    VEC_EACH (result, lane->machine->code.function->body.yields) *results++ = *register_of(lane, *result);
}

ir_failure ir_lane_failure(const ir_lane *lane) {
    const ir_instruction *check = lane->next - 1;
    return (ir_failure){.site = check->value->site,
                        .operands = {lane->registers[check->b], lane->registers[check->c]},
                        .has_operands = check->value->operand_count > 1,
                        .element = lane->element};
}

int64_t ir_lane_pair(const ir_lane *lane, ir_scalar *values) {
    const ir_value *emit = lane->next[-1].value;
    const ir_kernel *kernel = lane->bindings->kernel;
    for (uint32_t i = kernel->ports.items[kernel->target].axes; i < emit->operand_count; i++)
        *values++ = *register_of(lane, emit->operands[i]);
    return addressed_element(lane, emit, kernel->target);
}

ir_machine *ir_machine_new(arena *memory, const ir_function *function) {
    static const atomic_bool never;
    ir_machine *machine = NEW(memory, ir_machine);
    machine->code = ir_flatten(memory, function);
    machine->shared = NEW_ARRAY(memory, ir_scalar, machine->code.shared_count);
    machine->caller = ir_lane_new(memory, machine, NULL, &never);
    return machine;
}

void ir_machine_clear_shared(ir_machine *machine) {
    memset(machine->shared, 0, machine->code.shared_count * sizeof *machine->shared);
}

bool ir_machine_call(ir_machine *machine, const ir_bindings *bindings, const ir_scalar *args, ir_scalar *results,
                     ir_failure *failure) {
    ir_lane *lane = machine->caller;
    lane->bindings = bindings;
    ir_lane_start(lane, 0, args);
    ir_stop stop = ir_lane_resume(lane);
    if (stop == IR_STOP_DONE) {
        ir_lane_results(lane, results);
        return true;
    }
    assert(stop == IR_STOP_FAILED);
    *failure = ir_lane_failure(lane);
    failure->element = -1;
    return false;
}
