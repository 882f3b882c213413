/** A quoted or a plain piece of a word. The braces of a parameter, as in {lr}, are plain. */
const PIECE = /'([^']*)'|"([^"$`\\]*)"|\\(.)|((?:\{\w+\}|[^\s|&;<>()$`\\"'*?[\]{}~#])+)/y;
const SHELL_WORDS = /^(exit|exec|cd|source|export|\.|\w+=.*)$/s;

/** Splits a line as a shell would, unless it holds more of a shell's syntax than quotes. */
export function splitWords(line: string): string[] | undefined {
  const words: string[] = [];
  let word: string | undefined;
  for (let at = 0; at < line.length;) {
    const gap = /^([ \t]|\\\n)/.exec(line.slice(at, at + 2));
    if (gap) {
      if (word !== undefined) words.push(word);
      word = undefined;
      at += gap[0].length;
      continue;
    }
    PIECE.lastIndex = at;
    const piece = PIECE.exec(line);
    if (!piece) return undefined;
    word = (word ?? "") + piece.slice(1).join("");
    at = PIECE.lastIndex;
  }
  return word === undefined ? words : [...words, word];
}

/** Plain words need no shell, and without one errors and signals are the program's own. */
export function commandOf(line: string): string[] {
  const words = splitWords(line.trim());
  return words && !SHELL_WORDS.test(words[0] ?? "") ? words : ["sh", "-c", line.trim()];
}

function quoted(word: string): string {
  return /^(\{\w+\}|[\w+=/.,:@%-])+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The line that `commandOf` reads as this command. */
export function lineOf(command: readonly string[]): string {
  const [program, flag, line = ""] = command;
  const isLine = command.length === 3 && program === "sh" && flag === "-c";
  return isLine && commandOf(line)[2] === line ? line : command.map(quoted).join(" ");
}
