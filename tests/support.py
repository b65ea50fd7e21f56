"""Small random models and model-written text for the tests."""

import json
import os
import socket
import string
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy

from ms_finkw.checkpoints.checkpoint import model_files
from ms_finkw.checkpoints.encoder_family import encoder_name_table
from ms_finkw.checkpoints.t5_family import t5_name_table
from ms_finkw.common.defaults import ASSETS
from ms_finkw.common.outputs import write_files
from ms_finkw.models.config import EncoderConfig, T5Config
from ms_finkw.text.t5_tokenizer import ByWordPiece

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
GLOSSARY = ASSETS / "glossary.md"
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

_CHINESE = sorted({c for c in GLOSSARY.read_text("utf-8") if not c.isascii()})
_LATIN = list(string.ascii_lowercase + string.digits)
VOCABULARY = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
    *_CHINESE,
    *_LATIN,
    *(f"##{c}" for c in _LATIN),
]
KEYWORDS = ["股票", "债券", "股息", "股东", "债权", "美股"]
FILLERS = ["价格", "政府", "企业", "时期", "收入", "水平", "成本", "需求"]
PLANTED, LEAD = "券商", 3
TINY = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
}


def write_model(folder, model_type="bert", seed=0, scale=0.2, **settings):
    """A random encoder in the Hugging Face layout."""
    positions = "absolute" if model_type == "bert" else "sinusoidal"
    sizes = {key: settings.get(key, value) for key, value in TINY.items()}
    random = np.random.default_rng(seed)
    tensors = {
        name: random.normal(name.endswith("LayerNorm.weight"), scale, source.shape).astype("f4")
        for source in encoder_name_table(EncoderConfig(**sizes, positions=positions)).values()
        for name in source.names
    }
    folder.mkdir(parents=True, exist_ok=True)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps({"model_type": model_type} | TINY | settings))
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n", "utf-8")
    return folder


def write_t5(folder, seed=0, scale=0.2, layers=1):
    """A random T5 with a WordPiece vocabulary, whose heads are together narrower than it is."""
    tokenizer, random = ByWordPiece.for_new_model(VOCABULARY), np.random.default_rng(seed)
    config = T5Config(
        tokenizer.size, 32, 8, 48, 3, layers, layers, 8, 12, eos_token_id=tokenizer.end
    )
    weights = {
        name: random.normal(name.endswith("gamma"), scale, stack.shape).astype("f4")
        for name, stack in t5_name_table(config).items()
    }
    write_files(folder, model_files(config, tokenizer, weights, {}))
    return folder


def edit_tensors(folder, edit):
    path = folder / "model.safetensors"
    safetensors.numpy.save_file(edit(safetensors.numpy.load_file(path)), path)


def edit_config(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | settings))


class Trap:
    """Makes a folder when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def long_paragraph(text):
    """``text``, made long enough to count as a paragraph by words that are no candidates."""
    return text + "，是的" * 18


def sentences(words, count=40):
    """Synthetic paragraphs of ``words`` in random order, with varied grammar between them."""
    random, glue = np.random.default_rng(len(words)), ["，", "、", "和", "以及", "的", "。", "；"]
    return [
        "".join(word + random.choice(glue) for word in random.choice(words, 20))
        for _ in range(count)
    ]


def write_documents(path, count, seed=0):
    """Synthetic news2016zh: lists of words, of which those in ``KEYWORDS`` are the keywords."""
    random = np.random.default_rng(seed)
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            keywords = random.choice(KEYWORDS, 3, replace=False).tolist()
            words = random.permutation([*keywords, *random.choice(FILLERS, 5, replace=False)])
            text = "，".join(words)
            record = {"keywords": "，".join(keywords), "title": str(number), "content": text}
            file.write(json.dumps(record, ensure_ascii=False) + "\n")
    return path


def level_market(seed=0, days=900):
    """Synthetic, and made for the paper's screen: an index whose level ``PLANTED`` leads."""
    random = np.random.default_rng(seed)

    def wander(length):
        """x[t] = 0.9 x[t - 1] + noise, with unit variance."""
        x = random.normal(0, np.sqrt(1 - 0.9**2), length)
        for t in range(1, length):
            x[t] += 0.9 * x[t - 1]
        return x

    level = wander(days + LEAD)
    volumes = {
        PLANTED: level[LEAD:] + random.normal(0, 0.2, days),
        "股市": level[:days] + random.normal(0, 0.5, days),
        **{word: wander(days) for word in ("牛市", "港股", "熊市", "印花税", "降息")},
    }
    dates = pd.bdate_range("2021-01-04", periods=days, name="date")
    prices = pd.Series(4000 + 120 * level[:days], dates, name="close").round(2)
    return prices, (2000 + 300 * pd.DataFrame(volumes, dates)).round().astype(int)


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def as_arguments(flags):
    return [str(part) for flag in flags.items() for part in flag]


def largest_difference(first, second):
    """Between the weights in two model folders."""
    first, second = (safetensors.numpy.load_file(x / "model.safetensors") for x in (first, second))
    assert first.keys() == second.keys()
    return max(np.abs(first[name] - second[name]).max() for name in first)
