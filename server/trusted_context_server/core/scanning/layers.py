"""Views without what terminals, listings, mail and HTML lay over a text.

A layer can hold something itself, such as an address in a link's tag, and what looks like one may be none. So the
detectors read the text as it is, and again after each layer that comes off.
"""

from collections.abc import Callable, Iterator, Sequence

from trusted_context_server.core.model import Check
from trusted_context_server.core.scanning.escapes import Substitution, web_decoded
from trusted_context_server.core.scanning.file_names import FILE_NAMES
from trusted_context_server.core.scanning.scanner import WINDOW, PatternSet, batches
from trusted_context_server.core.scanning.sections import narrowed
from trusted_context_server.core.scanning.view import ONE_CHUNK, View

_LONGEST_MARK = 2200


class _Marks(Substitution):
    _BEFORE = ""

    def __init__(self, pattern: str, decode: Callable[[bytes], bytes] = lambda _: b"") -> None:
        super().__init__(b"", f"{self._BEFORE}({pattern})".encode(), decode)

    def chunk_end(self, data: bytes, start: int) -> int:
        end = start + ONE_CHUNK
        if end >= len(data):
            return len(data)
        end = data.rfind(b"\n", end - ONE_CHUNK // 2, end) + 1 or end
        marks = self._pattern.finditer(data, end - _LONGEST_MARK, end + _LONGEST_MARK)
        mark = next((mark for mark in marks if mark.end() > end), None)
        return mark.end() if mark and mark.start() < end else end


class _LineMarks(_Marks):
    """Those that begin a line. A line feed is far quicker to search for than ^, so a chunk is given one in front."""

    _BEFORE = r"\n"

    def _split(self, chunk: bytes) -> list[bytes]:
        pieces = self._pattern.split(b"\n" + chunk)
        pieces[:-1:2] = [text + b"\n" for text in pieces[:-1:2]]
        pieces[0] = pieces[0][1:]
        return pieces


_ESCAPE = r"(?:\x1b|\\(?:x1[bB]|0?33|e|u001[bB])|\^\[|␛)"
_SEQUENCE = f"(?:{_ESCAPE}\\[|\u009b)"
_COLOUR = rf"{_SEQUENCE}(?:\d{{0,3}}(?:[;:]\d{{0,3}}){{0,16}}[mK]|\??\d{{1,4}}(?:;\d{{1,3}})?[A-Jhl])|{_ESCAPE}\(B"
_COLOURS, _ANY_COLOUR = _Marks(_COLOUR), PatternSet([_COLOUR])

_NUMBER = r" {0,8}L?\d{1,7}(?:\t|→| {0,2}(?:\||│) ?)"
_LOOSE_NUMBER = r" {0,8}L?\d{1,7}(?:[:.] |[:-]| {1,2})(?!\d++(?![A-Za-z+/]|\.\d{1,3}\.))"
_FILE_AND_NUMBER = r"[\w./\\@-]{0,200}?[A-Za-z](?::\d{1,7}:(?:\d{1,4}:)?|-\d{1,7}-)"
_FILE = r"(?:[\w./-]{0,200}\.[a-z]{1,8}[:-]|[\w.-]{0,64}/[\w./-]{1,200}:)"
_LOG = r"(?:\w[\w.-]{0,63}[-_]\d{1,3} {1,32}\| |\d{4}-\d\d-\d\dT[\d:.]{8,18}Z )"
_COMMENT = r"[ \t]{0,32}(?:#{1,3}|//[/!]?|\*(?!:)|;{1,2}|%|REM\b) ?"
_PREFIXES = _LineMarks(
    # The first five dashes of a key's BEGIN and END lines are no diff mark.
    rf"(?:> ?){{0,8}}{_LOG}?(?:{_NUMBER}|{_FILE_AND_NUMBER}|{_LOOSE_NUMBER}|{_FILE}(?!-{{4}}[A-Z]|//))?"
    rf"(?:(?: ?> ?){{1,8}}|< )?(?:-- |\+|-(?!-{{4}}[A-Z]))?(?:{_COMMENT})?(?<=[^\n])"
)
_REPLACED_LINES = _LineMarks(r"(?:-.{0,512}+\n){1,4}+(?=\+)")
_ANY_PREFIX = r"(?:[ \t]*(?:[-+>#*;%]|//|< |REM |L?\d+[ :.-])|[\w./-]*(?:\.[a-z]+[:-]|/[\w.-]+:))"
_CUE = (
    r"(?:(?i:passw|requirepass|pwd\b|secret|masterauth|api.?key|private key|token\W{0,2}[:=])|_TOKEN|_KEY|_PASS"
    r"|:(?:\d\d\d\d\d?|\*):[\w*-]+:[\w.@*-]+:)"  # A line of .pgpass has no word to mark it.
)
_NAMED_LINE = rf"(?m)^[^\s:-][^\n:]*[:-](?:.*{_CUE}|[A-Za-z0-9+/]{{16}}[A-Za-z0-9+/]*\r?$)"
_LETTER = "[A-Za-z[:^ascii:]]"
_MID_SENTENCE = r"[a-z,[:^ascii:]] ?\r?\n"

_TAIL = r"(?:=\r?\n)?=[89AB][0-9A-F]"
_QUOTED_PRINTABLE = _Marks(
    # Base64's padding and an empty setting end a line with the same sign as a soft break.
    r"=(?<!==)\r?\n(?![\r\n]|-----|[A-Z][A-Z_]{1,64}=(?!3D)|[\w-]{1,64}(?:: |=(?![0-9A-F]{2}|\r?\n)))"
    rf"|=(?:[2-7][0-9A-F]|0[9AD]|(?:[CD][0-9A-F]|E[0-9A-F]{_TAIL}|F[0-4]{_TAIL}{_TAIL}){_TAIL})",
    lambda code: bytes.fromhex(code.replace(b"=", b" ").decode()).decode(errors="replace").encode(),
)

_INLINE = (
    "(?i:span|a|code|abbr|b|bdi|bdo|big|cite|data|del|dfn|em|font|i|img|ins|kbd|label|mark|nobr|q|s|samp|small|strike"
    "|strong|sub|sup|time|tt|u|var|wbr|o:p)"
)
_BLOCK = r"(?:br|hr|p|div|li|[uod]l|d[td]|t[dhr]|h\d|pre|option|title|blockquote)"
_TAGS = _Marks(
    rf"<(?:/?(?!(?:li|ul|p|div|t[dr])[ >]){_INLINE}(?:\s[^<>]{{0,2048}}+)?/?>|!--[^<]{{0,2048}}?-->"
    r"|(?<=\w<)(?!br|hr)[\w:-]{1,32}+(?:></[\w:-]{1,32}+| ?/)>(?=\w))"
    rf"|<(?<=[A-Za-z]<)/?(?!{_BLOCK}\b|(?<=E<)[lg]t>)[a-z][\w-]{{0,31}}+>(?=[a-z])"  # Not POD's E<lt>.
    r"|\*(?<=[A-Za-z]\*)\*(?=[a-z])"
    r"|\x1b\]\d;[^\x07\x1b]{0,2048}+(?:\x07|\x1b\\)"  # A terminal's link or title.
)
_COMMENTS = _Marks("<!--(?:[^<]|<(?!!--)){0,2048}?-->")
"""With those that hold markup. `_TAGS` leaves these, so that their own text is read without its tags."""

_BROKEN_SENTENCE = (
    rf"{_MID_SENTENCE}(?:{_NUMBER}|{_LOG}|\+|-{_LETTER}|(?: +\*|--|;+|%| *L?\d+[:-]?) +{_LETTER}"
    rf"|(?:\d+[:-]|[\w./-]+(?:\.[a-z]+[:-]|/\w+[:-]|:\d+:|-\d+-) *){_LETTER}|> ?[>+#-])"
)
_ENCODED = (
    r"[^=]=\r?\n[^\s=]|[a-z]=\r?\n |=(?:3D|40[A-Za-z]|20[A-Za-z\r\n]|[0-9A-F]{2}=[0-9A-F]{2})|\w=[2-7][0-9A-F][a-z]"
)
_SPLIT_WORDS = PatternSet(
    [
        rf"{_BROKEN_SENTENCE}|{_ENCODED}|{_COLOUR}|\x1b\]|%(?:20|[4-7][0-9A-Fa-f]|[C-Fc-f][0-9A-Fa-f]%)"
        rf"|{_LETTER}(?:(?:<[^<]*>)+|\*\*){_LETTER}|{_LETTER}<!--"
    ]
)

_LAYERS: tuple[tuple[str, Callable[[View, Check], View]], ...] = (
    (
        rf"(?m)^(?:{_NUMBER}|[\w.-]+\d +\| |\d{{4}}-[\d-]+T[\d:.]+Z |"
        rf"[\w./\\@-]*[A-Za-z](?::\d+:|-\d+-)|{_ANY_PREFIX}.*{_CUE}|@@ -\d)|=\r?\n>"
        rf"|{_BROKEN_SENTENCE}",
        lambda view, check: view.through(_PREFIXES, check),
    ),
    (
        _ENCODED,
        lambda view, check: web_decoded(view.through(_QUOTED_PRINTABLE, check), check),
    ),
    (r"%[2-7][0-9A-Fa-f]|%[C-Fc-f][0-9A-Fa-f]%", web_decoded),
    (
        rf"\S<(?:/?{_INLINE}[\s/>]|!--)|\w<[\w:-]+(?:></[\w:-]+| ?/)>\w|\x1b\]\d;"
        r"|[A-Za-z](?:</?[a-z][\w-]*>|\*\*)[a-z]",
        lambda view, check: view.through(_TAGS, check),
    ),
)
"""In the order in which they come off: a sign that a text has the layer, and the view without it."""
# A pass of their own: among the detectors' gates they multiply the automaton's states, which costs more.
_SIGNS = PatternSet([*(sign for sign, _ in _LAYERS), _COLOUR, r"\w<!--[^<>]*<", _NAMED_LINE])
_PREFIXED, _COLOURED, _MARKUP_IN_A_COMMENT, _NAMED = 0, *range(len(_LAYERS), len(_LAYERS) + 3)
DEFINITION = (
    *_SIGNS.numbers,
    *_SPLIT_WORDS.numbers,
    *(marks.definition for marks in (FILE_NAMES, _PREFIXES, _REPLACED_LINES, _QUOTED_PRINTABLE, _TAGS, _COMMENTS)),
)


def readings(view: View, check: Check) -> list[View]:
    """The text, and then the text after each of its layers has come off. Most texts have none, and cost one pass."""
    signs = _SIGNS.matching_long(view.data, check)
    if _COLOURED not in signs:
        return [view, *_bared(view, signs, check)]
    plain = view.through(_COLOURS, check)
    return [view, plain, *_bared(plain, _SIGNS.matching_long(plain.data, check), check)]


def readings_for_values(view: View, check: Check, signs: list[int] | None = None) -> list[View]:
    """The same, but the first has no colour codes either, so that `32m` is not taken for a part of a value.

    Of a long text, the others hold only the parts that have a layer. `signs` are a short text's, if they are known.
    """
    signs, layered = narrowed(view, _SIGNS, check) if signs is None else (signs, view)
    if _COLOURED in signs:
        view = view.through(_COLOURS, check)
        signs, layered = narrowed(view, _SIGNS, check)
    return [view, *_bared(layered, signs, check)] if signs else [view]


def readings_each(views: Sequence[View], check: Check) -> list[list[View]]:
    """`readings_for_values` of a batch."""
    signs = _SIGNS.matching_each([view.data[:ONE_CHUNK] for view in views])
    return [
        readings_for_values(view, check, own if len(view.data) <= ONE_CHUNK else None)
        for view, own in zip(views, signs, strict=True)
    ]


def _bared(view: View, signs: list[int], check: Check) -> list[View]:
    found = []
    if _PREFIXED in signs and b"\n+" in view.data and (new_side := view.through(_REPLACED_LINES, check)) is not view:
        found.append(new_side.through(_PREFIXES, check))  # In a diff, the old value stands between a name and the new.
    # Beside the other readings and not under them, since lines may begin alike by chance.
    if (_NAMED in signs or _PREFIXED in signs) and (unnamed := view.through(FILE_NAMES, check)) is not view:
        found.append(unnamed.through(_PREFIXES, check))
    if _MARKUP_IN_A_COMMENT in signs:
        found.append(view.through(_COMMENTS, check).through(_TAGS, check))
    for number, (_, without) in enumerate(_LAYERS):
        if number in signs and (bare := without(view, check)) is not view:
            found = [*(other for other in found if other.data != bare.data), view := bare]
            signs = _SIGNS.matching_long(view.data, check) if number + 1 < len(_LAYERS) else []
    return found


def may_split_words(data: bytes) -> bool:
    """Whether a layer may lie inside a word or a sentence. One that only surrounds them hides no phrase."""
    return len(data) > WINDOW or bool(_SPLIT_WORDS.matching(data))


def each_may_split_words(texts: Sequence[bytes], check: Check) -> Iterator[bool]:
    for batch in batches(texts, check):
        signs = _SPLIT_WORDS.matching_each([text[:WINDOW] for text in batch])
        yield from [len(text) > WINDOW or bool(own) for text, own in zip(batch, signs, strict=True)]


def without_markup(view: View, check: Check) -> View:
    """Less quoted-printable and inline tags, whatever signs it shows."""
    return view.through(_QUOTED_PRINTABLE, check).through(_TAGS, check)


def uncoloured(view: View, check: Check) -> View:
    return view.through(_COLOURS, check) if _ANY_COLOUR.matching_long(view.data, check) else view
