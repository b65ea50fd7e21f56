"""The commands that write a folder of results."""

from typing import TYPE_CHECKING, Any

from ms_finkw import defaults
from ms_finkw.cli import options as o
from ms_finkw.cli.printing import print_forecast, print_keywords

if TYPE_CHECKING:
    from ms_finkw.pipeline import ExpandJob, ForecastJob


def demo(
    out: o.Out,
    model: o.Model = defaults.MODEL,
    language: o.Language = o.Languages.en,
    device: o.Device = o.Devices.auto,
) -> None:
    """Run the main job on a small built-in sample."""
    from ms_finkw.demo import run_demo

    keywords, result = run_demo(out, model, language.value, device.value)
    print_keywords(keywords)
    print_forecast(result)


def run(
    seeds: o.Seeds,
    prices: o.Prices,
    search: o.Search,
    out: o.Out,
    corpus: o.Corpus = None,
    method: o.Method = o.Methods.blend,
    top: o.Top = defaults.TOP,
    negative_seeds: o.NegativeSeeds = None,
    exclude: o.Exclude = None,
    dictionary: o.Dictionary = None,
    keep_names: o.KeepNames = False,
    causes: o.Causes = None,
    threshold: o.Threshold = None,
    min_paragraphs: o.MinParagraphs = None,
    graph: o.Graph = None,
    resolution: o.Resolution = None,
    model: o.Model = defaults.MODEL,
    scorer: o.Scorer = None,
    scorer_encoder: o.ScorerEncoder = None,
    keywords: o.Keywords = None,
    protocol: o.Protocol = o.Protocols.walk_forward,
    target: o.Target = o.Targets.close,
    models: o.Models = "",
    train_from: o.TrainFrom = None,
    test_from: o.TestFrom = None,
    test_to: o.TestTo = None,
    delay: o.Delay = 0,
    refit_every: o.RefitEvery = None,
    min_correlation: o.MinCorrelation = None,
    epochs: o.Epochs = None,
    repeats: o.Repeats = defaults.REPEATS,
    column: o.Columns = None,
    sheet: o.Sheets = None,
    code: o.Code = None,
    timezone: o.Timezone = defaults.TIMEZONE,
    language: o.Language = o.Languages.en,
    device: o.Device = o.Devices.auto,
    check: o.Check = False,
) -> None:
    """Expand the seeds, then forecast with them and with the new words."""
    flags = dict(locals())
    from ms_finkw import pipeline

    words, test = _expand_job(flags), _forecast_job(flags)
    if check:
        pipeline.check(words, test, out)
        return
    table, result = pipeline.run(words, test, out, device.value)
    print_keywords(table)
    print_forecast(result)


def expand(
    seeds: o.Seeds,
    out: o.Out,
    corpus: o.Corpus = None,
    method: o.Method = o.Methods.blend,
    top: o.Top = defaults.TOP,
    negative_seeds: o.NegativeSeeds = None,
    exclude: o.Exclude = None,
    dictionary: o.Dictionary = None,
    keep_names: o.KeepNames = False,
    causes: o.Causes = None,
    threshold: o.Threshold = None,
    min_paragraphs: o.MinParagraphs = None,
    graph: o.Graph = None,
    resolution: o.Resolution = None,
    model: o.Model = defaults.MODEL,
    scorer: o.Scorer = None,
    scorer_encoder: o.ScorerEncoder = None,
    column: o.Columns = None,
    sheet: o.Sheets = None,
    device: o.Device = o.Devices.auto,
) -> None:
    """Grow seed words into a ranked list of keywords."""
    flags = dict(locals())
    from ms_finkw import pipeline

    print_keywords(pipeline.run_expand(_expand_job(flags), out, device.value))


def forecast(
    prices: o.Prices,
    out: o.Out,
    search: o.OptionalSearch = None,
    keywords: o.Keywords = None,
    protocol: o.Protocol = o.Protocols.walk_forward,
    target: o.Target = o.Targets.close,
    models: o.Models = "",
    train_from: o.TrainFrom = None,
    test_from: o.TestFrom = None,
    test_to: o.TestTo = None,
    delay: o.Delay = 0,
    refit_every: o.RefitEvery = None,
    min_correlation: o.MinCorrelation = None,
    epochs: o.Epochs = None,
    repeats: o.Repeats = defaults.REPEATS,
    column: o.Columns = None,
    sheet: o.Sheets = None,
    code: o.Code = None,
    timezone: o.Timezone = defaults.TIMEZONE,
    language: o.Language = o.Languages.en,
    device: o.Device = o.Devices.auto,
) -> None:
    """Test whether search volumes help to forecast the market."""
    flags = dict(locals())
    from ms_finkw import pipeline

    print_forecast(pipeline.run_forecast(_forecast_job(flags), out, device.value))


def _expand_job(flags: dict[str, Any]) -> "ExpandJob":
    from ms_finkw.keywords.request import WORD_LISTS, Request
    from ms_finkw.pipeline import ExpandJob

    lists = {name: flags[name] for name in WORD_LISTS if flags[name]}
    settings = o.fields_of(Request, flags, but=("seeds", "device", *WORD_LISTS))
    return ExpandJob(flags["seeds"], flags["corpus"] or [], lists, settings, o.hints(flags))


def _forecast_job(flags: dict[str, Any]) -> "ForecastJob":
    from ms_finkw.forecasting.settings import Settings
    from ms_finkw.pipeline import ForecastJob

    sets, search = o.keyword_sets(flags["keywords"]), flags["search"] or []
    return ForecastJob(
        o.only_one(flags["prices"], "--prices"),
        search,
        sets,
        o.gathered(Settings, flags),
        flags["language"].value,
        o.hints(flags),
    )
