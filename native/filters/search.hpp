// Finding values by their ranks in all the windows of a tile, by the method that suits it.
//
// A tile of boxes with few distinct values is swept, with each value for a level. Any other is sorted. Its
// boxes are then swept with buckets of places for levels, and refined; other shapes are walked.
#pragma once

#include "filters/outline.hpp"
#include "rolling/sorting.hpp"

namespace exactile::filters {

template <class Key>
class Search {
 public:
  Search(const Job& job, const Footprint& footprint, Tile& tile, Outline& outline)
      : job_(job), footprint_(footprint), tile_(tile), outline_(outline) {}

  // Starts on the tile's items, and marks their NaNs as gaps.
  void prepare();

  // Writes the key at each window's rank, unless that is negative. Where `tops` is given, each window whose
  // top isn't 0 also gets its next key.
  void at_ranks(const int32_t* ranks, const double* tops, Key* lower, Key* upper);

  // How many of each window's values lie under its own, or `with_ties` at or under it.
  void count_under_own(bool with_ties, uint32_t* counts);

  void find_distances(rolling::Distances distances);

 private:
  enum class Method { levels, buckets, walk };

  void level_bytes();
  bool level_few_keys();
  void sort(Method method);
  void sweep(const int32_t* ranks, Key* keys);
  size_t guess_level(const int32_t* ranks) const;

  const Job& job_;
  const Footprint& footprint_;
  Tile& tile_;
  Outline& outline_;
  Method method_;

  Buffer<Key> keys_, level_keys_;
  rolling::Sorting<Key> sorting_;
  size_t level_count_;
  Buffer<uint16_t> levels_, found_;
  Buffer<uint32_t> under_, places_;
  Buffer<int32_t> next_ranks_;
  Buffer<char> scratch_, masks_;
  Buffer<uint8_t> ready_;
  Buffer<uint64_t> bits_;
  Walk walk_;
};

}  // namespace exactile::filters
