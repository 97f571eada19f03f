#include "tables/total_words.hpp"

#include <algorithm>
#include <array>

#include "tables/loops.hpp"

namespace exactile::tables {
namespace {

constexpr size_t kMostWords = 100;

bool is_in_word(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '/'; }

// Calls visit(at) for each place at which a label may be.
void for_candidates(Text text, auto visit) {
  const auto find = active<TableLoops>().find_total;
  for (size_t at = 0; (at += find(text.data() + at, text.size() - at)) < text.size(); ++at) visit(at);
}

// The word around `at`, if it is a label.
Text label_around(Text text, size_t at) {
  constexpr std::array<Text, 6> kLabels{"total", "totals", "subtotal", "subtotals", "overall", "aggregated"};
  size_t begin = at, end = at;
  while (begin && at - begin < 4 && is_in_word(text[begin - 1])) --begin;
  while (end < text.size() && end - at < 8 && is_in_word(text[end])) ++end;
  const Text word = text.substr(begin, end - begin);
  if (std::ranges::none_of(kLabels, [word](Text label) { return spells(word, label); })) return {};
  const Text rest = text.substr(std::min(text.find_first_not_of(": ", end), text.size()));
  const bool names_a_field = rest.starts_with("\":");
  return names_a_field || (!rest.empty() && is_in_word(rest[0])) ? Text() : word;
}

}  // namespace

std::vector<std::string> total_words(Text text) {
  std::vector<std::string> words;
  for_candidates(text, [&](size_t at) {
    const Text word = label_around(text, at);
    if (!word.empty() && words.size() < kMostWords && std::ranges::find(words, word) == words.end())
      words.emplace_back(word);
  });
  return words;
}

bool has_total_letters(Text text) {
  bool found = false;
  for_candidates(text, [&](size_t at) {
    found |= spells(text.substr(at, 5), "total") || spells(text.substr(at, 6), "verall") ||
             spells(text.substr(at, 7), "regated");
  });
  return found;
}

}  // namespace exactile::tables
