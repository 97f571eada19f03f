#include <charconv>
#include <unordered_map>

#include "tables/split.hpp"

namespace exactile::tables {
namespace {

constexpr int kMaxDepth = 64;
constexpr size_t kMaxName = 4096;

void append_utf8(std::string& out, uint32_t point) {
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr uint8_t kLead[] = {0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLead[more] | point >> 6 * more);
  for (int i = more - 1; i >= 0; --i) out += static_cast<char>(0x80 | (point >> 6 * i & 0x3F));
}

// Reads one line at a time into its leaves. An array is a leaf, whose cell is its own text.
class LineReader {
 public:
  struct Leaf {
    size_t column;
    int depth;
    Text cell;
  };

  LineReader(Storage& storage, std::vector<std::string>& names, size_t max_columns)
      : storage_(storage), names_(names), max_columns_(max_columns) {}

  bool read(Text line) {
    rest_ = line, fault = kNoMatch;
    leaves.clear();
    path_ = line.starts_with('{') ? "" : "value";
    return value(0, true) && rest_.empty();
  }

  std::vector<Leaf> leaves;
  Fault fault = kNoMatch;

 private:
  bool take(char c) {
    skip_blanks();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_blanks() {
    while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
  }

  bool value(int depth, bool wanted) {
    if (depth > kMaxDepth) return fault = kTooDeep, false;
    if (take('{')) return object(depth, wanted);
    const char* start = rest_.data();
    Text cell;
    if (take('[')) {
      if (!take(']')) {
        do {
          if (!value(depth + 1, false)) return false;
        } while (take(','));
        if (!take(']')) return false;
      }
      cell = Text(start, rest_.data() - start);
    } else if (!(take('"') ? string(cell) : word(cell))) {
      return false;
    }
    return !wanted || add_leaf(depth, trim(cell));
  }

  bool object(int depth, bool wanted) {
    if (take('}')) return true;
    const size_t parent = path_.size();
    do {
      Text key;
      if (!take('"') || !string(key) || !take(':')) return false;
      if (depth) path_ += '.';
      path_ += key;
      if (!value(depth + 1, wanted)) return false;
      path_.resize(parent);
    } while (take(','));
    return take('}');
  }

  bool word(Text& cell) {
    size_t size = 0;
    const auto ends = [](char c) { return c == ',' || c == '}' || c == ']' || is_blank(c); };
    while (size < rest_.size() && !ends(rest_[size])) ++size;
    cell = rest_.substr(0, size);
    rest_.remove_prefix(size);
    if (cell == "null") return cell = {}, true;
    if (cell.empty()) return false;
    return is_digit(cell[0]) || cell[0] == '-' || cell == "true" || cell == "false" || cell == "NaN" ||
           cell == "Infinity";
  }

  bool string(Text& cell) {
    size_t size = 0;
    bool escaped = false;
    for (; size < rest_.size() && rest_[size] != '"'; ++size)
      if (rest_[size] == '\\') escaped = true, ++size;
    if (size >= rest_.size()) return false;
    cell = rest_.substr(0, size);
    rest_.remove_prefix(size + 1);
    return !escaped || unescape(cell);
  }

  static bool code_unit(Text text, size_t at, uint32_t& unit) {
    if (at + 6 > text.size() || text[at] != '\\' || text[at + 1] != 'u') return false;
    const char* digits = text.data() + at + 2;
    return std::from_chars(digits, digits + 4, unit, 16).ptr == digits + 4;
  }

  bool unescape(Text& cell) {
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
    cell = storage_.keep(plain);
    return true;
  }

  bool add_leaf(int depth, Text cell) {
    // Most lines have the fields of the line before, in the same order.
    const size_t place = leaves.size();
    if (place == usual_.size()) usual_.push_back(0);
    if (usual_[place] >= names_.size() || names_[usual_[place]] != path_) {
      auto found = columns_.find(path_);
      if (found == columns_.end()) {
        if (names_.size() == max_columns_ || path_.size() > kMaxName) return fault = kTooWide, false;
        found = columns_.emplace(path_, names_.size()).first;
        names_.push_back(path_);
      }
      usual_[place] = found->second;
    }
    leaves.push_back({usual_[place], depth, cell});
    return true;
  }

  Storage& storage_;
  std::vector<std::string>& names_;
  const size_t max_columns_;
  std::unordered_map<std::string, size_t> columns_;
  std::vector<size_t> usual_;
  std::string path_;
  Text rest_;
};

}  // namespace

Split split_json(Text text, const std::shared_ptr<Storage>& storage, size_t max_columns,
                 std::vector<std::string>& names) {
  Split split;
  LineReader reader(*storage, names, max_columns);
  std::vector<int> depths;
  for_lines(text, [&](Text line, size_t number) {
    if (!reader.read(line)) {
      if (split.bad_count++ == 0) split.bad_line = number, split.bad_reason = reader.fault;
      return;
    }
    split.columns.resize(names.size(), {storage, {}});
    depths.resize(names.size());
    const size_t row = split.lines.size();
    for (const auto& [column, depth, cell] : reader.leaves) {
      std::vector<Text>& items = split.columns[column].items;
      // A field that is itself named "a.b" wins over the field b of a.
      if (items.size() > row && depths[column] < depth) continue;
      items.resize(row + 1);
      items[row] = cell, depths[column] = depth;
    }
    split.lines.push_back(number);
  });
  // A column ends at its last cell, so one that is seldom filled costs little until it is read.
  split.columns.resize(names.size(), {storage, {}});
  return split;
}

}  // namespace exactile::tables
