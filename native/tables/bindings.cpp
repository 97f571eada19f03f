#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "runtime/array.hpp"
#include "tables/labels.hpp"
#include "tables/loops.hpp"
#include "tables/parse.hpp"
#include "tables/routes.hpp"
#include "tables/split.hpp"
#include "tables/stretches.hpp"
#include "tables/total_words.hpp"
#include "tables/totals.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace exactile::tables {
namespace {

template <class T>
using In = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <class T>
using Out = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using AnyIn = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using AnyOut = nb::ndarray<nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Released = nb::call_guard<nb::gil_scoped_release>;

template <class Work>
auto released(Work&& work) {
  const nb::gil_scoped_release release;
  return work();
}

template <class T>
nb::bytes bytes_of(const std::vector<T>& items) {
  return nb::bytes(items.empty() ? "" : reinterpret_cast<const char*>(items.data()),
                   items.size() * sizeof(T));
}

Text text_of(const nb::bytes& data, size_t size = Text::npos) {
  return Text(data.c_str(), data.size()).substr(0, size);
}

std::shared_ptr<Storage> storage_of(const nb::bytes& data) {
  const std::shared_ptr<const void> source(data.inc_ref().ptr(), [](PyObject* object) {
    const nb::gil_scoped_acquire acquire;
    Py_DECREF(object);
  });
  return std::make_shared<Storage>(source, text_of(data));
}

nb::str string_of(Text text) {
  PyObject* string = PyUnicode_DecodeUTF8(text.empty() ? "" : text.data(), text.size(), "backslashreplace");
  if (!string) throw nb::python_error();
  return nb::steal<nb::str>(string);
}

template <class Make>
Cells made(size_t count, std::shared_ptr<Storage> storage, Make&& make) {
  Cells cells{std::move(storage), {}};
  cells.items.reserve(count);
  for (size_t row = 0; row < count; ++row) cells.items.push_back(make(row, *cells.storage));
  return cells;
}

// A part of each cell.
template <class Part>
Cells parts_of(const Cells& cells, Part&& part) {
  return made(cells.items.size(), cells.storage,
              [&](size_t row, Storage&) { return part(cells.items[row]); });
}

bool is_ascii(Text text) { return active<TableLoops>().is_ascii(text.data(), text.size()); }

Cells word(const Cells& cells, size_t index) {
  return parts_of(cells, [&](Text rest) {
    if (rest.find(' ') == Text::npos) return Text();
    for (size_t i = 0; i < index; ++i) rest = trim(rest.substr(std::min(rest.find(' '), rest.size())));
    return rest.substr(0, rest.find(' '));
  });
}

std::pair<Cells, std::optional<std::string>> blanked(const Cells& cells, std::vector<std::string> words) {
  const Missing missing{std::move(words)};
  std::optional<std::string> example;
  Cells result = parts_of(cells, [&](Text cell) {
    if (cell.empty() || !missing(cell)) return cell;
    if (!example) example = cell;
    return Text();
  });
  return {std::move(result), example};
}

Cells take(const Cells& cells, const In<int64_t>& rows) {
  return made(rows.size(), cells.storage, [&](size_t i, Storage&) {
    const auto row = static_cast<size_t>(rows(i));
    return row < cells.items.size() ? cells.items[row] : Text();
  });
}

Cells followed_by(const Cells& cells, const Cells& others) {
  require(cells.items.size() == others.items.size(), "lengths differ");
  std::string both;
  return made(cells.items.size(), std::make_shared<Storage>(), [&](size_t row, Storage& storage) {
    return storage.keep(trim(both.assign(cells.items[row]).append(" ").append(others.items[row])));
  });
}

void bind_cells(nb::module_& module) {
  nb::class_<Cells>(module, "Cells")
      .def_static("of_texts",
                  [](const std::vector<std::string>& texts) {
                    return made(texts.size(), std::make_shared<Storage>(),
                                [&](size_t row, Storage& storage) { return storage.keep(trim(texts[row])); });
                  })
      .def_static(
          "of_integers",
          [](const In<int64_t>& numbers) {
            return made(numbers.size(), std::make_shared<Storage>(), [&](size_t row, Storage& storage) {
              char text[24];
              return storage.keep(
                  Text(text, std::to_chars(text, text + sizeof text, numbers(row)).ptr - text));
            });
          },
          Released())
      .def_static(
          "of_spans",
          [](const nb::bytes& data, const In<int64_t>& starts, const In<int64_t>& ends, bool trimmed) {
            require(starts.size() == ends.size(), "each span needs a start and an end");
            const Text text = text_of(data);
            return made(starts.size(), storage_of(data), [&](size_t row, Storage&) {
              const Text cell = text.substr(starts(row), ends(row) - starts(row));
              return trimmed ? trim(cell) : cell;
            });
          })
      .def("__len__", [](const Cells& cells) { return cells.items.size(); })
      .def("__getitem__", [](const Cells& cells, size_t row) { return string_of(cells.items.at(row)); })
      .def("texts",
           [](const Cells& cells) {
             nb::list texts;
             for (const Text cell : cells.items) texts.append(string_of(cell));
             return texts;
           })
      .def_prop_ro("nbytes",
                   [](const Cells& cells) {
                     size_t size = 0;
                     for (const Text cell : cells.items) size += cell.size();
                     return size;
                   })
      .def("joined",
           [](const Cells& cells) {
             std::vector<char> joined;
             for (const Text cell : cells.items) joined.insert(joined.end(), cell.begin(), cell.end());
             return bytes_of(joined);
           })
      .def(
          "is_ascii", [](const Cells& cells) { return std::ranges::all_of(cells.items, is_ascii); },
          Released())
      .def("take", take, Released())
      .def("word", word, Released())
      .def("blanked", blanked, Released())
      .def("routes", routes, Released())
      .def(
          "without_origin", [](const Cells& cells) { return parts_of(cells, without_origin); }, Released())
      .def(
          "before_last",
          [](const Cells& cells, char mark) {
            return parts_of(cells, [&](Text cell) { return cell.substr(0, cell.rfind(mark)); });
          },
          Released())
      .def("followed_by", followed_by, Released())
      .def("split_symbols", split_symbols, Released())
      .def(
          "numbers",
          [](const Cells& cells, char mark, bool spaced, std::vector<std::string> words,
             const Out<int64_t>& values, const Out<uint8_t>& states) {
            require(values.size() == cells.items.size() && states.size() == values.size(), "lengths differ");
            const Parsed parsed =
                parse_numbers(cells, {mark, spaced, {std::move(words)}}, values.data(), states.data());
            return std::tuple(parsed.seen, parsed.whole);
          },
          Released())
      .def(
          "durations",
          [](const Cells& cells, char mark, std::vector<std::string> words, const UnitNames& units, Text bare,
             int power, const Out<int64_t>& values, const Out<uint8_t>& states) {
            require(values.size() == cells.items.size() && states.size() == values.size(), "lengths differ");
            const Parsed parsed = parse_durations(cells, {mark, true, {std::move(words)}}, units, bare, power,
                                                  values.data(), states.data());
            return std::tuple(parsed.seen, parsed.whole);
          },
          Released())
      .def(
          "times",
          [](const Cells& cells, std::vector<std::string> words, const Out<int64_t>& values,
             const Out<uint8_t>& states) {
            require(values.size() == cells.items.size() && states.size() == values.size(), "lengths differ");
            return parse_times(cells, {std::move(words)}, values.data(), states.data()).seen;
          },
          Released());

  nb::class_<Labels>(module, "Labels")
      .def(nb::init<>())
      .def("__len__", &Labels::size, Released())
      .def("cells", &Labels::cells, Released())
      .def(
          "encode",
          [](Labels& labels, const Cells& cells, const Out<int32_t>& codes) {
            require(codes.size() == cells.items.size(), "lengths differ");
            labels.encode(cells, codes.data());
          },
          Released());
}

// Runs split(text, storage) on the first `size` bytes, without the GIL.
template <class Splitter>
Split split_of(const nb::bytes& data, size_t size, Splitter&& split) {
  const Text text = text_of(data, size);
  const auto storage = storage_of(data);
  return released([&] { return split(text, storage); });
}

void bind_splitters(nb::module_& module) {
  using Names = std::vector<std::string>;
  nb::class_<Split>(module, "Split")
      .def("take_columns", [](Split& split) { return std::exchange(split.columns, {}); })
      .def_prop_ro("lines", [](const Split& split) { return bytes_of(split.lines); })
      .def_ro("bad_lines", &Split::bad_lines)
      .def_ro("bad_reason", &Split::bad_reason)
      .def_ro("names", &Split::names)
      .def_ro("has_arrays", &Split::has_arrays)
      .def_ro("has_unquoted", &Split::has_unquoted)
      .def_ro("comment_like", &Split::comment_like)
      .def_ro("quoted_rows", &Split::quoted_rows);
  nb::class_<JsonPieces>(module, "JsonPieces")
      .def_static("of_document",
                  [](const nb::bytes& data) { return JsonPieces(storage_of(data), text_of(data), false); })
      .def_static("of_array", [](const Cells& cells,
                                 size_t row) { return JsonPieces(cells.storage, cells.items.at(row), true); })
      .def_prop_ro("is_cut_short", &JsonPieces::is_cut_short)
      .def("next", [](JsonPieces& pieces, size_t most_items, size_t enough_bytes) {
        const std::string piece = released([&] { return pieces.next(most_items, enough_bytes); });
        return nb::bytes(piece.data(), piece.size());
      });
  nb::class_<Dialect>(module, "Dialect").def(nb::init<char, bool, std::string>());

  module.def("count_lines", [](const nb::bytes& data, size_t size) {
    const Text text = text_of(data, size);
    return released([&] { return count_lines(text); });
  });
  module.def("total_words", [](const nb::bytes& data, size_t size) {
    const Text text = text_of(data, size);
    return released([&] { return total_words(text); });
  });
  module.def(
      "has_total_letters",
      [](const In<uint8_t>& bytes) {
        return has_total_letters(Text(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
      },
      Released());
  module.def("is_ascii", [](const nb::bytes& data) {
    const Text text = text_of(data);
    return released([&] { return is_ascii(text); });
  });
  module.def("whole_records", [](const nb::bytes& data, const Dialect& dialect) {
    const Text text = text_of(data);
    return released([&] { return whole_records(text, dialect); });
  });
  module.def("split_delimited", [](const nb::bytes& data, size_t size, const Dialect& dialect,
                                   const std::vector<bool>& wanted, size_t required) {
    return split_of(data, size, [&](Text text, const auto& storage) {
      return split_delimited(text, storage, dialect, wanted, required);
    });
  });
  module.def("split_log", [](const nb::bytes& data, size_t size, const std::string& opening,
                             const std::vector<std::tuple<int, std::string, int, std::string>>& layout,
                             const std::vector<bool>& wanted, size_t required) {
    require(wanted.size() == layout.size(), "lengths differ");
    std::vector<LogField> fields;
    for (const auto& [shape, then, inside, separator] : layout)
      fields.push_back(
          {static_cast<Shape>(shape), then, inside, separator.c_str()[0], wanted[fields.size()]});
    return split_of(data, size, [&](Text text, const auto& storage) {
      return split_log(text, storage, opening, fields, required);
    });
  });
  for (const auto& [name, splitter] :
       {std::pair("split_json", &split_json), std::pair("split_logfmt", &split_logfmt)}) {
    module.def(
        name, [split = splitter](const nb::bytes& data, size_t size, size_t max_columns, Names unwanted) {
          const FieldChoice choice{max_columns, std::move(unwanted)};
          return split_of(data, size,
                          [&](Text text, const auto& storage) { return split(text, storage, choice); });
        });
  }
  module.def(
      "split_arrays",
      [](const Cells& cells, size_t max_columns) { return split_arrays(cells, {max_columns, {}}); },
      Released());
}

Operand operand_of(const AnyIn& array, bool typed) {
  if (array.dtype() == nb::dtype<int64_t>()) return {array.data(), Operand::kSigned};
  if (array.dtype() == nb::dtype<uint64_t>()) return {array.data(), Operand::kUnsigned};
  require(array.dtype() == nb::dtype<double>(), "expected int64, uint64 or float64");
  return {array.data(), typed ? Operand::kShortestDecimal : Operand::kBinary};
}

void bind_groups(nb::module_& module) {
  module.def(
      "group_totals",
      [](const AnyIn& values, bool typed, const std::optional<AnyIn>& weights, const In<int64_t>& counts,
         const AnyOut& lows, const AnyOut& highs) {
        std::vector<size_t> ends;
        size_t end = 0;
        for (size_t group = 0; group < counts.size(); ++group) {
          const int64_t count = counts(group);
          require(count > 0 && static_cast<size_t>(count) <= values.size() - end, "a count is out of range");
          ends.push_back(end += count);
        }
        require(!weights || weights->size() == values.size(), "lengths differ");
        require(lows.nbytes() == 8 * ends.size() && highs.nbytes() == lows.nbytes(), "lengths differ");
        const Operand factors = weights ? operand_of(*weights, true) : Operand{nullptr, Operand::kSigned};
        return bytes_of(released(
            [&] { return totals(operand_of(values, typed), factors, ends, lows.data(), highs.data()); }));
      },
      "values"_a, "typed"_a, "weights"_a.none(), "counts"_a, "lows"_a, "highs"_a);
  module.def(
      "count_codes",
      [](const In<int32_t>& codes, const Out<int64_t>& counts) {
        for (size_t row = 0; row < codes.size(); ++row) {
          const auto code = static_cast<size_t>(codes(row));
          require(code < counts.size(), "a code is out of range");
          ++counts(code);
        }
      },
      Released());
  module.def(
      "scatter_by_code",
      [](const In<int64_t>& values, const In<int32_t>& codes, const Out<int64_t>& cursors,
         const Out<int64_t>& out) {
        require(values.size() == codes.size(), "lengths differ");
        const size_t rows = codes.size(), groups = cursors.size(), room = out.size();
        const auto from = values.view();
        const auto to = out.view(), next = cursors.view();
        const int32_t* code_of = codes.data();
        for (size_t row = 0; row < rows; ++row) {
          const auto code = static_cast<size_t>(code_of[row]);
          require(code < groups, "a code is out of range");
          const auto place = static_cast<size_t>(next(code)++);
          require(place < room, "a cursor is out of range");
          to(place) = from(row);
        }
      },
      Released());
  module.def(
      "scatter_runs",
      [](const In<int64_t>& values, const In<int32_t>& sizes, const In<int64_t>& starts,
         const Out<int64_t>& out) {
        require(sizes.size() == starts.size(), "lengths differ");
        for (size_t run = 0, row = 0; run < sizes.size(); row += sizes(run++)) {
          const size_t size = sizes(run), start = starts(run);
          require(size <= values.size() - row && start <= out.size() && size <= out.size() - start,
                  "a run is out of range");
          std::copy_n(values.data() + row, size, out.data() + start);
        }
      },
      Released());
}

Field field_of(const In<uint16_t>& codes, size_t row_count) {
  require(codes.size() == row_count, "lengths differ");
  uint16_t largest = 0;
  for (const uint16_t code : std::span(codes.data(), row_count)) largest = std::max(largest, code);
  return {codes.data(), largest + size_t{1}};
}

void bind_stretches(nb::module_& module) {
  module.def("clearest_stretch", [](const In<int64_t>& counts) {
    std::vector<BinCount> bins(counts.size() / 2);
    for (size_t at = 0; at < bins.size(); ++at)
      bins[at] = {uint32_t(counts(2 * at)), uint32_t(counts(2 * at + 1))};
    const Stretch stretch = clearest_stretch(bins);
    return std::tuple(stretch.score, stretch.begin, stretch.end);
  });
  module.def("find_suspects", [](const In<uint16_t>& bins, const std::vector<In<uint16_t>>& fields,
                                 size_t slow_count, const std::vector<FieldSet>& sets, size_t least_slow) {
    require(slow_count <= bins.size() && least_slow > 0, "a count is out of range");
    for (const FieldSet& set : sets)
      require(set.size() <= 3 && std::ranges::all_of(set, [&](size_t at) { return at < fields.size(); }),
              "a field is out of range");
    const nb::gil_scoped_release release;
    Rows rows{bins.size(), slow_count, field_of(bins, bins.size()), {}};
    for (const In<uint16_t>& codes : fields) rows.fields.push_back(field_of(codes, bins.size()));
    std::vector<std::tuple<double, size_t, std::vector<size_t>>> found;
    for (const auto& [set, codes, score] : find_suspects(rows, sets, least_slow))
      found.emplace_back(score, set, std::vector(codes.begin(), codes.begin() + sets[set].size()));
    return found;
  });
}

}  // namespace
}  // namespace exactile::tables

namespace exactile {

void bind_tables(nb::module_& module) {
  tables::bind_cells(module);
  tables::bind_splitters(module);
  tables::bind_groups(module);
  tables::bind_stretches(module);
}

}  // namespace exactile
