// The decimal digits that JDK 17 and older choose for a float or a double.
#pragma once

#include <string>

namespace parka {

// The number d.ddd × 10^exponent.
struct DecimalDigits {
  std::string digits;
  int exponent = 0;
};

// `value` is finite and positive.
DecimalDigits JavaDigits(double value);
DecimalDigits JavaDigits(float value);

}  // namespace parka
