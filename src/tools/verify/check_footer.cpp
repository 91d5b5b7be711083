#include <algorithm>
#include <vector>

#include "file/file_decryptor.h"
#include "format/names.h"
#include "tools/verify/checks.h"

namespace lamella::internal::tools {
namespace {

/// Bytes that belong to one thing alone.
struct Extent {
  ByteRange bytes;
  const char* what;
  std::size_t row_group;
  std::size_t leaf;
};

class FooterCheck {
 public:
  FooterCheck(const file::ParquetFile& file, Findings& findings)
      : file_(file), paths_(file.footer().leaf_paths()), findings_(findings) {}

  void run() {
    const bool hides_footer = file_.decryptor() != nullptr && !file_.footer().signing();
    const std::string_view magic = hides_footer ? format::kEncryptedMagic : format::kParquetMagic;
    if (as_text(file_.reader().fetch({0, 4}).bytes()) != magic) {
      findings_.fault(Check::Structure, "the file does not start with \"{}\"", magic);
    }
    if (file_.decryptor() != nullptr) check_protection(*file_.decryptor());
    if (!hides_footer) check_length();  // parquet-java pads a footer before it encrypts it
    check_counts();
    for (std::size_t row_group = 0; row_group < file_.footer().row_groups().size(); ++row_group) {
      for (std::size_t leaf = 0; leaf < file_.chunk_count(row_group); ++leaf) {
        move_to(row_group, leaf);
        findings_.attempt(Check::Structure, [&] { check_entry(row_group, leaf); });
      }
    }
    check_overlaps();
  }

 private:
  void move_to(std::size_t row_group, std::size_t leaf) {
    findings_.place.row_group = row_group;
    findings_.place.column = file_.leaves()[leaf].name;
  }

  void check_protection(const file::FileDecryptor& decryptor) {
    if (!decryptor.footer_cipher()) {
      findings_.fault(Check::Unsupported, "the footer's signature cannot be checked without keys");
    } else if (!decryptor.footer_cipher()->authenticates_pages()) {
      findings_.note(Check::Checksum,
                     "AES_GCM_CTR_V1 does not authenticate pages, so a change may go unnoticed");
    }
  }

  /// What is lost after an early end, such as the Arrow schema, may change the columns' types.
  void check_length() {
    const std::size_t spare = file_.footer().trailing_bytes();
    if (spare != (file_.footer().signing() ? crypto::AesKey::kSignatureBytes : 0)) {
      findings_.fault(Check::Structure, "the footer ends {} bytes before its length says", spare);
    }
  }

  void check_counts() {
    const std::int64_t declared = file_.footer().declared_rows();
    const std::uint64_t rows = file_.footer().row_count();
    if (declared == 0 && rows > 0) {
      findings_.note(Check::Structure,
                     "the footer counts no rows, though its row groups have some");
    } else if (static_cast<std::uint64_t>(declared) != rows) {
      findings_.fault(Check::Structure, "the footer counts {} rows, but its row groups have {}",
                      declared, rows);
    }
    const std::size_t orders = file_.footer().column_orders().size();
    if (orders != 0 && orders != file_.leaves().size()) {
      findings_.fault(Check::Structure, "the footer has {} column orders for {} columns", orders,
                      file_.leaves().size());
    }
    for (std::size_t row_group = 0; row_group < file_.footer().row_groups().size(); ++row_group) {
      if (file_.chunk_count(row_group) == 0) check_empty(row_group);
    }
  }

  /// Scans pass over a row group without rows, and so would lose any values in it.
  void check_empty(std::size_t row_group) {
    const std::size_t chunks = file_.footer().row_groups()[row_group].chunk_count;
    for (std::size_t leaf = 0; leaf < std::min(chunks, file_.leaves().size()); ++leaf) {
      move_to(row_group, leaf);
      findings_.attempt(Check::Structure, [&] {
        const std::uint64_t values = file_.footer().column_chunk(row_group, leaf).entry_count;
        if (values > 0)
          findings_.fault(Check::Structure, "there are {} values for no rows", values);
      });
    }
  }

  void check_entry(std::size_t row_group, std::size_t leaf) {
    const format::ColumnChunk chunk = file_.footer().column_chunk(row_group, leaf);
    add_extent({chunk.pages, "column chunk", row_group, leaf});
    add_extent({chunk.offset_index, "offset index", row_group, leaf});
    add_extent({chunk.column_index, "column index", row_group, leaf});
    add_extent({chunk.bloom_filter, "Bloom filter", row_group, leaf});

    const format::PhysicalType type = *file_.leaves()[leaf].element->type;
    if (const auto stated = chunk.type(); stated && stated != type) {
      findings_.fault(Check::Structure, "the chunk's type is {}, but the schema's is {}",
                      format::name_of(*stated), format::name_of(type));
    }
    if (const auto path = chunk.path(); !path.empty() && path != paths_[leaf]) {
      findings_.fault(Check::Structure, "the chunk's path is not the schema's");
    }
  }

  void add_extent(const Extent& extent) {
    if (extent.bytes == ByteRange{}) return;
    if (file_.holds(extent.bytes)) return extents_.push_back(extent);
    findings_.fault(Check::Structure, "the {}'s {} bytes at offset {} lie outside the file's body",
                    extent.what, extent.bytes.length, extent.bytes.offset);
  }

  void check_overlaps() {
    std::erase_if(extents_, [](const Extent& extent) { return extent.bytes.length == 0; });
    std::ranges::stable_sort(extents_, {},
                             [](const Extent& extent) { return extent.bytes.offset; });
    const Extent* furthest = nullptr;
    for (const Extent& extent : extents_) {
      if (furthest != nullptr && extent.bytes.offset < furthest->bytes.end()) {
        move_to(extent.row_group, extent.leaf);
        findings_.fault(Check::Structure, "the {} overlaps the {} of \"{}\" in row group {}",
                        extent.what, furthest->what, file_.leaves()[furthest->leaf].name,
                        furthest->row_group);
      }
      if (furthest == nullptr || extent.bytes.end() > furthest->bytes.end()) furthest = &extent;
    }
  }

  const file::ParquetFile& file_;
  const std::vector<std::vector<std::string>> paths_;
  Findings& findings_;
  std::vector<Extent> extents_;
};

}  // namespace

void check_footer(const file::ParquetFile& file, Findings& findings) {
  FooterCheck(file, findings).run();
}

}  // namespace lamella::internal::tools
