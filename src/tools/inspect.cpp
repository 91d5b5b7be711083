#include "lamella/inspect.h"

#include "base/interruption.h"
#include "tools/layout.h"
#include "tools/progress.h"

namespace lamella {

Layout inspect(const Source& source, Depth depth, const ReadOptions& how) {
  const InterruptionScope scope(how.interrupted);
  const std::vector<tools::InputFile> files =
      tools::open_inputs(source, depth == Depth::Pages ? tools::without_progress(how) : how);
  Layout layout = tools::describe_footers(files, depth != Depth::RowGroups);
  if (depth == Depth::Pages) {
    tools::describe_pages(files, [](const Layout::Chunk&) { return true; }, how, layout);
  }
  return layout;
}

}  // namespace lamella
