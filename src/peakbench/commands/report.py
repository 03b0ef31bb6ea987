"""Write a page from result folders. It needs no GPU and measures nothing."""

import argparse
from pathlib import Path

from peakbench.errors import UserError
from peakbench.settings import values


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="result folders")
    parser.add_argument("-o", "--out", type=Path, help="folder for index.html")
    parser.add_argument(
        "--figures", choices=("svg", "png", "pdf"), help="also write each chart to OUT/figures/"
    )
    parser.add_argument(
        "--estimate",
        action="append",
        default=[],
        metavar="CARDS",
        help="also estimate the built-in cases on these GPUs, as in h200,a100",
    )
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--list", action="store_true", help="list the questions that a folder has answered")
    choose("--selection", type=int, metavar="N", help="report an earlier one of those")
    choose("--all", action="store_const", const="all", dest="selection", help="report every case")


def main(arguments: argparse.Namespace) -> int:
    from peakbench.analysis.provenance import selections_text
    from peakbench.views.report import write_report

    if arguments.list:
        print(*map(selections_text, arguments.folders), sep="\n\n")
        return 0
    if arguments.out is None:
        raise UserError("name a folder for the page, with -o/--out.")
    out, selection, figures = arguments.out, arguments.selection, arguments.figures
    estimate = values.cards(arguments.estimate)
    print(write_report(arguments.folders, out, selection, figures, estimate))
    charts = f"  Charts: {out / 'figures'}" if figures else ""
    print(f"Page: {out / 'index.html'}{charts}")
    return 0
