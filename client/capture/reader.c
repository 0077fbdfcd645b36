/* Maps a capture, checks it, and steps through its events. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "client/capture/capture.h"

static int refuse_other_file(const char *path, struct failure *why)
{
    return FAIL(why, -EINVAL, "%s is not a capture; make one with `gputrace run --capture FILE PROGRAM`", path);
}

static int map_file(struct capture_reader *reader, const char *path, struct failure *why)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return FAIL(why, -EIO, "cannot read %s: %s", path, strerror(errno));
    if (S_ISFIFO(status.st_mode))
        return FAIL(why, -EINVAL, "%s is a pipe, and a capture is read twice; save it to a file first", path);
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size < sizeof(struct capture_header))
        return refuse_other_file(path, why);
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return FAIL(why, -EIO, "cannot read %s: %s", path, strerror(errno));
    reader->file = (struct bytes){ data, (size_t)status.st_size };
    return 0;
}

bool capture_reader_next(struct capture_reader *reader, struct capture_event *event)
{
    uint32_t connection;
    if (reader->rest.size < sizeof connection)
        return false;
    memcpy(&connection, reader->rest.data, sizeof connection);
    event->connection = le32toh(connection);
    struct bytes rest = { reader->rest.data + sizeof connection, reader->rest.size - sizeof connection };
    if (frame_take(&rest, &event->payload) != 1)
        return false;
    reader->rest = rest;
    return true;
}

/* Leaves the events in `rest`. */
static bool checksum_matches(struct capture_reader *reader)
{
    uint64_t checksum;
    if (reader->file.size < sizeof(struct capture_header) + sizeof checksum)
        return false;
    size_t checked = reader->file.size - sizeof checksum;
    memcpy(&checksum, reader->file.data + checked, sizeof checksum);
    reader->rest =
        (struct bytes){ reader->file.data + sizeof(struct capture_header), checked - sizeof(struct capture_header) };
    return le64toh(checksum) == XXH64(reader->file.data, checked, 0);
}

static bool launcher_event_fits(struct bytes payload, bool is_first, bool is_last)
{
    AUTO(envelope_free) Wire__Envelope *envelope = envelope_unpack(payload);
    return envelope && is_first == (envelope->body_case == WIRE__ENVELOPE__BODY_SESSION_START) &&
           is_last == (envelope->body_case == WIRE__ENVELOPE__BODY_SESSION_END);
}

/* Counts the connections too. What processes sent is for the daemon to judge. */
static bool events_are_in_order(struct capture_reader *reader)
{
    struct capture_reader scan = *reader;
    for (struct capture_event event; capture_reader_next(&scan, &event);) {
        bool is_first = !reader->connections, is_last = !scan.rest.size;
        if (event.connection > reader->connections)
            return false;
        reader->connections += event.connection == reader->connections;
        if (event.connection == CAPTURE_LAUNCHER ? !launcher_event_fits(event.payload, is_first, is_last) : is_last)
            return false;
    }
    return reader->connections && !scan.rest.size;
}

int capture_reader_open(struct capture_reader *reader, const char *path, struct failure *why)
{
    int err = map_file(reader, path, why);
    if (err)
        return err;
    const struct capture_header *header = (const struct capture_header *)reader->file.data;
    if (memcmp(header->magic, CAPTURE_MAGIC, sizeof header->magic) != 0)
        return refuse_other_file(path, why);
    if (le32toh(header->version) > CAPTURE_VERSION)
        return FAIL(why, -ENOTSUP, "%s has capture format %u, and this gputrace knows only format %d; upgrade gputrace",
                    path, le32toh(header->version), CAPTURE_VERSION);
    if (!checksum_matches(reader) || !events_are_in_order(reader))
        return FAIL(why, -EBADMSG, "%s is damaged or cut short; copy or capture it again", path);
    return 0;
}

void capture_reader_release(struct capture_reader *reader)
{
    if (reader->file.data)
        munmap((void *)reader->file.data, reader->file.size);
    *reader = (struct capture_reader){ 0 };
}
