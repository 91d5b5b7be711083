// The Arrow types of Parquet's primitive columns, as pyarrow maps them.
#pragma once

#include <optional>

#include "format/schema_element.h"

namespace lamella {

/// The type of the stored values, whatever they mean.
Type physical_arrow_type(const SchemaElement& leaf);

/// The type that the leaf's annotation asks for. Nothing if we do not know the annotation or it
/// does not fit the physical type.
std::optional<Type> annotated_arrow_type(const SchemaElement& leaf);

/// The extension name and metadata that the annotation of a leaf or group stands for, if any.
Metadata extension_metadata(const LogicalType& logical);

}  // namespace lamella
