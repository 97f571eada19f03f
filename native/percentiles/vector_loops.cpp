// The inner loops, written once over `Ops`, an instruction set's primitives for one type of ordinal.
#include "percentiles/loops.hpp"
#include "vectors/primitives.hpp"

namespace exactile {
namespace {

template <class Ops>
struct Algorithm {
  using T = typename Ops::T;
  using Vector = typename Ops::Vector;
  using Mask = typename Ops::Mask;

  static constexpr size_t kWidth = Ops::kWidth;
  static constexpr T kLowest = T(T(1) << (8 * sizeof(T) - 1)), kHighest = ~kLowest;
  static constexpr size_t kSmall = Ops::kSmall;

  static size_t sum(Vector counts) {
    T lanes[kWidth];
    Ops::store(lanes, counts);
    size_t total = 0;
    for (const T lane : lanes) total += size_t(lane);
    return total;
  }

  template <Encoding encoding>
  static Vector ordinals_of(Vector items) {
    if constexpr (encoding == Encoding::floating) return Ops::from_float(items);
    if constexpr (encoding == Encoding::unsigned_integer) return Ops::flip_sign(items);
    return items;
  }

  template <Encoding encoding>
  static size_t encode_as(const char* items, size_t size, T* ordinals) {
    Vector lowest = Ops::splat(0);
    size_t done = 0;
    for (; done + kWidth <= size; done += kWidth) {
      const Vector vector = ordinals_of<encoding>(Ops::load(items + done * sizeof(T)));
      lowest = Ops::count(lowest, Ops::equal(vector, Ops::splat(kLowest)));
      Ops::store(ordinals + done, vector);
    }
    size_t total = sum(lowest);
    if (done == size) return total;
    T tail[kWidth];
    Ops::store(tail, ordinals_of<encoding>(Ops::load_first(items + done * sizeof(T), size - done)));
    for (size_t lane = 0; lane < kWidth && done + lane < size; ++lane) {
      total += (ordinals[done + lane] = tail[lane]) == kLowest;
    }
    return total;
  }

  // Calls body.template operator()<encoding>(), which turns the encoding into a constant.
  template <class Body>
  static auto with_encoding(Encoding encoding, Body body) {
    if (encoding == Encoding::floating) return body.template operator()<Encoding::floating>();
    if (encoding == Encoding::signed_integer) return body.template operator()<Encoding::signed_integer>();
    return body.template operator()<Encoding::unsigned_integer>();
  }

  // Likewise for a count from 1 to kBandsAtOnce, so that every limit and counter stays in a register.
  template <size_t kCount = 1, class Body>
  static auto with_count(size_t count, Body body) {
    if constexpr (kCount < kBandsAtOnce) {
      if (count > kCount) return with_count<kCount + 1>(count, body);
    }
    return body.template operator()<kCount>();
  }

  static size_t encode(const void* items, size_t size, Encoding encoding, T* ordinals) {
    return with_encoding(encoding, [&]<Encoding kEncoding>() {
      return encode_as<kEncoding>(static_cast<const char*>(items), size, ordinals);
    });
  }

  // An ordinal that items are compared with.
  template <Encoding encoding>
  struct Limit {
    Vector value;

    void set(T ordinal) {
      value = Ops::splat(encoding == Encoding::floating && ordinal < 0 ? kLowest - ordinal : ordinal);
    }
    Mask exceeds(Vector items) const { return less(comparable(items), value); }
    Mask falls_short_of(Vector items) const { return less(value, comparable(items)); }

    static Vector comparable(Vector items) {
      return encoding == Encoding::unsigned_integer ? Ops::flip_sign(items) : items;
    }
    static Mask less(Vector a, Vector b) {
      return encoding == Encoding::floating ? Ops::less_as_floats(a, b) : Ops::less(a, b);
    }
  };

  // Calls whole(vector) for each vector of items, and then part(vector, lanes) for those left over.
  template <class Whole, class Part>
  [[gnu::always_inline]] static void for_vectors(const void* start, size_t size, Whole whole, Part part) {
    // A load may wait for the address of any store before it, so several go ahead of the stores.
    constexpr size_t kVectors = sizeof(Vector) < 64 ? 4 : 8, kAhead = 4096;
    const char* items = static_cast<const char*>(start);
    for (; size >= kVectors * kWidth; size -= kVectors * kWidth) {
      Vector vectors[kVectors];
#pragma GCC unroll 8
      for (size_t at = 0; at < kVectors; ++at, items += sizeof(Vector)) {
        if (at * sizeof(Vector) % 64 == 0)
          __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(items) + kAhead), 0, 2);
        vectors[at] = Ops::load(items);
      }
#pragma GCC unroll 8
      for (size_t at = 0; at < kVectors; ++at) whole(vectors[at]);
    }
    for (; size >= kWidth; size -= kWidth, items += sizeof(Vector)) whole(Ops::load(items));
    if (size) part(Ops::load_first(items, size), T(size));
  }

  static Vector lane_numbers() {
    constexpr T kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return Ops::load(kNumbers);
  }

  template <Encoding encoding, size_t kCuts>
  static void count_as(const void* items, size_t size, const T* cuts, size_t* below) {
    Limit<encoding> limits[kCuts];
    Vector counts[kCuts];
    for (size_t cut = 0; cut < kCuts; ++cut) limits[cut].set(cuts[cut]), counts[cut] = Ops::splat(0);
    const auto whole = [&](Vector vector) {
#pragma GCC unroll 4
      for (size_t cut = 0; cut < kCuts; ++cut)
        counts[cut] = Ops::count(counts[cut], limits[cut].exceeds(vector));
    };
    for_vectors(items, size, whole, [&](Vector vector, T lanes) {
      const Mask used = Ops::less(lane_numbers(), Ops::splat(lanes));
#pragma GCC unroll 4
      for (size_t cut = 0; cut < kCuts; ++cut) {
        counts[cut] = Ops::count(counts[cut], Ops::both(used, limits[cut].exceeds(vector)));
      }
    });
#pragma GCC unroll 4
    for (size_t cut = 0; cut < kCuts; ++cut) below[cut] += sum(counts[cut]);
  }

  static void count(const void* items, size_t size, Encoding encoding, const T* cuts, size_t cut_count,
                    size_t* below) {
    with_encoding(encoding, [&]<Encoding kEncoding>() {
      with_count(cut_count, [&]<size_t kCuts>() { count_as<kEncoding, kCuts>(items, size, cuts, below); });
    });
  }

  template <Encoding encoding, size_t kBands>
  static size_t filter_as(const char* items, size_t size, const Band<T>* bands, size_t* below, T* kept) {
    Limit<encoding> first[kBands], last[kBands];
    Vector counts[kBands];
    for (size_t band = 0; band < kBands; ++band) {
      first[band].set(bands[band].first);
      last[band].set(bands[band].last);
      counts[band] = Ops::splat(0);
    }
    T* out = kept;
    const auto outside = [&](Vector vector, auto counted) __attribute__((always_inline)) {
      // An item can lie only in the last band that it is not under.
      Limit<encoding> end = last[kBands - 1];
      Mask under;
#pragma GCC unroll 4
      for (int band = int(kBands) - 1; band >= 0; --band) {
        under = first[band].exceeds(vector);
        counts[band] = Ops::count(counts[band], counted(under));
        if (band) end.value = Ops::choose(under, last[band - 1].value, end.value);
      }
      return Ops::either(under, end.falls_short_of(vector));
    };
    const auto every_lane = [](Mask mask) { return mask; };
    if constexpr (!Ops::kCompresses) {
      // Few items are kept, so it pays to note 64 in a word, and then to copy those one by one.
      for (; size >= 64; size -= 64, items += 64 * sizeof(T)) {
        uint64_t unwanted = 0;
#pragma GCC unroll 2
        for (size_t at = 0; at < 64; at += kWidth) {
          const uint64_t bits = Ops::bits_of(outside(Ops::load(items + at * sizeof(T)), every_lane));
          unwanted = unwanted >> kWidth | bits << (64 - kWidth);
        }
        for (uint64_t wanted = ~unwanted; wanted; wanted &= wanted - 1)
          std::memcpy(out++, items + size_t(__builtin_ctzll(wanted)) * sizeof(T), sizeof(T));
      }
    }
    const auto whole = [&](Vector vector) __attribute__((always_inline)) {
      out += Ops::store_unless(out, vector, outside(vector, every_lane));
    };
    for_vectors(items, size, whole, [&](Vector vector, T lanes) __attribute__((always_inline)) {
      const Mask used = Ops::less(lane_numbers(), Ops::splat(lanes));
      const Mask unwanted = outside(vector, [&](Mask mask) { return Ops::both(used, mask); });
      const Mask unused = Ops::less(Ops::splat(lanes - 1), lane_numbers());
      out += Ops::store_unless(out, vector, Ops::either(unwanted, unused));
    });
#pragma GCC unroll 4
    for (size_t band = 0; band < kBands; ++band) below[band] += sum(counts[band]);
    return size_t(out - kept);
  }

  static size_t filter(const void* items, size_t size, Encoding encoding, const Band<T>* bands,
                       size_t band_count, size_t* below, T* kept) {
    return with_encoding(encoding, [&]<Encoding kEncoding>() {
      return with_count(band_count, [&]<size_t kBands>() {
        return filter_as<kEncoding, kBands>(static_cast<const char*>(items), size, bands, below, kept);
      });
    });
  }

  static void widen(const T* ordinals, size_t size, Band<T>& range) {
    Vector least = Ops::splat(range.first), most = Ops::splat(range.last);
    size_t done = 0;
    for (; done + 2 * kWidth <= size; done += 2 * kWidth) {
      Vector low = Ops::load(ordinals + done), high = Ops::load(ordinals + done + kWidth);
      Ops::order(low, high);
      Ops::order(least, low);
      Ops::order(high, most);
    }
    T lows[kWidth], highs[kWidth];
    Ops::store(lows, least);
    Ops::store(highs, most);
    const auto include = [&](T low, T high) {
      range = {low < range.first ? low : range.first, high > range.last ? high : range.last};
    };
    for (size_t lane = 0; lane < kWidth; ++lane) include(lows[lane], highs[lane]);
    for (; done < size; ++done) include(ordinals[done], ordinals[done]);
  }

  // Both ends are first set aside, which frees room for whole-vector stores. Each step then reads a
  // block from the side with less room, so both sides have a block's worth when it is written back.
  static size_t partition(T* ordinals, size_t size, T pivot) {
    constexpr size_t kVectors = 4, kBlock = kVectors * kWidth;
    const Vector pivots = Ops::splat(pivot);
    T *left = ordinals, *right = ordinals + size;
    const auto place = [&](Vector vector) {
      const size_t low = Ops::store_apart(left, right, vector, Ops::less(vector, pivots));
      left += low;
      right -= kWidth - low;
    };

    T aside[3 * kBlock];
    size_t next = 0, end = size;
    if (size <= 3 * kBlock) {
      for (size_t at = 0; at + kWidth < size; at += kWidth) Ops::store(aside + at, Ops::load(ordinals + at));
      Ops::store(aside + size - kWidth, Ops::load(right - kWidth));
    } else {
      std::memcpy(aside, right - 2 * kBlock, 2 * kBlock * sizeof(T));
      std::memcpy(aside + 2 * kBlock, left, kBlock * sizeof(T));
      const size_t body = (size - 2 * kBlock) / kBlock * kBlock;
      end = 3 * kBlock;
      next = end - (size - body);
      for (T *unread = left + kBlock, *unread_end = unread + body; unread != unread_end;) {
        const size_t from_left = (unread - left <= right - unread_end) * kBlock;
        const T* block = from_left ? unread : unread_end - kBlock;
        unread += from_left;
        unread_end -= kBlock - from_left;
        Vector vectors[kVectors];
        for (size_t at = 0; at < kVectors; ++at) vectors[at] = Ops::load(block + at * kWidth);
        for (size_t at = 0; at < kVectors; ++at) place(vectors[at]);
      }
    }

    // The odd ones go first. The gap is then whole vectors, so two stores coincide or don't overlap.
    for (size_t odd = (end - next) % kWidth; odd > 0; --odd) {
      const T ordinal = aside[--end];
      *left = right[-1] = ordinal;
      left += ordinal < pivot;
      right -= ordinal >= pivot;
    }
    for (; next < end; next += kWidth) place(Ops::load(aside + next));
    return size_t(left - ordinals);
  }

  // An ordinal belongs at the count of those below it. Equal ones claim one place and leave the next
  // ones empty, which a running maximum fills. No branch depends on the data.
  template <size_t kVectors = 1>
  static void sort_small(T* ordinals, size_t size) {
    if constexpr (kVectors * kWidth < kSmall) {
      if (size > kVectors * kWidth) return sort_small<kVectors + 1>(ordinals, size);
    }
    constexpr size_t kWhole = (kVectors - 1) * kWidth;
    Vector vectors[kVectors], counts[kVectors];
    for (size_t at = 0; at + 1 < kVectors; ++at) vectors[at] = Ops::load(ordinals + at * kWidth);
    vectors[kVectors - 1] = Ops::load_first(ordinals + kWhole, size - kWhole);
    for (size_t at = 0; at < kVectors; ++at) counts[at] = Ops::splat(0);
    for (size_t other = 0; other < size; ++other) {
      const Vector splat = Ops::splat(ordinals[other]);
      for (size_t at = 0; at < kVectors; ++at)
        counts[at] = Ops::count(counts[at], Ops::less(splat, vectors[at]));
    }
    T places[kVectors * kWidth], sorted[kVectors * kWidth];
    for (size_t at = 0; at < kVectors; ++at) {
      Ops::store(places + at * kWidth, counts[at]);
      Ops::store(sorted + at * kWidth, Ops::splat(kLowest));
    }
    for (size_t at = 0; at < size; ++at) sorted[places[at]] = ordinals[at];
    T running = kLowest;
    for (size_t at = 0; at < size; ++at) ordinals[at] = running = sorted[at] > running ? sorted[at] : running;
  }

  // A pivot near rank `wanted`, erring towards the middle so that the part with the rank is the smaller.
  static T choose_pivot(const T* ordinals, size_t size, size_t wanted) {
    constexpr size_t kSample = kSmall < 16 ? kSmall : 16;
    if (size < 160) {
      const T a = ordinals[size / 4], b = ordinals[size / 2], c = ordinals[size - 1 - size / 4];
      const T low = a < b ? a : b, high = a < b ? b : a, capped = c < high ? c : high;
      return capped > low ? capped : low;
    }
    T sample[kSample];
    const size_t step = (size / kSample - 1) | 1;
    for (size_t at = 0; at < kSample; ++at) sample[at] = ordinals[at * step + step / 2];
    sort_small(sample, kSample);
    return sample[1 + wanted * (kSample - 2) / size];
  }

  // Settles the ranks in [rank, ranks_end), which all lie in [begin, end). Each turn spends one of
  // `budget`, which bounds both the depth and the work.
  static void select_within(T* ordinals, size_t begin, size_t end, const size_t* rank,
                            const size_t* ranks_end, int budget) {
    while (rank != ranks_end) {
      T* const part = ordinals + begin;
      const size_t size = end - begin;
      if (size <= kSmall) return sort_small(part, size);
      if (budget-- == 0) return sort_ordinals(part, size);

      const size_t middle = begin + size / 2;
      const size_t aim = middle < *rank ? *rank : middle > ranks_end[-1] ? ranks_end[-1] : middle;
      const T pivot = choose_pivot(part, size, aim - begin);
      size_t low = partition(part, size, pivot);
      const bool pivot_is_least = low == 0;  // then its ties are split off instead, and need no more work
      if (pivot_is_least) low = pivot == kHighest ? size : partition(part, size, pivot + 1);

      const size_t* upper = rank;
      while (upper != ranks_end && *upper < begin + low) ++upper;
      if (!pivot_is_least && upper == ranks_end) {
        end = begin + low;
        continue;
      }
      if (!pivot_is_least && upper != rank) select_within(ordinals, begin, begin + low, rank, upper, budget);
      rank = upper;
      begin += low;
    }
  }

  static void select(T* ordinals, size_t size, const size_t* ranks, size_t rank_count) {
    select_within(ordinals, 0, size, ranks, ranks + rank_count, 3 * (64 - __builtin_clzll(size | 1)));
  }

  // As select_within, for every rank.
  static void sort_within(T* ordinals, size_t size, int budget) {
    while (size > kSmall) {
      if (budget-- == 0) return sort_ordinals(ordinals, size);
      const T pivot = choose_pivot(ordinals, size, size / 2);
      size_t low = partition(ordinals, size, pivot);
      sort_within(ordinals, low, budget);
      if (low == 0) low = pivot == kHighest ? size : partition(ordinals, size, pivot + 1);
      ordinals += low;
      size -= low;
    }
    if (size > 1) sort_small(ordinals, size);
  }

  static void sort(T* ordinals, size_t size) {
    sort_within(ordinals, size, 3 * (64 - __builtin_clzll(size | 1)));
  }

  // Batcher's odd-even merge sort of kSize vectors, which unrolls so that they stay in registers.
  template <size_t kSize, size_t kStep = 1>
  [[gnu::always_inline]] static void merge_halves(Vector* vectors) {
    if constexpr (2 * kStep < kSize) {
      merge_halves<kSize, 2 * kStep>(vectors), merge_halves<kSize, 2 * kStep>(vectors + kStep);
#pragma GCC unroll 16
      for (size_t at = kStep; at + kStep < kSize; at += 2 * kStep)
        Ops::order(vectors[at], vectors[at + kStep]);
    } else {
      Ops::order(vectors[0], vectors[kStep]);
    }
  }

  template <size_t kSize>
  [[gnu::always_inline]] static void sort_vectors(Vector* vectors) {
    if constexpr (kSize > 2) sort_vectors<kSize / 2>(vectors), sort_vectors<kSize / 2>(vectors + kSize / 2);
    merge_halves<kSize>(vectors);
  }

  template <size_t kSize>
  static void sort_in_registers(T* items, size_t length) {
    Vector vectors[kSize];
#pragma GCC unroll 16
    for (size_t at = 0; at < kSize; ++at)
      vectors[at] = at < length ? Ops::load(items + at * kWidth) : Ops::splat(kHighest);
    sort_vectors<kSize>(vectors);
#pragma GCC unroll 16
    for (size_t at = 0; at < kSize; ++at) {
      if (at < length) Ops::store(items + at * kWidth, vectors[at]);
    }
  }

  static void sort_lanes(T* vectors, size_t length, Encoding encoding, const Exchange* network,
                         size_t exchanges, T* lowest) {
    with_encoding(encoding, [&]<Encoding kEncoding>() {
      Vector counts = Ops::splat(0);
      for (T* at = vectors; at != vectors + length * kWidth; at += kWidth) {
        const Vector vector = ordinals_of<kEncoding>(Ops::load(at));
        counts = Ops::count(counts, Ops::equal(vector, Ops::splat(kLowest)));
        Ops::store(at, vector);
      }
      Ops::store(lowest, counts);
    });
    if constexpr (sizeof(Vector) >= 32) {
      if (length > 4 && length <= 16)
        return (length <= 8 ? sort_in_registers<8> : sort_in_registers<16>)(vectors, length);
    }
#pragma GCC unroll 2
    for (size_t at = 0; at < exchanges; ++at) {
      T* const first = vectors + network[at].first * kWidth;
      T* const second = vectors + network[at].second * kWidth;
      Vector low = Ops::load(first), high = Ops::load(second);
      Ops::order(low, high);
      Ops::store(first, low);
      Ops::store(second, high);
    }
  }
};

}  // namespace

template <class T>
template <Isa>
const Loops<T>& Loops<T>::of() {
  using Own = Algorithm<Ordinals<T>>;
  static constexpr Loops kLoops = {Own::encode,    Own::count,      Algorithm<SievedOrdinals<T>>::filter,
                                   Own::widen,     Own::select,     Own::sort,
                                   Own::partition, Own::sort_lanes, Own::kWidth};
  return kLoops;
}

template const Loops<int32_t>& Loops<int32_t>::of<kIsa>();
template const Loops<int64_t>& Loops<int64_t>::of<kIsa>();

}  // namespace exactile
