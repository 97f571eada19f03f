#include <algorithm>
#include <bit>
#include <charconv>
#include <limits>

#include "tables/parse.hpp"
#include "tables/powers.hpp"

namespace exactile::tables {
namespace {

constexpr uint64_t kExactLimit = uint64_t{1} << 53;

struct Number {
  State state = kBad;
  bool whole = true;
  int64_t integer = 0;
  double real = 0;
};

Number of_integer(uint64_t size, bool negative, State state) {
  const auto integer = static_cast<int64_t>(negative ? 0 - size : size);
  return {size > kExactLimit ? kLargeInteger : state, true, integer, static_cast<double>(integer)};
}

// The float nearest to digits / 10**places, for places up to 19.
double quotient(uint64_t digits, int places) {
  if (digits <= kExactLimit) return static_cast<double>(static_cast<int64_t>(digits)) / kTens[places];
  // A quotient of 62 or 63 bits, made odd if inexact, rounds to 53 bits as the true one does.
  const uint64_t divisor = kFives[places];
  const int shift = 62 + std::countl_zero(digits) - std::countl_zero(divisor);
  if (shift < 0) return static_cast<double>(digits);
  const unsigned __int128 dividend = static_cast<unsigned __int128>(digits) << shift;
  const auto ratio = static_cast<uint64_t>(dividend / divisor);
  const bool inexact = ratio * divisor != static_cast<uint64_t>(dividend);
  const auto scale = std::bit_cast<double>(static_cast<uint64_t>(1023 - shift - places) << 52);
  return static_cast<double>(static_cast<int64_t>(ratio | inexact)) * scale;
}

// Whether all of the next eight bytes are digits; if so, appends them to `digits`.
bool eight_digits(const char* at, uint64_t& digits) {
  if constexpr (std::endian::native != std::endian::little) return false;
  uint64_t bytes;
  std::memcpy(&bytes, at, 8);
  bytes ^= 0x3030303030303030;
  if ((bytes | (bytes + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0) return false;
  bytes = (bytes * 10 + (bytes >> 8)) & 0x00FF00FF00FF00FF;
  bytes = (bytes * 100 + (bytes >> 16)) & 0x0000FFFF0000FFFF;
  digits = digits * 100000000 + ((bytes * 10000 + (bytes >> 32)) & 0xFFFFFFFF);
  return true;
}

State state_of_three_after(char separator) { return separator == ',' ? kEitherComma : kEitherPoint; }

// Most cells: up to 19 digits, with at most a minus sign and the decimal mark.
inline bool parse_common(Text cell, char mark, Number& number) {
  const char *at = cell.data(), *const end = at + cell.size();
  const bool negative = at < end && *at == '-';
  const char* const start = at += negative;
  uint64_t digits = 0;
  for (; at < end && is_digit(*at); ++at) digits = digits * 10 + (*at - '0');
  const auto before = at - start;
  if (before == 0 || before > 18) return false;
  if (at == end) return number = of_integer(digits, negative, kPlain), true;

  const auto places = end - at - 1;
  if (*at++ != mark || places == 0 || places + (digits ? before : 0) > 19) return false;
  const uint64_t units = digits;
  while (end - at >= 8 && eight_digits(at, digits)) at += 8;
  for (; at < end && is_digit(*at); ++at) digits = digits * 10 + (*at - '0');
  if (at != end) return false;
  const State state = places == 3 && before <= 3 && *start != '0' ? state_of_three_after(mark) : kMarked;
  if (digits == (units * kFives[places]) << places) return number = of_integer(units, negative, state), true;
  const double size = quotient(digits, static_cast<int>(places));
  number = {state, false, 0, negative ? -size : size};
  return true;
}

bool consume(Text& text, Text prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

Text consume_digits(Text& text) {
  const Text digits = text.substr(0, std::find_if_not(text.begin(), text.end(), is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

// Every other spelling: signs, thousands separators, exponents, long digits and infinities.
Number parse_rare(Text cell, char mark, bool spaced, std::string& plain) {
  constexpr Text kNoBreakSpace = "\xC2\xA0", kMinus = "\xE2\x88\x92";
  while (consume(cell, kNoBreakSpace)) cell = trim(cell);
  while (cell.ends_with(kNoBreakSpace)) cell = trim(cell.substr(0, cell.size() - kNoBreakSpace.size()));
  const bool negative = consume(cell, "-") || consume(cell, kMinus);
  if (!negative) consume(cell, "+");
  const double sign = negative ? -1 : 1;
  if (spells(cell, "inf") || spells(cell, "infinity"))
    return {kPlain, false, 0, sign * std::numeric_limits<double>::infinity()};

  const char other = mark == '.' ? ',' : '.';
  State state = kPlain;
  plain = consume_digits(cell);
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain[0] != '0';
  const Text separators[] = {{&other, 1},    " ",           "'", kNoBreakSpace, "\xE2\x80\xAF",
                             "\xE2\x80\x89", "\xE2\x80\x99"};
  for (const Text separator : separators) {
    if (!may_group || !cell.starts_with(separator) || (separator == " " && !spaced)) continue;
    int groups = 0;
    for (; consume(cell, separator); ++groups) {
      const Text group = consume_digits(cell);
      if (group.size() != 3) return {};
      plain += group;
    }
    if (separator[0] == other) state = groups == 1 && cell.empty() ? state_of_three_after(other) : kMarked;
    break;
  }

  const size_t before = plain.size();
  Text fraction;
  if (consume(cell, {&mark, 1})) {
    fraction = consume_digits(cell);
    const bool either = may_group && before <= 3 && fraction.size() == 3 && cell.empty();
    state = either ? state_of_three_after(mark) : kMarked;
  }
  plain += fraction;
  if (plain.empty()) return {};

  int64_t exponent = 0;
  const bool scientific = consume(cell, "e") || consume(cell, "E");
  if (scientific) {
    const bool down = consume(cell, "-");
    if (!down) consume(cell, "+");
    const Text digits = consume_digits(cell);
    if (digits.empty()) return {};
    for (const char digit : digits)
      exponent = std::min<int64_t>(exponent * 10 + (digit - '0'), 1'000'000'000);
    if (down) exponent = -exponent;
  }
  if (!cell.empty()) return {};

  // From here the number is `plain`, with no zero at either end, times 10**exponent.
  exponent -= static_cast<int64_t>(fraction.size());
  for (; !plain.empty() && plain.back() == '0'; ++exponent) plain.pop_back();
  if (plain.empty()) return of_integer(0, false, state);
  plain.erase(0, plain.find_first_not_of('0'));
  const int64_t length = static_cast<int64_t>(plain.size()) + exponent;
  if (exponent >= 0 && length <= 19) {
    uint64_t size = 0;
    for (const char digit : plain) size = size * 10 + (digit - '0');
    size = size * kFives[exponent] << exponent;
    // A program that writes 1.5e+18 among its decimals is writing floats.
    if (size <= (scientific ? kExactLimit : uint64_t{INT64_MAX} + negative))
      return of_integer(size, negative, state);
  }
  plain += 'e';
  plain += std::to_string(exponent);
  double size = 0;
  if (std::from_chars(plain.data(), plain.data() + plain.size(), size).ec != std::errc{} && length > 0)
    return {};
  return {state, false, 0, sign * size};
}

}  // namespace

Parsed parse_numbers(const Cells& cells, char mark, bool spaced, const Missing& missing, int64_t* values,
                     uint8_t* states) {
  Parsed parsed;
  std::string scratch;
  const bool numeric_words = std::any_of(
      missing.words.begin(), missing.words.end(),
      [&](const std::string& word) { return parse_rare(word, mark, spaced, scratch).state != kBad; });
  const Text* items = cells.items.data();
  for (size_t row = 0, size = cells.items.size(); row < size; ++row) {
    Number number;
    if (numeric_words || !parse_common(items[row], mark, number))
      number = missing(items[row]) ? Number{kMissing} : parse_rare(items[row], mark, spaced, scratch);
    if (parsed.whole && !number.whole) {
      for (size_t i = 0; i < row; ++i) values[i] = std::bit_cast<int64_t>(static_cast<double>(values[i]));
      parsed.whole = false;
    }
    values[row] = parsed.whole ? number.integer : std::bit_cast<int64_t>(number.real);
    states[row] = number.state;
    parsed.seen |= 1u << number.state;
  }
  return parsed;
}

}  // namespace exactile::tables
