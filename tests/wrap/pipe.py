"""An MCP server on stdio whose mind is elsewhere. It posts each line to a URL, and prints the reply.

A status of 410 makes it exit, as a server that crashes would.
"""

import http.client
import sys

connection = http.client.HTTPConnection(sys.argv[1].removeprefix("http://"))
for line in sys.stdin.buffer:
    connection.request("POST", "/", line)
    reply = connection.getresponse()
    if reply.status == 410:
        sys.exit(9)
    sys.stdout.buffer.write(reply.read())
    sys.stdout.flush()
