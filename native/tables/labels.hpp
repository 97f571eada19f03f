// Group labels: making routes of paths, and numbering the distinct labels.
#pragma once

#include <shared_mutex>

#include "tables/cells.hpp"

namespace exactile::tables {

// Paths, URLs and request lines without their query and protocol, each id replaced by ":id".
// A cell that is none of these stays as it is.
Cells routes(const Cells& cells);

// Numbers distinct texts from 0, in the order in which they are met. Threads may share one.
class Labels {
 public:
  void encode(const Cells& cells, int32_t* codes);
  Cells cells() const;
  size_t size() const;

 private:
  struct Slot {
    uint32_t hash = 0;
    int32_t code = -1;
  };

  size_t slot_of(Text text, uint32_t hash) const;
  int32_t add(Text text);

  mutable std::shared_mutex lock_;
  std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
  std::vector<Text> texts_;
  std::vector<Slot> slots_ = std::vector<Slot>(256);  // a power of two, at most half full
};

}  // namespace exactile::tables
