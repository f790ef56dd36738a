// constants.c: the two formats. Made by tools/math_constants.py; change that, not this.
#include "ir/math/format.h"

static const ir_scalar two_over_pi_32[] = {
    {.i = (int32_t)0x00000000}, {.i = (int32_t)0xa2f9836e}, {.i = (int32_t)0x4e441529}, {.i = (int32_t)0xfc2757d1},
    {.i = (int32_t)0xf534ddc0}, {.i = (int32_t)0xdb629599}, {.i = (int32_t)0x3c439041}, {.i = (int32_t)0xfe5163ab},
};

const math_format math_f32 = {
    .real = IR_F32,
    .integer = IR_I32,
    .width = 32,
    .fraction_bits = 23,
    .bias = 127,
    .ln2 = {0x1.62e43p-1, -0x1.05c61p-29},
    .half_pi = {0x1.921fb6p+0, -0x1.777a5cp-25},
    .half_pi_down = {0x1.921fb4p+0, 0x1.4442dp-24, 0x1.846988p-48},
    .two_over_pi = two_over_pi_32,
    .two_over_pi_length = 8,
    // off by at most 1.1 * 2^-24
    .exp = {.count = 5, .terms = {0x1.ffffeep-1, 0x1.fffdbep-2, 0x1.555d5p-3, 0x1.573cbp-5, 0x1.0eb468p-7}},
    // off by at most 1.1 * 2^-24
    .exp2 = {.count = 5, .terms = {0x1.62e424p-1, 0x1.ebf9b4p-3, 0x1.c6babcp-5, 0x1.3cecd8p-7, 0x1.5aab84p-10}},
    // off by at most 0.22 * 2^-24
    .sinh = {.count = 2, .terms = {0x1.5554bp-3, 0x1.122794p-7}},
    // off by at most 0.0018 * 2^-24
    .cosh = {.count = 3, .terms = {0x1p-1, 0x1.5554e2p-5, 0x1.6d538ep-10}},
    // off by at most 0.079 * 2^-24
    .tanh = {.count = 6,
             .terms = {-0x1.555538p-2, 0x1.110a4ap-3, -0x1.b90b8ap-5, 0x1.5c4548p-6, -0x1.e100cep-8, 0x1.9520e2p-10}},
    // off by at most 0.51 * 2^-24
    .log = {.count = 8,
            .terms = {-0x1.fffffap-2, 0x1.5556f4p-2, -0x1.0004bp-2, 0x1.98d2aap-3, -0x1.535a18p-3, 0x1.318384p-3,
                      -0x1.251612p-3, 0x1.65f466p-4}},
    // off by at most 0.58 * 2^-24
    .log2 = {.count = 9,
             .terms = {0x1.c551d6p-2, -0x1.71547p-1, 0x1.ec741cp-2, -0x1.715ca4p-2, 0x1.26cd96p-2, -0x1.e94aeep-3,
                       0x1.ba17d8p-3, -0x1.a8f91ep-3, 0x1.0189fp-3}},
    // off by at most 0.00026 * 2^-24
    .log2_wide = {.count = 5,
                  .terms = {0x1.715476p+1, 0x1.ec709ep-1, 0x1.2776e4p-1, 0x1.a5cc5p-2, 0x1.58f0a6p-2},
                  .wide_count = 1,
                  .lows = {0x1.4afb84p-25}},
    // off by at most 0.077 * 2^-24
    .sin = {.count = 3, .terms = {-0x1.555544p-3, 0x1.1106bp-7, -0x1.99106cp-13}},
    // off by at most 0.0026 * 2^-24
    .cos = {.count = 4, .terms = {-0x1p-1, 0x1.555548p-5, -0x1.6c0b08p-10, 0x1.999a6cp-16}},
    // off by at most 0.42 * 2^-24
    .asin = {.count = 5, .terms = {0x1.555728p-3, 0x1.3296fcp-4, 0x1.7e75b4p-5, 0x1.2f5432p-6, 0x1.a36ef2p-5}},
    // off by at most 0.28 * 2^-24
    .atan = {.count = 8,
             .terms = {-0x1.5554dcp-2, 0x1.9978eep-3, -0x1.230ab2p-3, 0x1.b4dffep-4, -0x1.355464p-4, 0x1.61f8bcp-5,
                       -0x1.0c262ap-6, 0x1.7ec704p-9}},
};

static const ir_scalar two_over_pi_64[] = {
    {.i = (int64_t)0x0000000000000000}, {.i = (int64_t)0xa2f9836e4e441529}, {.i = (int64_t)0xfc2757d1f534ddc0},
    {.i = (int64_t)0xdb6295993c439041}, {.i = (int64_t)0xfe5163abdebbc561}, {.i = (int64_t)0xb7246e3a424dd2e0},
    {.i = (int64_t)0x06492eea09d1921c}, {.i = (int64_t)0xfe1deb1cb129a73e}, {.i = (int64_t)0xe88235f52ebb4484},
    {.i = (int64_t)0xe99c7026b45f7e41}, {.i = (int64_t)0x3991d639835339f4}, {.i = (int64_t)0x9c845f8bbdf9283b},
    {.i = (int64_t)0x1ff897ffde05980f}, {.i = (int64_t)0xef2f118b5a0a6d1f}, {.i = (int64_t)0x6d367ecf27cb09b7},
    {.i = (int64_t)0x4f463f669e5fea2d}, {.i = (int64_t)0x7527bac7ebe5f17b}, {.i = (int64_t)0x3d0739f78a5292ea},
    {.i = (int64_t)0x6bfb5fb11f8d5d08}, {.i = (int64_t)0x56033046fc7b6bab},
};

const math_format math_f64 = {
    .real = IR_F64,
    .integer = IR_I64,
    .width = 64,
    .fraction_bits = 52,
    .bias = 1023,
    .ln2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56},
    .half_pi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54},
    .half_pi_down = {0x1.921fb54442d18p+0, 0x1.1a62633145c06p-54, 0x1.c1cd129024e08p-107},
    .two_over_pi = two_over_pi_64,
    .two_over_pi_length = 20,
    // off by at most 0.029 * 2^-53
    .exp = {.count = 11,
            .terms = {0x1p+0, 0x1.0000000000009p-1, 0x1.55555555554eep-3, 0x1.5555555550a9p-5, 0x1.1111111129b4p-7,
                      0x1.6c16c183d848ap-10, 0x1.a01a0123956d8p-13, 0x1.a0199ab3740d5p-16, 0x1.71df2deb738c7p-19,
                      0x1.28acf91ca24c1p-22, 0x1.ad79d8db4d938p-26}},
    // off by at most 0.031 * 2^-53
    .exp2 = {.count = 11,
             .terms = {0x1.62e42fefa39fp-1, 0x1.ebfbdff82c5ap-3, 0x1.c6b08d7049dcbp-5, 0x1.3b2ab6fba090bp-7,
                       0x1.5d87fe7917514p-10, 0x1.4309130d9889ep-13, 0x1.ffcbfa8c085f6p-17, 0x1.62bfca39eca1ep-20,
                       0x1.b52875543dfcp-24, 0x1.e6176eccaf12cp-28, 0x1.e500fcad390abp-32}},
    // off by at most 0.0024 * 2^-53
    .sinh = {.count = 5,
             .terms = {0x1.5555555555559p-3, 0x1.111111110f655p-7, 0x1.a01a01b002f8fp-13, 0x1.71ddf8123a855p-19,
                       0x1.af5f249b46c41p-26}},
    // off by at most 0.03 * 2^-53
    .cosh = {.count = 5,
             .terms = {0x1.000000000000bp-1, 0x1.555555555026cp-5, 0x1.6c16c1853bd4dp-10, 0x1.a019979665374p-16,
                       0x1.28af70afa47bep-22}},
    // off by at most 0.098 * 2^-53
    .tanh = {.count = 13,
             .terms = {-0x1.555555555550bp-2, 0x1.111111110cb43p-3, -0x1.ba1ba1b73bb74p-5, 0x1.664f480838ea2p-6,
                       -0x1.226e2949d9e11p-7, 0x1.d6d247297cc89p-9, -0x1.7d925ac9e5bcep-10, 0x1.34d3d661cf937p-11,
                       -0x1.efc52f95bd801p-13, 0x1.7fd280f9b4317p-14, -0x1.096d75c37d412p-15, 0x1.1711511101388p-17,
                       -0x1.3bc0e3c6c8deap-20}},
    // off by at most 0.075 * 2^-53
    .log = {.count = 20,
            .terms = {-0x1.0000000000003p-1, 0x1.555555555551ap-2, -0x1.fffffffffdedcp-3, 0x1.99999999a1bf6p-3,
                      -0x1.55555556e2ca2p-3, 0x1.249249222e0c3p-3, -0x1.fffffef654c74p-4, 0x1.c71c71e169991p-4,
                      -0x1.9999c91c96a9ep-4, 0x1.745d4422a9ebfp-4, -0x1.555071e63f8dep-4, 0x1.3b0ad8f8462bep-4,
                      -0x1.24dc7aebf5f1ap-4, 0x1.11d7992479ac3p-4, -0x1.fb6a347fa63c4p-5, 0x1.cfbb328d10065p-5,
                      -0x1.d172f5a8badd9p-5, 0x1.0b56aec3232cp-4,  -0x1.eb0712876ccc3p-5, 0x1.ab70f8e3e3a3ep-6}},
    // off by at most 0.13 * 2^-53
    .log2 = {.count = 21,
             .terms = {0x1.c551d94ae0bf8p-2, -0x1.71547652b82ffp-1, 0x1.ec709dc3a0462p-2, -0x1.71547652b746bp-2,
                       0x1.2776c50ef8e9cp-2, -0x1.ec709dc550b37p-3, 0x1.a61762a7a3cb4p-3, -0x1.715475b3f28efp-3,
                       0x1.484b137a719f8p-3, -0x1.2776e2fd862dep-3, 0x1.0c9aac43dfaep-3,  -0x1.ec6a3fda50f57p-4,
                       0x1.c6823aff2484bp-4, -0x1.a67a1b0cbd03ep-4, 0x1.8b0f6280a23d7p-4, -0x1.6e3f6c4e5c0a1p-4,
                       0x1.4eb8df0543f6fp-4, -0x1.4efa15d5db5ffp-4, 0x1.809dfeadb0cb2p-4, -0x1.630d3538798c5p-4,
                       0x1.373de193e8d87p-5}},
    // off by at most 6.9e-05 * 2^-53
    .log2_wide = {.count = 9,
                  .terms = {0x1.71547652b82fep+1, 0x1.ec709dc3a03fcp-1, 0x1.2776c50ef9fd4p-1, 0x1.a61762a707491p-2,
                            0x1.484b144907e28p-2, 0x1.0c9a596665abdp-2, 0x1.c6a2a597343d4p-3, 0x1.8772d7b950cf4p-3,
                            0x1.87e31ea0d6c22p-3},
                  .wide_count = 2,
                  .lows = {0x1.77b0e9093ae42p-55, 0x1.7a70b3140354fp-55}},
    // off by at most 0.043 * 2^-53
    .sin = {.count = 6,
            .terms = {-0x1.5555555555545p-3, 0x1.111111110f28p-7, -0x1.a01a019b51c8cp-13, 0x1.71de34d0d889cp-19,
                      -0x1.ae5de3340d3f1p-26, 0x1.5d6ceeb293496p-33}},
    // off by at most 0.00087 * 2^-53
    .cos = {.count = 7,
            .terms = {-0x1p-1, 0x1.5555555555546p-5, -0x1.6c16c16c14631p-10, 0x1.a01a019ba7aa2p-16,
                      -0x1.27e4f75278004p-22, 0x1.1ee973d4f8c1dp-29, -0x1.8f726067565bp-37}},
    // off by at most 0.035 * 2^-53
    .asin = {.count = 14,
             .terms = {0x1.55555555554d9p-3, 0x1.333333334452p-4, 0x1.6db6db6085761p-5, 0x1.f1c72192e472cp-6,
                       0x1.6e8b0bea715f3p-6, 0x1.1c59f8b490594p-6, 0x1.c878908b4e0d6p-7, 0x1.84b960b653fb7p-7,
                       0x1.fd01fe2902f54p-8, 0x1.1e54634c6fe2p-6, -0x1.628af2a33583ep-6, 0x1.18c0f5180bd97p-4,
                       -0x1.3a12eb8232075p-4, 0x1.e9c24c380912cp-5}},
    // off by at most 0.042 * 2^-53
    .atan = {.count = 20,
             .terms = {-0x1.5555555555526p-2, 0x1.99999999955b5p-3,  -0x1.249249237f5c5p-3,  0x1.c71c717fd0a5cp-4,
                       -0x1.745d11ae8b828p-4, 0x1.3b13669b411p-4,    -0x1.110e51302cc48p-4,  0x1.e1bba6db87f6ep-5,
                       -0x1.ae5e74b6ed204p-5, 0x1.82dade51d6796p-5,  -0x1.59a410d0f53e6p-5,  0x1.2c2e80d61b625p-5,
                       -0x1.e9fa7ff18d96ep-6, 0x1.683d55e83aa73p-6,  -0x1.c790d59c7252fp-7,  0x1.d7ba9d9e7f962p-8,
                       -0x1.7a3b1b5210ab9p-9, 0x1.b3fcea430fa41p-11, -0x1.3f3822a796babp-13, 0x1.bbf08e7da9274p-17}},
};
