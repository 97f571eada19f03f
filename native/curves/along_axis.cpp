// A column is too short to fill vectors, so the points of many are queued, each with its own two knots.
#include "curves/along_axis.hpp"

#include <cstring>

#include "curves/block.hpp"
#include "curves/polyline.hpp"
#include "exact/expansion.hpp"
#include "runtime/threads.hpp"

namespace exactile::curves {
namespace {

constexpr size_t kItemsPerThread = 1 << 15, kItemsPerTile = 1 << 14, kMostItemsPerTile = 1 << 22;
// Columns that lie side by side in memory are read some cache lines at a time.
constexpr size_t kLeastTile = 32, kRowsAhead = 8;

bool is_gap(double position) { return std::isnan(position); }
bool is_gap(int64_t position) { return position == kNotATime; }

size_t length_of(const View& view) { return view ? view.extent(view.dimensions() - 1) : 0; }

// Some adjacent columns of an array, each made contiguous.
template <class Item>
class Tile {
 public:
  Tile(const View& view, size_t columns)
      : view_(view),
        length_(length_of(view)),
        pitch_((length_ + kPadding) | 8),
        items_(pitch_ * columns),
        starts_(columns) {}

  Item* column(size_t index) { return items_.data() + (shared_ ? 0 : index * pitch_); }

  // With `may_share`, a column that the array only repeats is read once.
  void load(size_t first, size_t count, bool may_share) {
    if (shared_ || !view_) return;
    const auto* const strides = view_.layout().strides;
    shared_ = may_share && std::all_of(strides, strides + view_.dimensions() - 1, std::logical_not());
    const auto read = [&]<class Stored>(Stored) {
      visit(view_, first, shared_ ? 1 : count, [](Item& item, const char* at) {
        Stored stored;
        std::memcpy(&stored, at, sizeof stored);
        item = Item(stored) + 0;  // which turns -0.0 into 0.0
      });
    };
    view_.item_size() == 4 ? read(float()) : read(Item());
  }

  void store(const View& into, size_t first, size_t count) {
    const auto write = [&]<class Stored>(Stored) {
      visit(into, first, count, [](Item& item, char* at) {
        const Stored stored(item);
        std::memcpy(at, &stored, sizeof stored);
      });
    };
    into.item_size() == 4 ? write(float()) : write(Item());
  }

 private:
  // Pairs each item with its address in `view`, in the order of that memory.
  template <class Body>
  void visit(const View& view, size_t first, size_t count, Body body) {
    const int last = view.dimensions() - 1;
    for (size_t index = 0; index < count; ++index) {
      starts_[index] = const_cast<char*>(view.bytes());
      for (size_t rest = first + index, axis = last; axis-- > 0; rest /= view.extent(axis))
        starts_[index] += ptrdiff_t(rest % view.extent(axis)) * view.stride(axis);
    }
    const ptrdiff_t stride = view.stride(last), length = length_, pitch = pitch_;
    Item* const items = items_.data();
    char* const* const starts = starts_.data();
    if (count == 1 || std::abs(stride) <= std::abs(starts[1] - starts[0])) {
      for (size_t index = 0; index < count; ++index) {
        char* const start = starts[index];
        const auto each = [&](auto step) {
          for (ptrdiff_t row = 0; row < length; ++row) body(items[index * pitch + row], start + row * step);
        };
        // A constant lets it use vectors.
        stride == 8   ? each(std::integral_constant<int, 8>())
        : stride == 4 ? each(std::integral_constant<int, 4>())
                      : each(stride);
      }
      return;
    }
    for (ptrdiff_t row = 0; row < length; ++row) {
      const ptrdiff_t ahead = std::min<ptrdiff_t>(row + kRowsAhead, length - 1);
      for (size_t index = 0; index < count; index += 8) __builtin_prefetch(starts[index] + ahead * stride);
      for (size_t index = 0; index < count; ++index)
        body(items[index * pitch + row], starts[index] + row * stride);
    }
  }

  const View view_;
  // The pitch leaves room for a last vector, and is no power of two, which would crowd one set of the cache.
  const size_t length_, pitch_;
  std::vector<Item> items_;
  std::vector<char*> starts_;
  bool shared_ = false;
};

// A rounded `value`, moved towards the truth if a narrower type could take it for a tie that it is not.
double ready_to_narrow(double value, const Along<double>& along, double y0, double y1) {
  if (std::bit_cast<uint64_t>(value) << 36 || !std::isnormal(value)) return value;
  // The error times the width is a multiple of `grain`, so it is 0 if it is any smaller.
  const double grain = std::min({lowest_bit(value), lowest_bit(y0), lowest_bit(y1)}) *
                       std::min(lowest_bit(along.offset), lowest_bit(along.width));
  if (grain > 0x1p-52 * absolute(value) * along.width.hi) return value;
  Expansion error;
  error.add_product(Expansion(along.width), Expansion(exact_sum(y0, -value)));
  error.add_product(Expansion(along.offset), Expansion(exact_sum(y1, -y0)));
  return error.sign() ? std::nextafter(value, error.sign() * kInfinity) : value;
}

// Points that lie strictly between two knots, waiting to be rounded a block at a time.
template <class Position>
class Queue {
 public:
  Queue(std::vector<size_t>& undecided, bool for_narrowing)
      : undecided_(undecided), for_narrowing_(for_narrowing) {
    for (size_t slot = 0; slot < kBlockSize; ++slot) block_.piece[slot] = 2 * slot + 1;
  }

  void push(Position point, Position x0, Position x1, double y0, double y1, double* result, size_t column) {
    block_.points[size_] = point, xs_[2 * size_] = x0, xs_[2 * size_ + 1] = x1;
    ys_[2 * size_] = y0, ys_[2 * size_ + 1] = y1, results_[size_] = result, columns_[size_] = column;
    if (++size_ == kBlockSize) flush();
  }

  void leave(size_t column) {
    if (undecided_.empty() || undecided_.back() != column) undecided_.push_back(column);
  }

  void flush() {
    using Limits = std::numeric_limits<Position>;
    block_.size = padded(size_);
    active<BlockLoops<Position>>().round(
        block_, {xs_, nullptr, ys_, nullptr, 2 * kBlockSize, true, Limits::lowest(), Limits::max(), 0, 0});
    for (size_t slot = 0; slot < size_; ++slot) {
      const double value = is_open(block_.values[slot]) ? settle(slot) : block_.values[slot];
      *results_[slot] = for_narrowing_ ? narrowable(slot, value) : value;
    }
    Watch::spend(size_);
    size_ = 0;
  }

 private:
  double settle(size_t slot) {
    const Polyline line(Column(std::span<const Position>(xs_ + 2 * slot, 2)),
                        Column(std::span<const double>(ys_ + 2 * slot, 2)), {}, {});
    const auto value = line.at(widen(block_.points[slot]));
    if (!value) leave(columns_[slot]);
    return value.value_or(kNan);
  }

  double narrowable(size_t slot, double value) const {
    const Wide point = widen(block_.points[slot]), x0 = widen(xs_[2 * slot]), x1 = widen(xs_[2 * slot + 1]);
    return ready_to_narrow(value, {difference(point, x0), difference(x1, x0)}, ys_[2 * slot],
                           ys_[2 * slot + 1]);
  }

  Block<Position> block_{};
  Position xs_[2 * kBlockSize]{};
  double ys_[2 * kBlockSize]{};
  double* results_[kBlockSize];
  size_t columns_[kBlockSize], size_ = 0;
  std::vector<size_t>& undecided_;
  const bool for_narrowing_;
};

template <class Position>
class Worker {
 public:
  Worker(const Tables& tables, size_t columns, std::vector<size_t>& undecided)
      : tables_(tables),
        knots_(length_of(tables.xp)),
        points_(length_of(tables.x)),
        x_(tables.x, columns),
        xp_(tables.xp, columns),
        fp_(tables.fp, columns),
        results_(tables.x ? tables.results : View(), columns),
        xs_(knots_),
        ys_(knots_),
        gaps_(knots_),
        queue_(undecided, tables.for_narrowing) {}

  void run(size_t first, size_t count) {
    x_.load(first, count, true), xp_.load(first, count, true), fp_.load(first, count, bool(tables_.x));
    for (size_t index = 0; index < count; ++index) {
      if (!tables_.x) {
        fill_gaps(xp_.column(index), fp_.column(index), first + index);
      } else if (const auto kept = read_knots(xp_.column(index), fp_.column(index))) {
        interpolate(x_.column(index), *kept, results_.column(index), first + index);
      } else {
        queue_.leave(first + index);
      }
    }
    queue_.flush();
    (tables_.x ? results_ : fp_).store(tables_.results, first, count);
  }

 private:
  // Puts the knots that count in `xs_` and `ys_`, ascending, and says how many. None if they are in no order.
  std::optional<size_t> read_knots(const Position* xp, const double* fp) {
    Position* const xs = xs_.data();
    double* const ys = ys_.data();
    const bool omit = tables_.omit_nan_values;
    const size_t knots = knots_;
    size_t kept = 0, falls = 0;
    Position last{};
    for (size_t i = 0; i < knots; ++i) {
      if (is_gap(xp[i]) || (omit && std::isnan(fp[i]))) continue;
      falls += kept > 0 && xp[i] < last;
      xs[kept] = last = xp[i], ys[kept++] = fp[i];
    }
    if (kept == 0) return 0;
    if ((falls && falls != kept - 1) || std::isinf(double(xs[0])) || std::isinf(double(xs[kept - 1])))
      return {};
    if (falls) std::reverse(xs, xs + kept), std::reverse(ys, ys + kept);
    return kept;
  }

  void interpolate(const Position* x, size_t kept, double* results, size_t column) {
    const Position* const xs = xs_.data();
    const double* const ys = ys_.data();
    size_t pieces[kBlockSize];
    for (size_t begin = 0; begin < points_; begin += kBlockSize) {
      const size_t size = std::min(kBlockSize, points_ - begin);
      find_pieces(xs, 0, kept, x + begin, padded(size), pieces);
      for (size_t i = begin; i < begin + size; ++i) {
        const size_t piece = pieces[i - begin];
        if (kept == 0 || is_gap(x[i])) {
          results[i] = kNan;
        } else if (piece == 0) {
          results[i] = tables_.left.value_or(ys[0]);
        } else if (x[i] == xs[piece - 1]) {
          results[i] = ys[piece - 1];
        } else if (piece == kept) {
          results[i] = tables_.right.value_or(ys[kept - 1]);
        } else if (std::isnan(ys[piece - 1] + ys[piece])) {
          results[i] = kNan;
        } else {
          queue_.push(x[i], xs[piece - 1], xs[piece], ys[piece - 1], ys[piece], results + i, column);
        }
      }
    }
  }

  void fill_gaps(const Position* xs, double* ys, size_t column) {
    // Listing the gaps first avoids a branch that they would make unpredictable.
    const size_t knots = knots_;
    size_t* const gaps = gaps_.data();
    size_t count = 0;
    for (size_t i = 0; i < knots; ++i) gaps[count] = i, count += std::isnan(ys[i]);
    for (size_t next = 0; next < count && count < knots;) {
      const size_t first = gaps[next];
      size_t after = first;
      while (next < count && gaps[next] == after) ++next, ++after;
      if (first == 0) {
        std::fill_n(ys, after, tables_.left.value_or(ys[after]));
      } else if (after == knots) {
        std::fill(ys + first, ys + knots, tables_.right.value_or(ys[first - 1]));
      } else {
        for (size_t i = first; i < after; ++i)
          queue_.push(xs[i], xs[first - 1], xs[after], ys[first - 1], ys[after], ys + i, column);
      }
    }
  }

  const Tables tables_;
  const size_t knots_, points_;
  Tile<Position> x_, xp_;
  Tile<double> fp_, results_;
  std::vector<Position> xs_;
  std::vector<double> ys_;
  std::vector<size_t> gaps_;
  Queue<Position> queue_;
};

template <class Position>
std::vector<size_t> interp_all(const Tables& tables) {
  const size_t length = length_of(tables.xp) + length_of(tables.x);
  const size_t columns = tables.results.size() / length_of(tables.results);
  const size_t workers = std::min(columns, threads_for(columns * length, kItemsPerThread));
  const size_t most = std::clamp<size_t>(kMostItemsPerTile / length, 1, columns / workers);
  const size_t tile = std::min(std::max(kItemsPerTile / length, kLeastTile), most);
  std::vector<std::vector<size_t>> undecided(workers);
  // A thread takes a long run of tiles, so that two seldom wait on the same page fault.
  Chunks chunks(columns, tile * std::max<size_t>(columns / tile / workers / 4, 1));
  run_workers(workers, [&](size_t index) {
    Worker<Position> worker(tables, tile, undecided[index]);
    for (size_t begin, end; chunks.take(begin, end);) {
      for (; begin < end; begin += tile)
        worker.run(begin, std::min(tile, end - begin)), Watch::spend(tile * length);
    }
  });
  for (size_t index = 1; index < workers; ++index)
    undecided[0].insert(undecided[0].end(), undecided[index].begin(), undecided[index].end());
  return std::move(undecided[0]);
}

}  // namespace

std::vector<size_t> interp_columns(const Tables& tables) {
  if (tables.results.size() == 0) return {};
  return tables.xp.kind() == 'f' ? interp_all<double>(tables) : interp_all<int64_t>(tables);
}

}  // namespace exactile::curves
