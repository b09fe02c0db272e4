"""Each kind of text keeps what its task needs, at a tenth of its size."""

import json
import re
from hashlib import sha256
from itertools import islice, permutations

import pytest

from tests.requests import body, request, source
from trusted_context_server import Compiler

WORDS = ["user", "order", "stock", "price", "token", "query", "route", "mail"]
COMBINATIONS = list(islice(permutations(WORDS, 3), 300))
FILLER = "The harbour was quiet that morning, and the boats lay still in the grey light while the gulls slept. "


def kept(text, query):
    response = Compiler().compile(request(source(content=text), query=query, max_tokens=100 + len(text) // 35))
    assert "[TRUNCATED]" in body(response)
    return body(response)


def among(form, wanted, place=170):
    parts = [form.replace("@", "_".join(words)) for words in COMBINATIONS]
    return "\n".join([*parts[:place], wanted, *parts[place:]]) + "\n"


@pytest.mark.parametrize(
    "form",
    [
        "def @(a):\n    b = a + 1\n\n    return b\n",
        "func (s *Shop) @(a int) int {\n\tb := a + 1\n\n\treturn b\n}\n",
        "  @ (a) {\n    const b = a + 1\n\n    return b\n  }\n",
        "  async @(\n    a: number,\n  ): Promise<number> {\n    const b = a + 1;\n\n    return b;\n  }\n",
        "static int\n@(int a)\n{\n\tint b = a + 1;\n\n\treturn b;\n}\n",
        "    public int @(int a)\n        throws IOException\n    {\n        int b = a;\n\n        return b;\n    }\n",
        "pub fn @(a: u8) -> u8 {\n    let b = a + 1;\n\n    b\n}\n",
        "@ ()\n{\n\tlocal b=1\n\n\techo $b\n}\n",
    ],
)
def test_named_function_goes_whole(form):
    wanted = form.replace("@", "settle_bill")
    assert wanted.removeprefix("static int\n") in kept(among(form, wanted), "Fix settle_bill.")


def test_body_goes_before_a_comment_that_leaves_no_room():
    form = "int @(int a) {\n    int b = a;\n\n    return b;\n}\n"
    wanted = form.replace("@", "settle_bill")
    assert wanted in kept(among(form, f"// {FILLER * 2}\n" * 30 + wanted), "Fix settle_bill.")


@pytest.mark.parametrize(
    ("usual", "event"),
    [
        ('{"level":"info","msg":"@","error":null}', '{"level":"error","msg":"disk is full"}'),
        ('10.0.0.1 - - "GET /@ HTTP/1.1" 200 5', '10.0.0.1 - - "GET /user_order_stock HTTP/1.1" 503 5'),
        ("--- PASS: Test_invalid_@ (0.00s)", "    sum_test.go:8: got 3, want 4\n--- FAIL: TestSum (0.00s)"),
        (
            "WARNING request @ failed, retrying",
            'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 7',
        ),
        ("time=10:00:01 msg=@", "time=10:00:01 msg=switching"),
    ],
)
def test_log_keeps_its_one_event_and_its_end(usual, event):
    result = kept(among(usual, event) + "Done in 3 s", "Which request failed?")
    assert event in result
    assert result.endswith("Done in 3 s")


def test_log_keeps_an_ordinary_line_that_the_query_names():
    wanted = "10:00:01 INFO shipped parcel 88417"
    assert wanted in kept(among("10:00:01 ERROR lost @", wanted), "Where is 88417?")


@pytest.mark.parametrize(
    ("usual", "failure"),
    [
        (
            "warning: unused variable: `@`\n --> a.rs:2:7\n  |\n2 |   let @ = 1;\n  |       ^^^ help: remove it\n",
            "thread 'sum' panicked at a.rs:372:16:\nassertion `left == right` failed\n  left: 1\n right: 2",
        ),
        (
            "A.java:4: warning: [rawtypes] raw type: List\n    List @ = f();\n    ^\n  missing arguments\n  for E",
            "A.java:9: error: cannot find symbol\n    l.add(total);\n          ^",
        ),
        (
            "\x1b[01ma.c:4:7:\x1b[m\x1b[K warning: unused '@'\n   int @;\n       \x1b[35m^~~\x1b[m\na.c: In 'f':",
            "a.c:9:3: error: 'total' undeclared\n   return total;",
        ),
        (
            "{\n  id: '@',\n  tags: [],\n}",
            "ReferenceError: total is not defined\n" + "    at Module.load (node:internal/loader:12:3)\n" * 3,
        ),
        (
            "    def test_@():\n        a = [\n            1,\n        ]\n>       f(a)\nE       assert 3",
            "E   KeyError: 7",
        ),
    ],
    ids=["rustc", "javac", "gcc in colour", "node", "pytest"],
)
def test_output_that_quotes_code_keeps_the_failure_at_its_end(usual, failure):
    assert failure in kept(among(usual, failure, len(COMBINATIONS)), "Fix the build")


def test_details_of_a_failure_are_known_by_their_indent_after_a_time_stamp():
    lines = among("ok @", "not ok sum\n  AssertionError:\n  41 !== 42").splitlines()
    assert "41 !== 42" in kept("".join(f"2026-01-01T10:00:00.1234567Z {line}\n" for line in lines), "Fix the build")


def test_section_comes_with_its_heading_and_no_false_gap():
    wanted = "## Returns policy\n\nSend it back within a month.\n\nWe pay the postage.\n"
    assert wanted in kept(among("## About @\n\nNothing is known of @.\n", wanted), "Tell me about the returns policy.")


@pytest.mark.parametrize(
    ("head", "form"),
    [
        ("name,stock\n", "@,4"),
        ("| name | stock |\n|---|---|\n", "| @ | 4 |"),
        ("| at | name |\n|-|-|\n", "| 10:15 | @ |"),
    ],
)
def test_row_comes_with_its_header(head, form):
    wanted = form.replace("@", "gasket")
    result = kept(head + among(form, wanted), "How many gaskets?")
    assert result.startswith(head)
    assert wanted in result.splitlines()


def test_diff_keeps_the_file_that_is_named():
    form = "diff --git a/@.py b/@.py\n--- a/@.py\n+++ b/@.py\nHUNK -1 +1 HUNK\n-x = 1\n+x = 2"
    wanted = form.replace("@", "bill")
    assert wanted.replace("HUNK", "@@") in kept(among(form, wanted).replace("HUNK", "@@"), "Review bill.py")


def history(head):
    """The text, and the hash of the commit that changed each file."""
    hashes = {name: sha256(name.encode()).hexdigest()[:40] for name in map("_".join, COMBINATIONS)}
    change = "diff --git a/{1} b/{1}\n--- a/{1}\n+++ b/{1}\n@@ -1,2 +1,2 @@\n ```\n-x = 1\n+x = {1}\n"
    return "".join((head + change).format(hash_, name) for name, hash_ in hashes.items()), hashes


LOG = "commit {0}\nAuthor: Ann\nDate:   Monday\n\n    Mend it\n\n"


@pytest.mark.parametrize("head", [LOG, "{0} Mend it\n", "From {0} Mon Sep 17\nFrom: Ann\nSubject: Mend it\n\n---\n"])
def test_change_stands_under_its_own_commit(head):
    text, hashes = history(head)
    result = kept(text, "Who changed stock_mail?")
    changes = list(re.finditer(r"(?m)^\+x = (\w+)", result))
    assert len(changes) > 3
    for change in changes:
        assert re.findall(r"[0-9a-f]{40}", result[: change.start()])[-1] == hashes[change[1]]


def test_commit_that_is_named_goes_whole():
    text, hashes = history(LOG)
    wanted = hashes["stock_mail_user"]
    assert re.search(rf"(?s)commit {wanted}.*?\+x = \w+", text)[0] in kept(text, f"What did {wanted[:8]} do?")


@pytest.mark.parametrize(
    "head",
    [
        "sep=,\nname,note\n",
        '# From 5" disks, in 2026\nname,note\n',
        "# Stock\r\n\r\nname,note\r\n",
        "#name,note\n",
        "ERROR,note\n",
        'name,"long\nnote"\n',
    ],
)
@pytest.mark.parametrize("lines", [2, 9])
def test_row_of_several_lines_stays_whole_whatever_begins_the_table(head, lines):
    form = '@ 5" wide,"' + "more\n" * (lines - 1) + 'end"'
    result = kept(head + among(form, wanted := form.replace("@", "gasket")), "How many gaskets?")
    assert wanted in result
    assert head.removeprefix("# Stock\r\n") in result
    assert result.count(',"more') == result.count('end"')


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "HTTP/1.1 301 Moved\r\nlocation: /a\r\n\r\nHTTP/2 200\r\nlink: " + "/a.css, " * 700 + "\r\n\r\n{}",
        "URL: https://example.com/\nStatus: 200\n\n{}",
        "JSON",
    ],
    ids=["alone", "after headers", "after labels", "in JSON"],
)
def test_page_keeps_the_opening_of_its_article_for_a_summary(form):
    opening = "A bridge fell.\nNobody was hurt, as the <b>old</b> <i>road</i> had been closed since"
    opening += " the floods of the spring before."
    menu, rest = among('<li><a href="/@">This page on @</a></li>', ""), among(f"<p>@. {FILLER * 3}</p>", "")
    page = f"<html><script>var hidden;</script><ul>{menu}</ul><h1>News</h1><p>{opening}</p>{rest}</html>"
    result = kept(json.dumps({"body": page}) if form == "JSON" else form.format(page), "Summarise this page.")
    result = json.loads(result)["body"] if form == "JSON" else result
    assert "# News\n\nA bridge fell.\nNobody was hurt, as the old road had been closed" in result
    assert "hidden" not in result
    assert "<p>" not in result


def test_document_in_a_json_string_is_cut_inside_it():
    text = json.dumps({"status": 200, "content": among(f"@. {FILLER}", "The lighthouse was built in 1874.")})
    result = json.loads(kept(text, "When was the lighthouse built?"))
    assert result["status"] == 200
    assert "The lighthouse was built in 1874." in result["content"]
