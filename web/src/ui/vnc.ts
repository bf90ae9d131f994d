// noVNC on a socket. A page loads this only when it shows a desktop.
import RFB from "@novnc/novnc";

const UNICODE_KEYSYMS = 0x01000000;
const RETURN = 0xff0d;

export interface Viewer {
  /** For a phone, whose keyboard sends no key events. */
  type(text: string): void;
  /** At its true size, where a drag moves the view. */
  zoom(zoomed: boolean): void;
  close(): void;
}

export function view(
  target: HTMLElement,
  socket: object,
  changed: (connected: boolean) => void,
): Viewer {
  const rfb = new RFB(target, socket);

  rfb.scaleViewport = true;
  rfb.background = "transparent";
  rfb.addEventListener("connect", () => changed(true));
  rfb.addEventListener("disconnect", () => changed(false));
  target.querySelector("canvas")?.setAttribute("aria-label", "The sandbox's desktop");
  return {
    type(text) {
      for (const char of text) {
        const code = char.codePointAt(0) ?? 0;
        rfb.sendKey(char === "\n" ? RETURN : code > 0xff ? UNICODE_KEYSYMS + code : code, null);
      }
    },
    zoom(zoomed) {
      rfb.scaleViewport = !zoomed;
      rfb.clipViewport = rfb.dragViewport = zoomed;
    },
    close: () => rfb.disconnect(),
  };
}
