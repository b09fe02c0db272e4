"""The content parts that OpenAI's two formats share."""

from trusted_context_server.core.conversation.message import Json, Message, Slot, blocks, text_slot

_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_IMAGES = ("image_url", "input_image")
_FILES = ("file", "input_file", "input_audio", "input_video")


def content_texts(message: Message, value: Json, key: str) -> list[Slot]:
    if isinstance(value.get(key), str):
        return [Slot(value, key)]
    texts = []
    for kind, part, place in blocks(value, key):
        if kind in _TEXT_KEYS:
            texts.append(text_slot(part, _TEXT_KEYS[kind], place))
            message.pass_unknown(part, (_TEXT_KEYS[kind], "logprobs"))
        elif kind in _IMAGES:
            message.images += 1
        elif kind in _FILES:
            message.files += 1
        else:
            message.pass_foreign(part)
    return texts
