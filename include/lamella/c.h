// The C API, for C and for languages that call it, such as Rust, Go, R and Java. Rows cross as
// Arrow C streams, and options go by the names that the manual gives them.
//
//     lamella_options* options = lamella_options_new();
//     lamella_options_set_text(options, "where", "fare > 50");
//     struct ArrowArrayStream rows;
//     lamella_error* error = lamella_scan_path("trips.parquet", options, &rows);
//     if (!error) error = lamella_write(&rows, "costly.parquet", NULL, NULL);
//     if (error) fprintf(stderr, "%s\n", lamella_error_message(error));
//     lamella_error_free(error);
//     lamella_options_free(options);
//
// A function that can fail returns NULL or an error, which the caller frees. After a failure there
// is nothing else to free. Strings end in a zero byte, and all arguments are copied before the call
// returns. Wherever `options` is const, it may be NULL. Each `_free` function accepts NULL.
#pragma once

#include <stddef.h>  // NOLINT(modernize-deprecated-headers)
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#include "lamella/arrow_abi.h"

#pragma GCC visibility push(default)
#ifdef __cplusplus
#define LAMELLA_NOEXCEPT noexcept
extern "C" {
#else
#define LAMELLA_NOEXCEPT
#endif

/// Returns the library's version, as "major.minor.patch".
const char* lamella_version(void) LAMELLA_NOEXCEPT;

// Errors

typedef struct lamella_error lamella_error;

/// Each kind but the last two stands for the C++ exception of that name in error.h.
typedef enum lamella_error_kind {
  LAMELLA_INVALID_ARGUMENT = 1,
  LAMELLA_CORRUPT_DATA = 2,
  LAMELLA_UNSUPPORTED = 3,
  LAMELLA_IO_ERROR = 4,
  LAMELLA_LIMIT_EXCEEDED = 5,
  LAMELLA_CANCELLED = 6,
  LAMELLA_CONFLICT = 7,
  LAMELLA_OUT_OF_MEMORY = 8,
  LAMELLA_OTHER_ERROR = 9
} lamella_error_kind;

/// Where a failure happened. What is unknown is an empty string or -1.
typedef struct lamella_place {
  const char* file;
  const char* column;
  int64_t row_group;
  int64_t page;
} lamella_place;

lamella_error_kind lamella_error_get_kind(const lamella_error* error) LAMELLA_NOEXCEPT;
/// Returns the place followed by the reason. The text lives as long as the error.
const char* lamella_error_message(const lamella_error* error) LAMELLA_NOEXCEPT;
/// Returns the place, whose strings live as long as the error.
lamella_place lamella_error_place(const lamella_error* error) LAMELLA_NOEXCEPT;
/// Returns the `errno` value behind a LAMELLA_IO_ERROR, or 0.
int lamella_error_errno(const lamella_error* error) LAMELLA_NOEXCEPT;
void lamella_error_free(lamella_error* error) LAMELLA_NOEXCEPT;

// Cancellation

/// A flag that stops every call and stream whose options had it. They then fail with
/// LAMELLA_CANCELLED.
typedef struct lamella_cancellation lamella_cancellation;

/// Returns NULL if memory has run out.
lamella_cancellation* lamella_cancellation_new(void) LAMELLA_NOEXCEPT;
/// Sets the flag for good. Any thread may call this, and so may a signal handler.
void lamella_cancel(lamella_cancellation* cancellation) LAMELLA_NOEXCEPT;
/// The flag may be freed while it is still in use.
void lamella_cancellation_free(lamella_cancellation* cancellation) LAMELLA_NOEXCEPT;

// Options

/// Options by name. Setting one cannot fail: the call that takes the options reports a name that it
/// does not know, or a value that does not fit. A later value for a name replaces an earlier one.
/// Several threads may use the options at once while none changes them.
///
/// The members of `storage_options` and `limits` have names such as "storage_options.endpoint" and
/// "limits.page_bytes". A scan also takes "columns", "where", "offset" and "limit".
typedef struct lamella_options lamella_options;

/// Never returns NULL. If memory has run out, the call that takes the options says so.
lamella_options* lamella_options_new(void) LAMELLA_NOEXCEPT;
void lamella_options_free(lamella_options* options) LAMELLA_NOEXCEPT;

/// Sets a text, a path or a choice.
void lamella_options_set_text(lamella_options* options, const char* name,
                              const char* value) LAMELLA_NOEXCEPT;
/// Sets a count, a size in bytes, a number of seconds, or a switch by 0 or 1.
void lamella_options_set_integer(lamella_options* options, const char* name,
                                 int64_t value) LAMELLA_NOEXCEPT;
/// Sets a list, such as "columns" or "sort_by".
void lamella_options_set_list(lamella_options* options, const char* name, const char* const* items,
                              size_t count) LAMELLA_NOEXCEPT;
/// Sets a mapping, such as "metadata". The values of "partition_types" are the names of SQL types.
void lamella_options_set_pairs(lamella_options* options, const char* name, const char* const* keys,
                               const char* const* values, size_t count) LAMELLA_NOEXCEPT;
/// Sets a schema, which it takes over and releases.
void lamella_options_set_schema(lamella_options* options, const char* name,
                                struct ArrowSchema* schema) LAMELLA_NOEXCEPT;

// Each of these adds the value for the next question mark of "where" or of a statement. The values
// cannot be removed, so options that have any serve one filter or statement.

/// Text that is compared with a date, a decimal or another type is parsed as that. NULL is null.
void lamella_options_add_text(lamella_options* options, const char* value) LAMELLA_NOEXCEPT;
void lamella_options_add_integer(lamella_options* options, int64_t value) LAMELLA_NOEXCEPT;
void lamella_options_add_double(lamella_options* options, double value) LAMELLA_NOEXCEPT;
/// Adds the values of a stream's only column as the list for `IN ?`, and releases the stream.
void lamella_options_add_list(lamella_options* options,
                              struct ArrowArrayStream* values) LAMELLA_NOEXCEPT;

void lamella_options_set_cancellation(lamella_options* options,
                                      const lamella_cancellation* cancellation) LAMELLA_NOEXCEPT;
/// Sets the function that hears of what is suspect but no error, such as a damaged file that was
/// skipped. `context` must outlive the datasets and streams that are made with these options.
void lamella_options_set_warn(lamella_options* options,
                              void (*warn)(void* context, const char* message),
                              void* context) LAMELLA_NOEXCEPT;

// Encryption. The text option "keys" is the path of a file of keys, and "aad_prefix" is text too. A
// write's "encrypt" is "none", a key's id or a JSON object, as for the command's --encrypt. Each of
// the next two functions takes the place of "keys".

/// Adds a key of 16, 24 or 32 bytes, which is copied.
void lamella_options_add_key(lamella_options* options, const char* id, const uint8_t* key,
                             size_t size) LAMELLA_NOEXCEPT;
/// Sets the function that finds the key for a file's key metadata, on any thread. It writes the key
/// to `key`, which has room for 32 bytes, and returns its size, or 0 if it has no such key.
/// `context` must outlive the datasets and streams that are made with these options.
void lamella_options_set_key_function(lamella_options* options,
                                      size_t (*find)(void* context, const uint8_t* metadata,
                                                     size_t metadata_size, uint8_t* key),
                                      void* context) LAMELLA_NOEXCEPT;

// Reading. A stream in `out` is the caller's to release, and may outlive its dataset and options.

/// A table whose footers have been read, for any number of scans. Safe to share between threads.
typedef struct lamella_dataset lamella_dataset;

/// Opens the paths as one table. Each is a file, a directory, a glob or a URL. The dataset's scans
/// inherit the read options.
lamella_error* lamella_open(const char* const* paths, size_t count, const lamella_options* options,
                            lamella_dataset** out) LAMELLA_NOEXCEPT;
void lamella_dataset_free(lamella_dataset* dataset) LAMELLA_NOEXCEPT;
lamella_error* lamella_dataset_schema(const lamella_dataset* dataset,
                                      struct ArrowSchema* out) LAMELLA_NOEXCEPT;

/// Starts a scan of an open table.
lamella_error* lamella_scan(const lamella_dataset* dataset, const lamella_options* options,
                            struct ArrowArrayStream* out) LAMELLA_NOEXCEPT;
/// Starts a scan of a path, and opens no file whose partition the filter rules out.
lamella_error* lamella_scan_path(const char* path, const lamella_options* options,
                                 struct ArrowArrayStream* out) LAMELLA_NOEXCEPT;
/// Counts the rows of a scan, and reads only what its filter needs.
lamella_error* lamella_count(const lamella_dataset* dataset, const lamella_options* options,
                             uint64_t* out) LAMELLA_NOEXCEPT;
/// Starts a SELECT statement over one table, such as `SELECT count(*) FROM 'sales/'`.
lamella_error* lamella_query(const char* statement, const lamella_options* options,
                             struct ArrowArrayStream* out) LAMELLA_NOEXCEPT;

/// Returns the error that made `get_next` fail, which Arrow's interface gives only as an `errno`
/// value and a text. Returns NULL if the stream has not failed, or is not from this library.
lamella_error* lamella_stream_error(const struct ArrowArrayStream* stream) LAMELLA_NOEXCEPT;

// Writing

typedef struct lamella_write_result {
  uint64_t file_count;
  uint64_t rows;
  uint64_t bytes;
  uint64_t removed_file_count;
  uint64_t removed_rows;
} lamella_write_result;

/// Writes a stream from any library as Parquet, and releases it even on failure. The files appear
/// only once all are complete. `out` may be NULL.
lamella_error* lamella_write(struct ArrowArrayStream* rows, const char* destination,
                             const lamella_options* options,
                             lamella_write_result* out) LAMELLA_NOEXCEPT;

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
