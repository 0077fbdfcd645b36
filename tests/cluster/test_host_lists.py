"""Which hosts --host means, and how many it reaches at once. A script stands in for ssh."""

import os

import pytest
from client.user import assert_refused


@pytest.fixture
def reach(user, folder):
    ssh, log = folder / "ssh", folder / "ssh.log"
    ssh.write_text(f'while [ "$1" != -- ]; do shift; done; echo "$2" >>{log}; sleep $NAP; echo end >>{log}')
    log.touch()

    def reach(*words, nap_s=0):
        result = user(*words, env={"GPUTRACE_SSH": f"sh {ssh}", "NAP": str(nap_s)})
        return result, log.read_text().split()

    return reach


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("n[01-04,7]", "n01 n02 n03 n04 n7"),
        ("a,n[9-10]x,me@b.c,::1", "a n9x n10x me@b.c ::1"),
        ("r[1-2]n[08-09]", "r1n08 r1n09 r2n08 r2n09"),
        ("\ufeff a, b\r\nn[1, 3],A,\r\n", "a b n1 n3"),
        ("# rack 1, left\ra # slow\n\n\ufeffb\n#c", "a b"),
    ],
)
def test_a_list_is_read_as_slurm_and_people_write_it(reach, text, hosts):
    result, log = reach("sessions", "--host", text, "--fanout", "1")
    assert (result.returncode, log[::2]) == (1, hosts.split())
    assert result.stderr.endswith(f"nodes failed: {hosts.replace(' ', ',')}\n")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        *((name, "no host name") for name in ["-oProxyCommand=x", "a,-F", "me@-v", "$(x)", "a;b", "a/b", "n1]"]),
        *((name, "rising ranges") for name in ["n[", "n[]", "n[3-1]", "n[a]", "n[1-]", "n[1,]", "n[1-99999999999]"]),
        ("n[1-999999999]", "at most 4096"),
        ("n" + "[1,1]" * 60, "at most 4096"),
        ("x" * 256, "at most 255"),
        (" ,", "empty"),
        ("# none", "empty"),
        (b"\xff\xfea\r\nb", "UTF-16"),
    ],
)
def test_a_bad_list_is_refused_before_ssh_starts(reach, text, phrase):
    result, log = reach("sessions", "--host", text)
    assert_refused(result, 2, "--host", phrase)
    assert log == []


def test_no_more_than_the_fanout_run_at_once(reach):
    _, log = reach("sessions", "--host", "n[1-8]", "--fanout", "3", nap_s=0.1)
    assert len(log) == 16
    assert max(len(log[:end]) - 2 * log[:end].count("end") for end in range(len(log))) <= 3


def test_an_option_after_the_program_s_name_is_the_program_s(reach):
    result, log = reach("run", "echo", "--host", "n1")
    assert (result.stdout, log) == ("--host n1\n", [])


def test_a_reader_that_goes_away_interrupts_nothing_where_sigpipe_is_ignored(user, folder):
    (folder / "ssh").write_text('while [ "$1" != -- ]; do shift; done; exec sh -c "$3"')
    reader, writer = os.pipe()
    os.close(reader)
    words = ["run", "--host", "n1", "--db", "gputrace.db", "sh", "-c", "echo unread; sleep 1; exit 3"]
    # Python ignores SIGPIPE.
    result = user(*words, env={"GPUTRACE_SSH": f"sh {folder}/ssh"}, stdout=writer, restore_signals=False)
    os.close(writer)
    assert (result.returncode, user.stored("SELECT exit_status, signal FROM sessions")) == (3, [(3, None)])


@pytest.mark.parametrize(
    ("words", "status", "phrase"),
    [
        ("run --job 7 true", 125, "takes no --job"),
        ("attach --job x", 2, "job's number"),
        ("ps --fanout 0", 2, "fanout"),
        ("ps --timeout 1:30", 2, "is not a time"),
        ("ps --timeout 24h1s", 2, "from 1s to 1d"),
    ],
)
def test_misuse_is_refused(reach, words, status, phrase):
    assert_refused(reach(*words.split())[0], status, phrase)


@pytest.mark.parametrize("name", ["top10%.out", "%%h.out", "%q.out", "%p.out"])
def test_an_export_whose_name_nodes_can_share_is_refused(reach, name):
    result, log = reach("export", "--format", "perfetto", "--host", "n1,n2", "-o", name)
    assert_refused(result, 2, "overwrite", "%h")
    assert log == []


@pytest.mark.parametrize("name", ["%h.out", "top10%%%h.out", "10%-%q{NODE}.out"])
def test_an_export_that_is_named_for_its_node_reaches_each(reach, name):
    _, log = reach("export", "--format", "perfetto", "--host", "n1,n2", "--fanout", "1", "-o", name)
    assert log[::2] == ["n1", "n2"]
