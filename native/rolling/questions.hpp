// Answering the job's question for the windows of a tile, whatever their shape.
#pragma once

#include "rolling/answers.hpp"

namespace exactile::rolling {

// A `Finder` has the tile's values in order, and these methods:
//   result_index(row) is where a row of windows has its results;
//   find(quantile, sought) fills in the sorted keys and seeks, or returns false if it can't;
//   find_own_values(sought, counts) prepares `halves` and `limits`, and spoils the counts of the gaps'
//   windows.
template <class Key>
class Questions {
 public:
  Questions(const Job& job, Answers<Key>& answers) : job_(job), answers_(answers) {}

  // For `rows` of `width` windows each, given their counts. Returns false if the finder does.
  template <class Finder>
  bool answer(Finder& finder, int32_t* counts, size_t rows, size_t width) {
    Block all = {0, rows * width, counts, true};
    const auto for_rows = [&](auto put) {
      for (size_t row = 0; row < rows; ++row)
        put(Block{finder.result_index(row), width, counts + row * width, all.complete}, row * width);
      return true;
    };
    const auto find = [&](size_t quantile, Neighbours& found) {
      return finder.find(quantile, place(quantile, all, found));
    };

    switch (job_.question) {
      case Question::rank: {
        Sought sought = {.halves = halves_.room(all.size)};
        finder.find_own_values(sought, counts);
        finder.find(0, sought);
        return for_rows(
            [&](const Block& block, size_t at) { answers_.put_ranks(block, sought.halves + at); });
      }
      case Question::distance: {
        Sought sought = place(0, all, first_);
        place(0, all, second_);
        sought.found[1] = first_.upper.data(), sought.found[2] = second_.lower.data(),
        sought.found[3] = second_.upper.data();
        finder.find(0, sought);
        return for_rows([&](const Block& block, size_t at) {
          answers_.put_distances(block, first_.from(at), second_.from(at));
        });
      }
      case Question::spread:
        return find(0, first_) && find(1, second_) && for_rows([&](const Block& block, size_t at) {
                 answers_.put_spread(block, first_.from(at), second_.from(at));
               });
      default:
        for (size_t quantile = 0; quantile < job_.quantiles.size(); ++quantile) {
          if (!find(quantile, first_)) return false;
          for_rows([&](const Block& block, size_t at) {
            answers_.put_quantile(quantile, block, first_.from(at));
          });
        }
        return true;
    }
  }

 private:
  // What is found for one quantile, in each window.
  struct Neighbours {
    Buffer<int32_t> ranks;
    Buffer<double> tops;
    Buffer<Key> lower, upper;
    bool pairs;

    Found<Key> from(size_t window) const {
      return {lower.data() + window, (pairs ? upper : lower).data() + window, tops.data() + window};
    }
  };

  Sought place(size_t quantile, Block& all, Neighbours& found) {
    found.pairs =
        answers_.placings[quantile].fill(all, found.ranks.room(all.size), found.tops.room(all.size));
    Key *const lower = found.lower.room(all.size), *const upper = found.upper.room(all.size);
    return {nullptr,    std::is_integral_v<Key>, {lower, found.pairs ? upper : nullptr}, found.ranks.data(),
            all.counts, found.tops.data()};
  }

  const Job& job_;
  Answers<Key>& answers_;
  Neighbours first_, second_;
  Buffer<uint32_t> halves_;
};

}  // namespace exactile::rolling
