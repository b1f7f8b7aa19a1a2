// Reductions whose elements lie along memory: whole arrays, long rows and short ones.
//
// A group of threads takes a row, or a chunk of a long one; thread t of G has packs t, t + G, ...
// A `Body` has
//
//   Inputs load(place)                reads one pack of every input
//   Lanes evaluate(place, inputs)     gives the elements to reduce, and may write other outputs
//   void write(position, result)
#pragma once

#include "cuda/skeletons/fold.cuh"

namespace tc {

// A thread's part in a row. Threads past the last row have no elements, but join the barriers.
template <class Space, bool Whole>
struct Row {
    using Index = typename Space::Index;
    using Place = ReducePlace<Space, Whole>;

    const Space &space;
    int shift, split, length, member;
    bool interleaves;
    Index row, start;
    typename Space::Position base;

    // `shift` is plan.shift, which fused kernels know as a constant.
    TC_DEVICE Row(const tc_reduce_plan &plan, const Space &space, int shift, bool is_split)
        : space(space), shift(shift), split(0), member(threadIdx.x & ((1 << shift) - 1)),
          interleaves(!Whole && plan.interleaves) {
        unsigned block = blockIdx.x;
        if (is_split) {
            split = block % plan.splits;
            block /= plan.splits;
        }
        row = (Index)block * (blockDim.x >> shift) + (threadIdx.x >> shift);
        start = split * (Index)plan.chunk;
        Index rest = (Index)plan.reduced_count - start;
        length = row >= (Index)plan.kept_count ? 0 : rest < (Index)plan.chunk ? rest : plan.chunk;
        base = space.locate_kept(row);
    }

    TC_DEVICE bool exists() const { return length > 0; }
    TC_DEVICE bool leads() const { return member == 0 && exists(); }

    // Where this thread's pack number p begins within the chunk.
    TC_DEVICE int position(int p) const {
        return (p << shift) * TC_REDUCE_LANES + member * (interleaves ? 1 : TC_REDUCE_LANES);
    }
    TC_DEVICE bool has(int p) const { return position(p) < length; }
    TC_DEVICE Place place(int p) const {
        return Place::at(space, base, start + position(p), length - position(p),
                         interleaves ? 1 << shift : 1);
    }

    // The state of the elements of pack p.
    template <class R, class Lanes>
    TC_DEVICE typename R::State fold(int p, const Lanes &elements) const {
        return fold_pack<R>(place(p), elements, position(p));
    }

    // Adds the packs first, ..., first + Count - 1; `part(i)` gives the state of the i-th of them.
    template <class R, int Count, class Part>
    TC_DEVICE void fold_batch(typename R::State &state, int first, Part part) const {
        typename R::State parts[TC_REDUCE_BATCH] = {};
        bool present[TC_REDUCE_BATCH] = {};
        TC_UNROLL for (int i = 0; i < Count; i++) {
            present[i] = has(first + i);
            if (present[i]) parts[i] = part(i);
        }
        if (present[0]) state = R::append(state, fold_four<R>(parts, present));
    }

    // For kernels that keep the whole row in registers: its reduction, from the state of each pack,
    // in every thread of the group.
    template <class R, int Call, int Packs>
    TC_DEVICE typename R::Out reduce(const typename R::State (&parts)[Packs],
                                     int64_t divisor) const {
        constexpr int batch = Packs < TC_REDUCE_BATCH ? Packs : TC_REDUCE_BATCH;
        static_assert(Packs % batch == 0);
        typename R::State state = R::identity();
        TC_UNROLL for (int first = 0; first < Packs; first += batch) {
            fold_batch<R, batch>(state, first, [&](int i) { return parts[first + i]; });
        }
        return R::finish(fold_group<R, true, Call>(state, shift), divisor);
    }
};

// `Batch` may be below TC_REDUCE_BATCH if no thread has more packs than that. A thread loads
// `Ahead` of them at a time.
template <class R, int Batch, int Ahead, bool Whole, class Space, class Body>
TC_DEVICE void reduce_rows(const tc_reduce_plan &plan, const Space &space, int shift, bool is_split,
                           const Body &body) {
    using Place = typename Row<Space, Whole>::Place;
    Row<Space, Whole> row(plan, space, shift, is_split);
    typename R::State state = R::identity();
    await_predecessor();
#pragma unroll 1
    for (int first = 0; row.has(first); first += Batch) {
        Place places[Batch];
        decltype(body.load(places[0])) inputs[Batch];
        row.template fold_batch<R, Batch>(state, first, [&](int i) {
            TC_UNROLL for (int next = i; next < i + Ahead && i % Ahead == 0; next++) {
                places[next] = row.place(first + next);
                inputs[next] = body.load(places[next]);
            }
            return row.template fold<R>(first + i, body.evaluate(places[i], inputs[i]));
        });
        if (Batch < TC_REDUCE_BATCH) break;
    }
    state = fold_group<R, false>(state, shift);
    if (!row.leads()) return;
    if (is_split)
        ((typename R::State *)plan.partials)[row.split * plan.kept_count + row.row] = state;
    else
        body.write(row.base, R::finish(state, plan.divisor));
}

} // namespace tc
