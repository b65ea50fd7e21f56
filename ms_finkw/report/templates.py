"""The Jinja environment that renders every HTML page."""

import jinja2

from ms_finkw.report.phrases import Phrase


def environment_for(language: str, package: str | None = None) -> jinja2.Environment:
    """Return the environment for the report's templates, and for those in ``package``."""
    packages = filter(None, [package, "ms_finkw.report"])
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name, "") for name in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        say=lambda key, /, **values: Phrase(key, **values).text(language), language=language
    )
    return environment
