// scope.c: what a name means in a kernel or helper: a local, an intrinsic, or a local of the host that a lambda uses.
#include "grid/checker.h"

#include <string.h>

static const struct {
    const char *name;
    ir_op query;
} intrinsics[] = {
    {"gid", IR_COORD}, {"lid", IR_LANE}, {"group_id", IR_GROUP}, {"grid_size", IR_DOMAIN}, {"group_size", IR_CONST},
};

static size_t find_intrinsic(const char *name) {
    size_t index = 0;
    while (index < COUNT_OF(intrinsics) && strcmp(name, intrinsics[index].name) != 0) index++;
    return index;
}

bool grid_is_intrinsic(const char *name) { return find_intrinsic(name) < COUNT_OF(intrinsics); }

grid_local *grid_new_local(grid_checker *c, const grid_node *name, grid_local_kind kind, grid_type type) {
    grid_local *local = NEW(c->memory, grid_local);
    *local = (grid_local){.name = name->name, .where = name->where, .kind = kind, .type = type};
    return local;
}

static void **name_slot(grid_checker *c, const char *name) {
    return table_slot(c->memory, &c->names, name, strlen(name));
}

static void refuse_shadowing(grid_checker *c, const grid_local *local) {
    if (local->shadowed) {
        diag_error(c->diags, local->where, "E_KERNEL", "`%s` is already defined, and locals do not shadow",
                   local->name);
        if (local->shadowed->kind == GRID_LOCAL_VARIABLE) diag_hint(c->diags, "to assign, write `:=`");
        diag_note(c->diags, local->shadowed->where, "it is defined here");
    } else if (c->place != GRID_IN_HELPER && grid_is_intrinsic(local->name)) {
        diag_error(c->diags, local->where, "E_KERNEL", "`%s` is an intrinsic, and locals do not shadow", local->name);
    }
}

void grid_enter_local(grid_checker *c, grid_local *local) {
    void **slot = name_slot(c, local->name);
    local->shadowed = *slot;
    *slot = local;
    VEC_PUSH(c->memory, &c->scope, local);
    if (!c->has_host_rules) refuse_shadowing(c, local);
}

void grid_leave_locals(grid_checker *c, size_t count_to_keep) {
    while (c->scope.count > count_to_keep) {
        grid_local *local = c->scope.items[--c->scope.count];
        *name_slot(c, local->name) = local->shadowed;
    }
}

// A local of the host becomes one more parameter, and stays in scope to the lambda's end.
static grid_local *capture(grid_checker *c, const char *name) {
    grid_type type = GRID_INVALID;
    if (!c->host->find(c->host->context, name, &type)) return NULL;
    c->routine->refused |= type == GRID_INVALID;
    grid_local *local = grid_new_local(c, &(grid_node){.name = name}, GRID_LOCAL_PARAMETER, type);
    VEC_PUSH(c->memory, &c->routine->parameters, local);
    *name_slot(c, name) = local;
    return local;
}

grid_local *grid_find_local(grid_checker *c, const char *name) {
    grid_local *local = table_find(&c->names, name, strlen(name));
    return local || !c->host ? local : capture(c, name);
}

static bool check_intrinsic_place(grid_checker *c, const grid_node *name, ir_op query) {
    if (c->place == GRID_IN_HELPER) {
        diag_error(c->diags, name->where, "E_KERNEL", "a helper sees only its parameters, not `%s`", name->name);
        return diag_hint(c->diags, "pass it as an argument");
    }
    if (c->place == GRID_IN_LAUNCH && query != IR_CONST)
        return diag_error(c->diags, name->where, "E_KERNEL",
                          "a grid or a `pre` may use only parameters, `.len` and `group_size`, not `%s`", name->name);
    return true;
}

static bool check_axis(grid_checker *c, const grid_node *name, const grid_node *axis) {
    uint32_t axes = c->routine->axes;
    if (axes == 1 ? !axis : axis && (uint32_t)(*axis->name - 'x') < axes && !axis->has_arguments) return true;
    diag_error(c->diags, name->where, "E_KERNEL", "the grid of `%s` has %u %s", c->routine->name, axes,
               axes == 1 ? "axis" : "axes");
    if (axes == 1) return diag_hint(c->diags, "write `%s` alone", name->name);
    return diag_hint(c->diags, "write `%s.x`%s", name->name, axes == 2 ? " or `.y`" : ", `.y` or `.z`");
}

grid_term *grid_check_intrinsic(grid_checker *c, const grid_node *name, const grid_node *axis) {
    ir_op query = intrinsics[find_intrinsic(name->name)].query;
    if (!check_intrinsic_place(c, name, query) || !c->routine->axes || !check_axis(c, name, axis))
        return grid_refused(c, name->where);
    grid_term *term = grid_new_term(c, query == IR_CONST ? GRID_TERM_GROUP_SIZE : GRID_TERM_QUERY, GRID_INT,
                                    axis ? source_join(name->where, axis->where) : name->where);
    term->query = query == IR_COORD && !axis ? IR_ELEMENT : query;
    term->axis = axis ? (uint32_t)(*axis->name - 'x') : 0;
    return term;
}

static text_suggestion nearest_name(const grid_checker *c, const grid_node *name) {
    text_suggestion suggestion = {.wanted = name->name};
    if (name->kind == GRID_NODE_CALL) {
        VEC_EACH (declaration, c->module->file->declarations)
            if ((*declaration)->kind == GRID_FUNCTION) text_suggest(&suggestion, (*declaration)->name);
        if (c->place == GRID_IN_BODY) text_suggest(&suggestion, "barrier");
        return suggestion;
    }
    VEC_EACH (local, c->scope) text_suggest(&suggestion, (*local)->name);
    for (size_t i = 0; c->place == GRID_IN_BODY && i < COUNT_OF(intrinsics); i++)
        text_suggest(&suggestion, intrinsics[i].name);
    return suggestion;
}

grid_term *grid_refuse_name(grid_checker *c, const grid_node *name) {
    const grid_function *function = grid_find_function(c->module, name->name);
    if (function && function->declaration->kind == GRID_KERNEL) {
        diag_error(c->diags, name->where, name->kind == GRID_NODE_CALL ? "E_KERNEL" : "E_KERNEL_VALUE",
                   "`%s` is a kernel, which only host code can launch", name->name);
    } else if (function) {
        diag_error(c->diags, name->where, "E_KERNEL", "a kernel can only call the function `%s`", name->name);
    } else {
        diag_error(c->diags, name->where, "E_KERNEL", "there is no %s `%s` here",
                   name->kind == GRID_NODE_CALL ? "helper" : "local or parameter", name->name);
        text_suggestion nearest = diag_wants_hints(c->diags) ? nearest_name(c, name) : (text_suggestion){0};
        if (name->kind == GRID_NODE_CALL && name->items.count && grid_is_method(name->name))
            diag_hint(c->diags, "in a kernel it is a method: `x.%s`", name->name);
        else
            diag_suggest(c->diags, &nearest);
    }
    return grid_refused(c, name->where);
}
