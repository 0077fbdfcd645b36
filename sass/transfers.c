/* Takes a plain access from the decoder, and leaves any other to the architecture. */
#include "sass/transfers.h"

#include "sass/encodings.h"

unsigned sass_transfers_find(const struct sass_arch *arch, const struct sass_instruction *instruction,
                             struct sass_transfer out[SASS_MAX_TRANSFERS])
{
    if (instruction->memory == SASS_MEMORY_UNDECODED)
        return arch->encodings->find_transfers(instruction, out);
    out[0] = (struct sass_transfer){ .access = instruction->access };
    return instruction->memory == SASS_MEMORY_DECODED;
}
