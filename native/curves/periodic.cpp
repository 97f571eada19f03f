#include "curves/periodic.hpp"

#include <algorithm>

namespace exactile::curves {

std::optional<Polyline> periodic_line(const Column& xs, const Column& ys, double period) {
  const size_t size = xs.size();
  if (size == 0 || size != ys.size() || !xs.plain() || !(period > 0 && period < 0x1p1022))
    return std::nullopt;

  struct Knot {
    double rest;
    Wide value;
  };
  std::vector<Knot> turn(size);
  for (size_t i = 0; i < size; ++i) {
    turn[i] = {wrap(xs.rounded()[i], period), ys.near(i)};
    if (std::isnan(turn[i].rest)) return std::nullopt;
  }
  // Turn 0 runs from 0 up to the period.
  const auto position = [period](const Knot& knot, int turns) {
    return exact_sum(knot.rest, (turns + (knot.rest < 0)) * period);
  };
  const auto earlier = [&](const Knot& a, const Knot& b) {
    return (a.rest < 0) == (b.rest < 0) ? a.rest < b.rest : precedes(position(a, 0), position(b, 0));
  };
  if (!std::ranges::is_sorted(turn, earlier)) std::ranges::stable_sort(turn, earlier);

  Column positions, values;
  positions.reserve(2 * size + 2), values.reserve(2 * size + 2);
  const auto append = [&](const Knot& knot, int turns) {
    positions.append(position(knot, turns)), values.append(knot.value);
  };
  append(turn.back(), -2);
  for (const int turns : {-1, 0}) {
    for (const Knot& knot : turn) append(knot, turns);
  }
  append(turn.front(), 1);
  return Polyline(std::move(positions), std::move(values), std::nullopt, std::nullopt);
}

}  // namespace exactile::curves
