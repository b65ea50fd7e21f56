"""The dynamic loss scale of fp16, and the guard against a run that learns nothing."""

from dataclasses import dataclass

START = 2.0**10  # the loss is a sum over the micro-batch, so this goes further than it would a mean
LARGEST = 2.0**24
STEPS_TO_DOUBLE = 500
HOPELESS = 10


@dataclass
class LossScale:
    """Halves when a step overflows, and doubles after many that do not."""

    value: float = START
    good_steps: int = 0
    failures: int = 0  # in a row, that no smaller scale could have saved

    def record(self, applied: bool, dynamic: bool) -> None:
        """Only fp16 is ``dynamic``; the other formats have the range of fp32, and a scale of 1."""
        if applied:
            self.failures, self.good_steps = 0, (self.good_steps + 1) % STEPS_TO_DOUBLE
            if dynamic and not self.good_steps:
                self.value = min(2 * self.value, LARGEST)
        elif dynamic and self.value > 1:
            self.value, self.good_steps = self.value / 2, 0
        else:
            self.failures += 1

    @property
    def hopeless(self) -> bool:
        return self.failures >= HOPELESS
