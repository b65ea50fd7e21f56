"""Summaries for the terminal."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from ms_finkw.common.progress import short_list
from ms_finkw.report.numbers import amount, p_value, percent

if TYPE_CHECKING:
    import pandas as pd

    from ms_finkw.checkpoints.conversion import Conversion
    from ms_finkw.cli.probes import Check
    from ms_finkw.forecasting.result import Forecast, Markets
    from ms_finkw.results import Run

SHOWN = 10
MEASURES = "precision", "recall", "F1", "accuracy"


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False))


def print_run(run: "Run") -> None:
    print_keywords(run.keywords)
    print_forecasts(run.markets)


def print_keywords(table: "pd.DataFrame") -> None:
    columns = ["keyword", "score", "seed", *(["why"] if "why" in table else ["similarity"])]
    cells = table[columns][:SHOWN].map(lambda x: f"{x:.3f}" if isinstance(x, float) else x)
    _print_table(columns, cells.to_numpy().tolist())
    if len(table) > SHOWN:
        print(f"… and {len(table) - SHOWN} more in keywords.csv")
    if (reliable := table.attrs.get("reliable", len(table))) < len(table):
        print(f"From row {reliable + 1} on, the words are marked weak: most are likely off theme.")


def print_mentions(table: "pd.DataFrame") -> None:
    """Print the first keywords, each with its total and the day of its largest share."""
    groups = table.groupby("keyword", observed=True, sort=False)
    peaks = table.loc[groups["value"].idxmax()[:SHOWN], ["keyword", "date", "value"]]
    totals = groups["count"].sum()
    rows = (
        (word, str(totals[word]), f"{percent(share)} on {day:%Y-%m-%d}" if share else "")
        for word, day, share in peaks.itertuples(index=False)
    )
    _print_table(("keyword", "documents", "largest share"), rows)
    if len(totals) > SHOWN:
        print(f"… and {len(totals) - SHOWN} more in mentions.csv")


def print_pairs(table: "pd.DataFrame") -> None:
    print_frame(table[["cause", "effect", "count", "confidence"]][:SHOWN].round(2))
    if len(table) > SHOWN:
        print(f"… and {len(table) - SHOWN} more in causes.csv")


def print_span_scores(scores: dict[str, Any]) -> None:
    if not scores["sentences"]["test"]:
        print("No sentence was set aside for a test.")
    if not (test := scores.get("test")):  # only the first worker has test scores
        return
    print(f"Exact spans in {scores['sentences']['test']} test sentences")
    rows = ((role, *(f"{x:.1f}" for x in found.values())) for role, found in test["spans"].items())
    _print_table(("role", "precision", "recall", "F1"), rows)
    print(
        f"\n{test['accuracy']:.2f}% of the characters have the right tag; "
        f"tagging nothing gives {test['accuracy_of_tagging_nothing']:.2f}%."
    )


def print_losses(result: dict[str, Any]) -> None:
    names = list(result["stages"][-1]["losses"])
    print("Held-out loss on masked words, ± its standard error")
    rows = (
        (
            row["stage"],
            *("{words:.3f} ± {error:.3f}".format(**row["losses"][x]) for x in names),
            row["model"],
        )
        for row in result["stages"]
    )
    _print_table(("stage", *names, "model"), rows)
    for row in result["stages"]:
        if "filled" in (triples := row["losses"].get("triples", {})):
            filled, examples = triples["filled"], triples["examples"]
            print(f"{row['stage']}: fills in {filled:.1%} of {examples} held-out triples")


def print_folds(result: dict[str, Any]) -> None:
    if not result["parts"]:
        print("No text was set aside for a test.")
        return
    rows: list[Sequence[str]] = []
    for name, part in result["parts"].items():
        rows.append((f"{name}, {part['rows']} rows", *map(_with_spread, part["model"].values())))
        rows.append(("  the commonest label", *(f"{x:.3f}" for x in part["majority"].values())))
    _print_table((f"{len(result['folds'])} of 5 folds, macro", *MEASURES), rows)
    if "unseen" in result["parts"]:
        print("The unseen rows are those of the test whose text is not among the rows to train on.")


def print_plans(plans: dict[str, dict[str, Any]]) -> None:
    for task, part in next(iter(plans.values())).items():
        print(f"\n{task}: {part['rows']} {part['part']} rows; the folds' mean ± standard deviation")
        rows = [(x, *map(_with_spread, plans[x][task]["model"].values())) for x in plans]
        trivial = "the commonest label", *(f"{x:.3f}" for x in part["majority"].values())
        _print_table(("plan", *MEASURES), [*rows, trivial])


def _with_spread(score: dict[str, float]) -> str:
    return f"{score['mean']:.3f}" + ("" if score["spread"] is None else f" ± {score['spread']:.3f}")


def print_forecasts(results: "Markets") -> None:
    """Print one market's forecasts, or the summary of several."""
    if len(results) == 1:
        _print_forecast(*results.values())
        return
    cells = results.summary.astype(object).where(results.summary.notna(), None)
    rows = (
        (x.market, x.forecast, percent(x.gain, 2), p_value(x.p_value), x.verdict)
        for x in cells.itertuples()
    )
    print()
    _print_table(("market", "forecast", "gain", "p", "verdict"), rows)
    print(f"\nEach p is corrected for all the tests on the {len(results)} markets.")


def _print_forecast(result: "Forecast") -> None:
    metrics, target = result.metrics, result.metrics["target"]
    rows = (
        (
            name,
            amount(score["rmse"], target),
            percent(score.get("gain"), 2),
            p_value(score.get("p_value")),
            score.get("verdict", ""),
            percent(score.get("gain_a_day_later"), 2),
            "{difference:+.2f} ({low:+.2f} to {high:+.2f})".format(**score["worth"])
            if score.get("worth")
            else "",
            short_list(score["keywords"], 4) or "none chosen" if score.get("tested") else "",
        )
        for name, score in metrics["forecasts"].items()
    )
    print()
    _print_table(
        (
            "forecast",
            "RMSE",
            "gain",
            "p",
            "verdict",
            "a day later",
            "Sharpe ratio added",
            "keywords",
        ),
        rows,
    )
    print(f"\n{result.verdict()}\n{result.findings().next_forecast()}")


def print_comparison(result: dict[str, Any]) -> None:
    rows = {**result["rows"], "rule": result["rule"]}
    for style in ("paper", "hard"):
        pairs = rows["rule"][style]["pairs"]
        print(f"{pairs} {style} pairs from {result['tested_on']}, at a threshold of 0.5")
        lines = [
            (
                name,
                f"{row[style]['precision']:.2f}",
                "{:.1f} to {:.1f}".format(*row[style]["precision_interval"]),
                *(f"{row[style][score]:.2f}" for score in ("recall", "f1")),
                f"{row[style]['precision_at_85_recall']:.2f}" if "training" in row else "",
                f"{row['training']['seconds'] / 60:.1f} min" if "training" in row else "",
            )
            for name, row in rows.items()
        ]
        header = "model", "precision", "95%", "recall", "F1", "precision at 85% recall", "training"
        _print_table(header, lines)
        print()
    for name, row in result["rows"].items():
        print(f"{name}: from {row['from']}, with {row['training']['how']}")
    print("rule: a keyword is several jieba words, or is not in the text")
    best = result["best"]
    print(f"Best by F1 on the held-out documents: {best}, in {rows[best]['folder']}")


def print_conversion(done: "Conversion", dest: Path) -> None:
    dropped = [
        f"{len(names)}, {why}: {short_list(names, 4)}" for why, names in done.dropped.items()
    ]
    rows = [
        ("model", done.model),
        ("heads", ", ".join(done.heads) or "none"),
        *(("dropped", line) for line in dropped or ["nothing"]),
        ("wrote", f"{dest}: {done.check}"),
    ]
    _print_table(("read", done.source), rows)


def print_checks(checks: Sequence["Check"]) -> None:
    rows = (
        (c.name, f"{c.difference:.1e}", f"{c.tolerance:g}", "ok" if c.passed else "WRONG")
        for c in checks
    )
    _print_table(("against the CPU in fp32", "difference", "allowed", ""), rows)


def print_frame(table: "pd.DataFrame") -> None:
    cells = table.astype(object).where(table.notna(), "")
    rows = cells.map(lambda cell: f"{cell:.12g}" if isinstance(cell, float) else str(cell))
    _print_table(list(table), rows.to_numpy().tolist())


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print rows in aligned columns, counting a Chinese character as two cells wide."""
    lines = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (w - cell_len(cell)) for cell, w in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())
