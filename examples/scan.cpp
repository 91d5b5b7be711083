// Finds the flights from Seattle that were over an hour late: scan_example flights.parquet
#include <cstdint>
#include <iostream>

#include "lamella/lamella.h"

using lamella::col;

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: scan_example flights.parquet\n";
    return 2;
  }
  try {
    const lamella::Scan late =
        lamella::scan(argv[1], {.columns = {"date", "delay", "destination"},
                                .where = col("origin") == "SEA" && col("delay") > 60});

    std::size_t flights = 0;
    std::int64_t minutes = 0;
    for (const lamella::Batch& batch : late.batches()) {
      flights += batch.row_count();
      // The filter leaves no null delay, so every slot holds a value.
      for (const std::int64_t delay : batch.column("delay").values<std::int64_t>())
        minutes += delay;
    }
    std::cout << flights << " flights, " << minutes << " minutes late in all\n"
              << to_string(late.explain());
  } catch (const lamella::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
