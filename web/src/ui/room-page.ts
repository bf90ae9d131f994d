// The page while it is in a room: joins the client to the parts that show it.
import { Refusal } from "../base/text";
import type { Client } from "../features/client";
import { completions, type Page, runLine } from "../features/commands";
import type { Member } from "../room/roster";
import { Cards } from "./cards";
import { changedFiles, DiffDialog } from "./changes";
import { Composer } from "./composer";
import { find, part, setText } from "./dom";
import { Log } from "./log";
import { showPeople } from "./people";
import { Stage } from "./stage";
import { switchTheme } from "./theme";
import { Views } from "./views";

export class RoomPage implements Page {
  readonly switchTheme = switchTheme;
  private readonly log = new Log();
  private readonly diff = new DiffDialog();
  private readonly views: Views;
  private readonly stage: Stage;
  private readonly composer: Composer;

  constructor(private readonly client: Client) {
    const { room } = client;

    this.views = new Views(client);
    this.stage = new Stage(client);
    this.composer = new Composer({
      submit: (line) => this.attempt(() => runLine(client, this, line)),
      completions: (line) => completions(room, line),
      pasted: (files) => this.offer(files),
    });
    new Cards(client, this.log, (action) => this.attempt(action));
    showPeople(room, {
      write: (to) => {
        this.views.show("chat");
        this.composer.setDraft(`/${to.agent ? "ai" : "msg"} ${to.name} `);
      },
      sendFiles: (to) => this.attempt(() => this.pickFiles(to)),
    });
    this.showChat();
    this.showConnection();
    this.listenToControls();
    this.acceptDrops();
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

  screenText(): string {
    return this.stage.screen.text();
  }

  drive(): void {
    if (!this.client.shell.hasDrive) {
      this.client.shell.askForDrive();
      this.stage.showHint("Asked for drive; the owner decides");
      return;
    }
    this.views.show("shell");
    this.stage.screen.focus();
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

  focusChat(): void {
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
    const { room, agents, changes, downloads } = this.client;

    room.chat.onLine.listen((line) => {
      log.message(line);
      if (!line.history) views.countUnread();
    });
    room.chat.onUnsent.listen(() => log.unsent(room.chat.unsent));
    room.onNotice.listen((text, isError) => {
      log.notice(text, isError);
      if (isError && !views.showsChat) this.stage.showHint(text);
    });
    agents.onPreview.listen((agent, text) => log.preview(agent, text));
    agents.onFailure.listen((text, output) => log.failure(text, output));
    agents.onChanged.listen((changed) => log.add(changedFiles(changed)));
    changes.onDiff.listen((title, text) => this.diff.show(title, text));
    agents.onHeld.listen(() => views.countUnread());
    downloads.onChanged.listen(({ state }) => {
      if (state === "offered") views.countUnread();
    });
  }

  private showConnection(): void {
    const { room, connection } = this.client;

    connection.onDown.listen((reason) => {
      const cause = reason ? `The relay says: ${reason}.` : "The relay is out of reach.";
      setText(
        part("banner"),
        `${cause} Reconnecting… What you write in the chat will be sent then.`,
      );
    });
    room.onEntered.listen(() => setText(part("banner"), ""));
    connection.onEnded.listen(() => this.diff.close());
    addEventListener("online", () => connection.check());
    document.addEventListener("visibilitychange", () => connection.check());
  }

  private listenToControls(): void {
    part("attach").onclick = () => this.attempt(() => this.pickFiles());
    part("drive").onclick = () => this.attempt(() => this.drive());
    part("leave").onclick = () => this.client.connection.leave();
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
        if (this.diff.isOpen) return;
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
