// manual.c: describes a lowered step in the kernel's own names. What the host must work out is shown as formulas.
#include "backend/gpu/export/manual.h"

#include "analysis/uniform.h"

#include <inttypes.h>

void gpu_manual_start(text_buffer *out, const char *how_to_compile) {
    text_printf(
        out,
        "// Made by isobit. %s\n"
        "//\n"
        "// To run a kernel, launch its entries in order, each on a one-dimensional grid; skip one that has no "
        "groups.\n"
        "// Every entry takes:\n"
        "//   status  two u32s in device memory, both 0xffffffff at first. If the first has changed at the end, a\n"
        "//           check has failed in the launch of that number, and the outputs are not valid\n"
        "//   p       a struct that starts with i64 first_task, which is 0 unless a grid is launched in parts, and\n"
        "//           u32 launch, a number that rises from launch to launch. Those after a failed one do nothing\n"
        "//   then its buffers, each aligned to %d bytes; one that is written may overlap no other.\n"
        "// No field may be empty. A grid kernel's `pre` lines are left to the caller.\n",
        how_to_compile, GPU_ALIGNMENT);
}

typedef struct {
    text_buffer *out;
    const char *const *param_names;
    const uint32_t *uses;
    const char **texts; // by id
    uint32_t named;
} formulas;

static const char *text_of(const formulas *self, const ir_value *value) {
    return ir_is_const(value) ? text_format(self->out->memory, "%" PRId64, value->constant.i) : self->texts[value->id];
}

// What is used more than once gets a name, so that the text grows in proportion to the function.
static void define(formulas *self, const ir_value *value, const char *text) {
    self->texts[value->id] = text;
    if (self->uses[value->id] < 2) return;
    self->texts[value->id] = text_format(self->out->memory, "t%u", ++self->named);
    text_printf(self->out, "//   let %s = %s\n", self->texts[value->id], text);
}

static const char *formula_of(const formulas *self, const ir_value *op) {
    static const char *const signs[IR_OP_COUNT] = {
        [IR_ADD] = "+",   [IR_SUB] = "-", [IR_MUL] = "*", [IR_DIV] = "/", [IR_UDIV] = "/", [IR_REM] = "%",
        [IR_UREM] = "%",  [IR_AND] = "&", [IR_OR] = "|",  [IR_XOR] = "^", [IR_SHL] = "<<", [IR_SHR] = ">>",
        [IR_USHR] = ">>", [IR_EQ] = "==", [IR_NE] = "!=", [IR_LT] = "<",  [IR_LE] = "<="};
    text_buffer text = {.memory = self->out->memory};
    text_printf(&text, "%s(", signs[op->op] ? "" : ir_ops[op->op].text);
    const char *between = signs[op->op] ? text_format(text.memory, " %s ", signs[op->op]) : ", ";
    for (size_t i = 0; i < op->operand_count; i++)
        text_printf(&text, "%s%s", i ? between : "", text_of(self, op->operands[i]));
    text_append(&text, ")");
    return text.data;
}

// A setup is pure and has no loops.
static void describe_block(formulas *self, const ir_block *block) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        for (size_t arm = 0; op->op == IR_IF && arm < 2; arm++) describe_block(self, op->blocks[arm]);
        for (size_t i = 0; op->op == IR_IF && i < op->results.count; i++)
            define(self, op->results.items[i],
                   text_format(self->out->memory, "select(%s, %s, %s)", text_of(self, op->operands[0]),
                               text_of(self, op->blocks[0]->yields.items[i]),
                               text_of(self, op->blocks[1]->yields.items[i])));
        if (op->op == IR_PARAM)
            self->texts[op->id] = self->param_names[op->index];
        else if (op->op == IR_CONVERT)
            define(self, op, text_of(self, op->operands[0]));
        else if (op->op != IR_IF)
            define(self, op, formula_of(self, op));
    }
}

static void name_params(text_buffer *out, gpu_subject *subject) {
    const lower_step *step = subject->lowered;
    const char **names = NEW_ARRAY(out->memory, const char *, step->params.count);
    for (size_t i = 0; i < step->params.count; i++)
        if (step->params.items[i].scalar != PLAN_NONE)
            names[i] = subject->scalar_names.items[step->params.items[i].scalar];
    formulas self = {out, names, ir_count_uses(out->memory, step->setup),
                     NEW_ARRAY(out->memory, const char *, step->setup->value_count), 0};
    describe_block(&self, &step->setup->body);
    ir_value *const *derived = step->setup->body.yields.items;
    for (size_t i = 0; i < step->params.count; i++)
        if (!names[i]) names[i] = text_of(&self, *derived++);
    subject->param_names = names;
}

static void describe_port(text_buffer *out, const ir_port *port) {
    static const char *const kinds[] = {"input", "output", "input and output"};
    text_printf(out, "//   %s: %s, %u bytes an element:", port->name, kinds[port->kind], port->layout.bytes);
    for (const ir_part *part = port->layout.parts; part < port->layout.parts + port->layout.count; part++) {
        uint32_t run = 1;
        for (; part + 1 < port->layout.parts + port->layout.count && part[1].storage == part->storage; part++) run++;
        text_printf(out, run > 1 ? " %s[%u]" : " %s", ir_storages[part->storage].text, run);
    }
    text_append(out, "\n");
}

void gpu_manual_step(text_buffer *out, gpu_subject *subject) {
    const lower_step *step = subject->lowered;
    VEC_EACH (port, step->kernel->ports) describe_port(out, port);
    name_params(out, subject);
    VEC_EACH (copy, subject->planned->copies)
        text_printf(out, "//   first copy %s to %s\n", subject->field_names.items[copy->from],
                    subject->field_names.items[copy->to]);
    VEC_EACH (buffer, step->buffers)
        if (buffer->field == PLAN_NONE)
            text_printf(out, "//   scratch%td: %s bytes, of any contents\n", buffer - step->buffers.items,
                        subject->param_names[buffer->bytes]);
}

void gpu_manual_entry(text_buffer *out, const gpu_subject *subject, const lower_launch *launch,
                      const gpu_entry *entry) {
    text_printf(out, "// entry %s\n//   groups: %s\n//   threads in a group: %u\n", entry->name,
                subject->param_names[launch->tasks], entry->lanes);
    if (entry->dynamic_shared_bytes) text_printf(out, "//   dynamic shared bytes: %zu\n", entry->dynamic_shared_bytes);
    text_printf(out, "//   argument 0: status\n//   argument 1: p, %u bytes, %s\n", entry->params_bytes,
                entry->params_in_memory ? "in device memory" : "by value");
    VEC_EACH (member, entry->members)
        for (uint32_t i = 0; i < member->count; i++)
            text_printf(out, "//     at %u, %s: %s\n", member->offset + i * gpu_member_bytes(member->type),
                        ir_type_name(member->type == IR_BOOL ? IR_I32 : member->type),
                        subject->param_names[member->param + i]);
    VEC_EACH (number, entry->buffers) {
        uint32_t field = subject->lowered->buffers.items[*number].field;
        text_printf(out, "//   argument %td: %s\n", number - entry->buffers.items + 2,
                    field == PLAN_NONE ? text_format(out->memory, "scratch%u", *number)
                                       : subject->field_names.items[field]);
    }
}
