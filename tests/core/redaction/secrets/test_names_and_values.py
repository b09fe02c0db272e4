"""What a secret's name is followed by: a secret, or code and configuration. The texts are model-written."""

import re

import pytest

from tests.core.agent_text import check_row
from tests.inputs.shapes import expand

NO_SECRETS = (
    '{"PWD": "/home/dev/shop", "OLDPWD": "C:\\\\Users\\\\dev"}\nPWD=/Users/Dev/Projects/Shop2031\n  PWD: \'/srv/www\',',
    '"@octokit/auth-token": "^4.0.0",\n"@inquirer/password": "latest",\n"jsonwebtoken": ">=8.5.1 <10.0.0"',
    'rpassword = "7.3"\nregistry-auth-token: 5.0.2\n"@shop/secret": "workspace:*"',
    "existingSecret: postgres-auth\ntlsSecret: shop-tls\nimagePullSecret: regcred\nsecretKey: postgres-password\n",
    '{"existingSecret": "redis", "existingSecretPasswordKey": "redis-password", "secretKey": "tls.key"}',
    "await User.create({\n  email,\n  password: hashedPassword\n});\nsave({\n  email,\n  password: entered\n})",
    "$password = $request->password;\n$this->password = $config['pw'];\n$user->password = $hash1;",
    "$PASSWORD = $CPAN::Config->{password};\nbind($dn, password => $args{bindpw});\nproxy_pass => qq{",
    "my $pass = $assert->{pass};\nPrivateKeyInfo = rfc5958.PrivateKeyInfo",
    "<protocol>://[<user>[:<password>]@]<hostname>\nmem::MaybeUninit::<libc::passwd>::uninit();",
    "password: <%= ENV['DB'] %>\nsecret: \"<%= credentials.secret %>\"\npassword: *db_password\n",
    "  --private-key=FILE\n  --ftp-password=LÖSEN        ställ in\n  --password=PASS",
    "Please enter the passphrase to%0Aprotect your new key",
    '{"client_secret": "Clientschlüssel", "api_key": "Kľúč", "secret": "秘密", "secret_key": "Khóa bí mật"}',
    "使用 mysql -p选项 登录\nsshpass -p пароль",
    "a.password:active{color:red} {password:!1,user:!0} this.password=!1;\nNEEDS_PASSWORD = 0x20",
    "PASSWORD_FILE=/run/db1\nPASSWORD_MIN_LENGTH=12\nTOKEN_TTL=3600s\nSECRET_ARN=arn:aws:x1\nBYPASS=route66a",
    "script:\n  - mysql\n  - mkdir -pv out\nargs:\n  - --password\n  - $(DB_PASSWORD)\n  - --token\n  - --v=2",
    "| `secret_key` | random | signs cookies |\n| `i18n_config` | none | translations |",
    "Reset the password for user: ada2031\nFailed password for user ada2031 from there\nThe password's length is 12",
    "arn:aws:logs:*:*:log-group:shop:*\nsrc/app.py:1204:12:E501:long",
    '"a-token": "file:../token", "b-secret": "npm:@shop/secret@^1.2.0", "c-secret": "catalog:"',
    '{"PWD": "/tmp/x8Kq2Zr7Vb", "client_secret": "file:/run/secrets/client"}',
    "auth:\n  secretName: shop\n  passwordSecretKey: db-pass\nhelm install --set auth.existingSecret=db-auth",
    "  -p, --password=WORD   the password to use\n\t--secret=СЕКРЕТ\tчто передать",
)
SECRETS = (
    '{"pwd": "«swordfish»", "DB_PWD": "«/{hex:8}Zq»"}',
    'password: «12.10.1990»\nclientSecret: «purple-otter-lamp»\nsecretKey: «minioadmin»\ntlsSecret: "«{hex:32}»"',
    "password: «mySecretPhrase»\nuser: ada\npassword = «$ecret99X»\npassword: «*Xk{digit:4}mQ»",
    "password: &db_password «a1{alnum:10}»\n--password=«SWORDFISH» shop",
    "curl -u bob:«мойсекрет» https://example.com\nsshpass -p '«солнышко»' ssh db",
    '{"client_secret": "«Sonnenblümchen»", "secret": "«Correct Horse Battery Staple»"}',
    "DB_PASSWORD=«0xDEADBEEF»\nDB_PASSWORD=«ab,cd:9Xk2»\nDB_PASSWORD=«active»\nDB_PASSWORD=«!1}xQ9zz»",
    "DB_PASSWORD_PROD=«swordfish»\nAPI_KEY_STAGING=«{hex:32}»\nJWT_SECRET_V2=«{alnum:32}»\nPASSWORD2=«swordfish»",
    "DBPASS=«swordfish»\nexport DB_PW=«a1{alnum:10}»\nSSHPASS=«swordfish» sshpass -e ssh db",
    "REDISCLI_AUTH=«{alnum:12}» redis-cli ping",
    'command: ["redis-server", "--requirepass", "«Winter2031»"]\nargs:\n  - --password\n  - «Summer2032»\n',
    '"Cmd": [\n  "redis-cli",\n  "-a",\n  "«swordfish»",\n  "ping"\n]',
    "command:\n  - mysqladmin\n  - ping\n  - -p«swordfish»\ninterval: 5s",
    '1) "requirepass"\n2) "«swordfish»"',
    '{"Name": "/prod/db/password", "Type": "String", "Value": "«swordfish»"}',
    '"db_password": {\n "value": "«swordfish»"\n}\n- name: DB_PASSWORD_PROD\n  value: «Winter2031»',
    '~ password = "«a1{alnum:8}»" -> "«b2{alnum:8}»"',
    'var apiKey string = "«{hex:32}»"\nAPI_KEY ?= «{hex:32}»\napi_key =\n    "«{hex:32}»"',
    'const API_KEY: &str = "«{hex:32}»";\napi_key = (\n    "«{hex:32}»"\n)',
    "my password's «Winter2031»\nPassword for user postgres: «Summer2032»\nThe pw is «Autumn2033»",
    "9:db.example.com:5432:shop:app:«swordfish»\n/home/ada/.pgpass:localhost:5432:*:app:«{alnum:12}»",
    "./pgpass.conf:12:db:5432:shop:app:«swordfish»",
    "id\tlogin\tpassword\r\n1\tada\t«swordfish»\r\n",
    'const jwtSecretKey = "«my-super-secret-key»";\napp.secretKey = "«dev-secret»"\ncertSecret = "«swordfish»"',
    'jwt:\n  secretKey: «dev-secret»\n  passwordSecret: «pepper»\nsign({ secretKey: "«my-signing-key»" })',
    "Server=db;UID=sa;PWD='«/k3{alnum:6}+aZ»';\nUID=sa; PWD='«/Summer2031»'\nPWD='«/x9!kQ»'\nPWD='«/k3Jx9Qw2aZ»'",
    '{"client_secret": "«file:9f{hex:10}»", "api_key": "«npm:9f{hex:10}»", "secret": "«catalog:9f{hex:10}»"}',
    "mysql --password=«МойКотБарсик»  -h db\napp --password=«SUMMER»\t-v\napp --password=«SUMMER»  shop",
    "mysql \\\n  --password=«SUMMER»  \\\n  --password=«МойКотБарсик»  shop",
    '{"name": "api_key", "value": "«МойКотБарсик»"}\n- name: db_password\n  value: «Password»',
    "user,password\nada,«swordfish»\nHello, world\nThanks, Bobby\nbob,«hunter»\nEve, «Winter2031»",
    "user,password\nAda, «swordfish»\nBob, «hunter»",
    "user,password\nAda,«swordfish»\nBob, «hunter»",
    "user,password\nada,«swordfish»\nbob, «hunter»",
)


@pytest.mark.parametrize("text", NO_SECRETS, ids=lambda text: ascii(text[:32]))
def test_code_and_configuration_after_a_secrets_name_stay(compiler, text):
    check_row(compiler, {"text": text, "becomes": text})


@pytest.mark.parametrize("example", SECRETS, ids=lambda text: ascii(text[:32]))
def test_a_secret_after_its_name_is_removed_and_nothing_else(compiler, example):
    marked = expand(example, 0)
    check_row(compiler, {"text": re.sub("[«»]", "", marked), "becomes": re.sub("«.*?»", "[SECRET]", marked)})
