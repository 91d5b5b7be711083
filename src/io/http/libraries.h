// The functions of libcurl and OpenSSL that remote storage calls, loaded on first use.
#pragma once

#include <curl/curl.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>

#include "base/shared_library.h"

namespace lamella::internal::io::http {

struct Curl : SharedLibrary {
  Curl();

  decltype(&curl_easy_init) easy_init = find("curl_easy_init");
  decltype(&curl_easy_cleanup) easy_cleanup = find("curl_easy_cleanup");
  decltype(&curl_easy_setopt) easy_setopt = find("curl_easy_setopt");
  decltype(&curl_easy_getinfo) easy_getinfo = find("curl_easy_getinfo");
  decltype(&curl_easy_strerror) easy_strerror = find("curl_easy_strerror");
  decltype(&curl_multi_init) multi_init = find("curl_multi_init");
  decltype(&curl_multi_cleanup) multi_cleanup = find("curl_multi_cleanup");
  decltype(&curl_multi_setopt) multi_setopt = find("curl_multi_setopt");
  decltype(&curl_multi_add_handle) multi_add_handle = find("curl_multi_add_handle");
  decltype(&curl_multi_remove_handle) multi_remove_handle = find("curl_multi_remove_handle");
  decltype(&curl_multi_socket_action) multi_socket_action = find("curl_multi_socket_action");
  decltype(&curl_multi_info_read) multi_info_read = find("curl_multi_info_read");
  decltype(&curl_multi_timeout) multi_timeout = find("curl_multi_timeout");
  decltype(&curl_slist_append) slist_append = find("curl_slist_append");
  decltype(&curl_slist_free_all) slist_free_all = find("curl_slist_free_all");
  decltype(&curl_url) url = find("curl_url");
  decltype(&curl_url_cleanup) url_cleanup = find("curl_url_cleanup");
  decltype(&curl_url_set) url_set = find("curl_url_set");
  decltype(&curl_url_get) url_get = find("curl_url_get");
  decltype(&curl_getdate) getdate = find("curl_getdate");
  decltype(&curl_free) free = find("curl_free");
};

struct Crypto : SharedLibrary {
  Crypto();

  decltype(&EVP_md5) md5 = find("EVP_md5");
  decltype(&EVP_sha1) sha1 = find("EVP_sha1");
  decltype(&EVP_sha256) sha256 = find("EVP_sha256");
  decltype(&EVP_Digest) digest = find("EVP_Digest");
  decltype(&HMAC) hmac = find("HMAC");
  decltype(&EVP_MD_CTX_new) new_context = find("EVP_MD_CTX_new");
  decltype(&EVP_MD_CTX_free) free_context = find("EVP_MD_CTX_free");
  decltype(&EVP_DigestInit_ex) digest_init = find("EVP_DigestInit_ex");
  decltype(&EVP_DigestUpdate) digest_update = find("EVP_DigestUpdate");
  decltype(&EVP_DigestFinal_ex) digest_final = find("EVP_DigestFinal_ex");
  decltype(&EVP_DigestSignInit) sign_init = find("EVP_DigestSignInit");
  decltype(&EVP_DigestSign) sign = find("EVP_DigestSign");
  decltype(&BIO_new_mem_buf) new_memory_input = find("BIO_new_mem_buf");
  decltype(&BIO_free) free_input = find("BIO_free");
  decltype(&PEM_read_bio_PrivateKey) read_private_key = find("PEM_read_bio_PrivateKey");
  decltype(&EVP_PKEY_free) free_key = find("EVP_PKEY_free");
};

/// Returns libcurl's functions. Throws Unsupported if it is not installed.
const Curl& curl();
/// Returns libcrypto's functions. Throws Unsupported if it is not installed.
const Crypto& crypto();

}  // namespace lamella::internal::io::http
