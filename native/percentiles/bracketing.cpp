#include "percentiles/bracketing.hpp"

#include <atomic>
#include <cmath>

#include "percentiles/tuning.hpp"

namespace exactile {
namespace {

constexpr size_t kMostBrackets = 16;
// From this many kept values, sieving them once more is quicker than selecting among them.
constexpr size_t kSieveKeptFrom = 1 << 16;

// A sample as if sorted. With weights, its `size` positions are evenly spaced through its weight, and
// are as many as an unweighted sample of the same precision would have (Kish's effective size).
template <class T>
class SortedSample {
 public:
  explicit SortedSample(const Slice& slice) {
    const size_t rows = slice.values.size,
                 drawn = std::min(rows, sample_size(rows) * (slice.weights ? 2 : 1));
    const Sample sample(slice, drawn, fresh_seed());
    if (!slice.weights) {
      census_ = read_present(sample.slice(), ordinals_.room(drawn), 1);
      size = census_.count;
      return;
    }
    weighed_ = read_weighed(sample.slice(), room_.room(drawn));
    double squares = 0;
    for (const Weighed& value : weighed_.values) squares += double(value.units) * double(value.units);
    size = squares ? size_t(double(weighed_.total) * double(weighed_.total) / squares) : 0;
  }

  // The ordinals at the ascending `positions`.
  std::vector<int64_t> at(std::vector<size_t> positions) {
    std::vector<int64_t> found(positions.size());
    if (weighed_.total) {
      std::vector<u128> ranks;
      for (const size_t position : positions)
        ranks.push_back(weighed_.total * (2 * position + 1) / (2 * size));
      select_by_weight(weighed_.values, ranks, found.data());
      return found;
    }
    for (size_t& position : positions) position += census_.nans;
    active_loops<T>().select(ordinals_.data(), census_.count + census_.nans, positions.data(),
                             positions.size());
    for (size_t index = 0; index < found.size(); ++index) found[index] = ordinals_.data()[positions[index]];
    return found;
  }

  size_t size;

 private:
  Buffer<T> ordinals_;
  Census census_{};
  Buffer<Weighed> room_;
  WeighedCopy weighed_{};
};

// Stretches of the sample, merged where they are near: a band costs more than a few more kept values.
std::vector<std::pair<int64_t, int64_t>> stretches_of(std::span<const double> shares, size_t size,
                                                      double deviations) {
  std::vector<std::pair<int64_t, int64_t>> stretches;
  for (const double share : shares) {
    const auto [low, high] = bracket_in_sample(size, share, deviations);
    if (stretches.empty() || low > stretches.back().second + 2 + int64_t(size / 100)) {
      stretches.emplace_back(low, high);
    }
    stretches.back().second = std::max(stretches.back().second, high);
  }
  return stretches;
}

}  // namespace

std::pair<int64_t, int64_t> bracket_in_sample(size_t size, double share, double deviations) {
  const double middle = share * double(size), reach = deviations * std::sqrt(middle * (1 - share)) + 3;
  return {int64_t(std::floor(middle - reach)), int64_t(std::ceil(middle + reach))};
}

uint64_t fresh_seed() {
  static std::atomic<uint64_t> next{0};
  return scramble(next.fetch_add(1, std::memory_order_relaxed));
}

size_t sample_size(size_t rows) {
  return std::min(rows, std::max<size_t>(256, size_t(std::pow(double(rows), 2.0 / 3) / 2)));
}

WeighedCopy read_weighed(const Slice& slice, Weighed* room) {
  const ItemType& type = slice.values.type;
  WeighedCopy copy{};
  size_t held = 0;
  for (size_t begin = 0; begin < slice.values.size; begin += kBlock) {
    const size_t count = std::min(kBlock, slice.values.size - begin);
    int64_t ordinals[kBlock];
    uint64_t units[kBlock];
    slice.values.read_wide(begin, count, ordinals);
    slice.weights->read_units(begin, count, units);
    for (size_t at = 0; slice.gaps && at < count; ++at) units[at] *= slice.gaps.present(begin + at);
    for (size_t at = 0; at < count; ++at) {
      if (ordinals[at] == type.lowest() && type.can_be_missing()) {
        copy.census.nans += units[at] != 0;
        copy.nan_total += units[at];
        continue;
      }
      room[held] = {ordinals[at], units[at]};
      held += units[at] != 0;
      copy.total += units[at];
    }
  }
  copy.values = {room, held};
  copy.census.count = held;
  return copy;
}

// Starts a cell at `cut`, in place of any that start there or later.
template <class T>
void Bracketed<T>::start_cell(int64_t cut, Role role) {
  while (!cuts_.empty() && cuts_.back() >= cut) cuts_.pop_back(), roles_.pop_back();
  if (cut == kLowest<T>) return void(roles_[0] = role);
  cuts_.push_back(cut);
  roles_.push_back(role);
}

template <class T>
std::optional<Bracketed<T>> Bracketed<T>::around(const Slice& slice, std::span<const double> shares,
                                                 double deviations, size_t most_threads) {
  SortedSample<T> sample(slice);
  if (sample.size < 8) return std::nullopt;
  const auto stretches = stretches_of(shares, sample.size, deviations);
  const int64_t last = int64_t(sample.size) - 1;
  std::vector<size_t> positions;
  double kept_share = 0;
  for (const auto& [low, high] : stretches) {
    const size_t from = size_t(std::max<int64_t>(low, 0)), to = size_t(std::min(high, last));
    positions.insert(positions.end(), {from, from + 1, std::max(from + 1, to - 1), to});
    kept_share += double(to - from + 1) / double(sample.size);
  }
  if (stretches.size() > kMostBrackets || kept_share > tuning.most_kept) return std::nullopt;
  const std::vector<int64_t> ends = sample.at(std::move(positions));

  // A repeated value at a bracket's end gets a cell of its own, where it is counted and not kept.
  Bracketed pass;
  for (size_t at = 0; at < stretches.size(); ++at) {
    const auto [low, high] = stretches[at];
    const int64_t first = ends[4 * at], final = ends[4 * at + 3];
    const bool first_repeats = first == ends[4 * at + 1], final_repeats = final == ends[4 * at + 2];
    const auto start_after = [&](int64_t ordinal, Role role) {
      if (ordinal < kHighest<T>) pass.start_cell(ordinal + 1, role);
    };
    if (low < 0) pass.roles_[0] = Role::keep;
    if (low >= 0 || first_repeats) pass.start_cell(first, first_repeats ? Role::bulk : Role::keep);
    if (first_repeats) start_after(first, Role::keep);
    if (final_repeats) pass.start_cell(final, Role::bulk);
    if (high <= last || final_repeats) start_after(final, high <= last ? Role::bulk : Role::keep);
  }

  pass.most_threads_ = most_threads;
  pass.sieved_ = sieve<T>(slice, {pass.cuts_, pass.roles_}, size_t(kept_share * double(slice.values.size)),
                          most_threads);
  size_t kept = 0;
  for (size_t cell = 0; cell < pass.sieved_.rows.size(); ++cell) {
    if (pass.sieved_.rows[cell] > slice.values.size) return std::nullopt;
    if (cell < pass.roles_.size() && pass.roles_[cell] == Role::keep) kept += pass.sieved_.rows[cell];
  }
  if (kept != pass.sieved_.kept.size()) return std::nullopt;
  return pass;
}

template <class T>
Census Bracketed<T>::census() const {
  uint64_t rows = 0;
  for (size_t cell = 0; cell < roles_.size(); ++cell) rows += sieved_.rows[cell];
  return {rows - sieved_.weightless, sieved_.rows.back() - sieved_.weightless_nans};
}

template <class T>
u128 Bracketed<T>::total() const {
  u128 total = 0;
  for (size_t cell = 0; cell < roles_.size(); ++cell) total += weight_in(cell);
  return total;
}

template <class T>
bool Bracketed<T>::select(std::span<const u128> ranks, int64_t* found) {
  std::vector<u128> among_kept;
  std::vector<size_t> owners;
  size_t cell = 0;
  u128 below = 0, kept_below = 0;
  for (size_t at = 0; at < ranks.size(); ++at) {
    for (; cell < cuts_.size() && ranks[at] - below >= weight_in(cell); below += weight_in(cell++)) {
      if (roles_[cell] == Role::keep) kept_below += weight_in(cell);
    }
    const int64_t first = cell ? cuts_[cell - 1] : kLowest<T>,
                  last = cell < cuts_.size() ? cuts_[cell] - 1 : kHighest<T>;
    if (roles_[cell] == Role::keep) {
      among_kept.push_back(kept_below + ranks[at] - below);
      owners.push_back(at);
    } else if (first == last) {
      found[at] = first;
    } else {
      return false;
    }
  }
  if (owners.empty()) return true;

  std::vector<int64_t> selected(owners.size());
  const auto deliver = [&] {
    for (size_t at = 0; at < owners.size(); ++at) found[owners[at]] = selected[at];
    return true;
  };
  T* const kept = sieved_.kept.data();
  const size_t size = sieved_.kept.size();
  if (sieved_.weights.empty()) {
    if (size >= kSieveKeptFrom && 2 * size < census().count) {
      std::vector<double> shares;
      for (const u128 rank : among_kept) shares.push_back(double(rank) / double(size));
      const Values ordinals(ItemType('i', sizeof(T)), reinterpret_cast<const char*>(kept), sizeof(T), size);
      auto finer = around({ordinals}, shares, tuning.deviations, most_threads_);
      if (finer && finer->select(among_kept, selected.data())) return deliver();
    }
    const std::vector<size_t> narrow(among_kept.begin(), among_kept.end());
    select_on_threads(kept, size, narrow, most_threads_);
    for (size_t at = 0; at < owners.size(); ++at) selected[at] = kept[narrow[at]];
    return deliver();
  }
  Buffer<Weighed> buffer;
  Weighed* const weighed = buffer.room(size);
  for (size_t at = 0; at < size; ++at) weighed[at] = {kept[at], sieved_.kept_weights.data()[at]};
  select_by_weight({weighed, size}, among_kept, selected.data());
  return deliver();
}

template class Bracketed<int32_t>;
template class Bracketed<int64_t>;

}  // namespace exactile
