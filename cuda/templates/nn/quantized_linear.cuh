// x @ weight.T + bias for a few rows of x, with four-bit weights that are unpacked in registers.
//
// A block computes TILES * 16 outputs for up to 8 rows of x. Its warps share out k, and their sums
// are added in a fixed order. At each step, lane 4 g + t of a warp takes the t-th of four chunks,
// in the rows g, g + 8, ... of the weights. A sum does not care for the order of its terms, so
// those chunks are fed to the tensor cores as they are, beside the matching values of x.
#pragma once

#include "cuda/skeletons/predecessor.cuh"
#include "cuda/templates/nn/four_bits.cuh"

constexpr int MOST_ROWS = 8;

// Half types on tensor cores. A weight times its block's scale is exact in the type of x.
template <class T, class Format, int TILES>
struct TensorCores {
    static constexpr bool IS_F16 = is_same<T, tc_f16>, IS_MX = is_same<Format, Mxfp4>;
    // The exponents of E8M0 for which that holds, and which `unpack` can apply.
    static constexpr int LOWEST = IS_F16 ? -23 : -125, HIGHEST = 1;
    static constexpr int RESIDENT_WARPS = 32 / TILES; // which bounds the registers

    const int g = threadIdx.x % WARP / 4, t = threadIdx.x % 4, rows;
    float sums[TILES][4] = {};
    int exponent = 0; // the part of the tensor's scale that is applied to each weight
    float rest = 1;   // and the part that is applied to the sums

    // The row of x that `add` is given.
    __device__ static int row_of(int g) { return g; }

    // With bfloat16 the sums stay about as large as the results, so x keeps its range.
    __device__ TensorCores(float tensor_scale, int, int rows) : rows(rows) {
        if constexpr (!IS_MX) {
            const int own = (int)(tc_bits_of_f32(tensor_scale) >> 23 & 255) - 127;
            exponent = IS_F16 ? E4M3_EXPONENT : greatest(least(own, -8), -110);
            rest = tensor_scale * power_of_two(-exponent);
        }
    }

    // For `unpack`, of the first 16 weights and of the others.
    __device__ Pack<Pair, 2> factors_of(uint32_t scales) const {
        if constexpr (IS_MX) {
            const Pair factors = powers_of_two<T>((int)scales - 127 + BIAS_GAP<T>);
            return {factors, factors};
        } else if constexpr (IS_F16) {
            const Pair factors = e4m3_factors(scales);
            return {both(factors, 0), both(factors, 1)};
        } else {
            const Pair small = unpack_e4m3(scales);
            const float lift = power_of_two(8 + BIAS_GAP<T> + exponent);
            return {both(tc_bits_of_f32(half_of<tc_f16>(small, 0) * lift), 1),
                    both(tc_bits_of_f32(half_of<tc_f16>(small, 1) * lift), 1)};
        }
    }

    // `x` is this lane's chunk of row g, which counts as zeros unless `has_x`.
    __device__ static void multiply(float (&into)[TILES][4], const Chunk (&chunks)[2 * TILES],
                                    const Pack<Pair, 2> (&factors)[2 * TILES], const T *x,
                                    bool has_x) {
        TC_UNROLL for (int word = 0; word < 4; word++) {
            Pack<Pair, 4> given = {};
            if (has_x) given = ((const Pack<Pair, 4> *)x)[word];
            Pair b[4], upper[4], lower[4];
            TC_UNROLL for (int i = 0; i < 4; i++) {
                b[i] = pick_bytes(given.at[i / 2], given.at[i / 2 + 2], i % 2 ? 0x7632 : 0x5410);
            }
            TC_UNROLL for (int i = 0; i < 2 * TILES; i += 2) {
                unpack<T>(chunks[i].codes.at[word], factors[i].at[word / 2], upper);
                unpack<T>(chunks[i + 1].codes.at[word], factors[i + 1].at[word / 2], lower);
                multiply_tiles<T>(into[i / 2], upper, lower, b);
                multiply_tiles<T>(into[i / 2], upper + 2, lower + 2, b + 2);
            }
        }
    }

    // For scales out of the ordinary: one chunk of the four at a time, scaled in float32.
    __device__ void add_one_by_one(const Chunk (&chunks)[2 * TILES], const T *x, bool has_x) {
        Pack<Pair, 2> ones[2 * TILES];
        TC_UNROLL for (int i = 0; i < 2 * TILES; i++) ones[i] = factors_of(127);
#pragma unroll 1
        for (int turn = 0; turn < 4; turn++) {
            float unscaled[TILES][4] = {};
            multiply(unscaled, chunks, ones, x, has_x && t == turn);
            TC_UNROLL for (int i = 0; i < 2 * TILES; i++) {
                const float scale = widen_e8m0(__shfl_sync(ALL_LANES, chunks[i].scales, turn, 4));
                TC_UNROLL for (int at = i % 2 * 2; at < i % 2 * 2 + 2; at++) {
                    sums[i / 2][at] = fmaf(unscaled[i / 2][at], scale, sums[i / 2][at]);
                }
            }
        }
    }

    __device__ void add(const Chunk (&chunks)[2 * TILES], const T *x, bool is_in) {
        const bool has_x = is_in && g < rows;
        if constexpr (IS_MX) {
            bool is_odd = false;
            TC_UNROLL for (int i = 0; i < 2 * TILES; i++) {
                is_odd |= chunks[i].scales - (127 + LOWEST) > HIGHEST - LOWEST;
            }
            if (__any_sync(ALL_LANES, is_odd)) return add_one_by_one(chunks, x, has_x);
        }
        Pack<Pair, 2> factors[2 * TILES];
        TC_UNROLL for (int i = 0; i < 2 * TILES; i++) factors[i] = factors_of(chunks[i].scales);
        multiply(sums, chunks, factors, x, has_x);
    }

    __device__ void store(float (&out)[MOST_ROWS][16 * TILES]) const {
        TC_UNROLL for (int i = 0; i < 4 * TILES; i++) {
            out[2 * t + i % 2][i / 2 * 8 + g] = sums[i / 4][i % 4] * rest;
        }
    }
};

// Any type, with the weights in float32, for up to ROWS rows of x.
template <class T, class Format, int TILES, int ROWS>
struct FloatCores {
    static constexpr int RESIDENT_WARPS = TILES * ROWS > 1 ? 16 : 32;
    using Values = Pack<T, 16 / sizeof(T)>;

    const float tensor_scale;
    const int k, rows;
    float sums[2 * TILES][ROWS] = {};

    __device__ static int row_of(int) { return 0; }

    __device__ FloatCores(float tensor_scale, int k, int rows)
        : tensor_scale(tensor_scale), k(k), rows(rows) {}

    __device__ void add(const Chunk (&chunks)[2 * TILES], const T *x, bool is_in) {
        constexpr int LANES = 16 / sizeof(T);
        if (!is_in) return;
        TC_UNROLL for (int word = 0; word < 4; word++) {
            float weights[2 * TILES][8];
            TC_UNROLL for (int i = 0; i < 2 * TILES; i++) {
                widen_codes<Format>(chunks[i].codes.at[word], chunks[i].scales, word / 2,
                                    tensor_scale, weights[i]);
            }
            TC_UNROLL for (int row = 0; row < ROWS; row++) {
                const T *from = x + (int64_t)least(row, rows - 1) * k + 8 * word;
                TC_UNROLL for (int first = 0; first < 8; first += LANES) {
                    const Values values = *(const Values *)(from + first);
                    TC_UNROLL for (int j = 0; j < LANES; j++) {
                        TC_UNROLL for (int i = 0; i < 2 * TILES; i++) {
                            sums[i][row] =
                                fmaf(weights[i][first + j], widen(values.at[j]), sums[i][row]);
                        }
                    }
                }
            }
        }
    }

    __device__ void store(float (&out)[MOST_ROWS][16 * TILES]) const {
        TC_UNROLL for (int i = 0; i < 2 * TILES; i++) {
            TC_UNROLL for (int row = 0; row < ROWS; row++) {
                float sum = sums[i][row] + __shfl_xor_sync(ALL_LANES, sums[i][row], 1);
                sum += __shfl_xor_sync(ALL_LANES, sum, 2);
                if (threadIdx.x % 4 == 0) out[row][i * 8 + threadIdx.x % WARP / 4] = sum;
            }
        }
    }
};

// x is (m, k) and aligned to 16 bytes, and k is a multiple of CHUNK. The grid is the blocks of n by
// those of m. A warp loads the weights of STEPS steps at once. `bias` may be null.
template <class T, class Format, class Cores, int TILES, int WARPS, int STEPS>
__global__ __launch_bounds__(
    WARPS *WARP,
    Cores::RESIDENT_WARPS / WARPS /
        (STEPS > 2 ? 2 : 1)) void quantized_linear(T *y, const Pack<T, 16 / sizeof(T)> *x,
                                                   const T *bias, const Pack<uint32_t, 4> *codes,
                                                   const uint8_t *scales, const float *tensor_scale,
                                                   int m, int n, int k) {
    using Scales = typename Format::Scales;
    constexpr int OUTPUTS = 16 * TILES, STRIDE = WARPS * STEPS * 4;
    __shared__ float sums[WARPS][MOST_ROWS][OUTPUTS];

    const int warp = threadIdx.x / WARP, g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
    const int first_row = blockIdx.y * MOST_ROWS, rows = least(m - first_row, MOST_ROWS);
    const int first_output = blockIdx.x * OUTPUTS, count = k / CHUNK;
    int first = warp * STEPS * 4;

    // Each points to this lane's next chunk.
    const T *inputs =
        (const T *)x + (int64_t)(first_row + Cores::row_of(g)) * k + (first + t) * CHUNK;
    const Pack<uint32_t, 4> *own_codes[2 * TILES];
    const Scales *own_scales[2 * TILES];
    TC_UNROLL for (int i = 0; i < 2 * TILES; i++) {
        const int64_t start = (int64_t)least(first_output + 8 * i + g, n - 1) * count + first + t;
        own_codes[i] = codes + start, own_scales[i] = (const Scales *)scales + start;
        if (first + t < count) tc::prefetch_to_l2(own_codes[i]), tc::prefetch_to_l2(own_scales[i]);
    }

    tc::await_predecessor();
    Cores cores(*tensor_scale, k, rows);
#pragma unroll 1
    for (; first + 4 * STEPS <= count; first += STRIDE, inputs += STRIDE * CHUNK) {
        Chunk chunks[STEPS][2 * TILES];
        TC_UNROLL for (int i = 0; i < 2 * TILES; i++) {
            TC_UNROLL for (int step = 0; step < STEPS; step++) {
                chunks[step][i] = {load_once(own_codes[i] + 4 * step), own_scales[i][4 * step]};
            }
            own_codes[i] += STRIDE, own_scales[i] += STRIDE;
        }
        __syncwarp(); // or the compiler puts off loads, to save registers
        TC_UNROLL for (int step = 0; step < STEPS; step++) {
            cores.add(chunks[step], inputs + 4 * step * CHUNK, true);
        }
    }
    // Fewer than STEPS whole steps are left. Lanes past the end take the last chunk, and no x.
#pragma unroll 1
    for (int ahead = 0; first + ahead < count; ahead += 4) {
        const int at = least(ahead, count - 1 - first - t);
        Chunk chunks[2 * TILES];
        TC_UNROLL for (int i = 0; i < 2 * TILES; i++) {
            chunks[i] = {load_once(own_codes[i] + at), own_scales[i][at]};
        }
        cores.add(chunks, inputs + at * CHUNK, at == ahead);
    }
    cores.store(sums[warp]);
    __syncthreads();

    for (int i = threadIdx.x; i < rows * OUTPUTS; i += WARPS * WARP) {
        const int row = i / OUTPUTS, output = first_output + i % OUTPUTS;
        if (output >= n) continue;
        float sum = 0;
        TC_UNROLL for (int other = 0; other < WARPS; other++) sum += sums[other][row][i % OUTPUTS];
        narrow(bias ? sum + widen(bias[output]) : sum, y + (int64_t)(first_row + row) * n + output);
    }
}
