// algebra.h: identities of pure ops that hold for every operand, to the bit.
#pragma once

#include "ir/builder.h"

// A pure op that has not been made yet.
typedef struct {
    ir_op op;
    ir_type type;
    ir_value *x, *y, *z;
} algebra_term;

typedef struct algebra algebra;
struct algebra {
    ir_builder *b;                                   // for constants only
    ir_value *(*make)(algebra *, algebra_term term); // gives equal terms, and equal constants, one value
};

// Puts a constant last where the order of the operands does not matter.
algebra_term algebra_normalize(algebra_term term);
// A simpler value that equals the term, or NULL.
ir_value *algebra_simplify(algebra *self, algebra_term term);
