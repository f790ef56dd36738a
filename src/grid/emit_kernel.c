// emit_kernel.c: a kernel's ports and params, its launch function, and its body.
#include "grid/emitter.h"

#include <string.h>

// Inlining can multiply calls and names without adding an operation, so they are limited too.
enum { MOST_TERMS = 16 * IR_MAX_KERNEL_OPS, FILL_GROUP = 256 };

static void add_parameter(arena *memory, grid_kernel *kernel, ir_kernel *code, const grid_local *local) {
    grid_parameter parameter = {.name = local->name,
                                .where = local->where,
                                .type = local->type,
                                .is_slice = grid_is_array(local),
                                .is_mutable = local->kind == GRID_LOCAL_MUTABLE_SLICE};
    parameter.index = (uint32_t)(parameter.is_slice ? code->ports.count : code->params.count);
    VEC_PUSH(memory, &kernel->parameters, parameter);
    ir_storage storage = grid_type_storage(local->type);
    if (parameter.is_slice)
        VEC_PUSH(memory, &code->ports,
                 (ir_port){local->name, parameter.is_mutable ? IR_PORT_MEMORY : IR_PORT_INPUT, 1,
                           ir_layout_new(memory, &storage, 1), local->where});
    else
        VEC_PUSH(memory, &code->params, grid_ir_type(local->type));
}

static ir_kernel *declare(arena *memory, grid_kernel *kernel, const grid_routine *routine) {
    ir_kernel *code = NEW(memory, ir_kernel);
    *code = (ir_kernel){.name = routine->name,
                        .where = routine->where,
                        .mode = IR_MODE_GRID,
                        .axes = routine->axes,
                        .in_lockstep = routine->in_lockstep};
    memcpy(code->group, routine->group, sizeof code->group);
    kernel->name = routine->name;
    VEC_EACH (local, routine->parameters) add_parameter(memory, kernel, code, *local);
    return code;
}

static grid_emitter new_emitter(arena *memory, const grid_routine *routine, diag_list *diags) {
    grid_emitter e = {.b.memory = memory, .diags = diags, .kernel = routine, .failed = routine->refused};
    grid_count_operations(&e, routine->terms > MOST_TERMS ? routine->terms : routine->operations);
    return e;
}

// Starts a function in which each parameter has its value, and each slice its length.
static void begin_function(grid_emitter *e, const grid_kernel *kernel) {
    e->b = ir_builder_new(e->b.memory);
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        const grid_parameter *parameter = &kernel->parameters.items[i];
        e->kernel->parameters.items[i]->value =
            parameter->is_slice ? ir_query(&e->b, IR_EXTENT, IR_I64, parameter->index, 0)
                                : ir_query(&e->b, IR_PARAM, grid_ir_type(parameter->type), parameter->index, 0);
    }
}

static void begin_body(grid_emitter *e, const grid_kernel *kernel, ir_kernel *code) {
    begin_function(e, kernel);
    code->body = e->b.function;
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        const grid_parameter *slice = &kernel->parameters.items[i];
        if (!slice->is_slice) continue;
        ir_array shape = {.space = IR_SPACE_BUFFER,
                          .layout = code->ports.items[slice->index].layout,
                          .index = slice->index,
                          .name = slice->name};
        e->kernel->parameters.items[i]->array = ir_array_new(&e->b, shape);
    }
}

// The text on one line, without comments. It has no strings that could hide them.
static const char *quote_source(arena *memory, source_span where) {
    text_buffer text = {.memory = memory};
    const char *end = where.file->text + where.offset + where.length;
    for (const char *at = where.file->text + where.offset; at < end;) {
        const char *start = at;
        while (at < end && (strchr(" \t\n", *at) || strncmp(at, "//", 2) == 0))
            at += *at == '/' ? strcspn(at, "\n") : 1;
        text_append_bytes(&text, at > start ? " " : at++, 1);
    }
    return text_string(&text);
}

static void emit_preconditions(grid_emitter *e, grid_contract *contract) {
    for (size_t i = 0; i < e->kernel->preconditions.count; i++) {
        source_span where = e->kernel->declaration->preconditions.items[i]->where;
        ir_value *holds = grid_emit(e, e->kernel->preconditions.items[i]);
        const char *message = text_format(e->b.memory, "contract violated: pre %s in %s",
                                          quote_source(e->b.memory, where), e->kernel->name);
        ir_check(&e->b, ir_not(&e->b, holds), (ir_site){message, NULL, where}, NULL, NULL);
        VEC_PUSH(e->b.memory, &contract->preconditions, holds);
    }
}

static void check_whole_groups(grid_emitter *e, uint32_t axis, ir_value *count) {
    static const char *const sides[] = {"width", "height", "depth"};
    const grid_routine *kernel = e->kernel;
    bool is_line = kernel->axes == 1;
    const char *message =
        text_format(e->b.memory, "dev: the %s %s of %s is not a multiple of its group %s %u (%s = {0})",
                    is_line ? "thread" : "grid", is_line ? "count" : sides[axis], kernel->name,
                    is_line ? "size" : sides[axis], kernel->group[axis], is_line ? "count" : sides[axis]);
    ir_value *is_partial = ir_binary_int(&e->b, IR_NE, ir_binary_int(&e->b, IR_REM, count, kernel->group[axis]), 0);
    ir_check(&e->b, is_partial, (ir_site){message, NULL, kernel->counts.items[axis]->where}, count, NULL);
}

// An empty grid launches nothing, so nothing is asked of its sides. Any other must be able to number its threads.
static void check_grid(grid_emitter *e, ir_value *const *counts) {
    ir_builder *b = &e->b;
    uint32_t axes = e->kernel->axes;
    if (axes == 1 && !e->kernel->in_lockstep) return;
    ir_value *shortest = counts[0], *threads = counts[0];
    for (uint32_t axis = 1; axis < axes; axis++) shortest = ir_binary(b, IR_MIN, shortest, counts[axis]);
    ir_region launches = ir_begin_if(b, ir_binary(b, IR_LT, ir_i64(b, 0), shortest));
    for (uint32_t axis = 0; e->kernel->in_lockstep && axis < axes; axis++) check_whole_groups(e, axis, counts[axis]);
    for (uint32_t axis = 1; axis < axes; axis++)
        threads = ir_checked(b, e->kernel->declaration->grid->where, IR_MUL, threads, counts[axis]);
    ir_end(b, launches);
}

static void yield_counts(ir_builder *b, ir_value *const *counts) {
    for (uint32_t axis = 0; axis < IR_MAX_AXES; axis++)
        ir_yield(b, counts[axis] ? ir_binary_int(b, IR_MAX, counts[axis], 0) : ir_i64(b, 1));
}

grid_kernel *grid_emit_kernel(arena *memory, const grid_routine *routine, grid_contract *contract, diag_list *diags) {
    grid_kernel *kernel = NEW(memory, grid_kernel);
    ir_kernel *code = declare(memory, kernel, routine);
    grid_emitter e = new_emitter(memory, routine, diags);
    if (e.failed) return kernel;

    begin_function(&e, kernel);
    code->launch = e.b.function;
    emit_preconditions(&e, contract);
    for (uint32_t axis = 0; axis < routine->axes; axis++)
        contract->counts[axis] = grid_emit(&e, routine->counts.items[axis]);
    check_grid(&e, contract->counts);
    yield_counts(&e.b, contract->counts);

    begin_body(&e, kernel, code);
    grid_emit_body(&e, routine->body, routine->in_lockstep);
    kernel->code = e.failed ? NULL : code;
    return kernel;
}

grid_kernel *grid_emit_fill(arena *memory, const grid_routine *mapped, grid_type element, diag_list *diags) {
    grid_local out = {.name = "out", .where = mapped->where, .kind = GRID_LOCAL_MUTABLE_SLICE, .type = element};
    grid_local first = {.name = "first", .where = mapped->where, .type = GRID_INT};
    grid_routine fill = *mapped;
    fill.axes = 1;
    memcpy(fill.group, (uint32_t[]){FILL_GROUP, 1, 1}, sizeof fill.group);
    fill.parameters.count = fill.parameters.capacity = 0;
    VEC_PUSH(memory, &fill.parameters, &out);
    VEC_PUSH(memory, &fill.parameters, &first);
    for (size_t i = 1; i < mapped->parameters.count; i++)
        VEC_PUSH(memory, &fill.parameters, mapped->parameters.items[i]);

    grid_kernel *kernel = NEW(memory, grid_kernel);
    ir_kernel *code = declare(memory, kernel, &fill);
    grid_emitter e = new_emitter(memory, &fill, diags);
    e.has_host_rules = true;
    if (e.failed) return kernel;

    begin_function(&e, kernel);
    code->launch = e.b.function;
    yield_counts(&e.b, (ir_value *[IR_MAX_AXES]){out.value});

    begin_body(&e, kernel, code);
    ir_value *index = ir_query(&e.b, IR_ELEMENT, IR_I64, 0, 0);
    mapped->parameters.items[0]->value = ir_binary(&e.b, IR_ADD, first.value, index);
    ir_value *value = grid_emit_conversion(&e.b, mapped->where, mapped->result, element, grid_emit(&e, mapped->body));
    grid_emit_store(&e, &out, index, value, mapped->where);
    kernel->code = e.failed ? NULL : code;
    return kernel;
}
