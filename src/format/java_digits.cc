// Old JDKs use Steele and White's method: emit digits until the rest is within half a unit in the
// last place. They stray from the shortest digits in several ways, each noted where it applies.
#include "format/java_digits.h"

#include <arrow/vendored/double-conversion/bignum.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace parka {
namespace {

using arrow_vendored::double_conversion::Bignum;

// The number odd × 2^twos × 5^fives.
struct Product {
  std::uint64_t odd = 1;
  int twos = 0;
  int fives = 0;

  // An upper bound, by which the JDK picks its arithmetic.
  int Bits() const {
    constexpr double kBitsPerFive = 2.321928094887362;
    return twos + static_cast<int>(std::ceil(fives * kBitsPerFive));
  }
};

// The value is rest / unit × 10^exponent, give or take margin / unit.
struct Fraction {
  Product rest;
  Product unit;
  Product margin;
};

struct Digit {
  int value = 0;
  bool may_stop = false;      // the digits so far identify the number
  bool may_round_up = false;  // so do those digits plus one
};

// Machine integers. The JDK lets them overflow, which shows in some last digits.
template <typename Signed>
class WordDivision {
 public:
  explicit WordDivision(const Fraction& fraction)
      : rest_(Expand(fraction.rest)),
        unit_(Expand(fraction.unit)),
        margin_(Expand(fraction.margin)) {}

  Digit Next() {
    const auto digit = static_cast<int>(rest_ / unit_);
    rest_ = rest_ % unit_ * 10;
    margin_ *= 10;
    if (static_cast<Signed>(margin_) <= 0) return {digit, true, true};
    return {digit,
            rest_<margin_, static_cast<Signed>(rest_ + margin_)> static_cast<Signed>(unit_ * 10)};
  }

  int CompareRestToHalf() const {
    return static_cast<int>(rest_ > unit_ * 5) - static_cast<int>(rest_ < unit_ * 5);
  }

 private:
  using Word = std::make_unsigned_t<Signed>;

  static Word Expand(const Product& product) {
    auto result = static_cast<Word>(product.odd << static_cast<unsigned>(product.twos));
    for (int i = 0; i < product.fives; ++i) result *= 5;
    return result;
  }

  Word rest_;
  Word unit_;
  Word margin_;
};

class BigDivision {
 public:
  explicit BigDivision(const Fraction& fraction) {
    Expand(fraction.rest, rest_);
    Expand(fraction.unit, unit_);
    Expand(fraction.margin, margin_);
    ten_units_.AssignBignum(unit_);
    ten_units_.Times10();
  }

  Digit Next() {
    const int digit = rest_.DivideModuloIntBignum(unit_);
    rest_.Times10();
    margin_.Times10();
    return {digit, Bignum::Less(rest_, margin_),
            Bignum::PlusCompare(rest_, margin_, ten_units_) >= 0};
  }

  int CompareRestToHalf() const { return Bignum::PlusCompare(rest_, rest_, ten_units_); }

 private:
  static void Expand(const Product& product, Bignum& result) {
    result.AssignPowerUInt16(5, product.fives);
    result.MultiplyByUInt64(product.odd);
    result.ShiftLeft(product.twos);
  }

  Bignum rest_;
  Bignum unit_;
  Bignum ten_units_;
  Bignum margin_;
};

void RoundUp(DecimalDigits& number) {
  for (size_t i = number.digits.size(); i-- > 0;) {
    if (number.digits[i] != '9') {
      ++number.digits[i];
      return;
    }
    number.digits[i] = '0';
  }
  number.digits[0] = '1';
  ++number.exponent;
}

// `exponent` may be one too high.
template <typename Division>
DecimalDigits Divide(Division division, int exponent) {
  DecimalDigits number{.exponent = exponent};
  Digit digit = division.Next();
  if (digit.value == 0 && !digit.may_round_up) {
    --number.exponent;
  } else {
    number.digits += static_cast<char>('0' + digit.value);
  }
  // Scientific notation gets a real second digit.
  if (number.exponent < -3 || number.exponent >= 8) digit = {};
  while (!digit.may_stop && !digit.may_round_up) {
    digit = division.Next();
    number.digits += static_cast<char>('0' + digit.value);
  }
  const int side = digit.may_stop ? division.CompareRestToHalf() : 1;
  if (digit.may_round_up && (side > 0 || (side == 0 && number.digits.back() % 2 == 1))) {
    RoundUp(number);
  }
  return number;
}

// A whole number keeps all its digits but those below a quarter of its last place.
DecimalDigits DigitsOfWhole(std::uint64_t whole, int last_place) {
  std::uint64_t step = 1;
  while (last_place > 2 && step * 10 <= std::uint64_t{1} << static_cast<unsigned>(last_place - 2)) {
    step *= 10;
  }
  DecimalDigits number{std::to_string((whole + step / 2) / step * step)};
  number.exponent = static_cast<int>(number.digits.size()) - 1;
  number.digits.erase(number.digits.find_last_not_of('0') + 1);
  return number;
}

template <typename Real>
DecimalDigits DigitsOf(Real value) {
  using Limits = std::numeric_limits<Real>;
  const int top = std::ilogb(value);
  const int last_place = std::max(top, Limits::min_exponent - 1) - (Limits::digits - 1);
  const auto mantissa = static_cast<std::uint64_t>(std::scalbn(value, -last_place));
  const int zeros = std::countr_zero(mantissa);
  const std::uint64_t odd = mantissa >> static_cast<unsigned>(zeros);
  const int twos = last_place + zeros;
  if (twos >= 0 && top < 63) return DigitsOfWhole(static_cast<std::uint64_t>(value), last_place);

  // The tangent of log10 at 1.5, as in Gay's dtoa.
  const double leading = std::scalbn(static_cast<double>(value), -top);
  const auto exponent = static_cast<int>(
      std::floor((leading - 1.5) * 0.289529654 + 0.176091259 + top * 0.301029995663981));
  const int up = std::max(0, -exponent);
  const int down = std::max(0, exponent);
  // Below a power of two the gap is half as wide; the JDK narrows the margin on both sides.
  Fraction fraction{.rest = {odd, twos + up, up},
                    .unit = {1, down, down},
                    .margin = {1, last_place + up - (odd == 1 ? 2 : 1), up}};
  const int common = std::min({fraction.rest.twos, fraction.unit.twos, fraction.margin.twos});
  for (Product* part : {&fraction.rest, &fraction.unit, &fraction.margin}) part->twos -= common;

  const int bits = std::max(static_cast<int>(std::bit_width(odd)) + fraction.rest.Bits(),
                            Product{1, fraction.unit.twos + 1, down + 1}.Bits());
  if (bits < 32) return Divide(WordDivision<std::int32_t>(fraction), exponent);
  if (bits < 64) return Divide(WordDivision<std::int64_t>(fraction), exponent);
  return Divide(BigDivision(fraction), exponent);
}

}  // namespace

DecimalDigits JavaDigits(double value) { return DigitsOf(value); }
DecimalDigits JavaDigits(float value) { return DigitsOf(value); }

}  // namespace parka
