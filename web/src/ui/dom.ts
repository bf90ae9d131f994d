// Finding and making elements. Strings become text nodes, and never markup.

export function find<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

export const part = (id: string): HTMLElement => find(id, HTMLElement);

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function button(label: string, className: string, action: () => void): HTMLButtonElement {
  const made = element("button", className, label);
  made.type = "button";
  made.onclick = action;
  return made;
}

/** Leaves an equal text alone, so that a screen reader does not say it again. */
export function setText(target: HTMLElement, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}

/** Hands the browser a file, and returns a link that does so again while its URL lasts. */
export function saveFile(name: string, content: Blob): HTMLAnchorElement {
  const link = element("a", "");

  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  return link;
}

/** Each member has a colour, the same for everyone. */
export function nameTag({ id, name }: { id: string; name: string }): HTMLElement {
  const tag = element("bdi", "name", name);
  tag.style.setProperty("--hue", String(parseInt(id.slice(0, 4), 16) % 360));
  return tag;
}
