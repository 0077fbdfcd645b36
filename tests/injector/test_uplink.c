/* The uplink's waits, with the test at the daemon's end of the socket. */
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cmocka.h>

#include "injector/delivery.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/uplink.h"
#include "proto/socket.h"

enum {
    CHECKPOINTS = 5000,
    HANG_S = 60,
    STALL_MS = 3000,
};

static int own_end, daemons_end;
static atomic_bool is_over;

static int connect_ends(void **state)
{
    (void)state;
    int ends[2];
    int err = socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    own_end = ends[0];
    daemons_end = ends[1];
    alarm(HANG_S);
    return err;
}

static size_t read_to_end(void)
{
    size_t total = 0;
    char bytes[4096];
    for (ssize_t size; (size = read(daemons_end, bytes, sizeof bytes)) > 0;)
        total += size;
    return total;
}

static void test_time_spent_suspended_does_not_count_against_the_daemon(void **state)
{
    (void)state;
    static uint8_t frames[4 << 20];
    static atomic_bool is_capped;
    pid_t sender = fork();
    if (!sender) {
        settings.stall_ms = settings.silence_ms = STALL_MS;
        _exit(-delivery_send(descriptor_of(own_end), (struct bytes){ frames, sizeof frames }, &is_capped, NULL));
    }
    close(own_end);
    poll(&(struct pollfd){ .fd = daemons_end, .events = POLLIN }, 1, -1);
    clock_sleep_ns(100 * NS_PER_MS);
    kill(sender, SIGSTOP);
    clock_sleep_ns(STALL_MS * NS_PER_MS);
    Wire__Busy busy = WIRE__BUSY__INIT;
    assert_int_equal(socket_send(daemons_end, &ENVELOPE(BUSY, busy, &busy), -1, NULL), 0);
    kill(sender, SIGCONT);
    clock_sleep_ns(100 * NS_PER_MS);
    assert_int_equal(read_to_end(), sizeof frames);
    int status;
    assert_int_equal(waitpid(sender, &status, 0), sender);
    assert_int_equal(status, 0);
}

static void *keep_pushing(void *unused)
{
    while (!is_over)
        uplink_push();
    return unused;
}

static void test_a_checkpoint_returns_when_another_thread_has_sent_it(void **state)
{
    (void)state;
    pthread_t pusher;
    assert_int_equal(
        uplink_start(descriptor_of(own_end), NULL) ?: thread_start(&pusher, "pusher", keep_pushing, NULL, NULL), 0);
    for (int i = 0; i < CHECKPOINTS; i++) {
        uplink_checkpoint(0);
        AUTO(envelope_free) Wire__Envelope *sent = NULL;
        assert_int_equal(socket_receive(daemons_end, WIRE__ENVELOPE__BODY_CHECKPOINT, &sent, 0, NULL), 0);
    }
    is_over = true;
    pthread_join(pusher, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_time_spent_suspended_does_not_count_against_the_daemon, connect_ends),
        cmocka_unit_test_setup(test_a_checkpoint_returns_when_another_thread_has_sent_it, connect_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
