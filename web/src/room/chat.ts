// Chat and private messages: each waits until it is known to have arrived, and arrives once.
import { utf8 } from "../base/bytes";
import { Signal } from "../base/signal";
import { clean, Refusal, sizeText } from "../base/text";
import { microsecondsNow, Timer } from "../base/timer";
import type { Delivery } from "../wire/envelope";
import { CHAT_MAX } from "../wire/frame";
import type { Room } from "./room";
import type { Member } from "./roster";

const UNSENT_MAX = 256;
/** Chat this recent is posted again after a move, for those who had moved before it. */
const RECENT_MS = 15_000;
const WHISPER_PATIENCE_MS = 60_000;

export interface ChatLine {
  from: Member;
  text: string;
  history: boolean;
  /** In milliseconds since 1970. History has its author's word for it, or nothing. */
  at?: number;
  /** Rises with each of an author's lines to the room. */
  number?: bigint;
  /** Set for a private message alone. */
  to?: Member;
}

interface Posted {
  bytes: Uint8Array;
  number: bigint;
  /** When it was written, in seconds since 1970. */
  time: number;
  arrivedAt?: number;
}

interface Whisper {
  bytes: Uint8Array;
  number: number;
  to: Member;
  patience: Timer;
}

const excerpt = (bytes: Uint8Array) => clean(bytes).slice(0, 60);

export class Chat {
  readonly onLine = new Signal<[ChatLine]>();
  readonly onUnsent = new Signal();
  private outbox: Posted[] = [];
  private readonly whispers = new Set<Whisper>();
  private lastWhisper = microsecondsNow();
  private readonly lastHeard = new WeakMap<Member, number>();

  constructor(private readonly room: Room) {
    room.handle("chat", (from, delivery) => {
      this.takeChat(from, delivery);
    });
    room.handle("private", (from, { frame }) => {
      // The one before it was lost with a link, and both will come again in order.
      if (frame.fields.integer("after") > (this.lastHeard.get(from) ?? 0)) return;
      this.takePrivate(from, frame.fields.integer("number"), frame.bytes);
    });
    room.handle("private_ack", (from, { frame }) => {
      this.takeAck(from, frame.fields.integer("number"));
    });
    room.onEntered.listen((isNewRoom) => {
      this.resend(isNewRoom);
    });
    room.onFreshLink.listen((member) => {
      for (const whisper of this.whispers) if (whisper.to === member) this.sendWhisper(whisper);
    });
  }

  /** The texts that have yet to arrive. */
  get unsent(): string[] {
    const waiting = this.outbox.filter((line) => line.arrivedAt === undefined);
    return [...waiting, ...this.whispers].map((line) => clean(line.bytes));
  }

  say(text: string): void {
    const time = Math.floor(Date.now() / 1000);
    const line = { bytes: this.encode(text), number: this.room.envelope.nextNumber(), time };
    this.outbox.push(line);
    this.post(line);
    this.onUnsent.emit();
  }

  whisper(to: Member, text: string): void {
    if (to === this.room.self) throw new Refusal("That is you; name someone else.");
    const bytes = this.encode(text);
    const patience = new Timer(() => {
      if (!this.room.connected) return;
      this.forget(whisper);
      this.room.complain(`${to.name} has not confirmed your private message: ${excerpt(bytes)}`);
    });
    const whisper = { bytes, number: ++this.lastWhisper, to, patience };

    this.whispers.add(whisper);
    patience.start(WHISPER_PATIENCE_MS);
    this.sendWhisper(whisper);
    this.onUnsent.emit();
  }

  /** Refuses a text that is too long to send, or one too many to hold. */
  encode(text: string): Uint8Array {
    const bytes = utf8(text);
    this.room.needVoice();
    if (bytes.length > CHAT_MAX)
      throw new Refusal(`Not sent: the limit is ${sizeText(CHAT_MAX)}. Send it as a file.`);
    if (!this.room.envelope.fits(bytes)) throw new Refusal(`${this.tooLong}.`);
    if (this.unsent.length >= UNSENT_MAX)
      throw new Refusal("Not sent: too much already waits for the relay. Try again later.");
    return bytes;
  }

  private get tooLong(): string {
    return `Not sent: it is too long for the relay, whose --max-frame is ${this.room.envelope.messageMax}`;
  }

  private post(line: Posted): void {
    const { bytes, number, time } = line;
    const { connected, envelope } = this.room;

    if (!connected) return;
    if (envelope.fits(bytes)) {
      envelope.post({ kind: "chat", fields: { time }, bytes }, number);
      return;
    }
    // It was written before the relay came back with a lower limit.
    this.outbox = this.outbox.filter((other) => other !== line);
    this.room.complain(`${this.tooLong}: ${excerpt(bytes)}`);
    this.onUnsent.emit();
  }

  private sendWhisper({ to, number, bytes }: Whisper): void {
    const earlier = [...this.whispers].filter((other) => other.to === to && other.number < number);
    const after = earlier.at(-1)?.number ?? 0;
    this.room.send(to, { kind: "private", fields: { number, after }, bytes });
  }

  private forget(whisper: Whisper): void {
    whisper.patience.stop();
    this.whispers.delete(whisper);
    this.onUnsent.emit();
  }

  private dropOldLines(): void {
    const now = performance.now();
    this.outbox = this.outbox.filter(({ arrivedAt = now }) => now - arrivedAt <= RECENT_MS);
  }

  private resend(isNewRoom: boolean): void {
    this.dropOldLines();
    for (const line of this.outbox) if (isNewRoom || line.arrivedAt === undefined) this.post(line);
    for (const whisper of this.whispers) {
      whisper.patience.start(WHISPER_PATIENCE_MS);
      this.sendWhisper(whisper);
    }
  }

  /** It was on its way when the founder muted us. */
  takeRefusal(number: bigint): void {
    const line = this.outbox.find(
      (posted) => posted.number === number && posted.arrivedAt === undefined,
    );

    if (!line) return;
    this.outbox = this.outbox.filter((other) => other !== line);
    this.room.complain(`Not sent, since you are muted: ${excerpt(line.bytes)}`);
    this.onUnsent.emit();
  }

  private takeEcho(number: bigint): void {
    for (const line of this.outbox) {
      if (line.arrivedAt !== undefined || line.number > number) continue;
      // The relay passed over it, and everyone has now seen a higher number.
      if (line.number < number)
        this.room.complain(`The relay lost a message of yours: ${excerpt(line.bytes)}`);
      line.arrivedAt = performance.now();
    }
    this.dropOldLines();
    this.onUnsent.emit();
  }

  private takeChat(from: Member, { frame, history, number }: Delivery): void {
    if (from === this.room.self) this.takeEcho(number);
    if (!history && !this.room.mayShow(from, frame.bytes)) return;
    const written = Math.min(Math.max(frame.fields.integer("time"), 0) * 1000, Date.now());
    const at = history ? written || undefined : Date.now();
    this.onLine.emit({ from, text: clean(frame.bytes.subarray(0, CHAT_MAX)), history, at, number });
  }

  private takePrivate(from: Member, number: number, bytes: Uint8Array): void {
    this.room.send(from, { kind: "private_ack", fields: { number } });
    if (number <= (this.lastHeard.get(from) ?? 0)) return;
    this.lastHeard.set(from, number);
    if (!this.room.mayShow(from, bytes)) return;
    const text = clean(bytes.subarray(0, CHAT_MAX));
    this.onLine.emit({ from, text, history: false, at: Date.now(), to: this.room.self });
  }

  private takeAck(from: Member, number: number): void {
    for (const whisper of this.whispers) {
      if (whisper.to !== from || whisper.number !== number) continue;
      this.forget(whisper);
      this.onLine.emit({
        from: this.room.self,
        text: clean(whisper.bytes),
        history: false,
        at: Date.now(),
        to: from,
      });
    }
  }
}
