"""What a prompt is built from."""

from domain.ports import Transaction
from domain.use_cases.replies.prompting.draft import Draft
from domain.use_cases.replies.prompting.prompt import Source
from domain.use_cases.replies.prompting.sources.attachments import Attachments
from domain.use_cases.replies.prompting.sources.context import Context
from domain.use_cases.replies.prompting.sources.history import History
from domain.use_cases.replies.prompting.sources.instruction import Instruction
from domain.use_cases.replies.prompting.sources.knowledge import Knowledge
from domain.use_cases.replies.prompting.sources.recall import Recall
from domain.use_cases.replies.prompting.sources.sheets import Sheets

# In the order in which they take their room. Text that a later one puts before the question comes first.
SOURCES: tuple[type[Source], ...] = (Instruction, Context, Attachments, Knowledge, History, Recall, Sheets)


def read_sources(tx: Transaction, draft: Draft) -> list[Source]:
    return [source for kind in SOURCES if (source := kind.read(tx, draft))]
