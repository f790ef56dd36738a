// combine.c: the op and the identity of each way in which two values meet.
#include "ir/ir.h"

ir_scalar ir_combine_identity(ir_combine combine, ir_type type) {
    if (combine == IR_COMBINE_SUM) return ir_is_float(type) ? ir_make_real(type, -0.0) : ir_make_int(type, 0);
    if (ir_is_float(type)) return ir_canonical_nan(type);
    return ir_make_int(type, combine == IR_COMBINE_MIN ? ir_type_max(type) : ir_type_min(type));
}

ir_scalar ir_combine_identity_of(ir_combine combine, ir_storage storage) {
    if (storage != IR_AS_U32) return ir_combine_identity(combine, ir_storages[storage].stored);
    return ir_make_int(IR_I32, combine == IR_COMBINE_MIN ? -1 : 0);
}

bool ir_orders_unsigned(const ir_value *update) {
    return (update->index == IR_COMBINE_MIN || update->index == IR_COMBINE_MAX)
           && update->array->layout.parts[update->part].storage == IR_AS_U32;
}

ir_op ir_combine_op(ir_combine combine, ir_type type) {
    switch (combine) {
    case IR_COMBINE_SUM: return ir_is_float(type) ? IR_FADD : IR_ADD;
    case IR_COMBINE_MIN: return ir_is_float(type) ? IR_FMIN : IR_MIN;
    case IR_COMBINE_MAX: return ir_is_float(type) ? IR_FMAX : IR_MAX;
    case IR_COMBINE_LAST:
    case IR_COMBINE_CAS: break;
    }
    UNREACHABLE();
}
