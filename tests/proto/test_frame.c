/* Frames on a byte stream, wherever that is cut. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>

#include "proto/frame.h"

/* A length of 4; field 1 with 2 bytes; in those, field 1 as the number 7. */
static const uint8_t HELLO[] = { 4, 0, 0, 0, 0x0a, 2, 0x08, 7 };

static void append_hello(struct buffer *out, uint32_t version)
{
    Wire__Hello hello = WIRE__HELLO__INIT;
    Wire__Envelope envelope = WIRE__ENVELOPE__INIT;
    hello.version = version;
    envelope.body_case = WIRE__ENVELOPE__BODY_HELLO;
    envelope.hello = &hello;
    assert_int_equal(frame_append(out, &envelope), 0);
}

static void assert_is_hello(struct bytes payload, uint32_t version)
{
    AUTO(envelope_free) Wire__Envelope *envelope = envelope_unpack(payload);
    assert_int_equal(envelope->body_case, WIRE__ENVELOPE__BODY_HELLO);
    assert_int_equal(envelope->hello->version, version);
}

static void test_a_frame_is_a_little_endian_length_and_an_envelope(void **state)
{
    (void)state;
    AUTO(buffer_release) struct buffer frame = { 0 };
    append_hello(&frame, 7);
    assert_int_equal(frame.size, sizeof HELLO);
    assert_memory_equal(frame.data, HELLO, sizeof HELLO);
}

static void test_only_whole_frames_are_taken(void **state)
{
    (void)state;
    AUTO(buffer_release) struct buffer frames = { 0 };
    for (uint32_t version = 0; version < 3; version++)
        append_hello(&frames, version);
    for (size_t size = 0; size <= frames.size; size++) {
        struct bytes stream = { frames.data, size }, payload;
        for (uint32_t version = 0; version < size / sizeof HELLO; version++) {
            assert_int_equal(frame_take(&stream, &payload), 1);
            assert_is_hello(payload, version);
        }
        assert_int_equal(frame_take(&stream, &payload), 0);
        assert_int_equal(stream.size, size % sizeof HELLO);
    }
}

static void test_a_length_past_64_mib_is_refused_from_its_header(void **state)
{
    (void)state;
    struct bytes payload;
    assert_int_equal(frame_take(&(struct bytes){ (uint8_t[]){ 0, 0, 0, 4 }, 4 }, &payload), 0);
    assert_int_equal(frame_take(&(struct bytes){ (uint8_t[]){ 1, 0, 0, 4 }, 4 }, &payload), -EMSGSIZE);
    assert_int_equal(frame_take(&(struct bytes){ (uint8_t[]){ 255, 255, 255, 255 }, 4 }, &payload), -EMSGSIZE);
}

static void test_an_envelope_past_64_mib_is_not_appended(void **state)
{
    (void)state;
    AUTO(free) uint8_t *data = calloc(FRAME_MAX_BYTES, 1);
    Wire__Chunk chunk = WIRE__CHUNK__INIT;
    Wire__Envelope envelope = WIRE__ENVELOPE__INIT;
    chunk.data = (ProtobufCBinaryData){ FRAME_MAX_BYTES, data };
    envelope.body_case = WIRE__ENVELOPE__BODY_CHUNK;
    envelope.chunk = &chunk;
    AUTO(buffer_release) struct buffer frames = { 0 };
    assert_int_equal(frame_append(&frames, &envelope), -EMSGSIZE);
    assert_int_equal(frames.size, 0);
}

static void test_a_cut_or_incomplete_message_is_no_envelope(void **state)
{
    (void)state;
    assert_null(envelope_unpack((struct bytes){ HELLO + FRAME_HEADER_BYTES, 3 }));
    assert_null(envelope_unpack((struct bytes){ (uint8_t[]){ 0x0a, 0 }, 2 }));
}

static void test_fields_of_a_later_version_are_passed_over(void **state)
{
    (void)state;
    assert_is_hello((struct bytes){ (uint8_t[]){ 0x0a, 4, 0x78, 1, 0x08, 7 }, 6 }, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_frame_is_a_little_endian_length_and_an_envelope),
        cmocka_unit_test(test_only_whole_frames_are_taken),
        cmocka_unit_test(test_a_length_past_64_mib_is_refused_from_its_header),
        cmocka_unit_test(test_an_envelope_past_64_mib_is_not_appended),
        cmocka_unit_test(test_a_cut_or_incomplete_message_is_no_envelope),
        cmocka_unit_test(test_fields_of_a_later_version_are_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
