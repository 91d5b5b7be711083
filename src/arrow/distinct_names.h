// Telling columns of one name apart, as DuckDB does: "a", "a", "a" become "a", "a_1", "a_2".
#pragma once

#include <string>
#include <vector>

#include "lamella/batch.h"

namespace lamella {

/// Returns the names, with a number after each that an earlier one has taken.
std::vector<std::string> with_distinct_names(std::vector<std::string> names);
/// Returns the schema with its columns named apart. The fields of structs keep their names.
Schema with_distinct_names(Schema schema);
/// Returns the batch with its columns named apart.
Batch with_distinct_names(const Batch& batch);

/// Returns whether two of the schema's columns have the same name.
bool has_repeated_names(const Schema& schema);

}  // namespace lamella
