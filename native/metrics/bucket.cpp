#include "metrics/bucket.hpp"

#include <cstring>

namespace exactile {
namespace {

constexpr size_t longest_varint = 10;
// The exact sum is written in halves of its limbs.
constexpr size_t sum_words = 2 * ExactSum::size;
using Words = std::array<uint32_t, sum_words>;

uint32_t checksum(std::string_view bytes) {
  uint64_t hash = bytes.size();
  const auto mix = [&](uint64_t word) { hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15, 29); };
  uint64_t word;
  for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    mix(word);
  }
  for (const unsigned char byte : bytes) mix(byte);
  return uint32_t(hash ^ hash >> 32);
}

// Writes LEB128, in which only the number 0 has a zero byte.
struct Writer {
  char* at;

  void positive(uint64_t number) {
    for (; number >= 0x80; number >>= 7) *at++ = char(number | 0x80);
    *at++ = char(number);
  }
  void natural(uint64_t number) { positive(number + 1); }
  void integer(int64_t number) { natural(uint64_t(number) << 1 ^ uint64_t(number >> 63)); }
  // Only a NaN has all of its bits set.
  void real(double number) { natural(std::bit_cast<uint64_t>(number)); }
};

struct Reader {
  const char *at, *end;

  uint64_t positive() {
    uint64_t number = 0;
    for (int bit = 0;; bit += 7) {
      require(at != end && bit < 64, "a bucket is cut short");
      const unsigned char byte = *at++;
      number |= uint64_t{byte & 0x7fu} << bit;
      if (byte < 0x80) return number;
    }
  }
  uint64_t natural() { return positive() - 1; }
  uint64_t at_most(uint64_t limit) {
    const uint64_t number = natural();
    require(number <= limit, "a number in a bucket is out of range");
    return number;
  }
  int64_t integer() {
    const uint64_t number = natural();
    return int64_t(number >> 1 ^ -(number & 1));
  }
  double real() { return std::bit_cast<double>(natural()); }
};

// Leaves out the low words that are zero, and the high words that only repeat the sign.
void write_sum(Writer& out, const ExactSum& sum) {
  const auto words = std::bit_cast<Words>(sum.limbs);
  const bool negative = words.back() >> 31;
  size_t low = 0, high = sum_words;
  while (high > 0 && words[high - 1] == (negative ? UINT32_MAX : 0)) --high;
  while (low < high && words[low] == 0) ++low;
  out.natural(negative), out.natural(low), out.natural(high - low);
  for (size_t i = low; i < high; ++i) out.natural(words[i]);
}

ExactSum read_sum(Reader& in) {
  const bool negative = in.at_most(1);
  const size_t low = in.at_most(sum_words), high = low + in.at_most(sum_words - low);
  Words words{};
  for (size_t i = low; i < high; ++i) words[i] = uint32_t(in.at_most(UINT32_MAX));
  if (negative) std::fill(words.begin() + high, words.end(), UINT32_MAX);
  return {std::bit_cast<decltype(ExactSum::limbs)>(words)};
}

Bucket read_bucket(Reader in) {
  const int64_t series = in.integer(), start = in.integer();
  const std::optional<double> before = in.at_most(1) ? std::optional(in.real()) : std::nullopt;
  require(std::isfinite(before.value_or(0)), "a gauge is not finite");
  const int shift = int(in.at_most(Counts::max_shift));
  Counts::Totals totals;
  totals.min = in.real(), totals.max = in.real(), totals.sum = read_sum(in);
  std::vector<Counts::Entry> entries(in.at_most(Counts::max_keys));
  const int unit = int(in.at_most(63));
  uint64_t key = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    key += i ? in.positive() << unit : in.integer();
    entries[i] = {int64_t(key), in.positive()};
  }
  require(in.at == in.end, "a bucket has bytes to spare");
  return {Counts(shift, std::move(entries), totals, Counts::Sum::trusted), series, start, before};
}

}  // namespace

std::string pack(const Bucket& bucket) {
  const auto entries = bucket.entries();
  std::string body(longest_varint * (16 + sum_words + 2 * entries.size()), 0);
  Writer out{body.data()};
  out.integer(bucket.series), out.integer(bucket.start), out.natural(bucket.before.has_value());
  if (bucket.before) out.real(*bucket.before);
  out.natural(bucket.shift()), out.real(bucket.totals().min), out.real(bucket.totals().max);
  write_sum(out, bucket.totals().sum);
  // Whole numbers and coarse values end in many zero bits, which the steps between them leave out.
  uint64_t used = uint64_t{1} << 63;
  for (const Counts::Entry& entry : entries) used |= entry.key;
  const int unit = std::countr_zero(used);
  out.natural(entries.size()), out.natural(unit);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i == 0) out.integer(entries[i].key);
    if (i > 0) out.positive((uint64_t(entries[i].key) - uint64_t(entries[i - 1].key)) >> unit);
    out.positive(entries[i].count);
  }
  body.resize(out.at - body.data());

  std::array<char, 2 * longest_varint> head;
  out = {head.data()};
  out.natural(body.size()), out.natural(checksum(body));
  return std::string(head.data(), out.at) + body;
}

std::vector<Bucket> unpack(std::string_view bytes) {
  std::vector<Bucket> buckets;
  for (Reader in{bytes.data(), bytes.data() + bytes.size()}; in.at != in.end;) {
    const uint64_t size = in.natural(), expected = in.natural();
    require(size <= uint64_t(in.end - in.at), "a bucket is cut short");
    require(checksum({in.at, size_t(size)}) == expected, "a bucket's checksum is wrong");
    buckets.push_back(read_bucket({in.at, in.at + size}));
    in.at += size;
  }
  return buckets;
}

}  // namespace exactile
