import subprocess

import pytest


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("lastpage che", "check-answer"), ("lastpage init --opena", "--openapi")],
)
def test_bash_completes_commands_and_flags(lastpage, typed, offered):
    words = typed.split()
    ask = f"""
        COMP_WORDS=({typed}) COMP_CWORD={len(words) - 1}
        _lastpage lastpage {words[-1]} {words[-2]}
        echo "${{COMPREPLY[@]}}"
    """
    script = lastpage.run("completions", "bash").stdout + ask
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [offered]


@pytest.mark.parametrize("shell", ["zsh", "fish", "PowerShell", "elvish"])
def test_other_shells_get_a_script(lastpage, shell):
    done = lastpage.run("completions", shell)
    assert done.returncode == 0
    assert "max-pages" in done.stdout


def test_an_unknown_shell_is_told_the_choices(lastpage):
    done = lastpage.run("completions", "csh")
    assert done.returncode == 2
    assert "bash" in done.stderr
