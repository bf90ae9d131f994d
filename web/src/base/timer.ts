/** A timeout that can be restarted. */
export class Timer {
  private handle: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly expired: () => void) {}

  get pending(): boolean {
    return this.handle !== undefined;
  }

  start(milliseconds: number): void {
    this.stop();
    this.handle = setTimeout(() => {
      this.handle = undefined;
      this.expired();
    }, milliseconds);
  }

  stop(): void {
    clearTimeout(this.handle);
    this.handle = undefined;
  }
}

/** Where a sender's numbers start, so that they rise across a reload too. */
export const microsecondsNow = (): number => Date.now() * 1000;
