#include "io/http/libraries.h"

#include <openssl/opensslv.h>

#include "base/fail.h"

namespace lamella::internal::io::http {

Curl::Curl() : SharedLibrary("remote storage", "libcurl", 4) {
  const decltype(&curl_global_init) global_init = find("curl_global_init");
  if (global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw IoError("cannot initialize libcurl");
}

Crypto::Crypto() : SharedLibrary("remote storage", "libcrypto", OPENSSL_SHLIB_VERSION) {}

const Curl& curl() {
  static const Curl api;
  return api;
}

const Crypto& crypto() {
  static const Crypto api;
  return api;
}

}  // namespace lamella::internal::io::http
