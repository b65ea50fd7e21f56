"""The command that converts a model."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ms_finkw.cli.printing import print_conversion


class Formats(str, Enum):
    safetensors = "safetensors"
    mindspore = "mindspore"
    pytorch = "pytorch"
    mindir = "mindir"
    onnx = "onnx"


def convert(
    source: Annotated[str, Argument(help="A hub name, a model's folder, or the weights in one.")],
    dest: Annotated[Path, Argument(help="A new or empty folder.")],
    to: Annotated[Formats, Option(case_sensitive=False)] = Formats.safetensors,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="JSON or the zoo's YAML, if not beside the weights."),
    ] = None,
    vocab: Annotated[
        Path | None, Option(metavar="FILE", help="The vocabulary, if not beside the weights.")
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Tensors to leave out, such as 'crf.*'. Repeatable."),
    ] = None,
) -> None:
    """Convert a BERT or NEZHA from TensorFlow, PyTorch, safetensors or MindSpore."""
    from ms_finkw.checkpoints import conversion

    done = conversion.convert(
        source, dest, to.value, config=config, vocab=vocab, drop=drop or (), device="cpu"
    )
    print_conversion(done, dest)
