// An array of any type, shape and layout that someone else owns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <type_traits>

namespace exactile {

inline void require(bool holds, const char* broken) {
  if (!holds) throw std::invalid_argument(broken);
}

class View {
 public:
  // Laid out as NumPy's array interface documents it.
  struct Layout {
    int two, dimensions;
    char kind;
    int item_size, flags;
    const intptr_t *shape, *strides;
    void* data;
  };

  View() = default;
  explicit View(const Layout* layout) : layout_(layout) {}

  explicit operator bool() const { return layout_ != nullptr; }
  const Layout& layout() const { return *layout_; }
  int dimensions() const { return layout_->dimensions; }
  size_t extent(int axis) const { return size_t(layout_->shape[axis]); }
  ptrdiff_t stride(int axis) const { return layout_->strides[axis]; }
  char kind() const { return layout_->kind; }
  size_t item_size() const { return size_t(layout_->item_size); }
  bool swapped() const { return !(layout_->flags & kNativeOrder); }
  bool contiguous() const { return layout_->flags & (kContiguous | kColumnMajor); }
  // Whether `items` can read it.
  bool packed() const { return (layout_->flags & kContiguous) && (layout_->flags & kAligned) && !swapped(); }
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

 protected:
  const Layout* layout_ = nullptr;

 private:
  static constexpr int kContiguous = 0x1, kColumnMajor = 0x2, kAligned = 0x100, kNativeOrder = 0x200,
                       kWritable = 0x400;

  void* work_data(size_t wanted_size, int flags) const {
    flags |= kContiguous | kAligned | kNativeOrder;
    require((layout_->flags & flags) == flags && item_size() == wanted_size,
            "the kernel was given a work array of the wrong type or layout");
    return layout_->data;
  }
};

}  // namespace exactile
