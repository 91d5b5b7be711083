#include "query/aggregate/record_layout.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/bitmap.h"
#include "kernels/pack_tests.h"
#include "query/aggregate/text.h"

namespace lamella::internal::query::aggregate {

RecordLayout::RecordLayout(std::span<const Column> columns) {
  for (const Column& column : columns) text_count_ += is_text(column.form) ? 1 : 0;
  std::size_t next_text = 0;
  std::size_t next_other = text_count_ * sizeof(Text);
  for (const Column& column : columns) {
    std::size_t& offset = is_text(column.form) ? next_text : next_other;
    parts_.push_back({column.form, column.width, offset});
    offset += column.width;
  }
  nulls_offset_ = next_other;
  bytes_ = std::max<std::size_t>(nulls_offset_ + divide_up(columns.size(), 8), 1);
  words_ = divide_up(bytes_, 8);
}

void RecordLayout::set_null(std::size_t column, std::uint8_t* record) const {
  std::fill_n(record + parts_[column].offset, parts_[column].width, 0);
  record[nulls_offset_ + (column / 8)] |= 1U << (column % 8);
}

void RecordLayout::pack(std::span<const Vector> columns, std::size_t count,
                        std::uint64_t* records) const {
  std::fill_n(records, count * words_, 0);
  auto* bytes = reinterpret_cast<std::uint8_t*>(records);
  const std::size_t stride = words_ * 8;
  for (std::size_t column = 0; column < parts_.size(); ++column) {
    const Vector& values = columns[column];
    copy_values(
        values, parts_[column].width, count,
        [=, to = bytes + parts_[column].offset](std::size_t i) { return to + (i * stride); });
    for (std::size_t base = 0; base < count; base += 64) {
      std::uint64_t nulls = ~values.valid.words()[base / 64] & kernels::low_bits(count - base);
      for (; nulls != 0; nulls &= nulls - 1) {
        set_null(column, bytes + ((base + std::countr_zero(nulls)) * stride));
      }
    }
  }
}

void RecordLayout::pack(std::span<const Vector> columns, std::span<const std::uint32_t> rows,
                        std::uint64_t* records) const {
  std::fill_n(records, rows.size() * words_, 0);
  auto* bytes = reinterpret_cast<std::uint8_t*>(records);
  const std::size_t stride = words_ * 8;
  for (std::size_t column = 0; column < parts_.size(); ++column) {
    const Vector& values = columns[column];
    copy_rows(values, parts_[column].width, rows,
              [=, to = bytes + parts_[column].offset](std::size_t i) { return to + (i * stride); });
    if (values.valid.is_full()) continue;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!values.valid.has(rows[i])) set_null(column, bytes + (i * stride));
    }
  }
}

Array RecordLayout::unpack(std::size_t column, std::shared_ptr<const Type> type,
                           const void* records, std::size_t count) const {
  const auto* bytes = static_cast<const std::uint8_t*>(records);
  const std::size_t stride = words_ * 8;
  const std::uint8_t* nulls = bytes + nulls_offset_ + (column / 8);
  const unsigned bit = 1U << (column % 8);
  MutableBuffer validity;
  kernels::pack_tests(count, validity.extend<std::uint64_t>(kernels::words_for(count)),
                      [=](std::size_t i) { return (nulls[i * stride] & bit) == 0; });
  const Part& part = parts_[column];
  return to_array(std::move(type), part.form, {bytes + part.offset, stride, count},
                  std::move(validity));
}

RecordOrder::RecordOrder(const RecordLayout& layout, std::span<const sort::SortKey> keys) {
  for (const sort::SortKey& key : keys) {
    const RecordLayout::Part& part = layout.parts_[key.column];
    terms_.push_back({key, part.form, part.offset, layout.nulls_offset_ + (key.column / 8),
                      1U << (key.column % 8)});
  }
}

}  // namespace lamella::internal::query::aggregate
