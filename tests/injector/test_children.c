/* What the child of a fork finds of the injector, above all if another thread was inside one of its locks. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "injector/diagnostics.h"
#include "injector/forks.h"
#include "injector/nvidia.h"
#include "injector/rivals.h"
#include "injector/settings.h"
#include "injector/timeline/events.h"
#include "injector/timeline/names.h"
#include "injector/timeline/ranges.h"
#include "injector/uplink.h"
#include "proto/socket.h"

enum {
    HANG_S = 60,
};

CUptiResult rival_finalize(void);

/* Zeros. A thread that reads them stands still until the child has ended. */
static void *trap;
static atomic_bool is_trapped;

static void stand_still(int signal)
{
    (void)signal;
    for (is_trapped = true; is_trapped;)
        poll(NULL, 0, 1);
}

static bool keeps_names_and_ranges(void)
{
    const char *domain = names_keep("domain");
    uint64_t id = ranges_start(domain, "step");
    bool is_kept = domain == names_keep("domain") && ranges_current() == id && ranges_include("domain@step");
    ranges_end(id);
    return is_kept && !ranges_include("step");
}

/* Sends the diagnostics so far, as a trace would, and returns the count of the one with this cause. */
static uint64_t count_reported(const char *cause)
{
    int ends[2];
    settings.stall_ms = settings.silence_ms = HANG_S * 1000;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || uplink_start(descriptor_of(ends[0]), NULL))
        abort();
    events_start();
    ranges_send_started();
    events_send();
    diagnostics_send();
    uplink_checkpoint(0);
    uint64_t count = 0;
    for (Wire__Envelope *sent; !socket_receive(ends[1], SOCKET_ANY_KIND, &sent, 0, NULL);) {
        if (sent->body_case == WIRE__ENVELOPE__BODY_DIAGNOSTIC && strcmp(sent->diagnostic->cause, cause) == 0)
            count += sent->diagnostic->count;
        envelope_free(sent);
    }
    return count;
}

static int status_of_child(int (*run)(void))
{
    pid_t child = fork();
    if (!child) {
        alarm(HANG_S / 2);
        _exit(run());
    }
    int status;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static int count_lost_ranges(void)
{
    return keeps_names_and_ranges() ? (int)count_reported("ranges_lost") : -1;
}

static int count_lost_ranges_in_grandchild(void)
{
    return status_of_child(count_lost_ranges);
}

static void fork_while(void *(*read_under_lock)(void *), int lost_ranges)
{
    alarm(HANG_S);
    trap = mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, stand_still);
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, read_under_lock, NULL), 0);
    while (!is_trapped)
        poll(NULL, 0, 1);
    int in_child = status_of_child(count_lost_ranges), in_grandchild = status_of_child(count_lost_ranges_in_grandchild);
    mprotect(trap, getpagesize(), PROT_READ);
    is_trapped = false;
    pthread_join(reader, NULL);
    assert_int_equal(in_child, lost_ranges);
    assert_int_equal(in_grandchild, lost_ranges);
    assert_true(keeps_names_and_ranges());
}

static void *keep_name(void *unused)
{
    names_keep(trap);
    return unused;
}

static void *look_for_range(void *unused)
{
    uint64_t id = ranges_start(NULL, "outer");
    ranges_include(trap);
    ranges_end(id);
    return unused;
}

static void *close_in_queue(void *unused)
{
    events_close_range(trap, events_open_range(&(Wire__Range)WIRE__RANGE__INIT));
    return unused;
}

static void test_among_the_names(void **state)
{
    (void)state;
    fork_while(keep_name, 0);
}

static void test_among_the_started_ranges(void **state)
{
    (void)state;
    fork_while(look_for_range, 1);
}

static void test_in_the_queue(void **state)
{
    (void)state;
    fork_while(close_in_queue, 0);
}

static int count_conflicts(void)
{
    return rival_finalize() == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? (int)count_reported("cupti_conflict")
                                                                              : -1;
}

static int watch_and_count_conflicts(void)
{
    rivals_watch();
    return count_conflicts();
}

static void test_only_the_traced_process_reports_a_rival(void **state)
{
    (void)state;
    rivals_watch();
    assert_int_equal(status_of_child(count_conflicts), 0);
    assert_int_equal(status_of_child(watch_and_count_conflicts), 1);
}

static int watched_fd;

static int is_watched_open(void)
{
    return fcntl(watched_fd, F_GETFD) >= 0;
}

static void test_our_socket_is_closed_and_the_next_under_its_number_is_not(void **state)
{
    (void)state;
    watched_fd = forks_create_socket(0);
    assert_int_equal(status_of_child(is_watched_open), false);
    close(watched_fd);
    assert_int_equal(socket(AF_UNIX, SOCK_STREAM, 0), watched_fd);
    assert_int_equal(status_of_child(is_watched_open), true);
}

static void test_our_file_is_closed_and_the_same_file_of_the_program_s_is_not(void **state)
{
    (void)state;
    watched_fd = forks_open_file("/proc/self/mem", O_RDONLY);
    assert_int_equal(status_of_child(is_watched_open), false);
    forks_close_file(watched_fd);
    assert_int_equal(open("/proc/self/mem", O_RDONLY), watched_fd);
    assert_int_equal(status_of_child(is_watched_open), true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_among_the_names),
        cmocka_unit_test(test_among_the_started_ranges),
        cmocka_unit_test(test_in_the_queue),
        cmocka_unit_test(test_only_the_traced_process_reports_a_rival),
        cmocka_unit_test(test_our_socket_is_closed_and_the_next_under_its_number_is_not),
        cmocka_unit_test(test_our_file_is_closed_and_the_same_file_of_the_program_s_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
