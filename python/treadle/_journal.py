"""What this thread's current call has done, for _replay.py to tell whether it can be repeated."""

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._calls import Call


class _Journal(threading.local):
    # Launches, and None for anything else that depends on what an array holds or where it is.
    entries: "list[Call | None] | None" = None

    def note(self, entry: "Call | None") -> None:
        if self.entries is not None:
            self.entries.append(entry)


journal = _Journal()
