#include <charconv>
#include <limits>
#include <span>

#include "tables/bytes.hpp"
#include "tables/decimals.hpp"
#include "tables/loops.hpp"

namespace exactile::tables {
namespace {

static_assert(std::endian::native == std::endian::little);

// Gives whether any cell is longer than one word.
template <size_t kWords>
bool fill_block(NumberBlock& block, std::span<const Text> cells, const Storage& storage) {
  constexpr size_t kBytes = 8 * kWords;
  // Within the input, the bytes before a cell may be read too. Any other cell is copied: its distance from
  // `start` is too large, or wraps round to be so.
  const auto start = reinterpret_cast<uintptr_t>(storage.input().data()) + kBytes;
  const size_t room = storage.input().size() - std::min(storage.input().size(), kBytes);
  char copy[kBytes] = {};
  size_t longest = 0;
  for (size_t row = 0; row < cells.size(); ++row) {
    const size_t size = cells[row].size();
    const char* end = cells[row].data() + size;
    if (reinterpret_cast<uintptr_t>(end) - start >= room) [[unlikely]] {
      std::copy_backward(end - std::min(size, kBytes), end, copy + kBytes);
      end = copy + kBytes;
    }
    for (size_t word = 0; word < kWords; ++word) block.words[word][row] = load<uint64_t>(end - 8 * word - 8);
    block.sizes[row] = size, longest = std::max(longest, size);
  }
  return longest > 8;
}

[[gnu::noinline]] Number parse_rare(Text cell, const Notation& notation, Decimal& scratch) {
  // Ids and nanosecond times are too long for the vector loop.
  int64_t integer;
  const char* const end = cell.data() + cell.size();
  if (const auto read = std::from_chars(cell.data(), end, integer); read.ptr == end && read.ec == std::errc())
    return of_integer(integer < 0 ? 0 - uint64_t(integer) : uint64_t(integer), integer < 0, kPlain);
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
  const std::span<const Text> items(cells.items);
  NumberBlock block{};
  for (size_t start = 0; start < items.size(); start += NumberBlock::kCells) {
    const size_t count = std::min(NumberBlock::kCells, items.size() - start);
    const auto part = items.subspan(start, count);
    // The block before is the best guess at how long the cells are.
    if (block.is_long || fill_block<1>(block, part, *cells.storage))
      block.is_long = fill_block<NumberBlock::kWords>(block, part, *cells.storage);
    active<TableLoops>().read_numbers(block, count, notation.mark);
    std::memcpy(values + start, block.reals, count * sizeof(double));
    std::memcpy(states + start, block.states, count);
  }
  if (numeric_words) std::fill_n(states, items.size(), kUncommon);
  return store_numbers(items.size(), values, states, [&, items, values, states](size_t row) {
    if (states[row] == kUncommon) [[unlikely]]
      return notation.missing(items[row]) ? Number{kMissing} : parse_rare(items[row], notation, scratch);
    const double real = std::bit_cast<double>(values[row]);
    const auto integer = static_cast<int64_t>(real);
    return Number{State(states[row]), static_cast<double>(integer) == real, integer, real};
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
