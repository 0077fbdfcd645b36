/*
 * What the origin, where the user typed the command, and a node say to each other. A packet is its kind in one byte,
 * its size in four (little-endian), that many bytes, and a line feed, because Slurm holds output back until it sees
 * one.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "common/bytes.h"

/* A node's first line. Whatever precedes it is from the user's login scripts. */
#define PACKET_GREETING "gputrace node, protocol 1\n"

enum packet_kind {
    /* The request, from the origin. Text ends with a zero. */
    PACKET_WORD = 'w',
    PACKET_VARIABLE = 'v',
    PACKET_FOLDER = 'd',
    PACKET_INPUT = 'i',
    PACKET_WANTS_TRACE = 'h',
    PACKET_START = 'g',
    /* Later, from the origin. */
    PACKET_INTERRUPT = 'c',
    PACKET_TRACE_IS_SAFE = 'k',
    /* From a node. */
    PACKET_ALIVE = 'A',
    PACKET_STDOUT = 'O',
    PACKET_STDERR = 'E',
    PACKET_TABLES = 'P', /* A piece of the stream of packets below. */
    PACKET_TRACE_PATH = 'W',
    PACKET_TRACE = 'D',
    PACKET_EXIT = 'X', /* The status, in one byte. */
    /* A table is its format in one byte, its columns' names, its rows and its end. */
    PACKET_FORMAT = 'F',
    PACKET_COLUMN = 'C',
    PACKET_ROW = 'R', /* Holds a packet for each value, whose kind is its SQLite type. */
    PACKET_TABLE_END = 'Z',
};

struct packet {
    int kind;
    struct bytes body;
};

void packet_append(struct buffer *out, int kind, const void *body, size_t size);
void packet_append_text(struct buffer *out, int kind, const char *text);

/* A failure shows in ferror. */
void packet_write(FILE *out, int kind, const void *body, size_t size);

/* Takes the first packet off `stream`. Returns 1, 0 if it is not whole yet, or -EBADMSG. */
int packet_take(struct bytes *stream, struct packet *out);

/* The body of a packet of text, or "" if it is none. */
const char *packet_text(struct packet packet);

/* Drops all of `buffer` that precedes `rest`, which is its end. */
void packet_keep_rest(struct buffer *buffer, struct bytes rest);

/* Appends what one read gives. Returns false at the end of the stream. */
bool packet_receive(int fd, struct buffer *buffer);
