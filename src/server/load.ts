const TICK_MS = 100;

/** A review that has waited this long for its turn is a quarter of the way to the API server's timeout. */
const MAX_DELAY_MS = 500;

/** Bodies are held whole until they are judged, one at a time. */
const MAX_BUFFERED_BYTES = 32 * 1024 * 1024;

/** Tells when judging one more review would delay writes, or take too much memory. */
export class LoadGauge {
  private tickedAt = performance.now();
  private buffered = 0;
  private readonly timer = setInterval(() => (this.tickedAt = performance.now()), TICK_MS).unref();

  /** Timers run between rounds of ready sockets, so a late tick is how long this round's last review has waited. */
  get isBehind(): boolean {
    return performance.now() - this.tickedAt > TICK_MS + MAX_DELAY_MS;
  }

  /** False if there is no room for the bytes. Otherwise they count until they are released. */
  reserve(bytes: number): boolean {
    if (this.buffered + bytes > MAX_BUFFERED_BYTES) return false;
    this.buffered += bytes;
    return true;
  }

  release(bytes: number): void {
    this.buffered -= bytes;
  }

  stop(): void {
    clearInterval(this.timer);
  }
}
