#include "arrow/distinct_names.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <utility>

namespace lamella {

std::vector<std::string> with_distinct_names(std::vector<std::string> names) {
  // Each name that is taken, and the last number that was tried after it.
  std::map<std::string, std::size_t> taken;
  for (std::string& name : names) {
    const auto [first, is_new] = taken.try_emplace(name);
    for (bool is_free = is_new; !is_free; is_free = taken.try_emplace(name).second) {
      name = first->first + '_' + std::to_string(++first->second);
    }
  }
  return names;
}

Schema with_distinct_names(Schema schema) {
  std::vector<std::string> names;
  names.reserve(schema.fields.size());
  for (Field& field : schema.fields) names.push_back(std::move(field.name));
  names = with_distinct_names(std::move(names));
  for (std::size_t i = 0; i < names.size(); ++i) schema.fields[i].name = std::move(names[i]);
  return schema;
}

Batch with_distinct_names(const Batch& batch) {
  if (!has_repeated_names(batch.schema())) return batch;
  return {std::make_shared<const Schema>(with_distinct_names(batch.schema())), batch.columns(),
          batch.row_count()};
}

bool has_repeated_names(const Schema& schema) {
  std::set<std::string_view> names;
  return !std::ranges::all_of(schema.fields,
                              [&](const Field& field) { return names.insert(field.name).second; });
}

}  // namespace lamella
