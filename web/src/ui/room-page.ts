// The page while it is in a room: joins the client to the parts that show it.
import { Refusal } from "../base/text";
import type { Client } from "../features/client";
import { completions, type Page, runLine } from "../features/commands";
import type { Member } from "../room/roster";
import { showConnection } from "./banner";
import { Cards, SAVED_FILE_KEPT_MS } from "./cards";
import { changedFiles, DiffDialog } from "./changes";
import { Composer } from "./composer";
import { ask, closeDialogs } from "./dialogs";
import { find, part, saveFile } from "./dom";
import { type Focus, placeOfKeys } from "./focus";
import type { Kept, Line } from "./kept";
import { Log } from "./log";
import { showPeople } from "./people";
import { Stage } from "./stage";
import { setTheme } from "./theme";
import { Views } from "./views";

/** Someone who types on through a reload is not silent for so long. */
const STILL_MS = 700;

export class RoomPage implements Page {
  readonly setTheme = setTheme;
  private readonly log = new Log();
  private readonly diff = new DiffDialog();
  private readonly views: Views;
  private readonly stage: Stage;
  private readonly composer: Composer;
  private readonly cards: Cards;

  constructor(
    private readonly client: Client,
    private readonly focus: Focus,
    private readonly kept: Kept,
  ) {
    const { room } = client;

    this.views = new Views(client);
    this.stage = new Stage(client, focus, (action) => this.attempt(action));
    this.composer = new Composer({
      submit: (line) => this.attempt(() => runLine(client, this, line)),
      completions: (line) => completions(client, line),
      pasted: (files) => this.offer(files),
    });
    this.cards = new Cards(client, this.log, (action) => this.attempt(action));
    showPeople(room, {
      write: (to) => {
        this.views.show("chat");
        this.composer.address(`/${to.agent ? "ai" : "msg"} ${to.name}`);
      },
      sendFiles: (to) => this.attempt(() => this.pickFiles(to)),
    });
    this.showChat();
    showConnection(client);
    room.onChanged.listen(() => this.composer.showVoice(room.silencedBy));
    client.connection.onEnded.listen(() => {
      closeDialogs();
      this.composer.close();
    });
    addEventListener("focusin", () => (kept.wasInShell = placeOfKeys() === "shell"));
    if (kept.membership) room.resume(kept.membership);
    client.watching.resumesAt = kept.spot;
    client.watching.onSwitching.listen((isChosen) => (kept.wasInShell &&= isChosen));
    this.composer.draft = kept.draft;
    for (const line of kept.lines) this.restore(line);
    this.listenToControls();
    this.acceptDrops();
  }

  /** What a reload would bring back. */
  get keepsake(): string {
    this.kept.keepLines(this.log.lines);
    this.kept.draft = this.composer.draft;
    this.kept.membership = this.client.room.membership;
    this.kept.spot = this.client.watching.spot;
    return JSON.stringify(this.kept);
  }

  /** What leaving would lose. */
  get unfinished(): string[] {
    const hasDraft = /^(?!\/quit\b)\s*\S/i.test(this.composer.draft);
    return [...(hasDraft ? ["your draft"] : []), ...this.client.unfinished];
  }

  /** Puts the keys back where they went, unless a line has been started with them elsewhere. */
  placeKeys(): void {
    const { room } = this.client;
    let isDue = false;
    const returnToShell = () => {
      if (!isDue || !room.custody.sandbox) return;
      isDue = false;
      if (!this.kept.wasInShell) return;
      if (!this.focus.hasStrayed && document.activeElement === document.body) this.focusShell();
    };

    if (this.kept.wasInShell) {
      room.onChanged.listen(returnToShell);
      setTimeout(() => {
        isDue = true;
        returnToShell();
      }, STILL_MS);
    } else if (!this.focus.hasStrayed && matchMedia("(pointer: fine)").matches) {
      this.focusChat();
    }
  }

  print(text: string): void {
    this.log.print(text);
  }

  list(rows: [string, string][]): void {
    this.log.list(rows);
  }

  clear(): void {
    this.log.clear();
  }

  saveConversation(): void {
    const pins = this.client.pins.text;
    const parts = [pins && `# Pins\n\n${pins}\n\n# Chat\n\n`, this.log.transcript()];

    saveFile("hackhouse-chat.txt", new Blob(parts, { type: "text/plain" }));
  }

  save(name: string, content: Blob): void {
    const { href } = saveFile(name, content);

    setTimeout(() => URL.revokeObjectURL(href), SAVED_FILE_KEPT_MS);
  }

  leave(): void {
    const { unfinished } = this;
    const leave = () => this.client.connection.leave();
    const text = `You would lose ${new Intl.ListFormat("en").format(unfinished)}.`;

    if (unfinished.length) ask("Leave the room?", text, "Leave anyway", leave);
    else leave();
  }

  showScrollback(): void {
    this.stage.showWholeText();
  }

  screenText(): string {
    return this.stage.screen.text();
  }

  /** As in a terminal, asking for drive leaves the keys where they are. */
  drive(): void {
    if (this.client.shell.hasDrive) {
      this.focusShell();
      return;
    }
    this.client.shell.askForDrive();
    this.stage.showHint("Asked for drive; the owner decides");
  }

  showDesktop(): void {
    this.views.show("desktop");
  }

  pickFiles(to?: Member): void {
    const picker = find("picker", HTMLInputElement);

    this.client.uploads.recipientsFor(to);
    picker.onchange = () => {
      this.offer([...(picker.files ?? [])], to);
      picker.value = "";
    };
    picker.click();
  }

  private restore(line: Line): void {
    if ("from" in line) this.log.message(line);
    else if ("notice" in line) this.log.notice(line.notice, line.isError ? "error" : "news");
    else if ("failure" in line) this.log.failure(line.failure, line.output);
    else if ("changed" in line) this.log.add(changedFiles(line.changed), line);
    else this.cards.restore(line.card, line.status);
  }

  private focusShell(): void {
    this.views.show("shell");
    this.stage.takeKeys();
  }

  private focusChat(): void {
    this.views.show("chat");
    this.composer.focus();
  }

  /** Does what the user asked for, or tells them why not. */
  private attempt(action: () => void): boolean {
    this.log.toEnd();
    try {
      action();
      return true;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.client.room.complain(error.message);
      return false;
    }
  }

  private offer(files: File[], to?: Member): void {
    this.views.show("chat");
    this.attempt(() => {
      for (const file of files) this.client.uploads.offer(file, to);
    });
  }

  private showChat(): void {
    const { log, views } = this;
    const { room, agents, tasks, changes, downloads } = this.client;

    room.chat.onLine.listen((line) => {
      const said = this.kept.take(line);
      if (said) log.message(said);
      if (!line.history) views.countUnread();
    });
    room.chat.onUnsent.listen(() => log.unsent(room.chat.unsent));
    room.onNotice.listen((text, kind) => {
      log.notice(text, kind);
      if (kind === "error" && !views.showsChat) this.stage.showHint(text);
    });
    agents.onPreview.listen((agent, text) => log.preview(agent, text));
    tasks.onHeld.listen(({ agent }) => log.setWaiting(agent, tasks.heldFor(agent) !== undefined));
    tasks.onFailure.listen((text, output) => log.failure(text, output));
    tasks.onChanged.listen((changed) => log.add(changedFiles(changed), { changed }));
    changes.onDiff.listen((title, text) => this.diff.show(title, text));
    const counted = new WeakSet();
    const countOnce = (card: object) => {
      if (!counted.has(card)) views.countUnread();
      counted.add(card);
    };
    tasks.onHeld.listen(countOnce);
    downloads.onChanged.listen(countOnce);
  }

  private listenToControls(): void {
    part("attach").onclick = () => this.attempt(() => this.pickFiles());
    part("drive").onclick = () => {
      // Whoever presses this means to type in the sandbox next.
      if (!this.views.showsDesktop) this.focusShell();
      this.attempt(() => this.drive());
    };
    part("leave").onclick = () => this.leave();
    part("save").onclick = () => this.saveConversation();
    part("zoom").onclick = () => {
      const zoomed = part("zoom").ariaPressed !== "true";

      part("zoom").ariaPressed = String(zoomed);
      this.stage.screen.zoom(zoomed);
      this.views.desktop.zoom(zoomed);
    };
    // On the way down, before the shell or the desktop can take it.
    addEventListener(
      "keydown",
      (event) => {
        if (event.key !== "F2" || event.shiftKey || event.ctrlKey || event.altKey) return;
        if (document.querySelector("dialog[open]")) return;
        event.preventDefault();
        event.stopPropagation();
        if (part("stage").contains(document.activeElement)) this.focusChat();
        else this.attempt(() => this.drive());
      },
      true,
    );
  }

  private acceptDrops(): void {
    const holdsFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");

    document.ondragover = (event) => {
      if (holdsFiles(event)) event.preventDefault();
    };
    document.ondrop = (event) => {
      if (!event.dataTransfer || !holdsFiles(event)) return;
      const { items, files } = event.dataTransfer;
      event.preventDefault();
      if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory))
        this.client.room.complain("A page cannot send a folder. Pack it into one file first.");
      else this.offer([...files]);
    };
  }
}
