#include "runtime/system.hpp"
#include "tables/bytes.hpp"
#include "tables/decimals.hpp"

namespace exactile::tables {
namespace {

// `factor` times 10**power seconds. A factor of 0 stands for no unit.
struct TimeUnit {
  uint32_t factor;
  int power;
};

// The places of a clock, and the letters of ISO 8601.
constexpr TimeUnit kSecond{1, 0}, kMinute{60, 0}, kHour{3600, 0}, kDay{86400, 0}, kWeek{604800, 0};

bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }
bool starts_with_micro(Text text) { return text.starts_with("\xC2\xB5") || text.starts_with("\xCE\xBC"); }

TimeUnit unit_named(Text name, const UnitNames& units) {
  if (name == "M") return {};  // months, or millions
  for (const auto& [word, length] : units)
    if (spells(name, word)) return {length.first, length.second};
  return {};
}

// A duration is summed exactly, as an integer times a power of ten, and rounded once.
class DurationReader {
 public:
  DurationReader(const Notation& notation, const UnitNames& units, Text bare, int power)
      : notation_(notation), units_(units), bare_(unit_named(bare, units)), power_(power) {}

  Number read(Text cell) {
    rest_ = cell, sum_ = 0, exponent_ = 0, state_ = kPlain, last_unit_ = {UINT32_MAX, 0};
    if (cell.empty() || !is_digit(cell.front()) || !is_letter(cell.back())) rest_ = trim_all_spaces(cell);
    negative_ = consume(rest_, "-") || consume(rest_, "\xE2\x88\x92");
    if (!negative_) consume(rest_, "+");
    return (consume(rest_, "P") ? iso() : terms()) && rest_.empty() ? rounded() : Number{};
  }

 private:
  struct Amount {
    i128 digits = 0;
    int64_t exponent = 0;
  };

  // 1h 30m, perhaps with a clock at the end, as in "2 days, 0:01:30".
  bool terms() {
    for (bool first = true; first || !rest_.empty(); first = false) {
      const Text number = take_number();
      if (rest_.starts_with(':')) return clock(number, first);
      Amount amount;
      if (!read_amount(number, amount)) return false;
      if (first && rest_.empty()) return bare_.factor ? add(amount, bare_) : amount.digits == 0;
      size_t size = starts_with_micro(rest_) ? 2 : 0;
      while (size < rest_.size() && is_letter(rest_[size])) ++size;
      const TimeUnit unit = unit_named(rest_.substr(0, size), units_);
      rest_.remove_prefix(size);
      if (!add(amount, unit)) return false;
      if (rest_.starts_with(", ")) rest_.remove_prefix(1);
      rest_ = trim(rest_);
    }
    return true;
  }

  bool clock(Text head, bool first) {
    if (!first) {
      // After days it has a sign of its own: Python's "-1 day, 23:59:59" is -1 s.
      negative_ = consume(head, "-");
      consume(head, "+");
    } else if (const size_t mark = head.find_first_of(".-"); mark != Text::npos) {
      // Days, as .NET and Slurm write them.
      if (!add_whole(head.substr(0, mark), kDay)) return false;
      head.remove_prefix(mark + 1);
    }
    consume(rest_, ":");
    if (rest_.size() > 2 && rest_[2] == ':') {
      if (rest_[0] > '5' || !add_whole(head, kHour) || !add_whole(rest_.substr(0, 2), kMinute)) return false;
      rest_.remove_prefix(3);
      return sixtieths(kSecond);
    }
    // 1:30 may be minutes or hours, unless it has decimals or the unit is known.
    const bool has_decimals = rest_.size() > 2, in_minutes = bare_.factor == kMinute.factor;
    if (!has_decimals && !in_minutes && (bare_.factor != 1 || bare_.power)) return false;
    return add_whole(head, in_minutes ? kHour : kMinute) && sixtieths(in_minutes ? kMinute : kSecond);
  }

  bool sixtieths(TimeUnit unit) {
    const Text whole = consume_digits(rest_);
    return whole.size() == 2 && whole[0] <= '5' && add_with_decimals(whole, [&] { return unit; });
  }

  bool iso() {
    bool in_time = false, any = false;
    for (; !rest_.empty(); any = true) {
      in_time |= consume(rest_, "T");
      const bool outer_sign = negative_;
      negative_ ^= consume(rest_, "-");
      const Text whole = consume_digits(rest_);
      const auto take_unit = [&] {
        if (in_time && consume(rest_, "H")) return kHour;
        if (in_time && consume(rest_, "M")) return kMinute;
        if (in_time && consume(rest_, "S")) return kSecond;
        if (!in_time && consume(rest_, "D")) return kDay;
        return !in_time && consume(rest_, "W") ? kWeek : TimeUnit{0, 0};
      };
      if (whole.empty() || !add_with_decimals(whole, take_unit)) return false;
      negative_ = outer_sign;
    }
    return any;
  }

  // In a clock and in ISO 8601, a point and a comma are both decimal marks.
  template <class Unit>
  bool add_with_decimals(Text whole, Unit&& take_unit) {
    Amount amount;
    const Text fraction = consume(rest_, ".") || consume(rest_, ",") ? consume_digits(rest_) : Text();
    amount.exponent = -std::ssize(fraction);
    return append(whole, amount) && append(fraction, amount) && add(amount, take_unit());
  }

  // All that comes before a unit or a colon.
  Text take_number() {
    size_t size = 0;
    for (; size < rest_.size(); ++size) {
      const char c = rest_[size];
      if (c == ':' || (is_letter(c) && lower(c) != 'e') ||
          (c & 0x80 && starts_with_micro(rest_.substr(size))))
        break;
    }
    const Text number = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return number;
  }

  bool read_amount(Text number, Amount& amount) {
    if (number.ends_with(' ')) number.remove_suffix(1);
    // Most are a few digits, and perhaps the decimal mark.
    uint64_t digits = 0;
    size_t size = 0, before = number.size();
    for (; size < number.size(); ++size) {
      if (is_digit(number[size]))
        digits = digits * 10 + (number[size] - '0');
      else if (number[size] == notation_.mark && before == number.size() && size)
        before = size;
      else
        break;
    }
    if (size == number.size() && size && size <= 19) {
      const auto places = static_cast<int64_t>(size - std::min(size, before + 1));
      if (before < size)
        state_ =
            places == 3 && before <= 3 && number[0] != '0' ? state_of_three_after(notation_.mark) : kMarked;
      amount = {digits, -places};
      return true;
    }
    if (number.starts_with('-') || !read_decimal(trim_all_spaces(number), notation_, scratch_)) return false;
    if (scratch_.state != kPlain) state_ = scratch_.state;
    amount.exponent = scratch_.exponent;
    return append(scratch_.digits, amount);
  }

  static constexpr i128 kMost = i128{1} << 100;  // leaves room for a unit's factor

  static bool append(Text digits, Amount& amount) {
    for (const char digit : digits)
      if (!is_digit(digit) || (amount.digits = amount.digits * 10 + (digit - '0')) > kMost) return false;
    return true;
  }

  bool add_whole(Text digits, TimeUnit unit) {
    Amount amount;
    return !digits.empty() && append(digits, amount) && add(amount, unit);
  }

  // Each unit must be smaller than the one before.
  bool add(Amount amount, TimeUnit unit) {
    if (!unit.factor || std::pair(unit.factor, unit.power) >= std::pair(last_unit_.factor, last_unit_.power))
      return false;
    last_unit_ = unit;
    i128 term = amount.digits * unit.factor;
    int64_t exponent = amount.exponent + unit.power;
    if (term == 0) return true;
    if (sum_ == 0) exponent_ = exponent;
    for (; exponent_ > exponent; --exponent_)
      if (sum_ *= 10; sum_ > kMost || sum_ < -kMost) return false;
    for (; exponent > exponent_; --exponent)
      if (term > kMost || (term *= 10) > kMost) return false;
    sum_ += negative_ ? -term : term;
    return true;
  }

  Number rounded() {
    const bool negative = sum_ < 0;
    i128 size = negative ? -sum_ : sum_;
    int64_t exponent = exponent_ - power_;
    if (size == 0) return of_integer(0, false, state_);
    if (size < kExactLimit && exponent <= 0 && -exponent < std::ssize(kTens)) {
      // Below 2**53, a quotient that rounds to a whole number is one.
      const double real = quotient(static_cast<uint64_t>(size), static_cast<int>(-exponent));
      const auto whole = static_cast<int64_t>(real);
      if (static_cast<double>(whole) == real) return of_integer(whole, negative, state_);
      return {state_, false, 0, negative ? -real : real};
    }
    for (; size % 10 == 0; size /= 10) ++exponent;
    scratch_ = {{}, exponent, negative, true, state_};
    for (; size; size /= 10) scratch_.digits += static_cast<char>('0' + size % 10);
    std::reverse(scratch_.digits.begin(), scratch_.digits.end());
    return number_of(scratch_);
  }

  const Notation& notation_;
  const UnitNames& units_;
  const TimeUnit bare_;
  const int power_;
  Text rest_;
  i128 sum_ = 0;
  int64_t exponent_ = 0;
  bool negative_ = false;
  State state_ = kPlain;
  TimeUnit last_unit_{};
  Decimal scratch_;
};

}  // namespace

Parsed parse_durations(const Cells& cells, const Notation& notation, const UnitNames& units, Text bare,
                       int power, int64_t* values, uint8_t* states) {
  DurationReader reader(notation, units, bare, power);
  return store_numbers(cells.items.size(), values, states, [&](size_t row) {
    const Text cell = cells.items[row];
    return notation.missing(cell) ? Number{kMissing} : reader.read(cell);
  });
}

}  // namespace exactile::tables
