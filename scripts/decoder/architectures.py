"""What the generator must be told about each GPU architecture."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    sm: int
    target: str  # The variant with the most instructions, as ptxas spells it.
    uniform_register_bits: int
    variable_latency: frozenset[str]  # Besides those in semantics.VARIABLE_LATENCY.

    @property
    def name(self) -> str:
        return f"sm_{self.sm}"

    @property
    def folder(self) -> str:
        return f"sm{self.sm}"

    def field_width(self, file: str) -> int:
        return {"R": 8, "UR": self.uniform_register_bits, "P": 3, "UP": 3, "B": 4, "SB": 3}[file]


ARCHITECTURES = {
    architecture.name: architecture
    for architecture in [
        Architecture(sm=90, target="sm_90a", uniform_register_bits=6, variable_latency=frozenset({"DMMA"})),
    ]
}
