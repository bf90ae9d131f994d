// A private, ordered channel to one other member. A gap ends it, and nothing is sent twice.
import sodium, { type StateAddress } from "libsodium-wrappers-sumo";
import { concat, equal, fromHex, Reader, u64 } from "../base/bytes";
import { LIMITS } from "../base/tables";
import type { Card } from "./card";
import type { Id, Identity, RoomKeys } from "./keys";
import { hash, KEY_SIZE, random, sign, SIGNATURE_SIZE, verify } from "./keys";

const TAG_SIZE = 8;
const HEADER_SIZE = 24;
const OVERHEAD = 17;
const QUEUE_MAX = LIMITS.LINK_QUEUE_MAX;
const HANDSHAKE_MS = LIMITS.LINK_HANDSHAKE_MS;

const [HELLO, ACCEPT, DATA, RESET] = [1, 2, 3, 4];

export interface LinkOwner {
  readonly identity: Identity;
  readonly keys: RoomKeys;
  nextNumber(): bigint;
  sendDirect(to: Id, body: Uint8Array): void;
  linkLost(peer: Id): void;
}

interface Calling {
  open: false;
  callerKey: Uint8Array;
  secret: Uint8Array;
  hello: Uint8Array;
}

interface Open {
  open: true;
  callerKey: Uint8Array;
  sending: { state: StateAddress; header: Uint8Array };
  receiveKey: Uint8Array;
  receiving?: StateAddress;
  sent: bigint;
  received: bigint;
}

export class Link {
  private session: Calling | Open | undefined;
  private lastHelloSeen = 0n;
  private queue: Uint8Array[] = [];
  private queuedBytes = 0;
  private waitingSince = 0;

  constructor(
    private readonly owner: LinkOwner,
    private readonly peer: Card,
  ) {}

  /** False if too much already waits for the handshake. */
  send(frame: Uint8Array): boolean {
    if (this.session?.open) {
      this.sendData(this.session, frame);
      return true;
    }
    if (this.session && Date.now() - this.waitingSince >= HANDSHAKE_MS) this.end();
    if (this.queuedBytes + frame.length > QUEUE_MAX) return false;
    this.queue.push(frame);
    this.queuedBytes += frame.length;
    if (!this.session) this.call();
    return true;
  }

  /** The frame that the message holds, if any. */
  receive(body: Uint8Array): Uint8Array | undefined {
    const reader = new Reader(body);
    const type = reader.u8();

    if (type === DATA) return this.takeData(reader);
    if (type === HELLO) this.takeHello(reader);
    else if (type === ACCEPT) this.takeAccept(reader);
    else if (type === RESET && this.sessionTagged(reader.rest())) this.end();
    return undefined;
  }

  end(): void {
    const wasInUse = this.session !== undefined;
    this.session = undefined;
    this.takeQueue();
    if (wasInUse) this.owner.linkLost(this.peer.id);
  }

  private takeQueue(): Uint8Array[] {
    this.queuedBytes = 0;
    return this.queue.splice(0);
  }

  private transmit(body: Uint8Array): void {
    this.owner.sendDirect(this.peer.id, body);
  }

  private transcript(label: string, way: "out" | "in", ...parts: Uint8Array[]): Uint8Array {
    const ids = [fromHex(this.owner.identity.id), fromHex(this.peer.id)];
    return this.owner.keys.transcript(label, ...(way === "out" ? ids : ids.reverse()), ...parts);
  }

  private sessionTagged(tag: Uint8Array): Calling | Open | undefined {
    const { session } = this;
    return session && equal(tag, session.callerKey.subarray(0, TAG_SIZE)) ? session : undefined;
  }

  private call(): void {
    const secret = random(KEY_SIZE);
    const callerKey = sodium.crypto_scalarmult_base(secret);
    const content = concat(u64(this.owner.nextNumber()), callerKey);
    const signature = sign(this.owner.identity, this.transcript("link hello", "out", content));

    this.session = { open: false, callerKey, secret, hello: concat(HELLO, content, signature) };
    this.waitingSince = Date.now();
    this.transmit(this.session.hello);
  }

  private takeHello(reader: Reader): void {
    const number = reader.u64();
    const callerKey = reader.take(KEY_SIZE);
    const signature = reader.take(SIGNATURE_SIZE);

    reader.finish();
    if (number <= this.lastHelloSeen) return;
    const hello = this.transcript("link hello", "in", u64(number), callerKey);
    verify(this.peer.publicKey, hello, signature);
    this.lastHelloSeen = number;

    // Of two hellos that cross, the smaller id's stands.
    if (this.session?.open === false && this.owner.identity.id < this.peer.id) {
      this.transmit(this.session.hello);
      return;
    }
    if (this.session?.open) this.end();

    const secret = random(KEY_SIZE);
    const answerKey = sodium.crypto_scalarmult_base(secret);
    const accept = this.transcript("link accept", "out", callerKey, answerKey);
    this.transmit(concat(ACCEPT, answerKey, sign(this.owner.identity, accept)));
    this.open(secret, callerKey, callerKey, answerKey);
  }

  private takeAccept(reader: Reader): void {
    const answerKey = reader.take(KEY_SIZE);
    const signature = reader.take(SIGNATURE_SIZE);

    reader.finish();
    if (this.session?.open !== false) return;
    const { secret, callerKey } = this.session;
    const accept = this.transcript("link accept", "in", callerKey, answerKey);
    verify(this.peer.publicKey, accept, signature);
    this.open(secret, answerKey, callerKey, answerKey);
  }

  private open(
    secret: Uint8Array,
    theirKey: Uint8Array,
    callerKey: Uint8Array,
    answerKey: Uint8Array,
  ): void {
    let shared: Uint8Array;
    try {
      shared = sodium.crypto_scalarmult(secret, theirKey);
    } catch {
      this.end();
      return;
    }
    const key = (way: "out" | "in") =>
      hash(KEY_SIZE, this.transcript("link key", way, callerKey, answerKey, shared));
    const session: Open = {
      open: true,
      callerKey,
      sending: sodium.crypto_secretstream_xchacha20poly1305_init_push(key("out")),
      receiveKey: key("in"),
      sent: 0n,
      received: 0n,
    };
    this.session = session;
    for (const frame of this.takeQueue()) this.sendData(session, frame);
  }

  private sendData(session: Open, frame: Uint8Array): void {
    const { state, header } = session.sending;
    const counter = session.sent++;
    this.transmit(
      concat(
        DATA,
        session.callerKey.subarray(0, TAG_SIZE),
        u64(counter),
        ...(counter === 0n ? [header] : []),
        sodium.crypto_secretstream_xchacha20poly1305_push(state, frame, null, 0),
      ),
    );
  }

  private takeData(reader: Reader): Uint8Array | undefined {
    const tag = reader.take(TAG_SIZE);
    const counter = reader.u64();
    const header = reader.take(counter === 0n ? HEADER_SIZE : 0);
    const cipher = reader.rest();
    const session = this.sessionTagged(tag);

    if (cipher.length < OVERHEAD || (session?.open && counter < session.received)) return undefined;
    if (session?.open && counter === session.received) {
      session.receiving ??= sodium.crypto_secretstream_xchacha20poly1305_init_pull(
        header,
        session.receiveKey,
      );
      const opened = sodium.crypto_secretstream_xchacha20poly1305_pull(
        session.receiving,
        cipher,
        null,
      );
      if (opened) {
        session.received++;
        return opened.message;
      }
    }
    this.transmit(concat(RESET, tag));
    if (session) this.end();
    return undefined;
  }
}
