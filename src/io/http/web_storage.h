// Web servers, from which files can only be read.
#pragma once

#include <memory>

#include "io/http/client.h"
#include "io/storage.h"

namespace lamella::internal::io::http {

/// Opens files through a service, and throws Unsupported for all else.
class WebStorage : public Storage {
 public:
  explicit WebStorage(std::shared_ptr<Service> service) : client_(std::move(service)) {}

  OpenedFile open(const StoredFile& file, std::uint64_t tail_bytes) const override;

  bool can_list() const override { return false; }
  Listing list(const std::string& directory, bool is_recursive,
               const GoesOn& goes_on) const override;

  std::unique_ptr<ByteSink> create(const std::string& location) const final;
  std::unique_ptr<ByteSink> adopt(const StoredFile& staged,
                                  const std::string& location) const final;
  void remove(std::span<const std::string> locations) const final;
  std::unique_ptr<HeldFile> hold(const std::string& location) const final;

  std::vector<std::string> option_origins() const final {
    return client_.service()->options().origins;
  }

 private:
  Client client_;
};

}  // namespace lamella::internal::io::http
