#include "rolling/answers.hpp"

#include <cmath>

#include "rolling/distance_sum.hpp"

namespace exactile::rolling {
namespace {

// The type that has keys for its ordinals, or for floats their values.
template <class Key>
ItemType type_of_keys(const ItemType& values) {
  const bool is_flipped = std::is_integral_v<Key> && values.kind == 'u';
  return ItemType(values.can_be_missing() || is_flipped ? values.kind : 'i', 8);
}

// As `Answers::distance`, or NaN. A float64 is over twice as long as a float32, so one difference of two of
// those may be rounded twice.
template <class Key>
double distance_in_floats(const Key (&keys)[4], bool is_single, bool narrow) {
  if (is_single) return std::abs(double(keys[2]) - double(keys[0]));
  // Of two values on either side of the median, each is measured from the first of them instead.
  const size_t apart = (keys[2] >= keys[1]) != (keys[3] >= keys[1]);
  return half_of_sum<double>({exact_sum(double(keys[2]), -double(keys[2 * apart])),
                              exact_sum(double(keys[3]), -double(keys[1 + apart]))},
                             narrow);
}

}  // namespace

template <class Key>
Answers<Key>::Answers(const Job& job, Outcome& outcome, size_t most_values)
    : job_(job),
      outcome_(outcome),
      plane_size_(job.size()),
      key_type_(type_of_keys<Key>(job.type)),
      interpolator_(key_type_, job.result_type.size, false) {
  for (const Quantile& quantile : job.quantiles) placings.emplace_back(job.definition, quantile, most_values);
}

template <class Key>
void Answers<Key>::put(size_t index, uint64_t bits) {
  if (job_.results) write_bits(bits, job_.result_type.size, job_.results + index * job_.result_type.size);
}

template <class Key>
bool Answers<Key>::put_unanswered(size_t index, int32_t count, bool defined) {
  if (count >= 0 && defined) return false;
  if (count >= 0 && job_.undefined_is_error) throw Undefined{{int64_t(index), count, {}}};
  const bool spoiled = count == kHoldsNan;
  const ItemType& type = job_.result_type;
  const uint64_t nan = type.can_be_missing() ? type.bits_of(type.lowest()) : 0;
  put(index, spoiled ? nan : job_.filler.value_or(nan));
  if (job_.states) job_.states[index] = spoiled ? kSpoiled : kLacking;
  return true;
}

template <class Key>
void Answers<Key>::put_too_few(size_t index, size_t size) {
  for (size_t plane = 0; plane < job_.planes(); ++plane) {
    for (size_t at = 0; at < size; ++at) put_unanswered(plane * plane_size_ + index + at, kTooFew, false);
  }
}

template <class Key>
int64_t Answers<Key>::ordinal(Key key) const {
  return key_type_.kind == 'f' ? ordinal_of_double(double(key)) : int64_t(key);
}

template <class Key>
[[gnu::always_inline]] inline void Answers<Key>::put_or_defer(size_t index, int32_t count, Rounded result,
                                                              std::span<const int64_t> neighbours) {
  if (result) return put(index, job_.result_type.bits_of(*result));
  Deferred& deferred = outcome_.deferred.emplace_back(Deferred{int64_t(index), count, {}});
  std::ranges::transform(neighbours, deferred.neighbours, [&](int64_t at) { return key_type_.bits_of(at); });
}

// The result's ordinal. Nothing where it is left to the caller, as a picked integer that would change is.
template <class Key>
[[gnu::always_inline]] inline Rounded Answers<Key>::between(int64_t lower, int64_t upper, Way way) const {
  if (key_type_.can_be_missing() || !job_.definition.picks()) return interpolator_(lower, upper, way);
  const i128 picked = key_type_.integer(lower);
  if (job_.result_type.kind != 'f') return int64_t(picked - job_.result_type.integer(0));
  if (std::is_integral_v<Key> && i128(double(picked)) != picked) return std::nullopt;
  return interpolator_(lower, upper, way);
}

// Writes the block's results with vectors, if their types allow. Returns whether it left any as NaN.
template <class Key>
std::optional<bool> Answers<Key>::blend(size_t plane, const Block& block, const Found<Key>& found) {
  if constexpr (std::is_floating_point_v<Key>) {
    const i128 bottom =
        found.upper == found.lower ? 0 : place(job_.definition, 1, job_.quantiles[plane]).denominator;
    if (!job_.results || bottom >= kShortDenominator) return std::nullopt;
    const auto with = [&]<class Result>(bool (*loop)(const double*, const double*, const double*, double,
                                                     size_t, Result*)) {
      Result* const results = reinterpret_cast<Result*>(job_.results) + plane * plane_size_ + block.index;
      return loop(found.lower, found.upper, found.tops, double(int64_t(bottom)), block.size, results);
    };
    if (job_.result_type == ItemType('f', 8)) return with(active_loops().blend_doubles);
    if (job_.result_type == ItemType('f', 4)) return with(active_loops().blend_floats);
  }
  return std::nullopt;
}

// Writes a block in which every window picks one of its integers or times. Returns false for any other.
template <class Key>
bool Answers<Key>::copy_picks(size_t plane, const Block& block, const Found<Key>& found) {
  if (!job_.results || job_.result_type.kind == 'f' || !block.complete || found.upper != found.lower)
    return false;
  const auto flip = uint64_t(-key_type_.integer(0));
  with_unsigned_type(job_.result_type.size, [&]<class Item>(Item) {
    using Whole = std::conditional_t<sizeof(Item) < 4, int32_t, int64_t>;  // vectors convert the narrow one
    Item* const results = reinterpret_cast<Item*>(job_.results) + plane * plane_size_ + block.index;
    std::transform(found.lower, found.lower + block.size, results,
                   [=](Key key) { return Item(Item(Whole(key)) ^ flip); });
  });
  return true;
}

template <class Key>
void Answers<Key>::put_quantile(size_t plane, const Block& block, const Found<Key>& found) {
  if (copy_picks(plane, block, found)) return;
  const std::optional<bool> left_nans = blend(plane, block, found);
  if (left_nans == false && block.complete) return;
  const size_t first = plane * plane_size_ + block.index;
  const auto settled = [&](size_t index) {
    if (!left_nans) return false;
    return job_.result_type.wide() ? !std::isnan(reinterpret_cast<const double*>(job_.results)[index])
                                   : !std::isnan(reinterpret_cast<const float*>(job_.results)[index]);
  };
  int32_t placed_count = -1;
  Place at{};
  for (size_t row = 0; row < block.size; ++row) {
    const int32_t count = block.counts[row];
    if (put_unanswered(first + row, count, found.tops[row] == found.tops[row]) || settled(first + row))
      continue;
    if (count != placed_count)
      at = place(job_.definition, uint64_t(placed_count = count), job_.quantiles[plane]);
    const int64_t ends[] = {ordinal(found.lower[row]),
                            ordinal((at.numerator ? found.upper : found.lower)[row])};
    const bool can = job_.results && at.is_short();
    put_or_defer(first + row, count, can ? between(ends[0], ends[1], at.way()) : std::nullopt, ends);
  }
}

template <class Key>
[[gnu::flatten]] void Answers<Key>::put_spread(const Block& block, const Found<Key>& first,
                                               const Found<Key>& second) {
  const int64_t bottom = int64_t(place(job_.definition, 1, job_.quantiles[0]).denominator);
  for (size_t row = 0; row < block.size; ++row) {
    const double low = first.tops[row], high = second.tops[row];
    if (put_unanswered(block.index + row, block.counts[row], low == low && high == high)) continue;
    const int64_t ends[] = {ordinal(first.lower[row]), ordinal((low ? first.upper : first.lower)[row]),
                            ordinal(second.lower[row]), ordinal((high ? second.upper : second.lower)[row])};
    // A constant type makes the sum of floats quicker.
    const auto range = [&](const ItemType& type) __attribute__((always_inline)) {
      put_or_defer(block.index + row, block.counts[row],
                   job_.results ? range_between(type, ends, {int64_t(low), bottom}, {int64_t(high), bottom},
                                                job_.result_type)
                                : std::nullopt,
                   ends);
    };
    key_type_.kind == 'f' ? range(ItemType('f', 8)) : range(key_type_);
  }
}

// The mean distance of the last two keys from the mean of the first two, as the result's ordinal.
template <class Key>
Rounded Answers<Key>::distance(const Key (&keys)[4]) const {
  if (std::isinf(double(keys[0])) || std::isinf(double(keys[1]))) return job_.result_type.lowest();
  Total total(key_type_);
  for (const Key key : {keys[2], keys[3]}) {
    const int64_t side = key >= keys[1] ? 1 : -1;
    total.add(ordinal(key), 2 * side).add(ordinal(keys[0]), -side).add(ordinal(keys[1]), -side);
  }
  return total.over(4, job_.result_type);
}

template <class Key>
void Answers<Key>::put_distances(const Block& block, const Found<Key>& middle, const Found<Key>& far) {
  const ItemType result = job_.result_type;
  const bool in_floats =
      std::is_floating_point_v<Key> && job_.results && result.kind == 'f' && result.size >= 4;
  for (size_t row = 0, index = block.index; row < block.size; ++row, ++index) {
    const bool answered = block.counts[row] >= 0 && middle.tops[row] == middle.tops[row];
    if (!answered && put_unanswered(index, block.counts[row], false)) continue;
    const Key keys[] = {middle.lower[row], middle.upper[row], far.lower[row], far.upper[row]};
    const double value = distance_in_floats(keys, middle.upper == middle.lower, !result.wide());
    if (in_floats & (value < 0x1p127) & std::isfinite(double(keys[0]) + double(keys[1]))) {
      put(index, result.wide() ? std::bit_cast<uint64_t>(value) : std::bit_cast<uint32_t>(float(value)));
      continue;
    }
    const int64_t ends[] = {ordinal(keys[0]), ordinal(keys[1]), ordinal(keys[2]), ordinal(keys[3])};
    put_or_defer(index, block.counts[row], job_.results ? distance(keys) : std::nullopt, ends);
  }
}

template <class Key>
void Answers<Key>::put_ranks(const Block& block, const uint32_t* rising_halves) {
  const RankRule rule = job_.rank_rule;
  const auto halves = [=](size_t row) {
    const int64_t from_least = rising_halves[row];
    return (rule.descending ? 2 * int64_t(block.counts[row]) - from_least : from_least) + rule.added_halves();
  };
  if (job_.results) {
    double* const results = reinterpret_cast<double*>(job_.results) + block.index;
    for (size_t row = 0; row < block.size; ++row) results[row] = rule.result(halves(row), block.counts[row]);
  }
  for (size_t row = 0, index = block.index; row < block.size; ++row, ++index) {
    const int32_t count = block.counts[row];
    if (count < 0) put_unanswered(index, count, true);
    if (count >= 0 && !job_.results) outcome_.deferred.push_back({int64_t(index), count, {halves(row)}});
  }
}

template class Answers<double>;
template class Answers<int64_t>;

}  // namespace exactile::rolling
