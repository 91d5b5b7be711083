// Stands in for libFuzzer under any compiler: lamella_fuzz --target=NAME FILE... runs each input.
#include "entry_points.h"
#include "harness/checks.h"

int main(int argc, char** argv) {
  LLVMFuzzerInitialize(&argc, &argv);
  for (const std::string_view word : std::span(argv + 1, argc - 1)) {
    if (word.starts_with('-')) continue;
    const std::string input = lamella::fuzz::read_whole_file(std::string(word));
    LLVMFuzzerTestOneInput(lamella::bytes_of(input).data(), input.size());
  }
}
