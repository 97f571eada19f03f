// Bringing each group's rows together, in their order, and putting them back: a counting sort.
#pragma once

#include "percentiles/group_reader.hpp"

namespace exactile {

class Grouping {
 public:
  // Fills `offsets`, one longer than the groups, and `occurs`, which tells whether any row has that group's
  // code. The codes must outlive this.
  Grouping(const GroupReader& reader, std::span<int64_t> offsets, std::span<uint8_t> occurs);

  // Both arrays have an item for each row. Rows that are in no group are not copied.
  void gather(const Values& items, const View& grouped) const;
  void scatter(const View& grouped, const View& items) const;

 private:
  template <class Body>
  void for_blocks(size_t worker, Body body) const;
  template <class Item, class Move>
  void for_places(const Item* grouped, Move move) const;

  GroupReader reader_;
  // Each worker has a fixed stretch of the rows, and its own start in every group.
  std::vector<std::vector<uint64_t>> starts_;
};

}  // namespace exactile
