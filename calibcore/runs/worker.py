"""The detached process that the dashboard starts: `python -m calibcore.runs.worker FOLDER`."""

import sys
from pathlib import Path

from calibcore.runs.coordinator import execute
from calibcore.runs.folder import RunFolder

if __name__ == "__main__":
    execute(RunFolder.at(Path(sys.argv[1])))
