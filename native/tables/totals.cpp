#include "tables/totals.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "exact/decimal.hpp"
#include "exact/powers.hpp"
#include "runtime/threads.hpp"
#include "tables/loops.hpp"

namespace exactile::tables {
namespace {

// digits * base**exponent, where the base is 10 for shortest decimals and otherwise 2.
struct Scaled {
  i128 digits;
  int exponent;
};

constexpr int kLowestExponent = -1074, kExponents = 2048;
constexpr size_t kBlock = TableLoops::kMostSummed;
constexpr uint64_t kHiddenBit = uint64_t{1} << 52;

inline Scaled binary(double value) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const int biased = bits >> 52 & 0x7FF;
  if (biased == 0x7FF) return {0, 0};
  const auto size = static_cast<int64_t>((bits & (kHiddenBit - 1)) | (biased ? kHiddenBit : 0));
  return {bits >> 63 ? -size : size, std::max(biased, 1) - 1075};
}

inline Scaled shortest(double value) {
  if (!std::isfinite(value)) return {0, 0};
  const Decimal decimal = padded_decimal(value);
  return {decimal.digits, decimal.exponent};
}

// Most text has few digits. Scaled by a power of ten to whole numbers under 10**15 that give their floats
// back, these are the shortest decimals, since no two decimals of 15 digits share a float.
bool add_short_decimals(const double* values, size_t size, double largest, auto add) {
  if (!(largest < 1e14)) return false;
  int places = 0;
  while (places < 19 && largest * kTens[places + 1] < 1e14) ++places;
  int64_t digits;
  if (!active<TableLoops>().sum_decimals(values, size, kTens[places], digits)) return false;
  add(Scaled{digits, -places});
  return true;
}

// It takes floats that are 0 or within about 2^48 of the largest, if that is of an everyday size.
bool add_similar_floats(const double* values, size_t size, double largest, auto add) {
  if (!(largest > 0x1p-900 && largest < 0x1p900)) return false;
  const int exponent = binary(largest).exponent + 3;
  int64_t coarse, fine;
  if (!active<TableLoops>().sum_floats(values, size, std::ldexp(1, exponent), coarse, fine)) return false;
  add(Scaled{coarse, exponent}), add(Scaled{fine, exponent - 51});
  return true;
}

template <Operand::Reading kReading>
using Stored = std::conditional_t<kReading == Operand::kSigned, int64_t,
                                  std::conditional_t<kReading == Operand::kUnsigned, uint64_t, double>>;

template <Operand::Reading kReading>
inline Scaled scaled(Stored<kReading> value) {
  if constexpr (kReading == Operand::kBinary) return binary(value);
  if constexpr (kReading == Operand::kShortestDecimal) return shortest(value);
  return {static_cast<i128>(value), 0};
}

Term term(size_t group, int twos, int tens, i128 sum) {
  return {static_cast<int64_t>(group), twos, tens, static_cast<int64_t>(sum >> 64),
          static_cast<int64_t>(sum)};
}

template <Operand::Reading kReading>
class Adder {
 public:
  using Value = Stored<kReading>;
  static constexpr bool kDecimal = kReading == Operand::kShortestDecimal;

  void add(size_t group, const Value* values, size_t size, Value& least, Value& greatest) {
    int first = kExponents, last = 0;
    i128* const bins = bins_.data();
    const auto add_part = [&](Scaled part) {
      const int bin = part.exponent - kLowestExponent;
      bins[bin] += part.digits;
      first = std::min(first, bin), last = std::max(last, bin);
    };
    least = greatest = values[0];
    if constexpr (std::is_integral_v<Value>) {
      Value low = values[0], high = values[0];
      i128 sum = 0;
      for (const Value value : std::span(values, size))
        low = std::min(low, value), high = std::max(high, value), sum += value;
      least = low, greatest = high;
      add_part({sum, 0});
    } else {
      for (size_t start = 0; start < size; start += kBlock) {
        const double* const block = values + start;
        const size_t count = std::min(kBlock, size - start);
        double low, high;
        active<TableLoops>().find_extremes(block, count, low, high);
        least = std::min(least, low), greatest = std::max(greatest, high);
        const double largest = std::max(-low, high);
        const bool is_added = kDecimal ? add_short_decimals(block, count, largest, add_part)
                                       : add_similar_floats(block, count, largest, add_part);
        for (size_t row = 0; !is_added && row < count; ++row) add_part(scaled<kReading>(block[row]));
      }
    }
    for (int bin = first; bin <= last; ++bin) {
      const int exponent = bin + kLowestExponent;
      if (bins[bin])
        terms.push_back(term(group, kDecimal ? 0 : exponent, kDecimal ? exponent : 0, bins[bin]));
      bins[bin] = 0;
    }
  }

  // A weight is a whole number or a shortest decimal, and is not negative.
  void add_weighted(size_t group, const Value* values, Operand weights, size_t begin, size_t end,
                    Value& least, Value& greatest) {
    // Each product is summed as two halves, so that no sum can overflow.
    std::unordered_map<int, std::pair<i128, i128>> sums;
    least = greatest = values[begin];
    for (size_t row = begin; row < end; ++row) {
      least = std::min(least, values[row]), greatest = std::max(greatest, values[row]);
      const Scaled part = scaled<kReading>(values[row]);
      const Scaled weight = weights.reading == Operand::kShortestDecimal
                                ? shortest(static_cast<const double*>(weights.data)[row])
                                : Scaled{static_cast<const int64_t*>(weights.data)[row], 0};
      const i128 product = part.digits * weight.digits;
      const int twos = kDecimal ? 0 : part.exponent, tens = weight.exponent + (kDecimal ? part.exponent : 0);
      auto& [low, high] = sums[(twos - kLowestExponent) * kExponents + tens - kLowestExponent];
      low += static_cast<uint64_t>(product), high += product >> 64;
    }
    for (const auto& [key, halves] : sums) {
      const int twos = key / kExponents + kLowestExponent, tens = key % kExponents + kLowestExponent;
      if (halves.first) terms.push_back(term(group, twos, tens, halves.first));
      if (halves.second) terms.push_back(term(group, twos + 64, tens, halves.second));
    }
  }

  std::vector<Term> terms;

 private:
  std::vector<i128> bins_ = std::vector<i128>(kExponents);
};

template <Operand::Reading kReading>
std::vector<Term> totals_of(const void* data, Operand weights, const std::vector<size_t>& ends, void* lows,
                            void* highs) {
  using Value = Stored<kReading>;
  const auto* values = static_cast<const Value*>(data);
  const size_t size = ends.back(), workers = threads_for(size, 1 << 17);

  // Each worker takes an equal share of the rows, so a group may have a part in several shares.
  struct Share {
    Adder<kReading> adder;
    size_t first_group = 0;
    std::vector<std::pair<Value, Value>> extremes;
  };
  std::vector<Share> shares(workers);
  run_workers(workers, [&](size_t worker) {
    Share& share = shares[worker];
    size_t begin = size * worker / workers;
    const size_t stop = size * (worker + 1) / workers;
    share.first_group = std::upper_bound(ends.begin(), ends.end(), begin) - ends.begin();
    for (size_t group = share.first_group; begin < stop; ++group) {
      const size_t end = std::min(ends[group], stop);
      auto& [low, high] = share.extremes.emplace_back();
      if (weights.data) {
        share.adder.add_weighted(group, values, weights, begin, end, low, high);
      } else {
        share.adder.add(group, values + begin, end - begin, low, high);
      }
      begin = end;
    }
  });

  std::vector<Term> terms;
  auto *least = static_cast<Value*>(lows), *greatest = static_cast<Value*>(highs);
  size_t started = 0;
  for (const Share& share : shares) {
    terms.insert(terms.end(), share.adder.terms.begin(), share.adder.terms.end());
    size_t group = share.first_group;
    for (const auto& [low, high] : share.extremes) {
      least[group] = group < started ? std::min(least[group], low) : low;
      greatest[group] = group < started ? std::max(greatest[group], high) : high;
      started = ++group;
    }
  }
  return terms;
}

}  // namespace

std::vector<Term> totals(Operand values, Operand weights, const std::vector<size_t>& ends, void* lows,
                         void* highs) {
  if (ends.empty()) return {};
  constexpr decltype(&totals_of<Operand::kSigned>) kByReading[] = {
      totals_of<Operand::kSigned>, totals_of<Operand::kUnsigned>, totals_of<Operand::kBinary>,
      totals_of<Operand::kShortestDecimal>};
  return kByReading[values.reading](values.data, weights, ends, lows, highs);
}

}  // namespace exactile::tables
