/* Quoted words must reach a real shell's command unchanged. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/macros.h"
#include "common/shell.h"

static void assert_shell_reads_back(const char *word)
{
    AUTO(free) char *command = shell_join((const char *[]){ "printf", "[%s]", word, NULL });
    FILE *shell = popen(command, "r");
    assert_non_null(shell);
    char printed[64] = "", expected[64];
    assert_true(fread(printed, 1, sizeof printed - 1, shell) > 0);
    assert_int_equal(pclose(shell), 0);
    snprintf(expected, sizeof expected, "[%s]", word);
    assert_string_equal(printed, expected);
}

static void every_byte_survives_alone_and_within_a_word(void **state)
{
    (void)state;
    for (int byte = 1; byte <= UINT8_MAX; byte++) {
        assert_shell_reads_back((char[]){ (char)byte, 0 });
        assert_shell_reads_back((char[]){ 'a', (char)byte, 'b', 0 });
    }
}

static void shell_syntax_stays_text(void **state)
{
    (void)state;
    static const char *const WORDS[] = {
        "", "''", "'\\''", "$HOME", "$(echo x)", "`echo x`", "a; echo b", "~/x", "/*"
    };
    for (size_t i = 0; i < LENGTH_OF(WORDS); i++)
        assert_shell_reads_back(WORDS[i]);
}

static void only_words_that_need_it_are_quoted(void **state)
{
    (void)state;
    AUTO(free) char *line = shell_join((const char *[]){ "./app", "--size=1,2", "a b", "", NULL });
    assert_string_equal(line, "./app --size=1,2 'a b' ''");
    AUTO(free) char *nothing = shell_join((const char *[]){ NULL });
    assert_string_equal(nothing, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_survives_alone_and_within_a_word),
        cmocka_unit_test(shell_syntax_stays_text),
        cmocka_unit_test(only_words_that_need_it_are_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
