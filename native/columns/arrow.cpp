#include "columns/arrow.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "runtime/system.hpp"

namespace exactile::columns {
namespace {

constexpr size_t kViewSize = 16, kLongestInlineText = 12;

template <class T>
T load(const void* base, size_t index) {
  T item;
  std::memcpy(&item, static_cast<const char*>(base) + index * sizeof(T), sizeof(T));
  return item;
}

bool has_nulls(const ArrowArray& chunk) { return chunk.null_count != 0 && chunk.buffers[0]; }

bool is_null(const ArrowArray& chunk, size_t row) {
  return !(load<uint8_t>(chunk.buffers[0], row / 8) >> (row % 8) & 1);
}

template <class Offset>
std::string_view text_between_offsets(const ArrowArray& chunk, size_t row) {
  const Offset begin = load<Offset>(chunk.buffers[1], row), end = load<Offset>(chunk.buffers[1], row + 1);
  return {chunk.buffers[2] ? static_cast<const char*>(chunk.buffers[2]) + begin : "", size_t(end - begin)};
}

// A view is four int32: the size, and then the text itself or its prefix, buffer and offset.
std::string_view text_of_view(const ArrowArray& chunk, size_t row) {
  const char* const view = static_cast<const char*>(chunk.buffers[1]) + row * kViewSize;
  const size_t size = load<uint32_t>(view, 0);
  // Short and long texts come in no order, so a mask picks between them. There is always a third buffer.
  const uintptr_t is_long = -uintptr_t(size > kLongestInlineText);
  const uintptr_t elsewhere =
      uintptr_t(chunk.buffers[2 + (load<uint32_t>(view, 2) & is_long)]) + load<uint32_t>(view, 3);
  return {reinterpret_cast<const char*>((elsewhere & is_long) | (uintptr_t(view + 4) & ~is_long)), size};
}

template <auto text_at>
void read_stretch(const ArrowArray& chunk, size_t first, size_t count, std::string_view* texts) {
  const bool nulls = has_nulls(chunk);
  for (size_t at = 0; at < count; ++at)
    texts[at] = nulls && is_null(chunk, first + at) ? std::string_view() : text_at(chunk, first + at);
}

}  // namespace

ArrowColumn::ArrowColumn(ArrowArrayStream& stream) {
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* const message = stream.get_last_error(&stream);
    throw std::runtime_error(message ? message : "an Arrow stream could not be read");
  };
  check(stream.get_schema(&stream, &schema_));
  chunks_.reserve(2);
  while (true) {
    check(stream.get_next(&stream, &chunks_.emplace_back()));
    if (!chunks_.back().release) return;
    starts_.push_back(starts_.back() + size_t(chunks_.back().length));
  }
}

// Calls body(chunk, its first row, how many rows, how many came before) for each chunk in the range.
template <class Body>
void ArrowColumn::for_stretches(size_t begin, size_t count, Body body) const {
  size_t index = size_t(std::upper_bound(starts_.begin(), starts_.end(), begin) - starts_.begin()) - 1;
  for (size_t done = 0; done < count; ++index) {
    const size_t row = begin + done, rows = std::min(count - done, starts_[index + 1] - row);
    if (rows) body(chunks_[index], size_t(chunks_[index].offset) + row - starts_[index], rows, done);
    done += rows;
  }
}

void ArrowColumn::read_texts(size_t begin, size_t count, std::string_view* texts) const {
  const auto read = format() == "u"   ? read_stretch<text_between_offsets<int32_t>>
                    : format() == "U" ? read_stretch<text_between_offsets<int64_t>>
                                      : read_stretch<text_of_view>;
  for_stretches(begin, count, [&](const ArrowArray& chunk, size_t first, size_t rows, size_t done) {
    read(chunk, first, rows, texts + done);
  });
}

void ArrowColumn::read_wide(size_t begin, size_t count, i128* integers, bool* absent) const {
  for_stretches(begin, count, [&](const ArrowArray& chunk, size_t first, size_t rows, size_t done) {
    std::memcpy(integers + done, static_cast<const char*>(chunk.buffers[1]) + first * 16, rows * 16);
    std::fill_n(absent + done, rows, false);
    for (size_t at = 0; has_nulls(chunk) && at < rows; ++at)
      if (is_null(chunk, first + at)) integers[done + at] = 0, absent[done + at] = true;
  });
}

const char* ArrowColumn::wide_in_place(size_t begin, size_t count) const {
  const char* place = nullptr;
  for_stretches(begin, count, [&](const ArrowArray& chunk, size_t first, size_t rows, size_t) {
    if (rows == count && !has_nulls(chunk)) place = static_cast<const char*>(chunk.buffers[1]) + first * 16;
  });
  return place;
}

}  // namespace exactile::columns
