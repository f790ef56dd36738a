// dialect.c: the preludes.
#include "backend/gpu/print/dialect.h"

#include "analysis/affine.h"
#include "analysis/interval.h"

#include <math.h>

// Written in C, this takes twice the instructions.
#define PEERS_PRELUDE                                                                                         \
    "FUNCTION i32 lanes_alike(i32 x, i32 bit) {\n"                                                            \
    "    asm volatile(\"{ .reg .pred p; and.b32 %0, %0, %1; setp.ne.s32 p, %0, 0;\"\n"                        \
    "                 \"vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }\" : \"+r\"(x) : \"r\"(bit));\n" \
    "    return x;\n"                                                                                         \
    "}\n"

#define OPAQUE_PRELUDE                                                      \
    "FUNCTION i32 opaque_i32(i32 a) { asm(\"\" : \"+r\"(a)); return a; }\n" \
    "FUNCTION i64 opaque_i64(i64 a) { asm(\"\" : \"+l\"(a)); return a; }\n" \
    "FUNCTION f32 opaque_f32(f32 a) { asm(\"\" : \"+f\"(a)); return a; }\n" \
    "FUNCTION f64 opaque_f64(f64 a) { asm(\"\" : \"+d\"(a)); return a; }\n" \
    "#define OPAQUE(type, x) opaque_##type(x)\n"

// NVIDIA's OpenCL has these only as PTX.
#define SUBGROUP_PRELUDE                                                                                           \
    "FUNCTION i32 shuffle_i32(i32 x, i32 lane) {\n"                                                                \
    "    asm volatile(\"shfl.sync.idx.b32 %0, %0, %1, 31, -1;\" : \"+r\"(x) : \"r\"(lane));\n"                     \
    "    return x;\n"                                                                                              \
    "}\n"                                                                                                          \
    "FUNCTION i64 shuffle_i64(i64 x, i32 lane) {\n"                                                                \
    "    return (i64)((u64)(u32)shuffle_i32((i32)(x >> 32), lane) << 32 | (u32)shuffle_i32((i32)x, lane));\n"      \
    "}\n"                                                                                                          \
    "FUNCTION i32 ballot_of(i32 x) {\n"                                                                            \
    "    asm volatile(\"{ .reg .pred p; setp.ne.s32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1; }\" : \"+r\"(x));\n" \
    "    return x;\n"                                                                                              \
    "}\n"

// ptx_root() in place. A zero or an infinity is its own root, and only their guesses equal their halves.
#define ROOT_STEPS                                                                                         \
    ".reg .pred p; .reg .f32 guess, half, s, r; rsqrt.approx.ftz.f32 guess, %0; mul.rn.f32 s, %0, guess; " \
    "mul.rn.f32 half, guess, 0.5; setp.neu.f32 p, guess, half; neg.f32 r, s; fma.rn.f32 r, r, s, %0; "     \
    "@p fma.rn.f32 %0, r, half, s;"

// ptx_root and ptx_inverse are the first steps of sqrt.rn and rcp.rn, which are all that an argument in their middle
// range needs. Those instructions branch to a long routine for any other, even for 0 or a negative number.
#define FLOAT_PRELUDE                                                                                         \
    "FUNCTION f32 ptx_canonical(f32 a) {\n"                                                                   \
    "    asm(\"{ .reg .pred p; setp.nan.f32 p, %0, %0; selp.b32 %0, 0x7fc00000, %0, p; }\" : \"+f\"(a));\n"   \
    "    return a;\n"                                                                                         \
    "}\n"                                                                                                     \
    "FUNCTION f32 ptx_guess(f32 a) { asm(\"rsqrt.approx.ftz.f32 %0, %0;\" : \"+f\"(a)); return a; }\n"        \
    "FUNCTION f32 ptx_root(f32 a, f32 guess) {\n"                                                             \
    "    f32 s = fmul_f32(a, guess);\n"                                                                       \
    "    return fma(fma(-s, s, a), fmul_f32(guess, 0.5f), s);\n"                                              \
    "}\n"                                                                                                     \
    "FUNCTION f32 ptx_inverse(f32 a) {\n"                                                                     \
    "    f32 r;\n"                                                                                            \
    "    asm(\"rcp.approx.ftz.f32 %0, %1;\" : \"=f\"(r) : \"f\"(a));\n"                                       \
    "    asm(\"fma.rn.ftz.f32 %0, %0, %1, %0;\" : \"+f\"(r) : \"f\"(fma(-a, r, 1.0f)));\n"                    \
    "    return r;\n"                                                                                         \
    "}\n"                                                                                                     \
    "FUNCTION f32 inverse_root(f32 a) {\n"                                                                    \
    "    f32 guess = ptx_guess(a); // whose half stands in for the NaN that an infinity gives\n"              \
    "    return ptx_max(ptx_inverse(ptx_root(a, guess)), fmul_f32(guess, 0.5f));\n"                           \
    "}\n"                                                                                                     \
    "FUNCTION f32 plain_root(f32 a) { asm(\"{ " ROOT_STEPS " }\" : \"+f\"(a)); return a; }\n"                 \
    "FUNCTION f32 any_root(f32 a) { // one below 2^-100 is scaled by 2^64\n"                                  \
    "    asm(\"{ .reg .pred tiny; setp.lt.f32 tiny, %0, 0f0d800000; @tiny mul.rn.f32 %0, %0, 0f5f800000;\"\n" \
    "        \"" ROOT_STEPS "\"\n"                                                                            \
    "        \"@tiny mul.rn.f32 %0, %0, 0f2f800000; }\" : \"+f\"(a));\n"                                      \
    "    return a;\n"                                                                                         \
    "}\n"

// The first steps of div.rn; those on the divisor alone are then done once for all its quotients. They are exact unless
// a quotient or its remainder nears the subnormals, which is below 2^-120 or 2^-100. Any other trouble gives a NaN.
// A zero's quotient is right at once, and correcting it would lose its sign.
#define QUOTIENT_PRELUDE                                                                                       \
    "FUNCTION f32 quick_quotient(f32 a, f32 divisor, u32 *doubt) {\n"                                          \
    "    f32 r = ptx_inverse(divisor), q = fmul_f32(a, r), least = fma(fabs(r), 0x1p-100f, 0x1p-120f);\n"      \
    "    asm(\"{ .reg .pred p; .reg .f32 t; setp.nan.f32 p, %3, %3; setp.neu.or.f32 p, %2, 0f00000000, p;\"\n" \
    "        \"neg.f32 t, %4; fma.rn.f32 t, t, %0, %2; @p fma.rn.f32 %0, %3, t, %0;\"\n"                       \
    "        \"abs.f32 t, %0; setp.ltu.and.f32 p, t, %5, p; @p mov.b32 %1, 1; }\"\n"                           \
    "        : \"+f\"(q), \"+r\"(*doubt) : \"f\"(a), \"f\"(r), \"f\"(divisor), \"f\"(least));\n"               \
    "    return q;\n"                                                                                          \
    "}\n"

// Intrinsics are never contracted, whatever options the source is compiled with.
static const char cuda_prelude[] =
    "typedef unsigned char u8; typedef signed char i8; typedef unsigned short u16; typedef short i16;\n"
    "typedef unsigned u32; typedef int i32; typedef unsigned long long u64; typedef long long i64;\n"
    "typedef float f32; typedef double f64; typedef uint2 u32x2; typedef uint4 u32x4;\n"
    "#define u32x2_of make_uint2\n"
    "#define u32x4_of make_uint4\n"
    "#define KERNEL(name, lanes, residents) extern \"C\" __global__ void __launch_bounds__(lanes, residents) name\n"
    "#define PARAMS(type) const __grid_constant__ type\n"
    "#define SLOT(n)\n"
    "#define POSITION\n"
    "#define GROUP blockIdx.x\n"
    "#define THREAD threadIdx.x\n"
    "#define HIDDEN(x) ((x) & opaque_i32(-1))\n"
    "#define GLOBAL\n"
    "#define SHARED\n"
    "#define ONLY_READ __restrict__\n"
    "#define SHARED_ARRAY __shared__\n"
    "#define TABLE static __device__ const\n"
    "#define FUNCTION static __device__ __forceinline__\n"
    "#define BARRIER() __syncthreads()\n"
    "#define LAST_BARRIER()\n"
    "#define PREFETCH(place) asm volatile(\"prefetch.global.L2 [%0];\" :: \"l\"(place))\n"
    "#define PIN(constraint, x) asm volatile(\"\" : constraint(x))\n"
    "#define ANY(vote) (__syncthreads_or(vote) != 0)\n"
    "#define ATOMIC(how, space, type, place, x) atomic_##how((type *)(place), x)\n"
    "#define ATOMIC_CAS(space, type, place, x, y) atomic_cas((type *)(place), x, y)\n"
    "#define PEEK(place) (*(volatile u32 *)(place))\n"
    "#define atomic_add atomicAdd\n"
    "#define atomic_min atomicMin\n"
    "#define atomic_max atomicMax\n"
    "#define atomic_cas atomicCAS\n"
    "#define fadd_f32 __fadd_rn\n"
    "#define fsub_f32 __fsub_rn\n"
    "#define fmul_f32 __fmul_rn\n"
    "#define fdiv_f32 __fdiv_rn\n"
    "#define sqrt_f32 __fsqrt_rn\n"
    "#define fadd_f64 __dadd_rn\n"
    "#define fsub_f64 __dsub_rn\n"
    "#define fmul_f64 __dmul_rn\n"
    "#define fdiv_f64 __ddiv_rn\n"
    "#define sqrt_f64 __dsqrt_rn\n"
    "#define bits_f32 __float_as_int\n"
    "#define bits_f64 __double_as_longlong\n"
    "#define f32_of_bits __int_as_float\n"
    "#define f64_of_bits __longlong_as_double\n"
    "#define mulhi_i32 __mulhi\n"
    "#define mulhi_u32 __umulhi\n"
    "#define mulhi_i64 __mul64hi\n"
    "#define mulhi_u64 __umul64hi\n"
    "#define popcount_u32 __popc\n"
    "#define popcount_u64 __popcll\n"
    "#define clz_u32 __clz\n"
    "#define clz_u64 __clzll\n"
    "FUNCTION f32 ptx_neg(f32 a) { f32 r; asm(\"neg.f32 %0, %1;\" : \"=f\"(r) : \"f\"(a)); return r; }\n"
    "FUNCTION f32 ptx_min(f32 a, f32 b) {\n"
    "    f32 r; asm(\"min.f32 %0, %1, %2;\" : \"=f\"(r) : \"f\"(a), \"f\"(b)); return r;\n"
    "}\n"
    "FUNCTION f32 ptx_max(f32 a, f32 b) {\n"
    "    f32 r; asm(\"max.f32 %0, %1, %2;\" : \"=f\"(r) : \"f\"(a), \"f\"(b)); return r;\n"
    "}\n"
    "FUNCTION i32 ptx_to_i32(f32 a) { i32 r; asm(\"cvt.rzi.s32.f32 %0, %1;\" : \"=r\"(r) : \"f\"(a)); return r; }\n"
    "FUNCTION i32 ptx_to_half(f32 a) { u16 r; asm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(r) : \"f\"(a)); return r; }\n"
    "FUNCTION f32 ptx_from_half(u16 a) { f32 r; asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(r) : \"h\"(a)); return r; "
    "}\n"
    "FUNCTION bool add_overflows(i32 a, i32 b) { // the sign of ~(a ^ b) & (a ^ sum)\n"
    "    i32 r = (i32)((u32)a + (u32)b);\n"
    "    asm(\"lop3.b32 %0, %1, %2, %0, 0x42;\" : \"+r\"(r) : \"r\"(a), \"r\"(b));\n"
    "    return r < 0;\n"
    "}\n"
    "#define shuffle_i32(x, lane) __shfl_sync(~0u, (i32)(x), lane)\n"
    "#define shuffle_i64(x, lane) __shfl_sync(~0u, (i64)(x), lane)\n"
    "#define ballot_of(vote) (i32)__ballot_sync(~0u, vote)\n" PEERS_PRELUDE OPAQUE_PRELUDE FLOAT_PRELUDE
        QUOTIENT_PRELUDE;

// Whether the op is a root whose argument cannot be so small that it needs a path, and a branch, of its own.
static bool is_plain_root(const ir_value *op) {
    return op->op == IR_SQRT && op->type == IR_F32 && interval_float_floor(op->operands[0]) >= 0x1p-100;
}

static const char *spell_division(const ir_value *op) {
    if (op->type != IR_F32 || !ir_is_const(op->operands[0]) || op->operands[0]->constant.f != 1) return NULL;
    return is_plain_root(op->operands[1]) ? "inverse_root($3)" : "__frcp_rn($1)";
}

// Doubling is exact, and where it overflows a small term would not bring the sum back. So this one may be fused.
static bool adds_to_doubled(const ir_value *op) {
    const ir_value *product = op->operands[0], *term = op->operands[1];
    if (op->type != IR_F32 || product->op != IR_FMUL || !ir_is_const(product->operands[1]) || !ir_is_const(term))
        return false;
    int exponent;
    return frexpf(fabsf(product->operands[1]->constant.f), &exponent) == 0.5F && exponent > 1
           && fabsf(term->constant.f) < 0x1p100F;
}

// Whether the op is max(x, 0) of an x that may turn out to be min(y, 1). The assembler must not see that zero (ptx.c).
static bool may_saturate_late(const ir_value *op) {
    if (op->type != IR_F32 || !ir_is_lower_bound(op) || !ir_is_const(op->operands[2]) || op->operands[2]->constant.u)
        return false;
    ir_op source = op->operands[1]->op;
    return source == IR_SELECT || source == IR_FMIN || source == IR_ARG || source == IR_RESULT;
}

// These instructions do just what the ops do. They are written as assembly, which the compiler cannot loosen.
static const char *spell_for_cuda(const ir_value *op) {
    bool takes_f32 = op->operands[0]->type == IR_F32;
    switch (op->op) {
    case IR_FADD: return adds_to_doubled(op) ? "fma($4, $5, $1)" : NULL;
    case IR_FSUB: return adds_to_doubled(op) ? "fma($4, $5, -$1)" : NULL;
    case IR_FMIN: return takes_f32 ? "ptx_min($0, $1)" : NULL;
    case IR_FMAX: return takes_f32 ? "ptx_max($0, $1)" : NULL;
    case IR_SELECT: return may_saturate_late(op) ? "ptx_max($1, f32_of_bits(gridDim.z - 1))" : NULL;
    case IR_FNEG: return takes_f32 ? "ptx_neg($0)" : NULL; // or a choice of 1 or 0 would become one of -1 or -0
    case IR_CONVERT:
        // Left to itself, the compiler keeps such numbers as predicates, and packs those that do not fit bit by bit.
        if (op->operands[0]->type == IR_BOOL && op->type == IR_I32) return "opaque_i32((i32)$0)";
        return takes_f32 && op->type == IR_I32 ? "ptx_to_i32($0)" : NULL;
    case IR_CANONICAL: return takes_f32 ? "ptx_canonical($0)" : NULL;
    case IR_SQRT: return !takes_f32 ? NULL : is_plain_root(op) ? "plain_root($0)" : "any_root($0)";
    case IR_FDIV: return spell_division(op);
    case IR_TO_HALF: return "$0 != $0 ? 0x7e00 : ptx_to_half($0)";
    case IR_FROM_HALF: return "ptx_from_half((u16)$0)";
    default: return NULL;
    }
}

// A thorough compiler can simplify this test where it is written in C. A hasty one only spends long on it.
static const char *spell_for_hasty_cuda(const ir_value *op) {
    if (op->op != IR_ADD_OVERFLOWS || op->operands[0]->type != IR_I32) return NULL;
    return ir_is_const(op->operands[0]) || ir_is_const(op->operands[1]) ? NULL : "add_overflows($0, $1)";
}

// The assembler does not predicate a signal to the profiler, which is otherwise idle.
const gpu_dialect gpu_cuda_dialect = {.prelude = cuda_prelude,
                                      .spell = spell_for_cuda,
                                      .spell_in_haste = spell_for_hasty_cuda,
                                      .most_static_shared_bytes = 48 << 10,
                                      .keeps_branch = "asm volatile(\"pmevent 0;\")",
                                      .has_quick_quotients = true};

// OpenCL C and Metal share their names for numbers and for most functions.
#define SHADER_PRELUDE                                                                                            \
    "typedef uchar u8; typedef char i8; typedef ushort u16; typedef short i16;\n"                                 \
    "typedef uint u32; typedef int i32; typedef ulong u64; typedef long i64;\n"                                   \
    "typedef float f32; typedef uint2 u32x2; typedef uint4 u32x4;\n"                                              \
    "#define FUNCTION static inline\n"                                                                            \
    "#define PIN(constraint, x)\n"                                                                                \
    "#define PREFETCH(place)\n"                                                                                   \
    "#define LAST_BARRIER BARRIER\n"                                                                              \
    "#define ANY(vote) any_lane(ballot, THREAD, vote)\n"                                                          \
    "#define fadd_f32(a, b) ((a) + (b))\n"                                                                        \
    "#define fsub_f32(a, b) ((a) - (b))\n"                                                                        \
    "#define fmul_f32(a, b) ((a) * (b))\n"                                                                        \
    "#define fdiv_f32(a, b) ((a) / (b))\n"                                                                        \
    "#define popcount_u32 popcount\n"                                                                             \
    "#define popcount_u64 popcount\n"                                                                             \
    "#define clz_u32 clz\n"                                                                                       \
    "#define clz_u64 clz\n"                                                                                       \
    "#define mulhi_i32 MULHI\n"                                                                                   \
    "#define mulhi_u32 MULHI\n"                                                                                   \
    "#define mulhi_i64 MULHI\n"                                                                                   \
    "#define mulhi_u64 MULHI\n"                                                                                   \
    "FUNCTION __attribute__((always_inline)) bool any_lane(volatile SHARED u32 *ballot, u32 lane, bool vote) {\n" \
    "    BARRIER();\n"                                                                                            \
    "    if (lane == 0) *ballot = 0;\n"                                                                           \
    "    BARRIER();\n"                                                                                            \
    "    if (vote) *ballot = 1;\n"                                                                                \
    "    BARRIER();\n"                                                                                            \
    "    return *ballot != 0;\n"                                                                                  \
    "}\n"

static const char opencl_prelude[] =
    "#pragma OPENCL FP_CONTRACT OFF\n"
    "#ifdef cl_khr_fp64\n"
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
    "typedef double f64;\n"
    "#endif\n"
    "#define u32x2_of (uint2)\n"
    "#define u32x4_of (uint4)\n"
    "#define KERNEL(name, lanes, residents) __kernel __attribute__((reqd_work_group_size(lanes, 1, 1))) void name\n"
    "#define PARAMS(type) const type\n"
    "#define SLOT(n)\n"
    "#define POSITION\n"
    "#define GROUP ((u32)get_group_id(0))\n"
    "#define THREAD ((u32)get_local_id(0))\n"
    "#define HIDDEN(x) ((x) & -(i32)get_work_dim())\n"
    "#define GLOBAL __global\n"
    "#define SHARED __local\n"
    "#define ONLY_READ restrict\n"
    "#define SHARED_ARRAY __local\n"
    "#define TABLE __constant\n"
    "#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)\n"
    "#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)\n"
    "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"
    "#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable\n"
    "#endif\n"
    "#define ATOMIC(how, space, type, place, x) ON_##type(_##how)((volatile space type *)(place), x)\n"
    "#define ATOMIC_CAS(space, type, place, x, y) ON_##type(_cmpxchg)((volatile space type *)(place), x, y)\n"
    "#define ON_i32(how) atomic##how\n"
    "#define ON_u32(how) atomic##how\n"
    "#define ON_i64(how) atom##how\n"
    "#define ON_u64(how) atom##how\n"
    "#define PEEK(place) (*(volatile GLOBAL u32 *)(place))\n"
    "#define sqrt_f32 sqrt\n"
    "#define fadd_f64 fadd_f32\n"
    "#define fsub_f64 fsub_f32\n"
    "#define fmul_f64 fmul_f32\n"
    "#define fdiv_f64 fdiv_f32\n"
    "#define sqrt_f64 sqrt\n"
    "#define bits_f32 as_int\n"
    "#define bits_f64 as_long\n"
    "#define f32_of_bits as_float\n"
    "#define f64_of_bits as_double\n"
    "#define MULHI mul_hi\n" SHADER_PRELUDE "#ifdef cl_nv_pragma_unroll\n" SUBGROUP_PRELUDE PEERS_PRELUDE OPAQUE_PRELUDE
    "#else\n"
    "#define OPAQUE(type, x) (x)\n"
    "#endif\n";

static const char *spell_for_opencl(const ir_value *op) {
    return may_saturate_late(op) ? "$0 ? $1 : f32_of_bits((i32)get_work_dim() - 1)" : NULL;
}

const gpu_dialect gpu_opencl_dialect = {.prelude = opencl_prelude, .spell = spell_for_opencl};

static const char metal_prelude[] =
    "#include <metal_stdlib>\n"
    "using namespace metal;\n"
    "#pragma clang fp contract(off)\n"
    "#define u32x2_of uint2\n"
    "#define u32x4_of uint4\n"
    "#define HIDDEN(x) (x)\n"
    "#define OPAQUE(type, x) (x)\n"
    "#define KERNEL(name, lanes, residents) [[max_total_threads_per_threadgroup(lanes)]] kernel void name\n"
    "#define PARAMS(type) constant type &\n"
    "#define SLOT(n) [[buffer(n)]]\n"
    "#define POSITION , uint GROUP [[threadgroup_position_in_grid]], uint THREAD [[thread_position_in_threadgroup]]\n"
    "#define GLOBAL device\n"
    "#define SHARED threadgroup\n"
    "#define ONLY_READ\n"
    "#define SHARED_ARRAY threadgroup\n"
    "#define TABLE constant\n"
    "#define BARRIER() threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device)\n"
    "#define ATOMIC(how, space, type, place, x) atomic_##how((space atomic<type> *)(place), x)\n"
    "#define ATOMIC_CAS(space, type, place, x, y) atomic_cas((space atomic<type> *)(place), x, y)\n"
    "#define PEEK(place) atomic_load_explicit((device atomic<uint> *)(place), memory_order_relaxed)\n"
    "#define atomic_add(place, value) atomic_fetch_add_explicit(place, value, memory_order_relaxed)\n"
    "#define atomic_min(place, value) atomic_fetch_min_explicit(place, value, memory_order_relaxed)\n"
    "#define atomic_max(place, value) atomic_fetch_max_explicit(place, value, memory_order_relaxed)\n"
    "template <typename Place, typename T> static inline T atomic_cas(Place place, T expected, T wanted) {\n"
    "    T found = expected;\n"
    "    while (!atomic_compare_exchange_weak_explicit(place, &found, wanted, memory_order_relaxed,\n"
    "                                                  memory_order_relaxed) && found == expected) {}\n"
    "    return found;\n"
    "}\n"
    "#define sqrt_f32 precise::sqrt\n"
    "#define bits_f32 as_type<int>\n"
    "#define f32_of_bits as_type<float>\n"
    "#define MULHI mulhi\n" SHADER_PRELUDE;

const gpu_dialect gpu_metal_dialect = {.prelude = metal_prelude};

// The status is a gpu_status.
const char gpu_flag_prelude[] =
    "typedef struct { u32 launch, least; } isobit_status;\n"
    "FUNCTION void raise_flag(GLOBAL isobit_status *status, u32 launch, i64 key) {\n"
    "    u32 least = key < 0xfffffffc ? (u32)key + 2 : 0xfffffffe;\n"
    "    if (PEEK(&status->least) <= least) return;\n"
    "    ATOMIC(min, GLOBAL, u32, &status->least, least);\n"
    "    ATOMIC(min, GLOBAL, u32, &status->launch, launch);\n"
    "#ifdef ALARM\n"
    "    ALARM(status);\n"
    "#endif\n"
    "}\n"
    "FUNCTION i64 key_of(u32 least) { return least >= 0xfffffffe ? 0x7fffffffffffffff : (i64)least - 2; }\n";

// Neither conversion computes with a subnormal F32.
const char gpu_half_prelude[] =
    "FUNCTION i32 to_half(f32 x) {\n"
    "    i32 sign = bits_f32(x) >> 16 & 0x8000, size = bits_f32(x) & 0x7fffffff;\n"
    "    if (size > 0x7f800000) return 0x7e00;\n"
    "    if (size >= 0x47800000) return sign | 0x7c00;\n"
    "    if (size < 0x38800000) return sign | (bits_f32(fadd_f32(f32_of_bits(size), 0.5f)) - 0x3f000000);\n"
    "    return sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;\n"
    "}\n"
    "FUNCTION f32 from_half(i32 x) {\n"
    "    i32 size = x & 0x7fff, bits = (size << 13) + (size >= 0x7c00 ? 0x70000000 : 0x38000000);\n"
    "    if (size < 0x400) bits = bits_f32(fmul_f32((f32)size, 5.9604644775390625e-8f));\n"
    "    return f32_of_bits(bits | (i32)((u32)(x & 0x8000) << 16));\n"
    "}\n";
