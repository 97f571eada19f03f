#include "tables/labels.hpp"

#include <algorithm>
#include <mutex>

namespace exactile::tables {
namespace {

template <class Word>
uint64_t load(const char* at) {
  Word word;
  std::memcpy(&word, at, sizeof word);
  return word;
}

uint32_t hash_of(Text text) {
  const auto mix = [](uint64_t word) {
    const auto product = static_cast<unsigned __int128>(word) * 0x9E3779B97F4A7C15;
    return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
  };
  const char* at = text.data();
  const size_t size = text.size();
  uint64_t state = mix(size + 1), last = 0;
  if (size >= 8) {
    for (size_t i = 0; i + 8 < size; i += 8) state = mix(state ^ load<uint64_t>(at + i));
    last = load<uint64_t>(at + size - 8);
  } else if (size >= 4) {
    last = load<uint32_t>(at) << 32 | load<uint32_t>(at + size - 4);
  } else if (size) {
    last = load<uint8_t>(at) << 16 | load<uint8_t>(at + size / 2) << 8 | load<uint8_t>(at + size - 1);
  }
  return static_cast<uint32_t>(mix(mix(state ^ last)));
}

// A number; a UUID or 8 and more hexadecimal digits; or 20 and more letters and digits, as in a ULID.
bool is_id(Text segment) {
  size_t digits = 0, hex = 0, letters = 0, dashes = 0;
  for (const char c : segment) {
    digits += is_digit(c), hex += is_hex(c), dashes += c == '-';
    letters += lower(c) >= 'a' && lower(c) <= 'z';
  }
  const size_t size = segment.size();
  if (size == 36 && hex == 32 && dashes == 4) return true;
  return digits && (digits == size || (hex == size && size >= 8) || (digits + letters == size && size >= 20));
}

// A segment without its extension, as in 12.json. A version such as 1.2 has none.
Text stem_of(Text segment) {
  for (size_t i = 0; i + 1 < segment.size(); ++i)
    if (segment[i] == '.' && !is_digit(segment[i + 1])) return segment.substr(0, i);
  return segment;
}

// Where the path starts in "/a", "GET /a HTTP/1.1" or "https://host/a", or npos.
size_t path_start(Text cell) {
  size_t start = 0;
  while (start < cell.size() && cell[start] >= 'A' && cell[start] <= 'Z') ++start;
  start = start && start < cell.size() && cell[start] == ' ' ? start + 1 : 0;
  const Text target = cell.substr(start);
  if (target.starts_with('/')) return start;
  if (!target.starts_with("http://") && !target.starts_with("https://")) return Text::npos;
  return std::min(cell.find_first_of("/?# ", start + sizeof "http://"), cell.size());
}

}  // namespace

Cells routes(const Cells& cells) {
  Cells result{std::make_shared<Storage>(cells.storage), {}};
  result.items.reserve(cells.items.size());
  std::string route;
  for (Text cell : cells.items) {
    if (size_t at = path_start(cell); at != Text::npos) {
      if (const size_t size = cell.size(); size >= at + 9 && cell.substr(size - 9, 6) == " HTTP/")
        cell.remove_suffix(9);
      cell = cell.substr(0, cell.find('?', at));
      cell = cell.substr(0, cell.find('#', at));
      route.clear();
      size_t copied = 0;
      while (at < cell.size()) {
        size_t end = ++at;
        bool has_digit = false;
        for (; end < cell.size() && cell[end] != '/'; ++end) has_digit |= is_digit(cell[end]);
        if (const Text stem = has_digit ? stem_of(cell.substr(at, end - at)) : Text(); is_id(stem))
          route.append(cell.substr(copied, at - copied)).append(":id"), copied = at + stem.size();
        at = end;
      }
      if (copied) cell = result.storage->keep(route.append(cell.substr(copied)));
    }
    result.items.push_back(cell);
  }
  return result;
}

size_t Labels::slot_of(Text text, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  size_t at = hash & mask;
  while (slots_[at].code >= 0 && (slots_[at].hash != hash || texts_[slots_[at].code] != text))
    at = (at + 1) & mask;
  return at;
}

int32_t Labels::add(Text text) {
  if (2 * texts_.size() >= slots_.size()) {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot slot : old)
      if (slot.code >= 0) slots_[slot_of(texts_[slot.code], slot.hash)] = slot;
  }
  const uint32_t hash = hash_of(text);
  Slot& slot = slots_[slot_of(text, hash)];
  if (slot.code < 0) {
    texts_.push_back(storage_->keep(text));
    slot = {hash, static_cast<int32_t>(texts_.size() - 1)};
  }
  return slot.code;
}

void Labels::encode(const Cells& cells, int32_t* codes) {
  const std::vector<Text>& items = cells.items;
  bool all_known = true;
  {
    const std::shared_lock reading(lock_);
    // Hashing a few cells ahead hides the cache misses of a large table.
    constexpr size_t kAhead = 32;
    uint32_t hashes[kAhead];
    for (size_t start = 0; start < items.size(); start += kAhead) {
      const size_t count = std::min(kAhead, items.size() - start);
      for (size_t i = 0; i < count; ++i) {
        hashes[i] = hash_of(items[start + i]);
        __builtin_prefetch(&slots_[hashes[i] & (slots_.size() - 1)]);
      }
      for (size_t i = 0; i < count; ++i) {
        codes[start + i] = slots_[slot_of(items[start + i], hashes[i])].code;
        all_known &= codes[start + i] >= 0;
      }
    }
  }
  if (all_known) return;
  const std::unique_lock writing(lock_);
  for (size_t row = 0; row < items.size(); ++row)
    if (codes[row] < 0) codes[row] = add(items[row]);
}

Cells Labels::cells() const {
  const std::shared_lock reading(lock_);
  return {storage_, texts_};
}

size_t Labels::size() const {
  const std::shared_lock reading(lock_);
  return texts_.size();
}

}  // namespace exactile::tables
