#include "rolling/ranking.hpp"

namespace exactile::rolling {
namespace {

constexpr size_t kRead = 1024;  // rows read at a time

void compare(const double* keys, size_t words, Band<double> band, uint64_t* below, uint64_t* above) {
  active_loops().compare_floats(keys, words, band.first, band.last, below, above);
}
void compare(const int64_t* keys, size_t words, Band<int64_t> band, uint64_t* below, uint64_t* above) {
  active_loops().compare_integers(keys, words, band.first, band.last, below, above);
}

}  // namespace

template <class Key>
void Ranking<Key>::sieve(const Series& series, const Tile& tile, Band<Key> band) {
  const Rows span = tile.span();
  const bool keeps_all = band.first == kLowest<Key> && band.last == kHighest<Key>;
  for (MarkedRows* rows : {&left_out, &spoilers, &below, &kept}) rows->reset(span.size());
  for (size_t begin = span.begin; begin < span.end; begin += kRead) {
    const size_t count = std::min(kRead, span.end - begin), words = words_for(count);
    Key keys[kRead];
    uint64_t absent[kRead / 64] = {}, nans[kRead / 64] = {}, under[kRead / 64] = {}, over[kRead / 64] = {};
    series.read(begin, count, keys, {absent, nans});
    if (!keeps_all) compare(keys, words, band, under, over);

    Key* next = arrived_.room(kept.total() + kRead) + kept.total();
    for (size_t word = 0; word < words; ++word) {
      const uint64_t rows = ~uint64_t(0) >> (64 - std::min<size_t>(count - 64 * word, 64));
      const uint64_t values = rows & ~(absent[word] | nans[word]);
      uint64_t inside = values & ~(under[word] | over[word]);
      left_out.append(absent[word]);
      spoilers.append(nans[word]);
      below.append(values & under[word]);
      kept.append(inside);
      if (inside == ~uint64_t(0)) next = std::copy_n(keys + 64 * word, 64, next), inside = 0;
      for (; inside; inside &= inside - 1) *next++ = keys[64 * word + size_t(std::countr_zero(inside))];
    }
    Watch::spend(count);
  }
  for (MarkedRows* rows : {&left_out, &spoilers, &below, &kept}) rows->finish();
  keeps_every_value = kept.total() + left_out.total() + spoilers.total() == span.size();
  keeps_every_row = kept.total() == span.size();
}

template <class Key>
void Ranking<Key>::sort() {
  const size_t size = kept.total();
  uint32_t* const places = places_.room(size + 1);
  places[size] = 0;
  sorting_.sort(arrived_.data(), size, nullptr);
  const uint64_t* const order = sorting_.order();
  Watch::for_each(size, [=](size_t at) { places[uint32_t(order[at])] = uint32_t(at); });
}

template class Ranking<double>;
template class Ranking<int64_t>;

}  // namespace exactile::rolling
