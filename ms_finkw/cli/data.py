"""The commands that show and fetch input files."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ms_finkw import defaults
from ms_finkw.cli import options as o
from ms_finkw.cli.printing import print_frame
from ms_finkw.errors import InputError
from ms_finkw.progress import keeping_messages

WIKIPEDIA = "https://zh.wikipedia.org/w/api.php"

collect = typer.Typer(help="Fetch text or prices.", no_args_is_help=True, rich_markup_mode=None)


def inspect(
    prices: Annotated[Path | None, o.PRICES] = None,
    search: o.OptionalSearch = None,
    corpus: o.Corpus = None,
    seeds: Annotated[Path | None, o.SEEDS] = None,
    column: o.Columns = None,
    sheet: o.Sheets = None,
    code: o.Code = None,
    timezone: o.Timezone = defaults.TIMEZONE,
    csv: Annotated[bool, Option("--csv", help="Print the clean table instead.")] = False,
) -> None:
    """Show what is understood of an input."""
    flags = dict(locals())
    from ms_finkw.inspection import INSPECTORS
    from ms_finkw.outputs import csv_text

    given = [kind for kind in INSPECTORS if flags[kind]]
    if len(given) != 1:
        raise InputError("give one of --prices, --search, --corpus and --seeds")
    if csv:
        found = INSPECTORS[given[0]](flags[given[0]], o.hints(flags))
        sys.stdout.write(csv_text(found.clean))
        return
    with keeping_messages(logging.DEBUG, quietly=True) as messages:
        found = INSPECTORS[given[0]](flags[given[0]], o.hints(flags))
    print(*messages, "", sep="\n")
    print_frame(found.overview)


@collect.command("text")
def collect_text(
    seeds: o.Seeds,
    out: o.Out,
    contact: Annotated[
        str, Option(help="Your email address or URL. Wikimedia requires one in the User-Agent.")
    ],
    site: Annotated[str, Option(metavar="URL", help="A MediaWiki's api.php.")] = WIKIPEDIA,
    variant: Annotated[str, Option(help="The script to convert to.")] = "zh-cn",
    max_linked: Annotated[
        int | None, Option(min=0, help="The most linked entries to fetch.  [default: all]")
    ] = None,
    pause: Annotated[float, Option(min=0, help="Seconds between requests.")] = 1.0,
) -> None:
    """Fetch each seed's entry, and those that it links to. The same command resumes."""
    from ms_finkw.collecting import text
    from ms_finkw.collecting.mediawiki import Wiki
    from ms_finkw.inputs.seeds import read_seeds

    wiki = Wiki(site, contact, pause)
    count = text.collect_text(list(read_seeds(seeds)), out, wiki, variant, max_linked)
    print(f"{out} has {count} entries, for --corpus")


@collect.command("prices")
def collect_prices(
    out: o.Out, code: Annotated[str, Option(help="Of a Shanghai or Shenzhen index.")] = "sh000300"
) -> None:
    """Fetch an index's daily prices through akshare."""
    from ms_finkw.collecting import prices

    print(prices.collect_prices(code, out))
