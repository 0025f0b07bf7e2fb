#include "reader.h"

#include <nanobind/nanobind.h>

#include <cerrno>
#include <optional>
#include <string>

namespace parka::python {
namespace {

struct Stream {
  Reader reader;
  std::string error;

  static Stream& Of(ArrowArrayStream* stream) {
    return *static_cast<Stream*>(stream->private_data);
  }

  // A stream that has failed stays failed.
  template <typename Body>
  int Try(Body body) noexcept {
    try {
      if (error.empty()) body();
    } catch (const std::exception& failure) {
      error = std::string("parka: ") + failure.what();
    }
    return error.empty() ? 0 : EIO;
  }
};

}  // namespace

ScanStats SharedStats::Get() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void SharedStats::Set(const ScanStats& stats) {
  const std::lock_guard lock(mutex_);
  stats_ = stats;
}

Reader::Reader(Scan scan, std::shared_ptr<SharedStats> stats)
    : scan_(std::move(scan)), stats_(std::move(stats)) {}

Reader::~Reader() {
  std::optional<nanobind::gil_scoped_release> released;
  if (batches_ != nullptr && Py_IsInitialized() != 0 && PyGILState_Check() != 0) released.emplace();
  batches_.reset();
}

bool Reader::Next(ArrowArray* out) {
  if (batches_ == nullptr) batches_ = scan_.Read();
  const bool more = batches_->Next(out);
  stats_->Set(batches_->stats());
  return more;
}

void ExportStream(const Scan& scan, std::shared_ptr<SharedStats> stats, ArrowArrayStream* out) {
  out->private_data = new Stream{.reader = Reader(scan, std::move(stats))};
  out->get_schema = [](ArrowArrayStream* self, ArrowSchema* schema) {
    Stream& stream = Stream::Of(self);
    return stream.Try([&] { stream.reader.scan().ExportSchema(schema); });
  };
  out->get_next = [](ArrowArrayStream* self, ArrowArray* array) {
    Stream& stream = Stream::Of(self);
    return stream.Try([&] {
      if (!stream.reader.Next(array)) array->release = nullptr;
    });
  };
  out->get_last_error = [](ArrowArrayStream* self) {
    const std::string& error = Stream::Of(self).error;
    return error.empty() ? nullptr : error.c_str();
  };
  out->release = [](ArrowArrayStream* self) {
    delete &Stream::Of(self);
    self->release = nullptr;
  };
}

}  // namespace parka::python
