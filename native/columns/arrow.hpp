// A column from any library that offers Arrow's C stream interface, read where it lies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/arrow_abi.hpp"
#include "runtime/system.hpp"

namespace exactile::columns {

class ArrowColumn {
 public:
  explicit ArrowColumn(ArrowArrayStream& stream);

  const ArrowSchema& schema() const { return schema_; }
  std::string_view format() const { return schema_.format; }
  const ArrowArray* only_chunk() const { return starts_.size() == 2 ? &chunks_[0] : nullptr; }
  size_t size() const { return starts_.back(); }

  // For a column of text in any of Arrow's three layouts. A null has no data.
  void read_texts(size_t begin, size_t count, std::string_view* texts) const;

  // For a column of 16-byte integers. A null reads as 0.
  void read_wide(size_t begin, size_t count, i128* integers, bool* absent) const;

  // Where these 16-byte integers lie, if that is side by side and with no null. Otherwise null.
  const char* wide_in_place(size_t begin, size_t count) const;

 private:
  template <class Struct>
  struct Owned : Struct {
    Owned() : Struct{} {}
    Owned(Owned&& other) noexcept : Struct(other) { other.release = nullptr; }
    ~Owned() {
      if (this->release) this->release(this);
    }
  };

  template <class Body>
  void for_stretches(size_t begin, size_t count, Body body) const;

  Owned<ArrowSchema> schema_;
  std::vector<Owned<ArrowArray>> chunks_;
  std::vector<size_t> starts_{0};  // of each chunk, and then the end
};

}  // namespace exactile::columns
