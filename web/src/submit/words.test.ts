import { expect, test } from "vitest";
import { commandOf, lineOf } from "./words";

test.each([
  ["  python   train.py --lr {lr} ", ["python", "train.py", "--lr", "{lr}"]],
  [`echo 'a  $b' "c d"e f\\ g ''`, ["echo", "a  $b", "c de", "f g", ""]],
  ["python a.py \\\n  --x 1", ["python", "a.py", "--x", "1"]],
  ["", []],
])("%j needs no shell", (line, words) => {
  expect(commandOf(line)).toEqual(words);
});

test.each(["a | b", "echo $HOME", 'echo "$A"', "a\nb", "ls *.py", "A=1 b", "exit 3", "echo 'open"])(
  "%j goes to a shell",
  (line) => {
    expect(commandOf(line)).toEqual(["sh", "-c", line]);
  },
);

test.each([
  [["python", "-c", "print('a b')", "", "{lr}", "{}"]],
  [["sh", "-c", "a | b"]],
  [["sh", "-c", "plain words"]],
  [["bash", "-c", "a\nb \"c\" 'd'"]],
])("%j is read back from its line", (command) => {
  expect(commandOf(lineOf(command))).toEqual(command);
});
