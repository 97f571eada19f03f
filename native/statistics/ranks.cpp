// The rank of each value in its slice. Rows are sorted as single integers, with the leading bits of the value
// above the number of the row, which lets the vector sort do the work and keeps ties in the order of rows.
#include "exact/wide.hpp"
#include "percentiles/each_slice.hpp"
#include "percentiles/selection.hpp"
#include "statistics/statistics.hpp"

namespace exactile::statistics {
namespace {

constexpr int64_t kNewValue = INT64_MIN;  // marks a sorted row whose value differs from the one before
constexpr size_t kAhead = 32;             // how many rows ahead a scattered write is announced
constexpr size_t kFewValues = 16;         // which are quicker to compare with each other than to sort

class Ranker {
 public:
  // `results` holds each row's ordinal until the bits of its rank replace that.
  size_t rank(const Slice& slice, RankRule rule, size_t threads, int64_t* results) {
    results_ = results;
    const size_t size = read(slice, rule.descending);
    if (size == 0) return 0;
    if (size <= kFewValues && !slice.weights && rule.ties != Ties::dense)
      return rank_by_comparing(size, rule), size;
    int64_t* const rows = rows_.data();
    const bool is_rough = sort_roughly(rows, size, threads);

    // Each thread takes a part that no tie crosses. Counts of weights run through the whole.
    const size_t workers = slice.weights ? 1 : threads;
    parts_.assign(workers + 1, {size, 0});
    for (size_t part = 0; part < workers; ++part)
      parts_[part].begin =
          part ? size_t(std::upper_bound(rows, rows + size, rows[size * part / workers] | mask_) - rows) : 0;
    const auto for_parts = [&](auto body) { workers == 1 ? body(0) : run_workers(workers, body); };
    for_parts([&](size_t part) {
      const size_t begin = parts_[part].begin;
      parts_[part + 1].distinct_before = mark_values(rows + begin, parts_[part + 1].begin - begin, is_rough);
    });
    for (size_t part = 0; part < workers; ++part)
      parts_[part + 1].distinct_before += parts_[part].distinct_before;
    for_parts([&](size_t part) { write_ranks(part, rule, slice.weights ? counts_.data() : nullptr); });
    return size;
  }

 private:
  struct Part {
    size_t begin, distinct_before;
  };

  // Lists the rows that have a value, and returns how many.
  size_t read(const Slice& slice, bool descending) {
    const size_t length = slice.values.size;
    int64_t *const rows = rows_.room(length), *const results = results_;
    int64_t* const counts = slice.weights ? counts_.room(length) : nullptr;
    size_t size = 0, next = 0;
    int64_t total = 0;
    const auto skip_to = [&](size_t row) {
      while (next < row) results[next++] = std::bit_cast<int64_t>(kNan);
    };
    for_values(slice, [&](size_t row, int64_t ordinal, uint64_t count) {
      skip_to(row);
      results[next++] = ordinal ^ -int64_t(descending);
      rows[size++] = int64_t(row);
      total += int64_t(count);
      if (counts) counts[row] = int64_t(count);
    });
    if (total == 0) size = next = 0;
    skip_to(length);
    total_ = total;
    mask_ = int64_t(std::bit_ceil(length) - 1);
    return size;
  }

  void rank_by_comparing(size_t size, const RankRule rule) const {
    int64_t ordinals[kFewValues];
    for (size_t at = 0; at < size; ++at) ordinals[at] = results_[rows_.data()[at]];
    for (size_t at = 0; at < size; ++at) {
      int64_t before = 0, tied = 0;
      for (size_t other = 0; other < size; ++other) {
        before += ordinals[other] < ordinals[at];
        tied += (ordinals[other] == ordinals[at]) & (other <= at || rule.ties != Ties::first);
      }
      results_[rows_.data()[at]] = std::bit_cast<int64_t>(rule.result(rule.halves(before, tied), total_));
    }
  }

  // Returns whether values that differ may have the same leading bits.
  bool sort_roughly(int64_t* rows, size_t size, size_t threads) const {
    const int64_t *const ordinals = results_, mask = mask_;
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t at = 0; at < size; ++at)
      least = std::min(least, ordinals[rows[at] & mask]), most = std::max(most, ordinals[rows[at] & mask]);
    if (least == most) return false;
    const int row_bits = int(std::bit_width(uint64_t(mask)));
    const int dropped = std::max(int(std::bit_width(uint64_t(most) - uint64_t(least))) + row_bits - 63, 0);
    Watch::for_each(size, [=](size_t at) {
      const int64_t row = rows[at] & mask;
      rows[at] = int64_t((uint64_t(ordinals[row]) - uint64_t(least)) >> dropped << row_bits) | row;
    });
    sort_on_threads(rows, size, threads);
    return dropped > 0;
  }

  // Finishes the sort, marks the first row of each value, and returns how many values there are.
  size_t mark_values(int64_t* rows, size_t size, bool is_rough) const {
    size_t distinct = 0;
    for (size_t begin = 0, end; begin < size; begin = end) {
      for (end = begin + 1; end < size && (rows[end] ^ rows[begin]) <= mask_;) ++end;
      if (is_rough && end - begin > 1) {
        distinct += mark_values(rows + begin, end - begin, sort_roughly(rows + begin, end - begin, 1));
      } else {
        rows[begin] |= kNewValue, ++distinct;
      }
    }
    return distinct;
  }

  void write_ranks(size_t part, const RankRule rule, const int64_t* counts) const {
    const int64_t *const rows = rows_.data(), mask = mask_;
    int64_t* const results = results_;
    const bool is_dense = rule.ties == Ties::dense, shares_ranks = rule.ties != Ties::first;
    const int64_t total = is_dense ? int64_t(parts_.back().distinct_before) : total_;
    int64_t before = int64_t(is_dense ? parts_[part].distinct_before : parts_[part].begin);
    for (size_t at = parts_[part].begin, last = parts_[part + 1].begin; at < last;) {
      size_t end = at + 1;
      while (shares_ranks && end < last && rows[end] >= 0) ++end;
      int64_t tied = is_dense ? 1 : counts ? 0 : int64_t(end - at);
      for (size_t tie = at; counts && tie < end; ++tie) tied += counts[rows[tie] & mask];
      const double rank = rule.result(rule.halves(before, tied), total);
      for (before += tied; at < end; ++at) {
        __builtin_prefetch(results + (rows[std::min(at + kAhead, last - 1)] & mask), 1);
        results[rows[at] & mask] = std::bit_cast<int64_t>(rank);
      }
    }
  }

  Buffer<int64_t> rows_, counts_;
  std::vector<Part> parts_;  // and then their end
  int64_t* results_;
  int64_t mask_, total_;  // the bits that number a row; the count of the slice's values
};

}  // namespace

size_t rank_slice(const Slice& slice, RankRule rule, Results ranks) {
  return Ranker().rank(slice, rule, threads_for(slice.values.size, kItemsPerThread), ranks.data());
}

void ranks_in_slices(const Slices& slices, RankRule rule, Results ranks) {
  require(ranks.size() == slices.total_size(), "each value needs a result");
  require(!slices.weighted() || rule.ties < Ties::first, "this rank takes no weights");
  for_slices(
      slices, threads_for(slices.total_size(), kItemsPerThread / 8), [] { return Ranker(); },
      [&](Ranker& ranker, size_t index, const Slice& slice, size_t threads) {
        ranker.rank(slice, rule, threads, ranks.data() + slices.size_before(index));
      });
}

}  // namespace exactile::statistics
