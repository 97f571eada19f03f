// The method for whole windows of a fixed number of rows: stretches of them go through network.hpp.
#pragma once

#include "rolling/placing.hpp"
#include "rolling/ranking.hpp"

namespace exactile::rolling {

class Stretches {
 public:
  Stretches(const Job& job, Answers<double>& answers, std::span<Placing> placings);

  // `rows` are those whose windows no end of their segment cuts.
  bool suits(Rows rows) const;

  // Takes a stretch from the start of `rows`. Returns those of its rows that need another method.
  Rows answer_some(const Series& series, Rows& rows);

 private:
  bool answer_ranks(const Series& series, Rows rows);
  bool answer_stretch(const Series& series, Rows rows);
  bool find_distances(const Stretch& stretch, size_t rows, bool has_gaps, double* distances);
  void count_windows(size_t rows, size_t windows);
  Pick make_pick(size_t quantile, size_t slot, size_t windows, bool uneven);
  void pick_among_gaps(Stretch stretch, size_t quantile, size_t windows, const Pick& pick);
  void put(size_t first_quantile, std::span<const Pick> picks, size_t index, size_t rows, bool has_gaps);

  const Job& job_;
  Answers<double>& answers_;
  const std::span<Placing> placings_;
  const Loops& loops_;
  const size_t width_;

  Buffer<double> keys_, leaving_keys_, tile_ranks_, found_, scratch_;
  Buffer<uint64_t> left_out_bits_, spoiler_bits_;
  MarkedRows left_out_, spoilers_;
  Buffer<int32_t> entries_, counts_;  // for each window: its rows that aren't left out; a Block's counts
};

}  // namespace exactile::rolling
