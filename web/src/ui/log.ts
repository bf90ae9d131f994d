// The chat as it is shown: messages, notices, cards, and what is still on its way.
import { splitFences } from "../base/fences";
import { splitMarkdown } from "../base/markdown";
import type { NoticeKind } from "../room/room";
import type { Member } from "../room/roster";
import { element, nameTag, part } from "./dom";
import type { Line, Said } from "./kept";

const ENTRIES_MAX = 2000;
const CHARACTERS_MAX = 4 * 1024 * 1024;
/** A reader this near the end is following along. */
const NEAR_END = 48;
const GROUP_MS = 120_000;

function readable(markdown: string): (HTMLElement | string)[] {
  return splitMarkdown(markdown).map(({ kind, text }) =>
    kind === "plain" ? text : element(kind === "bold" ? "strong" : "code", "", text),
  );
}

/** Fenced code keeps its columns, and an agent's Markdown is made readable. All of it stays text. */
function bodyOf(text: string, isAgents = false): HTMLElement {
  const blocks = splitFences(text).map(({ isCode, text: whole }, at) => {
    // A block of code has its own margin.
    const text = at && !isCode ? whole.replace(/^\n/, "") : whole;
    const block = element(
      isCode ? "pre" : "p",
      "",
      ...(isAgents && !isCode ? readable(text) : [text]),
    );
    // Code scrolls sideways, which takes the focus for a keyboard.
    if (isCode) block.tabIndex = 0;
    block.dir = isCode ? "ltr" : "auto";
    return block;
  });
  return element("div", "body", ...blocks);
}

function heading(from: Said["from"], ...notes: string[]): HTMLElement {
  const tags = [...(from.agent ? ["agent"] : []), ...notes].filter(Boolean);
  return element(
    "div",
    "from",
    nameTag(from),
    ...tags.map((tag) => element("span", "note", ` ${tag}`)),
  );
}

function timeText(at: number | undefined): string {
  if (at === undefined) return "earlier";
  const when = new Date(at);
  const isToday = when.toDateString() === new Date().toDateString();
  return when.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
}

function transcribed({ from, to, text, at }: Said): string {
  const when = at === undefined ? "earlier" : new Date(at).toLocaleString();
  return `[${when}] ${from.name}${to ? ` in private to ${to}` : ""}: ${text.replaceAll("\n", "\n  ")}\n`;
}

export class Log {
  private readonly scroller = part("scroller");
  private readonly entries = part("log");
  private readonly newer = part("newer");
  private readonly previews = new Map<Member, HTMLElement>();
  private readonly waiting = new WeakSet<Member>();
  private readonly lineOf = new WeakMap<Element, Line | undefined>();
  private repeated: { text: string; times: number; count: HTMLElement } | undefined;
  private following = true;
  private characters = 0;
  private last: { key: string; at: number } | undefined;

  constructor() {
    const { scroller } = this;
    const keepUp = new ResizeObserver(() => {
      if (this.following) scroller.scrollTop = scroller.scrollHeight;
    });
    let lastTop = 0;

    keepUp.observe(scroller);
    keepUp.observe(part("scrolled"));
    // Growth moves the end away too, so only a move upwards stops the following.
    scroller.onscroll = () => {
      const { scrollHeight, scrollTop, clientHeight } = scroller;
      if (scrollHeight - scrollTop - clientHeight < NEAR_END) this.following = true;
      else if (scrollTop < lastTop) this.following = false;
      lastTop = scrollTop;
      if (this.following) this.newer.hidden = true;
    };
    this.newer.onclick = () => this.toEnd();
  }

  toEnd(): void {
    this.following = true;
    this.scroller.scrollTop = this.scroller.scrollHeight;
  }

  add(entry: HTMLElement, line?: Line): void {
    const { entries } = this;

    this.keepAs(entry, line);
    this.last = this.repeated = undefined;
    this.newer.hidden = this.following;
    entries.append(entry);
    entry.dataset.size = String(entry.textContent.length);
    this.characters += entry.textContent.length;
    while (entries.childElementCount > ENTRIES_MAX || this.characters > CHARACTERS_MAX) {
      const oldest = entries.firstElementChild as HTMLElement;
      this.characters -= Number(oldest.dataset.size);
      oldest.remove();
    }
  }

  /** What is to stand for the entry after a reload, if anything. */
  keepAs(entry: HTMLElement, line: Line | undefined): void {
    this.lineOf.set(entry, line);
  }

  get lines(): Line[] {
    return [...this.entries.children].flatMap((entry) => this.lineOf.get(entry) ?? []);
  }

  /** Cards that wait for an answer stay. */
  clear(): void {
    this.entries.replaceChildren(...this.entries.querySelectorAll(".card:has(button)"));
    for (const card of this.entries.querySelectorAll<HTMLElement>(".card")) card.dataset.size = "0";
    this.characters = 0;
    this.last = this.repeated = undefined;
  }

  /** The messages in view, as text. */
  transcript(): string {
    return this.lines.map((line) => ("from" in line ? transcribed(line) : "")).join("");
  }

  message(said: Said): void {
    const { from, text, to, at = 0 } = said;
    const key = `${from.name} ${to ?? ""}`;
    const head = heading(from, to ? `in private to ${to}` : "", timeText(said.at));
    const entry = element("div", "message", head, bodyOf(text, from.agent));

    entry.classList.toggle("private", to !== undefined);
    if (this.last?.key === key && Math.abs(at - this.last.at) < GROUP_MS) {
      entry.classList.add("continued");
      head.className = "unseen";
    }
    this.add(entry, said);
    this.last = { key, at };
  }

  /** An error that comes again, as for each key that is refused, is counted. */
  notice(text: string, kind: NoticeKind): void {
    const isError = kind === "error";

    if (isError && this.repeated?.text === text) {
      this.repeated.count.textContent = ` (${++this.repeated.times} times)`;
      return;
    }
    const count = element("span", "");

    count.ariaHidden = "true";
    this.add(
      element("p", `notice ${kind}`, text, count),
      isError || kind === "news" ? { notice: text, isError } : undefined,
    );
    if (isError) this.repeated = { text, times: 1, count };
  }

  failure(text: string, output: string): void {
    const entry = element("div", "failure", element("p", "notice error", text));

    if (output) entry.append(element("pre", "", output));
    this.add(entry, { failure: text, output });
  }

  print(text: string): void {
    this.add(element("pre", "printed", text));
  }

  list(rows: [term: string, meaning: string][]): void {
    const row = ([term, meaning]: [string, string]) =>
      element("div", "", element("dt", "", term), element("dd", "", ` ${meaning}`));
    this.add(element("dl", "printed", ...rows.map(row)));
  }

  preview(agent: Member, text: string | undefined): void {
    const entry = this.previews.get(agent) ?? element("div", "message preview");

    if (text === undefined) {
      entry.remove();
      this.previews.delete(agent);
      return;
    }
    entry.replaceChildren(this.headingOfPreview(agent), bodyOf(text, true));
    if (!this.previews.has(agent)) part("previews").append(entry);
    this.previews.set(agent, entry);
  }

  setWaiting(agent: Member, isWaiting: boolean): void {
    this.waiting[isWaiting ? "add" : "delete"](agent);
    this.previews.get(agent)?.firstChild?.replaceWith(this.headingOfPreview(agent));
  }

  private headingOfPreview(agent: Member): HTMLElement {
    return heading(agent, this.waiting.has(agent) ? "waits for an answer" : "is writing…");
  }

  unsent(texts: string[]): void {
    part("unsent").replaceChildren(...texts.map((text) => element("div", "message", bodyOf(text))));
  }
}
