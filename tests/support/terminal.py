"""A real pseudo-terminal, with `muster` running in it."""

import contextlib
import os
import re
import termios

from harness import DEADLINE_S, eventually


class Terminal(contextlib.AbstractContextManager):
    def __init__(self, client, *arguments, size=(24, 80), env=None, program="muster"):
        self._keyboard, self._device = os.openpty()
        os.set_blocking(self._keyboard, False)
        self.resize(*size)
        self.first_settings = self.settings()
        self._screen = b""
        self._read_up_to = 0
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._device)
        env = {"TERM": "xterm", "SHELL": "/bin/sh", **(env or {})}
        # Only a controlling terminal sends SIGINT, SIGWINCH and SIGHUP.
        line = ("setsid", "--ctty", program, *arguments)
        self.popen = client.spawn(*line, env=env, **streams).popen

    def __exit__(self, *_):
        self.hang_up()
        os.close(self._device)

    @property
    def screen(self):
        """All that has been written to the terminal."""
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self._keyboard, 65536):
                self._screen += data
        return self._screen.decode(errors="replace")

    def settings(self):
        return termios.tcgetattr(self._device)

    def resize(self, rows, columns):
        termios.tcsetwinsize(self._keyboard, (rows, columns))

    def press(self, keys):
        os.write(self._keyboard, keys.encode())

    def expect(self, pattern):
        """Waits for a match after the previous one, and returns it."""
        __tracebackhide__ = True

        def search():
            return re.compile(pattern).search(self.screen, self._read_up_to)

        with contextlib.suppress(AssertionError):
            eventually(lambda: search() or self.popen.poll() is not None, pattern)
        match = search()
        assert match, f"{pattern!r} not in:\n{self.screen[self._read_up_to :]!r}"
        self._read_up_to = match.end()
        return match

    def ask(self, words):
        """Has the shell in the terminal expand these words."""
        # The echo of what is typed holds no brackets that would match.
        self.press(f"printf '\\133\\133%s]]\\n' \"{words}\"\n")
        return self.expect(r"\[\[(.*)\]\]")[1]

    def finish(self, status=0):
        """Waits for the end, checks the status unless it is None, and returns the screen."""
        __tracebackhide__ = True
        # Reading keeps a full terminal from blocking the program.
        eventually(lambda: (self.screen, self.popen.poll())[1] is not None, "muster to end")
        ended = self.popen.wait(DEADLINE_S)
        assert status in (None, ended), f"exited with {ended}, not {status}:\n{self.screen}"
        return self.screen

    def hang_up(self):
        """As closing the window does."""
        if self._keyboard is not None:
            os.close(self._keyboard)
            self._keyboard = None
