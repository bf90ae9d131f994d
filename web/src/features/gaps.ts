// The lines that our scrollback lacks. Each gap is marked, and filled from the owner once the output
// rests, or at once for a reader. src/sandbox/gaps.c does the same.
import { Signal } from "../base/signal";
import { Timer } from "../base/timer";
import type { Fields, Frame } from "../wire/frame";
import { harmlessPaint } from "./paint";

export const SCROLLBACK = 10_000;
/** Past this, the oldest two become one. */
const GAPS_MAX = 64;
const REST_MS = 300;
const RESTLESS_MS = 2000;
/** A pause of this many times an answer's wait leaves most of a slow link free. */
const PAUSE_FACTOR = 3;
const ASK_AGAIN_MS = 3000;

/** `count` rows above the scrollback's newest `newer` give way to those that `ansi` scrolls off. */
export interface Lines {
  newer: number;
  count: number;
  ansi: string;
  /** Of lines from the owner: whether the first continues the line before it. */
  isWrapped?: boolean;
}

interface Range {
  from: number;
  to: number;
}

interface Gap extends Range {
  /** That stand in its place: a mark, or lines of an earlier epoch. */
  rows: number;
}

function readLines(fields: Fields): (Range & { epoch: number; oldest: number }) | undefined {
  const list = fields.list("lines");
  if (list.length !== 4 || !list.every(Number.isSafeInteger)) return undefined;
  const [epoch, oldest, from, to] = list as [number, number, number, number];
  return from <= to ? { epoch, oldest, from, to } : undefined;
}

const mark = (missing: number) =>
  `\x1b[?7l\x1b[2;7m ${missing} ${missing === 1 ? "line is" : "lines are"} missing here ` +
  "\x1b[m\x1b[2H\n\x1b[?7h";

export class Gaps {
  readonly onLines = new Signal<[Lines]>();

  private epoch: number | undefined;
  /** The next line to scroll off. */
  private end = 0;
  /** Oldest first. */
  private list: Gap[] = [];
  /** Readers wait for the gaps that start before this line. */
  private awaitedEnd = -Infinity;
  private readers: (() => void)[] = [];
  private paintedAt = 0;
  private changedAt = 0;
  private askedAt = -Infinity;
  private pauseUntil = 0;
  private readonly timer = new Timer(() => this.ask());

  constructor(private readonly request: (fields: Record<string, unknown>) => boolean) {}

  forget(): void {
    this.epoch = undefined;
    this.list = [];
    this.ask();
  }

  /** Resolves when the gaps that there are now have been filled, or the owner does not answer. */
  fetchAll(): Promise<void> {
    return new Promise((resolve) => {
      this.readers.push(resolve);
      this.awaitedEnd = this.end;
      this.ask();
    });
  }

  /** After a paint or a screen has been drawn. */
  takePaint(fields: Fields): void {
    const lines = readLines(fields);

    this.paintedAt = performance.now();
    if (!lines) return;
    const { epoch, oldest, from, to } = lines;
    const [wasFresh, end] = [this.epoch === undefined, this.end];

    this.end = to;
    if (epoch !== this.epoch || from < end) {
      // What we had stays in view until the owner sends something in its place.
      const gap = { from: Math.min(oldest, from), to: from, rows: SCROLLBACK };
      [this.epoch, this.list, this.askedAt] = [epoch, [gap], -Infinity];
      this.changedAt = this.paintedAt;
      if (this.readers.length) this.awaitedEnd = to;
      if (wasFresh || oldest >= from) this.redraw(gap);
    } else if (from > end) {
      this.changedAt = this.paintedAt;
      this.open({ from: end, to: from, rows: 0 });
    }
    this.giveUpOnOld(oldest);
    this.ask();
  }

  takeAnswer({ fields, bytes }: Frame): void {
    const lines = readLines(fields);
    if (!lines || lines.epoch !== this.epoch) return;
    const { from, to } = lines;
    const gap = this.list.find((gap) => gap.from <= from && from < to && to <= gap.to);
    const now = (this.changedAt = performance.now());

    this.pauseUntil = now + Math.min(PAUSE_FACTOR * (now - this.askedAt), ASK_AGAIN_MS);
    this.askedAt = -Infinity;
    // A gap that has grown since it was asked for is split by the answer.
    if (gap && gap.to > to && this.list.length < GAPS_MAX) {
      const rest = { from: to, to: gap.to, rows: 0 };
      this.list.splice(this.list.indexOf(gap) + 1, 0, rest);
      gap.to = to;
      this.redraw(rest);
    }
    if (gap?.to === to) this.redraw(gap, to - from, harmlessPaint(bytes), fields.flag("wrapped"));
    this.giveUpOnOld(lines.oldest);
    this.ask();
  }

  private open(gap: Gap): void {
    const { list } = this;
    const [first, second, last] = [list[0], list[1], list.at(-1)];

    if (first && second && list.length === GAPS_MAX) {
      second.rows += first.rows + second.from - first.to;
      second.from = first.from;
      list.shift();
    }
    if (last?.to === gap.from) last.to = gap.to;
    else list.push(gap);
    this.redraw(list.at(-1) ?? gap);
  }

  /** The rows of the scrollback that are newer than a gap. */
  private rowsBelow(gap: Gap): number {
    return this.list
      .slice(this.list.indexOf(gap) + 1)
      .reduce((rows, newer) => rows + newer.rows - (newer.to - newer.from), this.end - gap.to);
  }

  /** Puts lines where the gap's rows were, under a mark for any that are still missing. */
  private redraw(gap: Gap, filled = 0, ansi = "", isWrapped?: boolean): void {
    const newer = this.rowsBelow(gap);
    const missing = (gap.to -= filled) - gap.from;
    // Rows of an earlier epoch give way only one for one, so that their reader keeps the place.
    const kept = missing ? Math.max(gap.rows - 1 - filled, 0) : 0;
    const count = gap.rows - kept;

    gap.rows = kept + 1;
    if (!missing) this.list.splice(this.list.indexOf(gap), 1);
    const marked = missing ? Math.min(count, 1) : 0;
    this.onLines.emit({ newer, count: count - marked, ansi, isWrapped });
    if (missing) this.onLines.emit({ newer: newer + filled, count: marked, ansi: mark(missing) });
  }

  /** Their marks stay. */
  private giveUpOnOld(oldest: number): void {
    const isLost = (gap?: Gap) => gap && (gap.to <= oldest || this.rowsBelow(gap) >= SCROLLBACK);

    while (isLost(this.list[0])) this.list.shift();
  }

  private releaseReaders(): void {
    for (const resolve of this.readers.splice(0)) resolve();
  }

  private ask(): void {
    const awaited = this.list.filter(({ from }) => from < this.awaitedEnd).at(-1);
    const gap = awaited ?? this.list.at(-1);
    const now = performance.now();
    const isAsking = this.askedAt > -Infinity;
    const rested = Math.min(this.paintedAt + REST_MS, this.changedAt + RESTLESS_MS);
    let due = awaited ? now : Math.max(rested, this.pauseUntil);

    if (!awaited) {
      this.awaitedEnd = -Infinity;
      this.releaseReaders();
    }
    if (!gap) return;
    if (isAsking) due = this.askedAt + ASK_AGAIN_MS;
    if (now >= due) {
      const lines = [this.epoch, gap.from, gap.from, gap.to];
      if (!this.request({ lines, awaited: !!awaited }) || isAsking) this.releaseReaders();
      this.askedAt = now;
      due = now + ASK_AGAIN_MS;
    }
    this.timer.start(due - now);
  }
}
