"""``finkw``, with optimizer sharding allowed on a CPU, and a run's last checkpoint left behind."""

import types

from ms_finkw import cli  # isort: skip

from mindspore import context
from mindspore.nn.optim import optimizer

from ms_finkw.training import runner
from ms_finkw.training.run_folder import RunFolder

runner.SHARDS_ON = "cpu"
optimizer.context = types.SimpleNamespace(
    get_auto_parallel_context=context.get_auto_parallel_context,
    get_context=lambda key: "Ascend" if key == "device_target" else context.get_context(key),
)
record = RunFolder.record
RunFolder.record = lambda folder, _: record(folder, None)
cli.main()
