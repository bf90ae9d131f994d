// The files that a task changed, in the chat; and a diff, in a dialog over the room.
import { type DiffFile, splitDiff } from "../base/diff";
import type { Changed } from "../features/tasks";
import { element, find, part } from "./dom";

const FILES_SHOWN = 10;

const countOf = (files: number) => `${files} file${files === 1 ? "" : "s"}`;

function counts(added: number, removed: number): HTMLElement {
  if (added < 0 || removed < 0) return element("span", "counts", "binary");
  return element(
    "span",
    "counts",
    element("span", "added", `+${added}`),
    " ",
    element("span", "removed", `-${removed}`),
  );
}

export function changedFiles({ files, more }: Changed): HTMLElement {
  const total = files.length + more;
  const rows = files
    .slice(0, FILES_SHOWN)
    .map(({ path, added, removed }) =>
      element("li", "", counts(added, removed), " ", element("bdi", "", path)),
    );
  const rest = total > rows.length ? `And ${total - rows.length} more. ` : "";

  if (!total) return element("p", "notice", "No file changed.");
  return element(
    "div",
    "card changed",
    element("p", "title", `${countOf(total)} changed`),
    element("ul", "", ...rows),
    element("p", "status", `${rest}/ai diff shows the change, and /ai undo takes it back.`),
  );
}

function sectionOf({ path, added, removed, runs }: DiffFile): HTMLElement {
  const section = element("section", "");

  if (path)
    section.append(element("h3", "", element("bdi", "", path), " ", counts(added, removed)));
  for (const { kind, lines } of runs) {
    const run = element("pre", kind, `${lines.join("\n")}\n`);
    run.style.setProperty("--lines", String(lines.length));
    section.append(run);
  }
  return section;
}

export class DiffDialog {
  private readonly dialog = find("diff", HTMLDialogElement);
  private readonly body = part("diff-body");

  constructor() {
    const actions = new Map([
      ["n", () => this.toFile(false)],
      ["p", () => this.toFile(true)],
      ["q", () => this.dialog.close()],
    ]);

    part("diff-next").onclick = () => this.toFile(false);
    part("diff-previous").onclick = () => this.toFile(true);
    part("diff-close").onclick = () => this.dialog.close();
    this.dialog.onclose = () => {
      if (!this.isOpen) this.body.replaceChildren();
    };
    this.dialog.onkeydown = (event) => {
      const action = actions.get(event.key);
      if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
      event.preventDefault();
      action();
    };
  }

  private get isOpen(): boolean {
    return this.dialog.open;
  }

  show(title: string, text: string): void {
    const files = splitDiff(text);
    const sections = new DocumentFragment();

    for (const file of files) sections.append(sectionOf(file));
    part("diff-title").textContent = `${title}: ${countOf(files.filter((f) => f.path).length)}`;
    part("diff-next").hidden = part("diff-previous").hidden = files.length < 2;
    this.body.replaceChildren(sections);
    // Closing gives the keys back, and the rest of a line that was cut into must not run.
    part("stage").querySelector<HTMLElement>(":focus")?.blur();
    if (!this.isOpen) this.dialog.showModal();
    this.body.scrollTop = 0;
    this.body.focus();
  }

  private toFile(back: boolean): void {
    const { top } = this.body.getBoundingClientRect();
    const sections = [...this.body.children];
    // A position may be off by a part of a pixel.
    const isBeyond = (section: Element) =>
      (back ? -1 : 1) * (section.getBoundingClientRect().top - top) > 1;

    (back ? sections.reverse() : sections).find(isBeyond)?.scrollIntoView();
  }
}
