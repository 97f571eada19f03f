// Medians of small squares by a comparison network, with a window in each lane of a vector.
//
// Each row of a square is sorted once for all the windows that hold it. Two windows, one above the other,
// then share the merging of all their rows but one (after Adams, "Fast median filters using separable sorting
// networks"). The merges are written whole, and the compiler drops what no median depends on.
#pragma once

#include <cstring>

#include "filters/loops.hpp"

namespace exactile::filters {
namespace {

template <class Ops, class T>
class SquareNetwork {
  typedef T V __attribute__((vector_size(Ops::kBytes)));
  static constexpr size_t kLanes = Ops::kBytes / sizeof(T);
  static constexpr T kSign = T(T(1) << (8 * sizeof(T) - 1));

  template <size_t kSize>
  struct Sorted {
    V at[kSize];
  };

  static V min(V a, V b) { return a < b ? a : b; }
  static V max(V a, V b) { return a > b ? a : b; }

  // Batcher's odd-even merge of two ascending runs, whose items lie kStep apart.
  template <size_t kFirst, size_t kSecond, size_t kStep = 1>
  [[gnu::always_inline]] static Sorted<kFirst + kSecond> merge(const V* first, const V* second) {
    constexpr size_t kSize = kFirst + kSecond;
    Sorted<kSize> merged;
    if constexpr (kFirst == 0 || kSecond == 0) {
#pragma GCC unroll 32
      for (size_t at = 0; at < kSize; ++at) merged.at[at] = (kFirst ? first : second)[at * kStep];
    } else if constexpr (kSize == 2) {
      merged = {min(*first, *second), max(*first, *second)};
    } else {
      constexpr size_t kOdds = kFirst / 2 + kSecond / 2, kEvens = kSize - kOdds;
      const auto evens = merge<kFirst - kFirst / 2, kSecond - kSecond / 2, 2 * kStep>(first, second);
      const auto odds = merge<kFirst / 2, kSecond / 2, 2 * kStep>(kFirst > 1 ? first + kStep : first,
                                                                  kSecond > 1 ? second + kStep : second);
      merged.at[0] = evens.at[0];
      merged.at[kSize - 1] = kEvens == kOdds ? odds.at[kOdds - 1] : evens.at[kEvens - 1];
#pragma GCC unroll 32
      for (size_t at = 0; at < (kSize - 1) / 2; ++at) {
        merged.at[2 * at + 1] = min(odds.at[at], evens.at[at + 1]);
        merged.at[2 * at + 2] = max(odds.at[at], evens.at[at + 1]);
      }
    }
    return merged;
  }

  // kRuns ascending runs of kLength, as one. run(index) gives each.
  template <size_t kRuns, size_t kLength, class Run>
  [[gnu::always_inline]] static Sorted<kRuns * kLength> merge_all(Run run, size_t first) {
    if constexpr (kRuns == 1) {
      return run(first);
    } else {
      constexpr size_t kLeft = kRuns <= 2 ? 1 : kRuns <= 5 ? 2 : 4;
      return merge<kLeft * kLength, (kRuns - kLeft) * kLength>(
          merge_all<kLeft, kLength>(run, first).at, merge_all<kRuns - kLeft, kLength>(run, first + kLeft).at);
    }
  }

  // The median of both: the least, over each way to take that many values, of the greatest that was taken.
  template <size_t kSide>
  [[gnu::always_inline]] static V median(const Sorted<kSide*(kSide - 1)>& shared, const Sorted<kSide>& own) {
    constexpr size_t kMiddle = kSide * kSide / 2;
    V least = shared.at[kMiddle];
#pragma GCC unroll 8
    for (size_t taken = 1; taken <= kSide; ++taken)
      least = min(least, max(own.at[taken - 1], shared.at[kMiddle - taken]));
    return least;
  }

  template <size_t kSide>
  [[gnu::always_inline]] static void medians(const T* items, size_t stride, size_t channels,
                                             V (&results)[kSquareRows]) {
    Sorted<kSide> rows[kSquareRows + kSide - 1];
#pragma GCC unroll 16
    for (size_t row = 0; row < kSquareRows + kSide - 1; ++row) {
      const auto load = [&](size_t column) __attribute__((always_inline)) {
        V loaded;
        std::memcpy(&loaded, items + row * stride + column * channels, sizeof loaded);
        return Sorted<1>{loaded};
      };
      rows[row] = merge_all<kSide, 1>(load, 0);
    }
#pragma GCC unroll 2
    for (size_t row = 0; row < kSquareRows; row += 2) {
      const auto sorted_row = [&](size_t at) __attribute__((always_inline)) { return rows[at]; };
      const auto shared = merge_all<kSide - 1, kSide>(sorted_row, row + 1);
      results[row] = median<kSide>(shared, rows[row]);
      results[row + 1] = median<kSide>(shared, rows[row + kSide]);
    }
  }

 public:
  template <size_t kSide>
  static void run(const Squares squares) {
    const T flip = squares.flip_sign ? kSign : 0, negative_under = squares.floating ? 0 : kSign;
    const T* const items = reinterpret_cast<const T*>(squares.items);
    for (size_t y = 0; y < squares.height; y += kSquareRows) {
      for (size_t x = 0; x < squares.width; x += kLanes) {
        V results[kSquareRows];
        medians<kSide>(items + y * squares.stride + x, squares.stride, squares.channels, results);
#pragma GCC unroll 4
        for (size_t row = 0; row < kSquareRows; ++row) {
          if (y + row == squares.height) break;
          V value = results[row] ^ flip;
          if constexpr (sizeof(T) >= 4) value = results[row] < negative_under ? negated(value) : value;
          char* const to = squares.results + ((y + row) * squares.result_stride + x) * sizeof(T);
          if (x + kLanes <= squares.width) {
            std::memcpy(to, &value, sizeof value);
          } else {
            const V last = value;  // a copy, so that only this branch goes through memory
            std::memcpy(to, &last, (squares.width - x) * sizeof(T));
          }
        }
      }
    }
  }

 private:
  // The bits of the float whose ordinal is this negative one.
  static V negated(V ordinal) { return kSign - min(ordinal, V{}); }
};

template <class Ops>
void squares(const Squares& wanted) {
  const auto with = [&]<class T>(T) {
    using Network = SquareNetwork<Ops, T>;
    if (wanted.side == 3) return Network::template run<3>(wanted);
    wanted.side == 5 ? Network::template run<5>(wanted) : Network::template run<7>(wanted);
  };
  if (wanted.item_size == 1) return with(uint8_t());
  if (wanted.item_size == 2) return with(uint16_t());
  wanted.item_size == 4 ? with(int32_t()) : with(int64_t());
}

}  // namespace
}  // namespace exactile::filters
