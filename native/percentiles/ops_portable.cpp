// The primitives in plain C++: a vector of one lane, and no branch on the data.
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

}  // namespace

const LoopSet kPortableLoops = {Algorithm<Portable<int32_t, float, 0x7f800000>>::kLoops,
                                Algorithm<Portable<int64_t, double, 0x7ff0000000000000>>::kLoops};

}  // namespace exactile
