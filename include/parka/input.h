#pragma once

#include <memory>
#include <string>
#include <vector>

// From the Arrow C stream interface; <arrow/c/abi.h> and nanoarrow define it.
struct ArrowArrayStream;

namespace parka {

class RowSource;

// How to read input files. An empty member is worked out from the file.
struct FileOptions {
  std::string format;        // parquet, csv, tsv, json, jsonl, avro, orc or arrow
  std::string delimiter;     // one character
  std::string encoding;      // utf-8, utf-16, windows-1252, ...
  std::string date_order;    // dmy or mdy, for dates such as 01/02/2024
  std::string decimal_mark;  // "." or ","
};

// Rows to write. Read once, by the call that it is given to.
class Input {
 public:
  // Takes over the stream and releases it.
  static Input FromStream(ArrowArrayStream* stream);
  // Files, folders, globs, or "-" for standard input, read in the order given.
  static Input FromFiles(std::vector<std::string> paths, const FileOptions& options = {});

  explicit Input(std::shared_ptr<RowSource> source) : source_(std::move(source)) {}
  RowSource& source() const { return *source_; }

 private:
  std::shared_ptr<RowSource> source_;
};

}  // namespace parka
