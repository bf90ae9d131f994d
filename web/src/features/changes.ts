// Seeing what a task or the project has changed, and taking a task back. The owner does the work.
import { concat } from "../base/bytes";
import { Signal } from "../base/signal";
import { clean, sizeText } from "../base/text";
import type { Room } from "../room/room";
import type { Member } from "../room/roster";
import type { Stream } from "../room/streams";

const DIFF_MAX = 4 * 1024 * 1024;

export class Changes {
  readonly onDiff = new Signal<[title: string, text: string]>();

  constructor(private readonly room: Room) {}

  /** Of that agent's last task, or of anyone's. */
  showTask(agent?: Member): void {
    const title = agent ? `${agent.name}'s last task` : "The last task";
    this.show(title, this.open("diff", { of: "task", agent: agent?.id }));
  }

  showProject(): void {
    this.show("The project", this.open("diff", { of: "project" }));
  }

  /** The owner tells the room how it went. */
  undo(agent?: Member): void {
    void this.open("undo", { of: "task", agent: agent?.id }).closed.then((outcome) => {
      if (outcome.how === "reset") this.room.complain(`Not undone: ${outcome.reason}`);
      else if (outcome.how === "lost")
        this.room.complain("The connection was lost before the owner answered /ai undo.");
    });
  }

  private open(service: string, params: Record<string, unknown>): Stream {
    this.room.needConnection();
    const stream = this.room.streams.open(this.room.needSandbox().owner, service, params);
    stream.end();
    return stream;
  }

  private show(title: string, stream: Stream): void {
    const parts: Uint8Array[] = [];
    let size = 0;

    stream.onData = (bytes) => {
      size += bytes.length;
      if (size > DIFF_MAX) stream.reset(`it is longer than ${sizeText(DIFF_MAX)}`);
      else parts.push(bytes.slice());
    };
    void stream.closed.then((outcome) => {
      if (outcome.how !== "done") this.room.complain(`No diff: ${outcome.reason}`);
      else if (size) this.onDiff.emit(title, clean(concat(...parts)));
      else this.room.notify(`${title}: no file has changed.`);
    });
  }
}
