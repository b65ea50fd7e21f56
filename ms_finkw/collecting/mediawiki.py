"""MediaWiki's Action API, asked as its etiquette says: one request at a time, and by name."""

import email.utils
import time
from collections.abc import Iterator
from typing import Any

import requests

from ms_finkw import __version__
from ms_finkw.errors import InputError
from ms_finkw.progress import log

ATTEMPTS = 6
FIRST_WAIT = 5  # seconds, and twice as many each time
LONGEST_WAIT = 900
TIMEOUT = 60
BUSY = ("maxlag", "ratelimited", "internal_api_error")
ALWAYS = {"format": "json", "formatversion": 2, "maxlag": 5}

Answer = dict[str, Any]


class ApiError(InputError):
    def __init__(self, site: str, error: Answer) -> None:
        super().__init__(f"{site} answers: {error.get('info')}")
        self.code = error.get("code")


class Wiki:
    def __init__(self, site: str, contact: str, pause: float) -> None:
        self.site, self.pause, self._last = site, pause, -pause
        self._session = requests.Session()
        agent = f"ms-finkw/{__version__} ({contact}) {self._session.headers['User-Agent']!s}"
        self._session.headers["User-Agent"] = agent

    def query(self, **parameters: Any) -> Iterator[Answer]:
        """Each part of the result. A request repeats the first, plus the last ``continue``."""
        more: Answer = {}
        while True:
            answer = self.ask(action="query", **parameters, **more)
            yield answer.get("query", {})
            if not (more := answer.get("continue", {})):
                return

    def ask(self, **parameters: Any) -> Answer:
        for attempt in range(ATTEMPTS):
            time.sleep(max(self._last + self.pause - time.monotonic(), 0))
            answer, trouble, asked = self._get(parameters)
            self._last = time.monotonic()
            if answer is not None:
                return answer
            if (wait := max(asked, FIRST_WAIT * 2**attempt)) > LONGEST_WAIT:
                trouble += f", and it asks for a pause of {wait:.0f} s"
                break
            if attempt + 1 < ATTEMPTS:
                log.info("%s: %s; trying again in %.0f s", self.site, trouble, wait)
                time.sleep(wait)
        raise InputError(f"{self.site}: {trouble}. The same command goes on from here")

    def _get(self, parameters: Answer) -> tuple[Answer | None, str, float]:
        """The answer; or what may pass in time, and the seconds that the site asks us to wait."""
        try:
            response = self._session.get(self.site, params=ALWAYS | parameters, timeout=TIMEOUT)
        except ValueError as error:
            raise InputError(f"cannot ask {self.site}: {error}") from error
        except requests.RequestException as error:
            return None, f"no answer ({type(error).__name__})", 0
        wait = _seconds(response.headers.get("Retry-After", "0"))
        if response.status_code == 429 or response.status_code >= 500:
            return None, f"HTTP {response.status_code}", wait
        if response.status_code == 403:
            raise InputError(f"{self.site} refuses us (HTTP 403); check --contact, and any proxy")
        if not response.ok or not response.text.lstrip().startswith("{"):
            raise InputError(
                f"{self.site} gives HTTP {response.status_code} and no answer of MediaWiki's API; "
                "--site is an address that ends in api.php"
            )
        try:
            answer = response.json()
        except ValueError:
            return None, "half an answer", wait
        if "error" not in answer:
            return answer, "", 0
        if answer["error"].get("code", "").startswith(BUSY):
            return None, "the site is busy", wait
        raise ApiError(self.site, answer["error"])


def _seconds(retry_after: str) -> float:
    """It is a number or a date."""
    if retry_after.isdecimal():
        return int(retry_after)
    date = email.utils.parsedate_tz(retry_after)
    return email.utils.mktime_tz(date) - time.time() if date else 0
