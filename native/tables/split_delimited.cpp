#include <algorithm>
#include <bit>

#include "tables/bytes.hpp"
#include "tables/split.hpp"

namespace exactile::tables {
namespace {

// Finds the ends of unquoted cells, looking at 64 bytes at a time.
class CellEnds {
 public:
  CellEnds(Text text, char separator) : end_(text.data() + text.size()), separator_(separator) {
    seek(text.data());
  }

  void seek(const char* at) {
    window_ = at;
    marks_ = end_ - at >= 64 ? marks_of_window(at) : marks_of_bytes(at, end_ - at) | 1ull << (end_ - at);
  }

  // The next separator or line break. The end of the text counts as one, and is the last.
  const char* next() {
    while (!marks_) seek(window_ + 64);
    const char* found = window_ + std::countr_zero(marks_);
    marks_ &= marks_ - 1;
    return found;
  }

 private:
  uint64_t marks_of_bytes(const char* at, size_t count) const {
    uint64_t marks = 0;
    for (size_t i = 0; i < count; ++i)
      marks |= uint64_t{at[i] == separator_ || at[i] == '\n' || at[i] == '\r'} << i;
    return marks;
  }

  uint64_t marks_of_window(const char* at) const {
#ifdef __SSE2__
    uint64_t marks = 0;
    for (int part = 0; part < 64; part += 16) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at + part));
      const auto is = [&](char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); };
      const __m128i found = _mm_or_si128(is(separator_), _mm_or_si128(is('\n'), is('\r')));
      marks |= static_cast<uint64_t>(_mm_movemask_epi8(found)) << part;
    }
    return marks;
#else
    return marks_of_bytes(at, 64);
#endif
  }

  const char *const end_, *window_ = nullptr;
  const char separator_;
  uint64_t marks_ = 0;
};

// The quote that closes the one at `open`, or `end`. A doubled quote is part of the text.
const char* closing_quote(const char* open, const char* end) {
  const ByteFinder find(Text(open, end - open));
  for (const char* at = open + 1; (at = find(at, end, '"')) < end; at += 2)
    if (at + 1 == end || at[1] != '"') return at;
  return end;
}

// Whether each line of a record has as many separators as a row of its own would.
bool looks_like_rows(Text record, char separator, size_t required, size_t width) {
  bool all = separator != '\n' && separator != ' ' && required > 1;
  while (all && !record.empty()) {
    const Text line = record.substr(0, record.find('\n'));
    const size_t cells = std::count(line.begin(), line.end(), separator) + 1;
    all = (cells >= required && cells <= width) || trim(line).empty();
    record.remove_prefix(std::min(line.size() + 1, record.size()));
  }
  return all;
}

bool is_comment(Text rest, const Dialect& dialect) {
  if (dialect.comment.empty()) return false;
  while (rest.starts_with(' ')) rest.remove_prefix(1);
  return rest.starts_with(dialect.comment);
}

// A place near the end that is outside quotes whatever came before, or 0. A lone quote right after text
// either closes a cell or is itself text.
size_t last_place_outside_quotes(Text text, char separator) {
  constexpr size_t kSought = 1 << 14;
  const size_t last_line = text.rfind('\n');
  if (last_line == Text::npos) return 0;
  for (size_t at = last_line; at > 1 && last_line - at < kSought; --at) {
    const uint8_t before = text[at - 2];
    if (text[at - 1] == '"' && text[at] != '"' && before > '"' && before != separator) return at;
  }
  return 0;
}

// As `whole_records`, looking on from a place outside quotes. Gives 0 if no record ends after that.
size_t whole_records_from(size_t start, Text text, const Dialect& dialect) {
  const char separator = dialect.separator;
  size_t whole = 0;
  for (size_t at = start; at < text.size();) {
    const size_t quote = std::min(text.find('"', at), text.size());
    if (const size_t line_end = text.substr(at, quote - at).rfind('\n'); line_end != Text::npos)
      whole = at + line_end + 1;
    if (quote == text.size()) break;
    if (whole >= at && is_comment(text.substr(whole), dialect)) {
      at = std::min(text.find('\n', quote), text.size());
      continue;
    }
    size_t before = quote;
    while (before && text[before - 1] != separator && (text[before - 1] == ' ' || text[before - 1] == '\t'))
      --before;
    const char previous = before ? text[before - 1] : '\n';
    const bool opens = previous == separator || previous == '\n' || previous == '\r';
    at = 1 + (opens ? closing_quote(&text[quote], text.data() + text.size()) - text.data() : quote);
  }
  return whole;
}

}  // namespace

Text without_doubled_quotes(Text text, Storage& storage) {
  std::string plain;
  for (size_t i = 0; i < text.size(); i += text.substr(i, 2) == "\"\"" ? 2 : 1) plain += text[i];
  return storage.keep(plain);
}

size_t count_lines(Text text) {
  size_t count = 0;
  // Counting in single bytes lets the compiler use a whole vector for each step.
  for (size_t start = 0; start < text.size(); start += 240) {
    uint8_t part = 0;
    for (const char c : text.substr(start, 240)) part += c == '\n';
    count += part;
  }
  return count;
}

size_t whole_records(Text text, const Dialect& dialect) {
  if (!dialect.quotes) return text.rfind('\n') + 1;
  const size_t start = dialect.comment.empty() ? last_place_outside_quotes(text, dialect.separator) : 0;
  const size_t whole = whole_records_from(start, text, dialect);
  return whole || !start ? whole : whole_records_from(0, text, dialect);
}

Split split_delimited(Text text, const std::shared_ptr<Storage>& storage, const Dialect& dialect,
                      const std::vector<bool>& wanted, size_t required) {
  Split split;
  const char separator = dialect.separator;
  const bool has_comments = !dialect.comment.empty();
  const size_t width = wanted.size();
  split.columns.resize(std::count(wanted.begin(), wanted.end(), true), {storage, {}});

  // Cells are written in place, so a row that is left out is simply written over.
  std::vector<Text*> places(width);
  size_t rows = 0, room = 0;
  const auto make_room = [&](size_t size) {
    split.lines.resize(room = size);
    for (Cells& column : split.columns) column.items.resize(size);
    for (size_t i = 0, next = 0; i < width; ++i)
      if (wanted[i]) places[i] = split.columns[next++].items.data();
  };
  make_room(std::min(count_lines(text), text.size() / std::max<size_t>(required, 1)) + 1);
  Text* const* const place = places.data();

  const char *at = text.data(), *const end = at + text.size();
  CellEnds ends(text, separator);
  for (uint32_t line = 0; at < end;) {
    if (has_comments && is_comment(Text(at, end - at), dialect)) [[unlikely]] {
      at = std::find(at, end, '\n');
      ends.seek(at += at < end);
      ++line;
      continue;
    }
    if (rows == room) [[unlikely]]
      make_room(2 * rows);  // some lines end in a lone '\r'
    const char* const first = at;
    const uint32_t first_line = line;
    size_t count = 0, filled = 0;  // cells, and cells up to the last that holds something
    bool open_quote = false;
    const char* stop;
    char ending;
    do {
      stop = ends.next();
      Text cell(at, stop - at);
      // Blanks and the quote are the only bytes up to '"' that need a closer look.
      if (stop > at && static_cast<uint8_t>(*at) > '"' && static_cast<uint8_t>(stop[-1]) > ' ') [[likely]] {
        filled = count + 1;
      } else {
        // Any run of spaces is one separator.
        while (separator == ' ' && stop == at && stop < end && *stop == ' ')
          at = stop + 1, stop = ends.next();
        cell = trim(Text(at, stop - at));
        // A lone "" is how a table of one column writes an empty cell.
        const bool is_alone = !cell.empty() && width == 1 && count == 0;
        if (dialect.quotes && cell.starts_with('"')) {
          const char* const close = closing_quote(cell.data(), end);
          const char* after = close + (close < end);
          while (after < end && *after != separator && (*after == ' ' || *after == '\t')) ++after;
          if (close < end && (after == end || *after == separator || *after == '\n' || *after == '\r')) {
            cell = Text(cell.data() + 1, close - cell.data() - 1);
            if (after != stop) {
              line += std::count(cell.begin(), cell.end(), '\n');
              ends.seek(after);
              stop = ends.next();
            }
            cell = trim(cell);
            if (count < width && place[count] && cell.find('"') != Text::npos)
              cell = without_doubled_quotes(cell, *storage);
          } else {
            // As in `"Big" box`, quotes that close within the cell are just part of its text.
            open_quote |= close >= stop;
          }
        }
        if (!cell.empty() || is_alone) filled = count + 1;
      }
      if (count < width && place[count]) place[count][rows] = cell;
      ++count;
      ending = stop < end ? *stop : '\r';
      at = stop + (stop < end);
    } while (ending == separator && ending != '\n');
    if (line != first_line && !split.quoted_rows &&
        looks_like_rows(Text(first, stop - first), separator, required, width))
      split.quoted_rows = first_line;
    line += ending == '\n';
    // The '\n' of "\r\n" would otherwise be read as an empty row.
    if (ending == '\r' && at < end && *at == '\n') at = ends.next() + 1, ++line;

    if (!filled) continue;
    if (open_quote || count < required || filled > width) [[unlikely]] {
      split.reject(first_line, open_quote ? kOpenQuote : static_cast<int64_t>(count));
      continue;
    }
    for (; count < width; ++count)
      if (place[count]) place[count][rows] = {};
    if (*first == '#' && !has_prefix(first, end, "#N/A")) split.comment_like.push_back(first_line);
    split.lines[rows++] = first_line;
  }
  make_room(rows);
  return split;
}

}  // namespace exactile::tables
