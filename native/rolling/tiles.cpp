#include "rolling/tiles.hpp"

#include <stdexcept>

#include "rolling/brackets.hpp"

namespace exactile::rolling {
namespace {

constexpr size_t kFewestRows = 128, kWindowsInTile = 3, kMostRows = size_t(1) << 28;
constexpr size_t kBracketFrom = 1000, kMostBrackets = 4;  // rows in a window; quantiles
constexpr double kDeviations[] = {3, 30};                 // for a first guess of the bands, and a second
constexpr int64_t kStepsPerRow = 16;                      // past this, the counted walk is the faster
constexpr size_t kCountedFrom = 1 << 15;  // rows of a tile from which distances take the counted walk

}  // namespace

template <class Key>
Tiles<Key>::Tiles(const Job& job, Answers<Key>& answers, std::span<Placing> placings)
    : job_(job),
      answers_(answers),
      placings_(placings),
      rankings_(kMostBrackets),
      followers_(std::max<size_t>(job.quantiles.size(), 1)) {}

template <class Key>
void Tiles<Key>::Follower::start(const Ranking<Key>& ranked, size_t rows, bool counted) {
  const size_t words = ranked.kept.total() / 64 + 1, leaves = counted ? std::bit_ceil(words) : 0;
  ranking = &ranked;
  cursor = {bits.room(words), 0, 0, 0, 0, int64_t(rows * kStepsPerRow + words), tree.room(2 * leaves),
            uint32_t(leaves)};
  std::fill_n(cursor.bits, words, 0);
  cursor.bits[words - 1] = uint64_t(1) << ranked.kept.total() % 64;
  std::fill_n(cursor.tree, 2 * leaves, 0);
}

// The next tile of `rows`. A few windows' worth of rows spread the cost of ranking the first window.
template <class Key>
Tile Tiles<Key>::cut(const Bounds& bounds, Rows rows) const {
  const Rows first = bounds.of(rows.begin);
  // A rank needs the row's own value, which may lie far past a window that leaves out equal times.
  const bool with_own_rows = job_.question == Question::rank;
  const size_t first_size = std::max(first.end, with_own_rows ? own_row(rows.begin) : 0) - first.begin;
  const size_t wanted = std::clamp(kWindowsInTile * first_size, kFewestRows, kMostRows);
  if (rows.size() > wanted + wanted / 2) rows.end = rows.begin + wanted;
  const Rows last = bounds.of(rows.end - 1);
  Tile tile = {
      rows, {first.begin, std::max(first.begin, last.begin)}, {first.end, std::max(first.end, last.end)}};
  if (with_own_rows && !job_.window.given) tile.ends.end = std::max(tile.ends.end, rows.end);
  for (size_t row = rows.begin; !job_.window.ranked.empty() && row < rows.end; ++row) {
    tile.begins.begin = std::min(tile.begins.begin, own_row(row));
    tile.ends.end = std::max(tile.ends.end, std::min(own_row(row) + 1, job_.rows() + job_.window.added()));
  }
  if (tile.span().size() > INT32_MAX) throw std::length_error("a window may hold up to 1,500,000,000 rows");
  return tile;
}

// Returns false where ranking everything would be as quick.
template <class Key>
bool Tiles<Key>::rank_brackets(const Series& series, const Bounds& bounds, const Tile& tile,
                               double deviations) {
  const size_t count = job_.quantiles.size();
  if (tile.ends.begin - tile.begins.begin < kBracketFrom || count > kMostBrackets) return false;
  const std::vector<Band<Key>> bands =
      guess_bands<Key>(series, bounds, tile.rows, job_.quantiles, deviations);
  for (size_t at = 0; at < count; ++at) {
    rankings_[at].sieve(series, tile, bands[at]);
    if (at == 0 && rankings_[0].kept.total() * count > tile.span().size()) return false;
    rankings_[at].sort();
    followers_[at].start(rankings_[at], tile.rows.size(), false);
  }
  return true;
}

template <class Key>
void Tiles<Key>::rank_whole(const Series& series, const Tile& tile, bool counted) {
  rankings_[0].sieve(series, tile, {});
  rankings_[0].sort();
  for (Follower& follower : followers_) follower.start(rankings_[0], tile.rows.size(), counted);
}

template <class Key>
void Tiles<Key>::count(const MarkedRows& rows, size_t size, Counted& counted) const {
  const Window& window = job_.window;
  active_loops().count_marks(rows.marks(), windows_.first, size, window.counted(), counted.first);
  active_loops().count_marks(rows.marks(), windows_.last, size, window.counted() || window.ends_at_own_row,
                             counted.last);
}

template <class Key>
Block Tiles<Key>::count_windows(const Series& series, const Bounds& bounds, const Tile& tile, Rows rows) {
  const size_t size = rows.size();
  bounds.fill(rows, tile.begins, tile.ends, windows_.first, windows_.last);
  for (size_t row = 0; row < size; ++row) counts_[row] = int32_t(windows_.last[row] - windows_.first[row]);
  const Ranking<Key>& ranking = rankings_[0];
  Counted gaps;
  if (ranking.left_out.total()) {
    count(ranking.left_out, size, gaps);
    for (size_t row = 0; row < size; ++row) counts_[row] -= int32_t(gaps.last[row] - gaps.first[row]);
  }
  const int32_t least = int32_t(std::min<size_t>(job_.least, INT32_MAX));
  for (size_t row = 0; row < size; ++row) counts_[row] = counts_[row] < least ? kTooFew : counts_[row];
  if (ranking.spoilers.total()) {
    count(ranking.spoilers, size, gaps);
    for (size_t row = 0; row < size; ++row) {
      counts_[row] = (gaps.last[row] != gaps.first[row]) & (counts_[row] >= 0) ? kHoldsNan : counts_[row];
    }
  }
  Watch::spend(size * followers_.size());
  return {series.origin() + rows.begin, size, counts_, true};
}

// Returns false if a window's answer lies outside the band, or the cursor runs out of steps.
template <class Key>
bool Tiles<Key>::find(size_t quantile, Block& block, bool counted, Neighbours& neighbours) {
  Follower& follower = followers_[quantile];
  const Ranking<Key>& ranking = *follower.ranking;
  const size_t size = block.size;
  int32_t ranks[kBlock];
  const bool pairs = neighbours.pairs = placings_[quantile].fill(block, ranks, neighbours.tops);
  Counted kept, below;
  if (!ranking.keeps_every_row) count(ranking.kept, size, kept);
  if (!ranking.keeps_every_value) {
    count(ranking.below, size, below);
    int32_t signs = 0;
    for (size_t row = 0; row < size; ++row) {
      const int32_t rank = ranks[row] - int32_t(below.last[row] - below.first[row]);
      const int32_t needs_next = pairs & (ranks[row] + 1 < counts_[row]);
      const int32_t kept_above = int32_t(kept.last[row] - kept.first[row]) - 1 - rank - needs_next;
      signs |= (rank | kept_above) & ~ranks[row];
      ranks[row] = rank;
    }
    if (signs < 0) return false;
  }
  const Counted& windows = ranking.keeps_every_row ? windows_ : kept;
  const Walk walk = {size,  windows.first,    windows.last,     ranking.places(),
                     ranks, ranking.sorted(), neighbours.lower, pairs ? neighbours.upper : nullptr};
  return (counted ? active_loops().walk_counted : active_loops().walk)(walk, follower.cursor);
}

template <class Key>
size_t Tiles<Key>::answer_quantiles(const Series& series, const Bounds& bounds, const Tile& tile,
                                    bool counted) {
  for (size_t begin = tile.rows.begin; begin < tile.rows.end; begin += kBlock) {
    Block block = count_windows(series, bounds, tile, {begin, std::min(begin + kBlock, tile.rows.end)});
    if (job_.question == Question::spread) {
      if (!find(0, block, counted, neighbours_[0]) || !find(1, block, counted, neighbours_[1])) return begin;
      answers_.put_spread(block, neighbours_[0].found(), neighbours_[1].found());
      continue;
    }
    for (size_t quantile = 0; quantile < job_.quantiles.size(); ++quantile) {
      if (!find(quantile, block, counted, neighbours_[0])) return begin;
      answers_.put_quantile(quantile, block, neighbours_[0].found());
    }
  }
  return tile.rows.end;
}

// For each place, the first with the same value; and after all those, the first with a greater one.
template <class Key>
const uint32_t* Tiles<Key>::find_ties() {
  const size_t size = rankings_[0].kept.total();
  const Key* const sorted = rankings_[0].sorted();
  uint32_t *const firsts = ties_.room(2 * size + 2), *const ends = firsts + size + 1;
  firsts[size] = ends[size] = 0;
  Watch::for_each(size, [=](size_t at) {
    const size_t back = size - 1 - at;
    firsts[at] = at && sorted[at] == sorted[at - 1] ? firsts[at - 1] : uint32_t(at);
    ends[back] = at && sorted[back] == sorted[back + 1] ? ends[back + 1] : uint32_t(back + 1);
  });
  return firsts;
}

// Fills `arrivals` with how many kept values precede each one that is ranked. A gap leaves its window
// unanswered.
template <class Key>
void Tiles<Key>::find_own_values(const Tile& tile, Rows rows, uint32_t* arrivals) {
  const Ranking<Key>& ranking = rankings_[0];
  for (size_t at = 0; at < rows.size(); ++at)
    arrivals[at] = uint32_t(own_row(rows.begin + at) - tile.begins.begin);
  for (size_t at = 0; !ranking.keeps_every_row && at < rows.size(); ++at) {
    const size_t row = std::exchange(arrivals[at], ranking.kept.before(arrivals[at]));
    if (!ranking.kept.has(row) && counts_[at] >= 0)
      counts_[at] = ranking.spoilers.has(row) ? kHoldsNan : kTooFew;
  }
}

template <class Key>
size_t Tiles<Key>::answer_ranks(const Series& series, const Bounds& bounds, const Tile& tile) {
  rank_whole(series, tile, true);
  const Ranking<Key>& ranking = rankings_[0];
  const uint32_t *const firsts = find_ties(), *const ends = firsts + ranking.kept.total() + 1;
  const unsigned tie_halves = job_.rank_rule.rising_tie_halves();
  for (size_t begin = tile.rows.begin; begin < tile.rows.end; begin += kBlock) {
    const Rows rows = {begin, std::min(begin + kBlock, tile.rows.end)};
    const Block block = count_windows(series, bounds, tile, rows);
    uint32_t arrivals[kBlock], halves[kBlock];
    find_own_values(tile, rows, arrivals);
    Counted kept;
    count(ranking.kept, block.size, kept);
    const Walk walk = {block.size, kept.first, kept.last, ranking.places()};
    uint32_t limits[kBlock][2];
    for (size_t row = 0; row < block.size; ++row) {
      const uint32_t place = ranking.places()[arrivals[row]];
      limits[row][0] = (tie_halves < 2 ? firsts : ends)[place];
      limits[row][1] = (tie_halves < 1 ? firsts : ends)[place];
    }
    active_loops().count_under(walk, followers_[0].cursor, limits);
    for (size_t row = 0; row < block.size; ++row) halves[row] = limits[row][0] + limits[row][1];
    answers_.put_ranks(block, halves);
  }
  return tile.rows.end;
}

template <class Key>
size_t Tiles<Key>::answer_distances(const Series& series, const Bounds& bounds, const Tile& tile) {
  rank_whole(series, tile, tile.span().size() > kCountedFrom);
  const Ranking<Key>& ranking = rankings_[0];
  auto& [middle, far] = neighbours_;
  for (size_t begin = tile.rows.begin; begin < tile.rows.end; begin += kBlock) {
    Block block = count_windows(series, bounds, tile, {begin, std::min(begin + kBlock, tile.rows.end)});
    int32_t ranks[kBlock];
    middle.pairs = far.pairs = placings_[0].fill(block, ranks, middle.tops);
    Counted kept;
    count(ranking.kept, block.size, kept);
    active_loops().walk_distances({block.size, kept.first, kept.last, ranking.places()}, followers_[0].cursor,
                                  {ranking.sorted(),
                                   std::is_integral_v<Key>,
                                   counts_,
                                   ranks,
                                   middle.tops,
                                   {middle.lower, middle.upper, far.lower, far.upper}});
    answers_.put_distances(block, middle.found(), far.found());
  }
  return tile.rows.end;
}

template <class Key>
void Tiles<Key>::answer(const Series& series, const Bounds& bounds, Rows rows) {
  while (rows.size()) {
    Tile tile = cut(bounds, rows);
    if (job_.question == Question::rank) {
      rows.begin = answer_ranks(series, bounds, tile);
      continue;
    }
    if (job_.question == Question::distance) {
      rows.begin = answer_distances(series, bounds, tile);
      continue;
    }
    // Each method takes over where the faster one gave up. The last one never does.
    const size_t end = tile.rows.end;
    const auto remains = [&] {
      if (rows.begin < end && rows.begin != tile.rows.begin) tile = cut(bounds, {rows.begin, end});
      return rows.begin < end;
    };
    for (const double deviations : kDeviations) {
      if (!remains() || !rank_brackets(series, bounds, tile, deviations)) break;
      rows.begin = answer_quantiles(series, bounds, tile, false);
    }
    for (const bool counted : {false, true}) {
      if (!remains()) break;
      rank_whole(series, tile, counted);
      rows.begin = answer_quantiles(series, bounds, tile, counted);
    }
  }
}

template class Tiles<double>;
template class Tiles<int64_t>;

}  // namespace exactile::rolling
