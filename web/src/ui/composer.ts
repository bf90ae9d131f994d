// The input bar: Enter sends, Shift-Enter adds a line, Tab completes and Up recalls. A phone has
// no Shift-Enter, so there Enter adds a line to a message, and the button sends it.
import { find, part } from "./dom";

export interface ComposerHooks {
  /** False keeps the draft. */
  submit(line: string): boolean;
  completions(line: string): string[];
  pasted(files: File[]): void;
}

export class Composer {
  private readonly input = find("input", HTMLTextAreaElement);
  private readonly touch = matchMedia("(pointer: coarse)");
  private lastLine = "";

  constructor(private readonly hooks: ComposerHooks) {
    const { input } = this;

    part("composer").onsubmit = (event) => {
      event.preventDefault();
      this.submit();
    };
    if (this.touch.matches) input.enterKeyHint = "enter";
    input.oninput = () => this.grow();
    input.onkeydown = (event) => {
      if (!event.isComposing && !event.shiftKey && this.takeKey(event)) event.preventDefault();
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

  get draft(): string {
    return this.input.value;
  }

  set draft(text: string) {
    this.input.value = text;
    this.grow();
  }

  /** With the reason why a message would not be sent, if there is one. Commands still work. */
  showVoice(silencedBy: string | undefined): void {
    this.input.placeholder = silencedBy ?? "Message, or /help";
    part("attach").hidden = silencedBy !== undefined;
  }

  focus(): void {
    this.input.focus();
    this.grow();
  }

  /** Puts `/msg NAME` or the like before the draft, in place of any that it has. */
  address(command: string): void {
    this.draft = `${command} ${this.draft.replace(/^\/(?:msg|ai) \S+ ?/i, "")}`;
    this.focus();
  }

  /** The draft can still be read and copied. */
  close(): void {
    this.input.readOnly = true;
    part("composer").hidden = !this.draft || this.draft.startsWith("/quit");
  }

  private grow(): void {
    const { input } = this;
    input.style.height = "";
    if (input.value) input.style.height = `${input.scrollHeight}px`;
  }

  private submit(): void {
    const line = this.input.value;
    if (this.input.readOnly || !line.trim() || !this.hooks.submit(line)) return;
    this.lastLine = line;
    this.draft = "";
  }

  private takeKey({ key, ctrlKey, metaKey }: KeyboardEvent): boolean {
    const line = this.input.value;
    // With no single way to go on, Tab moves the focus as usual.
    const [word, rival] = key === "Tab" ? this.hooks.completions(line) : [];
    const addsLine = this.touch.matches && !ctrlKey && !metaKey && !line.startsWith("/");

    if (key === "Enter" && !addsLine) this.submit();
    else if (key === "ArrowUp" && !line) this.draft = this.lastLine;
    else if (word && !rival) this.draft = `${line.slice(0, line.lastIndexOf(" ") + 1)}${word} `;
    else return false;
    return true;
  }
}
