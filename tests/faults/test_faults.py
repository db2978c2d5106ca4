"""Short runs of the fault suite. scripts/fault-suite makes the long one."""

import asyncio
import time

import pytest

from tests.api.governance import actions
from tests.faults import checks, jobs
from tests.faults.deployment import MAX_OUTPUT_TOKENS, PLATFORM_WORKSPACE, Deployment
from tests.faults.neighbour import FORKS_AT_ONCE
from tests.faults.people import ALLOW, PLAN, START, Journal, Tab
from tests.faults.run import client_session, reading, run
from tests.faults.test_tool_faults import client_of
from tests.support.postgres import Postgres
from tests.support.provider import Script, Usage
from tests.support.server import eventually


def test_two_instances_lose_nothing_and_repeat_nothing_through_every_kind_of_fault(postgres):
    with Postgres(durable=True) as cluster, Deployment(cluster.create_database(), 1, cluster) as deployment:
        journal, violations = run(deployment, seed=1, operations=500, faults=7)

    assert violations == []
    assert len(deployment.faults) == 7
    assert journal.approved
    assert journal.uploaded
    assert journal.erased
    assert journal.reported
    assert deployment.library_prompts
    assert journal.appended
    assert any(ending and ending["status"] == "COMPLETED" for _, _, ending in journal.watched)


def test_sqlite_keeps_what_it_acknowledged_through_kills_beside_a_noisy_neighbour(sqlite_file_url):
    with Deployment(sqlite_file_url, 2) as deployment:
        journal, violations = run(deployment, seed=2, operations=200, faults=2, noisy=True)

    assert violations == []
    assert journal.operations["heavy fork"] >= FORKS_AT_ONCE
    assert journal.appended


def test_a_purge_stays_with_its_instance_until_that_is_killed_and_another_finishes_it(
    postgres, postgresql_url
):
    def messages():
        return sql("SELECT count(*) FROM messages")[0][0]

    def lease():
        return sql("SELECT token, due_at FROM jobs WHERE kind = 'purge'")[0]

    with Deployment(postgresql_url, 5, postgres) as deployment, reading(postgresql_url) as sql:
        holder, other = deployment.instances
        jobs.record_takeovers(sql, deployment)
        # The purge's second step waits for a lock that this test holds.
        body = "BEGIN PERFORM pg_advisory_xact_lock(1) FROM messages HAVING count(*) < 400; RETURN NULL; END"
        sql(f"CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS '{body}'")
        sql("CREATE TRIGGER hold AFTER DELETE ON messages EXECUTE FUNCTION hold()")
        sql("SELECT pg_advisory_lock(1)")
        with client_of(holder) as api:
            chat = actions.create_long(api, 7)
            other.pause()
            actions.do(api, "conversationDelete", id=chat)
        eventually(lambda: messages() == 500)
        other.resume()
        first = lease()
        assert eventually(lambda: lease().due_at > first.due_at and lease()).token == first.token

        deployment.fault_times.append((time.monotonic(), time.monotonic()))
        holder.kill()
        sql("SELECT pg_advisory_unlock(1)")
        assert "1 jobs are still open" in checks.unfinished(sql)
        eventually(lambda: not list(checks.unfinished(sql)))

        assert (messages(), list(jobs.violations(sql, deployment))) == (0, [])
        assert len(sql("SELECT * FROM takeovers WHERE kind = 'purge'")) == 1


def test_the_suite_catches_planted_faults(postgresql_url):
    first_time = "nextval('endings') <= 2"
    planted = {
        "answers_get_lost": ("INSERT ON messages", "NEW.text LIKE 'answer-%%' AND NEW.position = 2"),
        "notes_get_lost": ("INSERT ON messages", "NEW.text LIKE 'note %%'"),
        "pieces_get_lost": ("INSERT ON file_pieces", "NEW.number = 1"),
        "a_job_stays": ("DELETE ON jobs", f"CASE WHEN OLD.kind = 'purge' THEN {first_time} END"),
        "its_lease_too": ("UPDATE ON jobs", f"CASE WHEN NEW.token IS NULL THEN {first_time} END"),
        "requests_outlive_erasure": ("DELETE ON jobs", "OLD.kind = 'request'"),
        "a_document_is_hidden": ("INSERT ON documents", "NEW.path = 'east'"),
        "reports_get_lost": ("INSERT ON reports", "true"),
        "counts_stand_still": ("UPDATE ON reply_counts", "true"),
        "usage_stands_still": ("UPDATE ON monthly_usage", "true"),
    }
    with Deployment(postgresql_url, 3) as deployment:
        with reading(postgresql_url) as sql:
            sql("CREATE SEQUENCE endings")
            sql("CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'")
            for name, (event, when) in planted.items():
                sql(
                    f"CREATE TRIGGER {name} BEFORE {event} FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION skip()"
                )
            forget = "BEGIN NEW.thread_key = NULL; RETURN NEW; END"
            sql(f"CREATE FUNCTION forget() RETURNS trigger LANGUAGE plpgsql AS '{forget}'")
            sql("CREATE TRIGGER split BEFORE INSERT ON conversations FOR EACH ROW EXECUTE FUNCTION forget()")
        _, violations = run(deployment, seed=3, operations=150, faults=0)

    symptoms = ("half an exchange", "was reported as", "is stored as []", "the ledger sums to", "other bytes")
    for symptom in (
        *symptoms,
        "changed hands",
        "reports are missing",
        "insights count",
        "was erased, and is in",
        "last acknowledged",
        "in the thread",
    ):
        assert any(symptom in violation for violation in violations), symptom


@pytest.mark.parametrize("limit", ["allowance", "plan"])
def test_200_simultaneous_replies_on_two_instances_stay_within_an_allowance_that_covers_a_few(
    postgres, postgresql_url, limit
):
    async def ask_at_once(deployment):
        urls, token = [instance.url for instance in deployment.instances], deployment.instances[0].token
        async with client_session() as http:
            tabs = [Tab(http, urls, token("acme", f"person {n}"), [], Journal(), n) for n in range(200)]
            await tabs[0].send("settings", ALLOW, all=2_000 if limit == "allowance" else 10**9, each=2_000)
            if limit == "plan":
                operator = Tab(http, urls, token(PLATFORM_WORKSPACE), [], Journal(), 0)
                await operator.send("settings", PLAN, workspace="acme", tokens=2_000)
            asking = {"question": "question 1", "idempotencyKey": "key"}
            return await asyncio.gather(*(tab.send("reply", START, input=asking) for tab in tabs))

    with Deployment(postgresql_url, 4, postgres) as deployment, reading(postgresql_url) as sql:
        # Each reply spends nearly all that it reserves, so settling frees no room for another.
        deployment.provider.default = Script(usage=Usage(input=70, output=MAX_OUTPUT_TOKENS - 44))
        payloads = asyncio.run(ask_at_once(deployment))
        eventually(lambda: not list(checks.unfinished(sql)))

        assert list(checks.metering(sql)) == []
        assert 1 <= sql("SELECT count(*) FROM replies WHERE state = 'COMPLETED'")[0][0] <= 6
    outcomes = {"admitted" if each["reply"] else each["userErrors"][0]["code"] for each in payloads}
    assert outcomes == {"admitted", "ALLOWANCE_EXCEEDED"}
