#include <limits>
#include <span>

#include "tables/bytes.hpp"
#include "tables/decimals.hpp"

namespace exactile::tables {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t in_each_byte(uint8_t byte) { return byte * uint64_t{0x0101010101010101}; }

// A text of 1 to 8 bytes at the high end of a word, with '0' before it.
inline uint64_t word_of(const char* at, size_t size) {
  const size_t gap = 8 * (8 - size);
  const auto byte = [&](size_t i) { return uint64_t{uint8_t(at[i])} << 8 * i; };
  const uint64_t word =
      size >= 4 ? uint64_t{load<uint32_t>(at)} << gap | uint64_t{load<uint32_t>(at + size - 4)} << 32
                : (byte(0) | byte(size / 2) | byte(size - 1)) << gap;
  return word | (in_each_byte('0') >> 1 >> (63 - gap));
}

// Has bits in the bytes that are no digits, and in none before the first of them.
inline uint64_t non_digits(uint64_t word) {
  word ^= in_each_byte('0');
  return (word | (word + in_each_byte(6))) & in_each_byte(0xF0);
}

inline uint64_t value_of_digits(uint64_t word) {
  word = (word & in_each_byte(0x0F)) * (10 << 8 | 1) >> 8;
  word = (word & 0x00FF00FF00FF00FF) * (100 << 16 | 1) >> 16;
  return (word & 0x0000FFFF0000FFFF) * (uint64_t{10000} << 32 | 1) >> 32;
}

// What is known of a cell's decimal places, other than their count.
constexpr uint8_t kNoMark = 0xFE, kUncommon = 0xFF;

// The first eight bytes of a cell, without its minus sign and its decimal mark.
inline uint8_t read_head(Text cell, char mark, uint64_t& word) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const size_t size = cell.size(), head = std::min<size_t>(size, 8);
  if (size == 0 || cell[0] == mark) return kUncommon;
  word = word_of(cell.data(), head);
  const uint64_t others = non_digits(word);
  if (!others) return size <= 18 ? kNoMark : kUncommon;
  const int shift = std::countr_zero(others) & 56;
  if (others >> shift >> 8 || char(word >> shift) != mark) return kUncommon;
  const uint64_t before = (uint64_t{1} << shift) - 1;
  word = (word & before) << 8 | (word & ~before << 8);
  const size_t places = size - head + 7 - shift / 8;
  return size <= 20 || (size == 21 && cell[0] == '0') ? places : kUncommon;
}

// Appends the digits after the first eight bytes. Gives false if there is anything else.
inline bool read_tail(Text cell, uint64_t& digits) {
  const char* const end = cell.data() + cell.size();
  size_t rest = cell.size() - 8 - (cell[0] == '-');
  if (rest == 0) return true;
  uint64_t others = 0;
  if (rest > 8) {
    const uint64_t word = load<uint64_t>(end - rest);
    digits = digits * 100'000'000 + value_of_digits(word), others = non_digits(word), rest -= 8;
  }
  const uint64_t word = load<uint64_t>(end - 8), last = ~uint64_t{0} << 8 * (8 - rest);
  digits = digits * (kFives[rest] << rest) + value_of_digits(word & last);
  return !(others | (non_digits(word) & last));
}

inline Number of_digits(Text cell, uint64_t digits, uint8_t places, char mark) {
  const bool negative = cell[0] == '-';
  if (places == kNoMark) return of_integer(digits, negative, kPlain);
  const bool may_group = (places == 3) & (cell.size() - negative <= 7) & (cell[negative] != '0');
  const double real = quotient(digits, places);
  const auto units = static_cast<int64_t>(real);
  // 0 - real, unlike -real, is never -0.
  return {may_group ? state_of_three_after(mark) : kMarked, (units * kFives[places]) << places == digits,
          negative ? -units : units, negative ? 0 - real : real};
}

[[gnu::noinline]] Number parse_rare(Text cell, const Notation& notation, Decimal& scratch) {
  cell = trim_all_spaces(cell);
  if (read_decimal(cell, notation, scratch)) return number_of(scratch);
  if (!consume(cell, "-") && !consume(cell, "\xE2\x88\x92")) consume(cell, "+");
  if (!spells(cell, "inf") && !spells(cell, "infinity")) return {};
  return {kPlain, false, 0, (scratch.negative ? -1 : 1) * std::numeric_limits<double>::infinity()};
}

}  // namespace

Parsed parse_numbers(const Cells& cells, const Notation& notation, int64_t* values, uint8_t* states) {
  Decimal scratch;
  const std::vector<std::string>& words = notation.missing.words;
  const bool numeric_words = std::any_of(words.begin(), words.end(), [&](const std::string& word) {
    return parse_rare(word, notation, scratch).state != kBad;
  });
  // Most cells have up to 19 digits after any "0.", with at most a minus sign, and the decimal mark among the
  // first eight bytes. They are read a word at a time, since a loop over bytes would end unforeseeably, and
  // in three short loops, each of which the processor overlaps for many cells. The results hold what is
  // between.
  const std::span<const Text> items(cells.items);
  const char mark = notation.mark;
  uint64_t* const digits = reinterpret_cast<uint64_t*>(values);
  uint8_t* const places = states;
  for (size_t row = 0; row < items.size(); ++row) {
    uint64_t word = 0;
    places[row] = numeric_words ? kUncommon : read_head(items[row], mark, word), digits[row] = word;
  }
  for (size_t row = 0; row < items.size(); ++row) {
    uint64_t own = value_of_digits(digits[row]);
    if (items[row].size() > 8 && places[row] != kUncommon && !read_tail(items[row], own))
      places[row] = kUncommon;
    digits[row] = own;
  }
  return store_numbers(items.size(), values, states, [&, items, mark, digits, places](size_t row) {
    if (places[row] != kUncommon) return of_digits(items[row], digits[row], places[row], mark);
    return notation.missing(items[row]) ? Number{kMissing} : parse_rare(items[row], notation, scratch);
  });
}

std::pair<Cells, Cells> split_symbols(const Cells& cells) {
  Cells numbers{std::make_shared<Storage>(cells.storage), {}}, symbols{cells.storage, {}};
  numbers.items.reserve(cells.items.size());
  symbols.items.reserve(cells.items.size());
  std::string signed_number;
  for (const Text cell : cells.items) {
    size_t start = 0, end = cell.size();
    while (start < end && !is_digit(cell[start])) ++start;
    while (start < end && !is_digit(cell[end - 1])) --end;
    if (start && start < end && cell[start - 1] == '.') --start;
    Text before = cell.substr(0, start), after = cell.substr(end);
    // A sign may stand on either side of a symbol, and accountants put a loss in brackets.
    int signs = 0;
    const auto take = [](Text& text, Text sign) {
      if (text = trim_all_spaces(text); !text.ends_with(sign)) return consume(text, sign);
      return text.remove_suffix(sign.size()), true;
    };
    if (before.find('(') != Text::npos && take(after, ")")) signs += take(before, "(");
    signs += take(before, "-") || take(before, "\xE2\x88\x92");
    if (!signs) take(before, "+");
    before = trim_all_spaces(before), after = trim_all_spaces(after);
    const bool has_one_symbol = start < end && signs <= 1 && before.empty() != after.empty();
    Text number = has_one_symbol ? cell.substr(start, end - start) : cell;
    if (has_one_symbol && signs) number = numbers.storage->keep(signed_number.assign(1, '-').append(number));
    numbers.items.push_back(number);
    symbols.items.push_back(!has_one_symbol ? Text() : before.empty() ? after : before);
  }
  return {std::move(numbers), std::move(symbols)};
}

}  // namespace exactile::tables
