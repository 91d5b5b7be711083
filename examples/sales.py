"""Writes each product's total and number of orders: python sales.py sales.parquet out.parquet."""

import sys

import lamella

sales = lamella.scan(sys.argv[1])
sales.group_by("product").aggregate(total="sum(amount)", orders="count(amount)").write(sys.argv[2])
