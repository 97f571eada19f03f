// The method for whole windows of a fixed number of rows: stretches of them go through network.hpp.
#pragma once

#include <numeric>

#include "rolling/answers.hpp"
#include "rolling/marked_rows.hpp"
#include "runtime/watch.hpp"

namespace exactile::rolling {

class Stretches {
 public:
  Stretches(const Job& job, Answers<double>& answers)
      : job_(job),
        answers_(answers),
        loops_(active_loops()),
        width_(size_t(job.window.before + job.window.after + 1)) {}

  // `rows` are those whose windows no end of their segment cuts.
  bool suits(Rows rows) const {
    if (job_.question == Question::rank)
      return job_.results && job_.window.after >= 0 && width_ >= job_.least &&
             width_ <= kWidestComparedPerLane * loops_.lanes;
    // An end segment that is extended can move the rank by 2, which no stand-in for a gap makes up for.
    if (job_.definition.past_ends == PastEnds::extend && job_.least < width_) return false;
    if (job_.question == Question::distance) {
      const Place median = place(job_.definition, width_, job_.quantiles[0]);
      const bool is_middle = median.rank + median.upper_rank() + 1 == width_;
      if (!is_middle || width_ > kWidestSortedPerLane[width_ % 2] * loops_.lanes) return false;
      if (!job_.results || job_.result_type.kind != 'f' || job_.result_type.size < 4) return false;
    }
    return !job_.quantiles.empty() && width_ >= job_.least && width_ <= kWidest &&
           rows.size() > std::max<size_t>(width_, 4);
  }

  // Takes a stretch from the start of `rows`. Returns those of its rows that need another method.
  Rows answer_some(const Series& series, Rows& rows) {
    // An odd number of tiles keeps the lanes from lying a multiple of the cache's period apart.
    const size_t round = loops_.lanes * (width_ + 1),
                 wanted = round * (std::max(kFewestTiles, kFewestRows / round) | 1);
    const Rows stretch = {rows.begin, rows.size() > wanted + wanted / 2 ? rows.begin + wanted : rows.end};
    rows.begin = stretch.end;
    const bool answered =
        job_.question == Question::rank ? answer_ranks(series, stretch) : answer_stretch(series, stretch);
    return answered ? Rows{stretch.end, stretch.end} : stretch;
  }

 private:
  // Past this, the network outgrows the caches and ranking is as quick.
  static constexpr size_t kWidest = (1 << 13) - 1;
  static constexpr size_t kWidestSortedPerLane[] = {16,
                                                    48};  // likewise for keeping an even or odd window sorted
  static constexpr size_t kWidestComparedPerLane = 32;    // likewise, for ranks by comparing

  // Each lane first sorts a tile that has no windows, so it should have several that do.
  static constexpr size_t kFewestTiles = 6, kFewestRows = 2048;

  // Short windows without gaps need no order: each key is compared with the window's own.
  bool answer_ranks(const Series& series, Rows rows) {
    const size_t read = rows.size() + width_ - 1, before = size_t(job_.window.before);
    double* const keys = keys_.room(read + 128);
    if (series.read(rows.begin - before, read, keys,
                    {left_out_bits_.room(words_for(read)), spoiler_bits_.room(words_for(read))}))
      return false;
    // These are whole numbers, so only the division rounds.
    const RankRule& rule = job_.rank_rule;
    const double scale = std::max(rule.scale, 1), half = rule.descending ? -scale : scale,
                 halves = 2 * double(width_);
    const RankTerms terms = {scale * (rule.added_halves() + (rule.descending ? halves : 0)),
                             half * (2 - rule.rising_tie_halves()), half * rule.rising_tie_halves(),
                             rule.scale ? halves : 2};
    loops_.rank_by_comparing(keys, width_, before, terms, rows.size(),
                             reinterpret_cast<double*>(job_.results) + (series.origin() + rows.begin));
    return true;
  }

  bool answer_stretch(const Series& series, Rows rows) {
    const size_t round = loops_.lanes * (width_ + 1), tiles = (rows.size() + round - 1) / round;
    const size_t windows = tiles * round, read = rows.size() + width_ - 1, room = windows + width_ + 2;
    double* const keys = keys_.room(room + 64);
    const Gaps gaps = {left_out_bits_.room(words_for(read)), spoiler_bits_.room(words_for(read))};
    const bool has_gaps = series.read(rows.begin - size_t(job_.window.before), read, keys + 1, gaps);
    keys[0] = 0;
    std::fill(keys + 1 + read, keys + room, 0);
    if (has_gaps) count_windows(rows.size(), windows);
    const bool uneven = has_gaps && gaps_.left_out.total() && job_.least < width_;
    if (uneven) std::copy_n(keys, room, leaving_keys_.room(room));
    const bool constant = std::equal(keys + 1, keys + read, keys + 2);

    const size_t at_once = std::min(kPicksAtOnce, job_.quantiles.size());
    double* const found = found_.room(2 * at_once * windows);
    double* scratch = scratch_.room(network_room(width_, at_once) * loops_.lanes + 8);
    scratch += -reinterpret_cast<uintptr_t>(scratch) % 64 / sizeof(double);
    const Stretch stretch = {keys, width_, tiles, scratch};
    if (job_.question == Question::distance) {
      if (uneven || !find_distances(stretch, rows.size(), has_gaps, found)) return false;
      const Pick pick = {0, found, nullptr};
      put(0, {&pick, 1}, series.origin() + rows.begin, rows.size(), has_gaps);
      return true;
    }
    if (constant) std::fill_n(found, 2 * at_once * windows, double(keys[1]));
    for (size_t first = 0; first < job_.quantiles.size(); first += at_once) {
      Pick picks[kPicksAtOnce];
      const size_t count = std::min(at_once, job_.quantiles.size() - first);
      for (size_t at = 0; at < count; ++at) {
        picks[at] = make_pick(first + at, at, windows, uneven);
        if (uneven && !constant) pick_among_gaps(stretch, first + at, windows, picks[at]);
      }
      if (!uneven && !constant) loops_.network(stretch, picks, count);
      put(first, {picks, count}, series.origin() + rows.begin, rows.size(), has_gaps);
      Watch::spend(windows * count);
    }
    return true;
  }

  // Returns false if a window's distance was not found, or may be too large for the result.
  bool find_distances(const Stretch& stretch, size_t rows, bool has_gaps, double* distances) {
    loops_.sorted_distances(stretch, !job_.result_type.wide(), distances);
    const int32_t* const counts = counts_.data();
    for (size_t row = 0; row < rows; ++row) {
      if (!(distances[row] < 0x1p127) && (!has_gaps || counts[row] >= 0)) return false;
    }
    return true;
  }

  // Fills `entries_` for one more than all the `windows`, and `counts_` for the `rows` that are wanted.
  void count_windows(size_t rows, size_t windows) {
    const size_t words = words_for(rows + width_ - 1), span = windows + width_ + kBlock;
    for (auto [marked, bits] :
         {std::pair(&gaps_.left_out, left_out_bits_.data()), {&gaps_.spoilers, spoiler_bits_.data()}}) {
      marked->reset(span);
      for (size_t word = 0; word < words_for(span); ++word) marked->append(word < words ? bits[word] : 0);
      marked->finish();
    }
    int32_t *const entries = entries_.room(windows + kBlock), *const counts = counts_.room(windows + kBlock);
    Windows block;
    block.size = kBlock;
    for (size_t begin = 0; begin <= windows; begin += kBlock) {
      std::iota(block.first, block.first + kBlock, uint32_t(begin));
      std::iota(block.last, block.last + kBlock, uint32_t(begin + width_));
      gaps_.count(block, job_.least, entries + begin, counts + begin);
    }
  }

  Pick make_pick(size_t quantile, size_t slot, size_t windows, bool uneven) {
    const Place at = place(job_.definition, width_, job_.quantiles[quantile]);
    double* const lower = found_.data() + 2 * slot * windows;
    const bool pair = uneven ? !job_.definition.picks() : at.numerator != 0;
    return {at.rank, lower, pair ? lower + windows : nullptr};
  }

  // The network finds one rank throughout a tile, but the wanted rank moves as gaps come and go. So a gap
  // stands as -infinity where it enters and the rank falls, or leaves and the rank rises, and otherwise as
  // +infinity. The wanted rank plus the number of -infinities in the window is then constant.
  void pick_among_gaps(Stretch stretch, size_t quantile, size_t windows, const Pick& pick) {
    const size_t tile = width_ + 1, tiles = windows / tile;
    double *const entering = keys_.data() + 1, *const leaving = leaving_keys_.data() + 1;
    double* const ranks = tile_ranks_.room(tiles);
    const auto rank_in = [&](size_t window) {
      return answers_.placings[quantile].rank(entries_.data()[window]);
    };
    constexpr double kStandIns[] = {kHighest<double>, kLowest<double>};

    for (size_t number = 0; number < tiles; ++number) ranks[number] = rank_in(number * tile);
    for (size_t word = 0; word < words_for(windows + width_); ++word) {
      for (uint64_t bits = gaps_.left_out.word(word); bits; bits &= bits - 1) {
        // The windows from row - width_ + 1 to `row` hold it.
        const size_t row = 64 * word + size_t(std::countr_zero(bits));
        if (row >= width_) entering[row] = kStandIns[rank_in(row - width_ + 1) < rank_in(row - width_)];
        if (row >= windows) continue;
        const bool low = rank_in(row + 1) > rank_in(row);
        leaving[row] = kStandIns[low];
        const uint32_t number = uint32_t(row) / uint32_t(tile);
        ranks[number] += low & (row - number * tile < width_);  // a tile's last step leads into the next
      }
    }
    stretch.leaving_keys = leaving - 1;
    stretch.ranks = ranks;
    loops_.network(stretch, &pick, 1);
  }

  void put(size_t first_quantile, std::span<const Pick> picks, size_t index, size_t rows, bool has_gaps) {
    int32_t full_counts[kBlock], ranks[kBlock];
    double tops[kPicksAtOnce][kBlock];
    std::fill_n(full_counts, std::min(kBlock, rows), int32_t(width_));
    bool complete = true;
    for (size_t begin = 0; begin < rows; begin += kBlock) {
      Block block = {index + begin, std::min(kBlock, rows - begin),
                     has_gaps ? counts_.data() + begin : full_counts, complete};
      Found<double> found[kPicksAtOnce];
      for (size_t at = 0; at < picks.size(); ++at) {
        if (has_gaps || begin == 0) answers_.placings[first_quantile + at].fill(block, ranks, tops[at]);
        found[at] = {picks[at].lower + begin, (picks[at].upper ? picks[at].upper : picks[at].lower) + begin,
                     tops[at]};
      }
      complete = has_gaps || block.complete;
      if (job_.question == Question::spread) {
        answers_.put_spread(block, found[0], found[1]);
        continue;
      }
      for (size_t at = 0; at < picks.size(); ++at)
        answers_.put_quantile(first_quantile + at, block, found[at]);
    }
  }

  const Job& job_;
  Answers<double>& answers_;
  const Loops& loops_;
  const size_t width_;

  Buffer<double> keys_, leaving_keys_, tile_ranks_, found_, scratch_;
  Buffer<uint64_t> left_out_bits_, spoiler_bits_;
  MarkedGaps gaps_;
  Buffer<int32_t> entries_, counts_;  // for each window: its rows that aren't left out; a Block's counts
};

}  // namespace exactile::rolling
