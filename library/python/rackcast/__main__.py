"""`python -m rackcast`: the installed command, for where its folder is not on the PATH."""

import os
import sys
from importlib.metadata import files

if __name__ == "__main__":
    program = next(str(file.locate()) for file in files("rackcast") or [] if file.match("bin/rackcast"))
    os.execv(program, [program, *sys.argv[1:]])
