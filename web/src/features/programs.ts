// What passes between the shell's programs and this page besides cells and keys.
import { Signal } from "../base/signal";
import { clean } from "../base/text";
import type { Room } from "../room/room";
import type { Shell } from "./shell";

/** After this long without a key of ours, another driver's colours may be in force. */
const COLORS_AGAIN_MS = 2000;
const NOTICE_PAUSE_MS = 3000;

export class Programs {
  readonly onTitle = new Signal<[title: string]>();
  /** For the clipboard, if the user agrees. */
  readonly onCopy = new Signal<[text: string]>();
  /** The text's, the background's and the first 16, as `#rrggbb`. */
  colors: string[] = [];

  private typedAt = -Infinity;
  private notifiedAt = -Infinity;

  constructor(
    private readonly room: Room,
    private readonly shell: Shell,
  ) {
    const { frontViewer } = shell.watching;

    shell.onTyping.listen(() => this.sendColors());
    frontViewer.onCleared.listen(() => {
      this.typedAt = -Infinity;
      this.onTitle.emit("");
    });
    frontViewer.onPaint.listen(({ title, notice }) => {
      if (title !== undefined) this.onTitle.emit(title);
      if (!notice || performance.now() - this.notifiedAt < NOTICE_PAUSE_MS) return;
      this.notifiedAt = performance.now();
      room.notify(`The shell says: ${notice}`);
    });
    shell.watching.onCopy.listen((number, bytes) => {
      if (!room.custody.drives(room.self, number)) return;
      if (bytes.length) this.onCopy.emit(clean(bytes));
      else room.complain("A program copied too much for your clipboard. Save it as a file.");
    });
  }

  private sendColors(): void {
    const { id, owner } = this.room.needSandbox();
    const isDue = performance.now() - this.typedAt >= COLORS_AGAIN_MS;

    this.typedAt = performance.now();
    if (!isDue) return;
    const words = new DataView(new ArrayBuffer(4 * this.colors.length));
    this.colors.forEach((color, i) => words.setUint32(4 * i, parseInt(color.slice(1), 16)));
    this.room.send(owner, {
      kind: "shell_request",
      fields: { op: "colors", sandbox: id, shell: this.shell.watching.front },
      bytes: new Uint8Array(words.buffer),
    });
  }
}
