#include "formats.h"
#include "lamella/option_table.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace lamella::cli {
namespace {

using FormatPair = std::pair<Format, FileFormat>;
constexpr auto kFileFormats = std::to_array<FormatPair>({
    {Format::Parquet, FileFormat::Parquet},
    {TextFormat::Csv, FileFormat::Csv},
    {TextFormat::Tsv, FileFormat::Tsv},
    {TextFormat::JsonLines, FileFormat::JsonLines},
    {TextFormat::Json, FileFormat::Json},
    {Format::Arrow, FileFormat::ArrowStream},
    {Format::Arrow, FileFormat::ArrowFile},
});

/// Returns the extension in lower case, with its dot.
std::string extension_of(const std::string& path) {
  std::string extension = path.substr(std::min(path.size(), path.find_last_of("./")));
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

/// Returns whether an extension is that of a format which compresses nothing itself.
bool is_compressible(const std::string& extension) {
  return extension == ".txt" || extension == ".md" || extension == ".html" ||
         format_of(extension).value_or(FileFormat::Parquet) != FileFormat::Parquet;
}

bool is_directory(const std::string& path) {
  struct stat status{};
  return path.ends_with('/') || (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode));
}

/// `named` is what -o says by itself.
std::optional<Format> reconcile(const Request& request, std::optional<Format> named,
                                const char* endings) {
  const std::optional<Format> given = request.format;
  if (request.output_path.empty()) return given;
  if (!named && !given) {
    throw Misuse(std::string("cannot tell the format of the output; end its name in ") + endings +
                 ", or give --format");
  }
  // Any text may be called .txt, and JSON Lines are often called .json.
  const bool is_loose =
      named == TextFormat::Table || (named == TextFormat::Json && given == TextFormat::JsonLines);
  if (named && given && named != given && !is_loose) {
    throw Misuse(named == Format::Parquet ? "--format does not go with Parquet output"
                                          : "--format disagrees with the extension of the output");
  }
  return given ? given : named;
}

[[noreturn]] void reject_write_option(const std::string& name) {
  const auto options = option_table(WriteOptions());
  throw Misuse(
      std::ranges::find(options, name, &OptionInfo::name)->flag_name() +
      " is among the flags for Parquet output, which need -o FILE.parquet or -o DIRECTORY/" +
      (name == "sort_by" ? "; to sort other output, use query with ORDER BY" : ""));
}

bool is_url(const std::string& path) {
  const std::size_t end = path.find("://");
  return end != std::string::npos && end + 1 == path.find('/');
}

}  // namespace

std::optional<Format> format_named_by(const std::string& path) {
  std::string extension = extension_of(path);
  if (extension == ".gz" || extension == ".zst") {
    extension = extension_of(path.substr(0, path.size() - extension.size()));
    if (!is_compressible(extension)) {
      throw Misuse("a compressed file needs a name such as out.csv.gz; Parquet has --compression");
    }
  }
  if (extension == ".md") return TextFormat::Markdown;
  if (extension == ".txt") return TextFormat::Table;
  if (extension == ".html" || extension == ".htm") return Format::Html;
  const std::optional<FileFormat> format = format_of(path);
  if (!format) return std::nullopt;
  return std::ranges::find(kFileFormats, *format, &FormatPair::second)->first;
}

std::optional<Format> row_format(const Request& request) {
  const std::string& path = request.output_path;
  const WriteOptions& write = request.write;
  std::optional<Format> named = format_named_by(path);
  const bool makes_directory = write.max_rows_per_file || !write.partition_by.empty() ||
                               std::ranges::count(request.write_options_given, "mode") != 0;
  if (!named && (makes_directory || is_directory(path))) named = Format::Parquet;

  const std::optional<Format> format =
      reconcile(request, named, ".parquet, .csv, .tsv, .jsonl, .json, .arrow, .txt or /");
  if (format == Format::Html) throw Misuse("only inspect and explain write HTML");
  if (format == Format::Parquet && path.empty())
    throw Misuse("Parquet is written to a file; give -o");
  if (format != Format::Parquet && !request.write_options_given.empty()) {
    reject_write_option(request.write_options_given.front());
  }
  if (request.escape_formulas && format != TextFormat::Csv && format != TextFormat::Tsv) {
    throw Misuse("--escape-formulas goes with CSV or TSV");
  }
  return format;
}

Format report_format(const Request& request, bool allows_html) {
  if (is_url(request.output_path)) throw Misuse("a report cannot be written to a URL");
  const Format format = reconcile(request, format_named_by(request.output_path),
                                  allows_html ? ".txt, .json or .html" : ".txt or .json")
                            .value_or(TextFormat::Table);
  const bool is_json = format == TextFormat::Json || format == TextFormat::JsonLines;
  if (!is_json && format != TextFormat::Table && (format != Format::Html || !allows_html)) {
    throw Misuse(allows_html ? "this report is written as text, JSON or HTML"
                             : "this report is written as text or JSON");
  }
  if (!request.output_path.empty() && !request.is_statement) {
    std::vector<std::string> paths = request.arguments;
    std::erase(paths, "-");
    check_report_path(paths, request.output_path, request.how);
  }
  return is_json ? TextFormat::Json : format;
}

std::optional<FileFormat> file_format(Format format, const std::string& path) {
  const auto named = std::ranges::find(kFileFormats, format, &FormatPair::first);
  if (named == kFileFormats.end()) return std::nullopt;
  const bool is_arrow_file = format == Format::Arrow && format_of(path) == FileFormat::ArrowFile;
  return is_arrow_file ? FileFormat::ArrowFile : named->second;
}

std::string parquet_destination(const Request& request) {
  const std::string& path = request.output_path;
  return !path.ends_with('/') && !format_of(path) && is_directory(path) ? path + "/" : path;
}

WriteOptions write_options(const Request& request) {
  WriteOptions options = request.write;
  options.threads = request.how.threads;
  options.memory_limit = request.how.memory_limit;
  options.temp_directory = request.how.temp_directory;
  options.storage_options = request.how.storage_options;
  options.interrupted = request.how.interrupted;
  options.keys = request.how.keys;
  return options;
}

}  // namespace lamella::cli
