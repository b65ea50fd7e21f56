"""How each code base names its tensors, and the settings that it has in code but in no config.

A scheme's rules are applied in order, and give transformers' names without the model's prefix.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

# A name with one of these as a part belongs to an optimizer or a training loop.
TRAINING_STATE = re.compile(
    r"""(.*[./])?
    ( (adam|lamb)_[mv] | (Adam|AdamWeightDecayOptimizer|LAMB|LAMBOptimizer)(_1)? | moment[12s]
    | accu_(grads|loss|overflow) | beta[12]_power | momentum | learning_rate(_group_\d+)?
    | (global|local)_step | (epoch|step)_num
    | (good|bad)_steps | (current_)?loss_scale | scale_sense
    | (current|last_overflow)_iterator_step )
    ([./].*)?""",
    re.VERBOSE,
)


class NamingScheme(NamedTuple):
    title: str
    mark: str  # a pattern that some tensor name matches in every such checkpoint
    rules: Mapping[str, str]
    gelu: str  # what a config means by "gelu"
    relative: str = "sinusoidal"  # the kind of positions that a config means by NEZHA
    fixed: Mapping[str, Any] = {}  # sizes that the code does not take from a config

    def canonical(self, name: str) -> str:
        """Translate a tensor's name from this scheme into the one that all are read in."""
        for theirs, ours in self.rules.items():
            name = re.sub(theirs, ours, name)
        return name


def is_transposed(name: str) -> bool:
    """Return whether this is a TensorFlow dense kernel, the only matrix as [inputs, outputs]."""
    return name.endswith("/kernel")


TRANSFORMERS = NamingScheme(
    "transformers",
    mark="",
    gelu="erf",
    rules={
        r"^module\.": "",  # from DataParallel
        r"^(bert|nezha)\.": "",
        r"LayerNorm\.gamma$": "LayerNorm.weight",
        r"LayerNorm\.beta$": "LayerNorm.bias",
    },
)

GOOGLE = NamingScheme(
    "Google's and Huawei's TensorFlow code",
    mark=r"bert/(embeddings|encoder)/",
    gelu="tanh",
    rules={
        r"^bert/": "",
        r"/layer_(\d+)/": r"/layer/\1/",
        r"_embeddings$": "_embeddings/weight",
        r"/(kernel|gamma)$": "/weight",
        r"/beta$": "/bias",
        r"^(?=output_(weights|bias)$)": "classifier/",  # from run_classifier.py
        r"^cls/squad/": "qa_outputs/",
        r"/output_(weight|bias)s?$": r"/\1",
        r"/": ".",
    },
)

ZOO = NamingScheme(
    "MindSpore's model zoo",
    mark=r"bert_(embedding_lookup|encoder)\.",
    gelu="tanh",
    relative="learned",
    fixed={"layer_norm_eps": 1e-7},
    rules={
        r"^(network\.|bert\.)*": "",  # one for each cell around the model
        r"^bert_embedding_lookup\.": "embeddings.word_embeddings.",
        r"^bert_embedding_postprocessor\.": "embeddings.",
        r"\.(?:full_)?(token_type|position)_embedding\.": r".\1_embeddings.",
        r"^embeddings\.embedding_table$": "embeddings.token_type_embeddings.weight",  # as in its
        r"\.full_position_embeddings$": ".position_embeddings.weight",  # early releases
        r"^bert_encoder\.layers\.": "encoder.layer.",
        r"\.attention\.attention\.": ".attention.self.",
        r"\.(query|key|value)_layer\.": r".\1.",
        r"\._generate_relative_positions_embeddings\.": ".relative_table.",
        r"\.intermediate\.": ".intermediate.dense.",
        r"^dense\.": "pooler.dense.",
        r"^dense_1\.": "classifier.",
        r"^dense1\.": "qa_outputs.",
        r"^cls1\.output_bias$": "cls.predictions.bias",
        r"^cls1\.": "cls.predictions.transform.",
        r"^cls2\.dense\.": "cls.seq_relationship.",
        r"\.layernorm\.": ".LayerNorm.",
        r"\.(gamma|embeddings?_table)$": ".weight",
        r"\.beta$": ".bias",
    },
)


def detect_naming_scheme(names: Iterable[str]) -> NamingScheme:
    text = "\n".join(names)
    return next(naming for naming in (GOOGLE, ZOO, TRANSFORMERS) if re.search(naming.mark, text))
