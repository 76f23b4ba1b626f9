const TICK_MS = 100;

/** A review that has waited this long for its turn is a quarter of the way to the API server's timeout. */
const MAX_DELAY_MS = 500;

/** Bodies are held whole until they are judged, one at a time. */
const MAX_BUFFERED_BYTES = 32 * 1024 * 1024;

/** The chart's timeout. A body that takes longer to arrive has stalled. */
const STALLED_MS = 2000;

/** A body that is being read. */
export interface Upload {
  /** Discards all of the body but its first bytes, which have the uid. */
  shed(): void;
}

/** Tells when judging one more review would delay writes, or take too much memory. */
export class LoadGauge {
  private tickedAt = performance.now();
  private buffered = 0;
  /** The oldest first. */
  private readonly uploads = new Map<Upload, { bytes: number; readonly since: number }>();
  private readonly timer = setInterval(() => (this.tickedAt = performance.now()), TICK_MS).unref();

  /** Timers run between rounds of ready sockets, so a late tick is how long this round's last review has waited. */
  get isBehind(): boolean {
    return performance.now() - this.tickedAt > TICK_MS + MAX_DELAY_MS;
  }

  /** Counts `bytes` in all for the upload, until it is released. If they don't fit, it or others are shed. */
  reserve(upload: Upload, bytes: number): void {
    const share = this.uploads.get(upload) ?? { bytes: 0, since: performance.now() };
    this.buffered += bytes - share.bytes;
    share.bytes = bytes;
    this.uploads.set(upload, share);
    while (this.buffered > MAX_BUFFERED_BYTES) {
      const loser = this.nextToShed(upload);
      this.release(loser);
      loser.shed();
    }
  }

  release(upload: Upload): void {
    this.buffered -= this.uploads.get(upload)?.bytes ?? 0;
    this.uploads.delete(upload);
  }

  stop(): void {
    clearInterval(this.timer);
  }

  /** An upload that has stalled, or else the largest. So no sender can keep ordinary reviews out. */
  private nextToShed(newcomer: Upload): Upload {
    let largest = newcomer;
    let most = this.uploads.get(newcomer)?.bytes ?? 0;
    for (const [upload, { bytes, since }] of this.uploads) {
      if (performance.now() - since > STALLED_MS) return upload;
      if (bytes <= most) continue;
      largest = upload;
      most = bytes;
    }
    return largest;
  }
}
