#include "format/footer_details.h"

#include "format/thrift_reader.h"

namespace lamella {
namespace {

void read_sorting_column(ThriftReader& in, SortingColumn& column) {
  in.read_struct([&](int field) {
    switch (field) {
      case 1: return in.read(column.leaf);
      case 2: return in.read(column.is_descending);
      case 3: return in.read(column.nulls_first);
      default: return in.skip();
    }
  });
}

void read_sorting(ThriftReader& in, std::vector<SortingColumn>& columns) {
  in.read_struct([&](int field) {
    field == 4 ? in.read_list([&] { read_sorting_column(in, columns.emplace_back()); }) : in.skip();
  });
}

void read_page_count(ThriftReader& in, ChunkDetails::PageCount& pages) {
  in.read_struct([&](int field) {
    switch (field) {
      case 1: return in.read(pages.type);
      case 2: return in.read(pages.encoding);
      case 3: return in.read(pages.count);
      default: return in.skip();
    }
  });
}

void read_column_metadata(ThriftReader& in, ChunkDetails& chunk) {
  in.read_struct([&](int field) {
    switch (field) {
      case 1: return in.read(chunk.type);
      case 2: return in.read_list([&] { in.read(chunk.encodings.emplace_back()); });
      case 3: return in.read_list([&] { in.read(chunk.path.emplace_back()); });
      case 9: return in.read(chunk.data_offset);
      case 13: return in.read_list([&] { read_page_count(in, chunk.page_counts.emplace_back()); });
      default: return in.skip();
    }
  });
}

/// Consumes the descendants of `*next`.
void add_paths(const SchemaElement*& next, std::vector<std::string>& path,
               std::vector<std::vector<std::string>>& paths) {
  for (std::int32_t left = next->child_count; left > 0; --left) {
    path.push_back((++next)->name);
    next->type ? paths.push_back(path) : add_paths(next, path, paths);
    path.pop_back();
  }
}

}  // namespace

FooterDetails read_footer_details(const Footer& footer) {
  FooterDetails details;
  ThriftReader in(footer.bytes());
  in.read_struct([&](int field) {
    switch (field) {
      case 3: return in.read(details.row_count);
      case 4: return in.read_list([&] { read_sorting(in, details.sorting.emplace_back()); });
      default: return in.skip();
    }
  });
  details.trailing_bytes = footer.bytes().size() - in.position();
  return details;
}

ChunkDetails read_chunk_details(const Footer& footer, std::size_t row_group, std::size_t leaf) {
  ChunkDetails chunk;
  ThriftReader in(footer.column_chunk_bytes(row_group, leaf));
  in.read_struct([&](int field) { field == 3 ? read_column_metadata(in, chunk) : in.skip(); });
  return chunk;
}

std::vector<std::vector<std::string>> leaf_paths(const std::vector<SchemaElement>& schema) {
  std::vector<std::vector<std::string>> paths;
  std::vector<std::string> path;
  const SchemaElement* next = schema.data();
  add_paths(next, path, paths);
  return paths;
}

}  // namespace lamella
