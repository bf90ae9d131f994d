// What may reach the shell of a paste, and of a line that has lost a part.

const LINE_END = /[\r\n\x03\x15]|^\x1b$/;
const HAS_TEXT = /^[^\x1b]*[^\0-\x1f]|^\x1b\[200~/;

/** Only Tab and line ends stay of the controls, so a paste cannot press Ctrl-C or end its brackets. */
export const pastable = (text: string): string => text.replace(/[^\P{Cc}\t\r\n]/gu, "");

/**
 * The end of `man rm x` is another command. So once a part of a line has not reached the shell, the
 * rest is dropped too, up to and with Enter, Ctrl-C, Ctrl-U or Esc.
 */
export class LineGuard {
  isBroken = false;

  /** These keys did not reach the shell. */
  drop(keys: string): void {
    if (LINE_END.test(keys.length > 1 && !keys.startsWith("\x1b") ? keys.slice(-1) : keys))
      this.isBroken = false;
    else if (HAS_TEXT.test(keys)) this.isBroken = true;
  }

  /** Ctrl-C always does, since it runs nothing and may be urgent. */
  admits(keys: string): boolean {
    if (!this.isBroken) return true;
    this.drop(keys);
    return keys === "\x03";
  }
}
