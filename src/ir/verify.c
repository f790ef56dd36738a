// verify.c: checks what ir.h and ops.h promise of a function, in one pass. It knows no kernel, so what an op says of
// ports and params is checked only as far as it can be without them.
// Each rule gives NULL, or what is wrong.
#include "ir/kernel.h"

typedef struct {
    const ir_function *function;
    ir_level level;
    const ir_value **value_of; // by id, from its first appearance
    bool *visible;             // by id
    bool in_foreach;
    const ir_value *culprit; // the innermost op with a fault
} verifier;

#define REQUIRE(condition, fault)       \
    do {                                \
        if (!(condition)) return fault; \
    } while (0)
#define TRY(rule)                    \
    do {                             \
        const char *fault_ = (rule); \
        if (fault_) return fault_;   \
    } while (0)

static const char wrong_count[] = "the wrong number of operands";
static const char wrong_operand[] = "an operand of the wrong type";
static const char wrong_result[] = "a result of the wrong type";

static const char *claim_id(verifier *v, const ir_value *value) {
    REQUIRE(value->id < v->function->value_count, "an id past the function's count");
    REQUIRE(!v->value_of[value->id], "an id that is already taken");
    v->value_of[value->id] = value;
    return NULL;
}

static const char *define(verifier *v, const ir_value *value) {
    TRY(claim_id(v, value));
    v->visible[value->id] = true;
    return NULL;
}

static const char *define_members(verifier *v, const ir_list *members, ir_op op, const ir_value *owner) {
    for (size_t i = 0; i < members->count; i++) {
        const ir_value *member = members->items[i];
        REQUIRE(member->op == op && member->index == i && member->owner == owner, "a misplaced arg or result");
        REQUIRE(member->type != IR_VOID, "a void arg or result");
        TRY(define(v, member));
    }
    return NULL;
}

static bool is_well_formed(ir_type type, ir_scalar scalar) {
    return type == IR_F64 || (type == IR_F32 ? scalar.u <= UINT32_MAX : ir_make_int(type, scalar.i).i == scalar.i);
}

static const char *verify_uses(verifier *v, ir_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const ir_value *value = values[i];
        REQUIRE(value && value->type != IR_VOID, "a use of no value");
        bool known = value->id < v->function->value_count && v->value_of[value->id] == value;
        if (!ir_is_const(value)) {
            REQUIRE(known && v->visible[value->id], "a use of a value that is not visible");
        } else if (!known) {
            TRY(claim_id(v, value));
            REQUIRE(is_well_formed(value->type, value->constant), "a constant with stray bits");
        }
    }
    return NULL;
}

static bool same_types(ir_value *const *a, ir_value *const *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i]->type != b[i]->type) return false;
    return true;
}

static bool lists_match(const ir_list *a, const ir_list *b) {
    return a->count == b->count && same_types(a->items, b->items, a->count);
}

static bool admits(ir_operand_rule rule, ir_type type) {
    switch (rule) {
    case IR_OPERANDS_INTEGER: return ir_is_integer(type);
    case IR_OPERANDS_BITS: return !ir_is_float(type);
    case IR_OPERANDS_FLOAT: return ir_is_float(type);
    case IR_OPERANDS_CHOICE: return type == IR_BOOL;
    case IR_OPERANDS_ANY: return true;
    }
    UNREACHABLE();
}

static bool is_number(ir_type type) { return ir_is_integer(type) || ir_is_float(type); }

static bool may_cast(ir_op op, ir_type from, ir_type to) {
    switch (op) {
    case IR_CONVERT: return is_number(to);
    case IR_ZERO_EXTEND: return from == IR_I32 && to == IR_I64;
    case IR_BITCAST: return is_number(from) && is_number(to) && ir_type_bits(from) == ir_type_bits(to);
    case IR_TO_HALF: return from == IR_F32 && to == IR_I32;
    case IR_FROM_HALF: return from == IR_I32 && to == IR_F32;
    default: UNREACHABLE();
    }
}

static const char *verify_pure(const ir_value *value) {
    const ir_op_info *info = &ir_ops[value->op];
    REQUIRE(value->operand_count == (uint32_t)info->arity, wrong_count);
    ir_type first = value->operands[0]->type, last = value->operands[info->arity - 1]->type;
    REQUIRE(admits(info->operands, first), wrong_operand);
    for (int i = info->operands == IR_OPERANDS_CHOICE; i < info->arity; i++)
        REQUIRE(value->operands[i]->type == last, wrong_operand);
    if (info->result == IR_RESULT_GIVEN) return may_cast(value->op, first, value->type) ? NULL : wrong_result;
    return value->type == (info->result == IR_RESULT_BOOL ? IR_BOOL : last) ? NULL : wrong_result;
}

static bool is_of_kind(ir_type type, char kind) {
    switch (kind) {
    case 'v': return type == IR_VOID;
    case 'b': return type == IR_BOOL;
    case 'w': return type == IR_I32;
    case 'l': return type == IR_I64;
    case 'i': return ir_is_integer(type);
    case 'a': return type != IR_VOID;
    default: UNREACHABLE();
    }
}

// A letter is a kind of type: void, Bool, I32 (a word), I64 (a long), integer or any. Operands after a `?` may be left
// out, and a `*` takes any others.
static const char *verify_signature(const ir_value *value, char result, const char *operands) {
    REQUIRE(is_of_kind(value->type, result), wrong_result);
    bool optional = false;
    for (uint32_t i = 0; *operands != '*'; i++, operands++) {
        if (*operands == '?') optional = true, operands++;
        if (i == value->operand_count) return optional || !*operands ? NULL : wrong_count;
        REQUIRE(*operands, wrong_count);
        REQUIRE(is_of_kind(value->operands[i]->type, *operands), wrong_operand);
    }
    return NULL;
}

static ir_type stored_type(const ir_array *array, uint32_t part) { return ir_stored_type(array->layout, part); }

static const char *verify_store(const ir_value *store) {
    TRY(verify_signature(store, 'v', "i*"));
    REQUIRE(store->operand_count == 1 + store->array->layout.count, wrong_count);
    for (uint32_t i = 1; i < store->operand_count; i++)
        REQUIRE(store->operands[i]->type == stored_type(store->array, i - 1), wrong_operand);
    return NULL;
}

static const char *verify_combining(const ir_value *value, ir_type type, ir_level level) {
    bool is_atomic = value->op == IR_ATOMIC;
    REQUIRE(value->index <= (is_atomic ? IR_COMBINE_CAS : IR_COMBINE_LAST), "no such way to combine");
    REQUIRE(!is_atomic || value->array->space != IR_SPACE_LOCAL, "an atomic on a local array");
    bool is_void = value->type == IR_VOID || (is_atomic && level == IR_LEVEL_ELEMENT);
    TRY(verify_signature(value, is_void ? 'v' : 'a', value->index == IR_COMBINE_CAS ? "iaa" : "ia"));
    for (uint32_t i = 1; i < value->operand_count; i++) REQUIRE(value->operands[i]->type == type, wrong_operand);
    REQUIRE(value->index == IR_COMBINE_LAST || is_number(type), wrong_operand);
    return is_void || value->type == type ? NULL : wrong_result;
}

static const char *verify_access(const verifier *v, const ir_value *access) {
    const ir_array *array = access->array;
    bool is_ours = array && array->id < v->function->arrays.count && v->function->arrays.items[array->id] == array;
    REQUIRE(is_ours, "an array that is not the function's");
    REQUIRE(access->part < array->layout.count, "a part that the record lacks");
    ir_type type = stored_type(array, access->part);
    if (access->op == IR_LOAD) return access->type == type ? verify_signature(access, 'a', "i") : wrong_result;
    REQUIRE(array->space != IR_SPACE_TABLE && array->space != IR_SPACE_PARAMS, "a write to constants");
    return access->op == IR_STORE ? verify_store(access) : verify_combining(access, type, v->level);
}

static const char *verify_block(verifier *v, const ir_block *block, const ir_value *owner);

static const char *verify_if(verifier *v, const ir_value *choice) {
    TRY(verify_signature(choice, 'v', "b"));
    for (size_t i = 0; i < COUNT_OF(choice->blocks); i++) {
        REQUIRE(!choice->blocks[i]->args.count, "an arm with args");
        TRY(verify_block(v, choice->blocks[i], choice));
        REQUIRE(lists_match(&choice->blocks[i]->yields, &choice->results), "yields that differ from the results");
    }
    return NULL;
}

static const char *verify_loop(verifier *v, const ir_value *loop) {
    const ir_block *body = loop->blocks[0];
    TRY(verify_signature(loop, 'v', "i*"));
    REQUIRE(lists_match(&body->args, &(ir_list){loop->operands, loop->operand_count, 0}),
            "args that differ from the operands");
    TRY(verify_block(v, body, loop));
    ir_list carried = {body->args.items + 1, body->args.count - 1, 0};
    REQUIRE(lists_match(&body->yields, &carried), "yields that differ from the carried values");
    return lists_match(&loop->results, &carried) ? NULL : wrong_result;
}

static const char *verify_foreach(verifier *v, const ir_value *each) {
    const ir_block *body = each->blocks[0];
    TRY(verify_signature(each, 'v', "ii"));
    REQUIRE(each->operands[0]->type == each->operands[1]->type, wrong_operand);
    REQUIRE(lists_match(&body->args, &(ir_list){each->operands, 1, 0}), "args that differ from the operands");
    REQUIRE(!body->yields.count, "a foreach that yields");
    REQUIRE(!v->in_foreach, "a foreach inside another");
    v->in_foreach = true;
    TRY(verify_block(v, body, each));
    v->in_foreach = false;
    return NULL;
}

static const char *verify_exchange(const ir_value *exchange) {
    TRY(verify_signature(exchange, 'v', "w*"));
    return lists_match(&exchange->results, &(ir_list){exchange->operands + 1, exchange->operand_count - 1, 0})
               ? NULL
               : wrong_result;
}

static const char *verify_position(const ir_value *value, uint32_t axis) {
    return axis < IR_MAX_AXES ? verify_signature(value, 'i', "") : "no such axis";
}

static const char *verify_meaning(verifier *v, const ir_value *value, const ir_value *owner) {
    switch (value->op) {
    case IR_CONST:
    case IR_ARG:
    case IR_RESULT: return "a value that belongs in no block";
    case IR_IF: return verify_if(v, value);
    case IR_LOOP: return verify_loop(v, value);
    case IR_FOREACH: return verify_foreach(v, value);
    case IR_UNTIL: return owner && owner->op == IR_LOOP ? verify_signature(value, 'v', "b") : "not directly in a loop";
    case IR_CHECK: return value->site && value->site->message ? verify_signature(value, 'v', "b?ii") : "no site";
    case IR_PARAM: return verify_signature(value, 'a', "");
    case IR_LOAD:
    case IR_STORE:
    case IR_ATOMIC:
    case IR_ACCUMULATE: return verify_access(v, value);
    case IR_BARRIER: return value->operand_count ? verify_signature(value, 'b', "b") : verify_signature(value, 'v', "");
    case IR_ELEMENT:
    case IR_COORD:
    case IR_LANE:
    case IR_GROUP:
    case IR_DOMAIN: return verify_position(value, value->index);
    case IR_EXTENT: return verify_position(value, value->part);
    case IR_READ: return verify_signature(value, 'a', "w?ww");
    case IR_PUT:
    case IR_EMIT: return verify_signature(value, 'v', "w*");
    case IR_EXCHANGE: return verify_exchange(value);
    case IR_WAIT_TURN:
    case IR_PASS_TURN:
    case IR_STEP: return verify_signature(value, 'v', "");
    case IR_TASK:
    case IR_LEAST: return verify_signature(value, 'l', "");
    case IR_PREFETCH: return verify_signature(value, 'v', "l");
    case IR_SHUFFLE:
        TRY(verify_signature(value, 'a', "aw"));
        return value->type == value->operands[0]->type ? NULL : wrong_result;
    case IR_PEERS: return verify_signature(value, 'w', "w");
    case IR_ANY: return verify_signature(value, 'b', "b");
    case IR_BALLOT: return verify_signature(value, 'w', "b");
    case IR_ORIGIN: return verify_signature(value, 'v', "i");
    case IR_FAIL: return verify_signature(value, 'v', "iiii");
    default: return verify_pure(value);
    }
}

static const char *verify_op(verifier *v, const ir_value *value, const ir_value *owner) {
    ir_op op = value->op;
    REQUIRE(ir_ops[op].level == IR_LEVEL_BOTH || ir_ops[op].level == v->level, "an op of the other level");
    bool is_region = op == IR_IF || op == IR_LOOP || op == IR_FOREACH;
    REQUIRE(!value->blocks[0] == !is_region && !value->blocks[1] == (op != IR_IF), "the wrong number of blocks");
    REQUIRE(!value->results.count || op == IR_IF || op == IR_LOOP || op == IR_EXCHANGE, "results that it cannot have");
    TRY(verify_uses(v, value->operands, value->operand_count));
    TRY(verify_meaning(v, value, owner));
    TRY(define(v, value));
    return define_members(v, &value->results, IR_RESULT, value);
}

static void hide(verifier *v, const ir_list *values) {
    VEC_EACH (value, *values) v->visible[(*value)->id] = false;
}

static const char *verify_block(verifier *v, const ir_block *block, const ir_value *owner) {
    TRY(define_members(v, &block->args, IR_ARG, owner));
    VEC_EACH (value, block->code) {
        const char *fault = verify_op(v, *value, owner);
        if (fault && !v->culprit) v->culprit = *value;
        TRY(fault);
    }
    TRY(verify_uses(v, block->yields.items, block->yields.count));
    hide(v, &block->args);
    hide(v, &block->code);
    VEC_EACH (value, block->code) hide(v, &(*value)->results);
    return NULL;
}

static const char *verify_array(const ir_array *array, size_t place) {
    REQUIRE(array->id == place, "an array that is out of its place");
    REQUIRE(array->space == IR_SPACE_BUFFER || array->layout.count == 1, "records of several scalars outside a buffer");
    if (array->space != IR_SPACE_TABLE) return NULL;
    REQUIRE(array->table, "a table without values");
    for (uint32_t i = 0; i < array->length; i++)
        REQUIRE(is_well_formed(stored_type(array, 0), array->table[i]), "a table with stray bits");
    return NULL;
}

static const char *verify_function(verifier *v) {
    for (size_t i = 0; i < v->function->arrays.count; i++) TRY(verify_array(v->function->arrays.items[i], i));
    return verify_block(v, &v->function->body, NULL);
}

const char *ir_verify(arena *memory, const ir_function *function, ir_level level) {
    arena *scratch = arena_new(memory);
    verifier v = {.function = function, .level = level};
    v.value_of = NEW_ARRAY(scratch, const ir_value *, function->value_count);
    v.visible = NEW_ARRAY(scratch, bool, function->value_count);
    const char *fault = verify_function(&v);
    arena_free(scratch);
    if (!fault || !v.culprit) return fault;
    return text_format(memory, "%s (id %u): %s", ir_ops[v.culprit->op].text, v.culprit->id, fault);
}
