"""The command line: writes one architecture's tables."""

import argparse
import tempfile
from pathlib import Path
from random import Random

from .architectures import ARCHITECTURES, Architecture
from .emit import emit
from .explore import explore
from .forms import Describer
from .nvdisasm import Nvdisasm
from .reserved import find_reserved
from .seeds import find_seeds
from .traits import find_traits

REPOSITORY = Path(__file__).resolve().parents[2]


def generate(architecture: Architecture, scratch: Path, random: Random) -> str:
    nvdisasm = Nvdisasm(architecture, scratch)
    opcodes = explore(Describer(architecture, nvdisasm), find_seeds(nvdisasm, random), random)
    forms = [form for opcode in opcodes.values() for form in opcode.samples.values() if form]
    return emit(architecture, opcodes, find_traits(architecture, nvdisasm, forms), find_reserved(nvdisasm, opcodes))


def main() -> None:
    parser = argparse.ArgumentParser(description="Generate the decoder's tables. Needs nvdisasm and ptxas on PATH.")
    parser.add_argument("architecture", choices=ARCHITECTURES)
    parser.add_argument("--output", type=Path, help="default: decoder_tables.c in the architecture's folder")
    parser.add_argument("--seed", type=int, default=0, help="of the random search")
    arguments = parser.parse_args()
    architecture = ARCHITECTURES[arguments.architecture]
    with tempfile.TemporaryDirectory() as scratch:
        tables = generate(architecture, Path(scratch), Random(arguments.seed))
    (arguments.output or REPOSITORY / "sass" / "arch" / architecture.folder / "decoder_tables.c").write_text(tables)


if __name__ == "__main__":
    main()
