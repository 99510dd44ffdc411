"""usage: check.py PREFIX SOURCE

Compiles each code block of the README and docs/. Shell commands may need root or hardware, so of
those it checks the syntax, and that the project's scripts, commands and options exist.
"""

import functools
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

PREFIX, SOURCE = map(Path, sys.argv[1:])
HERE = Path(__file__).parent

FENCED = re.compile(r"^ *```(\S*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
INDENTED = re.compile(r"(?<=\n\n)(?:    .*\n)+")
# Preprocessor lines and function definitions, which cannot stand inside a function.
FILE_SCOPE = re.compile(
    r"^#(?:.*\\\n)*.*\n|^(?!(?:if|for|while|switch)\b)\w[^;{}]*\)\s*\{\n(?s:.*?)^\}\n", re.MULTILINE
)
COMMAND = re.compile(
    r"(?:^\$? *|[|;&] +|sudo +|build/\w+/)cstrace(-board| +[a-z]+)((?: +[^ |;]+)*)"
)
SCRIPT = re.compile(r"(?<![\w/.-])(?:\./)?((?:scripts|bench|board|examples|tests)/[\w./-]*\w)")
NOT_CODE = {"text", "json", "ini", "toml", "diff", "dot"}


class Wrong(Exception):
    pass


def run(*command, text=""):
    result = subprocess.run(
        command, input=text, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if result.returncode:
        raise Wrong(result.stdout)
    return result.stdout


def compile_sample(language, code, *options):
    """For arm64, where the board's calls are declared too."""
    warnings = ["-Wall", "-Werror", "-Wno-unused", "-ftrack-macro-expansion=0"]
    command = ["aarch64-linux-gnu-gcc", f"-I{PREFIX}/include", "-fsyntax-only", *warnings, *options]
    run("env", "LC_ALL=C", *command, "-x", language, "-", text=code)


def declare_readers_names(complaints, code):
    """A sample may name the reader's own functions and variables, but none of ours that we lack."""
    names = set(re.findall(r"'(\w+)' (?:undeclared|was not declared)", complaints))
    names |= set(re.findall(r"implicit declaration of function '(\w+)'", complaints))
    for name in sorted(name for name in names if not re.match("cstrace|board_", name, re.I)):
        if re.search(rf"cstrace_call\(\w+, {name}\b", code):
            yield f"void {name}(void *);\n"
        elif re.search(rf"\b{name}\(|cstrace_run(\(|_into\(\w+, ){name}\b", code):
            yield f"int {name}(ANY_ARGUMENTS);\n"
        else:
            yield f"extern void *{name};\n"


def check_c_family(language, code):
    """A fragment gets context.h, and a function around its statements."""
    options = (
        ["-DANY_ARGUMENTS=..."]
        if language == "c++"
        else ["-DANY_ARGUMENTS=", "-Wno-int-conversion"]
    )
    if "#include" not in code or not re.search(r"^int main\(", code, re.MULTILINE):
        definitions, statements = "".join(FILE_SCOPE.findall(code)), FILE_SCOPE.sub("", code)
        code = f"{definitions}int fragment(void) {{\n{statements}return 0;\n}}\n"
        options += ["-include", HERE / "context.h", f"-I{SOURCE}/board"]
    try:
        compile_sample(language, code, *options)
    except Wrong as wrong:
        compile_sample(language, "".join(declare_readers_names(str(wrong), code)) + code, *options)


def check_python(code):
    os.environ["MYPYPATH"] = str(SOURCE / "bindings/python")
    run("/usr/bin/mypy", "--check-untyped-defs", "--config-file", HERE / "mypy.ini", "-c", code)


def check_rust(code):
    crate = f"cstrace={os.environ['CARGO_TARGET_DIR']}/debug/libcstrace.rlib"
    options = ["--edition=2021", "--emit=metadata", "-Dwarnings", "--extern", crate]
    run("/usr/bin/rustc", *options, "-o", "sample", "-", text=code)


def check_cmake(code):
    """Configures it as a project, with an empty file for each source that it names."""
    project = Path(f"project-{len(os.listdir())}")
    project.mkdir()
    for name in re.findall(r"[\w/]+\.c(?:pp)?\b", code):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    if "project(" not in code:
        code = f"project(sample C)\n{code}"
    if not re.search(r"find_package|FetchContent|add_subdirectory|include\(", code):
        code = code.replace("\n", "\nfind_package(cstrace COMPONENTS static fuzzing testing)\n", 1)
    # Wherever the sample expects the checkout, it is at hand.
    code = re.sub(r"include\(\S*/cmake/", f"include({SOURCE}/cmake/", code)
    code = re.sub(r"add_subdirectory\(\S*cstrace\b", f"add_subdirectory({SOURCE} cstrace", code)
    (project / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.21)\n{code}")
    settings = [f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DFETCHCONTENT_SOURCE_DIR_CSTRACE={SOURCE}"]
    run(
        "cmake", "-G", "Ninja", "-S", project, "-B", project / "build", *settings, "-DCSTRACE_URL=-"
    )


@functools.cache
def options_of(command):
    program = ["cstrace-board"] if command == "-board" else ["cstrace", command.strip()]
    return set(re.findall(r"--[\w-]+", run(PREFIX / "bin" / program[0], *program[1:], "--help")))


def check_commands(text):
    for line in text.replace("\\\n", " ").splitlines():
        for command, arguments in COMMAND.findall(line.partition(" #")[0]):
            if command == "-board":  # its options end at the program
                arguments = re.match(
                    r"(?: +--\S+(?: +(?:\d+|[a-z0-9.-]+(?= +[-./])))?)*", arguments
                )[0]
            unknown = set(re.findall(r"(?<= )--[\w-]+", arguments)) - options_of(command)
            if unknown:
                raise Wrong(f"cstrace{command} has no {', '.join(unknown)}")


def check_shell(code):
    run("bash", "-n", text=code)
    check_commands(code)
    for script in SCRIPT.findall(code):
        if not (SOURCE / script).exists():
            raise Wrong(f"there is no {script}")


CHECKS = {
    "c": functools.partial(check_c_family, "c"),
    "c++": functools.partial(check_c_family, "c++"),
    "cpp": functools.partial(check_c_family, "c++"),
    "python": check_python,
    "rust": check_rust,
    "cmake": check_cmake,
    "sh": check_shell,
    "bash": check_shell,
    "console": check_commands,
    "": check_commands,
}


def samples(page):
    """Yields the line, language and text of each. With no language, it is commands or output."""
    text = page.read_text()
    for block in FENCED.finditer(text):
        yield text.count("\n", 0, block.start()) + 1, block[1], textwrap.dedent(block[2])
    prose = FENCED.sub(lambda block: "\n" * block[0].count("\n"), text)
    for block in INDENTED.finditer(prose):
        yield prose.count("\n", 0, block.start()) + 1, "", textwrap.dedent(block[0])


def check(language, code):
    if language not in CHECKS:
        raise Wrong(f"nothing checks samples in {language}")
    if not language and re.search(r"cstrace_\w+\(", code):
        raise Wrong("code needs a fence that names its language")
    CHECKS[language](code)


def main():
    passed = failed = 0
    for page in [*SOURCE.glob("README.md"), *sorted(SOURCE.glob("docs/*.md"))]:
        for line, language, code in samples(page):
            if language in NOT_CODE:
                continue
            try:
                check(language, code)
                passed += 1
            except Wrong as wrong:
                print(f"{page.relative_to(SOURCE)}:{line}: {wrong}")
                failed += 1
    print(f"{passed} passed, {failed} failed")
    return bool(failed or not passed)


sys.exit(main())
