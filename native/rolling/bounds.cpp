#include "rolling/bounds.hpp"

#include <algorithm>

#include "exact/wide.hpp"
#include "runtime/threads.hpp"

namespace exactile::rolling {
namespace {

// Each clock gives two tests for a row: whether a time is too early for its window, and whether one is
// not too late.
struct TickClock {
  const int64_t* times;
  Reach<uint64_t> back, ahead;

  auto too_early(size_t row) const {
    const int64_t limit = int64_t(std::max<i128>(i128(times[row]) - back.span + !back.closed, INT64_MIN));
    return [limit](int64_t time) { return time < limit; };
  }
  auto in_time(size_t row) const {
    const i128 limit = i128(times[row]) + ahead.span - !ahead.closed;
    return [limit](int64_t time) { return time <= limit; };
  }
};

struct FloatClock {
  const double* times;
  Reach<double> back, ahead;

  // The last float that is within reach after `time`.
  static double last_within(double time, Reach<double> reach) {
    const auto [sum, lost] = exact_sum(time, reach.span);
    const bool beyond = lost < 0 || (lost == 0 && !reach.closed);
    return double_of_ordinal(ordinal_of_double(sum) - beyond);
  }
  auto too_early(size_t row) const {
    return [limit = -last_within(-times[row], back)](double time) { return time < limit; };
  }
  auto in_time(size_t row) const {
    return [limit = last_within(times[row], ahead)](double time) { return time <= limit; };
  }
};

template <class Body>
auto with_clock(const Window& window, Body body) {
  if (window.ticks) return body(TickClock{window.ticks, window.ticks_back, window.ticks_ahead});
  return body(FloatClock{window.float_times, window.float_back, window.float_ahead});
}

template <class Time, class Test>
size_t search(const Time* times, size_t begin, size_t end, Test test) {
  return size_t(std::partition_point(times + begin, times + end, test) - times);
}

// As `search`, for an answer that is seldom far. Four tests at once spare a branch that can't be foreseen.
template <class Time, class Test>
size_t advance(const Time* times, size_t at, size_t end, Test test) {
  while (at + 4 <= end) {
    const size_t passed = test(times[at]) + test(times[at + 1]) + test(times[at + 2]) + test(times[at + 3]);
    at += passed;
    if (passed < 4) return at;
  }
  while (at < end && test(times[at])) ++at;
  return at;
}

}  // namespace

Rows Bounds::of(size_t row) const {
  if (window_.given) return {size_t(window_.starts[row]), size_t(window_.ends[row])};
  if (!window_.timed()) {
    return {size_t(std::max(int64_t(row) - window_.before, int64_t(segment_.begin))),
            std::min(row + size_t(window_.after + 1), segment_.end)};
  }
  return with_clock(window_, [&](const auto& clock) {
    const size_t begin = search(clock.times, segment_.begin, row, clock.too_early(row));
    if (window_.ends_at_own_row) return Rows{begin, row + 1};
    return Rows{begin, search(clock.times, begin, segment_.end, clock.in_time(row))};
  });
}

void Bounds::fill(Rows rows, Rows begins, Rows ends, uint32_t* first, uint32_t* last) const {
  const size_t size = rows.size();
  if (window_.given) {
    for (size_t at = 0; at < size; ++at) {
      first[at] = uint32_t(size_t(window_.starts[rows.begin + at]) - begins.begin);
      last[at] = uint32_t(size_t(window_.ends[rows.begin + at]) - begins.begin);
    }
    return;
  }
  if (!window_.timed()) {
    const Rows window = of(rows.begin);
    const uint32_t begin = uint32_t(window.begin - begins.begin), end = uint32_t(window.end - begins.begin);
    const int64_t until_it_moves = int64_t(window.begin) - (int64_t(rows.begin) - window_.before);
    const int32_t held = int32_t(std::min(until_it_moves, int64_t(size)));
    const int32_t room = int32_t(std::min(segment_.end - window.end, size));
    for (int32_t at = 0; at < int32_t(size); ++at) {
      first[at] = begin + uint32_t(std::max(at - held, 0));
      last[at] = end + uint32_t(std::min(at, room));
    }
    return;
  }
  with_clock(window_, [&](const auto clock) {
    size_t begin = search(clock.times, begins.begin, begins.end, clock.too_early(rows.begin));
    size_t end = search(clock.times, ends.begin, ends.end, clock.in_time(rows.begin));
    const bool ends_at_own_row = window_.ends_at_own_row;
    for (size_t at = 0, row = rows.begin; at < size; ++at, ++row) {
      end = ends_at_own_row ? row + 1 : advance(clock.times, end, ends.end, clock.in_time(row));
      begin = advance(clock.times, begin, begins.end, clock.too_early(row));
      first[at] = uint32_t(std::min(begin, end) - begins.begin);
      last[at] = uint32_t(end - begins.begin);
    }
  });
}

std::vector<int64_t> rising_runs(std::span<const int64_t> starts, std::span<const int64_t> ends) {
  std::vector<int64_t> offsets = {0};
  for (size_t at = 1; at < starts.size(); ++at) {
    // A run also ends at a jump, so that it never has more rows to read than its windows hold.
    if (starts[at] < starts[at - 1] || ends[at] < ends[at - 1] || starts[at] > ends[at - 1] + 64)
      offsets.push_back(int64_t(at));
  }
  offsets.push_back(int64_t(starts.size()));
  return offsets;
}

int64_t first_bad_time(const Window& window, std::span<const int64_t> offsets, bool has_nat) {
  const size_t rows = size_t(offsets.back()), workers = threads_for(rows, 1 << 18);
  std::vector<size_t> found(workers, rows);
  const auto check = [&](const auto* times, auto lowest, auto highest) {
    for_chunks(rows, 1 << 16, workers, [&](size_t worker, size_t begin, size_t end) {
      auto next = std::lower_bound(offsets.begin(), offsets.end(), int64_t(begin));
      for (size_t row = begin; row < end; ++row) {
        const bool valid = times[row] >= lowest && times[row] <= highest;
        if (valid && (row == 0 || times[row] >= times[row - 1])) continue;
        while (size_t(*next) < row) ++next;
        if (!valid || size_t(*next) != row) return void(found[worker] = std::min(found[worker], row));
      }
    });
  };
  constexpr double kLargest = std::numeric_limits<double>::max();
  if (window.ticks) check(window.ticks, INT64_MIN + has_nat, INT64_MAX);
  if (window.float_times) check(window.float_times, -kLargest, kLargest);
  const size_t first = *std::min_element(found.begin(), found.end());
  return first < rows ? int64_t(first) : -1;
}

}  // namespace exactile::rolling
