#include "tables/split.hpp"

namespace exactile::tables {
namespace {

constexpr size_t kLocalTimeLength = sizeof "10/Oct/2000:13:55:36 -0700" - 1;

// Where the field at the start of `rest` ends, or npos.
size_t field_end(Text rest, const LogField& field) {
  if (field.then.empty()) return rest.size();
  size_t from = 0;
  if (field.shape == Shape::local_time) from = kLocalTimeLength;
  if (field.shape == Shape::request && field.then[0] == ' ') {
    if (const size_t protocol = rest.find(" HTTP/"); protocol != Text::npos) from = protocol + 1;
  }
  if (field.shape == Shape::json_text) {
    while (from < rest.size() && !rest.substr(from).starts_with(field.then))
      from += rest[from] == '\\' ? 2 : 1;
  }
  for (;; ++from) {
    from = rest.find(field.then, from);
    if (from == Text::npos || field.shape != Shape::list || from == 0 || rest[from] != ' ') return from;
    // nginx joins the values of several upstream attempts with ", " and " : ".
    if (rest[from - 1] != ',' && rest[from - 1] != ':' && !rest.substr(from).starts_with(" : ")) return from;
  }
}

}  // namespace

Split split_log(Text text, const std::shared_ptr<Storage>& storage, Text opening,
                const std::vector<LogField>& fields) {
  Split split;
  for (const LogField& field : fields)
    if (field.slot >= 0) split.columns.push_back({storage, {}});

  for_lines(text, [&](Text rest, size_t line) {
    if (!rest.starts_with(opening)) return split.reject(line, 0);
    rest.remove_prefix(opening.size());
    for (const LogField& field : fields) {
      const size_t end = field_end(rest, field);
      if (end == Text::npos) return split.reject(line, &field - fields.data() + 1);
      if (field.slot >= 0) split.columns[field.slot].items.push_back(trim(rest.substr(0, end)));
      rest.remove_prefix(end + field.then.size());
    }
    if (!rest.empty()) return split.reject(line, fields.size() + 1);
    split.lines.push_back(line);
  });
  return split;
}

}  // namespace exactile::tables
