"""Reports on answers, and insights."""

from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import Annotated, Any

import strawberry
from strawberry import ID, field

from domain.records import quality as records
from domain.records.history import Rating
from domain.records.quality import DocumentOrder, ReportFilter, Window
from domain.use_cases.quality import feedback, insights
from schema.common import After, Connection, First, connection
from schema.context import Info
from schema.describing import argument, from_record, resolved

OnlyAssistant = Annotated[str | None, argument("Only those of the assistant with this key.")]
Days = Annotated[int, argument("How many UTC days, from 1 to 366. The last is today.")]


@strawberry.interface(description="All that a report shows of its conversation.")
class SharedExchange:
    question: str = field(description="Without its context and files. Empty if none came before the answer.")
    answer: str = field(description="Its text, without reasoning or tools' arguments and results.")
    assistant_key: str | None = field(description="The assistant that answered.")
    model: str | None = field(description="The model that answered.")
    tool_names: list[str] = field(description="The tools that it called.")
    cited_titles: list[str] = field(description="Of the documents, and the asker's own files, that it cited.")


@strawberry.type(
    description="What sharing your feedback would show, with its rating and comment, and to whom."
)
class FeedbackPreview(SharedExchange):
    permissions: list[str] = field(description="Colleagues who hold all of these would read it.")
    for_platform: bool = field(description="Whoever runs the platform would read it too.")


@strawberry.type(description="One exchange that a person chose to share. It does not name them.")
class FeedbackReport(SharedExchange):
    id: ID = field(description="Unique, and prefixed with report_.")
    workspace_id: str = field(description="Where it was made.")
    rating: Rating = field(description="Up or down.")
    comment: str | None = field(description="The person's own words.")
    created_at: datetime = field(description="When it was shared.")


def reports_field(description: str, *, of_platform: bool) -> Any:
    async def resolve(
        info: Info,
        rating: Annotated[Rating | None, argument("Only those with this rating.")] = None,
        assistant: OnlyAssistant = None,
        first: First = 30,
        after: After = None,
    ) -> Connection[FeedbackReport]:
        where = ReportFilter(rating, assistant)
        page = await info.context.read_heavy(feedback.reports, first, after, where, of_platform=of_platform)
        return connection(page, partial(from_record, FeedbackReport))

    return field(resolve, description=description)


@strawberry.type(description="Counts for one day or one assistant. A rating counts on its answer's day.")
class ReplyCounts:
    key: str | None = field(description="The day, such as 2026-03-14, or the assistant's key; null for none.")
    replies: int = field(description="Answers that were stored, regenerated ones included.")
    up: int = field(description="How many of them are rated up.")
    down: int = field(description="How many of them are rated down.")
    failed_tool_calls: int = field(description="Their tool calls that failed, or whose outcome was lost.")
    searches: int = field(description="Those that had a collection or a project's files to search.")
    searches_without_passage: int = field(description="The searches that gave the model no passage.")

    @classmethod
    def all_of(cls, counts: dict[str, records.ReplyCounts]) -> list["ReplyCounts"]:
        return [cls(key=key or None, **asdict(each)) for key, each in counts.items()]

    @resolved("The share of `searches` that found no passage, from 0 to 1. Null where there were none.")
    def no_passage_share(self) -> float | None:
        return self.searches_without_passage / self.searches if self.searches else None


@strawberry.type(description="How many answers drew on one document, through all its versions.")
class DocumentCounts:
    collection_id: ID = field(description="Its collection.")
    path: str = field(description="Its path there.")
    title: str = field(description="As it is now.")
    url: str | None = field(description="As it is now.")
    sent: int = field(description="Answers whose model was given a passage of it.")
    cited: int = field(description="Answers that cited it.")
    rated_down: int = field(description="Those that cited it and are rated down.")


@strawberry.type(description="Counts for some days. They hold no conversation text, and name nobody.")
class Insights:
    window: strawberry.Private[Window]

    @resolved("A row for every day, oldest first.")
    async def days(self, info: Info, assistant: OnlyAssistant = None) -> list[ReplyCounts]:
        return ReplyCounts.all_of(await info.context.read_heavy(insights.by_day, self.window, assistant))

    @resolved("A row for each assistant that answered, by its key.")
    async def assistants(self, info: Info) -> list[ReplyCounts]:
        return ReplyCounts.all_of(
            await info.context.read_heavy(lambda tx: tx.insights.by_assistant(self.window))
        )

    @resolved("The documents that were drawn on, of those that you can read.")
    async def documents(
        self,
        info: Info,
        order_by: Annotated[DocumentOrder, argument("The highest come first.")] = DocumentOrder.SENT,
        first: First = 30,
    ) -> list[DocumentCounts]:
        found = await info.context.read_heavy(insights.by_document, self.window, order_by, first)
        return [
            from_record(DocumentCounts, document, title=file.label, **asdict(counts))
            for (document, file), counts in found
        ]
