// Runs part of a test in a process of its own, which may be killed.
#pragma once

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <stdexcept>
#include <vector>

namespace support {

/// The process exits with 0, or with 1 if `work` throws.
inline pid_t start_process(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("fork failed");
  if (child > 0) return child;
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);  // doctest's go
  try {
    work();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "in a child process: %s\n", error.what());
    _exit(1);
  }
  _exit(0);
}

/// The exit status, or the negative of the signal that ended it.
inline int outcome_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

inline int in_process(const std::function<void()>& work) { return outcome_of(start_process(work)); }

struct Trace {
  std::vector<std::uint64_t> calls;  // the numbers of the system calls that were made
  bool killed = false;
};

/// Sends SIGKILL once `work` has made this many system calls. Only those change files, so a loop
/// over `calls` meets every state that a kill can leave.
inline Trace kill_after(std::size_t calls, const std::function<void()>& work) {
  const pid_t child = start_process([&] {
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) throw std::runtime_error("no ptrace");
    std::raise(SIGSTOP);
    work();
  });
  int status = 0;
  waitpid(child, &status, 0);
  ptrace(PTRACE_SETOPTIONS, child, nullptr, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
  Trace trace;
  while (WIFSTOPPED(status)) {
    __ptrace_syscall_info info{};
    ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(info), &info);
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY) trace.calls.push_back(info.entry.nr);
    if (info.op == PTRACE_SYSCALL_INFO_EXIT && trace.calls.size() >= calls) {
      kill(child, SIGKILL);
      trace.killed = outcome_of(child) == -SIGKILL;
      return trace;
    }
    const int signal = WSTOPSIG(status);
    const bool ours = signal == SIGSTOP || signal == (SIGTRAP | 0x80);
    ptrace(PTRACE_SYSCALL, child, nullptr, ours ? 0 : signal);
    waitpid(child, &status, 0);
  }
  if (!WIFEXITED(status) || WEXITSTATUS(status) != 0) throw std::runtime_error("the child failed");
  return trace;
}

}  // namespace support
