/* A child that is forked while another thread is inside one of the timeline's locks. */
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "injector/timeline/events.h"
#include "injector/timeline/names.h"
#include "injector/timeline/ranges.h"

enum {
    HANG_S = 60,
};

/* Zeros. A thread that reads them stands still until the child has ended. */
static void *trap;
static sem_t is_trapped, may_go_on;

static void stand_still(int signal)
{
    (void)signal;
    sem_post(&is_trapped);
    sem_wait(&may_go_on);
}

static bool keeps_names_and_ranges(void)
{
    const char *domain = names_keep("domain");
    uint64_t id = ranges_start(domain, "step");
    bool is_kept = domain == names_keep("domain") && ranges_current() == id && ranges_include("domain@step");
    ranges_end(id);
    return is_kept && !ranges_include("step");
}

static void fork_while(void *(*read_under_lock)(void *))
{
    alarm(HANG_S);
    trap = mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, stand_still);
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, read_under_lock, NULL), 0);
    sem_wait(&is_trapped);
    pid_t child = fork();
    if (!child) {
        alarm(HANG_S / 2);
        _exit(!keeps_names_and_ranges());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    mprotect(trap, getpagesize(), PROT_READ);
    sem_post(&may_go_on);
    pthread_join(reader, NULL);
    assert_int_equal(status, 0);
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
    fork_while(keep_name);
}

static void test_among_the_started_ranges(void **state)
{
    (void)state;
    fork_while(look_for_range);
}

static void test_in_the_queue(void **state)
{
    (void)state;
    fork_while(close_in_queue);
}

int main(void)
{
    sem_init(&is_trapped, false, 0);
    sem_init(&may_go_on, false, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_among_the_names),
        cmocka_unit_test(test_among_the_started_ranges),
        cmocka_unit_test(test_in_the_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
