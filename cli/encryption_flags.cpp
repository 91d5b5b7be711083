// The flags for encrypted files. None takes a key, since other users can read a command line.
#include "flags.h"
#include "lamella/encryption.h"

namespace lamella::cli {

FlagGroup key_flags() {
  return {"Encrypted files",
          {{"--keys", "PATH", R"(A JSON file of keys, as {"ID": "KEY IN HEXADECIMAL OR BASE64"})",
            [](Text value, Request& request) { request.how.keys = Keys::from_file(value); }},
           {"--aad-prefix", "TEXT", "The AAD prefix that the files must have",
            [](Text value, Request& request) { request.how.aad_prefix = value; }}}};
}

Flag encrypt_flag() {
  const auto apply = [](Text value, Request& request) {
    try {
      request.write.encrypt = parse_encrypt(value);
    } catch (const InvalidArgument& error) {
      throw Misuse(error.reason());
    }
  };
  return {"--encrypt", "ID",
          R"(Encrypt with this key of --keys, or as in {"footer": ID, "columns": {NAME: ID}}; )"
          "none writes plaintext",
          apply};
}

}  // namespace lamella::cli
