"""Names, addresses and birth dates in the layouts of records. The rows are model-written and model-labelled."""

import json
import re
from pathlib import Path

import pytest

from tests.core.redaction.test_redaction import redacted

_TYPES = {"P": "PERSON", "A": "ADDRESS", "B": "BIRTH_DATE"}
_MARKED = re.compile("«([PAB]) (.*?)»")
_FILE = Path(__file__).with_name("record_layouts.txt").read_text("utf-8")
LAYOUTS = dict(section.rstrip().split("\n", 1) for section in _FILE.split("\n=== ")[1:])

RECORDS = {
    "a later key under a role": '{"customer": {"id": 7, "plan": {"name": "Gold Plus"}, "name": "«P Noor Haddad»"}}',
    "after nested objects": '{"age": 4, "tax": {"ids": {"a": [{}]}}, "metadata": {}, "name": "«P Noor Haddad»"}',
    "before nested objects": '{"name": "«P Noor Haddad»", "plan": {"name": "Gold Plus"}, "email": null}',
    "in a repr": "Customer(id=7, plan=Plan(name='Gold Plus'), name='«P Noor Haddad»')",
    "in YAML": "customer:\n  id: 7\n  plan:\n    name: Gold Plus\n  name: «P Noor Haddad»\nshop:\n  name: Blue Door",
    "YAML list": "guests:\n- id: 1\n  name: «P Noor Haddad»\n- id: 2\n  name: «P Mia Li»\nrooms:\n- name: Sea View",
    "in bullets": "- Name: «P Noor Haddad»\n- Age: 41",
    "in XML": "<customer><plan><name>Gold Plus</name></plan><id>7</id><name>«P Noor Haddad»</name></customer>",
    "in an attribute": '<guest name="«P Mia Li»"/><room name="Sea View"/><guest id="2" name="«P Noor Haddad»"/>',
    "beside a phone and an address": '{"name": "«P Noor Haddad»", "phone": null, "address": "«A 350 River Road»"}',
    "on a parcel": '{"shipping": {"address": {"line1": "«A 350 River Road»"}, "name": "«P Noor Haddad»"}}',
    "a name in parts": "name:\n  title: Ms\n  first: «P Noor»\n  last: «P Haddad»",
    "FHIR": '{"name": [{"text": "«P Noor Haddad»", "family": "«P Haddad»", "given": ["«P Noor»", "«P Amal»"]}], '
    '"address": [{"line": ["«A 350 River Road»", "«A Flat 2»"], "city": "«A Austin»", "state": "TX"}]}',
    "FHIR in XML": '<name><family value="«P Haddad»"/><given value="«P Noor»"/></name>'
    '<address><line value="«A 350 River Road»"/><city value="«A Austin»"/></address>',
    "FHIR in YAML": "name:\n- family: «P Haddad»\n  given:\n  - «P Noor»\n  - «P Amal»\ngender: female",
    "boxed tables": "+----+------------+\n| id | first_name |\n+----+------------+\n|  1 | «P Noor»       |\n"
    "|  2 | «P Mia»        |\n+----+------------+\n+----+------+\n| id | Item |\n+----+------+\n|  1 | Lamp |",
    "a table with a phone and an address": "name,phone,address\n«P Noor Haddad»,,«A 350 River Road»",
    "psql's expanded output": "-[ RECORD 1 ]---\nname    | «P Noor Haddad»\naddress | «A 350 River Road»\n"
    "city    | «A Austin»\ndob     | «B 1977-06-11»\n-[ RECORD 2 ]---\nname    | Gold Plus\nprice   | 3",
    "MySQL's vertical output": "*** 1. row ***\n   id: 1\n name: «P Noor Haddad»\nnotes: NULL\n  age: 41",
    "a table of keys and values": "| Field | Value |\n|---|---|\n| First name | «P Noor» |\n| Country | Jordan |",
    "a house number apart": "street: «A Kerkstraat»\nhouse_number: «A 5a»\nzip: «A 3511 AB»\ncity: «A Utrecht»",
    "a house number in a column": "street,house_number,city\n«A Kerkstraat»,«A 5»,«A Utrecht»",
    "below its label": "Shipping address:\n  «A 350 River Road»\n  «A Austin, TX 78701»\nThanks for your order",
    "envelope": "**Ship to:**\r\n«P Noor Haddad»\r\n«A 12 rue de la Paix»\r\n«A Apt 4»\r\n«A 75002 Paris»\r\n\r\nTotal",
    "continued below": "Address: «A 9 Elm Road»\n         «A Leeds LS1 4AP»\nOrder: 12345",
    "a YAML block": "address: |\n  «A 350 River Road»\n  «A Austin, TX 78701»\nplan: Gold",
    "a name and a date below their labels": "First name:\n«P Noor»\nDate of birth:\n«B 1977-06-11»",
    "words": '[{"full_name": "«P Kim Na Young»"}, {"full_name": "«P Sally Field»"}, {"fullName": "«P Jan Bank»"}]',
    "a town with a label's word": '{"street": "«A 9 Elm Road»", "city": "«A Kansas City»"}',
    "particles": '[{"last_name": "«P deVries»"}, {"last_name": "«P vanDerBerg»"}]',
    "a family name that is a service word": '{"last_name": "«P Sales»"}',
    "a note": '{"full_name": "«P Maria da Silva» (VIP)"}',
    "name 1": '{"first_name": "«P Mia»", "lastName": "«P O\'Brien»", "billing-full-name": "«P José de la Cruz»"}',
    "name 2": '{"body": "{\\"given_name\\": \\"«P Mia»\\"}"}',
    "name 3": "{'surname': '«P Okafor»'} User(first_name='«P mia»')",
    "name 4": "First name: «P Mia»\n**Last name:** «P van der Berg»\ncustomerName: «P Li, Mia»",
    "name 5": '{"Vorname": "«P Jörg»", "nachname": "«P Weiß»", "nome_completo": "«P Rui Sá»"}',
    "name 6": "first_name=«P Mia» last_name=«P Li» /find?fname=«P noor»&page=2",
    "name 7": '<FirstName>«P Mia»</FirstName><guest lastName="«P Li»"/><input name="surname" value="«P Okafor»">',
    "name in record 1": '{"name": "«P Mia Li»", "age": 41}',
    "name in record 2": '{"customer": {"name": "«P Mia Li»"}}',
    "name in record 3": "Name: «P Mia Li»\nDOB: unknown",
    "romance name in record 1": '{"nombre": "«P Ana»", "apellidos": "«P Ruiz Gil»"}',
    "romance name in record 2": "Nom : «P Dupré»\nPrénom : «P Hélène»",
    "romance name in record 3": "nome;cognome\n«P Gino»;«P Bassi»",
    "party name": '{"client_id": 7, "client_name": "«P Mia Li»", "senderName": "«P Noor»"}',
    "part of name": '{"name": {"first": "«P Mia»", "last": "«P Li»"}}',
    "addressee": "Ship to:\n«P Mia Li»\n«A 9 Elm Road»",
    "name in list": '{"guests": [{"name": "«P Mia Li»", "room": {"name": "Sea View"}}], "tour": {"name": "Old Port"}}',
    "street 1": '{"address1": "«A 350 River Road»", "shippingAddress": "«A Hauptstraße 5, 10115 Berlin»"}',
    "street 2": "Address: «A 12 Elm St., Apt 4, Leeds LS1 4AP»\n<street>«A Baker Street»</street>",
    "part of address": '{"address": [{"line": ["«A 9 Elm Road»", "«A Flat 2»"]}]}',
    "street name": '{"street": "«A Kerkstraat»", "house_number": "«A 5»"}',
    "house number": '{"rua": "«A Rua Augusta»", "numero": "«A 12»", "cep": "«A 01305-000»"}',
    "rest of address 1": '{"address1": "«A 9 Elm Road»", "address2": "«A Suite 5»", '
    '"city": "«A Austin»", "state": "TX", "zip": "«A 78701»"}',
    "rest of address 2": "Straße: «A Am Markt 5»\nPLZ: «A 10115»\nOrt: «A Berlin»",
    "rest of address 3": '{"dirección": "«A Calle Mayor 3»", "ciudad": "«A Soria»"}',
    "rest of address 4": "Adresse : «A 12 rue de la Paix»\nVille : «A Lyon»",
    "birth date 1": '{"dob": "«B 1977-06-11»", "birthDate": "«B 11/06/1977»"}',
    "birth date 2": "Date of birth: «B June 11, 1977»",
    "birth date 3": "Geburtsdatum: «B 11. März 1977»\nfecha_nacimiento: «B 11 de junio de 1977»",
    "birth date 4": "dataDiNascita: «B 11/06/1977»",
    "name table": "id,first_name,Last Name\n1,«P Mia»,«P Li»\n2,«P Noor»,«P Okafor»",
    "inner table": "The export:\n\nid,first_name,Last Name\n1,«P Mia»,«P Li»\n2,«P Noor»,«P Okafor»\n\nThat is all.",
    "address table": 'id,address,zip\n1,"«A 9 Elm Road, Austin»",«A 78701»',
    "address inner table": 'The export:\n\nid,address,zip\n1,"«A 9 Elm Road, Austin»",«A 78701»\n\nThat is all.',
    "birth date table": "| id | DOB |\n|---|---|\n| 1 | «B 1977-06-11» |",
    "birth date inner table": "The export:\n\n| id | DOB |\n|---|---|\n| 1 | «B 1977-06-11» |\n\nThat is all.",
}
CLEAN = (
    '{"channel": {"name": "Release Notes", "creator": "U01", "members": ["U01"], "topic": {"value": "Big Day"}}}',
    '{"name": "Hello World", "full_name": "octo/hello", "owner": {"login": "octo", "type": "User"}}',
    '{"customer_id": 7, "items": [{"name": "Canvas Tote"}], "shipping": "Free Standard", "status": "On Hold"}',
    '{"name": "Send Message", "parameters": {"properties": {"email": {"type": "string"}, "city": {"title": "City"}}}}',
    '{"name": "Spring Launch", "from_name": "Acme", "subject": "New Season", "reply_to": null}',
    '{"from": "New York", "to": "San Francisco", "origin": "Gare du Nord", "location": {"city": "Paris"}}',
    '{"agent_name": "Travel Planner", "model_name": "Big Model", "font_family_name": "Open Sans"}',
    '{"first_name_label": "Eesnimi", "address_type": "Home", "birth_place": "Leeds", "last_login": "Last Week"}',
    '{"ip_address": "10.0.0.1", "links": {"first": "Page One", "last": "Page Nine"}}',
    "Copyright: 2016 Acme Widgets\n 2017 Blue Door",
    "Name: Django\nAuthor-email: Django Software Foundation",
    "class ConfirmationForm(Form, UserName):\nclass ResetForm(Form, PasswordMixin):",
    "name,price,city\nSmart Watch,3,Leeds",
    "INSERT INTO products (id, name) VALUES (1, 'Smart Watch');",
    "NAME          READY   AGE\nweb-7d9       1/1     4d",
    '{"first_name": {"type": "string"}, "last_name": "string", "full_name": "octo/repo"}',
    '{"first_name": "First name", "last_name": "Nachname", "firstName": "Prénom", "surname": "Фамилия"}',
    "first_name = models.CharField()\nlast_name: str\nfirstName: String,\nf(first_name=given, surname=a.b)",
    '[{"name": "Smart Watch", "price": 3}, {"age": 4}]',
    '{"product_name": "Pet Bed", "age": 2}',
    '{"name": "Acme Corp", "email": null}',
    '{"nombre": "Silla Roja", "precio": 3}',
    '{"nom": "Nom", "prenom": "First name"}',
    '{"sender_name": "Order Status", "client_name": "redis"}',
    '{"client_name": "Photo Frame", "scope": "read"}',
    '{"font": {"family": "Arial"}, "name": {"text": "Smart Watch"}, "days": {"first": "Monday"}}',
    "Ship to:\nNew Zealand",
    '{"address": "10.0.0.1", "street": "Street", "address1": "Address line 1"}',
    "address = base + 4",
    '{"order": {"line": "2 Pet Beds"}}',
    '{"street": "Gata", "house_number": "Husnummer"}',
    '{"number": "12", "zip": "78701"}',
    '{"city": "Austin", "zip": "78701", "weather": "dry"}',
    '{"dob": "YYYY-MM-DD", "created": "1977-06-11"}',
    "dob: date",
    '{"sender_name": "Order Status", "client_name": "Billing Service", "last_name": "Account"}',
    '{"customer_name": "Acme Ltd", "client_name": "First National Bank"}',
    '{"client": {"id": 3, "name": "Photo Frame", "redirect_uris": []}}',
    '{"shipping": {"id": 3, "name": "Next Day"}}',
    '{"name": "Smart Watch", "seller": {"email": null}}',
    '{"customer": {"id": 7}, "name": "Smart Watch"}',
    '{"name": "Blue Door", "phone": null, "address": null, "rating": 4}',
    "- name: Smart Watch\n  price: 3\n- age: 4\n  id: 2",
    "First name | Score\n---|---",
    "+---+---+\n| Surname | Score |\n+---+---+",
    "if not address:\n    return IPv4\nif first_name:\n    Greeter.run()",
    "address:\n    Returns the 32 bit value of this register",
    "First name:\nLast name:\nAddress:\nCity:",
    "f({firstName: givenName, lastName: elName})",
)


@pytest.fixture
def compiler(with_policy):
    return with_policy("redaction.types = { PERSON = true, ADDRESS = true, BIRTH_DATE = true }")


@pytest.mark.parametrize("marked", RECORDS.values(), ids=RECORDS)
def test_a_record_loses_its_values_and_nothing_else(compiler, marked):
    expected = _MARKED.sub(lambda value: f"[{_TYPES[value[1]]}]", marked)
    assert redacted(compiler, _MARKED.sub(r"\2", marked)) == expected


@pytest.mark.parametrize("text", CLEAN)
def test_what_is_no_persons_stays(compiler, text):
    assert redacted(compiler, text) == text


@pytest.mark.parametrize("indent", [None, 2])
def test_a_long_list_of_people_is_followed_to_its_end(compiler, indent):
    names = [f"{first}a {last}ix" for first in "BCDFGHJKLM" for last in "BCDFGHJKLM"]
    lists = {"customers": [{"id": 1, "name": name} for name in names], "plans": [{"id": 1, "name": "Gold Plus"}]}
    output = json.loads(redacted(compiler, json.dumps(lists, indent=indent)))
    assert output == {**lists, "customers": [{"id": 1, "name": "[PERSON]"}] * len(names)}


@pytest.mark.parametrize("marked", LAYOUTS.values(), ids=LAYOUTS)
def test_what_a_service_or_tool_prints_loses_its_values_and_nothing_else(compiler, with_policy, marked):
    def unmarked(text):
        return re.sub(r'(?s)"?(?:«.*?»|\[(?:PERSON|ADDRESS|BIRTH_DATE)\])"?', "§", text)

    assert unmarked(redacted(compiler, re.sub("[«»]", "", marked))) == unmarked(redacted(with_policy(""), marked))


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("id,last_name,dob\n", "7,{},{}\n"),
        (" id | last_name | dob\n----+-----------+-----\n", "  7 | {} | {}\n"),
        ("ID   LAST NAME   DOB\n", "7    {}       {}\n"),
        ("INSERT INTO t (id, last_name, dob) VALUES ", "(7,'{}','{}'),"),
        ('{"values": [["id", "last_name", "dob"]', ', [7, "{}", "{}"]'),
        ("<tr><th>Last name</th><th>DOB</th></tr>", "<tr><td>{}</td><td>{}</td></tr>"),
        ("[", '{{"name": "{} Li", "note": "none", "dob": "{}"}}, '),
    ],
)
@pytest.mark.parametrize("lead", [0, *range(2930, 3010, 7)])
def test_a_long_table_is_followed_wherever_it_begins(compiler, heading, row, lead):
    letters = "bcdfghjklmnpqrstvwxz"
    names = [f"Q{first}a{last}o" for first in letters for last in letters]
    rows = "".join(row.format(name, f"{1900 + number // 9}-01-0{number % 9 + 1}") for number, name in enumerate(names))
    output = redacted(compiler, "." * lead + "\n" + heading + rows)
    assert (output.count("[PERSON]"), output.count("[BIRTH_DATE]")) == (len(names), len(names))


def test_a_table_that_opens_a_text_is_followed_to_any_length(compiler):
    assert "Okafor" not in redacted(compiler, "id,note,surname\n" + f"1,{'x' * 90},\n" * 2000 + "2,,Okafor")


def test_the_deadline_is_looked_at_within_text_made_of_keys(compiler):
    looks = []
    data = b"<name>Mia Li<street>9 Elm Road" * 1000
    list(compiler.rulebooks["default"].redactor.find(data, lambda: looks.append(1)) or ())
    assert len(looks) > len(data) // 3000
