"""The names that logs give to the same thing, compared without case or punctuation."""

import re

TIME_NAMES = (
    *("time", "timestamp", "times", "timeseconds", "datetime", "starttime", "startedat"),
    *("createdat", "created", "ts", "date"),
)
MODEL_NAMES = ("model", "modelid", "modelname", "modelversion")
CONVERSATION_NAMES = (
    "conversation",
    "conversationid",
    "session",
    "sessionid",
    "thread",
    "threadid",
)


def plain_name(heading: str) -> str:
    """'usage.Input Tokens' is 'inputtokens'. A bracketed note such as '(UTC)' is dropped."""
    name = re.sub(r"\((?!ms).*\)", "", heading.lower()).strip(" .").rpartition(".")[2]
    return re.sub(r"[\W_]", "", name)


def in_seconds(time: float) -> float:
    """A Unix time past the year 5000 is really in milli-, micro- or nanoseconds."""
    for _ in range(3):
        time = time / 1000 if abs(time) > 1e11 else time
    return time
