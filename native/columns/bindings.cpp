// The module `exactile._kernel.columns`. Each function's contract stands in its header.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <cstring>
#include <string>

#include "columns/arrow.hpp"
#include "columns/keys.hpp"
#include "columns/objects.hpp"
#include "columns/wide_integers.hpp"
#include "runtime/array.hpp"
#include "runtime/bindings.hpp"
#include "runtime/system.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace exactile {
namespace {

using namespace columns;

template <class T>
std::span<T> one_for_each(size_t size, const Array& array) {
  require(array.size() == size, "each entry needs a place");
  return array.items<T>();
}

ArrowColumn open_column(nb::handle source) {
  const nb::object capsule = source.attr("__arrow_c_stream__")();
  void* const stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (!stream) throw nb::python_error();
  return ArrowColumn(*static_cast<ArrowArrayStream*>(stream));
}

nb::list as_strings(const std::vector<std::string_view>& texts) {
  nb::list strings;
  for (size_t at = 0; at < texts.size(); ++at) {
    __builtin_prefetch(texts[std::min(at + 16, texts.size() - 1)].data());  // sorting has scattered them
    strings.append(nb::str(texts[at].data(), texts[at].size()));
  }
  return strings;
}

void mark_missing(std::span<const bool> absent, size_t begin, size_t count, bool* missing) {
  if (!absent.empty()) std::copy_n(&absent[begin], count, missing);
}

std::span<const bool> optional_mask(size_t size, const Array& absent) {
  return absent ? one_for_each<const bool>(size, absent) : std::span<const bool>();
}

nb::bytes code_integer_array(const Array& key_array, const Array& absent_array, const Array& code_array) {
  const auto keys = key_array.items<const int64_t>();
  const auto absent = optional_mask(keys.size(), absent_array);
  const auto codes = one_for_each<int32_t>(keys.size(), code_array);
  const auto read = [&](size_t begin, size_t count, int64_t* block, bool* missing) {
    std::copy_n(&keys[begin], count, block);
    mark_missing(absent, begin, count, missing);
  };
  const auto distinct = unlocked([&] { return code_integers(read, workers_for_keys(codes.size()), codes); });
  return nb::bytes(distinct.data(), distinct.size() * sizeof(int64_t));
}

nb::bytes code_text_array(const Array& keys, const Array& absent_array, const Array& code_array) {
  require(keys.dimensions() == 1 && !keys.swapped(), "keys are one column in the machine's byte order");
  const auto absent = optional_mask(keys.size(), absent_array);
  const auto codes = one_for_each<int32_t>(keys.size(), code_array);
  const auto read = [&](size_t begin, size_t count, std::string_view* texts, bool* missing) {
    for (size_t at = 0; at < count; ++at)
      texts[at] = {keys.bytes() + ptrdiff_t(begin + at) * keys.stride(0), keys.item_size()};
    mark_missing(absent, begin, count, missing);
  };
  std::string joined;
  {
    const Unlocked guard;
    const TextOrder order = keys.kind() == 'U' ? TextOrder::kUtf32 : TextOrder::kBytes;
    for (const std::string_view text : code_texts(read, order, workers_for_keys(codes.size()), codes))
      joined += text;
  }
  return nb::bytes(joined.data(), joined.size());
}

nb::list code_arrow_texts(nb::handle source, const Array& code_array) {
  const ArrowColumn column = open_column(source);
  const std::string format(column.format());
  require(format == "u" || format == "U" || format == "vu", "the Arrow column does not hold text");
  const auto codes = one_for_each<int32_t>(column.size(), code_array);
  const auto read = [&](size_t begin, size_t count, std::string_view* texts, bool* missing) {
    column.read_texts(begin, count, texts);
    for (size_t at = 0; at < count; ++at) missing[at] = !texts[at].data();
  };
  return as_strings(
      unlocked([&] { return code_texts(read, TextOrder::kBytes, workers_for_keys(codes.size()), codes); }));
}

ArrowColumn open_wide_column(nb::handle source) {
  ArrowColumn column = open_column(source);
  const std::string format(column.format());
  // A decimal is d:precision,scale, and then its width unless that is 128.
  const bool decimal128 =
      format.starts_with("d:") && (format.find(',') == format.rfind(',') || format.ends_with(",128"));
  require(decimal128 || format == "_pli128", "the Arrow column does not hold 128-bit integers");
  return column;
}

std::optional<int> narrow_arrow_integers(nb::handle source, const Array& code_array,
                                         const Array& absent_array) {
  const ArrowColumn column = open_wide_column(source);
  const auto codes = one_for_each<int64_t>(column.size(), code_array);
  const auto absent = one_for_each<bool>(column.size(), absent_array);
  const Unlocked guard;
  return narrow_integers(column, codes, absent);
}

// Each as 16 bytes, lowest byte first.
nb::bytes wide_at_ranks(nb::handle source, size_t count, const Array& rank_array) {
  const ArrowColumn column = open_wide_column(source);
  const auto ranks = rank_array.items<const size_t>();
  require(std::ranges::is_sorted(ranks) && (ranks.empty() || ranks.back() < count),
          "the ranks must ascend, and exist");
  const std::vector<i128> found = unlocked([&] { return integers_at(column, count, ranks); });
  return nb::bytes(found.data(), found.size() * sizeof(i128));
}

}  // namespace

void bind_columns(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("columns");
  module.attr("FLOATS") = int(kFloats);
  module.attr("INTS") = int(kInts);
  module.attr("BOOLS") = int(kBools);
  module.attr("GAPS") = int(kGaps);
  module.def(
      "read_numbers",
      [](nb::handle source, nb::handle gap, const Array& words, const Array& absent) {
        const Items items(source);
        return read_numbers(items, gap.ptr(), one_for_each<int64_t>(items.size(), words),
                            one_for_each<bool>(items.size(), absent));
      },
      "items"_a, "gap"_a.none(), "words"_a, "absent"_a);
  module.def(
      "read_times",
      [](nb::handle source, nb::handle gap, nb::handle origin, const Array& ticks, const Array& absent) {
        const Items items(source);
        return read_times(items, gap.ptr(), origin, one_for_each<int64_t>(items.size(), ticks),
                          one_for_each<bool>(items.size(), absent));
      },
      "items"_a, "gap"_a.none(), "origin"_a, "microseconds"_a, "absent"_a);
  module.def("join_arrays", [](nb::handle source, const Array& joined) {
    const Items items(source);
    require(items.size() > 0, "there are no arrays to join");
    return join_arrays(items, {joined.writable_bytes(), joined.size() * joined.item_size()});
  });
  module.def(
      "code_strings",
      [](nb::handle source, nb::handle gap, const Array& codes) -> std::optional<nb::list> {
        const Items items(source);
        const auto distinct = code_strings(items, gap.ptr(), one_for_each<int32_t>(items.size(), codes));
        return distinct ? std::optional(as_strings(*distinct)) : std::nullopt;
      },
      "items"_a, "gap"_a.none(), "codes"_a);
  module.def("code_integers", code_integer_array, "keys"_a, "absent"_a.none(), "codes"_a);
  module.def("code_text_array", code_text_array, "keys"_a, "absent"_a.none(), "codes"_a);
  module.def("code_arrow_texts", code_arrow_texts);
  module.def("narrow_integers", narrow_arrow_integers);
  module.def("wide_at_ranks", wide_at_ranks);
}

}  // namespace exactile
