#include "loader/plan.h"

#include <algorithm>
#include <utility>

#include "arrow/combine.h"
#include "arrow/type_traits.h"
#include "base/fail.h"
#include "loader/digest.h"

namespace lamella::internal::loader {
namespace {

/// Raise this with any change to the order of an epoch, so that older states are refused.
constexpr std::uint64_t kOrderVersion = 1;

constexpr std::uint64_t kUsualWindowBytes = std::uint64_t{128} << 20;
constexpr std::uint64_t kUsualWindowRows = 2'000'000;

/// More blocks would mix better, but each decodes the pages at its ends and their dictionaries.
constexpr std::uint64_t kBlocksPerWindow = 32;
/// A small share needs enough blocks for each of several workers.
constexpr std::uint64_t kBlocksPerShare = 96;
/// Most writers end a page after this many rows, so blocks of a multiple share no page.
constexpr std::uint64_t kCommonPageRows = 20'000;

/// Rows move in runs only if they are narrow. A round then has so many batches that the rows of a
/// run seldom meet again in one, and otherwise so few rows that a column of them fits a core's
/// cache.
constexpr std::uint64_t kRunRows = 32;
constexpr double kMostRowBytesForRuns = 1024;
constexpr std::uint64_t kLeastRoundBatchesForRuns = 16;
constexpr std::uint64_t kRoundRowsForRuns = 16'384;
/// Other rounds are so small that their memory is still cached when it is used again.
constexpr double kRoundBytes = 1 << 20;
constexpr std::uint64_t kLeastRoundsPerWindow = 8;

LoaderOptions checked(LoaderOptions options) {
  if (options.batch_rows == 0 || options.batch_rows > INT32_MAX) {
    fail<InvalidArgument>("batch_rows must be from 1 to {}, not {}", INT32_MAX, options.batch_rows);
  }
  if (options.rank >= options.world_size) {
    fail<InvalidArgument>("rank must be below world_size, which is {}, but it is {}",
                          options.world_size, options.rank);
  }
  if (options.shuffle_bytes == 0U) fail<InvalidArgument>("shuffle_bytes must be at least 1");
  return options;
}

WindowShape shape_windows(const LoaderOptions& options, std::optional<std::uint64_t> memory_limit,
                          double row_bytes) {
  const std::uint64_t bytes = std::min(options.shuffle_bytes.value_or(kUsualWindowBytes),
                                       memory_limit.value_or(UINT64_MAX) / 4);
  const auto rows = static_cast<std::uint64_t>(
      std::min<double>(static_cast<double>(bytes) / std::max(row_bytes, 1.0),
                       options.shuffle_bytes ? INT32_MAX : kUsualWindowRows));
  const auto batches_in = [&](std::uint64_t count) {
    return std::max<std::uint64_t>(1, count / options.batch_rows);
  };
  const std::uint64_t most_round = batches_in(rows / kLeastRoundsPerWindow);
  if (row_bytes <= kMostRowBytesForRuns && most_round >= kLeastRoundBatchesForRuns) {
    const std::uint64_t round = batches_in(kRoundRowsForRuns);
    return {batches_in(rows), std::clamp(round, kLeastRoundBatchesForRuns, most_round), kRunRows};
  }
  const auto round_rows = static_cast<std::uint64_t>(kRoundBytes / std::max(row_bytes, 1.0));
  return {batches_in(rows), std::min(batches_in(round_rows), most_round), 1};
}

std::uint64_t choose_block_rows(const LoaderOptions& options, const WindowShape& window,
                                std::uint64_t passing_rows) {
  const std::uint64_t rows = std::min(window.batches * options.batch_rows / kBlocksPerWindow,
                                      passing_rows / options.world_size / kBlocksPerShare);
  const std::uint64_t pages = (rows + (kCommonPageRows / 4)) / kCommonPageRows;
  return pages > 0 ? pages * kCommonPageRows : std::max<std::uint64_t>(rows, 1);
}

std::vector<Block> cut(const RowSource& source, const Cutting& cutting) {
  return source.has_filter() ? cut_blocks(cutting, source.passing_row_numbers())
                             : cut_blocks(cutting);
}

std::uint64_t count_passing(std::span<const Block> blocks) {
  std::uint64_t count = 0;
  for (const Block& block : blocks) count += block.passing;
  return count;
}

/// Unlike the size of the array's buffers, this does not depend on how rows are cut into batches.
std::uint64_t bytes_of_values(const Array& array) {
  const Type& type = array.type();
  std::uint64_t bytes = array.size() * (slot_width(type) + offset_width(type.id));
  if (is_list_like(type.id)) return bytes + bytes_of_values(elements_of(array));
  for (std::size_t i = 0; type.id == TypeId::Struct && i < type.children.size(); ++i) {
    bytes += bytes_of_values(array.child(i));
  }
  for (std::size_t row = 0; is_string_like(type.id) && row < array.size(); ++row) {
    if (!array.is_null(row)) bytes += array.bytes(row).size();
  }
  return bytes;
}

/// Returns the mean bytes of the rows at a few places among the blocks.
double sample_row_bytes(const RowSource& source, std::span<const Block> blocks) {
  constexpr std::size_t kPlaces = 4;
  constexpr std::uint64_t kRowsPerPlace = 256;
  const std::size_t places = std::min(kPlaces, blocks.size());
  std::vector<BlockPart> parts;
  for (std::size_t i = 0; i < places; ++i) {
    const Block& block = blocks[((2 * i) + 1) * blocks.size() / (2 * places)];
    parts.push_back(part_of(block, 0, std::min(block.passing, kRowsPerPlace)));
  }
  const Context run(source.options());
  std::uint64_t bytes = 0;
  std::uint64_t rows = 0;
  for (const Batch& batch : source.read(ranges_of(parts), run, run.interrupted())) {
    rows += batch.row_count();
    for (const Array& column : batch.columns()) bytes += bytes_of_values(column);
  }
  return static_cast<double>(bytes) / static_cast<double>(std::max<std::uint64_t>(rows, 1));
}

RowRange share_of(const LoaderOptions& options, std::uint64_t passing_rows) {
  const std::uint64_t rank = options.rank;
  const std::uint64_t each = passing_rows / options.world_size;
  const std::uint64_t extra = options.equal_shares ? 0 : passing_rows % options.world_size;
  const std::uint64_t begin = (rank * each) + std::min(rank, extra);
  const std::uint64_t size = each + (rank < extra ? 1 : 0);
  return {begin, begin + size - (options.drop_last ? size % options.batch_rows : 0)};
}

std::uint64_t hash_settings(const Plan& plan) {
  const LoaderOptions& options = plan.options;
  Digest digest;
  digest.add(bytes_of(plan.source.description()));
  for (const std::uint64_t number : std::initializer_list<std::uint64_t>{
           kOrderVersion, options.batch_rows, options.shuffle, options.seed, options.world_size,
           options.equal_shares, options.drop_last, plan.window.batches, plan.window.round_batches,
           plan.window.run_rows}) {
    digest.add(number);
  }
  for (const std::vector<Block>* blocks : {&plan.blocks, &plan.pieces}) {
    for (const Block& block : *blocks) {
      digest.add(block.rows.end);
      digest.add(block.passing);
    }
  }
  return digest.value();
}

}  // namespace

Plan::Plan(const Dataset& dataset, std::shared_ptr<const table::Origin> origin, LoaderOptions given)
    : options(checked(std::move(given))), source(dataset, options), origin(std::move(origin)) {
  const Survey survey = source.survey();
  double row_bytes = survey.row_bytes;
  const auto block_rows_for = [&](std::uint64_t row_count) {
    return choose_block_rows(options, shape_windows(options, std::nullopt, row_bytes), row_count);
  };
  Cutting cutting{
      .ranges = survey.row_groups,
      .block_rows = block_rows_for(survey.row_groups.empty() ? 0 : survey.row_groups.back().end),
      .joins_ranges = true};
  blocks = cut(source, cutting);
  const std::uint64_t passing_rows = count_passing(blocks);

  // The rows that pass may be larger than the footers suggest, or far fewer than the table's.
  if (survey.may_hide_bytes || source.has_filter()) {
    row_bytes = std::max(row_bytes, sample_row_bytes(source, blocks));
    if (!blocks.empty() && block_rows_for(passing_rows) <= cutting.block_rows / 2) {
      cutting.block_rows = block_rows_for(passing_rows);
      blocks = cut(source, cutting);
    }
  }
  share = share_of(options, count_passing(blocks));

  window = shape_windows(options, source.options().memory_limit, row_bytes);
  const std::uint64_t piece_rows = choose_block_rows(options, window, passing_rows);
  if (!blocks.empty() && piece_rows <= cutting.block_rows / 2) {
    std::vector<RowRange> ranges(blocks.size());
    std::ranges::transform(blocks, ranges.begin(), &Block::rows);
    pieces = cut(source, {.ranges = ranges, .block_rows = piece_rows, .joins_ranges = false});
    if (count_passing(pieces) != count_passing(blocks)) fail_with_other_rows();
  }
  if (share.size() == 0 && passing_rows > 0 && (options.equal_shares || options.drop_last)) {
    Context(source.options())
        .warn(fmt::format("the loader gives no batch, since {} rows are too few for {}",
                          passing_rows, options.drop_last ? "drop_last" : "equal_shares"));
  }
  table_hash = survey.hash;
  settings_hash = hash_settings(*this);
}

std::vector<Block> Plan::order_of(std::uint64_t epoch) const {
  if (!options.shuffle) return pieces.empty() ? blocks : pieces;
  std::vector<Block> order = scatter(blocks, Random({options.seed, epoch}));
  if (pieces.empty()) return order;
  order = in_pieces(order, pieces);
  scatter_within(order, share, Random({options.seed, epoch, share.begin, share.end}));
  return order;
}

}  // namespace lamella::internal::loader
