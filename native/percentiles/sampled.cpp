#include "percentiles/sampled.hpp"

#include <algorithm>
#include <vector>

#include "exact/bounded.hpp"
#include "exact/decimal.hpp"
#include "runtime/threads.hpp"

namespace exactile {
namespace {

// Each operation errs by under 2^-102 of its operands' size, or for a product or quotient of its own.
Wide operator-(Wide a, Wide b) { return difference(a, b); }
Wide operator+(Wide a, Wide b) { return difference(a, Wide{-b.hi, -b.lo}); }
Wide operator/(Wide a, Wide b) { return quotient(a, b, exact_product); }
Wide operator*(Wide a, Wide b) {
  const Wide leading = exact_product(a.hi, b.hi);
  return exact_sum(leading.hi, leading.lo + (a.hi * b.lo + a.lo * b.hi));
}

// Quicker than +, but after m positive terms the error is up to m^2 * 2^-104 of the sum.
void accumulate(Wide& sum, Wide term) {
  const Wide leading = exact_sum(sum.hi, term.hi);
  sum = {leading.hi, sum.lo + (leading.lo + term.lo)};
}

Wide clamped(Wide value, Wide most) { return value.hi < 0 ? Wide{} : (most - value).hi < 0 ? most : value; }

constexpr int kFarthestPower = 64;

// The decimal that was typed, to within 2^-95 of it; or NaN, if it is too large or too small.
Wide as_typed(double weight, bool is_float64) {
  static const auto powers = [] {
    std::array<Wide, 2 * kFarthestPower + 1> tens;
    tens[kFarthestPower] = widen(1.0);
    for (size_t step = 1; step <= kFarthestPower; ++step) {
      tens[kFarthestPower + step] = tens[kFarthestPower + step - 1] * widen(10.0);
      tens[kFarthestPower - step] = widen(1.0) / tens[kFarthestPower + step];
    }
    return tens;
  }();
  const auto [digits, exponent] = is_float64 ? padded_decimal(weight) : shortest_decimal(float(weight));
  if (std::abs(exponent) > kFarthestPower) return {NAN, 0};
  return widen(digits) * powers[size_t(exponent + kFarthestPower)];
}

struct Item {
  double value;
  Wide weight;
};

class Solver {
 public:
  Solver(std::span<const double> places, bool narrow) : places_(places), narrow_(narrow) {}

  void solve(const Slice& slice, int64_t& count, int64_t& nans, double* results) {
    nans = read(slice), count = int64_t(items_.size());
    std::fill_n(results, places_.size() / 4, NAN);
    if (!(total_.hi > 0) || !rounds_to_nearest()) return;
    // Every sum of weights is within `relative` of the total, and so each stretch's end within 12 of those.
    const double relative = (double(count) + 64) * (double(count) + 64) * 0x1p-104;
    margin_ = total_.hi * (32 * relative + 0x1p-48), width_ = squares_ / total_;
    starts_.clear(), ordered_starts_.clear(), steps_.clear();
    for (size_t at = 0; at < places_.size(); at += 4) {
      const Wide share{places_[at], places_[at + 1]}, shift{places_[at + 2], places_[at + 3]};
      starts_.push_back(clamped(share * total_ + shift * width_, total_ - width_));
      ordered_starts_.push_back(starts_.back().hi);
    }
    std::ranges::sort(ordered_starts_);
    order_near_stretches(items_, {}, total_, 64);
    for (const Wide start : starts_) *results++ = mean_from(start, 32 * relative * total_.hi / width_.hi);
  }

 private:
  // Keeps the values that have a weight, and returns how many NaNs have one.
  int64_t read(const Slice& slice) {
    const Values& given = slice.weights->values;
    if (given.data != weights_of_ || given.size != weights_.size()) read_weights(*slice.weights);
    int64_t nans = 0;
    Wide total{}, squares{};
    items_.clear(), items_.reserve(given.size);
    for (size_t begin = 0; begin < given.size; begin += kBlock) {
      const size_t count = std::min(kBlock, given.size - begin);
      double values[kBlock];
      Weights{slice.values, {}}.read_floats(begin, count, values);
      for (size_t at = 0; at < count; ++at) {
        const Wide weight = weights_[begin + at];
        if (weight.hi == 0 || !slice.gaps.present(begin + at)) continue;
        if (std::isnan(values[at])) {
          ++nans;
          continue;
        }
        items_.push_back({values[at], weight});
        accumulate(total, weight), accumulate(squares, weight * weight);
      }
    }
    total_ = total + Wide{}, squares_ = squares + Wide{};
    return nans;
  }

  // Slices often share their weights, and neighbours often have the same one.
  void read_weights(const Weights& given) {
    weights_of_ = given.values.data, weights_.resize(given.values.size);
    double last = 0, floats[kBlock];
    Wide typed{};
    for (size_t begin = 0; begin < weights_.size(); begin += kBlock) {
      const size_t count = std::min(kBlock, weights_.size() - begin);
      given.read_floats(begin, count, floats);
      for (size_t at = 0; at < count; ++at) {
        if (floats[at] != last) typed = as_typed(last = floats[at], given.values.type.wide());
        weights_[begin + at] = typed;
      }
    }
  }

  // A quicksort that leaves alone each part that is near no stretch. The weight under the part is `before`.
  // It adds the items of the other parts to `steps_` in order, each with the weight up to and including it.
  void order_near_stretches(std::span<Item> part, Wide before, Wide through, int depth_left) {
    const auto next = std::ranges::lower_bound(ordered_starts_, before.hi - width_.hi - 2 * margin_);
    if (next == ordered_starts_.end() || *next > through.hi + 2 * margin_) return;
    if (part.size() <= 8 || depth_left == 0) {
      std::ranges::sort(part, {}, &Item::value);
      for (const Item& item : part) steps_.push_back({item.value, before = before + item.weight});
      return;
    }
    const double a = part[part.size() / 4].value, b = part[part.size() / 2].value;
    const double pivot = std::clamp(part[part.size() * 3 / 4].value, std::min(a, b), std::max(a, b));
    size_t under = move_to_front(part, [=](double value) { return value < pivot; });
    const bool is_least = under == 0;
    if (is_least) under = move_to_front(part, [=](double value) { return value == pivot; });
    Wide weight{};
    for (const Item& item : part.first(under)) accumulate(weight, item.weight);
    const Wide middle = before + weight;
    if (is_least) {
      steps_.push_back({pivot, middle});
    } else {
      order_near_stretches(part.first(under), before, middle, depth_left - 1);
    }
    order_near_stretches(part.subspan(under), middle, through, depth_left - 1);
  }

  template <class Test>
  static size_t move_to_front(std::span<Item> part, Test passes) {
    size_t moved = 0;
    for (Item& item : part) {
      const Item own = item;
      item = part[moved], part[moved] = own;
      moved += passes(own.value);
    }
    return moved;
  }

  // The first value near the stretch, plus each rise to the next value times the share of the stretch that
  // lies past it. Each share is within `share_error`, on whichever side of a near tie it truly is.
  double mean_from(Wide start, double share_error) const {
    const Wide end = start + width_;
    auto step = std::ranges::partition_point(
        steps_, [&](const Item& own) { return own.weight.hi < start.hi - margin_; });
    if (step == steps_.end()) return NAN;
    const double first = step->value;
    Wide rise{};
    for (; step + 1 != steps_.end() && step->weight.hi < end.hi + margin_; ++step) {
      if (step[1].value == step->value) continue;
      rise = rise + exact_sum(step[1].value, -step->value) * clamped(end - step->weight, width_);
    }
    if (step->value == first) return first + 0.0;
    const double range = step->value - first;
    if (!(range > 0x1p-400 && range < 0x1p400)) return NAN;
    const Wide mean = widen(first) + rise / width_;
    const Bounded bounded{mean.hi, mean.lo, 2 * range * share_error + std::abs(first) * 0x1p-100};
    int64_t ordinal;
    if (!narrow_) return round_to_float64(bounded, ordinal) ? mean.hi : NAN;
    return round_to_float32(bounded, ordinal) ? mean.hi : NAN;
  }

  const std::span<const double> places_;
  const bool narrow_;
  const char* weights_of_ = nullptr;
  std::vector<Wide> weights_, starts_;
  std::vector<double> ordered_starts_;
  std::vector<Item> items_, steps_;
  Wide total_{}, squares_{}, width_{};
  double margin_ = 0;
};

}  // namespace

void sampled_quantiles(const Slices& slices, std::span<const double> places, bool narrow, int64_t* counts,
                       int64_t* nans, double* results) {
  if (slices.count() == 0) return;
  const size_t workers = std::min(threads_for(slices.total_size(), kItemsPerThread / 8), slices.count());
  std::vector<Solver> solvers(workers, Solver(places, narrow));
  const size_t chunk = kItemsPerThread / 16 / (slices.total_size() / slices.count() + 1);
  for_chunks(slices.count(), chunk, workers, [&](size_t worker, size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row)
      solvers[worker].solve(slices[row], counts[row], nans[row], results + row * (places.size() / 4));
  });
}

}  // namespace exactile
