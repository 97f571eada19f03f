// Primitives in the compiler's own vectors, which an instruction set overrides where it does better.
#pragma once

#include <cstring>

#include "exact/wide.hpp"
#include "runtime/isa.hpp"

namespace exactile {
namespace {

template <class T, size_t kBytes>
using VectorOf [[gnu::vector_size(kBytes)]] = T;

inline size_t count_bits(uint64_t word) { return size_t(__builtin_popcountll(word)); }

// AddressSanitizer doesn't see masked loads and stores, so each shows it the ends of what it touches.
inline void show_sanitizer([[maybe_unused]] const void* start, [[maybe_unused]] size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  const volatile char* const touched = static_cast<const char*>(start);
  if (bytes) (void)(touched[0] + touched[bytes - 1]);
#endif
}

// A bit for each lane of a comparison.
template <class Mask>
uint64_t bits_of_lanes(Mask mask) {
  uint64_t bits = 0;
  for (size_t lane = 0; lane < sizeof mask / sizeof mask[0]; ++lane) bits |= uint64_t(mask[lane] & 1 << lane);
  return bits;
}

// For windows. `V` is a vector of float64, and `Narrow` one of as many float32.
template <class V, class Narrow>
struct PlainOps {
  using Vector = V;
  using Floats = Narrow;
  static constexpr size_t kBytes = sizeof(V), kLanes = kBytes / sizeof(double);

  static V min(V a, V b) { return a < b ? a : b; }
  static V max(V a, V b) { return a > b ? a : b; }

  static uint64_t bits_of(Bits<V> mask) { return bits_of_lanes(mask); }

  // Of a comparison of 16 bytes. Each keeps a bit of its own, and a product adds eight up in its top byte.
  static uint64_t bits_of_bytes(auto mask) {
    const auto own = VectorOf<uint64_t, 16>(mask) & 0x8040201008040201;
    return own[0] * 0x0101010101010101 >> 56 | own[1] * 0x0101010101010101 >> 56 << 8;
  }

  // `exact_product` in each lane.
  static Pair<V> product(V a, V b) {
    V rest{};
    for (size_t lane = 0; lane < kLanes; ++lane) rest[lane] = exact_product(a[lane], b[lane]).lo;
    return {a * b, rest};
  }

  // The two neighbouring items at each lane's `address`, as `hi` and `lo`.
  static Pair<V> pairs_at(auto address) {
    double even[2], odd[2];
    std::memcpy(even, address(0), sizeof even), std::memcpy(odd, address(1), sizeof odd);
    return {V{even[0], odd[0]}, V{even[1], odd[1]}};
  }
  static void scatter_two(V first, V second, double* items, size_t step) {
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kLanes; ++lane) {
      items[lane * step] = first[lane], items[lane * step + 1] = second[lane];
    }
  }

  // In each byte, how many bits are set in that one of both eight words. They are aligned to 64 bytes.
  static uint64_t count_common_bits(const uint64_t* a, const uint64_t* b) {
    uint64_t counts = 0;
    for (size_t at = 0; at < 8; ++at) counts |= count_bits(a[at] & b[at]) << 8 * at;
    return counts;
  }
};

// For sieving and sorting ordinals. A mask has all the bits of a lane set, or none.
template <class Ordinal, size_t kBytes>
struct PlainOrdinals {
  using T = Ordinal;
  using Vector = VectorOf<T, kBytes>;
  using Floats = VectorOf<std::conditional_t<sizeof(T) == 8, double, float>, kBytes>;
  using Mask = Vector;
  static constexpr size_t kWidth = kBytes / sizeof(T);
  static constexpr size_t kSmall = 10;        // the most ordinals that are sorted by counting
  static constexpr bool kCompresses = false;  // whether `store_unless` takes only a few instructions
  static constexpr T kSign = std::numeric_limits<T>::min();

  static Vector load_first(const void* from, size_t lanes) {
    Vector vector{};
    std::memcpy(&vector, from, (kWidth == 1 ? 1 : lanes) * sizeof(T));
    return vector;
  }
  static Vector load(const void* from) { return load_first(from, kWidth); }
  static void store(T* to, Vector vector) { std::memcpy(to, &vector, sizeof vector); }
  static Vector splat(T value) { return Vector{} + value; }
  static Mask less(Vector a, Vector b) { return Mask(a < b); }
  static Mask less_as_floats(Vector a, Vector b) { return Mask(Floats(a) < Floats(b)); }
  static Mask equal(Vector a, Vector b) { return Mask(a == b); }
  static Mask either(Mask a, Mask b) { return a | b; }
  static Mask both(Mask a, Mask b) { return a & b; }
  static Vector choose(Mask mask, Vector set, Vector clear) { return clear ^ ((set ^ clear) & mask); }
  static Vector count(Vector counts, Mask mask) { return counts - mask; }
  static uint64_t bits_of(Mask mask) { return bits_of_lanes(mask); }
  static Vector flip_sign(Vector vector) { return vector ^ kSign; }

  static void order(Vector& low, Vector& high) {
    const Vector a = low, b = high, swap = (a ^ b) & less(b, a);
    constexpr bool kHasMinimum = sizeof(T) == 4 && kWidth > 1;
    low = kHasMinimum ? (a < b ? a : b) : a ^ swap;
    high = kHasMinimum ? (a > b ? a : b) : b ^ swap;
  }

  static Vector from_float(Vector bits) {
    const Vector sign = less(bits, Vector{}), ordinal = ((bits & ~kSign) ^ sign) - sign;
    return Floats(bits) != Floats(bits) ? splat(kSign) : ordinal;
  }

  // Stores the wanted lanes one after another, and returns how many. It may write a whole vector.
  static size_t store_unless(T* to, Vector vector, Mask unwanted) {
    size_t kept = 0;
#pragma GCC unroll 4
    for (size_t lane = 0; lane < kWidth; ++lane) to[kept] = vector[lane], kept += size_t(1 + unwanted[lane]);
    return kept;
  }
};

// Stands in for a compress instruction in a vector of 32 bytes. For each mask, it has the positions of the
// `Part`s that put the lanes whose bit is `first` ahead of the rest.
template <size_t kLanes, class Part>
struct Permutations {
  static constexpr size_t kParts = 32 / sizeof(Part);
  alignas(32) Part order[1 << kLanes][kParts] = {};
  uint8_t ahead[1 << kLanes] = {};  // how many lanes those are

  constexpr explicit Permutations(size_t first) {
    for (size_t mask = 0; mask < (1 << kLanes); ++mask) {
      size_t filled = 0;
      for (size_t turn = 0; turn < 2; ++turn) {
        ahead[mask] = uint8_t(filled * kLanes / kParts);
        for (size_t part = 0; part < kParts; ++part) {
          if ((mask >> (part * kLanes / kParts) & 1) == (first ^ turn)) order[mask][filled++] = Part(part);
        }
      }
    }
  }
};

}  // namespace
}  // namespace exactile
