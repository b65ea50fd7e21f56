"""Which number format a device's matrix products can use in training."""

from ms_finkw.errors import InputError


def precisions(device: str) -> tuple[str, ...]:
    """What MindSpore offers on ``device``, the default first."""
    if device == "cpu":
        return ("fp32", "fp16")  # fp16 is no faster here, and serves to test it
    if device == "ascend" and _ascend_has_bf16():
        return ("bf16", "fp16", "fp32")
    return ("fp16", "fp32")


def choose_precision(asked: str, device: str) -> str:
    offered = precisions(device)
    if asked == "auto":
        return offered[0]
    if asked not in offered:
        raise InputError(f"MindSpore has no {asked} on this {device}; use {' or '.join(offered)}")
    return asked


def _ascend_has_bf16() -> bool:
    """It came with the 910B. MindSpore calls the 910A ascend910."""
    from mindspore._c_expression import MSContext

    return MSContext.get_instance().get_ascend_soc_version() not in (
        "ascend910",
        "ascend310b",
        "ascend310p",
    )
