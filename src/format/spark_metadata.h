// The schema that Spark leaves in a footer, and reads in place of the Parquet schema.
#pragma once

#include <span>
#include <string_view>

#include "base/json_value.h"
#include "format/derived_column.h"

namespace lamella::internal::format {

inline constexpr std::string_view kSparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata";

/// Makes Spark's schema list exactly the columns that are stored. A column keeps its description
/// if it is still stored as that says. Returns false if the schema then says nothing that the
/// Parquet schema does not, or if Spark has no type for one of the columns.
bool fit_spark_schema(std::span<const DerivedColumn> columns, JsonValue& schema);

/// Gives the extension type to each struct that only Spark's schema calls a Variant, as in the
/// files of Spark 4.0.
void tag_spark_variants(Schema& schema);

/// Returns the pairs by which a file in the Gregorian calendar keeps the Spark schema that
/// `metadata` has, if it has one.
Metadata spark_schema_pairs(const Metadata& metadata);

}  // namespace lamella::internal::format
