// Sharing a job's windows among threads, and choosing the method for each region of them.
#include "filters/job.hpp"

#include "filters/search.hpp"
#include "rolling/workers.hpp"

namespace exactile::filters {
namespace {

constexpr size_t kWindowsPerThread = 1 << 13;
// For the network: the bytes of results that pay for a thread at 3 x 3, and those in a tile and in its rows.
constexpr size_t kBytesPerThread = 7 << 17, kTileBytes = 1 << 16, kRowBytes = 1 << 12;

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

// How many windows along each axis make a good tile, if it may have up to `most` of them.
// It grows along the axis where its margin costs most, until the margins are a small part of it.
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
      : job_(job),
        footprint_(footprint),
        answers_(job, outcome, footprint.cells),
        tile_(job, footprint),
        search_(job, footprint, tile_, answers_) {}

  void by_tiles(const Region& region) {
    const Tiling tiling(region, tile_shape(region, footprint_, SIZE_MAX));
    for (size_t number = 0; number < tiling.size(); ++number) search_.answer(tiling[number]);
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
    Key keys[rolling::kBlock];
    int32_t counts[rolling::kBlock];
    std::ranges::fill(counts, int32_t(footprint_.cells));
    for (size_t begin = 0; begin < count; begin += rolling::kBlock) {
      const size_t part = std::min(count - begin, rolling::kBlock);
      rolling::read_keys(job_.type, medians + begin * size, ptrdiff_t(size), part, keys);
      answers_.put_quantile(0, {index + begin, part, counts, true}, {keys, keys, kTops});
    }
  }

  const Job& job_;
  const Footprint& footprint_;
  rolling::Answers<Key> answers_;
  Tile tile_;
  Search<Key> search_;
  Buffer<char> medians_;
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
