// Hudi's Avro schemas as Arrow schemas, and back.
//
// The Arrow types that result are the *table types*, the only ones the engine handles: bool,
// int32, int64, float32, float64, utf8 (also for enums and UUID strings), binary,
// fixed_size_binary, decimal128, date32, time32[ms], time64[us], timestamp[ms or us] with zone
// "UTC" or none, list with child "element", map with utf8 keys, and struct. Fields carry no
// metadata.
#pragma once

#include <string>
#include <string_view>

#include "base/arrow_types.h"

namespace parka::avro {

// Throws kUnsupported, naming the column, for a type with no Arrow equal.
SchemaPtr ToArrowSchema(std::string_view schema_json);

// The schema that Spark would derive for a table of this name. `schema` has table types only.
std::string FromArrowSchema(const arrow::Schema& schema, std::string_view table_name);

// `schema_json` changed to describe `evolved`, which may add fields at any depth, widen types and
// make fields nullable. Names, docs, defaults and types that did not change are kept.
std::string EvolveSchema(std::string_view schema_json, const arrow::Schema& evolved);

// With the five meta columns first, or without them and `_hoodie_operation`.
std::string AddMetaColumns(std::string_view schema_json);
std::string RemoveMetaColumns(std::string_view schema_json);

}  // namespace parka::avro
