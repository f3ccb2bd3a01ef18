"""The detached process that the dashboard starts: `python -m calibcore.engine.detached KIND FOLDER`."""

import sys
from pathlib import Path

from calibcore.engine.coordinator import execute
from calibcore.engine.studies import execute_study
from calibcore.storage.folder import RunFolder
from calibcore.storage.studies import StudyFolder

if __name__ == "__main__":
    kind, path = sys.argv[1:]
    if kind == StudyFolder.kind:
        execute_study(StudyFolder.at(Path(path)))
    else:
        execute(RunFolder.at(Path(path)))
