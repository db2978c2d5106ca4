"""What must hold after any run. Each check reads the tables themselves, and yields what it finds wrong."""

import json
from collections import Counter, defaultdict

from tests.faults import jobs, leavers, library, tools, uploads
from tests.faults.deployment import whole_answer
from tests.faults.neighbour import WORKSPACE

# The neighbour writes only questions, and keeps no journal.
_NOT_NOISY = f"workspace_id <> '{WORKSPACE}'"
_RECONNECT_SECONDS = 3


def violations(journal, deployment):
    sql, conversations = deployment.sql, defaultdict(list)
    for row in sql(
        f"SELECT conversation_id, position, text, truncated FROM messages WHERE {_NOT_NOISY} ORDER BY 1, 2"
    ):
        conversations[row.conversation_id].append(row)
    pairs = [
        (chat, rows[at : at + 2]) for chat, rows in conversations.items() for at in range(0, len(rows), 2)
    ]
    stored = defaultdict(list)
    for chat, pair in pairs:
        stored[pair[0].text].append((chat, pair[-1].text))
    return [
        *_acknowledged_writes(sql, journal, stored),
        *_whole_exchanges(sql, conversations, pairs),
        *_replies_as_reported(journal, stored),
        *_threads(sql, journal, stored),
        *_watchers(journal),
        *_reports_and_counts(sql, journal),
        *_interruptions(journal, deployment),
        *tools.violations(sql, journal, deployment.tools),
        *uploads.violations(sql, journal),
        *library.violations(sql, journal, deployment.library_prompts),
        *jobs.violations(deployment),
        *leavers.violations(sql, journal),
        *unfinished(sql),
        *metering(sql),
        *_surprises(journal, deployment),
    ]


def _acknowledged_writes(sql, journal, stored):
    titles = sql("SELECT id, title FROM conversations")
    copies = Counter(row.title for row in titles)
    for title, chat in journal.created.items():
        if copies[title] != (chat not in journal.deleted):
            yield f"{title} is stored {copies[title]} times"
    for note, chat in journal.appended.items():
        if stored[note] != ([] if chat in journal.deleted else [(chat, f"re: {note}")]):
            yield f"{note} is stored as {stored[note]}"
    yield from (f"{row.id} was deleted and is back" for row in titles if row.id in journal.deleted)


def _whole_exchanges(sql, conversations, pairs):
    for chat, count in sql(f"SELECT id, message_count FROM conversations WHERE {_NOT_NOISY}"):
        if [row.position for row in conversations.get(chat, [])] != list(range(1, count + 1)):
            yield f"{chat} has gaps, or a wrong count"
    for chat, pair in pairs:
        asked, answer = pair[0].text, pair[-1]
        if len(pair) == 2 and asked.startswith("task"):
            continue
        expected = whole_answer(asked) if asked.startswith("question") else f"re: {asked}"
        if len(pair) < 2 or not (
            expected.startswith(answer.text) if answer.truncated else answer.text == expected
        ):
            yield f"half an exchange in {chat}: {asked!r}, {answer.text!r}"


def _replies_as_reported(journal, stored):
    for question in {*journal.endings, *(text for text in stored if text.startswith("question"))}:
        reported = {
            (reply["conversationId"], reply["text"])
            for reply in journal.endings[question]
            if (reply["status"] == "COMPLETED" or reply["messages"])
            and reply["conversationId"] not in journal.deleted
        }
        # A failure frees the key, so a send that was given up on may yet succeed, once.
        late_success = question in journal.abandoned and not reported and len(stored[question]) == 1
        if stored[question] != list(reported) and not late_success:
            yield f"{question} was reported as {journal.endings[question]}, stored as {stored[question]}"


def _threads(sql, journal, stored):
    """Nobody here frees a key, so a question that is outside its thread's conversation has split it."""
    keys = dict(map(tuple, sql("SELECT id, thread_key FROM conversations")))
    for question, key in journal.threads.items():
        for chat, _ in stored[question]:
            if keys[chat] != key:
                yield f"{question} was asked in the thread {key}, but is in {chat}"


def _watchers(journal):
    for question, text, ending in journal.watched:
        if not whole_answer(question).startswith(text):
            yield f"a watcher of {question} saw {text!r}, which the provider never sent"
        interrupted = ending and ending["error"] == {"code": "INTERRUPTED"}
        deleted = not ending or ending["error"] == {"code": "NOT_FOUND"}
        if not interrupted and not deleted and text != ending["text"]:
            yield f"a watcher of {question} saw {text!r}, but the reply has {ending['text']!r}"


def _reports_and_counts(sql, journal):
    acknowledged = {answer: reply for answer, reply in journal.reported.items() if reply}
    due = {
        (key, each["text"])
        for key, each in acknowledged.items()
        if each["conversationId"] not in journal.deleted
    }
    if wrong := due ^ {tuple(row) for row in sql("SELECT message_id, answer FROM reports")}:
        yield f"reports are missing, or outlive their conversations: {wrong}"
    # Deleting leaves the counts, and a rating that was refused on its retry may have been stored before.
    [(replies, down)] = sql("SELECT coalesce(sum(replies), 0), coalesce(sum(down), 0) FROM reply_counts")
    [(stored,)] = sql("SELECT count(counted) FROM answers")
    [(asked,)] = sql("SELECT count(DISTINCT subject_id) FROM model_requests")
    if not (stored <= replies <= asked and len(acknowledged) <= down <= len(journal.reported)):
        yield f"insights count {replies} replies and {down} ratings, of {stored} and {len(acknowledged)}"


def _interruptions(journal, deployment):
    """Only a fault may interrupt a reply, while it lasts or while the instances reconnect. Load may not."""
    reconnecting = _RECONNECT_SECONDS if deployment.postgres else 0
    for question, ended_at in journal.ended_at.items():
        interrupted = any(reply["error"] == {"code": "INTERRUPTED"} for reply in journal.endings[question])
        if interrupted and not any(
            began <= ended_at and journal.asked_at[question] <= over + reconnecting
            for began, over in deployment.fault_times
        ):
            yield f"{question} was interrupted, though no fault struck"


def unfinished(sql):
    for table, condition in (
        ("replies", "ended_at IS NULL AND waits_until IS NULL"),
        ("model_requests", "status = 'RUNNING'"),
        ("leases", "true"),
        ("reservations", "true"),
        ("jobs", "workspace_id <> '' AND kind <> 'request'"),
        ("messages", "NOT in_index"),
        ("corpus_files", "model = '' AND error IS NULL"),
        ("conversations", "owner_id = ''"),
        ("files", "owner_id = ''"),
    ):
        if count := sql(f"SELECT count(*) FROM {table} WHERE {condition}")[0][0]:
            yield f"{count} {table} are still open"


def metering(sql):
    """The provider never counts more than a reservation here, so no allowance may be passed at all."""
    ledger = Counter()
    for row in sql(
        "SELECT workspace_id, person_id, day, input_tokens + output_tokens AS tokens FROM model_requests"
    ):
        for payer in {row.person_id or "", ""}:
            ledger[row.workspace_id, payer, row.day[:7]] += row.tokens
    usage = {
        tuple(row[:3]): row[3]
        for row in sql("SELECT workspace_id, person_id, month, tokens FROM monthly_usage")
    }
    if usage != +ledger:
        yield f"usage is {usage}, but the ledger sums to {dict(ledger)}"
    limits = {row.workspace_id: row for row in sql("SELECT * FROM workspaces")}
    for (workspace, person, _), tokens in usage.items():
        row = limits[workspace]
        ceiling = json.loads(row.plan_overrides or "{}").get("monthly_tokens")
        if tokens > (row.monthly_tokens_per_person if person else ceiling or row.monthly_tokens):
            yield f"{person or workspace} used {tokens} tokens, past the allowance"


def _surprises(journal, deployment):
    yield from journal.surprises
    # 1 is a stop that took too long, which a loaded machine can cause.
    if statuses := set(deployment.exit_statuses) - {0, 1}:
        yield f"a stop ended with the status {statuses}"
    if unexpected := {"INTERNAL", "IDEMPOTENCY_CONFLICT", "INVALID_INPUT"} & set(journal.codes):
        yield f"clients were told {unexpected}"
    for instance in deployment.instances:
        yield from (
            f"an instance logged {line}" for line in instance.output.splitlines() if "Traceback" in line
        )
        # A reply stopped as it starts leaves a coroutine of LiteLLM's unstarted. Python's warning about
        # that fails with a KeyError if it is collected while a named tuple is being made.
        for entry in instance.log:
            if "ignored an error" in entry["message"] and not entry["traceback"].endswith(
                "<lambda>\nKeyError"
            ):
                yield f"an instance logged {entry}"
        if "answer-" in instance.output:
            yield "an answer's text reached a log"
