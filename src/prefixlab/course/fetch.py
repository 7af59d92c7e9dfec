"""The process in which `launch.fetch_model` downloads and converts the model."""

import sys
from pathlib import Path

from prefixlab.errors import SetupError
from prefixlab.model.load import export, prepare
from prefixlab.tokens.files import model_name

if __name__ == "__main__":
    print(f"Getting {model_name()} ready. This happens once.", flush=True)
    try:
        prepare(model_name(), progress=True)
        for target in sys.argv[1:]:
            export(model_name(), Path(target))
    except (SetupError, KeyboardInterrupt) as error:
        sys.exit(str(error))
