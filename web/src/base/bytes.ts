// The writer and the checked reader of wire data. Integers are big-endian.

export const EMPTY = new Uint8Array();

/** Bytes from outside that break the protocol. Whoever catches it drops the message. */
export class Malformed extends Error {}

/** Undefined if the job finds its bytes malformed. */
export function unlessMalformed<T>(job: () => T): T | undefined {
  try {
    return job();
  } catch (error) {
    if (error instanceof Malformed) return undefined;
    throw error;
  }
}

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const strictDecoder = new TextDecoder("utf-8", { ignoreBOM: true, fatal: true });

export const utf8 = (text: string): Uint8Array => encoder.encode(text);

/** Bad bytes become U+FFFD. */
export const lenientText = (bytes: Uint8Array): string => decoder.decode(bytes);

export function strictText(bytes: Uint8Array): string {
  try {
    return strictDecoder.decode(bytes);
  } catch {
    throw new Malformed("not UTF-8");
  }
}

/** A number stands for one byte. */
export function concat(...parts: (Uint8Array | number)[]): Uint8Array<ArrayBuffer> {
  const arrays = parts.map((part) => (typeof part === "number" ? Uint8Array.of(part) : part));
  const out = new Uint8Array(arrays.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of arrays) {
    out.set(part, at);
    at += part.length;
  }
  return out;
}

export function u64(value: bigint): Uint8Array {
  const out = new Uint8Array(8);
  new DataView(out.buffer).setBigUint64(0, value);
  return out;
}

export function sized(bytes: Uint8Array): Uint8Array {
  return concat(u64(BigInt(bytes.length)).subarray(4), bytes);
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function fromHex(hex: string): Uint8Array {
  return Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
}

/** Not constant-time, so not for secrets. */
export function equal(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, at) => byte === b[at]);
}

export class Reader {
  constructor(private left: Uint8Array) {}

  take(size: number): Uint8Array {
    if (size > this.left.length) throw new Malformed("cut off");
    const bytes = this.left.subarray(0, size);
    this.left = this.left.subarray(size);
    return bytes;
  }

  private view(size: number): DataView {
    const bytes = this.take(size);
    return new DataView(bytes.buffer, bytes.byteOffset, size);
  }

  u8(): number {
    return this.view(1).getUint8(0);
  }

  u16(): number {
    return this.view(2).getUint16(0);
  }

  u32(): number {
    return this.view(4).getUint32(0);
  }

  u64(): bigint {
    return this.view(8).getBigUint64(0);
  }

  sized(most: number): Uint8Array {
    const size = this.u32();
    if (size > most) throw new Malformed("too long");
    return this.take(size);
  }

  rest(): Uint8Array {
    return this.take(this.left.length);
  }

  finish(): void {
    if (this.left.length) throw new Malformed("trailing bytes");
  }
}
