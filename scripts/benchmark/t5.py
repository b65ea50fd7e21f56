"""Our T5 beside transformers', on google/flan-t5-small: the same answers, and how fast."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import transformers

from ms_finkw import load_t5
from ms_finkw.models.heads import WithoutDropout
from ms_finkw.models.t5 import T5
from ms_finkw.runtime.batching import pad
from ms_finkw.runtime.graph import Graph, set_weights

MODEL, MAX_TOKENS = "google/flan-t5-small", 32
# Model-written.
FACTS = (
    "The central bank raised its key rate by half a point, and bond prices fell.",
    "Oil prices climbed for a third week after workers went on strike at two refineries.",
    "The retailer's profit doubled, although its sales barely grew.",
    "Shares of chip makers led the market higher on Tuesday as investors awaited earnings.",
    "A weaker currency made imports dearer.",
)
REQUESTS = "Translate to German:", "Summarize:", "Ask a question about this:", "Explain why:"
PROMPTS = [f"{request} {fact}" for request in REQUESTS for fact in FACTS]


def compare() -> None:
    ours, theirs = load_t5(MODEL), transformers.T5ForConditionalGeneration.from_pretrained(MODEL)
    batch = transformers.AutoTokenizer.from_pretrained(MODEL)(
        PROMPTS, padding=True, return_tensors="pt"
    )
    tokenizer = ours.checkpoint.tokenizer
    sources = [tokenizer.framed(tokenizer.ids(prompt), 512) for prompt in PROMPTS]
    print("the same tokens:", np.array_equal(pad(sources)[0], batch["input_ids"]))
    print(f"{timed(ours.generate_ids, sources[:1], 1, 1)[1]:.1f} s to load and compile")
    for beams in 1, 4:
        settings = {"max_new_tokens": MAX_TOKENS, "num_beams": beams, "do_sample": False}
        theirs.generate(**batch, **settings | {"max_new_tokens": 2})
        written, their_time = timed(theirs.generate, **batch, **settings)
        found, our_time = timed(ours.generate_ids, sources, MAX_TOKENS, beams)
        same = sum(a == b[1 : len(a) + 1] for a, b in zip(found, written.tolist(), strict=True))
        tokens = sum(map(len, found))
        print(
            f"{beams} beams: {same} of {len(found)} identical; tokens a second: "
            f"ours {tokens / our_time:.0f}, transformers {tokens / their_time:.0f}"
        )
    model, target = T5(ours.config), pad([[0, *ids] for ids in found])[0]
    set_weights(model, ours.checkpoint.weights())
    logits = Graph(WithoutDropout(model))(*pad(sources), target, np.arange(target.size, dtype="i4"))
    expected = theirs(**batch, decoder_input_ids=torch.tensor(target).long()).logits.flatten(0, 1)
    print(f"logits differ by at most {np.abs(logits - expected.detach().numpy()).max():.1e}")


def timed(job: Callable[..., Any], *arguments: Any, **settings: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(*arguments, **settings), time.perf_counter() - start
