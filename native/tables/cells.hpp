// A column of text cells: what every text format is split into, and what numbers, times and group
// labels are read from.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace exactile::tables {

using Text = std::string_view;

// The bytes that cells point into: the input, kept alive by `source`, and any text made from it.
class Storage {
 public:
  Storage() = default;
  Storage(std::shared_ptr<const void> source, Text input) : source_(std::move(source)), input_(input) {}
  explicit Storage(const std::shared_ptr<Storage>& earlier) : Storage(earlier, earlier->input_) {}

  Text input() const { return input_; }

  Text keep(Text text) {
    if (text.empty()) return {};
    if (text.size() > room_) {
      room_ = text.size() > kBlock ? text.size() : kBlock;
      blocks_.emplace_back(std::unique_ptr<char[]>(new char[room_]));
      next_ = blocks_.back().get();
    }
    const Text kept(next_, text.size());
    std::memcpy(next_, text.data(), text.size());
    next_ += text.size();
    room_ -= text.size();
    return kept;
  }

 private:
  static constexpr size_t kBlock = 1 << 16;
  std::shared_ptr<const void> source_;
  Text input_;
  std::vector<std::unique_ptr<char[]>> blocks_;
  char* next_ = nullptr;
  size_t room_ = 0;
};

struct Cells {
  std::shared_ptr<Storage> storage;
  std::vector<Text> items;
};

inline bool is_digit(char c) { return static_cast<unsigned char>(c - '0') < 10; }
inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
inline char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
inline bool is_hex(char c) { return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'f'); }

inline Text trim(Text text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Whether `text` is the lower-case `word`, in any letter case.
inline bool spells(Text text, Text word) {
  if (text.size() != word.size()) return false;
  for (size_t i = 0; i < text.size(); ++i)
    if (lower(text[i]) != word[i]) return false;
  return true;
}

// The lower-case words that stand for no value. An empty cell always does.
struct Missing {
  std::vector<std::string> words;

  bool operator()(Text cell) const {
    for (const std::string& word : words)
      if (spells(cell, word)) return true;
    return cell.empty();
  }
};

}  // namespace exactile::tables
