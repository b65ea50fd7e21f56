"""What every page is rendered with."""

import jinja2

from ms_finkw.report.phrases import Phrase


def environment_for(language: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ms_finkw.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        say=lambda key, /, **values: Phrase(key, **values).text(language), language=language
    )
    return environment
