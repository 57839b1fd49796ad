"""Answers each line `[SOURCE, VARIABLES]` with a line `[RECORDS, REASON, LOG]`."""

import io
import json
import logging
import os
import sys

import lastpage

for asked in sys.stdin:
    path, variables = json.loads(asked)
    os.environ.update(variables)
    logging.basicConfig(stream=(log := io.StringIO()), level=logging.INFO, force=True)
    logging.getLogger("lastpage").setLevel(logging.DEBUG)
    walk = lastpage.collect(lastpage.Source.from_file(path))
    print(json.dumps([list(walk), walk.report.reason, log.getvalue()]), flush=True)
