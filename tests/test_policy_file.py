import pytest

from tests.requests import ROOT, request
from trusted_context_server import Compiler, PolicyError
from trusted_context_server.policy_file import read_policy

SAMPLE = ROOT / "samples" / "policy.toml"


@pytest.fixture
def written(tmp_path):
    def write(content):
        path = tmp_path / "policy.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def refusal(path):
    with pytest.raises(PolicyError) as caught:
        Compiler(path)
    lines = str(caught.value).splitlines()
    assert all(line.startswith(f"{path}: ") for line in lines)
    return [line.removeprefix(f"{path}: ") for line in lines]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_policy_saved_on_windows_is_the_same_policy(written, encoding):
    saved = SAMPLE.read_text("utf-8").replace("\n", "\r\n").encode(encoding)
    assert read_policy(written(saved)) == read_policy(SAMPLE) != read_policy(None)


def test_named_profile_is_selected_and_default_stays_built_in(written, compiler):
    loaded = Compiler(written("[profiles.short]\nmax_tokens = 500"))
    assert loaded.compile(request(profile="short")).manifest.max_tokens == 500
    assert loaded.compile(request()) == compiler.compile(request())


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("max_token = 1", ".max_token: is not a known key; did you mean max_tokens?"),
        ("colour = 1", ".colour: is not a known key"),
        ("max_tokens = 0", ".max_tokens: must be greater than or equal to 1"),
        ('max_tokens = "100"', ".max_tokens: must be a valid integer"),
        ("max_tokens = true", ".max_tokens: must be a valid integer"),
        ("max_tokens_limit = 10", ": max_tokens must not be above max_tokens_limit"),
        ("max_age = 24", ".max_age: must be a whole number and a unit"),
        ('max_clock_skew = "never"', ".max_clock_skew: must be a whole number and a unit"),
        ('tokenizer = "gpt"', ".tokenizer: must be estimate, chars4"),
        ('tokenizer = "huggingface:absent.json"', ".tokenizer: absent.json could not be loaded"),
        ('kinds."web page".max_age = "1w"', '.kinds."web page".max_age: must be'),
        ("kinds = 1", ".kinds: must be a table"),
        ("trust.external.max_priority = 1", ".trust.external: must be 'trusted'"),
        ("trust.user.max_share = 40", ".trust.user.max_share: must be less than or equal to 1"),
        ("trust.user.max_share = nan", ".trust.user.max_share: must be"),
        ('quarantine.trust_levels = ["user", "web"]', ".quarantine.trust_levels[1]: must be 'trusted'"),
        ('quarantine.mode = "off"', ".quarantine.mode: must be 'enforce' or 'report'"),
        ('redaction.allow = "a@example.com"', ".redaction.allow: must be a valid list"),
    ],
)
def test_bad_setting_is_named_by_its_whole_key(written, line, fault):
    [found] = refusal(written(f"[profiles.default]\n{line}"))
    assert found.startswith(f"profiles.default{fault}")


def test_every_fault_gets_a_line(written):
    found = refusal(written("[profile.a]\n[profiles.b]\nmax_tokens = 0"))
    assert sorted(line.partition(":")[0] for line in found) == ["profile", "profiles.b.max_tokens"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("[profiles.default]\nmax_age = 24h", "line 2"),
        ("[profiles.a]\n[profiles.a]", "line 2"),
        (b"# caf\xe9", "is not UTF-8 at byte 5"),
        ("a = " + "[" * 5000, "is not TOML"),
        ("a = " + "1" * 5000, "is not TOML"),
    ],
    ids=["bare duration", "repeated table", "latin-1", "deep", "long number"],
)
def test_file_that_is_no_toml_is_refused_with_the_place(written, content, problem):
    [found] = refusal(written(content))
    assert problem in found


def test_empty_file_is_an_error_and_not_the_default_policy(written):
    assert refusal(written("\n"))[0].startswith("is empty")


def test_missing_file_is_an_error_and_not_the_default_policy(tmp_path):
    assert refusal(tmp_path / "absent.toml") == ["cannot be read: No such file or directory"]
