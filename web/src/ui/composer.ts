// The input bar: Enter sends, Shift-Enter adds a line, Tab completes and Up recalls.
import { find, part } from "./dom";

export interface ComposerHooks {
  /** False keeps the draft. */
  submit(line: string): boolean;
  completions(line: string): string[];
  pasted(files: File[]): void;
}

export class Composer {
  private readonly input = find("input", HTMLTextAreaElement);
  private lastLine = "";

  constructor(private readonly hooks: ComposerHooks) {
    const { input } = this;

    part("composer").onsubmit = (event) => {
      event.preventDefault();
      this.submit();
    };
    input.oninput = () => this.grow();
    input.onkeydown = (event) => {
      if (!event.isComposing && !event.shiftKey && this.takeKey(event.key)) event.preventDefault();
    };
    input.onpaste = (event) => {
      const { files, types } = event.clipboardData ?? new DataTransfer();
      if (files.length && !types.includes("text/plain")) hooks.pasted([...files]);
      // A line that starts with two slashes loses one as it is sent.
      const text = event.clipboardData?.getData("text/plain") ?? "";
      if (input.selectionStart || !text.startsWith("//")) return;
      event.preventDefault();
      input.setRangeText(`/${text}`, 0, input.selectionEnd, "end");
      this.grow();
    };
  }

  focus(): void {
    this.input.focus();
  }

  setDraft(text: string): void {
    this.input.value = text;
    this.grow();
    this.focus();
  }

  private grow(): void {
    const { input } = this;
    input.style.height = "";
    if (input.value) input.style.height = `${input.scrollHeight}px`;
  }

  private submit(): void {
    const line = this.input.value;
    if (!line.trim() || !this.hooks.submit(line)) return;
    this.lastLine = line;
    this.input.value = "";
    this.grow();
  }

  private takeKey(key: string): boolean {
    const line = this.input.value;
    // With no single way to go on, Tab moves the focus as usual.
    const [word, rival] = key === "Tab" ? this.hooks.completions(line) : [];

    if (key === "Enter") this.submit();
    else if (key === "ArrowUp" && !line) this.setDraft(this.lastLine);
    else if (word && !rival) this.setDraft(`${line.slice(0, line.lastIndexOf(" ") + 1)}${word} `);
    else return false;
    return true;
  }
}
