#include "query/aggregate/pending_rows.h"

#include <algorithm>

#include "base/interruption.h"

namespace lamella::internal::query::aggregate {
namespace {

/// The hardware does not follow so many streams of writes.
constexpr std::size_t kPrefetchBytes = 128;
/// Rows are spilled in chunks of about this size at most, and read back in blocks of about this.
constexpr std::size_t kChunkBytes = 128 << 10;
constexpr std::size_t kSpilledBlockBytes = 16 << 10;

/// The header is followed by records, and then by the bytes of their long texts in order.
struct ChunkHeader {
  ByteRange previous;
  std::size_t bytes_of_records;
};

}  // namespace

PendingRows::PendingRows(const Plan& plan, Workspace& workspace, std::size_t depth)
    : plan_(plan),
      workspace_(workspace),
      depth_(depth),
      record_bytes_(plan.layout.bytes()),
      account_(workspace.budget()),
      memory_(account_) {
  const auto add_texts = [&](const Cell& cell, std::size_t count) {
    for (std::size_t text = 0; text < count; ++text) {
      text_cells_.push_back({cell.flag, cell.value + (text * sizeof(Text))});
    }
  };
  add_texts({}, plan.layout.text_count());
  for (const Operand& operand : plan.operands) {
    Cell& cell = operand_cells_.emplace_back();
    if (!operand.columns.empty() || operand.filter || plan.feeds.size() > 1) {
      cell.flag = record_bytes_++;
    }
    cell.value = record_bytes_;
    record_bytes_ += operand.width;
    add_texts(cell, operand.layout.text_count());
  }
  page_bytes_ = round_up(workspace.page_bytes(), record_bytes_);
  while (texts_.size() < kPartitions) texts_.emplace_back(account_);
}

void PendingRows::drop_held() {
  memory_.clear();
  for (Arena& texts : texts_) texts.clear();
  cursors_ = {};
  for (auto& pages : pages_) pages.clear();
}

// Keys move as whole words, so the last one of a page may reach past its record.
void PendingRows::add_page(std::size_t partition) {
  std::uint8_t* page = memory_.allocate(page_bytes_ + sizeof(std::uint64_t));
  pages_[partition].push_back(page);
  cursors_[partition] = {page, page + page_bytes_};
}

PendingRows::Records PendingRows::page(std::size_t partition, std::size_t index) const {
  std::uint8_t* start = pages_[partition][index];
  const bool is_last = index + 1 == pages_[partition].size();
  return {start, is_last ? cursors_[partition].next : start + page_bytes_};
}

void PendingRows::add(const KeyedRows& rows) {
  const std::size_t count = rows.count;
  auto** records = room_for<std::uint8_t*>(count, records_);
  auto* partitions = room_for<std::uint8_t>(count, partitions_);
  with_key_shape(plan_.layout, [=, this, keys = rows.keys, record_bytes = record_bytes_,
                                depth = depth_](auto shape) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t* key = keys + (i * shape.words);
      const std::size_t partition = partition_of(shape.hash(key), depth);
      Cursor& cursor = cursors_[partition];
      if (cursor.next == cursor.end) add_page(partition);
      std::uint8_t* record = cursor.next;
      cursor.next = record + record_bytes;
      __builtin_prefetch(record + kPrefetchBytes, 1);
      shape.copy(key, record);
      records[i] = record;
      partitions[i] = partition;
    }
  });
  for (std::size_t operand = 0; operand < rows.operands.size(); ++operand) {
    write_operand(operand, rows.operands[operand], {records, count});
  }
  for (const Cell cell : text_cells_) {
    for (std::size_t i = 0; i < count; ++i) {
      if (cell.flag && records[i][*cell.flag] == 0) continue;
      if (load<Text>(records[i] + cell.value).is_inline()) continue;
      Arena& texts = texts_[partitions[i]];
      keep_text(records[i] + cell.value, texts);
      texts.prefetch(kPrefetchBytes);
    }
  }
}

void PendingRows::write_operand(std::size_t operand, const Vector& vector,
                                std::span<std::uint8_t* const> records) {
  const Cell cell = operand_cells_[operand];
  if (!cell.flag) return;
  const std::size_t flag = *cell.flag;
  const std::size_t valid_count = vector.valid.count();
  if (valid_count == 0 || valid_count == records.size()) {
    const std::uint8_t is_present = valid_count == 0 ? 0 : 1;
    for (std::uint8_t* record : records) record[flag] = is_present;
  } else {
    const std::uint64_t* valid = vector.valid.words();
    for (std::size_t i = 0; i < records.size(); ++i) records[i][flag] = kernels::get_bit(valid, i);
  }
  if (valid_count == 0) return;
  copy_values(vector, plan_.operands[operand].width, records.size(),
              [=](std::size_t i) { return records[i] + cell.value; });
}

template <class Visit>
void PendingRows::for_each_long_text(Records records, Visit visit) const {
  if (text_cells_.empty()) return;
  for (std::size_t start = 0; start < records.size(); start += record_bytes_) {
    std::uint8_t* record = &records[start];
    for (const Cell& cell : text_cells_) {
      if (cell.flag && record[*cell.flag] == 0) continue;
      if (!load<Text>(record + cell.value).is_inline()) visit(record + cell.value);
    }
  }
}

void PendingRows::spill(std::size_t partition) {
  MutableBuffer chunk;
  MutableBuffer texts;
  const std::size_t page_count = pages_[partition].size();
  chunk.reserve(std::min(page_count * page_bytes_, kChunkBytes) + sizeof(ChunkHeader));
  for (std::size_t index = 0; index < page_count;) {
    chunk.resize(sizeof(ChunkHeader));
    texts.clear();
    while (index < page_count && chunk.size() + texts.size() < kChunkBytes) {
      const Records records = page(partition, index++);
      chunk.append(records);
      for_each_long_text(records, [&](const std::uint8_t* place) {
        texts.append(bytes_of(load<Text>(place).view()));
      });
    }
    store(chunk.data(), ChunkHeader{last_chunks_[partition], chunk.size() - sizeof(ChunkHeader)});
    chunk.append(texts.bytes());
    last_chunks_[partition] = workspace_.spill(chunk.bytes());
  }
}

void PendingRows::read_spilled(std::size_t partition, const Visitor& visit) const {
  const std::size_t block_bytes = round_up(kSpilledBlockBytes, record_bytes_);
  for (ByteRange place = last_chunks_[partition]; place.length != 0;) {
    check_interruption();
    MutableBuffer chunk = workspace_.read(place);
    const auto header = load<ChunkHeader>(chunk.data());
    Records records(chunk.data() + sizeof(header), header.bytes_of_records);
    const std::uint8_t* next_text = records.data() + records.size();
    for_each_long_text(records, [&](std::uint8_t* stored) {
      auto text = load<Text>(stored);
      text.tail = reinterpret_cast<std::uintptr_t>(next_text);
      next_text += text.size();
      store(stored, text);
    });
    while (!records.empty()) {
      const Records block = records.first(std::min(block_bytes, records.size()));
      records = records.subspan(block.size());
      read_block(block, block.data(), visit);
    }
    place = header.previous;
  }
}

void PendingRows::read_held(std::size_t partition, const Visitor& visit) const {
  const std::vector<std::uint8_t*>& pages = pages_[partition];
  for (std::size_t index = 0; index < pages.size(); ++index) {
    read_block(page(partition, index), pages[std::min(index + 1, pages.size() - 1)], visit);
  }
}

void PendingRows::read_block(Records records, const std::uint8_t* next,
                             const Visitor& visit) const {
  const RecordLayout& layout = plan_.layout;
  const std::size_t count = records.size() / record_bytes_;
  MutableBuffer buffer;
  auto* keys = buffer.extend<std::uint64_t>(count * layout.words());
  const std::uint64_t last_mask = kernels::low_bits(8 * (((layout.bytes() - 1) % 8) + 1));
  with_key_shape(layout, [=, first = records.data(), record_bytes = record_bytes_](auto shape) {
    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(next + (i * record_bytes));
      for (std::size_t word = 0; word < shape.words; ++word) {
        const auto bits = load<std::uint64_t>(first + (i * record_bytes) + (word * 8));
        keys[(i * shape.words) + word] = word + 1 < shape.words ? bits : bits & last_mask;
      }
    }
  });
  std::vector<Vector> operands;
  operands.reserve(operand_cells_.size());
  for (std::size_t operand = 0; operand < operand_cells_.size(); ++operand) {
    operands.push_back(read_operand(operand, records.data(), count));
  }
  visit({keys, operands, count});
}

Vector PendingRows::read_operand(std::size_t operand, const std::uint8_t* records,
                                 std::size_t count) const {
  const Cell cell = operand_cells_[operand];
  if (!cell.flag) return {.valid = Mask(count, true)};
  const std::size_t width = plan_.operands[operand].width;
  const std::size_t stride = record_bytes_;
  Vector vector{.valid = Mask::where(count, [=, flags = records + *cell.flag](std::size_t i) {
                  return flags[i * stride] != 0;
                })};
  if (width == 0 || vector.valid.is_empty()) return vector;
  MutableBuffer values(count * width);
  kernels::with_fixed_width(width, [=, to = values.data(), from = records + cell.value](auto size) {
    for (std::size_t i = 0; i < count; ++i) std::memcpy(to + (i * size), from + (i * stride), size);
  });
  vector.values = std::move(values).freeze();
  return vector;
}

}  // namespace lamella::internal::query::aggregate
