// types.c: the scalar types of the grid language.
#include "grid/module.h"

#include <string.h>

static const struct {
    const char *name;
    ir_storage storage;
} types[] = {
    [GRID_INVALID] = {"?", IR_AS_BOOL}, [GRID_UNIT] = {"Unit", IR_AS_BOOL}, [GRID_BOOL] = {"Bool", IR_AS_BOOL},
    [GRID_INT] = {"Int", IR_AS_I64},    [GRID_I32] = {"I32", IR_AS_I32},    [GRID_U32] = {"U32", IR_AS_U32},
    [GRID_F32] = {"F32", IR_AS_F32},    [GRID_F64] = {"F64", IR_AS_F64},
};

const char *grid_type_name(grid_type type) { return types[type].name; }

ir_storage grid_type_storage(grid_type type) { return types[type].storage; }

grid_type grid_type_named(const char *name) {
    for (size_t type = 0; type < COUNT_OF(types); type++)
        if (strcmp(name, types[type].name) == 0) return (grid_type)type;
    return GRID_INVALID;
}
