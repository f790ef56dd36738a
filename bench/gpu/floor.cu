// Bare loops at the GPU's peak. Their results are stored only under conditions that never hold.

// Each thread moves one word of the longer stream, and its share of the shorter.
extern "C" __global__ void traffic(const uint4 *source, long long read, uint4 *target, long long written) {
    long long own = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    uint4 word = own < read ? source[own] : uint4{};
    if (own < written || (word.x ^ word.y ^ word.z ^ word.w) == 0x7fedcba9) target[own < written ? own : 0] = word;
}

// 1,024 operations a thread.
extern "C" __global__ void add_multiply(float *target, float x) {
    float chains[4];
    for (int i = 0; i < 4; i++) chains[i] = threadIdx.x + i;
#pragma unroll
    for (int step = 0; step < 128; step++)
        for (float &chain : chains) chain = __fadd_rn(__fmul_rn(chain, x), x);
    if (chains[0] + chains[1] + chains[2] + chains[3] < 0) *target = 0;
}
