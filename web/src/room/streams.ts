// Byte streams inside links, under a credit window that keeps keystrokes ahead of bulk.
import { EMPTY, utf8 } from "../base/bytes";
import { LIMITS } from "../base/tables";
import { cleanLine, Refusal } from "../base/text";
import type { Fields, Frame } from "../wire/frame";
import type { Room } from "./room";
import type { Member } from "./roster";

const CHUNK = LIMITS.STREAM_CHUNK;
const WINDOW_MIN = 2 * CHUNK;
const WINDOW_MAX = 2 * 1024 * 1024;
const QUEUE_TARGET_MS = 20;
const STREAMS_PER_MEMBER = LIMITS.STREAMS_PER_MEMBER;
const REASON_MAX = 400;

/** "lost" is the link's doing, so another stream may do better. */
export type Outcome = { how: "done" } | { how: "lost" | "reset"; reason: string };

const LOST: Outcome = { how: "lost", reason: "the connection was lost" };

/** Grows the window while the round trip stays near its best, and shrinks it when queues build. */
class Pace {
  window = 2 * WINDOW_MIN;
  private fastest = Infinity;
  private probe: { offset: number; at: number } | undefined;

  sent(offset: number): void {
    this.probe ??= { offset, at: performance.now() };
  }

  credited(total: number): void {
    if (!this.probe || total < this.probe.offset) return;
    const trip = performance.now() - this.probe.at;
    this.probe = undefined;
    this.fastest = Math.min(this.fastest, trip);
    const isQuick = trip - this.fastest <= Math.max(QUEUE_TARGET_MS, this.fastest / 4);
    this.window = Math.min(Math.max(this.window * (isQuick ? 1.5 : 0.75), WINDOW_MIN), WINDOW_MAX);
  }
}

export class Stream {
  /** What arrives counts as consumed once this returns. */
  onData: ((bytes: Uint8Array) => void) | undefined;
  onEnd: (() => void) | undefined;
  readonly closed: Promise<Outcome>;
  over = false;
  /** How much of what was written the other side has taken. */
  credited = 0;

  private settle: ((outcome: Outcome) => void) | undefined;
  private wakeWriter: (() => void) | undefined;
  private readonly held: Uint8Array[] = [];
  private readonly pace = new Pace();
  private sent = 0;
  private received = 0;
  private announced = 0;
  private ending: "wanted" | "sent" | undefined;
  private gotEnd = false;

  constructor(
    private readonly room: Room,
    readonly peer: Member,
    readonly id: number,
    readonly opener: boolean,
  ) {
    this.closed = new Promise((resolve) => (this.settle = resolve));
  }

  write(bytes: Uint8Array): void {
    if (this.over || this.ending) return;
    for (let at = 0; at < bytes.length; at += CHUNK) this.held.push(bytes.subarray(at, at + CHUNK));
    this.pump();
  }

  /** Resolves once all that was written is on its way, or the stream is over. For one writer. */
  async drained(): Promise<void> {
    if (this.held.length && !this.over)
      await new Promise<void>((resolve) => (this.wakeWriter = resolve));
  }

  end(): void {
    this.ending ??= "wanted";
    this.pump();
  }

  reset(reason: string): void {
    this.tell("reset", {}, utf8(reason));
    this.finish({ how: "reset", reason });
  }

  finish(outcome: Outcome): void {
    this.over = true;
    this.settle?.(outcome);
    this.wakeWriter?.();
  }

  tell(op: string, more: Record<string, unknown> = {}, bytes: Uint8Array = EMPTY): void {
    const fields = { op, id: this.id, opener: this.opener, ...more };
    if (!this.over && !this.room.send(this.peer, { kind: "stream", fields, bytes }))
      this.finish(LOST);
  }

  take({ fields, bytes }: Frame): void {
    const op = fields.text("op");
    if (op === "data") this.takeData(bytes);
    else if (op === "credit") this.takeCredit(fields.integer("total"));
    else if (op === "end") this.takeEnd();
    else if (op === "reset") this.finish({ how: "reset", reason: cleanLine(bytes, REASON_MAX) });
  }

  private pump(): void {
    while (!this.over && this.sent - this.credited + CHUNK <= this.pace.window) {
      const chunk = this.held.shift();
      if (!chunk) break;
      this.sent += chunk.length;
      if (chunk.length === CHUNK) this.pace.sent(this.sent);
      this.tell("data", {}, chunk);
    }
    if (this.held.length) return;
    this.wakeWriter?.();
    if (this.ending === "wanted") {
      this.ending = "sent";
      this.tell("end");
    }
    if (this.ending && this.gotEnd) this.finish({ how: "done" });
  }

  private takeData(bytes: Uint8Array): void {
    if (this.gotEnd || bytes.length > CHUNK) {
      this.reset("the sender broke the stream's rules");
      return;
    }
    this.received += bytes.length;
    if (bytes.length) this.onData?.(bytes);
    if (this.received - this.announced < CHUNK) return;
    this.announced = this.received;
    this.tell("credit", { total: this.received });
  }

  private takeCredit(total: number): void {
    if (total <= this.credited || total > this.sent) return;
    this.credited = total;
    this.pace.credited(total);
    this.pump();
  }

  private takeEnd(): void {
    if (this.gotEnd) return;
    this.gotEnd = true;
    this.onEnd?.();
    this.pump();
  }
}

export class Streams {
  private streams: Stream[] = [];
  private lastId = 0;
  private readonly services = new Map<string, (stream: Stream, params: Fields) => void>();

  constructor(private readonly room: Room) {
    room.handle("stream", (from, { frame }) => {
      this.take(from, frame);
    });
  }

  serve(service: string, accept: (stream: Stream, params: Fields) => void): void {
    this.services.set(service, accept);
  }

  mayOpen(peer: Member): boolean {
    return this.between(peer, true).length < STREAMS_PER_MEMBER;
  }

  open(peer: Member, service: string, params: Record<string, unknown>): Stream {
    if (!this.mayOpen(peer))
      throw new Refusal(`${STREAMS_PER_MEMBER} streams to ${peer.name} are open; wait for one.`);
    const stream = this.add(peer, ++this.lastId, true);
    stream.tell("open", { service, params });
    return stream;
  }

  /** With no member, all of them. */
  lose(member?: Member): void {
    for (const stream of this.streams) if (!member || stream.peer === member) stream.finish(LOST);
  }

  private between(peer: Member, opener: boolean): Stream[] {
    return this.streams.filter((s) => !s.over && s.peer === peer && s.opener === opener);
  }

  private add(peer: Member, id: number, opener: boolean): Stream {
    const stream = new Stream(this.room, peer, id, opener);
    this.streams = [...this.streams.filter(({ over }) => !over), stream];
    return stream;
  }

  private take(from: Member, frame: Frame): void {
    const { fields } = frame;
    const id = fields.integer("id");
    const openedHere = !fields.flag("opener");
    const others = this.between(from, openedHere);
    const known = others.find((stream) => stream.id === id);

    known?.take(frame);
    if (known || openedHere || fields.text("op") !== "open") return;
    const stream = this.add(from, id, false);
    const accept = this.services.get(fields.text("service"));
    if (!accept) stream.reset("that service is not offered here");
    else if (others.length >= STREAMS_PER_MEMBER) stream.reset("too many streams are open");
    else accept(stream, fields.object("params"));
  }
}
