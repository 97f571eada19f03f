// Order statistics of runs of ordinals that we own: a whole array, its slices, or its groups.
#pragma once

#include "percentiles/values.hpp"
#include "runtime/threads.hpp"

namespace exactile {

// Consecutive runs of an array: segment i is [offsets[i], offsets[i + 1]).
class Segments {
 public:
  Segments(const Array& offsets, size_t items) : offsets_(offsets.items<const int64_t>()) {
    require(!offsets_.empty() && offsets_.front() >= 0 && size_t(offsets_.back()) <= items &&
                std::is_sorted(offsets_.begin(), offsets_.end()),
            "offsets must ascend within the array");
  }

  size_t count() const { return offsets_.size() - 1; }
  size_t begin(size_t segment) const { return size_t(offsets_[segment]); }
  size_t size(size_t segment) const { return size_t(offsets_[segment + 1] - offsets_[segment]); }

  // Calls body(chunks) on as many threads as the items deserve; the chunks are of segments.
  template <class Body>
  void share(size_t items_per_thread, Body&& body) const {
    const size_t workers = threads_for(size_t(offsets_.back() - offsets_.front()), items_per_thread);
    Chunks chunks(count(), count() / (16 * workers));
    run_workers(std::min(workers, count()), [&](size_t) { body(chunks); });
  }

 private:
  std::span<const int64_t> offsets_;
};

// Loops::select, on several threads where the array is large.
template <class T>
void select_on_threads(T* ordinals, size_t size, std::span<const size_t> ranks);

// Fills `counts` with how many of each segment's ordinals are the lowest one.
void count_lowest(const Array& ordinals, const Array& offsets, const Array& counts);

// Reorders each segment i and reads its neighbours into row i of `lower` and `upper`. They are those of
// the ranks in row rows[i] of the two tables, counted after the segment's `skips[i]` lowest ordinals.
void select_segments(const Array& ordinals, const Array& offsets, const Array& skips, const Array& rows,
                     const Array& lower_ranks, const Array& upper_ranks, const Array& lower,
                     const Array& upper);

}  // namespace exactile
