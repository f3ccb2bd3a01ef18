"""The detached process that the dashboard starts: `python -m calibcore.engine.detached FOLDER`."""

import sys
from pathlib import Path

from calibcore.engine.coordinator import execute
from calibcore.storage.folder import RunFolder

if __name__ == "__main__":
    execute(RunFolder.at(Path(sys.argv[1])))
