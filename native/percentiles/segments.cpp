#include "percentiles/segments.hpp"

#include <vector>

namespace exactile {
namespace {

// Selecting costs several times what reading does, so a thread pays off sooner.
constexpr size_t kSelectedPerThread = kItemsPerThread / 4;
constexpr size_t kLeastToSplit = 1 << 20;

// The distinct ranks of each row of two tables, ascending.
class WantedRanks {
 public:
  WantedRanks(std::span<const int64_t> lower, std::span<const int64_t> upper, size_t width) : starts_{0} {
    for (size_t at = 0; at < lower.size(); at += width) {
      ranks_.insert(ranks_.end(), &lower[at], &lower[at] + width);
      ranks_.insert(ranks_.end(), &upper[at], &upper[at] + width);
      const auto row = ranks_.begin() + ptrdiff_t(starts_.back());
      std::sort(row, ranks_.end());
      ranks_.erase(std::unique(row, ranks_.end()), ranks_.end());
      starts_.push_back(ranks_.size());
    }
  }

  std::span<const size_t> row(size_t index) const {
    require(index < starts_.size() - 1, "no such row of ranks");
    return {ranks_.data() + starts_[index], ranks_.data() + starts_[index + 1]};
  }

 private:
  std::vector<size_t> ranks_, starts_;
};

}  // namespace

template <class T>
void select_on_threads(T* ordinals, size_t size, std::span<const size_t> ranks) {
  const Loops<T>& loops = active_loops<T>();
  const size_t workers =
      size < kLeastToSplit ? 1 : std::min(ranks.size() / 2, threads_for(size, kSelectedPerThread));
  if (workers <= 1) return loops.select(ordinals, size, ranks.data(), ranks.size());

  // Halve the parts, a level at a time, until each worker has a few; then finish each part alone.
  std::vector<size_t> bounds = {0, size};
  for (size_t parts = 1; parts < 4 * workers; parts *= 2) {
    std::vector<size_t> halved(2 * parts + 1, size);
    for_chunks(parts, 1, std::min(parts, workers), [&](size_t, size_t part, size_t) {
      const size_t begin = halved[2 * part] = halved[2 * part + 1] = bounds[part],
                   length = bounds[part + 1] - begin;
      const auto rank = std::lower_bound(ranks.begin(), ranks.end(), begin);
      if (length < kBlock || rank == ranks.end() || *rank >= begin + length) return;
      T sample[255];
      for (size_t at = 0; at < 255; ++at) sample[at] = ordinals[begin + scramble(at) % length];
      const size_t middle = 127;
      loops.select(sample, 255, &middle, 1);
      halved[2 * part + 1] += loops.partition(ordinals + begin, length, sample[middle]);
    });
    bounds = std::move(halved);
  }
  for_chunks(bounds.size() - 1, 1, workers, [&](size_t, size_t part, size_t) {
    std::vector<size_t> within(std::lower_bound(ranks.begin(), ranks.end(), bounds[part]),
                               std::lower_bound(ranks.begin(), ranks.end(), bounds[part + 1]));
    for (size_t& rank : within) rank -= bounds[part];
    loops.select(ordinals + bounds[part], bounds[part + 1] - bounds[part], within.data(), within.size());
  });
}

template void select_on_threads(int32_t*, size_t, std::span<const size_t>);
template void select_on_threads(int64_t*, size_t, std::span<const size_t>);

void count_lowest(const Array& ordinal_array, const Array& offsets, const Array& count_array) {
  const Segments segments(offsets, ordinal_array.size());
  const std::span<int64_t> counts = count_array.items<int64_t>();
  require(counts.size() == segments.count(), "each segment needs a count");
  with_ordinal_type(ItemType(ordinal_array), [&]<class T>(T) {
    T* const ordinals = ordinal_array.items<T>().data();
    const Loops<T>& loops = active_loops<T>();
    segments.share(kItemsPerThread, [&](Chunks& chunks) {
      for (size_t segment, end; chunks.take(segment, end);) {
        for (; segment < end; ++segment) {
          counts[segment] = 0;
          for (size_t done = 0, size = segments.size(segment); done < size; done += kBlock) {
            T unused[kBlock];
            counts[segment] +=
                int64_t(loops.encode(ordinals + segments.begin(segment) + done, std::min(kBlock, size - done),
                                     Encoding::signed_integer, unused));
          }
        }
      }
    });
  });
}

void select_segments(const Array& ordinal_array, const Array& offsets, const Array& skip_array,
                     const Array& row_array, const Array& lower_rank_array, const Array& upper_rank_array,
                     const Array& lower_array, const Array& upper_array) {
  const Segments segments(offsets, ordinal_array.size());
  const auto skips = skip_array.items<const int64_t>(), rows = row_array.items<const int64_t>();
  const auto lower_ranks = lower_rank_array.items<const int64_t>();
  const auto upper_ranks = upper_rank_array.items<const int64_t>();
  const auto lower = lower_array.items<int64_t>(), upper = upper_array.items<int64_t>();
  if (lower.empty()) return;
  require(lower_rank_array.dimensions() == 2, "ranks must form a table");
  const size_t width = lower_rank_array.extent(1);
  require(skips.size() == segments.count() && rows.size() == skips.size() &&
              upper_ranks.size() == lower_ranks.size() && lower.size() == rows.size() * width &&
              upper.size() == lower.size(),
          "each segment needs a row of ranks and of results");
  const WantedRanks wanted(lower_ranks, upper_ranks, width);

  with_ordinal_type(ItemType(ordinal_array), [&]<class T>(T) {
    T* const all = ordinal_array.items<T>().data();
    const Loops<T>& loops = active_loops<T>();
    segments.share(kSelectedPerThread, [&](Chunks& chunks) {
      std::vector<size_t> shifted;
      for (size_t segment, end; chunks.take(segment, end);) {
        for (; segment < end; ++segment) {
          T* const ordinals = all + segments.begin(segment);
          const size_t size = segments.size(segment), skip = size_t(skips[segment]),
                       row = size_t(rows[segment]);
          if (skip >= size) {
            std::fill_n(&lower[segment * width], width, 0);
            std::fill_n(&upper[segment * width], width, 0);
            continue;
          }
          std::span<const size_t> ranks = wanted.row(row);
          require(ranks.back() < size - skip, "a rank lies past the end of its segment");
          if (skip) {
            shifted.assign(ranks.begin(), ranks.end());
            for (size_t& rank : shifted) rank += skip;
            ranks = shifted;
          }
          if (segments.count() == 1) {
            select_on_threads(ordinals, size, ranks);
          } else {
            loops.select(ordinals, size, ranks.data(), ranks.size());
          }
          for (size_t at = 0; at < width; ++at) {
            lower[segment * width + at] = ordinals[skip + size_t(lower_ranks[row * width + at])];
            upper[segment * width + at] = ordinals[skip + size_t(upper_ranks[row * width + at])];
          }
        }
      }
    });
  });
}

}  // namespace exactile
