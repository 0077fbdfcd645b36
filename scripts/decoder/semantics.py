"""What nvdisasm cannot tell about an instruction, by mnemonic."""


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


FLOWS = {
    "BRA": "BRANCH",
    "BPT": "TRAP",
    "RET": "RETURN",
    "ENDCOLLECTIVE": "COLLECTIVE_END",
    **dict.fromkeys(names("BRX BRXU"), "INDIRECT_BRANCH"),
    **dict.fromkeys(names("EXIT KILL"), "EXIT"),
    **dict.fromkeys(names("BSYNC WARPSYNC BAR BREAK YIELD NANOSLEEP UCGABAR_WAIT"), "SYNC"),
    **dict.fromkeys(names("JMP JMX JMXU RTT RPCMOV NANOTRAP"), "UNSUPPORTED"),
}

# Their last number is a place in the code. nvdisasm adds the pc to it, except for the indirect branches.
PC_RELATIVE = names("BRA BRX BRXU BSSY LEPC ULEPC CALL RET WARPSYNC")
PRINTED_WITHOUT_PC = names("BRX BRXU")
READS_PC = names("LEPC ULEPC")

# nvdisasm follows these when it computes life ranges, so it cannot be asked about their registers.
LEAVES_BLOCK = names("BRA BRX BRXU JMP JMX JMXU CALL RET RTT EXIT KILL BPT BSSY WARPSYNC")
# Their first register holds a 64-bit code address.
THROUGH_REGISTER_PAIR = names("BRX BRXU JMX JMXU CALL RET")

# The space and kind of the accesses that struct sass_access can describe.
ACCESSES = {
    "LDG": ("GLOBAL", "LOAD"),
    "STG": ("GLOBAL", "STORE"),
    "ATOMG": ("GLOBAL", "ATOMIC"),
    "REDG": ("GLOBAL", "ATOMIC"),
    "LDS": ("SHARED", "LOAD"),
    "STS": ("SHARED", "STORE"),
    "ATOMS": ("SHARED", "ATOMIC"),
    "LDL": ("LOCAL", "LOAD"),
    "STL": ("LOCAL", "STORE"),
    "LD": ("GENERIC", "LOAD"),
    "ST": ("GENERIC", "STORE"),
    "ATOM": ("GENERIC", "ATOMIC"),
    "RED": ("GENERIC", "ATOMIC"),
}

TEXTURE = names("TEX TLD TLD4 TXD TMML TXQ FOOTPRINT")
SURFACE = names("SULD SUST SUATOM SURED SUQUERY")
GRAPHICS = names("AL2P ALD AST IPA ISBERD ISBEWR LDTRAM OUT PIXLD")
WARP_MATRIX = names("HMMA IMMA BMMA DMMA")
WARPGROUP_MATRIX = names("HGMMA IGMMA BGMMA QGMMA")

# Left out of the tables. CUDA cannot produce it, and the search does not reliably find its widest operands.
UNTRUSTED = names("FOOTPRINT")

UNDECODED_MEMORY = (
    names("LDGSTS LDSM STSM LDGMC SYNCS ARRIVES STAS REDAS UTMALDG UTMASTG UTMAREDG UBLKCP UBLKRED UTMAPF UBLKPF")
    | TEXTURE
    | SURFACE
    | WARPGROUP_MATRIX
)

VARIABLE_LATENCY = (
    names("""LDC S2R S2UR B2R BAR BMOV SHFL MATCH REDUX MOVM QSPC MUFU F2F F2I I2F FRND FCHK POPC FLO BREV
             CCTL CCTLL CCTLT MEMBAR FENCE LDGDEPBAR UTMACCTL UTMACMDFLUSH USETMAXREG USETSHMSZ
             GETLMEMBASE SETLMEMBASE SETCTAID""")
    | frozenset(ACCESSES)
    | UNDECODED_MEMORY - WARPGROUP_MATRIX
    | GRAPHICS
)

# These use the registers of one file that a mask picks.
REGISTER_SETS = {
    "P2R": ("P", "READ"),
    "R2P": ("P", "WRITE"),
    "UP2UR": ("UP", "READ"),
    "UR2UP": ("UP", "WRITE"),
    "DEPBAR": ("SB", "READ"),
}

# Nothing about these is special. A mnemonic that this file does not name at all stops the generator.
ORDINARY = names("""
    ACQBULK BMSK CGAERRBAR CS2R CSMTEST DADD DFMA DMUL DSETP ELECT ERRBAR F2FP F2IP FADD FFMA FMNMX FMUL FSEL
    FSET FSETP FSWZADD HADD2 HFMA2 HMNMX2 HMUL2 HSET2 HSETP2 I2FP I2I I2IP IABS IADD3 IDE IDP IMAD IMNMX ISETP LEA LOP3
    MOV NOP PLOP3 PMTRIG PREEXIT PRMT R2B R2UR SEL SGXT SHF UBMSK UBREV UCGABAR_ARV UCGABAR_GET UCGABAR_SET UCLEA UF2FP
    UFLO UIADD3 UIMAD UISETP ULDC ULEA ULOP3 UMOV UPLOP3 UPOPC UPRMT USEL USGXT USHF VABSDIFF VABSDIFF4 VHMNMX VIADD
    VIADDMNMX VIMNMX VIMNMX3 VOTE VOTEU WARPGROUP WARPGROUPSET""")

KNOWN = ORDINARY.union(FLOWS, PC_RELATIVE, VARIABLE_LATENCY, WARP_MATRIX, WARPGROUP_MATRIX, REGISTER_SETS)


def flow(mnemonic: str, modifiers: tuple[str, ...], has_register: bool, has_target: bool) -> str:
    if mnemonic == "CALL":
        return "ABSOLUTE_CALL" if "ABS" in modifiers else "INDIRECT_CALL" if has_register else "CALL"
    if mnemonic == "WARPSYNC" and "COLLECTIVE" in modifiers:
        return "COLLECTIVE_BEGIN"
    if mnemonic in READS_PC and not has_target:
        return "UNSUPPORTED"  # It yields its own address, and has no offset that could make up for a move.
    return FLOWS.get(mnemonic, "NEXT")


def may_fall_through(mnemonic: str, modifiers: tuple[str, ...]) -> bool:
    """Whether lanes may go on to the next instruction even though every predicate holds."""
    if mnemonic == "BPT":
        return "TRAP" not in modifiers
    return mnemonic in LEAVES_BLOCK and ("DIV" in modifiers or "CONV" in modifiers)


def least_count(mnemonic: str, written: bool) -> int:
    """Texture and surface operands vary with a dozen modifiers, so they count as the most they can be."""
    if mnemonic in TEXTURE:
        return 2 if written and mnemonic != "FOOTPRINT" else 4
    return 4 if mnemonic in SURFACE or mnemonic in GRAPHICS else 1
