// emit_kernel.c: the functions of an ir_kernel, from a draft that has been checked.
#include "analysis/counts.h"
#include "field/emit.h"

// A float becomes the integer that has its place: the canonical NaN's bits are above those of infinity.
static void yield_key(field_emitter *e, field_value key, source_span where) {
    ir_builder *b = e->b;
    if (key.type->kind != FIELD_SCALAR || !field_is_numeric(key.type)) {
        field_refuse_here(e, where, "E_TYPE", "a rank's key is an Int, a Long, a Float or a Double, but this is %s",
                          field_a_type(e->memory, key.type));
        return;
    }
    ir_value *scalar = key.scalars[0];
    ir_yield(b, ir_is_float(scalar->type) ? ir_flip_negative(b, field_bits(b, scalar)) : scalar);
}

static void build_body(field_emitter *e, const void *context) {
    const field_draft *draft = context;
    if (draft->code->mode == IR_MODE_SCATTER) {
        field_emit_pair(e, field_emit_body(e, draft->body, NULL, 0), field_source_of(draft->body->term)->where);
    } else if (draft->code->mode == IR_MODE_RANK) {
        yield_key(e, field_emit_body(e, draft->body, NULL, 0), field_source_of(draft->body->term)->where);
    } else if (draft->code->mode == IR_MODE_SCAN) {
        field_value previous = field_argument(e, draft->value);
        e->index = ir_query(e->b, IR_COORD, IR_I32, draft->code->along, 0);
        field_yield(e, field_emit_body(e, draft->body, &previous, 1));
    } else {
        field_yield(e, field_emit_body(e, draft->body, NULL, 0));
    }
}

static void build_merge(field_emitter *e, const void *context) {
    const field_draft *draft = context;
    field_value sides[2];
    for (size_t i = 0; i < COUNT_OF(sides); i++) sides[i] = field_argument(e, draft->value);
    field_yield(e, field_emit_body(e, draft->merging, sides, COUNT_OF(sides)));
}

static void build_initial(field_emitter *e, const void *context) {
    const field_draft *draft = context;
    field_yield(e, field_emit_body(e, draft->initial, NULL, 0));
}

static void build_fill(field_emitter *e, const void *context) {
    const field_draft *draft = context;
    for (uint32_t i = 0; i < draft->code->params.count; i++)
        ir_yield(e->b, ir_query(e->b, IR_PARAM, draft->code->params.items[i], i, 0));
}

static const ir_function *emit_part(field_compiler *compiler, field_draft *draft,
                                    void (*build)(field_emitter *, const void *), const char *outside) {
    field_emitter e = {.compiler = compiler, .where = draft->item->where, .draft = draft, .outside = outside};
    const ir_function *function = field_emit_function(&e, build, draft);
    draft->is_refused |= !function;
    return function;
}

static const ir_function *build_encode(arena *memory, const ir_kernel *code) {
    ir_builder b = ir_builder_new(memory);
    VEC_EACH (port, code->ports) {
        for (uint32_t i = 0; port->kind == IR_PORT_OUTPUT && i < port->layout.count; i++) {
            ir_storage storage = port->layout.parts[i].storage;
            ir_yield(&b, ir_encode(&b, port->where, storage, ir_arg(&b, ir_storages[storage].computed)));
        }
    }
    return b.function;
}

static const ir_function *build_decode(arena *memory, ir_layout layout) {
    ir_builder b = ir_builder_new(memory);
    for (const ir_part *part = layout.parts; part < layout.parts + layout.count; part++)
        ir_yield(&b, ir_decode(&b, part->storage, ir_arg(&b, ir_storages[part->storage].stored)));
    return b.function;
}

static void choose_domain_ports(arena *memory, const field_draft *draft) {
    field_kernel *kernel = draft->kernel;
    if (!field_is_mapped(draft->code->mode)) {
        VEC_PUSH(memory, &kernel->domain_ports, draft->over);
        return;
    }
    bool samples = false;
    for (uint32_t i = 0; i < kernel->ports.count; i++) samples |= draft->is_sampled[i];
    for (uint32_t i = 0; i < kernel->ports.count; i++) {
        const field_port *port = &kernel->ports.items[i];
        if (samples ? draft->is_sampled[i] : port->kind == IR_PORT_INPUT && port->shape.axes == draft->code->axes)
            VEC_PUSH(memory, &kernel->domain_ports, i);
    }
}

static void publish(field_compiler *compiler, field_draft *draft) {
    draft->code->encode = build_encode(compiler->memory, draft->code);
    draft->kernel->code = draft->code;
    draft->kernel->counts_loops = ir_find_counting_params(compiler->memory, draft->code);
    VEC_PUSH(compiler->memory, &compiler->program->kernels, draft->kernel);
}

void field_build_kernel(field_compiler *compiler, field_draft *draft) {
    if (draft->is_built || draft->is_refused) return;
    draft->is_built = true;
    ir_kernel *code = draft->code;
    draft->is_sampled = NEW_ARRAY(compiler->scratch, bool, code->ports.count);
    if (draft->initial)
        code->initial =
            emit_part(compiler, draft, build_initial, ir_scans_lines(code) ? NULL : "a scan's initial value");
    code->body = emit_part(compiler, draft, build_body, NULL);
    if (draft->merging) code->merge = emit_part(compiler, draft, build_merge, "`merge`");
    if (code->body && code->mode == IR_MODE_GROUP)
        draft->is_refused |= !field_check_uniform(compiler->scratch, code->body, compiler->diags);
    if (draft->is_refused) return;
    if (code->mode == IR_MODE_SCATTER)
        code->decode = build_decode(compiler->memory, code->ports.items[code->target].layout);
    choose_domain_ports(compiler->memory, draft);
    publish(compiler, draft);
}

field_draft *field_build_fill(field_compiler *compiler, const field_item *node, field_shape shape) {
    field_draft *draft = field_new_draft(compiler, node);
    const ir_scalar *zeros = NEW_ARRAY(compiler->memory, ir_scalar, shape.element->scalar_count);
    field_add_port(compiler, draft, (field_port){"result", IR_PORT_OUTPUT, shape, node->where});
    field_add_param(compiler, draft,
                    (field_param){.name = "value", .type = shape.element, .initial = zeros, .where = node->where});
    draft->code->axes = shape.axes;
    draft->code->body = emit_part(compiler, draft, build_fill, NULL);
    publish(compiler, draft);
    return draft;
}
