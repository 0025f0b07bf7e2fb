// Converts std::string as Python converts file names: bytes that are not UTF-8 survive the trip.
// Takes the place of <nanobind/stl/string.h>, which refuses them.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, std::uint32_t, cleanup_list*) noexcept {
    const object encoded = PyBytes_Check(source.ptr())
                               ? borrow(source)
                               : steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", kHandler));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(PyBytes_AsString(encoded.ptr()), PyBytes_Size(encoded.ptr()));
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy, cleanup_list*) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), kHandler);
  }

  static constexpr const char* kHandler = "surrogateescape";
};
