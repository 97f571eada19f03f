// The method for any windows: rank the values of a tile of them, and walk a set of bits over the ranks
// (after Suomela, "Median filtering is equivalent to sorting"). It takes O(log window) steps a row at worst.
#pragma once

#include "rolling/questions.hpp"
#include "rolling/ranking.hpp"

namespace exactile::rolling {

template <class Key>
class Tiles {
 public:
  Tiles(const Job& job, Answers<Key>& answers)
      : job_(job), questions_(job, answers), followers_(std::max<size_t>(job.quantiles.size(), 1)) {
    windows_.first_is_steady = job.window.counted();
    windows_.last_is_steady = job.window.counted() || job.window.ends_at_own_row;
  }

  void answer(const Series& series, const Bounds& bounds, Rows rows) {
    // Where a guess of the bands fails, the next is far wider. After that, every value is ranked.
    constexpr double kDeviations[] = {3, 30};
    origin_ = series.origin();
    for (size_t misses = 0, end = rows.end; rows.size();) {
      cut(bounds, {rows.begin, misses ? end : rows.end});
      if (misses >= std::size(kDeviations) || !rank_brackets(series, bounds, kDeviations[misses]))
        rank_whole(series);
      end = tile_.end;
      rows.begin = answer_tile(bounds);
      misses = rows.begin < end ? misses + 1 : 0;
    }
  }

  // The next three are for `Questions`, and are about the current block of windows.

  size_t result_index(size_t) const { return origin_ + first_row_; }

  // Returns false if a window's answer lies outside the band.
  bool find(size_t quantile, Sought sought) {
    Follower& follower = followers_[quantile];
    const Ranking<Key>& ranking = *follower.ranking;
    sought.sorted = ranking.sorting.sorted();
    if (ranking.keeps_every_row)
      return active_loops().walk(windows_, ranking.places, follower.cursor, sought), true;

    const Ranges kept = ranking.kept.before(windows_);
    if (!ranking.keeps_every_value) {
      const Ranges below = ranking.below.before(windows_);
      int32_t signs = 0, *__restrict const ranks = sought.ranks;
      for (size_t row = 0; row < windows_.size; ++row) {
        const int32_t rank = ranks[row] - int32_t(below.last[row] - below.first[row]);
        const int32_t needs_next = (sought.found[1] != nullptr) & (ranks[row] + 1 < counts_[row]);
        const int32_t kept_above = int32_t(kept.last[row] - kept.first[row]) - 1 - rank - needs_next;
        signs |= (rank | kept_above) & ~ranks[row];
        ranks[row] = rank;
      }
      if (signs < 0) return false;
    }
    return active_loops().walk(kept, ranking.places, follower.cursor, sought), true;
  }

  void find_own_values(Sought& sought, int32_t* counts) const {
    const Ranking<Key>& ranking = rankings_[0];
    sought.limits = limits_;
    for (size_t at = 0; at < windows_.size; ++at) {
      const size_t row = own_row(first_row_ + at) - begins_.begin;
      sought.halves[at] = ranking.places[ranking.keeps_every_row ? row : ranking.kept.before(row)];
      if (!ranking.keeps_every_row && !ranking.kept.has(row) && counts[at] >= 0)
        counts[at] = ranking.spoilers.has(row) ? kHoldsNan : kTooFew;
    }
  }

 private:
  static constexpr size_t kFewestRows = 128, kWindowsInTile = 3, kMostRows = size_t(1) << 28;
  static constexpr size_t kBracketFrom = 1000, kMostBrackets = 4;  // rows in a window; quantiles
  static constexpr size_t kStepsPerRow = 16;                       // past this, the tree beats the fingers

  // What a quantile carries from block to block.
  struct Follower {
    const Ranking<Key>* ranking;
    Cursor cursor;
    Buffer<uint64_t> bits;
    Buffer<uint32_t> tree;
  };

  size_t own_row(size_t window) const {
    return job_.window.given ? size_t(job_.window.ranked[window]) : window;
  }
  Rows span() const { return {begins_.begin, ends_.end}; }

  // Takes the next tile from `rows`. A few windows' worth of rows spread the cost of ranking the first
  // window.
  void cut(const Bounds& bounds, Rows rows) {
    const Rows first = bounds.of(rows.begin);
    // A rank needs the row's own value, which may lie far past a window that leaves out equal times.
    const bool with_own_rows = job_.question == Question::rank;
    const size_t first_size = std::max(first.end, with_own_rows ? own_row(rows.begin) : 0) - first.begin;
    const size_t wanted = std::clamp(kWindowsInTile * first_size, kFewestRows, kMostRows);
    if (rows.size() > wanted + wanted / 2) rows.end = rows.begin + wanted;
    const Rows last = bounds.of(rows.end - 1);
    tile_ = rows;
    begins_ = {first.begin, std::max(first.begin, last.begin)};
    ends_ = {first.end, std::max(first.end, last.end)};
    if (with_own_rows && !job_.window.given) ends_.end = std::max(ends_.end, rows.end);
    for (size_t row = rows.begin; !job_.window.ranked.empty() && row < rows.end; ++row) {
      begins_.begin = std::min(begins_.begin, own_row(row));
      ends_.end = std::max(ends_.end, std::min(own_row(row) + 1, job_.rows() + job_.window.added()));
    }
    if (span().size() > INT32_MAX) throw std::length_error("a window may hold up to 1,500,000,000 rows");
  }

  void follow(Follower& follower, const Ranking<Key>& ranking) const {
    const size_t values = ranking.kept.total(), words = values / 64 + 1;
    uint64_t* const bits = follower.bits.room(words);
    std::fill_n(bits, words, 0);
    bits[words - 1] = uint64_t(1) << values % 64;
    // A row's own value lies anywhere, so no finger could follow it.
    const int64_t steps = job_.question == Question::rank ? -1 : int64_t(tile_.size() * kStepsPerRow + words);
    follower.ranking = &ranking;
    follower.cursor = {
        .bits = bits, .words = words, .steps_left = steps, .tree = follower.tree.room(4 * words)};
  }

  // Returns false where ranking everything is needed, or would be as quick.
  bool rank_brackets(const Series& series, const Bounds& bounds, double deviations) {
    const size_t count = job_.quantiles.size();
    if (job_.question == Question::rank || job_.question == Question::distance) return false;
    if (ends_.begin - begins_.begin < kBracketFrom || count > kMostBrackets) return false;
    const std::vector<Band<Key>> bands = guess_bands<Key>(series, bounds, tile_, job_.quantiles, deviations);
    for (size_t at = 0; at < count; ++at) {
      rankings_[at].sieve(series, span(), bands[at]);
      if (at == 0 && rankings_[0].kept.total() * count > span().size()) return false;
      rankings_[at].sort();
      follow(followers_[at], rankings_[at]);
    }
    return true;
  }

  void rank_whole(const Series& series) {
    rankings_[0].sieve(series, span(), {kLowest<Key>, kHighest<Key>});
    rankings_[0].sort();
    for (Follower& follower : followers_) follow(follower, rankings_[0]);
    if (job_.question == Question::rank)
      limits_ = rankings_[0].sorting.find_limits(job_.rank_rule.rising_tie_halves());
  }

  // Returns the first row that it left unanswered.
  size_t answer_tile(const Bounds& bounds) {
    for (first_row_ = tile_.begin; first_row_ < tile_.end; first_row_ += kBlock) {
      const size_t size = windows_.size = std::min(kBlock, tile_.end - first_row_);
      bounds.fill({first_row_, first_row_ + size}, begins_, ends_, windows_.first, windows_.last);
      rankings_[0].count(windows_, job_.least, counts_, counts_);
      Watch::spend(size * followers_.size());
      if (!questions_.answer(*this, counts_, 1, size)) return first_row_;
    }
    return tile_.end;
  }

  const Job& job_;
  Questions<Key> questions_;
  Ranking<Key> rankings_[kMostBrackets];
  std::vector<Follower> followers_;

  size_t origin_;              // of the series' results
  Rows tile_, begins_, ends_;  // its rows; the first and the last of their windows' begins, and of their ends
  const uint32_t* limits_;

  size_t first_row_;  // of the block
  Windows windows_;   // counted from the start of the span
  int32_t counts_[kBlock];
};

}  // namespace exactile::rolling
