import pytest

from trusted_context_server.core.inspection.passage import Passage
from trusted_context_server.core.model import never_stop
from trusted_context_server.core.relevance.html_markup import markup_removals

HEAD, HEADER = "<table><tr><th>a</th><th>b</th></tr>", "| a | b |\n|---|---|\n"


def text_of(html):
    return Passage(data := html.encode()).edited(markup_removals(data), never_stop).data.decode().strip()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><td><p>c</p><ul><li>d</li></ul></td><td>e<br>f\n  g</td></tr>", "| c d | e f g |"),
        ("<TR><TD>c<TD>d<TR><TD>e<TD>f", "| c | d |\n| e | f |"),
        ("<tr><td></td><td>c &amp; d</td></tr>", "| | c & d |"),
        ("<tr><td colspan=2><h3>c</h3></td></tr><tr><td>d</td><td><pre>e\nf</pre></td></tr>", "| c |\n| d | e f |"),
        ("</table><table><tr><td>c</td><td>d</td></tr>", "\n| c | d |\n|---|---|"),
    ],
)
def test_a_row_is_one_line(rows, expected):
    assert text_of(f"{HEAD}{rows}</table><p>End</p>") == f"{HEADER}{expected}\n\nEnd"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("<td><p>c</p><p>d</p></td>", "c\n\nd"),
        ("<td>Menu</td><td><h1>c</h1>d</td>", "Menu\n\n# c\n\nd"),
        (f"<td>Menu</td><td><p>{'c' * 3000}</p></td>", f"Menu\n\n{'c' * 3000}"),
        (f"<td>Menu</td><td>{HEAD}</table></td>", f"Menu\n\n{HEADER.strip()}"),
    ],
    ids=["one cell", "a heading", "an article", "a table"],
)
def test_a_table_that_lays_out_a_page_is_read_as_paragraphs(cells, expected):
    assert text_of(f"<table><tr>{cells}</tr></table>") == expected


def test_a_row_in_a_script_is_none():
    assert text_of(f"<p>c</p><script>'{HEAD}<tr><td>'</script><p>d</p>") == "c\n\nd"
