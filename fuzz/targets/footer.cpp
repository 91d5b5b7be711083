// All that reads a file's metadata for its own sake.
#include "arrow/validate.h"
#include "targets/targets.h"

namespace lamella::fuzz {
namespace {

void show_schema(const Source& source, const ReadOptions& options) {
  const Dataset dataset(source, options);
  const Schema schema = dataset.schema();
  dataset.metadata();
  to_string(schema);
  to_json(schema);
  try {
    validate_fields(schema.fields);
  } catch (const CorruptData& error) {
    expect(false, "a schema is valid Arrow", error.what());
  }
  ArrowSchema exported;
  export_schema(schema, &exported);
  exported.release(&exported);
}

void show_layout(const Layout& layout, Choices& choices) {
  switch (choices.below(3)) {
    case 0: to_string(layout); break;
    case 1: to_json(layout); break;
    default: to_html(layout);
  }
}

/// A copy rewrites the footer and the indexes without decoding a page.
void copy_twice(const Source& source, const ReadOptions& options) {
  const ScratchFile out;
  merge(std::vector{source, source}, out.path(), {.method = MergeMethod::Copy, .read = options});
}

}  // namespace

void fuzz_footer(Choices& choices, Bytes file) {
  const Source source = source_of(file);
  ReadOptions options = strict_options();
  const std::size_t tool = choices.below(8);
  if (tool < 3) {
    const Verification verification = verify(source, options);
    choices.one_in(2) ? to_string(verification) : to_json(verification);
    return;
  }
  // Nothing below does any work for each row, so no count is too large.
  options.limits.values_per_byte = Limits().values_per_byte;
  switch (tool) {
    case 3: return show_schema(source, options);
    case 4: return copy_twice(source, options);
    case 5:
      return show_layout(inspect_scan(source, {.offset = choices.below(40)}, options), choices);
    default:
      return show_layout(inspect(source, choices.pick({Depth::Pages, Depth::Chunks}), options),
                         choices);
  }
}

}  // namespace lamella::fuzz
