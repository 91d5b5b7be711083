"""Times 43 analytic queries on a wide log of page views, or ClickBench's from a checkout of it."""

import argparse
from functools import partial
from pathlib import Path

from harness import click_engines, clicks
from harness.arguments import arguments, generated
from harness.checks import check_despite_ties
from harness.click_engines import Engine
from harness.engines import row_count
from harness.timing import warm_page_cache
from workloads import report
from workloads.click_suites import Suite, checkout_suite, own_suite
from workloads.measure import race, require_rows
from workloads.results import Group, Result

ROWS = 5_000_000


def parse_arguments() -> argparse.Namespace:
    parser = arguments(__doc__, rounds=3)
    parser.add_argument("names", nargs="*", help="only these queries")
    parser.add_argument("--clickbench", type=Path, metavar="CHECKOUT", help="run its queries")
    parser.add_argument("--file", type=Path, help="read this file instead of a generated one")
    parser.add_argument("--only", action="store_true", help="time lamella alone")
    return parser.parse_intermixed_args()


def write_log(suite: Suite, args: argparse.Namespace, path: Path) -> None:
    sought = clicks.Sought.by(suite.queries.values())
    clicks.Log(suite.columns, sought, int(ROWS * args.scale), args.seed).write(path)


def measure(sql: str, rows: int, ours: Engine, peers: dict[str, Engine], rounds: int) -> Result:
    times, left_out = race(
        {"lamella": partial(ours, sql)},
        peers,
        lambda peer: partial(peers[peer], sql),
        lambda _, answer: require_rows(row_count(answer), rows),
        rounds,
    )
    return Result(times, left_out=left_out)


def main() -> None:
    args = parse_arguments()
    suite = checkout_suite(args.clickbench) if args.clickbench else own_suite()
    if unknown := set(args.names) - set(suite.queries):
        raise SystemExit(f"no query {min(unknown)}; choose from {', '.join(suite.queries)}")
    path = args.file or generated(suite.name, args, partial(write_log, suite, args))
    warm_page_cache(path)
    dates = [column.name for column in suite.columns if column.role == "day"]
    ours = click_engines.lamella_engine(path, dates)
    oracle = click_engines.duckdb_connection(path, dates)
    makers = {} if args.only else click_engines.PEERS
    peers = {name: make(path, dates) for name, make in makers.items()}

    group: Group = {}
    report.start_group(suite.name, ["lamella", *peers])
    for name in args.names or suite.queries:
        sql = suite.queries[name]
        answer = ours(sql)
        check_despite_ties(answer, sql, oracle, name)
        group[name] = measure(sql, len(answer), ours, peers, args.rounds)
        report.print_result(name, group[name], ["lamella", *peers])
    report.end_group(suite.name, group)


if __name__ == "__main__":
    main()
