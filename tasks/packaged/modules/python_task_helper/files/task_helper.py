"""A Python task subclasses TaskHelper, gives it a task method, and calls run.

The type hints are comments, since some targets still run their tasks with Python 2.7.
"""

import json
import sys

MYPY = False
if MYPY:
    from typing import Any, Dict, List, Optional

_UNEXPECTED_KIND = "python.task.helper/exception"
_UNEXPECTED_CODE = "EXCEPTION"


class TaskError(Exception):
    """Raised by a task to fail with an error of its own kind."""

    def __init__(self, msg, kind, details=None, issue_code=None):
        # type: (str, str, Optional[Dict[str, Any]], Optional[str]) -> None
        Exception.__init__(self, msg)
        self.kind = kind
        self.details = details or {}
        self.issue_code = issue_code

    def to_hash(self):
        # type: () -> Dict[str, Dict[str, Any]]
        """Return the task's whole result."""
        fields = {"kind": self.kind, "msg": _message(self), "details": self.details}  # type: Dict[str, Any]
        if self.issue_code:
            fields["issue_code"] = self.issue_code
        return {"_error": fields}


class TaskHelper(object):
    """Reads a task's parameters, and prints its result or its failure."""

    def __init__(self):
        # type: () -> None
        self.debug_statements = []  # type: List[Any]

    def __new__(cls, *args, **kwargs):
        # type: (Any, Any) -> TaskHelper
        # Tasks for the releases that had no __init__ do not call it from their own.
        helper = object.__new__(cls)
        helper.debug_statements = []
        return helper

    def debug(self, statement):
        # type: (Any) -> None
        """Note something, to be shown if the task raises anything but a TaskError."""
        self.debug_statements.append(statement)

    def task(self, args):
        # type: (Dict[str, Any]) -> Any
        """Do the work, and return its result."""
        raise TaskError("the task's class has no 'task' method; give it one", _UNEXPECTED_KIND, issue_code=_UNEXPECTED_CODE)

    def run(self):
        # type: () -> None
        """Run the task. If it fails, exit with status 1."""
        try:
            # Parameters are UTF-8, whatever the target's locale is.
            given = getattr(sys.stdin, "buffer", sys.stdin).read()
            result = self.task(json.loads(_text(given)))
            # NaN is not JSON, and would turn the whole result into text.
            sys.stdout.write(json.dumps(result, allow_nan=False, default=_bytes_as_text) + "\n")
        except TaskError as error:
            _fail(error)
        except Exception as error:
            details = {"class": type(error).__name__, "debug": self.debug_statements}
            _fail(TaskError(_message(error), _UNEXPECTED_KIND, details, _UNEXPECTED_CODE))


def _fail(error):
    # type: (TaskError) -> None
    result = error.to_hash()
    try:
        printed = json.dumps(result, allow_nan=False, default=repr)
    except (TypeError, ValueError):
        # The message matters more than details that JSON cannot hold.
        result["_error"]["details"] = {"unprintable": repr(error.details)}
        printed = json.dumps(result, default=repr)
    sys.stdout.write(printed + "\n")
    sys.exit(1)


def _message(error):
    # type: (Exception) -> str
    try:
        return _text(str(error))
    except UnicodeError:
        # Python 2's str takes only ASCII from a unicode message.
        return _text(error.args[0])


def _text(data):
    # type: (Any) -> str
    return data.decode("utf-8", "replace") if isinstance(data, bytes) else data


def _bytes_as_text(value):
    # type: (Any) -> str
    if not isinstance(value, bytes):
        raise TypeError("the task's result holds a %s, which JSON cannot" % type(value).__name__)
    return _text(value)
