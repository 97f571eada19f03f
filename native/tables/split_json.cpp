#include <algorithm>

#include "tables/bytes.hpp"
#include "tables/named_fields.hpp"

namespace exactile::tables {
namespace {

constexpr int kMaxDepth = 64;

inline const char* end_of_word(const ByteFinder& find, const char* at, const char* end) {
  return find(at, end, ',', '}', ']', ' ', '\t', '\r');
}

// Reads records into rows. A leaf is a value that is no object.
class JsonReader {
 public:
  JsonReader(Split& split, const std::shared_ptr<Storage>& storage, const FieldChoice& choice, Text bare_name)
      : split_(split), fields_(split, storage, choice), bare_name_(bare_name) {}

  void search_within(Text text) { find_ = ByteFinder(text); }

  void read_line(Text line, size_t number) {
    for (size_t i = 0; i < skeletons_.size(); ++i) {
      if (!read_as(skeletons_[i], line)) continue;
      if (i) std::swap(skeletons_[i], skeletons_[i - 1]);
      return end_row(number);
    }
    start(line);
    if (!record() || at_ != end_) return split_.reject(number, fault_);
    remember_skeleton(line);
    end_row(number);
  }

  void read_items(Text cell, size_t number) {
    const size_t rows = split_.lines.size();
    if (start(cell); cell.starts_with('[') && value(0, false) && at_ == end_) {
      if (start(cell); !items(number)) return split_.reject(number, fault_);
      if (split_.lines.size() > rows) return;
      cell = {};
    }
    leaves_.clear(), path_ = bare_name_;
    if (!cell.empty() && !add_leaf(0, cell, cell.data())) return split_.reject(number, fault_);
    end_row(number);
  }

 private:
  struct Leaf {
    Text before;  // all that lies between the leaf before and this one
    size_t column;
    int depth;
    Text cell;
    char opening;  // its first byte
  };

  // A line without its leaves. Most lines have the skeleton of a recent one, and need no more parsing.
  struct Skeleton {
    std::vector<Leaf> leaves;
    Text ending;
  };
  static constexpr size_t kSkeletons = 6;

  void start(Text text) { at_ = leaf_end_ = text.data(), end_ = at_ + text.size(), fault_ = kNoMatch; }

  bool read_as(const Skeleton& skeleton, Text line) {
    start(line);
    leaves_.clear();
    // Plain strings and numbers are read here, where the place in the line stays in a register.
    const ByteFinder find = find_;
    const char *at = at_, *const end = end_;
    for (const Leaf& known : skeleton.leaves) {
      if (!has_prefix(at, end, known.before) || (at += known.before.size()) == end) return false;
      const char *const first = at, opening = *at;
      Text cell;
      if (opening == '"' && (at = find(first + 1, end, '"', '\\')) < end && *at == '"') {
        cell = Text(first + 1, at++ - first - 1);
      } else if (is_digit(opening)) {
        at = end_of_word(find, first, end), cell = Text(first, at - first);
      } else {
        Text other;
        if (at_ = first; !leaf(known.depth, other)) return false;
        at = at_, cell = other;
      }
      if (opening == '[' || fields_.is_wanted(known.column))
        leaves_.push_back({{}, known.column, known.depth, trim(cell), opening});
    }
    return static_cast<size_t>(end - at) == skeleton.ending.size() && has_prefix(at, end, skeleton.ending);
  }

  void remember_skeleton(Text line) {
    if (skeletons_.size() < kSkeletons) skeletons_.emplace_back();
    skeletons_.back().leaves = leaves_;
    skeletons_.back().ending = line.substr(leaf_end_ - line.data());
  }

  void end_row(size_t number) {
    depths_.resize(split_.names.size());
    for (const Leaf& leaf : leaves_) {
      if (leaf.opening == '[') split_.has_arrays[leaf.column] = true;
      if (!fields_.is_wanted(leaf.column)) continue;
      if (leaf.opening != '"' && !leaf.cell.empty() && !split_.has_unquoted[leaf.column])
        split_.has_unquoted[leaf.column] = true;
      // A field that is itself named "a.b" wins over the field b of a.
      if (split_.columns[leaf.column].items.size() > split_.lines.size() && depths_[leaf.column] < leaf.depth)
        continue;
      fields_.set(leaf.column, leaf.cell), depths_[leaf.column] = leaf.depth;
    }
    split_.lines.push_back(static_cast<uint32_t>(number));
  }

  bool record() {
    skip_blanks();
    leaves_.clear();
    path_ = at_ < end_ && *at_ == '{' ? "" : bare_name_;
    return value(0, true);
  }

  // The text is known to be a whole array.
  bool items(size_t number) {
    if (!take('[')) {
      if (!record()) return false;
      return end_row(number), true;
    }
    if (take(']')) return true;
    do {
      if (!items(number)) return false;
    } while (take(','));
    return take(']');
  }

  bool take(char c) {
    skip_blanks();
    if (at_ == end_ || *at_ != c) return false;
    return ++at_, true;
  }

  void skip_blanks() {
    while (at_ < end_ && is_blank(*at_)) ++at_;
  }

  bool value(int depth, bool wanted) {
    if (depth > kMaxDepth) return fault_ = kTooDeep, false;
    if (take('{')) return object(depth, wanted);
    const char* const first = at_;
    Text cell;
    return leaf(depth, cell) && (!wanted || add_leaf(depth, trim(cell), first));
  }

  bool leaf(int depth, Text& cell) {
    if (at_ == end_) return false;
    if (*at_ == '"') return ++at_, string(cell);
    return *at_ == '[' ? array(depth, cell) : word(cell);
  }

  bool array(int depth, Text& cell) {
    const char* const first = at_++;
    if (!take(']')) {
      do {
        if (!value(depth + 1, false)) return false;
      } while (take(','));
      if (!take(']')) return false;
    }
    return cell = Text(first, at_ - first), true;
  }

  bool object(int depth, bool wanted) {
    if (take('}')) return true;
    const size_t parent = path_.size();
    do {
      Text key;
      if (!take('"') || !string(key) || !take(':')) return false;
      if (wanted) path_.append(depth ? "." : "").append(key);
      if (!value(depth + 1, wanted)) return false;
      path_.resize(parent);
    } while (take(','));
    return take('}');
  }

  bool word(Text& cell) {
    const char* const first = at_;
    at_ = end_of_word(find_, at_, end_);
    cell = Text(first, at_ - first);
    if (cell.empty()) return false;
    if (is_digit(cell[0]) || cell[0] == '-') return true;
    if (cell == "null") return cell = {}, true;
    return cell == "true" || cell == "false" || cell == "NaN" || cell == "Infinity";
  }

  bool string(Text& cell) {
    bool escaped = false;
    const char* const close = find_.closing_quote(at_, end_, escaped);
    if (close == end_) return false;
    cell = Text(at_, close - at_);
    at_ = close + 1;
    return !escaped || fields_.unescape(cell);
  }

  bool add_leaf(int depth, Text cell, const char* first) {
    const size_t column = fields_.column(path_, leaves_.size());
    if (column == NamedFields::kNoColumn) return fault_ = kTooWide, false;
    leaves_.push_back({Text(leaf_end_, first - leaf_end_), column, depth, cell, *first});
    leaf_end_ = at_;
    return true;
  }

  Split& split_;
  NamedFields fields_;
  const Text bare_name_;  // of a record that is no object
  ByteFinder find_{Text()};
  const char *at_ = nullptr, *end_ = nullptr, *leaf_end_ = nullptr;
  Fault fault_ = kNoMatch;
  std::string path_;
  std::vector<Leaf> leaves_;
  std::vector<int> depths_;  // of each column's last cell
  std::vector<Skeleton> skeletons_;
};

}  // namespace

Split split_json(Text text, const std::shared_ptr<Storage>& storage, const FieldChoice& choice) {
  Split split;
  JsonReader reader(split, storage, choice, "value");
  reader.search_within(text);
  for_lines(text, [&](Text line, size_t number) { reader.read_line(line, number); });
  return split;
}

Split split_arrays(const Cells& cells, const FieldChoice& choice) {
  Split split;
  JsonReader reader(split, std::make_shared<Storage>(cells.storage), choice, "");
  for (size_t row = 0; row < cells.items.size(); ++row) {
    reader.search_within(cells.items[row]);
    reader.read_items(cells.items[row], row);
  }
  return split;
}

}  // namespace exactile::tables
