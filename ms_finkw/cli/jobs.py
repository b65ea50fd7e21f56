"""The commands that write a folder of results."""

from ms_finkw import defaults
from ms_finkw.cli import options as o
from ms_finkw.cli.printing import print_forecast, print_keywords


def demo(out: o.Out, model: o.Model = defaults.MODEL, device: o.Device = o.Devices.auto) -> None:
    """Run the main job on a small built-in sample."""
    from ms_finkw.demo import run_demo

    keywords, result = run_demo(out, model, device.value)
    print_keywords(keywords)
    print_forecast(result)


def run(
    seeds: o.Seeds,
    corpus: o.Corpus,
    prices: o.Prices,
    search: o.Search,
    out: o.Out,
    method: o.Method = o.Methods.paper,
    top: o.Top = defaults.TOP,
    threshold: o.Threshold = defaults.THRESHOLD,
    min_paragraphs: o.MinParagraphs = None,
    model: o.Model = defaults.MODEL,
    scorer: o.Scorer = None,
    scorer_encoder: o.ScorerEncoder = None,
    keywords: o.Keywords = None,
    protocol: o.Protocol = o.Protocols.paper,
    train_from: o.TrainFrom = None,
    test_from: o.TestFrom = None,
    test_to: o.TestTo = None,
    min_correlation: o.MinCorrelation = defaults.MIN_CORRELATION,
    epochs: o.Epochs = defaults.EPOCHS,
    repeats: o.Repeats = defaults.REPEATS,
    device: o.Device = o.Devices.auto,
    check: o.Check = False,
) -> None:
    """Expand the seeds, then forecast with them and with the new words."""
    flags = locals() | {"keywords": o.keyword_sets(keywords)}
    from ms_finkw import pipeline

    words, test = o.gathered(pipeline.ExpandJob, flags), o.gathered(pipeline.ForecastJob, flags)
    if check:
        pipeline.check(words, test, out)
        return
    table, result = pipeline.run(words, test, out, device.value)
    print_keywords(table)
    print_forecast(result)


def expand(
    seeds: o.Seeds,
    corpus: o.Corpus,
    out: o.Out,
    method: o.Method = o.Methods.paper,
    top: o.Top = defaults.TOP,
    threshold: o.Threshold = defaults.THRESHOLD,
    min_paragraphs: o.MinParagraphs = None,
    model: o.Model = defaults.MODEL,
    scorer: o.Scorer = None,
    scorer_encoder: o.ScorerEncoder = None,
    device: o.Device = o.Devices.auto,
) -> None:
    """Grow seed words into a ranked list of keywords."""
    flags = dict(locals())
    from ms_finkw import pipeline

    print_keywords(pipeline.run_expand(o.gathered(pipeline.ExpandJob, flags), out, device.value))


def forecast(
    prices: o.Prices,
    out: o.Out,
    search: o.OptionalSearch = None,
    keywords: o.Keywords = None,
    protocol: o.Protocol = o.Protocols.paper,
    train_from: o.TrainFrom = None,
    test_from: o.TestFrom = None,
    test_to: o.TestTo = None,
    min_correlation: o.MinCorrelation = defaults.MIN_CORRELATION,
    epochs: o.Epochs = defaults.EPOCHS,
    repeats: o.Repeats = defaults.REPEATS,
    device: o.Device = o.Devices.auto,
) -> None:
    """Test whether search volumes help to forecast the close."""
    flags = locals() | {"keywords": o.keyword_sets(keywords), "search": search or []}
    from ms_finkw import pipeline

    print_forecast(
        pipeline.run_forecast(o.gathered(pipeline.ForecastJob, flags), out, device.value)
    )
