// The sandbox's side of the page: what runs, who may type, where keys go, and the screen.
import { utf8 } from "../base/bytes";
import { cleanLine, sizeText } from "../base/text";
import { Timer } from "../base/timer";
import type { Client } from "../features/client";
import { showText } from "./dialogs";
import { find, part, setText } from "./dom";
import { type Focus, placeOfKeys } from "./focus";
import { routeInlineStyles } from "./inline-styles";
import { Keyboard } from "./keyboard";
import { Screen, SCREEN_COLORS } from "./screen";
import { Tabs } from "./tabs";

const HINT_MS = 5000;
const COPY_OFFER_MS = 20_000;
/** A window that is being dragged resizes a shell once. */
const RESIZE_MS = 150;
const LABEL = "Shared shell. F2 goes to the chat, where /screen reads the screen out.";

const isTouched = () => matchMedia("(pointer: coarse)").matches;

export class Stage {
  readonly screen: Screen;
  private readonly keyboard: Keyboard;
  private readonly drive = find("drive", HTMLButtonElement);
  private readonly hint = part("hint");
  private readonly hintTimer = new Timer(() => setText(this.hint, ""));
  private readonly takeCopy = part("take-copy");
  private readonly copyTimer = new Timer(() => (this.takeCopy.hidden = true));
  private hadDrive = false;
  private hasSwitched = false;
  private lastSandbox = "";

  constructor(
    private readonly client: Client,
    focus: Focus,
    attempt: (action: () => void) => void,
  ) {
    const { watching } = client;
    const showKeys = () => this.showWhereKeysGo();

    routeInlineStyles();
    this.screen = new Screen(watching.frontViewer, part("screen"), LABEL);
    new Tabs(client, () => this.takeKeys(), attempt);
    const resized = new Timer(() => {
      const { capacity } = this.screen;
      if (capacity) watching.setWindow(...capacity);
    });
    new ResizeObserver(() => resized.start(RESIZE_MS)).observe(part("screen"));
    this.keyboard = new Keyboard(this.screen.terminal, client.shell);
    this.keyboard.onRefused.listen((text) => this.showHint(text));
    this.keyboard.onChanged.listen(showKeys);
    focus.onMoved.listen(showKeys);
    focus.onStray.listen(() =>
      this.showHint("That went nowhere. Click the shell or the chat first."),
    );
    client.room.onDisconnected.listen(showKeys);
    watching.onChanged.listen(() => this.update());
    watching.onSwitching.listen((isChosen) => this.guardKeys(isChosen));
    client.programs.colors = SCREEN_COLORS;
    client.programs.onTitle.listen((title) => setText(part("shell-title"), title));
    client.programs.onCopy.listen((text) => this.offerCopy(text));
    // The keys stay in the shell.
    this.takeCopy.onmousedown = (event) => event.preventDefault();
    part("copy").onclick = () => this.showWholeText();
    part("screen").onmousedown = (event) => {
      event.preventDefault();
      this.takeKeys();
    };
  }

  showHint(text: string): void {
    setText(this.hint, text);
    this.hintTimer.start(HINT_MS);
  }

  takeKeys(): void {
    setText(this.hint, "");
    this.keyboard.startAfresh();
    this.screen.focus();
    // A window that is not in front gets no focus event.
    this.showWhereKeysGo();
  }

  /** The rest of a line that was meant for one shell must not run in another. */
  private guardKeys(isChosen: boolean): void {
    this.hasSwitched = true;
    if (isChosen || placeOfKeys() !== "shell") return;
    this.screen.terminal.blur();
    this.showHint("You are in another shell now. F2 or a click sends your keys to it.");
  }

  showWholeText(): void {
    void this.screen.wholeText().then((text) => showText("The shell's text", text));
  }

  private offerCopy(text: string): void {
    const { takeCopy } = this;

    this.showHint(`The shell offers this for your clipboard: ${cleanLine(text, 60)}`);
    setText(takeCopy, `Copy ${sizeText(utf8(text).length)}`);
    takeCopy.hidden = false;
    takeCopy.onclick = () => {
      takeCopy.hidden = true;
      navigator.clipboard.writeText(text).catch(() => showText("What the program copied", text));
    };
    this.copyTimer.start(COPY_OFFER_MS);
  }

  private get whereKeysGo(): [text: string, doRun: boolean] {
    const { room, shell, watching } = this.client;
    const place = placeOfKeys();
    const front = watching.entry(watching.front);
    const hasDrive = place === "desktop" ? room.custody.hasDrive(room.self) : shell.hasDrive;

    if (place === "chat") return ["Keys go to the chat", false];
    if (place === "elsewhere" && isTouched())
      return [`Keys go nowhere${hasDrive ? ": tap where you want to type" : ""}`, false];
    if (place === "elsewhere") return ["Keys go nowhere: click the shell or the chat", false];
    if (!hasDrive) return ["Keys are not sent: you have no drive", false];
    if (!room.connected || room.custody.isAway) return ["Keys are not sent: no connection", false];
    if (place === "shell" && this.keyboard.dropsLine)
      return ["Keys are not sent: part of this line was lost. Enter starts afresh", false];
    if (place === "shell" && front?.hasExited) return ["A key starts this shell again", true];
    const name = place === "shell" && front && watching.shells.length > 1 ? ` ${front.name}` : "";
    return [`Keys go to the ${place}${name}`, true];
  }

  private showWhereKeysGo(): void {
    const [text, doRun] = this.whereKeysGo;

    setText(part("keys-go"), text);
    part("stage").classList.toggle("typing", doRun);
  }

  private update(): void {
    const { room, shell } = this.client;
    const { sandbox, isAway } = room.custody;
    const summary = sandbox ? `${sandbox.owner.name}'s ${sandbox.engine} sandbox` : "";

    if (summary && summary !== this.lastSandbox) room.notify(`The room has ${summary}`, "state");
    if (!summary && this.lastSandbox) room.notify(`${this.lastSandbox} has stopped`);
    if (sandbox && shell.hasDrive !== this.hadDrive && !this.hasSwitched) {
      const isPlain = placeOfKeys() === "shell" || isTouched();
      const how = isPlain ? "" : ": F2 or a click sends your keys to the shell";
      this.showHint(shell.hasDrive ? `You have drive${how}` : "Your drive has ended");
    }
    this.lastSandbox = summary;
    this.hadDrive = shell.hasDrive;
    this.hasSwitched = false;
    if (!sandbox) return;

    const state = isAway ? "away" : sandbox.ready ? "" : "starting…";
    setText(part("sandbox-name"), `${sandbox.owner.name} · ${sandbox.engine}`);
    setText(part("sandbox-state"), state);
    part("not-isolated").hidden = sandbox.isolated;
    part("stage").classList.toggle("driving", shell.hasDrive);
    this.drive.disabled = state !== "";
    this.drive.hidden = shell.isAnothers || (!shell.hasDrive && !!room.silencedBy);
    this.drive.classList.toggle("primary", !shell.hasDrive);
    const held = room.custody.hasDrive(room.self) ? "You have drive" : "Your own shell";
    setText(this.drive, shell.hasDrive ? held : "Ask for drive");
    this.showWhereKeysGo();
  }
}
