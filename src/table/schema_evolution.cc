#include "table/schema_evolution.h"

#include <arrow/array.h>

#include "base/error.h"
#include "base/text.h"
#include "format/meta_columns.h"
#include "table/column_names.h"
#include "table/plain_layout.h"
#include "table/table_types.h"
#include "table/value_cast.h"

namespace parka {
namespace {

using arrow::Type;
using Sample = std::function<arrow::ArrayVector()>;

template <typename Descend>
arrow::ArrayVector Children(const Sample& sample, const Descend& descend) {
  arrow::ArrayVector children = sample();
  for (ArrayPtr& values : children) values = descend(*ToPlainLayout(values));
  return children;
}

bool AllFit(const Sample& sample, const TypePtr& type) {
  try {
    for (const ArrayPtr& values : sample()) CastValues(values, type, {});
    return true;
  } catch (const BadValue&) {
    return false;
  }
}

class Evolver {
 public:
  explicit Evolver(const SourceHints& hints) : hints_(hints) {}

  arrow::FieldVector Fields(const arrow::FieldVector& table, const arrow::FieldVector& input,
                            const std::string& parent, const ColumnSampler& sample) const {
    const auto matches = MatchFields(table, input);
    arrow::FieldVector result;
    arrow::FieldVector added = input;
    for (size_t i = 0; i < table.size(); ++i) {
      const std::string path = ChildPath(parent, table[i]->name());
      const std::optional<int> match = matches[i];
      if (!match) {
        CheckMayBeMissing(*table[i], path, hints_);
        result.push_back(table[i]);
        continue;
      }
      result.push_back(table[i]->WithType(Evolve(table[i]->type(), ValueType(input[*match]->type()),
                                                 path, [&] { return sample(*match); })));
      added[*match] = nullptr;
    }
    std::erase(added, nullptr);
    for (FieldPtr& field : ToTableFields(added, parent, hints_.note)) {
      if (!table.empty()) {
        hints_.note(Concat("column ", Quote(ChildPath(parent, field->name())), " (",
                           TypeName(*field->type()), ") is added to the table"));
      }
      result.push_back(std::move(field));
    }
    return result;
  }

 private:
  TypePtr Evolve(const TypePtr& table, const TypePtr& input, const std::string& path,
                 const Sample& sample) const {
    const Family family = FamilyOf(input);
    if (!CanCast(input, table)) {
      // Dataframes give a column of nothing but nulls an arbitrary type.
      if (family != Family::kUnsupported && AllFit(sample, table)) return table;
      Fail(ErrorCode::kInvalidInput, "column ", Quote(path), " has type ", TypeName(*input),
           ", which cannot become the table's ", TypeName(*table), "; cast it first");
    }
    if (family == Family::kStruct) {
      return arrow::struct_(Fields(table->fields(), input->fields(), path, [&](int field) {
        return Children(sample, [&](const arrow::Array& values) {
          return Unwrap(static_cast<const arrow::StructArray&>(values).GetFlattenedField(field));
        });
      }));
    }
    if (IsNested(family)) return EvolveElements(table, *input, path, sample);
    return IsNumber(family) ? Widen(table, input, path, sample) : table;
  }

  TypePtr EvolveElements(const TypePtr& table, const arrow::DataType& input,
                         const std::string& path, const Sample& sample) const {
    const FieldPtr element = ElementField(*table);
    const TypePtr evolved =
        Evolve(element->type(), ValueType(ElementField(input)->type()), path, [&] {
          return Children(sample, [](const arrow::Array& values) {
            const ArrayPtr elements = FlattenList(values).elements;
            return values.type_id() == Type::MAP
                       ? static_cast<const arrow::StructArray&>(*elements).field(1)
                       : elements;
          });
        });
    if (evolved->Equals(*element->type())) return table;
    return WithElement(*table, evolved, element->nullable());
  }

  TypePtr Widen(const TypePtr& table, const TypePtr& input, const std::string& path,
                const Sample& sample) const {
    const Type::type id = table->id();
    if (id != Type::INT32 && id != Type::INT64 && id != Type::FLOAT) return table;
    // Hudi compares ordering values as the type that they were stored in.
    if (id == input->id() || IsAmong(path, hints_.ordering_columns)) return table;
    // A key or partition value must keep its text, which only a wider integer does.
    const bool names_rows =
        IsAmong(path, hints_.key_columns) || IsAmong(path, hints_.partition_columns);
    const bool is_wider_twin = (id == Type::INT32 && input->id() == Type::INT64) ||
                               (id == Type::FLOAT && input->id() == Type::DOUBLE);
    if (is_wider_twin && !names_rows) return input;

    const bool from_integer = FamilyOf(input) == Family::kInteger;
    const bool always_fits = from_integer && input->bit_width() < table->bit_width();
    if (always_fits || (id == Type::INT64 && from_integer) || AllFit(sample, table)) return table;
    TypePtr wider = table;
    if (id == Type::INT32 && AllFit(sample, arrow::int64())) {
      wider = arrow::int64();
    } else if (!names_rows && (id == Type::FLOAT || !from_integer)) {
      wider = arrow::float64();
    }
    if (wider != table) {
      hints_.note(Concat("column ", Quote(path), " is widened from ", TypeName(*table), " to ",
                         TypeName(*wider), " to hold the new values"));
    }
    return wider;
  }

  const SourceHints& hints_;
};

}  // namespace

arrow::FieldVector EvolveColumns(const arrow::FieldVector& table, const arrow::FieldVector& input,
                                 const SourceHints& hints, const ColumnSampler& sample) {
  return Evolver(hints).Fields(table, input, "", sample);
}

void CheckMayBeMissing(const arrow::Field& field, const std::string& path,
                       const SourceHints& hints) {
  if (path == kIsDeletedColumn || (field.nullable() && hints.null_for_missing_columns)) return;
  Fail(ErrorCode::kInvalidInput, "the table's column ", Quote(path), " is missing",
       field.nullable() ? "; add it, or fill it with nulls by setting "
                          "hoodie.write.set.null.for.missing.columns=true"
                        : ", and it cannot be null");
}

}  // namespace parka
