// Small changes of the kinds that break parsers.
#pragma once

#include <string>

#include "harness/choices.h"
#include "harness/thrift_tree.h"

namespace lamella::fuzz {

/// Flips a bit, plants an extreme integer or varint, or drops or repeats some bytes.
void edit_bytes(std::string& bytes, Choices& choices);

/// Changes a value, or drops, repeats, moves or adds a field or an element.
void edit_tree(ThriftTree& tree, Choices& choices);

}  // namespace lamella::fuzz
