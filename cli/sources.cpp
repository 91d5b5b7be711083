#include "sources.h"

#include <unistd.h>

#include "pipes.h"

namespace lamella::cli {
namespace {

Source rows_of(const std::string& argument, const ReadOptions& how,
               std::optional<std::uint64_t> row_limit = std::nullopt) {
  const std::optional<FileFormat> format = format_of(argument);
  const bool is_arrow = format == FileFormat::ArrowStream || format == FileFormat::ArrowFile;
  if (is_pipe(argument) || (is_arrow && access(argument.c_str(), F_OK) == 0)) {
    return spool_as_parquet(argument, how, row_limit);
  }
  return argument;
}

/// How many of a table's first rows settle the answer, if any do.
std::optional<std::uint64_t> rows_needed(const ScanOptions& what) {
  const bool filters = what.rows || !std::holds_alternative<std::monostate>(what.where.variant());
  if (filters || !what.limit || *what.limit > UINT64_MAX - what.offset) return std::nullopt;
  return what.offset + *what.limit;
}

}  // namespace

Source files_of(const Request& request) {
  std::vector<Source> sources;
  sources.reserve(request.arguments.size());
  for (const std::string& argument : request.arguments) {
    sources.push_back(is_pipe(argument) ? spool(argument, request.how) : Source(argument));
  }
  return sources;
}

Source table_of(const Request& request) {
  std::vector<Source> sources;
  sources.reserve(request.arguments.size());
  for (const std::string& argument : request.arguments) {
    sources.push_back(rows_of(argument, request.how, rows_needed(request.what)));
  }
  return sources;
}

QueryOptions statement_inputs(const Request& request) {
  QueryOptions inputs{.params = request.what.params};
  for (const auto& [name, argument] : request.tables)
    inputs.tables.emplace(name, rows_of(argument, request.how));
  return inputs;
}

std::vector<Input> inputs_of(const Request& request) {
  std::vector<Input> inputs;
  inputs.reserve(request.arguments.size());
  for (const std::string& argument : request.arguments) {
    inputs.push_back(is_pipe(argument) ? Input(open_pipe(argument)) : Input(Source(argument)));
  }
  return inputs;
}

ReadOptions read_options(const Request& request) {
  ReadOptions how = request.how;
  if (!request.schema_source.empty()) {
    // The columns that these add are no part of a schema.
    ReadOptions plain = how;
    plain.row_number_column = plain.filename_column = "";
    how.schema = open(request.schema_source, plain).schema();
  }
  return how;
}

Scan scan_for(const Request& request) {
  const ReadOptions how = read_options(request);
  return request.is_statement ? query(request.arguments[0], statement_inputs(request), how)
                              : scan(table_of(request), request.what, how);
}

}  // namespace lamella::cli
