// Sharing a job's rows among threads, and choosing the method for each run of them.
#include "rolling/job.hpp"

#include <cfenv>

#include "rolling/stretches.hpp"
#include "rolling/tiles.hpp"
#include "runtime/threads.hpp"

namespace exactile::rolling {
namespace {

constexpr size_t kRowsPerThread = 1 << 14, kMostSharesPerThread = 16;

// Floats are compared and rounded as they are, so a caller's rounding mode or flushing of subnormals to zero
// must not apply.
class StandardArithmetic {
 public:
  StandardArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~StandardArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_;
};

size_t segment_of(const Job& job, size_t row) {
  return size_t(std::upper_bound(job.offsets.begin(), job.offsets.end(), int64_t(row)) -
                job.offsets.begin()) -
         1;
}

Bounds bounds_of(const Job& job, size_t segment) {
  return {job.window, {size_t(job.offsets[segment]), size_t(job.offsets[segment + 1])}};
}

std::vector<Placing> placings_for(const Job& job) {
  std::vector<Placing> placings;
  for (const Quantile& quantile : job.quantiles) placings.emplace_back(job.definition, quantile, job.rows());
  return placings;
}

template <class Key>
class Worker {
 public:
  Worker(const Job& job, Outcome& outcome)
      : job_(job), answers_(job, outcome), placings_(placings_for(job)), tiles_(job, answers_, placings_) {
    if constexpr (std::is_floating_point_v<Key>) stretches_.emplace(job, answers_, placings_);
  }

  // `begin` and `end` count rows through all the series.
  void answer(size_t begin, size_t end) {
    while (begin < end) {
      const Series series(job_, begin / job_.rows(), panel_);
      Rows rows = {begin - series.origin(), std::min(end - series.origin(), job_.rows())};
      begin += rows.size();
      for (size_t segment = segment_of(job_, rows.begin); rows.size(); ++segment) {
        const Bounds bounds = bounds_of(job_, segment);
        const Rows part = {rows.begin, std::min(rows.end, bounds.segment().end)};
        job_.window.timed() ? tiles_.answer(series, bounds, part) : answer_counted(series, bounds, part);
        Watch::spend(part.size());
        rows.begin = part.end;
      }
    }
  }

 private:
  // Those of `rows` whose windows neither end of the segment cuts to fewer than `size` rows.
  Rows holding(size_t size, Rows segment, Rows rows) const {
    const int64_t begin = int64_t(segment.begin + size) - job_.window.after - 1;
    const int64_t end = int64_t(segment.end) - int64_t(size) + job_.window.before + 1;
    const int64_t first = std::clamp(begin, int64_t(rows.begin), int64_t(rows.end));
    return {size_t(first), size_t(std::clamp(end, first, int64_t(rows.end)))};
  }

  void answer_counted(const Series& series, const Bounds& bounds, Rows rows) {
    const Rows segment = bounds.segment();
    const Rows enough =
        job_.least > segment.size() ? Rows{rows.end, rows.end} : holding(job_.least, segment, rows);
    answers_.put_too_few(series.origin() + rows.begin, enough.begin - rows.begin);
    answers_.put_too_few(series.origin() + enough.end, rows.end - enough.end);

    Rows full = holding(size_t(job_.window.before + job_.window.after + 1), segment, enough);
    if (!stretches_ || !stretches_->suits(full)) full = {enough.end, enough.end};
    tiles_.answer(series, bounds, {enough.begin, full.begin});
    if (full.size()) stretches_->answer(series, full);
    tiles_.answer(series, bounds, {full.end, enough.end});
  }

  const Job& job_;
  Panel panel_;
  Answers<Key> answers_;
  std::vector<Placing> placings_;
  Tiles<Key> tiles_;
  std::optional<Stretches> stretches_;
};

// Rows in a share of the work. Each share reads its first window afresh, so it should be several long.
size_t share_size(const Job& job, size_t workers) {
  if (workers == 1) return job.size();
  size_t widest = 1;
  for (size_t probe = 1; probe <= 16; ++probe) {
    const size_t row = (job.rows() - 1) * probe / 16;
    widest = std::max(widest, bounds_of(job, segment_of(job, row)).of(row).size());
  }
  const size_t shares =
      workers * std::clamp<size_t>(job.size() / (8 * widest * workers), 2, kMostSharesPerThread);
  return (job.size() + shares - 1) / shares;
}

template <class Key>
Outcome roll_with(const Job& job) {
  const size_t workers = std::min(
      job.size(), threads_for(job.size() * std::max<size_t>(job.quantiles.size(), 1), kRowsPerThread));
  const size_t share = share_size(job, workers);
  Chunks chunks(job.size(), share);
  std::vector<Outcome> outcomes(workers);
  run_workers(workers, [&](size_t number) {
    const StandardArithmetic arithmetic;
    Worker<Key> worker(job, outcomes[number]);
    for (size_t begin, end; chunks.take(begin, end);) worker.answer(begin, end);
  });
  Outcome& outcome = outcomes[0];
  for (size_t number = 1; number < workers; ++number) {
    outcome.deferred.insert(outcome.deferred.end(), outcomes[number].deferred.begin(),
                            outcomes[number].deferred.end());
  }
  return std::move(outcome);
}

}  // namespace

Outcome roll(const Job& job) {
  if (job.size() == 0 || (job.question == Question::quantiles && job.quantiles.empty())) return {};
  try {
    try {
      return roll_with<double>(job);
    } catch (const NeedsIntegerKeys&) {
      return roll_with<int64_t>(job);
    }
  } catch (const Undefined& undefined) {
    return {{undefined.result}, true};
  }
}

}  // namespace exactile::rolling
