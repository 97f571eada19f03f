#include "columns/keys.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "runtime/key_table.hpp"
#include "runtime/threads.hpp"

namespace exactile::columns {
namespace {

constexpr size_t kRowsPerThread = 1 << 16;
constexpr size_t kShortestRadixSort = 128;

// A key's number, and 8 bytes of the key that order as an unsigned integer.
struct Entry {
  uint64_t word;
  int32_t number;
};

// A radix sort from the lowest byte up, which skips the bytes that all words share.
void sort_by_word(std::span<Entry> entries, std::vector<Entry>& spare) {
  if (entries.size() < kShortestRadixSort)
    return std::sort(entries.begin(), entries.end(), [](Entry a, Entry b) { return a.word < b.word; });
  uint64_t varying = 0;
  for (const Entry& entry : entries) varying |= entry.word ^ entries[0].word;
  spare.resize(std::max(spare.size(), entries.size()));
  std::span<Entry> from = entries, to(spare.data(), entries.size());
  for (int shift = 0; shift < 64; shift += 8) {
    if (!uint8_t(varying >> shift)) continue;
    std::array<size_t, 256> next{};
    for (const Entry& entry : from) ++next[uint8_t(entry.word >> shift)];
    size_t total = 0;
    for (size_t& place : next) total += std::exchange(place, total);
    for (const Entry& entry : from) to[next[uint8_t(entry.word >> shift)]++] = entry;
    std::swap(from, to);
  }
  if (from.data() != entries.data()) std::copy(from.begin(), from.end(), entries.begin());
}

std::vector<Entry> in_order(const std::vector<int64_t>& keys, TextOrder) {
  std::vector<Entry> entries(keys.size()), spare;
  for (size_t at = 0; at < keys.size(); ++at) entries[at] = {uint64_t(keys[at]) ^ 1ull << 63, int32_t(at)};
  sort_by_word(entries, spare);
  return entries;
}

// The 8 bytes from `depth` on, padded with zeros.
uint64_t word_of(std::string_view text, size_t depth, TextOrder order) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t word = 0;
  if (depth < text.size()) std::memcpy(&word, text.data() + depth, std::min<size_t>(8, text.size() - depth));
  return order == TextOrder::kBytes ? __builtin_bswap64(word) : std::rotl(word, 32);
}

// Sorts by the first 8 bytes, each run of ties by the next 8, and so on. Texts that tie to their
// ends differ only in trailing zeros, and order by size.
std::vector<Entry> in_order(const std::vector<std::string_view>& keys, TextOrder order) {
  std::vector<Entry> entries(keys.size()), spare;
  for (size_t at = 0; at < keys.size(); ++at) entries[at].number = int32_t(at);
  std::vector<std::pair<std::span<Entry>, size_t>> unsorted{{entries, 0}};
  while (!unsorted.empty()) {
    const auto [run, depth] = unsorted.back();
    unsorted.pop_back();
    bool ended = true;
    for (Entry& entry : run) {
      entry.word = word_of(keys[entry.number], depth, order);
      ended &= depth >= keys[entry.number].size();
    }
    if (ended)
      for (Entry& entry : run) entry.word = keys[entry.number].size();
    sort_by_word(run, spare);
    for (size_t begin = 0, end = 0; !ended && begin < run.size(); begin = end) {
      while (end < run.size() && run[end].word == run[begin].word) ++end;
      if (end - begin > 1) unsorted.emplace_back(run.subspan(begin, end - begin), depth + 8);
    }
  }
  return entries;
}

// Each worker numbers a stretch of the rows in a table of its own. The tables are then merged and
// sorted, and each worker turns its numbers into ranks.
template <class Key>
std::vector<Key> code_keys(const KeyReader<Key>& read, TextOrder order, size_t workers,
                           std::span<int32_t> codes) {
  constexpr size_t kBlock = KeyTable<Key>::kBlock;
  const auto start = [&](size_t worker) {
    return worker == workers ? codes.size() : codes.size() / workers * worker;
  };
  std::vector<KeyTable<Key>> tables(workers);
  run_workers(workers, [&](size_t worker) {
    KeyTable<Key> table = std::move(tables[worker]);  // away from the other workers' cache lines
    Key block[kBlock] = {};
    for (size_t begin = start(worker), end = start(worker + 1); begin < end; begin += kBlock) {
      const size_t count = std::min(kBlock, end - begin);
      bool missing[kBlock] = {};
      read(begin, count, block, missing);
      table.number(block, missing, count, &codes[begin]);
    }
    tables[worker] = std::move(table);
  });

  KeyTable<Key>& merged = tables[0];
  std::vector<std::vector<int32_t>> merged_numbers(workers);
  for (size_t worker = 1; worker < workers; ++worker) {
    const std::vector<Key> own = std::move(tables[worker].keys);
    tables[worker] = KeyTable<Key>();
    merged_numbers[worker].resize(own.size());
    const bool missing[kBlock] = {};
    for (size_t at = 0; at < own.size(); at += kBlock)
      merged.number(&own[at], missing, std::min(kBlock, own.size() - at), &merged_numbers[worker][at]);
  }

  const std::vector<Key> distinct = std::move(merged.keys);
  tables.clear();
  const std::vector<Entry> entries = in_order(distinct, order);
  std::vector<Key> sorted;
  sorted.reserve(distinct.size());
  // Indexed by a number plus one, so that a missing key's -1 comes first.
  std::vector<int32_t> ranks(distinct.size() + 1, int32_t(distinct.size()));
  for (const Entry& entry : entries) {
    ranks[entry.number + 1] = int32_t(sorted.size());
    sorted.push_back(distinct[entry.number]);
  }

  run_workers(workers, [&](size_t worker) {
    std::vector<int32_t> own{ranks[0]};
    for (const int32_t number : merged_numbers[worker]) own.push_back(ranks[number + 1]);
    const int32_t* const rank_of = (worker ? own : ranks).data() + 1;
    for (size_t row = start(worker), end = start(worker + 1); row < end; ++row)
      codes[row] = rank_of[codes[row]];
  });
  return sorted;
}

}  // namespace

size_t workers_for_keys(size_t rows) { return threads_for(rows, kRowsPerThread); }

std::vector<int64_t> code_integers(const KeyReader<int64_t>& read, size_t workers, std::span<int32_t> codes) {
  return code_keys(read, TextOrder::kBytes, workers, codes);
}

std::vector<std::string_view> code_texts(const KeyReader<std::string_view>& read, TextOrder order,
                                         size_t workers, std::span<int32_t> codes) {
  return code_keys(read, order, workers, codes);
}

}  // namespace exactile::columns
