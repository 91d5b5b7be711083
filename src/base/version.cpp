#include "lamella/version.h"

namespace lamella {

std::string_view version() noexcept { return LAMELLA_VERSION; }

}  // namespace lamella
