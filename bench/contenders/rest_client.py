"""dlt's paginator alone, with no pipeline around it."""

import os
import sys

from dlt.sources.helpers.rest_client import RESTClient
from dlt.sources.helpers.rest_client.paginators import JSONResponseCursorPaginator

client = RESTClient(
    base_url=sys.argv[1],
    headers={"Authorization": f"Bearer {os.environ['BENCH_TOKEN']}"},
    paginator=JSONResponseCursorPaginator(cursor_path="next_cursor", cursor_param="cursor"),
    data_selector="data",
)
count = total = 0
for page in client.paginate(sys.argv[1]):
    for record in page:
        count += 1
        total += record["id"]
print(count, total)
