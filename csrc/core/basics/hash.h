// A quick 64-bit hash for cache keys. Not for input that an adversary chooses.
#pragma once

#include <stdint.h>
#include <string.h>

// Chain calls through `seed` to hash several pieces.
static inline uint64_t tc_hash(const void *data, size_t nbytes, uint64_t seed) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t state = seed + nbytes * odd;
    for (size_t at = 0; at < nbytes; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (nbytes - at >= sizeof word)
            memcpy(&word, (const char *)data + at, sizeof word);
        else
            memcpy(&word, (const char *)data + at, nbytes - at);
        state = (state ^ word) * odd;
        state ^= state >> 29;
    }
    return state ^ state >> 32;
}
