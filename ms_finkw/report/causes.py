"""causes.html: the pairs, with their sentences in colour."""

from collections.abc import Iterator, Sequence

from ms_finkw.causes.pairs import EXAMPLES, Pair, Statement
from ms_finkw.inputs.placement import ROLES
from ms_finkw.report.templates import environment_for

MOST_PAIRS = 2000  # a browser is slow with many more


def render(pairs: Sequence[Pair], sentences: int, effects: Sequence[str], language: str) -> str:
    return (
        environment_for(language)
        .get_template("causes.html.jinja")
        .render(
            pairs=pairs[:MOST_PAIRS],
            total=len(pairs),
            sentences=sentences,
            effects=effects,
            roles=ROLES,
            examples=EXAMPLES,
            pieces=_pieces,
        )
    )


def _pieces(statement: Statement) -> Iterator[tuple[str, str]]:
    """The whole sentence, each piece with its role or none."""
    done = 0
    for start, end, role in statement.spans:
        yield statement.sentence[done:start], ""
        yield statement.sentence[start:end], role
        done = end
    yield statement.sentence[done:], ""
