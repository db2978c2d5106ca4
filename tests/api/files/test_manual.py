import re
from pathlib import Path

import pytest

from tests.api.files.making import pdf, upload
from tests.api.governance import actions
from tests.support.provider import Script

PAGE = (Path(__file__).parents[3] / "docs" / "files.md").read_text(encoding="utf-8")


@pytest.mark.either_database
def test_the_manuals_examples_work_together(api, provider):
    ask_about, add, ask_in = re.findall(r"```graphql\n(.*?)```", PAGE, re.DOTALL)
    file_id = upload(api, pdf("Welcome.", "You get 27 days of holiday."), "handbook.pdf")
    project_id = actions.create_project(api)

    answer = api.one(ask_about, fileId=file_id)["reply"]["messages"][-1]
    assert answer["evidence"]["files"] == [{"file": {"name": "handbook.pdf"}, "extent": "WHOLE"}]

    api.mutate(add, projectId=project_id, fileId=file_id)
    provider.queue(Script(["27 days [1]."]))
    [citation] = api.one(ask_in, projectId=project_id)["reply"]["messages"][-1]["citations"]
    assert (citation["passage"]["page"], citation["passage"]["text"]) == (2, "You get 27 days of holiday.")
