// Reading numbers with a cell in each lane of a vector, and adding them up.
#pragma once

#include "tables/states.hpp"
#include "tables/text_loops.hpp"

namespace exactile::tables {
namespace {

using Reals = Ops::Vector;
using Mask = Bits<Reals>;
using Words = VectorOf<uint64_t, Ops::kBytes>;

// Adding this leaves the nearest whole number in the low bits of the sum.
constexpr double kRounder = 0x1.8p52;

int64_t bits_in(double value) { return __builtin_bit_cast(int64_t, value); }

// Each byte is from 0 to 9, and the lowest is the first digit. Neighbours join, in three rounds.
Reals value_of_digits(Words digits) {
  const auto twos = VectorOf<uint16_t, Ops::kBytes>(digits) * (10 << 8 | 1) >> 8;
  const auto fours = VectorOf<uint32_t, Ops::kBytes>(twos) * (100 << 16 | 1) >> 16;
  const Words eights = (Words(fours * 10'000) & UINT32_MAX) + (Words(fours) >> 32);
  return Reals(eights | uint64_t(bits_in(0x1p52))) - 0x1p52;
}

// Takes the words of some cells, from first to last.
struct DigitReader {
  const NumberBlock& block;
  const size_t at;
  const char mark;
  Mask is_negative{}, has_mark{}, is_uncommon{};
  Reals divisor{};  // ten to the count of decimal places
  Reals shift{};    // ten to the count of digits in the word just read

  Reals operator()(size_t word) {
    const Bytes bytes = own_bytes(word);
    const Words marks = Words(bytes == uint8_t(mark ^ '0')), digits = Words(bytes);
    const Words first_mark = marks & -marks, before = first_mark - 1, after = -(first_mark << 8);
    const Mask is_here = marks != 0;
    is_uncommon |= (((Words(bytes > 9) ^ marks) | (marks & after)) != 0) | (is_here & has_mark);
    divisor = has_mark ? divisor * 1e8 : value_of_digits(after & 0x0909090909090909) + 1;
    shift = is_here ? Reals{} + 1e7 : Reals{} + 1e8;
    has_mark |= is_here;
    return value_of_digits(is_here ? (digits & before) << 8 | (digits & after) : digits);
  }

  Mask sizes() const { return vector_at<Mask>(block.sizes + at); }

  // Digits become their values. What precedes a cell becomes 0, as does a minus sign that starts it.
  Bytes own_bytes(size_t word) {
    const Words bytes = Words(vector_at<Bytes>(block.words[word] + at) ^ '0');
    const Mask gap = 8 * (int64_t(8 * word + 8) - sizes());
    const Words from_start = bytes >> Words(gap & 56);
    const Mask has_sign = (Words(gap) < 64) & ((from_start & 0xFF) == ('-' ^ '0'));
    is_negative |= has_sign;
    const Words own = (has_sign ? from_start & ~0xFF : from_start) << Words(gap & 56);
    return Bytes(gap < 0 ? bytes : gap < 64 ? own : Words{});
  }
};

// Up to 24 digits don't fit one double, so the quotient is a pair. A close call is left to the full parser.
Reals read_long(DigitReader& read) {
  const Reals first = read(2), second = read(1);
  const Reals upper = first * read.shift + second, last = read(0);
  const Pair<Reals> shifted = Ops::product(upper, read.shift);
  const Pair<Reals> digits = exact_sum(shifted.hi, shifted.lo + last);
  const auto [hi, lo] = quotient(digits, {read.divisor, Reals{}}, Ops::product);
  // The remainder of that division is exact, so only two roundings have moved `lo`.
  const Reals real = hi + lo * (1 - 0x1p-40);
  read.is_uncommon |= (upper >= 0x1p53) | (read.divisor > 1e22) | (real != hi + lo * (1 + 0x1p-40));
  read.is_uncommon |= (real >= 0x1p51) | ((real + kRounder - kRounder == real) & (lo != 0));
  read.is_uncommon |= read.sizes() > int64_t{NumberBlock::kBytes};
  return real;
}

// Two short loops, unlike one long one, let the processor overlap many steps of each.
void read_numbers(NumberBlock& block, size_t count, char mark) {
  static_assert(kUncommon == uint8_t(-1), "a mask that is set narrows to it");
  struct {
    Reals number, divisor;
    Mask is_negative, digit_count, state;
  } parts[NumberBlock::kCells / Ops::kLanes];
  for (size_t at = 0; at < count; at += Ops::kLanes) {
    DigitReader read{block, at, mark};
    const Reals number = block.is_long ? read_long(read) : read(0);
    const Mask digit_count = read.sizes() + read.is_negative + read.has_mark;  // a mask is -1
    const Mask state = (read.has_mark & int64_t{kMarked}) | read.is_uncommon | (digit_count <= 0);
    parts[at / Ops::kLanes] = {number, read.divisor, read.is_negative, digit_count, state};
  }
  const Mask if_grouped = Mask{} + int64_t{state_of_three_after(mark)};
  for (size_t at = 0; at < count; at += Ops::kLanes) {
    const auto& [number, divisor, is_negative, digit_count, state] = parts[at / Ops::kLanes];
    const Reals magnitude = block.is_long ? number : number / divisor;
    const Reals real = is_negative ? 0 - magnitude : magnitude;  // unlike -magnitude, it is never -0
    // A thousands separator has three digits after it, and up to three before it that don't start with 0.
    const Mask needed_digits = 4 - (magnitude >= 10) - (magnitude >= 100);  // a mask is -1
    const Mask may_group =
        (state > 0) & (divisor == 1000) & (magnitude >= 1) & (digit_count == needed_digits);
    const auto narrow =
        __builtin_convertvector(may_group ? if_grouped : state, VectorOf<uint8_t, Ops::kLanes>);
    std::memcpy(block.reals + at, &real, sizeof real);
    std::memcpy(block.states + at, &narrow, sizeof narrow);
  }
}

void find_extremes(const double* values, size_t size, double& low, double& high) {
  Reals lows, highs;
  for (size_t lane = 0; lane < Ops::kLanes; ++lane) lows[lane] = highs[lane] = values[0];
  size_t row = 0;
  for (; row + 2 * Ops::kLanes <= size; row += 2 * Ops::kLanes) {
    const Reals one = vector_at<Reals>(values + row), other = vector_at<Reals>(values + row + Ops::kLanes);
    lows = Ops::min(lows, Ops::min(one, other)), highs = Ops::max(highs, Ops::max(one, other));
  }
  double least = values[0], greatest = values[0];
  const auto widen_to = [&](double lower, double higher) {
    least = lower < least ? lower : least, greatest = higher > greatest ? higher : greatest;
  };
  for (size_t lane = 0; row && lane < Ops::kLanes; ++lane) widen_to(lows[lane], highs[lane]);
  for (; row < size; ++row) widen_to(values[row], values[row]);
  low = least, high = greatest;
}

// The compiler makes vectors of these two, since it may reorder sums of integers.
bool sum_decimals(const double* values, size_t size, double scale, int64_t& sum) {
  int64_t digits = 0, differences = 0;
  for (size_t row = 0; row < size; ++row) {
    const double rounded = values[row] * scale + kRounder;
    digits += bits_in(rounded) - bits_in(kRounder);
    differences |= bits_in((rounded - kRounder) / scale - values[row]);
  }
  sum = digits;
  return differences == 0;
}

bool sum_floats(const double* values, size_t size, double unit, int64_t& coarse, int64_t& fine) {
  const double to_coarse = kRounder * unit, to_fine = to_coarse * 0x1p-51;
  int64_t coarse_sum = 0, fine_sum = 0, differences = 0;
  for (size_t row = 0; row < size; ++row) {
    const double rounded = values[row] + to_coarse, rest = values[row] - (rounded - to_coarse);
    const double rounded_rest = rest + to_fine;
    coarse_sum += bits_in(rounded) - bits_in(to_coarse);
    fine_sum += bits_in(rounded_rest) - bits_in(to_fine);
    differences |= bits_in((rounded_rest - to_fine) - rest);
  }
  coarse = coarse_sum, fine = fine_sum;
  return differences == 0;
}

}  // namespace
}  // namespace exactile::tables
