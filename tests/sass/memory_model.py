"""What one request costs, by the rules that Nsight Compute's source page follows. `addresses` maps lanes to bytes."""

from collections import Counter

WARP, SECTOR, WORD, BANKS = 32, 32, 4, 32


def divide_up(count, unit):
    return -(-count // unit)


def groups(addresses, size):
    return [{lane: at for lane, at in addresses.items() if lane // size == group} for group in range(WARP // size)]


def global_cost(addresses, width):
    """The sectors, and their ideal number."""
    sectors = len({at // SECTOR for at in addresses.values()})
    return sectors, min(sectors, divide_up(len(addresses) * width, SECTOR))


def local_cost(addresses, width):
    """The lanes' words are interleaved. Nsight Compute gives no ideal; ours is that of global memory, for words."""
    lanes, words = SECTOR // WORD, divide_up(width, WORD)
    sectors = len({(at // WORD, lane // lanes) for lane, at in addresses.items()})
    return sectors * words, min(sectors, divide_up(len(addresses), lanes)) * words


def deepest_bank(addresses, shares_words=True):
    words = [at // WORD for at in addresses.values()]
    return max(Counter(word % BANKS for word in (set(words) if shares_words else words)).values(), default=0)


def joined_wavefronts(addresses, lanes):
    """Of a load of 8 or 16 bytes."""
    if len(set(addresses.values())) == 1:
        return divide_up(len(addresses), 2 * lanes)
    total = 0
    for pair in groups(addresses, 2 * lanes):
        agrees = any(all(pair.get(lane ^ distance, at) == at for lane, at in pair.items()) for distance in (1, 2))
        total += 1 if agrees and deepest_bank(pair) == 1 else sum(map(deepest_bank, groups(pair, lanes)))
    return total


def shared_cost(addresses, width, name):
    """The wavefronts, and their ideal number, of the instruction that nvdisasm names so. None if there is no rule."""
    mnemonic, *modifiers = name.split(".")
    lanes, times = WARP // divide_up(width, WORD), 2 if "CAS" in modifiers else 1
    if mnemonic in ("LDS", "LD") and width > WORD:
        wavefronts = joined_wavefronts(addresses, lanes)
    elif mnemonic in ("LDS", "LD", "STS", "ST", "LDSM", "STSM") or "POPC" in modifiers:
        wavefronts = sum(map(deepest_bank, groups(addresses, lanes)))
    elif mnemonic == "ATOMS" and "CAST" not in modifiers and width * times <= 2 * WORD:
        wavefronts = sum(deepest_bank(group, shares_words=False) for group in groups(addresses, lanes))
    else:
        return None
    return wavefronts * times, min(wavefronts, divide_up(len(addresses), lanes)) * times
