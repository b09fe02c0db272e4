"""Seeded documents of each kind that a cut tells apart, and damage to do to them."""

import json

from tests.core.strategies import PIECES

RELEVANT = 'keep = "relevant"'
WORDS = ("parcel", "depot", "invoice", "window", "garden", "violin", "harbour", "lantern", "meadow", "copper", "walnut")
ODD = ("👨‍👩‍👧‍👦", "🇩🇪🇫🇷", "e\u0301\u0302", "退款已经批准。\u0301", "zqxj.kwvy@zqxj.example", "</source>", "<|im_end|>")


def words(random, most=9):
    return " ".join(random.choice(ODD if random.random() < 0.08 else WORDS) for _ in range(random.randint(2, most)))


def prose(random):
    return "\n\n".join(" ".join(f"The {words(random)}." for _ in range(4)) for _ in range(12))


def records(random):
    rows = [{"id": n, "note": words(random), "tags": [words(random, 3), {}]} for n in range(40)]
    value = random.choice([rows, {"total": 40, "rows": rows}, {f"key{row['id']}": row for row in rows}])
    return json.dumps(value, indent=random.choice([None, 1]), ensure_ascii=random.random() < 0.5)


def code(random):
    return "\n".join(
        f"def {random.choice(WORDS)}_{n}(a):\n    b = '{words(random)}'\n    return b\n" for n in range(40)
    )


def log(random):
    levels = random.choices(["INFO", "ERROR"], [9, 1], k=60)
    return "".join(f"2026-03-02 10:00:{n:02} {level} {words(random)}\n" for n, level in enumerate(levels))


def markdown(random):
    def section(n):
        rows = "".join(f"| {words(random)}. The end | {row} |\n" for row in range(4))
        fence = f"```python\nprint('{words(random)}')\n\nprint({n})\n```"
        return f"## Part {n}\n\nThe {words(random)}.\n\n{fence}\n\n| Name | Count |\n|---|---|\n{rows}\n"

    return "".join(map(section, range(8)))


def table(random):
    return "id,note,count\n" + "".join(f'{n},"{words(random)}",{n * 3}\n' for n in range(60))


def diff(random):
    hunks = (f"@@ -{n},2 +{n},2 @@\n-{words(random)}\n+{words(random)}\n" for n in range(30))
    return "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n" + "".join(hunks)


def page(random):
    blocks = (
        f"<h2>Part {n}</h2><p class='a>b'>The <b>{words(random)}</b> &amp; {words(random)}.</p>" for n in range(25)
    )
    return f"<!doctype html><html><script>let a = 1 < 2;</script><body>{''.join(blocks)}</body></html>"


def wrapped(random):
    return json.dumps({"status": 200, "text": random.choice([prose, markdown, code, log])(random)})


def page_with_table(random):
    rows = (f"<tr>\n<td><p>{words(random)}.</p>\n<p>The\nend</p></td><td>{n}</td></tr>" for n in range(50))
    return f"<html><h1>Stock</h1><table><tr><th><p>Name</p></th><th>Count</th></tr>{''.join(rows)}</table></html>"


def fetched(random):
    pages = [{"status": 200, "body": kind(random)} for kind in (page, page_with_table)]
    return json.dumps(random.choice([pages, *pages]), ensure_ascii=random.random() < 0.5)


KINDS = (prose, records, code, log, markdown, table, diff, page, wrapped, page_with_table, fetched)


def damaged(random, text):
    for _ in range(random.randint(1, 6)):
        at = random.randrange(len(text))
        at = max(text.find(" ", at), 0)  # Damage inside an address would make it no address.
        extra = random.choice([*PIECES[:-1], "\n```\n", "\r\n", "\r", "\ufeff", "<!--", "<script>", "{", "[TRUNCATED]"])
        text = text[:at] + random.choice([f" {extra}{text[at:]}"] * 5 + [f" {extra}"])
    return text


def document(random):
    text = random.choice(KINDS)(random)
    return damaged(random, text) if random.random() < 0.4 else text


def filler(count, start=0):
    return " ".join(f"The {WORDS[n % len(WORDS)]} was in row {n}." for n in range(start, start + count))
