"""The Python package, yielding parsed records."""

import sys

import lastpage

walk = lastpage.collect(lastpage.Source.from_file(sys.argv[2]))
count = total = 0
for record in walk:
    count += 1
    total += record["id"]
print(count, total)
sys.exit(0 if walk.report.complete else walk.report.statement)
