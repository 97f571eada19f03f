#include "columns/wide_integers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "columns/keys.hpp"
#include "runtime/key_table.hpp"
#include "runtime/system.hpp"
#include "runtime/threads.hpp"

namespace exactile::columns {
namespace {

constexpr size_t kBlock = 512, kRowsPerThread = 1 << 17, kSampleSize = 4096;
constexpr int kLargestPower = 19;  // an int64 times 10**19 fits in 128 bits
constexpr int kMantissaBits = 48, kTieBits = 8;

i128 power(i128 base, int exponent) { return exponent ? base * power(base, exponent - 1) : 1; }

// Divides every integer by 10**k. Returns the first whose quotient is not whole or not an int64.
std::optional<i128> divide(const ArrowColumn& column, int k, std::span<int64_t> codes,
                           std::span<bool> absent) {
  // An exact division is a shift, and a product with the inverse of the odd part modulo 2**64.
  const i128 divisor = power(10, k);
  const uint64_t odd = uint64_t(power(5, k));
  uint64_t inverse = odd;
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  i128 block[kBlock];
  for (size_t begin = 0; begin < codes.size(); begin += kBlock) {
    const size_t count = std::min(kBlock, codes.size() - begin);
    column.read_wide(begin, count, block, &absent[begin]);
    for (size_t at = 0; at < count; ++at) {
      const int64_t quotient = int64_t(uint64_t(block[at] >> k) * inverse);
      if (quotient * divisor != block[at] || quotient == INT64_MIN) return block[at];
      codes[begin + at] = quotient;
    }
  }
  return std::nullopt;
}

std::optional<int> divide_by_power_of_ten(const ArrowColumn& column, std::span<int64_t> codes,
                                          std::span<bool> absent) {
  if (!divide(column, 0, codes, absent)) return 0;
  for (int k = kLargestPower; k > 0;) {
    const std::optional<i128> misfit = divide(column, k, codes, absent);
    if (!misfit) return k;
    if (*misfit % power(10, k) == 0) break;  // too large, and a smaller power makes it larger still
    while (*misfit % power(10, k) != 0) --k;
  }
  return std::nullopt;
}

// The integer cut short as a float is, to a shift and the leading bits. This never reverses an order.
int64_t rough_code(i128 integer) {
  const int64_t sign = int64_t(integer >> 127);
  const uint64_t high = uint64_t(int64_t(integer >> 64) ^ sign), low = uint64_t(int64_t(integer) ^ sign);
  const int shift = high ? 64 - kMantissaBits + std::bit_width(high) : std::bit_width(low >> kMantissaBits);
  const int64_t leading = int64_t((u128(high) << 64 | low) >> shift);
  return ((int64_t(shift) << (kMantissaBits - 1)) + leading) ^ sign;
}

// The rows whose code may be another row's too. Each code marks three bits of one word in a filter, and
// a row whose bits were already marked puts its code into a second, far emptier filter.
std::vector<size_t> rows_that_may_tie(std::span<const int64_t> codes, std::span<const bool> absent) {
  const size_t words = std::bit_ceil(codes.size() / 8 + 1);
  std::vector<uint64_t> seen(words), repeated(words / 2 + 1);
  const auto bits = [](uint64_t hash) {
    return 1ull << (hash >> 58) | 1ull << (hash >> 52 & 63) | 1ull << (hash >> 46 & 63);
  };
  const auto hash_of = [&](size_t row) { return mix(uint64_t(codes[row]), kGoldenRatio); };
  for (size_t row = 0; row < codes.size(); ++row) {
    const uint64_t hash = hash_of(row), marks = bits(hash), word = hash & (words - 1);
    if ((seen[word] & marks) == marks) repeated[word / 2] |= marks;
    seen[word] |= marks;
  }
  std::vector<size_t> rows;
  for (size_t row = 0; row < codes.size(); ++row) {
    const uint64_t hash = hash_of(row), marks = bits(hash);
    if ((repeated[(hash & (words - 1)) / 2] & marks) == marks && !absent[row]) rows.push_back(row);
  }
  return rows;
}

// The rank of each of these rows among their distinct integers.
std::vector<int32_t> rank_rows(const ArrowColumn& column, const std::vector<size_t>& rows) {
  std::vector<std::array<uint64_t, 2>> spelled(rows.size());  // bytes that order as the integers do
  for (size_t at = 0; at < rows.size(); ++at) {
    i128 integer;
    bool absent;
    column.read_wide(rows[at], 1, &integer, &absent);
    spelled[at] = {__builtin_bswap64(uint64_t(integer >> 64) ^ 1ull << 63),
                   __builtin_bswap64(uint64_t(integer))};
  }
  const auto read = [&](size_t begin, size_t count, std::string_view* texts, bool*) {
    for (size_t at = 0; at < count; ++at)
      texts[at] = {reinterpret_cast<const char*>(&spelled[begin + at]), 16};
  };
  std::vector<int32_t> ranks(rows.size());
  code_texts(read, TextOrder::kBytes, workers_for_keys(rows.size()), ranks);
  return ranks;
}

// Tells apart, in the low bits, the distinct integers that share a rough code. False if too many do.
bool break_ties(const ArrowColumn& column, std::span<int64_t> codes, std::span<const bool> absent) {
  const std::vector<size_t> rows = rows_that_may_tie(codes, absent);
  const std::vector<int32_t> ranks = rank_rows(column, rows);
  std::vector<int64_t> by_rank(rows.empty() ? 0 : size_t(*std::max_element(ranks.begin(), ranks.end())) + 1);
  for (size_t at = 0; at < rows.size(); ++at) by_rank[ranks[at]] = codes[rows[at]];
  for (size_t rank = 1; rank < by_rank.size(); ++rank) {
    if (by_rank[rank] > by_rank[rank - 1]) continue;
    if (by_rank[rank - 1] + 1 - by_rank[rank] == 1 << kTieBits) return false;
    by_rank[rank] = by_rank[rank - 1] + 1;
  }
  for (size_t at = 0; at < rows.size(); ++at) codes[rows[at]] = by_rank[ranks[at]];
  return true;
}

struct Range {
  i128 low = i128(u128(1) << 127), high = ~low;
};

// A range that very likely holds the integer this share of the way up, judging by a sample.
Range likely_range(const ArrowColumn& column, double share) {
  std::vector<i128> sample;
  for (size_t draw = 1; draw <= std::min(kSampleSize, column.size() / 16); ++draw) {
    i128 integer;
    bool absent;
    column.read_wide(mix(draw, kGoldenRatio) % column.size(), 1, &integer, &absent);
    if (!absent) sample.push_back(integer);
  }
  const double size = double(sample.size()), reach = 4 * std::sqrt(size * share * (1 - share)) + 2;
  const auto at = [&](double place) {
    std::nth_element(sample.begin(), sample.begin() + ptrdiff_t(place), sample.end());
    return sample[size_t(place)];
  };
  Range range;
  if (share * size - reach >= 0) range.low = at(share * size - reach);
  if (share * size + reach < size) range.high = at(share * size + reach);
  return range;
}

// How many integers lie below a range and on its low end, and the others in it.
struct Parted {
  size_t below = 0, lowest = 0;
  std::vector<i128> inside;
};

// Adds the integers that are not absent. Those in the range are few, so that branch is well predicted.
template <bool kAnyAbsent>
void part_block(const char* integers, const bool* absent, size_t count, const Range range, Parted& parted) {
  const u128 width = u128(range.high) - u128(range.low);
  size_t below = 0;
  for (size_t at = 0; at < count; ++at) {
    if (kAnyAbsent && absent[at]) continue;
    i128 integer;
    std::memcpy(&integer, integers + at * sizeof integer, sizeof integer);
    below += integer < range.low;
    if (u128(integer) - u128(range.low) <= width) [[unlikely]] {
      if (integer == range.low)
        ++parted.lowest;
      else
        parted.inside.push_back(integer);
    }
  }
  parted.below += below;
}

Parted part(const ArrowColumn& column, Range range) {
  std::vector<Parted> parts(threads_for(column.size(), kRowsPerThread));
  for_chunks(column.size(), 64 * kBlock, parts.size(), [&](size_t worker, size_t begin, size_t end) {
    Parted own = std::move(parts[worker]);  // away from the other workers' cache lines
    if (const char* const integers = column.wide_in_place(begin, end - begin)) {
      part_block<false>(integers, nullptr, end - begin, range, own);
    } else {
      i128 block[kBlock];
      bool absent[kBlock];
      for (; begin < end; begin += kBlock) {
        const size_t count = std::min(kBlock, end - begin);
        column.read_wide(begin, count, block, absent);
        part_block<true>(reinterpret_cast<const char*>(block), absent, count, range, own);
      }
    }
    parts[worker] = std::move(own);
  });
  Parted whole = std::move(parts[0]);
  for (const Parted& own : std::span(parts).subspan(1)) {
    whole.below += own.below;
    whole.lowest += own.lowest;
    whole.inside.insert(whole.inside.end(), own.inside.begin(), own.inside.end());
  }
  return whole;
}

}  // namespace

std::array<i128, 2> neighbours_at(const ArrowColumn& column, size_t count, size_t rank) {
  const size_t next = std::min(rank + 1, count - 1);
  for (const Range range : {likely_range(column, double(rank) / double(count)), Range()}) {
    auto [below, lowest, inside] = part(column, range);
    if (rank < below || next >= below + lowest + inside.size()) continue;
    const size_t first = below + lowest;
    if (next < first) return {range.low, range.low};
    const auto upper = inside.begin() + ptrdiff_t(next - first);
    std::nth_element(inside.begin(), upper, inside.end());
    if (rank == next) return {*upper, *upper};
    return {rank < first ? range.low : *std::max_element(inside.begin(), upper), *upper};
  }
  throw std::invalid_argument("the column has fewer integers than the rank needs");
}

std::optional<int> narrow_integers(const ArrowColumn& column, std::span<int64_t> codes,
                                   std::span<bool> absent) {
  if (const std::optional<int> k = divide_by_power_of_ten(column, codes, absent)) return k;
  const auto convert = [&](size_t, size_t begin, size_t end) {
    i128 block[kBlock];
    for (; begin < end; begin += kBlock) {
      const size_t count = std::min(kBlock, end - begin);
      column.read_wide(begin, count, block, &absent[begin]);
      for (size_t at = 0; at < count; ++at) codes[begin + at] = rough_code(block[at]) * (1 << kTieBits);
    }
  };
  for_chunks(codes.size(), 64 * kBlock, threads_for(codes.size(), kRowsPerThread), convert);
  if (!break_ties(column, codes, absent)) {
    std::vector<size_t> all(codes.size());
    std::iota(all.begin(), all.end(), size_t(0));
    const std::vector<int32_t> ranks = rank_rows(column, all);
    std::copy(ranks.begin(), ranks.end(), codes.begin());
  }
  return std::nullopt;
}

}  // namespace exactile::columns
