import ignore, { type Ignore } from "ignore";
import { below, depthOf, type LocalFile, readBytes } from "./localFiles";

const fresh = () => ignore({ ignorecase: false, allowRelativePaths: true });

async function readPatterns(file: LocalFile): Promise<Ignore> {
  const bytes = await readBytes(file);
  const text = new TextDecoder().decode(bytes);
  // Taking these for empty would send what they are meant to keep back.
  if (bytes[0] === 0xff || bytes[0] === 0xfe || (text.includes("\r") && !text.includes("\n"))) {
    throw new Error(`Git cannot read ${file.path} either. Save it as UTF-8, with LF line ends.`);
  }
  return fresh().add(text);
}

/** The ignore files that bear on one folder. A later one outranks those before it. */
export class IgnoreRules {
  static readonly NONE = new IgnoreRules("", fresh());
  private readonly byDepth = new Map<number, Ignore>();

  private constructor(
    private readonly folder: string,
    private readonly patterns: Ignore,
    private readonly earlier?: IgnoreRules,
  ) {}

  /** These and the file's, whose patterns start from `folder`. */
  async with(file: LocalFile | undefined, folder: string): Promise<IgnoreRules> {
    return file ? new IgnoreRules(folder, await readPatterns(file), this) : this;
  }

  /** Whether the path itself is ignored, whatever holds for its folders. Undefined: none names it. */
  judge(path: string, isFolder: boolean): boolean | undefined {
    if (!this.earlier) return undefined;
    const rest = below(this.folder, path);
    const { ignored, unignored } = this.atDepth(depthOf(rest)).test(isFolder ? `${rest}/` : rest);
    return ignored || unignored ? ignored : this.earlier.judge(path, isFolder);
  }

  /** The library judges a path's folders first, so those are all taken back. */
  private atDepth(depth: number): Ignore {
    let patterns = this.byDepth.get(depth);
    if (!patterns) {
      patterns = fresh().add(this.patterns);
      for (let above = 1; above < depth; above++) patterns.add(`!/${"*/".repeat(above)}`);
      this.byDepth.set(depth, patterns);
    }
    return patterns;
  }
}
