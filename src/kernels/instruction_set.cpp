#include "kernels/vector_kernels.h"

namespace lamella::kernels {

constinit VectorKernels vector_kernels{};

}  // namespace lamella::kernels
