// compile_buffer.c: `dev_f32` and its kin. A mapped range is written straight into the buffer: by a kernel if there can
// be one, and by a loop on the host when the range is short, or to find the text of the kernel's trap.
#include "script/compiler.h"

#include <string.h>

// Compiling a kernel takes some milliseconds, and the host some tens of nanoseconds for a simple element.
enum { LEAST_SIMPLE_FILL = 1 << 16, LEAST_REPEATING_FILL = 1 << 10 };

static grid_type scalar_of(const script_variable *variable) {
    switch (script_resolve(variable->type)->kind) {
    case SCRIPT_BOOL: return GRID_BOOL;
    case SCRIPT_INT: return GRID_INT;
    case SCRIPT_F64: return GRID_F64;
    default: return GRID_INVALID;
    }
}

// The table holds each variable's place among the captures.
static script_variable **find_capture(const table *captures, const char *name) {
    return table_find(captures, name, strlen(name));
}

static bool find_local(void *captures, const char *name, grid_type *type) {
    script_variable **place = find_capture(captures, name);
    if (place) *type = scalar_of(*place);
    return place;
}

// Gives the FILL, or 0 if only the host can run the function. The loop's two slots must be the last that were taken.
static size_t compile_fill(script_compiler *self, const grid_node *node, const grid_node *mapped,
                           const script_loop *loop, uint32_t into) {
    const script_variable *closure = mapped->kind == GRID_NODE_NAME ? script_noted(self, mapped)->variable : NULL;
    const grid_node *function = closure ? closure->lambda : mapped;
    if (!function || (function->kind != GRID_NODE_LAMBDA && function->kind != GRID_NODE_NAME)) return 0;
    bool is_lambda = function->kind == GRID_NODE_LAMBDA;
    unsigned effects = script_noted(self, is_lambda ? function->body : function)->effects;
    if (effects & (SCRIPT_EFFECTS | SCRIPT_APPLIES)) return 0;

    script_variables captures = is_lambda ? *script_noted(self, function)->captures : (script_variables){0};
    table names = {0};
    VEC_EACH (each, captures) *table_slot(self->memory, &names, (*each)->name, strlen((*each)->name)) = each;
    const grid_kernel *kernel =
        grid_compile_fill(self->memory, self->checked->module, function, (grid_host_scope){find_local, &names},
                          script_type_of(self, node)->element);
    if (!kernel) return 0;

    for (size_t i = 2; i < kernel->parameters.count; i++) {
        script_variable **place = find_capture(&names, kernel->parameters.items[i].name);
        script_operand value = script_temporary(self, script_resolve((*place)->type));
        if (closure)
            script_get_part(self, value.slot, closure->slot, 1 + (size_t)(place - captures.items), value.type);
        else
            EMIT(MOVE, value.slot, (*place)->slot);
    }
    script_fill fill = {kernel, effects & SCRIPT_REPEATS ? LEAST_REPEATING_FILL : LEAST_SIMPLE_FILL};
    return EMIT(FILL, into, loop->index, .node = node, .fill = COPY_ARRAY(self->memory, script_fill, &fill, 1));
}

static void compile_from_range(script_compiler *self, const grid_node *node, const grid_node *list, uint32_t into) {
    const grid_node *function = list->items.items[0]->items.items[0];
    script_loop loop = script_loop_over_range(self, list->value);
    EMIT(ALLOCATE, into, loop.index, loop.end, .type = script_type_of(self, node));
    size_t fill = compile_fill(self, node, function, &loop, into);
    script_mapped mapped = script_prepare_mapped(self, function);
    script_begin_trips(self, &loop);
    EMIT(PUT, into, script_apply_mapped(self, mapped, loop.item).slot);
    script_end_trips(self, &loop);
    script_drop(self, mapped.value);
    if (fill) script_land(self, fill);
}

static void compile_from_list(script_compiler *self, const grid_node *node, const grid_node *list, uint32_t into) {
    script_operand values = script_compile_operand(self, list, node);
    script_loop whole = script_loop_over_list(self, values);
    EMIT(ALLOCATE, into, whole.index, whole.end, .type = script_type_of(self, node));
    EMIT(UPLOAD, into, values.slot);
    script_drop(self, values);
}

static bool is_mapped_range(const script_compiler *self, const grid_node *node) {
    return node->kind == GRID_NODE_POSTFIX && node->value->kind == GRID_NODE_RANGE && node->items.count == 1
           && script_noted(self, node->items.items[0])->member == SCRIPT_MEMBER_MAP;
}

void script_compile_buffer(script_compiler *self, const grid_node *node, uint32_t into) {
    const grid_node *list = node->items.items[0];
    if (is_mapped_range(self, list))
        compile_from_range(self, node, list, into);
    else
        compile_from_list(self, node, list, into);
    EMIT(SEAL, into, .node = node);
}
