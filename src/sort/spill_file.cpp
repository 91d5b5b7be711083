// A batch is stored as its row count and then its arrays, each before its children: a header, and
// the size and bytes of each buffer. Only this process ever reads them, so nothing is checked.
#include "sort/spill_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <vector>

#include "arrow/array_data.h"
#include "arrow/combine.h"
#include "base/temporary_directory.h"
#include "io/local/discard.h"
#include "io/local/posix.h"
#include "lamella/error.h"

namespace lamella::internal::sort {
namespace {

constexpr std::size_t kAlignment = 16;

struct ArrayHeader {
  std::size_t length;
  std::size_t offset;
  std::size_t null_count;
  std::size_t heap_count;
};

class BatchEncoder {
 public:
  explicit BatchEncoder(const Batch& batch) {
    std::size_t expected = 0;
    for (const Array& column : batch.columns()) expected += retained_bytes(column) + 256;
    out_.reserve(expected);
    add_value(batch.row_count());
    for (const Array& column : batch.columns()) add_array(column.data());
  }

  Bytes bytes() const { return out_.bytes(); }

 private:
  void add_bytes(Bytes bytes) {
    out_.append(bytes);
    const std::size_t gap = round_up(bytes.size(), kAlignment) - bytes.size();
    std::memset(out_.extend(gap), 0, gap);
  }
  template <class T>
  void add_value(const T& value) {
    add_bytes({reinterpret_cast<const std::uint8_t*>(&value), sizeof(T)});
  }
  void add_buffer(const Buffer& buffer) {
    add_value(buffer.size());
    add_bytes(buffer.bytes());
  }
  void add_array(const ArrayData& data) {
    add_value(ArrayHeader{data.length, data.offset, data.null_count, data.heaps.size()});
    add_buffer(data.validity);
    add_buffer(data.values);
    for (const Buffer& heap : data.heaps) add_buffer(heap);
    for (const Array& child : data.children) add_array(child.data());
  }

  MutableBuffer out_;
};

/// The arrays point into the stored bytes.
class BatchDecoder {
 public:
  explicit BatchDecoder(Buffer stored) : stored_(std::move(stored)) {}

  Batch take_batch(const std::shared_ptr<const Schema>& schema) {
    const auto row_count = take_value<std::size_t>();
    std::vector<Array> columns;
    columns.reserve(schema->fields.size());
    for (std::size_t i = 0; i < schema->fields.size(); ++i) {
      columns.push_back(take_array(field_type(schema, i)));
    }
    return {schema, std::move(columns), row_count};
  }

 private:
  Buffer take_bytes(std::size_t size) {
    return stored_.slice(std::exchange(position_, position_ + round_up(size, kAlignment)), size);
  }
  template <class T>
  T take_value() {
    return load<T>(take_bytes(sizeof(T)).data());
  }
  Buffer take_buffer() {
    const auto size = take_value<std::size_t>();
    return take_bytes(size);
  }
  Array take_array(const std::shared_ptr<const Type>& type) {
    const auto header = take_value<ArrayHeader>();
    ArrayData data{type, header.length, header.offset, header.null_count};
    if (Buffer validity = take_buffer(); validity.size() != 0) data.validity = std::move(validity);
    data.values = take_buffer();
    for (std::size_t i = 0; i < header.heap_count; ++i) data.heaps.push_back(take_buffer());
    for (std::size_t i = 0; i < type->children.size(); ++i) {
      data.children.push_back(take_array(child_type(type, i)));
    }
    return make_array(std::move(data));
  }

  Buffer stored_;
  std::size_t position_ = 0;
};

}  // namespace

SpillFile::SpillFile(std::string directory)
    : directory_(temporary_directory(std::move(directory))) {
  descriptor_ = io::open_nameless(directory_);
  if (descriptor_ < 0) fail_to("create");
}

SpillFile::~SpillFile() { io::discard(descriptor_); }

void SpillFile::write_at(std::uint64_t start, Bytes bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                                   static_cast<off_t>(start + done));
    if (count < 0 && errno != EINTR) fail_to("write");
    if (count > 0) done += count;
  }
}

ByteRange SpillFile::write(Bytes bytes) {
  const std::uint64_t start = size_.fetch_add(bytes.size());
  if (cipher_) {
    cipher_->encrypt(start, bytes,
                     [&](std::uint64_t offset, Bytes piece) { write_at(offset, piece); });
  } else {
    write_at(start, bytes);
  }
  return {start, bytes.size()};
}

MutableBuffer SpillFile::read(ByteRange place) const {
  MutableBuffer stored(place.length);
  for (std::size_t done = 0; done < place.length;) {
    const ssize_t count = ::pread(descriptor_, stored.data() + done, place.length - done,
                                  static_cast<off_t>(place.offset + done));
    if (count == 0) errno = EIO;
    if (count <= 0 && errno != EINTR) fail_to("read");
    if (count > 0) done += count;
  }
  if (cipher_) cipher_->decrypt(place.offset, {stored.data(), stored.size()});
  return stored;
}

ByteRange SpillFile::write(const Batch& batch) { return write(BatchEncoder(batch).bytes()); }

Batch SpillFile::read(ByteRange place, const std::shared_ptr<const Schema>& schema) const {
  return BatchDecoder(read(place).freeze()).take_batch(schema);
}

void SpillFile::fail_to(const char* action) const {
  const int code = errno;
  throw IoError(
      fmt::format("cannot {} a temporary file for spilled rows in \"{}\": {}; choose another "
                  "temp_directory or raise memory_limit",
                  action, directory_, std::generic_category().message(code)),
      code);
}

}  // namespace lamella::internal::sort
