"""Short runs of the fault suite. scripts/fault-suite makes the long one."""

import asyncio
import time

from tests.api.governance import actions
from tests.faults import checks, jobs, soak
from tests.faults.deployment import MAX_OUTPUT_TOKENS, PLATFORM_WORKSPACE, Deployment, crashable_cluster
from tests.faults.people import ALLOW, PLAN, START, Journal, Tab
from tests.faults.run import Run, client_session
from tests.faults.test_stops import client_of, holding
from tests.support.provider import Script, Usage
from tests.support.server import eventually

SHORT = {"skips_leases": True, "first_token_seconds": 2, "answer_seconds": 3, "drain_seconds": 0.1}


def work_on(run, violations, lacking):
    """Chance and load decide what a few operations cover, so it goes on until `lacking` names nothing."""
    for _ in range(12):
        if not lacking(violations):
            return violations
        violations = run.work(run.journal.operations.total() + 60)
    raise AssertionError(f"Never seen: {lacking(violations)}")


def test_two_instances_lose_nothing_and_repeat_nothing_through_every_kind_of_fault(postgres):
    def untried(_):
        seen = {name: getattr(run.journal, name) for name in ("approved", "uploaded", "erased", "reported")}
        seen |= {"appended": run.journal.appended, "threads": run.journal.threads}
        seen["collections"] = deployment.library_prompts
        seen["answers"] = [each for *_, each in run.journal.watched if each and each["status"] == "COMPLETED"]
        return [name for name, found in seen.items() if not found]

    with (
        crashable_cluster() as cluster,
        Deployment(cluster.create_database(), 1, cluster, **SHORT) as deployment,
    ):
        run = Run(deployment, 1)
        assert work_on(run, run.work(250, faults=7), untried) == []

    assert len(deployment.faults) == 7


def test_sqlite_keeps_what_it_acknowledged_through_faults_beside_a_noisy_neighbour(sqlite_file_url):
    """The neighbour's writes and the pause outlast this lease, and neither may interrupt a reply."""
    with Deployment(sqlite_file_url, 2, reply_lease_seconds=0.5, **SHORT) as deployment:
        run = Run(deployment, 2, forks=10)
        assert work_on(run, run.work(150, faults=3), lambda _: not run.journal.appended) == []

    assert len(deployment.faults) == 3
    assert run.journal.operations["heavy fork"] >= 10


def test_a_purge_stays_with_its_instance_until_that_is_killed_and_another_finishes_it(
    postgres, postgresql_url
):
    def messages():
        return sql("SELECT count(*) FROM messages")[0][0]

    def lease():
        return sql("SELECT token, due_at FROM jobs WHERE kind = 'purge'")[0]

    with Deployment(postgresql_url, 5, postgres, reply_lease_seconds=1) as deployment:
        (holder, other), sql = deployment.instances, deployment.sql
        second_step = "(SELECT count(*) FROM messages) < 400"
        with client_of(holder) as api, holding(postgresql_url, "DELETE ON messages", second_step) as is_held:
            chat = actions.create_long(api, 7)
            eventually(lambda: not list(checks.unfinished(sql)))
            jobs.record_takeovers(deployment)
            other.pause()
            actions.do(api, "conversationDelete", id=chat)
            eventually(is_held)
            other.resume()
            first = lease()
            assert eventually(lambda: lease().due_at > first.due_at and lease()).token == first.token

            began = time.monotonic()
            holder.kill()
            deployment.fault_times.append((began, time.monotonic()))
            assert messages() == 500
            assert "1 jobs are still open" in checks.unfinished(sql)
        eventually(lambda: not list(checks.unfinished(sql)))

        assert (messages(), list(jobs.violations(deployment))) == (0, [])
        assert len(sql("SELECT * FROM takeovers WHERE kind = 'purge'")) == 1


def test_the_suite_catches_planted_faults(postgresql_url):
    def unseen(violations):
        return [symptom for symptom in symptoms if not any(symptom in each for each in violations)]

    first_time = "OLD.kind = 'embed' THEN nextval('endings') <= 2"
    planted = {
        "answers_get_lost": ("INSERT ON messages", "NEW.text LIKE 'answer-%%' AND NEW.position = 2"),
        "notes_get_lost": ("INSERT ON messages", "NEW.text LIKE 'note %%' AND NEW.workspace_id = 'roomy'"),
        "pieces_get_lost": ("INSERT ON file_pieces", "NEW.number = 1"),
        "a_job_stays": ("DELETE ON jobs", f"CASE WHEN {first_time} END"),
        "its_lease_too": (
            "UPDATE ON jobs",
            f"CASE WHEN OLD.token IS NOT NULL AND NEW.token IS NULL AND {first_time} END",
        ),
        "requests_outlive_erasure": ("DELETE ON jobs", "OLD.kind = 'request'"),
        "a_document_is_hidden": ("INSERT ON documents", "NEW.path = 'east'"),
        "reports_get_lost": ("INSERT ON reports", "true"),
        "counts_stand_still": ("UPDATE ON reply_counts", "true"),
        "usage_stands_still": ("UPDATE ON monthly_usage", "true"),
        "nothing_is_audited": ("INSERT ON audit_events", "true"),
    }
    symptoms = (
        *("half an exchange", "was reported as", "is stored as []", "in the thread", "the ledger sums to"),
        *("other bytes", "last acknowledged", "changed hands", "was erased, and is in"),
        *("reports are missing", "insights count"),
        *("ran 2 times", "without its approval", "not in the audit log"),
    )
    with Deployment(postgresql_url, 3, reply_lease_seconds=1, tool_keys={"approval": "never"}) as deployment:
        sql = deployment.sql
        sql("CREATE SEQUENCE endings")
        sql("CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'")
        for name, (event, when) in planted.items():
            sql(f"CREATE TRIGGER {name} BEFORE {event} FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION skip()")
        forget = "BEGIN NEW.thread_key = NULL; RETURN NEW; END"
        sql(f"CREATE FUNCTION forget() RETURNS trigger LANGUAGE plpgsql AS '{forget}'")
        sql("CREATE TRIGGER split BEFORE INSERT ON conversations FOR EACH ROW EXECUTE FUNCTION forget()")
        run = Run(deployment, 3)

        assert unseen(work_on(run, run.work(150), unseen)) == []


def test_the_soak_tells_a_leak_from_warming_up_and_from_work_in_flight():
    level = [(min(300 + 5 * n, 380), 90, 20, 2, 40 + 30 * (n % 5 == 0)) for n in range(60)]
    leaking = [(memory + n, *rest, files + n // 2) for n, (memory, *rest, files) in enumerate(level)]

    assert list(soak.still_rising(level)) == []
    assert [line.split(" rose")[0] for line in soak.still_rising(leaking)] == ["worker MiB", "open files"]


def test_200_simultaneous_replies_on_two_instances_stay_within_an_allowance_or_a_plan_that_covers_a_few(
    postgres, postgresql_url
):
    async def ask_at_once(workspace):
        urls, token = [instance.url for instance in deployment.instances], deployment.instances[0].token
        async with client_session() as http:
            tabs = [Tab(http, urls, token(workspace, f"person {n}"), [], Journal(), n) for n in range(200)]
            await tabs[0].send(
                "settings", ALLOW, all=2_000 if workspace == "allowance" else 10**9, each=2_000
            )
            if workspace == "plan":
                operator = Tab(http, urls, token(PLATFORM_WORKSPACE), [], Journal(), 0)
                await operator.send("settings", PLAN, workspace=workspace, tokens=2_000)
            asking = {"question": "question 1", "idempotencyKey": "key"}
            return await asyncio.gather(*(tab.send("reply", START, input=asking) for tab in tabs))

    with Deployment(postgresql_url, 4, postgres) as deployment:
        # Each reply spends nearly all that it reserves, so settling frees no room for another.
        deployment.provider.default = Script(usage=Usage(input=70, output=MAX_OUTPUT_TOKENS - 44))
        for workspace in ("allowance", "plan"):
            payloads = asyncio.run(ask_at_once(workspace))
            eventually(lambda: not list(checks.unfinished(deployment.sql)))

            outcomes = {"admitted" if each["reply"] else each["userErrors"][0]["code"] for each in payloads}
            assert outcomes == {"admitted", "ALLOWANCE_EXCEEDED"}
            completed = f"SELECT id FROM replies WHERE state = 'COMPLETED' AND workspace_id = '{workspace}'"
            assert 1 <= len(deployment.sql(completed)) <= 6
        assert list(checks.metering(deployment.sql)) == []
