// xterm.js styles itself with <style> elements and style attributes, which our Content Security
// Policy forbids. This sends the same rules through the CSS object model, which it allows, so that
// the policy needs no 'unsafe-inline'.

function adoptedSheet(placeholder: HTMLElement): HTMLElement {
  const sheet = new CSSStyleSheet();

  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  return Object.defineProperty(placeholder, "textContent", {
    set: (rules: string) => sheet.replaceSync(rules),
  });
}

function setAttribute(this: HTMLElement, name: string, value: string): void {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
}

export function routeInlineStyles(): void {
  const create = (tag: string) =>
    document.createElementNS("http://www.w3.org/1999/xhtml", tag.toLowerCase());

  HTMLSpanElement.prototype.setAttribute = setAttribute;
  Object.defineProperty(document, "createElement", {
    value: (tag: string) => (tag === "style" ? adoptedSheet(create("template")) : create(tag)),
  });
}
