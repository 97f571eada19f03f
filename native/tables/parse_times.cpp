#include <chrono>

#include "tables/parse.hpp"

namespace exactile::tables {
namespace {

class TimeReader {
 public:
  explicit TimeReader(Text cell) : rest_(cell) {}

  State read(int64_t& nanoseconds) {
    if (rest_.starts_with('[') && rest_.ends_with(']')) rest_ = rest_.substr(1, rest_.size() - 2);
    int year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, offset = 0;
    if (digits(4, 4, year)) {
      if (!take("-/") || !digits(1, 2, month) || !take("-/") || !digits(1, 2, day)) return kBad;
    } else if (!digits(1, 2, day) || !take("/- ") || !month_name(month) || !take("/- ") ||
               !digits(4, 4, year)) {
      return kBad;
    }
    int64_t fraction = 0;
    bool zoned = false;
    if (take("Tt :")) {
      if (!digits(1, 2, hour) || !take(":") || !digits(2, 2, minute)) return kBad;
      if (take(":") && !digits(2, 2, second)) return kBad;
      if (take(".,") && !subsecond(fraction)) return kBad;
      take(" ");
      zoned = !rest_.empty();
      if (zoned && !zone(offset)) return kBad;
    }
    const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month),
                                           std::chrono::day(day)};
    // These are the whole years that int64 nanoseconds span.
    if (!rest_.empty() || !date.ok() || year < 1678 || year > 2261 || hour > 23 || minute > 59 || second > 60)
      return kBad;
    const int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
    nanoseconds = (((days * 24 + hour) * 60 + minute - offset) * 60 + second) * 1'000'000'000 + fraction;
    return zoned ? kPlain : kNoZone;
  }

 private:
  bool take(Text any_of) {
    for (const char c : any_of)
      if (rest_.starts_with(c)) return rest_.remove_prefix(1), true;
    return false;
  }

  bool digits(size_t least, size_t most, int& number) {
    size_t count = 0;
    for (number = 0; count < most && count < rest_.size() && is_digit(rest_[count]); ++count)
      number = number * 10 + (rest_[count] - '0');
    if (count < least) return false;
    rest_.remove_prefix(count);
    return true;
  }

  bool month_name(int& month) {
    constexpr Text kNames = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (month = 1; month <= 12; ++month)
      if (spells(rest_.substr(0, 3), kNames.substr(3 * (month - 1), 3))) return rest_.remove_prefix(3), true;
    return false;
  }

  bool subsecond(int64_t& nanoseconds) {
    const size_t before = rest_.size();
    int number;
    if (!digits(1, 9, number)) return false;
    nanoseconds = number;
    for (size_t count = before - rest_.size(); count < 9; ++count) nanoseconds *= 10;
    return true;
  }

  bool zone(int& offset) {
    if (spells(rest_, "z") || spells(rest_, "utc") || spells(rest_, "gmt")) return rest_ = {}, true;
    const bool west = rest_.starts_with('-');
    int hours, minutes = 0;
    if (!take("+-") || !digits(2, 2, hours)) return false;
    if ((take(":") || !rest_.empty()) && !digits(2, 2, minutes)) return false;
    offset = (west ? -1 : 1) * (hours * 60 + minutes);
    return hours < 24 && minutes < 60;
  }

  Text rest_;
};

}  // namespace

Parsed parse_times(const Cells& cells, const Missing& missing, int64_t* values, uint8_t* states) {
  Parsed parsed;
  for (size_t row = 0; row < cells.items.size(); ++row) {
    const Text cell = cells.items[row];
    if (row && cell == cells.items[row - 1]) {
      values[row] = values[row - 1], states[row] = states[row - 1];
      continue;
    }
    values[row] = 0;
    states[row] = missing(cell) ? kMissing : TimeReader(cell).read(values[row]);
    parsed.seen |= 1u << states[row];
  }
  return parsed;
}

}  // namespace exactile::tables
