// One HTTP request on the wire: libcurl's easy handle.
#pragma once

#include <curl/curl.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>

#include "io/http/call.h"

namespace lamella::internal::io::http {

/// One attempt of a call. Only the event loop uses it.
class Transfer {
 public:
  /// Joins `multi` until it is destroyed. `call` outlives it.
  Transfer(CURLM* multi, Call& call);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  CURL* handle() const { return handle_.get(); }
  std::uint64_t bytes_received() const { return bytes_received_; }

  /// Returns whether no byte has moved for longer than the call allows. Call it often.
  bool has_stalled(std::chrono::steady_clock::time_point now);
  /// Returns whether the request has left whole, and a byte has moved within the call's grace.
  bool is_in_grace(std::chrono::steady_clock::time_point now);
  /// Returns the attempt's outcome, given libcurl's result. Throws what the call threw meanwhile.
  Outcome conclude(CURLcode result);

 private:
  template <class Value>
  void set(CURLoption option, Value value);
  template <class Value>
  Value get(CURLINFO info) const;

  void configure_connection();
  void configure_request();
  void add_header(const std::string& line);

  Seconds silence(std::chrono::steady_clock::time_point now);

  bool take_header(std::string_view line);
  bool take_body(std::string_view bytes);
  /// Calls one of those two for libcurl, through which no exception may pass.
  template <bool (Transfer::*take)(std::string_view)>
  static std::size_t receive(char* data, std::size_t, std::size_t size, void* self) noexcept;

  CURLM* multi_;
  Call& call_;
  HttpRequest request_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> header_lines_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_;

  HttpReply reply_;
  std::size_t header_bytes_ = 0;
  bool is_in_body_ = false;
  bool has_enough_ = false;
  std::exception_ptr thrown_;

  std::uint64_t bytes_received_ = 0;
  std::uint64_t bytes_moved_ = 0;
  std::chrono::steady_clock::time_point moved_at_ = std::chrono::steady_clock::now();
};

}  // namespace lamella::internal::io::http
