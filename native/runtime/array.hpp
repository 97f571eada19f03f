// A NumPy array as the kernel sees it, read through the array interface (`__array_struct__`), which
// unlike the buffer protocol covers timestamps, and needs no NumPy headers.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

namespace exactile {

inline void require(bool holds, const char* broken) {
  if (!holds) throw std::invalid_argument(broken);
}

class Array {
 public:
  Array() = default;

  explicit Array(nanobind::handle object) {
    static const nanobind::handle name = PyUnicode_InternFromString("__array_struct__");
    capsule_ = nanobind::getattr(object, name);
    layout_ = static_cast<const Layout*>(PyCapsule_GetPointer(capsule_.ptr(), nullptr));
    if (!layout_) throw nanobind::python_error();
  }

  explicit operator bool() const { return layout_ != nullptr; }
  int dimensions() const { return layout_->dimensions; }
  size_t extent(int axis) const { return size_t(layout_->shape[axis]); }
  ptrdiff_t stride(int axis) const { return layout_->strides[axis]; }
  char kind() const { return layout_->kind; }
  size_t item_size() const { return size_t(layout_->item_size); }
  bool swapped() const { return !(layout_->flags & kNativeOrder); }
  const char* bytes() const { return static_cast<const char*>(layout_->data); }

  size_t size() const {
    size_t count = 1;
    for (int axis = 0; axis < dimensions(); ++axis) count *= extent(axis);
    return count;
  }

  // The items of an array that our own Python code made: contiguous, aligned and as wide as T.
  template <class T>
  std::span<T> items() const {
    return {static_cast<T*>(work_data(sizeof(T), std::is_const_v<T> ? 0 : kWritable)), size()};
  }

  char* writable_bytes() const { return static_cast<char*>(work_data(item_size(), kWritable)); }

 private:
  static constexpr int kContiguous = 0x1, kAligned = 0x100, kNativeOrder = 0x200, kWritable = 0x400;

  struct Layout {
    int two, dimensions;
    char kind;
    int item_size, flags;
    const intptr_t *shape, *strides;
    void* data;
  };

  void* work_data(size_t wanted_size, int flags) const {
    flags |= kContiguous | kAligned | kNativeOrder;
    require((layout_->flags & flags) == flags && item_size() == wanted_size,
            "the kernel was given a work array of the wrong type or layout");
    return layout_->data;
  }

  nanobind::object capsule_;  // keeps the array alive
  const Layout* layout_ = nullptr;
};

}  // namespace exactile

// Lets a bound function take an Array; None gives an empty one.
template <>
struct nanobind::detail::type_caster<exactile::Array> {
  NB_TYPE_CASTER(exactile::Array, const_name("numpy.ndarray"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    try {
      if (!source.is_none()) value = exactile::Array(source);
      return true;
    } catch (const python_error&) {
      return false;
    }
  }
};
