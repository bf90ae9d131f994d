// The owner's published services, and a stream to one of them in the shape of a WebSocket.
import { Signal } from "../base/signal";
import { Refusal } from "../base/text";
import type { Room } from "../room/room";
import type { Stream } from "../room/streams";

/** As much of a WebSocket as noVNC uses. It looks for these as own properties. */
export class StreamSocket {
  binaryType = "arraybuffer";
  protocol = "";
  readyState: number = WebSocket.OPEN;
  onopen = null;
  onerror = null;
  onmessage: ((event: { data: ArrayBuffer }) => void) | null = null;
  onclose: ((event: { code: number; reason: string }) => void) | null = null;
  reason = "";

  constructor(private readonly stream: Stream) {
    stream.onData = (bytes) => this.onmessage?.({ data: bytes.slice().buffer });
    stream.onEnd = () => {
      stream.end();
    };
    void stream.closed.then((outcome) => {
      this.readyState = WebSocket.CLOSED;
      this.reason = outcome.how === "done" ? "" : outcome.reason;
      this.onclose?.({ code: 1000, reason: this.reason });
    });
  }

  send(bytes: Uint8Array): void {
    this.stream.write(bytes.slice());
  }

  close(): void {
    this.stream.reset("the viewer closed");
  }
}

export class Tunnels {
  readonly onChanged = new Signal();
  private published = { owner: "", sandbox: "", hasDesktop: false };

  constructor(private readonly room: Room) {
    room.handle("services", (from, { frame: { fields } }) => {
      const hasDesktop = fields.list("names").includes("desktop");
      this.published = { owner: from.id, sandbox: fields.text("sandbox"), hasDesktop };
      this.onChanged.emit();
    });
  }

  get hasDesktop(): boolean {
    const { sandbox } = this.room.custody;
    const { published } = this;
    const isCurrent = published.sandbox === sandbox?.id && published.owner === sandbox.owner.id;
    return isCurrent && published.hasDesktop;
  }

  needDesktop(): void {
    const { owner } = this.room.needSandbox();
    if (!this.hasDesktop)
      throw new Refusal(`This sandbox has no desktop. ${owner.name} can start one that does.`);
  }

  openDesktop(): StreamSocket {
    const { id, owner } = this.room.needSandbox();
    return new StreamSocket(
      this.room.streams.open(owner, "tunnel", { sandbox: id, name: "desktop" }),
    );
  }
}
