#include <algorithm>

#include "tables/bytes.hpp"
#include "tables/split.hpp"

namespace exactile::tables {
namespace {

bool is_between_items(char c) { return is_blank(c) || c == '\n' || c == ','; }

}  // namespace

// Only brackets and quotes are followed here. The splitter checks each item.
Text JsonPieces::next_item() {
  for (; !rest_.empty(); rest_.remove_prefix(1)) {
    if (rest_[0] == '[' && (as_arrays_ || !open_lists_))
      ++open_lists_;
    else if (rest_[0] == ']' && open_lists_)
      --open_lists_;
    else if (!is_between_items(rest_[0]))
      break;
  }
  const ByteFinder find(rest_);
  const char *at = rest_.data(), *const end = at + rest_.size();
  size_t depth = 0;
  while (at < end) {
    const char c = *at++;
    if (bool escaped = false; c == '"') {
      at = find.closing_quote(at, end, escaped);
      if (at == end) is_cut_short_ = true;
      if (at < end) ++at;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && depth) {
      if (--depth == 0) break;
    }
    if (!depth && at < end && (is_between_items(*at) || *at == ']')) break;
  }
  is_cut_short_ |= depth > 0;
  const Text item = rest_.substr(0, at - rest_.data());
  rest_.remove_prefix(item.size());
  return item;
}

std::string JsonPieces::next(size_t most_items, size_t enough_bytes) {
  std::string piece;
  for (size_t count = 0; count < most_items && piece.size() < enough_bytes; ++count) {
    const Text item = next_item();
    if (item.empty()) break;
    if (as_arrays_) piece += count ? ',' : '[';
    if (item.size() > piece.capacity()) piece.reserve(piece.size() + item.size() + 2);
    piece += item;
    std::replace(piece.end() - item.size(), piece.end(), '\n', ' ');
    if (!as_arrays_) piece += '\n';
  }
  if (as_arrays_ && !piece.empty()) piece += ']';
  return piece;
}

}  // namespace exactile::tables
