#include "columns/wide_integers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "columns/keys.hpp"
#include "columns/wide_loops.hpp"
#include "runtime/key_table.hpp"
#include "runtime/system.hpp"
#include "runtime/threads.hpp"

namespace exactile::columns {
namespace {

constexpr size_t kBlock = 512, kRowsPerThread = 1 << 17, kLeastSampled = 1024;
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

// An integer at any address, as Arrow's may be.
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  i128 value;
  bool operator<(const Unaligned& other) const { return value < other.value; }
};

struct Range {
  i128 low = i128(u128(1) << 127), high = ~low;
};

// Some integers, of which `read` gives a stretch without its nulls. It may use `room` for that.
struct Integers {
  size_t rows, count;
  std::function<std::span<const Unaligned>(size_t begin, size_t rows, Unaligned* room)> read;
};

Integers in_memory(std::span<const Unaligned> all) {
  return {all.size(), all.size(),
          [all](size_t begin, size_t rows, Unaligned*) { return all.subspan(begin, rows); }};
}

std::vector<i128> select(const Integers& integers, std::span<const size_t> ranks);

// A range that very likely holds the integers between two shares of the way up, judging by a sample.
Range likely_range(const Integers& integers, double low, double high) {
  std::vector<Unaligned> sample;
  const size_t draws = size_t(std::cbrt(double(integers.rows) * double(integers.rows)) / 3);
  for (size_t draw = 1; draw <= draws; ++draw) {
    Unaligned room;
    for (const Unaligned integer : integers.read(mix(draw, kGoldenRatio) % integers.rows, 1, &room))
      sample.push_back(integer);
  }
  const double size = double(sample.size());
  const auto end = [&](double share, double side, i128 beyond) {
    const double place = share * size + side * (3.5 * std::sqrt(size * share * (1 - share)) + 2);
    return place >= 0 && place < size ? select(in_memory(sample), std::array{size_t(place)})[0] : beyond;
  };
  return {end(low, -1, Range().low), end(high, 1, Range().high)};
}

// How many integers lie below a range, and those in it.
struct Parted {
  size_t below = 0;
  std::vector<Unaligned> inside;
};

Parted part(const Integers& integers, const Range range) {
  const auto part_run = active<WideLoops>().part;
  std::vector<Parted> parts(threads_for(integers.rows, kRowsPerThread));
  for_chunks(integers.rows, 64 * kBlock, parts.size(), [&](size_t worker, size_t begin, size_t end) {
    Unaligned room[kBlock], kept[kBlock];
    for (; begin < end; begin += kBlock) {
      size_t below = 0, count = 0;
      std::span<const Unaligned> rest = integers.read(begin, std::min(kBlock, end - begin), room);
      for (; rest.size() >= WideLoops::kRun; rest = rest.subspan(WideLoops::kRun)) {
        for (uint64_t inside = part_run(rest.data(), range.low, range.high, below); inside;
             inside &= inside - 1)
          kept[count++] = rest[size_t(std::countr_zero(inside))];
      }
      for (const Unaligned& item : rest) {
        kept[count] = item;
        below += item.value < range.low;
        count += item.value >= range.low && item.value <= range.high;
      }
      parts[worker].below += below;
      parts[worker].inside.insert(parts[worker].inside.end(), kept, kept + count);
    }
  });
  Parted whole = std::move(parts[0]);
  for (const Parted& own : std::span(parts).subspan(1)) {
    whole.below += own.below;
    whole.inside.insert(whole.inside.end(), own.inside.begin(), own.inside.end());
  }
  return whole;
}

// For ranks that lie close together. A sample narrows the integers down, again and again while that helps.
std::vector<i128> select_close(const Integers& integers, std::vector<size_t> ranks) {
  const double count = double(integers.count);
  const Range likely = integers.rows < kLeastSampled ? Range()
                                                     : likely_range(integers, double(ranks.front()) / count,
                                                                    double(ranks.back()) / count);
  for (const Range range : {likely, Range()}) {
    auto [below, inside] = part(integers, range);
    if (ranks.front() < below || ranks.back() >= below + inside.size()) continue;
    if (range.low == range.high) return std::vector(ranks.size(), range.low);
    for (size_t& rank : ranks) rank -= below;
    if (inside.size() < integers.count / 2) return select(in_memory(inside), ranks);
    std::vector<i128> found;
    auto unsorted = inside.begin();
    for (const size_t rank : ranks) {
      const auto place = inside.begin() + ptrdiff_t(rank);
      std::nth_element(unsorted, place, inside.end());
      found.push_back(i128(place->value));
      unsorted = place;
    }
    return found;
  }
  throw std::invalid_argument("the column has fewer integers than the ranks need");
}

std::vector<i128> select(const Integers& integers, std::span<const size_t> ranks) {
  std::vector<i128> found;
  for (auto first = ranks.begin(), last = first; first != ranks.end(); first = last) {
    last = std::upper_bound(first, ranks.end(), *first + integers.count / 8);
    for (const i128 integer : select_close(integers, {first, last})) found.push_back(integer);
  }
  return found;
}

}  // namespace

std::vector<i128> integers_at(const ArrowColumn& column, size_t count, std::span<const size_t> ranks) {
  const auto read = [&](size_t begin, size_t rows, Unaligned* room) -> std::span<const Unaligned> {
    if (const char* const place = column.wide_in_place(begin, rows))
      return {reinterpret_cast<const Unaligned*>(place), rows};
    i128 block[kBlock];
    bool absent[kBlock];
    column.read_wide(begin, rows, block, absent);
    size_t kept = 0;
    for (size_t at = 0; at < rows; ++at) room[kept].value = block[at], kept += !absent[at];
    return {room, kept};
  };
  return select({column.size(), count, read}, ranks);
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
