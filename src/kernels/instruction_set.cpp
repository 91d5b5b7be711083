#include "kernels/instruction_set.h"

#include <cassert>
#include <cstdlib>

#include "kernels/vector_kernels.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace lamella::kernels {

constinit VectorKernels vector_kernels{};

namespace {

#ifdef __x86_64__
bool has_avx2() {
  __builtin_cpu_init();  // this may run before the runtime's own initializers
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2");
}

struct CpuModel {
  unsigned family;
  unsigned model;
};

CpuModel cpu_model() {
  unsigned signature = 0;
  unsigned unused = 0;
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  return {((signature >> 8) & 0xF) + ((signature >> 20) & 0xFF),
          ((signature >> 4) & 0xF) | ((signature >> 12) & 0xF0)};
}

/// Before Zen 3, AMD's and Hygon's CPUs run PEXT and PDEP in microcode, a mask bit at a time.
bool has_fast_pext(CpuModel cpu) { return cpu.family < 0x15 || cpu.family > 0x18; }

/// A core of Intel's Skylake and Cascade Lake servers streams 6 GB/s past the cache, but writes
/// nearly 9 through it if it prefetches.
bool has_fast_streaming(CpuModel cpu) { return cpu.family != 6 || cpu.model != 0x55; }

VectorKernels avx2_kernels() {
  VectorKernels table{};
  avx2::add_alp_kernels(table);
  avx2::add_bitmap_kernels(table);
  if (has_fast_pext(cpu_model())) avx2::add_pext_kernels(table);
  avx2::add_compact_kernels(table);
  avx2::add_compare_kernels(table);
  avx2::add_dictionary_kernels(table);
  if (has_fast_streaming(cpu_model())) avx2::add_streaming_kernels(table);
  avx2::add_huffman_kernels(table);
  avx2::add_min_max_kernels(table);
  avx2::add_pack_kernels(table);
  avx2::add_reshape_kernels(table);
  avx2::add_snappy_kernels(table);
  avx2::add_text_kernels(table);
  avx2::add_unpack_kernels(table);
  avx2::add_zstd_kernels(table);
  return table;
}
#endif

#ifdef __aarch64__
VectorKernels neon_kernels() {
  VectorKernels table{};
  neon::add_bitmap_kernels(table);
  neon::add_compact_kernels(table);
  neon::add_compare_kernels(table);
  neon::add_dictionary_kernels(table);
  neon::add_min_max_kernels(table);
  neon::add_reshape_kernels(table);
  neon::add_text_kernels(table);
  neon::add_unpack_kernels(table);
  return table;
}
#endif

InstructionSet install(InstructionSet set) {
  vector_kernels = {};
#ifdef __x86_64__
  if (set == InstructionSet::Avx2) vector_kernels = avx2_kernels();
#elif defined(__aarch64__)
  if (set == InstructionSet::Neon) vector_kernels = neon_kernels();
#endif
  return set;
}

InstructionSet active = [] {
  const char* name = std::getenv("LAMELLA_SIMD");
  return install(choose_instruction_set(name == nullptr ? "" : name));
}();

}  // namespace

std::string_view name_of(InstructionSet set) {
  switch (set) {
    case InstructionSet::Avx2: return "avx2";
    case InstructionSet::Neon: return "neon";
    default: return "portable";
  }
}

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets = {InstructionSet::Portable};
#ifdef __x86_64__
  if (has_avx2()) sets.push_back(InstructionSet::Avx2);
#elif defined(__aarch64__)
  sets.push_back(InstructionSet::Neon);
#endif
  return sets;
}

InstructionSet choose_instruction_set(std::string_view name) {
  const std::vector<InstructionSet> supported = supported_instruction_sets();
  for (const InstructionSet set : supported) {
    if (name_of(set) == name) return set;
  }
  return supported.back();
}

InstructionSet active_instruction_set() { return active; }

void use_instruction_set(InstructionSet set) {
  assert(choose_instruction_set(name_of(set)) == set);
  active = install(set);
}

}  // namespace lamella::kernels
