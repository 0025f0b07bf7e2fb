// Finds the objects of a JSON or JSON Lines file without holding the whole of it.
#pragma once

#include <cstdint>
#include <string>

#include "ingest/text_stream.h"
#include "table/json_tape.h"

namespace parka {

// The file is any sequence of objects and arrays of objects.
class JsonScanner {
 public:
  JsonScanner(const InputFile& file, const std::string& encoding) : stream_(file, encoding) {}

  // Moves to the next object. Returns false at the end.
  bool Next();

  const JsonTape& object() const { return tape_; }
  std::int64_t line() const { return line_; }  // on which the object starts
  size_t size() const { return size_; }        // of the object, in bytes
  bool saw_array() const { return saw_array_; }

 private:
  bool SkipToObject();
  size_t FindObjectEnd();
  [[noreturn]] void Refuse(size_t offset, const std::string& why) const;

  TextStream stream_;
  JsonTape tape_;
  std::int64_t line_ = 0;
  size_t size_ = 0;
  bool in_array_ = false;
  bool saw_array_ = false;
  bool after_cr_ = false;
};

}  // namespace parka
