#include "base/buffer.h"

#include <algorithm>

#include "base/memory_pool.h"

namespace lamella {
namespace {

void forbid_spare_capacity(memory_pool::Block block, std::size_t size) {
  address_sanitizer::forbid(block.data() + size + kPadding, block.size() - size - kPadding);
}

}  // namespace

Buffer Buffer::copy_of(Bytes bytes) {
  MutableBuffer copy;
  copy.append(bytes);
  return std::move(copy).freeze();
}

MutableBuffer::MutableBuffer(std::size_t size) { resize(size); }

MutableBuffer::~MutableBuffer() {
  if (data_ != nullptr) memory_pool::release({data_, allocated_});
}

void MutableBuffer::grow(std::size_t size) {
  const std::span<std::uint8_t> block =
      memory_pool::allocate(std::max(size + kPadding, 2 * allocated_));
  if (data_ != nullptr) {
    std::memcpy(block.data(), data_, size_);
    memory_pool::release({data_, allocated_});
  }
  data_ = block.data();
  allocated_ = block.size();
  forbid_spare_capacity(block, size);
}

Buffer MutableBuffer::freeze() && {
  reserve(size_);
  const std::span<std::uint8_t> block = memory_pool::shrink({data_, allocated_}, size_ + kPadding);
  data_ = block.data();
  allocated_ = block.size();
  forbid_spare_capacity(block, size_);
  const Bytes contents = bytes();
  return {std::make_shared<MutableBuffer>(std::move(*this)), contents};
}

}  // namespace lamella
