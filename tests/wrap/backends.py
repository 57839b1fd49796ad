"""Runs a real MCP server over a mock of its backend, which has 230 records.

Usage: python -m wrap.backends NAME COMMAND...

Start it in a new network namespace, since some servers call home. Once a file named `refuse`
exists, the backend answers 403 to any request that reaches past the 120th record.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.parse import parse_qsl

from support.scripted import Answer, ScriptedApi

COUNT, TIME = 230, "2026-01-05T10:00:00Z"
SET_INTERFACE_FLAGS, UP = 0x8914, 1


class Refused(Exception):
    pass


def numbers(start, size, most=100):
    found = range(COUNT)[int(start) :][: min(int(size), most)]
    if Path("refuse").exists() and (int(start) >= 120 or found.stop > 120):
        raise Refused
    return found


def notion(asked):
    ids = [str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))) for number in range(COUNT)]
    start = ids.index(asked.query.get("start_cursor", ids[0]))
    try:
        found = numbers(start, asked.query.get("page_size", 100))
    except Refused:
        error = {"object": "error", "status": 403, "code": "restricted_resource", "message": "No."}
        return Answer(error, 403)
    users = [{"object": "user", "id": ids[n], "name": f"User {n}", "type": "person"} for n in found]
    cursor = ids[found.stop] if found.stop < COUNT else None
    return {"object": "list", "results": users, "next_cursor": cursor, "has_more": bool(cursor)}


def gitlab(asked):
    size = min(int(asked.query.get("per_page", 20)), 100)
    link = "https://gitlab.example.com/"
    author = {"id": 1, "username": "bot", "name": "Bot", "avatar_url": None, "web_url": link}
    same = {"project_id": 1, "description": "", "state": "opened", "author": author}
    same |= {"assignees": [], "labels": [], "milestone": None, "web_url": link}
    same |= {"created_at": TIME, "updated_at": TIME, "closed_at": None}
    found = numbers((int(asked.query.get("page", 1)) - 1) * size, size)
    issues = [{"id": 1000 + n, "iid": n + 1, "title": f"Issue {n}", **same} for n in found]
    return Answer(issues, headers={"X-Total": str(COUNT)})


def jira(asked):
    if not asked.path.endswith("/search"):
        return [] if asked.path.endswith("/field") else {"name": "bot"}
    given = asked.query | (asked.json if asked.body else {})
    found = numbers(given.get("startAt", 0), given.get("maxResults", 50))
    issues = [
        {"id": str(1000 + n), "key": f"OPS-{n + 1}", "fields": {"summary": "?"}} for n in found
    ]
    return {"startAt": found.start, "maxResults": len(found), "total": COUNT, "issues": issues}


def iam(asked):
    given = dict(parse_qsl(asked.body.decode()))
    found = numbers(0, given.get("MaxItems", 100))
    if Path("refuse").exists():
        raise Refused
    roles = "".join(
        f"<member><Path>/</Path><RoleName>role-{n}</RoleName><RoleId>AROA{n:016}</RoleId>"
        f"<Arn>arn:aws:iam::123456789012:role/role-{n}</Arn><CreateDate>{TIME}</CreateDate></member>"
        for n in found
    )
    result = f"<Roles>{roles}</Roles><IsTruncated>true</IsTruncated><Marker>more</Marker>"
    body = f"<ListRolesResponse><ListRolesResult>{result}</ListRolesResult></ListRolesResponse>"
    return Answer(body, headers={"Content-Type": "text/xml"})


def settings(url):
    return {
        "DO_NOT_TRACK": "1",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "NOTION_TOKEN": "dummy",
        "BASE_URL": url,
        "GITLAB_PERSONAL_ACCESS_TOKEN": "dummy",
        "GITLAB_API_URL": f"{url}/api/v4",
        "GITLAB_DISABLE_VERSION_CHECK": "true",
        "JIRA_URL": url,
        "JIRA_PERSONAL_TOKEN": "dummy",
        "AWS_ENDPOINT_URL": url,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def main():
    backend = {"notion": notion, "gitlab": gitlab, "jira": jira, "iam": iam}[sys.argv[1]]

    def script(asked):
        try:
            return backend(asked)
        except Refused:
            return Answer({"message": "403 Forbidden"}, 403)

    # A new namespace has only loopback, and that is down.
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    env = os.environ | settings(ScriptedApi(script).url)
    sys.exit(subprocess.run(sys.argv[2:], env=env, check=False).returncode)


if __name__ == "__main__":
    main()
