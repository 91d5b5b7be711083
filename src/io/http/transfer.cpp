#include "io/http/transfer.h"

#include <fcntl.h>

#include <cerrno>
#include <new>
#include <utility>

#include "base/ascii.h"
#include "base/fail.h"
#include "io/http/libraries.h"

namespace lamella::internal::io::http {
namespace {

/// libcurl allocates this for every request, and a larger one would often be fresh memory.
constexpr long kReceiveBufferBytes = 64 << 10;
constexpr long kSendBufferBytes = 512 << 10;
/// A metadata service that exists accepts a connection at once.
constexpr long kMetadataConnectMilliseconds = 1000;
constexpr std::size_t kMaxHeaderBytes = 256 << 10;

/// Whether the same request might succeed next time.
bool may_pass(CURLcode result) {
  switch (result) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_SEND_FAIL_REWIND:
    case CURLE_RECV_ERROR: return true;
    default: return false;
  }
}

int close_on_exec(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  return CURL_SOCKOPT_OK;
}

}  // namespace

Transfer::Transfer(CURLM* multi, Call& call)
    : multi_(multi),
      call_(call),
      request_(call.begin()),
      header_lines_(nullptr, curl().slist_free_all),
      handle_(curl().easy_init(), curl().easy_cleanup) {
  if (!handle_) throw std::bad_alloc();
  configure_connection();
  configure_request();
  reply_.sent_at = moved_at_;
  if (curl().multi_add_handle(multi_, handle()) != CURLM_OK) throw std::bad_alloc();
}

Transfer::~Transfer() { curl().multi_remove_handle(multi_, handle()); }

template <class Value>
void Transfer::set(CURLoption option, Value value) {
  const CURLcode result = curl().easy_setopt(handle(), option, value);
  if (result == CURLE_OK) return;
  fail<IoError>("libcurl refuses option {}: {}", static_cast<int>(option),
                curl().easy_strerror(result));
}

template <class Value>
Value Transfer::get(CURLINFO info) const {
  Value value{};
  curl().easy_getinfo(handle(), info, &value);
  return value;
}

void Transfer::configure_connection() {
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, error_text_.data());
  // HTTP/2 would put every request on one connection, and stores limit each connection's rate.
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
  set(CURLOPT_UPLOAD_BUFFERSIZE, kSendBufferBytes);
  set(CURLOPT_SOCKOPTFUNCTION, &close_on_exec);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
  // Or else abandoning a request would wait for its name lookup. An older library may refuse.
  curl().easy_setopt(handle(), CURLOPT_QUICK_EXIT, 1L);
#endif
  if (request_.is_for_this_machine) {
    set(CURLOPT_NOPROXY, "*");
    set(CURLOPT_CONNECTTIMEOUT_MS, kMetadataConnectMilliseconds);
  }
  if (const std::string& ca_file = call_.options().ca_file; !ca_file.empty()) {
    set(CURLOPT_CAINFO, ca_file.c_str());
    // With a directory too, libcurl would trust more, and parse the file for every connection.
    curl().easy_setopt(handle(), CURLOPT_CAPATH, nullptr);
  }
}

void Transfer::configure_request() {
  set(CURLOPT_URL, request_.url.text().c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_USERAGENT, "lamella");
  set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  if (request_.method == "HEAD") set(CURLOPT_NOBODY, 1L);
  if (request_.method == "PUT" || request_.method == "POST") {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.size() == 0 ? "" : request_.body.as<char>());
    add_header("expect:");  // Saves the round trip of "100 Continue".
  }

  add_header("accept-encoding: identity");
  for (const auto& [name, value] : request_.headers) {
    check_header(name, value);
    add_header(value.empty() ? name + ";" : name + ": " + value);
  }
  set(CURLOPT_HTTPHEADER, header_lines_.get());

  set(CURLOPT_HEADERFUNCTION, &receive<&Transfer::take_header>);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &receive<&Transfer::take_body>);
  set(CURLOPT_WRITEDATA, this);
}

void Transfer::add_header(const std::string& line) {
  curl_slist* first = curl().slist_append(header_lines_.get(), line.c_str());
  if (first == nullptr) throw std::bad_alloc();
  if (!header_lines_) header_lines_.reset(first);
}

template <bool (Transfer::*take)(std::string_view)>
std::size_t Transfer::receive(char* data, std::size_t, std::size_t size, void* self) noexcept {
  Transfer& transfer = *static_cast<Transfer*>(self);
  transfer.bytes_received_ += size;
  try {
    if ((transfer.*take)({data, size})) return size;
    transfer.has_enough_ = true;
  } catch (...) {
    transfer.thrown_ = std::current_exception();
  }
  return size + 1;  // Any other count ends the transfer.
}

bool Transfer::take_header(std::string_view line) {
  header_bytes_ += line.size();
  if (header_bytes_ > kMaxHeaderBytes) throw IoError("the reply's headers are too long", EPROTO);
  if (is_in_body_) return true;  // A trailer.
  if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    reply_.headers[to_lower(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
  }
  if (!trimmed(line).empty()) return true;

  const auto status = static_cast<int>(get<long>(CURLINFO_RESPONSE_CODE));
  if (status < 200) {
    reply_.headers.clear();
    return true;
  }
  reply_.status = status;
  is_in_body_ = true;
  return call_.take_head(reply_);
}

bool Transfer::take_body(std::string_view bytes) {
  if (!is_in_body_) throw IoError("the reply is not HTTP", EPROTO);
  return call_.take_body(bytes_of(bytes));
}

Seconds Transfer::silence(std::chrono::steady_clock::time_point now) {
  const std::uint64_t moved = bytes_received_ + get<curl_off_t>(CURLINFO_SIZE_UPLOAD_T);
  if (moved != bytes_moved_) {
    bytes_moved_ = moved;
    moved_at_ = now;
  }
  return now - moved_at_;
}

bool Transfer::has_stalled(std::chrono::steady_clock::time_point now) {
  return silence(now).count() > call_.options().timeout_seconds;
}

bool Transfer::is_in_grace(std::chrono::steady_clock::time_point now) {
  return silence(now) < call_.grace() &&
         std::cmp_greater_equal(get<curl_off_t>(CURLINFO_SIZE_UPLOAD_T), request_.body.size());
}

Outcome Transfer::conclude(CURLcode result) {
  if (thrown_) std::rethrow_exception(thrown_);
  if (const char* url = get<const char*>(CURLINFO_REDIRECT_URL)) reply_.redirect = url;
  reply_.retry_after_seconds = static_cast<double>(get<curl_off_t>(CURLINFO_RETRY_AFTER));
  const curl_off_t microseconds =
      get<curl_off_t>(CURLINFO_STARTTRANSFER_TIME_T) - get<curl_off_t>(CURLINFO_PRETRANSFER_TIME_T);
  reply_.latency_seconds = static_cast<double>(microseconds) / 1e6;

  Outcome outcome{.reply = std::move(reply_)};
  if (has_enough_ || (result == CURLE_OK && is_in_body_)) return outcome;
  if (result == CURLE_OK) result = CURLE_GOT_NOTHING;  // It ended within the headers.
  Failure failure{.code = EIO, .may_pass = may_pass(result) && !request_.is_for_this_machine};
  if (result == CURLE_OPERATION_TIMEDOUT) {
    failure.reason = fmt::format("no progress for {} s", call_.options().timeout_seconds);
    failure.code = ETIMEDOUT;
  } else {
    // libcurl quotes a proxy that it cannot parse, password included.
    const std::string_view detail = error_text_.data();
    const bool is_shown = !detail.empty() && detail.find('@') == std::string_view::npos;
    failure.reason = is_shown ? detail : curl().easy_strerror(result);
  }
  outcome.failure = std::move(failure);
  return outcome;
}

}  // namespace lamella::internal::io::http
