"""The program that a report's kernel runs: ipykernel, with none of the settings of the user or the platform."""

from typing import Any

from ipykernel.kernelapp import IPKernelApp
from IPython.core import application


class Unconfigured(IPKernelApp):
    def load_config_file(self, *_: Any, **__: Any) -> None:
        """Colab, for one, names a kernel class of its own in the system's settings."""


if __name__ == "__main__":
    application.SYSTEM_CONFIG_DIRS.clear()  # where start-up scripts are looked for too
    application.ENV_CONFIG_DIRS.clear()
    Unconfigured.launch_instance()
