// The sandbox's side of the page: what runs, who may type, and the screen.
import { Timer } from "../base/timer";
import type { Client } from "../features/client";
import { find, part, setText } from "./dom";
import { Keyboard } from "./keyboard";
import { Screen } from "./screen";

const HINT_MS = 5000;

export class Stage {
  readonly screen: Screen;
  private readonly drive = find("drive", HTMLButtonElement);
  private readonly hint = part("hint");
  private readonly hintTimer = new Timer(() => setText(this.hint, ""));
  private hadDrive = false;
  private lastSandbox = "";

  constructor(private readonly client: Client) {
    this.screen = new Screen(client.shell);
    new Keyboard(this.screen.terminal, client.shell, (text) => this.showHint(text));
    client.room.onChanged.listen(() => this.update());
  }

  showHint(text: string): void {
    setText(this.hint, text);
    this.hintTimer.start(HINT_MS);
  }

  private update(): void {
    const { room, shell } = this.client;
    const { sandbox, isAway } = room.custody;
    const summary = sandbox ? `${sandbox.owner.name}'s ${sandbox.engine} sandbox` : "";

    if (summary !== this.lastSandbox)
      room.notify(summary ? `The room has ${summary}` : `${this.lastSandbox} has stopped`);
    if (sandbox && shell.hasDrive !== this.hadDrive) {
      const news = shell.hasDrive
        ? "You have drive: what you type here runs"
        : "Your drive has ended";
      this.showHint(news);
    }
    this.lastSandbox = summary;
    this.hadDrive = shell.hasDrive;
    if (!sandbox) return;

    const state = isAway ? "away" : sandbox.ready ? "" : "starting…";
    setText(part("sandbox-name"), `${sandbox.owner.name} · ${sandbox.engine}`);
    setText(part("sandbox-state"), state);
    part("not-isolated").hidden = sandbox.isolated;
    part("stage").classList.toggle("driving", shell.hasDrive);
    this.drive.disabled = state !== "";
    this.drive.classList.toggle("primary", !shell.hasDrive);
    setText(this.drive, shell.hasDrive ? "You have drive" : "Ask for drive");
  }
}
