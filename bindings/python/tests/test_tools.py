"""The paging and scan tools, and their cursors."""

import asyncio
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import ids, source
from lastpage import LastpageError, SqliteStore, Tools, check_answer
from support.collections import cursor_pages, things, up_to
from support.scripted import Answer


class AsyncStore:
    def __init__(self):
        self.items = {}

    async def get(self, key):
        await asyncio.sleep(0)
        return self.items.get(key)

    async def set(self, key, value, lifetime):
        assert lifetime > 0
        self.items[key] = value.encode()


@pytest.fixture
def forty(serve):
    return source(serve(cursor_pages(things(40))))


def codes(results):
    return [result.get("error", {}).get("code") for result in results]


@pytest.mark.parametrize("options", [{}, {"sealed_cursors": True}], ids=["stored", "sealed"])
def test_a_cursor_outlives_the_tools_that_gave_it(forty, options):
    seen, result = [], {"next_cursor": None}
    for _ in range(3):
        result = Tools(forty, **options).call("things", {"cursor": result["next_cursor"]})
        seen += ids(result["items"])
    assert (seen, result["next_cursor"], result["coverage"]["complete"]) == (up_to(40), None, True)


def test_sealed_cursors_with_a_key_write_nothing(forty, tmp_path):
    assert Tools(forty, sealed_cursors=True, key="k" * 32).call("things")["next_cursor"]
    assert not (tmp_path / "home").exists()


def test_a_cursor_belongs_to_its_caller(forty):
    tools = Tools(forty, store=SqliteStore(":memory:"))
    cursor = tools.call("things", caller="ann")["next_cursor"]
    results = [tools.call("things", {"cursor": cursor}, caller=who) for who in ("bob", "ann")]
    assert codes(results) == ["cursor_mismatch", None]


def test_only_a_scan_supports_none(forty):
    tools = Tools(forty)
    assert [each["name"] for each in tools.definitions] == ["things", "things_scan"]
    scan = tools.call("things_scan", '{"where": [{"field": "id", "op": "eq", "value": 99}]}')
    assert scan["any"] == "no" and check_answer(scan, "There are none.")
    assert not check_answer(tools.call("things"), "There are none.")


def test_text_keeps_its_digits(serve):
    tools = Tools(source(serve(lambda _: '{"data":[{"id":1,"price":1.10}]}')))
    assert '"price":1.10' in tools.call("things").text


@pytest.mark.parametrize(
    "arguments", ["{", "[]", '{"limit": NaN}', '{"cursor": "\\ud800"}', {"x": 1}]
)
def test_a_mistake_of_the_model_is_a_result(forty, arguments):
    assert codes([Tools(forty).call("things", arguments)]) == ["bad_arguments"]


def test_a_mistake_of_the_program_is_an_exception(forty):
    for call in (
        lambda: Tools(forty, key="short"),
        lambda: Tools(forty).call("other"),
        lambda: Tools(forty, store=AsyncStore()).call("things"),
    ):
        with pytest.raises(LastpageError) as raised:
            call()
        assert raised.value.code == "bad_options"


def test_parallel_threads_cannot_pass_the_turn_limit(forty):
    tools = Tools(forty, pages_per_turn=3)
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda _: tools.call("things", turn="one"), range(12))
    assert codes(results).count("turn_limit") == 9
    assert codes([tools.call("things", turn="two")]) == [None]


def test_parallel_tasks_with_an_async_store(forty):
    store = AsyncStore()
    tools = Tools(forty, store=store)

    async def main():
        return await asyncio.gather(*(tools.acall("things", turn="one") for _ in range(8)))

    assert codes(asyncio.run(main())).count("turn_limit") == 3
    assert store.items and not any(b"thing 1" in value for value in store.items.values())


def test_a_broken_store_is_for_the_log_and_not_the_model(forty, tmp_path, caplog):
    result = Tools(forty, store=SqliteStore(tmp_path / "absent/cursors.db")).call("things")
    assert codes([result]) == ["request_failed"]
    assert "absent" in caplog.text and "absent" not in result.text


def test_items_expire_and_the_oldest_make_room(tmp_path):
    store = SqliteStore(tmp_path / "cursors.db", max_bytes=1 << 20)
    store.set("brief", "x", 0)
    assert store.get("brief") is None
    for number in range(30):
        store.set(str(number), "x" * 100_000, 3600)
    with pytest.raises(LastpageError):
        store.set("huge", "x" * (2 << 20), 3600)
    assert [number for number in range(30) if store.get(str(number))] == list(range(20, 30))
    assert (tmp_path / "cursors.db").stat().st_mode & 0o077 == 0


def test_a_caller_who_fills_the_store_evicts_only_their_own_cursors(forty):
    tools = Tools(forty, store=SqliteStore(":memory:", max_bytes=100_000), pages_per_turn=1000)

    def begin(caller):
        return {"cursor": tools.call("things", caller=caller)["next_cursor"]}

    hers, his = begin("ann"), [begin("bob") for _ in range(40)]
    assert codes([tools.call("things", his[0], caller="bob")]) == ["cursor_expired"]
    for caller, cursor in ("ann", hers), ("bob", his[-1]):
        assert tools.call("things", cursor, caller=caller)["items"][0]["id"] == 16


def test_a_retry_after_holds_for_every_call_with_that_credential(serve):
    api = serve(lambda _: Answer(status=429, headers={"Retry-After": "600"}))
    keys = source(api, auth={"type": "bearer", "env": "UNSET"})
    for secret in ["her-secret", "her-secret", "his-secret", "his-secret"]:
        assert "seconds" in Tools(keys, auth=secret).call("things")["error"]["hint"]
    assert len(api.asked) == 2


def test_a_child_can_call_although_threads_were_calling_at_the_fork(forty):
    tools, is_over = Tools(forty, pages_per_turn=10**6), threading.Event()

    def keep_calling():
        while not is_over.is_set():
            tools.call("things")

    def child():
        assert tools.call("things")["items"]

    with ThreadPoolExecutor(4) as pool:
        tools.call("things")
        calls = [pool.submit(keep_calling) for _ in range(4)]
        children = [multiprocessing.get_context("fork").Process(target=child) for _ in range(12)]
        for each in children:
            each.start()
        is_over.set()
    deadline = time.monotonic() + 60
    for each in children:
        each.join(max(deadline - time.monotonic(), 0))
        each.kill()
    assert [each.exitcode for each in children] == [0] * 12
    assert not any(call.exception() for call in calls)
