// Writes each product's total and number of orders: sales_example sales.parquet totals.parquet
#include <iostream>

#include "lamella/lamella.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: sales_example sales.parquet totals.parquet\n";
    return 2;
  }
  try {
    lamella::scan(argv[1])
        .group_by({"product"})
        .aggregate({{"total", "sum(amount)"}, {"orders", "count(amount)"}})
        .write(argv[2]);
  } catch (const lamella::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
