// RFC 8878 gives the format:
//
//     frame     = magic, header, blocks
//     block     = 3 bytes of header, then raw bytes, one byte to repeat, or literals and sequences
//     literals  = header, then raw bytes, one byte to repeat, or Huffman codes in 1 or 4 streams
//     sequences = count, three tables, bits
#include "codec/zstd_decoder.h"

#include <algorithm>
#include <array>
#include <memory>

#include "codec/zstd_huffman.h"
#include "codec/zstd_tables.h"
#include "kernels/vector_kernels.h"

namespace lamella::internal::codec::zstd {
namespace {

constexpr std::size_t kLargestBlock = std::size_t{128} << 10;

/// How a block, or its literals, are stored. The last is for literals alone.
enum class Form : std::uint8_t { Raw, Repeated, Compressed, WithLastTable };

/// Takes a little-endian number of up to eight bytes off the front of padded input.
bool take_number(Bytes& in, std::size_t size, std::uint64_t& number) {
  if (size > in.size()) return false;
  number = size == 0 ? 0 : load<std::uint64_t>(in.data()) & (UINT64_MAX >> (64 - (8 * size)));
  in = in.subspan(size);
  return true;
}

bool take_bytes(Bytes& in, std::size_t size, Bytes& front) {
  if (size > in.size()) return false;
  front = in.first(size);
  in = in.subspan(size);
  return true;
}

/// Whether it starts a frame of `size` bytes, without a dictionary or a checksum.
bool take_frame_header(Bytes& in, std::size_t size, std::size_t& largest_block) {
  constexpr std::uint64_t kMagic = 0xFD2FB528;
  std::uint64_t magic = 0;
  std::uint64_t flags = 0;
  if (!take_number(in, 4, magic) || magic != kMagic || !take_number(in, 1, flags) ||
      (flags & 0x0F) != 0) {
    return false;
  }
  const bool has_window = (flags & 0x20) == 0;
  const std::size_t size_bytes = flags >> 6 == 0 && has_window ? 0 : 1 << (flags >> 6);
  std::uint64_t window = 0;
  std::uint64_t stated = 0;
  constexpr std::uint64_t kLargestWindow = 17 << 3;  // 128 MiB
  if (!take_number(in, has_window ? 1 : 0, window) || window > kLargestWindow) return false;
  largest_block =
      std::min(kLargestBlock, has_window ? (8 + (window % 8)) << (7 + (window / 8)) : size);
  return take_number(in, size_bytes, stated) &&
         (size_bytes == 0 || stated + (size_bytes == 2 ? 256 : 0) == size);
}

Form form_of_block(std::uint64_t header) { return static_cast<Form>((header >> 1) & 3); }

struct Literals {
  Form form = Form::Raw;
  bool has_four_streams = false;
  std::size_t count = 0;
  Bytes stored{};
};

bool take_literals(Bytes& block, Literals& literals) {
  if (block.empty()) return false;
  literals.form = static_cast<Form>(block[0] & 3);
  const unsigned layout = (block[0] >> 2) & 3;
  std::uint64_t header = 0;
  if (literals.form == Form::Raw || literals.form == Form::Repeated) {
    if (!take_number(block, std::array{1, 2, 1, 3}[layout], header)) return false;
    literals.count = header >> (layout % 2 == 0 ? 3 : 4);
    return take_bytes(block, literals.form == Form::Raw ? literals.count : 1, literals.stored);
  }
  const unsigned size_bits = std::array{10, 10, 14, 18}[layout];
  if (!take_number(block, (4 + (2 * size_bits)) / 8, header)) return false;
  literals.has_four_streams = layout != 0;
  literals.count = (header >> 4) & ((1U << size_bits) - 1);
  return take_bytes(block, header >> (4 + size_bits), literals.stored);
}

bool take_sequence_count(Bytes& block, std::uint64_t& count) {
  if (!take_number(block, 1, count)) return false;
  const std::uint64_t first = count;
  if (first < 128) return true;
  if (!take_number(block, first == 255 ? 2 : 1, count)) return false;
  count += first == 255 ? 0x7F00 : (first - 128) << 8;
  return count > 0;  // the library's versions differ on a zero in two bytes
}

/// Every call returns false if it meets damage.
class FrameDecoder {
 public:
  /// Goes on until the frame ends, or `wanted` bytes are there.
  bool decode(Bytes in, std::span<std::uint8_t> out, std::size_t wanted) {
    sequences_.in_begin = in.data();
    if (out.size() > INT32_MAX || !take_frame_header(in, out.size(), largest_block_)) return false;
    sequences_.out = sequences_.out_begin = out.data();
    std::ranges::copy(std::array{1, 4, 8}, sequences_.recent);
    state_bits_ = {};
    has_huffman_table_ = false;
    const bool is_whole = wanted == out.size();
    wanted_ = is_whole ? SIZE_MAX : wanted;
    for (std::uint64_t header = 0; (header & 1) == 0;) {
      if (produced() >= wanted_) return true;
      sequences_.out_end = sequences_.out + std::min(largest_block_, out.size() - produced());
      if (!take_number(in, 3, header) || !decode_block(in, form_of_block(header), header >> 3)) {
        return false;
      }
    }
    return is_whole ? produced() == wanted && in.empty() : produced() >= wanted;
  }

  std::size_t produced() const { return sequences_.out - sequences_.out_begin; }

 private:
  std::size_t room() const { return sequences_.out_end - sequences_.out; }

  bool decode_block(Bytes& in, Form form, std::size_t size) {
    Bytes block;
    if (size > largest_block_ || !take_bytes(in, form == Form::Repeated ? 1 : size, block)) {
      return false;
    }
    switch (form) {
      case Form::Raw: return append(block);
      case Form::Repeated:
        if (size > room()) return false;
        sequences_.out = std::fill_n(sequences_.out, size, block[0]);
        return true;
      case Form::Compressed: return read_literals(block) && run_sequences(block);
      default: return false;
    }
  }

  bool append(Bytes bytes) {
    if (bytes.size() > room()) return false;
    sequences_.out = std::copy_n(bytes.data(), bytes.size(), sequences_.out);
    return true;
  }

  bool read_literals(Bytes& block) {
    Literals literals;
    if (!take_literals(block, literals) || literals.count > room()) return false;
    auto [form, has_four_streams, count, stored] = literals;
    sequences_.literals = form == Form::Raw ? stored.data() : literals_.data();
    sequences_.literals_end = sequences_.literals + count;
    switch (form) {
      case Form::Raw: return true;
      case Form::Repeated: std::fill_n(literals_.data(), count, stored[0]); return true;
      case Form::Compressed:
        has_huffman_table_ = read_huffman_table(stored, huffman_table_);
        [[fallthrough]];
      default: return has_huffman_table_ && decode_huffman(stored, count, has_four_streams);
    }
  }

  bool decode_huffman(Bytes in, std::size_t count, bool has_four_streams) {
    if (!has_four_streams) {
      const auto bits = open_bits(in);
      return bits && decode_huffman_stream(huffman_table_, {*bits, literals_.data(), count});
    }
    std::uint64_t sizes = 0;
    const std::size_t quarter = divide_up(count, 4);
    if (count < 6 || !take_number(in, 6, sizes)) return false;
    kernels::HuffmanStream streams[4];
    for (std::size_t i = 0; i < 4; ++i, sizes >>= 16) {
      Bytes stored;
      if (!take_bytes(in, i < 3 ? sizes & 0xffff : in.size(), stored)) return false;
      const auto bits = open_bits(stored);
      if (!bits) return false;
      streams[i] = {*bits, literals_.data() + (i * quarter),
                    i < 3 ? quarter : count - (3 * quarter)};
    }
    return decode_huffman_streams(huffman_table_, streams, spare_literals_.data());
  }

  bool run_sequences(Bytes in) {
    std::uint64_t count = 0;
    if (!take_sequence_count(in, count)) return false;
    sequences_.count = count;
    if (count == 0 ? !in.empty() : !start_sequences(in)) return false;
    if (!kernels::vector_kernels.run_sequences(sequences_, wanted_)) return false;
    return sequences_.count > 0 || append({sequences_.literals, sequences_.literals_end});
  }

  bool start_sequences(Bytes in) {
    using enum kernels::SequencePart;
    std::uint64_t modes = 0;
    if (!take_number(in, 1, modes) || (modes & 3) != 0) return false;
    for (const auto part : {kLiteralLength, kOffset, kCopyLength}) {
      if (const auto mode = static_cast<TableMode>((modes >> (6 - (2 * part))) & 3);
          mode != TableMode::Repeated) {
        state_bits_[part] = read_sequence_table(in, mode, part, sequences_.tables);
      }
      if (!state_bits_[part]) return false;
    }
    const auto bits = open_bits(in);
    if (!bits) return false;
    sequences_.bits = *bits;
    for (const auto part : {kLiteralLength, kOffset, kCopyLength}) {
      const std::size_t state = take_bits(sequences_.bits, *state_bits_[part]);
      sequences_.states[part] = sequences_.tables[(part * kernels::kFseTableSize) + state];
      if (sequences_.bits.count < 0) return false;
    }
    return true;
  }

  std::size_t wanted_ = 0;
  std::size_t largest_block_ = 0;
  kernels::Sequences sequences_;
  /// The bits of a state, for each table that this frame has had so far.
  std::array<std::optional<unsigned>, 3> state_bits_;
  bool has_huffman_table_ = false;
  kernels::HuffmanTable huffman_table_;
  std::array<std::uint8_t, kLargestBlock + kPadding> literals_;
  std::array<std::uint8_t, kLargestBlock> spare_literals_;
};

}  // namespace

std::optional<std::size_t> decode_front(Bytes in, std::span<std::uint8_t> out, std::size_t wanted) {
  if (kernels::vector_kernels.run_sequences == nullptr) return std::nullopt;
  thread_local const auto decoder = std::make_unique<FrameDecoder>();
  return decoder->decode(in, out, wanted) ? std::optional(decoder->produced()) : std::nullopt;
}

}  // namespace lamella::internal::codec::zstd
