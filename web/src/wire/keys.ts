// Keys, ids, and the transcripts that are hashed and signed. `sodium.ready` must have resolved.
import sodium from "libsodium-wrappers-sumo";
import { concat, fromHex, Malformed, Reader, toHex, utf8 } from "../base/bytes";

export const PROTOCOL_VERSION = 1;
export const ID_SIZE = 16;
export const KEY_SIZE = 32;
export const SECRET_SIZE = 16;
export const SIGNATURE_SIZE = 64;
const NONCE_SIZE = 24;

/** 32 lower-case hex digits. */
export type Id = string;

export interface KeyPair {
  publicKey: Uint8Array;
  privateKey: Uint8Array;
}

export interface Identity extends KeyPair {
  id: Id;
}

export const random = (size: number): Uint8Array => sodium.randombytes_buf(size);

export const isId = (text: unknown): text is Id =>
  typeof text === "string" && /^[0-9a-f]{32}$/.test(text);

export const readId = (reader: Reader): Id => toHex(reader.take(ID_SIZE));

export function transcript(label: string, ...parts: (Uint8Array | number)[]): Uint8Array {
  return concat(utf8(`hackhouse/1 ${label}\0`), ...parts);
}

export function hash(size: number, text: Uint8Array): Uint8Array {
  return sodium.crypto_generichash(size, text, null);
}

export function sign(key: KeyPair, text: Uint8Array): Uint8Array {
  return sodium.crypto_sign_detached(text, key.privateKey);
}

export function verify(publicKey: Uint8Array, text: Uint8Array, signature: Uint8Array): void {
  if (!sodium.crypto_sign_verify_detached(signature, text, publicKey))
    throw new Malformed("wrong signature");
}

export function memberId(publicKey: Uint8Array): Id {
  return toHex(hash(ID_SIZE, transcript("member id", publicKey)));
}

export function identityFromSeed(seed: Uint8Array): Identity {
  const key = sodium.crypto_sign_seed_keypair(seed);
  return { ...key, id: memberId(key.publicKey) };
}

/** All that comes from an invite's secret. */
export class RoomKeys {
  readonly door: KeyPair;
  readonly id: Id;
  private readonly key: Uint8Array;

  constructor(secret: Uint8Array) {
    this.door = sodium.crypto_sign_seed_keypair(hash(KEY_SIZE, transcript("door key", secret)));
    this.id = toHex(hash(ID_SIZE, transcript("room id", this.door.publicKey)));
    this.key = hash(KEY_SIZE, this.transcript("room key", secret));
  }

  transcript(label: string, ...parts: (Uint8Array | number)[]): Uint8Array {
    return transcript(label, fromHex(this.id), ...parts);
  }

  seal(plain: Uint8Array, associated: Uint8Array): Uint8Array {
    const nonce = random(NONCE_SIZE);
    return concat(
      nonce,
      sodium.crypto_aead_xchacha20poly1305_ietf_encrypt(plain, associated, null, nonce, this.key),
    );
  }

  open(sealed: Uint8Array, associated: Uint8Array): Uint8Array {
    const reader = new Reader(sealed);
    const nonce = reader.take(NONCE_SIZE);
    try {
      const decrypt = sodium.crypto_aead_xchacha20poly1305_ietf_decrypt;
      return decrypt(null, reader.rest(), associated, nonce, this.key);
    } catch {
      throw new Malformed("not sealed for this room");
    }
  }
}
