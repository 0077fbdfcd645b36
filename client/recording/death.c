/* Works out where a core went as the kernel does, and writes commands that can be pasted into a shell. */
#include "client/recording/death.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli.h"
#include "client/recording/core_file.h"
#include "common/macros.h"
#include "common/shell.h"

#define SIGNAL(name, dumps_core) [name] = { #name, dumps_core }

/* glibc names signals only since 2.32. */
static const struct {
    const char *name;
    bool dumps_core;
} SIGNALS[NSIG] = {
    SIGNAL(SIGABRT, true),  SIGNAL(SIGBUS, true),   SIGNAL(SIGFPE, true),   SIGNAL(SIGILL, true),
    SIGNAL(SIGQUIT, true),  SIGNAL(SIGSEGV, true),  SIGNAL(SIGSYS, true),   SIGNAL(SIGTRAP, true),
    SIGNAL(SIGXCPU, true),  SIGNAL(SIGXFSZ, true),  SIGNAL(SIGALRM, false), SIGNAL(SIGHUP, false),
    SIGNAL(SIGINT, false),  SIGNAL(SIGKILL, false), SIGNAL(SIGPIPE, false), SIGNAL(SIGTERM, false),
    SIGNAL(SIGUSR1, false), SIGNAL(SIGUSR2, false),
};

struct signal_name death_signal_name(int number)
{
    struct signal_name name;
    if (SIGNALS[number].name)
        snprintf(name.text, sizeof name.text, "%s", SIGNALS[number].name);
    else
        snprintf(name.text, sizeof name.text, "signal %d", number);
    return name;
}

static void read_setting(const char *path, char *text, size_t size)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = read(fd, text, size - 1);
    text[MAX(length, 0)] = '\0';
    text[strcspn(text, "\n")] = '\0';
}

struct core_rules death_read_core_rules(void)
{
    struct core_rules rules = { 0 };
    char uses_pid[4];
    read_setting("/proc/sys/kernel/core_pattern", rules.pattern, sizeof rules.pattern);
    read_setting("/proc/sys/kernel/core_uses_pid", uses_pid, sizeof uses_pid);
    rules.appends_pid = *uses_pid == '1';
    getrlimit(RLIMIT_CORE, &rules.limit);
    return rules;
}

/* Whatever only the kernel knew, such as the time or the thread's name, becomes a star. */
static void expand_specifier(FILE *out, char letter, const struct program *program)
{
    if (letter == 'p')
        fprintf(out, "%d", program->pid);
    else if (letter == 's')
        fprintf(out, "%d", program->signal);
    else
        fputc(letter == '%' ? '%' : '*', out);
}

static char *core_glob(const struct core_rules *rules, const struct program *program)
{
    char *text = NULL;
    size_t size;
    FILE *out = cli_allocated(open_memstream(&text, &size));
    for (const char *next = rules->pattern; *next; next++)
        if (*next != '%')
            fprintf(out, "%s%c", strchr("\\*?[", *next) ? "\\" : "", *next);
        else if (next[1])
            expand_specifier(out, *++next, program);
    if (rules->appends_pid && !strstr(rules->pattern, "%p"))
        fprintf(out, ".%d", program->pid);
    fclose(out);
    return text;
}

struct core {
    char *path; /* NULL unless it is a file that gdb can open. */
    struct core_origin origin;
};

/* Finds the newest match that was written while the program lived, and is not another process's. */
static void find_core(const char *pattern, const struct program *program, struct core *core)
{
    glob_t found = { 0 };
    glob(pattern, 0, NULL, &found);
    const char *newest = NULL;
    /* Files' times lag the clock a little. */
    time_t newest_time = program->start_time - 1;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        if (stat(found.gl_pathv[i], &status) != 0 || !S_ISREG(status.st_mode) || status.st_mtime < newest_time)
            continue;
        struct core_origin origin = core_file_origin(found.gl_pathv[i]);
        if (origin.pid && origin.pid != program->pid)
            continue;
        newest = found.gl_pathv[i];
        newest_time = status.st_mtime;
        core->origin = origin;
    }
    core->path = newest ? realpath(newest, NULL) : NULL;
    globfree(&found);
}

/* Frees `text`. */
static void print_line(FILE *out, const char *label, char *text)
{
    fprintf(out, "%-10s", label);
    cli_write_text(out, text);
    fputc('\n', out);
    free(text);
}

static char *explain_missing_core(const struct core_rules *rules)
{
    if (rules->limit.rlim_max == 0)
        return cli_format("none, since the hard limit on cores is 0: root can raise it in /etc/security/limits.conf, "
                          "or with docker --ulimit core=-1");
    if (rules->limit.rlim_cur != RLIM_INFINITY)
        return cli_format("none, since cores are %s: run `ulimit -c %s`, and then the program again",
                          rules->limit.rlim_cur ? "limited in size" : "off",
                          rules->limit.rlim_max == RLIM_INFINITY ? "unlimited" : "hard");
    return cli_format("none could be written as kernel.core_pattern asks ('%s'): check that its folder is there, "
                      "writable and has room",
                      rules->pattern);
}

static char *describe_core(const struct program *program, const struct core_rules *rules, struct core *core)
{
    bool is_piped = *rules->pattern == '|', is_apport = is_piped && strstr(rules->pattern, "apport");
    /* The kernel hands a helper the core whatever the limit is, and these two then heed it. */
    bool is_systemd = is_piped && strstr(rules->pattern, "systemd-coredump");
    if (!program->has_dumped_core || ((is_apport || is_systemd) && rules->limit.rlim_cur == 0))
        return explain_missing_core(rules);
    if (is_systemd)
        return cli_format("with systemd-coredump: coredumpctl gdb %d", program->pid);
    if (is_piped && !is_apport)
        return cli_format("handed to %.*s, as kernel.core_pattern asks", (int)strcspn(rules->pattern + 1, " "),
                          rules->pattern + 1);
    AUTO(free)
    char *pattern =
        is_apport ? cli_format("/var/lib/apport/coredump/core.*.%d.*", program->pid) : core_glob(rules, program);
    find_core(pattern, program, core);
    if (core->path)
        return cli_format("%s", core->path);
    if (is_apport)
        return cli_format("with apport, in /var/lib/apport/coredump or /var/crash; /var/log/apport.log says which");
    return cli_format("%s%s", pattern, *pattern == '/' ? "" : ", in the folder that the program was in");
}

static char *debug_core(const char *name, const struct core *core)
{
    const char *executable = core->origin.executable;
    AUTO(free) char *started = program_find_executable(name, NULL);
    const char *words[] = { "gdb", *executable ? executable : started ?: name, core->path, NULL };
    return cli_allocated(shell_join(words));
}

/* gdb takes no script, but follows an exec into one. */
static char *debug_again(const struct death *death, const char *command)
{
    AUTO(free) char *path = program_find(death->words[0]);
    AUTO(free) char *executable = program_find_executable(death->words[0], NULL);
    AUTO(free) char *options = cli_allocated(shell_join((const char *const *)death->run_words));
    bool is_script = path && executable && strcmp(path, executable) != 0;
    return cli_format("gputrace run %s%sgdb -ex run --args %s%s", options, *options ? " " : "",
                      is_script ? "/usr/bin/env " : "", command);
}

static const char *explain_sender(int signal)
{
    if (signal == SIGKILL)
        return ", which leaves no core. If nobody sent it, memory ran out: see dmesg, or the job's limit";
    return signal == SIGPIPE ? ": it wrote to a pipe that nothing reads" : ", which was sent to it and leaves no core";
}

static void suggest_comparison(FILE *out, const struct death *death)
{
    AUTO(free) char *command = cli_allocated(shell_join((const char *const *)death->words));
    print_line(out, "Compare",
               death->rewrites_kernels
                   ? cli_format("gputrace run --collect timeline%s -- %s", death->location_options, command)
                   : cli_format("%s", command));
    print_line(out, "",
               cli_format("That %s. If it does not die, gputrace may be to blame.",
                          death->rewrites_kernels ? "rewrites no kernel" : "is not traced at all"));
}

/* Most jobs are started by a script, which outlives the crash. */
static void explain_status(FILE *out, const struct death *death)
{
    int status = death->program->exit_status, signal = status - SIGNAL_STATUS_BASE;
    if (signal <= 0 || signal >= NSIG || !(SIGNALS[signal].dumps_core || signal == SIGKILL))
        return;
    print_line(out, "Signal",
               cli_format("status %d is a shell's way to say that a program died of %s", status,
                          death_signal_name(signal).text));
    suggest_comparison(out, death);
}

static void explain_signal(FILE *out, const struct death *death, const struct core_rules *rules)
{
    int signal = death->program->signal;
    bool is_crash = SIGNALS[signal].dumps_core;
    print_line(out, "Signal",
               cli_format("the program died of %s (%s)%s", death_signal_name(signal).text, strsignal(signal),
                          is_crash ? "" : explain_sender(signal)));
    if (!is_crash && signal != SIGKILL)
        return;
    AUTO(free) char *command = cli_allocated(shell_join((const char *const *)death->words));
    if (is_crash) {
        struct core core = { 0 };
        print_line(out, "Core", describe_core(death->program, rules, &core));
        print_line(out, "Debug", core.path ? debug_core(death->words[0], &core) : debug_again(death, command));
        free(core.path);
    }
    suggest_comparison(out, death);
}

void death_explain(FILE *out, const struct death *death, const struct core_rules *rules)
{
    if (death->program->signal)
        explain_signal(out, death, rules);
    else
        explain_status(out, death);
}
