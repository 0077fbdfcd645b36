/* Frames and unframes packets. */
#include "client/remote/packet.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#include "client/cli.h"

enum {
    READ_BYTES = 1 << 16,
    /* SQLite's limit on a row is below this. */
    MAX_BODY_BYTES = 1 << 30,
};

struct __attribute__((packed)) header {
    uint8_t kind;
    uint32_t size;
};

void packet_append(struct buffer *out, int kind, const void *body, size_t size)
{
    struct header header = { (uint8_t)kind, htole32(size) };
    if (buffer_append(out, &header, sizeof header) || (size && buffer_append(out, body, size)) ||
        buffer_append(out, "\n", 1))
        cli_allocated(NULL);
}

void packet_append_text(struct buffer *out, int kind, const char *text)
{
    packet_append(out, kind, text, strlen(text) + 1);
}

void packet_write(FILE *out, int kind, const void *body, size_t size)
{
    struct header header = { (uint8_t)kind, htole32(size) };
    fwrite(&header, sizeof header, 1, out);
    if (size)
        fwrite(body, size, 1, out);
    fputc('\n', out);
}

int packet_take(struct bytes *stream, struct packet *out)
{
    struct header header;
    if (stream->size < sizeof header)
        return 0;
    memcpy(&header, stream->data, sizeof header);
    size_t size = le32toh(header.size), whole = sizeof header + size + 1;
    if (size > MAX_BODY_BYTES || (stream->size >= whole && stream->data[whole - 1] != '\n'))
        return -EBADMSG;
    if (stream->size < whole)
        return 0;
    *out = (struct packet){ header.kind, { stream->data + sizeof header, size } };
    *stream = (struct bytes){ stream->data + whole, stream->size - whole };
    return 1;
}

const char *packet_text(struct packet packet)
{
    return packet.body.size && !packet.body.data[packet.body.size - 1] ? (const char *)packet.body.data : "";
}

void packet_keep_rest(struct buffer *buffer, struct bytes rest)
{
    if (rest.size)
        memmove(buffer->data, rest.data, rest.size);
    buffer->size = rest.size;
}

bool packet_receive(int fd, struct buffer *buffer)
{
    ssize_t size = read(fd, cli_allocated(buffer_reserve(buffer, READ_BYTES)), READ_BYTES);
    if (size > 0)
        buffer->size += (size_t)size;
    return size > 0;
}
