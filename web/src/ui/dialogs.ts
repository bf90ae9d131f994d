// Small dialogs over the room: a question, and text to select from.
import { find, part, setText } from "./dom";

/** Calls `agreed` only if the user presses the button labelled `yes`. */
export function ask(title: string, text: string, yes: string, agreed: () => void): void {
  const dialog = find("question", HTMLDialogElement);

  setText(part("question-title"), title);
  setText(part("question-text"), text);
  setText(part("question-yes"), yes);
  part("question-no").onclick = () => dialog.close();
  part("question-yes").onclick = () => {
    dialog.close();
    agreed();
  };
  dialog.showModal();
}

/** A finger cannot select in xterm.js, and can in plain text. */
export function showText(title: string, text: string): void {
  const dialog = find("text", HTMLDialogElement);
  const body = part("text-body");

  setText(part("text-title"), title);
  setText(body, text);
  part("text-close").onclick = () => dialog.close();
  dialog.showModal();
  body.scrollTop = body.scrollHeight;
}

export function closeDialogs(): void {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
