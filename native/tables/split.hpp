// Splitting a batch of whole records into columns of cells. Lines count from 0 within the batch.
#pragma once

#include <optional>

#include "tables/cells.hpp"

namespace exactile::tables {

struct Split {
  std::vector<Cells> columns;
  std::vector<uint32_t> lines;      // where each row starts
  std::vector<uint32_t> bad_lines;  // where each record starts that was left out
  // Of the first of those: a `Fault`, its cell count, or in a log the count of literal texts that it has.
  int64_t bad_reason = 0;

  // Where records name their own fields: each column's name, and whether it holds any JSON array,
  // and anything that is not in quotes.
  std::vector<std::string> names;
  std::vector<bool> has_arrays, has_unquoted;

  std::vector<uint32_t> comment_like;   // the rows that start with '#'
  std::optional<uint32_t> quoted_rows;  // the first row whose quotes span what could be several whole rows

  void reject(size_t line, int64_t reason) {
    if (bad_lines.empty()) bad_reason = reason;
    bad_lines.push_back(static_cast<uint32_t>(line));
  }
};

enum Fault : int64_t { kOpenQuote = -1, kNoMatch = -2, kTooDeep = -3, kTooWide = -4 };

size_t count_lines(Text text);

struct Dialect {
  char separator;       // '\n' for none
  bool quotes;          // whether a cell may be in quotes
  std::string comment;  // what starts a line that is no record; may be empty
};

// The length of the longest prefix that ends with a line break outside quotes.
size_t whole_records(Text text, const Dialect& dialect);

// A record's i-th cell goes to a column if `wanted[i]`. It may lack the cells from `required` on, and may
// have further ones if they are empty.
Split split_delimited(Text text, const std::shared_ptr<Storage>& storage, const Dialect& dialect,
                      const std::vector<bool>& wanted, size_t required);

// What a log's field may hold. As in exactile/tables/read/logs/layout.py.
enum class Shape {
  text,       // anything, up to the literal text after it
  token,      // no separator, as with a number or an address
  list,       // tokens joined by ", " or " : "
  request,    // a request line, whose spaces come before " HTTP/"
  escaped,    // text in quotes, where a backslash escapes what follows it
  cell,       // text that is in quotes if it holds the literal text after it
  last_word,  // text of which only the last word is kept
};

struct LogField {
  Shape shape;
  std::string then;  // the literal text that ends it; empty only for the last field
  int inside;        // how many times `then` is part of the field, as a space is of a date
  char separator;    // what parts the fields around it, or 0 if it is enclosed
  bool is_wanted;
};

// A line may end with any field from number `required` on, counting from 1.
Split split_log(Text text, const std::shared_ptr<Storage>& storage, Text opening,
                const std::vector<LogField>& fields, size_t required);

// Records that name their own fields may have up to `max_columns`. The `unwanted` ones get no cells.
struct FieldChoice {
  size_t max_columns;
  std::vector<std::string> unwanted;
};

// One JSON value a line. Nested fields get dotted names, and an array is a cell that holds its own text.
Split split_json(Text text, const std::shared_ptr<Storage>& storage, const FieldChoice& choice);

// A row for each item of the JSON array in each cell, with arrays in arrays opened too, and one for a cell
// that has no items. `lines` are the cells' rows. An item that is no object is in the column "".
Split split_arrays(const Cells& cells, const FieldChoice& choice);

// Hands out the items of JSON text a piece at a time, so that a long text needs no more room than a short
// one.
class JsonPieces {
 public:
  // With `as_arrays` the text is one array, whose pieces are arrays of its innermost items. Otherwise the
  // pieces are JSON Lines, with a line for each of the text's values, or for each item where one is an array.
  JsonPieces(std::shared_ptr<Storage> storage, Text text, bool as_arrays)
      : storage_(std::move(storage)), rest_(text), as_arrays_(as_arrays) {}

  // Up to `most_items`, but no more once there are `enough_bytes`. It is empty at the end.
  std::string next(size_t most_items, size_t enough_bytes);

  bool is_cut_short() const { return is_cut_short_ || (rest_.empty() && open_lists_); }

 private:
  Text next_item();

  std::shared_ptr<Storage> storage_;
  Text rest_;
  bool as_arrays_, is_cut_short_ = false;
  size_t open_lists_ = 0;
};

// Lines of key=value pairs. A line with none is rejected as kNoMatch.
Split split_logfmt(Text text, const std::shared_ptr<Storage>& storage, const FieldChoice& choice);

// A quoted cell's text, in which two quotes stand for one.
Text without_doubled_quotes(Text text, Storage& storage);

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
