// Columns of numbers and times in the form that pandas keeps them: a matrix for each dtype, which
// it calls a block. They are copied there while the scan runs, so that its batches can be reused
// and a wide table costs no Python object for each column.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "bindings.h"
#include "interpreter.h"
#include "lamella/copy_values.h"
#include "lamella/error.h"
#include "recast.h"

namespace lamella::python {
namespace {

struct Dtype {
  const char* name = nullptr;
  /// The bits of NaN or NaT. Integers have none.
  std::optional<std::uint64_t> null_bits{};
};

/// Returns no name unless NumPy has a dtype with the bits and the meaning of the field's type.
Dtype dtype_of(const Field& field) {
  constexpr std::uint64_t kNotATime = std::uint64_t{1} << 63;
  constexpr std::array kTimestamps{"M8[s]", "M8[ms]", "M8[us]", "M8[ns]"};
  constexpr std::array kDurations{"m8[s]", "m8[ms]", "m8[us]", "m8[ns]"};
  const auto unit = static_cast<std::size_t>(field.type.unit);
  if (!field.type.timezone.empty() || !metadata_value(field, "ARROW:extension:name").empty()) {
    return {};
  }
  switch (field.type.id) {
    case TypeId::Int8: return {"i1"};
    case TypeId::Int16: return {"i2"};
    case TypeId::Int32: return {"i4"};
    case TypeId::Int64: return {"i8"};
    case TypeId::UInt8: return {"u1"};
    case TypeId::UInt16: return {"u2"};
    case TypeId::UInt32: return {"u4"};
    case TypeId::UInt64: return {"u8"};
    case TypeId::Float32:
      return {"f4", std::bit_cast<std::uint32_t>(std::numeric_limits<float>::quiet_NaN())};
    case TypeId::Float64:
      return {"f8", std::bit_cast<std::uint64_t>(std::numeric_limits<double>::quiet_NaN())};
    case TypeId::Timestamp: return {kTimestamps.at(unit), kNotATime};
    case TypeId::Duration: return {kDurations.at(unit), kNotATime};
    default: return {};
  }
}

/// Divides the columns of a stream between blocks and a table of the rest.
class BlockReader {
 public:
  /// Reads the first batch, or all if `row_count` is unknown. The columns in `excluded` stay out of
  /// the blocks, as do integers that have nulls so far.
  BlockReader(BatchReader& rows, std::optional<std::size_t> row_count,
              const std::set<std::string>& excluded)
      : rows_(std::move(rows)) {
    read_ahead(row_count ? 1 : SIZE_MAX);
    row_count_ = row_count.value_or(rows_read_);
    auto others = std::make_shared<Schema>();
    for (std::size_t place = 0; place < rows_.schema().fields.size(); ++place) {
      const Field& field = rows_.schema().fields[place];
      const Dtype dtype = dtype_of(field);
      const auto has_nulls = [&](const Batch& batch) {
        return batch.columns()[place].null_count() > 0;
      };
      if (dtype.name == nullptr || excluded.contains(field.name) ||
          (!dtype.null_bits && std::ranges::any_of(waiting_, has_nulls))) {
        other_places_.push_back(place);
        others->fields.push_back(field);
      } else {
        Block& block = blocks_[dtype.name];
        block.null_bits = dtype.null_bits;
        block.places.push_back(place);
      }
    }
    others_.schema = std::move(others);
  }

  /// Returns the row count, the blocks with their columns' places, the other columns with theirs,
  /// and a mask by place for each column of integers in a block that proved to have nulls.
  nb::tuple read() && {
    nb::list blocks;
    for (auto& [dtype, block] : blocks_) {
      const nb::object matrix = allocate(block.places.size(), dtype);
      block.width = nb::cast<std::size_t>(matrix.attr("itemsize"));
      block.data = nb::cast<nb::ndarray<std::uint8_t>>(matrix.attr("view")("u1"), false).data();
      blocks.append(nb::make_tuple(matrix, block.places));
    }
    for (; !waiting_.empty(); read_ahead(1)) without_gil([this] { divide_waiting(); });
    if (rows_read_ != row_count_) fail_to_count();

    nb::dict masks;
    for (const auto& [place, mask] : masks_) masks[nb::int_(place)] = to_bytes(mask);
    return nb::make_tuple(row_count_, blocks, std::move(others_), other_places_, masks);
  }

 private:
  struct Block {
    std::vector<std::size_t> places;
    std::optional<std::uint64_t> null_bits;
    std::size_t width = 0;
    std::uint8_t* data = nullptr;
  };

  nb::object allocate(std::size_t column_count, const std::string& dtype) {
    try {
      return nb::module_::import_("numpy").attr("empty")(nb::make_tuple(column_count, row_count_),
                                                         dtype);
    } catch (const nb::python_error& error) {
      // A damaged footer may claim any number of rows, and reading them tells what is wrong.
      if (error.matches(PyExc_MemoryError) || error.matches(PyExc_ValueError)) {
        for (; !waiting_.empty(); read_ahead(1)) waiting_.clear();
      }
      throw;
    }
  }

  void read_ahead(std::size_t batch_count) {
    const GilRelease released;
    for (std::optional<Batch> batch; waiting_.size() < batch_count && (batch = rows_.next());) {
      rows_read_ += waiting_.emplace_back(std::move(*batch)).row_count();
    }
  }

  void divide_waiting() {
    if (rows_read_ > row_count_) fail_to_count();
    std::vector<ValueCopy> copies;
    for (const auto& [dtype, block] : blocks_) {
      for (std::size_t i = 0; i < block.places.size(); ++i) add_copies(block, i, copies);
    }
    copy_values(copies, rows_);
    for (const Batch& batch : std::exchange(waiting_, {})) {
      std::vector<Array> columns;
      columns.reserve(other_places_.size());
      for (const std::size_t place : other_places_) columns.push_back(batch.columns()[place]);
      others_.batches.emplace_back(others_.schema, std::move(columns), batch.row_count());
      rows_copied_ += batch.row_count();
    }
  }

  void add_copies(const Block& block, std::size_t index, std::vector<ValueCopy>& copies) {
    const std::size_t place = block.places[index];
    std::size_t row = rows_copied_;
    for (const Batch& batch : waiting_) {
      const Array& column = batch.columns()[place];
      copies.push_back({column, block.data + (((index * row_count_) + row) * block.width),
                        block.null_bits.value_or(0)});
      if (!block.null_bits && column.null_count() > 0) {
        std::string& mask = masks_.try_emplace(place, row_count_, '\0').first->second;
        for (std::size_t i = 0; i < column.size(); ++i) mask[row + i] = column.is_null(i) ? 1 : 0;
      }
      row += column.size();
    }
  }

  [[noreturn]] void fail_to_count() const {
    throw CorruptData("the table does not have the " + std::to_string(row_count_) +
                      " rows that its footers count");
  }

  BatchReader rows_;
  std::size_t row_count_ = 0;
  std::size_t rows_read_ = 0;
  std::size_t rows_copied_ = 0;
  std::vector<Batch> waiting_;

  std::map<std::string, Block> blocks_;
  std::map<std::size_t, std::string> masks_;
  std::vector<std::size_t> other_places_;
  Table others_;
};

/// Leaves `rows` empty.
nb::tuple read_blocks(BatchReader& rows, std::optional<std::size_t> row_count,
                      const std::set<std::string>& excluded) {
  return BlockReader(rows, row_count, excluded).read();
}

}  // namespace

void bind_pandas(nb::module_& module) {
  module.def("read_blocks", read_blocks, nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace lamella::python
