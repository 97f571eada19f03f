// Sharing a job's rows among threads, and choosing the method for each run of them.
#include "rolling/job.hpp"

#include "rolling/stretches.hpp"
#include "rolling/tiles.hpp"
#include "rolling/workers.hpp"

namespace exactile::rolling {
namespace {

constexpr size_t kRowsPerThread = 1 << 14, kMostSharesPerThread = 16;

size_t segment_of(const Job& job, size_t row) {
  return size_t(std::upper_bound(job.offsets.begin(), job.offsets.end(), int64_t(row)) -
                job.offsets.begin()) -
         1;
}

Bounds bounds_of(const Job& job, size_t segment) {
  return {job.window, {size_t(job.offsets[segment]), size_t(job.offsets[segment + 1]) + job.window.added()}};
}

template <class Key>
class Worker {
 public:
  Worker(const Job& job, Outcome& outcome)
      : job_(job), answers_(job, outcome, job.rows() + job.window.added()), tiles_(job, answers_) {
    if constexpr (std::is_floating_point_v<Key>) stretches_.emplace(job, answers_);
  }

  // `begin` and `end` count rows through all the series.
  void answer(size_t begin, size_t end) {
    while (begin < end) {
      const Series series(job_, begin / job_.windows(), (end - 1) / job_.windows() + 1, panel_);
      const size_t first = job_.window.added_before();
      Rows rows = {begin - series.origin(), std::min(end - series.origin(), first + job_.windows())};
      begin += rows.size();
      for (size_t segment = segment_of(job_, rows.begin - first); rows.size(); ++segment) {
        const Bounds bounds = bounds_of(job_, segment);
        const Rows part = {rows.begin, std::min(rows.end, bounds.segment().end)};
        job_.window.counted() ? answer_counted(series, bounds, part) : tiles_.answer(series, bounds, part);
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
    for (Rows rest = full; rest.size();) tiles_.answer(series, bounds, stretches_->answer_some(series, rest));
    tiles_.answer(series, bounds, {full.end, enough.end});
  }

  const Job& job_;
  Panel panel_;
  Answers<Key> answers_;
  Tiles<Key> tiles_;
  std::optional<Stretches> stretches_;
};

// Rows in a share of the work. Each share reads its first window afresh, so it should be several long.
size_t share_size(const Job& job, size_t workers) {
  if (workers == 1) return job.size();
  size_t widest = 1;
  for (size_t probe = 1; probe <= 16; ++probe) {
    const size_t row = (job.windows() - 1) * probe / 16;
    widest = std::max(widest, bounds_of(job, segment_of(job, row)).of(row).size());
  }
  const size_t shares =
      workers * std::clamp<size_t>(job.size() / (8 * widest * workers), 2, kMostSharesPerThread);
  return (job.size() + shares - 1) / shares;
}

}  // namespace

Outcome roll(const Job& job) {
  if (job.size() * job.planes() == 0) return {};
  const size_t workers = std::min(
      job.size(), threads_for(job.size() * std::max<size_t>(job.quantiles.size(), 1), kRowsPerThread));
  return answer_in_chunks(job.size(), share_size(job, workers), workers,
                          [&]<class Key>(Key, Chunks& chunks, Outcome& outcome) {
                            Worker<Key> worker(job, outcome);
                            for (size_t begin, end; chunks.take(begin, end);) worker.answer(begin, end);
                          });
}

}  // namespace exactile::rolling
