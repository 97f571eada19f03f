// Sharing a job's windows among threads, and choosing the method for each region of them.
#include "filters/job.hpp"

#include "filters/tiles.hpp"
#include "rolling/workers.hpp"

namespace exactile::filters {
namespace {

constexpr size_t kWindowsPerThread = 1 << 13;
// For the network: the bytes of results that pay for a thread at 3 x 3, and those in a tile and in its rows.
constexpr size_t kBytesPerThread = 3 << 20, kTileBytes = 1 << 16, kRowBytes = 1 << 12;

// Whether the job asks for the middle value of squares that the network takes.
bool suits_network(const Job& job, const Footprint& footprint) {
  const size_t side = footprint.tall(), cells = footprint.cells;
  const bool is_square =
      !footprint.mask && cells == side * side && footprint.wide() == (side - 1) * footprint.channels + 1;
  if (!is_square || (side != 3 && side != 5 && side != 7)) return false;
  if (job.question != rolling::Question::quantiles || job.quantiles.size() != 1 || job.least > cells)
    return false;
  const Place at = place(job.definition, cells, job.quantiles[0]);
  return at.defined && at.numerator == 0 && at.rank == cells / 2 && job.type != ItemType('f', 2) &&
         job.type != ItemType('i', 1);
}

std::vector<size_t> network_shape(const Region& region, size_t item_size) {
  std::vector<size_t> shape(region.size());
  size_t room = kTileBytes / item_size;
  for (size_t axis = shape.size(); axis-- > 0; room /= shape[axis])
    shape[axis] = std::min(region[axis].size, axis + 1 == shape.size() ? kRowBytes / item_size : room);
  return shape;
}

rolling::Outcome filter_lines(Job job, const Footprint& footprint) {
  const auto [size, before] = footprint.axes.back();
  const int64_t offsets[] = {0, int64_t(job.rows())};
  job.offsets = offsets;
  job.window.before = before, job.window.after = int64_t(size) - 1 - before;
  job.window.mode = footprint.mode, job.window.constant = footprint.constant;
  return rolling::roll(job);
}

template <class Key>
class Worker {
 public:
  Worker(const Job& job, const Footprint& footprint, rolling::Outcome& outcome)
      : job_(job), footprint_(footprint), outcome_(outcome), tile_(job, footprint) {}

  void by_tiles(const Region& region) {
    if (!tiles_) tiles_.emplace(job_, footprint_, outcome_);
    const Tiling tiling(region, tile_shape(region, footprint_, SIZE_MAX));
    for (size_t number = 0; number < tiling.size(); ++number) tiles_->answer(tiling[number]);
  }

  void by_network(Region region) {
    // Windows that shrink at an end are not squares.
    for (size_t axis = region.size() - 2; footprint_.mode == Mode::shrink && axis < region.size(); ++axis) {
      const Extent& extent = footprint_.axes[axis];
      const auto [begin, size] = region[axis];
      const int64_t last_whole =
          int64_t(job_.values.extent(int(axis))) - int64_t(extent.size) + extent.before;
      const size_t first = std::clamp(size_t(extent.before), begin, begin + size);
      const size_t end = size_t(std::clamp(last_whole + 1, int64_t(first), int64_t(begin + size)));
      for (const Range border : {Range{begin, first - begin}, Range{end, begin + size - end}}) {
        region[axis] = border;
        if (border.size) by_tiles(region);
      }
      region[axis] = {first, end - first};
      if (first == end) return;
    }
    if (!run_network(region)) by_tiles(region);
  }

 private:
  // Returns false where the network can't answer.
  bool run_network(const Region& region) {
    const size_t size = job_.type.size, height = region[region.size() - 2].size, width = region.back().size;
    if (height < kSquareRows || width * size < sizeof(Line)) return false;
    tile_.read(region, sizeof(Line) / size + footprint_.wide());
    if (tile_.gaps()) return false;
    const bool is_final = job_.results && job_.result_type == job_.type;
    for (size_t row = 0; row < tile_.row_count(); row += height) {
      char* const results =
          is_final ? job_.results + tile_.result_index(row) * size : medians_.room(kTileBytes);
      Squares squares = {footprint_.tall(), footprint_.channels, height, width, job_.type.kind, size};
      tile_.describe(row / height, squares);
      squares.results = results, squares.result_stride = is_final ? job_.rows() : width;
      if (!active_loops().squares(squares)) return false;
      for (size_t y = 0; !is_final && y < height; ++y)
        convert(results + y * width * size, width, tile_.result_index(row + y));
    }
    return true;
  }

  // Writes medians as results of another type.
  void convert(const char* medians, size_t count, size_t index) {
    static constexpr double kTops[rolling::kBlock] = {};
    const size_t size = job_.type.size;
    rolling::Answers<Key> answers(job_, outcome_);
    Key keys[rolling::kBlock];
    int32_t counts[rolling::kBlock];
    std::ranges::fill(counts, int32_t(footprint_.cells));
    for (size_t begin = 0; begin < count; begin += rolling::kBlock) {
      const size_t part = std::min(count - begin, rolling::kBlock);
      rolling::read_keys(job_.type, medians + begin * size, ptrdiff_t(size), part, keys);
      answers.put_quantile(0, {index + begin, part, counts, true}, {keys, keys, kTops});
    }
  }

  const Job& job_;
  const Footprint& footprint_;
  rolling::Outcome& outcome_;
  Tile tile_;
  Buffer<char> medians_;
  std::optional<Tiles<Key>> tiles_;
};

}  // namespace

void spend(size_t items) { Watch::spend(items); }

rolling::Outcome filter(const Job& job, const Footprint& footprint) {
  if (job.size() * job.planes() == 0) return {};
  if (!footprint.mask && footprint.channels == 1 && footprint.cells == footprint.wide())
    return filter_lines(job, footprint);
  Region whole;
  for (int axis = 0; axis < job.values.dimensions(); ++axis) whole.push_back({0, job.values.extent(axis)});
  const bool network = suits_network(job, footprint);
  const size_t threads =
      network ? threads_for(job.size() * job.result_type.size * footprint.cells / 9, kBytesPerThread)
              : threads_for(job.size() * job.planes(), kWindowsPerThread);
  const Tiling tiling(whole, network ? network_shape(whole, job.type.size)
                                     : tile_shape(whole, footprint, job.size() / threads));
  const auto work = [&]<class Key>(Key, Chunks& chunks, rolling::Outcome& outcome) {
    Worker<Key> worker(job, footprint, outcome);
    for (size_t number, end; chunks.take(number, end);)
      network ? worker.by_network(tiling[number]) : worker.by_tiles(tiling[number]);
  };
  return rolling::answer_in_chunks(tiling.size(), 1, std::min(threads, tiling.size()), work);
}

}  // namespace exactile::filters
