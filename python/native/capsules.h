// The Arrow PyCapsule interface: each C struct travels in a capsule with a fixed name.
#pragma once

#include <arrow/c/abi.h>
#include <nanobind/nanobind.h>

#include <memory>
#include <type_traits>

namespace parka::python {

template <typename Struct>
inline constexpr const char* kCapsuleName =
    std::is_same_v<Struct, ArrowSchema>  ? "arrow_schema"
    : std::is_same_v<Struct, ArrowArray> ? "arrow_array"
                                         : "arrow_array_stream";

// A capsule that owns an empty struct, and releases it unless a consumer has moved it out.
template <typename Struct>
nanobind::capsule NewCapsule() {
  return {new Struct{}, kCapsuleName<Struct>, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> owned(static_cast<Struct*>(pointer));
            if (owned->release != nullptr) owned->release(owned.get());
          }};
}

template <typename Struct>
Struct* Contents(const nanobind::capsule& capsule) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), kCapsuleName<Struct>);
  if (pointer == nullptr) throw nanobind::python_error();
  return static_cast<Struct*>(pointer);
}

// The contents of another library's capsule, for the engine to take over.
template <typename Struct>
Struct* LiveContents(const nanobind::capsule& capsule) {
  Struct* contents = Contents<Struct>(capsule);
  if (contents->release == nullptr) throw nanobind::value_error("the Arrow data was already read");
  return contents;
}

}  // namespace parka::python
