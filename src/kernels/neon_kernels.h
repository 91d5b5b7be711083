// Each *_neon.cpp file enters its kernels in the table. Every aarch64 CPU has NEON.
#pragma once

#include "kernels/vector_kernels.h"

namespace lamella::kernels::neon {

void add_bitmap_kernels(VectorKernels& table);
void add_compact_kernels(VectorKernels& table);
void add_compare_kernels(VectorKernels& table);
void add_dictionary_kernels(VectorKernels& table);
void add_min_max_kernels(VectorKernels& table);
void add_reshape_kernels(VectorKernels& table);
void add_text_kernels(VectorKernels& table);
void add_unpack_kernels(VectorKernels& table);

}  // namespace lamella::kernels::neon
