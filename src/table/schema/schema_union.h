// One schema for files whose columns differ.
#pragma once

#include <span>
#include <vector>

#include "format/column_conflict.h"
#include "lamella/type.h"

namespace lamella::internal::table {

// Each of the next four functions takes the table's fields so far and one file's, and matches them
// by name at every depth. It reports a conflict if no type holds both fields of a pair, or if their
// extension types or annotations give the values different meanings. MetadataUnion compares the
// geometries of top-level columns, which a file's metadata may describe.

/// Adds the fields that are new, and widens types as far as it takes to hold both without loss.
void unite_fields(std::vector<Field>& table, const std::vector<Field>& file,
                  const format::OnConflict& on_conflict = {});

/// Checks that a finished union holds every value of the file's types.
void fit_united_fields(std::vector<Field>& table, const std::vector<Field>& file,
                       const format::OnConflict& on_conflict = {});

/// Leaves names and types as declared, and only marks what may be null and what is a FILE. A
/// declared type need hold only the values that are read.
void fit_declared_fields(std::vector<Field>& table, const std::vector<Field>& file,
                         const format::OnConflict& on_conflict = {});

/// Demands the same names and types, in any order, and marks what may be null.
void require_same_fields(std::vector<Field>& table, const std::vector<Field>& file,
                         const format::OnConflict& on_conflict = {});

/// Returns whether a declared type has the members by which a FILE refers to its own file.
bool may_declare_file(const Type& type);

/// Returns `fields` without those that have the very name of one of `others`.
std::vector<Field> without_fields(std::vector<Field> fields, std::span<const Field> others);

}  // namespace lamella::internal::table
