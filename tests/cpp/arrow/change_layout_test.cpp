#include "arrow/change_layout.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arrow/combine.h"
#include "arrow/sample_arrays.h"
#include "lamella/convert.h"

namespace lamella {
namespace {

/// Nine sevens, from one entry.
Array coded_sevens() {
  const Array sevens = samples::fixed<int>({TypeId::Int32}, {7, 7, 7, 7, 7, 7, 7, 7, 7});
  return dictionary_encode(sevens,
                           std::make_shared<const Type>(samples::dictionary_of(sevens.type())));
}

TEST(LookUpEntries, reads_nothing_past_imported_entries) {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  auto* pages = static_cast<std::uint8_t*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
  store<int>(pages + page - 4, 8);
  ArrayData coded = coded_sevens().data();
  ArrayData entries = coded.children[0].data();
  entries.values = Buffer(nullptr, {pages + page - 4, 4});
  coded.children[0] = make_array(entries);
  EXPECT_EQ(look_up_entries(make_array(coded)).values<int>()[8], 8);
  munmap(pages, 2 * page);
}

TEST(DictionaryOfDictionaries, is_looked_up_and_written_or_refused) {
  const Array inner = coded_sevens();
  ArrayData outer = inner.data();
  outer.type = std::make_shared<const Type>(samples::dictionary_of(inner.type()));
  outer.children[0] = inner;
  const Array coded = make_array(outer);
  EXPECT_EQ(look_up_entries(look_up_entries(coded)).values<int>()[8], 7);

  const Batch rows(std::make_shared<const Schema>(Schema{{{"a", coded.type()}}}), {coded}, 9);
  std::string file;
  const auto sink = [&](std::string_view piece) { file += piece; };
  write_arrow(samples::reader_of({rows}), sink, FileFormat::ArrowFile);
  const Source written = Source::memory(std::as_bytes(std::span(file)));
  EXPECT_EQ(read_inputs({written}).next()->column("a").values<int>()[8], 7);
  EXPECT_THROW(write_arrow(samples::reader_of({rows}), sink, FileFormat::ArrowStream), Unsupported);
}

}  // namespace
}  // namespace lamella
