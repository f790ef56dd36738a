// ops.h: every op, described once. The rows feed the enum, the verifier, the printer and the evaluator.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { IR_VOID, IR_BOOL, IR_I32, IR_I64, IR_F32, IR_F64 } ir_type;

// A Bool is 0 or 1 and an I32 is sign-extended, both in `i`. Above an F32 the bits are zero.
typedef union {
    uint64_t u;
    int64_t i;
    float f;
    double d;
} ir_scalar;

// Pure ops are total: they never trap, so they may run anywhere. What can fail in a language is one of these and a
// `check`. A NaN's sign and payload are unspecified: only `bitcast` shows them, and no result may depend on them.
//
// The last column is the meaning. Operands are `a b c` as scalars and `x y z` as doubles; `from` and `to` are the
// types of the first operand and of the result; `width` is the operands' size in bits. INT wraps to the result's
// type and REAL rounds to it; for + - * / and sqrt, rounding a double to an F32 gives the correctly rounded F32.
// clang-format off
//    id             text             arity  operands  result  meaning
#define IR_PURE_OPS(X)                                                                                      \
    X(ADD,           "add",           2,     INTEGER,  SAME,   INT(a.u + b.u))                              \
    X(SUB,           "sub",           2,     INTEGER,  SAME,   INT(a.u - b.u))                              \
    X(MUL,           "mul",           2,     INTEGER,  SAME,   INT(a.u * b.u))                              \
    X(DIV,           "div",           2,     INTEGER,  SAME,   INT(b.i ? (__int128)a.i / b.i : a.i))        \
    X(REM,           "rem",           2,     INTEGER,  SAME,   INT(b.i ? (__int128)a.i % b.i : 0))          \
    X(UDIV,          "udiv",          2,     INTEGER,  SAME,   INT(b.i ? UNSIGNED(a) / UNSIGNED(b) : a.u))  \
    X(UREM,          "urem",          2,     INTEGER,  SAME,   INT(b.i ? UNSIGNED(a) % UNSIGNED(b) : 0))    \
    X(MULHI,         "mulhi",         2,     INTEGER,  SAME,   INT((__int128)a.i * b.i >> width))           \
    X(UMULHI,        "umulhi",        2,     INTEGER,  SAME,   INT((__uint128_t)UNSIGNED(a) * UNSIGNED(b) >> width)) \
    X(MIN,           "min",           2,     INTEGER,  SAME,   INT(a.i < b.i ? a.i : b.i))                  \
    X(MAX,           "max",           2,     INTEGER,  SAME,   INT(a.i > b.i ? a.i : b.i))                  \
    X(AND,           "and",           2,     BITS,     SAME,   INT(a.u & b.u))                              \
    X(OR,            "or",            2,     BITS,     SAME,   INT(a.u | b.u))                              \
    X(XOR,           "xor",           2,     BITS,     SAME,   INT(a.u ^ b.u))                              \
    X(SHL,           "shl",           2,     INTEGER,  SAME,   INT(a.u << b.u % width))                     \
    X(SHR,           "shr",           2,     INTEGER,  SAME,   INT(a.i >> b.u % width))                     \
    X(USHR,          "ushr",          2,     INTEGER,  SAME,   INT(UNSIGNED(a) >> b.u % width))             \
    X(POPCOUNT,      "popcount",      1,     INTEGER,  SAME,   INT(__builtin_popcountll(UNSIGNED(a))))      \
    X(CLZ,           "clz",           1,     INTEGER,  SAME,   INT(a.u ? __builtin_clzll(UNSIGNED(a)) + width - 64 : width)) \
    X(CTZ,           "ctz",           1,     INTEGER,  SAME,   INT(a.u ? __builtin_ctzll(a.u) : width))     \
    X(EQ,            "eq",            2,     BITS,     BOOL,   INT(a.i == b.i))                             \
    X(NE,            "ne",            2,     BITS,     BOOL,   INT(a.i != b.i))                             \
    X(LT,            "lt",            2,     INTEGER,  BOOL,   INT(a.i < b.i))                              \
    X(LE,            "le",            2,     INTEGER,  BOOL,   INT(a.i <= b.i))                             \
    X(ULT,           "ult",           2,     INTEGER,  BOOL,   INT(a.u < b.u))                              \
    X(ULE,           "ule",           2,     INTEGER,  BOOL,   INT(a.u <= b.u))                             \
    X(ADD_OVERFLOWS, "add_overflows", 2,     INTEGER,  BOOL,   INT(!FITS((__int128)a.i + b.i)))             \
    X(SUB_OVERFLOWS, "sub_overflows", 2,     INTEGER,  BOOL,   INT(!FITS((__int128)a.i - b.i)))             \
    X(MUL_OVERFLOWS, "mul_overflows", 2,     INTEGER,  BOOL,   INT(!FITS((__int128)a.i * b.i)))             \
    X(FADD,          "fadd",          2,     FLOAT,    SAME,   REAL(x + y))                                 \
    X(FSUB,          "fsub",          2,     FLOAT,    SAME,   REAL(x - y))                                 \
    X(FMUL,          "fmul",          2,     FLOAT,    SAME,   REAL(x * y))                                 \
    X(FDIV,          "fdiv",          2,     FLOAT,    SAME,   REAL(x / y))                                 \
    X(FMA,           "fma",           3,     FLOAT,    SAME,   REAL(width == 32 ? fmaf(a.f, b.f, c.f) : fma(x, y, z))) \
    X(FMIN,          "fmin",          2,     FLOAT,    SAME,   REAL(isnan(y) || x < y || (x == y && signbit(x)) ? x : y)) \
    X(FMAX,          "fmax",          2,     FLOAT,    SAME,   REAL(isnan(y) || x > y || (x == y && signbit(y)) ? x : y)) \
    X(FNEG,          "fneg",          1,     FLOAT,    SAME,   REAL(-x))                                    \
    X(FABS,          "fabs",          1,     FLOAT,    SAME,   REAL(fabs(x)))                               \
    X(SQRT,          "sqrt",          1,     FLOAT,    SAME,   REAL(sqrt(x)))                               \
    X(FLOOR,         "floor",         1,     FLOAT,    SAME,   REAL(floor(x)))                              \
    X(CEIL,          "ceil",          1,     FLOAT,    SAME,   REAL(ceil(x)))                               \
    X(TRUNC,         "trunc",         1,     FLOAT,    SAME,   REAL(trunc(x)))                              \
    X(RINT,          "rint",          1,     FLOAT,    SAME,   REAL(rint(x)))                               \
    X(CANONICAL,     "canonical",     1,     FLOAT,    SAME,   isnan(x) ? ir_canonical_nan(to) : a)         \
    X(FEQ,           "feq",           2,     FLOAT,    BOOL,   INT(x == y))                                 \
    X(FNE,           "fne",           2,     FLOAT,    BOOL,   INT(x != y))                                 \
    X(FLT,           "flt",           2,     FLOAT,    BOOL,   INT(x < y))                                  \
    X(FLE,           "fle",           2,     FLOAT,    BOOL,   INT(x <= y))                                 \
    X(SELECT,        "select",        3,     CHOICE,   SECOND, a.i ? b : c)                                 \
    /* To any number type. Integers keep their low bits; a float truncates and saturates, a NaN gives 0. */ \
    X(CONVERT,       "convert",       1,     ANY,      GIVEN,  ir_convert_scalar(a, from, to))              \
    X(ZERO_EXTEND,   "zero_extend",   1,     INTEGER,  GIVEN,  INT(UNSIGNED(a)))                            \
    X(BITCAST,       "bitcast",       1,     ANY,      GIVEN,  ir_bitcast_scalar(a, to))                    \
    /* Between an F32 and the bits of a binary16 in an I32; to nearest even, and a NaN gives 0x7E00. */     \
    X(TO_HALF,       "to_half",       1,     FLOAT,    GIVEN,  INT(ir_to_half(a.f)))                        \
    X(FROM_HALF,     "from_half",     1,     INTEGER,  GIVEN,  REAL(ir_from_half((uint16_t)a.u)))

// The other ops, with the level that has them, whether they act on anything but their result, and (operands).
// [index], [part], [array] and [site] are the members of ir_value. An index into an array is an I32 or an I64, and
// must be inside it wherever the op runs: a check or a clamp comes first. On a GPU an atomic that is not void
// gives the value that it found.
//    id          text          level    acts
#define IR_OTHER_OPS(X)                                                                                              \
    X(CONST,      "const",      BOTH,    false) /* stands in no block */                                             \
    X(ARG,        "arg",        BOTH,    false) /* parameter [index] of a block */                                   \
    X(RESULT,     "result",     BOTH,    false) /* result [index] of an if or a loop */                              \
    X(IF,         "if",         BOTH,    false) /* (condition); its two blocks yield its results */                  \
    X(LOOP,       "loop",       BOTH,    false) /* (count, initial...); the block takes (trip, carried...) */        \
    X(UNTIL,      "until",      BOTH,    false) /* (done), directly in a loop: ends it with this trip's carried */   \
    X(CHECK,      "check",      BOTH,    true)  /* (failed, up to two integers for the text of [site]) */            \
    X(PARAM,      "param",      BOTH,    false) /* scalar [index] of those that the job or launch is given */        \
    X(LOAD,       "load",       BOTH,    false) /* (index): scalar [part] of a record of [array], as stored */       \
    X(STORE,      "store",      BOTH,    true)  /* (index, every scalar of the record) into [array] */               \
    X(ATOMIC,     "atomic",     BOTH,    true)  /* (index, value) or (index, expected, new): ir_combine [index] */   \
    X(BARRIER,    "barrier",    BOTH,    true)  /* waits for the group; with (vote), gives whether any lane voted */ \
    X(ELEMENT,    "element",    ELEMENT, false) /* the linear index; a grid kernel's thread number */                \
    X(COORD,      "coord",      ELEMENT, false) /* the position on axis [index] */                                   \
    X(LANE,       "lane",       ELEMENT, false) /* the position within the group, on axis [index] */                 \
    X(GROUP,      "group",      ELEMENT, false) /* a grid kernel's group, on axis [index] */                         \
    X(DOMAIN,     "domain",     ELEMENT, false) /* what is being walked, on axis [index] */                          \
    X(EXTENT,     "extent",     ELEMENT, false) /* of port [index] on axis [part]; a slice's length */               \
    X(READ,       "read",       ELEMENT, false) /* (an I32 per axis): scalar [part] of port [index], as stored; */   \
                                                /* each axis is clamped, and an empty field reads as zeros */        \
    X(PUT,        "put",        ELEMENT, true)  /* (an I32 per axis, every stored scalar) into memory [index], */    \
                                                /* unless that is outside */                                         \
    X(EMIT,       "emit",       ELEMENT, true)  /* (an I32 per axis, every computed scalar): a scatter's pair */     \
    X(EXCHANGE,   "exchange",   ELEMENT, true)  /* (lane, values...): a barrier whose results are that lane's */     \
                                                /* values; the lane is an I32 inside the group */                    \
    X(STEP,       "step",       ELEMENT, true)  /* ends a statement that all lanes run before the next; it orders */ \
                                                /* traps and float atomics, but no access may rely on it */          \
    X(TASK,       "task",       LAUNCH,  false) /* this task's number, an I64 */                                     \
    X(FOREACH,    "foreach",    LAUNCH,  false) /* (first, end); the block takes (index), for all at once */         \
    X(ACCUMULATE, "accumulate", LAUNCH,  true)  /* (index, value): ir_combine [index] into scalar [part] of a */     \
                                                /* record that only this task touches, in the foreach's order; */    \
                                                /* gives the new value. If void, once for all elements at once */    \
    X(ORIGIN,     "origin",     LAUNCH,  true)  /* (key): the rank, among failures, of the checks that follow */     \
    X(FAIL,       "fail",       LAUNCH,  true)  /* (key, site number, a, b): kept if its key is the least so far */  \
    X(PREFETCH,   "prefetch",   LAUNCH,  true)  /* (byte offset, an I64) in buffer [index]: a hint, safe anywhere */ \
    X(WAIT_TURN,  "wait_turn",  LAUNCH,  true)  /* until every earlier task has passed its turn */                   \
    X(PASS_TURN,  "pass_turn",  LAUNCH,  true)  /* each task of the launch waits and passes exactly once */          \
    X(SHUFFLE,    "shuffle",    LAUNCH,  true)  /* (value, lane): that lane's, in a vector or a subgroup of 32 */    \
    X(ANY,        "any",        LAUNCH,  false) /* (vote): whether any of the elements that run at once votes */     \
    X(BALLOT,     "ballot",     LAUNCH,  true)  /* (vote): a bit for each lane of the subgroup, which all run it */  \
    X(PEERS,      "peers",      LAUNCH,  true)  /* (key): likewise, for the lanes whose low [index] bits agree */    \
    X(LEAST,      "least",      LAUNCH,  false) /* the least key that has failed, as other tasks change it */
// clang-format on

#define IR_AS_ENUM(id, ...) IR_##id,
typedef enum { IR_PURE_OPS(IR_AS_ENUM) IR_OTHER_OPS(IR_AS_ENUM) } ir_op;
enum { IR_OP_COUNT = IR_LEAST + 1 };

typedef enum {
    IR_OPERANDS_INTEGER,
    IR_OPERANDS_BITS, // integers or Bools
    IR_OPERANDS_FLOAT,
    IR_OPERANDS_CHOICE, // a Bool, then two of any one type
    IR_OPERANDS_ANY,
} ir_operand_rule;
typedef enum { IR_RESULT_SAME, IR_RESULT_BOOL, IR_RESULT_SECOND, IR_RESULT_GIVEN } ir_result_rule;
typedef enum { IR_LEVEL_BOTH, IR_LEVEL_ELEMENT, IR_LEVEL_LAUNCH } ir_level;

typedef struct {
    const char *text;
    int arity; // of a pure op, whose operands all have one type unless the rule says otherwise
    ir_operand_rule operands;
    ir_result_rule result;
    ir_level level;
    bool acts;
} ir_op_info;
extern const ir_op_info ir_ops[IR_OP_COUNT];

static inline bool ir_is_pure(ir_op op) { return op < IR_CONST; }
static inline bool ir_compares_integers(ir_op op) { return op >= IR_EQ && op <= IR_ULE; }
static inline bool ir_tests_overflow(ir_op op) {
    return op == IR_ADD_OVERFLOWS || op == IR_SUB_OVERFLOWS || op == IR_MUL_OVERFLOWS;
}
static inline bool ir_has_array(ir_op op) {
    return op == IR_LOAD || op == IR_STORE || op == IR_ATOMIC || op == IR_ACCUMULATE;
}
static inline bool ir_is_integer(ir_type type) { return type == IR_I32 || type == IR_I64; }
static inline bool ir_is_float(ir_type type) { return type == IR_F32 || type == IR_F64; }
static inline int ir_type_bits(ir_type type) { return type == IR_I64 || type == IR_F64 ? 64 : 32; }
static inline ir_type ir_integer_like(ir_type type) { return ir_type_bits(type) == 64 ? IR_I64 : IR_I32; }
static inline int64_t ir_type_min(ir_type integer) { return integer == IR_I64 ? INT64_MIN : INT32_MIN; }
static inline int64_t ir_type_max(ir_type integer) { return integer == IR_I64 ? INT64_MAX : INT32_MAX; }
const char *ir_type_name(ir_type type);

// The meaning of a pure op. `from` is the first operand's type and `to` the result's; unused operands are ignored.
ir_scalar ir_eval(ir_op op, ir_type from, ir_type to, ir_scalar a, ir_scalar b, ir_scalar c);
ir_scalar ir_make_int(ir_type type, int64_t value); // wraps
ir_scalar ir_make_real(ir_type type, double value); // rounds
ir_scalar ir_canonical_nan(ir_type type);
