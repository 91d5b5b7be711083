#include "arrow/type_traits.h"
#include "format/file_values.h"
#include "tools/verify/checks.h"

namespace lamella::internal::tools {
namespace {

bool is_member_of_file_type(const Field& member) {
  const TypeId id = value_type(member.type).id;
  const std::string& name = member.name;
  if (name == "offset" || name == "size") return id == TypeId::Int64;
  if (name == "inline") return is_string_like(id);
  return (name == "uri" || name == "content_type" || name == "checksum") && is_string_like(id);
}

void check_file_members(const Field& field, Findings& findings) {
  for (const Field& child : field.type.children) {
    if (!format::is_file_type(field)) {
      check_file_members(child, findings);
    } else if (!is_member_of_file_type(child)) {
      findings.note(Check::Structure, "a FILE has a member that the format does not define");
    }
  }
}

/// Returns what keeps a reader from finding the value's bytes, or null if nothing does.
const char* find_flaw(const format::FileValue& value, const file::ParquetFile& file) {
  if (value.has_inline_bytes) return nullptr;
  if (!value.has_uri && !value.offset) return "has no inline bytes, URI or offset";
  if (value.offset && !value.size) return "has an offset but no size";
  if (value.offset.value_or(0) < 0 || value.size.value_or(0) < 0) {
    return "has a negative offset or size";
  }
  if (value.has_uri) return nullptr;
  const ByteRange range{static_cast<std::uint64_t>(*value.offset),
                        static_cast<std::uint64_t>(*value.size)};
  return range.end() <= file.size() ? nullptr : "refers to bytes beyond the end of its file";
}

}  // namespace

void check_file_values(const file::ParquetFile& file, const Batch& batch, Findings& findings) {
  for (std::size_t i = 0; i < batch.columns().size(); ++i) {
    const Field& field = batch.schema().fields[i];
    if (!format::holds_file_type(field)) continue;
    findings.place.column = field.name;
    check_file_members(field, findings);
    format::for_each_file_value(field, batch.columns()[i], [&](const format::FileValue& value) {
      if (const char* flaw = find_flaw(value, file)) {
        findings.fault(Check::Data, "a FILE value {}", flaw);
      }
    });
    findings.place.column.clear();
  }
}

}  // namespace lamella::internal::tools
