// Shredding the Variants of a write by what its first rows show.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "write/write_job.h"

namespace lamella::internal::write {

/// What becomes of a path in an option if the Variant has no leaf for it. It is left out only while
/// the shredding is not yet chosen, or if there are no rows.
enum class UnshreddedPaths : bool { LeftOut, Refused };

/// Throws InvalidArgument.
[[noreturn]] void refuse_unshredded(const char* option, std::string_view path);

/// Returns the options with the names of leaves in the place of paths into the schema's Variants,
/// such as "v.user.id".
WriteOptions with_variant_leaves(WriteOptions options, const Schema& schema,
                                 UnshreddedPaths unshredded);

/// Returns whether the schema has a Variant that the writer would shred. That is one which is not
/// shredded yet, and lies in no list or map.
bool has_variant_to_shred(const Schema& schema);

/// Makes the writer for rows of the schema that has been chosen.
using OpenShredded =
    std::function<std::unique_ptr<RowWriter>(const Schema& shredded, UnshreddedPaths unshredded)>;

/// Returns a writer that holds the first rows back as a sample, then calls `open`, and hands that
/// writer all rows with their Variants shredded. A path that the options name is shredded however
/// rare it is in the sample.
std::unique_ptr<RowWriter> make_shredding_writer(WriteJob& job, const Schema& schema,
                                                 const WriteOptions& options, OpenShredded open);

}  // namespace lamella::internal::write
