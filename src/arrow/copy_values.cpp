#include "lamella/copy_values.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "arrow/array_data.h"
#include "arrow/type_traits.h"
#include "base/context.h"
#include "base/fail.h"
#include "kernels/fixed_width.h"

namespace lamella {
namespace {

/// A task makes neighbouring copies until it has this many bytes.
constexpr std::size_t kCopyTaskBytes = std::size_t{256} << 10;

std::size_t copied_width(const Type& type) {
  const std::size_t width = slot_width(type);
  if (width == 0 || width > sizeof(ValueCopy::null_bits) || type.id == TypeId::Dictionary ||
      type.id == TypeId::FixedBinary) {
    fail<InvalidArgument>("the values of {} cannot be copied as numbers", to_string(type));
  }
  return width;
}

void make_copy(const ValueCopy& copy) {
  const ArrayData& data = copy.column.data();
  if (data.length == 0) return;
  const std::size_t width = slot_width(*data.type);
  const std::uint8_t* from = data.values.data() + (data.offset * width);
  auto* to = static_cast<std::uint8_t*>(copy.to);
  if (data.null_count == 0) {
    std::memcpy(to, from, data.length * width);
    return;
  }
  kernels::with_unsigned(width, [&]<class Bits>(Bits /*zero*/) {
    for (std::size_t row = 0; row < data.length; ++row) {
      const std::uint64_t bits = load<Bits>(from + (row * sizeof(Bits)));
      const std::uint64_t if_valid = 0 - std::uint64_t{bit_at(data.validity, data.offset + row)};
      store(to + (row * sizeof(Bits)),
            static_cast<Bits>((bits & if_valid) | (copy.null_bits & ~if_valid)));
    }
  });
}

}  // namespace

void copy_values(std::span<const ValueCopy> copies, const BatchReader& rows) {
  std::vector<std::span<const ValueCopy>> tasks;
  for (std::size_t first = 0, end = 0; first < copies.size(); first = end) {
    for (std::size_t bytes = 0; end < copies.size() && bytes < kCopyTaskBytes; ++end) {
      bytes += copies[end].column.size() * copied_width(copies[end].column.type());
    }
    tasks.push_back(copies.subspan(first, end - first));
  }
  const auto run = [&](std::size_t task) { std::ranges::for_each(tasks[task], make_copy); };
  (rows.context() ? rows.context()->scheduler() : Scheduler(1)).for_each(tasks.size(), run);
}

}  // namespace lamella
