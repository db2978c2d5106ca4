import re
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jazz.markdown.plain import is_prose, render_plain
from tests.markdown.rendering import render_markdown

OUTSIDE = 'target="_blank" rel="noopener noreferrer nofollow"'


def elements(html):
    found = []

    class Collector(HTMLParser):
        def handle_starttag(self, tag, attrs):
            found.append((tag, dict(attrs)))

    Collector().feed(html)
    return found


def tags(text):
    return [tag for tag, _ in elements(render_markdown(text))]


def shown(text):
    return unescape(re.sub("<[^>]*>", "", render_markdown(text))).strip()


@pytest.mark.parametrize(
    "text",
    [
        *("12*5*3 = 180", "price*qty*1.2", "2**3**2", "x**2 + y**2", "(a+b)*(c+d)*2", "5%*3*2", "2*-3*4"),
        *("3*$5*2", "COUNT(*) or COUNT(*)", "__init__.py", "snake_case_name", "README.md and main.py"),
        *("$5 or $10", "$5-$10", "US$5, US$6", "5$ or 10$", "$5, or 10$", "Price ($) and cost ($)"),
        *("$HOME/$USER", "$A$1:$B$2", "$$ to $$$", "$$ or $$", "42.", "42)", "-", "#", "a<br>b"),
        *(r"C:\Users\ada\.ssh", r"D:\$Recycle.Bin\_old\*.txt", r"%APPDATA%\.jazz", r"\\server\share\.git"),
    ],
)
def test_arithmetic_prices_names_and_lone_numbers_are_shown_as_written(text):
    assert (tags(text), shown(text)) == (["p"], text)


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**提示：**明天放假。", "<strong>提示：</strong>明天放假。"),
        ("这是**“引用”**的", "这是<strong>“引用”</strong>的"),
        ("**가격(원)**은", "<strong>가격(원)</strong>은"),
        ("**注意:**VPN, **Note:**this", "<strong>注意:</strong>VPN, <strong>Note:</strong>this"),
        ("Total:**12** and *so:**b** c*", "Total:<strong>12</strong> and <em>so:<strong>b</strong> c</em>"),
        (r"**C:\Temp\** or C:\\Temp\\a\_b", r"<strong>C:\Temp\</strong> or C:\Temp\a_b"),
        ("这是*重要*的", "这是<em>重要</em>的"),
        ("*so 12*5 = 60*", "<em>so 12*5 = 60</em>"),
        ("**12**kg, **10**-20", "<strong>12</strong>kg, <strong>10</strong>-20"),
        ("un**believ**able (*so*)", "un<strong>believ</strong>able (<em>so</em>)"),
        ("**$5** or **$**", "<strong>$5</strong> or <strong>$</strong>"),
        (r"\[1\], \[see below\], `$x$`", "[1], [see below], <code>$x$</code>"),
    ],
)
def test_emphasis_and_escapes_work_beside_any_script(text, html):
    assert render_markdown(text) == f"<p>{html}</p>\n"


@pytest.mark.parametrize(
    ("text", "display", "symbols"),
    [
        (r"\(\pi r^2\)", None, "πr2"),
        ("$a*b*c$", None, "a∗b∗c"),
        (r"$ 5 \times 3% $", None, "5×3%"),
        (r"$a \implies b$", None, "a⟹b"),
        (r"\[x_1\]", "block", "x1"),
        (r"$$x \tag{1}$$", "block", "x(1)"),
        ("$$\na\n=\n- b\n$$", "block", "a=−b"),
        ("- \\[\n  a\n  + b\n  \\]", "block", "a+b"),
        ("> $$\n> a > b\n> $$", "block", "a>b"),
        ("```math\na\n```", "block", "a"),
        ("\\begin{align*}\na &= b\n\\end{align*}", "block", "a=b"),
    ],
)
def test_a_formula_is_typeset(text, display, symbols):
    assert [found.get("display") for tag, found in elements(render_markdown(text)) if tag == "math"] == [
        display
    ]
    assert shown(text) == symbols


@pytest.mark.parametrize(
    "formula",
    [r"\href{javascript:go()}{a}", r"\eqref{a}", r"\frac{<b>", r"\def\a#1{\a{#1#1}}\a x", "{" * 50_000],
    ids=lambda formula: formula[:20],
)
def test_a_formula_that_cannot_be_typeset_safely_is_shown_as_its_source(formula):
    assert (tags(rf"\({formula}\)"), shown(rf"\({formula}\)")) == (["p", "code"], rf"\({formula}\)")


def test_text_in_a_formula_stays_text_and_its_layout_needs_no_style():
    assert shown(r"$\text{<img src=x onerror=y>}$").split() == ["<img", "src=x", "onerror=y>"]
    html = render_markdown(r"$$\begin{align} \color{red} a &= b \label{top} \end{align}$$")
    assert {name for _, found in elements(html) for name in found} & {"style", "id"} == set()
    assert '<mtd columnalign="right">' in html


def test_code_is_highlighted_by_its_language_and_stays_text():
    code = '\ndef f():\n\treturn "<img>"  # why\n'
    html = render_markdown(f"```Python\n{code}```")
    classes = [found["class"] for tag, found in elements(html) if tag == "span"]
    assert classes == ["hl-keyword", "hl-name", "hl-keyword", "hl-string", "hl-comment"]
    assert unescape(re.sub("<[^>]*>", "", html)) == code + "\n"
    assert elements(render_markdown('```"><img\n<b>\n```')) == [
        ("pre", {}),
        ("code", {"class": 'language-"><img'}),
    ]


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("See https://example.com/help.", "https://example.com/help"),
        ("(https://example.com/a_b_(c))", "https://example.com/a_b_(c)"),
        ("**https://example.com/a**: yes", "https://example.com/a"),
        ("请看https://example.com/help。然后", "https://example.com/help"),
        ("请看https://example.com/help了解详情", "https://example.com/help"),
        ("https://example.com/invoices/1042をご覧ください", "https://example.com/invoices/1042"),
        ("https://example.com에서 보세요", "https://example.com"),
        ("https://example.com/?q=北京2008年", "https://example.com/?q=%E5%8C%97%E4%BA%AC2008%E5%B9%B4"),
        ("https://example.com/Q3表.pdf", "https://example.com/Q3%E8%A1%A8.pdf"),
        ("https://example.com/T恤/1", "https://example.com/T%E6%81%A4/1"),
        ("https://example.com/2002년_FIFA", "https://example.com/2002%EB%85%84_FIFA"),
        ("<https://example.com/C言>", "https://example.com/C%E8%A8%80"),
        ("https://example.com/café", "https://example.com/caf%C3%A9"),
        ("At www.example.com/a, then", "https://www.example.com/a"),
        ("Write to ada@example.com.", "mailto:ada@example.com"),
    ],
)
def test_a_bare_address_is_a_link_without_the_punctuation_after_it(text, address):
    assert [found["href"] for tag, found in elements(render_markdown(text)) if tag == "a"] == [address]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sources:\n\n[1]: https://example.com/a", "Sources:\n[1]: https://example.com/a"),
        ('- [2]: https://example.com/a "<b>Terms"', "[2]: https://example.com/a <b>Terms"),
        ("See [One].\n\n[one]: /a\n[2]: /b\n[one]: /c", "See One.\n[2]: /b\n[one]: /c"),
        ("![A chart][1]\n\n[1]: /a", "A chart"),
    ],
)
def test_a_reference_that_no_link_uses_is_shown(text, expected):
    assert shown(text) == expected
    assert tags(text).count("a") == text.count("]: ")


def test_a_shown_reference_keeps_a_list_tight():
    assert tags("- [1]: https://example.com/a\n- b") == ["ul", "li", "a", "li"]


def test_two_addresses_joined_by_chinese_are_two_links():
    links = elements(render_markdown("看https://example.com/a和https://example.com/b吧"))[1:]
    assert [found["href"] for _, found in links] == ["https://example.com/a", "https://example.com/b"]


def test_a_path_opens_in_the_same_tab():
    assert render_markdown("[INV-1042](/invoices/1042)") == '<p><a href="/invoices/1042">INV-1042</a></p>\n'


def test_only_a_bare_br_in_a_cell_breaks_a_line():
    html = render_markdown("| a |\n|-|\n| b<br>c<BR />`<br>` \\<br> <br id=x> |")
    assert "<td>b<br>\nc<br>\n<code>&lt;br&gt;</code> &lt;br&gt; &lt;br id=x&gt;</td>" in html


def test_a_task_has_a_check_box_that_cannot_be_changed():
    boxes = [found for tag, found in elements(render_markdown("- [ ] a\n- [x] b")) if tag == "input"]
    assert [("checked" in box, "disabled" in box) for box in boxes] == [(False, True), (True, True)]


def test_items_keep_their_numbers_unless_all_have_the_same():
    assert render_markdown("2. a\n5. b\n6. c").replace("\n", "") == (
        '<ol start="2"><li>a</li><li value="5">b</li><li>c</li></ol>'
    )
    assert "value" not in render_markdown("1. a\n1. b")
    assert tags("1.\n   a") == ["ol", "li"]


def test_right_to_left_blocks_are_marked_by_their_words():
    text = "- API جديد للعملاء\n\n> قال\n>\n> He said\n\n| اسم |\n|-|\n| Ada Lovelace |\n\nSay مرحبا to him"
    directions = [(tag, found["dir"]) for tag, found in elements(render_markdown(text)) if "dir" in found]
    assert directions == [("ul", "rtl"), ("blockquote", "rtl"), ("p", "ltr"), ("table", "rtl")]


@pytest.mark.parametrize(
    "number", ["+971 50 123 4567", "(02) 555-0100", "٠٥٠ ١٢٣٤٥٦٧", "4111 1111 1111 1111"]
)
def test_a_number_in_groups_runs_left_to_right_in_arabic(number):
    for text in (f"اتصل على {number} اليوم", f"| هاتف |\n|-|\n| {number} |"):
        assert f'<bdo dir="ltr">{number}</bdo>' in render_markdown(text)
    assert "bdo" not in render_markdown(f"Call {number}\n\nمن 10 إلى 20")


def test_a_formula_carries_its_source_for_copying():
    assert dict(elements(render_markdown("So $\\sqrt{16} < 5$.")))["math"]["alttext"] == "\\sqrt{16} < 5"


def test_a_table_is_aligned_without_an_inline_style():
    html = render_markdown("| Item | Sum |\n|:-:|--:|\n| Tea | 4 |")
    assert '<th align="center">Item</th>' in html
    assert '<td align="right">4</td>' in html


def test_a_row_with_missing_cells_stays_in_its_table():
    assert render_markdown("| a | b | c |\n|-|-|-|\n| 1 |\n| 1 | 2 | 3 |").count("<td>") == 6


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `ls | wc` | Counts files |", ["ls | wc", "Counts files"]),
        (r"| `a \| b || c` | Either |", ["a | b || c", "Either"]),
        ("| $|x|$ | Its size |", ["|x|", "Its size"]),
        (r"| \(P(A|B)\) | Given B |", ["P(A|B)", "Given B"]),
        ("| $5 | $10 | a month |", ["$5", "$10 | a month"]),
        ("| ` | ` |", ["`", "`"]),
    ],
)
@pytest.mark.parametrize("indent", ["", "> "])
def test_a_row_with_more_bars_than_columns_loses_no_text(row, cells, indent):
    html = render_markdown("".join(f"{indent}{line}\n" for line in ["| a | b |", "|-|-|", row]))
    assert [unescape(re.sub("<[^>]*>", "", cell)) for cell in re.findall("<td>(.*)</td>", html)] == cells


def test_code_keeps_its_text_and_names_its_language_before_the_fence_closes():
    assert render_markdown("```sql\na < b\n") == '<pre><code class="language-sql">a &lt; b\n</code></pre>\n'


def test_a_line_break_is_kept():
    assert render_markdown("Regards,\nAda") == "<p>Regards,<br>\nAda</p>\n"


def test_raw_html_stays_text():
    assert render_markdown("<script>go()</script>") == "<p>&lt;script&gt;go()&lt;/script&gt;</p>\n"


@pytest.mark.parametrize(
    "url", ["https://example.com/a", "HTTP://example.com", "mailto:a@example.com", "tel:+15550100"]
)
def test_a_link_opens_apart_from_the_page(url):
    assert render_markdown(f"[go]({url})") == f'<p><a href="{url}" {OUTSIDE}>go</a></p>\n'


@pytest.mark.parametrize(
    "url",
    [
        "javascript:go()",
        "JaVa&#115;cript:go()",
        "data:image/png;base64,AA",
        "//example.com",
        "export",
        "/\\example.com",
        "/&#92;example.com",
        "/&#9;/example.com",
        "/&#47;example.com",
    ],
)
@pytest.mark.parametrize("form", ["[go]({})", "![go]({})", "<{}>", "[go]\n\n[go]: {}"])
def test_any_other_address_stays_text(form, url):
    assert {tag for tag, _ in elements(render_markdown(form.format(url)))} <= {"p", "br"}


def test_an_image_becomes_a_link():
    html = render_markdown("![a <chart>](https://example.com/c.png)")
    assert html == f'<p><a href="https://example.com/c.png" {OUTSIDE}>a &lt;chart&gt;</a></p>\n'


def test_an_image_inside_a_link_becomes_that_links_text():
    html = render_markdown("[![badge](https://example.com/b.png)](https://example.com)")
    assert html == f'<p><a href="https://example.com" {OUTSIDE}>badge</a></p>\n'


@pytest.mark.parametrize("marker", ["> ", "- ", "> - "])
def test_deep_nesting_loses_no_text(marker):
    html = render_markdown(f"{marker * 50}inside\n\nafter")
    assert "inside" in html
    assert "after" in html


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 200, id="rows to pad"),
        pytest.param(f"[a]: https://example.com/{'x' * 4000}\n\n" + "[a] ![a] " * 500, id="a long reference"),
        pytest.param(f"[a]: https://example.com '{'x' * 4000}'\n\n" + "[a] " * 1000, id="a long title"),
    ],
)
def test_the_html_grows_no_faster_than_the_text(text):
    assert len(render_markdown(text)) < 30 * len(text)


PIECES = [
    *"[]()!<>\"'`*|-:\n\\ ",
    *["```", "https://a.example", "javascript:", "<img src=x onerror=y>", "\n|-:|\n", "](", "&quot;", "1. "],
    *["$", "$$", "\\(", "\\)", "\\[", "\\]", "\\text{", "}", "x", "/", "```html\n", "<br>", "- [ ] ", "م"],
]
TAGS = {"p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li", "h1", "h2"}
TAGS |= {"span", "bdo", "input", "math", "mi", "mo", "mn", "mtext", "mrow", "mspace", "msup"}
ATTRIBUTES = {"href", "title", "target", "rel", "align", "class", "start", "dir", "type", "disabled"}
ATTRIBUTES |= {"display", "lspace", "rspace", "stretchy", "width", "mathvariant", "form", "alttext"}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}


@pytest.mark.slow
@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_no_text_gives_an_element_or_attribute_that_runs_or_loads(text):
    for tag, attributes in elements(render_markdown(text)):
        assert tag in TAGS | TABLE_TAGS
        assert set(attributes) <= ATTRIBUTES
        assert re.match(r"https://|/(?![/\\])", attributes.get("href", "/"))


PROSE = [
    "Word",
    "é",
    "www",
    "a",
    " ",
    " ",
    "1",
    ".",
    ". ",
    ":",
    ",",
    "\n",
    "\n\n",
    "-",
    "(",
    ")",
    '"',
    "'",
    "!",
]


@pytest.mark.slow
@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*PROSE * 5, *"*_$&<@/#=|"]), max_size=12).map("".join))
def test_prose_that_skips_the_parser_gets_the_same_html(rest):
    if is_prose(text := f"A{rest}"):
        assert render_plain(text) == render_markdown(text)
