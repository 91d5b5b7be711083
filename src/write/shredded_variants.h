// Shredding the Variants of a write by what its first rows show.
#pragma once

#include <functional>
#include <memory>

#include "write/write_job.h"

namespace lamella::internal::write {

/// Returns the options with the names of leaves in the place of paths into the schema's Variants,
/// such as "v.user.id". A path that is not shredded is left out, and `warn` is told if it is set.
WriteOptions with_variant_leaves(WriteOptions options, const Schema& schema,
                                 const std::function<void(const std::string&)>& warn = {});

/// Returns whether the schema has a Variant that the writer would shred. That is one which is not
/// shredded yet, and lies in no list or map.
bool has_variant_to_shred(const Schema& schema);

/// Makes the writer for rows of the schema that has been chosen.
using OpenShredded = std::function<std::unique_ptr<RowWriter>(const Schema& shredded)>;

/// Returns a writer that holds the first rows back as a sample, then calls `open`, and hands that
/// writer all rows with their Variants shredded.
std::unique_ptr<RowWriter> make_shredding_writer(WriteJob& job, const Schema& schema,
                                                 OpenShredded open);

}  // namespace lamella::internal::write
