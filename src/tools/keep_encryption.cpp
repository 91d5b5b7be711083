#include "tools/keep_encryption.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/fail.h"
#include "file/file_decryptor.h"
#include "variant/type.h"
#include "write/plan_encryption.h"

namespace lamella::internal::tools {
namespace {

/// The id of a leaf's key, unless the leaf is not encrypted.
using LeafKey = std::optional<std::string>;

/// Returns the key of each leaf, or nothing if the file has no rows to tell by.
std::vector<LeafKey> leaf_keys_of(const file::ParquetFile& file) {
  const format::Footer& footer = file.footer();
  std::size_t group = 0;
  while (group < footer.row_groups().size() && file.chunk_count(group) == 0) ++group;
  if (group == footer.row_groups().size()) return {};
  std::vector<LeafKey> keys(file.leaves().size());
  for (std::size_t leaf = 0; leaf < keys.size(); ++leaf) {
    file.at_chunk(group, leaf, [&] {
      if (const auto crypto = footer.locked_chunk(group, leaf).crypto)
        keys[leaf] = file.decryptor()->key_id(footer, leaf, *crypto);
    });
  }
  return keys;
}

void gather_keys(const format::SchemaNode& node, std::span<const LeafKey> all,
                 std::vector<LeafKey>& found) {
  if (node.is_leaf()) found.push_back(all[node.leaf]);
  for (const format::SchemaNode& child : node.children) gather_keys(child, all, found);
}

/// Names a group as a whole wherever that says the same, since a rewrite may give it other leaves.
void name_keys(const format::SchemaNode& node, const Field& field, const std::string& name,
               std::span<const LeafKey> all, Encryption& out) {
  std::vector<LeafKey> keys;
  gather_keys(node, all, keys);
  const auto first = std::ranges::find_if(keys, [](const LeafKey& key) { return key.has_value(); });
  if (first == keys.end()) return;
  if (std::ranges::count(keys, *first) == std::ssize(keys) || variant::is_variant(field)) {
    out.columns[name] = **first;
  } else if (field.type.id == TypeId::Map) {
    const std::vector<Field>& entry = field.type.children[0].type.children;
    name_keys(node.children[0].children[0], entry[0], name + ".key", all, out);
    name_keys(node.children[0].children[1], entry[1], name + ".value", all, out);
  } else {
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      const Field& part = field.type.children[i];
      name_keys(node.children[i], part, is_list_like(field.type.id) ? name : name + '.' + part.name,
                all, out);
    }
  }
}

/// The caller has not chosen this encryption, and so has not chosen to lift a part of it either.
void refuse_secrets_in_paths(const file::ParquetFile& file,
                             std::span<const std::string> partition_by) {
  const std::vector<LeafKey> keys = leaf_keys_of(file);
  for (std::size_t leaf = 0; leaf < keys.size(); ++leaf) {
    const std::string& name = file.leaves()[leaf].name;
    const auto is_it = [&](const std::string& key) { return to_lower(key) == to_lower(name); };
    if (!keys[leaf] || std::ranges::none_of(partition_by, is_it)) continue;
    fail<InvalidArgument>(
        "column \"{}\" is encrypted, and partition_by would put its values in paths; give the "
        "option encrypt if that is meant",
        name);
  }
}

}  // namespace

std::optional<Encryption> encryption_of(const file::ParquetFile& file) {
  if (file.decryptor() == nullptr) return std::nullopt;
  Encryption encryption = file.naming_errors([&] { return file.decryptor()->encryption(); });
  const std::vector<LeafKey> keys = leaf_keys_of(file);
  if (std::ranges::count(keys, LeafKey(encryption.footer)) == std::ssize(keys)) return encryption;
  const std::vector<Field>& fields = file.stored_schema().fields;
  for (std::size_t i = 0; i < fields.size(); ++i)
    name_keys(file.nodes()[i], fields[i], fields[i].name, keys, encryption);
  return encryption;
}

void share_keys(ReadOptions& read, WriteOptions& write) {
  if (!read.keys) read.keys = write.keys;
  if (!write.keys) write.keys = read.keys;
}

void keep_encryption(std::span<const file::ParquetFile* const> files, WriteOptions& options) {
  if (!std::holds_alternative<std::monostate>(options.encrypt)) return;
  const auto has_rows = [](const file::ParquetFile* file) {
    return file->footer().row_count() > 0;
  };
  const auto first = std::ranges::find_if(files, has_rows);
  const file::ParquetFile& model = first != files.end() ? **first : *files.front();
  std::optional<Encryption> encryption = encryption_of(model);
  for (const file::ParquetFile* file : files) {
    if (encryption && !options.partition_by.empty())
      refuse_secrets_in_paths(*file, options.partition_by);
    if (!has_rows(file) || encryption_of(*file) == encryption) continue;
    fail<InvalidArgument>(
        "{} and {} are not encrypted alike; set the option encrypt to a key's id, or ask for "
        "plaintext by encrypt=False or --encrypt none",
        model.name(), file->name());
  }
  if (encryption && !options.keys) {
    fail_in_file(model.name(), Unsupported("the file is encrypted, and no keys are given"));
  }
  options.encrypt = encryption ? Encrypt(std::move(*encryption)) : Plaintext();
}

ReadOptions with_keys_for(const WriteOptions& written, ReadOptions how) {
  file::Decryption decryption = write::decryption_for(written);
  how.keys = std::move(decryption.keys);
  how.aad_prefix = std::move(decryption.aad_prefix);
  return how;
}

}  // namespace lamella::internal::tools
