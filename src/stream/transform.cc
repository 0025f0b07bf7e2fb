#include "stream/transform.h"

#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/io_util.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "base/rows.h"
#include "clients/companion.h"
#include "table/held_rows.h"

namespace parka {
namespace {

class NamelessFile {
 public:
  explicit NamelessFile(const std::string& dir) {
    std::string name = dir + "/parka-batch-XXXXXX";
    file_ = arrow::internal::FileDescriptor(mkostemp(name.data(), O_CLOEXEC));
    if (file_.closed() || unlink(name.c_str()) != 0) {
      Fail(ErrorCode::kIo, "cannot keep a batch in ", dir,
           " (see parka.spill.dir): ", std::generic_category().message(errno));
    }
  }

  // By which another process can open it too.
  std::string path() const { return Concat("/proc/", getpid(), "/fd/", file_.fd()); }

 private:
  arrow::internal::FileDescriptor file_;
};

}  // namespace

SqlTransform::SqlTransform(const TableContext& context, std::string query)
    : context_(context), query_(std::move(query)) {}

std::shared_ptr<RowSource> SqlTransform::Apply(RowSource& source, const SourceHints& hints) {
  const SchemaPtr given = source.Open(hints);
  if (given->num_fields() == 0) return nullptr;
  arrow::FieldVector fields = given->fields();
  for (const FieldPtr& earlier : columns_) {
    const int index = given->GetFieldIndex(earlier->name());
    if (index < 0) fields.push_back(earlier->WithNullable(true));
    if (index >= 0 && fields[index]->type()->id() == arrow::Type::NA)
      fields[index] = earlier->WithNullable(true);
  }
  const SchemaPtr schema = arrow::schema(columns_ = fields);

  const Settings settings(context_.options.writer);
  const NamelessFile input(settings.spill_dir);
  const NamelessFile output(settings.spill_dir);
  const auto sink = Unwrap(arrow::io::FileOutputStream::Open(input.path()));
  const auto writer = Unwrap(arrow::ipc::MakeFileWriter(sink, schema));
  while (const std::optional<SourceBatch> batch = source.Next()) {
    arrow::ArrayVector columns;
    for (int i = 0; i < schema->num_fields(); ++i) {
      const bool is_given =
          i < given->num_fields() && given->field(i)->type()->id() != arrow::Type::NA;
      columns.push_back(is_given ? batch->rows->column(i)
                                 : Nulls(fields[i]->type(), batch->rows->num_rows()));
    }
    Check(writer->WriteRecordBatch(
        *arrow::RecordBatch::Make(schema, batch->rows->num_rows(), columns)));
  }
  Check(writer->Close());
  Check(sink->Close());

  const std::string name = "the transform of " + source.Name();
  const bool is_local = context_.storage->kind() == StoreKind::kLocal;
  WithContext(ErrorCode::kInternal, name, [&] {
    AskCompanion({{"call", "transform"},
                  {"query", query_},
                  {"warehouse", is_local ? ParentPath(context_.storage->Locate("")) : ""},
                  {"input", input.path()},
                  {"output", output.path()}},
                 hints.note);
  });
  const auto reader = Unwrap(arrow::ipc::RecordBatchStreamReader::Open(
      Unwrap(arrow::io::ReadableFile::Open(output.path()))));
  return NumberRows(name, reader->schema(), [reader] { return Unwrap(reader->Next()); });
}

}  // namespace parka
