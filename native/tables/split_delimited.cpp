#include <algorithm>
#include <bit>
#include <numeric>

#include "tables/bytes.hpp"
#include "tables/loops.hpp"
#include "tables/split.hpp"

namespace exactile::tables {
namespace {

// Finds the ends of unquoted cells one by one, looking at 64 bytes at a time.
class CellEnds {
 public:
  CellEnds(const char* at, const char* end, char separator) : end_(end), separator_(separator) { seek(at); }

  void seek(const char* at) {
    window_ = at;
    const size_t size = end_ - at;
    marks_ =
        size >= 64 ? mark_(at, separator_) : marks_of_rest(Text(at, size), separator_) | uint64_t{1} << size;
  }

  // The next separator or line break. The end of the text counts as one, and is the last.
  const char* next() {
    while (!marks_) seek(window_ + 64);
    const char* found = window_ + std::countr_zero(marks_);
    marks_ &= marks_ - 1;
    return found;
  }

 private:
  static uint64_t marks_of_rest(Text rest, char separator) {
    char padded[64] = {};
    rest.copy(padded, sizeof padded);
    return active<TableLoops>().mark_cell_ends(padded, separator);
  }

  const decltype(TableLoops::mark_cell_ends) mark_ = active<TableLoops>().mark_cell_ends;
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

inline bool is_comment(Text rest, const Dialect& dialect) {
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

// Blanks and the quote are the only bytes up to '"' that need a closer look.
inline bool is_bare(Text cell) {
  return !cell.empty() && static_cast<uint8_t>(cell.front()) > '"' && static_cast<uint8_t>(cell.back()) > ' ';
}

// Cells are written in place, so a row that is left out is simply written over.
class Splitter {
 public:
  Splitter(Text text, const std::shared_ptr<Storage>& storage, const Dialect& dialect,
           const std::vector<bool>& wanted, size_t required)
      : storage_(*storage),
        dialect_(dialect),
        wanted_(wanted),
        width_(wanted.size()),
        required_(required),
        at_(text.data()),
        end_(at_ + text.size()),
        places_(width_) {
    split_.columns.resize(std::count(wanted.begin(), wanted.end(), true), {storage, {}});
    resize(std::min(count_lines(text), text.size() / std::max<size_t>(required, 1)) + 1);
  }

  Split run() {
    while (at_ < end_) {
      const Text ahead = Text(at_, end_ - at_).substr(0, kStretch);
      const Text lines = ahead.substr(0, ahead.rfind('\n') + 1);
      if (take_plain_rows(lines)) continue;
      // More of the same is likely, so it is a while until the next try.
      const char* const retry = at_ + std::min<size_t>(end_ - at_, 4 * kStretch);
      CellEnds ends(at_, end_, dialect_.separator);
      do take_record(ends);
      while (at_ < retry);
    }
    resize(rows_);
    return std::move(split_);
  }

 private:
  static constexpr size_t kStretch = 1 << 14;

  void resize(size_t rows) {
    split_.lines.resize(rows);
    for (Cells& column : split_.columns) column.items.resize(rows);
    for (size_t i = 0, next = 0; i < width_; ++i)
      if (wanted_[i]) places_[i] = split_.columns[next++].items.data();
  }

  // Lines that end in a lone '\r' were not counted.
  void make_room(size_t more) {
    if (rows_ + more > split_.lines.size()) resize(2 * (rows_ + more));
  }

  Text unquoted(Text inner) {
    inner = trim(inner);
    return inner.find('"') == Text::npos ? inner : without_doubled_quotes(inner, storage_);
  }

  // Takes all the lines if each is a row with every cell, as nearly all are, and otherwise none.
  bool take_plain_rows(Text lines) {
    if (lines.empty() || dialect_.separator == ' ' || dialect_.separator == '"') return false;
    // One past the end of a cell is the start of the next, and in 16 bits that of the first too.
    uint16_t bounds[1 + kStretch + TableLoops::kSpareEnds];
    bounds[0] = UINT16_MAX;
    const auto between = [&](size_t first, size_t last) {
      const uint16_t start = bounds[first] + 1;
      return Text(lines.data() + start, bounds[last] - start);
    };
    const size_t cells = active<TableLoops>().find_cell_ends(lines.data(), lines.size(), dialect_.separator,
                                                             dialect_.quotes, bounds + 1);
    const size_t width = width_, rows = count_lines(lines);
    // A separator of NUL is also found past the end.
    if (cells != rows * width || bounds[cells] >= lines.size()) return false;
    for (size_t first = 0; first < cells; first += width)
      if (lines[bounds[first + width]] != '\n' || !is_surely_a_row(between(first, first + width)))
        return false;

    make_room(rows);
    for (size_t column = 0; column < width; ++column) {
      if (!places_[column]) continue;
      Text* place = places_[column] + rows_;
      for (size_t at = column; at < cells; at += width) {
        Text cell = between(at, at + 1);
        if (!is_bare(cell)) {
          cell = trim(cell);
          if (dialect_.quotes && cell.starts_with('"')) cell = unquoted(cell.substr(1, cell.size() - 2));
        }
        *place++ = cell;
      }
    }
    std::iota(&split_.lines[rows_], &split_.lines[rows_] + rows, line_);
    at_ += lines.size(), rows_ += rows, line_ += static_cast<uint32_t>(rows);
    return true;
  }

  // Whether a line holds something, and is nothing like a comment.
  bool is_surely_a_row(Text line) const {
    if (line.starts_with('#') || is_comment(line, dialect_)) return false;
    for (const char c : line)
      if (static_cast<uint8_t>(c) > '"' && c != dialect_.separator) return true;
    return false;
  }

  // Where the cell ends, if only blanks follow the quote that closes it.
  const char* end_after_quote(const char* close) const {
    if (close == end_) return nullptr;
    const char* after = close + 1;
    while (after < end_ && *after != dialect_.separator && (*after == ' ' || *after == '\t')) ++after;
    const bool ends_here = after == end_ || *after == dialect_.separator || *after == '\n' || *after == '\r';
    return ends_here ? after : nullptr;
  }

  // Takes one record of any kind, a comment or a blank line.
  [[gnu::always_inline]] void take_record(CellEnds& ends) {
    if (is_comment(Text(at_, end_ - at_), dialect_)) {
      at_ = std::find(at_, end_, '\n');
      ends.seek(at_ += at_ < end_), ++line_;
      return;
    }
    make_room(1);
    const char separator = dialect_.separator;
    const char *const first = at_, *at = at_, *stop;
    const uint32_t first_line = line_;
    size_t count = 0, filled = 0;  // cells, and cells up to the last that holds something
    bool open_quote = false;
    char ending;
    do {
      stop = ends.next();
      Text* const place = count < width_ ? places_[count] : nullptr;
      Text cell(at, stop - at);
      if (is_bare(cell)) [[likely]] {
        filled = count + 1;
      } else {
        // Any run of spaces is one separator.
        while (separator == ' ' && stop == at && stop < end_ && *stop == ' ')
          at = stop + 1, stop = ends.next();
        cell = trim(Text(at, stop - at));
        // A lone "" is how a table of one column writes an empty cell.
        const bool is_alone = !cell.empty() && width_ == 1 && count == 0;
        if (dialect_.quotes && cell.starts_with('"')) {
          const char* const close = closing_quote(cell.data(), end_);
          if (const char* const after = end_after_quote(close)) {
            cell = Text(cell.data() + 1, close - cell.data() - 1);
            if (after != stop) {
              line_ += std::count(cell.begin(), cell.end(), '\n');
              ends.seek(after), stop = ends.next();
            }
            cell = place ? unquoted(cell) : trim(cell);
          } else {
            // As in `"Big" box`, quotes that close within the cell are just part of its text.
            open_quote |= close >= stop;
          }
        }
        if (!cell.empty() || is_alone) filled = count + 1;
      }
      if (place) place[rows_] = cell;
      ++count;
      ending = stop < end_ ? *stop : '\r';
      at = stop + (stop < end_);
    } while (ending == separator && ending != '\n');
    if (line_ != first_line && !split_.quoted_rows &&
        looks_like_rows(Text(first, stop - first), separator, required_, width_))
      split_.quoted_rows = first_line;
    line_ += ending == '\n';
    // The '\n' of "\r\n" would otherwise be read as an empty row.
    if (ending == '\r' && at < end_ && *at == '\n') at = ends.next() + 1, ++line_;
    at_ = at;

    if (!filled) return;
    if (open_quote || count < required_ || filled > width_)
      return split_.reject(first_line, open_quote ? kOpenQuote : static_cast<int64_t>(count));
    for (; count < width_; ++count)
      if (places_[count]) places_[count][rows_] = {};
    if (*first == '#' && !has_prefix(first, end_, "#N/A")) split_.comment_like.push_back(first_line);
    split_.lines[rows_++] = first_line;
  }

  Split split_;
  Storage& storage_;
  const Dialect& dialect_;
  const std::vector<bool>& wanted_;
  const size_t width_, required_;
  const char *at_, *const end_;
  std::vector<Text*> places_;  // the items of each column that is wanted
  size_t rows_ = 0;
  uint32_t line_ = 0;
};

}  // namespace

Text without_doubled_quotes(Text text, Storage& storage) {
  std::string plain;
  for (size_t i = 0; i < text.size(); i += text.substr(i, 2) == "\"\"" ? 2 : 1) plain += text[i];
  return storage.keep(plain);
}

size_t count_lines(Text text) { return active<TableLoops>().count_lines(text.data(), text.size()); }

size_t whole_records(Text text, const Dialect& dialect) {
  if (!dialect.quotes) return text.rfind('\n') + 1;
  const size_t start = dialect.comment.empty() ? last_place_outside_quotes(text, dialect.separator) : 0;
  const size_t whole = whole_records_from(start, text, dialect);
  return whole || !start ? whole : whole_records_from(0, text, dialect);
}

Split split_delimited(Text text, const std::shared_ptr<Storage>& storage, const Dialect& dialect,
                      const std::vector<bool>& wanted, size_t required) {
  return Splitter(text, storage, dialect, wanted, required).run();
}

}  // namespace exactile::tables
