// pow of float32 or float64. Included by float.inc.

#if TC_SHORTENS_POW
// Multiplies high + low by a factor. `low` gathers the rounding errors of `high`, which fma gives
// exactly.
TC_FN void OP(multiply_compensated)(T *high, T *low, T factor) {
    T product = OP(multiply)(*high, factor);
    *low = MATH(fma)(*low, factor, MATH(fma)(*high, factor, -product));
    *high = product;
}

// Appends a bit to the exponent of high + low, which is a power of a.
TC_FN void OP(square_and_multiply)(T *high, T *low, T a, bool bit) {
    *low = OP(add)(*low, *low); // the square has two cross terms
    OP(multiply_compensated)(high, low, *high);
    if (bit) OP(multiply_compensated)(high, low, a);
}

// a^(halves / 2) or its reciprocal, for fewer than 32 halves. A whole power is rounded only once.
// Returns false if the result is NaN, or near enough to zero or infinity to lose its low part.
TC_FN bool OP(pow_by_squaring)(T a, uint32_t halves, bool inverts, T *power) {
    T high = halves & 4 ? a : 1, low = 0;
    if (halves >= 8) {
        high = halves & 16 ? a : 1;
        OP(square_and_multiply)(&high, &low, a, halves & 8);
        OP(square_and_multiply)(&high, &low, a, halves & 4);
    }
    OP(square_and_multiply)(&high, &low, a, halves & 2);
    if (halves & 1) OP(multiply_compensated)(&high, &low, OP(sqrt)(a));
    const T limit = (T)(sizeof(T) == sizeof(float) ? 0x1p100 : 0x1p960);
    if (!(OP(abs)(high) < limit && OP(abs)(high) > 1 / limit)) return false;
    if (inverts) {
        T inverse = OP(reciprocal)(high);
        *power =
            MATH(fma)(MATH(fma)(-low, inverse, MATH(fma)(-high, inverse, (T)1)), inverse, inverse);
    } else {
        *power = OP(add)(high, low);
    }
    return true;
}

TC_FN_OUTLINE T OP(general_pow)(T a, T b) {
    // Adding it rounds to a multiple of one half, and leaves their number in the low bits.
    const T rounder = (T)(sizeof(T) == sizeof(float) ? 0x1p22 : 0x1p51);
    T size = OP(abs)(b), shifted = OP(add)(size, rounder), power;
    if (size < 16 && OP(subtract)(shifted, rounder) == size) {
        if (OP(pow_by_squaring)(a, OP(bits_of)(shifted) & 31, b < 0, &power)) return power;
    } else if (OP(short_pow)(a, b, &power)) {
        return power;
    }
    // Zeros are common in data, and one would make its whole warp wait for the library.
    return OP(bits_of)(a) == 0 && b > 0 ? 0 : MATH(pow)(a, b);
}
#else
TC_FN T OP(general_pow)(T a, T b) { return MATH(pow)(a, b); }
#endif

// These two are common, and products come as close as CUDA's pow at a small part of its cost.
TC_FN T OP(pow)(T a, T b) {
    if (b != 3 && b != 4) return OP(general_pow)(a, b);
    T square = OP(multiply)(a, a);
    return OP(multiply)(square, b == 3 ? a : square);
}
