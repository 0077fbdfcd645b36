/* Names and reads verdicts. Only the client writes them. */
#include "common/verdict.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#include "common/cleanup.h"

bool verdict_is_needed(bool arch_has_run_on_hardware)
{
    const char *gate = getenv(VERDICT_GATE_VARIABLE) ?: "";
    return strcasecmp(gate, "all") == 0 || (!arch_has_run_on_hardware && strcasecmp(gate, "off") != 0);
}

struct verdict_name verdict_name(const char *gpu_uuid, const char *driver_path, const char *injector_path)
{
    struct stat driver = { 0 }, injector = { 0 };
    stat(driver_path, &driver);
    stat(injector_path, &injector);
    struct verdict_name name;
    snprintf(name.text, sizeof name.text, "%.40s_driver-%jx-%jx_build-%jx-%jx", gpu_uuid, (uintmax_t)driver.st_size,
             (uintmax_t)driver.st_mtime, (uintmax_t)injector.st_size, (uintmax_t)injector.st_mtime);
    return name;
}

static void make_with_parents(char *folder)
{
    for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(folder, S_IRWXU);
        *slash = '/';
    }
    mkdir(folder, S_IRWXU);
}

/* Another user's folder could hold verdicts that no test gave. */
static bool try_folder(const char *base, const char *below, bool may_create, char out[static PATH_MAX])
{
    if (!base || !*base || snprintf(out, PATH_MAX, "%s%s", base, below) >= PATH_MAX)
        return false;
    if (may_create)
        make_with_parents(out);
    struct stat status;
    return stat(out, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() && access(out, W_OK) == 0;
}

bool verdict_find_folder(bool may_create, char out[static PATH_MAX])
{
    const char *named = getenv(VERDICT_CACHE_VARIABLE);
    if (named && *named)
        return try_folder(named, "", may_create, out);
    char last_resort[40];
    snprintf(last_resort, sizeof last_resort, "/gputrace-cache-%u", geteuid());
    return try_folder(getenv("XDG_CACHE_HOME"), "/gputrace", may_create, out) ||
           try_folder(getenv("HOME"), "/.cache/gputrace", may_create, out) ||
           try_folder(P_tmpdir, last_resort, may_create, out);
}

enum verdict verdict_read(const struct verdict_name *name, struct failure *reason)
{
    char folder[PATH_MAX], text[sizeof reason->message] = "";
    AUTO(close) int folder_fd = verdict_find_folder(false, folder) ? open(folder, O_PATH | O_CLOEXEC) : -1;
    AUTO(close) int fd = openat(folder_fd, name->text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    /* A folder of one's own may still be open to others, as /tmp is for root. */
    if (fstat(fd, &status) != 0 || status.st_uid != geteuid() || read(fd, text, sizeof text - 1) < 0)
        return VERDICT_NONE;
    text[strcspn(text, "\n")] = '\0';
    if (strncmp(text, VERDICT_FAILED_TEXT, strlen(VERDICT_FAILED_TEXT)) == 0)
        return FAIL(reason, VERDICT_FAILED, "%s", text + strlen(VERDICT_FAILED_TEXT));
    if (strncmp(text, VERDICT_UNFINISHED_TEXT, strlen(VERDICT_UNFINISHED_TEXT)) == 0 &&
        imaxabs(time(NULL) - status.st_mtime) < VERDICT_LAPSE_S)
        return FAIL(reason, VERDICT_UNFINISHED, "%s", text + strlen(VERDICT_UNFINISHED_TEXT));
    return strcmp(text, VERDICT_PASSED_TEXT) == 0 ? VERDICT_PASSED : VERDICT_NONE;
}
