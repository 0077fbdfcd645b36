/* Gives a capture's events a header and a right checksum, and holds an accepted file to what the player relies on. */
#include <endian.h>
#include <xxhash.h>

#include "tests/fuzz/events.h"

static void check_events(struct capture_reader *reader)
{
    Wire__Envelope__BodyCase kind = WIRE__ENVELOPE__BODY__NOT_SET;
    size_t count = 0;
    for (struct capture_event event; capture_reader_next(reader, &event); count++) {
        AUTO(envelope_free) Wire__Envelope *envelope = envelope_unpack(event.payload);
        bool is_launchers = event.connection == CAPTURE_LAUNCHER;
        assert(event.connection < reader->connections && (envelope || !is_launchers));
        assert(kind != WIRE__ENVELOPE__BODY_SESSION_END);
        kind = is_launchers ? envelope->body_case : WIRE__ENVELOPE__BODY__NOT_SET;
        assert((count == 0) == (kind == WIRE__ENVELOPE__BODY_SESSION_START));
    }
    assert(kind == WIRE__ENVELOPE__BODY_SESSION_END && !reader->rest.size);
}

static void read_capture(struct bytes file)
{
    AUTO(capture_reader_release) struct capture_reader reader = { 0 };
    struct failure why;
    if (capture_reader_open(&reader, as_file(file), &why) == 0)
        check_events(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(buffer_release) struct buffer file = { 0 };
    append(&file, CAPTURE_MAGIC, sizeof CAPTURE_MAGIC - 1);
    append(&file, data, size);
    /* Here the input's first bytes are the version, and its last the checksum. */
    read_capture(buffer_bytes(&file));

    file.size -= size;
    append(&file, &(uint32_t){ htole32(CAPTURE_VERSION) }, sizeof(uint32_t));
    append(&file, data, size);
    append(&file, &(uint64_t){ htole64(XXH64(file.data, file.size, 0)) }, sizeof(uint64_t));
    read_capture(buffer_bytes(&file));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return events_mutate(data, size, max_size, seed, event_mutate_envelope);
}
