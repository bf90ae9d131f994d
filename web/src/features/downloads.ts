// Offers from others, and receiving those that the user accepts.
import { toHex, utf8 } from "../base/bytes";
import { safeFileName } from "../base/file-name";
import { Signal } from "../base/signal";
import { LIMITS } from "../base/tables";
import { cleanLine, sizeText } from "../base/text";
import { Timer } from "../base/timer";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import type { Stream } from "../room/streams";
import type { Fields, Frame } from "../wire/frame";
import { Digest } from "./digest";

/** The browser holds a file whole before it saves it. */
const SIZE_MAX = 2 * 1024 ** 3;
/** Chunks become a Blob at this size, which the browser may move to disk. */
const BATCH = 4 * 1024 * 1024;
const OFFERS_PER_MEMBER = 64;
const REMEMBERED_MAX = 4096;
const HASH_SIZE = 32;
/** A sender repeats its offers to whoever is back. One that it does not repeat is withdrawn. */
const REPEATED_WITHIN_MS = LIMITS.LINK_HANDSHAKE_MS + 5000;
const NOT_AS_OFFERED = "it is not what was offered";

export interface Download {
  from: Member;
  id: string;
  name: string;
  size: number;
  /** Empty if it follows the content. */
  sha256: string;
  state: "offered" | "receiving" | "received" | "declined" | "failed";
  reason?: string;
  done: number;
  /** The sender cannot be reached. */
  paused: boolean;
  /** When it was offered, by performance.now(). */
  at: number;
}

class Content {
  private readonly digest = new Digest();
  private readonly blobs: Blob[] = [];
  private batch: Uint8Array<ArrayBuffer>[] = [];
  private batched = 0;
  private whole: Promise<Blob | string> | undefined;
  stream: Stream | undefined;

  add(bytes: Uint8Array): void {
    this.digest.add(bytes);
    this.batch.push(bytes.slice());
    this.batched += bytes.length;
    if (this.batched < BATCH) return;
    this.blobs.push(new Blob(this.batch));
    this.batch = [];
    this.batched = 0;
  }

  /** The file, or what is wrong with it. A stream that resumes at the very end asks again. */
  finish(sha256: string): Promise<Blob | string> {
    return (this.whole ??= this.assemble(sha256));
  }

  private async assemble(sha256: string): Promise<Blob | string> {
    if (this.digest.finish() !== sha256) return NOT_AS_OFFERED;
    // The type keeps a browser from ever showing it.
    const blob = new Blob([...this.blobs, ...this.batch], { type: "application/octet-stream" });
    try {
      // A browser that had no room for a Blob says so only when it is read.
      await blob.slice(-1).arrayBuffer();
      return blob;
    } catch {
      return "the browser has no room for it; use hackhouse join";
    }
  }
}

const isOpen = ({ state }: Download) => state === "offered" || state === "receiving";

export class Downloads {
  readonly onChanged = new Signal<[Download]>();
  readonly onReceived = new Signal<[Download, Blob]>();
  private downloads: Download[] = [];
  private readonly contents = new Map<Download, Content>();
  private readonly deadlines = new Map<Download, Timer>();

  constructor(private readonly room: Room) {
    room.handle("offer", (from, { frame }) => {
      this.takeOffer(from, frame.fields);
    });
    room.onFreshLink.listen(() => {
      this.resume();
    });
    room.onEntered.listen(() => {
      this.resume();
    });
    room.onChanged.listen(() => this.review());
    room.onDisconnected.listen(() => this.review());
    room.onLeft.listen((member, forGood) => {
      for (const download of this.downloads)
        if (forGood && download.from === member) this.settle(download, "failed", "the sender left");
    });
  }

  get open(): Download[] {
    return this.downloads.filter(isOpen);
  }

  get waiting(): Download[] {
    return this.downloads.filter(({ state }) => state === "offered");
  }

  accept(download: Download): void {
    if (download.state !== "offered") return;
    download.state = "receiving";
    if (!download.paused) this.clearDeadline(download);
    this.contents.set(download, new Content());
    this.onChanged.emit(download);
    this.resume();
  }

  reject(download: Download, reason?: string): void {
    this.settle(download, reason ? "failed" : "declined", reason);
    this.answer(download);
  }

  /** For when this page is out of the room. */
  abandon(): void {
    for (const download of this.open) this.settle(download, "failed", "you are out of the room");
  }

  takeFromSender(from: Member, { fields, bytes }: Frame): void {
    const download = this.find(from, fields.text("id"));
    if (fields.text("op") === "offer") this.takeOffer(from, fields);
    if (download && fields.text("op") === "withdraw")
      this.settle(download, "failed", cleanLine(bytes, 400) || "the sender withdrew it");
  }

  private find(from: Member, id: string): Download | undefined {
    return this.downloads.find((download) => download.from === from && download.id === id);
  }

  private answer({ from, id, state, reason = "" }: Download): void {
    const fields = { op: state === "received" ? "done" : "reject", id };
    this.room.send(from, { kind: "file", fields, bytes: utf8(reason) });
  }

  private takeOffer(from: Member, fields: Fields): void {
    const id = fields.text("id");
    const size = fields.integer("size", -1);
    const sha256 = fields.text("sha256").toLowerCase();
    const known = this.find(from, id);

    if (known && !isOpen(known)) this.answer(known);
    if (known) this.clearDeadline(known);
    if (known || !id || id.length > LIMITS.OFFER_ID_MAX || size < 0) return;
    if (/^[0-9a-f]{64}$/.test(sha256) === fields.flag("hash_follows")) return;

    const name = safeFileName(fields.text("name"), fields.flag("folder"));
    const download: Download = {
      from,
      id,
      name,
      size,
      sha256,
      state: "offered",
      done: 0,
      paused: false,
      at: performance.now(),
    };
    if (this.waiting.filter((other) => other.from === from).length >= OFFERS_PER_MEMBER) {
      this.answer({ ...download, reason: `${OFFERS_PER_MEMBER} of your offers wait already` });
      return;
    }
    if (this.downloads.length >= REMEMBERED_MAX) this.downloads = this.downloads.filter(isOpen);
    this.downloads.push(download);
    this.onChanged.emit(download);
    if (size > SIZE_MAX)
      this.reject(download, `a browser takes ${sizeText(SIZE_MAX)} at most; use hackhouse join`);
  }

  private review(): void {
    for (const download of this.open) {
      if (download.paused !== download.from.reachable) continue;
      download.paused = !download.from.reachable;
      this.clearDeadline(download);
      if (download.paused)
        this.setDeadline(download, LIMITS.RESUME_MS, "the sender did not come back");
      else if (download.state === "offered")
        this.setDeadline(download, REPEATED_WITHIN_MS, "the sender withdrew it");
      this.onChanged.emit(download);
    }
  }

  private setDeadline(download: Download, milliseconds: number, reason: string): void {
    const timer = new Timer(() => {
      this.settle(download, "failed", reason);
      // Should it be offered again after all, it is a new offer.
      this.downloads = this.downloads.filter((other) => other !== download);
    });

    this.deadlines.set(download, timer);
    timer.start(milliseconds);
  }

  private clearDeadline(download: Download): void {
    this.deadlines.get(download)?.stop();
    this.deadlines.delete(download);
  }

  private settle(download: Download, state: Download["state"], reason?: string): void {
    if (!isOpen(download)) return;
    download.state = state;
    download.reason = reason;
    if (state !== "received") this.contents.get(download)?.stream?.reset(reason ?? "cancelled");
    this.contents.delete(download);
    this.clearDeadline(download);
    this.onChanged.emit(download);
  }

  /** Opens a stream for each accepted file that has none. */
  private resume(): void {
    if (!this.room.connected) return;
    for (const [download, content] of this.contents) {
      const isIdle = content.stream?.over ?? true;
      if (isIdle && download.from.reachable && this.room.streams.mayOpen(download.from))
        void this.receive(download, content);
    }
  }

  private async complete(download: Download, content: Content, sha256: string): Promise<void> {
    const isWhole = download.done === download.size;
    const result = isWhole ? await content.finish(sha256) : NOT_AS_OFFERED;

    if (typeof result === "string") {
      this.settle(download, "failed", result);
    } else if (isOpen(download)) {
      this.settle(download, "received");
      content.stream?.end();
      this.onReceived.emit(download, result);
    }
  }

  private async receive(download: Download, content: Content): Promise<void> {
    const params = { id: download.id, offset: download.done };
    const stream = (content.stream = this.room.streams.open(download.from, "file", params));
    let sha256 = download.sha256;

    stream.onData = (bytes) => {
      const body = bytes.subarray(0, download.size - download.done);
      sha256 += toHex(bytes.subarray(body.length));
      if (sha256.length > 2 * HASH_SIZE) {
        this.settle(download, "failed", "it is larger than was offered");
        return;
      }
      download.done += body.length;
      content.add(body);
      this.onChanged.emit(download);
    };
    stream.onEnd = () => void this.complete(download, content, sha256);
    const outcome = await stream.closed;
    if (outcome.how === "reset") this.settle(download, "failed", outcome.reason);
    if (outcome.how !== "lost") this.resume();
  }
}
