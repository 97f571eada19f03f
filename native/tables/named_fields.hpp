// What JSON and logfmt share: records that name their own fields, and strings with escapes.
#pragma once

#include <unordered_set>

#include "runtime/key_table.hpp"
#include "tables/split.hpp"

namespace exactile::tables {

// Gives each name a column as it is met. A column ends at its last cell, so one that is seldom filled
// costs little until it is read.
class NamedFields {
 public:
  static constexpr size_t kNoColumn = SIZE_MAX;

  NamedFields(Split& split, std::shared_ptr<Storage> storage, const FieldChoice& choice)
      : split_(split),
        storage_(std::move(storage)),
        max_columns_(choice.max_columns),
        unwanted_(choice.unwanted.begin(), choice.unwanted.end()) {}

  // The column of a record's field number `place`, or kNoColumn past the limits.
  size_t column(Text name, size_t place);

  bool is_wanted(size_t column) const { return wanted_[column]; }

  // Sets a cell of the row that has not ended yet.
  void set(size_t column, Text cell) {
    std::vector<Text>& items = split_.columns[column].items;
    const size_t row = split_.lines.size();
    if (items.size() != row) items.resize(row);
    items.push_back(cell);
  }

  // Replaces a string's text by what its escapes stand for. Gives false if one is not of JSON's.
  bool unescape(Text& cell);

 private:
  Split& split_;
  const std::shared_ptr<Storage> storage_;
  const size_t max_columns_;
  const std::unordered_set<Text> unwanted_;
  KeyTable<Text> columns_;
  std::vector<uint8_t> wanted_;
  std::vector<size_t> usual_;  // the last column at each place
};

}  // namespace exactile::tables
