// Percentiles of moving windows: what a caller describes, and the one function that answers it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "percentiles/definition.hpp"
#include "percentiles/values.hpp"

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

  bool timed() const { return ticks || float_times; }
};

enum class Question {
  quantiles,  // a plane of results for each quantile
  spread,     // the second of two quantiles, less the first
  rank,       // the percentage of the window that lies under the row's own value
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
  int tie_halves = 2;  // for a rank: a value equal to the row's own counts as this many halves

  // The results are contiguous: planes, then series, then rows. Without them, all are deferred.
  char* results = nullptr;
  ItemType result_type{'f', 8};
  uint64_t filler = 0;  // the bits of a result that has no value
  uint64_t nan = 0;     // those of one that a NaN has spoiled
  bool undefined_is_error = false;
  uint8_t* states = nullptr;  // if given: zeros, like the results, in which kLacking and kSpoiled are marked

  size_t rows() const { return values.extent(values.dimensions() - 1); }
  size_t size() const { return values.size(); }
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

// The first row whose time is NaN or NaT, or lies before that of the row above in its segment; or -1.
int64_t first_bad_time(const Window& window, std::span<const int64_t> offsets, bool has_nat);

}  // namespace exactile::rolling
