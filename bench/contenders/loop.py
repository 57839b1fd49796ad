"""What a person would write with the standard library."""

import http.client
import json
import os
import sys
from urllib.parse import urlsplit

url = urlsplit(sys.argv[1])
connection = http.client.HTTPConnection(url.netloc)
headers = {"Authorization": f"Bearer {os.environ['BENCH_TOKEN']}"}
count = total = 0
cursor = ""
while True:
    connection.request("GET", f"{url.path}?{url.query}{cursor}", headers=headers)
    page = json.load(connection.getresponse())
    for record in page["data"]:
        count += 1
        total += record["id"]
    if not page["next_cursor"]:
        break
    cursor = f"&cursor={page['next_cursor']}"
print(count, total)
