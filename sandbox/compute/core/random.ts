const TWO_TO_32 = 2 ** 32;

function scramble(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x21f0aaad);
  const twice = Math.imul(once ^ (once >>> 15), 0x735a2d97);
  return (twice ^ (twice >>> 15)) >>> 0;
}

/** A number in [0, 1) that depends on the text alone. */
export function hashToUnit(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return scramble(hash) / TWO_TO_32;
}

export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = scramble(seed);
  }

  below(limit: number): number {
    this.state = (this.state + 0x9e3779b9) >>> 0;
    return Math.floor((scramble(this.state) / TWO_TO_32) * limit);
  }

  text(length: number, alphabet = "0123456789abcdef"): string {
    let text = "";
    while (text.length < length) text += alphabet[this.below(alphabet.length)];
    return text;
  }

  /** Nineteen digits: above 2^53, so a client that reads it as a number corrupts it. */
  id(): string {
    return `${1 + this.below(8)}${this.text(18, "0123456789")}`;
  }

  fingerprint(): string {
    return Buffer.from(this.text(16), "hex").toString("base64url").padEnd(12, "=");
  }
}
