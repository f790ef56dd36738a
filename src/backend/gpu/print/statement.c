// statement.c: regions, barriers and the flag.
#include "backend/gpu/print/printer.h"

#include <inttypes.h>

enum {
    DEEPEST_INDENT = 16, // so that the text grows in proportion to the function
    TRIPS_PER_LOOK = 64, // at the flag, which all threads would otherwise queue for
};

void gpu_line(gpu_printer *p, const char *format, ...) {
    for (unsigned i = 0; i < MIN(p->depth, DEEPEST_INDENT); i++) text_append(p->out, "    ");
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(p->out, format, arguments);
    va_end(arguments);
    text_append(p->out, "\n");
}

void gpu_define(gpu_printer *p, const ir_value *value, const char *expression) {
    if (value->type == IR_VOID)
        gpu_line(p, "%s;", expression);
    else
        gpu_line(p, "%s v%u = %s;", gpu_type_name(value->type), value->id, expression);
}

static const char *member(const gpu_printer *p, const char *name) {
    return text_format(p->memory, "p%s%s", p->entry->params_in_memory ? "->" : ".", name);
}

static const char *vote(gpu_printer *p, const char *own) {
    p->uses_ballot = true;
    return text_format(p->memory, "ANY(%s)", own);
}

static void print_code(gpu_printer *p, const ir_block *block);

// What a loop carries may be yielded in another place, so all is read before any is assigned.
static void print_block(gpu_printer *p, const ir_block *block, ir_list results) {
    p->depth++;
    print_code(p, block);
    for (size_t i = 0; i < results.count; i++) {
        const ir_value *yielded = block->yields.items[i];
        if (yielded->op == IR_ARG)
            gpu_line(p, "%s y%u = %s;", gpu_type_name(yielded->type), results.items[i]->id, gpu_name(p, yielded));
    }
    for (size_t i = 0; i < results.count; i++) {
        const ir_value *yielded = block->yields.items[i], *result = results.items[i];
        gpu_line(p, "%s = %s;", gpu_name(p, result),
                 yielded->op == IR_ARG ? text_format(p->memory, "y%u", result->id) : gpu_name(p, yielded));
    }
    p->depth--;
}

static void print_arm(gpu_printer *p, const ir_value *op, size_t arm) {
    if (op->index == IR_BRANCHES && op->blocks[arm]->code.count && p->style->dialect->keeps_branch)
        gpu_line(p, "    %s;", p->style->dialect->keeps_branch);
    print_block(p, op->blocks[arm], op->results);
}

static void print_if(gpu_printer *p, const ir_value *op) {
    VEC_EACH (result, op->results) gpu_line(p, "%s v%u;", gpu_type_name((*result)->type), (*result)->id);
    gpu_line(p, op->rare ? "if (__builtin_expect(%s, 0)) {" : "if (%s) {", gpu_name(p, op->operands[0]));
    print_arm(p, op, 0);
    if (op->blocks[1]->code.count || op->results.count) {
        gpu_line(p, "} else {");
        print_arm(p, op, 1);
    }
    gpu_line(p, "}");
}

static void print_loop(gpu_printer *p, const ir_value *op) {
    const ir_block *body = op->blocks[0];
    for (size_t i = 0; i < op->results.count; i++) {
        gpu_define(p, op->results.items[i], gpu_name(p, op->operands[i + 1]));
        p->names[body->args.items[i + 1]->id] = op->results.items[i];
    }
    const char *trip = gpu_name(p, body->args.items[0]);
    gpu_line(p, "for (%s %s = 0; %s < %s; %s++) {", gpu_type_name(op->operands[0]->type), trip, trip,
             gpu_name(p, op->operands[0]), trip);
    print_block(p, body, op->results);
    gpu_line(p, "}");
}

// The number of a foreach's elements, or -1 if that is not a constant.
static int64_t known_count(const ir_value *op) {
    const ir_value *first = op->operands[0], *end = op->operands[1];
    if (ir_is_const(first) && ir_is_const(end)) return MAX(0, end->constant.i - first->constant.i);
    bool is_offset = end->op == IR_ADD && end->operands[0] == first && ir_is_const(end->operands[1]);
    return is_offset ? MAX(0, end->operands[1]->constant.i) : -1;
}

// Opens the foreach's one C block, and returns how far this thread's element is from the first.
static const char *open_foreach(gpu_printer *p, const ir_value *op) {
    const char *first = gpu_name(p, op->operands[0]), *end = gpu_name(p, op->operands[1]);
    int width = ir_type_bits(op->operands[0]->type);
    int64_t count = known_count(op), lanes = p->entry->lanes;
    bool in_order = op->index == IR_IN_ORDER;
    if (p->style->dialect->is_sequential) {
        gpu_line(p, "for (i%d k = 0, n = %s > %s ? %s - %s : 0; k < n; k++) {", width, end, first, end, first);
        return "k";
    }
    if (!in_order && (count == lanes || (count < 0 && ir_contains(op->blocks[0], IR_BARRIER)))) {
        gpu_line(p, "{");
        return "THREAD";
    }
    if (!in_order && count >= 0 && count < lanes) {
        gpu_line(p, "if (THREAD < %" PRId64 ") {", count);
        return "THREAD";
    }
    if (!in_order && count >= 0 && count <= INT32_MAX) {
        const char *test = count % lanes ? text_format(p->memory, " if (k + THREAD < %" PRId64 ")", count) : "";
        gpu_line(p, "for (u32 k = 0; k < %" PRId64 "; k += %" PRId64 ")%s {", count, lanes, test);
        return "(k + THREAD)";
    }
    gpu_line(p, "for (u%d k = %s, n = %s%s < %s ? (u%d)%s - (u%d)%s : 0; k < n; k += %" PRId64 ") {", width,
             in_order ? "0" : "THREAD", in_order ? "THREAD == 0 && " : "", first, end, width, end, width, first,
             in_order ? 1 : lanes);
    return "k";
}

static void print_foreach(gpu_printer *p, const ir_value *op) {
    const char *distance = open_foreach(p, op);
    const ir_value *index = op->blocks[0]->args.items[0];
    p->in_foreach = true;
    p->depth++;
    gpu_define(
        p, index,
        text_format(p->memory, "%s + (%s)%s", gpu_name(p, op->operands[0]), gpu_type_name(index->type), distance));
    print_code(p, op->blocks[0]);
    p->depth--;
    p->in_foreach = false;
    gpu_line(p, "}");
}

// A stale answer only delays an exit. Outside a foreach, the workgroup goes by what its first thread has seen.
// Once the flag is up every trip looks, or an inner loop would take each look from the loop around it.
static void print_least(gpu_printer *p, const ir_value *op) {
    gpu_line(p, "u32 w%u = 0xffffffff;", op->id);
    if (p->in_foreach) {
        gpu_line(p, "if (++looks %% %d == 0 && (w%u = PEEK(&status->least)) != 0xffffffff) looks--;", TRIPS_PER_LOOK,
                 op->id);
    } else {
        p->uses_ballot = true;
        gpu_line(p, "if (++group_looks %% %d == 0) {", TRIPS_PER_LOOK);
        gpu_line(p, "    BARRIER();");
        gpu_line(p, "    if (THREAD == 0) *ballot = PEEK(&status->least);");
        gpu_line(p, "    BARRIER();");
        gpu_line(p, "    if ((w%u = *ballot) != 0xffffffff) group_looks--;", op->id);
        gpu_line(p, "}");
    }
    gpu_define(p, op, text_format(p->memory, "key_of(w%u)", op->id));
}

static void print_param(gpu_printer *p, const ir_value *op) {
    const char *name = text_format(p->memory, op->type == IR_BOOL ? "p%u != 0" : "p%u", p->members[op->id]);
    gpu_define(p, op, member(p, name));
}

static void print_shuffle(gpu_printer *p, const ir_value *op) {
    const char *type = gpu_type_name(op->type), *value = gpu_name(p, op->operands[0]);
    if (ir_is_float(op->type)) value = text_format(p->memory, "bits_%s(%s)", type, value);
    value = text_format(p->memory, "shuffle_i%d(%s, %s)", ir_type_bits(op->type), value, gpu_name(p, op->operands[1]));
    gpu_define(p, op, ir_is_float(op->type) ? text_format(p->memory, "%s_of_bits(%s)", type, value) : value);
}

// Returns whether the op is one that sequential code has its own form of.
static bool print_sequential(gpu_printer *p, const ir_value *op) {
    switch (op->op) {
    case IR_FAIL:
        gpu_line(p, "note_failure(status, %s, %s_sites + %s, %s, %s);%s", gpu_name(p, op->operands[0]), p->entry->name,
                 gpu_name(p, op->operands[1]), gpu_name(p, op->operands[2]), gpu_name(p, op->operands[3]),
                 op->index == IR_ENDS_TASK ? " return;" : "");
        return true;
    case IR_LEAST: gpu_define(p, op, "status->key"); return true;
    case IR_ACCUMULATE: gpu_print_accumulate(p, op); return true;
    default: return op->op == IR_PREFETCH || op->op == IR_WAIT_TURN || op->op == IR_PASS_TURN;
    }
}

static void print_peers(gpu_printer *p, const ir_value *op) {
    gpu_define(p, op, "-1");
    for (uint32_t bit = 0; bit < op->index; bit++)
        gpu_line(p, "v%u &= lanes_alike(%s, %u);", op->id, gpu_name(p, op->operands[0]), 1U << bit);
}

// A buffer whose loads have all been dropped is no argument.
static void print_prefetch(gpu_printer *p, const ir_value *op) {
    VEC_EACH (buffer, p->entry->buffers)
        if (*buffer == op->index)
            gpu_line(p, "PREFETCH(b%u + %s);", p->arguments[*buffer], gpu_name(p, op->operands[0]));
}

void gpu_print_op(gpu_printer *p, const ir_value *op) {
    if (p->style->dialect->is_sequential && print_sequential(p, op)) return;
    if (p->waits[op->id]) gpu_line(p, "BARRIER();");
    switch (op->op) {
    case IR_IF: print_if(p, op); break;
    case IR_LOOP: print_loop(p, op); break;
    case IR_UNTIL: gpu_line(p, "if (%s) break;", gpu_name(p, op->operands[0])); break;
    case IR_FOREACH: print_foreach(p, op); break;
    case IR_PARAM: print_param(p, op); break;
    case IR_TASK: gpu_define(p, op, member(p, "first_task + GROUP")); break;
    case IR_LOAD: gpu_print_load(p, op); break;
    case IR_STORE: gpu_print_store(p, op); break;
    case IR_ATOMIC: gpu_print_atomic(p, op); break;
    case IR_BARRIER: gpu_define(p, op, op->operand_count ? vote(p, gpu_name(p, op->operands[0])) : "BARRIER()"); break;
    case IR_SHUFFLE: print_shuffle(p, op); break;
    case IR_BALLOT: gpu_define(p, op, text_format(p->memory, "ballot_of(%s)", gpu_name(p, op->operands[0]))); break;
    case IR_PEERS: print_peers(p, op); break;
    case IR_PREFETCH: print_prefetch(p, op); break;
    case IR_LEAST: print_least(p, op); break;
    case IR_FAIL: gpu_line(p, "raise_flag(status, %s, %s);", member(p, "launch"), gpu_name(p, op->operands[0])); break;
    default: gpu_define(p, op, gpu_pure_expression(p, op));
    }
}

static void print_code(gpu_printer *p, const ir_block *block) {
    gpu_find_words(p, block);
    for (size_t next = 0; next < block->code.count;) {
        ir_list run = gpu_run_of_quotients(p, (ir_list){block->code.items + next, block->code.count - next, 0});
        if (run.count)
            gpu_print_quotients(p, run);
        else
            gpu_print_op(p, block->code.items[next]);
        next += MAX(run.count, 1);
    }
}

static bool waits_for_others(const ir_value *op, void *context) {
    const gpu_printer *p = context;
    return op->op == IR_BARRIER || op->op == IR_SHUFFLE || p->waits[op->id];
}

static bool looks_as_group(const ir_block *block) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        if (op->op == IR_LEAST) return true;
        for (size_t i = 0; i < 2 && op->op != IR_FOREACH && op->blocks[i]; i++)
            if (looks_as_group(op->blocks[i])) return true;
    }
    return false;
}

// Cancelling may change the status at any moment, so threads that will wait for each other must agree on it.
void gpu_print_body(gpu_printer *p) {
    const ir_block *body = &p->code->body;
    if (p->style->dialect->is_sequential) {
        print_code(p, body);
        return;
    }
    const char *is_late = text_format(p->memory, "status->launch < %s", member(p, "launch"));
    bool acts_as_group = ir_any(body, waits_for_others, p) || looks_as_group(body);
    if (acts_as_group) is_late = vote(p, is_late);
    if (p->style->has_receipts) // a short launch that nothing precedes is spared a load's latency
        is_late = text_format(p->memory, "(%s > 1 || !%s) && %s", member(p, "launch"), member(p, "ticket"), is_late);
    gpu_line(p, "if (%s) return;", is_late);
    if (ir_contains(body, IR_LEAST)) gpu_line(p, "u32 looks = 0, group_looks = 0;");
    print_code(p, body);
    // Without this, PoCL takes every thread down the first one's side of a branch after the last barrier.
    if (acts_as_group) gpu_line(p, "LAST_BARRIER();");
    if (p->style->has_receipts) gpu_line(p, "sign_receipt(status, %s);", member(p, "ticket"));
}
