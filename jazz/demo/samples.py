"""The demo's one caller, and the samples that it starts with."""

from dataclasses import replace
from itertools import cycle
from pathlib import Path

from domain.ports import Transaction
from domain.records.callers import Caller, Permission
from domain.records.history import Role, Scope, ScopeKind, Turn
from domain.use_cases import projects
from domain.use_cases.conversations import creating, organizing
from domain.use_cases.conversations.creating import NewConversation
from domain.use_cases.files.uses import add_to_project
from domain.use_cases.projects import NewProject
from domain.use_cases.services import Services

DEMO_CALLER = Caller("demo", "sample-owner", frozenset(Permission))

_HANDBOOK = Path(__file__).with_name("handbook.md")
_RENEWALS = NewProject(
    "Spring renewals",
    "Customers whose contracts end between March and May. Keep the tone warm and brief, "
    "and offer no discount above 10%.",
)
_ONBOARDING = NewProject(
    "New starter onboarding", "Plans and guides for people who join the support team.", shared=True
)
_OVERDUE_INVOICES = Scope(
    ScopeKind.QUERY, "Overdue invoices", subject_id="query-overdue-invoices", return_url="/console/host.html"
)

_RENEWAL_EMAIL = """\
**Subject:** Your renewal in April

Dear [name],

Your plan with us runs until [date], and we would be glad to continue. Before then, could we find twenty \
minutes to go through what has worked this year, and what you need next?

Reply with a time that suits you, and I will send an invitation.

Kind regards,
[your name]"""

_SHORTER_RENEWAL_EMAIL = """\
Dear [name], your plan runs until [date]. Could we talk for twenty minutes next week about the year ahead? \
Tell me a time that suits you."""

_RENEWAL_CALL = """\
1. **Open with their year.** Ask what changed in their business.
2. **Listen for risk:** a new budget holder, falling use, a complaint left open.
3. **Agree the terms:** length, seats and start date.
4. **Close with a date** for the signed order.

For the customers who are due, open **Queries** and filter contracts by their end date."""

_FIRST_WEEK = """\
| Day | Morning | Afternoon |
|---|---|---|
| Monday | Accounts, and meeting the team | A tour of the console |
| Tuesday | Listen to calls | Read ten solved tickets |
| Wednesday | Draft replies for review | Refunds and escalations |
| Thursday | First tickets, in a pair | Go over them together |
| Friday | First tickets alone | Plan the second week |

Name one colleague as the person to ask, and keep their calendar light that week."""

_OVERDUE_FORMULA = """\
With the due date in column C and the payment date in column D:

```text
=IF(D2="", MAX(0, TODAY() - C2), 0)
```

It gives `0` for an invoice that is paid, or not yet due."""

_OPENING_HOURS = """\
> Notre café sera fermé le lundi 6 avril. Nous vous retrouverons avec plaisir dès mardi, à 8 h.

Search ignores case and accents, so *cafe* finds this conversation."""

_WELCOME = """\
I can draft, summarize and plan with you. Some things to try:

- Ask a question, then **reload the page** while I answer. The answer carries on.
- Start a conversation in a **project**, and I take its description as context.
- In *New starter onboarding*, ask how many days of holiday you get. I look in its **handbook**.
- **Drop a file** here, and ask about it.
- **Search** for any part of a word, such as *renew*.
- Open *Refining: Overdue invoices*. That history belongs to a query in the sample host, so it is kept here \
but continued there.

These first conversations are samples. Change or delete them as you like."""


async def seed(services: Services) -> None:
    """Only into a database that was just made, so that deleted samples stay deleted."""
    if services.store.created:
        with _HANDBOOK.open("rb") as source:
            handbook = await services.files.add(DEMO_CALLER, "Support handbook.md", source)
        await services.store.write(DEMO_CALLER, _add_samples, handbook.id)


def _add_samples(tx: Transaction, handbook_id: str) -> None:
    def chat(title: str, *texts: str, project_id: str | None = None) -> str:
        turns = [Turn(role, text) for role, text in zip(cycle([Role.USER, Role.ASSISTANT]), texts)]
        return creating.create(tx, NewConversation(title, project_id, turns=turns))[0].id

    tx.workspace.save(replace(tx.workspace.settings(), recall_enabled=True))
    renewals = projects.create(tx, _RENEWALS).id
    chat(
        "Renewal reminder email",
        "Draft an email to a customer whose contract ends in April.",
        _RENEWAL_EMAIL,
        "Make it half as long.",
        _SHORTER_RENEWAL_EMAIL,
        project_id=renewals,
    )
    chat("Agenda for a renewal call", "How should I run a renewal call?", _RENEWAL_CALL, project_id=renewals)

    onboarding = projects.create(tx, _ONBOARDING).id
    add_to_project(tx, onboarding, handbook_id)
    chat("First week in support", "Plan a new starter's first week.", _FIRST_WEEK, project_id=onboarding)

    chat("Days overdue in a spreadsheet", "Which formula gives an invoice's days overdue?", _OVERDUE_FORMULA)
    notice = chat(
        "Closing notice in French",
        "Say in French that our café is closed on Monday 6 April, and opens at 8 on Tuesday.",
        _OPENING_HOURS,
    )
    organizing.set_archived(tx, [notice], archived=True)

    refinement = [
        Turn(Role.USER, "Only show invoices that are more than 30 days late."),
        Turn(Role.ASSISTANT, "Added a filter: days overdue is more than 30.", applied=True),
        Turn(Role.USER, "Would it help to put the largest first?"),
        Turn(Role.ASSISTANT, "Yes, if you chase them in order. I can sort by amount, largest first."),
    ]
    creating.create(tx, NewConversation(scope=_OVERDUE_INVOICES, turns=refinement))

    organizing.set_pinned(tx, chat("Welcome to Jazz", "What can you do?", _WELCOME), pinned=True)
