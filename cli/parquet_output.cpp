#include "parquet_output.h"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>

#include "formats.h"
#include "lamella/write.h"

namespace lamella::cli {
namespace {

constexpr std::array kSignals = {SIGHUP, SIGINT, SIGTERM};

std::atomic<int> received_signal = 0;

/// Puts off the signals that end the process until it is destroyed.
class DeferredSignals {
 public:
  DeferredSignals() {
    install([](int signal) { received_signal = signal; });
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals() {
    install(SIG_DFL);
    if (received_signal != 0) std::raise(received_signal);
  }

 private:
  static void install(void (*handler)(int)) {
    for (const int signal : kSignals) {
      // One that the caller ignores, as nohup does, stays ignored.
      if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
    }
  }
};

}  // namespace

bool wants_parquet(const Request& request) {
  const bool is_sharded = request.write && request.write->max_rows_per_file;
  const bool is_parquet = extension_of(request.output_path) == ".parquet" ||
                          (is_sharded && !request.output_path.empty());
  if (is_parquet && request.format) throw Misuse("--format does not go with Parquet output");
  if (!is_parquet && request.write)
    throw Misuse("the flags for Parquet output need -o FILE.parquet");
  return is_parquet;
}

void write_parquet(Request request, Scan (*scan_for)(const Request&)) {
  WriteOptions options = request.write.value_or(WriteOptions());
  options.threads = request.how.threads;
  options.memory_limit = request.how.memory_limit;
  options.interrupted = request.how.interrupted = [] { return received_signal != 0; };
  const Scan rows = scan_for(request);
  {
    const DeferredSignals deferred;
    write(rows.batches(), request.output_path, options);
  }
  if (request.explain_after) std::fputs(to_string(rows.explain()).c_str(), stderr);
}

}  // namespace lamella::cli
