/* A port is known by its offset alone: its base register means nothing. */
#include "sass/user/ports.h"

static struct port loaded_port(unsigned index, unsigned byte, unsigned width_bytes)
{
    if (byte + width_bytes > SASS_REGISTER_BYTES)
        return (struct port){ .kind = PORT_NONE };
    if (index < GPUTRACE_COUNTER_PORT_)
        return (struct port){ PORT_READ, index, byte };
    return (struct port){ width_bytes == SASS_REGISTER_BYTES ? PORT_COUNTER : PORT_NONE, index - GPUTRACE_COUNTER_PORT_,
                          0 };
}

static struct port stored_port(unsigned index)
{
    if (index < GPUTRACE_RECORD_PORT_)
        return (struct port){ PORT_CHANGE, index, 0 };
    if (index < GPUTRACE_SEND_PORT_)
        return (struct port){ PORT_RECORD, index - GPUTRACE_RECORD_PORT_, 0 };
    return (struct port){ PORT_SEND, (index - GPUTRACE_SEND_PORT_) % (1 + GPUTRACE_EVENT_VALUES_), 0 };
}

struct port port_of(const struct sass_arch *arch, const struct sass_instruction *instruction)
{
    const struct sass_access *access = &instruction->access;
    if (instruction->memory != SASS_MEMORY_DECODED || access->offset < GPUTRACE_FIRST_PORT_ ||
        access->uniform != arch->uniform_zero)
        return (struct port){ .kind = PORT_NONE };
    unsigned index = (access->offset - GPUTRACE_FIRST_PORT_) / GPUTRACE_PORT_STEP_;
    unsigned byte = access->offset % GPUTRACE_PORT_STEP_;
    if (access->space == MEMORY_LOCAL && access->kind == MEMORY_LOAD)
        return loaded_port(index, byte, access->width_bytes);
    if (access->space == MEMORY_SHARED && access->kind == MEMORY_STORE && access->width_bytes == sizeof(uint64_t) &&
        !byte)
        return stored_port(index);
    return (struct port){ .kind = PORT_NONE };
}
