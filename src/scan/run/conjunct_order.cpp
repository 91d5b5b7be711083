#include "scan/run/conjunct_order.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace lamella::internal::scan {
namespace {

double guess_pass_rate(const FilterNode& node) {
  const expr::Predicate& predicate = *node.predicate;
  if (node.children.empty()) return predicate.test ? predicate.test->likely_pass_rate() : 0.5;
  const bool is_and = predicate.kind == expr::Predicate::Kind::And;
  double product = 1;
  for (const FilterNode& child : node.children) {
    product *= is_and ? guess_pass_rate(child) : 1 - guess_pass_rate(child);
  }
  return is_and ? product : 1 - product;
}

double nanoseconds_per_byte(codec::Codec codec) {
  switch (codec) {
    case codec::Codec::Uncompressed: return 0.2;
    case codec::Codec::Snappy:
    case codec::Codec::Lz4:
    case codec::Codec::Lz4Raw: return 0.6;
    case codec::Codec::Zstd: return 1.0;
    default: return 2.5;
  }
}

}  // namespace

void ConjunctOrder::Ratio::add(double more_part, double more_whole) {
  constexpr double kRowsRemembered = 1 << 20;
  const double weight = whole > kRowsRemembered ? kRowsRemembered / whole : 1;
  part = (part * weight) + more_part;
  whole = (whole * weight) + more_whole;
}

/// A conjunct that has only run behind selective ones has shown just a lower bound on what it would
/// cost in front. Taking that at its word gets it tried there, and then it is measured.
double ConjunctOrder::Estimate::rank() const {
  const double seconds =
      dense_seconds.value_or(std::max(guessed_seconds, sparse_seconds.value_or(0)));
  return seconds / (1.001 - pass_rate.value_or(guessed_pass_rate));
}

ConjunctOrder::ConjunctOrder(const FileSpec& spec)
    : spec_(spec), estimates_(spec.conjuncts.size()) {
  for (std::size_t i = 0; i < estimates_.size(); ++i) {
    estimates_[i].guessed_pass_rate = guess_pass_rate(spec.conjuncts[i].root);
  }
}

void ConjunctOrder::guess(std::size_t conjunct, std::span<const format::ColumnChunk* const> chunks,
                          std::uint64_t row_count) {
  constexpr double kCodeNanoseconds = 0.2;
  constexpr double kArrayNanoseconds = 5;
  double nanoseconds = 0;
  for (const format::ColumnChunk* chunk : chunks) {
    nanoseconds += static_cast<double>(chunk->uncompressed_bytes) *
                   nanoseconds_per_byte(chunk->codec) / static_cast<double>(row_count);
  }
  const bool on_codes = std::ranges::all_of(chunks, &format::ColumnChunk::all_dictionary_coded);
  for (const std::size_t test : spec_.conjuncts[conjunct].tests) {
    const filter::ValueTest* values = spec_.tests[test].test;
    if (values != nullptr)
      nanoseconds += on_codes ? kCodeNanoseconds : values->nanoseconds_per_value();
  }
  if (spec_.conjuncts[conjunct].root.predicate->kind == expr::Predicate::Kind::General) {
    nanoseconds += kArrayNanoseconds;
  }

  const std::scoped_lock lock(mutex_);
  if (!std::exchange(estimates_[conjunct].has_guess, true)) {
    estimates_[conjunct].guessed_seconds = nanoseconds * 1e-9;
  }
}

void ConjunctOrder::record(std::size_t conjunct, const Trial& trial) {
  const std::scoped_lock lock(mutex_);
  Estimate& estimate = estimates_[conjunct];
  estimate.pass_rate.add(static_cast<double>(trial.rows_out), static_cast<double>(trial.rows_in));
  (trial.rows_in * 2 > trial.slice_rows ? estimate.dense_seconds : estimate.sparse_seconds)
      .add(trial.seconds, static_cast<double>(trial.slice_rows));
}

std::vector<std::size_t> ConjunctOrder::current() const {
  std::vector<std::size_t> order(estimates_.size());
  std::iota(order.begin(), order.end(), 0);
  const std::scoped_lock lock(mutex_);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::pair(spec_.conjuncts[i].may_fail ? HUGE_VAL : estimates_[i].rank(), i);
  });
  return order;
}

double ConjunctOrder::pass_rate(std::size_t conjunct) const {
  const std::scoped_lock lock(mutex_);
  return estimates_[conjunct].pass_rate.value_or(estimates_[conjunct].guessed_pass_rate);
}

}  // namespace lamella::internal::scan
