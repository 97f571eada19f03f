// A hash table that numbers keys in the order in which they first appear.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "runtime/system.hpp"

namespace exactile {

inline uint64_t mix(uint64_t a, uint64_t b) {
  const u128 product = static_cast<u128>(a) * b;
  return uint64_t(product) ^ uint64_t(product >> 64);
}

inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

// What a slot holds of a key: enough to hash it and, for most keys, to compare it without leaving the table.
template <class Key>
struct Packed;

template <>
struct [[gnu::packed, gnu::aligned(4)]] Packed<int64_t> {
  int64_t key;

  static Packed of(int64_t key, uint64_t) { return {key}; }
  uint64_t hash(uint64_t seed) const { return mix(mix(uint64_t(key) ^ seed, kGoldenRatio), kGoldenRatio); }
  bool operator==(const Packed& other) const { return key == other.key; }
  bool is_held() const { return true; }
  void prefetch() const {}
};

// Up to 16 bytes are held as two words, which may overlap. A longer text is its hash and its address.
template <>
struct [[gnu::packed, gnu::aligned(4)]] Packed<std::string_view> {
  static constexpr size_t kLongestHeld = 16;
  uint64_t head, tail;
  uint32_t size;

  static Packed of(std::string_view text, uint64_t seed) {
    const char* const at = text.data();
    const size_t size = text.size();
    if (size > kLongestHeld) return {hash_long(at, size, seed), uintptr_t(at), uint32_t(size)};
    if (size >= 4) {  // Four loads cover any of these sizes, with no branch that mixed sizes would defeat.
      const auto pair = [at](size_t a, size_t b) {
        return uint64_t(load<uint32_t>(at + a)) << 32 | load<uint32_t>(at + b);
      };
      const size_t step = size / 8 * 4;
      return {pair(0, step), pair(size - 4, size - 4 - step), uint32_t(size)};
    }
    if (size == 0) return {0, 0, 0};
    return {uint64_t(uint8_t(at[0]) << 8 | uint8_t(at[size / 2])), uint8_t(at[size - 1]), uint32_t(size)};
  }

  uint64_t hash(uint64_t seed) const {
    return mix((size > kLongestHeld ? head : mix(head ^ seed, tail ^ ~seed)) + size, kGoldenRatio);
  }

  bool operator==(const Packed& other) const {
    if (head != other.head || size != other.size) return false;
    return tail == other.tail || (size > kLongestHeld && !std::memcmp(address(), other.address(), size));
  }

  bool is_held() const { return size <= kLongestHeld; }
  void prefetch() const { __builtin_prefetch(address()); }

 private:
  const char* address() const { return reinterpret_cast<const char*>(uintptr_t(tail)); }

  template <class T>
  static T load(const char* at) {
    T word;
    std::memcpy(&word, at, sizeof word);
    return word;
  }

  static uint64_t hash_long(const char* at, size_t size, uint64_t seed) {
    if (size > UINT32_MAX) throw std::overflow_error("a key is longer than 4 GiB");
    const char* const last = at + size - 16;
    uint64_t hashed = ~seed;
    for (; at < last; at += 16) hashed = mix(load<uint64_t>(at) ^ seed, load<uint64_t>(at + 8) ^ hashed);
    return mix(load<uint64_t>(last) ^ seed, load<uint64_t>(last + 8) ^ hashed);
  }
};

// Open addressing, at most half full. Texts stay where they were shown, so they must outlive the table.
template <class Key>
class KeyTable {
 public:
  static constexpr size_t kBlock = 256;  // the most keys that one call takes
  static constexpr int32_t kAbsent = -1;

  // Numbers a block of keys, and adds those that are new. A missing one gets kAbsent.
  void number(const Key* block, const bool* missing, size_t count, int32_t* numbers) {
    for_block(block, count, [&](size_t at, const Packed<Key>& packed, uint64_t hash) {
      if (missing[at]) return void(numbers[at] = kAbsent);
      const size_t place = place_of(packed, hash);
      numbers[at] = slots_[place].number >= 0 ? slots_[place].number : add_at(place, block[at], packed);
    });
  }

  // Numbers a block of keys, and adds none. A new one gets kAbsent.
  void find(const Key* block, size_t count, int32_t* numbers) const {
    for_block(block, count, [&](size_t at, const Packed<Key>& packed, uint64_t hash) {
      numbers[at] = slots_[place_of(packed, hash)].number;
    });
  }

  int32_t find(const Key& key) const {
    const Packed<Key> packed = Packed<Key>::of(key, seed_);
    return slots_[place_of(packed, packed.hash(seed_))].number;
  }

  // Numbers a key that the table lacks.
  int32_t add(const Key& key) {
    const Packed<Key> packed = Packed<Key>::of(key, seed_);
    return add_at(place_of(packed, packed.hash(seed_)), key, packed);
  }

  std::vector<Key> keys;  // by number

 private:
  struct Slot {
    Packed<Key> key;
    int32_t number = kAbsent;
  };

  // Hashes the whole block before it visits any key, which hides the cache misses of a large table.
  template <class Visit>
  void for_block(const Key* block, size_t count, Visit&& visit) const {
    Packed<Key> packed[kBlock];
    uint64_t hashes[kBlock];
    for (size_t at = 0; at < count; ++at) {
      packed[at] = Packed<Key>::of(block[at], seed_);
      hashes[at] = packed[at].hash(seed_);
      __builtin_prefetch(&slots_[hashes[at] & mask_]);
    }
    // A key that is not held in its slot is compared with a text elsewhere in memory.
    for (size_t at = 0; at < count; ++at)
      if (!packed[at].is_held()) slots_[hashes[at] & mask_].key.prefetch();
    for (size_t at = 0; at < count; ++at) visit(at, packed[at], hashes[at]);
  }

  // The slot that has the key, or else the free one where it belongs.
  size_t place_of(const Packed<Key>& packed, uint64_t hash) const {
    size_t place = hash & mask_;
    while (slots_[place].number >= 0 && !(slots_[place].key == packed)) place = (place + 1) & mask_;
    return place;
  }

  int32_t add_at(size_t place, const Key& key, const Packed<Key>& packed) {
    if (keys.size() == INT32_MAX) throw std::overflow_error("there are more than 2**31 - 1 groups");
    const int32_t number = int32_t(keys.size());
    slots_[place] = {packed, number};
    keys.push_back(key);
    // A table that stays in the cache is kept emptier, since there a second probe is the main cost.
    if (keys.size() * (slots_.size() < kCachedSlots ? 8 : 2) > slots_.size()) grow();
    return number;
  }

  void grow() {
    std::vector<Slot> larger(slots_.size() * (slots_.size() < kQuicklyGrownSlots ? 4 : 2));
    mask_ = larger.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.number < 0) continue;
      size_t place = slot.key.hash(seed_) & mask_;
      while (larger[place].number >= 0) place = (place + 1) & mask_;
      larger[place] = slot;
    }
    slots_ = std::move(larger);
  }

  static constexpr size_t kCachedSlots = 1 << 16, kQuicklyGrownSlots = 1 << 18;
  std::vector<Slot> slots_ = std::vector<Slot>(1 << 8);
  size_t mask_ = slots_.size() - 1;
  // The seed changes, so that no fixed set of keys collides. It can't change the numbers.
  uint64_t seed_ =
      mix(uint64_t(std::chrono::steady_clock::now().time_since_epoch().count()) | 1, kGoldenRatio);
};

}  // namespace exactile
