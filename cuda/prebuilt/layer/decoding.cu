// The attention of one query, whose time is mostly latency: one kernel, which reads no masked key.
//
// A team of neighbouring threads shares each key, a pack apiece. Every team keeps a running softmax
// of its own keys, and the block merges these in a fixed order.
#include "cuda/prebuilt/layer/decoding.h"
#include "cuda/skeletons/pack.cuh"

namespace tc {
namespace {

constexpr int THREADS = TC_DECODING_THREADS, WARPS = THREADS / 32, LANES = 8;
constexpr int IN_FLIGHT = 8; // keys whose loads a thread issues together

TC_DEVICE float widen(tc_f16 x) { return tc_widen_f16(x); }
TC_DEVICE float widen(tc_bf16 x) { return tc_widen_bf16(x); }
TC_DEVICE void narrow(float x, tc_f16 *out) { *out = tc_narrow_f16(x); }
TC_DEVICE void narrow(float x, tc_bf16 *out) { *out = tc_narrow_bf16(x); }

// Over the lanes whose numbers differ only in the bits from `low` to below `high`.
TC_DEVICE float sum_over(float x, int low, int high) {
    TC_UNROLL for (int bit = 1; bit < 32; bit *= 2) {
        if (bit >= low && bit < high) x += __shfl_xor_sync(~0u, x, bit);
    }
    return x;
}

// What to subtract from scores. It makes exp give 0, and not NaN, while all of them are masked.
TC_DEVICE float shift_for(float peak) { return peak == -INFINITY ? 0 : peak; }

// This block's head. Several heads of the query may share one of a key.
template <class T>
TC_DEVICE T *head_of(const tc_layer &work, int operand) {
    const tc_layer_operand &x = work.form.operands[operand];
    unsigned heads = work.form.operands[TC_QUERY].shape[1];
    unsigned head = blockIdx.x % heads / (heads / (unsigned)x.shape[1]);
    return (T *)work.data[operand] + blockIdx.x / heads * x.strides[0] + head * x.strides[1];
}

template <class T>
__global__ __launch_bounds__(THREADS) void decoding_kernel(const __grid_constant__ tc_layer work) {
    using Part = Pack<T, LANES>;
    __shared__ float peaks[WARPS], totals[WARPS], sums[WARPS][32 * LANES];

    const tc_layer_operand *operands = work.form.operands;
    const int count = operands[TC_KEY].shape[2], size = operands[TC_KEY].shape[3];
    int team_size = 1;
    while (team_size * LANES < size)
        team_size *= 2;
    const int teams = THREADS / team_size, team = threadIdx.x / team_size;
    const int column = threadIdx.x % team_size * LANES, warp = threadIdx.x / 32;
    const bool has_part = column < size;
    const T *keys = head_of<T>(work, TC_KEY) + column;
    const T *values = head_of<T>(work, TC_VALUE) + column;
    const tc_b8 *mask = work.data[TC_MASK] ? head_of<tc_b8>(work, TC_MASK) : nullptr;
    const float scale = work.form.scale;
    auto load = [&](const T *at, bool is_wanted) {
        return reinterpret<Part>(is_wanted && has_part ? *(const uint4 *)at : uint4{});
    };

    await_predecessor();
    const Part query = load(head_of<T>(work, TC_QUERY) + column, true);
    float peak = -INFINITY, total = 0, sum[LANES] = {};
    for (int first = 0; first < count; first += teams * IN_FLIGHT) {
        bool is_seen[IN_FLIGHT];
        Part key[IN_FLIGHT], value[IN_FLIGHT];
        TC_UNROLL for (int i = 0; i < IN_FLIGHT; i++) {
            int row = first + i * teams + team;
            is_seen[i] = row < count && (!mask || mask[row * operands[TC_MASK].strides[3]]);
        }
        TC_UNROLL for (int i = 0; i < IN_FLIGHT; i++) {
            int row = first + i * teams + team;
            key[i] = load(keys + row * operands[TC_KEY].strides[2], is_seen[i]);
            value[i] = load(values + row * operands[TC_VALUE].strides[2], is_seen[i]);
        }
        TC_UNROLL for (int i = 0; i < IN_FLIGHT; i++) {
            if (!__any_sync(~0u, is_seen[i])) continue;
            float score = 0;
            TC_UNROLL for (int lane = 0; lane < LANES; lane++) {
                score = fmaf(widen(query[lane]), widen(key[i][lane]), score);
            }
            score = sum_over(score, 1, team_size) * scale;
            if (!is_seen[i]) score = -INFINITY;
            float higher = fmaxf(peak, score), shift = shift_for(higher);
            float decay = expf(peak - shift), weight = expf(score - shift);
            peak = higher;
            total = fmaf(total, decay, weight);
            TC_UNROLL for (int lane = 0; lane < LANES; lane++) {
                sum[lane] = fmaf(weight, widen(value[i][lane]), sum[lane] * decay);
            }
        }
    }

    float highest = peak;
    TC_UNROLL for (int bit = 1; bit < 32; bit *= 2) {
        highest = fmaxf(highest, __shfl_xor_sync(~0u, highest, bit));
    }
    if (threadIdx.x % 32 == 0) peaks[warp] = highest;
    __syncthreads();
    TC_UNROLL for (int other = 0; other < WARPS; other++) highest = fmaxf(highest, peaks[other]);
    const float decay = expf(peak - shift_for(highest));
    total = sum_over(total * decay, team_size, 32);
    if (threadIdx.x % 32 == 0) totals[warp] = total;
    TC_UNROLL for (int lane = 0; lane < LANES; lane++) {
        float merged = sum_over(sum[lane] * decay, team_size, 32);
        if (threadIdx.x % 32 < team_size) sums[warp][column + lane] = merged;
    }
    __syncthreads();

    if (threadIdx.x >= size) return;
    float numerator = 0, denominator = 0;
    TC_UNROLL for (int other = 0; other < WARPS; other++) {
        numerator += sums[other][threadIdx.x];
        denominator += totals[other];
    }
    narrow(denominator == 0 ? 0 : numerator / denominator,
           head_of<T>(work, TC_LAYER_INPUTS) + threadIdx.x);
}

} // namespace
} // namespace tc

const void *tc_decoding_kernel_for(tc_dtype dtype) {
    return dtype == TC_F16 ? (const void *)tc::decoding_kernel<tc_f16>
                           : (const void *)tc::decoding_kernel<tc_bf16>;
}
