// routine.c: functions of the IR as C functions that are all called alike. What the library evaluates on the host
// becomes a launch of one element, so that one printer and one lowering of checks serve both.
#include "backend/gpu/print/print.h"
#include "export/exporter.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

enum { RESULTS_BUFFER, VALUES_BUFFER, FIRST_PORT_BUFFER };

static const char *spell_for_c(const ir_value *op) {
    switch (op->op) {
    case IR_FMA: return "fma_$T($0, $1, $2)";
    case IR_FABS: return "fabs_$T($0)";
    case IR_FLOOR: return "floor_$T($0)";
    case IR_CEIL: return "ceil_$T($0)";
    case IR_TRUNC: return "trunc_$T($0)";
    case IR_RINT: return "rint_$T($0)";
    default: return NULL;
    }
}

static const gpu_dialect dialect = {.spell = spell_for_c, .most_static_shared_bytes = 1, .is_sequential = true};
static const gpu_style style = {&dialect, .most_argument_bytes = 1024};

static void print_sites(exporter *self, const char *name, const lower_variant *variant) {
    if (!variant->checks.count) return;
    text_printf(&self->code, "static const site %s_sites[] = {\n", name);
    VEC_EACH (check, variant->checks) {
        const ir_site *site = (*check)->site;
        text_printf(&self->code, "    {%s, %s, %s, %d},\n", export_string(self, site->message),
                    export_place(self, site->where), export_string(self, site->detail), (*check)->operand_count > 1);
    }
    text_append(&self->code, "};\n");
}

static void print_caller(text_buffer *out, const char *name, const gpu_entry *entry) {
    text_printf(out,
                "static void %s(isobit_status *status, const scalar *params, u8 *const *b, i64 task, u8 *shared) {\n"
                "    %s_params p = {0};\n",
                name, entry->name);
    VEC_EACH (member, entry->members)
        text_printf(out, "    pack(&p, %u, %u, params + %u, %u);\n", member->offset, gpu_member_bytes(member->type),
                    member->param, member->count);
    text_printf(out, "    %s(status, %sp", entry->name, entry->params_in_memory ? "&" : "");
    VEC_EACH (buffer, entry->buffers) text_printf(out, ", b[%u]", *buffer);
    text_append(out, ", task, shared);\n}\n");
}

const char *export_launch(exporter *self, const lower_step *step, const lower_launch *launch, size_t *shared_bytes) {
    arena *scratch = arena_new(self->memory);
    const ir_fact *nothing = NEW_ARRAY(scratch, ir_fact, launch->code->value_count);
    lower_variant exact = lower_variant_new(scratch, step, launch, nothing, LOWER_EXACT);
    const char *name = export_fresh_name(self, "routine"), *body = text_format(scratch, "%s_body", name);
    text_append(&self->code, "\n");
    print_sites(self, body, &exact);
    gpu_entry entry = gpu_print(scratch, &self->code, &style, body, 1, exact.code);
    print_caller(&self->code, name, &entry);
    *shared_bytes = entry.dynamic_shared_bytes;
    arena_free(scratch);
    return name;
}

static const ir_array *buffer_of(ir_builder *b, uint32_t index, ir_layout layout) {
    return ir_array_new(b, (ir_array){.space = IR_SPACE_BUFFER, .layout = layout, .index = index});
}

// A buffer of ir_scalars, seen as holding that type.
static const ir_array *scalars_of(ir_builder *b, uint32_t index, ir_type type) {
    return buffer_of(b, index, (ir_layout){ir_layout_of(type).parts, 1, sizeof(ir_scalar)});
}

static ir_value *read_port(rewriter *r, const ir_value *op) {
    const ir_kernel *kernel = r->context;
    ir_builder *b = r->b;
    ir_value *index = ir_i32(b, 0);
    for (uint32_t axis = op->operand_count; axis--;) {
        uint32_t scalar = export_side_scalar(kernel, kernel->ports.count + 1 + op->index, axis);
        ir_value *side = ir_query(b, IR_PARAM, IR_I32, scalar, 0);
        ir_value *at = ir_binary(b, IR_MIN, rewrite_get(r, op->operands[axis]), ir_binary_int(b, IR_SUB, side, 1));
        index = ir_binary(b, IR_MUL, index, side);
        index = ir_binary(b, IR_ADD, index, ir_binary_int(b, IR_MAX, at, 0));
    }
    return ir_load(b, buffer_of(b, FIRST_PORT_BUFFER + op->index, kernel->ports.items[op->index].layout), index,
                   op->part);
}

static bool bind_ports(rewriter *r, const ir_value *op) {
    if (op->op == IR_READ) return rewrite_set(r, op, read_port(r, op));
    return op->op == IR_EXTENT
           && rewrite_set(r, op,
                          ir_query(r->b, IR_PARAM, op->type, export_side_scalar(r->context, op->index, op->part), 0));
}

static const ir_function *as_task(arena *memory, const ir_function *function, const field_indices *uses,
                                  const ir_kernel *kernel) {
    ir_builder b = ir_builder_new(memory);
    ir_region single = ir_begin_foreach(&b, ir_i32(&b, 0), ir_i32(&b, 1));
    single.op->index = IR_IN_ORDER;
    ir_list args = {0};
    VEC_EACH (arg, function->body.args)
        VEC_PUSH(memory, &args,
                 ir_load(&b, scalars_of(&b, VALUES_BUFFER, (*arg)->type), ir_i32(&b, uses->items[args.count]), 0));
    rewriter r = rewrite_begin(&b, function, bind_ports, (void *)kernel);
    ir_list results = rewrite_call(&r, args.items);
    for (size_t i = 0; i < results.count; i++) {
        ir_value *result = results.items[i];
        if (!ir_is_float(result->type)) result = ir_convert(&b, IR_I64, result);
        ir_store(&b, scalars_of(&b, RESULTS_BUFFER, result->type), ir_i32(&b, (int64_t)i), result);
    }
    ir_end(&b, single);
    return b.function;
}

const char *export_formula(exporter *self, const ir_function *function, const field_indices *uses,
                           const ir_kernel *kernel) {
    static const ir_kernel in_order = {.mode = IR_MODE_SCAN};
    if (!function) return "NULL";
    const char *name = table_find(&self->formulas, &function, sizeof function);
    if (name) return name;
    lower_launch task = {.code = as_task(self->memory, function, uses, kernel)};
    name = export_launch(self, &(lower_step){.kernel = &in_order}, &task, &(size_t){0});
    return *table_slot(self->memory, &self->formulas, &function, sizeof function) = (void *)name;
}
