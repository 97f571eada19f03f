// The loops over a block, for one instruction set.
#include "curves/block.hpp"
#include "curves/bracket.hpp"
#include "vectors/primitives.hpp"

namespace exactile::curves {
namespace {

using V = Ops::Vector;
using Mask = Bits<V>;
constexpr size_t kLanes = Ops::kLanes;

bool all(Mask mask) { return Ops::bits_of(mask) == (1u << kLanes) - 1; }

template <class Position>
struct Loops {
  static constexpr bool kIntegers = std::is_integral_v<Position>;
  using Positions = std::conditional_t<kIntegers, Mask, V>;

  template <class Vector>
  static Vector load(const void* from) {
    Vector vector;
    __builtin_memcpy(&vector, from, sizeof vector);
    return vector;
  }

  template <class Vector>
  static void store(void* to, Vector vector) {
    __builtin_memcpy(to, &vector, sizeof vector);
  }

  static Extent<Position> survey(const Block<Position>& block) {
    const Position* const points = block.points;
    const size_t size = block.size;
    auto ascends = load<Positions>(points) <= load<Positions>(points + 1);
    for (size_t i = kLanes; i < size; i += kLanes)
      ascends &= load<Positions>(points + i - 1) <= load<Positions>(points + i);
    if (size > kLanes && all(ascends)) return {points[0], points[size - 1], true};

    Position least = kIntegers ? Position(INT64_MAX) : Position(kInfinity), greatest = -least;
    Positions lows = Positions{} + least, highs = Positions{} + greatest;
    for (size_t i = 0; i < size; i += kLanes) {
      const auto next = load<Positions>(points + i);
      lows = next < lows ? next : lows, highs = next > highs ? next : highs;
    }
    for (size_t lane = 0; lane < kLanes; ++lane) {
      least = lows[lane] < least ? lows[lane] : least;
      greatest = highs[lane] > greatest ? highs[lane] : greatest;
    }
    return {least, greatest, false};
  }

  template <size_t kPoints>
  static void count_for(const Position* knots, size_t start, size_t count, const Position* points,
                        size_t* pieces) {
    constexpr size_t kVectors = kPoints / kLanes;
    Mask found[kVectors];
    for (Mask& own : found) own = Mask{} + int64_t(start);
    for (const Position* knot = knots + start; knot < knots + start + count; ++knot) {
      for (size_t v = 0; v < kVectors; ++v)
        found[v] -= load<Positions>(points + v * kLanes) >= *knot;  // True is -1.
    }
    for (size_t v = 0; v < kVectors; ++v) store(pieces + v * kLanes, found[v]);
  }

  static void count_knots(const Position* knots, const size_t* starts, size_t count, const Position* points,
                          size_t size, size_t* pieces) {
    size_t i = 0;
    for (; i + kPointsPerStart <= size; i += kPointsPerStart)
      count_for<kPointsPerStart>(knots, *starts++, count, points + i, pieces + i);
    if (i < size) count_for<kPadding>(knots, *starts, count, points + i, pieces + i);
  }

  static bool interleaves(const Block<Position>& block, const Position* knots) {
    for (size_t i = 0; i < block.size; i += kLanes) {
      const auto point = load<Positions>(block.points + i);
      if (!all((load<Positions>(knots + i) <= point) & (point < load<Positions>(knots + i + 1))))
        return false;
    }
    return true;
  }

  // A column's entries before and after each lane's point. `hi` holds the bits of an integer.
  struct Ends {
    Pair<V> before, after;
  };

  [[gnu::always_inline]] static Ends ends_at(const void* column, const double* rests, const int64_t* index) {
    const auto pairs_in = [index](const double* items) {
      return Ops::pairs_at([=](size_t lane) { return items + index[lane]; });
    };
    const Pair<V> rounded = pairs_in(static_cast<const double*>(column)),
                  rest = rests ? pairs_in(rests) : Pair<V>{};
    return {{rounded.hi, rest.hi}, {rounded.lo, rest.lo}};
  }

  // The distance from one position up to another, exactly.
  [[gnu::always_inline]] static Pair<V> distance(V from, V to) {
    if constexpr (kIntegers) {
      using Unsigned = VectorOf<uint64_t, sizeof(V)>;
      return widen_bits<V>(Unsigned(to) - Unsigned(from), 0);
    } else {
      return exact_sum(to, -from);
    }
  }

  struct Place {
    Along<V> along;
    Mask inside;  // whether the point lies at or after the first end, and before the other
  };

  template <bool kWide>
  [[gnu::always_inline]] static Place place(const Block<Position>& block, size_t i, const Ends& ends) {
    const auto& [x0, x1] = ends;
    const auto point = load<Positions>(block.points + i);
    if constexpr (kWide) {
      const Pair<V> wide{point, load<V>(block.point_rests + i)};
      return {along_wide(wide, x0, x1), ~precedes(wide, x0) & precedes(wide, x1)};
    } else {
      return {{distance(x0.hi, V(point)), distance(x0.hi, x1.hi)},
              (Positions(x0.hi) <= point) & (point < Positions(x1.hi))};
    }
  }

  [[gnu::always_inline]] static V with_outside(const Knots<Position>& knots, Positions point, V value) {
    return point < knots.low ? V{} + knots.left : point > knots.high ? V{} + knots.right : value;
  }

  // Settles what needs no close call: ties, the knots themselves, flat segments, NaN and the outside.
  template <bool kWide>
  [[gnu::always_inline]] static V close(const Knots<Position>& knots, Positions point, const Place& place,
                                        V y0, V y1, const Bracket<V>& found) {
    const auto& [offset, width, slack] = place.along;
    const V nan = V{} + kNan, open = V(Mask{} - 1);
    const bool may_tie = !kWide && knots.plain_values;
    V value = found.low == found.high ? found.low : open;
    // Half of all midpoints are ties. Their sum is rounded once: if halving it rounds, it was exact.
    const Mask is_midway =
        (2 * offset.hi == width.hi) & (2 * offset.lo == width.lo) & (found.low < found.high);
    if (may_tie) value = is_midway ? (y0 + y1) * 0.5 + 0.0 : value;
    if (all(value == value)) return value;

    // Rounding keeps order, so all that lies between two values that round alike does too.
    const Mask is_first = (y0 == y1) | (kWide ? Mask{} : offset.hi == 0);
    const Mask meets_nan = (y0 + y1 != y0 + y1) & (offset.hi > 0);
    value = meets_nan ? nan : value;
    value = is_first ? (y0 == y0 ? y0 + 0.0 : nan) : value;
    value = place.inside ? value : open;
    value = point == point ? with_outside(knots, point, value) : nan;
    if (!may_tie || all(Mask(value) != -1)) return value;

    const V first = lowest_bit(y0), second = lowest_bit(y1);
    const Grains<V> grains{lowest_bit(width), lowest_bit(offset), first < second ? first : second};
    const Mask is_tie = (Mask(value) == -1) & holds_tie(found, width.hi, V{} + 1, grains);
    return is_tie ? even_end(found) : value;
  }

  // Short loops overlap more of their turns than one long loop would.
  template <bool kWide, class XsAt, class YsAt>
  static bool round_each(Block<Position>& block, const Knots<Position> knots, XsAt xs_at, YsAt ys_at) {
    const size_t size = block.size;
    alignas(64) double shares[kBlockSize], share_rests[kBlockSize], slacks[kBlockSize];
    for (size_t i = 0; i < size; i += kLanes) {
      const auto [along, inside] = place<kWide>(block, i, xs_at(i));
      const Pair<V> share = share_of(along, Ops::product);
      store(shares + i, share.hi);
      store(share_rests + i, inside ? share.lo : V{} + kNan);
      if (kWide) store(slacks + i, along.slack);
    }
    // Listing the open vectors avoids a branch that ties would make unpredictable.
    Bracket<V> brackets[kBlockSize / kLanes];
    size_t open[kBlockSize / kLanes], open_count = 0;
    const bool overhangs = block.overhangs;
    const uintptr_t ahead[] = {uintptr_t(block.next_points), uintptr_t(block.next_values)};
    for (size_t i = 0; i < size; i += kLanes) {
      for (const uintptr_t base : ahead) __builtin_prefetch(reinterpret_cast<void*>(base + i * 8));
      const auto [y0, y1] = ys_at(i);
      const Pair<V> share{load<V>(shares + i), load<V>(share_rests + i)};
      Bracket<V> found = bracket(share, kWide ? load<V>(slacks + i) : V{}, y0, y1, Ops::product);
      if (overhangs) {
        const auto point = load<Positions>(block.points + i);
        found.low = with_outside(knots, point, found.low),
        found.high = with_outside(knots, point, found.high);
      }
      store(block.values + i, found.low);
      brackets[i / kLanes] = found;
      open[open_count] = i;
      open_count += !all(found.low == found.high);
    }
    Mask closed = Mask{} - 1;
    for (size_t next = 0; next < open_count; ++next) {
      const size_t i = open[next];
      const auto [y0, y1] = ys_at(i);
      const V value = close<kWide>(knots, load<Positions>(block.points + i), place<kWide>(block, i, xs_at(i)),
                                   y0.hi, y1.hi, brackets[i / kLanes]);
      store(block.values + i, value);
      closed &= Mask(value) != -1;
    }
    return all(closed);
  }

  template <bool kWide>
  static bool round_as(Block<Position>& block, const Knots<Position>& knots) {
    const double* const x_rests = kWide ? knots.x_rests : nullptr;
    if (block.pieces == Pieces::consecutive && !x_rests && !knots.y_rests) {
      const auto in_turn = [first = block.piece[0] - 1](const auto* column) {
        return [from = column + first](size_t i) {
          return Ends{{load<V>(from + i), V{}}, {load<V>(from + i + 1), V{}}};
        };
      };
      return round_each<kWide>(block, knots, in_turn(knots.xs), in_turn(knots.ys));
    }
    // A point outside the knots is given the nearest segment.
    alignas(64) int64_t lower[kBlockSize];
    const Mask first = Mask{}, last = Mask{} + int64_t(knots.count - 2);
    for (size_t i = 0, size = block.pieces == Pieces::same ? 1 : block.size; i < size; i += kLanes) {
      const Mask before =
          (block.pieces == Pieces::same ? first + int64_t(block.piece[0]) : load<Mask>(block.piece + i)) - 1;
      store(lower + i, before < first ? first : before > last ? last : before);
    }
    const auto xs_at = [&lower, xs = knots.xs, x_rests](size_t i) { return ends_at(xs, x_rests, lower + i); };
    const auto ys_at = [&lower, ys = knots.ys, rests = knots.y_rests](size_t i) {
      return ends_at(ys, rests, lower + i);
    };
    const auto always = [](Ends ends) { return [ends](size_t) { return ends; }; };
    if (block.pieces == Pieces::same)
      return round_each<kWide>(block, knots, always(xs_at(0)), always(ys_at(0)));
    return round_each<kWide>(block, knots, xs_at, ys_at);
  }

  static bool round(Block<Position>& block, const Knots<Position>& knots) {
    if constexpr (!kIntegers) {
      if (block.wide) return round_as<true>(block, knots);
    }
    return round_as<false>(block, knots);
  }
};

}  // namespace

template <class Position>
template <Isa>
const BlockLoops<Position>& BlockLoops<Position>::of() {
  using Own = Loops<Position>;
  static constexpr BlockLoops kLoops{Own::survey, Own::count_knots, Own::interleaves, Own::round};
  return kLoops;
}

template const BlockLoops<double>& BlockLoops<double>::of<kIsa>();
template const BlockLoops<int64_t>& BlockLoops<int64_t>::of<kIsa>();

}  // namespace exactile::curves
