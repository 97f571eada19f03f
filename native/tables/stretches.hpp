// Finding the stretch of time in which a group of rows has most clearly more slow ones than it has otherwise.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace exactile::tables {

struct BinCount {
  uint32_t others = 0, slow = 0;
};

struct Stretch {
  double score = 0;  // the log likelihood ratio of two shares of slow rows, inside and outside, against one
  size_t begin = 0, end = 0;  // in bins
};

Stretch clearest_stretch(std::span<const BinCount> bins);

struct Field {
  const uint16_t* codes;
  size_t size;  // above every code
};

// Rows with the slow ones first.
struct Rows {
  size_t count, slow_count;
  Field bins;
  std::vector<Field> fields;
};

// Up to three fields, whose values together make a group.
using FieldSet = std::vector<size_t>;

struct Suspect {
  size_t set;
  std::array<size_t, 3> codes;
  double score;
};

// The few groups of each set with the clearest stretches. Those with under `least_slow` slow rows are not
// tried.
std::vector<Suspect> find_suspects(const Rows& rows, const std::vector<FieldSet>& sets, size_t least_slow);

}  // namespace exactile::tables
