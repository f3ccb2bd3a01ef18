import sys

from calibcore.cli import main

sys.exit(main())
