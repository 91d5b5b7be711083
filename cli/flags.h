// The groups of flags that verbs are made of.
#pragma once

#include <string>

#include "flag_values.h"
#include "grammar.h"

namespace lamella::cli {

using Text = const std::string&;

/// Returns a flag whose value is one of `names`, which are in the order of the enumerators.
template <class Enum>
Flag choice_flag(const char* flag, const char* help, const Words& names, Enum Request::* member) {
  return {.names = flag,
          .value_name = "NAME",
          .help = help_text(help, names, names[static_cast<std::size_t>(Request().*member)]),
          .apply =
              [=](Text value, Request& request) {
                request.*member = static_cast<Enum>(parse_choice(value, names));
              },
          .choices = names};
}

Flag columns_flag(const char* help);
FlagGroup selection_flags(bool with_columns);
FlagGroup statement_flags();

FlagGroup row_output_flags(bool of_scan);
FlagGroup report_output_flags(bool with_html);
/// Returns the output flags of a verb that writes Parquet and reports on that.
FlagGroup rewrite_output_flags();

FlagGroup column_flags();
FlagGroup table_flags();
FlagGroup storage_flags();
/// Returns the flags that open encrypted files.
FlagGroup key_flags();
/// Returns --encrypt, which is for every verb that writes rows to files.
Flag encrypt_flag();
/// Returns the flags for threads and memory, which apply to reading and writing alike.
FlagGroup resource_flags();
FlagGroup engine_flags();
FlagGroup write_flags();
/// Returns the flags that say how to read CSV and JSON.
FlagGroup text_input_flags();

}  // namespace lamella::cli
