#include "named_options.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <iterator>
#include <map>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "errors.h"
#include "lamella/option_table.h"
#include "lamella/text.h"

struct lamella_cancellation {
  std::shared_ptr<std::atomic<bool>> is_set = std::make_shared<std::atomic<bool>>(false);
};

struct lamella_options {
  std::map<std::string, lamella::OptionValue> values;
  std::vector<lamella::Value> params;
  std::function<bool()> interrupted;
  std::function<void(const std::string&)> warn;
  std::map<std::string, std::string> keys;
  lamella::Keys::Lookup key_function;
  /// What the first setter to fail has thrown, for the call that takes the options.
  std::exception_ptr failure;
};

namespace lamella::c {
namespace {

/// These options are handed out when memory has run out. Null would stand for the defaults, and a
/// scan would then go without its filter.
lamella_options unallocated;

template <class Change>
void change(lamella_options* options, const Change& apply) noexcept {
  lamella_options discarded;
  if (options == nullptr || options == &unallocated) options = &discarded;
  try {
    apply(*options);
  } catch (...) {
    if (!options->failure) options->failure = std::current_exception();
  }
}

template <class MakeValue>
void set(lamella_options* options, const char* name, const MakeValue& make) noexcept {
  change(options, [&](lamella_options& self) {
    OptionValue value = make();
    self.values[required(name, "an option's name")] = std::move(value);
  });
}

/// Returns a copy for one call, which removes each option that it takes.
lamella_options pending(const lamella_options* options) {
  if (options == nullptr) return {};
  if (options == &unallocated) throw std::bad_alloc();
  if (options->failure) std::rethrow_exception(options->failure);
  return *options;
}

void refuse_rest(const lamella_options& rest, const std::string& call) {
  if (!rest.params.empty()) throw InvalidArgument(call + " takes no parameters");
  if (rest.values.empty()) return;
  throw InvalidArgument(call + " has no option \"" + rest.values.begin()->first + '"');
}

/// The C API has fewer kinds of value than the options have.
OptionValue fitted(const OptionValue& value, OptionKind kind) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    if (kind == OptionKind::Switch && (*number == 0 || *number == 1)) return *number == 1;
    if (kind == OptionKind::Seconds) return static_cast<double>(*number);
  }
  const auto* pairs = std::get_if<Metadata>(&value);
  if (pairs == nullptr || kind == OptionKind::KeyValues) return value;
  if (kind != OptionKind::Types) return std::map(pairs->begin(), pairs->end());
  std::map<std::string, Type> types;
  for (const auto& [column, type] : *pairs) types[column] = parse_field(column, type).type;
  return types;
}

template <class Options>
void take_table(lamella_options& rest, const std::string& prefix, Options& out) {
  for (const OptionInfo& option : option_table(out)) {
    if (const auto given = rest.values.extract(prefix + std::string(option.name))) {
      set_option(out, option.name, fitted(given.mapped(), option.kind));
    }
  }
}

template <class T>
std::optional<T> take(lamella_options& rest, const std::string& name, const char* setter) {
  const auto given = rest.values.extract(name);
  if (!given) return std::nullopt;
  if (const T* value = std::get_if<T>(&given.mapped())) return *value;
  throw InvalidArgument(name + ": the value is of the wrong kind; use lamella_options_" + setter);
}

Keys take_keys(lamella_options& rest) {
  const std::optional<std::string> path = take<std::string>(rest, "keys", "set_text");
  if (std::ranges::count(std::array{path.has_value(), !rest.keys.empty(), bool(rest.key_function)},
                         true) > 1) {
    throw InvalidArgument("give keys in one way only: as a file, one by one, or by a function");
  }
  if (path) return Keys::from_file(*path);
  return rest.key_function ? Keys::from_function(rest.key_function) : Keys(rest.keys);
}

void take_read_options(lamella_options& rest, ReadOptions& how) {
  if (Keys keys = take_keys(rest)) how.keys = std::move(keys);
  if (auto prefix = take<std::string>(rest, "aad_prefix", "set_text")) how.aad_prefix = *prefix;
  take_table(rest, "", how);
  take_table(rest, "storage_options.", how.storage_options);
  take_table(rest, "limits.", how.limits);
  if (rest.interrupted) how.interrupted = rest.interrupted;
  if (rest.warn) how.warn = rest.warn;
}

/// A dataset's files and their storage are settled when it is opened.
void refuse_table_options(const lamella_options& given, const ReadOptions& opened) {
  if (!given.keys.empty() || given.key_function) {
    throw InvalidArgument("keys are for lamella_open, not for a scan of the dataset");
  }
  for (const auto& entry : given.values) {
    const std::string& name = entry.first;
    const auto defines_table = [&](const OptionInfo& option) {
      return option.name == name && option.group == OptionGroup::Table;
    };
    if (name.starts_with("storage_options.") || name == "keys" || name == "aad_prefix" ||
        std::ranges::any_of(option_table(opened), defines_table)) {
      throw InvalidArgument(name + " is for lamella_open, not for a scan of the dataset");
    }
  }
}

std::optional<std::uint64_t> take_count(lamella_options& rest, const std::string& name) {
  const std::optional<std::int64_t> count = take<std::int64_t>(rest, name, "set_integer");
  if (count && *count < 0) throw InvalidArgument(name + " must not be negative");
  return count;
}

}  // namespace

ReadOptions options_to_open(const lamella_options* options) {
  lamella_options rest = pending(options);
  ReadOptions how;
  take_read_options(rest, how);
  refuse_rest(rest, "lamella_open");
  return how;
}

ScanRequest options_to_scan(const lamella_options* options, const ReadOptions* opened) {
  lamella_options rest = pending(options);
  ScanRequest request;
  if (opened != nullptr) {
    refuse_table_options(rest, *opened);
    request.how = *opened;
  }
  take_read_options(rest, request.how);
  if (auto names = take<std::vector<std::string>>(rest, "columns", "set_list")) {
    request.what.columns = *names;
  }
  if (auto text = take<std::string>(rest, "where", "set_text")) request.what.where = *text;
  request.what.params = std::exchange(rest.params, {});
  request.what.offset = take_count(rest, "offset").value_or(0);
  request.what.limit = take_count(rest, "limit");
  refuse_rest(rest, "a scan");
  return request;
}

ScanRequest options_to_query(const lamella_options* options) {
  lamella_options rest = pending(options);
  ScanRequest request;
  take_read_options(rest, request.how);
  request.what.params = std::exchange(rest.params, {});
  refuse_rest(rest, "lamella_query");
  return request;
}

WriteOptions options_to_write(const lamella_options* options) {
  lamella_options rest = pending(options);
  WriteOptions how;
  how.interrupted = rest.interrupted;
  take_table(rest, "", how);
  take_table(rest, "storage_options.", how.storage_options);
  how.keys = take_keys(rest);
  if (auto text = take<std::string>(rest, "encrypt", "set_text"))
    how.encrypt = parse_encrypt(*text);
  refuse_rest(rest, "lamella_write");
  return how;
}

}  // namespace lamella::c

using namespace lamella;
using namespace lamella::c;

lamella_cancellation* lamella_cancellation_new() noexcept {
  lamella_cancellation* made = nullptr;
  lamella_error_free(guarded([&] { made = std::make_unique<lamella_cancellation>().release(); }));
  return made;
}

void lamella_cancel(lamella_cancellation* cancellation) noexcept {
  if (cancellation != nullptr) *cancellation->is_set = true;
}

void lamella_cancellation_free(lamella_cancellation* cancellation) noexcept { delete cancellation; }

lamella_options* lamella_options_new() noexcept {
  auto* options = new (std::nothrow) lamella_options;
  return options != nullptr ? options : &unallocated;
}

void lamella_options_free(lamella_options* options) noexcept {
  if (options != &unallocated) delete options;
}

void lamella_options_set_text(lamella_options* options, const char* name,
                              const char* value) noexcept {
  set(options, name, [&] { return std::string(required(value, "an option's text")); });
}

void lamella_options_set_integer(lamella_options* options, const char* name,
                                 int64_t value) noexcept {
  set(options, name, [&] { return value; });
}

void lamella_options_set_list(lamella_options* options, const char* name, const char* const* items,
                              size_t count) noexcept {
  set(options, name, [&] { return texts_of(items, count, "an option's list"); });
}

void lamella_options_set_pairs(lamella_options* options, const char* name, const char* const* keys,
                               const char* const* values, size_t count) noexcept {
  set(options, name, [&] {
    const std::vector<std::string> firsts = texts_of(keys, count, "an option's list of keys");
    const std::vector<std::string> seconds = texts_of(values, count, "an option's list of values");
    Metadata pairs;
    for (std::size_t i = 0; i < count; ++i) pairs.emplace_back(firsts[i], seconds[i]);
    return pairs;
  });
}

void lamella_options_set_schema(lamella_options* options, const char* name,
                                ArrowSchema* schema) noexcept {
  set(options, name, [&] { return import_schema(required(schema, "an option's schema")); });
}

void lamella_options_add_text(lamella_options* options, const char* value) noexcept {
  change(options, [&](lamella_options& self) {
    self.params.push_back(value != nullptr ? Value(std::string(value)) : Value());
  });
}

void lamella_options_add_integer(lamella_options* options, int64_t value) noexcept {
  change(options, [&](lamella_options& self) { self.params.emplace_back(value); });
}

void lamella_options_add_double(lamella_options* options, double value) noexcept {
  change(options, [&](lamella_options& self) { self.params.emplace_back(value); });
}

void lamella_options_add_list(lamella_options* options, ArrowArrayStream* values) noexcept {
  change(options, [&](lamella_options& self) {
    BatchReader rows = import_stream(required(values, "a parameter's stream"));
    if (rows.schema().fields.size() != 1) {
      throw InvalidArgument("the stream of a parameter must have one column");
    }
    std::vector<Value> members;
    for (const Batch& batch : rows) {
      std::ranges::move(values_of(batch.columns()[0]), std::back_inserter(members));
    }
    self.params.emplace_back(std::move(members));
  });
}

void lamella_options_set_cancellation(lamella_options* options,
                                      const lamella_cancellation* cancellation) noexcept {
  change(options, [&](lamella_options& self) {
    self.interrupted = [is_set = required(cancellation, "the cancellation")->is_set] {
      return is_set->load();
    };
  });
}

void lamella_options_add_key(lamella_options* options, const char* id, const uint8_t* key,
                             size_t size) noexcept {
  change(options, [&](lamella_options& self) {
    self.keys[required(id, "a key's id")].assign(
        reinterpret_cast<const char*>(required(key, "the key")), size);
  });
}

void lamella_options_set_key_function(lamella_options* options,
                                      size_t (*find)(void*, const uint8_t*, size_t, uint8_t*),
                                      void* context) noexcept {
  change(options, [&](lamella_options& self) {
    self.key_function = [call = required(find, "the function for keys"),
                         context](const std::string& metadata) -> std::optional<std::string> {
      std::array<std::uint8_t, 32> key{};
      const std::size_t size = call(context, reinterpret_cast<const std::uint8_t*>(metadata.data()),
                                    metadata.size(), key.data());
      if (size > key.size()) throw InvalidArgument("the function for keys gave over 32 bytes");
      if (size == 0) return std::nullopt;
      return std::string(reinterpret_cast<const char*>(key.data()), size);
    };
  });
}

void lamella_options_set_warn(lamella_options* options, void (*warn)(void*, const char*),
                              void* context) noexcept {
  change(options, [&](lamella_options& self) {
    self.warn = [call = required(warn, "the function for warnings"),
                 context](const std::string& message) { call(context, message.c_str()); };
  });
}
