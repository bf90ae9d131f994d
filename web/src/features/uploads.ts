// Offering files, and serving them to those who accept.
import { toHex, utf8 } from "../base/bytes";
import { Signal } from "../base/signal";
import { LIMITS } from "../base/tables";
import { cleanLine, Refusal } from "../base/text";
import { Timer } from "../base/timer";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import type { Stream } from "../room/streams";
import type { Fields, Frame, OutgoingFrame } from "../wire/frame";
import { random } from "../wire/keys";
import { Digest } from "./digest";

const PIECE = 256 * 1024;
const WITHDRAWN = "the sender withdrew it";
const UNREADABLE = "the file has changed, or cannot be read";

export interface Recipient {
  state: "waiting" | "sending" | "sent" | "failed";
  reason?: string;
  done: number;
  stream?: Stream;
  /** It cannot be reached, or has not taken the transfer up again. */
  paused?: boolean;
  patience?: Timer;
}

export interface Upload {
  id: string;
  file: File;
  /** Empty while the file is being read through. */
  sha256: string;
  recipients: Map<Member, Recipient>;
  /** It is for the whole room, and so for whoever comes, until it is withdrawn. */
  stands: boolean;
  /** When it was offered, by performance.now(). */
  at: number;
}

export const isOpen = ({ state }: Recipient): boolean => state === "waiting" || state === "sending";

async function* piecesOf(file: File, from: number): AsyncGenerator<Uint8Array> {
  for (let at = from; at < file.size; at += PIECE)
    yield new Uint8Array(await file.slice(at, at + PIECE).arrayBuffer());
}

function offerFields({ id, file, sha256 }: Upload): Record<string, unknown> {
  return { id, name: file.name, size: file.size, sha256, folder: false, executable: false };
}

export class Uploads {
  readonly onChanged = new Signal<[Upload]>();
  private readonly uploads = new Map<string, Upload>();
  /** Withdrawals for members who could not be reached. */
  private untold: { member: Member; frame: OutgoingFrame }[] = [];

  constructor(private readonly room: Room) {
    room.streams.serve("file", (stream, params) => void this.serve(stream, params));
    room.onFreshLink.listen((member) => {
      this.repeatOffers(member);
    });
    room.onEntered.listen(() => {
      for (const member of room.roster.present()) this.repeatOffers(member);
    });
    room.onChanged.listen(() => this.review());
    room.onDisconnected.listen(() => this.review());
    room.onLeft.listen((member, forGood) => {
      if (forGood)
        for (const upload of this.uploads.values()) this.settle(upload, member, "they left");
    });
  }

  get open(): Upload[] {
    return [...this.uploads.values()];
  }

  /** Those that someone has yet to take or turn down. */
  get underWay(): Upload[] {
    return this.open.filter(({ recipients }) => [...recipients.values()].some(isOpen));
  }

  /** Refuses unless there is someone to send to. With no `to`, that is every other person. */
  recipientsFor(to?: Member): Member[] {
    const { room } = this;
    const people = room.roster.present().filter((member) => member !== room.self && !member.agent);

    room.needVoice();
    room.needConnection();
    if (to && !people.includes(to)) throw new Refusal("Files go to other people in the room.");
    if (!people.length) throw new Refusal("Nobody else is here to take a file.");
    return to ? [to] : people;
  }

  offer(file: File, to?: Member): void {
    const recipients = new Map<Member, Recipient>(
      this.recipientsFor(to).map((member) => [member, { state: "waiting", done: 0 }]),
    );
    const id = toHex(random(8));
    const upload = { id, file, sha256: "", recipients, stands: !to, at: performance.now() };

    this.uploads.set(upload.id, upload);
    this.onChanged.emit(upload);
    this.announce(upload, to).catch(() => {
      this.withdraw(upload, UNREADABLE);
    });
  }

  withdraw(upload: Upload, reason = WITHDRAWN): void {
    for (const member of upload.recipients.keys()) this.withdrawFrom(upload, member, reason);
    this.endStanding(upload);
  }

  /** Whoever has the offer keeps it. */
  endStanding(upload: Upload): void {
    upload.stands = false;
    this.changed(upload);
  }

  withdrawFrom(upload: Upload, member: Member, reason = WITHDRAWN): void {
    const recipient = upload.recipients.get(member);
    const fields = { op: "withdraw", id: upload.id };
    const frame: OutgoingFrame = { kind: "file", fields, bytes: utf8(reason) };

    if (!recipient || !isOpen(recipient)) return;
    if (upload.sha256 && !this.room.send(member, frame)) this.untold.push({ member, frame });
    this.settle(upload, member, reason);
  }

  /** For when this page is out of the room. */
  abandon(): void {
    for (const upload of this.open) this.withdraw(upload, "you are out of the room");
  }

  takeAnswer(from: Member, { fields, bytes }: Frame): void {
    const upload = this.uploads.get(fields.text("id"));
    if (upload && fields.text("op") === "done") this.settle(upload, from);
    if (upload && fields.text("op") === "reject")
      this.settle(upload, from, cleanLine(bytes, 400) || "declined");
  }

  private async announce(upload: Upload, to: Member | undefined): Promise<void> {
    const digest = new Digest();
    for await (const piece of piecesOf(upload.file, 0)) {
      if (!this.uploads.has(upload.id)) return;
      digest.add(piece);
    }
    upload.sha256 = digest.finish();
    if (to) this.offerTo(to, upload);
    else this.room.post({ kind: "offer", fields: offerFields(upload) });
    this.onChanged.emit(upload);
  }

  private offerTo(member: Member, upload: Upload): void {
    const recipient = upload.recipients.get(member);
    if (upload.sha256 && recipient && isOpen(recipient))
      this.room.send(member, { kind: "file", fields: { op: "offer", ...offerFields(upload) } });
  }

  private repeatOffers(member: Member): void {
    const isPerson = member !== this.room.self && !member.agent;

    for (const upload of this.uploads.values()) {
      if (upload.stands && isPerson && !upload.recipients.has(member)) {
        upload.recipients.set(member, { state: "waiting", done: 0 });
        this.onChanged.emit(upload);
      }
      this.offerTo(member, upload);
    }
    this.untold = this.untold.filter(
      (word) => word.member !== member || !this.room.send(member, word.frame),
    );
  }

  private review(): void {
    for (const upload of this.open) {
      for (const [member, recipient] of upload.recipients) {
        const paused = !member.reachable || (recipient.stream?.over ?? false);
        if (!isOpen(recipient) || paused === (recipient.paused ?? false)) continue;
        recipient.paused = paused;
        recipient.patience ??= new Timer(() =>
          this.withdrawFrom(upload, member, "the connection did not come back"),
        );
        if (paused) recipient.patience.start(LIMITS.RESUME_MS);
        else recipient.patience.stop();
        this.onChanged.emit(upload);
      }
    }
  }

  private settle(upload: Upload, member: Member, failure?: string): void {
    const recipient = upload.recipients.get(member);
    if (!recipient || !isOpen(recipient)) return;
    recipient.state = failure === undefined ? "sent" : "failed";
    recipient.reason = failure;
    recipient.paused = false;
    recipient.patience?.stop();
    recipient.stream?.reset(failure ?? "it has arrived");
    this.changed(upload);
  }

  private changed(upload: Upload): void {
    if (!upload.stands && ![...upload.recipients.values()].some(isOpen))
      this.uploads.delete(upload.id);
    this.onChanged.emit(upload);
  }

  private async serve(stream: Stream, params: Fields): Promise<void> {
    const upload = this.uploads.get(params.text("id"));
    const recipient = upload?.recipients.get(stream.peer);
    const offset = params.integer("offset");

    if (!upload || !recipient || !isOpen(recipient) || offset < 0 || offset > upload.file.size) {
      stream.reset("that file is not on offer any more");
      return;
    }
    recipient.stream?.reset("a newer stream replaces this one");
    recipient.stream = stream;
    recipient.state = "sending";
    this.review();
    try {
      for await (const piece of piecesOf(upload.file, offset)) {
        if (stream.over) break;
        recipient.done = offset + stream.credited;
        this.onChanged.emit(upload);
        stream.write(piece);
        await stream.drained();
      }
      stream.end();
    } catch {
      stream.reset(UNREADABLE);
    }
    const outcome = await stream.closed;
    if (recipient.stream === stream && outcome.how !== "lost")
      this.settle(upload, stream.peer, outcome.how === "reset" ? outcome.reason : undefined);
    this.review();
  }
}
