"""Changes fields of a sound twin's instructions."""

import re

from twin_hazards import Hazards
from twin_layout import EMITTED
from twin_workshop import assert_sound

GUARD, DESTINATION, VALUE, OFFSET, BRANCH_DISTANCE = (12, 4), (16, 8), (32, 32), (40, 24), (16, 8)
SECOND_SOURCE, SPECIAL_REGISTER, CONDITION = (32, 8), (72, 8), (87, 4)
STALL, WRITE_SCOREBOARD, READ_SCOREBOARD, WAITS, REUSE = (105, 4), (110, 3), (113, 3), (116, 6), (122, 4)
ALWAYS, NEVER, NO_SCOREBOARD = 7, 15, 7


def changed(word, field, change):
    first, width = field
    mask = (1 << width) - 1
    return word & ~(mask << first) | (change(word >> first & mask) & mask) << first


def sound_twin(shop, *request):
    report = shop.hard_twin(*request)
    assert_sound([report])
    return report["twin"]


def damage(shop, twin, places, field, change):
    assert places
    return shop.damaged(twin, {index: changed(twin.code[index].word, field, change) for index in places})


def damage_each(shop, twin, faults):
    """A damaged twin for each (pattern, field, change, ...). One run of nvdisasm serves them all."""
    changes = [
        {index: changed(twin.code[index].word, field, change) for index in emitted(twin, pattern)}
        for pattern, field, change, *_ in faults
    ]
    assert all(changes)
    shop.disassembler.learn(word for words in changes for word in words.values())
    return {fault: shop.damaged(twin, words) for fault, words in zip(faults, changes, strict=True)}


def emitted(twin, pattern):
    places = (index for stretch in twin.stretches for index in stretch.whole)
    return [index for index in places if twin.authors[index] == EMITTED and re.match(pattern, twin.code[index].text)]


def assert_hazard(twin, pattern):
    found = list(Hazards(twin))
    assert any(re.fullmatch(pattern, hazard) for hazard in found), found
