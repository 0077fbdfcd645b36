/* The blocking end of a connection, against peers that answer, refuse, stall or leave. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "proto/socket.h"

enum {
    SHORT_WAIT_MS = 10,
    NO_TIMEOUT = -1
};

#define STORED_FRAME "\x02\0\0\0\x4a\0"
#define WELCOME_FRAME "\x07\0\0\0\x12\x05\x08\x01\x12\x01/"
#define REFUSAL_FRAME "\x06\0\0\0\x1a\x04\x0a\x02no"
#define SENT(text) ((struct bytes){ (const uint8_t *)(text), sizeof(text) - 1 })

/* Returns our end of a connection whose peer has sent `sent` and left. */
static int connection_after(struct bytes sent)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(socket_send_bytes(ends[1], sent, NO_TIMEOUT, NULL), 0);
    close(ends[1]);
    return ends[0];
}

static int receive_stored(int fd, int timeout_ms, struct failure *why)
{
    AUTO(envelope_free) Wire__Envelope *envelope = NULL;
    return socket_receive(fd, WIRE__ENVELOPE__BODY_STORED, &envelope, timeout_ms, why);
}

static void test_receiving_skips_other_kinds_and_leaves_later_frames(void **state)
{
    (void)state;
    AUTO(close) int fd = connection_after(SENT(WELCOME_FRAME STORED_FRAME WELCOME_FRAME));
    assert_int_equal(receive_stored(fd, NO_TIMEOUT, NULL), 0);
    AUTO(envelope_free) Wire__Envelope *next = NULL;
    assert_int_equal(socket_receive(fd, WIRE__ENVELOPE__BODY_WELCOME, &next, NO_TIMEOUT, NULL), 0);
    assert_string_equal(next->welcome->database_path, "/");
}

static void test_a_refusal_is_the_failure(void **state)
{
    (void)state;
    AUTO(close) int fd = connection_after(SENT(REFUSAL_FRAME));
    struct failure why;
    assert_int_equal(receive_stored(fd, NO_TIMEOUT, &why), -ECONNREFUSED);
    assert_string_equal(why.message, "no");
}

static void test_a_cut_or_foreign_answer_is_an_error(void **state)
{
    (void)state;
    AUTO(close) int cut = connection_after(SENT("\x02\0\0\0\x4a"));
    AUTO(close) int foreign = connection_after(SENT("HTTP/1.1 400"));
    assert_int_equal(receive_stored(cut, NO_TIMEOUT, NULL), -ECONNRESET);
    assert_int_equal(receive_stored(foreign, NO_TIMEOUT, NULL), -EBADMSG);
}

static void test_sending_to_a_peer_that_left_raises_no_signal(void **state)
{
    (void)state;
    AUTO(close) int fd = connection_after(SENT(""));
    assert_int_equal(socket_send_bytes(fd, SENT(STORED_FRAME), NO_TIMEOUT, NULL), -EPIPE);
}

static void test_every_wait_for_a_stalled_listener_ends(void **state)
{
    (void)state;
    char folder[] = "/tmp/gputrace-XXXXXX";
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    assert_non_null(mkdtemp(folder));
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", folder);
    assert_int_equal(socket_connect(address.sun_path, SHORT_WAIT_MS, NULL), -ENOENT);
    AUTO(close) int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 0), 0);

    AUTO(close) int fd = socket_connect(address.sun_path, SHORT_WAIT_MS, NULL);
    assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
    assert_int_equal(socket_connect(address.sun_path, SHORT_WAIT_MS, NULL), -ETIMEDOUT);
    assert_int_equal(receive_stored(fd, SHORT_WAIT_MS, NULL), -ETIMEDOUT);
    static uint8_t plenty[32 << 20];
    assert_int_equal(socket_send_bytes(fd, (struct bytes){ plenty, sizeof plenty }, SHORT_WAIT_MS, NULL), -ETIMEDOUT);
    unlink(address.sun_path);
    rmdir(folder);
}

static void test_a_path_that_no_socket_can_have_is_refused(void **state)
{
    (void)state;
    struct sockaddr_un address;
    char path[sizeof address.sun_path + 1] = "";
    assert_int_equal(socket_address_fill(&address, path, NULL), -ENOENT);
    memset(path, 'x', sizeof path - 2);
    assert_int_equal(socket_address_fill(&address, path, NULL), 0);
    path[sizeof path - 2] = 'x';
    assert_int_equal(socket_address_fill(&address, path, NULL), -ENAMETOOLONG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_receiving_skips_other_kinds_and_leaves_later_frames),
        cmocka_unit_test(test_a_refusal_is_the_failure),
        cmocka_unit_test(test_a_cut_or_foreign_answer_is_an_error),
        cmocka_unit_test(test_sending_to_a_peer_that_left_raises_no_signal),
        cmocka_unit_test(test_every_wait_for_a_stalled_listener_ends),
        cmocka_unit_test(test_a_path_that_no_socket_can_have_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
