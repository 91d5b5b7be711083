// What statistics and dictionaries say of a test.
#pragma once

#include <optional>

#include "file/page.h"
#include "format/statistics.h"
#include "scan/spec/file_spec.h"

namespace lamella::internal::scan {

/// Returns the verdict on all rows of a chunk or page, given the verdict on its non-null values.
/// That is std::nullopt if it has no such value.
filter::Verdict judge_rows(const LeafTest& test, std::optional<filter::Verdict> values,
                           bool may_have_nulls);

filter::Verdict judge_summary(const LeafTest& test, const LeafReading& leaf,
                              const format::Summary& summary);

/// Returns the verdict on the entries of a dictionary that is left as stored, and is not empty.
filter::Verdict judge_stored_entries(const filter::ValueTest& test,
                                     const format::ValueConverter& converter,
                                     const file::Dictionary& dictionary);

}  // namespace lamella::internal::scan
