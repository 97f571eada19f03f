#include "tables/total_words.hpp"

#include <algorithm>
#include <array>

#include "tables/bytes.hpp"

namespace exactile::tables {
namespace {

using Bytes = uint8_t __attribute__((vector_size(16)));

constexpr size_t kStep = 64, kMostWords = 100;

bool is_in_word(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '/'; }

// Of a byte or of sixteen: whether "total", "verall" or "regat" may start here, in either case.
template <class T>
auto may_start(const char* at) {
  return ((load<T>(at) | 0x26) == 'v') & ((load<T>(at + 3) | 0x20) == 'a') &
         ((load<T>(at + 4) | 0x38) == '|');
}

// The word around `at`, if it is a label.
Text label_around(Text text, size_t at) {
  constexpr std::array<Text, 6> kLabels{"total", "totals", "subtotal", "subtotals", "overall", "aggregated"};
  size_t begin = at, end = at;
  while (begin && at - begin < 4 && is_in_word(text[begin - 1])) --begin;
  while (end < text.size() && end - at < 8 && is_in_word(text[end])) ++end;
  const Text word = text.substr(begin, end - begin);
  const auto is_word = [word](Text label) {
    return std::ranges::equal(word, label, [](char own, char lower) { return (own | 0x20) == lower; });
  };
  if (std::ranges::none_of(kLabels, is_word)) return {};
  const Text rest = text.substr(std::min(text.find_first_not_of(": ", end), text.size()));
  const bool names_a_field = rest.starts_with("\":");
  return names_a_field || (!rest.empty() && is_in_word(rest[0])) ? Text() : word;
}

}  // namespace

std::vector<std::string> total_words(Text text) {
  std::vector<std::string> words;
  const auto look_at = [&](size_t at) {
    const Text word = label_around(text, at);
    if (!word.empty() && words.size() < kMostWords && std::ranges::find(words, word) == words.end())
      words.emplace_back(word);
  };
  size_t at = 0;
  for (; at + kStep + 4 <= text.size(); at += kStep) {
    const char* step = &text[at];
    const std::array marks{may_start<Bytes>(step), may_start<Bytes>(step + 16), may_start<Bytes>(step + 32),
                           may_start<Bytes>(step + 48)};
    const auto any = std::bit_cast<std::array<uint64_t, 2>>(marks[0] | marks[1] | marks[2] | marks[3]);
    if (!(any[0] | any[1])) [[likely]]
      continue;
    const auto eights = std::bit_cast<std::array<uint64_t, kStep / 8>>(marks);
    for (size_t part = 0; part < eights.size(); ++part)
      for (uint64_t left = eights[part] & 0x0101010101010101; left; left &= left - 1)
        look_at(at + 8 * part + std::countr_zero(left) / 8);
  }
  for (; at + 4 < text.size(); ++at)
    if (may_start<uint8_t>(&text[at])) look_at(at);
  return words;
}

}  // namespace exactile::tables
