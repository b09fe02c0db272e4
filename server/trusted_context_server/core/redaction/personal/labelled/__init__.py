"""Names, addresses and birth dates, which have no shape of their own and are known by their key or column heading."""

from trusted_context_server.core.redaction.detector import Detector
from trusted_context_server.core.redaction.personal.labelled import fields
from trusted_context_server.core.redaction.personal.labelled.fields import Field
from trusted_context_server.core.redaction.personal.labelled.tables import table_detectors
from trusted_context_server.core.redaction.personal.labelled.values import AFTER_A_KEY


def _keyed(name: str, type_: str, field: Field, finds: tuple[str, ...], spares: tuple[str, ...]) -> Detector:
    pattern = f"(?P<value>{field.keys.pattern}){AFTER_A_KEY}"
    return Detector(name, type_, pattern, field.after_key, finds=finds, spares=spares)


DETECTORS = (
    _keyed(
        "name",
        "PERSON",
        fields.NAME,
        (
            '{"first_name": "«Mia»", "lastName": "«O\'Brien»", "billing-full-name": "«José de la Cruz»"}',
            r'{"body": "{\"given_name\": \"«Mia»\"}"}',
            "{'surname': '«Okafor»'} User(first_name='«mia»')",
            "First name: «Mia»\n**Last name:** «van der Berg»\ncustomerName: «Li, Mia»",
            '{"Vorname": "«Jörg»", "nachname": "«Weiß»", "nome_completo": "«Rui Sá»"}',
            "first_name=«Mia» last_name=«Li» /find?fname=«noor»&page=2",
            '<FirstName>«Mia»</FirstName><guest lastName="«Li»"/><input name="surname" value="«Okafor»">',
        ),
        (
            '{"first_name": {"type": "string"}, "last_name": "string", "full_name": "octo/repo"}',
            '{"first_name": "First name", "last_name": "Nachname", "firstName": "Prénom", "surname": "Фамилия"}',
            "first_name = models.CharField()\nlast_name: str\nfirstName: String,\nf(first_name=given, surname=a.b)",
        ),
    ),
    _keyed(
        "name-in-record",
        "PERSON",
        fields.BARE_NAME,
        ('{"name": "«Mia Li»", "age": 41}', '{"customer": {"name": "«Mia Li»"}}', "Name: «Mia Li»\nDOB: unknown"),
        (
            '[{"name": "Smart Watch", "price": 3}, {"age": 4}]',
            '{"product_name": "Pet Bed", "age": 2}',
            '{"name": "Acme Corp", "email": null}',
        ),
    ),
    _keyed(
        "romance-name-in-record",
        "PERSON",
        fields.ROMANCE_NAME,
        (
            '{"nombre": "«Ana»", "apellidos": "«Ruiz Gil»"}',
            "Nom : «Dupré»\nPrénom : «Hélène»",
            "nome;cognome\n«Gino»;«Bassi»",
        ),
        ('{"nombre": "Silla Roja", "precio": 3}', '{"nom": "Nom", "prenom": "First name"}'),
    ),
    _keyed(
        "party-name",
        "PERSON",
        fields.PARTY_NAME,
        ('{"client_id": 7, "client_name": "«Mia Li»", "senderName": "«Noor»"}',),
        ('{"sender_name": "Order Status", "client_name": "redis"}', '{"client_name": "Photo Frame", "scope": "read"}'),
    ),
    _keyed(
        "part-of-name",
        "PERSON",
        fields.PART_OF_NAME,
        ('{"name": {"first": "«Mia»", "last": "«Li»"}}',),
        ('{"font": {"family": "Arial"}, "name": {"text": "Smart Watch"}, "days": {"first": "Monday"}}',),
    ),
    _keyed("addressee", "PERSON", fields.ADDRESSEE, ("Ship to:\n«Mia Li»\n9 Elm Road",), ("Ship to:\nNew Zealand",)),
    Detector(
        "name-in-list",
        "PERSON",
        fields.LIST_OF_PEOPLE,
        fields.names_in_list,
        finds=('{"guests": [{"name": "«Mia Li»", "room": {"name": "Sea View"}}], "tour": {"name": "Old Port"}}',),
    ),
    _keyed(
        "street",
        "ADDRESS",
        fields.STREET,
        (
            '{"address1": "«350 River Road»", "shippingAddress": "«Hauptstraße 5, 10115 Berlin»"}',
            "Address: «12 Elm St., Apt 4, Leeds LS1 4AP»\n<street>«Baker Street»</street>",
        ),
        ('{"address": "10.0.0.1", "street": "Street", "address1": "Address line 1"}', "address = base + 4"),
    ),
    _keyed(
        "part-of-address",
        "ADDRESS",
        fields.PART_OF_ADDRESS,
        ('{"address": [{"line": ["«9 Elm Road»", "«Flat 2»"]}]}',),
        ('{"order": {"line": "2 Pet Beds"}}',),
    ),
    _keyed(
        "street-name",
        "ADDRESS",
        fields.STREET_NAME,
        ('{"street": "«Kerkstraat»", "house_number": "«5»"}',),
        ('{"street": "Gata", "house_number": "Husnummer"}',),
    ),
    _keyed(
        "house-number",
        "ADDRESS",
        fields.HOUSE_NUMBER,
        ('{"rua": "«Rua Augusta»", "numero": "«12»", "cep": "«01305-000»"}',),
        ('{"number": "12", "zip": "78701"}',),
    ),
    _keyed(
        "rest-of-address",
        "ADDRESS",
        fields.REST_OF_ADDRESS,
        (
            '{"address1": "«9 Elm Road»", "address2": "«Suite 5»", "city": "«Austin»", "state": "TX", '
            '"zip": "«78701»"}',
            "Straße: «Am Markt 5»\nPLZ: «10115»\nOrt: «Berlin»",
            '{"dirección": "«Calle Mayor 3»", "ciudad": "«Soria»"}',
            "Adresse : «12 rue de la Paix»\nVille : «Lyon»",
        ),
        ('{"city": "Austin", "zip": "78701", "weather": "dry"}',),
    ),
    _keyed(
        "birth-date",
        "BIRTH_DATE",
        fields.BIRTH_DATE,
        (
            '{"dob": "«1977-06-11»", "birthDate": "«11/06/1977»"}',
            "Date of birth: «June 11, 1977»",
            "Geburtsdatum: «11. März 1977»\nfecha_nacimiento: «11 de junio de 1977»",
            "dataDiNascita: «11/06/1977»",
        ),
        ('{"dob": "YYYY-MM-DD", "created": "1977-06-11"}', "dob: date"),
    ),
    *table_detectors(
        "name",
        "PERSON",
        (fields.NAME, fields.PARTY_NAME, fields.BARE_NAME, fields.ROMANCE_NAME),
        "id,first_name,Last Name\n1,«Mia»,«Li»\n2,«Noor»,«Okafor»",
    ),
    *table_detectors(
        "address",
        "ADDRESS",
        (fields.STREET_CELL, fields.STREET_NAME, fields.REST_OF_ADDRESS),
        'id,address,zip\n1,"«9 Elm Road, Austin»",«78701»',
    ),
    *table_detectors("birth-date", "BIRTH_DATE", (fields.BIRTH_DATE,), "| id | DOB |\n|---|---|\n| 1 | «1977-06-11» |"),
)
