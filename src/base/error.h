// Raising parka::Error, and turning Arrow's statuses into it.
#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <exception>
#include <sstream>
#include <string>
#include <utility>

#include "parka/error.h"

namespace parka {

template <typename... Parts>
std::string Concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, Concat(parts...));
}

[[noreturn]] void FailWithStatus(const arrow::Status& status);

// I/O errors become kIo and the rest kInternal; use WithContext where bad bytes may be the cause.
inline void Check(const arrow::Status& status) {
  if (!status.ok()) FailWithStatus(status);
}

template <typename T>
T Unwrap(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).ValueUnsafe();
}

// Inside a catch block: rethrows as an Error that starts with `context`. Internal errors and
// other libraries' exceptions take `code`.
[[noreturn]] void RethrowWithContext(ErrorCode code, const std::string& context);

template <typename Body>
auto WithContext(ErrorCode code, const std::string& context, Body&& body) {
  try {
    return body();
  } catch (const std::exception&) {
    RethrowWithContext(code, context);
  }
}

}  // namespace parka
