#include <algorithm>

#include "tables/bytes.hpp"
#include "tables/split.hpp"

namespace exactile::tables {
namespace {

class LogReader {
 public:
  explicit LogReader(Text text) : find_(text) {}

  // Where the field that starts at `at` ends: at the literal text after it, or else at `end`.
  const char* field_end(const char* at, const char* end, const LogField& field) const {
    const Text then = field.then;
    if (then.empty()) return end;
    const char* stop = at;
    switch (field.shape) {
      case Shape::request:
        if (then[0] == ' ' && (stop = next(at, end, " HTTP/")) < end) return next(stop + 1, end, then);
        stop = at;
        break;
      case Shape::cell:
        if (at == end || *at != '"') break;
        for (bool escaped = false; (stop = find_.closing_quote(stop + 1, end, escaped)) < end;) {
          if (stop + 1 == end || has_prefix(stop + 1, end, then)) return stop + 1;
          if (stop[1] == '"') ++stop;  // a doubled quote is text
        }
        stop = at;
        break;
      case Shape::escaped:
        for (bool escaped = false; (stop = find_.closing_quote(stop, end, escaped)) < end; ++stop)
          if (has_prefix(stop, end, then)) break;
        return stop;
      case Shape::list:
        for (; (stop = next(stop, end, then)) < end; ++stop)
          if ((then.size() > 1 && then[0] != ' ') || !joins(at, stop, end)) break;
        return stop;
      default:
        for (int i = 0; i < field.inside && stop < end; ++i)
          stop = std::min(next(stop, end, then), end - 1) + 1;
    }
    return next(stop, end, then);
  }

  // Whether a cell holds more than its field can, so that the line has a field that the format lacks.
  bool has_another_field(Text cell, const LogField& field) const {
    const char *const start = cell.data(), *const end = start + cell.size();
    if (field.shape == Shape::token) return find_(start, end, field.separator, ' ') < end;
    if (field.shape == Shape::cell) return !cell.ends_with('"') && find_(start, end, field.separator) < end;
    if (field.shape == Shape::list) {
      for (const char* at = start; (at = find_(at, end, field.separator, ' ')) < end; ++at)
        if (!joins(start, at, end)) return true;
      return false;
    }
    if (field.inside) return false;
    // Text that starts with a number and a separator has most likely been pushed along by that number.
    const char* after = std::find_if_not(start, end, [](char c) { return is_digit(c) || c == '.'; });
    if (cell.starts_with('-')) after = start + 1;  // a number that is missing
    return after > start && after < end && (*after == field.separator || has_prefix(after, end, ", "));
  }

 private:
  const char* next(const char* at, const char* end, Text literal) const {
    while ((at = find_(at, end, literal[0])) < end && literal.size() > 1 && !has_prefix(at, end, literal))
      ++at;
    return at;
  }

  // Whether the byte at `at` is part of a ", " or " : " between two items of a list.
  static bool joins(const char* start, const char* at, const char* end) {
    for (const Text joint : {", ", " : "})
      for (ptrdiff_t back = 0; back < std::ssize(joint) && back < at - start; ++back)
        if (has_prefix(at - back, end, joint)) return true;
    return false;
  }

  ByteFinder find_;
};

Text content(Text cell, Shape shape, Storage& storage) {
  if (shape == Shape::last_word) cell.remove_prefix(cell.rfind(' ') + 1);
  if (shape == Shape::cell && cell.size() > 1 && cell.front() == '"' && cell.back() == '"') {
    cell = cell.substr(1, cell.size() - 2);
    if (cell.find("\"\"") != Text::npos) cell = without_doubled_quotes(cell, storage);
  }
  return trim(cell);
}

}  // namespace

Split split_log(Text text, const std::shared_ptr<Storage>& storage, Text opening,
                const std::vector<LogField>& fields, size_t required) {
  Split split;
  const size_t expected = std::min(count_lines(text), text.size() / std::max<size_t>(required, 1)) + 1;
  for (const LogField& field : fields)
    if (field.is_wanted) split.columns.push_back({storage, {}}), split.columns.back().items.reserve(expected);
  const LogReader reader(text);

  for_lines(text, [&](Text line, size_t number) {
    const auto reject = [&](size_t literals_found) {
      for (Cells& column : split.columns) column.items.resize(split.lines.size());
      split.reject(number, static_cast<int64_t>(literals_found));
    };
    if (!line.starts_with(opening)) return reject(0);
    const char *at = line.data() + opening.size(), *const end = line.data() + line.size();
    size_t count = 0;
    auto column = split.columns.begin();
    for (const LogField& field : fields) {
      const char* const stop = reader.field_end(at, end, field);
      ++count;
      if (stop == end && !field.then.empty() && count < required) return reject(count);
      const Text cell(at, stop - at);
      if (field.separator && reader.has_another_field(trim(cell), field)) return reject(fields.size() + 1);
      if (field.is_wanted) column++->items.push_back(content(cell, field.shape, *storage));
      at = stop == end ? end : stop + field.then.size();
    }
    if (at != end) return reject(fields.size() + 1);
    split.lines.push_back(static_cast<uint32_t>(number));
  });
  return split;
}

}  // namespace exactile::tables
