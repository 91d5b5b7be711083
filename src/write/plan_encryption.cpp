// No message here shows a key's id, since a caller may have given the key itself in its place.
#include "write/plan_encryption.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "format/covering.h"
#include "format/geo_metadata.h"
#include "format/json_pair.h"
#include "write/write_plan.h"

namespace lamella::internal::write {
namespace {

void check_encryption(const Encryption& encryption, const WriteOptions& options) {
  if (!options.keys) fail<InvalidArgument>("encrypt needs keys");
  if (!encryption.store_aad_prefix && encryption.aad_prefix.empty()) {
    fail<InvalidArgument>("in encrypt, store_aad_prefix is false, but there is no aad_prefix");
  }
  for (const std::string& key : options.partition_by) {
    if (!encryption.columns.contains(key)) continue;
    fail<InvalidArgument>(
        "column \"{}\" cannot be encrypted, since partition_by puts its values in paths", key);
  }
}

KeyWrapping wrapping_of(const Encryption& encryption, const Keys& keys) {
  if (encryption.wrapping != KeyWrapping::Auto) return encryption.wrapping;
  return keys.store()->is_service() ? KeyWrapping::Double : KeyWrapping::None;
}

/// A covering tells where its geometries are, so it gets their key unless it has one.
void encrypt_coverings(const Schema& stored, std::span<const Leaf> leaves,
                       file::EncryptionPlan& plan) {
  const JsonValue geo = format::json_at(stored.metadata, format::kGeoKey);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const std::string& column = stored.fields[leaves[i].path.front().index].name;
    if (!plan.leaf_keys[i] || geo["columns"][column].is_null()) continue;
    const std::optional<format::Covering> covering = format::find_covering(stored, column);
    for (std::size_t bound = 0; covering && bound < leaves.size(); ++bound) {
      if (leaves[bound].path.front().index == covering->column && !plan.leaf_keys[bound])
        plan.leaf_keys[bound] = plan.leaf_keys[i];
    }
  }
}

}  // namespace

void refuse_unasked_plaintext(const Keys& keys, const Encrypt& encrypt) {
  if (!keys || !std::holds_alternative<std::monostate>(encrypt)) return;
  fail<InvalidArgument>(
      "this job has keys, and would write its rows unencrypted; for Parquet, set the option "
      "encrypt to a key's id, or else ask for plaintext by encrypt=False or --encrypt none");
}

std::shared_ptr<const file::EncryptionPlan> plan_encryption(const WriteOptions& options,
                                                            const Schema& stored,
                                                            std::span<Leaf> leaves) {
  refuse_unasked_plaintext(options.keys, options.encrypt);
  const auto* encryption = std::get_if<Encryption>(&options.encrypt);
  if (encryption == nullptr) return nullptr;
  check_encryption(*encryption, options);

  const auto plan = std::make_shared<file::EncryptionPlan>();
  plan->options = *encryption;
  std::map<std::string, std::size_t> positions;
  const auto position_of = [&](const std::string& id, const std::string& user) {
    const auto [entry, is_new] = positions.try_emplace(id, positions.size());
    if (!is_new) return entry->second;
    std::optional<crypto::KeyIssuer> issuer =
        crypto::KeyIssuer::find(options.keys, id, wrapping_of(*encryption, options.keys),
                                entry->second == file::EncryptionPlan::kFooterKey);
    if (!issuer)
      fail<InvalidArgument>(
          "none of the given keys has the id that the option encrypt names for {}", user);
    plan->issuers.push_back(std::move(*issuer));
    return entry->second;
  };
  const std::size_t footer_key = position_of(encryption->footer, "the footer");
  plan->leaf_keys.resize(leaves.size());
  if (encryption->columns.empty()) std::ranges::fill(plan->leaf_keys, footer_key);

  // A struct goes before its fields, so that the more precise name wins.
  std::vector<std::pair<std::string, std::string>> columns(encryption->columns.begin(),
                                                           encryption->columns.end());
  std::ranges::stable_sort(columns, {}, [](const auto& named) { return named.first.size(); });
  for (const auto& [name, id] : columns) {
    const std::vector<Leaf*> found = find_leaves(leaves, name, "encrypt");
    const std::size_t key = position_of(id, fmt::format("column \"{}\"", name));
    for (const Leaf* leaf : found) plan->leaf_keys[leaf - leaves.data()] = key;
  }
  encrypt_coverings(stored, leaves, *plan);
  return plan;
}

file::Decryption decryption_for(const WriteOptions& options) {
  const auto* encryption = std::get_if<Encryption>(&options.encrypt);
  const bool needs_prefix = encryption != nullptr && !encryption->store_aad_prefix;
  return {.keys = options.keys, .aad_prefix = needs_prefix ? encryption->aad_prefix : ""};
}

}  // namespace lamella::internal::write
