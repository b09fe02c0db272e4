"""All the built-in detectors."""

from trusted_context_server.core.redaction.personal import emails, labelled, national_ids, network, payments, phones
from trusted_context_server.core.redaction.secrets import credentials, encoded_keys
from trusted_context_server.core.redaction.secrets.places import (
    assignments,
    authentication,
    commands,
    connections,
    declarations,
    loose_names,
    sentences,
    signed_urls,
    tables,
    tool_files,
    xml_settings,
)

DETECTORS = tuple(
    detector
    for module in (
        emails,
        payments,
        phones,
        national_ids,
        network,
        credentials,
        assignments,
        loose_names,
        declarations,
        tables,
        authentication,
        commands,
        connections,
        encoded_keys,
        sentences,
        signed_urls,
        tool_files,
        xml_settings,
        labelled,
    )
    for detector in module.DETECTORS
)
LABELLED_TYPES = ("ADDRESS", "BIRTH_DATE", "PERSON")
TYPES = tuple(sorted({detector.type for detector in DETECTORS}))
OFF_BY_DEFAULT = ("MAC_ADDRESS", "PRIVATE_IP", *LABELLED_TYPES)
