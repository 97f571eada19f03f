// Percentiles of moving windows: what a caller describes, and the one function that answers it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "percentiles/definition.hpp"
#include "percentiles/rank_rule.hpp"
#include "percentiles/rows.hpp"
#include "rolling/edges.hpp"

namespace exactile::rolling {

// How far a window reaches from its own row, as a span of time.
template <class Time>
struct Reach {
  Time span;
  bool closed;  // whether a row at exactly that distance is inside
};

// The window of row i is cut from its own segment. Without times it is rows [i - before, i + after],
// where `after` may be -1. With times, which never fall within a segment, the reaches say.
struct Window {
  int64_t before = 0, after = 0;
  const int64_t* ticks = nullptr;
  const double* float_times = nullptr;
  Reach<uint64_t> ticks_back{}, ticks_ahead{};
  Reach<double> float_back{}, float_ahead{};
  bool ends_at_own_row = false;  // so that later rows of the same time are outside

  // Windows that the caller gives, in place of all that: result i is of rows [starts[i], ends[i]), and a
  // rank is that of row ranked[i]. Their segments count results, and within one no start or end falls.
  std::span<const int64_t> starts, ends, ranked;
  bool given = false;

  // For a count of rows in a single segment: how the series go on past their ends. Rows are then numbered
  // from the start of the first window.
  Mode mode = Mode::shrink;
  uint64_t constant = 0;  // the bits of the item that Mode::constant puts there

  size_t added_before() const { return mode == Mode::shrink ? 0 : size_t(before); }
  size_t added() const { return mode == Mode::shrink ? 0 : size_t(before + after); }
  bool timed() const { return ticks || float_times; }
  bool counted() const { return !timed() && !given; }
};

enum class Question {
  quantiles,  // a plane of results for each quantile
  spread,     // the second of two quantiles, less the first
  rank,       // that of the row's own value in the window
  distance,   // the median distance from the median, for which the one quantile is a half
};

struct Job {
  View values;            // windows move along the last axis, and each index of the others is a series
  View absent;            // bools in the same shape, or empty
  ItemType type{'f', 8};  // in native byte order
  std::span<const int64_t> offsets;  // the segments of each series, from 0 to its length
  Window window;
  size_t least = 1;  // the fewest values that give an answer
  bool nan_spoils = true;

  Question question = Question::quantiles;
  Definition definition;
  std::vector<Quantile> quantiles;
  RankRule rank_rule;  // with any ties but `first` and `dense`

  // The results are contiguous: planes, then series, then rows. Without them, all are deferred.
  char* results = nullptr;
  ItemType result_type{'f', 8};
  std::optional<uint64_t> filler;  // the bits of a result that has no value, unless that is NaN too
  bool undefined_is_error = false;
  uint8_t* states = nullptr;  // if given: zeros, like the results, in which kLacking and kSpoiled are marked

  size_t rows() const { return values.extent(values.dimensions() - 1); }
  size_t windows() const { return window.given ? window.starts.size() : rows(); }  // in each series
  size_t size() const { return exactile::Rows(values).count() * windows(); }
  size_t planes() const { return question == Question::quantiles ? quantiles.size() : 1; }
};

constexpr uint8_t kLacking = 1, kSpoiled = 2;

// A result that is left to exact arithmetic. Floats stand as the bits
// of a float64. A rank has its count of halves in neighbours[0].
struct Deferred {
  int64_t index, count;
  int64_t neighbours[4];
};

struct Outcome {
  std::vector<Deferred> deferred;
  bool undefined = false;  // then the one deferred result says where
};

Outcome roll(const Job& job);

// The segments of given windows.
std::vector<int64_t> rising_runs(std::span<const int64_t> starts, std::span<const int64_t> ends);

// The first row whose time is NaN or NaT, or lies before that of the row above in its segment; or -1.
int64_t first_bad_time(const Window& window, std::span<const int64_t> offsets, bool has_nat);

}  // namespace exactile::rolling
