"""What a forecast found, in everyday words: the verdict, and the answers on the first screen."""

import functools
import math
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ms_finkw.common.progress import short_list
from ms_finkw.inputs.search import word_of
from ms_finkw.report import units
from ms_finkw.report.notes import in_language
from ms_finkw.report.numbers import percent
from ms_finkw.report.phrases import Phrase

# Why a set does not help, from the nearest miss to the farthest. None is a set that helps.
REASONS = (
    *(None, "last_value is better", "below the floor", "no lower error", "used too seldom"),
    *("could be chance", "none passes the screen", "too few periods", "no usable series"),
)
SMALL_GAIN = 0.05
CSI_300 = re.compile(
    r"(?!.*(etf|futures|期货)).*(沪深|hs|csi|000|399)[ _-]?300(?!\d).*", re.IGNORECASE
)
OWN_SETS = ("seeds", "generated", "all")


@dataclass(frozen=True)
class Findings:
    """The sentences about one market, from its metrics.json and drivers.csv."""

    metrics: dict[str, Any]
    drivers: pd.DataFrame
    language: str

    def say(self, key: str, /, **values: Any) -> str:
        return Phrase(key, **values).text(self.language)

    @property
    def scores(self) -> dict[str, dict[str, Any]]:
        return dict(self.metrics["forecasts"])

    @functools.cached_property
    def by_set(self) -> dict[str, str]:
        """Each set's most favourable forecast, with the most favourable set first.

        Between equal verdicts a set of the user's comes before ``all``, and ridge before the LSTM.
        """

        def rank(name: str) -> tuple[int, bool, bool, float]:
            (model, _, words), score = name.partition(":"), self.scores[name]
            error = 0 if score["reason"] else score["rmse"]
            return REASONS.index(score["reason"]), words == "all", model == "lstm", error

        leading: dict[str, str] = {}
        for name in sorted((x for x, score in self.scores.items() if "verdict" in score), key=rank):
            leading.setdefault(name.partition(":")[2], name)
        return leading

    @property
    def lead(self) -> str:
        """The forecast with keywords that came nearest to helping."""
        return next(iter(self.by_set.values()))

    @property
    def helps(self) -> bool:
        return bool(self.scores[self.lead]["verdict"] == "helps")

    @property
    def advised(self) -> str:
        """The forecast to go by: with keywords only if they help, or else the better baseline."""
        baselines = self.lead.partition(":")[0] + ":none", "last_value"
        return self.lead if self.helps else min(baselines, key=lambda x: self.scores[x]["rmse"])

    @property
    def market(self) -> str:
        name = self.metrics["market"]
        known = "csi_300" if CSI_300.fullmatch(name) else "" if name else "a_market"
        return self.say(known) if known else in_language(name, self.language)

    @property
    def target(self) -> Phrase:
        name, horizon = units.quantity_name(self.metrics), self.metrics["horizon"]
        if horizon == 1:
            return name
        key = "ahead" if self.metrics["target"] == "close" else "over_the_next"
        return Phrase(key, target=name, periods=self._periods(horizon))

    @property
    def title(self) -> str:
        return self.say("title", market=self.market, target=self.target)

    @property
    def headline(self) -> str:
        """The verdict in a few words."""
        score = self.scores[self.lead]
        if self.helps and score["gain"] < SMALL_GAIN:
            return self.say("headline_a_little")
        too_soon = score["reason"] in ("too few periods", "used too seldom")
        return self.say("headline_too_soon" if too_soon else f"headline_{score['verdict']}")

    def set_name(self, name: str) -> str:
        return self.say(f"set_{name}") if name in OWN_SETS else self.say("set_named", name=name)

    def label(self, forecast: str) -> str:
        """Return a forecast's name for a reader, as in "Ridge regression, with the seeds"."""
        model, _, words = forecast.partition(":")
        name = self.say(f"model_{model}") if model in ("last_value", "ridge", "lstm") else model
        if words in ("", "none"):
            return self.say("without_keywords", model=name) if words else name
        return self.say("with_keywords", model=name, set=self.set_name(words))

    def value(self, value: float | None) -> str:
        return units.in_words(value, units.quantity(self.metrics), self.language)

    def answers(self) -> list[tuple[str, str]]:
        """Return the five questions of the first screen, each with its answer."""
        sentences = {
            "market": self._about_the_market(),
            "words": self._about_the_words(),
            "help": [self._leading_verdict(), *self._how_much(), *self._other_verdicts()],
            "sets": [self._seeds_against_generated()],
            "next": [self.next_forecast()],
        }
        return [(self.say(f"ask_{key}"), self._joined(x)) for key, x in sentences.items()]

    def verdict(self) -> str:
        """Return the finding on the leading set, and then each other set's verdict."""
        return self._joined([self._leading_verdict(), *self._other_verdicts()])

    def _other_verdicts(self) -> list[str]:
        others = list(self.by_set.items())[1:] if any(map(self._word_count, self.by_set)) else []
        verdicts = ((name, self.scores[forecast]["verdict"]) for name, forecast in others)
        return [self.say(f"other_{x}", set=self._described(name)) for name, x in verdicts]

    def _leading_verdict(self) -> str:
        about = {
            "periods": self._periods(self.metrics["test_days"], "test_"),
            "target": self.target,
        }
        if not any(map(self._word_count, self.by_set)):
            return self.say("verdict_no_search", **about)
        name, score = next(iter(self.by_set)), self.scores[self.lead]
        key = "verdict_" + (score["reason"] or "helps").replace(" ", "_")
        if key == "verdict_could_be_chance" and not score["smallest_gain"]:
            key = "verdict_could_be_chance_plain"
        return self.say(
            key,
            **about,
            set=self._described(name),
            words=self._main_words(),
            gain=percent(score["gain"], 1 if self.helps else 2),
            smallest=percent(score["smallest_gain"]),
            floor=percent(self.metrics["min_gain"]),
            fewest=self.metrics["min_periods"] * self.metrics["horizon"],
        )

    def next_forecast(self) -> str:
        day = self.metrics["next_day"]
        figures = {key: self.value(x) for key, x in day["forecasts"][self.advised].items()}
        unit = units.quantity(self.metrics)
        first = self.say(
            "next_day"
            if (self.metrics["period"], self.metrics["horizon"]) == ("day", 1)
            else "next_period",
            date=day["date"],
            target=self.target,
            value=self.say("in_the_files_unit", **figures)
            if unit == "volume"
            else figures["value"],
        )
        interval = self.say("next_interval", **figures) if figures["low"] else ""
        return self._joined([first, interval, self.say("next_by", model=self.label(self.advised))])

    def worth(self) -> str:
        """Say what the leading forecast earned, or nothing if it was not traded."""
        if not (worth := self.scores[self.lead].get("worth")):
            return ""
        outcome = "more" if worth["low"] > 0 else "less" if worth["high"] < 0 else "nothing"
        return self.say(f"earned_{outcome}")

    def leading_words(self) -> list[str]:
        """Return the top keyword, and up to two more that have over a quarter of its gain."""
        words, gains = self.scores[self.lead]["keywords"], self.gains()
        return [*words[:1], *(x for x in words[1:3] if gains.empty or gains[x] > gains.max() / 4)]

    def gains(self) -> pd.Series:
        """Return each word's part in the leading forecast's gain."""
        return self.drivers[self.drivers["forecast"] == self.lead].groupby("keyword")["gain"].sum()

    def _main_words(self) -> str:
        rows = self.drivers[self.drivers["forecast"] == self.lead]
        is_pooled = rows["gain"][rows["form"] == "pooled"].sum() > rows["gain"].sum() / 2 > 0
        words = self._listed([self.series_name(x) for x in self.leading_words()])
        return self.say("pooled_words", words=words) if is_pooled else words

    def series_name(self, series: str) -> str:
        return series if word_of(series) == series else in_language(series, self.language)

    def _about_the_market(self) -> list[str]:
        name, given = self.market, self.metrics["market"]
        is_renamed = CSI_300.fullmatch(given) and given != name
        return [
            self.say(
                "answer_market",
                market=self.say("known_as", market=name, given=given) if is_renamed else name,
                periods=self._periods(self.metrics["test_days"]),
                first=self.metrics["test_from"],
                last=self.metrics["test_to"],
            )
        ]

    def _about_the_words(self) -> list[str]:
        series, mentions = self.metrics["sets"]["all"]["with_series"], set(self.metrics["mentions"])
        if not series:
            return [self.say("answer_no_words")]
        source = (
            "both" if 0 < len(mentions) < len(series) else "mentions" if mentions else "searches"
        )
        counts = {"mentions": len(mentions), "searches": len(series) - len(mentions)}
        first = self.say(
            "answer_words", count=self._tested("all"), source=Phrase(f"from_{source}", **counts)
        )
        parts = [
            self.say(
                "of_a_set", tested=self._tested(x), total=self._word_count(x), set=self.set_name(x)
            )
            for x in self.metrics["sets"]
            if x != "all"
        ]
        return [first, *parts]

    def _how_much(self) -> list[str]:
        """Say how large and how sure a gain is, how soon it fades, and what it earned."""
        if not self.helps:
            return []
        score = self.scores[self.lead]
        odds = min(round(1 / max(score["p_value"], 1e-9)), 1000)
        smaller = percent(1 - math.sqrt(1 - score["gain"]))
        late = score.get("gain_a_day_later")
        fades = late is not None and late < score["gain"] / 2 and self.metrics["period"] == "day"
        return [
            self.say("how_much", smaller=smaller, odds=odds),
            self.say("fades") if fades else "",
            self.worth(),
        ]

    def _seeds_against_generated(self) -> str:
        if not {"seeds", "generated"} <= self.by_set.keys():
            return self.say("nothing_generated")
        for name in "generated", "seeds":
            if not self._tested(name):
                return self.say("not_compared", set=self.set_name(name))
        for row in self.metrics["comparisons"]:
            better, worse = (row[key].partition(":")[2] for key in ("better", "worse"))
            if {better, worse} == {"seeds", "generated"}:
                key = f"{better}_win" if row["verdict"] == "better" else "neither_wins"
                return self.say(key, gain=percent(row["gain"]))
        return self.say("not_compared", set=self.set_name("generated"))

    def _word_count(self, name: str) -> int:
        return len({word_of(x) for its in self.metrics["sets"][name].values() for x in its})

    def _tested(self, name: str) -> int:
        return int(self.scores[self.by_set[name]]["tested"])

    def _described(self, name: str) -> str:
        """Return the set's name, with how many of its words could be tested."""
        counts = {"tested": self._tested(name), "total": self._word_count(name)}
        return self.say("set_described", name=self.set_name(name), **counts)

    def _periods(self, count: int, kind: str = "") -> Phrase:
        return Phrase(f"{kind}{self.metrics['period']}s", count=count)

    def _listed(self, items: list[str]) -> str:
        return "、".join(items) if self.language == "zh" else short_list(items)

    def _joined(self, sentences: list[str]) -> str:
        return ("" if self.language == "zh" else " ").join(filter(None, sentences))
