/** How a terminal draws text. Colours are CSS colours. */
export interface Style {
  readonly color?: string | undefined;
  readonly background?: string | undefined;
  readonly bold?: boolean;
  readonly dim?: boolean;
  readonly italic?: boolean;
  readonly underline?: boolean;
  readonly inverse?: boolean;
  readonly struck?: boolean;
}

export const PLAIN: Style = {};

const SWITCHES: Record<number, Style> = {
  1: { bold: true },
  2: { dim: true },
  3: { italic: true },
  4: { underline: true },
  7: { inverse: true },
  9: { struck: true },
  22: { bold: false, dim: false },
  23: { italic: false },
  24: { underline: false },
  27: { inverse: false },
  29: { struck: false },
  39: { color: undefined },
  49: { background: undefined },
};
for (let index = 0; index < 8; index++) {
  SWITCHES[30 + index] = { color: indexedColor(index) };
  SWITCHES[40 + index] = { background: indexedColor(index) };
  SWITCHES[90 + index] = { color: indexedColor(index + 8) };
  SWITCHES[100 + index] = { background: indexedColor(index + 8) };
}

function rgb(channels: number[]): string | undefined {
  const valid = channels.length === 3 && channels.every((channel) => channel <= 255);
  return valid ? `rgb(${channels.join(" ")})` : undefined;
}

/** One of xterm's 256: sixteen named colours, a cube of 6 × 6 × 6, and greys. */
function indexedColor(index: number): string | undefined {
  if (index < 16) return `var(--ansi-${index})`;
  if (index >= 232) return rgb(Array<number>(3).fill(8 + 10 * (index - 232)));
  const levels = [36, 6, 1].map((place) => Math.floor((index - 16) / place) % 6);
  return rgb(levels.map((level) => (level === 0 ? 0 : 55 + 40 * level)));
}

/** Takes the arguments of a code such as 38 off the front of `codes`. */
function takeColor(codes: number[]): string | undefined {
  const form = codes.shift();
  if (form === 5) return indexedColor(codes.shift() ?? 0);
  return form === 2 ? rgb(codes.splice(0, 3)) : undefined;
}

/** Rewrites `38:2::R:G:B` and its kin in the form with semicolons. */
function withoutColons(parameter: string): number[] {
  const [code = 0, ...rest] = parameter.split(":").map(Number);
  if (code === 4) return [rest[0] === 0 ? 24 : 4];
  if (rest[0] === 2 && rest.length > 4) rest.splice(1, 1);
  return [code, ...rest];
}

/** The style after the sequence `ESC [ parameters m`. */
export function restyle(style: Style, parameters: string): Style {
  if (parameters === "" || parameters === "0") return PLAIN;
  const parts = parameters.split(";");
  const codes = parameters.includes(":") ? parts.flatMap(withoutColons) : parts.map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 0) style = PLAIN;
    else if (code === 38) style = { ...style, color: takeColor(codes) };
    else if (code === 48) style = { ...style, background: takeColor(codes) };
    else if (code === 58)
      takeColor(codes); // The colour of underlines.
    else style = { ...style, ...SWITCHES[code] };
  }
  return style;
}
