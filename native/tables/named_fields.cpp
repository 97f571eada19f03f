#include "tables/named_fields.hpp"

#include <charconv>

#include "tables/bytes.hpp"

namespace exactile::tables {
namespace {

constexpr size_t kMaxName = 4096;

void append_utf8(std::string& out, uint32_t point) {
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr uint8_t kLead[] = {0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLead[more] | point >> 6 * more);
  for (int i = more - 1; i >= 0; --i) out += static_cast<char>(0x80 | (point >> 6 * i & 0x3F));
}

bool code_unit(Text text, size_t at, uint32_t& unit) {
  if (at + 6 > text.size() || text[at] != '\\' || text[at + 1] != 'u') return false;
  const char* digits = text.data() + at + 2;
  return std::from_chars(digits, digits + 4, unit, 16).ptr == digits + 4;
}

}  // namespace

size_t NamedFields::column(Text name, size_t place) {
  std::vector<std::string>& names = split_.names;
  // Most records have the fields of the one before, in the same order.
  if (place >= usual_.size()) usual_.resize(place + 1, kNoColumn);
  if (const size_t usual = usual_[place]; usual != kNoColumn && names[usual].size() == name.size() &&
                                          has_prefix(name.data(), name.data() + name.size(), names[usual]))
    return usual;
  int32_t found = columns_.find(name);
  if (found < 0) {
    if (names.size() == max_columns_ || name.size() > kMaxName) return kNoColumn;
    found = columns_.add(storage_->keep(name));
    names.emplace_back(name);
    split_.columns.push_back({storage_, {}});
    split_.has_arrays.push_back(false);
    split_.has_unquoted.push_back(false);
    wanted_.push_back(!unwanted_.contains(name));
  }
  return usual_[place] = found;
}

bool NamedFields::unescape(Text& cell) {
  std::string plain;
  for (size_t i = 0; i < cell.size();) {
    if (uint32_t point = 0, low = 0; code_unit(cell, i, point)) {
      i += 6;
      if (point >> 10 == 0x36 && code_unit(cell, i, low) && low >> 10 == 0x37)
        point = 0x10000 + ((point & 0x3FF) << 10 | (low & 0x3FF)), i += 6;
      append_utf8(plain, point >> 11 == 0x1B ? 0xFFFD : point);
    } else if (cell[i] == '\\') {
      const size_t which = Text("\"\\/bfnrt").find(cell[i + 1]);
      if (which == Text::npos) return false;
      plain += "\"\\/\b\f\n\r\t"[which], i += 2;
    } else {
      plain += cell[i++];
    }
  }
  cell = storage_->keep(plain);
  return true;
}

}  // namespace exactile::tables
