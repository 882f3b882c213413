// The browser's own SHA-256 takes a file only whole, and a page that came over plain HTTP lacks it.

function firstPrimes(count: number): number[] {
  const primes: number[] = [];
  for (let n = 2; primes.length < count; n++) {
    if (primes.every((prime) => n % prime !== 0)) primes.push(n);
  }
  return primes;
}

const fractionBits = (root: number) => ((root % 1) * 2 ** 32) | 0;
const INITIAL = Int32Array.from(firstPrimes(8), (prime) => fractionBits(Math.sqrt(prime)));
const ROUNDS = Int32Array.from(firstPrimes(64), (prime) => fractionBits(Math.cbrt(prime)));
const BLOCK = 64;

const rotate = (word: number, bits: number) => (word >>> bits) | (word << (32 - bits));

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Sha256 {
  private readonly state = INITIAL.slice();
  private readonly words = new Int32Array(64);
  private readonly pending = new Uint8Array(BLOCK);
  private length = 0;

  add(bytes: Uint8Array): this {
    const waiting = this.length % BLOCK;
    this.length += bytes.length;
    if (waiting > 0) {
      this.pending.set(bytes.subarray(0, BLOCK - waiting), waiting);
      if (waiting + bytes.length < BLOCK) return this;
      this.compress(this.pending);
      bytes = bytes.subarray(BLOCK - waiting);
    }
    this.compress(bytes);
    this.pending.set(bytes.subarray(bytes.length - (bytes.length % BLOCK)));
    return this;
  }

  finish(): string {
    const padding = new Uint8Array(BLOCK - ((this.length + 8) % BLOCK) + 8);
    padding[0] = 0x80;
    new DataView(padding.buffer).setBigUint64(padding.length - 8, BigInt(this.length) * 8n);
    this.add(padding);
    return Array.from(this.state, (word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
  }

  private compress(bytes: Uint8Array) {
    const { state, words } = this;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let start = 0; start + BLOCK <= bytes.length; start += BLOCK) {
      for (let i = 0; i < 16; i++) words[i] = view.getInt32(start + 4 * i);
      for (let i = 16; i < 64; i++) {
        const early = words[i - 15]!;
        const late = words[i - 2]!;
        const s0 = rotate(early, 7) ^ rotate(early, 18) ^ (early >>> 3);
        const s1 = rotate(late, 17) ^ rotate(late, 19) ^ (late >>> 10);
        words[i] = words[i - 16]! + s0 + words[i - 7]! + s1;
      }
      let [a, b, c, d] = [state[0]!, state[1]!, state[2]!, state[3]!];
      let [e, f, g, h] = [state[4]!, state[5]!, state[6]!, state[7]!];
      for (let i = 0; i < 64; i++) {
        const s1 = rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25);
        const first = (h + s1 + ((e & f) ^ (~e & g)) + ROUNDS[i]! + words[i]!) | 0;
        const s0 = rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22);
        const second = (s0 + ((a & b) ^ (a & c) ^ (b & c))) | 0;
        h = g;
        g = f;
        f = e;
        e = (d + first) | 0;
        d = c;
        c = b;
        b = a;
        a = (first + second) | 0;
      }
      state[0]! += a;
      state[1]! += b;
      state[2]! += c;
      state[3]! += d;
      state[4]! += e;
      state[5]! += f;
      state[6]! += g;
      state[7]! += h;
    }
  }
}
