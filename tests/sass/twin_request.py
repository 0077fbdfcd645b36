"""What a twin is asked to collect, and where."""

from dataclasses import dataclass

from twin_listing import WORD_BYTES


@dataclass(frozen=True)
class Request:
    collectors: str = "counts"
    instructions: range | None = None  # --pc, as indices.
    blocks: range | None = None
    guards: bool = False
    timestamps: bool = False

    def collects(self, collector):
        return collector in self.collectors.split(",")

    def selects(self, index):
        return self.instructions is None or index in self.instructions

    def environment(self):
        pcs, blocks = self.instructions, self.blocks
        values = {
            "COLLECT": self.collectors,
            "PC": pcs and f"{pcs.start * WORD_BYTES}:{pcs.stop * WORD_BYTES}",
            "BLOCKS": blocks and f"{blocks.start}:{blocks.stop}",
            "GUARDS": self.guards and "1",
            "TIMESTAMPS": self.timestamps and "1",
        }
        return {f"GPUTRACE_{name}": value for name, value in values.items() if value}
