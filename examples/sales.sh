#!/bin/sh
# Writes each product's total and number of orders: sales.sh sales.parquet totals.parquet
set -eu

# A quote within a SQL string is doubled.
sales=$(printf %s "$1" | sed "s/'/''/g")
lamella query -o "$2" \
  "SELECT product, sum(amount) AS total, count(amount) AS orders FROM '$sales' GROUP BY product"
