// The primitives for any processor, with no branch on the data. Selection works on one lane, and the
// sieve on the compiler's 128-bit vectors, which become SSE2 or NEON.
#include "percentiles/algorithm.hpp"

namespace exactile {
namespace {

template <class Ordinal, class Float, Ordinal kInfinity>
struct Portable {
  using T = Ordinal;
  using Vector = T;
  using Mask = T;
  static constexpr size_t kWidth = 1, kSmall = 10;
  static constexpr T kSign = T(T(1) << (8 * sizeof(T) - 1));

  static Vector load(const void* from) {
    T item;
    std::memcpy(&item, from, sizeof item);
    return item;
  }
  static Vector load_first(const void* from, size_t) { return load(from); }
  static void store(T* to, Vector vector) { *to = vector; }
  static Vector splat(T value) { return value; }
  static Mask less(Vector a, Vector b) { return a < b; }
  static Mask less_as_floats(Vector a, Vector b) {
    return __builtin_bit_cast(Float, a) < __builtin_bit_cast(Float, b);
  }
  static Mask equal(Vector a, Vector b) { return a == b; }
  static Mask either(Mask a, Mask b) { return a | b; }
  static Mask both(Mask a, Mask b) { return a & b; }
  static Vector count(Vector counts, Mask mask) { return counts + mask; }
  static size_t sum(Vector counts) { return size_t(counts); }
  static Vector flip_sign(Vector vector) { return vector ^ kSign; }

  static void order(Vector& low, Vector& high) {
    const T swap = (low ^ high) & -less(high, low);
    low ^= swap;
    high ^= swap;
  }

  static Vector from_float(Vector bits) {
    const T size = bits & ~kSign, sign = bits >> (8 * sizeof(T) - 1);
    return size > kInfinity ? kSign : (size ^ sign) - sign;
  }

  static size_t store_unless(T* to, Vector vector, Mask unwanted) {
    *to = vector;
    return size_t(unwanted ^ 1);
  }

  static size_t store_apart(T* left, T* right_end, Vector vector, Mask goes_left) {
    *left = right_end[-1] = vector;
    return size_t(goes_left);
  }
};

#ifdef __SSE2__
constexpr bool kComparesWideIntegers = false;  // in vectors
#else
constexpr bool kComparesWideIntegers = true;
#endif

// Only what `filter` uses.
template <class Ordinal, class Float>
struct Vectors128 {
  using T = Ordinal;
  using Vector [[gnu::vector_size(16)]] = T;
  using Floats [[gnu::vector_size(16)]] = Float;
  using Mask = Vector;
  static constexpr size_t kWidth = 16 / sizeof(T), kSmall = 0;

  static Vector load_first(const void* from, size_t lanes) {
    Vector vector{};
    std::memcpy(&vector, from, lanes * sizeof(T));
    return vector;
  }
  static Vector load(const void* from) { return load_first(from, kWidth); }
  static Vector splat(T value) { return Vector{} + value; }
  static Mask less(Vector a, Vector b) { return Mask(a < b); }
  static Mask less_as_floats(Vector a, Vector b) {
    Mask mask = Mask(Floats(a) < Floats(b));
#ifdef __SSE2__
    asm("" : "+x"(mask));  // or GCC would combine masks a lane at a time
#endif
    return mask;
  }
  static Mask either(Mask a, Mask b) { return a | b; }
  static Mask both(Mask a, Mask b) { return a & b; }
  static Vector count(Vector counts, Mask mask) { return counts - mask; }
  static Vector flip_sign(Vector vector) { return vector ^ T(T(1) << (8 * sizeof(T) - 1)); }

  static size_t sum(Vector counts) {
    size_t total = 0;
    for (size_t lane = 0; lane < kWidth; ++lane) total += size_t(counts[lane]);
    return total;
  }

  static size_t store_unless(T* to, Vector vector, Mask unwanted) {
    size_t kept = 0;
#pragma GCC unroll 4
    for (size_t lane = 0; lane < kWidth; ++lane) to[kept] = vector[lane], kept += size_t(1 + unwanted[lane]);
    return kept;
  }
};

template <class T, class Float, T kInfinity>
constexpr Loops<T> portable_loops() {
  using Scalar = Algorithm<Portable<T, Float, kInfinity>>;
  using Vectors = Algorithm<Vectors128<T, Float>>;
  Loops<T> loops = Scalar::kLoops;
  loops.filter = [](const void* items, size_t size, Encoding encoding, auto... rest) {
    const bool vectors = kComparesWideIntegers || sizeof(T) == 4 || encoding == Encoding::floating;
    return (vectors ? Vectors::filter : Scalar::filter)(items, size, encoding, rest...);
  };
  return loops;
}

}  // namespace

const LoopSet kPortableLoops = {portable_loops<int32_t, float, 0x7f800000>(),
                                portable_loops<int64_t, double, 0x7ff0000000000000>()};

}  // namespace exactile
