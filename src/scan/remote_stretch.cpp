#include "scan/remote_stretch.h"

#include <algorithm>
#include <utility>

#include "base/interruption.h"
#include "kernels/bitmap.h"
#include "scan/filter/morsel_filter.h"

namespace lamella::internal::scan {
namespace {

/// `start_stretches` stops after this many column chunks, whose metadata it keeps parsed.
constexpr std::size_t kMostChunksAtOnce = 8192;
/// About this many requests at their full rate fill a machine's network link.
constexpr double kRequestsPerLink = 8;
/// A row group is tested ahead only if the bitmap of its survivors is of a modest size.
constexpr std::uint64_t kMostRowsTestedAhead = std::uint64_t{1} << 27;

/// A stream's window is never smaller, whatever the memory limit, or requests would be countless.
constexpr std::uint64_t kLeastWindowBytes = 192 << 10;
/// Beside streams, a wider gap could take in a chunk that is too large to hold.
constexpr std::uint64_t kMostGapBesideStreams = 16 << 10;

bool needs_test(const PrunedRows& rows, std::size_t conjunct) {
  return !rows.is_tested[conjunct] &&
         rows.proven[conjunct].intersection(rows.candidates).selected_count() <
             rows.candidates.selected_count();
}

}  // namespace

void LateFetchRecord::add(std::uint64_t bytes_at_stake, std::uint64_t bytes_saved) {
  at_stake_ += bytes_at_stake;
  saved_ += bytes_saved;
}

double LateFetchRecord::expected_share() const {
  constexpr double kPriorBytes = 4 << 20;  // of which half count as saved
  return (static_cast<double>(saved_) + (kPriorBytes / 2)) /
         (static_cast<double>(at_stake_) + kPriorBytes);
}

struct RemoteStretch::FetchedBytes {
  /// The indexes, which the stretches that were started together share.
  std::shared_ptr<const FetchedBytes> shared{};
  io::Prefetcher::Blocks blocks{};
  std::vector<std::shared_ptr<io::Prefetcher::Stream>> streams{};
  std::vector<MemoryBudget::Charge> charges{};
};

RemoteStretch::RemoteStretch(std::shared_ptr<FileRun> run, LateFetchRecord& record)
    : run_(std::move(run)), record_(record), fetched_(std::make_shared<FetchedBytes>()) {}

std::vector<std::unique_ptr<RemoteStretch>> RemoteStretch::start_stretches(
    const std::shared_ptr<FileRun>& run, std::size_t& next_group, LateFetchRecord& record) {
  const std::size_t leaf_count = run->spec.leaves.size();
  const std::uint64_t full_bytes =
      std::min(run->scan.spec->options.request_bytes, run->scan.prefetch_memory.limit() / 4);
  std::vector<std::unique_ptr<RemoteStretch>> stretches;
  std::vector<ByteRange> indexes;
  std::uint64_t filled_bytes = full_bytes;
  for (std::size_t chunks = 0; next_group < run->group_count() && chunks < kMostChunksAtOnce;
       next_group = run->first_wanted_group(next_group + 1)) {
    const auto group = std::make_shared<RowGroupScan>(run, next_group);
    auto pruner = std::make_unique<Pruner>(*group);
    pruner->by_footer();
    if (pruner->rows().is_empty()) continue;
    if (filled_bytes >= full_bytes) {
      stretches.push_back(std::make_unique<RemoteStretch>(run, record));
      filled_bytes = 0;
    }
    pruner->add_index_ranges(indexes);
    for (std::size_t leaf = 0; leaf < leaf_count; ++leaf) {
      if (run->reads(leaf)) filled_bytes += group->chunk(leaf).metadata().pages.length;
    }
    stretches.back()->members_.push_back({group, std::move(pruner)});
    chunks += leaf_count + 1;
  }

  const auto shared = std::make_shared<FetchedBytes>();
  shared->charges.emplace_back(run->scan.prefetch_memory, run->prefetcher->missing_bytes(indexes));
  shared->blocks = run->prefetcher->fetch(std::move(indexes));
  for (const std::unique_ptr<RemoteStretch>& stretch : stretches) {
    stretch->fetched_->shared = shared;
    stretch->peers_ = static_cast<double>(stretches.size() * run->scan.spec->table.files->size());
  }
  return stretches;
}

void RemoteStretch::request(MemoryBudget::Charge charge, std::function<void()> on_arrival) {
  fetched_->charges.push_back(std::move(charge));
  const std::uint64_t window = std::clamp(
      run_->scan.stream_bytes / std::max<std::size_t>(wanted_.likely.size(), 1), kLeastWindowBytes,
      std::max(kLeastWindowBytes, 4 * run_->scan.spec->options.request_bytes));
  for (const ByteRange& rest : wanted_.unlikely) {
    fetched_->streams.push_back(run_->prefetcher->stream({rest}, {window, window}));
  }
  const io::Prefetcher::Blocks awaited = phase_ == Phase::Indexes ? fetched_->shared->blocks
                                         : is_streamed_           ? start_streams()
                                                                  : start_fetching();
  run_->scan.requests.when_settled(awaited, std::move(on_arrival));
}

/// Decoding starts once each column's first bytes are there, and then waits for the others in turn.
io::Prefetcher::Blocks RemoteStretch::start_fetching() {
  auto [blocks, leading] = run_->prefetcher->fetch_chunks(wanted_.likely, UINT64_MAX);
  std::ranges::move(blocks, std::back_inserter(fetched_->blocks));
  return phase_ == Phase::Rest ? leading : fetched_->blocks;
}

/// Columns are read in step, so each gets a window in proportion to its bytes.
io::Prefetcher::Blocks RemoteStretch::start_streams() {
  const ScanRun& scan = run_->scan;
  const io::Prefetcher& prefetcher = *run_->prefetcher;
  const std::uint64_t total = io::total_length(wanted_.all_likely());
  std::vector<std::vector<ByteRange>> small_chunks;
  const std::size_t first_stream = fetched_->streams.size();
  for (const std::vector<ByteRange>& chunk : wanted_.likely) {
    const std::uint64_t length = io::total_length(chunk);
    const auto share_of = [&](std::uint64_t bytes) {
      return static_cast<std::uint64_t>(static_cast<double>(bytes) * static_cast<double>(length) /
                                        static_cast<double>(total));
    };
    const io::Prefetcher::Window window{
        .bytes = std::max(share_of(scan.stream_bytes), kLeastWindowBytes),
        .bytes_behind = share_of(scan.read_ahead_bytes + (2 * scan.task_bytes)),
        .number = fetched_->streams.size()};
    if (length <= window.bytes / 2) {
      small_chunks.push_back(chunk);
    } else {
      fetched_->streams.push_back(prefetcher.stream(chunk, window));
    }
  }
  auto [blocks, leading] = prefetcher.fetch_chunks(small_chunks, kMostGapBesideStreams);
  std::ranges::move(blocks, std::back_inserter(fetched_->blocks));
  for (const auto& stream : std::span(fetched_->streams).subspan(first_stream)) {
    prefetcher.start(*stream);
  }
  return leading;
}

bool RemoteStretch::advance() {
  for (Member& member : members_) {
    if (phase_ == Phase::Indexes) member.pruner->by_indexes();
    if (phase_ == Phase::Test) test(*member.group);
    // Going through the page headers of a chunk that is streamed would fetch it twice.
    if (phase_ == Phase::Rest && member.pruner && !is_streamed_) member.pruner->by_contents();
  }
  std::erase_if(members_, [](const Member& m) { return m.rows().is_empty(); });
  if (phase_ == Phase::Rest) {
    finish_pruning();
    return true;
  }
  plan();
  return members_.empty();
}

void RemoteStretch::plan() {
  const std::vector<std::size_t> conjuncts = open_conjuncts();
  wanted_ = demand(conjuncts, true);
  const std::uint64_t all_bytes = missing_bytes(wanted_);
  if (phase_ == Phase::Test)
    record_.add(bytes_at_stake_, bytes_at_stake_ - std::min(all_bytes, bytes_at_stake_));
  phase_ = Phase::Rest;
  wanted_bytes_ = all_bytes;

  const std::span first = std::span(conjuncts).first(count_conjuncts_to_test(conjuncts));
  if (!first.empty()) {
    Demand tested = demand(first, false);
    const std::uint64_t tested_bytes = missing_bytes(tested);
    bytes_at_stake_ = all_bytes - std::min(tested_bytes, all_bytes);
    const double saving = static_cast<double>(bytes_at_stake_) * record_.expected_share();
    const bool is_chosen =
        run_->scan.spec->options.strategy != Strategy::Auto || is_worth_a_round_trip(saving);
    if (is_chosen && bytes_at_stake_ > 0 && tested_bytes <= most_bytes_held()) {
      finish_pruning();
      phase_ = Phase::Test;
      conjuncts_to_test_.assign(first.begin(), first.end());
      wanted_ = std::move(tested);
      wanted_bytes_ = tested_bytes;
    }
  }
  const ScanRun& scan = run_->scan;
  is_streamed_ = wanted_bytes_ > std::max(most_bytes_held(), scan.stream_bytes / 2);
  if (is_streamed_) wanted_bytes_ = std::min(scan.stream_bytes, scan.prefetch_memory.limit());
}

/// Those that some group has yet to run, the most useful first.
std::vector<std::size_t> RemoteStretch::open_conjuncts() const {
  std::vector<std::size_t> conjuncts = run_->conjunct_order.current();
  if (run_->scan.spec->options.strategy == Strategy::Eager) return conjuncts;
  std::erase_if(conjuncts, [this](std::size_t conjunct) {
    return std::ranges::none_of(members_,
                                [&](const Member& m) { return needs_test(m.rows(), conjunct); });
  });
  return conjuncts;
}

/// How many of the conjuncts would be fetched and run before anything else, if any are.
std::size_t RemoteStretch::count_conjuncts_to_test(std::span<const std::size_t> conjuncts) const {
  const Strategy strategy = run_->scan.spec->options.strategy;
  // A conjunct that may fail is left to the morsels, so that it sees no row past the limit.
  const std::size_t most = std::ranges::count_if(
      conjuncts, [this](std::size_t conjunct) { return !run_->spec.conjuncts[conjunct].may_fail; });
  if (most == 0 || strategy == Strategy::Eager ||
      std::ranges::any_of(
          members_, [](const Member& m) { return m.group->row_count() > kMostRowsTestedAhead; })) {
    return 0;
  }
  if (strategy != Strategy::Auto) return strategy == Strategy::Parallel ? most : 1;
  const auto others =
      static_cast<double>(missing_bytes(demand(conjuncts.subspan(1, most - 1), false)));
  return is_worth_a_round_trip(others * record_.expected_share() / 2) ? 1 : most;
}

/// Fewer bytes than a gap would be fetched anyway, to save a request.
bool RemoteStretch::is_worth_a_round_trip(double bytes) const {
  const RequestCost cost = run_->spec.file.source().request_cost().value_or(RequestCost{});
  return bytes * 2 > static_cast<double>(run_->scan.spec->options.request_gap_bytes) &&
         bytes * peers_ > cost.latency_seconds * cost.bytes_per_second * kRequestsPerLink;
}

/// Half the budget, so that the next stretch can arrive while this one is decoded.
std::uint64_t RemoteStretch::most_bytes_held() const {
  return run_->scan.prefetch_memory.limit() / 2;
}

RemoteStretch::Demand RemoteStretch::demand(std::span<const std::size_t> conjuncts,
                                            bool with_output) const {
  const bool is_eager = run_->scan.spec->options.strategy == Strategy::Eager;
  Demand demand;
  std::uint64_t tally = 0;
  for (const Member& member : members_) {
    RowGroupScan& group = *member.group;
    const RowSelection& candidates = member.rows().candidates;
    std::vector<std::uint8_t> is_tested(run_->spec.leaves.size());
    for (const std::size_t conjunct : conjuncts) {
      if (!is_eager && !needs_test(member.rows(), conjunct)) continue;
      for (const std::size_t leaf : run_->spec.conjuncts[conjunct].leaves) is_tested[leaf] = 1;
    }
    for (std::size_t leaf = 0; leaf < is_tested.size(); ++leaf) {
      if (is_tested[leaf] == 0 && !(with_output && run_->returns(leaf))) continue;
      ChunkReader& chunk = group.chunk(leaf);
      std::vector<ByteRange>& ranges = demand.likely.emplace_back(
          group.at_leaf(leaf, [&] { return chunk.directory().byte_ranges(candidates, tally); }));
      const ByteRange unlikely = chunk.directory().cut_unlikely(ranges, candidates);
      if (unlikely.length > 0) demand.unlikely.push_back(unlikely);
    }
  }
  return demand;
}

std::vector<ByteRange> RemoteStretch::Demand::all_likely() const {
  std::vector<ByteRange> ranges;
  for (const std::vector<ByteRange>& chunk : likely)
    ranges.insert(ranges.end(), chunk.begin(), chunk.end());
  return ranges;
}

std::uint64_t RemoteStretch::missing_bytes(const Demand& demand) const {
  return run_->prefetcher->missing_bytes(demand.all_likely());
}

/// Leaves the rows that pass as the group's candidates. Their values are decoded again if they are
/// returned, which costs little next to a round trip.
void RemoteStretch::test(RowGroupScan& group) const {
  const std::uint64_t rows = group.row_count();
  const std::uint64_t morsel_rows = group.choose_morsel_rows();
  std::vector<std::uint64_t> passed(kernels::words_for(rows));
  for (std::uint64_t first = 0; first < rows; first += morsel_rows) {
    check_interruption();
    RowMask mask({first, std::min(first + morsel_rows, rows)}, group.rows().candidates);
    const std::size_t count = mask.count();
    MorselFilter filter(group, first);
    for (const std::size_t conjunct : conjuncts_to_test_) {
      if (!mask.empty()) mask = filter.run_conjunct(conjunct, mask, count);
    }
    kernels::append_bits(passed.data(), first, mask.bits(), 0, mask.range().size());
    if (count > 0) {
      run_->metrics.add_morsel(conjuncts_to_test_.size() > 1 ? Strategy::Parallel
                                                             : Strategy::Pipelined);
    }
  }
  PrunedRows tested = group.rows();
  tested.candidates = RowSelection::from_bitmap(std::move(passed), rows);
  for (const std::size_t conjunct : conjuncts_to_test_) tested.is_tested[conjunct] = true;
  group.set_rows(std::move(tested));
}

void RemoteStretch::finish_pruning() {
  for (Member& member : members_) {
    if (member.pruner) member.group->set_rows(std::exchange(member.pruner, nullptr)->finish());
  }
}

std::vector<std::shared_ptr<RowGroupScan>> RemoteStretch::take_groups() {
  std::uint64_t bytes = 0;
  for (const MemoryBudget::Charge& charge : fetched_->charges) bytes += charge.bytes();
  std::vector<std::shared_ptr<RowGroupScan>> groups;
  for (Member& member : members_) {
    // A stretch ends with the row group that fills it, so only that one can be large.
    if (is_streamed_ && &member == &members_.back()) {
      member.group->streamed_bytes = io::total_length(wanted_.all_likely());
    }
    member.group->prefetched = fetched_;
    member.group->prefetched_bytes = bytes / members_.size();
    groups.push_back(std::move(member.group));
  }
  members_.clear();
  return groups;
}

}  // namespace lamella::internal::scan
