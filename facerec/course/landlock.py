"""Run a program confined on Linux, as sandbox-exec does on macOS.

    python landlock.py RULES PROGRAM ARGUMENT...

RULES is a JSON file that names the paths to "read", the folders to "list" and the one folder to
"write". Landlock keeps the program to those files. It does not cover a file's permissions, nor,
in most kernels, sockets and signals. So the system's libseccomp allows only the system calls that
a computation needs. Both pass to every process that the program starts, and cannot be lifted.

Landlock is three system calls, and no Python binding of it has had a stable release, so they are
made here. This file is run by its path, and imports nothing from facerec.
"""

import ctypes
import errno
import json
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

# From <linux/landlock.h>. The system calls have these numbers on every processor.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, REMOVE_DIR, REMOVE_FILE = (1 << bit for bit in range(6))
MAKE_DIR, MAKE_FILE, MOVE, TRUNCATE = (1 << bit for bit in (7, 8, 13, 14))
WRITE = READ_FILE | WRITE_FILE | TRUNCATE
# Links are left out, so that removing the folder afterwards cannot be led anywhere else.
ARRANGE = READ_DIR | MAKE_FILE | MAKE_DIR | REMOVE_FILE | REMOVE_DIR | MOVE
RIGHTS_IN_VERSION = {1: 13, 2: 14}  # later versions of Landlock know all 15 that matter here
VERSION_WITH_SIGNALS, OWN_SIGNALS_ONLY = 6, 2
SET_NO_NEW_PRIVILEGES = 38
OWN_LIBRARIES = "/proc/self/maps"

# From <seccomp.h>.
LIBSECCOMP, ALLOW, ANSWER, MASKED_EQUAL = "libseccomp.so.2", 0x7FFF0000, 0x00050000, 7
SYSTEM_CALLS = {
    "files": """access chdir close close_range dup dup2 dup3 faccessat faccessat2 fadvise64 fchdir
        fdatasync fstat fstatfs fsync ftruncate getcwd getdents64 lseek lstat mkdir mkdirat
        newfstatat pipe pipe2 pread64 pwrite64 read readlink readlinkat readv rename
        renameat renameat2 rmdir socketpair stat statfs statx umask unlink unlinkat write writev""",
    "memory": "brk madvise mbind membarrier mmap mprotect mremap msync munmap",
    "processes": """arch_prctl execve exit exit_group fork futex rseq sched_getaffinity sched_yield
        set_robust_list set_tid_address vfork wait4 waitid""",
    "own signals": """alarm restart_syscall rt_sigaction rt_sigprocmask rt_sigreturn setitimer
        sigaltstack""",
    "waiting": """clock_nanosleep epoll_create1 epoll_ctl epoll_pwait epoll_wait nanosleep poll
        ppoll pselect6 select""",
    "facts": """clock_getres clock_gettime getcpu getegid geteuid getgid getpgid getpgrp getpid
        getppid getrandom getrlimit getrusage gettid gettimeofday getuid sysinfo time times
        uname""",
}
NEW_NAMESPACES = 0x7E020000  # the CLONE_NEW... flags
DESCRIPTOR_COMMANDS = (*range(8), 1030)  # of fcntl: copies, flags and locks, but no signals
DESCRIPTOR_REQUESTS = (0x5421, 0x5450, 0x5451)  # of ioctl: FIONBIO, FIONCLEX and FIOCLEX
MORE_PROCESSES = 256


def system_call(number: int, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(one) if isinstance(one, int) else one for one in (number, *arguments)]
    if (result := ctypes.CDLL(None, use_errno=True).syscall(*words)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)


def landlock_version() -> int:
    return system_call(CREATE_RULESET, 0, 0, 1)


def restrict_files(read: list[str], listed: list[str], write: str) -> None:
    version = landlock_version()
    known = (1 << RIGHTS_IN_VERSION.get(version, 15)) - 1
    scope = OWN_SIGNALS_ONLY if version >= VERSION_WITH_SIGNALS else 0
    handled = struct.pack("=QQQ", known, 0, scope)
    ruleset = system_call(CREATE_RULESET, handled, len(handled), 0)

    def allow(path: str, rights: int) -> None:
        with suppress(FileNotFoundError, PermissionError):
            opened = os.open(path, os.O_PATH)
            system_call(ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & known, opened), 0)
            os.close(opened)

    for path in read:
        allow(path, READ_FILE | EXECUTE)
    for path in listed:
        allow(path, READ_DIR)
    with suppress(FileNotFoundError):
        # scikit-learn finds BLAS in this file. It is held open, or Linux may make it anew.
        os.set_inheritable(os.open(OWN_LIBRARIES, os.O_PATH), True)
    allow(OWN_LIBRARIES, READ_FILE)
    allow(os.devnull, WRITE)
    allow(write, WRITE | ARRANGE)
    ctypes.CDLL(None).prctl(SET_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    system_call(RESTRICT_SELF, ruleset, 0)


def restrict_system_calls() -> None:
    seccomp = ctypes.CDLL(LIBSECCOMP)
    seccomp.seccomp_init.restype = ctypes.c_void_p
    # Any other call seems not to exist, so that libc tries an older one.
    rules = ctypes.c_void_p(seccomp.seccomp_init(ANSWER | errno.ENOSYS))

    def rule(name: str, action: int = ALLOW, at: int = 0, value: int = 0, mask: int = 0) -> None:
        """It applies where the bits `mask` of argument `at` equal `value`."""
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        condition = struct.pack("=IIQQ", at, MASKED_EQUAL, mask, value)
        # This fails for a call that the library does not know, which then stays forbidden.
        seccomp.seccomp_rule_add_array(rules, action, number, int(mask > 0), condition)

    def allow_if(name: str, at: int, value: int, mask: int = 0xFFFFFFFF) -> None:
        rule(name, ALLOW, at, value, mask)

    for name in " ".join(SYSTEM_CALLS.values()).split():
        rule(name)
    rule("socket", ANSWER | errno.EACCES)
    # These two report success and do nothing, so every process stays in the group that is ended.
    rule("setsid", ANSWER)
    rule("setpgid", ANSWER)
    allow_if("clone", 0, 0, NEW_NAMESPACES)
    allow_if("prlimit64", 0, 0)  # its own limits, and no other process's
    for command in DESCRIPTOR_COMMANDS:
        allow_if("fcntl", 1, command)
    for request in DESCRIPTOR_REQUESTS:
        allow_if("ioctl", 1, request)
    if landlock_version() >= VERSION_WITH_SIGNALS:
        rule("kill")
        rule("tgkill")
    else:
        allow_if("kill", 0, 0)  # its own group
        allow_if("tgkill", 0, os.getpid())
    # Before Linux 6.2, Landlock lets a file be emptied by opening it without the right to write.
    for name, flags_at in (("open", 1), ("openat", 2)):
        allow_if(name, flags_at, 0, os.O_TRUNC)
        for mode in (os.O_WRONLY, os.O_RDWR):
            allow_if(name, flags_at, mode, os.O_ACCMODE)
    if failure := -seccomp.seccomp_load(rules):
        raise OSError(failure, os.strerror(failure))


def limit_processes() -> None:
    """The limit counts all of the user's threads, so it starts from those that are running."""
    import resource

    with suppress(OSError, ValueError):  # no /proc, or a lower limit is in force already
        running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
        resource.setrlimit(resource.RLIMIT_NPROC, (running + MORE_PROCESSES,) * 2)


def what_is_missing() -> str:
    try:
        landlock_version()
    except OSError:  # a container can forbid even the question
        return "this Linux has no Landlock, or it is switched off"
    try:
        ctypes.CDLL(LIBSECCOMP)
    except OSError:
        return "the system's package libseccomp is not installed"
    return ""


if __name__ == "__main__":
    allowed = json.loads(Path(sys.argv[1]).read_bytes())
    limit_processes()
    restrict_files(allowed["read"], allowed["list"], allowed["write"])
    restrict_system_calls()
    os.execv(sys.argv[2], sys.argv[2:])
