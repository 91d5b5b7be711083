// The groups of flags that verbs are made of.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "grammar.h"

namespace lamella::cli {

using Text = const std::string&;

/// A flag whose value is one of `names`; `set` is given its position. The help ends with the names,
/// and with `usual` as the default unless that is empty.
Flag choice_flag(const char* flag, Text help, const Words& names, std::string_view usual,
                 std::function<void(std::size_t choice, Request& request)> set);

Flag columns_flag(const char* help);
FlagGroup selection_flags(bool with_columns);
FlagGroup statement_flags();

FlagGroup row_output_flags(bool of_scan);
FlagGroup report_output_flags(bool with_html);
/// For a verb that writes Parquet and reports on that.
FlagGroup rewrite_output_flags();

FlagGroup type_flags();
/// Only a table has columns to choose and add.
FlagGroup dataset_flags(bool of_table);
FlagGroup storage_flags();
Flag limits_flag();
/// Threads and memory, which reading and writing share.
FlagGroup resource_flags();
FlagGroup engine_flags();
FlagGroup write_flags();
/// For CSV and JSON.
FlagGroup text_input_flags();

}  // namespace lamella::cli
