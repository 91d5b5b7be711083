#include "write/chunk_encoder.h"

#include <algorithm>
#include <bit>

#include "write/sub_batch_splitter.h"

namespace lamella::internal::write {
namespace {

/// About what a page header takes.
constexpr std::size_t kHeaderBytes = 32;
/// Sealing a larger page takes long enough to be worth keeping off the thread that feeds the rest.
constexpr std::size_t kLongTaskBytes = std::size_t{2} << 20;

/// A sub-batch that would overfill a page is cut, unless it has no more than this.
constexpr std::size_t kUncutBytes = (std::size_t{16} << 10) + 512;
/// A dictionary is judged between the parts of a sub-batch, so those are no larger than this.
constexpr std::size_t kMostCodedPartBytes = std::size_t{1} << 20;

/// One page in so many tries both compressors, and the codec of a chunk that is stored without it.
constexpr std::size_t kPagesPerTrial = 16;
/// A chunk whose first page is smaller than this is compressed without a trial.
constexpr std::size_t kLeastTrialBytes = std::size_t{4} << 10;
/// A codec has to save one part in so many. Where rows are wide, as embeddings and images are,
/// decompressing is nearly all that it costs to read them, so there it has to save more.
constexpr std::size_t kLeastSaving = 32;
constexpr std::size_t kLeastSavingOfWideRows = 8;
constexpr std::size_t kWideRowBytes = 256;

/// Unlike numbers and codes, text gains some percent from this level of Zstandard.
constexpr int kTextLevel = 3;

/// A tentative dictionary is judged from the first size on, once in so many values, and ends at the
/// second size.
constexpr std::size_t kJudgedDictionaryBytes = std::size_t{2} << 20;
constexpr std::size_t kValuesPerJudgement = 16384;
constexpr std::size_t kTentativeDictionaryBytes = std::size_t{32} << 20;

unsigned width_of(std::uint8_t max_level) { return std::bit_width(max_level); }

/// `levels` is empty if all `count` of them are zero.
void add_to_histogram(Bytes levels, std::size_t count, std::vector<std::uint64_t>& histogram) {
  for (std::size_t level = histogram.size() - 1; level > 0 && count != 0; --level) {
    std::uint32_t found = 0;
    for (const std::uint8_t other : levels)
      found += other == static_cast<std::uint8_t>(level) ? 1 : 0;
    histogram[level] += found;
    count -= found;
  }
  histogram[0] += count;
}

}  // namespace

ChunkEncoder::ChunkEncoder(const Leaf& leaf, const Settings& settings, ChunkPlan plan,
                           TaskQueue* queue)
    : leaf_(leaf), settings_(settings), plan_(plan), queue_(queue), bounds_(leaf.storage) {
  if (plan.uses_dictionary || !settings.may_skip_codec) chunk_->codec = settings.codec;
  if (plan.uses_dictionary) {
    auto dictionary =
        std::make_unique<encoding::DictionaryEncoder>(leaf.storage.width, plan.aligns_codes);
    dictionary_ = dictionary.get();
    values_ = std::move(dictionary);
  } else {
    values_ = encoding::make_encoder(plan.encoding, leaf.storage.type, leaf.storage.width);
  }
  if (leaf.storage.type == format::PhysicalType::ByteArray) {
    chunk_->sizes = {0, std::vector<std::uint64_t>(leaf.max_repetition + 1),
                     std::vector<std::uint64_t>(leaf.max_definition + 1)};
  }
}

void ChunkEncoder::declare(const encoding::PhysicalValues& entries) {
  const std::size_t before = dictionary_size();
  if (dictionary_ == nullptr || before + entries.plain_bytes() > kMaxPageBytes) return;
  dictionary_->look_up(entries);
  declared_bytes_ += dictionary_size() - before;
}

void ChunkEncoder::put(const SubBatch& rows) {
  const std::size_t most = std::max(room_for(rows, page_target()), kUncutBytes);
  if (SubBatchSplitter::plain_bytes(rows) <= most || rows.row_count == 1) return put_whole(rows);
  for (SubBatchSplitter splitter(leaf_, rows); splitter.has_more();) {
    // Values may take far less than their plain size, so the last of the room is not measured out.
    const std::size_t target = page_target();
    const std::size_t room = std::max(target - std::min(target, page_size()), target / 16);
    put_whole(splitter.next(room_for(rows, room)));
  }
}

/// Returns how many plain bytes of rows like these would fill `page_bytes` of a page.
std::size_t ChunkEncoder::room_for(const SubBatch& rows, std::size_t page_bytes) const {
  if (dictionary_ == nullptr || rows.values.count() == 0) return page_bytes;
  // Any of the values may be new.
  const std::size_t code_bits =
      std::bit_width(dictionary_->entries().count() + rows.values.count());
  const std::size_t value_bits = 8 * divide_up(rows.values.plain_bytes(), rows.values.count());
  const std::size_t ratio = std::max<std::size_t>(1, value_bits / code_bits);
  return std::min(page_bytes * ratio, std::max(page_bytes, kMostCodedPartBytes));
}

void ChunkEncoder::put_whole(const SubBatch& rows) {
  if (page_size() + rows.bytes() > kMaxPageBytes) end_page();
  if (dictionary_ != nullptr && dictionary_size() + rows.bytes() > kMaxPageBytes) end_dictionary();

  put_levels(rows);
  values_->put(rows.values);
  track_bounds(rows.values);
  page_.row_count += rows.row_count;
  page_.entry_count += rows.entry_count;
  value_count_ += rows.values.count();

  if (dictionary_ != nullptr && plan_.is_tentative && is_dictionary_spent(rows.values.count())) {
    end_dictionary();
  } else if (page_size() >= page_target() || page_.row_count >= settings_.page_rows ||
             page_.entry_count >= settings_.page_entries) {
    end_page();
  }
}

std::unique_ptr<EncodedChunk> ChunkEncoder::finish() {
  if (dictionary_ != nullptr) end_dictionary();
  end_page();
  return std::move(chunk_);
}

void ChunkEncoder::put_levels(const SubBatch& rows) {
  repetition_.put(rows.repetition.bytes(), width_of(leaf_.max_repetition));
  definition_.put(rows.definition.bytes(), width_of(leaf_.max_definition));
  if (std::optional<format::SizeRecord>& sizes = chunk_->sizes) {
    sizes->byte_array_bytes += rows.values.data().size();
    add_to_histogram(rows.repetition.bytes(), rows.entry_count, sizes->repetition_histogram);
    add_to_histogram(rows.definition.bytes(), rows.entry_count, sizes->definition_histogram);
  }
}

/// Codes tell which values the page has had already, and those need no comparing.
void ChunkEncoder::track_bounds(const encoding::PhysicalValues& values) {
  if (dictionary_ == nullptr || !bounds_.prefers_distinct_values()) return bounds_.add(values);
  if (codes_in_page_ == dictionary_->entries().count()) return;
  last_page_of_code_.resize(dictionary_->entries().count());
  first_uses_.resize(values.count());
  const auto page = static_cast<std::uint32_t>(chunk_->pages.size() + 1);
  const std::span<const std::uint32_t> codes = dictionary_->last_codes();
  std::uint32_t* const last_page = last_page_of_code_.data();
  std::uint32_t* next = first_uses_.data();
  for (std::uint32_t i = 0; i < codes.size(); ++i) {
    if (last_page[codes[i]] == page) continue;
    last_page[codes[i]] = page;
    *next++ = i;
  }
  codes_in_page_ += next - first_uses_.data();
  bounds_.add(values, {first_uses_.data(), next});
}

bool ChunkEncoder::is_dictionary_spent(std::size_t new_values) {
  if (dictionary_size() >= kTentativeDictionaryBytes) return true;
  unjudged_values_ += new_values;
  if (unjudged_values_ < kValuesPerJudgement) return false;
  const std::size_t entries = dictionary_->entries().count();
  const std::size_t new_entries = entries - std::exchange(judged_entries_, entries);
  const bool are_mostly_new = 4 * new_entries > 3 * std::exchange(unjudged_values_, 0);
  return are_mostly_new && dictionary_size() >= kJudgedDictionaryBytes;
}

void ChunkEncoder::end_dictionary() {
  end_page();
  if (!chunk_->pages.empty()) {
    Page& page = chunk_->dictionary.emplace();
    page.record = {.type = format::PageType::Dictionary,
                   .entry_count = dictionary_->entries().count()};
    encoding::write_plain(dictionary_->entries(), page.encoded.bytes);
    seal(page);
  }
  dictionary_ = nullptr;
  last_page_of_code_ = {};
  values_ = encoding::make_encoder(plan_.encoding, leaf_.storage.type, leaf_.storage.width);
  page_compressibility_ = {};
}

void ChunkEncoder::end_page() {
  if (page_.row_count == 0) return;
  Page& page = chunk_->pages.emplace_back();
  page.record = std::exchange(page_, {});
  page.record.type = settings_.uses_v2_pages ? format::PageType::DataV2 : format::PageType::Data;
  page.record.encoding = dictionary_ != nullptr ? format::Encoding::RleDictionary : plan_.encoding;
  page.record.statistics = bounds_.take();
  page.record.statistics.null_count = page.record.entry_count - std::exchange(value_count_, 0);
  write_page(page.record, page.encoded);
  codes_in_page_ = 0;
  repetition_.clear();
  definition_.clear();
  values_->clear();
  seal_data(page);
}

/// Seals the latest data page. A trial is not left to a task, since later pages depend on it.
void ChunkEncoder::seal_data(Page& page) {
  if (chunk_->pages.size() == 1 && page.encoded.bytes.size() < kLeastTrialBytes) {
    chunk_->codec = settings_.codec;
  }
  const bool is_trial = chunk_->pages.size() % kPagesPerTrial == 1;
  if (has_quick_compressor()) {
    // A large page would hold up the others, and take its memory once more.
    const bool tries_both = is_trial && page.encoded.bytes.size() < kLongTaskBytes;
    page.compressor = tries_both ? Compressor::Better : compressor_;
    page.value_width = leaf_.storage.width;
  }
  if (is_trial && chunk_->codec != settings_.codec) {
    try_codec(page);
  } else if (page.compressor == Compressor::Better) {
    page.seal(chunk_->codec, level());
    ended_bytes_ += page.size();
  } else {
    return seal(page);
  }
  compressor_ = page.compressor;
}

/// A level that the caller has named is the library's.
bool ChunkEncoder::has_quick_compressor() const {
  if (has_text_pages()) return level() != settings_.level;
  return dictionary_ == nullptr && plan_.encoding == format::Encoding::Plain &&
         (leaf_.storage.width == 4 || leaf_.storage.width == 8) &&
         (settings_.codec == codec::Codec::Snappy || settings_.may_vary_level);
}

/// Seals the latest page of a chunk that is not compressed so far. A chunk has one codec, so if
/// this page gains enough by it, the earlier ones are sealed again.
void ChunkEncoder::try_codec(Page& page) {
  const std::size_t bytes = page.encoded.bytes.size();
  const bool is_wide = bytes >= page.record.row_count * kWideRowBytes;
  page.seal(settings_.codec, level(),
            divide_up(bytes, is_wide ? kLeastSavingOfWideRows : kLeastSaving));
  ended_bytes_ += page.size();
  if (!page.record.is_compressed) return;
  chunk_->codec = settings_.codec;
  if (chunk_->pages.size() == 1) return;
  if (queue_ != nullptr) queue_->wait(chunk_->sealing);
  ended_bytes_ = page.size();
  counted_bytes_ = counted_pages_ = 0;
  for (std::size_t i = 0; i + 1 < chunk_->pages.size(); ++i) {
    chunk_->pages[i].unseal();
    seal(chunk_->pages[i]);
  }
}

void ChunkEncoder::write_page(format::PageRecord& record, encoding::EncodedBytes& out) const {
  out.bytes.reserve(page_size() + (page_size() / 16) + kHeaderBytes);
  // V2 has the levels' sizes in its header, and V1 before the levels.
  const auto write_levels = [&](const encoding::RleEncoder<std::uint8_t>& levels,
                                std::uint8_t max_level, std::size_t& size_in_header) {
    if (max_level == 0) return;
    if (settings_.uses_v2_pages) {
      const std::size_t start = out.bytes.size();
      levels.write(width_of(max_level), out.bytes);
      size_in_header = out.bytes.size() - start;
    } else {
      levels.write_with_length(width_of(max_level), out.bytes);
      out.add_break();
    }
  };
  write_levels(repetition_, leaf_.max_repetition, record.repetition_bytes);
  write_levels(definition_, leaf_.max_definition, record.definition_bytes);
  values_->write(out);
}

void ChunkEncoder::seal(Page& page) {
  if (queue_ == nullptr) {
    page.seal(chunk_->codec, level());
    ended_bytes_ += page.size();
    return;
  }
  const bool is_long = page.encoded.bytes.size() >= kLongTaskBytes;
  ended_bytes_ += kHeaderBytes + page.encoded.bytes.size();
  queue_->add(chunk_->sealing, is_long ? TaskQueue::Length::Long : TaskQueue::Length::Short,
              [&page, codec = chunk_->codec, own_level = level()] { page.seal(codec, own_level); });
}

/// Returns whether the open page holds byte arrays themselves, and not their codes.
bool ChunkEncoder::has_text_pages() const {
  return leaf_.storage.type == format::PhysicalType::ByteArray && dictionary_ == nullptr;
}

int ChunkEncoder::level() const {
  const bool is_usual = settings_.may_vary_level &&
                        settings_.level == codec::compression_levels(codec::Codec::Zstd)->usual;
  return is_usual && has_text_pages() ? kTextLevel : settings_.level;
}

/// The first page is a trial, and so stays small whether or not the codec is settled.
std::size_t ChunkEncoder::page_target() const {
  const bool is_compressed = chunk_->codec != codec::Codec::Uncompressed && !chunk_->pages.empty();
  return has_text_pages() && is_compressed ? settings_.text_page_bytes : settings_.page_bytes;
}

std::size_t ChunkEncoder::page_size() const {
  return repetition_.size(width_of(leaf_.max_repetition)) +
         definition_.size(width_of(leaf_.max_definition)) + values_->size();
}

std::size_t ChunkEncoder::dictionary_size() const {
  return dictionary_ == nullptr ? 0 : dictionary_->entries().plain_bytes();
}

std::uint64_t ChunkEncoder::size_bound() const {
  const std::size_t dictionary = dictionary_ == nullptr ? 0 : dictionary_size() - declared_bytes_;
  return ended_bytes_ + page_size() + dictionary + (2 * kHeaderBytes);
}

std::uint64_t ChunkEncoder::held_bytes() const {
  return ended_bytes_ + (chunk_->pages.size() * sizeof(Page)) + repetition_.count() +
         definition_.count() + (dictionary_ != nullptr ? dictionary_->held_bytes() : page_size());
}

template <class Write>
double ChunkEncoder::Compressibility::estimate(std::size_t size, const Settings& settings,
                                               Write write) {
  constexpr std::size_t kSampleBytes = std::size_t{1} << 20;
  if (size == 0) return 0;
  if (size >= 2 * measured_at && measured_at < kSampleBytes) {
    encoding::EncodedBytes sample;
    write(sample);
    sample.bytes.resize(std::min(sample.bytes.size(), kSampleBytes));
    ratio = static_cast<double>(compressed_size(sample, settings)) /
            static_cast<double>(std::max<std::size_t>(1, sample.bytes.size()));
    measured_at = size;
  }
  return kHeaderBytes + (ratio * static_cast<double>(size));
}

std::uint64_t ChunkEncoder::estimate_size() {
  if (queue_ != nullptr) queue_->wait(chunk_->sealing);
  for (; counted_pages_ < chunk_->pages.size(); ++counted_pages_) {
    counted_bytes_ += chunk_->pages[counted_pages_].size();
  }
  ended_bytes_ = counted_bytes_ + (chunk_->dictionary ? chunk_->dictionary->size() : 0);

  const double page = page_compressibility_.estimate(page_.row_count == 0 ? 0 : page_size(),
                                                     settings_, [&](encoding::EncodedBytes& out) {
                                                       format::PageRecord unused;
                                                       write_page(unused, out);
                                                     });
  double dictionary = dictionary_compressibility_.estimate(
      dictionary_size(), settings_, [&](encoding::EncodedBytes& out) {
        encoding::write_plain(dictionary_->entries(), out.bytes);
      });
  std::size_t plain_bytes = dictionary_size();
  if (chunk_->dictionary) {
    dictionary = static_cast<double>(chunk_->dictionary->size());
    plain_bytes = chunk_->dictionary->record.uncompressed_bytes;
  }
  if (plain_bytes != 0) {
    dictionary *= 1 - (static_cast<double>(declared_bytes_) / static_cast<double>(plain_bytes));
  }
  return counted_bytes_ + static_cast<std::uint64_t>(page + dictionary);
}

}  // namespace lamella::internal::write
