"""oneDNN's operations on NumPy arrays, through the copy of the library that MindSpore ships.

Each function writes into ``out``, takes any strides that oneDNN takes, and runs on the calling
thread alone, with the GIL released. The numbers are those of oneDNN 3's ``dnnl_types.h``.
"""

import ctypes
import functools
import math
import platform
import threading
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from importlib import util
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# NumPy only holds these bits, and refuses to compute with them. ml_dtypes has a real bfloat16, but
# takes half a second to import.
BFLOAT16 = np.dtype([("bits", "u2")])
DATA_TYPES = {BFLOAT16: 2, np.dtype("f4"): 3, np.dtype("i1"): 5, np.dtype("u1"): 6}
ALGORITHMS = {"tanh": 43, "erf": 49, "add": 0x1FFF0, "multiply": 0x1FFF1, "softmax": 0x30000}
FORWARD, BACKWARD, SCALE_AND_SHIFT, ANY_LAYOUT, QUERY_WEIGHTS = 64, 128, 6, 1, 131
# The roles of a primitive's arguments.
SOURCE, OTHER, RESULT, WEIGHTS, BIAS = 1, 2, 17, 33, 41
MEAN, VARIANCE, SCALE, SHIFT = 49, 50, 51, 52
D_SOURCE, D_RESULT, D_SCALE, D_SHIFT, SCALES_OF, POST_OP = 129, 145, 255, 256, 4096, 32768
INSTRUCTIONS = {"avx2": 7, "avx2_vnni": 15, "avx512_vnni": 103, "avx512_bf16": 231}
OLDEST = (3, 10)
PRIMITIVES_PER_THREAD = 1024
_ENGINE_LOCK = threading.Lock()


class Layout(NamedTuple):
    """An array's description. Without strides it is a packed matrix, in oneDNN's own order."""

    shape: tuple[int, ...]
    dtype: np.dtype
    strides: tuple[int, ...] | None


class Packed(NamedTuple):
    """The right-hand matrix of a product, stored in the order in which the kernels read it."""

    shape: tuple[int, ...]
    dtype: np.dtype
    ctypes: Any  # of the array that holds the bytes, which this keeps alive
    strides: None = None


Array = np.ndarray | Packed
Step = tuple[str, np.ndarray | None]  # "add" or "multiply" with an array; "erf", "tanh" or "sum"
Descriptions = Mapping[int, c_void_p]


@functools.cache
def is_available() -> bool:
    """Return whether MindSpore has a recent oneDNN, and the processor at least AVX2."""
    if platform.machine() != "x86_64" or not _library_path().exists():
        return False
    _library().dnnl_version.restype = ctypes.POINTER(c_int * 2)
    return tuple(_library().dnnl_version().contents) >= OLDEST and has("avx2")


def has(instructions: str) -> bool:
    """Return whether the processor has one of ``INSTRUCTIONS``, and oneDNN may use it."""
    wanted = INSTRUCTIONS[instructions]
    return bool(_library().dnnl_get_effective_cpu_isa() & wanted == wanted)


def pack(matrix: np.ndarray, dtype: Any) -> Packed:
    """Convert a matrix [K, N] to ``dtype``, and pack it for ``matmul``."""
    layout = Layout(matrix.shape, np.dtype(dtype), None)
    _library().dnnl_memory_desc_get_size.restype = c_size_t
    size = _library().dnnl_memory_desc_get_size(_describe(layout))
    packed = Packed(layout.shape, layout.dtype, empty((size,), "u1").ctypes)
    copy(matrix, packed)
    return packed


def empty(shape: Sequence[int], dtype: Any = "f4") -> np.ndarray:
    """Return an array that begins on a cache line, which NumPy's own do not."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, "u1")
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


def copy(x: np.ndarray, out: Any) -> Any:
    """Copy x, rounding it to the type of ``out``."""
    _run(_reorder, {SOURCE: x, RESULT: out})
    return out


def matmul(
    a: np.ndarray,
    b: Array,
    out: np.ndarray,
    *steps: Step,
    bias: np.ndarray | None = None,
    scales: np.ndarray | None = None,
) -> np.ndarray:
    """Compute a @ b * scales + bias, and apply the ``steps`` before the result leaves the cache.

    "erf" and "tanh" are the two forms of GELU, and "sum" adds what ``out`` held before.
    """
    if isinstance(b, np.ndarray) and any(map(_seems_contiguous, (a, b, out))):
        for part in slice(1), slice(1, None):
            matmul(a[part], b[part] if len(b) > 1 else b, out[part], *steps)
        return out
    arrays = {SOURCE: a, WEIGHTS: b, RESULT: out, BIAS: bias, SCALES_OF | WEIGHTS: scales}
    _run(_matmul, arrays, steps)
    return out


def binary(name: str, a: np.ndarray, b: np.ndarray, out: np.ndarray, *steps: Step) -> np.ndarray:
    """Compute "add" or "multiply", and the ``steps``. ``b`` may have sizes of 1."""
    _run(_binary, {SOURCE: a, OTHER: b, RESULT: out}, steps, name)
    return out


def softmax(x: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Compute the softmax of each row of a matrix."""
    _run(_softmax, {SOURCE: x, RESULT: out})
    return out


def gelu(form: str, x: np.ndarray, out: np.ndarray) -> np.ndarray:
    _run(_gelu, {SOURCE: x, RESULT: out}, (), form)
    return out


def gelu_gradient(form: str, x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Turn the gradient of GELU(x) into that of x, in place."""
    _run(_gelu_gradient, {SOURCE: x, D_RESULT: gradient, D_SOURCE: gradient}, (), form)
    return gradient


def layer_norm(
    x: np.ndarray, gamma: np.ndarray, beta: np.ndarray, epsilon: float, out: np.ndarray
) -> np.ndarray:
    """Normalise each row of a matrix. Return the rows' means and variances, [2, N]."""
    moments = np.empty((2, len(x)), "f4")
    arrays = {SOURCE: x, RESULT: out, SCALE: gamma, SHIFT: beta}
    _run(_layer_norm, arrays | {MEAN: moments[0], VARIANCE: moments[1]}, (), epsilon)
    return moments


def layer_norm_gradients(
    x: np.ndarray, gamma: np.ndarray, moments: np.ndarray, epsilon: float, gradient: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the gradients of x, gamma and beta."""
    found = {D_SOURCE: empty(x.shape), D_SCALE: empty(gamma.shape), D_SHIFT: empty(gamma.shape)}
    arrays = {SOURCE: x, SCALE: gamma, MEAN: moments[0], VARIANCE: moments[1], D_RESULT: gradient}
    _run(_layer_norm_gradients, arrays | found, (), epsilon)
    return found[D_SOURCE], found[D_SCALE], found[D_SHIFT]


def _seems_contiguous(x: np.ndarray) -> bool:
    """Return whether oneDNN would take a batch [B, H, M, N] for contiguous, whether or not it is.

    It asks only if the ratio of the two strides is B * H, and then reads and writes in the wrong
    places (its pull request 5556 mends that). A batch that is cut in two no longer has that ratio.
    """
    if x.ndim < 4 or len(x) == 1:
        return False
    return max(x.strides[:2]) // min(x.strides[:2]) == math.prod(x.shape[:2])


def _reorder(x: Descriptions, attributes: c_void_p) -> c_void_p:
    return _create("reorder_primitive_desc", x[SOURCE], _engine(), x[RESULT], _engine(), attributes)


def _matmul(x: Descriptions, attributes: c_void_p | None) -> c_void_p:
    if SCALES_OF | WEIGHTS in x:
        _call("primitive_attr_set_scales_mask", attributes, WEIGHTS, 2)  # one for each column
    return _plan("matmul", x[SOURCE], x[WEIGHTS], x.get(BIAS), x[RESULT], attributes)


def _binary(x: Descriptions, attributes: c_void_p, name: str) -> c_void_p:
    return _plan("binary", ALGORITHMS[name], x[SOURCE], x[OTHER], x[RESULT], attributes)


def _softmax(x: Descriptions, attributes: c_void_p) -> c_void_p:
    algorithm = ALGORITHMS["softmax"]
    return _plan("softmax_forward", FORWARD, algorithm, x[SOURCE], x[RESULT], 1, attributes)


def _gelu(x: Descriptions, attributes: c_void_p, form: str) -> c_void_p:
    arguments = ALGORITHMS[form], x[SOURCE], x[SOURCE], c_float(), c_float()
    return _plan("eltwise_forward", FORWARD, *arguments, attributes)


def _gelu_gradient(x: Descriptions, attributes: c_void_p, form: str) -> c_void_p:
    arguments = ALGORITHMS[form], x[D_SOURCE], x[D_RESULT], x[SOURCE], c_float(), c_float()
    return _plan("eltwise_backward", *arguments, _gelu(x, attributes, form), attributes)


def _layer_norm(x: Descriptions, attributes: c_void_p, epsilon: float) -> c_void_p:
    arguments = x[SOURCE], x[SOURCE], x[MEAN], c_float(epsilon), SCALE_AND_SHIFT
    return _plan("layer_normalization_forward", FORWARD, *arguments, attributes)


def _layer_norm_gradients(x: Descriptions, attributes: c_void_p, epsilon: float) -> c_void_p:
    arguments = x[D_SOURCE], x[D_RESULT], x[SOURCE], x[MEAN], c_float(epsilon), SCALE_AND_SHIFT
    forward = _layer_norm(x, attributes, epsilon)
    return _plan("layer_normalization_backward", BACKWARD, *arguments, forward, attributes)


class Primitive:
    """An operation compiled for certain layouts, with a handle for each of its arguments."""

    def __init__(
        self,
        plan: Callable[..., c_void_p],
        layouts: Sequence[tuple[int, Any, Any, Any]],
        steps: Sequence[str],
        *options: Any,
    ) -> None:
        self.owned: list[tuple[Any, c_void_p]] = []
        described = {role: _describe(Layout(*layout)) for role, *layout in layouts}
        attributes, post_ops = self.own("primitive_attr"), self.own("post_ops")
        for n, step in enumerate(steps, 1):
            if other := described.get(n * POST_OP | OTHER):
                _call("post_ops_append_binary", post_ops, ALGORITHMS[step], other)
            elif step == "sum":
                _call("post_ops_append_sum", post_ops, c_float(1), 0, 0)
            else:
                _call("post_ops_append_eltwise", post_ops, ALGORITHMS[step], c_float(), c_float())
        _call("primitive_attr_set_post_ops", attributes, post_ops)
        self.handle = self.own("primitive", planned := plan(described, attributes, *options))
        _call("primitive_desc_destroy", planned)
        self.memories = [self.own("memory", x, _engine(), None) for x in described.values()]
        pairs = map(Argument, described, self.memories)
        self.arguments = (Argument * len(described))(*pairs)

    def own(self, kind: str, *arguments: Any) -> c_void_p:
        """Create an object that is destroyed with this one."""
        handle = _create(kind, *arguments)
        self.owned.append((getattr(_library(), f"dnnl_{kind}_destroy"), handle))
        return handle

    def __del__(self) -> None:
        for destroy, handle in self.owned:
            destroy(handle)


class Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


class ThreadState(threading.local):
    """A primitive's scratch memory belongs to the thread that made it, so each has its own."""

    def __init__(self) -> None:
        _call("threadpool_interop_set_max_concurrency", 1)
        self.stream = _create("threadpool_interop_stream", _engine(), None)
        self.primitive = functools.lru_cache(PRIMITIVES_PER_THREAD)(Primitive)


def _run(
    plan: Callable[..., c_void_p],
    arrays: Mapping[int, Array | None],
    steps: Sequence[Step] = (),
    *options: Any,
) -> None:
    """Run an operation on the arrays, which are given by their roles."""
    operands = {n * POST_OP | OTHER: x for n, (_, x) in enumerate(steps, 1)}
    given = {role: x for role, x in {**arrays, **operands}.items() if x is not None}
    layouts = tuple((role, x.shape, x.dtype, x.strides) for role, x in given.items())
    thread, point = _thread_state(), _library(holds_gil=True).dnnl_memory_set_data_handle
    primitive = thread.primitive(plan, layouts, tuple(name for name, _ in steps), *options)
    for memory, x in zip(primitive.memories, given.values(), strict=True):
        point(memory, c_void_p(x.ctypes.data))
    _call("primitive_execute", primitive.handle, thread.stream, len(given), primitive.arguments)


@functools.cache
def _describe(layout: Layout) -> c_void_p:
    """Return oneDNN's description of a layout. It chooses the order of a packed matrix."""
    shape, dtype, strides = layout
    sizes = len(shape), (c_int64 * 12)(*shape), DATA_TYPES[dtype]
    if strides:
        steps = (c_int64 * 12)(*(stride // dtype.itemsize for stride in strides))
        return _create("memory_desc", *sizes, steps, suffix="_with_strides")
    _thread_state()
    left = np.empty((256, shape[0]), "u1" if dtype == "i1" else dtype)
    out = np.empty((256, shape[1]), "f4")
    typical = {
        n: _describe(Layout(x.shape, x.dtype, x.strides))
        for n, x in [(SOURCE, left), (RESULT, out)]
    }
    typical[WEIGHTS] = _create("memory_desc", *sizes, ANY_LAYOUT, suffix="_with_tag")
    _library().dnnl_primitive_desc_query_md.restype = c_void_p
    return c_void_p(
        _library().dnnl_primitive_desc_query_md(_matmul(typical, None), QUERY_WEIGHTS, 0)
    )


def _plan(operation: str, *arguments: Any) -> c_void_p:
    """Return what oneDNN calls a primitive descriptor: its choice of a kernel for the arguments."""
    return _create(f"{operation}_primitive_desc", _engine(), *arguments)


def _create(kind: str, *arguments: Any, suffix: str = "") -> c_void_p:
    handle = c_void_p()
    _call(f"{kind}_create{suffix}", byref(handle), *arguments)
    return handle


def _call(function: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"dnnl_{function}")(*arguments):
        raise RuntimeError(f"oneDNN's {function} failed with the status {status}")


_thread_state = functools.cache(ThreadState)


def _engine() -> c_void_p:
    with _ENGINE_LOCK:  # threads that start together must share one
        return _first_cpu()


@functools.cache
def _first_cpu() -> c_void_p:
    return _create("engine", 1, c_size_t(0))


@functools.cache
def _library(holds_gil: bool = False) -> ctypes.CDLL:
    """Load the library. For a quick call, handing the GIL over would cost more than the call."""
    return (ctypes.PyDLL if holds_gil else ctypes.CDLL)(str(_library_path()))


def _library_path() -> Path:
    """Return where MindSpore keeps the library, without importing MindSpore."""
    spec = util.find_spec("mindspore")
    return Path(str(spec and spec.origin)).parent / "lib" / "libdnnl.so.3"
