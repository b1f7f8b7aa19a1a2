// The entries of sort.h, and how a kernel reads and writes them.
#pragma once

#include "cuda/prebuilt/sort/sort.h"
#include "cuda/skeletons/fold.cuh"

namespace tc {

// `last()` comes after any entry that has a position.
template <class Key_, bool Positioned>
struct Entry {
    using Key = Key_;
    Key key;

    TC_FN Entry of(Key key, uint32_t) { return {key}; }
    TC_FN Entry last() { return {~Key(0)}; }
    TC_DEVICE bool operator<(Entry other) const { return key < other.key; }
    TC_DEVICE void finish(const tc_sort_plan &plan, int64_t at) const {
        ((Key *)plan.sorted)[at] = tc_order_element(plan.order, sizeof key, key);
    }
};

template <>
struct Entry<uint32_t, true> {
    using Key = uint32_t;
    uint64_t both;

    TC_FN Entry of(Key key, uint32_t position) { return {(uint64_t)key << 32 | position}; }
    TC_FN Entry last() { return {~0ull}; }
    TC_DEVICE bool operator<(Entry other) const { return both < other.both; }
    TC_DEVICE void finish(const tc_sort_plan &plan, int64_t at) const {
        plan.positions[at] = (uint32_t)both;
    }
};

// In three words, since padding would cost a shuffle and a quarter of the memory.
template <>
struct Entry<uint64_t, true> {
    using Key = uint64_t;
    uint32_t high, low, position;

    TC_FN Entry of(Key key, uint32_t position) {
        return {uint32_t(key >> 32), (uint32_t)key, position};
    }
    TC_FN Entry last() { return {~0u, ~0u, ~0u}; }
    TC_DEVICE bool operator<(Entry other) const {
        uint64_t mine = (uint64_t)high << 32 | low, theirs = (uint64_t)other.high << 32 | other.low;
        return mine < theirs || (mine == theirs && position < other.position);
    }
    TC_DEVICE void finish(const tc_sort_plan &plan, int64_t at) const {
        plan.positions[at] = position;
    }
};

// Entries for a thread and for a block.
template <class E>
constexpr int entries_each = sizeof(E) <= 8 ? 16 : 8;
template <class E>
constexpr int tile_entries = entries_each<E> *TC_BLOCK;

// A tile in shared memory, with a gap across the banks after each thread's entries.
template <class E>
struct Tile {
    E entries[tile_entries<E> + TC_BLOCK];
    TC_DEVICE E &operator[](int i) { return entries[i + (unsigned)i / entries_each<E>]; }
};

template <class E>
TC_DEVICE E entry_of(const tc_sort_plan &plan, typename E::Key element, uint32_t position) {
    return E::of(tc_order_key(plan.order, sizeof element, element), position);
}

template <class E>
TC_DEVICE void write_entry(const tc_sort_plan &plan, int64_t at, E entry) {
    if (plan.next)
        ((E *)plan.next)[at] = entry;
    else
        entry.finish(plan, at);
}

template <class E>
TC_DEVICE E choose(bool second, E a, E b) {
    return second ? b : a;
}

} // namespace tc
