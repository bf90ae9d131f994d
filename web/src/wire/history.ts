// The conversation: each line is delivered once, however it comes, and is put back where a room has
// lost it. As src/wire/sealed/history.c.
import { concat, equal, fromHex, Reader, u64, unlessMalformed } from "../base/bytes";
import { LIMITS } from "../base/tables";
import type { Card } from "./card";
import type { Envelope, Sink } from "./envelope";
import { type Frame, parseFrame, Route } from "./frame";
import { type Id, ID_SIZE, readId } from "./keys";
import { postNumber, unsealPost, verifyPost } from "./post";

const { KEPT_LINES_MAX, KEPT_BYTES_MAX } = LIMITS;
const REPLAYED_MAX = 32 * 1024 * 1024;

/** As its author signed it, in the room where it was said. */
interface Line {
  room: Id;
  author: Id;
  number: bigint;
  plain: Uint8Array;
}

/** A post of chat, as the relay has it. */
interface Posted {
  poster: Id;
  body: Uint8Array;
}

interface KeptLine extends Line {
  /** How it came in this room, if it has. */
  posted?: Posted;
  /** The connection on which it first came, and the last on which the relay had it. */
  cameOn: number;
  metOn: number;
}

export class History {
  private kept: KeptLine[] = [];
  private keptBytes = 0;
  private replayed: Posted[] = [];
  private replayedBytes = 0;
  private connection = 0;
  private instance: Id = "";
  private openedRoom = false;
  private mayLack = false;
  private hadLines = false;
  private hasCarried = false;
  /** Counts of the relay's chat frames: those that it has let go, and that have come in all. */
  private forgotten = 0;
  private position = 0;
  private missed = 0;

  constructor(
    private readonly envelope: Envelope,
    private readonly sink: Sink,
  ) {}

  welcomed(instance: Id, openedRoom: boolean, forgotten: number): void {
    const isSame = instance === this.instance;

    this.connection++;
    this.hadLines = this.kept.length > 0;
    if (isSame) this.missed += Math.max(forgotten - this.position, 0);
    this.position = this.forgotten = forgotten;
    this.mayLack ||= !isSame;
    this.openedRoom = openedRoom;
    this.instance = instance;
    this.replayed = [];
    this.replayedBytes = 0;
  }

  take(posted: Posted, isLive: boolean): void {
    this.position++;
    if (isLive) this.open(posted);
    else if ((this.replayedBytes += posted.body.length) <= REPLAYED_MAX) this.replayed.push(posted);
  }

  ready(): void {
    const replayed = this.replayed.splice(0);

    // What the founder brought from earlier rooms goes first, whoever reached this one before it.
    for (const posted of replayed)
      if (this.isFounder(posted.poster)) unlessMalformed(() => this.open(posted, true));
    for (const posted of replayed) unlessMalformed(() => this.open(posted));
    if (!this.mayLack || !this.openedRoom) return;
    for (const kept of this.kept) {
      if (!this.fits(kept.posted)) continue;
      this.envelope.restore(kept.posted.poster, kept.posted.body);
      kept.metOn = this.connection;
      this.position++;
    }
  }

  /** Once in the room. What this sends can be lost, so the next entering looks again. */
  recall(): void {
    const { connection, kept, forgotten } = this;
    const shared = kept.findIndex(
      (line) => line.cameOn !== connection && line.metOn === connection,
    );

    this.tellOfGap(
      this.mayLack && this.hadLines && shared < 0 && (forgotten > 0 || this.hasCarried),
    );
    if (!this.mayLack) return;
    this.mayLack = this.openedRoom && kept.length > 0;
    // Lines older than the relay's own would land after newer ones.
    for (const line of forgotten ? [] : kept.slice(shared + 1))
      if (line.metOn !== connection && this.putBack(line)) this.mayLack = true;
  }

  moved(): void {
    for (const kept of this.kept) kept.posted = undefined;
    this.missed = 0;
  }

  private isFounder(id: Id): boolean {
    return id === this.envelope.invite.founder;
  }

  private fits(posted: Posted | undefined): posted is Posted {
    return posted !== undefined && 1 + ID_SIZE + posted.body.length <= this.envelope.messageMax;
  }

  /** Who else could carry a line that its author said in some other room, could put it in this one. */
  private mayCarry(poster: Id, { room, author }: Line): boolean {
    return room === this.envelope.keys.id || this.isFounder(poster) || poster === author;
  }

  private find(author: Id, number: bigint): KeptLine | undefined {
    return this.kept.find((line) => line.number === number && line.author === author);
  }

  private meet(kept: KeptLine, posted: Posted): void {
    kept.metOn = this.connection;
    kept.posted ??= posted;
  }

  private open(posted: Posted, onlyBrought = false): void {
    const { envelope } = this;
    const { poster, body } = posted;
    const head = { sender: poster, route: Route.Chat, number: postNumber(body) };

    if (head.number && onlyBrought) return;
    if (head.number && head.number <= envelope.lastChatOf(poster)) {
      const kept = this.find(poster, head.number);
      if (kept) kept.metOn = this.connection;
      return;
    }
    if (envelope.isInPorch && !this.isFounder(poster)) return;
    const plain = unsealPost(envelope.keys, head, body);
    const opened = verifyPost(envelope.keys.id, head, plain);
    const frame = parseFrame(opened.frame, Route.Chat);
    const line = { room: envelope.keys.id, author: poster, number: head.number, plain };

    if (head.number) this.takeLine(line, opened.author, frame, posted);
    else if (frame?.kind === "earlier") this.takeEarlier(frame.bytes, posted, onlyBrought);
  }

  private takeEarlier(bytes: Uint8Array, posted: Posted, onlyBrought: boolean): void {
    const reader = new Reader(bytes);
    const [room, author, number] = [readId(reader), readId(reader), reader.u64()];
    const line = { room, author, number, plain: reader.rest() };

    if (!this.mayCarry(posted.poster, line) || (onlyBrought && room === this.envelope.keys.id))
      return;
    const kept = this.find(author, number);
    if (kept?.room === room && equal(kept.plain, line.plain)) {
      this.meet(kept, posted);
      return;
    }
    const opened = verifyPost(room, { sender: author, route: Route.Chat, number }, line.plain);
    if (kept) this.meet(kept, posted);
    else this.takeLine(line, opened.author, parseFrame(opened.frame, Route.Chat), posted);
  }

  private takeLine(line: Line, from: Card, frame: Frame | undefined, posted: Posted): void {
    const { envelope } = this;
    const { number } = line;
    const isCarried = !postNumber(posted.body);

    if (!frame || frame.kind === "earlier" || number <= envelope.lastChatOf(from.id)) return;
    // It speaks of this room alone, and a porch's may be numbered above lines that are to come.
    if (frame.kind === "kicked" ? isCarried : envelope.isInPorch) return;
    if (frame.kind !== "kicked") {
      if (!envelope.noteChat(from, number)) return;
      this.hasCarried ||= line.room !== envelope.keys.id;
      this.keep({ ...line, posted, cameOn: this.connection, metOn: this.connection });
    }
    const isVouched = isCarried && this.isFounder(posted.poster);
    this.sink.deliver({
      from,
      frame,
      history: !envelope.hasEntered || isCarried,
      number,
      isVouched,
    });
  }

  private keep(line: KeptLine): void {
    this.kept.push(line);
    this.keptBytes += line.plain.length;
    while (this.kept.length > KEPT_LINES_MAX || this.keptBytes > KEPT_BYTES_MAX)
      this.keptBytes -= this.kept.shift()?.plain.length ?? 0;
  }

  private putBack(line: KeptLine): boolean {
    const { envelope } = this;
    const { posted, room, author, number, plain } = line;
    const bytes = concat(fromHex(room), fromHex(author), u64(number), plain);
    // A released founder brings nothing along, and the rest would come grouped by author.
    const isWanted = posted !== undefined || envelope.founder?.knocks;

    if (this.fits(posted) && posted.poster === envelope.self.id) envelope.postAgain(posted.body);
    else if (isWanted && this.mayCarry(envelope.self.id, line) && envelope.fits(bytes))
      envelope.post({ kind: "earlier", bytes }, 0n);
    else return false;
    return true;
  }

  private tellOfGap(mayHaveGap: boolean): void {
    const { missed } = this;

    if (missed)
      this.sink.warn(
        `${missed} message${missed === 1 ? " was" : "s were"} missed: the relay keeps only recent chat`,
      );
    else if (mayHaveGap)
      this.sink.warn("Some messages may have been missed: only recent chat is kept");
    this.missed = 0;
    this.hasCarried = false;
  }
}
