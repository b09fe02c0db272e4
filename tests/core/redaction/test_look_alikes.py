"""What only looks like a value is left alone, and the real value beside it is not."""

import pytest

from tests.core.agent_text import check_row

CODE_AND_LABELS = [
    "def login(token: OAuth2Bearer) -> None: ...",
    'LABELS = {"password": "Mot de passe", "new_password": "Contraseña"}',
    "def sign(self, private_key: ed25519.Ed25519PrivateKey, secret: Sha256Digest) -> bytes:",
    "class Login:\n    access_token: OAuth2AccessToken\n    password: Argon2Hash\n    api_key: SecretString",
    "interface A {\n  secret: Uint8Array;\n  password: Option<String>,\n  apiKey: Base64Text | null;\n}",
    '{"password": "Пароль", "confirm_password": "Wachtwoord bevestigen", "api_key": "Clé API", "secret": "Geheimnis"}',
    '{"password": "パスワード", "forgotPassword": "Glemt koden?", "old_password": "Altes Passwort"}',
    '{"password": "This field is required.", "client_secret": "Secret du client"}',
    "de:\n  password: Passwort\nfr:\n  password: Mot de passe\nlogin.password=Hasło",
    'ACCESS_TOKEN = "AccessToken"\nNEW_PASSWORD = "new_password"\nCREATE_SECRET = 0x00000020',
    "mysql://<user>:<password>@<host>/db and {file:!0,password:!0,image:!0}",
]
NOT_ADDRESSES = [
    '{"ownerid@odata.bind": "/teams(7)", "items@odata.count": 4, "a@odata.nextLink": null}',
    '{"_id@OData.Community.Display.V1.FormattedValue": 1, "icon": {"@odata.type": 2}}',
    "Ciphers aes128-gcm@openssh.com,chacha20-poly1305@openssh.com,rijndael-cbc@lysator.liu.se",
    "curve25519-sha256@libssh.org zlib@openssh.com posix-rename@openssh.com",
    "val view = this@MainActivity.binding; locale/sr@latin.po",
    "ssh -p 2222 deploy@build.example.com\nscp a.txt deploy@build.example.com:/srv",
]
VERSIONS = [
    "## [1.4.12.0] - 2026-01-09\nNeeds driver 31.0.101.55 or later.",
    "2.3.1.7 (2024-02-01)\n    rails (7.0.4.3)\nimplementation 'org.example:parser:2.13.4.2'",
    "Mozilla/5.0 (Windows; rv:1.9.2.13) [FBAN/FBIOS;FBAV/212.0.0.22]",
    'ObjectIdentifier("2.5.29.19") and keyUsage 2.5.29.15',
    "// 5.2.1.1. Append the value.",
    "2026-01-02 10:00:00 INFO loaded plugin sync 3.15.201.77",
    "We are still running 3.1.23.89, with XFree86 4.3.99.16",
]
NUMBERS = [
    '{"user_id": 4111111111111111}',
    "order_id,qty\n4111111111111111,4",
    "year q1 q2 q3 q4\n2024 4111 1111 1111 1111",
    "524C 525E 5261 525C 84AF 527D 5282 5281 5290 5293",
    "5211 5212 5213 5214 5215 5216 5217 5218 5219 521A",
    "Serial number 4111 1111 1111 1111, ISSN 2049-3630",
    "unicode-range: U+9817-9818; at +40.712776 -74.005974",
]


@pytest.mark.parametrize("text", [*CODE_AND_LABELS, *NOT_ADDRESSES, *VERSIONS, *NUMBERS], ids=ascii)
def test_a_look_alike_is_left_alone(compiler, text):
    check_row(compiler, {"text": text, "becomes": text})


@pytest.mark.parametrize(
    "text",
    [
        "![chart](data:image/png;base64,iVBORw0KGgo@A@+AKIA@B@/@A@)",
        '{"image": "@A@/AKIA@B@+@A@=="}',
        "@L@\n@L@\nab+4111111111111111/AKIA@B@/cd@B@@B@\n@L@\n",
    ],
)
def test_base64_data_is_left_alone(compiler, text):
    fill = {"A": "{alnum:120}", "B": "{b32:16}", "L": "{b64:76}"}
    check_row(compiler, {"text": text, "fill": fill, "becomes": text})


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("password: MyS3cretKey", "MyS3cretKey"),
        ("password: Summer2024Key", "Summer2024Key"),
        ('{"password": "Passwort123"}', "Passwort123"),
        ('{"password": "Password!"}', "Password!"),
        ('{"password": "correct horse battery staple"}', "correct horse battery staple"),
        ('{"password": "солнышко"}', "солнышко"),
        ('secret = "keyboard cat"', "keyboard cat"),
        ("Write to damien@openssh.com", "damien@openssh.com"),
        ("Contact: hmac-team@example.com", "hmac-team@example.com"),
        ("ssh-editors@example.com, aes256-fan@example.com", "@example.com"),
        ("Questions go to zlib@example.org", "zlib@example.org"),
        ("AB12 4111 1111 1111 1111 0929", "4111 1111 1111 1111"),
        ("ssh-keygen -C ada@example.com", "ada@example.com"),
        ("Update: blocked 5.6.7.8 at the firewall", "5.6.7.8"),
        ("The app was opened from 93.71.204.19", "93.71.204.19"),
        ('{"card_id": 4111111111111111}', "4111111111111111"),
        ("id,number\n7,4111111111111111", "4111111111111111"),
        ("q=" + "please+charge+it+" * 9 + "4111111111111111+today", "4111111111111111"),
    ],
)
def test_a_value_that_resembles_a_look_alike_is_removed(compiler, text, value):
    check_row(compiler, {"text": text, "gone": [value]})


@pytest.mark.parametrize("address", ["3.15.201.77", "52.0.14.116", "13.10.42.64", "18.4.33.12"])
@pytest.mark.parametrize(
    "line",
    [
        "example.com. 300 IN A {}",
        "Received: by mx.example.com ({})",
        "ubuntu@{}: Permission denied (publickey).",
        "i-0abc  running  {}  t3.micro",
        '{{"user":"bob","app":"web","lastSeen":"{}"}}',
        "Jan  2 10:00:00 web app[12]: rate limit hit for {}",
        "WARN {} update required",
        "> {}",
    ],
)
def test_a_low_address_in_a_log_or_a_record_is_removed(compiler, line, address):
    check_row(compiler, {"text": line.format(address), "becomes": line.format("[IP_ADDRESS]")})


@pytest.mark.parametrize(
    ("text", "becomes"),
    [
        (
            "Card 4532 0198 7654 3215, expires 09/29, CVV 838, order 7710.",
            "Card [CARD], expires 09/29, CVV [CARD], order 7710.",
        ),
        ("Karte 4111111111111111, Prüfnummer: 123", "Karte [CARD], Prüfnummer: [CARD]"),
        ("4111111111111111 (the security code is 123)", "[CARD] (the security code is [CARD])"),
        ("連絡先: ユーザー@example.jp までどうぞ", "連絡先: [EMAIL] までどうぞ"),
        ("連絡先は山田.太郎@例え.テストです", "連絡先は[EMAIL]です"),
        ("메일 홍길동@example.kr 입니다", "메일 [EMAIL] 입니다"),
        ("ส่ง ผู้ใช้@ตัวอย่าง.ไทย", "ส่ง [EMAIL]"),
        ("to பயனர்@example.in, ნინო@example.ge", "to [EMAIL], [EMAIL]"),
        (
            "UPDATE staff SET tax_id = '536 22 4817' WHERE id = 14;",
            "UPDATE staff SET tax_id = '[US_SSN]' WHERE id = 14;",
        ),
        ("<passport_no>533380006</passport_no>", "<passport_no>[ID_NUMBER]</passport_no>"),
        ("Ada E<lt>ada@example.orgE<gt>", "Ada E<lt>[EMAIL]E<gt>"),
        ("national_id: 54362315K", "national_id: [ES_NIF]"),
    ],
    ids=ascii,
)
def test_personal_data_is_known_by_its_label_or_in_any_script(compiler, text, becomes):
    check_row(compiler, {"text": text, "becomes": becomes})
