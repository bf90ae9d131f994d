// How fast one member may fill the chat. As src/tui/flood.c.
const LINES_BURST = 200;
const LINE_EVERY_MS = 500;
/** A long message counts for more, but one paste must not silence its author. */
const LINE_BYTES = 1024;
const COST_MAX = 20;
const WARNING_EVERY_MS = 10_000;

export class Flood {
  private wholeAt = 0;
  private nextWarning = 0;

  /** With "warn", leave the line out and say so. */
  judge(bytes: number, now: number): "show" | "warn" | "hide" {
    if (this.wholeAt - now < LINES_BURST * LINE_EVERY_MS) {
      const cost = Math.min(COST_MAX, 1 + Math.floor(bytes / LINE_BYTES));
      this.wholeAt = Math.max(this.wholeAt, now) + cost * LINE_EVERY_MS;
      return "show";
    }
    if (this.nextWarning > now) return "hide";
    this.nextWarning = now + WARNING_EVERY_MS;
    return "warn";
  }
}
