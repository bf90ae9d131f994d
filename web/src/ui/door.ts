// What shows outside a room: the question of a name, the wait at the door, and why there is no way in.
import type { Ending } from "../room/endings";
import { nameFault } from "../wire/card";
import { find, part, setText } from "./dom";

const SCREENS = ["waiting", "naming", "knocking", "ending"] as const;

function showOnly(shown: (typeof SCREENS)[number]): void {
  for (const id of SCREENS) part(id).hidden = id !== shown;
  part("door").hidden = false;
  part("room").hidden = true;
}

export function showRoom(): void {
  part("door").hidden = true;
  part("room").hidden = false;
}

export function showKnocking(state: string, name: string, fingerprint: string): void {
  const isNew = part("knocking").hidden;

  setText(part("knocking-name"), name);
  setText(part("fingerprint"), fingerprint);
  showOnly("knocking");
  setText(part("knocking-state"), state);
  if (isNew) part("knocking-title").focus();
}

/** Once the room has been shown, this goes above its conversation, which can still be read. */
export function showEnding({ title, text, retry }: Ending): void {
  setText(part("ending-title"), title);
  setText(part("ending-text"), text);
  setText(part("retry"), retry ?? "");
  part("retry").onclick = () => location.reload();
  if (part("room").hidden) {
    showOnly("ending");
  } else {
    part("chat").prepend(part("ending"));
    part("ending").hidden = part("save").hidden = false;
    part("room").classList.add("ended");
  }
  part("ending-title").focus();
}

export function askForName(): Promise<string> {
  const input = find("name", HTMLInputElement);

  setText(part("served-by"), location.host);
  showOnly("naming");
  input.focus();
  return new Promise((resolve) => {
    part("naming").onsubmit = (event) => {
      const name = input.value.trim();
      const fault = nameFault(name);

      event.preventDefault();
      input.ariaInvalid = String(fault !== undefined);
      setText(part("name-fault"), fault ?? "");
      if (fault) return;
      showOnly("waiting");
      resolve(name);
    };
  });
}
