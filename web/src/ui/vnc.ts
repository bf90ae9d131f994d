// noVNC on a socket. A page loads this only when it shows a desktop.
import RFB from "@novnc/novnc";

const CONTROL = 0xffe3;

export interface Viewer {
  /** For a phone, whose keyboard sends no key events. */
  press(keysym: number, withControl: boolean): void;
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
    press(keysym, withControl) {
      if (withControl) rfb.sendKey(CONTROL, "ControlLeft", true);
      rfb.sendKey(keysym, null);
      if (withControl) rfb.sendKey(CONTROL, "ControlLeft", false);
    },
    zoom(zoomed) {
      rfb.scaleViewport = !zoomed;
      rfb.clipViewport = rfb.dragViewport = zoomed;
    },
    close: () => rfb.disconnect(),
  };
}
