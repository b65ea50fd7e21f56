"""The only place that imports mindnlp. It answers ``mindnlp_client``, in a process of its own."""

import sys
from multiprocessing.connection import Connection
from typing import Any

import numpy as np


class MindnlpModel:
    def load(self, folder: str) -> dict[str, Any]:
        """Load the encoder and its tokenizer, and return their sizes and vocabulary."""
        # mindnlp imports all of diffusers, which fails if that finds onnxruntime.
        sys.modules["onnxruntime"] = None  # type: ignore[assignment]
        from mindnlp.transformers import AutoModel, AutoTokenizer

        local = {"local_files_only": True, "trust_remote_code": False}
        self.tokenizer = tokenizer = AutoTokenizer.from_pretrained(folder, **local)
        model, found = AutoModel.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True, **local
        )
        self.model, config = model.float().eval(), model.config
        # transformers would fill these in at random. The pooler is not used.
        computed = ("pooler.", "embed_positions.", "positions_encoding")
        if missing := [key for key in found["missing_keys"] if not any(x in key for x in computed)]:
            raise ValueError(f"the weights lack {missing[0]}")
        special = tokenizer.unk_token_id, tokenizer.cls_token_id, tokenizer.sep_token_id
        if None in special or config.is_encoder_decoder or config.is_decoder:
            raise ValueError("it is not an encoder with [CLS] and [SEP]")
        return {
            "width": config.hidden_size,
            "layers": config.num_hidden_layers,
            # RoBERTa's tables have two rows that no token takes.
            "max_tokens": min(config.max_position_embeddings // 8 * 8, 512),
            "vocabulary": list(tokenizer.get_vocab()),
            "special": special,
        }

    def ids(self, text: str) -> list[int]:
        """Return the text's token ids, without special tokens."""
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def states(self, ids: np.ndarray, mask: np.ndarray, depth: int) -> np.ndarray:
        """Return the hidden states after the first ``depth`` layers."""
        import mindtorch

        ids, mask = (mindtorch.tensor(x.astype(np.int64)) for x in (ids, mask))
        with mindtorch.no_grad():
            output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        return np.array(output.hidden_states[depth].numpy())


def serve(pipe: Connection) -> None:
    """Answer calls to a MindnlpModel that arrive on ``pipe``, and exit at the first error."""
    model = MindnlpModel()
    try:
        while True:
            method, *arguments = pipe.recv()
            pipe.send(getattr(model, method)(*arguments))
    except Exception as error:  # the client shows the last line
        cause = str(error).strip().partition("\n")[0]
        sys.exit(f"{type(error).__name__}: {cause}")


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
