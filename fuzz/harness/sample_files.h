// Valid tables of any type, and valid files of them in any layout.
#pragma once

#include <cstddef>
#include <string>

#include "harness/choices.h"
#include "lamella/lamella.h"

namespace lamella::fuzz {

/// Values that rise, repeat or scatter, up to the ends of their type; with offsets and junk under
/// nulls, as Arrow allows.
Array choose_array(const Field& field, std::size_t length, Choices& choices);

/// Up to four columns, nested up to three deep, of types that a file gives back as they were.
Batch choose_table(std::size_t row_count, Choices& choices);

/// Options that suit the table.
WriteOptions choose_write_options(const Batch& table, Choices& choices);

/// The bytes of the file. The writer gets the rows in two batches.
std::string file_of(const Batch& table, const WriteOptions& options);

}  // namespace lamella::fuzz
