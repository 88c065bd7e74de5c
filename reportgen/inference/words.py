"""Model settings as lines of TOML."""

import json

from reportgen.core.model_settings import ModelSettings


def toml_lines(settings: ModelSettings) -> list[str]:
    """
    >>> toml_lines(ModelSettings(channels="bgr", size=(640, 480)))
    ['size = [640, 480]', 'channels = "bgr"']
    """
    return [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in settings.given().items()]
