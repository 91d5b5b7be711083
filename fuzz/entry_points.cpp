#include "entry_points.h"

#include <algorithm>

#include "targets/targets.h"

// libFuzzer's own mutator, which the program that only replays inputs lacks.
extern "C" [[gnu::weak]] std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size,
                                                      std::size_t max_size);

namespace {

using namespace lamella::fuzz;

const Target* target = nullptr;

}  // namespace

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  constexpr std::string_view kFlag = "--target=";
  std::string_view name;
  for (const std::string_view word : std::span(*argv, *argc)) {
    if (word.starts_with(kFlag)) name = word.substr(kFlag.size());
  }
  target = &find_target(name);
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target->run_input({data, size});
  return 0;
}

/// Changes either the choices or the data, so that neither shifts into the other.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                    unsigned seed) {
  if (size <= kChoiceBytes || max_size <= kChoiceBytes)
    return LLVMFuzzerMutate(data, size, max_size);
  Choices choices({}, seed);
  if (choices.one_in(5)) {
    for (int left = choices.pick({1, 2, 8, 48}); left > 0; --left) {
      const std::size_t at = choices.below(kChoiceBytes);
      data[at] = choices.byte();
    }
    return size;
  }
  const std::span rest(data + kChoiceBytes, size - kChoiceBytes);
  if (!target->parts.empty() && !choices.one_in(6)) {
    const std::optional<Damaged> damaged = damage(lamella::as_text(rest), target->parts, choices);
    if (damaged && damaged->file.size() <= max_size - kChoiceBytes) {
      std::ranges::copy(damaged->file, rest.data());
      return kChoiceBytes + damaged->file.size();
    }
  }
  return kChoiceBytes + LLVMFuzzerMutate(rest.data(), rest.size(), max_size - kChoiceBytes);
}
