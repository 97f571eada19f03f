// From the neighbours that were found in some windows to results, each exact and rounded once.
#pragma once

#include "percentiles/results.hpp"
#include "rolling/job.hpp"
#include "rolling/loops.hpp"
#include "rolling/placing.hpp"

namespace exactile::rolling {

template <class Key>
struct Found {
  const Key *lower, *upper;  // the same array where no window needs two neighbours
  const double* tops;        // the numerators of the places, or NaN where the definition is undefined
};

// Thrown where a definition is undefined and no default stands in.
struct Undefined {
  Deferred result;
};

template <class Key>
class Answers {
 public:
  // Each call takes up to kBlock windows, and no window has over `most_values`.
  Answers(const Job& job, Outcome& outcome, size_t most_values);

  std::vector<Placing> placings;  // one for each quantile

  void put_too_few(size_t index, size_t size);
  void put_quantile(size_t plane, const Block& block, const Found<Key>& found);
  void put_spread(const Block& block, const Found<Key>& first, const Found<Key>& second);
  void put_distances(const Block& block, const Found<Key>& middle, const Found<Key>& far);
  void put_ranks(const Block& block, const uint32_t* halves);

 private:
  // Returns whether the window has no answer, having put what stands for one.
  bool put_unanswered(size_t index, int32_t count, bool defined);
  void put(size_t index, uint64_t bits);
  void put_or_defer(size_t index, int32_t count, Rounded result, std::span<const int64_t> neighbours);

  bool copy_picks(size_t plane, const Block& block, const Found<Key>& found);
  std::optional<bool> blend(size_t plane, const Block& block, const Found<Key>& found);
  Rounded between(int64_t lower, int64_t upper, Way way) const;
  Rounded distance(const Key (&keys)[4]) const;
  int64_t ordinal(Key key) const;

  const Job& job_;
  Outcome& outcome_;
  const size_t plane_size_;
  const ItemType key_type_;
  const Interpolator interpolator_;
};

}  // namespace exactile::rolling
