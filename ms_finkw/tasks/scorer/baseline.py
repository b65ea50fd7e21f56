"""The PyTorch baseline: transformers' BERT, trained as Google's TensorFlow code trains it."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
import transformers

from ms_finkw.checkpoints.encoder_family import ENCODERS, cell_weights, stored_config
from ms_finkw.common.errors import InputError
from ms_finkw.models.config import EncoderConfig
from ms_finkw.runtime.device import Hardware, precisions
from ms_finkw.training.learner import Batch, Tensors, Update
from ms_finkw.training.settings import TrainingArguments

HALVES = {"fp16": torch.float16, "bf16": torch.bfloat16}


def torch_hardware(device: str, precision: str) -> Hardware:
    """Check that PyTorch can run on ``device``. Its default precision is MindSpore's."""
    if device not in ("cpu", "gpu"):
        raise InputError(f"PyTorch cannot run on {device}; give --baseline-device cpu or gpu")
    if device == "cpu":
        has_bf16 = precision in ("auto", "bf16") and "bf16" in precisions(device)
        return Hardware(device, "bf16" if has_bf16 else "fp32")
    if not torch.cuda.is_available():
        raise InputError("PyTorch finds no GPU here; it needs its CUDA build and an NVIDIA driver")
    return Hardware(device, "fp16" if precision == "auto" else precision)


class TorchLearner:
    """The pair classifier, with Adam that has weight decay and no bias correction."""

    framework = "PyTorch"
    sharded = False

    def __init__(
        self,
        config: EncoderConfig,
        weights: Mapping[str, np.ndarray],
        arguments: TrainingArguments,
        hardware: Hardware,
    ) -> None:
        self.config, self.arguments, (self.device, self.precision) = config, arguments, hardware
        dropout = dict.fromkeys(
            ("hidden_dropout_prob", "attention_probs_dropout_prob"), arguments.dropout
        )
        settings = transformers.BertConfig(**stored_config(config), **dropout, pad_token_id=None)
        self.model = transformers.BertForSequenceClassification(settings)
        tensors = ENCODERS.stored_tensors(config, weights)
        self.model.load_state_dict(
            {ENCODERS.stored_name(config, k): torch.tensor(x) for k, x in tensors.items()}
        )
        self.model.to("cuda" if self.device == "gpu" else "cpu")

        bert, freeze = self.model.bert, arguments.freeze
        self.frozen = [bert.embeddings, *bert.encoder.layer[:freeze]] if freeze else []
        for module in self.frozen:
            module.requires_grad_(False)
        self.trained = {n: w for n, w in self.model.named_parameters() if w.requires_grad}
        self.m = {name: torch.zeros_like(weight) for name, weight in self.trained.items()}
        self.v = {name: torch.zeros_like(weight) for name, weight in self.trained.items()}

    def update(self, rate: float, scale: float, micro_batches: Sequence[Batch]) -> Update:
        """Take one Adam step on the micro-batches' mean loss, unless a gradient is not finite."""
        self.model.train()
        for module in self.frozen:
            module.eval()
        count, losses = sum(len(labels) for labels, *_ in micro_batches), []
        for labels, _, draws, *inputs in micro_batches:
            torch.manual_seed(int(draws.sum()))  # so that a resumed run drops the same units
            total = torch.nn.functional.cross_entropy(
                self._logits(*inputs), self._tensor(labels), reduction="sum"
            )
            (total * scale).backward()
            losses.append(total.detach())
        for weight in self.trained.values():
            weight.grad /= count * scale
        norm = torch.nn.utils.clip_grad_norm_(self.trained.values(), self.arguments.clip).item()
        if applied := bool(np.isfinite(norm)):
            self._adam_step(rate)
        self.model.zero_grad()
        return Update(torch.stack(losses).sum().item() / count, norm, applied)

    def predict(self, *inputs: np.ndarray) -> np.ndarray:
        """Return the log-odds of the positive class for each sequence, without dropout."""
        self.model.eval()
        with torch.no_grad():
            no, yes = self._logits(*inputs).cpu().numpy().T
        return np.asarray(yes - no)

    def weights(self) -> Tensors:
        """Return all the weights as arrays, by their names in our MindSpore cells."""
        return cell_weights(self.config, _as_arrays(self.model.state_dict()))

    def state(self) -> Tensors:
        """Return the trained weights and the optimizer's state, to resume from."""
        return _as_arrays(self._state_tensors())

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Load the weights and the optimizer's state that ``state()`` returned."""
        for name, tensor in self._state_tensors().items():
            tensor.detach().copy_(torch.tensor(state[name]))

    def _adam_step(self, rate: float) -> None:
        """Update the weights by BERT's Adam, with weight decay and no bias correction."""
        for name, parameter in self.trained.items():
            weight, gradient = parameter.detach(), parameter.grad
            m = self.m[name].lerp_(gradient, 0.1)
            v = self.v[name].lerp_(gradient.square(), 0.001)
            update = m / (v.sqrt() + 1e-6)
            if "LayerNorm" not in name and "bias" not in name:
                update += self.arguments.decay * weight
            weight -= rate * update

    def _logits(self, ids: np.ndarray, segments: np.ndarray, mask: np.ndarray) -> torch.Tensor:
        """Run the model on a batch, and return the two class logits of each sequence."""
        half = HALVES.get(self.precision)
        with torch.autocast(self.model.device.type, half, enabled=half is not None):
            return self.model(
                input_ids=self._tensor(ids),
                token_type_ids=self._tensor(segments),
                attention_mask=self._tensor(mask),
            ).logits.float()

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        """Convert an array to an int64 tensor on the model's device."""
        return torch.tensor(array.astype(np.int64), device=self.model.device)

    def _state_tensors(self) -> dict[str, torch.Tensor]:
        """Return the trained weights and Adam's two moments, which a resumed run needs."""
        groups = {"": self.trained, "m.": self.m, "v.": self.v}
        return {prefix + name: x for prefix, group in groups.items() for name, x in group.items()}


def _as_arrays(tensors: Mapping[str, torch.Tensor]) -> Tensors:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
