// Each *_avx2.cpp file enters its kernels in the table. Call these only on a CPU that has AVX2.
#pragma once

#include "kernels/vector_kernels.h"

namespace lamella::kernels::avx2 {

void add_bitmap_kernels(VectorKernels& table);
void add_pext_kernels(VectorKernels& table);
void add_compact_kernels(VectorKernels& table);
void add_compare_kernels(VectorKernels& table);
void add_dictionary_kernels(VectorKernels& table);
void add_streaming_kernels(VectorKernels& table);
void add_huffman_kernels(VectorKernels& table);
void add_min_max_kernels(VectorKernels& table);
void add_pack_kernels(VectorKernels& table);
void add_reshape_kernels(VectorKernels& table);
void add_snappy_kernels(VectorKernels& table);
void add_text_kernels(VectorKernels& table);
void add_unpack_kernels(VectorKernels& table);
void add_zstd_kernels(VectorKernels& table);

}  // namespace lamella::kernels::avx2
