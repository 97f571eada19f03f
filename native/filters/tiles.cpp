#include "filters/tiles.hpp"

namespace exactile::filters {

using rolling::Block;
using rolling::Question;

// A tile grows along the axis where its margin costs most, until the margins are a small part of it.
std::vector<size_t> tile_shape(const Region& region, const Footprint& footprint, size_t most) {
  constexpr double kFewest = 4000, kMost = 60000, kMostRows = 1024;
  constexpr double kCachedItems = 56000;  // past this, sorting slows, so wider margins are worth bearing
  std::vector<size_t> shape(region.size(), 1);
  shape.back() = std::min<size_t>(region.back().size, 48);
  while (true) {
    double windows = 1, items = 1, worst = -1;
    size_t growing = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const double size = double(shape[axis]), margin = double(footprint.axes[axis].size - 1);
      windows *= size, items *= size + margin;
      if (shape[axis] < std::min(region[axis].size, rolling::kBlock) && margin / size >= worst)
        worst = margin / size, growing = axis;
    }
    const bool pays = windows >= kFewest && items <= (items < kCachedItems ? 1.75 : 3) * windows;
    const bool is_full =
        windows >= std::min(kMost, double(most)) || windows / double(shape.back()) >= kMostRows;
    if (pays || is_full || worst < 0) return shape;
    shape[growing] =
        std::min({shape[growing] + 1 + shape[growing] / 8, region[growing].size, rolling::kBlock});
  }
}

template <class Key>
Tiles<Key>::Tiles(const Job& job, const Footprint& footprint, rolling::Outcome& outcome)
    : job_(job),
      tile_(job, footprint),
      outline_(footprint),
      search_(job, footprint, tile_, outline_),
      answers_(job, outcome) {
  for (const Quantile& quantile : job.quantiles)
    placings_.emplace_back(job.definition, quantile, footprint.cells);
}

template <class Key>
template <class Body>
void Tiles<Key>::for_blocks(Body body) {
  const size_t width = tile_.grid().width;
  for (size_t row = 0; row < tile_.row_count(); ++row)
    body(Block{tile_.result_index(row), width, counts_.data() + row * width, complete_}, row * width);
}

template <class Key>
void Tiles<Key>::place(size_t quantile, Neighbours& neighbours) {
  const size_t windows = tile_.window_count();
  Block all = {0, windows, counts_.data(), complete_};
  neighbours.pairs =
      placings_[quantile].fill(all, neighbours.ranks.room(windows), neighbours.tops.room(windows));
  neighbours.lower.room(windows), neighbours.upper.room(windows);
  complete_ = all.complete;
}

template <class Key>
void Tiles<Key>::find(size_t quantile, Neighbours& neighbours) {
  place(quantile, neighbours);
  search_.at_ranks(neighbours.ranks.data(), neighbours.pairs ? neighbours.tops.data() : nullptr,
                   neighbours.lower.data(), neighbours.upper.data());
}

template <class Key>
void Tiles<Key>::answer_ranks() {
  const size_t windows = tile_.window_count(), width = tile_.grid().width;
  uint32_t *const halves = under_.room(2 * windows), *const others = halves + windows;
  search_.count_under_own(job_.rank_rule.tie_halves() == 2, halves);
  if (job_.rank_rule.tie_halves() == 1) search_.count_under_own(true, others);
  for (size_t window = 0; window < windows; ++window)
    halves[window] += (job_.rank_rule.tie_halves() == 1 ? others : halves)[window];
  for (size_t window = 0; tile_.gaps() && window < windows; ++window) {
    const uint8_t own = tile_.gaps()[tile_.first_item(window / width) + window % width + tile_.own_offset()];
    int32_t& count = counts_.data()[window];
    if (own && count >= 0) count = own == kSpoiler ? rolling::kHoldsNan : rolling::kTooFew;
  }
  for_blocks([&](const Block& block, size_t first) { answers_.put_ranks(block, halves + first); });
}

template <class Key>
void Tiles<Key>::answer_distances() {
  auto& [middle, far] = neighbours_;
  place(0, middle), place(0, far);
  search_.find_distances({nullptr,
                          std::is_integral_v<Key>,
                          counts_.data(),
                          middle.ranks.data(),
                          middle.tops.data(),
                          {middle.lower.data(), middle.upper.data(), far.lower.data(), far.upper.data()}});
  for_blocks([&](const Block& block, size_t first) {
    answers_.put_distances(block, middle.from(first), far.from(first));
  });
}

template <class Key>
void Tiles<Key>::answer(const Region& region) {
  tile_.read(region);
  search_.prepare();
  outline_.count_values(tile_, job_.least, counts_.room(tile_.window_count()));
  complete_ = true;
  auto& [first, second] = neighbours_;
  if (job_.question == Question::rank) return answer_ranks();
  if (job_.question == Question::distance) return answer_distances();
  if (job_.question == Question::spread) {
    find(0, first), find(1, second);
    return for_blocks(
        [&](const Block& block, size_t at) { answers_.put_spread(block, first.from(at), second.from(at)); });
  }
  for (size_t quantile = 0; quantile < job_.quantiles.size(); ++quantile) {
    find(quantile, first);
    for_blocks(
        [&](const Block& block, size_t at) { answers_.put_quantile(quantile, block, first.from(at)); });
  }
}

template class Tiles<double>;
template class Tiles<int64_t>;

}  // namespace exactile::filters
