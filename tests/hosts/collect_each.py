"""Answers each line `[SOURCE, MAX_PAGES, MAX_TIME]` with a line `[RECORDS, REPORT]`."""

import json
import sys

import lastpage

for asked in sys.stdin:
    path, max_pages, max_time = json.loads(asked)
    walk = lastpage.collect(lastpage.Source.from_file(path), max_pages=max_pages, max_time=max_time)
    print(json.dumps([list(walk.lines()), walk.report.to_dict()]), flush=True)
