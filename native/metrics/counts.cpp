#include "metrics/counts.hpp"

#include <array>
#include <memory>
#include <new>
#include <numeric>
#include <random>
#include <string>

namespace exactile {
namespace {

using Entry = Counts::Entry;

constexpr auto by_key = [](const Entry& a, const Entry& b) { return a.key < b.key; };

// A radix sort over the bits in which the keys differ. It can't fail: with no memory for its
// scratch space it compares instead.
void sort_entries(std::span<Entry> entries) {
  constexpr int digit_bits = 11;
  constexpr size_t digits = size_t{1} << digit_bits, worth_it = 512;
  const size_t size = entries.size();
  const std::unique_ptr<Entry[]> scratch(size < worth_it ? nullptr : new (std::nothrow) Entry[size]);
  if (!scratch) return std::sort(entries.begin(), entries.end(), by_key);

  const uint64_t least = std::min_element(entries.begin(), entries.end(), by_key)->key;
  uint64_t varying = 0;
  for (const Entry& entry : entries) varying |= uint64_t(entry.key) - least;
  Entry *from = entries.data(), *to = scratch.get();
  for (int bit = std::countr_zero(varying); bit < int(std::bit_width(varying)); bit += digit_bits) {
    const auto digit = [=](const Entry& entry) { return ((uint64_t(entry.key) - least) >> bit) % digits; };
    std::array<uint32_t, digits> next{};
    for (size_t i = 0; i < size; ++i) ++next[digit(from[i])];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
    for (size_t i = 0; i < size; ++i) to[next[digit(from[i])]++] = from[i];
    std::swap(from, to);
  }
  if (from != entries.data()) std::copy_n(from, size, entries.data());
}

// The fewest dropped bits that give two keys one bucket; past `max_shift`, none do.
int shift_that_joins(int64_t a, int64_t b) {
  if ((a < 0) != (b < 0)) return Counts::max_shift + 1;
  const uint64_t x = std::abs(a), y = std::abs(b);
  const int significant = std::min(53, int(std::bit_width(x | y)));
  return std::min(int(std::bit_width(x ^ y)) + 53 - significant, Counts::max_shift + 1);
}

}  // namespace

const uint64_t Counts::multiplier_ = [] {
  std::random_device random;
  return uint64_t{random()} << 32 | random() | 1;
}();

Counts::Counts(int shift) : shift_(shift) {
  require(0 <= shift && shift <= max_shift, "the number of dropped bits is out of range");
}

Counts::Counts(int shift, std::vector<Entry> entries, const Totals& totals, Sum given) : Counts(shift) {
  entries_ = std::move(entries);
  sorted_ = entries_.size();
  totals_ = totals;
  totals_.min += 0.0;
  totals_.max += 0.0;
  require(entries_.size() <= max_keys, "there are too many buckets");
  const int64_t largest = key_of(std::numeric_limits<double>::max());
  int64_t previous = -largest - 1;
  uint64_t count = 0;
  ExactSum sum;
  for (const Entry& entry : entries_) {
    require(previous < entry.key && entry.key <= largest, "the buckets are out of order");
    require(entry.key == truncate(entry.key, shift), "a bucket has bits that were dropped");
    require(entry.count > 0 && entry.count <= max_count - count, "a count is out of range");
    if (shift == 0 && given == Sum::checked) sum.add(midpoint(entry.key, 0), entry.count);
    previous = entry.key;
    count += entry.count;
  }
  totals_.count = count;
  if (count == 0) {
    require(totals.min == Totals{}.min && totals.max == Totals{}.max, "an empty tally has a min or a max");
  } else {
    require(totals.min <= totals.max && truncate(key_of(totals.min), shift) == entries_.front().key &&
                truncate(key_of(totals.max), shift) == entries_.back().key,
            "the min or the max lies outside its bucket");
  }
  require(given == Sum::trusted || (shift > 0 && count > 0) || sum == totals.sum,
          "the sum is not that of the values");
}

void Counts::merge(const Counts& other) {
  if (other.totals_.count == 0) return;
  totals_.check_room(other.totals_.count);
  reserve(other.entries_.size());
  if (other.shift_ > shift_) {
    coarsen(other.shift_);
    index();
  }
  for (const Entry& entry : other.entries_) insert(entry.key, entry.count);
  totals_.add(other.totals_);
}

void Counts::coarsen(int shift) {
  require(shift <= max_shift, "the number of dropped bits is out of range");
  if (shift <= shift_) return;
  sort();
  drop_bits(shift);
}

void Counts::settle() {
  sort();
  if (entries_.size() > max_keys) drop_bits(shift_that_fits());
}

void Counts::compact() {
  if (is_compact()) return;
  settle();
  indexed_ = false;
  slots_ = std::vector<Slot>();
  entries_.shrink_to_fit();
}

Counts Counts::compacted() {
  settle();
  Counts copy(shift_);
  copy.entries_ = entries_;
  copy.sorted_ = sorted_;
  copy.totals_ = totals_;
  return copy;
}

double Counts::midpoint(int64_t key, int shift) {
  const uint64_t magnitude = std::abs(truncate(key, shift));
  const uint64_t half_width = (uint64_t{1} << dropped_bits(magnitude, shift)) / 2;
  const double middle = std::bit_cast<double>(magnitude | half_width);
  return key < 0 ? -middle : middle;
}

void Counts::refuse(double value) {
  const std::string name = std::isnan(value) ? "NaN" : value < 0 ? "-inf" : "inf";
  throw std::invalid_argument(name + " can't be recorded; a value must be finite");
}

bool Counts::reserve(size_t more) {
  const size_t before = bytes();
  const size_t wanted = std::min(entries_.size() + more, max_unsettled);
  if (wanted > entries_.capacity()) {
    indexed_ = false;
    entries_.reserve(std::bit_ceil(std::max<size_t>(wanted, 4)));
  }
  if (!indexed_) {
    slots_.resize(4 * std::bit_ceil(entries_.capacity()));
    index();
  }
  return bytes() > before;
}

void Counts::index() {
  std::fill(slots_.begin(), slots_.end(), Slot{0});
  for (size_t i = 0; i < entries_.size(); ++i) slot_for(entries_[i].key) = Slot(i + 1);
  indexed_ = true;
}

void Counts::sort() {
  if (sorted_ == entries_.size()) return;
  const std::span<Entry> fresh = std::span(entries_).subspan(sorted_);
  if (!std::is_sorted(fresh.begin(), fresh.end(), by_key)) sort_entries(fresh);
  std::inplace_merge(entries_.begin(), entries_.begin() + sorted_, entries_.end(), by_key);
  sorted_ = entries_.size();
  indexed_ = false;
}

void Counts::drop_bits(int shift) {
  size_t kept = 0;
  for (const Entry entry : entries_) {
    const int64_t key = truncate(entry.key, shift);
    if (kept && entries_[kept - 1].key == key) {
      entries_[kept - 1].count += entry.count;
    } else {
      entries_[kept++] = {key, entry.count};
    }
  }
  entries_.resize(kept);
  sorted_ = kept;
  indexed_ = false;
  shift_ = shift;
}

int Counts::shift_that_fits() const {
  std::array<size_t, max_shift + 2> joined{};
  for (size_t i = 1; i < entries_.size(); ++i)
    ++joined[shift_that_joins(entries_[i - 1].key, entries_[i].key)];
  // With every mantissa bit dropped there are under 4,200 keys, so the loop ends by `max_shift`.
  int shift = shift_;
  for (size_t keys = entries_.size(); keys > max_keys;) keys -= joined[++shift];
  return shift;
}

}  // namespace exactile
