// Group labels: numbering the distinct ones.
#pragma once

#include <algorithm>
#include <mutex>
#include <shared_mutex>

#include "runtime/key_table.hpp"
#include "tables/cells.hpp"

namespace exactile::tables {

// Numbers distinct texts from 0, in the order in which they are met. Threads may share one.
class Labels {
 public:
  void encode(const Cells& cells, int32_t* codes) {
    const std::vector<Text>& items = cells.items;
    for (size_t start = 0; start < items.size(); start += kRowsPerLock) {
      const size_t end = std::min(start + kRowsPerLock, items.size());
      std::shared_lock reading(lock_);
      for (size_t row = start; row < end; row += Table::kBlock)
        table_.find(&items[row], std::min(Table::kBlock, end - row), codes + row);
      reading.unlock();
      int32_t least = 0;
      for (size_t row = start; row < end; ++row) least = std::min(least, codes[row]);
      if (least >= 0) continue;
      const std::unique_lock writing(lock_);
      for (size_t row = start; row < end; ++row) {
        // An earlier row, or another thread, may have added it since.
        if (codes[row] < 0) codes[row] = table_.find(items[row]);
        if (codes[row] < 0) codes[row] = table_.add(storage_->keep(items[row]));
      }
    }
  }

  Cells cells() const {
    const std::shared_lock reading(lock_);
    return {storage_, table_.keys};
  }

  size_t size() const {
    const std::shared_lock reading(lock_);
    return table_.keys.size();
  }

 private:
  using Table = KeyTable<Text>;
  static constexpr size_t kRowsPerLock = 4096;  // so that the slots of new labels are still in the cache

  mutable std::shared_mutex lock_;
  std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
  Table table_;
};

}  // namespace exactile::tables
