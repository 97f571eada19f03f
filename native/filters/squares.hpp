// Medians of small squares by a comparison network, with a window in each lane of a vector.
//
// Each row of a square is sorted once for all the windows that hold it. Two windows, one above the other,
// then share the merging of all their rows but one (after Adams, "Fast median filters using separable sorting
// networks"). The merges are written whole, and the compiler drops what no median depends on.
#pragma once

#include "exact/interpolate.hpp"
#include "filters/loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile::filters {
namespace {

template <class T>
class SquareNetwork {
  using V = VectorOf<T, Ops::kBytes>;
  static constexpr size_t kLanes = Ops::kBytes / sizeof(T);
  static constexpr bool kWide = sizeof(T) >= 4;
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

  // Wide items become integers that order as they do, and back: a negative float has its other bits inverted.
  static V ordered(V items, T inverted) {
    if constexpr (kWide) return items ^ (items >> (8 * sizeof(T) - 1) & inverted);
    return items;
  }

  // The windows that start at item `x` of the first kSquareRows `rows`. Widens `range` to hold their items.
  template <size_t kSide>
  [[gnu::always_inline]] static void medians(const char* const* rows, size_t x, size_t channels, T inverted,
                                             V (&results)[kSquareRows], V (&range)[2]) {
    Sorted<kSide> sorted[kSquareRows + kSide - 1];
#pragma GCC unroll 16
    for (size_t row = 0; row < kSquareRows + kSide - 1; ++row) {
      const auto load = [&](size_t column) __attribute__((always_inline)) {
        V loaded;
        std::memcpy(&loaded, rows[row] + (x + column * channels) * sizeof(T), sizeof loaded);
        return Sorted<1>{ordered(loaded, inverted)};
      };
      sorted[row] = merge_all<kSide, 1>(load, 0);
      if constexpr (kWide)
        range[0] = min(range[0], sorted[row].at[0]), range[1] = max(range[1], sorted[row].at[kSide - 1]);
    }
#pragma GCC unroll 2
    for (size_t row = 0; row < kSquareRows; row += 2) {
      const auto sorted_row = [&](size_t at) __attribute__((always_inline)) { return sorted[at]; };
      const auto shared = merge_all<kSide - 1, kSide>(sorted_row, row + 1);
      results[row] = median<kSide>(shared, sorted[row]);
      results[row + 1] = median<kSide>(shared, sorted[row + kSide]);
    }
  }

 public:
  // Floats order as their bits do unless they are negative. Without kInverts, it gives up on meeting one.
  template <size_t kSide, bool kInverts = true>
  static bool run(const Squares squares) {
    constexpr int64_t kInfinite = FloatFormat::of_size(sizeof(T)).infinity;
    const bool is_float = squares.kind == 'f';
    const T inverted = kInverts && is_float ? T(~kSign) : 0;
    const int64_t most = is_float ? kInfinite : INT64_MAX;
    const int64_t least = inverted ? ~most : is_float || squares.kind == 'u' ? 0 : INT64_MIN + 1;
    const size_t span = kLanes + (kSide - 1) * squares.channels;
    V range[2] = {};
    const auto answer = [&](size_t y, size_t x) __attribute__((always_inline)) {
      const bool is_inner = x >= squares.begin && x + span <= squares.end;
      V results[kSquareRows];
      medians<kSide>((is_inner ? squares.inner_rows : squares.rows) + y, is_inner ? x - squares.begin : x,
                     squares.channels, inverted, results, range);
#pragma GCC unroll 4
      for (size_t row = 0; row < kSquareRows; ++row) {
        V value = ordered(results[row], inverted);
        if constexpr (kWide && kInverts) value = value == (inverted ? kSign : 0) ? 0 : value;  // never -0
        std::memcpy(squares.results + ((y + row) * squares.result_stride + x) * sizeof(T), &value,
                    sizeof value);
      }
    };
    // The last rows and columns overlap those before.
    const size_t last_y = squares.height - kSquareRows, last_x = squares.width - kLanes;
    for (size_t y = 0; y < squares.height; y += kSquareRows) {
      for (size_t x = 0; x < squares.width; x += kLanes)
        answer(y < last_y ? y : last_y, x < last_x ? x : last_x);
      for (size_t lane = 0; kWide && lane < kLanes; ++lane) {
        if (range[0][lane] < least || range[1][lane] > most) return false;
      }
    }
    return true;
  }
};

bool squares(const Squares& wanted) {
  const auto with = [&]<class T>(T) {
    using Network = SquareNetwork<T>;
    if (wanted.side == 3)
      return Network::template run<3, false>(wanted) ||
             (wanted.kind == 'f' && Network::template run<3, sizeof(T) >= 4>(wanted));
    return wanted.side == 5 ? Network::template run<5>(wanted) : Network::template run<7>(wanted);
  };
  if (wanted.item_size == 1) return with(uint8_t());
  if (wanted.item_size == 2) return wanted.kind == 'i' ? with(int16_t()) : with(uint16_t());
  return wanted.item_size == 4 ? with(int32_t()) : with(int64_t());
}

}  // namespace
}  // namespace exactile::filters
