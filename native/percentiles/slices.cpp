#include "percentiles/slices.hpp"

#include <cmath>

#include "runtime/threads.hpp"

namespace exactile {
namespace {

std::optional<Rows> rows_beside(const View& values, const View& other) {
  if (!other) return std::nullopt;
  const intptr_t *shape = values.layout().shape, *own = other.layout().shape;
  require(std::equal(shape, shape + values.dimensions(), own, own + other.dimensions()),
          "a mask and weights need the shape of the values");
  return Rows(other);
}

// Copies the items at `rows`, after announcing them all, so that the cache misses overlap.
void gather(const Values& from, std::span<const size_t> rows, char* to) {
  for (const size_t row : rows) __builtin_prefetch(from.data + ptrdiff_t(row) * from.stride);
  with_unsigned_type(from.type.size, [&](auto item) {
    for (const size_t row : rows)
      std::memcpy(std::exchange(to, to + sizeof item), from.data + ptrdiff_t(row) * from.stride, sizeof item);
  });
}

}  // namespace

int Weights::exponent_for(double largest) {
  int exponent;
  std::frexp(largest, &exponent);
  return 62 - exponent;
}

void Weights::read_floats(size_t begin, size_t count, double* floats) const {
  require(values.type.kind == 'f' && values.type.size >= 4, "weights must be float32 or float64 here");
  if (values.type.wide()) {
    int64_t buffer[kBlock];
    std::memcpy(floats, values.items(begin, count, buffer), count * sizeof(double));
  } else {
    int32_t buffer[kBlock];
    float narrow[kBlock];
    std::memcpy(narrow, values.items(begin, count, buffer), count * sizeof(float));
    std::copy_n(narrow, count, floats);
  }
}

void Weights::read_units(size_t begin, size_t count, uint64_t* units) const {
  if (values.type.kind != 'f') {
    values.read_wide(begin, count, reinterpret_cast<int64_t*>(units));
    const uint64_t lowest =
        values.type.encoding() == Encoding::unsigned_integer ? uint64_t(values.type.lowest()) : 0;
    for (size_t at = 0; at < count; ++at) units[at] -= lowest;
    return;
  }
  double floats[kBlock];
  read_floats(begin, count, floats);
  const int power = exponent.value_or(0);
  const double first = std::ldexp(1.0, power / 2), second = std::ldexp(1.0, power - power / 2);
  const uint64_t rounding = exponent.has_value();
  for (size_t at = 0; at < count; ++at) {
    const double scaled = floats[at] * first * second;
    units[at] = floats[at] > 0 && scaled < 0x1p63 ? uint64_t(int64_t(scaled)) + rounding : 0;
  }
}

Slices::Slices(const View& values, const View& absent, const View& weights, std::optional<int> exponent,
               const View& offsets)
    : rows_(values),
      absent_(rows_beside(values, absent)),
      weights_(rows_beside(values, weights)),
      exponent_(exponent),
      count_(rows_.count()) {
  require(!absent || absent.kind() == 'b', "a mask must be of booleans");
  if (!offsets) return;
  const auto ends = offsets.items<const int64_t>();
  require(values.dimensions() == 1 && !ends.empty() && ends.front() >= 0 &&
              size_t(ends.back()) <= rows_.length() && std::is_sorted(ends.begin(), ends.end()),
          "offsets must ascend within the array");
  offsets_ = ends.data();
  count_ = ends.size() - 1;
}

template <class T>
Census read_present(const Slice& slice, T* ordinals, size_t most_threads) {
  const Values& values = slice.values;
  size_t size = values.size, lowest;
  if (slice.gaps) {
    size = slice.gaps.keep_present(0, size, values.items(0, size, ordinals), ordinals);
    lowest = active_loops<T>().encode(ordinals, size, values.type.encoding(), ordinals);
  } else if (most_threads == 1 || values.size < 2 * kItemsPerThread) {
    lowest = values.read(0, values.size, ordinals);
  } else {
    std::atomic<size_t> sum = 0;
    for_chunks(
        values.size, 64 * kBlock, threads_for(values.size, kItemsPerThread),
        [&](size_t, size_t begin, size_t end) { sum += values.read(begin, end - begin, ordinals + begin); });
    lowest = sum;
  }
  const size_t nans = values.type.can_be_missing() ? lowest : 0;
  return {size - nans, nans};
}

template Census read_present(const Slice&, int32_t*, size_t);
template Census read_present(const Slice&, int64_t*, size_t);

Sample::Sample(const Slice& source, size_t size, uint64_t seed, size_t run) : slice_(source) {
  require(size <= source.values.size, "a sample can't be larger than its source");
  const auto room_in = [size](Buffer<char>& buffer, const ItemType& type) {
    return Values(type, buffer.room(size * type.size), ptrdiff_t(type.size), size);
  };
  slice_.values = room_in(values_, source.values.type);
  if (source.weights) slice_.weights->values = room_in(weights_, source.weights->values.type);
  if (source.gaps) slice_.gaps = Gaps(room_in(absent_, ItemType('b', 1)));

  const double stretch = double(source.values.size) / double(size);
  size_t batch[64];
  for (size_t begin = 0; begin < size; begin += std::size(batch)) {
    const std::span rows(batch, std::min(std::size(batch), size - begin));
    for (size_t at = 0; at < rows.size(); at += run) {
      const double within = double(int64_t(scramble(seed + begin + at) >> 11)) * 0x1p-53 * double(run);
      const size_t first = size_t(int64_t((double(int64_t(begin + at)) + within) * stretch));
      for (size_t next = 0; next < run && at + next < rows.size(); ++next)
        rows[at + next] = std::min(first + next, source.values.size - 1);
    }
    gather(source.values, rows, values_.data() + begin * source.values.type.size);
    if (source.weights)
      gather(source.weights->values, rows, weights_.data() + begin * source.weights->values.type.size);
    for (size_t at = 0; source.gaps && at < rows.size(); ++at)
      absent_.data()[begin + at] = !source.gaps.present(rows[at]);
  }
}

}  // namespace exactile
