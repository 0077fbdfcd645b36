"""Passes cubins through cubin_tool, and reads them with NVIDIA's tools."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

BIND = "bind=0x7f0012345678"


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@dataclass
class Workshop:
    tool: Path
    cubins: Path
    scratch: Path

    @classmethod
    def of(cls, build_dir: Path, scratch: Path) -> "Workshop":
        return cls(build_dir / "tests/sass/cubin_tool", build_dir / "tests/sass/cubins", scratch)

    def original(self, name: str) -> Path:
        return self.cubins / f"{name}.cubin"

    def apply(self, command: str, cubin: Path, kernel: str, *more: str) -> Path:
        path = self.scratch / f"{cubin.stem}.{command}.{kernel}.cubin"
        path.write_bytes(subprocess.check_output([self.tool, command, cubin, kernel, *more]))
        return path

    def edited(self, name: str, kernel: str, *edits: str) -> Path:
        return self.apply("edit", self.original(name), kernel, *edits)


def dump(cubin: Path) -> dict[str, str]:
    """cuobjdump's text for each section, by name."""
    parts = re.split(r"^(?:\.section\s+)?(\.\S+).*\n", output_of("cuobjdump", "-elf", cubin), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def attributes(section: str) -> list[tuple[str, str]]:
    records = re.findall(r"Attribute:\s+EIATTR_(\w+)\s+Format:\s+\w+(.*?)(?=<0x\w+>|\Z)", section, flags=re.DOTALL)
    return [(name, " ".join(value.split()[1:])) for name, value in records]


def figures(cubin: Path, kernel: str) -> dict[str, int]:
    records = attributes(dump(cubin)[".nv.info"])
    return {name: int(value.split()[-1], 0) for name, value in records if f" {kernel}(" in value}


def section_sizes(cubin: Path) -> dict[str, int]:
    rows = re.findall(r"\] (\.\S+)\s+\S+\s+\w{16} \w+ (\w+)", output_of("readelf", "-SW", cubin))
    return {name: int(size, 16) for name, size in rows}


def symbols(cubin: Path) -> dict[str, tuple[int, int]]:
    """The number and size of each symbol."""
    rows = re.findall(r"^\s*(\d+): \w+\s+(\d+) .* (\S+)$", output_of("readelf", "-sW", cubin), flags=re.MULTILINE)
    return {name: (int(number), int(size)) for number, size, name in rows}


def relocations(sections: dict[str, str], target: str) -> list[tuple[int, str, str, int]]:
    rows = [line.split() for line in sections.get(f".rela{target}", "").splitlines() if line.strip()]
    return [(int(offset, 16), symbol, kind, int(addend, 16)) for offset, symbol, kind, addend in rows]
