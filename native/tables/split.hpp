// Splitting a chunk of whole records into columns of cells. Lines count from 0 within the chunk.
#pragma once

#include "tables/cells.hpp"

namespace exactile::tables {

struct Split {
  std::vector<Cells> columns;
  std::vector<uint32_t> lines;  // where each row starts
  // Records that were left out, and of the first: its line, and a `Fault`, its cell count, or
  // in a log the count of literal texts that it has.
  size_t bad_count = 0, bad_line = 0;
  int64_t bad_reason = 0;

  void reject(size_t line, int64_t reason) {
    for (Cells& column : columns)
      if (column.items.size() > lines.size()) column.items.pop_back();
    if (bad_count++ == 0) bad_line = line, bad_reason = reason;
  }
};

enum Fault : int64_t { kOpenQuote = -1, kNoMatch = -2, kTooDeep = -3, kTooWide = -4 };

size_t count_lines(Text text);

// The length of the longest prefix that ends with a line break outside quotes.
size_t whole_records(Text text, char separator);

// `slots[i]` is the column that a record's i-th cell goes to, or -1. A record may lack the cells from
// `required` on, and may have further ones if they are empty. A separator of '\n' means none.
Split split_delimited(Text text, const std::shared_ptr<Storage>& storage, char separator,
                      const std::vector<int>& slots, size_t required);

// What a log variable may hold that would otherwise be taken for the literal text after it.
enum class Shape { plain, local_time, request, list, json_text };

struct LogField {
  Shape shape;
  std::string then;  // the literal text that ends it; empty only for the last field
  int slot;
};

Split split_log(Text text, const std::shared_ptr<Storage>& storage, Text opening,
                const std::vector<LogField>& fields);

// One JSON object a line. Nested fields get dotted names, which are appended to `names` as they are met.
Split split_json(Text text, const std::shared_ptr<Storage>& storage, size_t max_columns,
                 std::vector<std::string>& names);

// Calls visit(line, number) for each line that isn't blank.
template <class Visit>
void for_lines(Text text, Visit&& visit) {
  for (size_t number = 0; !text.empty(); ++number) {
    const size_t end = text.find('\n');
    if (const Text line = trim(text.substr(0, end)); !line.empty()) visit(line, number);
    text.remove_prefix(end == Text::npos ? text.size() : end + 1);
  }
}

}  // namespace exactile::tables
