// A file that fills a part goes by multipart upload, which `publish` completes. A smaller one waits
// in memory for one PUT; if too many are waiting, it becomes an upload of a single part.
#include "io/remote/s3_sink.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <deque>
#include <utility>

#include "base/fail.h"
#include "io/remote/s3_xml.h"

namespace lamella::remote {
namespace {

constexpr std::size_t kMaxParts = 10'000;
constexpr std::size_t kMaxBytesInFlight = std::size_t{48} << 20;
constexpr std::uint64_t kMaxBytesWaiting = std::uint64_t{32} << 20;
constexpr std::chrono::seconds kAbortPatience{10};

/// Of all closed files that wait for their PUT.
std::atomic<std::uint64_t> bytes_waiting{0};

/// Some stores want equal parts, so they grow only where a file, at 62 GiB, would run out of them.
constexpr std::size_t part_bytes(std::size_t index) {
  return std::size_t{index < 8'000 ? 8U : 256U} << 20;
}

class S3Sink final : public ByteSink {
 public:
  S3Sink(std::shared_ptr<const Client> client, S3Service& service, std::string location)
      : client_(std::move(client)), service_(service), location_(std::move(location)) {}

  ~S3Sink() override {
    bytes_waiting -= waiting_.size();
    // A forked child must leave its parent's upload alone.
    if (!upload_id_.empty() && getpid() == process_) abort_upload();
  }

  std::uint64_t size() const override { return size_; }

  void append(std::span<const Bytes> parts) override {
    advance(Stage::Open, Stage::Open, [&] {
      for (const Bytes bytes : parts) append_bytes(bytes);
    });
  }

  void close() override {
    advance(Stage::Open, Stage::Closed, [&] {
      if (upload_id_.empty() && keep_for_put()) return;
      if (part_.size() != 0 || upload_id_.empty()) send_part();
      while (!in_flight_.empty()) await_part();
    });
  }

  void publish() override {
    advance(Stage::Closed, Stage::Ended, [&] {
      if (!upload_id_.empty()) return complete_upload();
      client_->ask(request("PUT", {}, waiting_));
      bytes_waiting -= std::exchange(waiting_, {}).size();
    });
  }

 private:
  enum class Stage : std::uint8_t { Open, Closed, Ended };

  /// After a failure bytes may be missing, so nothing more is allowed.
  template <class Work>
  void advance(Stage from, Stage to, const Work& work) {
    naming(location_, [&] {
      if (std::exchange(stage_, Stage::Ended) != from || getpid() != process_) {
        throw IoError("the upload has failed, has ended or belongs to another process", EBADF);
      }
      work();
      stage_ = to;
    });
  }

  Request request(std::string method, std::map<std::string, std::string> query,
                  const Buffer& body = {}) const {
    return {.method = std::move(method),
            .location = location_,
            .query = std::move(query),
            .headers = {{"content-type", "application/octet-stream"}},
            .body = body,
            .body_hash = service_.hash_of(body.bytes())};
  }

  std::size_t parts_sent() const { return etags_.size() + in_flight_.size(); }

  void append_bytes(Bytes bytes) {
    while (!bytes.empty()) {
      const std::size_t full = part_bytes(parts_sent());
      if (parts_sent() != 0) part_.reserve(full);
      const std::size_t count = std::min(bytes.size(), full - part_.size());
      part_.append(bytes.first(count));
      bytes = bytes.subspan(count);
      size_ += count;
      if (part_.size() == full) send_part();
    }
  }

  bool keep_for_put() {
    Buffer bytes = Buffer::copy_of(part_.bytes());
    if ((bytes_waiting += bytes.size()) > kMaxBytesWaiting) {
      bytes_waiting -= bytes.size();
      return false;
    }
    waiting_ = std::move(bytes);
    part_ = {};
    return true;
  }

  void send_part() {
    if (parts_sent() == kMaxParts) fail<LimitExceeded>("the file needs over {} parts", kMaxParts);
    if (upload_id_.empty()) start_upload();
    const std::size_t max_in_flight = divide_up(kMaxBytesInFlight, part_bytes(parts_sent()));
    while (in_flight_.size() >= max_in_flight) await_part();
    in_flight_.push_back(client_->start(
        request("PUT", {{"partNumber", std::to_string(parts_sent() + 1)}, {"uploadId", upload_id_}},
                std::exchange(part_, {}).freeze())));
  }

  void await_part() {
    const Answer answer = client_->wait(in_flight_.front());
    in_flight_.pop_front();
    etags_.emplace_back(answer.reply.header("etag"));
    if (etags_.back().empty()) throw IoError("the reply to uploading a part has no ETag", EPROTO);
  }

  void start_upload() {
    const Answer answer = client_->ask(request("POST", {{"uploads", ""}}));
    upload_id_ = parse_upload_id(as_text(answer.body.bytes()));
  }

  void complete_upload() {
    const Buffer body = Buffer::copy_of(bytes_of(completion_request(etags_)));
    Request completion = request("POST", {{"uploadId", upload_id_}}, body);
    completion.headers["content-type"] = "application/xml";
    // S3 sends its 200 before it knows the result.
    client_->ask(std::move(completion), {.is_sound = &is_completion});
    upload_id_.clear();
  }

  /// It has a deadline instead of heeding interruptions, which are a usual reason for it. Once an
  /// abort has failed, the storage's other sinks, which may be thousands, do not each wait for one.
  void abort_upload() noexcept {
    for (Pending& part : in_flight_) part.stop();
    if (service_.cannot_abort()) return;
    try {
      const auto deadline = std::chrono::steady_clock::now() + kAbortPatience;
      const Client client(client_->service(),
                          [&] { return std::chrono::steady_clock::now() > deadline; });
      const Request abort = request("DELETE", {{"uploadId", upload_id_}});
      client.ask(abort, {.also = {404}});
      // A part that S3 was still storing may survive the first abort, and be billed.
      if (!in_flight_.empty()) client.ask(abort, {.also = {404}});
    } catch (...) {
      service_.cannot_abort() = true;
    }
  }

  std::shared_ptr<const Client> client_;
  S3Service& service_;
  std::string location_;
  pid_t process_ = getpid();
  Stage stage_ = Stage::Open;
  std::uint64_t size_ = 0;

  MutableBuffer part_;
  /// The whole of a small, closed file.
  Buffer waiting_;
  /// Empty unless an upload is under way.
  std::string upload_id_;
  std::vector<std::string> etags_;
  std::deque<Pending> in_flight_;
};

}  // namespace

std::unique_ptr<ByteSink> make_s3_sink(std::shared_ptr<const Client> client, S3Service& service,
                                       std::string location) {
  return std::make_unique<S3Sink>(std::move(client), service, std::move(location));
}

}  // namespace lamella::remote
