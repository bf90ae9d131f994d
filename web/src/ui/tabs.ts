// The row that names the shells and their people, and the second shell beside the first.
import type { Client } from "../features/client";
import type { ShellEntry } from "../room/custody";
import type { Member } from "../room/roster";
import { button, element, part, setText } from "./dom";
import { Screen } from "./screen";

const NAMED_MAX = 3;
const PAIR_WIDTH_MIN = 680;
/** With Alt. A Mac has only the last two, since there Option with a letter types a character. */
const STEPS: Partial<Record<string, 1 | -1>> = { n: 1, p: -1, PageDown: 1, PageUp: -1 };

export class Tabs {
  /** Each lasts while its shell does, so that it keeps the focus. */
  private readonly tabs = new Map<number, HTMLButtonElement>();
  private inView = -1;

  constructor(
    private readonly client: Client,
    takeKeys: () => void,
    attempt: (action: () => void) => void,
  ) {
    const { watching, shellRequests } = client;

    const beside = new Screen(
      watching.besideViewer,
      part("beside"),
      "The shell beside. It takes no keys.",
    );
    beside.terminal.attachCustomKeyEventHandler(() => false);
    watching.onChanged.listen(() => this.update());
    new ResizeObserver(() => {
      const width = part("shell").offsetWidth;
      // The tabs may change their height, which an observer must not.
      if (width) setTimeout(() => watching.setFitsTwo(width >= PAIR_WIDTH_MIN));
      part("split").hidden = width < PAIR_WIDTH_MIN;
    }).observe(part("shell"));

    part("new-shell").onclick = () => attempt(() => shellRequests.open());
    part("split").onclick = () => {
      const { shells, front, shownBeside } = watching;
      const other = shells.find(({ number }) => number > front) ?? shells[0];
      attempt(() => watching.putBeside(shownBeside ? undefined : other?.number));
    };
    const bringToFront = (event: MouseEvent) => {
      event.preventDefault();
      event.stopPropagation();
      if (watching.beside !== undefined) watching.choose(watching.beside);
      takeKeys();
    };
    part("beside-pane").addEventListener("mousedown", bringToFront, true);
    addEventListener("keydown", (event) => this.takeKey(event), true);
  }

  private takeKey(event: KeyboardEvent): void {
    const { watching } = this.client;
    const step = event.altKey && !event.ctrlKey && !event.metaKey && STEPS[event.key];

    if (!step || watching.shells.length < 2 || part("shell").hidden) return;
    event.preventDefault();
    event.stopPropagation();
    watching.step(step);
  }

  /** Of the others. */
  private names(members: Member[]): string {
    const names = members.filter((one) => one !== this.client.room.self).map(({ name }) => name);
    const more = names.length - NAMED_MAX;
    return names.slice(0, NAMED_MAX).join(", ") + (more > 0 ? ` +${more}` : "");
  }

  private fill(tab: HTMLElement, { number, name, of, hasExited }: ShellEntry): void {
    const { watching } = this.client;
    const people = watching.peopleIn(number);
    const typing = this.names(people.typing);
    // A class's tabs would each read "bob (bob)".
    const watchers = this.names(people.watching.filter(({ id }) => id !== of));
    const parts = [element("bdi", "", name)];

    if (hasExited) parts.push(element("span", "note", " exited"));
    if (watching.hasUnseenOutput(number))
      parts.push(element("span", "mark", element("span", "unseen", " new output")));
    if (typing) parts.push(element("bdi", "note typist", ` ${typing} typing`));
    if (watchers) parts.push(element("bdi", "note", ` (${watchers})`));
    if (parts.map((one) => one.textContent).join("") !== tab.textContent)
      tab.replaceChildren(...parts);
    tab.ariaPressed = String(number === watching.front);
    tab.classList.toggle("shown", number === watching.shownBeside?.number);
  }

  private update(): void {
    const { watching, room } = this.client;
    const { shells, front, shownBeside, sandbox, followed } = watching;

    for (const [number, tab] of this.tabs) {
      if (watching.entry(number)) continue;
      tab.remove();
      this.tabs.delete(number);
    }
    for (const shell of shells) {
      const { number } = shell;
      const tab =
        this.tabs.get(number) ??
        part("tab-list").appendChild(button("", "", () => watching.choose(number)));
      this.tabs.set(number, tab);
      this.fill(tab, shell);
    }
    const mayOpen = room.custody.hasDrive(room.self) && !sandbox?.hasOneShellOnly;
    const typists = this.names(watching.peopleIn(front).typing);

    part("tabs").hidden = shells.length < 2;
    part("new-shell").hidden = !mayOpen;
    part("split").ariaPressed = String(shownBeside !== undefined);
    setText(part("following"), followed ? `following ${followed.name}` : "");
    setText(part("typists"), shells.length < 2 && typists ? `${typists} typing` : "");
    part("beside-pane").hidden = !shownBeside;
    part("screens").classList.toggle("swapped", watching.isFrontOnRight);
    setText(part("front-name"), (shownBeside && watching.entry(front)?.name) ?? "");
    setText(part("beside-name"), shownBeside?.name ?? "");
    if (front !== this.inView) this.tabs.get(front)?.scrollIntoView({ block: "nearest" });
    this.inView = front;
  }
}
