"""Model settings as lines of TOML."""

from reportgen.core.assumptions import toml_value
from reportgen.core.model_settings import ModelSettings


def toml_lines(settings: ModelSettings) -> list[str]:
    """
    >>> toml_lines(ModelSettings(channels="bgr", size=(640, 480)))
    ['size = [640, 480]', 'channels = "bgr"']
    """
    return [f"{name} = {toml_value(value)}" for name, value in settings.given().items()]
