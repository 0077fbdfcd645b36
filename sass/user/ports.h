/* Tells the accesses by which a hook talks to gputrace, as <gputrace/probe.cuh> lays them out. */
#pragma once

#include "include/gputrace/probe.cuh"
#include "sass/decoder.h"

enum port_kind {
    PORT_NONE,
    PORT_READ,    /* Of the cell `number`. */
    PORT_COUNTER, /* Gives the offset of the counter whose id ends in `number`. */
    PORT_CHANGE,  /* Of the cell `number`. */
    PORT_RECORD,  /* Takes that part of the next event. */
    PORT_SEND,    /* Sends the event, which has `number` values. */
};

struct port {
    enum port_kind kind;
    unsigned number;
    unsigned byte; /* The compiler may narrow a read to a part of its cell. */
};

struct port port_of(const struct sass_arch *arch, const struct sass_instruction *instruction);
