#include "table/past_nulls.h"

#include <utility>

#include "table/schema_history.h"
#include "table/snapshot_columns.h"

namespace parka {
namespace {

// `old` is `column` in an earlier version.
void AllowNullsOf(const SchemaColumn& old, SchemaColumn& column) {
  column.nullable = column.nullable || old.nullable;
  if (old.shape != column.shape) return;
  for (size_t i = 0; i < column.children.size(); ++i) {
    SchemaColumn& child = column.children[i];
    const SchemaColumn* same =
        column.shape == SchemaColumn::Shape::kStruct ? old.FindId(child.id) : &old.children[i];
    if (same != nullptr) {
      AllowNullsOf(*same, child);
    } else {
      child.nullable = true;
    }
  }
}

}  // namespace

SnapshotPtr AllowingPastNulls(const SnapshotPtr& snapshot) {
  const HistoryPtr& history = snapshot->history();
  if (!history) return snapshot;
  const size_t version = snapshot->schema_version();
  SchemaColumn root = (*history)[version].root;
  for (size_t i = 0; i < version; ++i) AllowNullsOf((*history)[i].root, root);
  if (root == (*history)[version].root) return snapshot;
  std::string avro_schema = AvroSchemaOf(root, snapshot->avro_schema());
  const HistoryPtr lenient =
      history->With(version, std::move(root), LastCommitTime(*snapshot), /*is_pending=*/true);
  return std::make_shared<const Snapshot>(
      snapshot->WithColumns(lenient, lenient->last(), std::move(avro_schema)));
}

}  // namespace parka
