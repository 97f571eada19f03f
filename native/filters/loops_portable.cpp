// The loops in vectors of 16 bytes, which every 64-bit processor has.
#include "filters/loop_table.hpp"

namespace exactile::filters {
namespace {

struct Portable : PlainOps {
  static constexpr size_t kBytes = 16;

  template <class V>
  static size_t count_at_most(V a, V b) {
    typedef uint64_t Halves __attribute__((vector_size(16)));
    constexpr uint64_t kOnes = 0x0101010101010101;  // a product with this adds up the bytes in its top one
    const Halves ones = Halves(a <= b) & kOnes;
    return ((ones[0] + ones[1]) * kOnes >> 56) / sizeof a[0];
  }
};

}  // namespace

const Loops kPortableLoops = kLoopsOf<Portable>;

}  // namespace exactile::filters
