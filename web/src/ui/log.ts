// The chat as it is shown: messages, notices, cards, and what is still on its way.
import { splitFences } from "../base/fences";
import { splitMarkdown } from "../base/markdown";
import type { ChatLine } from "../room/chat";
import type { Member } from "../room/roster";
import { element, nameTag, part } from "./dom";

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
  const blocks = splitFences(text).map(({ isCode, text }) => {
    const block = element(
      isCode ? "pre" : "p",
      "",
      ...(isAgents && !isCode ? readable(text) : [text]),
    );
    block.dir = isCode ? "ltr" : "auto";
    return block;
  });
  return element("div", "body", ...blocks);
}

function heading(from: Member, ...notes: string[]): HTMLElement {
  const tags = [...(from.agent ? ["agent"] : []), ...notes].filter(Boolean);
  return element(
    "div",
    "from",
    nameTag(from),
    ...tags.map((tag) => element("span", "note", ` ${tag}`)),
  );
}

export class Log {
  private readonly scroller = part("scroller");
  private readonly entries = part("log");
  private readonly newer = part("newer");
  private readonly previews = new Map<Member, HTMLElement>();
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

  add(entry: HTMLElement): void {
    const { entries } = this;

    this.last = undefined;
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

  /** Cards that wait for an answer stay. */
  clear(): void {
    this.entries.replaceChildren(...this.entries.querySelectorAll(".card:has(button)"));
    for (const card of this.entries.querySelectorAll<HTMLElement>(".card")) card.dataset.size = "0";
    this.characters = 0;
    this.last = undefined;
  }

  message({ from, text, history, to }: ChatLine): void {
    const at = Date.now();
    const key = `${from.name} ${to?.name ?? ""} ${history}`;
    const when = history ? "earlier" : new Date(at).toLocaleTimeString([], { timeStyle: "short" });
    const head = heading(from, to ? `in private to ${to.name}` : "", when);
    const entry = element("div", "message", head, bodyOf(text, from.agent));

    entry.classList.toggle("private", to !== undefined);
    if (this.last?.key === key && at - this.last.at < GROUP_MS) {
      entry.classList.add("continued");
      head.className = "unseen";
    }
    this.add(entry);
    this.last = { key, at };
  }

  notice(text: string, isError = false): void {
    this.add(element("p", isError ? "notice error" : "notice", text));
  }

  failure(text: string, output: string): void {
    const entry = element("div", "failure", element("p", "notice error", text));

    if (output) entry.append(element("pre", "", output));
    this.add(entry);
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
    entry.replaceChildren(heading(agent, "is writing…"), bodyOf(text, true));
    if (!this.previews.has(agent)) part("previews").append(entry);
    this.previews.set(agent, entry);
  }

  unsent(texts: string[]): void {
    part("unsent").replaceChildren(...texts.map((text) => element("div", "message", bodyOf(text))));
  }
}
