"""URLs that are themselves credentials. Only the part that grants access goes, so the rest still says what it is."""

from trusted_context_server.core.redaction.detector import SECRET, Detector, whole_if
from trusted_context_server.core.redaction.secrets.literals import is_given, is_opaque

_SIGNATURE = r"(?i:signature|sig|hmac)="
_WEBHOOKS = (
    r"discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+/",
    r"office(?:365)?\.com/webhook(?:b2)?/",
    r"hooks\.zapier\.com/hooks/(?:catch|standard)/\d+/",
    r"maker\.ifttt\.com/[\w/-]+/key/",
    r"hook\.\w+\.make\.com/",
    r"/open-apis/bot/v2/hook/",
    r"api\.telegram\.org/(?:file/)?bot\d+:",
)

DETECTORS = (
    Detector(
        "url-signature",
        SECRET,
        rf"""(?:[?&;][\w-]*|, ?|CloudFront-|["']){_SIGNATURE}(?P<value>[\w%+/~-]{{16,}}=*)""",
        whole_if(lambda signature: is_opaque(signature.text.replace(b"%", b"+").replace(b"~", b"+"))),
        gates=(_SIGNATURE,),
        finds=(
            "https://files.example.com/a.pdf?X-Amz-Expires=900&X-Amz-Signature=«{hex:64}»&x-id=GetObject",
            "https://a.blob.core.windows.net/b?sp=r&amp;sig=«{alnum:20}%2B{alnum:22}%3D»&se=2031",
            "https://cdn.example.com/a?Signature=«{alnum:90}~{alnum:90}__»&Key-Pair-Id=K2",
        ),
        spares=("?X-Amz-Signature=<signature>&sig=YOUR_SIGNATURE_GOES_HERE", "call(a, signature=expected_signature)"),
    ),
    Detector(
        "url-key",
        SECRET,
        r"(?:azurewebsites\.net|chat\.googleapis\.com|qyapi\.weixin\.qq\.com)/\S*[?&](?:code|key)=(?P<value>[\w%+/-]{20,}=*)",
        whole_if(lambda key: is_opaque(key.text.replace(b"%", b"+"))),
        gates=(r"azurewebsites\.net|chat\.googleapis\.com|qyapi\.weixin",),
        finds=(
            "https://shop.azurewebsites.net/api/run?code=«{b64url:54}==»",
            "https://chat.googleapis.com/v1/spaces/A/messages?key=«{alnum:39}»&token=«a1{alnum:41}%3D»",
        ),
        spares=("https://shop.azurewebsites.net/api/run?code=YOUR_FUNCTION_KEY_GOES_HERE",),
    ),
    Detector(
        "own-webhook",
        SECRET,
        r"https?://[\w.:-]+/(?:web)?hooks/(?P<value>[A-Za-z0-9]{17,}(?:/[A-Za-z0-9]{17,})?)",
        whole_if(lambda path: is_opaque(path.text)),
        gates=("hooks/",),
        finds=("https://chat.example.com/hooks/«{hex:26}»",),
        spares=("https://docs.example.com/hooks/useSyncExternalStore",),
    ),
    Detector(
        "webhook",
        SECRET,
        rf"(?:{'|'.join(_WEBHOOKS)})(?P<value>[\w-]{{5,}}(?:@[\w/-]+)?)",
        whole_if(lambda path: is_given(path.text) and not path.text.lower().startswith(b"webhook")),
        gates=(r"/webhook|zapier\.com|ifttt\.com|make\.com|/v2/hook/|telegram\.org",),
        finds=(
            "Post to https://discord.com/api/webhooks/1{digit:3}/«{b64url:68}» now",
            "https://a.webhook.office.com/webhookb2/«{hex:8}-{hex:4}@{hex:8}/IncomingWebhook/{hex:32}/{hex:8}»",
            "https://hooks.zapier.com/hooks/catch/1234/«{alnum:7}»/",
        ),
        spares=("https://discord.com/api/webhooks/1/WEBHOOK_TOKEN https://discord.com/api/webhooks/{id}/{token}",),
    ),
)
