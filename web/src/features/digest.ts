import sodium from "libsodium-wrappers-sumo";
import { toHex } from "../base/bytes";

/** SHA-256 in pieces, which a browser's own cannot do, so that a large file need not be in memory. */
export class Digest {
  private readonly state = sodium.crypto_hash_sha256_init();

  add(bytes: Uint8Array): void {
    sodium.crypto_hash_sha256_update(this.state, bytes);
  }

  finish(): string {
    return toHex(sodium.crypto_hash_sha256_final(this.state));
  }
}
