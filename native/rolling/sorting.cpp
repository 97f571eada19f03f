#include "rolling/sorting.hpp"

#include <cmath>

#include "exact/interpolate.hpp"
#include "rolling/series.hpp"
#include "runtime/watch.hpp"

namespace exactile::rolling {
namespace {

constexpr size_t kFewest = 20;  // values that are worth a radix sort
constexpr int kLongestDigit = 11;

uint64_t ordinal_of(double key) { return uint64_t(ordinal_of_double(key)); }
uint64_t ordinal_of(int64_t key) { return uint64_t(key); }

template <class Key>
void insertion_sort(Key* keys, uint64_t* order, size_t size) {
  for (size_t next = 1; next < size; ++next) {
    const Key key = keys[next];
    const uint64_t entry = order[next];
    size_t at = next;
    for (; at > 0 && key < keys[at - 1]; --at) keys[at] = keys[at - 1], order[at] = order[at - 1];
    keys[at] = key, order[at] = entry;
  }
}

// Sorts `order` by rough_key(index), of kDigits * digit_bits bits, which it puts in the high halves.
template <int kDigits, class RoughKey>
void radix_sort(uint64_t* order, uint64_t* spare, size_t size, int digit_bits, RoughKey rough_key) {
  uint32_t starts[kDigits][1 << kLongestDigit];
  const uint32_t mask = (1u << digit_bits) - 1;
  for (auto& counts : starts) std::fill_n(counts, mask + 1, 0);
  uint64_t *from = kDigits % 2 ? spare : order, *to = kDigits % 2 ? order : spare;
  Watch::for_each(size, [&, from](size_t at) {
    const uint32_t key = rough_key(at);
    from[at] = uint64_t(key) << 32 | uint32_t(order[at]);
    for (int digit = 0; digit < kDigits; ++digit) ++starts[digit][key >> digit * digit_bits & mask];
  });
  uint32_t totals[kDigits] = {};
  for (size_t value = 0; value <= mask; ++value) {
    for (int digit = 0; digit < kDigits; ++digit)
      totals[digit] += std::exchange(starts[digit][value], totals[digit]);
  }
  for (int digit = 0; digit < kDigits; ++digit, std::swap(from, to)) {
    uint32_t* const next = starts[digit];
    const int shift = 32 + digit * digit_bits;
    Watch::for_each(size, [=](size_t at) { to[next[from[at] >> shift & mask]++] = from[at]; });
  }
}

template <class Key>
Band<Key> range_of(const Key* keys, size_t size) {
  Key least[4], most[4];  // four apart, so that no step waits for the one before
  for (size_t way = 0; way < 4; ++way) least[way] = most[way] = keys[size - 1 - way];
  for (size_t at = 0; at + 4 <= size; at += 4) {
    for (size_t way = 0; way < 4; ++way) {
      least[way] = std::min(least[way], keys[at + way]), most[way] = std::max(most[way], keys[at + way]);
    }
  }
  return {*std::min_element(least, least + 4), *std::max_element(most, most + 4)};
}

}  // namespace

// A radix sort on a rough key, which places a value within the range, leaves few values out of order, and
// those among equal rough keys. Each such run is sorted likewise. The first key is linear in the value,
// which suits most data. Later ones are the ordinal's leading bits, so the depth is bounded.
template <class Key>
void Sorting<Key>::sort_range(size_t begin, size_t size, bool by_value) {
  Key* const keys = sorted_.data() + begin;
  uint64_t *const order = order_.data() + begin, *const spare = spare_.data() + begin;
  if (size < kFewest) return insertion_sort(keys, order, size);
  const Band<Key> range = range_of(keys, size);
  if (range.first == range.last) return;

  const int wanted_bits = int(std::bit_width(size)) + 7,
            digits = wanted_bits <= 2 * kLongestDigit + 1 ? 2 : 3;
  const int digit_bits = std::min((wanted_bits + digits - 1) / digits, kLongestDigit);
  const int bits = std::min(digits * digit_bits, 32);
  const auto sort_by = [&](auto rough_key) {
    if (digits == 2) return radix_sort<2>(order, spare, size, digit_bits, rough_key);
    radix_sort<3>(order, spare, size, digit_bits, rough_key);
  };
  const double scale = double((uint64_t(1) << bits) - 1) / (double(range.last) - double(range.first));
  if (by_value && std::isnormal(scale)) {
    sort_by([=](size_t at) { return uint32_t(int64_t((double(keys[at]) - double(range.first)) * scale)); });
  } else {
    const uint64_t least = ordinal_of(range.first);
    const int shift = std::max(int(std::bit_width(ordinal_of(range.last) - least)) - bits, 0);
    sort_by([=](size_t at) { return uint32_t((ordinal_of(keys[at]) - least) >> shift); });
  }

  const Key* const arrived = arrived_;
  Watch::for_each(size, [=](size_t at) { keys[at] = arrived[uint32_t(order[at])]; });
  for (size_t at = 1; at < size; ++at) {
    if (!(keys[at] < keys[at - 1])) continue;
    const uint64_t rough = order[at] >> 32;
    size_t first = at - 1;
    while (first > 0 && order[first - 1] >> 32 == rough) --first;
    while (at + 1 < size && order[at + 1] >> 32 == rough) ++at;
    sort_range(begin + first, at + 1 - first, false);
    Watch::spend(at - first);
    // The run's own rough keys could be mistaken for those of the next run.
    order[at] = rough << 32 | uint32_t(order[at]);
  }
}

template <class Key>
size_t Sorting<Key>::sort(const Key* keys, size_t count, const uint8_t* gaps) {
  Key* const sorted = sorted_.room(count + 1);
  uint64_t* const order = order_.room(count);
  spare_.room(count);
  size_t size = gaps ? 0 : count;
  if (gaps) {
    Watch::for_each(count, [&](size_t at) { sorted[size] = keys[at], order[size] = at, size += !gaps[at]; });
  } else {
    Watch::for_each(count, [=](size_t at) { sorted[at] = keys[at], order[at] = at; });
  }
  arrived_ = keys;
  if (!std::is_sorted(sorted, sorted + size)) sort_range(0, size, std::is_floating_point_v<Key>);
  sorted[size] = 0;
  return size_ = size;
}

template <class Key>
const uint32_t* Sorting<Key>::find_places(size_t count) {
  uint32_t* const places = places_.room(count + 1);
  if (size_ < count) std::fill_n(places, count, size_ + 1);
  places[count] = 0;
  Watch::for_each(size_, [=, order = order()](size_t at) { places[uint32_t(order[at])] = uint32_t(at); });
  return places;
}

template <class Key>
const uint32_t* Sorting<Key>::find_limits(unsigned tie_halves) {
  const Key* const keys = sorted();
  uint32_t* const limits = limits_.room(2 * size_ + 4);
  std::fill_n(limits + 2 * size_, 4, 0);
  for (size_t side = 0; side < 2; ++side) {
    const bool ends = tie_halves + side >= 2;
    uint32_t limit = 0;
    Watch::for_each(size_, [&, size = size_](size_t step) {
      const size_t at = ends ? size - 1 - step : step;
      limit = step && keys[at] == keys[ends ? at + 1 : at - 1] ? limit : uint32_t(at + ends);
      limits[2 * at + side] = limit;
    });
  }
  return limits;
}

template class Sorting<double>;
template class Sorting<int64_t>;

}  // namespace exactile::rolling
